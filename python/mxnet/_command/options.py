"""Values that several subcommands take."""

import argparse
import codecs
import contextlib
import math
import re
from collections.abc import Callable
from typing import Any

# None stands for the batch size.
InputShape = tuple[int | None, ...]


def bounded(
    kind: Callable[[str], Any], least: float, most: float, wanted: str
) -> Callable[[str], Any]:
    """An argparse type for a `kind` of number in a range. `wanted` says so in words."""

    def parse(text: str) -> Any:
        with contextlib.suppress(ValueError, ZeroDivisionError):
            if least <= (value := kind(text)) <= most:
                return value
        raise argparse.ArgumentTypeError(f"got {text!r}; expected {wanted}")

    return parse


def integer(least: int, most: int | None = None) -> Callable[[str], int]:
    if most is None:
        return bounded(int, least, math.inf, f"a whole number, {least} or more")
    return bounded(int, least, most, f"a whole number from {least} to {most}")


count = integer(1, 2**31 - 1)
index = integer(0, 2**31 - 1)


def decode_text(data: bytes) -> str:
    """The contents of a file that someone typed."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # From PowerShell.
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def named_shape(text: str) -> tuple[str, InputShape]:
    """Reads `[NAME=]SHAPE`, in which N is the batch size. The name may be empty."""
    name, _, sizes = text.rpartition("=")
    words = re.split("[,x]", sizes.strip("()[] ").rstrip(","))
    return name, tuple(None if word.strip() == "N" else count(word) for word in words)
