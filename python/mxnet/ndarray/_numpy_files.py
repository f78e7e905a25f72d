"""Reading NumPy's npy and npz files, in which MXNet 2.0 saves parameters."""

import ast
import math
import zipfile
import zlib
from typing import IO, Any

import numpy as np

from ..base import MXNetError
from ..context import cpu
from ._creation import array
from ._dtypes import BFLOAT16, BY_CODE
from .ndarray import NDArray

_NPY_MAGIC = b"\x93NUMPY"
_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
MAGIC_SIZE = len(_NPY_MAGIC)
_LONGEST_HEADER = 10000
_PIECE_SIZE = 1 << 24
# What zipfile raises for a damaged archive, or for one that is encrypted or oddly compressed.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def is_numpy_file(start: bytes) -> bool:
    return start.startswith((_NPY_MAGIC, *_ZIP_MAGICS))


def read(file: IO[bytes], name: str) -> list[NDArray] | dict[str, NDArray]:
    """The arrays in a file that can seek. Errors call it `name`."""
    try:
        is_archive = file.read(MAGIC_SIZE) != _NPY_MAGIC
        file.seek(0)
        return _read_archive(file) if is_archive else [_read_array(file)]
    except MXNetError as error:
        raise MXNetError(f"{name}: {error}") from None
    except _ZIP_ERRORS as error:
        raise MXNetError(f"{name}: cannot read it as a NumPy file: {error}") from None


def _read_archive(file: IO[bytes]) -> list[NDArray] | dict[str, NDArray]:
    arrays = {}
    with zipfile.ZipFile(file) as archive:
        members = archive.namelist()
        if sparse := next((name for name in members if name.endswith("/format.npy")), None):
            raise MXNetError(f"{sparse} belongs to a sparse array, and those are not supported")
        for member in members:
            try:
                with archive.open(member) as contents:
                    arrays[member.removesuffix(".npy")] = _read_array(contents)
            except MXNetError as error:
                raise MXNetError(f"{member}: {error}") from None
    numbered = [f"arr_{i}" for i in range(len(arrays))]  # The names of arrays that had none.
    return [arrays[name] for name in numbered] if set(numbered) == set(arrays) else arrays


# NumPy's own reader refuses bfloat16, and allocates whatever size a damaged header claims.
def _read_array(file: IO[bytes]) -> NDArray:
    if file.read(MAGIC_SIZE) != _NPY_MAGIC:
        raise MXNetError("not an array in NumPy's format")
    major, minor = _read_bytes(file, 2)
    if major not in (1, 2, 3):
        raise MXNetError(f"version {major}.{minor} of NumPy's format is unknown")
    length = int.from_bytes(_read_bytes(file, 2 if major == 1 else 4), "little")
    if length > _LONGEST_HEADER:
        raise MXNetError(f"damaged: the header claims {length} bytes")
    dtype, shape, is_column_major = _parse_header(_read_bytes(file, length))
    values = np.frombuffer(_read_bytes(file, math.prod(shape) * dtype.itemsize), dtype)
    if dtype == np.bool_:
        values = values.view(np.uint8) != 0
    values = values.reshape(shape, order="F" if is_column_major else "C")
    result: NDArray = array(values, cpu(), dtype.newbyteorder("="))
    return result


def _parse_header(text: bytearray) -> tuple[np.dtype[Any], tuple[int, ...], bool]:
    try:
        header = ast.literal_eval(text.decode())
        code, shape, is_column_major = header["descr"], header["shape"], header["fortran_order"]
        if not all(type(size) is int and size >= 0 for size in shape):
            raise ValueError
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, MemoryError):
        raise MXNetError("damaged: cannot parse the header") from None
    known = {
        order + np.dtype(dtype).str[1:]: np.dtype(dtype).newbyteorder(order)
        for dtype in BY_CODE.values()
        if dtype is not BFLOAT16
        for order in ("<", ">", "|")
    } | {"<b2": BFLOAT16}
    if str(code) not in known:
        raise MXNetError(f"the dtype {code!r} is not supported")
    return known[code], tuple(shape), bool(is_column_major)


def _read_bytes(file: IO[bytes], count: int) -> bytearray:
    """Reads in pieces, so that memory grows only with what the file really holds."""
    data = bytearray()
    while len(data) < count:
        piece = file.read(min(count - len(data), _PIECE_SIZE))
        if not piece:
            raise MXNetError(f"cut short: expected {count} more bytes, and found {len(data)}")
        data += piece
    return data
