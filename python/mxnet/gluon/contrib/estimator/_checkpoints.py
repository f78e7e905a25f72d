"""Saves a training run as it goes, and resumes it."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any

from .... import _files
from ....metric import EvalMetric
from ...block import HybridBlock
from ._events import BatchEnd, EpochEnd, TrainBegin, is_due
from ._monitoring import comparison, current_value, worst

if TYPE_CHECKING:
    from .estimator import Estimator


class CheckpointHandler(TrainBegin, BatchEnd, EpochEnd):
    """Saves the parameters and the trainer's state every `epoch_period` and `batch_period`.

    The files in `model_dir` are named as in `model-epoch2batch300.params` and `.states`, after
    `model_prefix`. The last `max_checkpoints` of this run are kept. A hybridized network's graph
    goes to `model-symbol.json`. With `save_best`, the checkpoint at which the metric `monitor` was
    best is also kept as `model-best`; `mode` is as for `EarlyStoppingHandler`. `verbose` logs each.

    With `resume_from_checkpoint`, `fit` starts from the last checkpoint, and counts its epochs or
    batches as done. For that, only the period of the same unit may be set.
    """

    def __init__(
        self,
        model_dir: str | os.PathLike[str],
        model_prefix: str = "model",
        monitor: EvalMetric | None = None,
        verbose: int = 0,
        save_best: bool = False,
        mode: str = "auto",
        epoch_period: int | None = 1,
        batch_period: int | None = None,
        max_checkpoints: int = 5,
        resume_from_checkpoint: bool = False,
    ) -> None:
        if save_best:
            self.monitor_op = comparison(monitor, mode)
        _files.make_folder(model_dir)
        self.model_dir = model_dir
        self.model_prefix = model_prefix
        self.monitor = monitor
        self.verbose = verbose
        self.save_best = save_best
        self.epoch_period = epoch_period
        self.batch_period = batch_period
        self.max_checkpoints = max_checkpoints
        self.resume_from_checkpoint = resume_from_checkpoint
        self.saved_checkpoints: list[str] = []
        self._reset()

    def _reset(self) -> None:
        self.current_epoch = self.current_batch = 0
        self._epochs_before = self._batches_before = 0
        self._has_saved_graph = False
        if self.save_best:
            self.best = worst(self.monitor_op)

    def train_begin(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Resumes from the last checkpoint, if asked to."""
        self._reset()
        if self.resume_from_checkpoint:
            self._resume(estimator)

    def batch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Saves, if `batch_period` says so."""
        if is_due(self.current_batch + 1, self.batch_period):
            self._save_checkpoint(estimator)
        self.current_batch += 1

    def epoch_end(self, estimator: Estimator, *args: Any, **kwargs: Any) -> None:
        """Saves, if `epoch_period` says so."""
        if is_due(self.current_epoch + 1, self.epoch_period):
            self._save_checkpoint(estimator)
        self.current_epoch += 1

    def _path(self, name: str) -> str:
        return _files.join(self.model_dir, name)

    def _save_checkpoint(self, estimator: Estimator) -> None:
        net = estimator.net
        epoch = self._epochs_before + self.current_epoch
        batch = self._batches_before + self.current_batch
        stem = f"{self.model_prefix}-epoch{epoch}batch{batch}"
        graph = net._cached_graph if isinstance(net, HybridBlock) else None
        with _files.save_together():
            if graph and not self._has_saved_graph:
                graph[1].save(self._path(f"{self.model_prefix}-symbol.json"))
            self._write(estimator, stem, epoch)
        self._has_saved_graph |= bool(graph)
        self.saved_checkpoints = [old for old in self.saved_checkpoints if old != stem] + [stem]
        while len(self.saved_checkpoints) > self.max_checkpoints:
            oldest = self.saved_checkpoints.pop(0)
            for suffix in ("params", "states"):
                _files.remove(self._path(f"{oldest}.{suffix}"))

        if self.save_best and self.monitor is not None:
            value = current_value(self.monitor)
            if value is not None and self.monitor_op(value, self.best):
                self.best = value
                self._write(estimator, f"{self.model_prefix}-best", epoch)

    def _write(self, estimator: Estimator, stem: str, epoch: int) -> None:
        with _files.save_together():
            estimator.net.save_parameters(self._path(f"{stem}.params"))
            estimator.trainer.save_states(self._path(f"{stem}.states"))
        if self.verbose:
            estimator.logger.info("[Epoch %d] Saved %s", epoch, self._path(stem))

    def _last_checkpoint(self) -> tuple[int, int, str] | None:
        """The epoch, batch and stem. One file without the other is not a checkpoint."""
        pattern = re.compile(rf"({re.escape(self.model_prefix)}-epoch(\d+)batch(\d+))\.params")
        if not _files.exists(self.model_dir):  # A folder in S3 begins with its first file.
            return None
        names = {entry.name for entry in _files.list_folder(self.model_dir)}
        matches = filter(None, map(pattern.fullmatch, names))
        whole = (match for match in matches if f"{match[1]}.states" in names)
        return max(((int(match[2]), int(match[3]), match[1]) for match in whole), default=None)

    def _resume(self, estimator: Estimator) -> None:
        by_epochs = estimator.max_epoch is not None
        unit, other = ("epoch", "batch") if by_epochs else ("batch", "epoch")
        if getattr(self, f"{other}_period"):
            raise AssertionError(
                f"a run that is counted by the {unit} resumes only with {other}_period=None"
            )
        last = self._last_checkpoint()
        if last is None:
            estimator.logger.info("%s has no checkpoint to resume from", self.model_dir)
            return
        epoch, batch, stem = last
        # After an epoch, the name holds the count of batches; after a batch, that batch's index.
        epochs, batches = epoch + 1, batch if by_epochs else batch + 1
        limit = getattr(estimator, f"max_{unit}")
        left = limit - (epochs if by_epochs else batches)
        if left <= 0:
            raise ValueError(
                f"{self._path(stem)} has reached {unit} {limit} already; ask for more, or start "
                "afresh with resume_from_checkpoint=False"
            )
        estimator.net.load_parameters(self._path(f"{stem}.params"), estimator.context)
        estimator.trainer.load_states(self._path(f"{stem}.states"))
        setattr(estimator, f"max_{unit}", left)
        self._epochs_before, self._batches_before = epochs, batches
        estimator.logger.info("Resumed from %s", self._path(stem))
