"""Searching and sorting."""

from __future__ import annotations

import numpy as np

from ....symbol import Symbol
from ..formulas import count, known, padded, part, replaced, subtract
from ..node import Node, Results, translates
from ..sizes import Unsupported, call, product
from ..values import Value, cast, full, view

# argmax may give its result as float32, which counts exactly up to here.
_LONGEST_SEARCH = 2**24


def _first_extreme(data: Symbol, like: Value, axis: int, is_minimum: bool) -> Symbol:
    """Its position as int64, with the axis kept."""
    size = like.shape[axis]
    if isinstance(size, int) and size <= _LONGEST_SEARCH:
        found = call("argmin" if is_minimum else "argmax", data, axis=axis, keepdims=True)
        return cast(found, np.int64)
    return call("topk", data, axis=axis, k=1, is_ascend=is_minimum, dtype="int64")


@translates("ArgMax", "ArgMin")
def arg_extreme(node: Node) -> Results:
    data = node.inputs[0]
    axis, is_minimum = data.axis(node.attr("axis")), node.op_type == "ArgMin"
    if node.attr("select_last_index"):
        from_end = _first_extreme(call("reverse", data, axis=axis), data, axis, is_minimum)
        found = subtract(full((), data.shape[axis] - 1, np.int64), from_end)
    else:
        found = _first_extreme(data.symbol, data, axis, is_minimum)
    return found if node.attr("keepdims") else view(found, replaced(data.shape, axis))


@translates("Hardmax")
def hardmax(node: Node) -> Results:
    data = node.inputs[0]
    axis = data.axis(node.attr("axis"))
    places = count(data.shape[axis], axis=axis, rank=data.rank)
    marks = call("broadcast_equal", places, _first_extreme(data.symbol, data, axis, False))
    return cast(marks, data.dtype)


@translates("TopK")
def top_k(node: Node) -> Results:
    data = node.inputs[0]
    axis = data.axis(node.attr("axis"))
    (k,) = node.inputs[1].sizes()
    if isinstance(k, int) and k < 0:
        raise ValueError(f"K is {k}; expected 0 or more")
    is_ascend = not node.attr("largest", 1)
    found = call("topk", data, axis=axis, k=k, ret_typ="both", is_ascend=is_ascend, dtype="int64")
    # For 0, topk gives everything.
    results = [x if isinstance(k, int) and k > 0 else part(x, axis, 0, k) for x in found]
    shape = [*data.shape[:axis], known(k), *data.shape[axis + 1 :]]
    return [Value(results[0], data.dtype, shape), Value(results[1], np.int64, shape)]


def _sorting_order(keys: Symbol) -> Symbol:
    return call("argsort", keys, dtype="int64")


@translates("Unique")
def unique(node: Node) -> Results:
    data = node.inputs[0]
    if node.attr("axis") is None:
        shape = (product(data.shape),)
        data = Value(view(data, shape), data.dtype, shape)
    axis = data.axis(node.attr("axis", 0))
    length, width = data.shape[axis], product(replaced(data.shape, axis))
    if not isinstance(width, int):
        raise Unsupported("on slices whose size is only known when the model runs")
    axes = (axis, *(other for other in range(data.rank) if other != axis))
    rows = view(call("transpose", data, axes=axes), (length, width))

    # Sorts are stable, so one for each column, from the last, puts whole rows in order.
    order = count(length)
    for column in reversed(range(width)):
        keys = call("take", view(part(rows, 1, column, column + 1), (length,)), order)
        order = call("take", order, _sorting_order(keys))
    rows = call("take", rows, order)
    differs = call("_not_equal", rows, padded(rows, [(1, -1), (0, 0)]))
    is_first = (call("sum", cast(differs, np.int64), axis=1) + (count(length) == 0)) > 0

    starts = call("_contrib_boolean_mask", count(length), is_first)
    ends = part(call("Concat", starts, full((1,), length, np.int64), dim=0), 0, 1, None)
    firsts, counts = call("take", order, starts), ends - starts
    groups = call("take", call("_np_cumsum", is_first, axis=0) - 1, _sorting_order(order))
    if not node.attr("sorted"):
        arrival = _sorting_order(firsts)
        firsts, counts = call("take", firsts, arrival), call("take", counts, arrival)
        groups = call("take", _sorting_order(arrival), groups)
    kept = [*data.shape[:axis], None, *data.shape[axis + 1 :]]
    return [
        Value(call("take", data, firsts, axis=axis), data.dtype, kept),
        Value(firsts, np.int64, [None]),
        Value(groups, np.int64, [length]),
        Value(counts, np.int64, [None]),
    ]
