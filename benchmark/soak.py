"""Trains and serves for a long time in one process, and checks that nothing piles up.

The work comes in rounds, and the process is measured at rest between them. The first third of
the rounds fills the caches. The exit status is 1 if a measure grew from the second to the last.
"""

import argparse
import array
import ctypes
import gc
import os
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mxnet as mx
from memory import status_bytes
from soak_work import Work

KIB = 1024
LEAST_ROUNDS = 9
LIBC = ctypes.CDLL(None)


class HeapCounts(ctypes.Structure):
    # Before glibc 2.33 there is only the version that counts in ints.
    IS_WIDE = hasattr(LIBC, "mallinfo2")
    _fields_ = [("values", (ctypes.c_size_t if IS_WIDE else ctypes.c_uint) * 10)]


def heap_bytes() -> int:
    """What malloc has handed out and not got back, on all threads."""
    function = LIBC.mallinfo2 if HeapCounts.IS_WIDE else LIBC.mallinfo
    function.restype = HeapCounts
    mapped, in_arenas = (function().values[place] for place in (4, 7))
    return mapped + in_arenas


@dataclass(frozen=True)
class Measure:
    name: str
    read: Callable[[], float]
    allowance: float  # How far it may move by chance, as with what the caches happen to hold.


MEASURES = [
    # Without the pages of libraries, which the system may take back, and so hide a leak.
    Measure(
        "resident KiB", lambda: (status_bytes("RssAnon") + status_bytes("VmSwap")) / KIB, 8 * KIB
    ),
    Measure("malloc KiB", lambda: heap_bytes() / KIB, 512),
    Measure("array KiB", lambda: mx._core.pool_usage()[0] / KIB, 256),
    Measure("Python blocks", sys.getallocatedblocks, 500),
    Measure("threads", lambda: len(os.listdir("/proc/self/task")), 0),
    Measure("open files", lambda: len(os.listdir("/proc/self/fd")), 0),
]

_leaked: list[object] = []
LEAKS: dict[str, Callable[[], object]] = {
    "malloc": lambda: LIBC.malloc(256 * KIB),
    "array": lambda: _leaked.append(mx.nd.ones(32 * KIB)),
    "thread": lambda: threading.Thread(target=threading.Event().wait, daemon=True).start(),
    "file": lambda: os.open(os.devnull, os.O_RDONLY),
}


def soak(work: Work, minutes: float, leak: str | None) -> list[list[float]]:
    """Each measure's value after each round."""
    # Arrays of numbers, since a list of floats would itself add a Python block for each.
    histories = [array.array("d") for _ in MEASURES]
    start = shown = time.monotonic()
    while (now := time.monotonic()) < start + 60 * minutes or len(histories[0]) < LEAST_ROUNDS:
        work.run_round()
        if leak:
            LEAKS[leak]()
        mx.nd.waitall()
        gc.collect()
        sys._clear_type_cache()  # It is slow to fill, with the names of attributes.
        LIBC.malloc_trim(0)  # Free pages that malloc keeps are no sign of a leak.
        for history, measure in zip(histories, MEASURES, strict=True):
            history.append(measure.read())
        if now - shown >= 60:
            shown = now
            values = (f"{h[-1]:,.0f} {m.name}" for h, m in zip(histories, MEASURES, strict=True))
            print(f"{(now - start) / 60:4.0f} min: {', '.join(values)}", file=sys.stderr)
    return [list(history) for history in histories]


def judge(histories: list[list[float]]) -> list[str]:
    """Prints the medians of the second and the last third, and returns the measures that grew."""
    print(f"{'':16}{'second third':>14}{'last third':>14}{'growth':>10}{'allowed':>10}")
    grown = []
    for measure, history in zip(MEASURES, histories, strict=True):
        third = len(history) // 3
        early, late = map(statistics.median_low, (history[third : 2 * third], history[-third:]))
        growth = late - early
        print(
            f"{measure.name:16}{early:14,.0f}{late:14,.0f}{growth:+10,.0f}{measure.allowance:10,}"
        )
        if growth > measure.allowance:
            grown.append(measure.name)
    return grown


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="(default: 30)")
    parser.add_argument("--leak", choices=LEAKS, help="lose one in each round, to try the check")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Work(Path(folder)) as work:
        histories = soak(work, arguments.minutes, arguments.leak)
    counts = ", ".join(f"{count:,} {name}" for name, count in work.counts.items())
    print(f"{len(histories[0]):,} rounds in {time.process_time():,.0f} CPU-seconds: {counts}")
    grown = judge(histories)
    print(f"These grew: {', '.join(grown)}" if grown else "Nothing grew.")
    return int(bool(grown))


if __name__ == "__main__":
    sys.exit(main())
