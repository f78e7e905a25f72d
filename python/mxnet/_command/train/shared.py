"""What this trainer shares with those of `example/`: options, and its place in a job."""

from __future__ import annotations

import argparse
import io
import math
import sys
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from dataclasses import dataclass
from typing import Any

import mxnet as mx

from ..console import Failure
from ..options import bounded, index

KV_STORES = ("local", "device", "nccl", "dist_sync", "dist_device_sync")

count = bounded(int, 1, sys.maxsize, "a whole number above 0")
rate = bounded(float, sys.float_info.min, sys.float_info.max, "a number above 0")
seed = index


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
            raise Failure(f"{self.size} processes cannot share a batch of {batch_size} evenly")
        return batch_size // self.size

    def part(self, items: Any) -> Any:
        """This rank's items. All get as many, since all must take each step."""
        if len(items) < self.size:
            raise Failure(f"{self.size} processes cannot share {len(items)} images")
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
        raise Failure("the loss is no longer finite; try a smaller --lr")
