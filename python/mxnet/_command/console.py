"""What subcommands say: results on stdout; progress, warnings and errors on stderr."""

import contextlib
import math
import os
import sys
import time
from collections.abc import Sequence
from typing import Self, TextIO

from .._printable import printable, printable_lines


class Misuse(Exception):
    """The arguments make no sense together."""


class Failure(Exception):
    """The work cannot be done. The message is for the user."""


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error) or ("out of memory" if isinstance(error, MemoryError) else repr(error))


def _put(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    try:
        stream.write(text)
        stream.flush()
    except BrokenPipeError:  # The work goes on when nobody listens any more.
        with contextlib.suppress(OSError), open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def report(line: str) -> None:
    _put(sys.stdout, f"{printable_lines(line)}\n")


def tell(line: str) -> None:
    _put(sys.stderr, f"{printable_lines(line)}\n")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_units(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if round(size, 2) < 1024:
            return f"{size:.{0 if unit == 'B' else 2}f} {unit}"
        size /= 1024
    return f"{size:,.2f} TiB"


def table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> list[str]:
    """Lines in which the first columns are flush left, and the rest, of numbers, flush right."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if place < text_columns else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


class Progress:
    """One line that is rewritten on a terminal; elsewhere, if logged, a line now and then."""

    def __init__(self, subject: str, total: int, is_logged: bool = True) -> None:
        self._subject, self._total = printable(subject), total
        self._on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._interval = 0.1 if self._on_terminal else 10 if is_logged else math.inf
        self._done = 0
        self._started = self._shown = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._erase()

    def _erase(self) -> None:
        if self._on_terminal:
            _put(sys.stderr, "\r\x1b[K")

    def tell(self, line: str) -> None:
        self._erase()
        tell(line)

    def advance(self, note: str = "") -> None:
        self._done += 1
        now = time.monotonic()
        if now - self._shown < self._interval:
            return
        self._shown = now
        rate = self._done / (now - self._started)
        minutes, seconds = divmod(round((self._total - self._done) / rate), 60)
        line = f"{self._done:,} of {self._total:,}, {rate:,.0f}/s, {minutes}:{seconds:02} left"
        if not self._on_terminal:
            tell(f"{self._subject}: {line}")
            return
        if note:
            line = f"{self._subject}: {line}, {note}"
        self._erase()
        # A line that wraps could not be erased.
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        _put(sys.stderr, line[: width - 1])
