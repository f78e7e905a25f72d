"""Arithmetic, comparisons and choices, element by element."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ....symbol import Symbol
from ..node import Node, Results, translates
from ..sizes import call
from ..values import Value, cast, expand

# The operators for two tensors of any shapes, for one shape, and for a number on either side.
_FORMS = {
    "Add": ("broadcast_add", "elemwise_add", "_plus_scalar", "_plus_scalar"),
    "Sub": ("broadcast_sub", "elemwise_sub", "_minus_scalar", "_rminus_scalar"),
    "Mul": ("broadcast_mul", "elemwise_mul", "_mul_scalar", "_mul_scalar"),
    "Div": ("broadcast_div", "elemwise_div", "_div_scalar", "_rdiv_scalar"),
    "Pow": ("broadcast_power", "_power", "_power_scalar", "_rpower_scalar"),
}
_PREDICATES = {
    "Equal": "broadcast_equal",
    "Less": "broadcast_lesser",
    "LessOrEqual": "broadcast_lesser_equal",
    "Greater": "broadcast_greater",
    "GreaterOrEqual": "broadcast_greater_equal",
    "And": "broadcast_logical_and",
    "Or": "broadcast_logical_or",
    "Xor": "broadcast_logical_xor",
}
_UNARY = {"Neg": "negative", "Sqrt": "sqrt", "Not": "logical_not"}


def number_beside(value: Value, other: Value) -> float | None:
    """The number in `value`, if it is one and broadcasting it leaves the shape of `other` alone."""
    number = value.number()
    if number is None or not (value.rank == 0 or (other.has_rank and value.rank <= other.rank)):
        return None
    return number


@translates(*_FORMS)
def arithmetic(node: Node) -> Results:
    left, right = node.inputs
    broadcasting, same_shape, with_number, from_number = _FORMS[node.op_type]
    if left.dtype != right.dtype:  # Only Pow allows that.
        if left.dtype.kind != "f" and right.dtype.kind == "f":
            power = call(broadcasting, cast(left, np.float64), cast(right, np.float64))
            return cast(power, left.dtype)
        if number_beside(right, left) is None:
            return call(broadcasting, left, cast(right, left.dtype))
    if (number := number_beside(right, left)) is not None:
        if node.op_type == "Pow" and number == 2:
            return call("square", left)
        return call(with_number, left, scalar=number)
    if (number := number_beside(left, right)) is not None:
        return call(from_number, right, scalar=number)
    is_same = left.has_rank and right.has_rank and left.shape == right.shape
    return call(same_shape if is_same else broadcasting, left, right)


@translates(*_PREDICATES)
def predicate(node: Node) -> Results:
    flags = call(_PREDICATES[node.op_type], *node.inputs)
    return flags if node.inputs[0].dtype == bool else cast(flags, bool)


@translates(*_UNARY)
def unary(node: Node) -> Results:
    return call(_UNARY[node.op_type], node.inputs[0])


def broadcast_together(values: Sequence[Value]) -> list[Symbol]:
    symbols = []
    for value in values:
        symbol = value.symbol
        for shape in dict.fromkeys(other.shape for other in values):
            if shape not in ((), value.shape):
                symbol = expand(symbol, shape)
        symbols.append(symbol)
    return symbols


@translates("Where")
def where(node: Node) -> Results:
    return call("where", *broadcast_together(node.inputs))
