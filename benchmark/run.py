"""Times workloads in mxweave and its peers, and reports how they compare.

Each contender has a process of its own and the same network, weights, data and number of threads.
Their outputs must agree before anything is timed. Then they take turns, so that noise reaches all
alike. The exit status is 1 if any contender failed or disagreed.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import sys
from pathlib import Path

import chart
import report
from argument_types import peer_and_python, positive
from contenders import CONTENDERS, Launcher, framework_of
from machine import hardware
from measure import TURN_SECONDS, measure
from results import Row
from workloads import SUITES, WORKLOADS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    selection = parser.add_mutually_exclusive_group()
    selection.add_argument(
        "--suite",
        choices=SUITES,
        default="main",
        help="main (the default) has every peer; wider has other networks beside MXNet 1.9.1, "
        "among them stored models from the folder that MXWEAVE_REAL_FILES names",
    )
    selection.add_argument(
        "--gpu",
        action="store_const",
        dest="suite",
        const="gpu",
        help="the suite gpu: ResNet-50 on gpu(0) beside PyTorch, in float32 and mixed precision",
    )
    selection.add_argument(
        "--workloads", nargs="+", choices=WORKLOADS, metavar="NAME", help="of: %(choices)s"
    )
    add(
        "--contenders",
        nargs="+",
        choices=list(dict.fromkeys([*CONTENDERS, *map(framework_of, CONTENDERS)])),
        default=CONTENDERS,
        metavar="NAME",
        help="of: %(choices)s; a framework's name stands for all of its modes (default: all)",
    )
    add("--rounds", type=positive, default=5, help="turns for each contender (default: 5)")
    add("--steps", type=positive, help=f"steps in a turn (default: enough for {TURN_SECONDS} s)")
    add("--threads", type=positive, default=len(os.sched_getaffinity(0)), help="default: all cores")
    add("--profile", action="store_true", help="print our time in each operator too")
    add(
        "--output",
        type=Path,
        metavar="FOLDER",
        help="for results.md, results.json and results.svg (default: build/benchmark)",
    )
    add(
        "--python",
        type=peer_and_python,
        action="append",
        default=[],
        metavar="PEER=PATH",
        help="use this interpreter for a peer, and install nothing for it",
    )
    return parser.parse_args()


def write(folder: Path, rows: dict[str, Row], conditions: str) -> None:
    raw = {name: dataclasses.asdict(row) | {"speed": row.speed} for name, row in rows.items()}
    files = {
        "results.json": [json.dumps({"conditions": conditions, "workloads": raw}, indent=1)],
        "results.md": report.as_markdown(list(rows.values()), conditions),
        "results.svg": chart.as_svg(list(rows.values()), conditions),
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")


def main() -> None:
    arguments = parse_arguments()
    chosen = set(arguments.contenders)
    contenders = [name for name in CONTENDERS if chosen & {name, framework_of(name)}]
    build = os.environ.get("MXWEAVE_BUILD") or Path(__file__).parents[1] / "build"
    folder = arguments.output or Path(build, "benchmark")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        sys.exit(f"error: cannot make the folder {folder}: {error.strerror}")

    threads, rounds = arguments.threads, arguments.rounds
    launcher = Launcher(dict(arguments.python), threads)
    names = list(arguments.workloads or SUITES[arguments.suite])
    conditions = f"{hardware(names, threads)}, median of {rounds} rounds"
    print(f"{conditions}. The results go to {folder}", flush=True)
    rows = {}
    for name in names:
        rows[name] = measure(name, contenders, launcher, rounds, arguments.steps)
        print(*report.as_text(rows[name], arguments.profile), sep="\n", flush=True)
        write(folder, rows, conditions)  # An interrupted run keeps the rows that it finished.
    if len(rows) > 1:
        print(*report.summary(list(rows.values())), sep="\n")
    if any(entry.failure for row in rows.values() for entry in row.entries.values()):
        sys.exit("error: not every contender could be timed; the rows above say why")


if __name__ == "__main__":
    main()
