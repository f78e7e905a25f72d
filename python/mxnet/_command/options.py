"""Values that several subcommands take."""

import argparse
import re

# None stands for the batch size.
InputShape = tuple[int | None, ...]


def count(text: str) -> int:
    if not text.strip().isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"got {text!r}; expected a whole number from 1 to 2^31-1")
    return int(text)


def index(text: str) -> int:
    if not text.strip().isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"got {text!r}; expected a whole number from 0 to 2^31-1")
    return int(text)


def named_shape(text: str) -> tuple[str, InputShape]:
    """Reads `[NAME=]SHAPE`, in which N is the batch size. The name may be empty."""
    name, _, sizes = text.rpartition("=")
    words = re.split("[,x]", sizes.strip("()[] ").rstrip(","))
    return name, tuple(None if word.strip() == "N" else count(word) for word in words)
