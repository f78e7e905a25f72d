package AI::MXNet::Gluon::NN::Normalization;

# Layers that bring values to mean 0 and variance 1, then scale by gamma and shift by beta.

use v5.36;
use experimental qw(for_list);

use AI::MXNet::Gluon::NN::Layer qw(define_layer);

my @INITIALIZERS = (beta_initializer => 'zeros', gamma_initializer => 'ones');

sub _signature ($scale) { return (epsilon => 1e-5, center => 1, scale => $scale, @INITIALIZERS) }

sub _declare_vector ($self, $name, $init, $is_learned, @settings) {
    return $self->_declare($name, @settings,
        shape    => $self->{num_groups} // $self->{in_channels}, init => $self->{$init},
        grad_req => $is_learned ? 'write' : 'null',              allow_deferred_init => 1);
}

sub _declare_affine ($self) {
    _declare_vector($self, gamma => gamma_initializer => $self->{scale});
    _declare_vector($self, beta  => beta_initializer  => $self->{center});
    return;
}

define_layer(
    BatchNorm => [
        axis => 1, momentum => 0.9, epsilon => 1e-5, center => 1, scale => 1, use_global_stats => 0,
        @INITIALIZERS, running_mean_initializer => 'zeros', running_variance_initializer => 'ones',
        in_channels => 0,
    ],
    sub ($self, $F, $x, %params) {
        return $F->BatchNorm($x, @params{qw(gamma beta running_mean running_var)}, name => 'fwd',
            eps => $self->{epsilon}, fix_gamma => !$self->{scale},
            $self->%{qw(axis momentum use_global_stats)});
    },
    BUILD => sub ($self) {
        for my ($name, $init, $is_learned) (
            gamma        => gamma_initializer            => $self->{scale},
            beta         => beta_initializer             => $self->{center},
            running_mean => running_mean_initializer     => 0,
            running_var  => running_variance_initializer => 0,
        ) {
            _declare_vector($self, $name, $init, $is_learned, differentiable => $is_learned);
        }
    },

    # For float16 data, the parameters stay float32.
    cast => sub ($self, $dtype) {
        $self->AI::MXNet::Gluon::HybridBlock::cast($dtype eq 'float16' ? 'float32' : $dtype);
    });

define_layer(InstanceNorm => [axis => 1, _signature(0), in_channels => 0],
    sub ($self, $F, $x, %params) {
        my $axis = $self->{axis};
        my $swap = sub ($data) { $axis == 1 ? $data : $F->swapaxes($data, 1, $axis) };
        return $swap->($F->InstanceNorm($swap->($x), @params{qw(gamma beta)},
            eps => $self->{epsilon}, name => 'fwd'));
    },
    BUILD => \&_declare_affine);

for my ($name, $key, $default, $more) (
    LayerNorm => axis       => -1, [in_channels => 0],
    GroupNorm => num_groups => 1,  [],
) {
    define_layer($name => [$key => $default, _signature(1), @$more],
        sub ($self, $F, $x, %params) {
            return $F->$name($x, @params{qw(gamma beta)}, eps => $self->{epsilon}, $self->%{$key});
        },
        BUILD => \&_declare_affine);
}

1;
