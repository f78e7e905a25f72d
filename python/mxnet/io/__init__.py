"""Iterators that feed batches to modules."""

from . import io, utils
from ._native import FUNCTIONS as _FUNCTIONS
from .io import DataBatch, DataDesc, DataIter, MXDataIter, NDArrayIter, PrefetchingIter, ResizeIter

globals().update(_FUNCTIONS)
