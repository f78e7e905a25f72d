"""Picking some of an array's elements, and adding others."""

import math
import operator
from typing import Any

import numpy as onp

from ...ndarray import NDArray
from ...symbol import Symbol
from .._array import ndarray
from .._calls import Tensor, call
from .._operands import is_number
from ._arguments import as_indices, as_tensor, integers
from .rearranging import flip, ravel

__all__ = [
    "delete",
    "diag",
    "diagflat",
    "diagonal",
    "insert",
    "pad",
    "take",
    "tril",
    "unravel_index",
]

# The keyword that each mode of `pad` takes, and the operator's parameter for it.
_PAD_KEYWORDS: dict[str, dict[str, str]] = {
    "constant": {"constant_values": "constant_value"},
    "linear_ramp": {"end_values": "constant_value"},
    **{mode: {} for mode in ("edge", "wrap", "empty")},
    **{mode: {"reflect_type": "reflect_type"} for mode in ("reflect", "symmetric")},
    **{mode: {"stat_length": "stat_length"} for mode in ("maximum", "minimum", "mean", "median")},
}


def diag(array: Tensor, k: int = 0) -> Tensor:
    """The diagonal `k` of a matrix, or a matrix that has a vector there."""
    return call("_np_diag", as_tensor(array), k=k)


def diagflat(array: Tensor, k: int = 0) -> Tensor:
    """A matrix with all the elements on its diagonal `k`."""
    return call("_np_diagflat", as_tensor(array), k=k)


def diagonal(a: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The diagonals across two axes, as a new last axis."""
    return call("_np_diagonal", as_tensor(a), offset=offset, axis1=axis1, axis2=axis2)


def tril(m: Tensor, k: int = 0) -> Tensor:
    """With zeros above the diagonal `k` of the last two axes. A vector counts as every row."""
    return call("_npi_tril", as_tensor(m), k=k)


def take(
    a: Tensor, indices: Any, axis: int | None = None, mode: str = "raise", out: Tensor = None
) -> Tensor:
    """The slices at `indices`. Those out of range 'raise' an error, 'wrap' round, or 'clip'."""
    a = as_tensor(a, indices if isinstance(indices, ndarray) else None)
    source = ravel(a) if axis is None else a
    return call("_npi_take", source, as_indices(indices, a), axis=axis or 0, mode=mode, out=out)


def unravel_index(indices: Any, shape: Any, order: str = "C") -> Any:
    """The coordinates of flat positions: a tuple, or one symbol that has them along axis 0."""
    sizes = integers(shape)
    if is_number(indices):
        return onp.unravel_index(indices, sizes, order)  # type: ignore[call-overload]
    if order not in ("C", "F"):
        raise ValueError(f"unravel_index: order is {order!r}; expected 'C' or 'F'")
    indices = as_indices(indices)
    if isinstance(indices, ndarray):
        _require_positions(indices.asnumpy(), math.prod(sizes))
    else:
        are_inside = (indices >= 0) & (indices < math.prod(sizes))
        message = f"unravel_index: a position is out of range for the shape {sizes}"
        indices = indices * call("_npx_constraint_check", are_inside, msg=message)
    rows = call("_unravel_index", indices, shape=sizes if order == "C" else sizes[::-1])
    rows = rows if order == "C" else flip(rows, 0)
    return rows if isinstance(rows, Symbol) else tuple(rows)


def _require_positions(positions: Any, size: int) -> None:
    outside = positions[(positions < 0) | (positions >= size)]
    if outside.size:
        raise ValueError(f"unravel_index: {outside[0]} is out of range for {size} elements")


def _positions(obj: Any) -> dict[str, Any]:
    """The parameters for an integer or a slice. Anything else has to be an input."""
    if isinstance(obj, slice):
        return {"start": obj.start, "stop": obj.stop, "step": 1 if obj.step is None else obj.step}
    return {"int_ind": operator.index(obj)} if isinstance(obj, int | onp.integer) else {}


def delete(arr: Tensor, obj: Any, axis: int | None = None) -> Tensor:
    """Without the slices at an integer, a slice, an array of positions, or a mask of bools."""
    arr, params = as_tensor(arr), _positions(obj)
    inputs = [arr] if params else [arr, as_indices(obj, arr)]
    return call("_npi_delete", *inputs, axis=axis, **params)


def insert(arr: Tensor, obj: Any, values: Any, axis: int | None = None) -> Tensor:
    """With `values`, in the dtype of `arr`, before an integer, a slice, or several positions."""
    arr, params = as_tensor(arr), _positions(obj)
    kind = "slice" if "step" in params else "scalar" if params else "tensor"
    inputs = [arr]
    if is_number(values) and params:
        params["val"] = values + 0  # A bool becomes an integer.
    else:
        exact = values if isinstance(values, NDArray | Symbol) else onp.asarray(values)
        inputs.append(as_tensor(exact, arr))
    if kind == "tensor":
        positions = as_indices(obj, arr)
        if isinstance(positions, ndarray) and positions.dtype == bool:
            raise TypeError("insert: obj holds bools; expected positions")
        inputs.append(positions)
    return call(f"_npi_insert_{kind}", *inputs, axis=axis, **params)


def _sides(name: str, given: Any) -> str:
    """A number, a pair or a pair for each axis, as the operator reads them."""
    values = onp.asarray(given.tolist() if isinstance(given, ndarray) else given)
    if values.dtype.kind not in "biuf" or values.ndim > 2 or values.shape[-1:] > (2,):
        raise ValueError(f"pad: {name} is {given!r}; expected a number, a pair, or pairs")
    values = values + 0
    if values.size == 1:
        return repr(values.item())
    pairs = onp.broadcast_to(values, (*values.shape[:-1], 2)).reshape(-1, 2)
    return repr(tuple(map(tuple, pairs.tolist())))


def pad(x: Tensor, pad_width: Any = None, mode: str = "constant", **kwargs: Any) -> Tensor:
    """With a border, in any of NumPy's named modes and with that mode's keyword."""
    if mode not in _PAD_KEYWORDS:
        raise ValueError(f"pad: mode is {mode!r}; expected one of {', '.join(_PAD_KEYWORDS)}")
    params = {"pad_width": _sides("pad_width", pad_width)}
    for key, value in kwargs.items():
        if key not in _PAD_KEYWORDS[mode]:
            raise ValueError(f"pad: the mode {mode!r} takes no keyword {key!r}")
        is_text = value is None or isinstance(value, str)
        params[_PAD_KEYWORDS[mode][key]] = str(value) if is_text else _sides(key, value)
    return call("_npi_pad", as_tensor(x), mode="constant" if mode == "empty" else mode, **params)
