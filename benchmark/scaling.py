"""Times training on several ranks of one core each, beside one such rank and PyTorch's DDP on Gloo.

All have the same network, weights and data, and the frameworks' losses must agree. They then take
turns, and a ratio is the median over the rounds. Use it through `./run bench --scaling`.
"""

from __future__ import annotations

import argparse
import dataclasses
import math
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection, Listener, wait
from pathlib import Path
from typing import Any

import numpy as np

from argument_types import peer_and_python, positive
from contenders import MODULES, Launcher, WorkerError
from machine import processor
from measure import UPDATED_LOSS_TOLERANCE, difference
from peers import UnavailableError
from workloads import WORKLOADS, Workload

OURS = "mxweave:hybridized"
PYTORCH = ("pytorch:eager", "pytorch:channels-last", "pytorch:compiled")
TURN_SECONDS = 0.4
_WORKER = str(Path(__file__).with_name("rank_worker.py"))


class Team:
    """Processes that take each step together. `are_apart` ones exchange nothing."""

    def __init__(
        self,
        contender: str,
        workload: Workload,
        size: int,
        launcher: Launcher,
        are_apart: bool = False,
    ) -> None:
        framework, _, mode = contender.partition(":")
        self.examples = workload.input_shape[0] * size
        self.seconds: list[float] = []
        self._folder = tempfile.TemporaryDirectory()
        python = str(launcher.python(framework))
        environment = launcher.environment(framework) | {
            "BENCHMARK_RENDEZVOUS": f"{self._folder.name}/rendezvous",
            "GLOO_SOCKET_IFNAME": "lo",
        }
        with Listener(f"{self._folder.name}/socket") as listener:
            program = [_WORKER, str(listener.address)]
            if contender == OURS and not are_apart:
                commands = [[python, "-m", "mxnet", "launch", "-n", str(size), *program]]
            else:
                commands = [[python, *program]] * size
            self._processes = [
                subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, env=environment | {"RANK": str(i)}
                )
                for i, command in enumerate(commands)
            ]
            self._ranks = sorted((self._accept(listener) for _ in range(size)), key=Connection.recv)
        cores = sorted(os.sched_getaffinity(0))
        for rank, connection in enumerate(self._ranks):
            own = dataclasses.replace(workload, rank=rank, num_ranks=1 if are_apart else size)
            connection.send((cores[rank], MODULES[framework], mode, own))

    def _accept(self, listener: Any) -> Connection:
        while not wait([listener._listener._socket], timeout=1):
            if any(process.poll() is not None for process in self._processes):
                raise WorkerError("a rank ended as it started")
        return listener.accept()

    def ask(self, method: str, *arguments: object, ranks: slice = slice(None)) -> list[Any]:
        try:
            for rank in self._ranks[ranks]:
                rank.send((method, *arguments))
            return [rank.recv() for rank in self._ranks[ranks]]
        except (EOFError, OSError):
            raise WorkerError(f"a rank ended in {method}") from None

    def time(self, steps: int) -> float:
        """The seconds for each step of the slowest process."""
        self.ask("run", 1)  # The others have taken the caches since its last turn.
        return max(self.ask("run", steps))

    def first_losses(self) -> list[Any]:
        """Rank 0's. Those after the first depend on every rank's gradients."""
        self.ask("prepare")
        losses, file = [], f"{self._folder.name}/results.npz"
        for _ in range(3):
            self.ask("run", 1)
            self.ask("save_results", file, ranks=slice(1))
            with np.load(file) as saved:
                losses += saved.values()
        return losses

    def close(self) -> None:
        for rank in self._ranks:
            with suppress(OSError):
                rank.send(None)
        for process in self._processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.terminate()
        self._folder.cleanup()


class Soloist(Team):
    """One rank. It is timed on each core in turn, since cores may differ in speed."""

    def __init__(self, workload: Workload, cores: int, launcher: Launcher) -> None:
        super().__init__(OURS, workload, cores, launcher, are_apart=True)
        self.examples = workload.input_shape[0]

    def time(self, steps: int) -> float:
        seconds = []
        for core in range(len(self._ranks)):
            self.ask("run", 1, ranks=slice(core, core + 1))
            seconds += self.ask("run", steps, ranks=slice(core, core + 1))
        return statistics.mean(seconds)


