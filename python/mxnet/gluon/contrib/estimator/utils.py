"""Checks of the metrics that an estimator and its handlers are given."""

from __future__ import annotations

from collections.abc import Sequence

from ....metric import CompositeEvalMetric, EvalMetric

Metrics = EvalMetric | Sequence[EvalMetric] | None


def _check_metrics(metrics: Metrics) -> list[EvalMetric]:
    """Returns the metrics as a list, with composite ones taken apart."""
    if isinstance(metrics, CompositeEvalMetric):
        return _check_metrics(metrics.metrics)
    if isinstance(metrics, EvalMetric):
        return [metrics]
    if isinstance(metrics, list | tuple):
        return [metric for part in metrics for metric in _check_metrics(part)]
    if metrics is None:
        return []
    raise ValueError(f"expected an EvalMetric or a list of them, got {metrics!r}")
