package AI::MXNet::Executor;

use v5.36;

use List::Util qw(mesh);

use AI::MXNet::Arguments qw(REQUIRED arguments as_list code_of is_word named_arguments);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Native
    qw(callback list_at native native_handles native_result run_callback with_callbacks);
use AI::MXNet::NDArray        ();
use AI::MXNet::NDArray::Calls qw(array_handles wrap_array);
use AI::MXNet::Types          qw(packed_shapes same_shape shape_text);

use parent 'AI::MXNet::Native::Handle';

sub _freer ($) { return 'MXExecutorFree' }

sub _new ($class, $handle, $symbol, $placement, $args, $grads, $states) {
    return bless {
        handle      => $handle,
        symbol      => $symbol,
        placement   => $placement,
        arg_names   => $symbol->list_arguments,
        arg_arrays  => $args,
        grad_arrays => $grads,
        aux_arrays  => $states,
    }, $class;
}

# From a C function that makes the arrays too. `@request` is its name and its first arguments.
sub _allocated ($class, $symbol, $placement, $lender, @request) {
    my $handle = native_result(@request, \my ($count, $args, $grads, $aux_count, $states), $lender);
    my @lists  = map { [map { wrap_array($_) } list_at($_->[0], 'Q', $_->[1])] }
        [$args, $count], [$grads, $count], [$states, $aux_count];
    return $class->_new($handle, $symbol, $placement, @lists);
}

sub arg_arrays ($self)  { return [$self->{arg_arrays}->@*] }
sub grad_arrays ($self) { return [$self->{grad_arrays}->@*] }
sub aux_arrays ($self)  { return [$self->{aux_arrays}->@*] }

sub outputs ($self) {
    return [map { wrap_array($_) } native_handles(MXExecutorOutputs => $self->{handle})];
}

sub arg_dict ($self)    { return { mesh $self->{arg_names}, $self->{arg_arrays} } }
sub grad_dict ($self)   { return { mesh $self->{arg_names}, $self->{grad_arrays} } }
sub output_dict ($self) { return { mesh $self->{symbol}->list_outputs, $self->outputs } }

sub aux_dict ($self) {
    return { mesh $self->{symbol}->list_auxiliary_states, $self->{aux_arrays} };
}

# Pairs of a source and its target. All are checked before any is copied.
sub _copies ($kind, $sources, $targets, $allows_extra = 0) {
    fail("got ${\ shown($sources)}; expected a hash of arrays") if ref $sources ne 'HASH';
    my @copies;
    for my $name (sort keys %$sources) {
        my $target = $targets->{$name};
        next if !defined $target && $allows_extra;
        fail("the symbol has no $kind '$name'") if !defined $target;
        my $source = $target->_operand($sources->{$name});
        fail(sprintf '%s has shape %s; it was bound with %s',
            $name, map { shape_text($_->shape) } $source, $target)
            if !same_shape($source->shape, $target->shape);
        push @copies, [$source, $target];
    }
    return @copies;
}

sub forward ($self, @args) {
    my $is_train = @args && !ref $args[0] && !is_word($args[0]) ? shift @args : undef;
    if (@args) {
        my $inputs = named_arguments('forward', @args);
        $is_train //= delete $inputs->{is_train};
        $_->[0]->copyto($_->[1]) for _copies('argument', $inputs, $self->arg_dict);
    }
    with_callbacks($self->{monitor}, MXExecutorForward => $self->{handle}, $is_train ? 1 : 0);
    return defined wantarray ? $self->outputs : ();
}

sub backward ($self, @args) {
    my ($grads, $is_train) = arguments(\@args, out_grads => {}, is_train => 1);
    $grads = [%$grads ? $grads->@{ $self->{symbol}->list_outputs->@* } : ()]
        if ref $grads eq 'HASH';
    my $handles = array_handles('the gradient of an output', as_list($grads));
    return native(
        MXExecutorBackwardEx => $self->{handle}, scalar @$handles, $handles, $is_train ? 1 : 0);
}

sub copy_params_from ($self, @args) {
    my ($args, $states, $allows_extra) =
        arguments(\@args, arg_params => REQUIRED, aux_params => {}, allow_extra_params => 0);
    $_->[0]->copyto($_->[1])
        for _copies('argument', $args, $self->arg_dict, $allows_extra),
        _copies('auxiliary state', $states // {}, $self->aux_dict, $allows_extra);
    return;
}

sub reshape ($self, $shapes, @args) {
    my @flags = map { $_ ? 1 : 0 } arguments(\@args, partial_shaping => 0, allow_up_sizing => 0);
    my ($names, $sizes, $bounds) = packed_shapes(named_arguments('reshape', $shapes));
    fail("reshape: the size $_ is too large") for grep { abs >= 2**31 } @$sizes;
    return ref($self)->_allocated(@$self{qw(symbol placement handle)},
        MXExecutorReshapeEx => @flags, $self->{placement}->@*, scalar @$names, $names, $sizes,
        $bounds);
}

sub _relay ($name, $handle, $) {
    utf8::decode($name);
    return run_callback($name, wrap_array($handle));
}

sub set_monitor_callback ($self, $monitor, @args) {
    my $relay = callback('(string, opaque, opaque)->void', \&_relay);
    my ($monitors_all) = arguments(\@args, monitor_all => 0);
    $self->{monitor} = code_of('the callback', $monitor);
    return native(
        MXExecutorSetMonitorCallbackEX => $self->{handle}, $relay, undef, $monitors_all ? 1 : 0);
}

sub debug_str ($self) { return native_result(MXExecutorPrint => $self->{handle}) }

1;

__END__

=head1 NAME

AI::MXNet::Executor - a symbol bound to the arrays that it reads and writes

=head1 SYNOPSIS

    my $executor = $net->simple_bind(ctx => mx->cpu, shapes => { data => [32, 100] });
    my $outputs  = $executor->forward(1, data => $batch);
    $executor->backward;
    print $executor->grad_dict->{fc_weight}->aspdl;

=head1 DESCRIPTION

A symbol's C<bind> and C<simple_bind> make an executor. Its arrays stay the same: write into the
arguments, and each run overwrites the outputs and the gradients.

=head1 METHODS

=head2 forward

    $executor->forward($is_train, %inputs)

Copies any named values into the arguments, runs the graph, and returns C<outputs>. C<is_train> is
off by default, and may come by name.

=head2 backward

    $executor->backward(out_grads => \@gradients, is_train => 1)

Computes the gradients of the last forward pass. Those of the outputs come in order or by name, and
are ones by default.

=head2 arg_arrays, grad_arrays, aux_arrays, outputs

=head2 arg_dict, grad_dict, aux_dict, output_dict

The arrays, in the symbol's order or by name. An argument without a gradient has undef for it.

=head2 copy_params_from

    $executor->copy_params_from(\%arguments, \%states, allow_extra_params => 0)

Copies arrays into those of the same names. If one does not fit, none is copied.

=head2 reshape

    $executor->reshape({ data => [8, 100] }, partial_shaping => 0, allow_up_sizing => 0)

An executor for other input shapes, whose arrays share memory with this one's. Only with
C<partial_shaping> may an array that was not named change shape, and only with C<allow_up_sizing>
may one grow.

=head2 set_monitor_callback

    $executor->set_monitor_callback(sub ($name, $array) { ... }, monitor_all => 0)

Has C<forward> call the code for each output of each operator, or for each input too. If it dies,
so does C<forward>.

=head2 debug_str

A listing of the bound graph.

=cut
