package AI::MXNet::Optimizer;

use v5.36;

use List::Util qw(max);

use AI::MXNet::Arguments qw(hash_of);
use AI::MXNet::Classes   qw(add_constructors number_of register_class registered_class);
use AI::MXNet::Error     qw(caution fail shown);
use AI::MXNet::Optimizer::Rules;
use AI::MXNet::Updater;

use parent 'AI::MXNet::Configurable';

my @NAMES = qw(SGD NAG Signum Adam AdaGrad AdaDelta RMSProp Ftrl FTML Adamax Nadam);

add_constructors(__PACKAGE__, @NAMES);
__PACKAGE__->register(__PACKAGE__ . "::$_") for @NAMES;

sub register ($, $class, @aliases) { return register_class(__PACKAGE__, $class, @aliases) }

sub create ($, $name, @args) {
    @args = $args[0]->%* if @args == 1 && ref $args[0] eq 'HASH';
    return registered_class(__PACKAGE__, 'the optimizer', $name)->new(@args);
}

sub get_updater ($, $optimizer) { return AI::MXNet::Updater->new($optimizer) }

sub _family_signature ($) {
    return (
        learning_rate => undef, wd  => 0,     rescale_grad     => 1,  clip_gradient   => undef,
        lr_scheduler  => undef, sym => undef, begin_num_update => 0,  multi_precision => 0,
        lr_mult       => {},    wd_mult => {}, param_idx2name  => {}, param_dict      => {},
    );
}

sub _rate_without_scheduler ($) { return 0.01 }

# The keys of the numbers, besides the counts, that a resumed run needs.
sub _progress_keys ($) { return 'num_update' }

sub BUILD ($self) {
    defined $self->{$_} and number_of($_, $self->{$_}) for qw(learning_rate clip_gradient);
    $self->{$_} = _copy_of_hash($_, $self->{$_}) for qw(param_idx2name param_dict);
    fail("sym is ${\ shown($self->{sym})}; expected a symbol")
        if defined $self->{sym} && !($self->{sym} isa AI::MXNet::Symbol);
    $self->{num_update} = $self->{begin_num_update};
    $self->{_counts}    = {};
    $self->set_lr_mult($self->{lr_mult});
    $self->set_wd_mult($self->{wd_mult});
    return $self->_reconcile_rate if defined $self->{lr_scheduler};
    $self->{learning_rate} //= $self->_rate_without_scheduler;
    return;
}

sub _reconcile_rate ($self) {
    my ($schedule, $rate) = @$self{qw(lr_scheduler learning_rate)};
    fail("lr_scheduler is ${\ shown($schedule)}; expected an AI::MXNet::LRScheduler")
        if !($schedule isa AI::MXNet::LRScheduler);
    return if !defined $rate || $rate == $schedule->base_lr;
    caution("the optimizer's learning_rate ($rate) replaces its scheduler's base_lr "
        . "(${\ $schedule->base_lr}), though not for a warm-up or for a polynomial or cosine "
        . 'schedule; give both the same value');
    $schedule->{base_lr} = $rate;
    return;
}

sub _copy_of_hash ($role, $hash) { return { hash_of($role, $hash)->%* } }

sub learning_rate ($self) {
    my $schedule = $self->{lr_scheduler} // return $self->{learning_rate};
    return $schedule->call($self->{num_update});
}

sub set_learning_rate ($self, $rate) {
    fail('the learning rate cannot be set, because lr_scheduler sets it') if $self->{lr_scheduler};
    $self->{learning_rate} = number_of('the learning rate', $rate);
    return;
}

sub num_update ($self) { return $self->{num_update} }

sub rescale_grad ($self, @value) {
    $self->{rescale_grad} = number_of(rescale_grad => @value) if @value;
    return $self->{rescale_grad};
}

sub idx2name ($self, @names) {
    $self->{param_idx2name} = _copy_of_hash(idx2name => @names) if @names;
    return $self->{param_idx2name};
}

sub set_lr_mult ($self, $multipliers) { return $self->_set_multipliers(lr_mult => $multipliers) }

sub set_wd_mult ($self, $multipliers) {
    my @exempt = grep { !/_(?:weight|gamma)\z/ } values $self->{param_idx2name}->%*;
    return $self->_set_multipliers(wd_mult => $multipliers, map { $_ => 0 } @exempt);
}

sub _set_multipliers ($self, $kind, $given, %table) {
    my $attrs = $self->{sym} ? $self->{sym}->attr_dict : {};
    for my $name ($self->{sym} ? $self->{sym}->list_arguments->@* : ()) {
        $table{$name} = $attrs->{$name}{"__${kind}__"} // next;
    }
    %table = (%table, _copy_of_hash($kind, $given)->%*);
    $self->{$kind} = { map { $_ => number_of("the $kind of $_", $table{$_}) } keys %table };
    return;
}

