"""The kinds of argument that the benchmarks share."""

import argparse
from pathlib import Path

import peers


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, got {text!r}")
    return int(text)


def peer_and_python(text: str) -> tuple[str, Path]:
    peer, _, python = text.partition("=")
    if peer not in peers.NAMES or not Path(python).is_file():
        names = " or ".join(peers.NAMES)
        raise argparse.ArgumentTypeError(f"expected {names}, '=' and an interpreter; got {text!r}")
    return peer, Path(python).absolute()
