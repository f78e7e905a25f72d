"""Functions that count or mark values."""

from typing import Any

import numpy as np

from .. import _core
from ..base import integer_types
from ._calls import call
from ._creation import Array, array


def histogram(a: Array, bins: Any = 10, range: tuple[float, float] | None = None) -> Any:
    """The number of values in each bin, and the edges of the bins.

    `bins` is an NDArray of edges, or a number of equal bins across `range`. Without `range` they
    span the values, which means waiting for those, and both results are float32.
    """
    if isinstance(bins, _core.Array):
        return call("_histogram", a, bins)
    if not isinstance(bins, integer_types):
        raise ValueError(f"bins is a {type(bins).__name__}; expected an integer or an NDArray")
    if range is not None:
        return call("_histogram", a, bin_cnt=bins, range=range)
    counts, edges = np.histogram(a.asnumpy(), int(bins))
    return array(counts, a.context), array(edges, a.context)


def onehot_encode(indices: Array, out: Array) -> Array:
    """Sets each row of the matrix `out` to 1 at its index and to 0 elsewhere, and returns it."""
    return call("_onehot_encode", indices, out, out=out)
