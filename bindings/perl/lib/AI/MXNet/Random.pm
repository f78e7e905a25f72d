package AI::MXNet::Random;

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED arguments integer_of);
use AI::MXNet::Context;
use AI::MXNet::Error  qw(fail);
use AI::MXNet::Native qw(native);
use AI::MXNet::NDArray;

use parent -norequire, 'AI::MXNet::NDArray::Random';

sub seed ($, @args) {
    my ($seed, $ctx) = arguments(\@args, seed_state => REQUIRED, ctx => 'all');
    fail("the seed $seed does not fit in 32 bits")
        if integer_of('the seed', $seed) >= 2**32 || $seed < -2**31;
    return native(MXRandomSeed => $seed) if $ctx eq 'all';
    return native(MXRandomSeedContext => $seed, AI::MXNet::Context->_of($ctx)->_codes);
}

1;

__END__

=head1 NAME

AI::MXNet::Random - random arrays and symbols

=head1 SYNOPSIS

    mx->random->seed(7);
    my $noise = mx->nd->random->normal(0, 0.1, shape => [2, 3]);

=head1 DESCRIPTION

C<< mx->random >> is this class. C<< mx->nd->random >> and C<< mx->sym->random >> have all of its
methods but C<seed>.

=head1 CLASS METHODS

=head2 seed

    mx->random->seed($integer, ctx => 'all')

Makes the library's draws repeatable, on all devices or on one. It leaves Perl's C<rand> alone.

=head2 Distributions

    uniform(low => 0, high => 1)
    normal(loc => 0, scale => 1)
    exponential(scale => 1)
    gamma(alpha => 1, beta => 1)
    poisson(lam => 1)
    negative_binomial(k => 1, p => 1)
    generalized_negative_binomial(mu => 1, alpha => 1)
    randint($low, $high)

Each goes on with C<shape>, C<dtype>, C<ctx> and C<out>. Where the parameters are arrays, C<shape>
is drawn for each of their elements. C<uniform_like> and its kin take their shape from an array.

=head2 randn, multinomial, shuffle

    mx->random->randn(2, 3);
    mx->random->multinomial($probabilities, shape => 10, get_prob => 0);
    mx->random->shuffle($x);

Standard normal values; classes, drawn along the last axis; and the rows in a new order.

=cut
