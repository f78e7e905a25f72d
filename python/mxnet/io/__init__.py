"""Iterators that feed batches to modules."""

from . import io, utils
from .io import DataBatch, DataDesc, DataIter, NDArrayIter, PrefetchingIter, ResizeIter
