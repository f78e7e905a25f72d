package AI::MXNet::Optimizer::Rules;

# Each optimizer's arguments, state and step. A state is a list of arrays that start as zeros.

use v5.36;

use AI::MXNet::Classes qw(define_class);
use AI::MXNet::NDArray;

use constant ND => 'AI::MXNet::NDArray';

# `states` returns the number of arrays, and whether they are stored as the weight is, which makes
# steps on a sparse weight lazy. `step` gets a hash of the weight, grad, state, lr, wd and t.
sub _define ($name, $signature, %rule) {
    my ($states, $step) = delete @rule{qw(states step)};
    return define_class("AI::MXNet::Optimizer::$name", 'AI::MXNet::Optimizer', %rule,
        signature    => $signature,
        create_state => sub ($self, $, $weight) {
            my ($count, $is_stored_alike) = ref $states eq 'CODE' ? $states->($self) : @$states;
            my @like = ($weight->shape, $weight->context, $weight->dtype);
            return [map { ND->zeros(@like, $is_stored_alike ? $weight->stype : ()) } 1 .. $count];
        },
        update => sub ($self, $index, $weight, $grad, $state) {
            my %job = (weight => $weight, grad => $grad, state => $state);
            @job{qw(lr wd t)} = $self->begin_step($index);
            $step->($self, \%job);
            return;
        });
}

sub _run ($self, $job, $operator, %params) {
    my $limit_name = $operator eq 'ftml_update' ? 'clip_grad' : 'clip_gradient';
    my %common     = ($job->%{qw(lr wd)}, $self->%{'rescale_grad'}, out => $job->{weight});
    return ND->$operator($job->@{qw(weight grad)}, $job->{state}->@*,
        { %common, $limit_name => $self->{clip_gradient} || -1, %params });
}

sub _momentum_states ($self) { return $self->{momentum} ? 1 : 0, $self->{lazy_update} }

_define(SGD => [momentum => 0, lazy_update => 1],
    states => \&_momentum_states,
    step   => sub ($self, $job) {
        return _run($self, $job, sgd_update => $self->%{'lazy_update'}) if !$self->{momentum};
        return _run($self, $job, sgd_mom_update => $self->%{qw(momentum lazy_update)});
    });

_define(NAG => [momentum => 0],
    states => \&_momentum_states,
    step   => sub ($self, $job) {
        return _run($self, $job, 'sgd_update') if !$self->{momentum};
        return _run($self, $job, nag_mom_update => $self->%{'momentum'});
    });

_define(Signum => [learning_rate => 0.01, momentum => 0.9, wd_lh => 0],
    states => sub ($self) { $self->{momentum} ? 1 : 0, 1 },
    step   => sub ($self, $job) {
        return _run($self, $job, signum_update => $self->%{qw(momentum wd_lh)})
            if $self->{momentum};
        return _run($self, $job, signsgd_update => wd => $job->{wd} + $self->{wd_lh});
    });

my @BETAS = (beta1 => 0.9, beta2 => 0.999);

_define(Adam => [learning_rate => 0.001, @BETAS, epsilon => 1e-8, lazy_update => 1],
    states => sub ($self) { 2, $self->{lazy_update} },
    step   => sub ($self, $job) {
        $job->{lr} *= sqrt(1 - $self->{beta2}**$job->{t}) / (1 - $self->{beta1}**$job->{t});
        return _run($self, $job, adam_update => $self->%{qw(beta1 beta2 epsilon lazy_update)});
    });

_define(AdaGrad => [eps => 1e-7],
    states => [1, 1],
    step   => sub ($self, $job) {
        return _run($self, $job, _sparse_adagrad_update => epsilon => $self->{eps});
    });

