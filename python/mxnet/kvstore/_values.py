"""The forms in which a store takes keys and arrays."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray

Key = int | str
Keys = Key | Sequence[Key]
Arrays = NDArray | Sequence[NDArray | Sequence[NDArray]]

# Made once, since each step checks every key. `int` is far quicker to test than `Integral`.
_KEY_TYPES = (int, str, Integral)
_LIST_TYPES = (list, tuple)


def group_by_key(keys: Any, arrays: Any) -> dict[Key, list[NDArray]]:
    """Pairs a key with an array or a list of them, or a list of keys with a list of those."""
    if not isinstance(keys, list | tuple):
        keys, arrays = [keys], [arrays]
    elif not isinstance(arrays, list | tuple) or len(keys) != len(arrays):
        got = len(arrays) if isinstance(arrays, list | tuple) else f"one {type(arrays).__name__}"
        raise AssertionError(f"{len(keys)} keys need a list of {len(keys)} values, got {got}")

    groups: dict[Key, list[NDArray]] = {}
    for key, value in zip(keys, arrays, strict=True):
        if not isinstance(key, _KEY_TYPES):
            raise AssertionError(f"a key must be an integer or a string, got {key!r}")
        for array in value if isinstance(value, _LIST_TYPES) else (value,):
            if not isinstance(array, NDArray):
                raise AssertionError(f"key {key!r} needs NDArrays, got {type(array).__name__}")
            groups.setdefault(key if isinstance(key, str) else int(key), []).append(array)
    return groups


def pair_with_row_ids(keys: Any, arrays: Any, row_ids: Any) -> list[tuple[Key, NDArray, NDArray]]:
    """Each array with its key and ids. `row_ids` is one array for all, or nested as they are."""
    if isinstance(row_ids, list | tuple) and len(row_ids) == 1:
        row_ids = row_ids[0]
    targets = group_by_key(keys, arrays)
    if isinstance(row_ids, NDArray):
        return [(key, array, row_ids) for key, group in targets.items() for array in group]
    if not isinstance(row_ids, list | tuple):
        raise AssertionError(f"row_ids is {type(row_ids).__name__}; expected NDArrays")
    if isinstance(keys, list | tuple) and len(keys) == 1:
        keys = keys[0]
    triples = []
    for key, ids in group_by_key(keys, row_ids).items():
        group = targets.get(key, [])
        if len(ids) not in (1, len(group)):
            raise AssertionError(f"key {key!r} has {len(ids)} row_ids for {len(group)} arrays")
        triples += [(key, array, ids[i % len(ids)]) for i, array in enumerate(group)]
    return triples


def sum_of(arrays: Sequence[NDArray]) -> NDArray:
    """Sums on the first array's context. A single array is returned itself."""
    first = arrays[0]
    if len(arrays) == 1:
        return first
    return nd.add_n(*(array.as_in_context(first.context) for array in arrays))
