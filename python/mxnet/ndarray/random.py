"""Random arrays. `mx.random.seed` makes them repeatable.

`shape` and `dtype` default to those of `out`, or else to one element of 32 bits. Where a
distribution's parameters are arrays, `shape` is drawn for each of their elements, on their context.
"""

import sys
from typing import Any

from .._random import Shape, draw, given
from ..context import Context
from .ndarray import NDArray

__all__ = ["normal", "normal_like", "randint", "randn", "shuffle", "uniform", "uniform_like"]

_operators = sys.modules[f"{__package__}._internal"]

uniform_like = _operators._random_uniform_like
normal_like = _operators._random_normal_like


def _shape(shape: Shape, parameter: object, out: NDArray | None) -> Shape:
    """One element, if nothing else gives a shape."""
    return 1 if shape is None and out is None and not isinstance(parameter, NDArray) else shape


def uniform(
    low: float | NDArray = 0,
    high: float | NDArray = 1,
    shape: Shape = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draws evenly from the interval that includes `low` and leaves out `high`."""
    options = {"shape": _shape(shape, low, out), "dtype": dtype, "ctx": ctx, "out": out, **kwargs}
    return draw(_operators, NDArray, "uniform", {"low": low, "high": high}, **options)


def normal(
    loc: float | NDArray = 0,
    scale: float | NDArray = 1,
    shape: Shape = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draws from the normal distribution with mean `loc` and standard deviation `scale`."""
    options = {"shape": _shape(shape, loc, out), "dtype": dtype, "ctx": ctx, "out": out, **kwargs}
    return draw(_operators, NDArray, "normal", {"loc": loc, "scale": scale}, **options)


def randn(*shape: int, **kwargs: Any) -> NDArray:
    """`normal`, with the sizes as separate arguments."""
    return normal(shape=shape, **kwargs)


def randint(
    low: int,
    high: int,
    shape: Shape = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draws integers from `low` to `high - 1`, as int32 or int64."""
    options = given(shape=_shape(shape, low, out), dtype=dtype, ctx=ctx, out=out)
    return _operators._random_randint(low=low, high=high, **options, **kwargs)


def shuffle(data: NDArray, **kwargs: Any) -> NDArray:
    """A copy of `data` with the positions along its first axis in a random order."""
    return _operators._shuffle(data, **kwargs)
