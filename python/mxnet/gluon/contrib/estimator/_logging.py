"""Reports a training run's progress."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING, Any

from ._events import BatchBegin, BatchEnd, EpochBegin, EpochEnd, TrainBegin, TrainEnd
from .utils import Metrics, _check_metrics

if TYPE_CHECKING:
    from .estimator import Estimator


class LoggingHandler(TrainBegin, TrainEnd, EpochBegin, EpochEnd, BatchBegin, BatchEnd):
    """Writes times and `metrics` to the estimator's `logger` after each epoch.

    If `log_interval` is a number, it also does so once in that many batches.
    """

    def __init__(
        self, log_interval: int | str = "epoch", metrics: Metrics = None, priority: float = math.inf
    ) -> None:
        if log_interval != "epoch" and not (isinstance(log_interval, int) and log_interval > 0):
            raise ValueError(
                f"log_interval must be 'epoch' or a positive integer, got {log_interval!r}"
            )
        self.log_interval = log_interval
        self.metrics = _check_metrics(metrics)
        self.priority = priority
        self._reset()

    def _reset(self) -> None:
        self.current_epoch = self.batch_index = self.processed_samples = 0
        self.log_interval_time = 0.0
        self.train_start = self.epoch_start = self.batch_start = time.time()

    def _log(self, estimator: Estimator, event: str) -> None:
        pairs = (pair for metric in self.metrics for pair in metric.get_name_value())
        estimator.logger.info(
            ", ".join([event, *(f"{name}: {value:.4f}" for name, value in pairs)])
        )

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Logs the optimizer and the length of the run."""
        self._reset()
        epochs = estimator.max_epoch
        length = f"{epochs} epochs" if epochs else f"{estimator.max_batch} batches"
        optimizer = type(estimator.trainer.optimizer).__name__
        estimator.logger.info("Training for %s with %s", length, optimizer)

    def train_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Logs the whole time and the last metrics."""
        seconds = time.time() - self.train_start
        self._log(estimator, f"Trained for {self.current_epoch} epochs in {seconds:.0f}s")

    def epoch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Logs the learning rate, unless this is a pass of validation."""
        self.epoch_start, self.batch_index = time.time(), 0
        if not any(metric in estimator.val_metrics for metric in self.metrics):
            rate = estimator.trainer.learning_rate
            estimator.logger.info("[Epoch %d] Learning rate %.4g", self.current_epoch, rate)

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Logs the epoch's time and metrics."""
        seconds = time.time() - self.epoch_start
        self._log(estimator, f"[Epoch {self.current_epoch}] {seconds:.3f}s")
        self.current_epoch += 1

    def batch_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Starts the batch's clock."""
        self.batch_start = time.time()

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Logs the metrics and the time since the last such line, if `log_interval` says so."""
        if isinstance(self.log_interval, int):
            self.log_interval_time += time.time() - self.batch_start
            self.processed_samples += sum(len(part) for part in kwargs["loss"])
            if self.batch_index % self.log_interval == 0:
                place = f"[Epoch {self.current_epoch}][Batch {self.batch_index}]"
                samples = f"[Samples {self.processed_samples}]"
                self._log(estimator, f"{place}{samples} {self.log_interval_time:.3f}s")
                self.log_interval_time = 0.0
        self.batch_index += 1
