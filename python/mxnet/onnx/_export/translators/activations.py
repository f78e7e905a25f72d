"""Activations, softmax, and the output layers, which outside training are no more than those."""

import math

import numpy as np

from ..node import Node, translates
from ..values import Unsupported, Value

_ACTIVATIONS = {
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "softrelu": "Softplus",
    "softsign": "Softsign",
    "tanh": "Tanh",
}


@translates("Activation")
def activation(node: Node, data: Value) -> Value:
    return data.real().op(_ACTIVATIONS[node.params.act_type])


@translates("hard_sigmoid")
def hard_sigmoid(node: Node, data: Value) -> Value:
    return data.op("HardSigmoid", alpha=node.params.alpha, beta=node.params.beta)


@translates("LeakyReLU")
def leaky_relu(node: Node, data: Value, *gamma: Value) -> Value | list[Value]:
    params = node.params
    match params.act_type:
        case "leaky":
            return data.op("LeakyRelu", alpha=params.slope)
        case "elu":
            return data.op("Elu", alpha=params.slope)
        case "selu":
            return data.op("Selu")
        case "gelu" if node.opset >= 20:
            return data.op("Gelu")
        case "gelu":
            # In the order that runtimes recognise.
            return data * ((data / math.sqrt(2)).op("Erf") + 1) * 0.5
        case "rrelu":
            slope = (params.lower_bound + params.upper_bound) / 2
            slopes = node.builder.filled(data.shape_vector(), slope, data.dtype)
            return [data.op("LeakyRelu", alpha=slope), slopes]
    (slopes,) = gamma
    # A vector runs along the channels, and anything else lines up with the leading axes.
    missing = data.rank - slopes.rank - (slopes.rank == 1 and data.rank > 1)
    return data.op("PRelu", slopes.unsqueeze(*range(slopes.rank, slopes.rank + missing)))


@translates("Dropout")
def dropout(node: Node, data: Value) -> Value:
    if node.params.mode == "always" and node.params.p > 0:
        raise Unsupported("mode 'always' is not exported")
    return data


@translates("softmax", "softmin", "log_softmax")
def softmax(node: Node, data: Value, length: Value | None = None) -> Value:
    params, builder, rank = node.params, node.builder, data.rank
    if rank == 0:
        return builder.constant(node.op != "log_softmax", node.output.dtype)
    axis = params.axis % rank
    scores = data.cast(np.promote_types(data.dtype, node.output.dtype))
    scores = (-scores if node.op == "softmin" else scores) / (params.temperature or 1)
    if length is None:
        return scores.op("LogSoftmax" if node.op == "log_softmax" else "Softmax", axis=axis)
    positions = builder.count(data.size(axis)).along(axis, rank)
    counts = positions < (length.unsqueeze(axis) if rank > 1 else length).cast(np.int64)
    masked = builder.where(counts, scores, float(np.finfo(scores.dtype).min))
    return builder.where(counts, masked.op("Softmax", axis=axis), 0)


@translates("SoftmaxActivation")
def softmax_activation(node: Node, data: Value) -> Value:
    return data.op("Softmax", axis=1 if node.params.mode == "channel" else -1)


@translates("SoftmaxOutput", has_label=True)
def softmax_output(node: Node, data: Value) -> Value:
    if node.params.multi_output or node.params.preserve_shape or data.rank == 2:
        return data.op("Softmax", axis=1 if node.params.multi_output else -1)
    return data.op("Flatten").op("Softmax", axis=1).reshape_like(data)


@translates("LogisticRegressionOutput", has_label=True)
def logistic_output(node: Node, data: Value) -> Value:
    return data.op("Sigmoid")


@translates("LinearRegressionOutput", "MAERegressionOutput", "SVMOutput", has_label=True)
def linear_output(node: Node, data: Value) -> Value:
    return data
