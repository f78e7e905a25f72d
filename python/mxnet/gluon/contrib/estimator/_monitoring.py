"""Follows whether a metric improves."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from .... import metric
from ._events import EpochEnd, TrainBegin, TrainEnd

if TYPE_CHECKING:
    from .estimator import Estimator


def _is_a_cost(monitor: metric.EvalMetric) -> bool:
    costs = (
        metric.Loss,
        metric.MAE,
        metric.MSE,
        metric.RMSE,
        metric.CrossEntropy,
        metric.NegativeLogLikelihood,
        metric.Perplexity,
    )
    name = monitor.name.lower()
    return isinstance(monitor, costs) or "loss" in name or "error" in name


def comparison(monitor: Any, mode: str) -> np.ufunc:
    """Returns the function that says whether one value of `monitor` is better than another."""
    if not isinstance(monitor, metric.EvalMetric) or isinstance(
        monitor, metric.CompositeEvalMetric
    ):
        raise ValueError(
            f"monitor must be one of the estimator's train_metrics or val_metrics, got {monitor!r}"
        )
    if mode not in ("auto", "min", "max"):
        warnings.warn(
            f"mode {mode!r} is not 'min' or 'max', so it is taken as 'auto'", stacklevel=3
        )
    return np.less if mode == "min" or (mode != "max" and _is_a_cost(monitor)) else np.greater


def worst(is_better: np.ufunc) -> float:
    return math.inf if is_better is np.less else -math.inf


def current_value(monitor: metric.EvalMetric) -> float | None:
    """Returns the metric's value, or warns that it has none."""
    name, value = monitor.get()
    if not math.isnan(value):
        return value
    warnings.warn(
        f"{name} is NaN; if it was never updated, monitor one of the estimator's train_metrics or "
        "val_metrics",
        stacklevel=3,
    )
    return None


class EarlyStoppingHandler(TrainBegin, EpochEnd, TrainEnd):
    """Ends the training once the metric `monitor` has not improved for `patience` epochs.

    To improve is to beat `baseline` and the best value so far by more than `min_delta`. `mode` says
    which way is better: 'min', 'max', or 'auto', which is 'min' for losses and errors.
    """

    def __init__(
        self,
        monitor: metric.EvalMetric,
        min_delta: float = 0,
        patience: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
    ) -> None:
        self.monitor_op = comparison(monitor, mode)
        self.monitor = monitor
        self.min_delta = -min_delta if self.monitor_op is np.less else min_delta
        self.patience = patience
        self.baseline = baseline
        self._reset()

    def _reset(self) -> None:
        self.wait = self.stopped_epoch = self.current_epoch = 0
        self.stop_training = False
        self.best = worst(self.monitor_op) if self.baseline is None else self.baseline

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Forgets any earlier training."""
        self._reset()

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> bool:
        """Returns whether the patience has run out."""
        value = current_value(self.monitor)
        if value is not None and self.monitor_op(value - self.min_delta, self.best):
            self.best, self.wait = value, 0
        elif value is not None:
            self.wait += 1
            if self.wait >= self.patience:
                self.stopped_epoch, self.stop_training = self.current_epoch, True
        self.current_epoch += 1
        return self.stop_training

    def train_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Logs the reason, if this handler ended the training."""
        if self.stop_training:
            estimator.logger.info(
                "[Epoch %d] Stopped early: the best %s is still %.5f",
                self.stopped_epoch,
                self.monitor.name,
                self.best,
            )
