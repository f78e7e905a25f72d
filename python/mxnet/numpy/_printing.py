"""How arrays of `mx.np` are shown."""

from typing import Any

import numpy as onp

from ..ndarray import _dtypes

Array = Any  # The class ndarray is built on this module.

_OPENING = "array("


def set_printoptions(
    precision: int | None = None, threshold: int | None = None, **kwarg: Any
) -> None:
    """Sets NumPy's options for printing, which these arrays follow too."""
    onp.set_printoptions(precision=precision, threshold=threshold, **kwarg)


def as_repr(array: Array) -> str:
    """The values, and whichever of the shape, dtype and context they do not imply."""
    values = _dtypes.as_numbers(array.asnumpy())
    text = _OPENING + onp.array2string(values, separator=", ", prefix=_OPENING, suffix=")")
    if array.size == 0 and array.ndim > 1:
        text += f", shape={array.shape}"
    name = _dtypes.dtype_name(array.dtype)
    if name != "float32" and (name != "bool" or array.size == 0):
        last_line = text.rpartition("\n")[2]
        fits = len(f"{last_line}, dtype={name})") <= onp.get_printoptions()["linewidth"]
        # MXNet appends the dtypes that NumPy leaves out, however long the line gets.
        gap = " " if fits or name in ("float64", "int64") else "\n" + " " * len(_OPENING)
        text += f",{gap}dtype={name}"
    if array.ctx.device_type != "cpu":
        text += f", ctx={array.ctx}"
    return text + ")"


def as_str(array: Array) -> str:
    """The values, and the context if there are axes and it is not a CPU."""
    text = str(_dtypes.as_numbers(array.asnumpy()))
    return text if array.ndim == 0 or array.ctx.device_type == "cpu" else f"{text} @{array.ctx}"


def formatted(array: Array, fmt: str) -> str:
    """An array without axes is formatted as its number."""
    if array.ndim == 0:
        return format(array.item(), fmt)
    if fmt:
        raise TypeError(f"the format {fmt!r} is for a number; the array has shape {array.shape}")
    return as_str(array)