_define(
    RMSProp => [
        learning_rate => 0.001, gamma1   => 0.9, gamma2       => 0.9,
        epsilon       => 1e-8,  centered => 0,   clip_weights => -1,
    ],
    states => sub ($self) { $self->{centered} ? 3 : 1, 1 },
    step   => sub ($self, $job) {
        my @params = ($self->%{qw(gamma1 epsilon)}, clip_weights => $self->{clip_weights} || -1);
        return _run($self, $job, rmsprop_update => @params) if !$self->{centered};
        return _run($self, $job, rmspropalex_update => @params, $self->%{'gamma2'});
    });

_define(Ftrl => [lamda1 => 0.01, learning_rate => undef, beta => 1],
    _rate_without_scheduler => sub ($) { 0.1 },
    states                  => [2, 1],
    step => sub ($self, $job) { _run($self, $job, ftrl_update => $self->%{qw(lamda1 beta)}) });

_define(FTML => [beta1 => 0.6, beta2 => 0.999, epsilon => 1e-8],
    states => [3],
    step   => sub ($self, $job) {
        return _run($self, $job, ftml_update => $self->%{qw(beta1 beta2 epsilon)}, $job->%{'t'});
    });

# The library has no operator for the rest.

sub _blend ($mean, $share_kept, $value) {
    return $mean->set($share_kept * $mean + (1 - $share_kept) * $value);
}

sub _decayed_gradient ($self, $job) {
    return $self->clipped($self->{rescale_grad} * $job->{grad} + $job->{wd} * $job->{weight});
}

_define(AdaDelta => [rho => 0.9, epsilon => 1e-5],
    states => [2],
    step   => sub ($self, $job) {
        my ($rho,         $epsilon)       = @$self{qw(rho epsilon)};
        my ($grad_square, $change_square) = $job->{state}->@*;
        my $grad = $self->clipped($job->{grad} * $self->{rescale_grad});
        _blend($grad_square, $rho, $grad->square);
        my $change = $grad * sqrt(($change_square + $epsilon) / ($grad_square + $epsilon));
        _blend($change_square, $rho, $change->square);
        return ND->sgd_update($job->{weight}, $change,
            lr => 1, wd => $job->{wd}, lazy_update => 0, out => $job->{weight});
    });

_define(Adamax => [learning_rate => 0.002, @BETAS],
    states => [2],
    step   => sub ($self, $job) {
        my ($mean, $peak) = $job->{state}->@*;
        my $grad = _decayed_gradient($self, $job);
        _blend($mean, $self->{beta1}, $grad);
        $peak->set(ND->maximum($self->{beta2} * $peak, abs $grad));
        my $rate = $job->{lr} / (1 - $self->{beta1}**$job->{t});

        # An element that has never had a gradient stays put, where 0 / 0 would make it NaN.
        return $job->{weight} -= $rate * $mean / ($peak + ($peak == 0));
    });

_define(Nadam => [learning_rate => 0.001, @BETAS, epsilon => 1e-8, schedule_decay => 0.004],

    # The product of the momenta so far. As in MXNet, it changes with the update of every weight.
    BUILD          => sub ($self) { $self->{m_schedule} = 1 },
    _progress_keys => [qw(num_update m_schedule)],
    states         => [2],
    step           => sub ($self, $job) {
        my ($mean, $square) = $job->{state}->@*;
        my $grad = _decayed_gradient($self, $job);
        _blend($mean,   $self->{beta1}, $grad);
        _blend($square, $self->{beta2}, $grad->square);

        my ($now, $ahead) = map { $self->{beta1} * (1 - 0.96**($_ * $self->{schedule_decay}) / 2) }
            $job->{t}, $job->{t} + 1;
        my $product    = $self->{m_schedule} *= $now;
        my $grad_share = (1 - $now) / (1 - $product);
        my $mean_share = $ahead / (1 - $product * $ahead);
        my $spread     = sqrt($square / (1 - $self->{beta2}**$job->{t})) + $self->{epsilon};
        return $job->{weight} -= $job->{lr} * ($grad_share * $grad + $mean_share * $mean) / $spread;
    });

1;
