"""RecordIO: many records of bytes in one file, and the header that gives an image its labels."""

import collections
import errno
import numbers
import os
import struct
import threading
import warnings
import weakref
from collections.abc import Callable
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray as NumpyArray

from .. import _core, _files
from ..base import MXNetError
from ..ndarray import NDArray
from . import _pixels, _streams

_Bytes = bytes | bytearray | memoryview

_opened: "weakref.WeakSet[MXRecordIO]" = weakref.WeakSet()


def _restart_after_fork() -> None:
    for file in _opened:
        file._lock = threading.RLock()  # The thread that held it may not exist here.
        file._offset = 0


os.register_at_fork(after_in_child=_restart_after_fork)


class MXRecordIO:
    """Reads (`flag="r"`) or writes (`flag="w"`) the records of a file in order.

    A local file has each record as soon as `write` returns. One in S3 appears when the writer is
    closed or dropped, or its process exits. Threads may share a reader or a writer. In a forked
    process, and in a pickled copy, a reader starts again from the first record.
    """

    def __init__(self, uri: _files.AnyPath, flag: str) -> None:
        self.uri = _files.path_text(uri)
        self.flag = flag
        self.pid: int | None = None
        self.is_open = False
        self._start_closed()
        self.open()

    def _start_closed(self) -> None:
        self._lock = threading.RLock()
        self._offset = 0
        self._source: _streams.Source | None = None
        self._sink: _streams.Sink | None = None
        self._resumes = False

    def open(self) -> None:
        """Starts from the beginning. For a writer, that empties the file."""
        if self.flag not in ("r", "w"):
            raise ValueError(f"Invalid flag {self.flag}: expected 'r' or 'w'")
        with self._lock:
            self._close_files()
            self.writable = self.flag == "w"
            try:
                self._open_files()
            except BaseException:
                self._close_files()
                raise
            self._offset = 0
            self.pid = os.getpid()
            self.is_open = True
            _opened.add(self)

    def _open_files(self) -> None:
        if self.writable:
            self._sink = _streams.open_sink(self.uri, self._resumes)
        else:
            self._source = _streams.Source(self.uri)

    def _close_files(self) -> None:
        sink, self._sink, self._source = self._sink, None, None
        self.is_open = False
        self.pid = None
        if sink is not None:
            sink.close()

    def close(self) -> None:
        """Lets go of the files, and completes any upload. Closing again does nothing."""
        with self._lock:
            self._close_files()

    def reset(self) -> None:
        """Closes the file and opens it again."""
        self.close()
        self.open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if getattr(self, "_sink", None) is not None:
            self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A writer is closed, as in MXNet, and its copy goes on where it stopped."""
        is_writing = self._sink is not None
        if is_writing and any(map(_files.is_remote, self._paths())):
            raise TypeError(
                f"{_files.shown(self.uri)}: cannot pickle an open writer, since no other process "
                "can add to its upload"
            )
        state = {name: value for name, value in vars(self).items() if name not in _NOT_PICKLED}
        if is_writing:
            self.close()
        return state | {"pid": None}

    def __setstate__(self, d: dict[str, Any]) -> None:
        vars(self).update(d)
        self._start_closed()
        if self.is_open:
            self._resumes = True
            self.open()
            self._resumes = False

    def _paths(self) -> list[str]:
        return [self.uri]

    def _refuse(self, action: str) -> Exception:
        if not self.is_open:
            return MXNetError(f"{_files.shown(self.uri)}: cannot {action}: it is closed")
        # The type is the one that MXNet raises.
        return AssertionError(
            f"{_files.shown(self.uri)}: cannot {action}: it was opened with the flag {self.flag!r}"
        )

    def _reading(self) -> _streams.Source:
        if (source := self._source) is None:
            raise self._refuse("read")
        return source

    def _writing(self) -> _streams.Sink:
        if self._sink is None:
            raise self._refuse("write")
        if self.pid != os.getpid():
            raise RuntimeError(
                f"{_files.shown(self.uri)}: only the process that opened it may write to it; "
                "send the records to that process, or give each one a file of its own"
            )
        return self._sink

    def write(self, buf: _Bytes) -> None:
        """Adds a record, which must be under 512 MiB."""
        encoded = _core.encode_record(buf)
        with self._lock:
            self._offset = self._writing().append(encoded)

    def read(self) -> bytes | None:
        """The next record, or None at the end. A damaged one raises MXNetError."""
        with self._lock:
            record, self._offset = self._reading().read(self._offset, may_end=True)
        return record

    def _skip_damaged(self) -> bool:
        """Moves past the next record if it is damaged, and tells whether it was."""
        with self._lock:
            end = self._reading().find_end_of_damage(self._offset)
            if end is not None:
                self._offset = end
        return end is not None


_NOT_PICKLED = {"_lock", "_offset", "_source", "_sink", "_resumes", "_index_sink", "_index_size"}


class MXIndexedRecordIO(MXRecordIO):
    """A RecordIO file with an index, in the text file `idx_path`, from keys to records.

    `keys` lists the keys in the index's order, and `idx` maps each to its record's offset.
    """

    def __init__(
        self,
        idx_path: _files.AnyPath,
        uri: _files.AnyPath,
        flag: str,
        key_type: Callable[[Any], Any] = int,
    ) -> None:
        self.idx_path = _files.path_text(idx_path)
        self.idx: dict[Any, int] = {}
        self.keys: list[Any] = []
        self.key_type = key_type
        super().__init__(uri, flag)

    def _start_closed(self) -> None:
        super()._start_closed()
        self._index_sink: _streams.Sink | None = None
        self._index_size = 0

    def _paths(self) -> list[str]:
        return [self.uri, self.idx_path]

    def _open_files(self) -> None:
        if not self.writable:
            super()._open_files()
            _streams.require_stored(self.idx_path)
            self._read_index()
            if not self.keys and self._reading().first_size:
                message = f"{_files.shown(self.idx_path)} is empty, but its RecordIO file is not"
                warnings.warn(message, stacklevel=5)
            return
        if os.path.abspath(self.idx_path) == os.path.abspath(self.uri):
            raise ValueError(f"{_files.shown(self.uri)}: the index needs a file of its own")
        # Before either is opened, so that a mistake in one path does not empty the other file.
        for path in self._paths():
            _streams.require_writable(path)
        super()._open_files()
        self._index_sink = _streams.open_sink(self.idx_path, self._resumes)
        if not self._resumes:
            self.idx, self.keys = {}, []

    def _close_files(self) -> None:
        index_sink, self._index_sink = self._index_sink, None
        try:
            super()._close_files()
        except BaseException:
            if index_sink is not None:  # An index must not stand beside another file's records.
                index_sink.abandon()
            raise
        if index_sink is not None:
            index_sink.close()

    def _read_index(self) -> None:
        entry = _files.find(self.idx_path)
        if entry is None:
            raise FileNotFoundError(
                errno.ENOENT, os.strerror(errno.ENOENT), _files.shown(self.idx_path)
            )
        self.keys, self.idx = _core.read_record_index(os.fsencode(self.idx_path), self.key_type)
        self._index_size = entry.size

    def _offset_of(self, key: Any) -> int:
        source = self._reading()
        if key not in self.idx and not _files.is_remote(self.idx_path):
            with self._lock:  # A writer may have added it since.
                entry = _files.find(self.idx_path)
                if entry and entry.size > self._index_size and source.is_still_at_its_path():
                    self._read_index()
        return self.idx[key]

    def seek(self, idx: Any) -> None:
        """Makes the record with the key `idx` the next that `read` gives."""
        self._offset = self._offset_of(idx)

    def tell(self) -> int:
        """The offset of the next record to be written or read."""
        with self._lock:
            return self._writing().tell() if self._source is None else self._offset

    def read_idx(self, idx: Any) -> bytes:
        """The record with the key `idx`. Threads that share a reader do this side by side."""
        if type(self).read is not MXRecordIO.read:  # A subclass expects to see every record.
            with self._lock:
                self.seek(idx)
                return cast(bytes, self.read())
        record, self._offset = self._reading().read(self._offset_of(idx), may_end=False)
        return cast(bytes, record)

    def write_idx(self, idx: Any, buf: _Bytes) -> None:
        """Adds a record under the key `key_type(idx)`."""
        key = self.key_type(idx)
        text = str(key)
        if not text or any(letter in text for letter in "\t\r\n"):
            raise ValueError(f"a key cannot be empty, or hold a tab or a line break; got {key!r}")
        encoded_key = text.encode(errors="surrogateescape")
        with self._lock:
            self.write(buf)
            offset = self._offset
            line = b"%s\t%d\n" % (encoded_key, offset)
            try:
                cast(_streams.Sink, self._index_sink).append(line)
            except MXNetError:  # Otherwise a second try would store the record twice.
                self._writing().take_back(offset)
                raise
            self.idx[key] = offset
            self.keys.append(key)


IRHeader = collections.namedtuple("HEADER", ["flag", "label", "id", "id2"])  # type: ignore[name-match]
IRHeader.__doc__ = """The start of an image's record.

