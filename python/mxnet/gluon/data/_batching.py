"""How samples become a batch: one by one, or for array data sets all at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray as HostArray

from ... import ndarray as nd
from ..._kinds import as_current, either_kind, is_numpy
from ...context import Context
from ...ndarray import NDArray
from .dataset import (
    ArrayDataset,
    SimpleDataset,
    _DownloadedDataset,
    _Mapped,
    _OnFirstField,
    _Selection,
)
from .vision.transforms import _takes_batches


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Stacks samples along a new first axis, keeping their dtype.

    Tuples give a list with a batch for each field.
    """
    if len(data) == 0:
        raise ValueError("cannot make a batch of no samples")
    if isinstance(data[0], tuple):
        _check_alike("numbers of fields", [len(sample) for sample in data])
        return [default_batchify_fn(field) for field in zip(*data, strict=True)]
    if isinstance(data[0], NDArray):
        _check_alike("shapes", [np.shape(sample) for sample in data])
        return _as_batch(either_kind(nd.stack)(*data))
    try:
        stacked = np.asarray(data)
    except ValueError:
        _check_alike("shapes", [np.shape(sample) for sample in data])
        raise
    if stacked.dtype.kind not in "biuf":
        _check_alike("shapes", [np.shape(sample) for sample in data])  # NumPy 1.23 only warns.
        raise TypeError(
            f"cannot make an array of samples of type {type(data[0]).__name__}; "
            "give the loader a batchify_fn that can"
        )
    return _as_batch(stacked)


def _check_alike(what: str, values: list[Any]) -> None:
    for position, value in enumerate(values):
        if value != values[0]:
            raise ValueError(
                f"samples 0 and {position} of a batch have different {what}, {values[0]} and "
                f"{value}; make them alike, or give the loader a batchify_fn that pads them"
            )


def _as_batch(stacked: Any) -> Any:
    if isinstance(stacked, tuple):
        return [_as_batch(field) for field in stacked]
    if not isinstance(stacked, NDArray):
        stacked = nd.array(stacked, dtype=stacked.dtype)
    return as_current(stacked)


def _as_in_context(data: Any, ctx: Context) -> Any:
    if isinstance(data, list | tuple):
        return [_as_in_context(part, ctx) for part in data]
    return data.as_in_context(ctx) if isinstance(data, NDArray) else data


def make_batch(dataset: Any, batchify_fn: Callable[[list[Any]], Any], indices: Any) -> Any:
    """Returns `batchify_fn` of the samples at `indices`."""
    if batchify_fn is default_batchify_fn and isinstance(indices, list | range | np.ndarray):
        gathered = _gather(dataset, indices)
        if gathered is not None:
            return _as_batch(gathered)
    return batchify_fn([dataset[index] for index in indices])


def _gather(source: Any, indices: Any) -> Any:
    """Returns the stacked samples (a tuple, if they have fields) without reading them singly.

    None means that there is no such short cut. Data sets are told apart by their `__getitem__`,
    so a subclass that reads samples in its own way is never bypassed.
    """
    if type(source) in (np.ndarray, NDArray) or is_numpy(source):
        return _gather_rows(source, indices)
    read = getattr(type(source), "__getitem__", None)
    if read is SimpleDataset.__getitem__:
        return _gather(source._data, indices)
    if read is ArrayDataset.__getitem__:
        return _gather_fields(source._data, indices)
    if read is _DownloadedDataset.__getitem__ and source._transform is None:
        return _gather_fields([source._data, source._label], indices)
    if read is _Selection.__getitem__:
        return _gather(source._source, [source._indices[index] for index in indices])
    if read is _Mapped.__getitem__:
        return _gather_mapped(source, indices)
    return None


@either_kind
def _gather_rows(array: HostArray[Any] | NDArray, indices: Any) -> Any:
    rows = np.asarray(indices)
    # Anything odd is left to plain indexing, which has the right answer or the right error.
    if rows.ndim != 1 or rows.dtype.kind != "i" or rows.size == 0:
        return None
    if rows.min() < 0 or rows.max() >= len(array):
        return None
    if isinstance(array, np.ndarray):
        return array[rows] if array.dtype.kind in "biuf" else None
    if array.ndim < 2:
        return None
    return nd.take(array, nd.array(rows, array.context, dtype=np.int64))


def _gather_fields(columns: Sequence[Any], indices: Any) -> Any:
    fields = []
    for column in columns:
        fields.append(_gather(column, indices))
        if fields[-1] is None:
            return None
    return tuple(fields) if len(fields) > 1 else fields[0]


def _gather_mapped(source: _Mapped, indices: Any) -> Any:
    if not (isinstance(source._fn, _OnFirstField) and _takes_batches(source._fn.fn)):
        return None
    gathered = _gather(source._data, indices)
    fields = gathered if isinstance(gathered, tuple) else (gathered,)
    is_batch_of_images = isinstance(fields[0], NDArray) and fields[0].ndim == 4
    return source._fn(*fields) if is_batch_of_images else None
