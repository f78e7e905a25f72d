"""Passes Python objects between processes, with their large arrays in shared memory.

Each message is a file in memory (a memfd), of which only the descriptor crosses a socket. A sender
never waits for its reader, /dev/shm is not used, and the system frees the memory whichever way the
processes end. The file holds a header, the large arrays, their extents, and a pickle of the rest.
"""

from __future__ import annotations

import errno
import io
import os
import pickle
import socket
import struct
from typing import IO, Any

import numpy as np

from ... import _core
from ... import ndarray as nd
from ..._kinds import is_numpy
from ...context import cpu
from ...ndarray import NDArray

# Smaller arrays are copied, so that a label which the program keeps does not hold on to its images,
# and because a process may have only some 65,000 mappings.
_LEAST_MAPPED_BYTES = 256 << 10
_ALIGNMENT = 64
_HEADER = struct.Struct("Q")  # Where the arrays end.


def send(channel: socket.socket, message: object) -> None:
    """Hands `message` over. Its large arrays, MXNet's or NumPy's, are copied once."""
    with open(_core.create_memory_file("mxnet-batch"), "w+b") as file:
        _write(file, message)
        socket.send_fds(channel, [b"."], [file.fileno()])


def receive(channel: socket.socket) -> Any:
    """Waits for a message, whose large arrays are not copied. NDArrays arrive on `cpu(0)`."""
    marker, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
    if not marker:
        raise ConnectionResetError("the other process has closed the channel")
    if not descriptors:
        raise OSError(errno.EMFILE, "cannot receive a batch: the process has too many open files")
    with open(descriptors[0], "rb") as file:
        return _read(file)


def _write(file: IO[bytes], message: object) -> None:
    extents: list[tuple[int, int]] = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        with buffer.raw() as content:
            if len(content) < _LEAST_MAPPED_BYTES:
                return True
            start = file.seek(-file.tell() % _ALIGNMENT, os.SEEK_CUR)
            extents.append((start, start + file.write(content)))
            return False

    file.seek(_HEADER.size)
    rest = io.BytesIO()
    _Pickler(rest, pickle.HIGHEST_PROTOCOL, buffer_callback=stays_in_pickle).dump(message)
    end_of_arrays = file.tell()
    pickle.dump(extents, file)
    file.write(rest.getbuffer())
    file.seek(0)
    file.write(_HEADER.pack(end_of_arrays))
    file.seek(0)  # The reader inherits the position.


def _read(file: IO[bytes]) -> Any:
    (end_of_arrays,) = _HEADER.unpack(file.read(_HEADER.size))
    file.seek(end_of_arrays)
    extents = pickle.load(file)
    memory: Any = _core.map_file(file.fileno(), end_of_arrays) if extents else None
    return pickle.load(file, buffers=[memory[start:stop] for start, stop in extents])


class _Pickler(pickle.Pickler):
    """Offers the memory of a dense NDArray as a buffer, as NumPy does for its arrays."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, NDArray) or value.stype != "default" or value.size == 0:
            return NotImplemented
        if value.context.device_type == "gpu":
            value = value.copyto(cpu())
        rebuild = _rebuild_numpy if is_numpy(value) else _rebuild
        return rebuild, (pickle.PickleBuffer(_core.lend(value)), value.shape, value.dtype)


def _rebuild_numpy(content: Any, shape: tuple[int, ...], dtype: Any) -> NDArray:
    return _rebuild(content, shape, dtype).as_np_ndarray()


def _rebuild(content: Any, shape: tuple[int, ...], dtype: Any) -> NDArray:
    if len(content) < _LEAST_MAPPED_BYTES:
        array = nd.empty(shape, cpu(), dtype)
        array._write_from(content)
        return array
    elements = np.frombuffer(content, f"u{np.dtype(dtype).itemsize}").reshape(shape)
    return _core.borrow(elements, dtype, cpu())
