"""The layers that normalise, with the statistics that they use outside training."""

from collections.abc import Sequence

from ..node import Node, translates
from ..values import Value


@translates("BatchNorm", "BatchNorm_v1", "_contrib_SyncBatchNorm", "_contrib_BatchNormWithReLU")
def batch_norm(
    node: Node, data: Value, gamma: Value, beta: Value, mean: Value, variance: Value
) -> list[Value]:
    params, builder = node.params, node.builder
    axis = getattr(params, "axis", 1) % data.rank
    if params.fix_gamma:
        size = gamma.size(0)
        ones = builder.constant([1] * size) if isinstance(size, int) else gamma * 0 + 1
        gamma = ones.cast(gamma.dtype)
    # Before opset 15, the data and the statistics have one dtype.
    values = data if node.opset >= 15 else data.cast(gamma.dtype)
    if axis == 1:
        result = values.op("BatchNormalization", gamma, beta, mean, variance, epsilon=params.eps)
    else:
        scale = gamma / (variance + params.eps).op("Sqrt")
        shift = beta - mean * scale
        result = data.cast(gamma.dtype) * scale.along(axis, data.rank) + shift.along(axis, data.rank)
    if node.op == "_contrib_BatchNormWithReLU":
        result = result.op("Relu")
    return [result, mean, (variance + params.eps).op("Sqrt").op("Reciprocal")]


def _standardized(data: Value, axes: Sequence[int], eps: float) -> list[Value]:
    """The result, the mean and the deviation, in the calls that runtimes fuse."""
    data = data.precise()
    mean = data.reduce("Mean", axes)
    centred = data - mean
    deviation = (centred.op("Pow", 2).reduce("Mean", axes) + eps).op("Sqrt")
    return [centred / deviation, mean, deviation]


@translates("LayerNorm")
def layer_norm(node: Node, data: Value, gamma: Value, beta: Value) -> Value | list[Value]:
    params, rank = node.params, data.rank
    axis = params.axis % rank - rank
    if node.opset >= 17 and axis == -1 and not params.output_mean_var:
        return data.op("LayerNormalization", gamma, beta, axis=-1, epsilon=params.eps)
    result, *statistics = _standardized(data, [axis], params.eps)
    return [result.cast(data.dtype) * gamma.along(axis, rank) + beta.along(axis, rank), *statistics]


@translates("InstanceNorm")
def instance_norm(node: Node, data: Value, gamma: Value, beta: Value) -> Value:
    return data.op("InstanceNormalization", gamma, beta, epsilon=node.params.eps)


@translates("GroupNorm")
def group_norm(node: Node, data: Value, gamma: Value, beta: Value) -> list[Value]:
    """The scales are one for each group, so a group is to it what a channel is to InstanceNorm."""
    groups = data.reshape(data.size(0), node.params.num_groups, -1)
    result = groups.op("InstanceNormalization", gamma, beta, epsilon=node.params.eps)
    _, *statistics = _standardized(groups, [2], node.params.eps)
    return [result.reshape_like(data), *(value.squeeze(2) for value in statistics)]


@translates("L2Normalization")
def l2_normalization(node: Node, data: Value) -> Value:
    axes = {"instance": range(1, data.rank), "channel": range(1, 2), "spatial": range(2, data.rank)}
    data = data.precise()
    return data / ((data * data).reduce("Sum", axes[node.params.mode]) + node.params.eps).op("Sqrt")


@translates("LRN")
def lrn(node: Node, data: Value) -> Value:
    params = node.params
    size = params.nsize - 1 + params.nsize % 2  # A window reaches equally far each way.
    alpha = params.alpha * size / params.nsize
    return data.op("LRN", size=size, alpha=alpha, beta=params.beta, bias=params.knorm)
