"""Metrics for TensorBoard."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any

__all__ = ["LogMetricsCallback"]

_WRITERS = ("mxboard", "tensorboardX")


def _writer(folder: str) -> Any:
    for package in _WRITERS:
        with contextlib.suppress(ModuleNotFoundError):
            return importlib.import_module(package).SummaryWriter(folder)
    raise ImportError(f"LogMetricsCallback needs one of the packages {' or '.join(_WRITERS)}")


class LogMetricsCallback:
    """A callback that writes the metric against the epoch to event files in `logging_dir`.

    Each curve is named PREFIX-METRIC. The files are written by mxboard or by tensorboardX.
    """

    def __init__(self, logging_dir: str, prefix: str | None = None) -> None:
        self.prefix = prefix
        self.summary_writer = _writer(logging_dir)

    def __call__(self, param: Any) -> None:
        if param.eval_metric is None:
            return
        for name, value in param.eval_metric.get_name_value():
            tag = name if self.prefix is None else f"{self.prefix}-{name}"
            self.summary_writer.add_scalar(tag, value, global_step=param.epoch)
