"""The functions of `mx.sym` that pick an operator, or fill in its parameters."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._modes import is_np_shape
from ._calls import call
from .symbol import Symbol


def _binary(
    left: Any, right: Any, stem: str, on_numbers: Callable[[Any, Any], Any], reverse: str = ""
) -> Any:
    """Applies `_STEM` or `_STEMScalar`. `reverse` is the stem for a number on the left."""
    match left, right:
        case Symbol(), Symbol():
            return call(f"_{stem}", left, right)
        case Symbol(), numbers.Real():
            return call(f"_{stem}Scalar", left, scalar=right)
        case numbers.Real(), Symbol():
            return call(f"_{reverse or stem}Scalar", right, scalar=left)
        case numbers.Real(), numbers.Real():
            return on_numbers(left, right)
    raise TypeError(
        f"{stem.lower()} takes symbols or numbers; got {type(left).__name__} and "
        f"{type(right).__name__}"
    )


def power(base: Symbol | float, exp: Symbol | float) -> Any:
    """`base` to the power `exp`, element by element. Either may be a number."""
    return _binary(base, exp, "Power", operator.pow, reverse="RPower")


def maximum(left: Symbol | float, right: Symbol | float) -> Any:
    """The larger of each pair of elements. Either side may be a number."""
    return _binary(left, right, "Maximum", max)


def minimum(left: Symbol | float, right: Symbol | float) -> Any:
    """The smaller of each pair of elements. Either side may be a number."""
    return _binary(left, right, "Minimum", min)


def hypot(left: Symbol | float, right: Symbol | float) -> Any:
    """The hypotenuse of each pair of legs. Either side may be a number."""
    return _binary(left, right, "Hypot", math.hypot)


def _create(op: str, dtype: Any, **params: Any) -> Symbol:
    if op in ("_zeros", "_ones", "_full") and is_np_shape():
        sizes = np.ravel(params["shape"])
        if sizes.size == 0 or 0 in sizes:  # To these operators that means "unknown".
            op = f"_npi{op}"
    return call(op, dtype="float32" if dtype is None else dtype, **params)


def zeros(shape: Any, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Zeros. A size of 0 is inferred from the rest of the graph."""
    return _create("_zeros", dtype, shape=shape, **kwargs)


def ones(shape: Any, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Ones. A size of 0 is inferred from the rest of the graph."""
    return _create("_ones", dtype, shape=shape, **kwargs)


def full(shape: Any, val: float, dtype: Any = None, **kwargs: Any) -> Symbol:
    """`val` throughout. A size of 0 is inferred from the rest of the graph."""
    # Written as a float, unless that would round it.
    value = float(val) if float(val) == val else val
    return _create("_full", dtype, shape=shape, value=value, **kwargs)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    """Evenly spaced values from `start` up to `stop`, or from 0 up to `start`.

    With `infer_range` and no `stop`, they begin at `start` and the graph decides their number.
    """
    bounds = {"start": start, "stop": stop, "step": step}
    return _create("_arange", dtype, **bounds, repeat=repeat, infer_range=infer_range, name=name)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    name: str | None = None,
    dtype: Any = None,
) -> Symbol:
    """`num` evenly spaced values."""
    return _create(
        "_linspace", dtype, start=start, stop=stop, num=num, endpoint=endpoint, name=name
    )


def eye(N: int, M: int = 0, k: int = 0, dtype: Any = None, **kwargs: Any) -> Symbol:
    """An N by M matrix with ones on diagonal `k`. It is square if M is 0."""
    return _create("_eye", dtype, N=N, M=M, k=k, **kwargs)


def histogram(
    a: Symbol, bins: Symbol | int = 10, range: tuple[float, float] | None = None, **kwargs: Any
) -> Symbol:
    """The number of values in each bin, and the edges of the bins.

    `bins` is a symbol of edges, or a number of equal bins across `range`.
    """
    if isinstance(bins, Symbol):
        return call("_histogram", a, bins, **kwargs)
    if not isinstance(bins, numbers.Integral):
        raise ValueError(f"bins is a {type(bins).__name__}; expected an integer or a Symbol")
    if range is None:
        raise ValueError("a symbol's histogram needs a range for its equal bins")
    return call("_histogram", a, bin_cnt=bins, range=range, **kwargs)


def split_v2(
    ary: Symbol, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False
) -> Symbol:
    """Splits an axis into a number of equal parts, or at the given indices."""
    if isinstance(indices_or_sections, numbers.Integral):
        indices, sections = [], int(indices_or_sections)
    else:
        indices, sections = [0, *indices_or_sections], 0
    return call("_split_v2", ary, indices, axis, squeeze_axis, sections)
