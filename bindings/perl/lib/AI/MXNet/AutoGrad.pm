package AI::MXNet::AutoGrad;

use v5.36;

use Exporter qw(import);

use AI::MXNet::Arguments      qw(REQUIRED arguments as_list code_of);
use AI::MXNet::Error          qw(fail);
use AI::MXNet::Native         qw(list_at native native_result);
use AI::MXNet::NDArray::Calls qw(array_handles wrap_array);
use AI::MXNet::Types          qw(grad_req_code);

our @EXPORT_OK = qw(autograd);

sub autograd :prototype() { return __PACKAGE__ }

sub is_recording ($) { return native_result('MXAutogradIsRecording') }
sub is_training ($)  { return native_result('MXAutogradIsTraining') }

sub set_recording ($, $flag) { return native_result(MXAutogradSetIsRecording => $flag ? 1 : 0) }
sub set_training ($, $flag)  { return native_result(MXAutogradSetIsTraining  => $flag ? 1 : 0) }

# The modes as they were. They return when this goes, however the block is left.
package AI::MXNet::AutoGrad::SavedModes {

    sub DESTROY ($self) {
        return if ${^GLOBAL_PHASE} eq 'DESTRUCT';
        AI::MXNet::AutoGrad->set_recording($self->[0]);
        AI::MXNet::AutoGrad->set_training($self->[1]);
        return;
    }
}

sub _in_modes ($class, $is_recording, $is_training, $block) {
    $block = code_of('the block', $block);
    my $saved = bless [$class->set_recording($is_recording), $class->set_training($is_training)],
        'AI::MXNet::AutoGrad::SavedModes';
    return $block->();
}

sub record ($class, $block, @args) {
    return $class->_in_modes(1, arguments(\@args, train_mode => 1), $block);
}

sub pause ($class, $block, @args) {
    return $class->_in_modes(0, arguments(\@args, train_mode => 0), $block);
}

sub train_mode ($class, $block)   { return $class->_in_modes($class->is_recording, 1, $block) }
sub predict_mode ($class, $block) { return $class->_in_modes($class->is_recording, 0, $block) }

sub mark_variables ($, @args) {
    my ($variables, $gradients, $grad_reqs) =
        arguments(\@args, variables => REQUIRED, gradients => REQUIRED, grad_reqs => 'write');
    $variables = array_handles('a variable', as_list($variables));
    $gradients = array_handles('a gradient', as_list($gradients));
    my @reqs = map { grad_req_code($_) } ref $grad_reqs ? @$grad_reqs : ($grad_reqs) x @$variables;
    fail(sprintf 'got %d variables, %d gradients and %d grad_reqs',
        0 + @$variables, 0 + @$gradients, 0 + @reqs)
        if @$gradients != @$variables || @reqs != @$variables;
    return native(MXAutogradMarkVariables => scalar @$variables, $variables, \@reqs, $gradients);
}

sub _differentiate ($heads, $head_grads, $variables, @flags) {
    $heads = array_handles('a head', as_list($heads));
    my @grads = map { defined ? array_handles('a head gradient', $_)->@* : undef }
        defined $head_grads ? as_list($head_grads) : (undef) x @$heads;
    fail(sprintf 'got %d gradients for %d heads', 0 + @grads, 0 + @$heads) if @grads != @$heads;
    native(MXAutogradBackwardEx => scalar @$heads, $heads, \@grads, scalar @$variables, $variables,
        (map { $_ ? 1 : 0 } @flags), \my ($results, $stypes));
    return [map { wrap_array($_) } list_at($results, 'Q', scalar @$variables)];
}

sub backward ($, @args) {
    my ($heads, $head_grads, $retain_graph, $train_mode) = arguments(\@args,
        heads => REQUIRED, head_grads => undef, retain_graph => 0, train_mode => 1);
    _differentiate($heads, $head_grads, [], $retain_graph, 0, $train_mode);
    return;
}

sub grad ($, @args) {
    my ($heads, $variables, $head_grads, $retain_graph, $create_graph, $train_mode) = arguments(
        \@args,
        heads        => REQUIRED, variables    => REQUIRED, head_grads => undef,
        retain_graph => 0,        create_graph => 0,        train_mode => 1,
    );
    my $handles = array_handles('a variable', as_list($variables));
    fail('grad needs at least one variable') if !@$handles;
    my $gradients = _differentiate($heads, $head_grads, $handles, $retain_graph || $create_graph,
        $create_graph, $train_mode);
    return ref $variables eq 'ARRAY' ? $gradients : $gradients->[0];
}

sub get_symbol ($, $array) {
    require AI::MXNet::Symbol;
    return AI::MXNet::Symbol->_made_by(MXAutogradGetSymbol => array_handles('x', $array)->@*);
}

1;

__END__

=head1 NAME

AI::MXNet::AutoGrad - automatic differentiation

=head1 SYNOPSIS

    $x->attach_grad;
    my $y = mx->autograd->record(sub { $x**3 });
    $y->backward;
    print $x->grad->aspdl;

=head1 EXPORTS

=head2 autograd

Exported on request, and short for C<< mx->autograd >>.

=head1 CLASS METHODS

C<< mx->autograd >> is this class.

=head2 record, pause

    mx->autograd->record(sub { ... }, train_mode => 1);
    mx->autograd->pause(sub { ... }, train_mode => 0);

Run a block whose operators are recorded, so that their results can be differentiated, or one whose
operators are not. The modes return to what they were, even if the block dies.

=head2 train_mode, predict_mode

Run a block in which Dropout, BatchNorm and the like act as in training, or as in inference.

=head2 is_recording, is_training, set_recording, set_training

The two modes. A setter returns how its mode was.

=head2 mark_variables

    mx->autograd->mark_variables(\@variables, \@buffers, grad_reqs => 'write');

Has C<backward> put each variable's gradient in its buffer: C<write>, C<add> or C<null>.

=head2 backward

    mx->autograd->backward(\@heads, head_grads => undef, retain_graph => 0, train_mode => 1);

Fills the buffers of the variables that the heads depend on. A missing head gradient counts as ones.

=head2 grad

    my $gradients = mx->autograd->grad(\@heads, \@variables, create_graph => 1);

Returns the gradients, or one for a lone variable, and leaves the buffers alone. It takes the
options of C<backward> too. With C<create_graph>, the gradients can be differentiated in turn.

=head2 get_symbol

The recorded operators that led to an array, as a symbol.

=cut
