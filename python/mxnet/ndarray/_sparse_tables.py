"""Tables that are stored as row_sparse arrays, and of which a batch needs only some rows."""

from __future__ import annotations

import numpy as np

from .. import ndarray as nd
from .ndarray import NDArray


def as_parameter(values: NDArray, stype: str) -> NDArray:
    """`values` in a storage type; the array itself if it has that one.

    A dense table keeps its rows of zeros, so that an update finds each row there and need not
    rebuild the table to insert it.
    """
    if values.stype == stype:
        return values
    if (values.stype, stype) != ("default", "row_sparse"):
        return values.tostype(stype)
    rows = nd.arange(values.shape[0], ctx=values.context, dtype=np.int64)
    return nd.sparse.row_sparse_array((values, rows), values.shape, values.context, values.dtype)
