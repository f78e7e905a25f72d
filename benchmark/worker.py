"""Runs one workload in one framework: `worker.py MODULE MODE WORKLOAD`.

Each line of input is a JSON list of a method of `Session` and its arguments, and is answered with
a line of JSON.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from workloads import WORKLOADS, Workload


def _memory(field: str) -> int:
    # getrusage would count the parent's memory too.
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024


class Session:
    def __init__(self, module: str, mode: str, workload: Workload) -> None:
        self._framework = importlib.import_module(f"frameworks.{module}")
        self._mode = mode
        self._workload = workload
        self._results: Sequence[Any] = []

    def version(self) -> str:
        return self._framework.VERSION

    def prepare(self) -> float:
        """Builds or loads the network, and returns the seconds that this took."""
        start = time.perf_counter()
        self._job = self._framework.prepare(self._workload, self._mode)
        seconds = time.perf_counter() - start
        self._setup_peak, self._setup_bytes = _memory("VmHWM"), _memory("VmRSS")
        with suppress(OSError):  # Then the extra memory includes the setup's.
            Path("/proc/self/clear_refs").write_text("5")  # Starts the peak anew.
        return seconds

    def run(self, steps: int) -> float:
        """Returns the seconds for each of `steps`, with the wait for the results."""
        step = self._job.step
        start = time.perf_counter()
        for _ in range(steps - 1):
            step()
        self._results = self._job.fetch(step())
        return (time.perf_counter() - start) / steps

    def save_results(self, path: str) -> None:
        np.savez(path, *self._job.compared(self._results))

    def memory(self) -> tuple[int, int]:
        """Returns the peak in bytes, and the most that steps have added to what the setup left."""
        peak = _memory("VmHWM")
        return max(peak, self._setup_peak), max(peak - self._setup_bytes, 0)

    def profile(self, steps: int) -> dict[str, tuple[int, float]]:
        return self._framework.profile(lambda: self.run(steps))


def main() -> None:
    # Whatever a framework prints must stay out of the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    module, mode, workload = sys.argv[1:]
    session = Session(module, mode, WORKLOADS[workload])
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(session, method)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main()
