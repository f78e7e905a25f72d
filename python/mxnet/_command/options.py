"""Values that several subcommands take."""

import argparse
import codecs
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


def decode_text(data: bytes) -> str:
    """The contents of a file that someone typed."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # From PowerShell.
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def named_shape(text: str) -> tuple[str, InputShape]:
    """Reads `[NAME=]SHAPE`, in which N is the batch size. The name may be empty."""
    name, _, sizes = text.rpartition("=")
    words = re.split("[,x]", sizes.strip("()[] ").rstrip(","))
    return name, tuple(None if word.strip() == "N" else count(word) for word in words)
