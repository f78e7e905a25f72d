"""Converts between nested lists of arrays and the flat lists that a graph takes and gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from ..ndarray import NDArray
from ..symbol import Symbol

# A layout mirrors the nesting. Its leaves are ONE, ABSENT, or a symbol's count of outputs.
Layout = int | list["Layout"]
ONE = 0
ABSENT = -1


# The helpers are not nested functions: one that calls itself is a cycle, which would keep arrays
# alive until the garbage collector ran.


def flatten(nested: Any, role: str) -> tuple[list[Any], Layout]:
    """Returns the arrays, symbols and Nones in `nested`, and its layout. `role` is for errors."""
    leaves: list[Any] = []
    return leaves, _collect(nested, leaves, role)


def _collect(item: Any, leaves: list[Any], role: str) -> Layout:
    if isinstance(item, list | tuple):
        return [_collect(part, leaves, role) for part in item]
    leaves.append(item)
    if isinstance(item, NDArray):
        return ONE
    if isinstance(item, Symbol):
        count = len(item.list_outputs())
        return count if count > 1 else ONE
    if item is None:
        return ABSENT
    raise ValueError(
        f"each {role} of a hybridized block must be an NDArray, a Symbol, None or a list of "
        f"those, got {type(item).__name__}"
    )


def regroup(values: Iterable[Any], layout: Layout) -> Any:
    """Nests `values` as `layout` says. An absent leaf becomes None and uses up no value."""
    return _build(layout, iter(values))


def _build(part: Layout, remaining: Iterator[Any]) -> Any:
    if isinstance(part, list):
        return [_build(inner, remaining) for inner in part]
    if part == ABSENT:
        return None
    return next(remaining) if part == ONE else list(islice(remaining, part))


def map_arrays(function: Callable[[NDArray], Any], nested: Any) -> Any:
    """Copies lists, tuples and dicts at any depth, with `function` of each array in its place."""
    if isinstance(nested, NDArray):
        return function(nested)
    if type(nested) is dict:
        return {key: map_arrays(function, item) for key, item in nested.items()}
    if type(nested) in (list, tuple):
        return type(nested)(map_arrays(function, item) for item in nested)
    if isinstance(nested, tuple) and hasattr(nested, "_make"):
        return nested._make(map_arrays(function, item) for item in nested)
    return nested


def first_tensor(nested: Iterable[Any]) -> NDArray | Symbol | None:
    """Returns the first array or symbol at any depth."""
    for item in nested:
        found = first_tensor(item) if isinstance(item, list | tuple) else item
        if isinstance(found, NDArray | Symbol):
            return found
    return None
