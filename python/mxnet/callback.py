"""Functions for `fit` to call after a batch or an epoch: checkpoints and progress reports.

After a batch the argument is a `BatchEndParam`. After an epoch the arguments are the epoch's
number, the symbol, and the dicts of arguments and auxiliary states.
"""

from __future__ import annotations

import logging
import math
import time
from collections import namedtuple
from collections.abc import Callable
from typing import Any

from ._saved_models import Path, save_checkpoint

__all__ = [
    "LogValidationMetricsCallback",
    "ProgressBar",
    "Speedometer",
    "do_checkpoint",
    "log_train_metric",
    "module_checkpoint",
]

BatchEndParam = namedtuple("BatchEndParam", ["epoch", "nbatch", "eval_metric", "locals"])
BatchEndParam.__doc__ = "Where a loop stands, with its metric and a dict of its local variables."


def _multiple_callbacks(callbacks: Any, *args: Any, **kwargs: Any) -> None:
    """Calls None, one function, or each of a list."""
    if callbacks is not None:
        for callback in callbacks if isinstance(callbacks, list | tuple) else [callbacks]:
            callback(*args, **kwargs)


def module_checkpoint(
    mod: Any, prefix: Path, period: int = 1, save_optimizer_states: bool = False
) -> Callable[..., None]:
    """An epoch callback that saves the module `mod` after every `period` epochs."""
    period = max(1, int(period))

    def save(iter_no: int, sym: Any = None, arg: Any = None, aux: Any = None) -> None:
        if (iter_no + 1) % period == 0:
            mod.save_checkpoint(prefix, iter_no + 1, save_optimizer_states)

    return save


def do_checkpoint(prefix: Path, period: int = 1) -> Callable[..., None]:
    """An epoch callback that saves the symbol and its parameters after every `period` epochs."""
    period = max(1, int(period))

    def save(iter_no: int, sym: Any, arg: Any, aux: Any) -> None:
        if (iter_no + 1) % period == 0:
            save_checkpoint(prefix, iter_no + 1, sym, arg, aux)

    return save


def log_train_metric(period: int, auto_reset: bool = False) -> Callable[[Any], None]:
    """A batch callback that logs the metric every `period` batches, and may then restart it."""

    def log(param: Any) -> None:
        if param.nbatch % period == 0 and param.eval_metric is not None:
            for name, value in param.eval_metric.get_name_value():
                logging.info(
                    "Iter[%d] Batch[%d] Train-%s=%f", param.epoch, param.nbatch, name, value
                )
            if auto_reset:
                param.eval_metric.reset_local()

    return log


class Speedometer:
    """A batch callback that logs examples a second and the metric, every `frequent` batches.

    With `auto_reset`, the metric covers only the batches since the last report.
    """

    def __init__(self, batch_size: int, frequent: int = 50, auto_reset: bool = True) -> None:
        self.batch_size = batch_size
        self.frequent = frequent
        self.auto_reset = auto_reset
        self.init = False
        self.tic = 0.0
        self.last_count = 0

    def __call__(self, param: Any) -> None:
        is_first_of_epoch = not self.init or param.nbatch < self.last_count
        self.init, self.last_count = True, param.nbatch
        if not is_first_of_epoch:
            if param.nbatch % self.frequent:
                return
            self._report(param, time.time() - self.tic)
        self.tic = time.time()

    def _report(self, param: Any, seconds: float) -> None:
        rate = self.frequent * self.batch_size / seconds if seconds else math.inf
        speed = f"Speed: {rate:.2f} samples/sec"
        metric, count = param.eval_metric, param.nbatch
        if metric is None:
            logging.info("Iter[%d] Batch [%d]\t%s", param.epoch, count, speed)
            return
        values = "".join(f"\t{name}={float(value):f}" for name, value in metric.get_name_value())
        first = count - self.frequent if self.auto_reset else 0
        logging.info("Epoch[%d] Batch [%d-%d]\t%s%s", param.epoch, first, count, speed, values)
        if self.auto_reset:
            metric.reset_local()


class ProgressBar:
    """A batch callback that logs a bar of `length` characters, which is full at batch `total`."""

    def __init__(self, total: int, length: int = 80) -> None:
        self.total = total
        self.bar_len = length

    def __call__(self, param: Any) -> None:
        bar = "=" * round(self.bar_len * param.nbatch / self.total)
        percent = math.ceil(100 * param.nbatch / self.total)
        logging.info("[%s] %d%%\r", bar.ljust(self.bar_len, "-"), percent)


class LogValidationMetricsCallback:
    """A callback for the end of an evaluation, which logs its metric."""

    def __call__(self, param: Any) -> None:
        if param.eval_metric is not None:
            for name, value in param.eval_metric.get_name_value():
                logging.info("Epoch[%d] Validation-%s=%f", param.epoch, name, value)
