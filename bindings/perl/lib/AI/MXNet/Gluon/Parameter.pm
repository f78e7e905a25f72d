package AI::MXNet::Gluon::Parameter;

use v5.36;

use List::Util qw(all first max);

use AI::MXNet::Arguments qw(REQUIRED arguments as_list);
use AI::MXNet::AutoGrad;
use AI::MXNet::Classes qw(number_of);
use AI::MXNet::Context;
use AI::MXNet::Error qw(caution fail);
use AI::MXNet::Initializer;
use AI::MXNet::NDArray;
use AI::MXNet::Symbol;
use AI::MXNet::Types qw(dtype_code grad_req_code shape_of shape_text stype_code);

use parent 'AI::MXNet::Configurable';

use constant { ND => 'AI::MXNet::NDArray', INITIALIZER => 'AI::MXNet::Initializer' };

sub signature ($) {
    return (
        name    => REQUIRED, grad_req => 'write', shape => undef, dtype => 'float32',
        lr_mult => 1,        wd_mult  => 1,       init  => '',    allow_deferred_init => 0,
        differentiable => 1, grad_stype => 'default',
    );
}

# Once it has values, `_contexts`, `_data` and `_grad` run in parallel. Before that, `_pending` may
# say how to get them when the shape is known.
sub BUILD ($self) {
    dtype_code($self->{dtype});
    stype_code($self->{grad_stype});
    INITIALIZER->create($self->{init})        if $self->{init};
    $self->{shape} = shape_of($self->{shape}) if defined $self->{shape};
    $self->grad_req($self->{grad_req});
    return;
}

sub _paused ($code) { return AI::MXNet::AutoGrad->pause($code) }

sub _zeros_like ($array, $stype) {
    return ND->zeros($array->shape, $array->context, $array->dtype, $stype);
}

sub _contexts_of ($ctx) {
    my %is_seen;
    my @contexts = map { AI::MXNet::Context->_of($_) } defined $ctx ? as_list($ctx) : undef;
    fail('ctx is an empty list') if !@contexts;
    return [grep { !$is_seen{$_}++ } @contexts];
}

sub name ($self)       { return $self->{name} }
sub init ($self)       { return $self->{init} || undef }
sub dtype ($self)      { return $self->{dtype} }
sub grad_stype ($self) { return $self->{grad_stype} }

sub lr_mult ($self, @value) { return $self->_multiplier(lr_mult => @value) }
sub wd_mult ($self, @value) { return $self->_multiplier(wd_mult => @value) }

sub _multiplier ($self, $key, @value) {
    $self->{$key} = number_of($key, @value) if @value;
    return $self->{$key};
}

sub grad_req ($self, @req) {
    return $self->{grad_req} if !@req;
    grad_req_code(@req);
    my $earlier = $self->{grad_req};
    $self->{grad_req} = $self->{differentiable} ? $req[0] : 'null';
    $self->_adopt(map { $_->detach } $self->{_data}->@*)
        if $self->{_data} && $self->{grad_req} ne $earlier;
    return $self->{grad_req};
}

# Fills each shape's unknown sizes from the other's. Gives undef if they disagree.
sub _merged_shape ($self, $other) {
    my $own = $self->{shape} // return $other;
    return undef if @$own != @$other
        || grep { $own->[$_] > 0 && $other->[$_] > 0 && $own->[$_] != $other->[$_] } keys @$own;
    return [map { max($own->[$_], $other->[$_]) } keys @$own];
}

sub shape ($self, @shape) {
    if (@shape) {
        my $wanted = shape_of(@shape);
        $self->{shape} = $self->_merged_shape($wanted)
            // $self->_fail(sprintf 'has the shape %s, so it cannot take %s',
                $self->_shape_text, shape_text($wanted));
    }
    return $self->{shape} && [$self->{shape}->@*];
}

sub _shape_text ($self)     { return $self->{shape} ? shape_text($self->{shape}) : 'undef' }
sub _is_known ($shape)      { return $shape && @$shape && all { $_ > 0 } @$shape }
sub _has_shape ($self)      { return _is_known($self->{shape}) }
sub _fail ($self, $problem) { return fail("the parameter '$self->{name}' $problem") }

sub initialize ($self, @args) {
    my ($init, $ctx, $default, $is_forced) =
        arguments(\@args, init => '', ctx => undef, default_init => 'uniform', force_reinit => 0);
    if ($self->{_data} && !$is_forced) {
        caution("the parameter '$self->{name}' keeps its values; force_reinit => 1 replaces them");
        return;
    }
    $self->_fail("cannot be initialized with the incomplete shape ${\ $self->_shape_text}; "
        . 'give every size, or allow_deferred_init => 1')
        if !$self->_has_shape && !$self->{allow_deferred_init};
    my $pending = {
        init     => INITIALIZER->create($init || $self->{init} || $default),
        default  => INITIALIZER->create($default),
        contexts => _contexts_of($ctx),
    };
    return $self->_fill($pending) if $self->_has_shape;
    $self->{_pending} = $pending;
    return;
}

