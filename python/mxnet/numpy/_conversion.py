"""Making arrays from values that lie elsewhere."""

import io
from typing import Any

import numpy as onp

from ..context import Context
from ..ndarray import NDArray, _creation
from ._array import adopt, ndarray


def array(object: Any, dtype: Any = None, ctx: Context | None = None) -> ndarray:
    """A copy of the values. What has a dtype keeps it; lists and Python numbers become float32."""
    if isinstance(object, NDArray) and not isinstance(object, ndarray):
        raise ValueError("got an array of mx.nd; its method as_np_ndarray() converts it")
    if dtype is None and isinstance(own := getattr(object, "dtype", None), onp.dtype):
        dtype = own if own.isnative else own.newbyteorder("=")
    result = _creation.array(object, ctx, dtype)
    if result.stype != "default":
        raise TypeError("mx.np has no sparse arrays; convert the matrix with toarray()")
    return adopt(result)


def genfromtxt(fname: Any, *args: Any, ctx: Context | None = None, **kwargs: Any) -> ndarray:
    """Reads a table with `numpy.genfromtxt`, whose arguments it takes: float64 by default."""
    # A byte order mark would make NaN of the first value.
    if isinstance(fname, io.TextIOBase):
        fname = (line.removeprefix("\ufeff") for line in fname)
    kwargs.setdefault("encoding", "utf-8-sig")
    return array(onp.genfromtxt(fname, *args, **kwargs), ctx=ctx)
