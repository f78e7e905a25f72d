"""What all metrics share, and the metrics that are made of other metrics or of a function."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy
from numpy.typing import NDArray as HostArray

from .. import registry
from ..ndarray import NDArray
from ..ndarray._arguments import listed
from ..ndarray._dtypes import as_numbers

_Arrays = NDArray | Sequence[NDArray]
_Names = Sequence[str] | None
_Host = HostArray[Any]


def check_label_shapes(
    labels: Any, preds: Any, wrap: bool = False, shape: bool = False
) -> tuple[Any, Any]:
    """Returns both arguments after checking that their lengths, or with `shape` shapes, agree.

    With `wrap`, a lone NDArray comes back in a list.
    """
    what, measure = ("shape", lambda array: array.shape) if shape else ("length", len)
    if measure(labels) != measure(preds):
        raise ValueError(
            f"the labels have {what} {measure(labels)} but the predictions {measure(preds)}"
        )
    return (listed(labels), listed(preds)) if wrap else (labels, preds)


def _to_host(array: NDArray) -> _Host:
    return as_numbers(array.asnumpy())


def _host_pairs(labels: _Arrays, preds: _Arrays) -> Iterator[tuple[_Host, _Host]]:
    for label, pred in zip(*check_label_shapes(labels, preds, wrap=True), strict=True):
        yield _to_host(label), _to_host(pred)


def _mean(total: float, count: float) -> float:
    return total / count if count else math.nan


def _check_average(average: str) -> None:
    if average not in ("macro", "micro"):
        raise ValueError(f"average must be 'macro' or 'micro', got {average!r}")


def _name_value_pairs(names: Any, values: Any) -> list[tuple[str, Any]]:
    as_lists = (item if isinstance(item, list) else [item] for item in (names, values))
    return list(zip(*as_lists, strict=False))


class EvalMetric:
    """The base of metrics. A subclass defines `update`, which adds to `sum_metric` and `num_inst`.

    One created with `has_global_stats=True` also adds to `global_sum_metric` and
    `global_num_inst`, which outlive `reset_local`. `output_names` and `label_names` pick the
    arrays that `update_dict` uses. Other `kwargs` are kept for `get_config`.
    """

    def __init__(
        self, name: str, output_names: _Names = None, label_names: _Names = None, **kwargs: Any
    ) -> None:
        self.name = str(name)
        self.output_names = output_names
        self.label_names = label_names
        self._has_global_stats = kwargs.pop("has_global_stats", False)
        self._kwargs = kwargs
        self.reset()

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def get_config(self) -> dict[str, Any]:
        """Returns the arguments with which `create` makes this metric afresh."""
        return {
            **self._kwargs,
            "metric": type(self).__name__,
            "name": self.name,
            "output_names": self.output_names,
            "label_names": self.label_names,
        }

    def update_dict(self, label: Mapping[str, NDArray], pred: Mapping[str, NDArray]) -> None:
        """Adds a batch whose labels and predictions are given by name."""
        label_names = label if self.label_names is None else self.label_names
        output_names = pred if self.output_names is None else self.output_names
        self.update([label[name] for name in label_names], [pred[name] for name in output_names])

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        """Adds a batch: an array of labels and one of predictions, or a list of each."""
        raise NotImplementedError(f"{type(self).__name__} must define update")

    def _accumulate(self, total: Any, count: int) -> None:
        # Python's floats keep long sums exact enough, where NumPy 2 would stay in float32.
        total = total.item() if isinstance(total, numpy.generic) else total
        self.sum_metric += total
        self.num_inst += count
        self.global_sum_metric += total
        self.global_num_inst += count

    def reset(self) -> None:
        """Forgets every batch."""
        self.num_inst = self.global_num_inst = 0
        self.sum_metric = self.global_sum_metric = 0.0

    def reset_local(self) -> None:
        """Forgets the batches behind `get`, but not those behind `get_global`."""
        self.num_inst = 0
        self.sum_metric = 0.0

    def get(self) -> tuple[Any, Any]:
        """Returns the name, and the value since the last reset of either kind (NaN if empty)."""
        return self.name, _mean(self.sum_metric, self.num_inst)

    def get_global(self) -> tuple[Any, Any]:
        """Returns the name, and the value since the last full `reset`."""
        if not self._has_global_stats:
            return self.get()
        return self.name, _mean(self.global_sum_metric, self.global_num_inst)

    def get_name_value(self) -> list[tuple[str, Any]]:
        """Returns `get` as a list of (name, value) pairs."""
        return _name_value_pairs(*self.get())

    def get_global_name_value(self) -> list[tuple[str, Any]]:
        """Returns `get_global` as a list of (name, value) pairs."""
        if not self._has_global_stats:
            return self.get_name_value()
        return _name_value_pairs(*self.get_global())


register = registry.get_register_func(EvalMetric, "metric")
alias = registry.get_alias_func(EvalMetric, "metric")
_create = registry.get_create_func(EvalMetric, "metric")


def create(metric: Any, *args: Any, **kwargs: Any) -> EvalMetric:
    """Makes a metric from a name, a configuration, a function of NumPy arrays or a list of these.

    The other arguments go to the metric's constructor. A finished metric is returned as it is.
    """
    if isinstance(metric, list):
        return CompositeEvalMetric([create(item, *args, **kwargs) for item in metric])
    if callable(metric):
        return CustomMetric(metric, *args, **kwargs)
    return _create(metric, *args, **kwargs)


@register
@alias("composite")
class CompositeEvalMetric(EvalMetric):
    """Several metrics that are updated together. `get` returns a list of names and of values."""

    def __init__(
        self,
        metrics: Iterable[Any] | None = None,
        name: str = "composite",
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        self.metrics: list[EvalMetric] = []
        super().__init__(name, output_names, label_names, has_global_stats=True)
        # Added after the constructor's reset, so that they keep what they have counted.
        self.metrics += map(create, metrics or ())

    def add(self, metric: Any) -> None:
        """Appends a metric, given in any form that `create` takes."""
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        """Returns the metric at position `index`."""
        if not -len(self.metrics) <= index < len(self.metrics):
            raise ValueError(f"index {index} is outside the {len(self.metrics)} metrics")
        return self.metrics[index]

    def update_dict(self, labels: Mapping[str, NDArray], preds: Mapping[str, NDArray]) -> None:
        def only(names: _Names, arrays: Mapping[str, NDArray]) -> Mapping[str, NDArray]:
            return {key: array for key, array in arrays.items() if names is None or key in names}

        for metric in self.metrics:
            metric.update_dict(only(self.label_names, labels), only(self.output_names, preds))

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        for metric in self.metrics:
            metric.update(labels, preds)

    def reset(self) -> None:
        for metric in self.metrics:
            metric.reset()

    def reset_local(self) -> None:
        for metric in self.metrics:
            metric.reset_local()

    @staticmethod
    def _join(results: Iterable[tuple[Any, Any]]) -> tuple[list[str], list[Any]]:
        names: list[str] = []
        values: list[Any] = []
        for name, value in results:
            names += [name] if isinstance(name, str) else name
            values += value if isinstance(value, list | tuple | numpy.ndarray) else [value]
        return names, values

    def get(self) -> tuple[list[str], list[Any]]:
        return self._join(metric.get() for metric in self.metrics)

    def get_global(self) -> tuple[list[str], list[Any]]:
        return self._join(metric.get_global() for metric in self.metrics)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "metrics": [item.get_config() for item in self.metrics]}


@register
class CustomMetric(EvalMetric):
    """Averages ``feval(label, pred)``, a function of NumPy arrays.

    It returns a batch's value, or a tuple of a sum and a count. With `allow_extra_outputs`,
    predictions that have no label are skipped.
    """

    def __init__(
        self,
        feval: Callable[[_Host, _Host], Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        output_names: _Names = None,
        label_names: _Names = None,
    ) -> None:
        if name is None:
            name = str(getattr(feval, "__name__", type(feval).__name__))
            name = f"custom({name})" if "<" in name else name
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self._feval = feval
        self._allow_extra_outputs = allow_extra_outputs

    def update(self, labels: _Arrays, preds: _Arrays) -> None:
        if self._allow_extra_outputs:
            labels, preds = listed(labels), listed(preds)
            labels, preds = labels[: len(preds)], preds[: len(labels)]
        for label, pred in _host_pairs(labels, preds):
            result = self._feval(label, pred)
            self._accumulate(*(result if isinstance(result, tuple) else (result, 1)))

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError(f"{self.name} wraps a function, so it has no configuration")


def np(
    numpy_feval: Callable[[_Host, _Host], Any],
    name: str | None = None,
    allow_extra_outputs: bool = False,
) -> CustomMetric:
    """Makes a `CustomMetric` of a function of NumPy arrays."""
    return CustomMetric(numpy_feval, name, allow_extra_outputs)
