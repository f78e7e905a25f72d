"""Metrics of predicted numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy

from ..ndarray._arguments import listed
from ._base import (
    EvalMetric,
    _Arrays,
    _check_average,
    _Host,
    _host_pairs,
    _Names,
    _to_host,
    alias,
    check_label_shapes,
    register,
)


def _errors(labels: _Arrays, preds: _Arrays) -> Iterator[_Host]:
    """Yields label minus prediction for each pair of arrays, taking a vector as a column."""
    for pair in _host_pairs(labels, preds):
        label, pred = (array[:, None] if array.ndim == 1 else array for array in pair)
        yield label.astype(float) - pred


@register
class MAE(EvalMetric):
    """The mean absolute error of each batch, averaged over the batches."""

    def __init__(
        self, name: str = "mae", output_names: _Names = None, label_names: _Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        for error in _errors(labels, preds):
            self._accumulate(numpy.abs(error).mean(), 1)


@register
class MSE(EvalMetric):
    """The mean squared error of each batch, averaged over the batches."""

    def __init__(
        self, name: str = "mse", output_names: _Names = None, label_names: _Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        for error in _errors(labels, preds):
            self._accumulate(numpy.square(error).mean(), 1)


@register
class RMSE(EvalMetric):
    """The root mean squared error of each batch, averaged over the batches."""

    def __init__(
        self, name: str = "rmse", output_names: _Names = None, label_names: _Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        for error in _errors(labels, preds):
            self._accumulate(math.sqrt(numpy.square(error).mean()), 1)


@register
class Loss(EvalMetric):
    """The mean of the predictions, for outputs that are losses already. Labels play no part."""

    def __init__(
        self, name: str = "loss", output_names: _Names = None, label_names: _Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, has_global_stats=True)

    def update(self, _: object, preds: _Arrays) -> None:
        for pred in listed(preds):
            self._accumulate(_to_host(pred).sum(dtype=float), pred.size)


@register
class Torch(Loss):
    """`Loss`, named for models that came from Torch."""

    def __init__(
        self, name: str = "torch", output_names: _Names = None, label_names: _Names = None
    ) -> None:
        super().__init__(name, output_names, label_names)


@register
class Caffe(Loss):
    """`Loss`, named for models that came from Caffe."""

    def __init__(
        self, name: str = "caffe", output_names: _Names = None, label_names: _Names = None
    ) -> None:
        super().__init__(name, output_names, label_names)


class _Moments:
    """The means and scatter matrix of pairs of numbers, gathered batch by batch."""

    def __init__(self) -> None:
        self.count = 0
        self.means = numpy.zeros(2)
        self.scatter = numpy.zeros((2, 2))

    def add(self, label: _Host, pred: _Host) -> None:
        if not label.size:
            return
        pairs = numpy.stack([label.ravel(), pred.ravel()], axis=1).astype(float)
        before = pairs - self.means
        self.count += len(pairs)
        self.means += before.sum(axis=0) / self.count
        # Each batch is centred on its own means, which keeps the precision far from zero.
        means_of_batch = pairs.mean(axis=0)
        centred, shift = pairs - means_of_batch, before.mean(axis=0)
        weight = len(pairs) * (self.count - len(pairs)) / self.count
        self.scatter += centred.T @ centred + weight * numpy.outer(shift, shift)

    def correlation(self) -> float:
        spread = math.sqrt(self.scatter[0, 0] * self.scatter[1, 1])
        return float(self.scatter[0, 1]) / spread if spread else math.nan


@register
@alias("pearsonr")
class PearsonCorrelation(EvalMetric):
    """The correlation of labels and predictions of one shape.

    With `average='macro'` it is the mean of each batch's, and with 'micro' that of all the data.
    """

    def __init__(
        self,
        name: str = "pearsonr",
        output_names: _Names = None,
        label_names: _Names = None,
        average: str = "macro",
    ) -> None:
        _check_average(average)
        self.average = average
        super().__init__(name, output_names, label_names, has_global_stats=True)
        if average != "macro":
            self._kwargs["average"] = average

    def reset_micro(self) -> None:
        """Forgets the data behind the 'micro' value of `get`."""
        self._moments = _Moments()

    def reset_local(self) -> None:
        super().reset_local()
        self.reset_micro()

    def reset(self) -> None:
        super().reset()
        self.reset_micro()
        self._global_moments = _Moments()

    def update_variance(self, new_values: _Host, *aggregate: float) -> tuple[float, float, float]:
        """Adds values to a count, a mean and a sum of squared deviations, and returns the three."""
        count, mean, squares = aggregate
        count += len(new_values)
        new_mean = mean + numpy.sum(new_values - mean) / count
        return count, new_mean, squares + numpy.sum((new_values - mean) * (new_values - new_mean))

    def update_cov(self, label: _Host, pred: _Host) -> None:
        """Adds NumPy arrays to the data behind the 'micro' values."""
        self._moments.add(label, pred)
        self._global_moments.add(label, pred)

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        for label, pred in _host_pairs(labels, preds):
            check_label_shapes(label, pred, shape=True)
            batch = _Moments()
            batch.add(label, pred)
            self._accumulate(batch.correlation(), 1)
            if self.average == "micro":
                self.update_cov(label, pred)

    def get(self) -> tuple[str, float]:
        if self.average == "macro":
            return super().get()
        return self.name, self._moments.correlation()

    def get_global(self) -> tuple[str, float]:
        if self.average == "macro":
            return super().get_global()
        return self.name, self._global_moments.correlation()
