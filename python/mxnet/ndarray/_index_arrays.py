"""Works out which elements an index selects when it holds arrays, by NumPy's rules."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from . import _dtypes

ARRAY_TYPES = (list, tuple, range, np.ndarray, _core.Array)
_ALL = slice(None)


class Rows(NamedTuple):
    """Some rows of an array that is seen as a matrix."""

    matrix: tuple[int, int]
    positions: NDArray[np.int64]  # A vector.
    shape: tuple[int, ...]  # Of the result.


def to_host(item: Any) -> Any:
    """An item of `ARRAY_TYPES` as a NumPy array, or as an integer if it has no axes."""
    if isinstance(item, _core.Array):
        item = (item.astype("float32") if item.dtype is _dtypes.BFLOAT16 else item).asnumpy()
    values = np.asarray(item)
    if values.dtype.kind not in "iufb" or (values.dtype == bool and values.ndim == 0):
        raise IndexError(f"cannot index with {values.dtype} values of shape {values.shape}")
    if values.dtype.kind == "f":  # Most of MXNet's indices are float32.
        if not np.isfinite(values).all():
            raise IndexError("an index is infinite or NaN")
        values = np.trunc(values, dtype=np.float64)
    return values if values.ndim else int(values)


def num_axes(item: Any) -> int:
    """How many axes of the array an item of an index applies to."""
    if item is None or item is Ellipsis:
        return 0
    return item.ndim if isinstance(item, np.ndarray) and item.dtype == bool else 1


def checked_position(index: Any, axis: int, size: int) -> int:
    """An index of either sign as a position from the start."""
    if not -size <= index < size:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {size}")
    return int(index) % size


def _positions(item: Any, axis: int, shape: tuple[int, ...]) -> NDArray[np.int64]:
    """The positions that an integer or array selects, along one axis that merges its own."""
    if not isinstance(item, np.ndarray):
        return np.array(checked_position(item, axis, shape[axis]), np.int64)
    if item.dtype == bool:
        covered = shape[axis : axis + item.ndim]
        if item.shape != covered:
            raise IndexError(f"a mask of shape {item.shape} cannot index axes of sizes {covered}")
        return np.flatnonzero(item)
    for extreme in (item.min(), item.max()) if item.size else ():
        checked_position(int(extreme), axis, shape[axis])
    positions = item.astype(np.int64)
    return np.where(positions < 0, positions + shape[axis], positions)


def select(items: list[Any], shape: tuple[int, ...], are_adjacent: bool) -> Rows:
    """`items` cover every axis, and at least one is an array.

    The arrays and integers broadcast to one block of axes. It takes their place in the result if
    they `are_adjacent`, and otherwise comes first.
    """
    while isinstance(items[-1], slice) and items[-1] == _ALL:
        items = items[:-1]
    head = shape[: sum(map(num_axes, items))]
    tail = shape[len(head) :]

    block: list[NDArray[np.int64]] = []
    others: list[NDArray[np.int64]] = []
    axis = place = 0
    for item in items:
        end = axis + num_axes(item)
        stride = math.prod(head[end:])
        if item is None:
            others.append(np.zeros(1, np.int64))
        elif isinstance(item, slice):
            others.append(np.arange(*item.indices(head[axis]), dtype=np.int64) * stride)
        else:
            block.append(_positions(item, axis, head) * stride)
            place = len(others) if are_adjacent else 0
        axis = end
    try:
        others.insert(place, functools.reduce(np.add, block))
    except ValueError:
        shapes = " and ".join(str(part.shape) for part in block)
        raise IndexError(f"index arrays of shapes {shapes} do not broadcast together") from None
    positions = functools.reduce(np.add.outer, others)
    return Rows((math.prod(head), math.prod(tail)), positions.ravel(), positions.shape + tail)
