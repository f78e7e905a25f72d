"""Writing updates into a copy of a tensor."""

from __future__ import annotations

import numpy as np

from ....symbol import Symbol
from ..formulas import add, along, count, option, padded, scan, where
from ..node import Node, Results, translates
from ..sizes import Size, Unsupported, call, minimum, product
from ..values import Value, cast, expand, full, view

_JOINS = {"mul": "elemwise_mul", "max": "_maximum", "min": "_minimum"}
_REDUCTIONS = {name: name for name in ("none", "add", "mean", *_JOINS)}


def _join_at(rows: Value, places: Symbol, updates: Symbol, size: Size, op: str) -> Symbol:
    """Joins each of `size` updates to the row at its place. Several may have the same place."""
    order = call("argsort", places, dtype="int64")
    places, updates = call("take", places, order), call("take", updates, order)

    def step(values: Symbol, distance: int) -> Symbol:
        shift = minimum(size, distance)
        is_same_place = places == padded(places, [(shift, -shift)], -1)
        earlier = padded(values, [(shift, -shift), (0, 0)])
        return where(is_same_place, call(op, values, earlier), values)

    joined = call(op, scan(updates, size, step), call("take", rows, places))
    # The last of each place has the whole result, and is the one that stays. Only it may get
    # a gradient.
    shift = minimum(size, 1)
    is_last = places != padded(places, [(-shift, shift)], -1)
    coordinates = call("expand_dims", places, axis=0)
    return call("_scatter_set_nd", rows, where(is_last, joined, 0), coordinates, shape=rows.shape)


def _scatter(node: Node, coordinates: Symbol, depth: int, size: Size) -> Symbol:
    """`coordinates` has a column for each of `size` updates, which indexes the first axes."""
    data, _, given = node.inputs
    reduction = option(node, "reduction", _REDUCTIONS, "none")
    shape, outer, inner = data.shape, data.shape[:depth], data.shape[depth:]
    updates = view(given, (size, *inner))
    if reduction == "none":
        return call("_scatter_set_nd", data, updates, coordinates, shape=shape)
    if reduction in _JOINS:
        matrix = (product(outer), product(inner))
        places = call("gather_nd", view(count(matrix[0]), outer), coordinates)
        rows = Value(view(data, matrix), data.dtype, matrix)
        updates = view(given, (size, matrix[1]))
        return view(_join_at(rows, places, updates, size, _JOINS[reduction]), shape)
    total = data.symbol + call("_backward_gather_nd", updates, coordinates, shape=shape)
    if reduction == "add":
        return total
    terms = call("_backward_gather_nd", call("ones_like", updates), coordinates, shape=shape) + 1
    # Integers are rounded down.
    return total / terms if data.dtype.kind == "f" else (total - total % terms) / terms


@translates("ScatterND")
def scatter_nd(node: Node) -> Results:
    indices = node.inputs[1]
    size, depth = product(indices.shape[:-1]), indices.shape[-1]
    if not isinstance(depth, int):
        raise Unsupported("with indices whose last size is only known when the model runs")
    return _scatter(node, call("transpose", view(indices, (size, depth))), depth, size)


@translates("ScatterElements")
def scatter_elements(node: Node) -> Results:
    data, indices, _ = node.inputs
    if indices.rank != data.rank:
        raise ValueError(f"the indices have {indices.rank} axes, and the data {data.rank}")
    coordinates = [
        expand(count(size, axis=axis, rank=data.rank), indices.shape)
        for axis, size in enumerate(indices.shape)
    ]
    coordinates[data.axis(node.attr("axis"))] = cast(indices, np.int64)
    size = product(indices.shape)
    return _scatter(node, view(call("stack", *coordinates), (data.rank, size)), data.rank, size)


@translates("TensorScatter")
def scatter_into_cache(node: Node) -> Results:
    cache, update = node.inputs[:2]
    axis = cache.axis(node.attr("axis"))
    if axis == 0:
        raise ValueError("axis is 0, which is the batch's")
    rank = axis + 1
    coordinates = [count(update.shape[i], axis=i, rank=rank) for i in range(rank)]
    if starts := node.optional(2):
        coordinates[axis] = add(coordinates[axis], along(starts, 0, rank))
    if option(node, "mode", {"linear": False, "circular": True}):
        length = full((), cache.shape[axis], np.int64)
        coordinates[axis] = call("broadcast_mod", coordinates[axis], length)
    stacked = call("stack", *(expand(each, update.shape[:rank]) for each in coordinates))
    return call("_scatter_set_nd", cache, update, stacked, shape=cache.shape)
