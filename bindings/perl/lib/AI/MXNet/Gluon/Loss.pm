package AI::MXNet::Gluon::Loss;

use v5.36;

use POSIX qw(acos);

use AI::MXNet::Classes qw(add_constructors define_class one_of);

use parent 'AI::MXNet::Gluon::HybridBlock';

# Keeps logarithms and quotients finite at zero.
my $TINY = 1e-12;

sub _family_signature ($class) { return (weight => 1, $class->SUPER::_family_signature) }

sub _weighted ($self, $F, $loss, $sample_weight) {
    $loss = $F->broadcast_mul($loss, $sample_weight) if defined $sample_weight;
    return $self->{weight} == 1 ? $loss : $loss * $self->{weight};
}

sub _per_sample ($self, $reduce, $loss) {
    return $loss->$reduce(axis => $self->{batch_axis}, exclude => 1);
}

sub _define ($name, $signature, $forward, %methods) {
    add_constructors(__PACKAGE__, $name);
    return define_class(__PACKAGE__ . "::$name", __PACKAGE__,
        signature => $signature, hybrid_forward => $forward, _input_counts => [2, 3], %methods);
}

# For a loss that is a mean of `$term`, which gets the label in the prediction's shape.
sub _define_mean ($name, $signature, $term, %methods) {
    my $forward = sub ($self, $F, $pred, $label, $sample_weight = undef, @more) {
        my $terms = $term->($self, $F, $pred, $label->reshape_like($pred), @more);
        return $self->_per_sample(mean => $self->_weighted($F, $terms, $sample_weight));
    };
    return _define($name, [@$signature, batch_axis => 0], $forward, %methods);
}

_define_mean(L2Loss => [weight => 1], sub ($, $, $pred, $label) { ($pred - $label)->square * 0.5 });
_define_mean(L1Loss => [weight => 1], sub ($, $, $pred, $label) { abs($pred - $label) });

_define_mean(HuberLoss => [rho => 1, weight => 1], sub ($self, $, $pred, $label) {
    my ($error, $rho) = (abs($pred - $label), $self->{rho});
    return $error->clip(0, $rho)->square / (2 * $rho) + ($error - $rho)->relu;
});

my @MARGIN = (margin => 1, weight => 1);

sub _shortfall ($self, $score) { return ($self->{margin} - $score)->relu }

_define_mean(HingeLoss => \@MARGIN,
    sub ($self, $, $pred, $label) { $self->_shortfall($pred * $label) });

_define_mean(SquaredHingeLoss => \@MARGIN,
    sub ($self, $, $pred, $label) { $self->_shortfall($pred * $label)->square });

# From -log(p) and -log(1 - p).
sub _cross_entropy ($F, $if_positive, $if_negative, $label, $pos_weight = undef) {
    my $positive = $label * $if_positive;
    $positive = $F->broadcast_mul($positive, $pos_weight) if defined $pos_weight;
    return $positive + (1 - $label) * $if_negative;
}

# Those two logarithms, each exact however large the logit.
sub _surprises ($logit) { return map { $_->Activation(act_type => 'softrelu') } -$logit, $logit }

_define_mean(SigmoidBinaryCrossEntropyLoss => [from_sigmoid => 0, weight => 1],
    sub ($self, $F, $pred, $label, $pos_weight = undef) {
        my @surprises =
            $self->{from_sigmoid} ? map { -log($_ + $TINY) } $pred, 1 - $pred : _surprises($pred);
        return _cross_entropy($F, @surprises, $label, $pos_weight);
    },
    _input_counts => [2, 4]);

_define_mean(LogisticLoss => [weight => 1, label_format => 'signed'],
    sub ($self, $F, $pred, $label) {
        $label = ($label + 1) / 2 if $self->{label_format} eq 'signed';
        return _cross_entropy($F, _surprises($pred), $label);
    },
    BUILD => sub ($self) { one_of(label_format => $self->{label_format}, qw(signed binary)) });

sub _log_probabilities ($self, $pred) {
    return $self->{from_logits} ? $pred : $pred->log_softmax(axis => $self->{axis});
}

my @BY_SAMPLE = (weight => 1, batch_axis => 0);

_define(SoftmaxCrossEntropyLoss => [axis => -1, sparse_label => 1, from_logits => 0, @BY_SAMPLE],
    sub ($self, $F, $pred, $label, $sample_weight = undef) {
        my ($log_p, @along) = ($self->_log_probabilities($pred), $self->%{'axis'}, keepdims => 1);
        my $likelihood = $self->{sparse_label}
            ? $log_p->pick($label, @along)
            : ($log_p * $label->reshape_like($log_p))->sum(@along);
        return $self->_per_sample(mean => $self->_weighted($F, -$likelihood, $sample_weight));
    });

_define(KLDivLoss => [from_logits => 1, axis => -1, @BY_SAMPLE],
    sub ($self, $F, $pred, $label, $sample_weight = undef) {
        my $terms = (log($label + $TINY) - $self->_log_probabilities($pred)) * $label;
        return $self->_per_sample(sum => $self->_weighted($F, $terms, $sample_weight));
    });

_define(TripletLoss => [@MARGIN, batch_axis => 0], sub ($self, $F, $pred, $positive, $negative) {
    my ($near, $far) = map { ($pred - $_->reshape_like($pred))->square } $positive, $negative;
    return $self->_weighted($F, $self->_shortfall($self->_per_sample(sum => $far - $near)), undef);
}, _input_counts => [3, 3]);

