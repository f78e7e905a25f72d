"""Selecting elements by indices or by masks."""

from __future__ import annotations

import numpy as np

from ....symbol import Symbol
from ..dtypes import dtype_of
from ..formulas import add, along, count, element, known, multiply, part, where
from ..node import Node, Results, translates
from ..sizes import Size, Unsupported, call, product
from ..values import Value, cast, expand, full, view


def _from_front(indices: Value, size: Size) -> Symbol:
    """Counts negative indices from the front."""
    wide = cast(indices, np.int64)
    return add(wide, multiply(wide < 0, full((), size, np.int64)))


@translates("GatherElements")
def gather_elements(node: Node) -> Results:
    data, indices = node.inputs
    axis = data.axis(node.attr("axis"))
    if indices.rank != data.rank:
        raise ValueError(f"the indices have {indices.rank} axes, and the data {data.rank}")
    longer = [i for i in range(data.rank) if i != axis and data.shape[i] != indices.shape[i]]
    source = call("slice_like", data, indices, axes=longer) if longer else data
    places = _from_front(indices, data.shape[axis])
    return call("_take_along_axis", source, places, axis=axis, mode="raise")


@translates("GatherND")
def gather_nd(node: Node) -> Results:
    data, indices = node.inputs
    batch_axes, depth = node.attr("batch_dims", 0), indices.shape[-1]
    if not isinstance(depth, int):
        raise Unsupported("with indices whose last size is only known when the model runs")
    places = indices.shape[:-1]
    batch, points = product(places[:batch_axes]), product(places[batch_axes:])
    coordinates = call("transpose", view(indices, (batch, points, depth)), axes=(2, 0, 1))
    samples = expand(count(batch, axis=1, rank=3), (1, batch, points))
    found = call(
        "gather_nd",
        view(data, (batch, *data.shape[batch_axes:])),
        call("Concat", samples, cast(coordinates, np.int64), dim=0),
    )
    shape = (*places, *data.shape[batch_axes + depth :])
    return Value(view(found, shape), data.dtype, shape)


@translates("OneHot")
def one_hot(node: Node) -> Results:
    indices, depths, values = node.inputs
    if depths.constant is not None:
        depth: Size = int(depths.constant.item())
    elif depths.dtype.kind == "f":
        (depth,) = Value(cast(depths, np.int64), np.int64, depths.shape).sizes()
    else:
        (depth,) = depths.sizes()
    rank, axis = indices.rank + 1, node.attr("axis")
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of range for a result of {rank} axes")
    axis %= rank
    places = view(_from_front(indices, depth), (*indices.shape[:axis], 1, *indices.shape[axis:]))
    is_on = call("broadcast_equal", places, count(depth, axis=axis, rank=rank))
    shape = [*indices.shape[:axis], known(depth), *indices.shape[axis:]]
    return Value(call("take", values, is_on), values.dtype, shape)


@translates("Trilu")
def triangle(node: Node) -> Results:
    data, given = node.inputs[0], node.optional(1)
    diagonal = element(given, 0, np.int64) if given else full((), 0, np.int64)
    rows, columns = (count(data.shape[i - 2], axis=i, rank=2) for i in range(2))
    comparison = "broadcast_greater_equal" if node.attr("upper") else "broadcast_lesser_equal"
    is_kept = call(comparison, call("broadcast_sub", columns, rows), diagonal)
    return where(expand(cast(is_kept, bool), data.shape), data, 0)


@translates("EyeLike")
def eye_like(node: Node) -> Results:
    like = node.inputs[0]
    rows, columns = (count(like.shape[i], axis=i, rank=2) for i in range(2))
    marks = call("broadcast_equal", rows + node.attr("k"), columns)
    return cast(marks, dtype_of(node.attr("dtype")) if node.attr("dtype") else like.dtype)


@translates("Compress")
def compress(node: Node) -> Results:
    data, condition = node.inputs
    if node.attr("axis") is None:
        data = Value(view(data, (product(data.shape),)), data.dtype, [None])
    axis = data.axis(node.attr("axis", 0))
    places = call("_contrib_boolean_mask", count(condition.shape[0]), condition)
    shape = [*data.shape[:axis], None, *data.shape[axis + 1 :]]
    return Value(call("take", data, places, axis=axis, mode="raise"), data.dtype, shape)


@translates("NonZero")
def non_zero(node: Node) -> Results:
    data = node.inputs[0]
    size = product(data.shape)
    places = call("_contrib_boolean_mask", count(size), cast(view(data, (size,)), bool))
    if data.rank == 0:
        coordinates = part(call("expand_dims", places, axis=0), 0, 0, 0)
    else:
        strides = [product(data.shape[axis + 1 :]) for axis in range(data.rank)]
        steps, sizes = (along(node.store.from_sizes(x), 0, 2) for x in (strides, data.shape))
        coordinates = call("broadcast_mod", call("broadcast_div", places, steps), sizes)
    return Value(coordinates, np.int64, [data.rank, None])
