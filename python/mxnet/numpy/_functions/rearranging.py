"""Giving an array's elements another shape or order. As in MXNet, every result is a copy."""

import math
import operator
from typing import Any

import numpy as onp

from ...symbol import Symbol
from .._array import ndarray
from .._calls import Tensor, call
from ._arguments import as_tensor, as_tensors, integers, listed, made_beside

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_to",
    "expand_dims",
    "flip",
    "fliplr",
    "flipud",
    "moveaxis",
    "ravel",
    "repeat",
    "reshape",
    "resize",
    "roll",
    "rot90",
    "shape",
    "squeeze",
    "swapaxes",
    "tile",
    "transpose",
]


def _axes(axis: Any) -> tuple[int, ...] | None:
    return None if axis is None else integers(axis)


def shape(a: Any) -> tuple[int, ...]:
    """The sizes of the axes of an array, or of anything that converts to one."""
    if isinstance(a, Symbol):
        raise TypeError(
            "shape: a symbol has none yet; npx.shape_array gives it when the graph runs"
        )
    return a.shape if isinstance(a, ndarray) else onp.shape(a)


def reshape(a: Tensor, newshape: Any, order: str = "C", out: Tensor = None) -> Tensor:
    """The elements in another shape, in which one size may be -1. 'F' counts them by columns."""
    sizes = integers(newshape)
    if order == "F":
        return call("_np_transpose", reshape(transpose(a), sizes[::-1]), out=out)
    if order not in ("C", "A"):
        raise ValueError(f"reshape: order is {order!r}; expected 'C', 'F' or 'A'")
    return call("_np_reshape", as_tensor(a), newshape=sizes, out=out)


def ravel(x: Tensor, order: str = "C") -> Tensor:
    """The elements as a vector."""
    return reshape(x, -1, "C" if order == "K" else order)


def resize(a: Tensor, new_shape: Any) -> Tensor:
    """The elements in order, cut short or repeated to fill a shape. Without any, zeros."""
    a, sizes = as_tensor(a), integers(new_shape)
    if min(sizes, default=0) < 0:
        raise ValueError(f"resize: the shape {sizes} has a negative size")
    if isinstance(a, ndarray):
        return call("_npi_resize", a, new_shape=sizes)
    # MXNet lacks that operator, and has to be able to load the graph.
    positions = made_beside(a, "_npi_arange", start=0, stop=math.prod(sizes), dtype="int64")
    return reshape(call("_npi_take", ravel(a), positions, mode="wrap"), sizes)


def squeeze(a: Tensor, axis: Any = None, out: Tensor = None) -> Tensor:
    """Without the given axes of size 1, or without all of them."""
    a, axes = as_tensor(a), _axes(axis)
    if axes in ((0,), (-1,)) and isinstance(a, ndarray) and a.ndim == 0:
        axes = None  # NumPy allows these for a scalar.
    return call("_np_squeeze", a, axis=axes, out=out)


def expand_dims(a: Tensor, axis: Any) -> Tensor:
    """With an axis of size 1 at each given place of the result."""
    result, axes = as_tensor(a), integers(axis)
    if len(axes) == 1:
        return call("_npi_expand_dims", result, axis=axes[0])
    for _ in axes:
        result = call("_npi_expand_dims", result, axis=0)
    return moveaxis(result, range(len(axes)), axes)


def _at_least(op_name: str, arrays: tuple[Any, ...]) -> Any:
    if not arrays:
        return []
    results = listed(call(op_name, *as_tensors(op_name, arrays)))
    return results if len(results) > 1 else results[0]


def atleast_1d(*arys: Tensor) -> Any:
    """Each array with at least one axis: a list, or the only one."""
    return _at_least("_np_atleast_1d", arys)


def atleast_2d(*arys: Tensor) -> Any:
    """Each array with at least two axes. A vector becomes a row."""
    return _at_least("_np_atleast_2d", arys)


def atleast_3d(*arys: Tensor) -> Any:
    """Each array with at least three axes. (N,) becomes (1, N, 1), and (M, N) becomes (M, N, 1)."""
    return _at_least("_np_atleast_3d", arys)


def transpose(a: Tensor, axes: Any = None) -> Tensor:
    """With the axes in the given order, or else in reverse."""
    return call("_np_transpose", as_tensor(a), axes=_axes(axes))


def swapaxes(a: Tensor, axis1: int, axis2: int) -> Tensor:
    """With two axes exchanged."""
    return call("_npi_swapaxes", as_tensor(a), dim1=axis1, dim2=axis2)


def moveaxis(a: Tensor, source: Any, destination: Any) -> Tensor:
    """With some axes in new places. The others keep their order."""
    source, destination = integers(source), integers(destination)
    return call("_np_moveaxis", as_tensor(a), source=source, destination=destination)


def broadcast_to(array: Tensor, shape: Any) -> Tensor:
    """Repeated to fill a shape. A size of -2 keeps the array's own."""
    return call("_npi_broadcast_to", as_tensor(array), shape=integers(shape))


def tile(A: Tensor, reps: Any) -> Tensor:
    """Copies side by side: `reps` counts them along the last axes, and may add axes."""
    return call("_npi_tile", as_tensor(A), reps=integers(reps))


def repeat(a: Tensor, repeats: Any, axis: int | None = None) -> Tensor:
    """Each position of an axis, or each element, as often as one count or its own says."""
    counts = integers(repeats)
    # MXNet reads one count only as a number.
    given = counts[0] if len(counts) == 1 else counts
    return call("_np_repeat", as_tensor(a), repeats=given, axis=axis)


def flip(m: Tensor, axis: Any = None, out: Tensor = None) -> Tensor:
    """In reverse order along the given axes, or along all."""
    return call("_npi_flip", as_tensor(m), axis=_axes(axis), out=out)


def flipud(m: Tensor) -> Tensor:
    """In reverse order along the first axis."""
    return flip(m, 0)


def fliplr(m: Tensor) -> Tensor:
    """In reverse order along the second axis."""
    return flip(m, 1)


def roll(a: Tensor, shift: Any, axis: Any = None) -> Tensor:
    """Moved along axes, or along the flat array. What leaves one end comes in at the other."""
    return call("_np_roll", as_tensor(a), shift=integers(shift), axis=_axes(axis))


def rot90(m: Tensor, k: int = 1, axes: Any = (0, 1)) -> Tensor:
    """Turned `k` times by a quarter, from the first of two axes towards the second."""
    return call("_npi_rot90", as_tensor(m), k=operator.index(k), axes=integers(axes))
