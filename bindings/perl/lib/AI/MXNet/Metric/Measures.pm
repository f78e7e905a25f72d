package AI::MXNet::Metric::Measures;

# What each metric adds up. PDL does the arithmetic, in doubles and with the axes in reverse.

use v5.36;
use experimental qw(for_list);

use List::Util qw(min product);

use AI::MXNet::Arguments qw(REQUIRED as_list code_of integer_of);
use AI::MXNet::Classes   qw(define_class number_of one_of);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::NDArray;
use AI::MXNet::Types qw(same_shape shape_text);

use constant BASE => 'AI::MXNet::Metric';

# `$measure` returns the amounts to add for a label and a prediction.
sub _define ($name, $signature, $measure, %methods) {
    my $update = sub ($self, $labels, $preds) {
        my @amounts = map { [$measure->($self, @$_)] } grep { $_->[1]->size }
            $self->_pairs($labels, $preds);
        $self->accumulate(@$_) for @amounts;
        return;
    };
    return define_class(BASE . "::$name", BASE,
        signature => $signature, update => $update, %methods);
}

sub _values ($array)  { return $array->aspdl->double->flat }
sub _classes ($array) { return $array->aspdl->longlong->flat }
sub _sum ($pdl)       { return $pdl->dsum->sclr }

sub _refuse ($self, $label, $pred) {
    return fail(sprintf '%s got labels of shape %s for predictions of shape %s',
        $self->{name}, map { shape_text($_->shape) } $label, $pred);
}

# Checks that the predictions hold scores along `$axis` for each label.
sub _check_scores ($self, $label, $pred, $axis) {
    my @shape = $pred->shape->@*;
    _refuse($self, $label, $pred) if $axis >= @shape || $axis < -@shape;
    splice @shape, $axis, 1;
    _refuse($self, $label, $pred) if product(@shape) != $label->size;
    return;
}

sub _best_classes ($self, $label, $pred, $axis) {
    _check_scores($self, $label, $pred, $axis);
    return $pred->aspdl->mv($pred->ndim - 1 - $axis % $pred->ndim, 0)->maximum_ind->flat;
}

_define(Accuracy => [axis => 1], sub ($self, $label, $pred) {
    my $found = same_shape($label->shape, $pred->shape)
        ? _classes($pred) : _best_classes($self, $label, $pred, $self->{axis});
    return _sum($found == _classes($label)), $label->size;
});

_define(TopKAccuracy => [top_k => REQUIRED, name => 'top_k_accuracy'],
    sub ($self, $label, $pred) {
        if ($pred->ndim == 1) {
            _refuse($self, $label, $pred) if $label->size != $pred->size;
            return _sum(_classes($pred) == _classes($label)), $label->size;
        }
        _check_scores($self, $label, $pred, -1);
        my $count = min($self->{top_k}, $pred->shape->[-1]);
        my $best  = $pred->detach->topk(axis => -1, k => $count, dtype => 'int32');
        return _sum($best->reshape([-1, $count])->aspdl == _classes($label)->dummy(0)),
            $label->size;
    },
    BUILD => sub ($self) { $self->{name} .= '_' . integer_of(top_k => $self->{top_k}, 2) });

# The probability of each label that is not `$ignored`. The library picks them, since a vocabulary
# is too large to copy.
sub _likelihoods ($self, $label, $pred, $axis, $ignored = undef) {
    _check_scores($self, $label, $pred, $axis);
    my @shape   = $pred->shape->@*;
    my $choices = splice @shape, $axis, 1;
    my $classes = _values($label);
    my $counts  = defined $ignored ? $classes != $ignored : $classes->ones;
    my $wrong   = $classes->where($counts & (($classes < 0) | ($classes >= $choices)));
    fail("$self->{name} got the label ${\ $wrong->at(0)} for $choices classes") if $wrong->nelem;
    my $index = $label->detach->as_in_context($pred->context)->reshape(@shape ? \@shape : [1]);
    return _values($pred->detach->pick($index, axis => $axis))->where($counts);
}

for my ($class, $name) (CrossEntropy => 'cross-entropy', NegativeLogLikelihood => 'nll-loss') {
    _define($class => [eps => 1e-12, name => $name], sub ($self, $label, $pred) {
        return -_sum(log(_likelihoods($self, $label, $pred, -1) + $self->{eps})), $label->size;
    });
}

