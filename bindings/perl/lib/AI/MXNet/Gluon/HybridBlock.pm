package AI::MXNet::Gluon::HybridBlock;

use v5.36;
use experimental qw(for_list);

use AI::MXNet::Arguments qw(REQUIRED arguments integer_of options);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Gluon::ParameterFiles qw(save_values);
use AI::MXNet::Gluon::Trace;

use parent 'AI::MXNet::Gluon::Block';

sub _forget_graph ($self) {
    delete @$self{qw(_trace _compiled)};
    return;
}

sub register_child ($self, $block, @name) {
    fail("${\ $self->name} is a HybridBlock, so its children must be too, but ${\ $block->name} "
        . 'is not; for Sequential, use HybridSequential')
        if $block isa AI::MXNet::Gluon::Block && !($block isa AI::MXNet::Gluon::HybridBlock);
    $self->_forget_graph;
    return $self->SUPER::register_child($block, @name);
}

sub hybridize ($self, @args) {
    my %given = options(\@args, active => 1, static_alloc => 0, static_shape => 0,
        inline_limit => 2, forward_bulk_size => undef, backward_bulk_size => undef);
    $self->SUPER::hybridize(\%given);
    $self->{_is_active} = delete $given{active};
    $self->{_flags}     = { %given{ grep { defined $given{$_} } keys %given } };
    return $self->_forget_graph;
}

sub cast ($self, $dtype) {
    $self->_forget_graph;
    return $self->SUPER::cast($dtype);
}

sub infer_shape ($self, @inputs) {
    return $self->_trace_for(\@inputs)->settle_shapes($self->collect_params, \@inputs);
}

sub export ($self, @args) {
    my ($path, $epoch) = arguments(\@args, path => REQUIRED, epoch => 0);
    my $trace = $self->{_trace}
        // fail("${\ $self->name} has no graph yet; call hybridize, and then run it once");
    my ($graph, $params) = ($trace->output, $self->collect_params);
    my %tagged;
    for my ($tag, $names) (arg => $graph->list_arguments, aux => $graph->list_auxiliary_states) {
        $tagged{"$tag:$_"} = $params->at($_) for grep { $params->contains($_) } @$names;
    }
    save_values(sprintf('%s-%04d.params', $path, integer_of(epoch => $epoch, 0)), \%tagged);
    $graph->save("$path-symbol.json");
    return;
}

sub hybrid_forward ($self, @) { return fail(ref($self) . ' must define hybrid_forward') }

# The least and the most, for the library's own blocks. A user's subclass may take others.
sub _input_counts ($) { return }

sub forward ($self, @inputs) {
    my ($least, $most) = ref($self) =~ /\AAI::MXNet::/ ? $self->_input_counts : ();
    fail(sprintf '%s got %d inputs; expected %s',
        $self->name, 0 + @inputs, $least == $most ? $least : "$least to $most")
        if defined $least && (@inputs < $least || @inputs > $most);
    my $first = AI::MXNet::Gluon::Trace::first_tensor(@inputs)
        // fail("${\ $self->name} got ${\ shown(\@inputs)}; expected arrays or symbols");
    return $self->_forward_symbols(@inputs) if $first isa AI::MXNet::Symbol;

    # Operators without inputs, such as zeros, should make their arrays beside the others.
    my $ctx = $first->context;
    return $ctx->scope(sub { $self->_forward_arrays($ctx, \@inputs) });
}

sub _compute ($self, @args) {
    return AI::MXNet::Gluon::Block::_one_result($self->hybrid_forward(@args));
}

sub _forward_symbols ($self, @inputs) {
    my @variables = map { $_ => $self->{_own}{$_}->var } sort keys $self->{_own}->%*;
    return $self->name_scope(sub { $self->_compute('AI::MXNet::Symbol', @inputs, @variables) });
}

sub _forward_arrays ($self, $ctx, $inputs) {
    return $self->_run_graph($ctx, $inputs) if $self->{_is_active};
    my $own = $self->{_own};
    if (grep { $_->{_pending} } values %$own) {
        my @needed = grep { my $param = $_; grep { $_ == $param } values %$own }
            $self->{_params}->values->@*;    # In order, so that a seed fixes their values.
        $self->_trace_for($inputs)->finish_initialization($self->collect_params, \@needed, $inputs);
    }
    return $self->_compute('AI::MXNet::NDArray', @$inputs,
        map { $_ => $own->{$_}->data($ctx) } sort keys %$own);
}

sub _run_graph ($self, $ctx, $inputs) {
    $self->{_compiled} //=
        $self->_trace_for($inputs)->compile($self->collect_params, $self->{_flags} // {}, $inputs);
    return $self->{_compiled}->($ctx, $inputs);
}

sub _trace_for ($self, $inputs) {
    return $self->{_trace} if $self->{_trace} && $self->{_trace}->accepts($inputs);
    return $self->{_trace} =
        AI::MXNet::Gluon::Trace->of(sub (@symbols) { $self->_forward_symbols(@symbols) }, $inputs);
}

1;

__END__

=head1 NAME

AI::MXNet::Gluon::HybridBlock - a block that can run as one graph

=head1 SYNOPSIS

    package Gain {
        use parent 'AI::MXNet::Gluon::HybridBlock';

        sub BUILD ($self) { $self->gain($self->params->get('gain', shape => 1, init => 'ones')) }

        sub hybrid_forward ($self, $F, $x, %params) { return $F->broadcast_mul($x, $params{gain}) }
    }

    my $net = Gain->new;
    $net->initialize;
    $net->hybridize;
    $net->(mx->nd->ones([2, 3]));
    $net->export('gain');

=head1 METHODS

These add to those of L<AI::MXNet::Gluon::Block>.

=head2 hybrid_forward, forward

A subclass defines the first, which the second calls. C<$F> is C<< mx->nd >> or C<< mx->sym >>. The
block's own parameters follow the inputs, as pairs.

=head2 hybridize

    $net->hybridize(active => 1, static_alloc => 0, static_shape => 0, inline_limit => 2,
        forward_bulk_size => undef, backward_bulk_size => undef)

Has the next call record a graph, which later calls run without C<hybrid_forward>; or, unless
C<active>, run operator by operator again. The other arguments are hints that change no result.

=head2 export

    $net->export($prefix, epoch => 0)

Once the graph is recorded, writes F<PREFIX-symbol.json> and F<PREFIX-0000.params>. The input is
named C<data>, or several C<data0>, C<data1> and so on.

=head2 infer_shape

Completes the shapes of the parameters from sample inputs.

=head2 register_child, cast

As for any block, and the graph is recorded afresh. A child must be hybrid too.

=cut
