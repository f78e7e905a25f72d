"""Files, wherever they are: a path is local, s3://BUCKET/KEY or, for reading, http(s)://.

A failure is the OSError that a local file would give, such as FileNotFoundError.
"""

import contextlib
import io
import os
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple, cast

from . import _core

AnyPath = str | bytes | os.PathLike[str]

_GATHERED_BYTES = 1 << 16


def is_remote(path: AnyPath) -> bool:
    return _core.is_remote(os.fsencode(path))


def path_text(path: AnyPath) -> str:
    """`path` as a string, with the slash that pathlib drops from an address put back."""
    return os.fsdecode(_core.normal_path(os.fsencode(path)))


def shown(path: AnyPath) -> str:
    """`path` for a message: without the password or the query of an address."""
    return _core.hide_secrets(os.fsencode(path_text(path))).decode(errors="backslashreplace")


def join(folder: AnyPath, *names: str) -> str:
    return os.path.join(path_text(folder), *names)


class Entry(NamedTuple):
    path: str  # Whole, so that it can be opened.
    size: int
    is_folder: bool

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


def _entry(path: bytes, size: int, is_folder: bool) -> Entry:
    return Entry(os.fsdecode(path), size, is_folder)


def find(path: AnyPath) -> Entry | None:
    """The file or folder at `path`, if there is one. A folder in S3 is a prefix of some key."""
    found = _core.find_file(os.fsencode(path))
    return _entry(*found) if found else None


def exists(path: AnyPath) -> bool:
    return find(path) is not None


def is_file(path: AnyPath) -> bool:
    return (entry := find(path)) is not None and not entry.is_folder


def is_folder(path: AnyPath) -> bool:
    return (entry := find(path)) is not None and entry.is_folder


def list_folder(path: AnyPath) -> list[Entry]:
    """What lies directly in a folder, in order of name."""
    return [_entry(*found) for found in _core.list_folder(os.fsencode(path))]


def make_folder(path: AnyPath) -> None:
    """Makes a local folder and those above it. S3 needs none."""
    if not is_remote(path):
        os.makedirs(path_text(path) or ".", exist_ok=True)


def remove(path: AnyPath) -> None:
    """Removes a file, if it is there."""
    _core.remove_file(os.fsencode(path))


class Reader(io.RawIOBase):
    """What `open_file` buffers. `stream` is for the functions of `_core` that read."""

    def __init__(self, path: AnyPath) -> None:
        self.name = shown(path)
        self.stream = _core.InputStream(os.fsencode(path))
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self.stream.size)[whence]
        if position < 0:
            raise OSError(f"{self.name}: cannot seek to byte {position}")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        count: int = self.stream.read_into(self._position, buffer)
        self._position += count
        return count

    def readall(self) -> bytes:
        return self.read(max(self.stream.size - self._position, 0)) or b""

    def close(self) -> None:
        super().close()
        self.stream = None


def open_file(path: AnyPath) -> io.BufferedReader:
    """Opens a binary file that can seek. After a fork, both processes may go on reading it."""
    return io.BufferedReader(Reader(path))


def read_bytes(path: AnyPath) -> bytes:
    with open_file(path) as file:
        return file.read()


class _Writer(io.BufferedIOBase):
    def __init__(self, path: AnyPath) -> None:
        self.name = shown(path)
        self._stream = _core.OutputStream(os.fsencode(path))
        self._lock = threading.Lock()
        self._pending = bytearray()
        self._position = 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        if self.closed:
            raise ValueError(f"{self.name} is closed")
        count = memoryview(data).nbytes
        with self._lock:
            # Small writes are gathered, since each call below gives other threads a turn.
            if len(self._pending) + count > _GATHERED_BYTES:
                self._pass_on()
            if count > _GATHERED_BYTES:
                self._stream.write(data)
            else:
                self._pending += memoryview(data)
            self._position += count
        return count

    def _pass_on(self) -> None:
        pending, self._pending = self._pending, bytearray()
        self._stream.write(pending)

    def commit(self) -> None:
        with self._lock:
            self._pass_on()
            self._stream.commit()

    def release(self) -> None:
        """Discards whatever was not committed."""
        with self._lock:
            self._stream.close()
        self.close()


@contextlib.contextmanager
def atomic_write(path: AnyPath) -> Iterator[BinaryIO]:
    """Opens a binary file that takes the place of `path` only once it is whole. It cannot seek."""
    file = _Writer(path)
    try:
        yield cast(BinaryIO, file)
        file.commit()
    finally:
        file.release()


@contextlib.contextmanager
def save_together() -> Iterator[None]:
    """Holds back the local files that this thread saves, until all of them are whole.

    They take their names as the block ends, in the order of saving. After an error, none does.
    """
    group = _core.SaveGroup()
    try:
        yield
        group.commit()
    finally:
        group.discard()
