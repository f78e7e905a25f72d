"""Metrics that follow from the counts of each kind of right and wrong answer."""

from __future__ import annotations

import math

import numpy

from ._base import (
    EvalMetric,
    _Arrays,
    _check_average,
    _Host,
    _host_pairs,
    _Names,
    check_label_shapes,
    register,
)


def _classes(metric: EvalMetric, label: _Host, pred: _Host) -> tuple[_Host, _Host]:
    """Returns the labels and the predicted classes as vectors of integers."""
    found = pred if pred.shape == label.shape else pred.argmax(axis=1)
    wanted, found = check_label_shapes(label.astype(int).ravel(), found.astype(int).ravel())
    if (lowest := min(wanted.min(initial=0), found.min(initial=0))) < 0:
        raise ValueError(f"{metric.name} needs classes from 0 up, got {lowest}")
    return wanted, found


def _confusion(wanted: _Host, found: _Host, size: int) -> _Host:
    """Counts the answers, in a row for each predicted class and a column for each label."""
    counts = numpy.bincount(found * size + wanted, minlength=size * size)
    return counts.reshape(size, size).astype(float)


def _correlation(counts: _Host) -> float:
    """Matthews' coefficient for any number of classes; NaN if either side has only one."""
    total, predicted, labelled = counts.sum(), counts.sum(axis=1), counts.sum(axis=0)
    spread = (predicted @ (total - predicted)) * (labelled @ (total - labelled))
    covariance = float(total * counts.trace() - predicted @ labelled)
    return covariance / math.sqrt(spread) if spread else math.nan


class _BinaryMetric(EvalMetric):
    """A score of the confusion of class 1 with the other class."""

    def __init__(self, name: str, output_names: _Names, label_names: _Names, average: str) -> None:
        _check_average(average)
        self.average = average
        super().__init__(name, output_names, label_names, has_global_stats=True)
        if average != "macro":
            self._kwargs["average"] = average

    def _score(self, counts: _Host) -> float:
        raise NotImplementedError

    def reset_local(self) -> None:
        super().reset_local()
        self._counts = numpy.zeros((2, 2))

    def reset(self) -> None:
        super().reset()
        self._counts, self._global_counts = numpy.zeros((2, 2, 2))

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        counts = numpy.zeros((2, 2))
        for label, pred in _host_pairs(labels, preds):
            if pred.ndim < 2:
                raise ValueError(f"{self.name} needs a score for each class, got {pred.shape}")
            wanted, found = check_label_shapes(label.astype(int).ravel(), pred.argmax(1).ravel())
            if len(classes := numpy.unique(wanted)) > 2:
                raise ValueError(f"{self.name} is for two classes, got the labels {classes}")
            counts += _confusion(wanted == 1, found == 1, 2)
        if self.average == "macro":
            self._accumulate(self._score(counts), 1)
            return
        self._counts += counts
        self._global_counts += counts
        self.num_inst = int(self._counts.sum())
        self.global_num_inst = int(self._global_counts.sum())
        self.sum_metric = self._score(self._counts) * self.num_inst
        self.global_sum_metric = self._score(self._global_counts) * self.global_num_inst


@register
class F1(_BinaryMetric):
    """The harmonic mean of precision and recall for class 1, from a score for each of two classes.

    With `average='macro'` it is the mean of each update's, and with 'micro' that of all the data.
    """

    def __init__(
        self,
        name: str = "f1",
        output_names: _Names = None,
        label_names: _Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _score(self, counts: _Host) -> float:
        hits, mistakes = counts[1, 1], counts[0, 1] + counts[1, 0]
        return float(2 * hits / (2 * hits + mistakes)) if hits else 0.0


@register
class MCC(_BinaryMetric):
    """Matthews' correlation coefficient, from a score for each of two classes.

    It is 0 where the labels or the predictions are all alike. `average` is as for `F1`.
    """

    def __init__(
        self,
        name: str = "mcc",
        output_names: _Names = None,
        label_names: _Names = None,
        average: str = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _score(self, counts: _Host) -> float:
        correlation = _correlation(counts)
        return 0.0 if math.isnan(correlation) else correlation


@register
class PCC(EvalMetric):
    """`MCC` of all the data, for any number of classes; NaN where either side has only one.

    Predictions shaped like the labels are classes; otherwise they are scores along axis 1. `lcm`
    and `gcm` are the local and global confusion matrices, with a row for each predicted class.
    """

    # The coefficient times the number of updates, so that the usual mean gives it back.
    sum_metric = global_sum_metric = 0.0

    def __init__(
        self,
        name: str = "pcc",
        output_names: _Names = None,
        label_names: _Names = None,
        has_global_stats: bool = True,
    ) -> None:
        self.k = 2  # The number of classes so far.
        super().__init__(name, output_names, label_names, has_global_stats=has_global_stats)

    def reset_local(self) -> None:
        super().reset_local()
        self.lcm = numpy.zeros((self.k, self.k))

    def reset(self) -> None:
        super().reset()
        self.lcm, self.gcm = numpy.zeros((2, self.k, self.k))

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        for label, pred in _host_pairs(labels, preds):
            wanted, found = _classes(self, label, pred)
            size = int(max(self.k, wanted.max(initial=0) + 1, found.max(initial=0) + 1))
            counts = _confusion(wanted, found, size)
            self.lcm = numpy.pad(self.lcm, (0, size - self.k)) + counts
            self.gcm = numpy.pad(self.gcm, (0, size - self.k)) + counts
            self.k = size
        self.num_inst += 1
        self.global_num_inst += 1
        self.sum_metric = _correlation(self.lcm) * self.num_inst
        self.global_sum_metric = _correlation(self.gcm) * self.global_num_inst