sub _finish_deferred_init ($self) {
    return if !$self->{_pending};
    $self->_fail("still has the shape ${\ $self->_shape_text} after the first input; "
        . 'give its layer in_units or in_channels')
        if !$self->_has_shape;
    return $self->_fill($self->{_pending});
}

sub _fill ($self, $pending) {
    my $values = ND->zeros($self->{shape}, AI::MXNet::Context->new('cpu'), $self->{dtype});
    my $desc   = INITIALIZER->InitDesc(
        name => $self->{name}, attrs => { __init__ => $pending->{init} });
    _paused(sub { $pending->{default}->call($desc, $values) });
    return $self->_place($values, $pending->{contexts});
}

sub _place ($self, $values, $contexts) {
    _paused(sub {
        $values = $values->tostype('default') if $values->stype ne 'default';
        $values = $values->astype($self->{dtype}, copy => 0);
        $self->_adopt(map { $values->copyto($_) } @$contexts);
    });
    delete $self->{_pending};
    return;
}

# Makes these arrays the values, with fresh gradients.
sub _adopt ($self, @arrays) {
    my $grads;
    if ($self->{grad_req} ne 'null') {
        $grads = [map { _zeros_like($_, $self->{grad_stype}) } @arrays];
        AI::MXNet::AutoGrad->mark_variables(\@arrays, $grads, $self->{grad_req});
    }
    @$self{qw(_contexts _data _grad)} = ([map { $_->context } @arrays], \@arrays, $grads);
    return;
}

sub _is_placed ($self) { return $self->{_data} || $self->{_pending} }

# What keeps the parameter from taking a saved array, if anything.
sub _obstacle ($self, $array, $options) {
    return "has the shape ${\ $self->_shape_text} but was saved as " . shape_text($array->shape)
        if !$self->_merged_shape($array->shape);
    return "is $self->{dtype} but was saved as ${\ $array->dtype}; cast_dtype => 1 converts it"
        if !$options->{cast_dtype} && $array->dtype ne $self->{dtype};
    return undef if !defined $options->{ctx};
    my $wanted = join ', ', sort(_contexts_of($options->{ctx})->@*);
    my $actual = $self->_is_placed ? join ', ', sort($self->list_ctx->@*) : $wanted;
    return $wanted eq $actual ? undef : "is on $actual, not on $wanted; reset_ctx moves it";
}

sub _load ($self, $array, $options) {
    $self->cast($array->dtype) if $options->{cast_dtype} && $options->{dtype_source} eq 'saved';
    return $self->set_data($array) if $self->_is_placed;
    $self->shape($array->shape);
    return $self->_place($array, _contexts_of($options->{ctx}));
}

sub set_data ($self, $values) {
    $self->_require_values if !$self->_is_placed;
    $values = ND->array($values, dtype => $self->{dtype}) if !($values isa AI::MXNet::NDArray);
    $self->shape($values->shape);
    return $self->_place($values, $self->list_ctx) if !$self->{_data};
    _paused(sub { $values->astype($self->{dtype}, copy => 0)->copyto($_) for $self->{_data}->@* });
    return;
}

# The mean of the copies, on the CPU. Running statistics differ between them.
sub _reduce ($self) {
    return _paused(sub {
        my $cpu = AI::MXNet::Context->new('cpu');
        my ($first, @others) = map { $_->copyto($cpu) } $self->list_data->@*;
        return $first if !@others || $self->{dtype} !~ /float/;

        # Averaging the differences leaves equal copies exactly as they are.
        return $first + ND->add_n(map { $_ - $first } @others) / (@others + 1);
    });
}

sub reset_ctx ($self, $ctx) {
    return $self->_place($self->_reduce, _contexts_of($ctx)) if !$self->{_pending};
    $self->{_pending}{contexts} = _contexts_of($ctx);
    return;
}

