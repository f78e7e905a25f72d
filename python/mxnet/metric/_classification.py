"""Metrics of the scores or probabilities that a classifier gives to the labels."""

from __future__ import annotations

import math

import numpy

from .. import ndarray as nd
from ._base import (
    EvalMetric,
    _Arrays,
    _Host,
    _host_pairs,
    _mean,
    _Names,
    _to_host,
    alias,
    check_label_shapes,
    register,
)


@register
@alias("acc")
class Accuracy(EvalMetric):
    """The share of right predictions.

    Predictions shaped like the labels are classes; otherwise they are scores along `axis`.
    """

    def __init__(
        self,
        axis: int = 1,
        name: str = "accuracy",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, axis=axis, has_global_stats=True)
        self.axis = axis

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        for label, pred in _host_pairs(labels, preds):
            classes = pred if pred.shape == label.shape else pred.argmax(self.axis)
            wanted, found = check_label_shapes(label.ravel(), classes.ravel())
            self._accumulate(numpy.sum(wanted.astype(int) == found.astype(int)), label.size)


def _class_per_row(metric: EvalMetric, label: _Host, pred: _Host) -> _Host:
    """Returns the labels as a column of integers, one for each row of scores in `pred`."""
    if pred.ndim != 2 or label.size != len(pred):
        raise ValueError(
            f"{metric.name} needs a matrix with a row of scores for each of the {label.size} "
            f"labels, got shape {pred.shape}"
        )
    return label.astype(int).reshape(-1, 1)


@register
@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(EvalMetric):
    """The share of labels that are among the `top_k` highest scores of their row.

    A vector of predictions holds classes, not scores.
    """

    def __init__(
        self,
        top_k: int = 1,
        name: str = "top_k_accuracy",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        if top_k < 2:
            raise AssertionError(f"top_k must be at least 2, got {top_k}; Accuracy covers 1")
        name = f"{name}_{top_k}"
        super().__init__(name, output_names, label_names, top_k=top_k, has_global_stats=True)
        self.top_k = top_k

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        for label, pred in _host_pairs(labels, preds):
            if pred.ndim == 1:
                check_label_shapes(label.ravel(), pred)
                hits = label.ravel().astype(int) == pred.astype(int)
                self._accumulate(numpy.sum(hits), label.size)
                continue
            wanted = _class_per_row(self, label, pred)
            k = min(self.top_k, pred.shape[1])
            best = numpy.argpartition(pred, -k)[:, -k:]
            self._accumulate(numpy.sum(best == wanted), label.size)


def _add_surprise(metric: EvalMetric, eps: float, labels: _Arrays, preds: _Arrays) -> None:
    for label, pred in _host_pairs(labels, preds):
        chosen = numpy.take_along_axis(pred, _class_per_row(metric, label, pred), axis=1)
        metric._accumulate(-numpy.log(chosen.astype(float) + eps).sum(), label.size)


@register
@alias("ce")
class CrossEntropy(EvalMetric):
    """The mean of ``-log(p + eps)``, where `p` is the probability predicted for the label."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "cross-entropy",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, eps=eps, has_global_stats=True)
        self.eps = eps

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        _add_surprise(self, self.eps, labels, preds)


@register
@alias("nll_loss")
class NegativeLogLikelihood(EvalMetric):
    """The same as `CrossEntropy`, under another name."""

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "nll-loss",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names, eps=eps, has_global_stats=True)
        self.eps = eps

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        _add_surprise(self, self.eps, labels, preds)


@register
class Perplexity(EvalMetric):
    """``exp(mean(-log(p)))``, where `p` is the probability predicted for the label along `axis`.

    `p` counts as at least 1e-10. Labels equal to `ignore_label`, such as padding, are left out.
    """

    def __init__(
        self,
        ignore_label: int | None,
        axis: int = -1,
        name: str = "perplexity",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        super().__init__(
            name, output_names, label_names, ignore_label=ignore_label, has_global_stats=True
        )
        if axis != -1:
            self._kwargs["axis"] = axis
        self.ignore_label = ignore_label
        self.axis = axis

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        for label, pred in zip(*check_label_shapes(labels, preds, wrap=True), strict=True):
            shape = list(pred.shape)
            del shape[self.axis]
            if label.size != math.prod(shape):
                raise AssertionError(
                    f"{self.name} got labels of shape {label.shape} for predictions of {pred.shape}"
                )
            # Picked before the copy to NumPy, since a vocabulary is large.
            index = label.as_in_context(pred.context).reshape(tuple(shape) or (1,))
            chosen = _to_host(nd.pick(pred, index, axis=self.axis)).ravel().astype(float)
            if self.ignore_label is not None:
                chosen = chosen[_to_host(label).ravel() != self.ignore_label]
            self._accumulate(-numpy.log(numpy.maximum(chosen, 1e-10)).sum(), chosen.size)

    def get(self) -> tuple[str, float]:
        return self.name, math.exp(_mean(self.sum_metric, self.num_inst))

    def get_global(self) -> tuple[str, float]:
        return self.name, math.exp(_mean(self.global_sum_metric, self.global_num_inst))
