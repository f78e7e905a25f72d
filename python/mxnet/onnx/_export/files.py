"""Turns a finished graph into ONNX's messages, and saves them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ... import _files
from .builder import Call, Graph
from .values import Value

Dims = Sequence[int | str | None]

# Protobuf holds 2 GiB, and the graph needs some of that.
MOST_EMBEDDED_BYTES = 2**31 - 2**26
# Smaller tensors stay in the model, where shape inference can read them.
_LEAST_EXTERNAL_BYTES = 1024
_ALIGNMENT = 4096  # So that a runtime can map the tensors.


class Model:
    """The model's messages, apart from the values of its larger tensors."""

    def __init__(self, graph: Graph, input_dims: Sequence[Dims], name: str, opset: int) -> None:
        self._opset = opset
        self._names: dict[Value, str] = {}
        self._taken: set[str] = set()
        self._dims: Mapping[Value, Dims] = dict(zip(graph.inputs, input_dims, strict=True))
        graph.prune(set())
        read = dict.fromkeys(value for call in graph.all_calls() for value in call.inputs)
        constants = [value for value in read if value is not None and value.array is not None]
        # Whoever asks first gets a name as it is.
        for value in (*graph.inputs, *graph.outputs, *constants):
            self._name(value)
        opsets = [helper.make_opsetid("", opset)]
        self.proto = helper.make_model(
            self._graph(graph, name),
            opset_imports=opsets,
            ir_version=helper.find_min_ir_version_for(opsets),
            producer_name="mxweave",
        )
        self._large: dict[str, np.ndarray[Any, Any]] = {}
        for value in constants:
            self._add_initializer(self._name(value), np.asarray(value.array))

    def infer_shapes(self) -> None:
        self.proto = onnx.shape_inference.infer_shapes(self.proto, data_prop=True)

    def save(self, path: _files.AnyPath, external_data: bool | None) -> None:
        size = sum(array.nbytes for array in self._large.values()) + self.proto.ByteSize()
        if size > MOST_EMBEDDED_BYTES and external_data is False:
            raise ValueError(f"the model has {size} bytes, too many for one ONNX file")
        tensors = [tensor for tensor in self.proto.graph.initializer if tensor.name in self._large]
        with _files.save_together(), _files.atomic_write(path) as file:
            if not tensors or not (external_data or size > MOST_EMBEDDED_BYTES):
                for tensor in tensors:
                    tensor.raw_data = self._large[tensor.name].tobytes()
                file.write(self.proto.SerializeToString())
                return
            data_path = _files.path_text(path) + ".data"
            with _files.atomic_write(data_path) as data:
                for tensor in tensors:
                    array = np.ascontiguousarray(self._large[tensor.name])
                    data.write(bytes(-data.tell() % _ALIGNMENT))
                    _point_at(tensor, os.path.basename(data_path), data.tell(), array.nbytes)
                    data.write(array.reshape(-1).view(np.uint8).data)
                file.write(self.proto.SerializeToString())

    def _add_initializer(self, name: str, array: np.ndarray[Any, Any]) -> None:
        if array.nbytes < _LEAST_EXTERNAL_BYTES:
            self.proto.graph.initializer.append(numpy_helper.from_array(array, name))
        else:
            self._large[name] = array
            self.proto.graph.initializer.add(
                name=name, data_type=_type_code(array.dtype), dims=array.shape
            )

    def _name(self, value: Value | None) -> str:
        if value is None:
            return ""
        if value not in self._names:
            numbered = (f"{value.name}_{number}" for number in itertools.count(1))
            names = itertools.chain([value.name], numbered)
            self._names[value] = next(name for name in names if name and name not in self._taken)
            self._taken.add(self._names[value])
        return self._names[value]

    def _graph(self, graph: Graph, name: str) -> onnx.GraphProto:
        inputs = list(map(self._description, graph.inputs))
        nodes = list(map(self._node, graph.calls))
        return helper.make_graph(nodes, name, inputs, list(map(self._description, graph.outputs)))

    def _description(self, value: Value) -> onnx.ValueInfoProto:
        dims = self._dims.get(value, value.shape)
        return helper.make_tensor_value_info(self._name(value), _type_code(value.dtype), dims)

    def _node(self, call: Call) -> onnx.NodeProto:
        outputs = list(map(self._name, call.outputs))
        node = helper.make_node(
            call.op_type, list(map(self._name, call.inputs)), outputs, outputs[0]
        )
        declared = onnx.defs.get_schema(call.op_type, self._opset).attributes
        for name, value in call.attributes.items():
            if isinstance(value, Graph):
                value = self._graph(value, f"{node.name}/{name}")
            elif isinstance(value, np.dtype):
                value = _type_code(value)
            elif isinstance(value, np.ndarray):
                value = numpy_helper.from_array(value)
            elif declared[name].type == onnx.defs.OpSchema.AttrType.FLOAT:
                value = float(value)
            node.attribute.append(helper.make_attribute(name, value))
        return node


def _type_code(dtype: np.dtype[Any]) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)


def _point_at(tensor: TensorProto, location: str, offset: int, length: int) -> None:
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, "offset": offset, "length": length}.items():
        tensor.external_data.add(key=key, value=str(value))