_define(Perplexity => [ignore_label => undef, axis => -1],
    sub ($self, $label, $pred) {
        my $chosen = _likelihoods($self, $label, $pred, @$self{qw(axis ignore_label)});
        return $chosen->nelem ? (-_sum(log $chosen->lclip(1e-10)), $chosen->nelem) : (0, 0);
    },
    BUILD  => sub ($self) { number_of(ignore_label => $self->{ignore_label} // 0) },
    _value => sub ($self, @sums) { exp BASE->_value(@sums) });

# Label minus prediction, where a vector counts as a column.
sub _errors ($self, @arrays) {
    my ($label, $pred) = map { ($_->ndim == 1 ? $_->aspdl->dummy(0) : $_->aspdl)->double } @arrays;
    return eval { $label - $pred } // _refuse($self, @arrays);
}

sub _mean ($pdl) { return _sum($pdl) / $pdl->nelem }

_define(MAE  => [], sub (@batch) { _mean(abs _errors(@batch)),      1 });
_define(MSE  => [], sub (@batch) { _mean(_errors(@batch)**2),       1 });
_define(RMSE => [], sub (@batch) { sqrt(_mean(_errors(@batch)**2)), 1 });

_define(Loss => [], undef, update => sub ($self, $, $preds) {
    $self->accumulate(_sum(_values($_->[1])), $_->[1]->size)
        for grep { $_->[1]->size } $self->_pairs($preds, $preds);
    return;
});

# For a score of sums. The macro average scores each batch's, and the micro average their totals.
sub _averaged ($score) {
    return (
        BUILD    => sub ($self) { one_of(average => $self->{average}, qw(macro micro)) },
        _amounts => sub ($self, @sums) {
            $self->{average} eq 'macro' ? ($score->(@sums), 1) : @sums;
        },
        _value => sub ($self, @sums) {
            $self->{average} eq 'macro' ? BASE->_value(@sums) : $score->(@sums);
        },
    );
}

_define(F1 => [name => 'f1', average => 'macro'], undef,
    _averaged(sub ($hits, $mistakes) { $hits ? 2 * $hits / (2 * $hits + $mistakes) : 0 }),
    update => sub ($self, $labels, $preds) {
        my ($hits, $mistakes) = (0, 0);
        for my ($label, $pred) (map { @$_ } $self->_pairs($labels, $preds)) {
            my ($wanted, $found) = (_classes($label), _best_classes($self, $label, $pred, 1));
            fail("$self->{name} is for two classes, but got the labels " . $wanted->uniq)
                if $wanted->uniq->nelem > 2;
            $hits     += _sum(($wanted == 1) & ($found == 1));
            $mistakes += _sum(($wanted == 1) != ($found == 1));
        }
        return $self->accumulate($self->_amounts($hits, $mistakes));
    });

sub _correlation ($count, $x, $y, $xx, $yy, $xy) {
    my $spread = ($xx - $x * $x / $count) * ($yy - $y * $y / $count);
    return $spread > 0 ? ($xy - $x * $y / $count) / sqrt $spread : BASE->NAN;
}

_define(PearsonCorrelation => [name => 'pearsonr', average => 'macro'],
    sub ($self, $label, $pred) {
        _refuse($self, $label, $pred) if !same_shape($label->shape, $pred->shape);
        my ($x, $y) = map { _values($_) } $label, $pred;

        # Measuring from one of the points keeps the sums exact enough, however far they are from 0.
        $self->{_origin} = [$x->at(0), $y->at(0)]
            if $self->{average} eq 'macro' || !$self->{_global}->@*;
        ($x, $y) = ($x - $self->{_origin}[0], $y - $self->{_origin}[1]);
        return $self->_amounts($x->nelem, map { _sum($_) } $x, $y, $x * $x, $y * $y, $x * $y);
    },
    _averaged(\&_correlation));

_define(CustomMetric => [feval => REQUIRED, name => 'custom', allow_extra_outputs => 0],
    sub ($self, @arrays) {
        my @result = map { as_list($_) } $self->{feval}->(map { $_->aspdl } @arrays);
        fail("$self->{name} returned ${\ shown(\@result)}; expected a value, or a sum and a count")
            if @result != 1 && @result != 2;
        @result = map { $_ isa PDL && $_->nelem == 1 ? $_->sclr : $_ } @result;
        number_of("the result of $self->{name}", $_) for grep { ref } @result;
        return $result[0], $result[1] // 1;
    },
    BUILD  => sub ($self) { $self->{feval} = code_of(feval => $self->{feval}) },
    _pairs => sub ($self, $labels, $preds) {
        my @preds = as_list($preds);
        my $count = () = as_list($labels);
        splice @preds, $count if $self->{allow_extra_outputs} && @preds > $count;
        return $self->AI::MXNet::Metric::_pairs($labels, \@preds);
    });

1;
