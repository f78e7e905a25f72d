"""The functions of `mx.np` that NumPy computes, on the host. Symbols do not have them."""

from typing import TYPE_CHECKING, Any

import numpy as onp

from ..ndarray import NDArray
from . import _retired, _steadied
from ._host import left_to_numpy

_NAMES = (
    "allclose apply_along_axis apply_over_axes argpartition argwhere array_equal array_equiv "
    "compress correlate cov digitize extract flatnonzero float_power frexp "
    "histogram_bin_edges i0 interp intersect1d isclose isin ix_ lexsort min_scalar_type modf "
    "nanargmax nanargmin nancumprod nancumsum nanmax nanmedian nanmin nanprod packbits partition "
    "piecewise poly polyadd polydiv polyfit polyint polymul polysub positive ptp real rollaxis "
    "roots searchsorted setdiff1d setxor1d signbit spacing take_along_axis tril_indices_from "
    "trim_zeros triu_indices_from union1d unpackbits unwrap vander"
)

_ON_HOST = {name: getattr(onp, name) for name in _NAMES.split()} | _steadied.FUNCTIONS
_ON_HOST |= {name: getattr(_retired, name) for name in _retired.__all__}
globals().update({name: left_to_numpy(function, name) for name, function in _ON_HOST.items()})

__all__ = ["ndim", "promote_types", "result_type", "size"]
__all__ += list(_ON_HOST)

# These read no values, so they need not wait, and lose no gradient.

promote_types = onp.promote_types


def _outline(value: Any) -> Any:
    """A NumPy array of the same shape, which takes no memory."""
    return onp.broadcast_to(False, value.shape) if isinstance(value, NDArray) else value


def ndim(a: Any) -> int:
    """The number of axes."""
    return onp.ndim(_outline(a))


def size(a: Any, axis: int | None = None) -> int:
    """The number of elements, in all or along an axis."""
    return onp.size(_outline(a), axis)


def result_type(*arrays_and_dtypes: Any) -> Any:
    """The dtype that NumPy would give for these. The functions of `mx.np` have their own rules."""
    dtypes = [item.dtype if isinstance(item, NDArray) else item for item in arrays_and_dtypes]
    return onp.result_type(*dtypes)


if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
