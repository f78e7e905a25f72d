"""Normal forms for arguments that may or may not be arrays."""

from typing import Any

from ._dtypes import is_half
from .ndarray import NDArray


def listed(arrays: Any) -> Any:
    """A lone array in a list of one, and anything else as it is."""
    return [arrays] if isinstance(arrays, NDArray) else arrays


def widened(value: Any) -> Any:
    """An array of 16-bit floats as float32, and anything else as it is."""
    return value.astype("float32") if isinstance(value, NDArray) and is_half(value.dtype) else value
