"""A shard: a file of MXNet arrays whose records can be found, read and checked one at a time.

Each record has a checksum, and the file has one for the rest of its bytes, its frame.
"""

from __future__ import annotations

import functools
import struct
import threading
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from .. import _files
from .. import ndarray as nd
from .._files import shown
from ..context import cpu
from ..ndarray import NDArray
from ..ndarray._dtypes import numpy_dtype
from ._errors import CheckpointError, blaming
from ._pieces import Span

# Bounds the memory that a save or a load needs, and what is read beyond a range that is wanted.
RECORD_BYTES = 16 << 20
PIECE_PREFIX = "piece:"
_KEPT_REMOTE_FILES = 8
_HEADER = struct.Struct("<3Q")
_COUNT = struct.Struct("<Q")


class Record(NamedTuple):
    """Where the elements from `start` to `stop` of an array are."""

    start: int
    stop: int
    file: str
    offset: int
    bytes: int
    crc32: int


class FileInfo(NamedTuple):
    """The frame is what lies before `first_record` and from `end_of_records` on."""

    bytes: int
    crc32: int
    first_record: int = 0
    end_of_records: int = 0


def _header(count: int) -> bytes:
    return _HEADER.pack(0x112, 0, count)


def _cuts(span: Span) -> list[tuple[int, int]]:
    if span.info.stype != "default":
        return [(span.start, span.stop)]
    step = RECORD_BYTES // numpy_dtype(span.info.dtype).itemsize
    return [(start, min(start + step, span.stop)) for start in range(span.start, span.stop, step)]


def _encoded(span: Span, values: NDArray) -> Iterator[tuple[int, int, bytes]]:
    for start, stop in _cuts(span):
        part = values
        if stop - start != span.info.size or values.shape != span.info.shape:
            part = values.reshape(-1)[start - span.start : stop - span.start]
        # A record names its context, and would return there.
        yield start, stop, part.as_in_context(cpu())._encode()


def checksums(span: Span, values: NDArray) -> list[int]:
    """Those of the records that `write` would make."""
    return [zlib.crc32(encoded) for _, _, encoded in _encoded(span, values)]


def write(
    folder: str, name: str, spans: dict[Span, NDArray]
) -> tuple[FileInfo, dict[Span, list[Record]]]:
    labels = [
        span.name if stop - start == span.info.size else f"{PIECE_PREFIX}{start}:{stop}:{span.name}"
        for span in spans
        for start, stop in _cuts(span)
    ]
    texts = [label.encode(errors="surrogateescape") for label in labels]
    header = _header(len(labels))
    trailer = _COUNT.pack(len(texts)) + b"".join(_COUNT.pack(len(text)) + text for text in texts)
    records: dict[Span, list[Record]] = {span: [] for span in spans}
    path = _files.join(folder, name)
    with blaming(path), _files.atomic_write(path) as file:
        file.write(header)
        for span, values in spans.items():
            for start, stop, encoded in _encoded(span, values):
                place = (name, file.tell(), len(encoded))
                records[span].append(Record(start, stop, *place, zlib.crc32(encoded)))
                file.write(encoded)
        end = file.tell()
        file.write(trailer)
    return FileInfo(end + len(trailer), zlib.crc32(header + trailer), len(header), end), records


def write_plain(folder: str, name: str, contents: bytes) -> FileInfo:
    """Writes a file without records, which is all frame."""
    path = _files.join(folder, name)
    with blaming(path), _files.atomic_write(path) as file:
        file.write(contents)
    return FileInfo(len(contents), zlib.crc32(contents))


def check_size(path: str, info: FileInfo) -> None:
    with blaming(path):
        entry = _files.find(path)
    if entry is None:
        raise CheckpointError(f"{shown(path)} is missing")
    if entry.size != info.bytes:
        fault = "is cut short" if entry.size < info.bytes else "is not the file that was saved"
        raise CheckpointError(f"{shown(path)} {fault}: it has {entry.size} bytes, not {info.bytes}")


class Folder:
    """Reads the files of a folder of shards. A file's frame is checked before its first record."""

    def __init__(self, path: str, infos: dict[str, FileInfo]) -> None:
        self.path, self.infos = path, infos
        self._checked: set[str] = set()
        self._lock = threading.Lock()
        # An open remote file reads ahead, which saves a request for each small record.
        kept = _KEPT_REMOTE_FILES if _files.is_remote(path) else 0
        self._open = functools.lru_cache(kept)(_files.Reader)

    def frame(self, name: str) -> bytearray:
        info = self.infos[name]
        check_size(_files.join(self.path, name), info)
        contents = self._read(name, 0, info.first_record)
        contents += self._read(name, info.end_of_records, info.bytes - info.end_of_records)
        self._check(name, contents, info.crc32)
        self._checked.add(name)
        return contents

    def require(self, name: str) -> None:
        if name not in self._checked:
            self.frame(name)

    def record(self, record: Record) -> bytearray:
        self.require(record.file)
        contents = self._read(record.file, record.offset, record.bytes)
        self._check(record.file, contents, record.crc32)
        return contents

    def _read(self, name: str, offset: int, count: int) -> bytearray:
        contents, path = bytearray(count), _files.join(self.path, name)
        with blaming(path), self._lock:
            self._open(path).stream.read_into(offset, contents)
        return contents

    def _check(self, name: str, contents: bytearray, crc32: int) -> None:
        if zlib.crc32(contents) != crc32:
            raise CheckpointError(
                f"{shown(_files.join(self.path, name))} is damaged, or is not the file that was "
                "saved: a checksum differs"
            )


def decode(encoded: bytes | bytearray) -> NDArray:
    match nd.load_frombuffer(b"".join((_header(1), encoded, _COUNT.pack(0)))):
        case [NDArray() as array]:
            return array
    raise CheckpointError("the record is not that of one array")
