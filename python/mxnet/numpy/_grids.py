"""The functions that make or broadcast arrays and have no form for symbols."""

from typing import Any

import numpy as onp

from ..context import Context
from ..ndarray import _creation
from ._array import adopt, ndarray
from ._functions._arguments import as_tensors, require_row_major
from ._functions.creation import array_shape
from ._functions.rearranging import broadcast_to, reshape


def empty(
    shape: Any, dtype: Any = onp.float32, order: str = "C", ctx: Context | None = None
) -> ndarray:
    """An array whose values are not set."""
    require_row_major("empty", order)
    return adopt(_creation.empty(array_shape(shape), ctx, dtype))


def broadcast_arrays(*args: Any) -> list[ndarray]:
    """Copies of the arrays in their common shape, or the arrays themselves if all have it."""
    arrays = as_tensors("broadcast_arrays", args) if args else []
    shape = onp.broadcast_shapes(*(each.shape for each in arrays))
    if all(each.shape == shape for each in arrays):
        return arrays
    return [broadcast_to(each, shape) for each in arrays]


def meshgrid(*xi: Any, **kwargs: Any) -> list[ndarray]:
    """A grid of each vector's values. It takes `indexing`, `sparse` and `copy`, and always copies.

    Vector i runs along axis i, except that 'xy', the default, exchanges the first two axes.
    """
    if unknown := kwargs.keys() - {"indexing", "sparse", "copy"}:
        raise TypeError(f"meshgrid: there is no keyword {min(unknown)!r}")
    indexing = kwargs.get("indexing", "xy")
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing is {indexing!r}; expected 'xy' or 'ij'")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    lines = [
        reshape(vector, [-1 if axis == own else 1 for axis in range(len(xi))])
        for vector, own in zip(xi, axes, strict=True)
    ]
    return lines if kwargs.get("sparse") else broadcast_arrays(*lines)
