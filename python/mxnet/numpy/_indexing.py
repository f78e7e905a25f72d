"""Indexing arrays of `mx.np`. It is that of `mx.nd`, with results of no axes, and with booleans."""

import math
from typing import Any

import numpy as onp

from .. import _core
from ..ndarray import _indexing
from ..ndarray._index_arrays import ARRAY_TYPES, checked_position, num_axes, to_host

Array = Any  # The class ndarray is built on this module.

_ARRAYS = (onp.ndarray, _core.Array)


def is_truth_value(item: Any) -> bool:
    """Whether it is a boolean without axes, which as an index adds an axis of size 1 or 0."""
    if isinstance(item, _ARRAYS):
        return item.ndim == 0 and item.dtype == onp.bool_
    return isinstance(item, bool | onp.bool_)


def _resolve(items: tuple[Any, ...], shape: tuple[int, ...]) -> Any:
    if not any(map(is_truth_value, items)):
        return _indexing.resolve(items, shape)
    # Each is a mask over an axis of size 1. Adding such axes moves no element.
    places = [place for place, item in enumerate(items) if is_truth_value(item)]
    key = [[bool(item)] if place in places else item for place, item in enumerate(items)]
    key = [to_host(item) if isinstance(item, ARRAY_TYPES) else item for item in key]
    skipped = len(shape) + len(places) - sum(map(num_axes, key))
    sizes = list(shape)
    for place in places:
        sizes.insert(sum(skipped if item is ... else num_axes(item) for item in key[:place]), 1)
    return _indexing.resolve(tuple(key), tuple(sizes))


def read(source: Array, key: Any) -> Array:
    """A view if the index holds no array and the elements lie one after another, or else a copy."""
    shape = source.shape
    if type(key) is int and shape and not _core.should_record(source):
        row = shape[1:]
        return source._part(checked_position(key, 0, shape[0]) * math.prod(row), row)
    items = key if isinstance(key, tuple) else (key,)
    selection = _resolve(items, shape)
    part = _indexing.read_selected(source, selection)
    # An array without axes selects what an integer does, but it is still an array.
    if not isinstance(selection, _indexing.Rows) and any(isinstance(i, _ARRAYS) for i in items):
        return part.copy()
    return part


def write(target: Array, key: Any, value: Any) -> None:
    """Sets a part to a number, or to values that broadcast to its shape."""
    items = key if isinstance(key, tuple) else (key,)
    _indexing.write_selected(target, _resolve(items, target.shape), value)
