"""Making sparse arrays. Each function puts its result in `ctx`, or else in the current context."""

from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _core
from ..base import MXNetError, integer_types
from ..context import Context
from . import _creation, _dtypes, _scipy
from ._calls import call
from ._creation import Array, ShapeLike, as_shape, beside


def zeros(
    stype: str, shape: ShapeLike, ctx: Context | None = None, dtype: Any = None, **kwargs: Any
) -> Array:
    """An array of zeros. A sparse one stores nothing."""
    if stype not in _dtypes.STORAGE_TYPES:
        raise ValueError(f"the storage type is {stype!r}; expected one of {_dtypes.STORAGE_TYPES}")
    return _creation.zeros(shape, ctx, dtype, stype, **kwargs)


def empty(stype: str, shape: ShapeLike, ctx: Context | None = None, dtype: Any = None) -> Array:
    """The same as `zeros`: a sparse array has no room to leave unset."""
    return zeros(stype, shape, ctx, dtype)


def array(source_array: Any, ctx: Context | None = None, dtype: Any = None) -> Array:
    """A copy of a sparse array, or a csr array from a SciPy matrix. The dtype stays by default."""
    is_ours = isinstance(source_array, _core.Array) and source_array.stype != "default"
    if not is_ours and not _scipy.is_sparse(source_array):
        raise ValueError(
            f"got {type(source_array).__name__}; expected a sparse array or a SciPy matrix. "
            "For dense values use csr_matrix, row_sparse_array or tostype"
        )
    return _creation.array(source_array, ctx, dtype)


def csr_matrix(
    arg1: Any, shape: ShapeLike | None = None, ctx: Context | None = None, dtype: Any = None
) -> Array:
    """A csr array, from any of:

    - a matrix: dense, sparse or SciPy's;
    - `(rows, columns)`, for one that stores nothing;
    - `(data, indices, indptr)`, where row i has the values `data[indptr[i]:indptr[i + 1]]` in the
      columns `indices[indptr[i]:indptr[i + 1]]`, which must rise;
    - `(data, (rows, columns))`, in any order. Values for the same place are summed.

    Without `shape`, it is the smallest that holds the indices. An array keeps its dtype by default.
    Unsorted or out-of-range `indices`, or a wrong `indptr`, are an error of the result:
    `check_format` raises it, as does whatever reads the array or anything computed from it.
    """
    if not isinstance(arg1, tuple):
        return _converted("csr", arg1, shape, ctx, dtype)
    if len(arg1) == 2 and _is_shape(arg1):
        return zeros("csr", _agreed(arg1, shape), ctx, dtype)
    if len(arg1) == 2 and isinstance(arg1[1], tuple | list) and len(arg1[1]) == 2:
        data, (rows, columns) = arg1
        return _from_coordinates(data, rows, columns, shape, ctx, dtype)
    if len(arg1) != 3:
        raise ValueError(
            f"cannot make a csr array of this tuple of {len(arg1)}; expected (rows, columns), "
            "(data, indices, indptr) or (data, (rows, columns))"
        )
    data = _values(arg1[0], ctx, dtype)
    indices, indptr = _indices(arg1[1], "indices"), _indices(arg1[2], "indptr")
    if data.ndim != 1 or len(indptr) == 0:
        raise ValueError(
            f"data has shape {data.shape} and indptr {indptr.shape}; "
            "expected one axis each, and an entry in indptr for each row and one more"
        )
    if shape is None:
        shape = (len(indptr) - 1, _extent(indices))
    return _assemble("csr", as_shape(shape), ctx, data, indices, indptr)


def row_sparse_array(
    arg1: Any, shape: ShapeLike | None = None, ctx: Context | None = None, dtype: Any = None
) -> Array:
    """A row_sparse array, from any of:

    - an array: dense, sparse or SciPy's;
    - a tuple of sizes, for one that stores nothing;
    - `(data, indices)`, where `data[i]` is row `indices[i]`. The indices must rise.

    `shape`, `dtype` and bad indices are treated as in `csr_matrix`.
    """
    if not isinstance(arg1, tuple):
        return _converted("row_sparse", arg1, shape, ctx, dtype)
    if len(arg1) > 1 and _is_shape(arg1):
        return zeros("row_sparse", _agreed(arg1, shape), ctx, dtype)
    if len(arg1) != 2:
        raise ValueError(
            f"cannot make a row_sparse array of this tuple of {len(arg1)}; "
            "expected (data, indices), or two or more sizes"
        )
    data, indices = _values(arg1[0], ctx, dtype), _indices(arg1[1], "indices")
    shape = (_extent(indices), *data.shape[1:]) if shape is None else as_shape(shape)
    if data.shape == indices.shape == (0,):  # An empty list cannot say how wide its rows are.
        return zeros("row_sparse", shape, ctx, data.dtype)
    if data.ndim != len(shape):
        raise ValueError(f"data of shape {data.shape} cannot be rows of an array of shape {shape}")
    return _assemble("row_sparse", shape, ctx, data, indices)


