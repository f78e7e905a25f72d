"""Reads IDX files, the format of MNIST: a type code, big-endian axis lengths, then the values."""

from __future__ import annotations

import gzip
import io
import math
import struct
import zlib

import numpy as np
from numpy.typing import NDArray as HostArray

from .... import _files
from ....base import MXNetError

_GZIP_MAGIC = b"\x1f\x8b"
_UNSIGNED_BYTES_MAGIC = b"\x00\x00\x08"
_CHUNK_BYTES = 1 << 20


def read_idx(path: str, ndim: int) -> HostArray[np.uint8]:
    """Returns the array of bytes with `ndim` axes in `path`, which may be gzipped."""
    name = _files.shown(path)
    with _files.open_file(path) as file:
        # Browsers unpack files without renaming them, so the name proves nothing.
        packed = file.peek().startswith(_GZIP_MAGIC)
        try:
            return _parse(gzip.GzipFile(fileobj=file) if packed else file, ndim)
        except EOFError as error:
            raise MXNetError(f"{name} is cut short: {error}") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise MXNetError(f"{name} is damaged: {error}") from None
        except ValueError as error:
            raise MXNetError(f"{name} is not the expected IDX file: {error}") from None


def _parse(stream: io.BufferedIOBase, ndim: int) -> HostArray[np.uint8]:
    expected = _UNSIGNED_BYTES_MAGIC + bytes([ndim])
    magic = bytes(_read_exactly(stream, len(expected), "header"))
    if magic != expected:
        raise ValueError(f"it starts with {magic!r}, and bytes in {ndim} axes with {expected!r}")
    shape = struct.unpack(f">{ndim}I", _read_exactly(stream, 4 * ndim, "shape"))
    values = _read_exactly(stream, math.prod(shape), f"values for the shape {shape}")
    if stream.read(1):  # Reaching the end also makes gzip verify its checksum.
        raise ValueError(f"it holds more values than its shape {shape} has room for")
    return np.frombuffer(values, np.uint8).reshape(shape)


def _read_exactly(stream: io.BufferedIOBase, size: int, what: str) -> bytearray:
    """Reads in pieces, so that a wrong `size` allocates no more than the file holds."""
    content = bytearray()
    while len(content) < size:
        piece = stream.read(min(size - len(content), _CHUNK_BYTES))
        if not piece:
            raise EOFError(f"it has {len(content)} of the {size} bytes of {what}")
        content += piece
    return content