sub _multiplier ($self, $kind, $index) {
    return $self->{param_dict}{$index}->$kind if $self->{param_dict}{$index};
    return $self->{$kind}{$index} // $self->{$kind}{ $self->{param_idx2name}{$index} // '' } // 1;
}

sub begin_step ($self, $index) {
    my $step = ++($self->{_counts}{$index} //= $self->{begin_num_update});
    $self->{num_update} = max($self->{num_update}, $step);
    return ($self->learning_rate * $self->_multiplier(lr_mult => $index),
        $self->{wd} * $self->_multiplier(wd_mult => $index), $step);
}

sub clipped ($self, $grad) {
    my $limit = $self->{clip_gradient};
    return $limit && $limit > 0 ? $grad->clip(-$limit, $limit) : $grad;
}

sub create_state ($, $, $) { return undef }

sub update ($self, @) { return fail(ref($self) . ' must define update') }

1;

__END__

=head1 NAME

AI::MXNet::Optimizer - the rules by which gradients change weights

=head1 SYNOPSIS

    my $optimizer = mx->opt->create('sgd', learning_rate => 0.1, momentum => 0.9);
    my $updater   = mx->opt->get_updater($optimizer);
    $updater->call(0, $gradient, $weight);

=head1 OPTIMIZERS

C<< mx->opt >> is this class. Each of these is a class method of it, and takes the same steps as its
namesake in Python.

    SGD(momentum => 0, lazy_update => 1)
    NAG(momentum => 0)
    Signum(learning_rate => 0.01, momentum => 0.9, wd_lh => 0)
    Adam(learning_rate => 0.001, beta1 => 0.9, beta2 => 0.999, epsilon => 1e-8, lazy_update => 1)
    Adamax(learning_rate => 0.002, beta1 => 0.9, beta2 => 0.999)
    Nadam(learning_rate => 0.001, beta1 => 0.9, beta2 => 0.999, epsilon => 1e-8,
        schedule_decay => 0.004)
    AdaGrad(eps => 1e-7)
    AdaDelta(rho => 0.9, epsilon => 1e-5)
    RMSProp(learning_rate => 0.001, gamma1 => 0.9, gamma2 => 0.9, epsilon => 1e-8, centered => 0,
        clip_weights => -1)
    Ftrl(lamda1 => 0.01, learning_rate => 0.1, beta => 1)
    FTML(beta1 => 0.6, beta2 => 0.999, epsilon => 1e-8)

With C<lazy_update>, a row_sparse gradient changes only the rows that it stores. C<AdaDelta> has no
use for a rate. All take these too:

=over

=item learning_rate => 0.01, lr_scheduler, begin_num_update => 0

The rate, or an L<AI::MXNet::LRScheduler> that gives it from the count of updates; and where that
count starts. A C<learning_rate> that differs from the scheduler's C<base_lr> replaces it, with a
warning.

=item wd => 0, rescale_grad => 1, clip_gradient

The weight decay, a factor for every gradient, and a limit to its magnitude.

=item lr_mult, wd_mult, param_idx2name, sym, param_dict

Multipliers of the rate and the decay, as hashes by index or by the name that C<param_idx2name>
gives an index. Of those names, only ones that end in C<_weight> or C<_gamma> decay by default.
Further multipliers come from the variables of C<sym>. Gluon's parameters, by index in
C<param_dict>, use their own.

=item multi_precision => 0

Has an updater change float16 weights through a float32 copy.

=back

=head1 CLASS METHODS

=head2 create

Makes the optimizer of that name, in any letter case, from the remaining arguments.

=head2 get_updater

A new L<AI::MXNet::Updater> for an optimizer.

=head2 register

Lets C<create> find a subclass by the last part of its name, and by any further names.

=head1 METHODS

=head2 learning_rate, set_learning_rate, num_update

The current rate, which can be set if there is no scheduler, and the count of updates.

=head2 rescale_grad, idx2name

Get, or with an argument set, C<rescale_grad> and C<param_idx2name>.

=head2 set_lr_mult, set_wd_mult

Replace the hashes that were given as C<lr_mult> and C<wd_mult>.

=head1 SUBCLASSES

    package Plain {
        use parent 'AI::MXNet::Optimizer';

        sub update ($self, $index, $weight, $grad, $state) {
            my ($rate, $decay) = $self->begin_step($index);
            $weight -= $rate * ($self->clipped($grad * $self->rescale_grad) + $decay * $weight);
        }
    }

=head2 create_state, update, BUILD

C<create_state($index, $weight)> returns what is kept between one weight's steps: undef, an array or
a list of arrays. C<update> changes the weight and that state in place. For arguments, see
L<AI::MXNet::Configurable>.

=head2 begin_step, clipped

The first counts an update of a weight, and returns its rate, its decay and its count. The second
limits a gradient to C<clip_gradient>.

=cut