def _is_shape(items: tuple[Any, ...]) -> bool:
    return all(isinstance(item, integer_types) for item in items)


def _agreed(actual: tuple[int, ...], given: ShapeLike | None) -> tuple[int, ...]:
    if given is not None and as_shape(given) != actual:
        raise ValueError(f"shape is {given}, but the array has the shape {actual}")
    return actual


def _values(source: Any, ctx: Context | None, dtype: Any) -> Array:
    """An NDArray, which may be `source` itself. Unlike in `nd.array`, NumPy's dtype stays."""
    if isinstance(source, _core.Array):
        return source if dtype is None else source.astype(dtype, copy=False)
    if dtype is None and isinstance(source, np.ndarray):
        dtype = source.dtype.newbyteorder("=")
    return _creation.array(source, ctx, dtype)


def _converted(
    stype: str, source: Any, shape: ShapeLike | None, ctx: Context | None, dtype: Any
) -> Array:
    values = _values(source, ctx, dtype)
    if stype == "csr" and values.ndim != 2:
        raise ValueError(f"a csr array needs two axes; got the shape {values.shape}")
    return values.copyto(empty(stype, _agreed(values.shape, shape), ctx, values.dtype))


def _to_host(source: Any) -> npt.NDArray[Any]:
    return source.asnumpy() if isinstance(source, _core.Array) else np.asarray(source)


def _indices(source: Any, name: str) -> Any:
    """A vector of integers. It is in an NDArray only if it came as integers in one."""
    if not isinstance(source, _core.Array) or np.dtype(source.dtype).kind not in "iu":
        given = _to_host(source)
        if given.dtype.kind not in "iuf":
            raise ValueError(f"{name} holds {given.dtype}; expected whole numbers")
        with np.errstate(invalid="ignore"):
            source = given.astype(np.int64, copy=False)
        if given.dtype.kind != "i" and (wrong := given[source != given]).size > 0:
            raise ValueError(f"{name} holds {wrong[0]}; expected whole numbers that fit in int64")
    if source.ndim != 1:
        raise ValueError(f"{name} has shape {source.shape}; expected one axis")
    return source


def _extent(indices: Any) -> int:
    if len(indices) == 0:
        raise ValueError("cannot infer the shape without any indices; pass shape")
    return max(int(_to_host(indices).max()) + 1, 0)


def _assemble(
    stype: str, shape: tuple[int, ...], ctx: Context | None, data: Array, *indices: Any
) -> Array:
    if len(data) != len(indices[0]) or (stype != "csr" and data.shape[1:] != shape[1:]):
        raise MXNetError(
            f"the data has shape {data.shape}, which does not suit {len(indices[0])} indices "
            f"in a {stype} array of shape {shape}"
        )
    result = empty(stype, shape, ctx, data.dtype)
    parts = [beside(_values(part, ctx, None), result) for part in (data, *indices)]
    return call("_assemble_sparse", *parts, shape=shape, stype=stype, out=result)


def _from_coordinates(
    data: Any, rows: Any, columns: Any, shape: ShapeLike | None, ctx: Context | None, dtype: Any
) -> Array:
    data = _to_host(data)  # A list keeps NumPy's dtype for it too, as in MXNet.
    rows, columns = (
        _to_host(_indices(part, name)).astype(np.int64, copy=False)
        for part, name in ((rows, "rows"), (columns, "columns"))
    )
    if not data.shape == rows.shape == columns.shape:
        shapes = f"{data.shape}, {rows.shape} and {columns.shape}"
        raise ValueError(f"data, rows and columns have the shapes {shapes}; expected the same")
    shape = (_extent(rows), _extent(columns)) if shape is None else as_shape(shape)
    if len(shape) != 2:
        raise ValueError(f"a csr array needs two axes; got the shape {shape}")
    for name, part, size in (("rows", rows, shape[0]), ("columns", columns, shape[1])):
        if (wrong := part[(part < 0) | (part >= size)]).size > 0:
            raise ValueError(f"{name} holds {wrong[0]}; expected at least 0 and less than {size}")
    if data.dtype == _dtypes.BFLOAT16:  # NumPy cannot sum it.
        dtype = data.dtype if dtype is None else dtype
        data = _values(data, ctx, None).astype(np.float32).asnumpy()
    if data.dtype.kind not in "iufb":
        raise TypeError(f"data holds {data.dtype}; expected real numbers")

    order = np.lexsort((columns, rows))
    rows, columns = rows[order], columns[order]
    firsts = np.flatnonzero(np.diff(rows, prepend=-1) | np.diff(columns, prepend=-1))
    sums = np.add.reduceat(data[order], firsts, dtype=data.dtype.type)
    indptr = np.searchsorted(rows[firsts], np.arange(shape[0] + 1))
    return _assemble("csr", shape, ctx, _values(sums, ctx, dtype), columns[firsts], indptr)
