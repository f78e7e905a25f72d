"""Normalisations."""

from __future__ import annotations

from ....symbol import Symbol
from ..dtypes import dtype_of
from ..formulas import (
    add,
    along,
    divide,
    multiply,
    narrowed,
    padded,
    part,
    subtract,
    where,
    widened,
    working_dtype,
)
from ..node import Node, Results, translates
from ..sizes import Size, Unsupported, call, product
from ..values import Value, cast, expand, full, view
from .shapes import reshaped


def _standardized(data: Symbol, axes: tuple[int, ...], epsilon: float) -> list[Symbol]:
    """The result, the mean and the variance."""
    mean = call("mean", data, axis=axes, keepdims=True)
    centered = subtract(data, mean)
    variance = call("mean", call("square", centered), axis=axes, keepdims=True)
    return [multiply(centered, call("rsqrt", variance + epsilon)), mean, variance]


def _per_channel(vector: Value, data: Value) -> Symbol:
    return along(cast(vector, working_dtype(data.dtype)), min(1, data.rank - 1), data.rank)


def _scaled(standard: Symbol, node: Node) -> Symbol:
    data, scale, bias = node.inputs[:3]
    result = add(multiply(standard, _per_channel(scale, data)), _per_channel(bias, data))
    return narrowed(result, data.dtype)


def _batch_norm_in_training(node: Node) -> Results:
    data, momentum = node.inputs[0], node.attr("momentum")
    axes = (0, *range(2, data.rank))
    standard, *statistics = _standardized(widened(data), axes, node.attr("epsilon"))
    moved = [
        old.symbol * momentum + cast(view(new, old.shape), old.dtype) * (1 - momentum)
        for old, new in zip(node.inputs[3:], statistics, strict=True)
    ]
    return [_scaled(standard, node), *moved]


@translates("BatchNormalization")
def batch_norm(node: Node) -> Results:
    data, scale, bias, mean, variance = node.inputs
    if node.attr("training_mode"):
        return _batch_norm_in_training(node)
    if any(map(node.wants, range(1, 5))):
        raise Unsupported("with the statistics as outputs, unless training_mode is set")
    dtype = working_dtype(data.dtype)
    if data.rank > 1 and all(v.constant is not None and v.dtype == dtype for v in (mean, variance)):
        return call(
            "BatchNorm",
            *(data, cast(scale, dtype), cast(bias, dtype)),
            *(node.store.state(mean), node.store.state(variance)),
            eps=node.attr("epsilon"),
            momentum=node.attr("momentum"),
            fix_gamma=False,
        )
    center, spread = (_per_channel(value, data) for value in (mean, variance))
    if mean.is_parameter and variance.is_parameter:
        center, spread = call("BlockGrad", center), call("BlockGrad", spread)
    factor = call("rsqrt", spread + node.attr("epsilon"))
    return _scaled(multiply(subtract(widened(data), center), factor), node)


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
        result = multiply(result, scale)
        result = add(result, bias) if bias else result
    return result


@translates("LayerNormalization")
def layer_normalization(node: Node) -> Results:
    data, scale = node.inputs[:2]
    axis, epsilon = data.axis(node.attr("axis")), node.attr("epsilon")
    result = layer_norm(data, axis, scale, node.optional(2), epsilon)
    if not node.wants(1) and not node.wants(2):
        return result
    stashed = cast(data, dtype_of(node.attr("stash_type")))
    _, mean, variance = _standardized(stashed, tuple(range(axis, data.rank)), epsilon)
    return [result, mean, call("rsqrt", variance + epsilon)]


@translates("InstanceNormalization")
def instance_norm(node: Node) -> Results:
    return call("InstanceNorm", *node.inputs, eps=node.attr("epsilon"))


@translates("GroupNormalization")
def group_norm(node: Node) -> Results:
    data, groups = node.inputs[0], node.attr("num_groups")
    if node.opset < 21:  # It had a scale for each group, as MXNet's has.
        result = call("GroupNorm", *node.inputs, num_groups=groups, eps=node.attr("epsilon"))
        return Value(result, data.dtype, data.shape)  # ONNX infers nothing for this operator.
    if groups < 1 or (isinstance(data.shape[1], int) and data.shape[1] % groups):
        raise ValueError(f"{data.shape[1]} channels do not fall into {groups} groups")
    grouped = view(widened(data), (data.shape[0], groups, product(data.shape[1:]) // groups))
    standard = _standardized(grouped, (2,), node.attr("epsilon"))[0]
    return Value(_scaled(view(standard, data.shape), node), data.dtype, data.shape)


@translates("RMSNormalization")
def rms_norm(node: Node) -> Results:
    data, scale = node.inputs
    axes = tuple(range(data.axis(node.attr("axis")), data.rank))
    wide = widened(data)
    mean_square = call("mean", call("square", wide), axis=axes, keepdims=True)
    standard = multiply(wide, call("rsqrt", mean_square + node.attr("epsilon")))
    dtype = working_dtype(data.dtype)
    return multiply(standard if scale.dtype == dtype else cast(standard, scale.dtype), scale)


@translates("LpNormalization")
def lp_norm(node: Node) -> Results:
    data, order = node.inputs[0], node.attr("p")
    if order not in (1, 2):
        raise ValueError(f"p is {order}; expected 1 or 2")
    wide = widened(data)
    powers = call("abs" if order == 1 else "square", wide)
    total = call("sum", powers, axis=node.attr("axis"), keepdims=True)
    total = where(total, total, 1)  # Zeros stay zeros.
    return narrowed(divide(wide, total if order == 1 else call("sqrt", total)), data.dtype)


@translates("LRN")
def local_response_norm(node: Node) -> Results:
    data = node.inputs[0]
    size, alpha, beta, bias = map(node.attr, ("size", "alpha", "beta", "bias"))
    if size < 1:
        raise ValueError(f"size is {size}; expected at least 1")
    if size % 2 and data.rank == 4:
        return call("LRN", data, nsize=size, alpha=alpha, beta=beta, knorm=bias)
    widths: list[tuple[Size, Size]] = [(0, 0)] * data.rank
    widths[1] = ((size - 1) // 2, size // 2)
    squares = padded(call("square", widened(data)), widths)
    total = call("add_n", *(part(squares, 1, i, data.shape[1] + i) for i in range(size)))
    return narrowed(widened(data) * (total * (alpha / size) + bias) ** -beta, data.dtype)
