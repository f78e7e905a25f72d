"""ONNX's element types."""

from typing import Any

import numpy as np
import onnx

from .sizes import Unsupported

SUPPORTED = frozenset(
    map(np.dtype, ("float16", "float32", "float64", "int8", "uint8", "int32", "int64", "bool"))
)


def require_supported(dtype: np.dtype[Any]) -> None:
    if dtype not in SUPPORTED:
        raise Unsupported(f"on tensors of {'strings' if dtype.kind == 'O' else dtype.name}")


def numpy_dtype(code: int) -> np.dtype[Any]:
    """The dtype for one of ONNX's codes, whether or not arrays here can have it."""
    if code not in onnx.helper.get_all_tensor_dtypes():
        raise ValueError(f"{code} is not the code of an element type")
    return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(code))


def dtype_of(code: int) -> np.dtype[Any]:
    """The same, but it refuses those that they cannot."""
    dtype = numpy_dtype(code)
    require_supported(dtype)
    return dtype