def speed_over(team: Team, other: Team) -> float:
    """In examples a second."""
    ratios = (theirs / ours for ours, theirs in zip(team.seconds, other.seconds, strict=True))
    return statistics.median(ratios) * team.examples / other.examples


def times_of(team: Team) -> str:
    times = [1000 * seconds for seconds in team.seconds]
    return f"{statistics.median(times):7.1f} ms a step ({min(times):.1f} to {max(times):.1f})"


def time_in_turns(teams: list[Team], rounds: int) -> None:
    steps = {team: math.ceil(TURN_SECONDS / max(team.ask("run", 2))) for team in teams}
    for first in range(rounds):
        for position in range(len(teams)):
            team = teams[(first + position) % len(teams)]
            team.seconds.append(team.time(steps[team]))


def compare(workload: Workload, size: int, rounds: int, launcher: Launcher, peers: bool) -> None:
    batch, *rest = workload.input_shape
    batches = {"the same batch on each rank": batch, "one batch split": batch // size}
    with ExitStack() as stack:

        def start(contender: str, own_batch: int, ranks: int, are_apart: bool = False) -> Team:
            own = dataclasses.replace(workload, input_shape=(own_batch, *rest))
            return stack.enter_context(closing(Team(contender, own, ranks, launcher, are_apart)))

        alone = stack.enter_context(closing(Soloist(workload, size, launcher)))
        alone.first_losses()
        tables = {}
        for title, own_batch in batches.items():
            teams = {name: start(name, own_batch, size) for name in (OURS, *PYTORCH * peers)}
            expected = teams[OURS].first_losses()
            for name in PYTORCH * peers:
                if not difference(teams[name].first_losses(), expected) < UPDATED_LOSS_TOLERANCE:
                    raise WorkerError(f"the losses of {name} differ from ours")
            apart = teams["mxweave, exchanging nothing"] = start(OURS, own_batch, size, True)
            apart.first_losses()
            tables[f"{size} ranks, {title} ({own_batch} each)"] = teams
        time_in_turns([alone, *(t for teams in tables.values() for t in teams.values())], rounds)

    print(f"1 rank, batch {batch}:\n  {OURS:28} {times_of(alone)}")
    for title, teams in tables.items():
        print(f"{title}:")
        for name, team in teams.items():
            speed = speed_over(team, alone)
            print(f"  {name:28} {times_of(team)}  {speed:.2f} times one rank of ours")
        if peers:
            speed = min(speed_over(teams[OURS], teams[name]) for name in PYTORCH)
            print(f"  mxweave has {speed:.2f} times the speed of the fastest DDP")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench --scaling", description=__doc__)
    training = [name for name, w in WORKLOADS.items() if w.kind == "training" and not w.is_on_gpu]
    add = parser.add_argument
    add("--workload", choices=training, default="convnet", help="default: %(default)s")
    add("--ranks", type=positive, default=2, help="default: %(default)s")
    add("--rounds", type=positive, default=21, help="turns for each (default: %(default)s)")
    add("--without-peers", action="store_true", help="time only mxweave")
    add("--python", type=peer_and_python, action="append", default=[], metavar="pytorch=PATH")
    arguments = parser.parse_args()
    workload, cores = WORKLOADS[arguments.workload], len(os.sched_getaffinity(0))
    if arguments.ranks > min(cores, workload.input_shape[0]):
        parser.error(f"each of {arguments.ranks} ranks needs an example, and one of {cores} cores")
    print(f"{workload.title}, on {processor()}, median of {arguments.rounds} rounds", flush=True)
    launcher = Launcher(dict(arguments.python), threads=1)
    try:
        compare(workload, arguments.ranks, arguments.rounds, launcher, not arguments.without_peers)
    except (UnavailableError, WorkerError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
