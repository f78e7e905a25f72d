package AI::MXNet::LRScheduler;

use v5.36;

use List::Util qw(max min);
use POSIX      qw(acos ceil);

use AI::MXNet::Arguments qw(REQUIRED as_list integer_of);
use AI::MXNet::Classes   qw(add_constructors define_class one_of);
use AI::MXNet::Error     qw(fail shown);

use parent 'AI::MXNet::Configurable';

use overload '&{}' => sub ($self, @) { sub ($count) { $self->call($count) } }, fallback => 1;

sub _family_signature ($) {
    return (base_lr => 0.01, warmup_steps => 0, warmup_begin_lr => 0, warmup_mode => 'linear');
}

sub BUILD ($self) {
    integer_of(warmup_steps => $self->{warmup_steps}, 0);
    one_of(warmup_mode => $self->{warmup_mode}, qw(linear constant));
    fail("warmup_begin_lr ($self->{warmup_begin_lr}) exceeds base_lr ($self->{base_lr})")
        if $self->{warmup_begin_lr} > $self->{base_lr};

    # An optimizer may replace base_lr. As in MXNet, warm-ups and curves keep this one.
    $self->{_peak} = $self->{base_lr};
    return;
}

sub base_lr ($self) { return $self->{base_lr} }

sub call ($self, $count) {
    my ($steps, $first) = @$self{qw(warmup_steps warmup_begin_lr)};
    return $self->rate_at($count) if $count >= $steps;
    return $first                 if $self->{warmup_mode} eq 'constant';
    return $first + ($self->{_peak} - $first) * $count / $steps;
}

sub rate_at ($self, $) { return fail(ref($self) . ' must define rate_at') }

sub _check_steps ($self, @steps) {
    integer_of(step => $_, 1) for @steps;
    fail("step is ${\ shown($self->{step})}; expected one update or more, in rising order")
        if !@steps || grep { $steps[$_] <= $steps[$_ - 1] } 1 .. $#steps;
    fail("factor is $self->{factor}; expected at most 1") if $self->{factor} > 1;
    return;
}

# `$remaining` falls from 1 to 0 as its argument goes from 0 to 1.
sub _curve ($remaining) {
    return (
        BUILD   => sub ($self) { integer_of(max_update => $self->{max_update}, 1) },
        rate_at => sub ($self, $count) {
            my ($start, $end, $last) = @$self{qw(warmup_steps max_update final_lr)};
            my $progress = $end > $start ? min(1, ($count - $start) / ($end - $start)) : 1;
            return $last + ($self->{_peak} - $last) * $remaining->($self, $progress);
        },
    );
}

my %SCHEDULES = (
    FactorScheduler => {
        signature => [step => REQUIRED, factor => 1, stop_factor_lr => 1e-8],
        BUILD     => sub ($self) { $self->_check_steps($self->{step}) },
        rate_at   => sub ($self, $count) {
            my $drops = ceil($count / $self->{step}) - 1;
            return $self->{base_lr} if $drops < 1;
            return max($self->{base_lr} * $self->{factor}**$drops, $self->{stop_factor_lr});
        },
    },
    MultiFactorScheduler => {
        signature => [step => REQUIRED, factor => 1],
        BUILD     => sub ($self) { $self->_check_steps(as_list($self->{step})) },
        rate_at   => sub ($self, $count) {
            my $drops = grep { $_ < $count } as_list($self->{step});
            return $self->{base_lr} * $self->{factor}**$drops;
        },
    },
    PolyScheduler => {
        signature => [max_update => REQUIRED, base_lr => 0.01, pwr => 2, final_lr => 0],
        _curve(sub ($self, $progress) { (1 - $progress)**$self->{pwr} }),
    },
    CosineScheduler => {
        signature => [max_update => REQUIRED, base_lr => 0.01, final_lr => 0],
        _curve(sub ($, $progress) { (1 + cos(acos(-1) * $progress)) / 2 }),
    },
);

define_class(__PACKAGE__ . "::$_", __PACKAGE__, $SCHEDULES{$_}->%*) for keys %SCHEDULES;
add_constructors(__PACKAGE__, keys %SCHEDULES);

1;

__END__

=head1 NAME

AI::MXNet::LRScheduler - the learning rate, from the number of updates so far

=head1 SYNOPSIS

    my $schedule  = mx->lr_scheduler->FactorScheduler(step => 1000, factor => 0.5, base_lr => 0.1);
    my $optimizer = mx->opt->SGD(lr_scheduler => $schedule);

=head1 SCHEDULES

C<< mx->lr_scheduler >> is this class. Each of these is a class method of it.

=over

=item FactorScheduler($step, factor => 1, stop_factor_lr => 1e-8)

Multiplies the rate by C<factor> after every C<step> updates, down to C<stop_factor_lr>.

=item MultiFactorScheduler(\@step, factor => 1)

Multiplies it by C<factor> after each of the listed updates.

=item PolyScheduler($max_update, pwr => 2, final_lr => 0)

=item CosineScheduler($max_update, final_lr => 0)

Lower it to C<final_lr> at C<max_update>, along C<(1 - progress) ** pwr> or half a period of a
cosine.

=back

All take C<< base_lr => 0.01, warmup_steps => 0, warmup_begin_lr => 0, warmup_mode => 'linear' >>.
During the warm-up the rate climbs from C<warmup_begin_lr> to C<base_lr>, or if C<constant> stays
there.

=head1 METHODS

=head2 call

The rate for an update's number. The object also acts as a code reference for this.

=head2 base_lr

The rate that the schedule starts from.

=head2 rate_at, BUILD

A L<subclass|AI::MXNet::Configurable> defines C<rate_at($count)>, the rate after the warm-up. It
should depend on nothing else, so that a run can resume from its count.

=cut
