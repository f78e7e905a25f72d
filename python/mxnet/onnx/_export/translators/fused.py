"""The layers that MXNet fused: each holds a chain of operators, and may be quantized."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..node import Node, translates
from ..values import FLOAT32, Unsupported, Value
from .normalization import scale_and_shift
from .quantized import (
    LEVELS,
    Range,
    dense,
    dequantized,
    excess_of,
    quantized,
    ranges_of,
    reals_of,
    stored,
)

# Without VNNI, a processor adds two products in 16 bits, where those of larger weights saturate.
_WEIGHT_LEVELS = 64
_INT8 = np.dtype(np.int8)


class Link(NamedTuple):
    node: Node
    operands: list[int | None]  # Inputs of the fused operator, or None for the link before.

    def apply(self, inputs: Sequence[Value], previous: Value | None = None) -> Value:
        operands = [previous if place is None else inputs[place] for place in self.operands]
        result = self.node.translate([value for value in operands if value is not None])[0]
        return result.with_shape(self.node.output.shape)


def _chain(node: Node) -> tuple[list[Link], int]:
    """The links, and how many inputs they read, which come in the order of their first use."""
    subgraph, links = node.subgraphs[0], []
    output = node.output._replace(dtype=FLOAT32) if node.params.quantized else node.output
    places: dict[int, int] = {}
    for index in sorted(subgraph.needed - set(subgraph.variables)):
        operands = [
            places.setdefault(source, len(places)) if source in subgraph.variables else None
            for source, *_ in subgraph.inputs(index)
        ]
        inner = node.as_call_of(subgraph.op(index), subgraph.attrs(index))
        links.append(Link(replace(inner, outputs=[output]), operands))
    return links, len(places)


def _through(links: Sequence[Link], inputs: Sequence[Value], result: Value) -> Value:
    for link in links:
        result = link.apply(inputs, result)
    return result


def _largest(values: Value) -> Value:
    if values.array is not None:
        return values.builder.constant([np.abs(values.array).max()])
    return values.op("Abs").reshape(-1).reduce("Max", [0])


def _in_eight_bits(weight: Value, axis: int) -> Value:
    """Stores a float weight with a step for each filter, and gives the reals that it stands for."""
    if weight.array is None:
        raise Unsupported("a quantized layer's weights must be among the params")
    others = tuple(set(range(weight.rank)) - {axis})
    steps = np.abs(weight.array).max(others, keepdims=True) / np.float32(_WEIGHT_LEVELS)
    steps[steps == 0] = 1
    integers = np.rint(weight.array / steps).astype(np.int8)
    return stored(integers, weight.builder.constant(steps.ravel()), axis)


def _outputs(node: Node, reals: Value, step: Value, excess: float) -> list[Value]:
    """`step` and `excess` are those of the layer's products."""
    if node.output.dtype == FLOAT32:
        return [reals]
    if node.params.min_calib_range is not None:
        return quantized(node, reals, Range.expected(node, reals))
    magnitude = (step * LEVELS["int32"]).op("Max", _largest(reals))
    return quantized(node, reals * excess, Range.around_zero(magnitude * excess))


def _convolution(node: Node, links: list[Link], inputs: list[Value], *ranges: Range) -> list[Value]:
    layer, *rest = links
    data, weight, *biases = (inputs[place] for place in layer.operands if place is not None)
    if rest and rest[0].node.op == "BatchNorm":
        norm = rest.pop(0)
        statistics = (inputs[place] for place in norm.operands if place is not None)
        scale, shift = scale_and_shift(norm.node, *statistics)
        weight = weight * scale.along(0, weight.rank)
        biases = [biases[0] * scale + shift if biases else shift]
    if node.params.with_sum:
        (addend,) = (place for place in rest[0].operands if place is not None)
        inputs[addend] = reals_of(inputs[addend], ranges[1])
    step = ranges[0].step(data.dtype)
    convolved = layer.node.translate([dequantized(data, step), _in_eight_bits(weight, 0), *biases])
    reals = _through(rest, inputs, convolved[0].with_shape(node.output.shape))
    return _outputs(
        node, reals, step * _largest(weight) / LEVELS["int8"], excess_of(data.dtype, _INT8)
    )


def _dense(node: Node, links: list[Link], inputs: list[Value], *ranges: Range) -> list[Value]:
    data, weight, *biases = inputs
    step, weight = ranges[0].step(data.dtype), weight.transpose(1, 0)
    if weight.is_float:
        units, weight_step = _in_eight_bits(weight, 1), _largest(weight) / LEVELS["int8"]
    else:
        weight_step = ranges[1].step(weight.dtype)
        units = dequantized(weight, weight_step)
        biases = [bias.cast(FLOAT32) * ranges[2].step(bias.dtype) for bias in biases]
    sums = dense(links[0].node, data, step, units, biases[0] if biases else None)
    reals = _through(links[1:], inputs, sums.with_shape(node.output.shape))
    return _outputs(node, reals, step * weight_step, excess_of(data.dtype, _INT8))


def _attention(node: Node, links: list[Link], inputs: list[Value], *ranges: Range) -> list[Value]:
    steps = [within.step(values.dtype) for values, within in zip(inputs, ranges, strict=True)]
    reals = links[0].apply(list(map(dequantized, inputs, steps)))
    return _outputs(node, reals, steps[0] * steps[-1], excess_of(inputs[0].dtype, inputs[-1].dtype))


_QUANTIZED = {
    "_sg_mkldnn_conv": _convolution,
    "_sg_mkldnn_fully_connected": _dense,
    "_sg_mkldnn_selfatt_qk": _attention,
    "_sg_mkldnn_selfatt_valatt": _attention,
}


@translates(*_QUANTIZED, folds=False)
def fused_layer(node: Node, *inputs: Value) -> Value | list[Value]:
    links, count = _chain(node)
    if node.params.quantized:
        return _QUANTIZED[node.op](node, links, list(inputs[:count]), *ranges_of(inputs[count:]))
    return _through(links[1:], inputs, links[0].apply(inputs))
