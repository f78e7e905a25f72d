"""Recognizes the layers that exporters spell out as several nodes.

Each function looks back from the last node of its pattern, and builds the layer from the pattern's
inputs. The earlier nodes then stay in the symbol only if something else reads them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from ..node import Node, Results, shortcut
from ..sizes import call
from ..values import Value
from .arithmetic import number_beside
from .normalization import layer_norm
from .products import dense, suits_dense_layer


def _made_by(value: Value, op_type: str) -> list[Value]:
    """The inputs of the node that computed `value`, if it is of this type."""
    node = value.producer
    return node.inputs if node is not None and node.op_type == op_type else []


def _either_way(operands: list[Value]) -> Iterator[tuple[Value, Value]]:
    if len(operands) == 2:
        yield operands[0], operands[1]
        yield operands[1], operands[0]


def _with_number(value: Value, op_type: str) -> tuple[Value, float]:
    """`value` as the sum or the product of a tensor and a number, which may change nothing."""
    for operand, other in _either_way(_made_by(value, op_type)):
        if (number := number_beside(other, operand)) is not None:
            return operand, number
    operands = _made_by(value, "Div") if op_type == "Mul" else []
    if operands and (divisor := number_beside(operands[1], operands[0])):
        return operands[0], 1 / divisor
    return value, 1 if op_type == "Mul" else 0


def _is_about(number: float, expected: float) -> bool:
    return math.isclose(number, expected, rel_tol=1e-6)


@shortcut("Add")
def dense_layer(node: Node) -> Results | None:
    for total, bias in _either_way(node.inputs):
        operands = _made_by(total, "MatMul")
        if not operands or not suits_dense_layer(*operands):
            continue
        if bias.has_rank and bias.shape == operands[1].shape[1:]:
            return dense(node, operands[0], operands[1], bias)
    return None


def _erf_argument(value: Value) -> Value | None:
    """x, if `value` is 1 + erf(x / sqrt(2))."""
    error, addend = _with_number(value, "Add")
    if addend != 1 or not (operands := _made_by(error, "Erf")):
        return None
    data, factor = _with_number(operands[0], "Mul")
    return data if _is_about(factor, math.sqrt(0.5)) else None


@shortcut("Mul")
def gelu(node: Node) -> Results | None:
    """x * (1 + erf(x / sqrt(2))) * 0.5, with the factors in any order."""
    for last, earlier in _either_way(node.inputs):
        factors = [last, *_made_by(earlier, "Mul")]
        halves = [value for value in factors if value.number() == 0.5]
        for data, gate in _either_way([value for value in factors if value not in halves]):
            if len(halves) == 1 and _erf_argument(gate) is data and number_beside(halves[0], data):
                return call("LeakyReLU", data, act_type="gelu")
    return None


def _averaged(value: Value) -> Value | None:
    """x, if `value` is its mean along the last axis, which is kept."""
    node = value.producer
    if node is None or node.op_type != "ReduceMean" or not node.attr("keepdims"):
        return None
    data, given = node.inputs[0], node.optional(1)
    axes = given.sizes() if given else node.attr("axes")
    return data if data.has_rank and axes in ([-1], [data.rank - 1]) else None


def _centered(value: Value) -> Value | None:
    """x, if `value` is x - mean(x)."""
    operands = _made_by(value, "Sub")
    return operands[0] if operands and _averaged(operands[1]) is operands[0] else None


def _squared(value: Value) -> Value | None:
    if (operands := _made_by(value, "Pow")) and number_beside(operands[1], operands[0]) == 2:
        return operands[0]
    operands = _made_by(value, "Mul")
    return operands[0] if operands and operands[0] is operands[1] else None


def _normalized(value: Value) -> tuple[Value, float] | None:
    """x and epsilon, if `value` is (x - mean(x)) / sqrt(variance(x) + epsilon)."""
    quotient = _made_by(value, "Div")
    root = _made_by(quotient[1], "Sqrt") if quotient else []
    if not root or (data := _centered(quotient[0])) is None:
        return None
    variance, epsilon = _with_number(root[0], "Add")
    squares = _averaged(variance)
    deviations = _squared(squares) if squares else None
    return (data, epsilon) if deviations and _centered(deviations) is data else None


def _layer_norm_of(factors: list[Value], bias: Value | None) -> Results | None:
    for normalized, scale in _either_way(factors):
        if found := _normalized(normalized):
            data, epsilon = found
            vectors = [scale] if bias is None else [scale, bias]
            if all(vector.has_rank and vector.shape == data.shape[-1:] for vector in vectors):
                return layer_norm(data, data.rank - 1, scale, bias, epsilon)
    return None


@shortcut("Mul")
def scaled_layer_norm(node: Node) -> Results | None:
    return _layer_norm_of(node.inputs, None)


@shortcut("Add")
def shifted_layer_norm(node: Node) -> Results | None:
    for scaled, bias in _either_way(node.inputs):
        if (result := _layer_norm_of(_made_by(scaled, "Mul"), bias)) is not None:
            return result
    return None
