"""Runs one workload's contenders: starts them, compares their outputs, and times them in turns."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from contenders import Launcher, Worker, WorkerError, is_listed, is_ours, update_rule, why_not
from peers import UnavailableError
from results import Entry, Row
from workloads import WORKLOADS

TOLERANCE = 1e-3
# Losses after an update test the gradients, and drift more: Adam's first steps magnify rounding.
UPDATED_LOSS_TOLERANCE = 1e-2
# Float16 has three digits, and the frameworks round at different places.
MIXED_TOLERANCE = 2e-2
# Each tool rounds in its own places and to its own ranges.
INT8_TOLERANCE = 0.1
TURN_SECONDS = 0.15


def difference(actual: Sequence[Any], expected: Sequence[Any]) -> float:
    """Returns the largest error in any array, relative to that array's largest expected value."""
    if [array.shape for array in actual] != [array.shape for array in expected]:
        return math.inf
    errors = [
        np.abs(ours - theirs).max() / max(np.abs(theirs).max(), np.finfo(np.float32).tiny)
        for ours, theirs in zip(actual, expected, strict=True)
    ]
    return float(max(errors, default=0))


class Contest:
    """The workers of one workload. One that fails drops out, and its entry says why."""

    def __init__(self, name: str, row: Row, workers: dict[str, Worker], folder: Path) -> None:
        self._name = name
        self._workload = WORKLOADS[name]
        self._row = row
        self._workers = workers
        self._results_file = folder / "results.npz"
        self._expected: dict[tuple[int, str], tuple[str, list[Any]]] = {}

    def run(self, rounds: int, steps: int | None) -> None:
        # All have finished importing before the first is timed.
        self._each(self._greet)
        self._each(self._check)
        if steps:
            for entry in self._row.entries.values():
                entry.steps_per_round = steps
        for round_number in range(rounds):
            self._each(self._time, first=round_number)
        self._each(self._inspect)

    def _each(self, turn: Callable[[str, Worker, Entry], None], first: int = 0) -> None:
        names = [name for name in self._workers if not self._row.entries[name].failure]
        for position in range(len(names)):
            name = names[(first + position) % len(names)]
            try:
                with self._workers[name] as worker:
                    turn(name, worker, self._row.entries[name])
            except WorkerError as error:
                self._row.entries[name].failure = str(error)

    def _greet(self, name: str, worker: Worker, entry: Entry) -> None:
        entry.version = worker.ask("version")

    def _tolerance(self, step: int) -> float:
        if self._workload.is_int8:
            return INT8_TOLERANCE
        if self._workload.is_mixed:
            return MIXED_TOLERANCE
        return UPDATED_LOSS_TOLERANCE if self._workload.kind == "training" and step else TOLERANCE

    def _check(self, name: str, worker: Worker, entry: Entry) -> None:
        entry.setup_ms = worker.ask("prepare") * 1000
        is_training = self._workload.kind == "training"
        rule = update_rule(name, self._name)
        seconds = []
        for step in range(3 if is_training or rule else 2):
            seconds.append(worker.ask("run", 1))
            worker.ask("save_results", str(self._results_file))
            with np.load(self._results_file) as saved:
                results = list(saved.values())
            if not all(np.isfinite(result).all() for result in results):
                entry.failure = f"its output has NaN or infinity in step {step + 1}"
                return
            source, expected = self._expected.setdefault(
                (step, rule if step else ""), (name, results)
            )
            error = difference(results, expected)
            if error > self._tolerance(step):
                entry.failure = (
                    f"its output differs from {source}'s by {error:.2g} in step {step + 1}"
                )
                return
            entry.difference = max(entry.difference, error)
        entry.first_call_ms = seconds[0] * 1000
        pace = min(seconds)
        if pace < TURN_SECONDS / 2:  # Short steps are slower at first.
            pace = worker.ask("run", math.ceil(TURN_SECONDS / 2 / pace))
        entry.steps_per_round = math.ceil(TURN_SECONDS / pace)

    def _time(self, name: str, worker: Worker, entry: Entry) -> None:
        if entry.steps_per_round > 2:
            worker.ask("run", 1)  # The others have taken the caches since its last turn.
        entry.rounds_ms.append(worker.ask("run", entry.steps_per_round) * 1000)

    def _inspect(self, name: str, worker: Worker, entry: Entry) -> None:
        entry.peak_bytes, entry.extra_bytes = worker.ask("memory")
        if is_ours(name) and (self._workload.network or self._workload.sparse):
            steps = min(entry.steps_per_round, 10)
            totals = sorted(worker.ask("profile", steps).items(), key=lambda item: -item[1][1])
            entry.operators = {key: (calls / steps, ms / steps) for key, (calls, ms) in totals}


def measure(
    name: str, contenders: Sequence[str], launcher: Launcher, rounds: int, steps: int | None
) -> Row:
    workload = WORKLOADS[name]
    listed = (contender for contender in contenders if is_listed(contender, name))
    entries = {contender: Entry(why_not(contender, name)) for contender in listed}
    targets = {workload.target_peer: workload.target}
    if workload.second_target:
        speed, peer = workload.second_target
        targets[peer] = speed
    row = Row(workload.title, targets, entries)
    with ExitStack() as stack:
        workers = {}
        for contender, entry in entries.items():
            try:
                if not entry.not_applicable:
                    workers[contender] = stack.enter_context(
                        closing(launcher.start(contender, name))
                    )
            except UnavailableError as error:
                entry.failure = str(error)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        Contest(name, row, workers, folder).run(rounds, steps)
    return row
