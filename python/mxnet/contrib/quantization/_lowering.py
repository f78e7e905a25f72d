"""Writes the chosen nodes as MXNet's quantized operators, which find their ranges as they run.

`_ranges` then fixes those ranges. The operators are used only in the ways that MXNet 1.9.1 also
computes correctly, so that it can run the result.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ... import _core
from ... import ndarray as nd
from ...ndarray import NDArray
from ._fusion import CONVOLUTION, DENSE, Chain, is_rectifier, is_relu
from ._graph import Graph, Node, Value
from ._selection import Selection, data_inputs

QUANTIZE, REQUANTIZE, DEQUANTIZE = (
    "_contrib_quantize_v2",
    "_contrib_requantize",
    "_contrib_dequantize",
)
ADD = "_contrib_quantized_elemwise_add"


class _Sign(Enum):
    SIGNED = auto()  # int8.
    NONNEGATIVE = auto()  # uint8 once calibrated.
    UNKNOWN = auto()  # Calibration decides.


class _Quantized(NamedTuple):
    data: Value
    low: Value
    high: Value
    sign: _Sign

    @staticmethod
    def of(node: Node, sign: _Sign) -> _Quantized:
        return _Quantized(Value(node), Value(node, 1), Value(node, 2), sign)


class Observation(NamedTuple):
    """The float value whose range a node needs. To spare the top bit, it takes twice that."""

    value: Value
    may_clip: bool = True
    spares_top_bit: bool = False


def _ranges(operands: Sequence[_Quantized]) -> list[Value]:
    return [end for operand in operands for end in (operand.low, operand.high)]


def is_rectified(layer: Node) -> bool:
    return is_rectifier(layer.inner_nodes()[-1])


def _joint_sign(operands: Sequence[_Quantized]) -> _Sign:
    signs = {operand.sign for operand in operands}
    return next(sign for sign in (_Sign.SIGNED, _Sign.UNKNOWN, _Sign.NONNEGATIVE) if sign in signs)


class Lowering:
    """Makes `result` from a fused graph, with the `new_params` that it needs."""

    def __init__(
        self,
        graph: Graph,
        selection: Selection,
        params: Mapping[str, NDArray],
        dtype: str,
        is_channel_wise: bool,
    ) -> None:
        self._graph, self._selection, self._params = graph, selection, params
        self._dtype, self._is_channel_wise = dtype, is_channel_wise
        self.new_params: dict[str, NDArray] = {}
        self.observations: dict[Node, Observation] = {}
        self._variables: dict[str, Value] = {}
        # Each value of the fused graph, in the forms that have been made of it.
        self._as_float = {Value(node): Value(node) for node in graph.nodes if node.is_variable}
        self._as_integers: dict[Value, _Quantized] = {}
        self._as_signed: dict[Value, _Quantized] = {}
        self._copies: dict[Node, Node] = {}
        # MXNet sums into the residual's own dtype, which must then hold negative numbers.
        self._signed_residuals = {
            node.inputs[-1]
            for node in selection.layers
            if node.flag("with_sum") and not is_rectified(node)
        }
        for node in graph.operators:
            if node not in selection.nodes:
                self._copies[node] = node.changed(inputs=[self._float(x) for x in node.inputs])
            elif node.op == DENSE and not self._is_only_read_in_8_bits(node):
                self._copies[node] = self._dense(node)
            else:
                self._as_integers[Value(node)] = self._lower(node)
        self.result = Graph([self._float(value) for value in graph.outputs])

    def _is_only_read_in_8_bits(self, node: Node) -> bool:
        return all(self._selection.takes(reader, node) for reader in self._graph.readers(node))

    # Between the forms of a value.

    def _float(self, value: Value) -> Value:
        if value.node in self._copies:
            return Value(self._copies[value.node], value.output)
        if value not in self._as_float:
            name = f"{value.node.name}_dequantize"
            self._as_float[value] = Value(Node(DEQUANTIZE, name, {}, self._as_integers[value][:3]))
        return self._as_float[value]

    def _quantize(self, value: Value, dtype: str) -> _Quantized:
        name = f"{value.node.name}{f'_{value.output}' if value.output else ''}_quantize"
        node = Node(QUANTIZE, name, {"out_type": dtype}, [self._float(value)])
        self.observations[node] = Observation(value)
        return _Quantized.of(node, _Sign.SIGNED if dtype == "int8" else _Sign.UNKNOWN)

    def _integers(self, value: Value) -> _Quantized:
        if value not in self._as_integers:
            dtype = "int8" if value in self._signed_residuals else self._dtype
            self._as_integers[value] = self._quantize(value, dtype)
        return self._as_integers[value]

    def _signed(self, value: Value) -> _Quantized:
        if self._integers(value).sign is _Sign.SIGNED:
            return self._integers(value)
        if value not in self._as_signed:
            self._as_signed[value] = self._quantize(value, "int8")
        return self._as_signed[value]

    def _requantized(
        self, wide: Node, source: Node, sign: _Sign, spares_top_bit: bool = False
    ) -> _Quantized:
        """Narrows the int32 or float32 result of `wide`, which computes `source`."""
        attrs = {"out_type": "int8" if sign is _Sign.SIGNED else "auto"}
        if wide.op == DENSE:
            node = Node(QUANTIZE, f"{source.name}_quantize", attrs, [Value(wide)])
        else:
            inputs = _Quantized.of(wide, sign)[:3]
            node = Node(REQUANTIZE, f"requantize_{source.name}", attrs, inputs)
        may_clip = source in self._selection.before_layers
        self.observations[node] = Observation(
            Value(self._range_giver(source)), may_clip, spares_top_bit
        )
        return _Quantized.of(node, sign)

    def _range_giver(self, node: Node) -> Node:
        """The node whose range a result should have.

        What only a ReLU reads needs no room for negative numbers, and the parts of a concatenation
        are not rounded again if they have the range of the whole.
        """
        while True:
            reader = self._graph.only_reader(node)
            if reader is None or reader not in self._selection.nodes:
                return node
            if reader.op != "Concat" and not is_relu(reader):
                return node
            node = reader

    # Parameters.

    def _parameter(self, name: str, array: NDArray) -> Value:
        if name not in self._variables:
            attrs = {"__shape__": str(array.shape), "__dtype__": str(_core.dtype_code(array.dtype))}
            self._variables[name] = Value(Node("null", name, attrs))
            self.new_params[name] = array
        return self._variables[name]

    def _stored_in_8_bits(self, weight: Value) -> _Quantized:
        values = self._params[weight.node.name].asnumpy()
        limit = float(np.abs(values).max())
        if not np.isfinite(limit):
            raise ValueError(f"cannot quantize {weight.node.name}, which holds NaN or infinity")
        integers, low, high = nd.contrib.quantize_v2(
            nd.array(values), out_type="int8", min_calib_range=-limit, max_calib_range=limit
        )
        name = f"{weight.node.name}_quantize"
        return _Quantized(
            self._parameter(name, integers),
            self._parameter(f"{name}_min", low),
            self._parameter(f"{name}_max", high),
            _Sign.SIGNED,
        )

    # Operators.

    def _lower(self, node: Node) -> _Quantized:
        if node.op == CONVOLUTION:
            return self._convolution(node, node)
        if node.op == DENSE:
            sign = _Sign.NONNEGATIVE if is_rectified(node) else _Sign.SIGNED
            return self._requantized(self._dense(node), node, sign)
        if node.op == "BatchNorm":
            return self._convolution(self._norm_as_convolution(node), node)
        if node.op == "Embedding":
            inputs = [self._float(node.inputs[0]), *self._stored_in_8_bits(node.inputs[1])[:3]]
            return _Quantized.of(
                _renamed(node, "_contrib_quantized_embedding", inputs), _Sign.SIGNED
            )
        if is_relu(node):
            return self._relu(node)
        operands = [self._integers(value) for value in data_inputs(node)]
        if node.op == "Reshape":
            return operands[0]._replace(data=Value(_renamed(node, node.op, [operands[0].data])))
        inputs = [operand.data for operand in operands] + _ranges(operands)
        lowered = _renamed(node, f"_contrib_quantized_{node.op.lower()}", inputs)
        sign = _joint_sign(operands)
        return (
            self._requantized(lowered, node, sign)
            if lowered.op == ADD
            else _Quantized.of(lowered, sign)
        )

    def _relu(self, node: Node) -> _Quantized:
        (value,) = node.inputs
        if self._integers(value).sign is _Sign.NONNEGATIVE:
            return self._integers(value)
        relu = node.changed(attrs={"act_type": "relu"})
        lowered = _renamed(relu, "_contrib_quantized_act", self._signed(value)[:3])
        return _Quantized.of(lowered, _Sign.SIGNED)

    def _convolution(self, layer: Node, source: Node) -> _Quantized:
        """The weights stay float32, and the operator quantizes each filter by itself."""
        is_unsigned = is_rectified(layer)
        operands = [self._integers(layer.inputs[0])]
        inputs = [operands[0].data, *layer.inputs[1:]]
        if layer.flag("with_sum"):
            operands.append((self._integers if is_unsigned else self._signed)(layer.inputs[-1]))
            inputs[-1] = operands[1].data
        wide = _renamed(layer, layer.op, inputs + _ranges(operands), quantized="true")
        if not is_unsigned:
            return self._requantized(wide, source, _Sign.SIGNED)
        # Summed into an int8 residual, MXNet's uint8 result stops at 127.
        is_capped = any(residual.sign is not _Sign.NONNEGATIVE for residual in operands[1:])
        return self._requantized(wide, source, _Sign.NONNEGATIVE, spares_top_bit=is_capped)

    def _norm_as_convolution(self, norm: Node) -> Node:
        """A BatchNorm and its ReLU, fused to a depthwise 1x1 convolution that changes nothing.

        That is one pass which gives uint8. The 8-bit BatchNorm and ReLU are two, and give int8.
        """
        (channels,) = self._params[norm.inputs[-1].node.name].shape
        kernel = (1,) * (self._selection.ranks[norm] - 2)
        shape = (channels, 1, *kernel)
        ones = self._parameter(f"ones_{'x'.join(map(str, shape))}_weight", nd.ones(shape))
        attrs = {"kernel": kernel, "num_filter": channels, "num_group": channels, "no_bias": True}
        texts = {key: str(value) for key, value in attrs.items()}
        identity = Node("Convolution", f"{norm.name}_identity", texts, [norm.inputs[0], ones])
        followers = {"with_bn": norm.changed(inputs=[Value(identity), *norm.inputs[1:]])}
        reader = self._graph.only_reader(norm)
        if reader is not None and reader in self._selection.nodes and is_relu(reader):
            followers["with_act"] = reader.changed(inputs=[Value(followers["with_bn"])])
        return Chain(CONVOLUTION, norm.name, identity, followers).fused()

    def _dense(self, layer: Node) -> Node:
        operands = [self._integers(layer.inputs[0])]
        flags = {"quantized": "true", "enable_float_output": "true"}
        if self._is_channel_wise:
            flags["channel_wise_quantize"] = "true"
            inputs = [operands[0].data, *layer.inputs[1:]]
        else:
            operands += [self._stored_in_8_bits(weight) for weight in layer.inputs[1:]]
            inputs = [operand.data for operand in operands]
        return _renamed(layer, layer.op, inputs + _ranges(operands), **flags)


def _renamed(node: Node, op: str, inputs: Sequence[Value], **flags: str) -> Node:
    return node.changed(
        op=op, name=f"quantized_{node.name}", attrs=node.attrs | flags, inputs=inputs
    )
