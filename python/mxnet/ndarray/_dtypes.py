"""The element types as NumPy sees them, and the storage types."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core

# NumPy has no bfloat16, so MXNet hands out its bits as a record with one field.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])

BY_CODE: dict[int, Any] = {
    0: np.float32,
    1: np.float64,
    2: np.float16,
    3: np.uint8,
    4: np.int32,
    5: np.int8,
    6: np.int64,
    7: np.bool_,
    12: BFLOAT16,
}

STORAGE_TYPES = ("default", "row_sparse", "csr")


def canonical(dtype: Any) -> Any:
    """`dtype` as an array would report it. Raises TypeError if no array can have it."""
    return BY_CODE[_core.dtype_code(dtype)]


def for_numpy(dtype: Any) -> Any:
    """`dtype` as it is, but for the one name that NumPy does not know."""
    return BFLOAT16 if isinstance(dtype, str) and dtype == "bfloat16" else dtype


def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    return np.dtype(for_numpy(dtype))


def is_half(dtype: Any) -> bool:
    return numpy_dtype(dtype) in (np.float16, BFLOAT16)


def as_numbers(values: NDArray[Any]) -> NDArray[Any]:
    """The same values in a dtype that NumPy can compute with, so float32 in place of bfloat16."""
    if values.dtype != BFLOAT16:
        return values
    bits = values.view(np.uint16).astype(np.uint32)
    bits <<= 16
    return bits.view(np.float32)


def dtype_name(dtype: Any) -> str:
    """Such as 'float32'. NumPy itself would call bfloat16 'void16'."""
    described = numpy_dtype(dtype)
    return "bfloat16" if described == BFLOAT16 else described.name


def to_numpy(source: ArrayLike, dtype: Any) -> NDArray[Any]:
    """The values in row-major order and this machine's byte order."""
    if source is None:  # NumPy would make NaN of it.
        raise TypeError("cannot make an array from None")
    try:
        return np.asarray(source, dtype=dtype, order="C")
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"cannot make an array of {np.dtype(dtype)} from this {type(source).__name__}: {error}"
        ) from None
