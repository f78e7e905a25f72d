"""Train a convnet on Fashion-MNIST, export it, and test the exported copy.

mxweave train --epochs 5 --output fashion
mxweave launch -n 2 mxweave train --kv-store dist_sync
"""

import argparse
import signal
from pathlib import Path

from ..console import tell
from .settings import DTYPES, MODES, Settings
from .shared import add_gpus, add_kv_store, count, rate, seed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--mode",
        choices=MODES,
        default="hybrid",
        help="run operator by operator, as a hybridized block, or as a bound symbol "
        "(default: hybrid)",
    )
    add(
        "--dtype",
        choices=DTYPES,
        help="of convolutions and dense layers; the weights stay float32 "
        f"(default: {Settings.dtype})",
    )
    add("--epochs", type=count, help=f"passes over the data, in all (default: {Settings.epochs})")
    add("--batch-size", type=count, help=f"images in a step (default: {Settings.batch_size})")
    add("--lr", type=rate, help=f"Adam's first rate, which decays to 0 (default: {Settings.lr})")
    add("--seed", type=seed, help=f"fixes the weights and the order (default: {Settings.seed})")
    add(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="where the four IDX files are (default: Debian's copy, or else a download)",
    )
    add(
        "--output",
        type=Path,
        metavar="FOLDER",
        default=Path("output"),
        help="where the checkpoint and the exported model go (default: output)",
    )
    add(
        "--resume",
        action="store_true",
        help="go on from the last finished epoch in --output; that run's settings are the defaults",
    )
    add_gpus(parser)
    add_kv_store(parser)


def run(arguments: argparse.Namespace) -> int:
    from .loop import train_and_test  # It loads Gluon, which `mxweave --help` can do without.

    try:
        with arguments.job.with_one_voice():
            train_and_test(arguments)
    except KeyboardInterrupt:
        tell("interrupted; --resume goes on from the last finished epoch")
        return 128 + signal.SIGINT
    return 0
