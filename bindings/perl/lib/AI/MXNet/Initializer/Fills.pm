package AI::MXNet::Initializer::Fills;

# The initializers that compute values.

use v5.36;

use List::Util qw(product);
use POSIX      qw(ceil);

use AI::MXNet::Arguments qw(REQUIRED);
use AI::MXNet::Classes   qw(define_class number_of one_of);
use AI::MXNet::Error     qw(fail);
use AI::MXNet::NDArray;
use AI::MXNet::Types qw(shape_text);

use constant ND => 'AI::MXNet::NDArray';

sub _define ($name, $signature, $fill, %methods) {
    return define_class("AI::MXNet::Initializer::$name", 'AI::MXNet::Initializer',
        signature => $signature, _init_weight => $fill, %methods);
}

sub _draw ($kind, $scale, $array) {
    my @place = (shape => $array->shape, dtype => $array->dtype, out => $array);
    return $kind eq 'uniform' ? ND->random->uniform(-$scale, $scale, @place)
                              : ND->random->normal(0, $scale, @place);
}

sub _refuse_shape ($need, $name, $array) {
    return fail("$need, but $name has the shape " . shape_text($array->shape));
}

_define(Zero => [], sub ($, $, $array) { $array->set(0) });
_define(One  => [], sub ($, $, $array) { $array->set(1) });

_define(Constant => [value => REQUIRED], sub ($self, $, $array) { $array->set($self->{value}) },
    BUILD => sub ($self) {
        $self->{value} = number_of('Constant: value', $self->{value}) if !ref $self->{value};
    });

_define(Uniform => [scale => 0.07],
    sub ($self, $, $array) { _draw(uniform => $self->{scale}, $array) });

_define(Normal => [sigma => 0.01],
    sub ($self, $, $array) { _draw(normal => $self->{sigma}, $array) });

sub _draw_by_fan ($kind, $factor_type, $magnitude, $name, $array) {
    my ($outputs, $inputs, @window) = $array->shape->@*;
    _refuse_shape('a fan needs two axes or more', $name, $array) if !defined $inputs;
    my %channels = (in => $inputs, out => $outputs, avg => ($inputs + $outputs) / 2);
    my $fan      = product $channels{$factor_type}, @window;
    return _draw($kind, sqrt($magnitude / ($fan || 1)), $array);
}

sub _check_factor_type ($self) {
    return one_of(factor_type => $self->{factor_type}, qw(in out avg));
}

_define(Xavier => [rnd_type => 'uniform', factor_type => 'avg', magnitude => 3],
    sub ($self, @target) { _draw_by_fan(@$self{qw(rnd_type factor_type magnitude)}, @target) },
    BUILD => sub ($self) {
        one_of(rnd_type => $self->{rnd_type}, qw(uniform gaussian));
        _check_factor_type($self);
        fail("magnitude is $self->{magnitude}; expected at least 0") if $self->{magnitude} < 0;
    });

_define(MSRAPrelu => [factor_type => 'avg', slope => 0.25],
    sub ($self, @target) {
        _draw_by_fan(gaussian => $self->{factor_type}, 2 / (1 + $self->{slope}**2), @target);
    },
    BUILD => \&_check_factor_type);

_define(Orthogonal => [scale => 1.414, rand_type => 'uniform'],
    sub ($self, $, $array) {
        my ($rows, @rest) = $array->shape->@*;
        my $columns = product @rest;
        my $noise   = ND->empty([sort { $a <=> $b } $rows, $columns], dtype => 'float64');
        my ($basis, $triangle) = ND->linalg->gelqf(_draw($self->{rand_type}, 1, $noise))->@*;

        # The factorization favours some directions until the triangle's diagonal is positive.
        $basis *= ND->linalg->extractdiag($triangle)->sign->reshape([-1, 1]) * $self->{scale};
        $basis = $basis->T if $rows > $columns;
        $array->set($basis->reshape($array->shape)->astype($array->dtype));
    },
    BUILD => sub ($self) { one_of(rand_type => $self->{rand_type}, qw(uniform normal)) });

_define(Bilinear => [], sub ($, $name, $array) {
    _refuse_shape('Bilinear needs four axes', $name, $array) if $array->ndim != 4;
    my ($height, $width) = $array->shape->@[2, 3];

    # As in MXNet, the width alone sets the triangle that serves both directions.
    my $radius   = ceil($width / 2);
    my $peak     = $radius - ($radius % 2 ? 1 : 0.5);
    my $triangle = sub ($size) { map { 1 - abs($_ - $peak) / $radius } 0 .. $size - 1 };
    my @kernel;
    for my $factor ($triangle->($height)) {
        push @kernel, [map { $_ * $factor } $triangle->($width)];
    }
    $array->set(\@kernel);
});

_define(LSTMBias => [forget_bias => 1], sub ($self, $name, $array) {
    _refuse_shape('LSTMBias needs four gates', $name, $array) if $array->len < 4;
    my $gate_size = int($array->len / 4);
    $array->set(0);
    $array->slice([$gate_size, 2 * $gate_size - 1])->set($self->{forget_bias});
});

1;
