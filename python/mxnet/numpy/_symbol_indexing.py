"""Indexing the values of a symbol, by the rules for arrays."""

import operator
from typing import Any, NamedTuple

import numpy as onp

from ..base import integer_types
from ..ndarray._index_arrays import ARRAY_TYPES, to_host
from ..symbol import Symbol
from ..symbol._calls import call
from ._indexing import is_truth_value

# The codes of `_npx_reshape`.
_KEEP_AXIS, _DROP_AXIS, _KEEP_REST = -2, -3, -4


class _Item(NamedTuple):
    kind: str  # A letter of the operator `_index`.
    begin: int | None = None
    end: int | None = None
    step: int | None = None
    inputs: tuple[Symbol, ...] = ()


def _constant(values: Any) -> Symbol:
    return call("_integers", values=values.astype(onp.int64).ravel().tolist(), shape=values.shape)


def _constant_item(values: Any) -> _Item:
    if values.dtype != bool:
        return _Item("a", inputs=(_constant(values),))
    # Only the shape of the mask is read.
    mask = call("_constant", shape=values.shape, dtype="bool", value=0)
    return _Item("m", inputs=(mask, _constant(onp.flatnonzero(values))))


def _symbol_item(index: Symbol) -> _Item:
    """It is a mask if the graph knows it to be boolean, as it does of a comparison."""
    if index.infer_type_partial()[1] != [onp.bool_]:
        return _Item("a", inputs=(index,))
    flat = call("_npx_reshape", index, newshape=(-1,))
    return _Item("m", inputs=(index, call("_npx_nonzero", flat)))


def _parsed(item: Any) -> _Item:
    if item is None or item is ...:
        return _Item("n" if item is None else "e")
    if isinstance(item, slice):
        ends = item.start, item.stop, item.step
        begin, end, step = (None if at is None else operator.index(at) for at in ends)
        if step == 0:
            raise ValueError("slice step cannot be zero")
        return _Item("s", begin, end, step)
    if isinstance(item, Symbol):
        return _symbol_item(item)
    if is_truth_value(item):
        return _constant_item(onp.array(bool(item)))
    if isinstance(item, ARRAY_TYPES) and isinstance(item := to_host(item), onp.ndarray):
        return _constant_item(item)
    if not isinstance(item, integer_types):
        raise IndexError(
            f"cannot index with {type(item).__name__}; "
            "expected integers, slices, arrays, symbols, ... or None"
        )
    index = int(item)
    return _Item("i", index, index + 1 or None)


def _ranges(items: list[_Item]) -> dict[str, Any]:
    return {name: [getattr(item, name) for item in items] for name in ("begin", "end", "step")}


def _read_regular(data: Symbol, items: list[_Item]) -> Symbol:
    """Integers and slices, with the operators that MXNet uses, so that it loads the graph."""
    part = call("slice", data, **_ranges(items)) if items else data
    codes = [_DROP_AXIS if item.kind == "i" else _KEEP_AXIS for item in items]
    if _DROP_AXIS not in codes:
        return part
    return call("_npx_reshape", part, newshape=(*codes, _KEEP_REST))


def read(data: Symbol, key: Any) -> Symbol:
    """The part of the values that an index selects."""
    items = [_parsed(item) for item in (key if isinstance(key, tuple) else (key,))]
    if not any(item.kind == "e" for item in items):
        items.append(_Item("e"))
    kinds = "".join(item.kind for item in items)
    if kinds.count("e") > 1:
        raise IndexError("an index can hold only one ellipsis")
    if kinds.lstrip("is") == "e":
        return _read_regular(data, items[:-1])
    inputs = [symbol for item in items for symbol in item.inputs]
    return call("_index", data, *inputs, kinds=kinds, **_ranges(items))
