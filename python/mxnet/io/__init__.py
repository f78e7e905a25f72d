"""Iterators that feed batches to modules."""

import typing as _typing

from . import io, utils
from ._native import FUNCTIONS as _FUNCTIONS
from .io import DataBatch, DataDesc, DataIter, MXDataIter, NDArrayIter, PrefetchingIter, ResizeIter

globals().update(_FUNCTIONS)

if _typing.TYPE_CHECKING:  # The native iterators' functions are generated.

    def __getattr__(name: str) -> _typing.Any: ...
