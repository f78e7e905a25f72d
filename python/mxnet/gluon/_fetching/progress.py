"""Shows how far a download has come."""

import sys
import time
from typing import Self

_TERMINAL_SECONDS = 0.2
_LOG_SECONDS = 10.0


def _amount(count: float) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count:.0f} B"


class Progress:
    """Keeps one line up to date on a terminal. In a log it adds a line now and then."""

    def __init__(self, total: int | None) -> None:
        self.done = 0
        self._total = total
        self._is_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._started = self._shown = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._show(end="\n")

    def add(self, count: int) -> None:
        self.done += count
        period = _TERMINAL_SECONDS if self._is_terminal else _LOG_SECONDS
        if time.monotonic() - self._shown >= period:
            self._show(end="" if self._is_terminal else "\n")

    def _show(self, end: str) -> None:
        self._shown = time.monotonic()
        line = _amount(self.done)
        if self._total:
            line += f" of {_amount(self._total)} ({100 * self.done // self._total}%)"
        line += f", {_amount(self.done / max(self._shown - self._started, 1e-6))}/s"
        print(f"\r{line:<48}" if self._is_terminal else line, end=end, file=sys.stderr, flush=True)