sub cast ($self, $dtype) {
    dtype_code($dtype);
    return if $dtype eq $self->{dtype};
    $self->{dtype} = $dtype;
    delete $self->{_var};
    my ($arrays, $grads) = @$self{qw(_data _grad)};
    _paused(sub {
        $self->_adopt(map { $_->astype($dtype) } @$arrays);
        $grads->[$_]->astype($dtype)->copyto($self->{_grad}[$_]) for keys @{ $grads // [] };
    }) if $arrays;
    return;
}

sub _require_values ($self) {
    return $self->{_data} if $self->{_data};
    $self->_fail("has no values until the first call settles its shape, ${\ $self->_shape_text}; "
        . 'call the network, or give the layer in_units or in_channels')
        if $self->{_pending};
    return $self->_fail('has no values; call initialize or load_parameters on the outermost block');
}

sub _position ($self, $ctx) {
    $self->_require_values;
    my $contexts = $self->{_contexts};
    return 0 if !defined $ctx && @$contexts == 1;
    my $wanted = AI::MXNet::Context->_of($ctx) =~ s/_(?:pinned|shared)//r;    # The CPU's memory.
    return (first { $contexts->[$_] =~ s/_(?:pinned|shared)//r eq $wanted } keys @$contexts)
        // $self->_fail("is on ${\ join ', ', @$contexts}, not on $wanted");
}

# These two are lvalues, so that `$param->data .= 0` compiles.
sub data :lvalue ($self, $ctx = undef) {
    my $array = $self->_require_values->[$self->_position($ctx)];
    return $array;
}

sub grad :lvalue ($self, $ctx = undef) {
    my $array = $self->list_grad->[$self->_position($ctx)];
    return $array;
}

sub list_data ($self) { return [$self->_require_values->@*] }

sub list_grad ($self) {
    $self->_require_values;
    return [($self->{_grad} // $self->_fail("has no gradient: its grad_req is 'null'"))->@*];
}

sub list_ctx ($self) {
    return [$self->{_pending}{contexts}->@*] if $self->{_pending};
    $self->_require_values;
    return [$self->{_contexts}->@*];
}

sub zero_grad ($self) {
    _paused(sub { $_->set(_zeros_like($_, $_->stype)) for @{ $self->{_grad} // [] } });
    return;
}

sub var ($self) {
    return $self->{_var} //= AI::MXNet::Symbol->var({
        $self->%{qw(name shape dtype lr_mult wd_mult)},
        stype => 'default',
        init  => $self->_init_of_variable,
    });
}

sub _init_of_variable ($self) { return $self->{init} }

package AI::MXNet::Gluon::Constant {
    use AI::MXNet::Arguments qw(REQUIRED arguments);

    use parent -norequire, 'AI::MXNet::Gluon::Parameter';

    sub new ($class, @args) {
        my ($name, $value) = arguments(\@args, name => REQUIRED, value => REQUIRED);
        $value = AI::MXNet::NDArray->array($value);
        return $class->SUPER::new(
            name => $name, shape => $value->shape, dtype => $value->dtype, differentiable => 0,
            init => AI::MXNet::Initializer->Constant($value),
        );
    }

    sub value ($self) { return $self->{init}{value} }

    # The value belongs in the parameter file, not spelled out in the graph's JSON.
    sub _init_of_variable ($) { return undef }
}

1;

__END__

=head1 NAME

AI::MXNet::Gluon::Parameter - an array that a block owns and a trainer updates

=head1 SYNOPSIS

    my $weight = gluon->Parameter('weight', shape => [2, 3]);
    $weight->initialize(init => mx->init->Xavier);
    print $weight->data->aspdl;

=head1 ARGUMENTS

    gluon->Parameter($name, grad_req => 'write', shape => undef, dtype => 'float32',
        lr_mult => 1, wd_mult => 1, init => undef, allow_deferred_init => 0,
        differentiable => 1, grad_stype => 'default');
    gluon->Constant($name, $value);

A backward pass replaces the gradient if C<grad_req> is C<write>, adds to it if C<add>, and computes
none if C<null>. A size of 0 is unknown, and with C<allow_deferred_init> the network's first input
settles it. C<init> comes before the network's initializer. A constant always has its C<value>.

=head1 METHODS

=head2 name, dtype, init, grad_stype, shape, grad_req, lr_mult, wd_mult

The arguments. The last four also take a new value, though a shape only to fill in unknown sizes.

=head2 initialize

    $param->initialize(init => undef, ctx => undef, default_init => 'uniform', force_reinit => 0)

Gives it a copy on one context or a list of them, now or once its shape is known. The values come
from C<init>, or else from its own initializer, or else from C<default_init>.

=head2 data, grad

The copy on a context, and its gradient. The default is the only one, or the current context's.

=head2 list_data, list_grad, list_ctx

All the copies, their gradients and their contexts.

=head2 set_data, zero_grad

Overwrite every copy, and clear every gradient.

=head2 reset_ctx, cast

Move it to other contexts, and convert it to another dtype.

=head2 var

The variable that stands for it in a graph.

=head2 signature

See L<AI::MXNet::Configurable>.

=cut
