"""What the trainers share: types for their arguments, and how they report a problem."""

from __future__ import annotations

import argparse
import io
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from typing import Any

import mxnet as mx

KV_STORES = ("local", "device", "nccl", "dist_sync", "dist_device_sync")


class TrainingError(Exception):
    """A problem that the user can fix, and that needs no traceback."""


def bounded(kind: type, lowest: float, highest: float, wanted: str) -> Callable[[str], float]:
    """Returns an argparse type for a `kind` of number in a range. `wanted` says so in words."""

    def parse(text: str) -> float:
        try:
            if lowest <= (value := kind(text)) <= highest:
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected {wanted}, got {text!r}")

    return parse


count = bounded(int, 1, sys.maxsize, "a whole number above 0")
rate = bounded(float, sys.float_info.min, sys.float_info.max, "a number above 0")
seed = bounded(int, 0, 2**31 - 1, f"a whole number from 0 to {2**31 - 1}")


def add_option(
    parser: Any, name: str, kind: Any, default: object, meaning: str, **options: Any
) -> None:
    """Adds an option to a parser or to a group of its options. Its help ends with its default."""
    shown = "" if default is None else f" (default: {default})"
    parser.add_argument(name, type=kind, default=default, help=meaning + shown, **options)


def add_gpus(parser: argparse.ArgumentParser, several: bool = False) -> None:
    """Adds --gpus. It gives the list `contexts`, which without it holds the CPU."""

    def parse(text: str) -> list[mx.Context]:
        numbers = [word.strip() for word in text.split(",")]
        if not all(word.isdecimal() for word in numbers):
            raise argparse.ArgumentTypeError(f"expected numbers such as 0 or 0,1, got {text!r}")
        if len(set(map(int, numbers))) < len(numbers):
            raise argparse.ArgumentTypeError(f"{text!r} names a GPU twice")
        if len(numbers) > 1 and not several:
            raise argparse.ArgumentTypeError(f"this trainer uses one GPU, got {text!r}")
        contexts = [mx.gpu(int(word)) for word in numbers]
        try:
            for context in contexts:
                mx.nd.empty(1, context)
        except mx.MXNetError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        return contexts

    meaning = "the GPUs that share each batch, such as 0,1" if several else "the GPU's number"
    parser.add_argument(
        "--gpus",
        dest="contexts",
        type=parse,
        default=[mx.cpu()],
        metavar="NUMBERS" if several else "NUMBER",
        help=f"{meaning}, in place of the CPU",
    )


@dataclass(frozen=True)
class Job:
    """This process's place among those that share each batch."""

    kvstore: str = "device"
    rank: int = 0
    size: int = 1

    def share_of(self, batch_size: int) -> int:
        if batch_size % self.size:
            raise TrainingError(
                f"{self.size} processes cannot share a batch of {batch_size} evenly"
            )
        return batch_size // self.size

    def part(self, items: Any) -> Any:
        """This rank's items. All get as many, since all must take each step."""
        if len(items) < self.size:
            raise TrainingError(f"{self.size} processes cannot share {len(items)} images")
        return items[self.rank : len(items) - len(items) % self.size : self.size]

    def with_one_voice(self) -> AbstractContextManager[Any]:
        """Lets only rank 0 print."""
        return redirect_stdout(io.StringIO()) if self.rank else nullcontext()


def add_kv_store(parser: argparse.ArgumentParser) -> None:
    """Adds --kv-store, which gives `job`."""

    def parse(name: str) -> Job:
        if name not in KV_STORES:
            raise argparse.ArgumentTypeError(f"expected {', '.join(KV_STORES)}, got {name!r}")
        try:
            store = mx.kv.create(name)
        except mx.MXNetError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        return Job(name, store.rank, store.num_workers)

    parser.add_argument(
        "--kv-store",
        dest="job",
        type=parse,
        default=Job(),
        metavar="NAME",
        help="what sums the gradients; with dist_sync, the processes of `mxweave launch` share "
        "each batch (default: device)",
    )


def check_loss(loss: float) -> None:
    """Stops a run that has diverged."""
    if not math.isfinite(loss):
        raise TrainingError("the loss is no longer finite; try a smaller --lr")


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