_define(CTCLoss => [layout => 'NTC', label_layout => 'NT'],
    sub ($self, $F, $pred, $label, $pred_lengths = undef, $label_lengths = undef, $scale = undef) {
        my $loss = $F->CTCLoss(
            $self->{layout} eq 'NTC'      ? $pred->swapaxes(0, 1)  : $pred,
            $self->{label_layout} eq 'TN' ? $label->swapaxes(0, 1) : $label,
            $pred_lengths, $label_lengths, blank_label => 'last',
            use_data_lengths => defined $pred_lengths, use_label_lengths => defined $label_lengths);
        return $self->_weighted($F, $loss, $scale);
    },
    _input_counts => [2, 5],
    BUILD         => sub ($self) {
        one_of(layout       => $self->{layout},       qw(NTC TNC));
        one_of(label_layout => $self->{label_layout}, qw(NT TN));
    });

_define(PoissonNLLLoss => [weight => 1, from_logits => 1, compute_full => 0],
    sub ($self, $F, $pred, $target, $sample_weight = undef) {
        $target = $target->reshape_like($pred);
        my $loss = $self->{from_logits} ? exp($pred) - $target * $pred
                                        : $pred - $target * log($pred + 1e-8);
        if ($self->{compute_full}) {
            my $count    = $F->maximum($target, 1);    # The logarithm of 0 would spread NaN.
            my $stirling = ($count + 0.5) * log($count) - $count + log(2 * acos(-1)) / 2;
            $loss = $loss + $stirling * ($target > 1);
        }
        return $self->_weighted($F, $loss, $sample_weight)->mean;
    });

_define(CosineEmbeddingLoss => [weight => 1, margin => 0],
    sub ($self, $F, $first, $second, $label, $sample_weight = undef) {
        $first = $first->reshape_like($second);
        my $lengths = $first->norm(axis => -1) * $second->norm(axis => -1);
        my $cosine  = ($first * $second)->sum(axis => -1) / $F->maximum($lengths, $TINY);
        my $loss    = $F->where($label->reshape_like($cosine) == 1,
            1 - $cosine, ($cosine - $self->{margin})->relu);
        return $self->_weighted($F, $loss->reshape([-1, 1]), $sample_weight);
    },
    _input_counts => [3, 4]);

add_constructors(__PACKAGE__,
    [SigmoidBCELoss => __PACKAGE__ . '::SigmoidBinaryCrossEntropyLoss'],
    [SoftmaxCELoss  => __PACKAGE__ . '::SoftmaxCrossEntropyLoss']);

1;

__END__

=head1 NAME

AI::MXNet::Gluon::Loss - losses, as blocks that give a value for each sample

=head1 SYNOPSIS

    my $cross_entropy = gluon->loss->SoftmaxCrossEntropyLoss;
    my $losses        = $cross_entropy->($scores, $labels);

=head1 LOSSES

C<< gluon->loss >> is this class. Each of these is a class method of it, and makes a
L<hybrid block|AI::MXNet::Gluon::HybridBlock>. All take C<< weight => 1 >>, a factor.

=head2 Of a prediction and a label

These are called with C<($pred, $label)> and maybe an array of weights, which broadcasts against the
terms before they are averaged. They take C<< batch_axis => 0 >>, the axis that stays.

=over

=item L2Loss, L1Loss

Half the squared difference, and the absolute difference.

=item HuberLoss(rho => 1)

C<error**2 / (2 * rho)> for errors up to C<rho>, and C<abs(error) - rho / 2> beyond.

=item HingeLoss(margin => 1), SquaredHingeLoss(margin => 1)

C<max(0, margin - pred * label)> and its square, for labels of -1 or 1.

=item LogisticLoss(label_format => 'signed')

C<log(1 + exp(-pred * label))>. With C<binary>, the labels are 0 or 1.

=item SigmoidBinaryCrossEntropyLoss(from_sigmoid => 0), or SigmoidBCELoss

The cross-entropy of labels from 0 to 1 with logits, or with probabilities. A fourth array scales
the part that comes from positive labels.

=item SoftmaxCrossEntropyLoss(axis => -1, sparse_label => 1, from_logits => 0), or SoftmaxCELoss

The cross-entropy of a class's index, or else of a distribution, with the softmax of the scores.
With C<from_logits> they are log-probabilities already.

=item KLDivLoss(from_logits => 1, axis => -1)

The Kullback-Leibler divergence from the distribution in the label, a sum over its classes.

=back

=head2 Others

=over

=item TripletLoss(margin => 1, batch_axis => 0)

Called with C<($pred, $positive, $negative)>. It wants the last farther from the first than the
second is, by the margin in squared distance.

=item CTCLoss(layout => 'NTC', label_layout => 'NT')

Called with C<($scores, $label, $score_lengths, $label_lengths, $weights)>, of which the last three
are optional. The last class is the blank. Labels without lengths are padded with -1.

=item PoissonNLLLoss(from_logits => 1, compute_full => 0)

Called with C<($pred, $counts, $weights)>. It is one mean over the whole batch, and C<compute_full>
adds Stirling's C<log(count!)>.

=item CosineEmbeddingLoss(margin => 0)

Called with C<($x, $y, $label, $weights)>. It is a column with C<1 - cos> for a pair with the label
1, and otherwise C<max(0, cos - margin)>.

=back

=cut
