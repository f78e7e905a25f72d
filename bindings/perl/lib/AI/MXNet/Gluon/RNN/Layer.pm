package AI::MXNet::Gluon::RNN::Layer;

# A stack of recurrent layers, on the fused RNN operator. A subclass has a `_mode`.

use v5.36;
use experimental qw(for_list);

use AI::MXNet::Arguments qw(arguments as_list integer_of);
use AI::MXNet::Classes   qw(one_of);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Types     qw(shape_text);

use parent 'AI::MXNet::Gluon::HybridBlock';

my %GATES = (rnn_relu => 1, rnn_tanh => 1, gru => 3, lstm => 4);

sub _family_signature ($class) {
    return (
        (map { ("${_}_weight_initializer" => '', "${_}_bias_initializer" => 'zeros') } qw(i2h h2h)),
        dtype => 'float32', $class->SUPER::_family_signature,
    );
}

sub _sides ($self)       { return $self->{bidirectional} ? qw(l r) : 'l' }
sub _directions ($self)  { return $self->{bidirectional} ? 2       : 1 }
sub _output_size ($self) { return $self->{projection_size} || $self->{hidden_size} }

sub BUILD ($self) {
    one_of(layout => $self->{layout}, qw(TNC NTC));
    my ($size, $depth) = map { integer_of($_, $self->{$_}, 1) } qw(hidden_size num_layers);
    my ($rows, $width) = ($GATES{ $self->_mode } * $size, $self->_output_size);
    my @names;
    for my $layer (0 .. $depth - 1) {
        my @shapes = (
            i2h_weight => [$rows, $layer ? $self->_directions * $width : $self->{input_size}],
            h2h_weight => [$rows, $width],
            i2h_bias   => [$rows],
            h2h_bias   => [$rows],
            $self->{projection_size} ? (h2r_weight => [$width, $size]) : (),
        );
        for my $side ($self->_sides) {
            for my ($role, $shape) (@shapes) {
                push @names, "$side${layer}_$role";
                $self->_declare($names[-1], shape => $shape, init => $self->{"${role}_initializer"},
                    dtype => $self->{dtype}, allow_deferred_init => 1);
            }
        }
    }

    # The operator wants every matrix before any bias.
    $self->{_packing_order} = [(grep { /weight\z/ } @names), grep { /bias\z/ } @names];
    return;
}

# Files hold the paths that the parameters would have in a stack of cells.
sub _params_by_path ($self, $path = '') {
    return map {
        my ($side, $layer, $role) = /\A([lr])(\d+)_(.*)/;
        my $cell = $self->{bidirectional} ? "$layer.${side}_cell" : $layer;
        ("${path}_unfused.$cell.$role" => $self->{_own}{$_});
    } $self->{_packing_order}->@*;
}

sub cast ($self, $dtype) {
    $self->SUPER::cast($dtype);
    $self->{dtype} = $dtype;
    return;
}

sub state_info ($self, $batch_size = 0) {
    my $passes = $self->{num_layers} * $self->_directions;
    my @sizes  = ($self->_output_size, $self->_mode eq 'lstm' ? $self->{hidden_size} : ());
    return [map { +{ shape => [$passes, $batch_size, $_], dtype => $self->{dtype} } } @sizes];
}

sub begin_state ($self, @args) {
    my ($batch_size, $ctx) = arguments(\@args, batch_size => 0, ctx => undef);
    integer_of(batch_size => $batch_size, 1);
    return [map { AI::MXNet::NDArray->zeros(%$_, ctx => $ctx) } $self->state_info($batch_size)->@*];
}

sub _symbolic_states ($self) {
    my $infos = $self->state_info;
    return [map { AI::MXNet::Symbol->zeros($infos->[$_]->%*, __layout__ => 'LNC',
        name => $self->prefix . "h0_$_") } keys @$infos];
}

sub call ($self, $x, $states = undef) {
    my @states     = as_list($states);
    my $batch_size = $x isa AI::MXNet::Symbol ? undef : $self->_checked_batch_size($x, @states);
    return $self->SUPER::call($x, \@states) if defined $states;
    $states = $batch_size ? $self->begin_state($batch_size, $x->context) : $self->_symbolic_states;
    return $self->SUPER::call($x, $states)->[0];
}

sub _checked_batch_size ($self, $x, @states) {
    my $name = $self->name;
    fail("$name got ${\ shown($_)}; expected an array")
        for grep { !($_ isa AI::MXNet::NDArray) } $x, @states;
    my ($shape, $features) = ($x->shape, $self->{_own}{l0_i2h_weight}->shape->[1]);
    fail("$name takes $self->{layout} input, but got the shape " . shape_text($shape))
        if @$shape != 3 || !$x->size;
    fail("$name takes $features features, but got the shape " . shape_text($shape))
        if $features && $features != $shape->[2];
    my $batch_size = $shape->[index $self->{layout}, 'N'];
    my $wanted = join ', ', map { shape_text($_->{shape}) } $self->state_info($batch_size)->@*;
    my $given  = join ', ', map { shape_text($_->shape) } @states;
    fail("$name takes states of the shapes $wanted, but got $given")
        if @states && $given ne $wanted;
    return $batch_size;
}

sub hybrid_forward ($self, $F, $x, $states, %params) {
    my %settings = (
        mode          => $self->_mode,
        state_size    => $self->{hidden_size},
        p             => $self->{dropout},
        state_outputs => 1,
        $self->%{qw(num_layers bidirectional)},
        $self->{projection_size} ? $self->%{'projection_size'} : (),
        map { ("lstm_$_" => $self->{$_}) } grep { defined $self->{$_} }
            qw(state_clip_min state_clip_max state_clip_nan),
    );
    my $swap  = sub ($data) { $self->{layout} eq 'NTC' ? $F->swapaxes($data, 0, 1) : $data };
    my @parts = @params{ $self->{_packing_order}->@* };
    $x = $swap->($x);

    # An exported graph must be one that MXNet runs. A plan undoes the packing again.
    my ($outputs, @last_states) = @{
        $x isa AI::MXNet::NDArray
        ? $F->_RNN_unpacked($x, @$states, @parts, \%settings)
        : $F->RNN($x, $F->_rnn_param_concat((map { $_->reshape([-1]) } @parts), dim => 0),
            @$states, \%settings)
    };
    return [$swap->($outputs), \@last_states];
}

1;
