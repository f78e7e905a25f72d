"""Statistics of the arrays inside a running graph, for debugging. Also `mxnet.mon`."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Callable
from typing import Any

from . import ndarray  # noqa: F401 (as in MXNet)
from . import ndarray as nd
from ._printable import printable
from .executor import Executor
from .ndarray import NDArray
from .ndarray._dtypes import as_numbers

__all__ = ["Monitor"]


def _root_mean_square(array: NDArray) -> NDArray:
    return nd.norm(array) / math.sqrt(array.size)


def _text(statistic: Any) -> str:
    arrays = statistic if isinstance(statistic, list) else [statistic]
    for array in arrays:
        if not isinstance(array, NDArray):
            raise AssertionError(f"stat_func gave a {type(array).__name__}; expected NDArrays")
    values = (as_numbers(array.asnumpy()) for array in arrays)
    return "".join(f"{each[0] if each.shape == (1,) else each!s}\t" for each in values)


class Monitor:
    """Applies `stat_func` to the arrays whose names match `pattern`, every `interval` batches.

    It sees the outputs of operators, with `monitor_all` their inputs too, and at the end of the
    batch the arguments and auxiliary states. `stat_func` returns an NDArray or a list of them; by
    default it is the root mean square. `sort` orders the report by name.
    """

    def __init__(
        self,
        interval: int,
        stat_func: Callable[[NDArray], Any] | None = None,
        pattern: str = ".*",
        sort: bool = False,
        monitor_all: bool = False,
    ) -> None:
        self.interval = interval
        self.stat_func = stat_func or _root_mean_square
        self.re_prog = re.compile(pattern)
        self.sort = sort
        self.monitor_all = monitor_all
        self.activated = False
        self.step = 0
        self.queue: list[tuple[int, str, Any]] = []
        self.exes: list[Executor] = []

    def stat_helper(self, name: str | bytes, array: NDArray) -> None:
        """Records the statistic of one array, if this batch and this name are watched."""
        name = name.decode() if isinstance(name, bytes) else name
        if self.activated and self.re_prog.match(name):
            self.queue.append((self.step, name, self.stat_func(array)))

    def install(self, exe: Executor) -> None:
        """Watches an executor, besides those already watched."""
        exe.set_monitor_callback(self.stat_helper, self.monitor_all)
        self.exes.append(exe)

    def tic(self) -> None:
        """Marks the start of a batch."""
        if self.step % self.interval == 0:
            self.queue = []
            self.activated = True
        self.step += 1

    def toc(self) -> list[tuple[int, str, str]]:
        """Marks the end of a batch, and returns rows of step, name and statistic as text."""
        if not self.activated:
            return []
        for exe in self.exes:
            for name, array in (exe.arg_dict | exe.aux_dict).items():
                self.stat_helper(name, array)
        rows, self.queue, self.activated = self.queue, [], False
        if self.sort:
            rows.sort(key=lambda row: row[1])
        return [(step, name, _text(statistic)) for step, name, statistic in rows]

    def toc_print(self) -> None:
        """Marks the end of a batch, and logs its rows."""
        for step, name, statistic in self.toc():
            logging.info("Batch: %7d %-30s %s", step, printable(name), statistic)
