"""Operators whose positions are data."""

from ..node import Node, translates
from ..values import INT64, Size, Value


def _positions(indices: Value, size: Size, mode: str = "clip") -> Value:
    positions, builder = indices.cast(INT64), indices.builder
    if mode == "clip":
        return positions.op("Clip", 0, builder.scalar(size - 1))
    return positions % builder.scalar(size) if mode == "wrap" else positions


@translates("take")
def take(node: Node, data: Value, indices: Value) -> Value:
    axis = node.params.axis
    return data.take(_positions(indices, data.size(axis), node.params.mode), axis)


@translates("Embedding", "_contrib_SparseEmbedding")
def embedding(node: Node, indices: Value, weight: Value) -> Value:
    return weight.take(_positions(indices, node.params.input_dim), 0)


@translates("pick", "batch_take")
def pick(node: Node, data: Value, indices: Value) -> Value:
    params = vars(node.params)
    axis = params.get("axis", -1)
    if axis is None:
        data, axis = data.reshape(-1), 0
    positions = _positions(indices, data.size(axis), params.get("mode", "clip"))
    if indices.rank < data.rank:
        positions = positions.unsqueeze(axis)
    picked = data.op("GatherElements", positions, axis=axis)
    return picked if params.get("keepdims") or data.rank == 1 else picked.squeeze(axis)


@translates("_take_along_axis")
def take_along_axis(node: Node, data: Value, indices: Value) -> Value:
    axis = node.params.axis
    positions = _positions(indices, data.size(axis), node.params.mode)
    return data.op("GatherElements", positions, axis=axis)


@translates("one_hot")
def one_hot(node: Node, indices: Value) -> Value:
    """ONNX's own operator would count a negative index from the end."""
    params, builder = node.params, node.builder
    marks = indices.cast(INT64).unsqueeze(-1).equal(builder.count(params.depth))
    if (params.on_value, params.off_value) == (1, 0):
        return marks
    on = builder.constant(params.on_value, node.output.dtype)
    return builder.where(marks, on, params.off_value)


def _coordinates(indices: Value) -> Value:
    """With the axis that counts coordinates last, as ONNX has it."""
    coordinates = indices.cast(INT64)
    return coordinates.unsqueeze(0) if indices.rank == 1 else coordinates.move_axis(0, -1)


@translates("gather_nd")
def gather_nd(node: Node, data: Value, indices: Value) -> Value:
    return data.op("GatherND", _coordinates(indices))


@translates("scatter_nd")
def scatter_nd(node: Node, values: Value, indices: Value) -> Value:
    zeros = node.builder.filled(node.params.shape, 0, values.dtype)
    return scatter_set_nd(node, zeros, values, indices)


@translates("_backward_gather_nd")
def scatter_sums(node: Node, values: Value, indices: Value) -> Value:
    node.require_opset(16, "adding at coordinates")
    addends = values.precise() if values.is_float else values.widened()
    zeros = node.builder.filled(node.params.shape, 0, addends.dtype)
    return zeros.op("ScatterND", _coordinates(indices), addends, reduction="add")


@translates("_scatter_set_nd")
def scatter_set_nd(node: Node, data: Value, values: Value, indices: Value) -> Value:
    return data.op("ScatterND", _coordinates(indices), values)


@translates("_contrib_boolean_mask")
def boolean_mask(node: Node, data: Value, mask: Value) -> Value:
    result = data.op("Compress", mask.truth(), axis=node.params.axis)
    axis = node.params.axis % data.rank
    result.shape = (*data.dims[:axis], None, *data.dims[axis + 1 :])
    return result
