package AI::MXNet::Initializer;

use v5.36;

use JSON::PP   ();
use List::Util qw(pairkeys);

use AI::MXNet::Classes qw(add_constructors register_class registered_class short_name);
use AI::MXNet::Error   qw(fail shown);
use AI::MXNet::InitDesc;
use AI::MXNet::Initializer::Fills;
use AI::MXNet::Initializer::Routers;

use parent 'AI::MXNet::Configurable';

my @FILLS = qw(Zero One Constant Uniform Normal Orthogonal Xavier MSRAPrelu Bilinear LSTMBias);
my %ALIASES = (Zero => ['zeros'], One => ['ones']);

add_constructors(__PACKAGE__, @FILLS, qw(Mixed Load), [InitDesc => 'AI::MXNet::InitDesc']);
__PACKAGE__->register(__PACKAGE__ . "::$_", ($ALIASES{$_} // [])->@*) for @FILLS;

sub register ($, $class, @aliases) { return register_class(__PACKAGE__, $class, @aliases) }

sub create ($, $source, @args) {
    my $is_json = !ref $source && ($source // '') =~ /\A\s*\[/;
    if ($is_json || $source isa AI::MXNet::Initializer) {
        fail('create: arguments go only with the name of an initializer') if @args;
        return $source if !$is_json;
        my $parts = eval { JSON::PP->new->boolean_values(0, 1)->decode($source) };
        fail("the initializer ${\ shown($source)} is not the JSON of [name, {arguments}]")
            if !$parts || @$parts != 2 || ref $parts->[1] ne 'HASH';
        ($source, @args) = ($parts->[0], $parts->[1]->%*);
    }
    return registered_class(__PACKAGE__, 'the initializer', $source)->new(@args);
}

sub dumps ($self) {
    my %settings = map { $_ => _plain($self->{$_}) } pairkeys $self->signature;
    my $json     = eval { JSON::PP->new->canonical->space_after->encode(\%settings) }
        // fail('the arguments of ' . short_name($self) . ' have no JSON form');
    return sprintf '["%s", %s]', lc short_name($self), $json;
}

sub _plain ($value) {
    return $value->asarray if $value isa AI::MXNet::NDArray;
    return $value isa PDL ? $value->unpdl : $value;
}

sub call ($self, $desc, $array) {
    fail("cannot initialize ${\ shown($array)}; expected an array")
        if !($array isa AI::MXNet::NDArray);
    $self->_fill($desc isa AI::MXNet::InitDesc ? $desc : AI::MXNet::InitDesc->new(name => $desc),
        $array);
    return;
}

sub _fill ($self, $desc, $array) {
    if (my $own = $desc->attrs->{__init__}) {
        return __PACKAGE__->create($own)->_init_weight($desc, $array);
    }
    return $self->_init_weight($desc, $array) if $desc =~ /weight\z/;
    return $array->set(0) if $desc =~ /(?:bias|beta|min|moving_(?:mean|inv_var|avg))\z/;
    return $array->set(1) if $desc =~ /(?:gamma|max|moving_var)\z/;
    return fail("cannot tell how to initialize '$desc': end its name with weight, bias, gamma or "
        . 'beta, or give it an initializer of its own, as in mx->sym->var($name, init => ...)');
}

sub _init_weight ($self, @) { return fail(ref($self) . ' must define _init_weight') }

1;

__END__

=head1 NAME

AI::MXNet::Initializer - the first values of parameters

=head1 SYNOPSIS

    $net->initialize(mx->init->Xavier(magnitude => 2));

    my $weight = mx->nd->empty([8, 4]);
    mx->init->Normal(0.1)->call('fc_weight', $weight);

=head1 INITIALIZERS

C<< mx->init >> is this class. Each of these is a class method of it, shown with its defaults.

=over

=item Zero, One, Constant($value)

One number, or values that broadcast to the shape.

=item Uniform(scale => 0.07), Normal(sigma => 0.01)

Draws between C<-scale> and C<scale>, or around 0.

=item Xavier(rnd_type => 'uniform', factor_type => 'avg', magnitude => 3)

Draws at the scale C<sqrt(magnitude / fan)>, which is the bound if C<uniform> and the standard
deviation if C<gaussian>. The fan is C<in>, C<out>, or their mean, C<avg>.

=item MSRAPrelu(factor_type => 'avg', slope => 0.25)

Gaussian draws, scaled for rectifiers with that negative slope.

=item Orthogonal(scale => 1.414, rand_type => 'uniform')

C<scale> times a random matrix with orthonormal rows or columns, made from C<uniform> or C<normal>
noise. The first axis gives the rows.

=item Bilinear

The kernels with which a transposed convolution upsamples bilinearly.

=item LSTMBias(forget_bias => 1)

That bias for the forget gate, the second of four, and zero for the others.

=item Mixed(\@patterns, \@initializers)

The first initializer whose regular expression matches the start of the name.

=item Load($param, default_init => undef)

Values by name, from a hash or a parameter file. C<default_init> fills those that it lacks.

=back

=head1 METHODS

=head2 call

    $initializer->call($desc, $array)

Fills the array. C<$desc> is a name or an L<AI::MXNet::InitDesc>, whose attribute C<__init__> may
give another initializer. Otherwise the end of the name decides: a C<weight> gets this initializer's
values, a C<bias>, C<beta> or C<moving_mean> zeros, and a C<gamma> or C<moving_var> ones.

=head2 dumps

The JSON from which C<create>, here or in Python, makes an equal initializer.

=head2 create

A class method that makes an initializer from a name and its arguments, or from such JSON. It
returns a finished one as it is.

=head2 register

    mx->init->register('My::Initializer', @aliases);

Lets C<create> find a subclass by the last part of its name, in any letter case. A subclass defines
C<_init_weight($name, $array)>, and may have a L<signature|AI::MXNet::Configurable>.

=cut
