"""The open files behind `mx.recordio`."""

import contextlib
import os
import shutil
import stat
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Protocol

from .. import _core, _files
from ..base import MXNetError

_FRESH_SECONDS = 2
_PATIENCE_SECONDS = 0.2
_RETRIES_WHILE_GROWING = 100

_uploads: "weakref.WeakValueDictionary[str, _Upload]" = weakref.WeakValueDictionary()


@contextlib.contextmanager
def _naming(path: str, action: str) -> Iterator[None]:
    """MXNet reports a RecordIO file that it cannot use as an MXNetError."""
    try:
        yield
    except OSError as error:
        cause = (error.strerror or str(error)).removeprefix(f"cannot {action}: ")
        raise MXNetError(f"{_files.shown(path)}: cannot {action}: {cause}") from error


def require_stored(path: str) -> None:
    if (upload := _uploads.get(path)) is not None and upload.is_open_here():
        raise MXNetError(
            f"{_files.shown(path)}: it is still being written, and S3 shows a file only once it "
            "is whole; close the writer first"
        )


def require_writable(path: str) -> None:
    """Finds most reasons why a local file cannot be written, without touching it."""
    if _files.is_remote(path):
        return
    with _naming(path, "write"):
        if not os.path.exists(path):
            os.stat(os.path.dirname(path) or ".")
        elif os.path.isfile(path) or os.path.isdir(path):
            os.close(os.open(path, os.O_WRONLY))


class _Descriptor:
    """An open file that, unlike Python's own, may be dropped without a warning."""

    def __init__(self, number: int) -> None:
        self.number = number

    # The function is bound early, since modules may be gone when the interpreter drops this.
    def close(self, close_number: Callable[[int], None] = os.close) -> None:
        number, self.number = self.number, -1
        if number >= 0:
            close_number(number)

    __del__ = close


class Source:
    """Reads records at any offset, for any number of threads, before and after a fork.

    A call borrows a reader that nobody else is using, so there is no lock for a fork to leave held.
    """

    def __init__(self, path: str) -> None:
        self._name = self._path = path
        self._file: _Descriptor | None = None
        if _files.is_remote(path):
            require_stored(path)
        else:
            self._hold_local_file()
        self._idle = [self._open_reader()]
        self.first_size: int = self._idle[0].size

    def _hold_local_file(self) -> None:
        """Makes later readers find this very file, even if it is moved or replaced."""
        with _naming(self._name, "read"), open(self._name, "rb") as file:
            if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                self._file = _Descriptor(os.dup(file.fileno()))
            else:  # A pipe can be read only once.
                with tempfile.TemporaryFile() as copy:
                    shutil.copyfileobj(file, copy)
                    self._file = _Descriptor(os.dup(copy.fileno()))
        link = f"/proc/self/fd/{self._file.number}"
        self._path = link if os.path.exists(link) else os.path.abspath(self._name)

    def _open_reader(self) -> _core.RecordReader:
        return _core.RecordReader(os.fsencode(self._path), os.fsencode(self._name))

    def _borrow_reader(self) -> _core.RecordReader:
        try:
            return self._idle.pop()
        except IndexError:
            reader = self._open_reader()
        if self._file is None and reader.size != self.first_size:
            raise MXNetError(f"{_files.shown(self._name)}: it was replaced while it was being read")
        return reader

    def _has_grown(self, reader: _core.RecordReader) -> bool:
        return self._file is not None and os.fstat(self._file.number).st_size > reader.size

    def _is_being_written(self, reader: _core.RecordReader) -> bool:
        """A record that is half written looks cut short, so a fresh file is given a moment."""
        if self._file is None:
            return False
        is_fresh = abs(time.time() - os.fstat(self._file.number).st_mtime) < _FRESH_SECONDS
        deadline = time.monotonic() + (_PATIENCE_SECONDS if is_fresh else 0)
        while not self._has_grown(reader):
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.002)
        return True

    def is_still_at_its_path(self) -> bool:
        """Whether the path names the local file that was opened."""
        try:
            return self._file is not None and os.path.samestat(
                os.fstat(self._file.number), os.stat(self._name)
            )
        except OSError:
            return False

    def read(self, offset: int, may_end: bool) -> tuple[bytes | None, int]:
        """The record and the next offset. Where `may_end`, the file's end gives None."""
        reader = self._borrow_reader()
        retries = _RETRIES_WHILE_GROWING
        try:
            while True:
                if may_end and offset == reader.size:
                    if not self._has_grown(reader):
                        return None, offset
                else:
                    try:
                        return reader.read(offset)
                    except MXNetError:
                        retries -= 1
                        if retries < 0 or not self._is_being_written(reader):
                            raise
                reader = self._open_reader()
        finally:
            self._idle.append(reader)

    def find_end_of_damage(self, offset: int) -> int | None:
        """Where reading can go on, or None if the record at `offset` is sound."""
        reader = self._borrow_reader()
        try:
            return reader.find_end_of_damage(offset)
        finally:
            self._idle.append(reader)


