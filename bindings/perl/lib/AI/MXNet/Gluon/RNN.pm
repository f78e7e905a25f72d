package AI::MXNet::Gluon::RNN;

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED);
use AI::MXNet::Classes   qw(add_constructors define_class one_of);
use AI::MXNet::Gluon::RNN::Layer;

my @STACK = (layout => 'TNC', dropout => 0, bidirectional => 0, input_size => 0);
my @SIZE  = (hidden_size => REQUIRED, num_layers => 1);

sub _define ($name, $signature, $mode) {
    add_constructors(__PACKAGE__, $name);
    return define_class(__PACKAGE__ . "::$name", __PACKAGE__ . '::Layer',
        signature => $signature, _mode => $mode);
}

_define(RNN => [@SIZE, activation => 'relu', @STACK],
    sub ($self) { 'rnn_' . one_of(activation => $self->{activation}, qw(relu tanh)) });

_define(GRU => [@SIZE, @STACK], sub ($) { 'gru' });

_define(
    LSTM => [
        @SIZE, @STACK, projection_size => 0, h2r_weight_initializer => '',
        state_clip_min => undef, state_clip_max => undef, state_clip_nan => 0,
    ],
    sub ($) { 'lstm' });

1;

__END__

=head1 NAME

AI::MXNet::Gluon::RNN - recurrent layers, which run over a whole sequence

=head1 SYNOPSIS

    my $lstm = gluon->rnn->LSTM(100, num_layers => 2);
    $lstm->initialize;

    my $x = mx->nd->ones([35, 8, 20]);    # Steps, samples, features.
    my $y = $lstm->($x);
    my ($outputs, $states) = $lstm->($x, $lstm->begin_state(8))->@*;

=head1 LAYERS

C<< gluon->rnn >> is this class. Each of these is a class method of it, and makes a
L<hybrid block|AI::MXNet::Gluon::HybridBlock>.

    RNN($hidden_size, num_layers => 1, activation => 'relu')    # Or tanh.
    GRU($hidden_size, num_layers => 1)
    LSTM($hidden_size, num_layers => 1, projection_size => 0, h2r_weight_initializer => undef,
        state_clip_min => undef, state_clip_max => undef, state_clip_nan => 0)

All take these too:

    layout => 'TNC', dropout => 0, bidirectional => 0, input_size => 0, dtype => 'float32',
    i2h_weight_initializer => undef, h2h_weight_initializer => undef,
    i2h_bias_initializer => 'zeros', h2h_bias_initializer => 'zeros'

The layout, C<TNC> or C<NTC>, is that of the input and the output. C<dropout> applies between
layers. An LSTM may project each output to another size, and bound its memory.

=head1 METHODS

=head2 call

With states, it returns a list of the outputs and the last states. Without, it starts from zeros and
returns only the outputs.

=head2 begin_state, state_info

    $layer->begin_state($batch_size, ctx => undef);

A list of states of zeros, and one with a hash of each state's C<shape> and C<dtype>. A state has
the axes (layers times directions, samples, size). An LSTM has two: its output and its memory.

=cut
