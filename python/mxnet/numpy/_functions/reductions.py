"""Reductions over axes. An `axis` of None means all of them, and () means none."""

from collections.abc import Sequence
from typing import Any

from .._calls import Tensor, call

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "cumsum", "max", "mean", "min", "prod",
    "product", "sometrue", "std", "sum", "trace", "var",
]  # fmt: skip

Axes = int | Sequence[int] | None


def sum(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    keepdims: bool = False,
    initial: float | None = None,
    out: Tensor = None,
) -> Tensor:
    """The sum over axes, in the dtype of `a`, or int64 for bools."""
    return call("_np_sum", a, axis=axis, dtype=dtype, keepdims=keepdims, initial=initial, out=out)


def prod(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    out: Tensor = None,
    keepdims: bool = False,
    initial: float | None = None,
) -> Tensor:
    """The product over axes, in the dtype of `a`, or int64 for bools."""
    return call("_np_prod", a, axis=axis, dtype=dtype, keepdims=keepdims, initial=initial, out=out)


def max(
    a: Tensor,
    axis: Axes = None,
    keepdims: bool = False,
    out: Tensor = None,
    initial: float | None = None,
) -> Tensor:
    """The largest value over axes, or NaN if any is. Values that tie each get the gradient."""
    return call("_np_max", a, axis=axis, keepdims=keepdims, initial=initial, out=out)


def min(
    a: Tensor,
    axis: Axes = None,
    keepdims: bool = False,
    out: Tensor = None,
    initial: float | None = None,
) -> Tensor:
    """The smallest value over axes, or NaN if any is. Values that tie each get the gradient."""
    return call("_np_min", a, axis=axis, keepdims=keepdims, initial=initial, out=out)


def all(a: Tensor, axis: Axes = None, keepdims: bool = False, out: Tensor = None) -> Tensor:
    """Whether every value is nonzero, over axes."""
    return call("_np_all", a, axis=axis, keepdims=keepdims, out=out)


def any(a: Tensor, axis: Axes = None, keepdims: bool = False, out: Tensor = None) -> Tensor:
    """Whether some value is nonzero, over axes."""
    return call("_np_any", a, axis=axis, keepdims=keepdims, out=out)


product = prod
amax = max
amin = min
sometrue = any


def mean(
    a: Tensor, axis: Axes = None, dtype: Any = None, out: Tensor = None, keepdims: bool = False
) -> Tensor:
    """The mean over axes. That of integers is float32."""
    return call("_npi_mean", a, axis=axis, dtype=dtype, keepdims=keepdims, out=out)


def var(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    out: Tensor = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Tensor:
    """The sum of squared distances from the mean, divided by their number less `ddof`."""
    return call("_npi_var", a, axis=axis, dtype=dtype, ddof=ddof, keepdims=keepdims, out=out)


def std(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    out: Tensor = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Tensor:
    """The square root of `var`. Where that is 0, so is the gradient."""
    return call("_npi_std", a, axis=axis, dtype=dtype, ddof=ddof, keepdims=keepdims, out=out)


def argmax(
    a: Tensor, axis: int | None = None, out: Tensor = None, *, keepdims: bool = False
) -> Tensor:
    """The int64 index of the first NaN or else the first maximum, along an axis or flattened."""
    return call("_npi_argmax", a, axis=axis, keepdims=keepdims, out=out)


def argmin(
    a: Tensor, axis: int | None = None, out: Tensor = None, *, keepdims: bool = False
) -> Tensor:
    """The int64 index of the first NaN or else the first minimum, along an axis or flattened."""
    return call("_npi_argmin", a, axis=axis, keepdims=keepdims, out=out)


def cumsum(a: Tensor, axis: int | None = None, dtype: Any = None, out: Tensor = None) -> Tensor:
    """The running sums along an axis, or of the flattened array."""
    return call("_np_cumsum", a, axis=axis, dtype=dtype, out=out)


def trace(a: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, out: Tensor = None) -> Tensor:
    """The sums along the diagonal that lies `offset` above the main one of two axes."""
    return call("_np_trace", a, offset=offset, axis1=axis1, axis2=axis2, out=out)
