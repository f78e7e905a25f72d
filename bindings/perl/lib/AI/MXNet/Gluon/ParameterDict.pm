package AI::MXNet::Gluon::ParameterDict;

use v5.36;

use List::Util qw(uniq);

use AI::MXNet::Arguments qw(REQUIRED arguments named_arguments options);
use AI::MXNet::Classes   qw(one_of);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Gluon::Parameter;
use AI::MXNet::Gluon::ParameterFiles
    qw(LOAD_OPTIONS assign brief_list read_arrays save_values untagged);
use AI::MXNet::Types qw(same_shape);

sub new ($class, @args) {
    my ($prefix, $shared) = arguments(\@args, prefix => '', shared => undef);
    return bless { prefix => $prefix, shared => $shared && $class->_of($shared),
        names => [], by_name => {} }, $class;
}

sub _of ($, $value) {
    return $value if $value isa AI::MXNet::Gluon::ParameterDict;
    return fail("got ${\ shown($value)}; expected a ParameterDict, as from collect_params");
}

sub prefix ($self) { return $self->{prefix} }
sub keys ($self)   { return [$self->{names}->@*] }
sub values ($self) { return [$self->{by_name}->@{ $self->{names}->@* }] }
sub items ($self)  { return [map { [$_->name, $_] } $self->values->@*] }

sub contains ($self, $name) { return exists $self->{by_name}{$name} }

sub at ($self, $name) {
    return $self->{by_name}{$name}
        // fail("there is no parameter '$name' among " . brief_list($self->{names}->@*));
}

sub _add ($self, $param) {
    my $name = $param->name;
    push $self->{names}->@*, $name if !$self->contains($name);
    return $self->{by_name}{$name} = $param;
}

sub _find ($self, $name) {
    return $self->{by_name}{$name} if $self->contains($name);
    my $shared = $self->{shared};
    return $shared && $shared->contains($name) ? $self->_add($shared->at($name)) : undef;
}

sub get ($self, $name, @args) {
    my $settings = named_arguments('get', @args);
    $name = $self->{prefix} . $name;
    my $wanted = AI::MXNet::Gluon::Parameter->new({ %$settings, name => $name });
    my $param  = $self->_find($name) // return $self->_add($wanted);
    _reconcile($param, $_, $wanted->{$_}) for grep { length $settings->{$_} } CORE::keys %$settings;
    return $param;
}

# Makes a parameter that is asked for again agree with one of the arguments, or fails.
sub _reconcile ($param, $key, $wanted) {
    return $param->shape($wanted) if $key eq 'shape';
    my $existing = $param->{$key};
    return $param->{$key} = $wanted if !length $existing;
    return                          if $existing eq $wanted;
    if ($key eq 'init') {
        ($existing, $wanted) = map { AI::MXNet::Initializer->create($_)->dumps } $existing, $wanted;
    }
    return $existing eq $wanted || $param->_fail("has the $key $existing, not $wanted");
}

sub get_constant ($self, $name, $value = undef) {
    $name = $self->{prefix} . $name;
    my $param = $self->_find($name);
    return $param // fail("there is no constant '$name'; give a value") if !defined $value;
    my $wanted = AI::MXNet::Gluon::Constant->new({ name => $name, value => $value });
    return $self->_add($wanted) if !$param;
    return $param
        if $param isa AI::MXNet::Gluon::Constant && same_shape($param->shape, $wanted->shape)
        && ($param->value == $wanted->value->astype($param->value->dtype))->min;
    return fail("'$name' exists already, and is not a constant with that value");
}

sub update ($self, $other) { return $self->_add_all($self->_of($other)->values->@*) }

sub _add_all ($self, @params) {
    for my $param (grep { ($self->{by_name}{ $_->name } // $_) != $_ } @params) {
        fail("two different parameters are named '${\ $param->name}'; give their blocks different "
            . 'prefixes, or create them inside name_scope');
    }
    $self->_add($_) for @params;
    return;
}

sub _each ($self, $method, @args) {
    $_->$method(@args) for $self->values->@*;
    return;
}

sub initialize ($self, @args) {
    my %given = options(\@args, init => 'uniform', ctx => undef, force_reinit => 0);
    $given{default_init} = AI::MXNet::Initializer->create(delete $given{init});
    return $self->_each(initialize => \%given);
}

sub zero_grad ($self)       { return $self->_each('zero_grad') }
sub reset_ctx ($self, $ctx) { return $self->_each(reset_ctx => $ctx) }
sub list_ctx ($self)        { return [uniq map { $_->list_ctx->@* } $self->values->@*] }

sub setattr ($self, $name, $value) {
    return $self->_each(one_of('the attribute', $name, qw(grad_req lr_mult wd_mult)), $value);
}

sub save ($self, @args) {
    my ($path, $prefix) = arguments(\@args, filename => REQUIRED, strip_prefix => '');
    my %params;
    for my $name ($self->{names}->@*) {
        fail("cannot strip '$prefix' from '$name'; create child blocks inside name_scope, or use "
            . 'save_parameters')
            if rindex($name, $prefix, 0) < 0;
        $params{ substr $name, length $prefix } = $self->at($name);
    }
    return save_values($path, \%params);
}

sub load ($self, @args) {
    my %given = options(\@args, filename => REQUIRED, LOAD_OPTIONS, restore_prefix => '');
    return $self->_assign(read_arrays($given{filename}), $given{filename}, \%given);
}

sub load_dict ($self, $arrays, @args) {
    fail("load_dict got ${\ shown($arrays)}; expected a hash of arrays")
        if ref $arrays ne 'HASH' || grep { !($_ isa AI::MXNet::NDArray) } CORE::values %$arrays;
    my %given = options(\@args, LOAD_OPTIONS, restore_prefix => '');
    return $self->_assign($arrays, 'the hash', \%given);
}

sub _assign ($self, $arrays, $source, $options) {
    my %renamed = map { ($options->{restore_prefix} . untagged($_) => $arrays->{$_}) }
        CORE::keys %$arrays;
    return assign($self->{by_name}, \%renamed, $source, $options);
}

1;

__END__

=head1 NAME

AI::MXNet::Gluon::ParameterDict - parameters by their full names, in order

=head1 SYNOPSIS

    my $params = $net->collect_params;
    say $_->name, ' ', "@{ $_->shape }" for $params->values->@*;
    $net->collect_params('.*bias')->setattr(wd_mult => 0);

=head1 METHODS

=head2 new, prefix

    gluon->ParameterDict(prefix => '', shared => undef)

=head2 get, get_constant

    $params->get('weight', shape => [2, 3]);
    $params->get_constant('mask', [1, 0, 1]);

The L<parameter|AI::MXNet::Gluon::Parameter> whose name is the prefix and then this name. If neither
this table nor C<shared> has it, it is made from the arguments. Otherwise it must agree with them.

=head2 at, contains

The parameter with a full name, and whether there is one.

=head2 keys, values, items

References to lists of the names, of the parameters and of pairs of both.

=head2 update

Adds the parameters of another table.

=head2 initialize

    $params->initialize(init => 'uniform', ctx => undef, force_reinit => 0)

C<init> serves the parameters that have no initializer of their own.

=head2 zero_grad, reset_ctx, list_ctx, setattr

The parameters' methods, for all at once. C<setattr> sets C<grad_req>, C<lr_mult> or C<wd_mult>.

=head2 save, load, load_dict

    $params->save($path, strip_prefix => '');
    $params->load($path, restore_prefix => '');

Write the values by name, and take them from a file or a hash. Loading has the options of
L<AI::MXNet::Gluon::Block/load_parameters> too.

=cut
