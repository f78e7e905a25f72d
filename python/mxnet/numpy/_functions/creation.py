"""Making arrays from sizes and numbers, or from the shape of another."""

import math
from typing import Any

import numpy as onp

from ...context import Context
from ...symbol import Symbol
from .._array import ndarray
from .._calls import Tensor, call, is_tensor, makes_symbols
from .._operands import is_number
from ._arguments import as_tensor, integers, made_beside, require_row_major
from .rearranging import broadcast_to, expand_dims, moveaxis, resize

__all__ = [
    "arange",
    "blackman",
    "diag_indices_from",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "hamming",
    "hanning",
    "identity",
    "indices",
    "linspace",
    "logspace",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def _made(op_name: str, dtype: Any, ctx: Context | None, **params: Any) -> Tensor:
    return call(op_name, dtype="float32" if dtype is None else dtype, ctx=ctx, **params)


def array_shape(shape: Any) -> tuple[int, ...]:
    """The sizes of a new array."""
    sizes = integers(shape)
    # In a graph, -1 is a size that is still to be inferred.
    if sizes and min(sizes) < 0 and not makes_symbols():
        raise ValueError(f"the shape {sizes} has a negative size")
    return sizes


def _placed(result: Tensor, ctx: Context | None, out: Tensor) -> Tensor:
    if out is not None:
        return call("_copyto", result, out=out)
    return result.as_in_ctx(ctx) if ctx is not None and isinstance(result, ndarray) else result


def zeros(shape: Any, dtype: Any = None, order: str = "C", ctx: Context | None = None) -> Tensor:
    """An array of zeros, by default float32."""
    require_row_major("zeros", order)
    return _made("_npi_zeros", dtype, ctx, shape=array_shape(shape))


def ones(
    shape: Any, dtype: Any = onp.float32, order: str = "C", ctx: Context | None = None
) -> Tensor:
    """An array of ones."""
    require_row_major("ones", order)
    return _made("_npi_ones", dtype, ctx, shape=array_shape(shape))


def full(
    shape: Any,
    fill_value: Any,
    dtype: Any = None,
    order: str = "C",
    ctx: Context | None = None,
    out: Tensor = None,
) -> Tensor:
    """A number, or a broadcast array, throughout. Any number but a bool gives float32."""
    require_row_major("full", order)
    if not is_number(fill_value):
        values = as_tensor(fill_value, dtype=dtype)
        values = values if dtype is None else call("_npi_cast", values, dtype=dtype)
        return _placed(broadcast_to(values, shape), ctx, out)
    if isinstance(fill_value, bool | onp.bool_):
        fill_value, dtype = int(fill_value), "bool" if dtype is None else dtype
    if isinstance(out, ndarray):
        dtype, ctx = out.dtype if dtype is None else dtype, ctx or out.ctx
    return _made("_npi_full", dtype, ctx, shape=array_shape(shape), value=fill_value, out=out)


def full_like(
    a: Tensor,
    fill_value: Any,
    dtype: Any = None,
    order: str = "C",
    ctx: Context | None = None,
    out: Tensor = None,
) -> Tensor:
    """One value throughout the shape of `a`, by default in its dtype and context."""
    require_row_major("full_like", order)
    a = as_tensor(a)
    if not is_number(fill_value):
        if isinstance(a, Symbol):
            raise TypeError("full_like: for a symbol, fill_value must be a number")
        dtype = a.dtype if dtype is None else dtype
        return full(a.shape, fill_value, dtype, ctx=ctx or a.ctx, out=out)
    number = int(fill_value) if isinstance(fill_value, bool | onp.bool_) else fill_value
    return _placed(call("_npi_full_like", a, fill_value=number, dtype=dtype), ctx, out)


def zeros_like(
    a: Tensor, dtype: Any = None, order: str = "C", ctx: Context | None = None, out: Tensor = None
) -> Tensor:
    """Zeros in the shape of `a`, by default in its dtype and context."""
    return full_like(a, 0, dtype, order, ctx, out)


def ones_like(
    a: Tensor, dtype: Any = None, order: str = "C", ctx: Context | None = None, out: Tensor = None
) -> Tensor:
    """Ones in the shape of `a`, by default in its dtype and context."""
    return full_like(a, 1, dtype, order, ctx, out)


def empty_like(
    prototype: Tensor, dtype: Any = None, order: str = "C", subok: bool = False, shape: Any = None
) -> Tensor:
    """An array like `prototype`, whose values are not specified."""
    if subok:
        raise NotImplementedError("empty_like: subok is True; only False is supported")
    result = zeros_like(prototype, dtype, "C" if order in ("K", "A") else order)
    return result if shape is None else resize(result, shape)


def arange(
    start: float,
    stop: float | None = None,
    step: float | None = 1,
    dtype: Any = None,
    ctx: Context | None = None,
) -> Tensor:
    """Numbers from `start` up to `stop`, or from 0 up to `start`. Even integers give float32."""
    if step == 0:
        raise ZeroDivisionError("arange: step must not be 0")
    bounds = (0, start) if stop is None else (start, stop)
    first, end, step = (
        value.item() if isinstance(value, ndarray) else value
        for value in (*bounds, 1 if step is None else step)
    )
    return _made("_npi_arange", dtype, ctx, start=first, stop=end, step=step)


def _interpolated(start: Any, stop: Any, num: int, endpoint: bool, axis: int) -> tuple[Any, Any]:
    """The values between ends that are arrays, in float64, and the distance between those ends."""
    beside = start if is_tensor(start) else stop if is_tensor(stop) else None
    first, last = (
        call("_npi_cast", as_tensor(end, beside, "float64"), dtype="float64")
        for end in (start, stop)
    )
    spread = {"start": 0, "stop": 1, "num": num, "endpoint": endpoint, "dtype": "float64"}
    shares = made_beside(first, "_npi_linspace", **spread)
    values = expand_dims(first, -1) * (1 - shares) + expand_dims(last, -1) * shares
    return moveaxis(values, -1, axis), last - first


def _check_spacing(name: str, num: int, axis: int, has_one_axis: bool) -> None:
    if num < 0:
        raise ValueError(f"{name}: num is {num}; expected 0 or more")
    if has_one_axis and axis not in (0, -1):
        raise ValueError(f"{name}: axis is {axis}, but the result has one axis")


def _converted(values: Tensor, dtype: Any, ctx: Context | None) -> Tensor:
    return _placed(
        call("_npi_cast", values, dtype="float32" if dtype is None else dtype), ctx, None
    )


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    ctx: Context | None = None,
) -> Any:
    """`num` evenly spread values, and with `retstep` their distance. The ends may be arrays."""
    are_numbers = is_number(start) and is_number(stop)
    _check_spacing("linspace", num, axis, are_numbers)
    if are_numbers:
        span = stop - start
        values = _made(
            "_npi_linspace", dtype, ctx, start=start, stop=stop, num=num, endpoint=endpoint
        )
    else:
        values, span = _interpolated(start, stop, num, endpoint, axis)
        values, span = _converted(values, dtype, ctx), _converted(span, None, ctx)
    steps = num - 1 if endpoint else num
    return (values, span / steps if steps > 0 else span * math.nan) if retstep else values


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: Any = None,
    axis: int = 0,
    ctx: Context | None = None,
) -> Tensor:
    """The powers of `base` whose exponents `linspace` gives."""
    are_numbers = is_number(start) and is_number(stop)
    _check_spacing("logspace", num, axis, are_numbers)
    if not are_numbers:
        return _converted(base ** _interpolated(start, stop, num, endpoint, axis)[0], dtype, ctx)
    return _made(
        "_npi_logspace", dtype, ctx, start=start, stop=stop, num=num, endpoint=endpoint, base=base
    )


