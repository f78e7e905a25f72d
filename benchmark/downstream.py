"""Times GluonTS's DeepAR, at its default sizes, as it trains on mxweave and on MXNet 1.9.1.

Both run the same files of GluonTS, on the same generated series, with its own trainer and loader.
They take turns of one epoch, and the ratio is the median over the rounds. Use it through
`./run bench --downstream`.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from argument_types import positive
from machine import processor
from peers import python_of

sys.path.append(str(Path(__file__).parents[1] / "tools"))
from downstream_libraries import launch

OURS, THEIRS = "mxweave", "MXNet 1.9.1"
# Each side draws its own weights and dropout, so their losses are only alike.
LOSS_TOLERANCE = 0.1
_WORKER = str(Path(__file__).with_name("deepar_worker.py"))


class Trainee:
    """A process that trains for an epoch whenever it is asked to."""

    def __init__(self, name: str, arguments: list[str], stack: ExitStack) -> None:
        self.name = name
        self.seconds: list[float] = []
        self.cpu_seconds: list[float] = []
        self.loss = math.nan
        flags, variables = launch("gluonts", ours=name == OURS)
        python = sys.executable if name == OURS else str(python_of("mxnet"))
        process = subprocess.Popen(
            [python, *flags, _WORKER, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **variables},
            text=True,
        )
        self._process = stack.enter_context(process)

    def train(self) -> None:
        assert self._process.stdin and self._process.stdout
        print(file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        if not reply:
            raise SystemExit(f"training on {self.name} failed")
        seconds, cpu_seconds, self.loss = json.loads(reply)
        self.seconds.append(seconds)
        self.cpu_seconds.append(cpu_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench --downstream", description=__doc__)
    parser.add_argument("--rounds", type=positive, default=7, help="timed epochs of each side")
    parser.add_argument("--imperative", action="store_true", help="do not hybridize the network")
    parser.add_argument(
        "--cache-data",
        action="store_true",
        help="have GluonTS compute each series' features once, which leaves more of the time to us",
    )
    options = parser.parse_args()
    arguments = ["imperative" if options.imperative else "hybridized"]
    arguments.append("cached" if options.cache_data else "uncached")
    with ExitStack() as stack:
        sides = ours, theirs = [Trainee(name, arguments, stack) for name in (OURS, THEIRS)]
        for turn in range(1 + options.rounds):
            for side in sides[:: -1 if turn % 2 else 1]:
                side.train()
    print(f"DeepAR, {' and '.join(arguments)}, epochs of 50 batches of 32, on {processor()}")
    for side in sides:
        first, *later = side.seconds
        print(
            f"{side.name:12} median {statistics.median(later):.2f} s, fastest {min(later):.2f} s, "
            f"CPU {statistics.median(side.cpu_seconds[1:]):.2f} s; the first, with set-up, "
            f"{first:.2f} s; last loss {side.loss:.3f}"
        )
    if not math.isclose(ours.loss, theirs.loss, rel_tol=LOSS_TOLERANCE):
        raise SystemExit("the losses differ")
    pairs = zip(ours.seconds[1:], theirs.seconds[1:], strict=True)
    speed = statistics.median(their_time / our_time for our_time, their_time in pairs)
    print(f"{OURS} has {speed:.2f} times the speed, as the median over {options.rounds} rounds")


if __name__ == "__main__":
    main()
