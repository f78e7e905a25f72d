"""Linear quantization, and the operators on 8-bit integers.

Their sums are made in float64, which holds them exactly.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....symbol import Symbol
from ..dtypes import dtype_of
from ..formulas import (
    add,
    along,
    divide,
    multiply,
    part,
    round_to_even,
    saturated,
    subtract,
    translate_as,
    where,
    working_dtype,
)
from ..node import Node, Results, translates
from ..sizes import call
from ..values import Value, cast, view


def _laid_along(parameter: Value, dtype: Any, data: Value, axis: int) -> Symbol:
    """A scale or a zero point, in the shape that broadcasts against the data."""
    numbers = cast(parameter, dtype)
    if all(size == 1 for size in parameter.shape):
        return view(numbers, ())
    return along(numbers, data.axis(axis), data.rank) if parameter.rank == 1 else numbers


def _spread(node: Node, parameter: Value, dtype: Any) -> Symbol:
    """The same, by the node's attributes."""
    data, axis, block = node.inputs[0], node.attr("axis", 1), node.attr("block_size")
    if not block:
        return _laid_along(parameter, dtype, data, axis)
    repeated = call("repeat", cast(parameter, dtype), repeats=block, axis=axis)
    return part(repeated, axis, 0, data.shape[axis])


def _quantized(steps: Symbol, zero: Symbol | None, dtype: np.dtype[Any]) -> Symbol:
    rounded = round_to_even(steps)
    return saturated(rounded if zero is None else add(rounded, zero), dtype)


@translates("QuantizeLinear")
def quantize(node: Node) -> Results:
    data, scale, zero = *node.inputs[:2], node.optional(2)
    dtype = zero.dtype if zero else np.dtype(np.uint8)
    if node.attr("output_dtype"):
        dtype = dtype_of(node.attr("output_dtype"))
    precision = dtype_of(node.attr("precision")) if node.attr("precision") else scale.dtype
    if precision.kind != "f":
        precision = np.dtype(np.float64)
    working = working_dtype(precision)
    steps = cast(divide(cast(data, precision), _spread(node, scale, precision)), working)
    return _quantized(steps, _spread(node, zero, working) if zero else None, dtype)


@translates("DequantizeLinear")
def dequantize(node: Node) -> Results:
    data, scale, zero = *node.inputs[:2], node.optional(2)
    dtype = dtype_of(node.attr("output_dtype")) if node.attr("output_dtype") else scale.dtype
    working = working_dtype(dtype)
    steps = cast(data, working)
    if zero:
        steps = subtract(steps, _spread(node, zero, working))
    return cast(multiply(steps, _spread(node, scale, working)), dtype)


@translates("DynamicQuantizeLinear")
def quantize_dynamically(node: Node) -> Results:
    data = node.inputs[0]
    above, below = (view(call("relu", call("max", x)), ()) for x in (data.symbol, -data.symbol))
    span = above + below
    scale = where(span, span / 255, 1)
    zero = round_to_even(below / scale)
    uint8 = np.dtype(np.uint8)
    return [_quantized(divide(data, scale), zero, uint8), scale, cast(zero, uint8)]


def _centered(data: Value, zero: Value | None, axis: int) -> Value:
    steps = cast(data, np.float64)
    if zero:
        steps = subtract(steps, _laid_along(zero, np.float64, data, axis))
    return Value(steps, np.float64, data.shape)


@translates("MatMulInteger")
def integer_product(node: Node) -> Results:
    left = _centered(node.inputs[0], node.optional(2), -2)
    right = _centered(node.inputs[1], node.optional(3), -1)
    return cast(translate_as(node, "MatMul", left, right), np.int32)


@translates("ConvInteger")
def integer_convolution(node: Node) -> Results:
    data = _centered(node.inputs[0], node.optional(2), 1)
    weight = _centered(node.inputs[1], node.optional(3), 0)
    return cast(translate_as(node, "Conv", data, weight), np.int32)


def _requantized(node: Node, sums: Symbol, left_scale: Symbol, right_scale: Symbol) -> Symbol:
    scale, zero = (view(cast(value, np.float64), ()) for value in node.inputs[6:8])
    steps = multiply(sums, divide(multiply(left_scale, right_scale), scale))
    return _quantized(steps, zero, node.inputs[7].dtype)


@translates("QLinearMatMul")
def quantized_product(node: Node) -> Results:
    left, left_scale, left_zero, right, right_scale, right_zero = node.inputs[:6]
    operands = _centered(left, left_zero, -2), _centered(right, right_zero, -1)
    scales = (
        _laid_along(left_scale, np.float64, left, -2),
        _laid_along(right_scale, np.float64, right, -1),
    )
    return _requantized(node, translate_as(node, "MatMul", *operands), *scales)


@translates("QLinearConv")
def quantized_convolution(node: Node) -> Results:
    data, data_scale, data_zero, weight, weight_scale, weight_zero = node.inputs[:6]
    operands = [_centered(data, data_zero, 1), _centered(weight, weight_zero, 0)]
    if bias := node.optional(8):
        operands.append(_centered(bias, None, 0))
    # The weight's scales lie along the channels of the result.
    scales = (_laid_along(scale, np.float64, data, 1) for scale in (data_scale, weight_scale))
    return _requantized(node, translate_as(node, "Conv", *operands), *scales)
