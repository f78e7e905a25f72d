"""The module in which MXNet's programs and pickles look for the iterators."""

from ._array_iter import NDArrayIter
from ._protocol import DataBatch, DataDesc, DataIter
from ._wrappers import PrefetchingIter, ResizeIter

__all__ = ["DataBatch", "DataDesc", "DataIter", "NDArrayIter", "PrefetchingIter", "ResizeIter"]
