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


def group_by_key(keys: Any, arrays: Any) -> dict[Key, list[NDArray]]:
    """Pairs a key with an array or a list of them, or a list of keys with a list of those."""
    if not isinstance(keys, list | tuple):
        keys, arrays = [keys], [arrays]
    elif not isinstance(arrays, list | tuple) or len(keys) != len(arrays):
        got = len(arrays) if isinstance(arrays, list | tuple) else f"one {type(arrays).__name__}"
        raise AssertionError(f"{len(keys)} keys need a list of {len(keys)} values, got {got}")

    groups: dict[Key, list[NDArray]] = {}
    for key, value in zip(keys, arrays, strict=True):
        if not isinstance(key, str | Integral):
            raise AssertionError(f"a key must be an integer or a string, got {key!r}")
        for array in value if isinstance(value, list | tuple) else (value,):
            if not isinstance(array, NDArray):
                raise AssertionError(f"key {key!r} needs NDArrays, got {type(array).__name__}")
            groups.setdefault(key if isinstance(key, str) else int(key), []).append(array)
    return groups


def sum_of(arrays: Sequence[NDArray]) -> NDArray:
    """Sums on the first array's context. A single array is returned itself."""
    first = arrays[0]
    if len(arrays) == 1:
        return first
    return nd.add_n(*(array.as_in_context(first.context) for array in arrays))
