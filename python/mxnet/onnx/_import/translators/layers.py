"""Softmax and layer normalization."""

from __future__ import annotations

from ....symbol import Symbol
from ..dtypes import dtype_of
from ..node import Node, Results, translates
from ..sizes import call, product
from ..values import Value, cast, expand, full
from .shapes import reshaped


@translates("Softmax", "LogSoftmax")
def softmax(node: Node) -> Results:
    name = "softmax" if node.op_type == "Softmax" else "log_softmax"
    return call(name, node.inputs[0], axis=node.attr("axis"))


def layer_norm(data: Value, axis: int, scale: Value, bias: Value | None, epsilon: float) -> Symbol:
    """Normalizes over all the axes from `axis` on."""
    sizes = data.shape[axis:]
    count = product(sizes)

    def as_vector(value: Value) -> Value:
        if value.shape != sizes:
            value = Value(expand(value, sizes), value.dtype, None)
        return reshaped(value, [count])

    rows = reshaped(data, (*data.shape[:axis], count))
    # A factor that varies along earlier axes cannot be the operator's.
    fits = all(value is None or value.rank <= len(sizes) for value in (scale, bias))
    gamma = as_vector(scale) if fits else full([count], 1, data.dtype)
    beta = as_vector(bias) if fits and bias else full([count], 0, data.dtype)
    normalized = call("LayerNorm", rows, gamma, beta, axis=-1, eps=epsilon)
    result = reshaped(Value(normalized, data.dtype, rows.shape), data.shape).symbol
    if not fits:
        result = call("broadcast_mul", result, scale)
        result = call("broadcast_add", result, bias) if bias else result
    return result


@translates("LayerNormalization")
def layer_normalization(node: Node) -> Results:
    data, scale = node.inputs[:2]
    axis, epsilon = data.axis(node.attr("axis")), node.attr("epsilon")
    result = layer_norm(data, axis, scale, node.optional(2), epsilon)
    if not node.wants(1) and not node.wants(2):
        return result
    stashed = cast(data, dtype_of(node.attr("stash_type")))
    axes = tuple(range(axis, data.rank))
    mean = call("mean", stashed, axis=axes, keepdims=True)
    squares = call("square", call("broadcast_sub", stashed, mean))
    variance = call("mean", squares, axis=axes, keepdims=True)
    return [result, mean, call("rsqrt", call("_plus_scalar", variance, scalar=epsilon))]
