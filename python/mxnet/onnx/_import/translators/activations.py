"""Activation functions, and softmax."""

from __future__ import annotations

import math

from ....symbol import Symbol
from ..formulas import multiply, narrowed, option, where, widened
from ..node import Node, Results, translates
from ..sizes import call

_ACT_TYPES = {
    "Relu": "relu",
    "Sigmoid": "sigmoid",
    "Softplus": "softrelu",
    "Softsign": "softsign",
    "Tanh": "tanh",
}


@translates(*_ACT_TYPES)
def activation(node: Node) -> Results:
    data = node.inputs[0]
    if data.dtype.kind != "f":
        return call("relu", data)
    return call("Activation", data, act_type=_ACT_TYPES[node.op_type])


@translates("LeakyRelu")
def leaky_relu(node: Node) -> Results:
    return call("LeakyReLU", node.inputs[0], act_type="leaky", slope=node.attr("alpha"))


@translates("PRelu")
def parametric_relu(node: Node) -> Results:
    data, slope = node.inputs
    if data.dtype.kind == "f" and data.rank >= 2:
        sizes = (1,) * (data.rank - slope.rank) + slope.shape
        if all(size == 1 for size in (sizes[0], *sizes[2:])):
            per_channel = call("Reshape", slope, shape=(-1,))
            return call("LeakyReLU", data, per_channel, act_type="prelu")
    return where(data.symbol < 0, multiply(data, slope), data)


def _elu(data: Symbol, alpha: float) -> Symbol:
    return call("LeakyReLU", data, act_type="elu", slope=alpha)


@translates("Elu")
def elu(node: Node) -> Results:
    return _elu(node.inputs[0].symbol, node.attr("alpha"))


@translates("Selu")
def selu(node: Node) -> Results:
    return _elu(node.inputs[0].symbol, node.attr("alpha")) * node.attr("gamma")


@translates("Celu")
def celu(node: Node) -> Results:
    data, alpha = widened(node.inputs[0]), node.attr("alpha")
    below = call("expm1", call("_minimum_scalar", data, scalar=0) / alpha) * alpha
    return narrowed(where(data > 0, data, below), node.inputs[0].dtype)


def _tanh_gelu(data: Symbol) -> Symbol:
    # (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for negative u.
    inner = (data + data * call("square", data) * 0.044715) * math.sqrt(8 / math.pi)
    return data * call("sigmoid", inner)


@translates("Gelu")
def gelu(node: Node) -> Results:
    data = node.inputs[0]
    if option(node, "approximate", {"none": False, "tanh": True}):
        return narrowed(_tanh_gelu(widened(data)), data.dtype)
    return call("LeakyReLU", data, act_type="gelu")


@translates("HardSigmoid")
def hard_sigmoid(node: Node) -> Results:
    return call("hard_sigmoid", node.inputs[0], alpha=node.attr("alpha"), beta=node.attr("beta"))


@translates("HardSwish")
def hard_swish(node: Node) -> Results:
    data = node.inputs[0].symbol
    return data * call("hard_sigmoid", data, alpha=1 / 6, beta=0.5)


@translates("Swish")
def swish(node: Node) -> Results:
    data, alpha = node.inputs[0].symbol, node.attr("alpha")
    return data * call("sigmoid", data if alpha == 1 else data * alpha)


@translates("Mish")
def mish(node: Node) -> Results:
    data = widened(node.inputs[0])
    gate = call("tanh", call("Activation", data, act_type="softrelu"))
    return narrowed(data * gate, node.inputs[0].dtype)


@translates("ThresholdedRelu")
def thresholded_relu(node: Node) -> Results:
    data = node.inputs[0].symbol
    return where(data > node.attr("alpha"), data, 0)


@translates("Shrink")
def shrink(node: Node) -> Results:
    data, bias, bound = widened(node.inputs[0]), node.attr("bias"), node.attr("lambd")
    result = where(data < -bound, data + bias, where(data > bound, data - bias, 0))
    return narrowed(result, node.inputs[0].dtype)


@translates("Softmax", "LogSoftmax")
def softmax(node: Node) -> Results:
    name = "softmax" if node.op_type == "Softmax" else "log_softmax"
    return call(name, node.inputs[0], axis=node.attr("axis"))
