"""The quantized operators, as float ones between DequantizeLinear and QuantizeLinear.

A runtime that has 8-bit kernels finds them in that form. In MXNet each array of integers comes
with a range, and an integer stands for itself times a step: the range's magnitude over `LEVELS`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..node import Node, translates
from ..values import FLOAT32, INT32, Value
from .convolution import convolution
from .indexing import embedding
from .normalization import batch_norm
from .pooling import pooling
from .shapes import flatten

LEVELS = {"int8": 127.5, "uint8": 255.5, "int32": 2.0**31}
_LEAST_STEP = float(np.finfo(np.float32).tiny)


class Range(NamedTuple):
    low: Value
    high: Value

    @classmethod
    def around_zero(cls, magnitude: Value) -> Range:
        return cls(-magnitude, magnitude)

    @classmethod
    def expected(cls, node: Node, reals: Value) -> Range:
        """The calibrated range, or else that of the values."""
        if node.params.min_calib_range is None:
            flat = reals.reshape(-1)
            return cls(flat.reduce("Min", [0]), flat.reduce("Max", [0]))
        ends = node.params.min_calib_range, node.params.max_calib_range
        return cls(*(node.builder.constant([end], FLOAT32) for end in ends))

    @property
    def magnitude(self) -> Value:
        return self.low.op("Abs").op("Max", self.high.op("Abs"))

    def step(self, dtype: np.dtype[Any]) -> Value:
        return self.magnitude / LEVELS[dtype.name]


def ranges_of(ends: Sequence[Value]) -> list[Range]:
    return list(map(Range, ends[::2], ends[1::2]))


def stored(integers: NDArray[Any], steps: Value, axis: int | None = None) -> Value:
    """The reals of an 8-bit weight. It shares no tensor, since ONNX Runtime may rewrite them."""
    builder = steps.builder
    values = builder.constant(integers, name=f"{builder.prefix}/weight")
    zeros = np.zeros(() if axis is None else integers.shape[axis], integers.dtype)
    zero_points = builder.constant(zeros, name=f"{builder.prefix}/zero_point")
    reals = values.op("DequantizeLinear", steps, zero_points, axis=axis, gives=FLOAT32)
    return reals.with_shape(integers.shape)


def dequantized(values: Value, step: Value) -> Value:
    if values.rounded_from is not None and values.rounded_from[1] is step:
        return values.rounded_from[0]
    if values.dtype == INT32:
        return (values.cast(FLOAT32) * step).with_shape(values.shape)
    if values.array is not None:
        return stored(values.array, step.squeeze(0))
    reals = values.op("DequantizeLinear", step.squeeze(0), 0, gives=FLOAT32)
    return reals.with_shape(values.shape)


def reals_of(values: Value, within: Range) -> Value:
    return dequantized(values, within.step(values.dtype))


def rounded(reals: Value, step: Value, dtype: np.dtype[Any]) -> Value:
    builder, divisor = reals.builder, step
    if step.array is None or step.array <= _LEAST_STEP:
        divisor = builder.where(step > _LEAST_STEP, step, math.inf)  # All becomes 0.
    if dtype != INT32:
        return reals.op(
            "QuantizeLinear", divisor.squeeze(0), builder.constant(0, dtype), gives=dtype
        )
    # ONNX has no such step, and runtimes look for a layer that leads straight to 8 bits.
    values = (reals / divisor).op("Round").op("Clip", -(2.0**31), 2.0**31 - 128).cast(INT32)
    values.rounded_from = reals, step
    return values


def quantized(node: Node, reals: Value, within: Range) -> list[Value]:
    """The three outputs of most quantized operators."""
    return [rounded(reals, within.step(node.output.dtype), node.output.dtype), *within]


def excess_of(*factors: np.dtype[Any]) -> float:
    """MXNet gives int32 products a range that makes them stand for this much more than they do."""
    return math.prod(LEVELS[dtype.name] / int(LEVELS[dtype.name]) for dtype in factors)


def dense(node: Node, data: Value, step: Value, weight: Value, bias: Value | None) -> Value:
    """FullyConnected of 8-bit data. The weight is real, and has its units along axis 1."""
    rows = flatten(node, data) if node.params.flatten else data
    if node.params.flatten or data.rank == 2:
        return dequantized(rows, step).op("Gemm", weight, bias)
    products = dequantized(rows, step) @ weight
    return products if bias is None else products + bias


def _from_reals(node: Node, reals: Value, within: Range, levels: float) -> list[Value]:
    dtype, magnitude = node.output.dtype, within.magnitude
    reported = Range.around_zero(magnitude) if dtype == np.int8 else within
    return [rounded(reals, magnitude / levels, dtype), *reported]


@translates("_contrib_quantize")
def quantize(node: Node, data: Value, low: Value, high: Value) -> list[Value]:
    levels = int(LEVELS[node.output.dtype.name])
    return _from_reals(node, data.cast(FLOAT32), Range(low, high), levels)


@translates("_contrib_quantize_v2")
def quantize_v2(node: Node, data: Value) -> list[Value]:
    if data.is_float:
        reals = data.cast(FLOAT32)
        return _from_reals(node, reals, Range.expected(node, reals), LEVELS[node.output.dtype.name])
    # 8-bit data is quantized already.
    levels = LEVELS[data.dtype.name]
    within = Range.expected(node, data)
    if node.params.min_calib_range is None:
        ends = (-levels if data.dtype == np.int8 else 0, levels)
        within = Range(*(node.builder.constant([end], FLOAT32) for end in ends))
    if data.dtype == node.output.dtype:
        return [data, *within]
    return quantized(node, reals_of(data, within), within)


@translates("_contrib_dequantize", folds=False)  # Weights stay small.
def dequantize(node: Node, data: Value, low: Value, high: Value) -> Value:
    return reals_of(data, Range(low, high))


@translates("_contrib_requantize")
def requantize(node: Node, data: Value, low: Value, high: Value) -> list[Value]:
    reals, dtype = reals_of(data, Range(low, high)), node.output.dtype
    magnitude = Range.expected(node, reals).magnitude
    lowest = -magnitude if dtype == np.int8 else node.builder.constant([0], FLOAT32)
    return [rounded(reals, magnitude / int(LEVELS[dtype.name]), dtype), lowest, magnitude]


@translates("_contrib_quantized_conv", "_contrib_quantized_fully_connected")
def weighted_sum(node: Node, data: Value, weight: Value, *others: Value) -> list[Value]:
    biases = () if node.params.no_bias else others[:1]
    pairs = zip((data, weight, *biases), ranges_of(others[len(biases) :]), strict=True)
    data_step, weight_step, *bias_steps = (within.step(x.dtype) for x, within in pairs)
    excess = excess_of(data.dtype, weight.dtype)
    step, bias = data_step * weight_step, None
    if biases:
        step = step.op("Max", bias_steps[0] * 2.0**-23)
        bias = biases[0].cast(FLOAT32) * bias_steps[0] * excess
    if node.op.endswith("conv"):
        filters = dequantized(weight, weight_step * excess)
        reals = convolution(node, dequantized(data, data_step), filters, bias)
    else:
        units = dequantized(weight.transpose(1, 0), weight_step * excess)
        reals = dense(node, data, data_step, units, bias)
    return quantized(node, reals, Range.around_zero(step * (excess * LEVELS["int32"])))


@translates("_contrib_quantized_act")
def activation(node: Node, data: Value, low: Value, high: Value) -> list[Value]:
    if data.dtype == np.uint8:
        return [data, low, high]
    return quantized(node, reals_of(data, Range(low, high)).op("Relu"), Range(low, high))


@translates("_contrib_quantized_pooling")
def quantized_pooling(node: Node, data: Value, low: Value, high: Value) -> list[Value]:
    return quantized(node, pooling(node, reals_of(data, Range(low, high))), Range(low, high))


@translates("_contrib_quantized_flatten")
def quantized_flatten(node: Node, data: Value, low: Value, high: Value) -> list[Value]:
    return [flatten(node, data), low, high]


@translates("_contrib_quantized_embedding")
def quantized_embedding(node: Node, indices: Value, table: Value, *ends: Value) -> list[Value]:
    return [embedding(node, indices, table), *ends]


@translates("_contrib_quantized_batch_norm")
def quantized_batch_norm(node: Node, data: Value, *others: Value) -> list[Value]:
    reals = batch_norm(node, reals_of(data, Range(*others[4:])), *others[:4])[0]
    within = Range.expected(node, reals)
    if node.params.min_calib_range is None:
        within = Range.around_zero(within.magnitude)
    return quantized(node, reals, within)


@translates("_contrib_quantized_elemwise_add")
def add(node: Node, a: Value, b: Value, *ends: Value) -> list[Value]:
    first, second = ranges_of(ends)
    reals = reals_of(a, first) + reals_of(b, second)
    if node.params.min_calib_range is None:
        return quantized(node, reals, Range.around_zero(first.magnitude + second.magnitude))
    return quantized(node, reals, Range.expected(node, reals))


@translates("_contrib_quantized_elemwise_mul")
def multiply(node: Node, a: Value, b: Value, *ends: Value) -> list[Value]:
    first, second = ranges_of(ends)
    reals = reals_of(a, first) * reals_of(b, second)
    if node.params.enable_float_output:
        return [reals]
    if node.params.min_calib_range is not None:
        return quantized(node, reals, Range.expected(node, reals))
    step = first.step(a.dtype) * second.step(b.dtype)
    magnitude = step * (excess_of(a.dtype, b.dtype) * LEVELS["int32"])
    return [a.cast(INT32) * b.cast(INT32), *Range.around_zero(magnitude)]


@translates("_contrib_quantized_concat")
def concat(node: Node, *inputs: Value) -> list[Value]:
    count = node.params.num_args
    ranges = ranges_of(inputs[count:])
    zero = node.builder.constant([0], FLOAT32)
    low = functools.reduce(lambda end, part: end.op("Min", part.low), ranges, zero)
    high = functools.reduce(lambda end, part: end.op("Max", part.high), ranges, zero)
    reals = node.builder.concat(list(map(reals_of, inputs[:count], ranges)), node.params.dim)
    return quantized(node, reals, Range(low, high))
