package AI::MXNet::Gluon::NN::Layer;

# What the files of layers share.

use v5.36;

use Exporter qw(import);

use AI::MXNet::Classes qw(add_constructors define_class);
use AI::MXNet::Gluon::HybridBlock;

our @EXPORT_OK = qw(WEIGHT_INITIALIZERS activated declare_weights define_layer);

use constant NN => 'AI::MXNet::Gluon::NN';

use constant WEIGHT_INITIALIZERS => (weight_initializer => '', bias_initializer => 'zeros');

sub define_layer ($name, $signature, $forward, %methods) {
    add_constructors(NN, $name);
    return define_class(NN . "::$name", 'AI::MXNet::Gluon::HybridBlock',
        signature => $signature, hybrid_forward => $forward, _input_counts => [1, 1], %methods);
}

# The members of a dense or convolution layer: a weight, and maybe a bias and an activation.
sub declare_weights ($layer, $shape, $outputs, @settings) {
    push @settings, allow_deferred_init => 1;
    $layer->_declare(weight => shape => $shape, init => $layer->{weight_initializer}, @settings);
    $layer->_declare(bias   => shape => $outputs, init => $layer->{bias_initializer}, @settings)
        if $layer->{use_bias};
    my $kind = $layer->{activation} or return;
    $layer->name_scope(
        sub { $layer->act(NN->Activation(activation => $kind, prefix => "${kind}_")) });
    return;
}

sub activated ($layer, $y) { return $layer->{activation} ? $layer->act->call($y) : $y }

1;
