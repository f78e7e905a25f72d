"""The handlers that make up the loop; those for logs and checkpoints are offered here too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ....metric import Loss
from ....ndarray import NDArray
from ._checkpoints import CheckpointHandler
from ._events import (
    BatchBegin,
    BatchEnd,
    EpochBegin,
    EpochEnd,
    EventHandler,
    TrainBegin,
    TrainEnd,
    is_due,
)
from ._logging import LoggingHandler
from ._monitoring import EarlyStoppingHandler
from .utils import Metrics, _check_metrics

if TYPE_CHECKING:
    from .estimator import Estimator

__all__ = [
    "BatchBegin",
    "BatchEnd",
    "CheckpointHandler",
    "EarlyStoppingHandler",
    "EpochBegin",
    "EpochEnd",
    "GradientUpdateHandler",
    "LoggingHandler",
    "MetricHandler",
    "StoppingHandler",
    "TrainBegin",
    "TrainEnd",
    "ValidationHandler",
]

Handlers = EventHandler | Sequence[EventHandler] | None


def _check_event_handlers(handlers: Handlers) -> list[EventHandler]:
    listed = list(handlers) if isinstance(handlers, list | tuple) else [handlers]
    checked = [handler for handler in listed if isinstance(handler, EventHandler)]
    if handlers is not None and len(checked) < len(listed):
        raise ValueError(f"expected an EventHandler or a list of them, got {handlers!r}")
    return checked


class StoppingHandler(TrainBegin, BatchEnd, EpochEnd):
    """Ends the training at the length that `fit` was given, or earlier at these limits."""

    def __init__(self, max_epoch: int | None = None, max_batch: int | None = None) -> None:
        self.max_epoch = max_epoch
        self.max_batch = max_batch
        self.current_epoch = self.current_batch = 0
        self.stop_training = False

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Counts from zero again."""
        self.current_epoch = self.current_batch = 0
        self.stop_training = False

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> bool:
        """Returns whether that was the last batch."""
        self.current_batch += 1
        self.stop_training |= self.current_batch in (self.max_batch, estimator.max_batch)
        return self.stop_training

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> bool:
        """Returns whether that was the last epoch."""
        self.current_epoch += 1
        self.stop_training |= self.current_epoch in (self.max_epoch, estimator.max_epoch)
        return self.stop_training


class MetricHandler(EpochBegin, BatchEnd):
    """Keeps `metrics` up to date with the current epoch."""

    def __init__(self, metrics: Metrics, priority: float = -1000) -> None:
        self.metrics = _check_metrics(metrics)
        self.priority = priority

    def epoch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Resets the metrics."""
        for metric in self.metrics:
            metric.reset()

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Gives `metric.Loss` the losses, and other metrics the labels and predictions."""
        for metric in self.metrics:
            metric.update(kwargs["label"], kwargs["loss" if isinstance(metric, Loss) else "pred"])


class ValidationHandler(TrainBegin, BatchEnd, EpochEnd):
    """Calls `eval_fn`, such as `Estimator.evaluate`, every `epoch_period` and `batch_period`.

    It passes on `val_data` and `event_handlers`, and the estimator's `batch_axis`.
    """

    def __init__(
        self,
        val_data: Any,
        eval_fn: Callable[..., Any],
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        priority: float = -1000,
        event_handlers: Handlers = None,
    ) -> None:
        self.val_data = val_data
        self.eval_fn = eval_fn
        self.epoch_period = epoch_period
        self.batch_period = batch_period
        self.priority = priority
        self.event_handlers = event_handlers
        self.current_epoch = self.current_batch = 0

    def _validate(self, estimator: Estimator) -> None:
        self.eval_fn(
            val_data=self.val_data,
            batch_axis=estimator.batch_axis,
            event_handlers=self.event_handlers,
        )

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Counts from zero again."""
        self.current_epoch = self.current_batch = 0

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Validates, if `batch_period` says so."""
        self.current_batch += 1
        if is_due(self.current_batch, self.batch_period):
            self._validate(estimator)

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Validates, if `epoch_period` says so."""
        self.current_epoch += 1
        if is_due(self.current_epoch, self.epoch_period):
            self._validate(estimator)


class GradientUpdateHandler(BatchEnd):
    """Updates the parameters after each batch. A subclass can do so less often, or clip first."""

    def __init__(self, priority: float = -2000) -> None:
        self.priority = priority

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Makes one step of the trainer, for as many samples as there are losses."""
        losses = kwargs["loss"]
        parts = [losses] if isinstance(losses, NDArray) else losses
        estimator.trainer.step(sum(len(part) for part in parts))
