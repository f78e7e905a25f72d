package AI::MXNet::Initializer::Routers;

# The initializers that choose by a parameter's name where its values come from.

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED as_list);
use AI::MXNet::Classes   qw(define_class);
use AI::MXNet::Error     qw(fail);
use AI::MXNet::NDArray;
use AI::MXNet::Types qw(same_shape shape_text);

use constant BASE => 'AI::MXNet::Initializer';

# `$choose` returns another initializer, which is then asked whatever this one was.
sub _define ($name, $choose, %methods) {
    for my $method (qw(_fill _init_weight)) {
        $methods{$method} = sub ($self, $desc, $array) {
            $choose->($self, "$desc", $array)->$method($desc, $array);
        };
    }
    return define_class(BASE . "::$name", BASE, %methods,
        dumps => sub ($) { fail("$name has no JSON form, so it cannot be a variable's own") });
}

_define(
    Mixed => sub ($self, $name, $) {
        for my $place (keys $self->{patterns}->@*) {
            return $self->{initializers}[$place] if $name =~ /\A(?:$self->{patterns}[$place])/;
        }
        fail("no pattern matches '$name'; a last pattern of '.*' would");
    },
    signature => [patterns => REQUIRED, initializers => REQUIRED],
    BUILD     => sub ($self) {
        $self->{patterns}     = [as_list($self->{patterns})];
        $self->{initializers} = [map { BASE->create($_) } as_list($self->{initializers})];
        my @counts = map { scalar @$_ } @$self{qw(patterns initializers)};
        fail("Mixed: got $counts[0] patterns for $counts[1] initializers")
            if $counts[0] != $counts[1];
    },
);

# A saved value holds whatever the name ends with, and whatever the variable's own initializer is.
my $SAVED = define_class(BASE . '::Saved', BASE . '::Constant',
    _fill => sub ($self, @target) { $self->_init_weight(@target) });

_define(
    Load => sub ($self, $name, $array) {
        my $saved = $self->{param}{$name} // return $self->{default_init}
            || fail("'$name' is not among the loaded arrays, and there is no default_init");
        fail(sprintf "'%s' has the shape %s but was saved as %s",
            $name, map { shape_text($_->shape) } $array, $saved)
            if !same_shape($saved->shape, $array->shape);
        return $SAVED->new(value => $saved);
    },
    signature => [param => REQUIRED, default_init => ''],
    BUILD     => sub ($self) {
        my $arrays = $self->{param};
        $arrays = AI::MXNet::NDArray->load($arrays) if ref $arrays ne 'HASH';
        fail('Load needs arrays with names')
            if ref $arrays ne 'HASH' || grep { !($_ isa AI::MXNet::NDArray) } values %$arrays;
        $self->{param} = { map { (s/\A(?:arg|aux)://r => $arrays->{$_}) } keys %$arrays };
        $self->{default_init} &&= BASE->create($self->{default_init});
    },
);

1;
