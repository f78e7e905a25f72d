"""Operators on the bits of integers, written with arithmetic that wraps around in int64."""

from __future__ import annotations

import numpy as np

from ....symbol import Symbol
from ..formulas import add, count, multiply, option, subtract, where
from ..node import Node, Results, translates
from ..sizes import call
from ..values import Value, cast, full

# How often the shared bits are taken from the sum of the operands.
_CARRIES = {"BitwiseOr": 1, "BitwiseXor": 2}


def _powers_of_two(exponents: Symbol) -> Symbol:
    return call("broadcast_power", full((), 2, np.int64), exponents)


def _bits(data: Value, places: Symbol) -> Symbol:
    """Along a new last axis. Each is shifted into the sign."""
    wide = call("expand_dims", cast(data, np.int64), axis=-1)
    return multiply(wide, _powers_of_two(63 - places)) < 0


@translates("BitwiseAnd", *_CARRIES)
def bitwise(node: Node) -> Results:
    left, right = node.inputs
    places = count(8 * left.dtype.itemsize)
    shared = multiply(multiply(_bits(left, places), _bits(right, places)), _powers_of_two(places))
    result = call("sum", shared, axis=-1)
    total = add(cast(left, np.int64), cast(right, np.int64))
    result = call("reshape_like", result, total)
    if node.op_type in _CARRIES:
        result = total - result * _CARRIES[node.op_type]
    return cast(result, left.dtype)


@translates("BitwiseNot")
def bitwise_not(node: Node) -> Results:
    data = node.inputs[0]
    return cast(-1 - cast(data, np.int64), data.dtype)


@translates("BitShift")
def bit_shift(node: Node) -> Results:
    dtype = node.inputs[0].dtype
    data, places = (cast(value, np.int64) for value in node.inputs)
    places = where(places < 0, 64, call("clip", places, a_min=0, a_max=64))
    if option(node, "direction", {"LEFT": True, "RIGHT": False}):
        return cast(multiply(data, _powers_of_two(places)), dtype)
    # In two steps, since the divisor must stay positive.
    first = call("clip", places, a_min=0, a_max=32)
    for divisor in map(_powers_of_two, (first, places - first)):
        data = call("broadcast_div", subtract(data, call("broadcast_mod", data, divisor)), divisor)
    return cast(data, dtype)
