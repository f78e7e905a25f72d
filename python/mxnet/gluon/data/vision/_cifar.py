"""Reads CIFAR's binary files: for each image, its labels and then its three planes of colour."""

from __future__ import annotations

import gzip
import posixpath
import tarfile
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray as HostArray

from .... import _files
from ....base import MXNetError

_PLANES = (3, 32, 32)
_IMAGE_BYTES = 3 * 32 * 32


def read_archive(path: str, names: Sequence[str]) -> list[bytes]:
    """Returns the members with those names, from whichever folder of the tar file has them."""
    found = {}
    try:
        with _files.open_file(path) as file, tarfile.open(fileobj=file) as archive:
            for member in archive:
                name = posixpath.basename(member.name)
                if name in names and member.isfile() and (content := archive.extractfile(member)):
                    found[name] = content.read()
            while archive.fileobj.read(1 << 20):  # At the end, gzip verifies its checksum.
                pass
    except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise MXNetError(f"{_files.shown(path)} is damaged, or is no tar file: {error}") from None
    if missing := [name for name in names if name not in found]:
        raise MXNetError(f"{_files.shown(path)} lacks {missing[0]}; it must be the binary version")
    return [found[name] for name in names]


def parse(
    content: bytes, class_counts: Sequence[int], name: str
) -> tuple[HostArray[np.uint8], HostArray[np.uint8]]:
    """Returns images of (32, 32, 3), and a label of each for every one of `class_counts`."""
    width = len(class_counts) + _IMAGE_BYTES
    if not content or len(content) % width:
        raise MXNetError(
            f"{name} is cut short, or is not CIFAR's binary version: it has {len(content)} bytes, "
            f"and each image takes {width}"
        )
    rows = np.frombuffer(content, np.uint8).reshape(-1, width)
    labels, pixels = np.split(rows, [len(class_counts)], axis=1)
    for number, column in np.argwhere(labels >= class_counts)[:1]:
        raise MXNetError(
            f"{name} is damaged: image {number} has the label {labels[number, column]}, "
            f"and there are {class_counts[column]} classes"
        )
    return pixels.reshape(-1, *_PLANES).transpose(0, 2, 3, 1), labels