class Sink(Protocol):
    def append(self, data: bytes) -> int:
        """Returns the offset at which `data` begins."""

    def take_back(self, start: int) -> None:
        """Removes what was appended last, at `start`, where that can be done."""

    def tell(self) -> int: ...

    def close(self) -> None: ...

    def abandon(self) -> None:
        """Closes the file, and leaves the old one in its place where that can still be done."""


class _LocalFile:
    """Keeps nothing back, so readers see each record at once, however the program ends."""

    def __init__(self, path: str, resumes: bool) -> None:
        self._path = path
        flags = os.O_WRONLY | os.O_APPEND | (0 if resumes else os.O_CREAT | os.O_TRUNC)
        with _naming(path, "write"):
            self._file = _Descriptor(os.open(path, flags, 0o666))
        status = os.fstat(self._file.number)
        self._is_regular = stat.S_ISREG(status.st_mode)
        self._end = status.st_size if self._is_regular else 0

    def append(self, data: bytes) -> int:
        written = 0
        try:
            while written < len(data):
                written += os.write(self._file.number, memoryview(data)[written:])
        except OSError:
            with _naming(self._path, "write"):
                if written and self._is_regular:  # The file stays a row of whole records.
                    os.ftruncate(self._file.number, self._position() - written)
                raise
        self._end = self._position() if self._is_regular else self._end + written
        return self._end - written

    def take_back(self, start: int) -> None:
        # Unless a copy of the writer has added more since.
        if self._is_regular and os.fstat(self._file.number).st_size == self._end:
            os.ftruncate(self._file.number, start)
            self._end = start

    def _position(self) -> int:
        # Asked for and not counted, since copies of a pickled writer may all be appending.
        return os.lseek(self._file.number, 0, os.SEEK_CUR)

    def tell(self) -> int:
        return self._end

    def close(self) -> None:
        with _naming(self._path, "write"):
            self._file.close()

    def abandon(self) -> None:
        self.close()


class _Upload:
    """Completes when it is closed or dropped, or when the process that opened it exits."""

    def __init__(self, path: str) -> None:
        # Unlike atexit, this also runs as a worker of multiprocessing ends, and never in a fork.
        from multiprocessing.util import Finalize

        self._path = path
        self._pid = os.getpid()
        self._stack = contextlib.ExitStack()
        with _naming(path, "write"):
            self._file = self._stack.enter_context(_files.atomic_write(path))
        self._complete = Finalize(self, self._stack.close, exitpriority=0)
        _uploads[path] = self

    def is_open_here(self) -> bool:
        return self._pid == os.getpid() and self._complete.still_active()

    def append(self, data: bytes) -> int:
        start = self._file.tell()
        with _naming(self._path, "write"):
            self._file.write(data)
        return start

    def take_back(self, start: int) -> None:
        """An upload cannot."""

    def tell(self) -> int:
        return self._file.tell()

    def close(self) -> None:
        with _naming(self._path, "write"):
            self._complete()

    def abandon(self) -> None:
        self._complete.cancel()
        self._stack.__exit__(MXNetError, MXNetError("abandoned"), None)


def open_sink(path: str, resumes: bool = False) -> Sink:
    """Starts a new file, or, where `resumes`, goes on at the end of a local one."""
    return _Upload(path) if _files.is_remote(path) else _LocalFile(path, resumes)
