package AI::MXNet::Random::Draws;

# What mx->nd->random and mx->sym->random share: choosing the operator for a draw.

use v5.36;

use List::Util   qw(all any pairkeys);
use Scalar::Util qw(looks_like_number);
use Sub::Util    qw(set_subname);

use AI::MXNet::Arguments qw(REQUIRED named_arguments options);
use AI::MXNet::Error     qw(fail);

my %PARAMETERS = (
    uniform                       => [low   => 0, high  => 1],
    normal                        => [loc   => 0, scale => 1],
    exponential                   => [scale => 1],
    gamma                         => [alpha => 1, beta => 1],
    poisson                       => [lam   => 1],
    negative_binomial             => [k     => 1, p     => 1],
    generalized_negative_binomial => [mu    => 1, alpha => 1],
    randint                       => [low   => REQUIRED, high => REQUIRED],
);

for my $distribution (keys %PARAMETERS) {
    my $signature = $PARAMETERS{$distribution};
    no strict 'refs';
    *{$distribution} = set_subname($distribution, sub ($class, @args) {
        my %given = options(\@args, @$signature,
            shape => undef, dtype => '', ctx => undef, out => undef, name => '');
        my @values = delete @given{ pairkeys @$signature };
        delete @given{ grep { !ref $given{$_} && !length $given{$_} } keys %given };
        return $class->_draw($distribution, \@values, \%given);
    });
}

# From one distribution if the parameters are numbers, and from many if they are arrays.
sub _draw ($class, $distribution, $values, $given) {
    my $front = $class->_front;
    if ($distribution eq 'exponential') {    # Its operator takes the rate.
        my ($scale) = @$values;
        $values = [!ref $scale && $scale == 0 ? 'inf' : 1 / $scale];
    }
    if ($distribution eq 'randint' || !any { $_ isa $front } @$values) {
        $given->{shape} //= 1 if !defined $given->{out} && $front eq 'AI::MXNet::NDArray';
        return $front->can("_random_$distribution")->($front, @$values, $given);
    }
    fail("$distribution: the parameters must be all numbers, or all of the class $front")
        if !all { $_ isa $front } @$values;
    my $ctx = $front eq 'AI::MXNet::NDArray' && delete $given->{ctx};
    $values = [map { $_->as_in_context($ctx) } @$values] if $ctx;
    return $front->can("_sample_$distribution")->($front, @$values, $given);
}

sub randn ($class, @args) {
    my @shape;
    push @shape, shift @args while @args && looks_like_number($args[0]);
    my $named = named_arguments('randn', @args);
    return $class->normal({ @shape ? (shape => \@shape) : (), %$named });
}

sub multinomial ($class, @args) { return $class->_front->_sample_multinomial(@args) }
sub shuffle ($class, @args)     { return $class->_front->_shuffle(@args) }

package AI::MXNet::NDArray::Random {
    use parent -norequire, qw(AI::MXNet::Random::Draws AI::MXNet::NDArray::Operators::Random);

    sub _front ($) { return 'AI::MXNet::NDArray' }
}

package AI::MXNet::Symbol::Random {
    use parent -norequire, qw(AI::MXNet::Random::Draws AI::MXNet::Symbol::Operators::Random);

    sub _front ($) { return 'AI::MXNet::Symbol' }
}

1;
