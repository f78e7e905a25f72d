"""Runs one workload in one framework: `worker.py FRAMEWORK MODE WORKLOAD`.

Each line of input is a number of steps, and is answered with a line of JSON.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
import time

from workloads import WORKLOADS


def main() -> None:
    framework_name, mode, workload = sys.argv[1:]
    # Whatever a framework prints must stay out of the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    framework = importlib.import_module(f"frameworks.{framework_name}")
    training = framework.Training(WORKLOADS[workload], mode)
    for line in sys.stdin:
        start = time.perf_counter()
        for _ in range(int(line)):
            training.step()
        loss = training.finish()
        answer = {"seconds": time.perf_counter() - start, "loss": loss}
        print(json.dumps(answer | {"version": framework.VERSION}), file=answers, flush=True)


if __name__ == "__main__":
    main()
