"""What the trainers share. Most of it comes from `mxweave train`, which is one of them."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mxnet as mx
from mxnet._command.console import Failure as TrainingError
from mxnet._command.options import bounded
from mxnet._command.train.shared import Job, add_gpus, add_kv_store, check_loss, count, rate, seed

__all__ = [
    "Job",
    "TrainingError",
    "add_gpus",
    "add_kv_store",
    "add_option",
    "bounded",
    "check_loss",
    "count",
    "plain_errors",
    "rate",
    "seed",
]


def add_option(
    parser: Any, name: str, kind: Any, default: object, meaning: str, **options: Any
) -> None:
    """Adds an option to a parser or to a group of its options. Its help ends with its default."""
    shown = "" if default is None else f" (default: {default})"
    parser.add_argument(name, type=kind, default=default, help=meaning + shown, **options)


def save_json(path: str, value: object) -> None:
    with mx.util.atomic_write(path) as file:
        file.write(json.dumps(value).encode())


@contextmanager
def plain_errors(interrupted: str = "interrupted") -> Iterator[None]:
    """Ends the program with one line, not a traceback, on Ctrl-C or a problem the user can fix."""
    try:
        yield
    except (TrainingError, mx.MXNetError, OSError, MemoryError) as error:
        sys.exit(f"error: {str(error) or 'out of memory'}")
    except KeyboardInterrupt:
        print(interrupted, file=sys.stderr)
        sys.exit(130)
