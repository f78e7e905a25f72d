"""Making arrays. Each function puts its result in `ctx`, or else in the current context."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from ..base import MXNetError, integer_types
from ..context import Context, cpu, current_context
from . import _dtypes, _scipy
from ._arithmetic import as_scalar
from ._calls import call

if TYPE_CHECKING:
    from .ndarray import NDArray as Array
else:
    Array = Any  # The class NDArray is built on this module.

ShapeLike = int | Iterable[int]

_GPU = Context.devstr2type["gpu"]


def as_shape(shape: Any) -> tuple[int, ...]:
    return (int(shape),) if isinstance(shape, integer_types) else tuple(shape)


def empty(
    shape: ShapeLike, ctx: Context | None = None, dtype: Any = None, stype: str | None = None
) -> Array:
    """An array whose values are not set, or a sparse one that stores none."""
    dtype = "float32" if dtype is None else dtype
    return _core.empty(as_shape(shape), dtype, ctx or current_context(), stype or "default")


def full(
    shape: ShapeLike,
    val: float,
    ctx: Context | None = None,
    dtype: Any = np.float32,
    out: Array | None = None,
) -> Array:
    """An array with `val` throughout. If `out` is given, it is filled and keeps its own dtype."""
    shape = as_shape(shape)
    if out is None:
        out = empty(shape, ctx, dtype)
    return call("_constant", shape=shape, dtype=out.dtype, value=as_scalar(val), out=out)


def _allow_graph_keys(function: str, kwargs: dict[str, Any]) -> None:
    for key in kwargs:
        if not (key.startswith("__") and key.endswith("__")):
            raise MXNetError(f"{function}: there is no parameter {key!r}")


def zeros(
    shape: ShapeLike,
    ctx: Context | None = None,
    dtype: Any = None,
    stype: str | None = None,
    *,
    out: Array | None = None,
    name: str | None = None,
    **kwargs: Any,
) -> Array:
    """An array of zeros. `name`, and keys like `__layout__`, are for code shared with symbols."""
    _allow_graph_keys("zeros", kwargs)
    stype = stype if out is None else out.stype
    if stype in (None, "default"):
        return full(shape, 0, ctx, dtype, out)
    if out is None:
        return empty(shape, ctx, dtype, stype)
    return call("_zeros_sparse", shape=as_shape(shape), dtype=out.dtype, stype=stype, out=out)


def ones(
    shape: ShapeLike,
    ctx: Context | None = None,
    dtype: Any = None,
    *,
    out: Array | None = None,
    name: str | None = None,
    **kwargs: Any,
) -> Array:
    """An array of ones. `name`, and keys like `__layout__`, are for code shared with symbols."""
    _allow_graph_keys("ones", kwargs)
    return full(shape, 1, ctx, dtype, out)


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> Array:
    """A copy of the values, which become float32 by default.

    An NDArray keeps its dtype and storage type. A SciPy matrix keeps its dtype, and becomes csr.
    """
    if isinstance(source_array, _core.Array):
        dtype = source_array.dtype if dtype is None else dtype
        return source_array.copyto(empty(source_array.shape, ctx, dtype, source_array.stype))
    if type(source_array) is not np.ndarray and _scipy.is_sparse(source_array):
        data, *indices = _scipy.csr_parts(source_array)
        parts = [array(part, ctx, np.int64) for part in indices]
        data = array(data, ctx, data.dtype if dtype is None else dtype)
        return call("_assemble_sparse", data, *parts, shape=source_array.shape, stype="csr")
    dtype = np.float32 if dtype is None else _dtypes.canonical(dtype)
    if dtype is _dtypes.BFLOAT16 and getattr(source_array, "dtype", None) != dtype:
        return array(source_array, ctx).astype(dtype)
    values = _dtypes.to_numpy(source_array, dtype)
    result = empty(values.shape, ctx, dtype)
    result._write_from(values)
    return result


def beside(value: Array, other: Array) -> Array:
    """`value` if one operator can take both arrays, and otherwise a copy in `other`'s context."""
    return value if are_together(value, other) else value.copyto(other.context)


def are_together(first: Array, second: Array) -> bool:
    """Whether two arrays are on one GPU, or both in the host's memory."""
    one, other = first._context_codes, second._context_codes
    return one == other or _GPU not in (one[0], other[0])


def from_numpy(ndarray: Any, zero_copy: bool = True, array_cls: type | None = None) -> Array:
    """An array on `cpu(0)` with the dtype of a NumPy array and, with `zero_copy`, its memory.

    The NumPy array then becomes read-only, which `from_dlpack` does not make it. Memory that is
    read-only already, misaligned or in another byte order is copied.
    """
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"got {type(ndarray).__name__}; expected a NumPy array")
    if zero_copy and not ndarray.flags.c_contiguous:
        raise ValueError("only a C-contiguous array can be shared; pass zero_copy=False")
    dtype = _dtypes.canonical(ndarray.dtype.newbyteorder("="))
    if zero_copy and ndarray.flags.behaved and ndarray.dtype.isnative:
        result = _core.borrow(ndarray, dtype, cpu(), is_shared=True)
        ndarray.flags.writeable = False
    else:
        result = array(ndarray, cpu(), dtype)
    if array_cls not in (None, type(result)):
        result.__class__ = array_cls
    return result


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Context | None = None,
    dtype: Any = np.float32,
) -> Array:
    """Evenly spaced values from `start` up to `stop`, or from 0 up to `start`."""
    if infer_range:
        raise ValueError("infer_range needs a graph to infer from; use mx.sym.arange")
    ctx = ctx or current_context()
    return call("_arange", start=start, stop=stop, step=step, repeat=repeat, ctx=ctx, dtype=dtype)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: Any = np.float32,
) -> Array:
    """`num` evenly spaced values."""
    ctx = ctx or current_context()
    return call(
        "_linspace", start=start, stop=stop, num=num, endpoint=endpoint, ctx=ctx, dtype=dtype
    )


def eye(
    N: int, M: int = 0, k: int = 0, ctx: Context | None = None, dtype: Any = None, **kwargs: Any
) -> Array:
    """An N by M matrix with ones on diagonal `k`. It is square if M is 0."""
    return call("_eye", N=N, M=M, k=k, ctx=ctx or current_context(), dtype=dtype, **kwargs)
