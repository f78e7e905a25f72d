"""Mathematical functions of each element."""

from __future__ import annotations

import functools

import numpy as np

from ..formulas import limits, multiply, narrowed, round_to_even, subtract, where, widened
from ..node import Node, Results, translates
from ..sizes import call
from ..values import cast, view

_FUNCTIONS = {
    "Abs": "abs",
    "Acos": "arccos",
    "Acosh": "arccosh",
    "Asin": "arcsin",
    "Asinh": "arcsinh",
    "Atan": "arctan",
    "Atanh": "arctanh",
    "Ceil": "ceil",
    "Cos": "cos",
    "Cosh": "cosh",
    "Erf": "erf",
    "Exp": "exp",
    "Expm1": "expm1",
    "Floor": "floor",
    "Log": "log",
    "Log1p": "log1p",
    "Reciprocal": "reciprocal",
    "Sign": "sign",
    "Sin": "sin",
    "Sinh": "sinh",
    "Tan": "tan",
}
_JOINS = {"Max": "broadcast_maximum", "Min": "broadcast_minimum", "Sum": "broadcast_add"}


@translates(*_FUNCTIONS)
def function(node: Node) -> Results:
    return call(_FUNCTIONS[node.op_type], node.inputs[0])


@translates("Round")
def round_(node: Node) -> Results:
    return round_to_even(node.inputs[0].symbol)


@translates("IsNaN")
def is_nan(node: Node) -> Results:
    return cast(call("_not_equal", node.inputs[0], node.inputs[0]), bool)


@translates("IsInf")
def is_inf(node: Node) -> Results:
    data = node.inputs[0].symbol
    positive = (data == np.inf) * node.attr("detect_positive")
    negative = (data == -np.inf) * node.attr("detect_negative")
    return cast(positive + negative, bool)


@translates(*_JOINS)
def join(node: Node) -> Results:
    symbols = [value.symbol for value in node.inputs]
    return functools.reduce(functools.partial(call, _JOINS[node.op_type]), symbols)


@translates("Mean")
def mean(node: Node) -> Results:
    total = functools.reduce(functools.partial(call, "broadcast_add"), map(widened, node.inputs))
    return narrowed(total / len(node.inputs), node.inputs[0].dtype)


@translates("Mod")
def mod(node: Node) -> Results:
    dividend, divisor = node.inputs
    if dividend.dtype.kind != "f":
        if not node.attr("fmod"):
            return call("broadcast_mod", dividend, divisor)
        return subtract(dividend, multiply(call("broadcast_div", dividend, divisor), divisor))
    if node.attr("fmod"):
        remainder = call("broadcast_mod", call("abs", dividend), call("abs", divisor))
        remainder = multiply(remainder, call("sign", dividend))
    else:
        remainder = call("broadcast_mod", dividend, divisor)
    # broadcast_mod gives 0 for a divisor of 0.
    return multiply(remainder, where(divisor, call("ones_like", divisor), np.nan))


@translates("Clip")
def clip(node: Node) -> Results:
    data = node.inputs[0]
    bounds = node.optional(1), node.optional(2)
    low, high = (
        default if bound is None else bound.number()
        for bound, default in zip(bounds, limits(data.dtype), strict=True)
    )
    if low is not None and high is not None:
        return call("clip", data, a_min=min(low, high), a_max=high)
    result = data.symbol
    for bound, op in zip(bounds, ("broadcast_maximum", "broadcast_minimum"), strict=True):
        if bound is not None:
            result = call(op, result, view(bound, ()))
    return result


@translates("Det")
def determinant(node: Node) -> Results:
    matrices = node.inputs[0]
    return view(
        narrowed(call("_linalg_det", widened(matrices)), matrices.dtype), matrices.shape[:-2]
    )
