"""Reductions, and the operators that order values."""

from collections.abc import Sequence

import numpy as np

from ..node import Node, translates
from ..values import INT64, Value

_KINDS = {
    "max": "Max",
    "mean": "Mean",
    "min": "Min",
    "nanprod": "Prod",
    "nansum": "Sum",
    "prod": "Prod",
    "sum": "Sum",
    "_square_sum": "Sum",
}


def _axes(data: Value, given: Sequence[int] | None, exclude: bool = False) -> list[int]:
    named = {axis % data.rank for axis in given or ()}
    return [axis for axis in range(data.rank) if not named or (axis in named) != exclude]


def _reduced(node: Node, values: Value, kind: str, axes: Sequence[int], rank: int) -> Value:
    if len(axes) == rank > 0 and not node.params.keepdims:
        return values.reduce(kind, axes).reshape(1)
    return values.reduce(kind, axes, node.params.keepdims)


@translates(*_KINDS)
def reduction(node: Node, data: Value) -> Value:
    kind = _KINDS[node.op]
    values = data.real() if kind == "Mean" else data.widened()
    if node.op.startswith("nan") and data.is_float:
        values = node.builder.where(data.op("IsNaN"), int(kind == "Prod"), data)
    elif node.op == "_square_sum":
        values = values * values
    axes = _axes(data, node.params.axis, node.params.exclude)
    return _reduced(node, values, kind, axes, data.rank)


@translates("norm")
def norm(node: Node, data: Value) -> Value:
    values = data.precise()
    values = values.cast(np.float64) if node.output.dtype == np.float64 else values
    return _reduced(node, values, f"L{node.params.ord}", _axes(data, node.params.axis), data.rank)


@translates("moments")
def moments(node: Node, data: Value) -> list[Value]:
    axes, values = _axes(data, node.params.axes), data.precise()
    centred = values - values.reduce("Mean", axes)
    return [_reduced(node, x, "Mean", axes, data.rank) for x in (values, centred * centred)]


@translates("_np_cumsum")
def cumsum(node: Node, data: Value) -> Value:
    values, axis = data.cast(node.output.dtype).widened(), node.params.axis
    values = values.precise() if values.is_float else values
    values = values.reshape(-1) if axis is None else values
    return values.op("CumSum", node.builder.scalar(axis or 0))


@translates("argmax", "argmin", "argmax_channel")
def arg_extreme(node: Node, data: Value) -> Value:
    op_type = "ArgMin" if node.op == "argmin" else "ArgMax"
    axis, keepdims = getattr(node.params, "axis", 1), getattr(node.params, "keepdims", False)
    if axis is None:
        position = data.widened().reshape(-1).op(op_type, gives=INT64)
        return position.unsqueeze(*range(1, data.rank)) if keepdims else position
    return data.widened().op(op_type, axis=axis, keepdims=keepdims or data.rank == 1, gives=INT64)


@translates("sort", "argsort", "topk")
def ordering(node: Node, data: Value) -> list[Value]:
    params, builder = node.params, node.builder
    values = data.widened().reshape(-1) if params.axis is None else data.widened()
    axis = params.axis or 0
    count = getattr(params, "k", 0)
    count = values.size(axis) if isinstance(count, int) and count <= 0 else count
    best, positions = values.top(count, axis, largest=not params.is_ascend)
    kind = {"sort": "value", "argsort": "indices"}.get(node.op) or params.ret_typ
    if kind != "mask":
        return {"value": [best], "indices": [positions], "both": [best, positions]}[kind]
    zeros = builder.filled(values.shape_vector(), 0, values.dtype)
    ones = builder.filled(positions.shape_vector(), 1, values.dtype)
    return [zeros.op("ScatterElements", positions, ones, axis=axis).reshape_like(data)]