`label` is a number or an array of them. `pack` sets `flag` to that array's size, or to 0.
"""
HEADER = IRHeader  # Where pickle looks for it.

_IR_FORMAT = "<IfQQ"
_IR_SIZE = struct.calcsize(_IR_FORMAT)


def pack(header: IRHeader | tuple[Any, Any, Any, Any], s: _Bytes) -> bytes:
    """A record of `header`, its labels as float32, and the bytes `s`."""
    _, label, id1, id2 = header
    if label is None:
        raise TypeError("pack: the label must be a number or an array of numbers; got None")
    if isinstance(label, numbers.Number):
        return b"".join((struct.pack(_IR_FORMAT, 0, label, id1, id2), s))
    labels = np.asarray(label.asnumpy() if isinstance(label, NDArray) else label, "<f4")
    return b"".join((struct.pack(_IR_FORMAT, labels.size, 0, id1, id2), labels.tobytes(), s))


def unpack(s: bytes) -> tuple[IRHeader, bytes]:
    """The header of a record that `pack` made, and the bytes after it."""
    if len(s) < _IR_SIZE:
        raise struct.error(
            f"unpack: the record has {len(s)} bytes, and the header alone takes {_IR_SIZE}"
        )
    count, label, id1, id2 = struct.unpack_from(_IR_FORMAT, s)
    end = _IR_SIZE + 4 * count
    if end > len(s):
        raise ValueError(
            f"unpack: the header claims {count} labels, but only {len(s) - _IR_SIZE} bytes follow"
        )
    if count:
        label = np.frombuffer(s, "<f4", count, _IR_SIZE).copy()
    return IRHeader(count, label, id1, id2), s[end:]


def pack_img(
    header: IRHeader | tuple[Any, Any, Any, Any],
    img: NumpyArray[Any] | NDArray,
    quality: int = 95,
    img_fmt: str = ".jpg",
) -> bytes:
    """A record of `header` and an image, whose channels are in BGR order.

    `quality` is 0 to 100 for ".jpg". For ".png" it is the level of compression, up to 9.
    """
    pixels = img.asnumpy() if isinstance(img, NDArray) else np.asarray(img)
    return pack(header, _pixels.encode(pixels, img_fmt, quality))


def unpack_img(s: bytes, iscolor: int = -1) -> tuple[IRHeader, NumpyArray[Any]]:
    """The header of a record and its image, in BGR order. A grey image has two axes.

    `iscolor` is 1 for colour or 0 for grey, both turned upright by any EXIF orientation, or -1 for
    the image as it is stored.
    """
    header, encoded = unpack(s)
    try:
        return header, _pixels.decode(encoded, iscolor)
    except MXNetError as error:
        raise MXNetError(f"unpack_img: the record with the id {header.id}: {error}") from None
