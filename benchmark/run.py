"""Times training steps in mxweave and its peers, and prints how they compare.

Each contender has a process of its own and the same weights, data and number of threads. Their
losses must agree before anything is timed. Then they take turns, so that noise reaches all alike.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import peers
from workloads import WORKLOADS

# FRAMEWORK:MODE, where FRAMEWORK is a module in frameworks/.
CONTENDERS = ("pytorch:eager", "pytorch:channels-last", "mxweave:hybridized", "mxweave:imperative")

CHECKED_STEPS = 3
# Frameworks round differently, and Adam's first steps magnify that.
LOSS_TOLERANCE = 0.01
# A worker's idle threads spin for a moment, on the cores that the next worker needs.
SETTLE_SECONDS = 0.25


class Worker:
    """A contender's process."""

    def __init__(self, contender: str, workload: str, python: Path, threads: int) -> None:
        self.name = contender
        framework, mode = contender.split(":")
        environment = os.environ | dict.fromkeys(
            ("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)
        )
        if framework in peers.PACKAGES:
            environment.pop("PYTHONPATH", None)
        self._process = subprocess.Popen(
            [python, Path(__file__).with_name("worker.py"), framework, mode, workload],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            text=True,
        )

    def run(self, steps: int) -> dict[str, Any]:
        """Returns the seconds that `steps` took, the last loss and the framework's version."""
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            print(steps, file=self._process.stdin, flush=True)
        if answer := self._process.stdout.readline():
            return json.loads(answer)
        sys.exit(f"error: {self.name} ended with status {self._process.wait()}")

    def close(self) -> None:
        self._process.terminate()
        with suppress(BrokenPipeError):
            self._process.communicate()


def check_agreement(workers: list[Worker]) -> list[str]:
    """Compares the first losses, of which the later ones test the update. Returns the versions."""
    for step in range(1, CHECKED_STEPS + 1):
        answers = {worker.name: worker.run(1) for worker in workers}
        losses = {name: answer["loss"] for name, answer in answers.items()}
        first = losses[workers[0].name]
        if not all(math.isclose(loss, first, rel_tol=LOSS_TOLERANCE) for loss in losses.values()):
            sys.exit(f"error: the losses differ at step {step}, so no time would be fair: {losses}")
    return list(dict.fromkeys(answer["version"] for answer in answers.values()))


def measure(workers: list[Worker], rounds: int, steps: int) -> dict[str, list[float]]:
    """Returns each contender's milliseconds for a step, in each round."""
    for worker in workers:
        worker.run(steps)
    times: dict[str, list[float]] = {worker.name: [] for worker in workers}
    for round_number in range(rounds):
        first = round_number % len(workers)
        for worker in workers[first:] + workers[:first]:
            time.sleep(SETTLE_SECONDS)
            times[worker.name].append(worker.run(steps)["seconds"] * 1000 / steps)
    return times


def report(times: dict[str, list[float]]) -> None:
    medians = {name: statistics.median(rounds) for name, rounds in times.items()}
    baselines = [name for name in times if name.split(":")[0] in peers.PACKAGES]
    headings = [f"speed / {name}" for name in baselines]
    print(f"{'':24}{'median ms':>10}{'fastest':>10}{'slowest':>10}", *headings, sep="  ")
    for name, rounds in times.items():
        ratios = (
            f"{medians[baseline] / medians[name]:.2f}x".rjust(len(heading))
            for baseline, heading in zip(baselines, headings, strict=True)
        )
        spread = f"{min(rounds):10.2f}{max(rounds):10.2f}"
        print(f"{name:24}{medians[name]:10.2f}{spread}", *ratios, sep="  ", flush=True)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, got {text!r}")
    return int(text)


def peer_and_python(text: str) -> tuple[str, Path]:
    peer, _, python = text.partition("=")
    if peer not in peers.PACKAGES or not Path(python).is_file():
        names = " or ".join(peers.PACKAGES)
        raise argparse.ArgumentTypeError(f"expected {names}, '=' and an interpreter; got {text!r}")
    return peer, Path(python).absolute()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="default: all")
    add("--contenders", nargs="+", choices=CONTENDERS, default=CONTENDERS, help="default: all")
    add("--rounds", type=positive, default=9, help="turns for each contender (default: 9)")
    add("--steps", type=positive, help="steps in a turn (default: the workload's own number)")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)), help="default: all cores")
    add(
        "--python",
        type=peer_and_python,
        action="append",
        default=[],
        metavar="PEER=PATH",
        help="use this interpreter for a peer, and install nothing for it",
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    pythons = {"mxweave": Path(sys.executable), **dict(arguments.python)}
    frameworks = {contender: contender.split(":")[0] for contender in arguments.contenders}
    for peer in set(frameworks.values()) - pythons.keys():
        pythons[peer] = peers.python_of(peer)

    for name in arguments.workloads:
        workload = WORKLOADS[name]
        steps = arguments.steps or workload.steps_per_round
        with ExitStack() as processes:
            workers = [
                processes.enter_context(
                    closing(Worker(contender, name, pythons[framework], arguments.threads))
                )
                for contender, framework in frameworks.items()
            ]
            versions = check_agreement(workers)
            print(f"\n{workload.title}\n{'; '.join(versions)}")
            print(
                f"float32, {arguments.threads} threads, {arguments.rounds} rounds of {steps} steps"
            )
            report(measure(workers, arguments.rounds, steps))


if __name__ == "__main__":
    main()
