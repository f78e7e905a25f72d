"""The layers that normalise, with the statistics that they use outside training."""

from collections.abc import Sequence

import numpy as np

from ..node import Node, translates
from ..values import Value


def _heeded(node: Node, gamma: Value) -> Value:
    if not node.params.fix_gamma:
        return gamma
    if gamma.array is None:
        return node.builder.filled(gamma.shape_vector(), 1, gamma.dtype)
    return node.builder.constant(np.ones_like(gamma.array))


def scale_and_shift(
    node: Node, gamma: Value, beta: Value, mean: Value, variance: Value
) -> tuple[Value, Value]:
    """What a BatchNorm does to each channel."""
    scale = _heeded(node, gamma) / (variance + node.params.eps).op("Sqrt")
    return scale, beta - mean * scale


@translates("BatchNorm", "BatchNorm_v1", "_contrib_SyncBatchNorm", "_contrib_BatchNormWithReLU")
def batch_norm(
    node: Node, data: Value, gamma: Value, beta: Value, mean: Value, variance: Value
) -> list[Value]:
    params = node.params
    axis = getattr(params, "axis", 1) % data.rank
    if axis == 1:
        # Before opset 15, the data and the statistics have one dtype.
        values = data if node.opset >= 15 else data.cast(gamma.dtype)
        statistics = _heeded(node, gamma), beta, mean, variance
        result = values.op("BatchNormalization", *statistics, epsilon=params.eps)
    else:
        scale, shift = scale_and_shift(node, gamma, beta, mean, variance)
        result = data.cast(gamma.dtype) * scale.along(axis, data.rank) + shift.along(
            axis, data.rank
        )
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
