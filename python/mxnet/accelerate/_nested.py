"""Batches and results: arrays and lists of rows, inside tuples, dicts and lists."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from ..ndarray import NDArray


def _holds_arrays(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(_holds_arrays, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, NDArray | np.ndarray)


def map_leaves(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Calls `function` on the matching leaves of values. A list without arrays is one leaf."""
    if isinstance(first, Mapping):
        mapped = {k: map_leaves(function, first[k], *(one[k] for one in others)) for k in first}
        # A program's own kind of mapping cannot be made anew, but it may stay as it is.
        return first if all(mapped[key] is first[key] for key in first) else mapped
    if isinstance(first, tuple) or (isinstance(first, list) and _holds_arrays(first)):
        parts = [map_leaves(function, *alike) for alike in zip(first, *others, strict=True)]
        if isinstance(first, list):
            return parts
        return getattr(type(first), "_make", tuple)(parts)  # A named tuple stays one.
    return function(first, *others)


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, value)
    return found


def has_rows(leaf: Any) -> bool:
    return isinstance(leaf, list) or (isinstance(leaf, NDArray | np.ndarray) and leaf.ndim > 0)


def count_rows(batch: Any) -> int | None:
    """The length of the first leaf that has one."""
    return next((len(leaf) for leaf in leaves(batch) if has_rows(leaf)), None)


def take_rows(batch: Any, start: int, stop: int) -> Any:
    return map_leaves(lambda leaf: leaf[start:stop] if has_rows(leaf) else leaf, batch)


def concatenate(parts: Sequence[Any]) -> Any:
    """Joins leaves of one kind along their first axis."""
    if isinstance(parts[0], NDArray):
        return nd.concat(*parts, dim=0)
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return [row for part in parts for row in part]


def join_rows(first: Any, second: Any) -> Any:
    return map_leaves(lambda a, b: concatenate([a, b]) if has_rows(a) else a, first, second)
