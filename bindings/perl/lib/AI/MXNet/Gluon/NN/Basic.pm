package AI::MXNet::Gluon::NN::Basic;

# Dense layers, embeddings, dropout and activations.

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED integer_of);
use AI::MXNet::Classes   qw(number_of one_of);
use AI::MXNet::Error     qw(fail);
use AI::MXNet::Gluon::NN::Layer qw(WEIGHT_INITIALIZERS activated declare_weights define_layer);
use AI::MXNet::Initializer;

define_layer(
    Dense => [
        units => REQUIRED, activation => '', use_bias => 1, flatten => 1, dtype => 'float32',
        WEIGHT_INITIALIZERS, in_units => 0,
    ],
    sub ($self, $F, $x, %params) {
        return activated($self, $F->FullyConnected($x, @params{qw(weight bias)}, name => 'fwd',
            num_hidden => $self->{units}, no_bias => !$self->{use_bias}, $self->%{'flatten'}));
    },
    BUILD => sub ($self) {
        my $units = integer_of(units => $self->{units}, 1);
        declare_weights($self, [$units, integer_of(in_units => $self->{in_units}, 0)], $units,
            $self->%{'dtype'});
    });

define_layer(
    Embedding => [
        input_dim => REQUIRED, output_dim => REQUIRED, dtype => 'float32',
        weight_initializer => '', sparse_grad => 0,
    ],
    sub ($self, $F, $x, %params) {

        # The weight's dtype, not the constructor's, since `cast` may have changed it.
        return $F->Embedding($x, $params{weight}, name => 'fwd', dtype => $self->weight->dtype,
            $self->%{qw(input_dim output_dim sparse_grad)});
    },
    BUILD => sub ($self) {
        $self->_declare('weight', $self->%{'dtype'},
            shape      => [map { integer_of($_ => $self->{$_}, 1) } qw(input_dim output_dim)],
            init       => $self->{weight_initializer},
            grad_stype => $self->{sparse_grad} ? 'row_sparse' : 'default');
    });

define_layer(Dropout => [rate => REQUIRED, axes => []],
    sub ($self, $F, $x) {
        return $F->identity($x) if $self->{rate} == 0;
        return $F->Dropout($x, p => $self->{rate}, axes => $self->{axes}, name => 'fwd');
    },
    BUILD => sub ($self) {
        my $rate = number_of(rate => $self->{rate});
        fail("rate is $rate; expected a share from 0 to 1") if $rate < 0 || $rate > 1;
    });

define_layer(Flatten => [], sub ($, $F, $x) { $F->Flatten($x) });

define_layer(Activation => [activation => REQUIRED],
    sub ($self, $F, $x) { $F->Activation($x, act_type => $self->{activation}, name => 'fwd') },
    _alias => sub ($self) {
        one_of(activation => $self->{activation}, qw(relu sigmoid softrelu softsign tanh));
    });

define_layer(LeakyReLU => [alpha => REQUIRED],
    sub ($self, $F, $x) {
        return $F->LeakyReLU($x, act_type => 'leaky', slope => $self->{alpha}, name => 'fwd');
    },
    BUILD => sub ($self) {
        fail("alpha is $self->{alpha}; expected at least 0")
            if number_of(alpha => $self->{alpha}) < 0;
    });

define_layer(
    PReLU => [alpha_initializer => AI::MXNet::Initializer->Constant(0.25), in_channels => 1],
    sub ($, $F, $x, %params) {
        return $F->LeakyReLU($x, $params{alpha}, act_type => 'prelu', name => 'fwd');
    },
    BUILD => sub ($self) {
        $self->_declare(alpha => shape => $self->{in_channels}, init => $self->{alpha_initializer});
    });

define_layer(ELU => [alpha => 1],
    sub ($self, $F, $x) { $F->LeakyReLU($x, act_type => 'elu', slope => $self->{alpha}) });

for my $name (qw(GELU SELU)) {
    define_layer($name => [],
        sub ($, $F, $x) { $F->LeakyReLU($x, act_type => lc $name, name => 'fwd') });
}

define_layer(Swish => [beta => 1],
    sub ($self, $F, $x) { $x * $F->sigmoid($x * $self->{beta}, name => 'fwd') });

1;
