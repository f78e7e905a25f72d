"""Reading text files with a token and its vector on each line."""

from __future__ import annotations

import codecs
import io
import os
import warnings
from collections.abc import Iterator

import numpy as np
import numpy.typing as npt

from ... import _files

Vector = npt.NDArray[np.float32]


def _marked_encoding(start: bytes) -> str | None:
    marks = {
        (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
        (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
        (codecs.BOM_UTF8,): "utf-8-sig",
    }
    return next((name for prefixes, name in marks.items() if start.startswith(prefixes)), None)


def _rows(path: str, delimiter: str, encoding: str) -> Iterator[tuple[int, str, list[str]]]:
    """The number, the token and the other fields of each line that is not blank."""
    binary = _files.open_file(path)
    encoding = _marked_encoding(binary.peek(4)) or encoding
    with io.TextIOWrapper(binary, encoding) as file:
        try:
            for number, line in enumerate(file, start=1):
                # Only these: other white space, such as a no-break space, can be a token.
                line = line.rstrip(" \t\n\x1a").removesuffix(delimiter)
                if delimiter == " ":
                    token, _, rest = line.lstrip(" ").partition(" ")
                    fields = rest.split()
                else:
                    token, *fields = line.split(delimiter)
                if token or any(fields):
                    yield number, token, fields
        except UnicodeError as error:
            raise ValueError(
                f"{file.name} is not {encoding} text; name its encoding: {error}"
            ) from None


def read_vectors(path: str | os.PathLike[str], delimiter: str, encoding: str) -> dict[str, Vector]:
    """The vectors by token, in the file's order. Of a token that repeats, the first is kept.

    The file may start with word2vec's header, which has the count of vectors and their length.
    """
    path = os.path.expanduser(path)
    name = _files.shown(path)
    if not _files.is_file(path):
        raise ValueError(f"there is no file of vectors at {name}")
    vectors: dict[str, Vector] = {}
    promised, length, count = None, None, 0
    for number, token, fields in _rows(path, delimiter, encoding):
        where = f"{name}, line {number}"
        if length is None and len(fields) == 1 and token.isdecimal() and fields[0].isdecimal():
            promised, length = int(token), int(fields[0])
            continue
        length = length or len(fields)
        if not fields or len(fields) != length:
            raise AssertionError(
                f"{where}: {token[:40]!r} is followed by {len(fields)} fields separated by "
                f"{delimiter!r}; expected {length or 'some'} numbers"
            )
        try:
            vector = np.array(fields, np.float32)
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from None
        count += 1
        if vectors.setdefault(token, vector) is not vector:
            warnings.warn(f"{where}: {token!r} has a vector already, which is kept", stacklevel=2)
    if not vectors:
        raise ValueError(f"{name} has no vectors")
    if promised not in (None, count):
        warnings.warn(f"{name} has {count} vectors, but its header says {promised}", stacklevel=2)
    return vectors
