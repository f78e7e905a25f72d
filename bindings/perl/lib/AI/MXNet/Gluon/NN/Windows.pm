package AI::MXNet::Gluon::NN::Windows;

# Convolutions, poolings and padding, for each number of spatial axes.

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED integer_of);
use AI::MXNet::Classes   qw(one_of);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Gluon::NN::Layer qw(WEIGHT_INITIALIZERS activated declare_weights define_layer);

my %LAYOUTS = (1 => [qw(NCW NWC)], 2 => [qw(NCHW NHWC)], 3 => [qw(NCDHW NDHWC)]);

# A size for each of `$rank` axes. A single number serves them all.
sub _per_axis ($self, $key, $rank, $least) {
    my $sizes = $self->{$key};
    my @sizes = ref $sizes eq 'ARRAY' ? @$sizes : ($sizes) x $rank;
    fail("$key is ${\ shown($sizes)}; expected a number or $rank of them") if @sizes != $rank;
    return [map { integer_of($key, $_, $least) } @sizes];
}

sub _layout ($self, $rank) { return one_of(layout => $self->{layout}, $LAYOUTS{$rank}->@*) }

sub _build_convolution ($self, $rank, $is_transposed) {
    my ($outputs, $groups) = map { integer_of($_, $self->{$_}, 1) } qw(channels groups);
    my $inputs = integer_of(in_channels => $self->{in_channels}, 0);
    fail("groups ($groups) must divide channels ($outputs) and in_channels ($inputs)")
        if $outputs % $groups || $inputs % $groups;
    my $settings = $self->{_settings} = {
        kernel     => _per_axis($self, kernel_size => $rank, 1),
        stride     => _per_axis($self, strides     => $rank, 1),
        dilate     => _per_axis($self, dilation    => $rank, 1),
        pad        => _per_axis($self, padding     => $rank, 0),
        num_filter => $outputs,
        num_group  => $groups,
        no_bias    => !$self->{use_bias},
        layout     => _layout($self, $rank),
        $is_transposed ? (adj => _per_axis($self, output_padding => $rank, 0)) : (),
    };
    my ($whole, $grouped) = $is_transposed ? ($inputs, $outputs) : ($outputs, $inputs);
    my @shape = ($whole, $settings->{kernel}->@*);
    splice @shape, index($settings->{layout}, 'C'), 0, $grouped / $groups;
    return declare_weights($self, \@shape, $outputs);
}

sub _define_convolution ($rank, $is_transposed) {
    my $operator = $is_transposed ? 'Deconvolution' : 'Convolution';
    return define_layer(
        "Conv${rank}D" . ($is_transposed ? 'Transpose' : '') => [
            channels => REQUIRED, kernel_size => REQUIRED,
            strides  => [(1) x $rank], padding => [(0) x $rank],
            $is_transposed ? (output_padding => [(0) x $rank]) : (),
            dilation => [(1) x $rank], groups => 1, layout => $LAYOUTS{$rank}[0], activation => '',
            use_bias => 1, WEIGHT_INITIALIZERS, in_channels => 0,
        ],
        sub ($self, $F, $x, %params) {
            return activated($self,
                $F->$operator($x, @params{qw(weight bias)}, name => 'fwd', $self->{_settings}->%*));
        },
        BUILD  => sub ($self) { _build_convolution($self, $rank, $is_transposed) },
        _alias => sub ($) { 'conv' });
}

# `$settings` returns the operator's parameters.
sub _define_pooling ($name, $signature, $settings) {
    return define_layer($name => $signature,
        sub ($self, $F, $x) { $F->Pooling($x, name => 'fwd', $self->{_settings}->%*) },
        BUILD  => sub ($self) { $self->{_settings} = { $settings->($self) } },
        _alias => sub ($) { 'pool' });
}

sub _define_poolings ($rank, $kind) {
    my @layout  = (layout => $LAYOUTS{$rank}[0]);
    my @padding = $kind eq 'Avg' ? 'count_include_pad' : ();
    my $common  = sub ($self) { layout => _layout($self, $rank), pool_type => lc $kind };
    _define_pooling(
        "${kind}Pool${rank}D" => [
            pool_size => [(2) x $rank], strides => undef, padding => [(0) x $rank], @layout,
            ceil_mode => 0, map { $_ => 1 } @padding,
        ],
        sub ($self) {
            my $stride_key = defined $self->{strides} ? 'strides' : 'pool_size';
            return $common->($self), $self->%{@padding},
                kernel             => _per_axis($self, pool_size => $rank, 1),
                stride             => _per_axis($self, $stride_key, $rank, 1),
                pad                => _per_axis($self, padding => $rank, 0),
                global_pool        => 0,
                pooling_convention => $self->{ceil_mode} ? 'full' : 'valid';
        });
    _define_pooling("Global${kind}Pool${rank}D" => \@layout, sub ($self) {
        return $common->($self), global_pool => 1, pooling_convention => 'full',
            kernel => [(1) x $rank], stride => [(1) x $rank], pad => [(0) x $rank];
    });
    return;
}

for my $rank (keys %LAYOUTS) {
    _define_convolution($rank, $_) for 0, 1;
    _define_poolings($rank, $_)    for qw(Max Avg);
}

define_layer(ReflectionPad2D => [padding => [(0) x 8]],
    sub ($self, $F, $x) { $F->pad($x, mode => 'reflect', pad_width => $self->{_widths}) },
    BUILD => sub ($self) {
        $self->{_widths} = _per_axis($self, padding => 8, 0);
        $self->{_widths}->@[0 .. 3] = (0) x 4 if !ref $self->{padding};
    });

1;
