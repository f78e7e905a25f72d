"""The module in which MXNet's programs and pickles look for the iterators."""

from ._array_iter import NDArrayIter
from ._native import FUNCTIONS as _FUNCTIONS
from ._native import MXDataIter
from ._protocol import DataBatch, DataDesc, DataIter
from ._wrappers import PrefetchingIter, ResizeIter

__all__ = [
    "DataBatch",
    "DataDesc",
    "DataIter",
    "MXDataIter",
    "NDArrayIter",
    "PrefetchingIter",
    "ResizeIter",
]
__all__ += list(_FUNCTIONS)
globals().update(_FUNCTIONS)