def eye(
    N: int, M: int | None = None, k: int = 0, dtype: Any = onp.float32, **kwargs: Any
) -> Tensor:
    """An N by M matrix with ones on the diagonal `k`. It also takes `ctx` and `order`."""
    require_row_major("eye", kwargs.pop("order", "C"))
    ctx = kwargs.pop("ctx", None)
    if kwargs:
        raise TypeError(f"eye: there is no keyword {min(kwargs)!r}")
    return _made("_npi_eye", dtype, ctx, N=N, M=M, k=k)


def identity(n: int, dtype: Any = None, ctx: Context | None = None) -> Tensor:
    """The identity matrix with `n` rows."""
    return _made("_npi_identity", dtype, ctx, shape=array_shape((n, n)))


def indices(dimensions: Any, dtype: Any = onp.int32, ctx: Context | None = None) -> Tensor:
    """The coordinates of each place in a grid, along a new first axis."""
    dtype = "int32" if dtype is None else dtype
    return _made("_npi_indices", dtype, ctx, dimensions=array_shape(dimensions))


def diag_indices_from(arr: Tensor) -> Any:
    """The index of the main diagonal: a tuple of int64 arrays, or one symbol with those as rows."""
    rows = call("_npi_diag_indices_from", as_tensor(arr))
    return rows if isinstance(rows, Symbol) else tuple(rows)


def hanning(M: int, dtype: Any = onp.float32, ctx: Context | None = None) -> Tensor:
    """The Hann window of `M` points: a raised cosine whose ends are 0."""
    return _made("_npi_hanning", dtype, ctx, M=M)


def hamming(M: int, dtype: Any = onp.float32, ctx: Context | None = None) -> Tensor:
    """The Hamming window of `M` points: a raised cosine whose ends are 0.08."""
    return _made("_npi_hamming", dtype, ctx, M=M)


def blackman(M: int, dtype: Any = onp.float32, ctx: Context | None = None) -> Tensor:
    """The Blackman window of `M` points: a sum of two cosines whose ends are 0."""
    return _made("_npi_blackman", dtype, ctx, M=M)
