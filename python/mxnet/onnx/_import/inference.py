"""ONNX's own checks of a node, and its inference of the outputs' dtypes and shapes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from .dtypes import numpy_dtype
from .sizes import Size
from .values import MAX_TRACKED, Value

# Some opsets and releases infer nothing for these, so they are checked as their like.
_INFERRED_AS = {"GreaterOrEqual": "Greater", "LessOrEqual": "Less"}


@dataclass
class Inferred:
    dtype: np.dtype[Any] | None = None
    shape: list[Size | None] | None = None


def type_of(value: Value, names: dict[Size, str]) -> onnx.TypeProto:
    """Gives each expression a name in `names`, by which inference passes it on."""
    shape = None
    if value.has_rank:
        shape = [
            size if isinstance(size, int) else names.setdefault(size, f"size{len(names)}")
            for size in value.shape
        ]
    code = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
    return onnx.helper.make_tensor_type_proto(code, shape)


def _read_type(kind: onnx.TypeProto | None, sizes: Mapping[str, Size]) -> Inferred:
    if kind is None or not kind.tensor_type.elem_type:
        return Inferred()
    inferred = Inferred(numpy_dtype(kind.tensor_type.elem_type))
    if kind.tensor_type.HasField("shape"):
        inferred.shape = [
            dim.dim_value if dim.HasField("dim_value") else sizes.get(dim.dim_param)
            for dim in kind.tensor_type.shape.dim
        ]
    return inferred


def infer_outputs(
    schema: onnx.defs.OpSchema,
    proto: onnx.NodeProto,
    operands: Sequence[Value | None],
    opsets: Mapping[str, int],
) -> list[Inferred]:
    if proto.op_type == "Range":  # The specification's own functions give it vectors of one.
        operands = [value and Value(value.symbol, value.dtype, ()) for value in operands]
    names: dict[Size, str] = {}
    given = {name: value for name, value in zip(proto.input, operands, strict=True) if value}
    types = {name: type_of(value, names) for name, value in given.items()}
    data = {
        name: onnx.numpy_helper.from_array(value.constant)
        for name, value in given.items()
        if value.constant is not None and value.constant.size <= MAX_TRACKED
    }
    if proto.op_type == "Pad":  # Its axes may be int32, which inference then fails to read.
        data = {name: x for name, x in data.items() if x.data_type != onnx.TensorProto.INT32}
    if proto.op_type in _INFERRED_AS:
        schema = onnx.defs.get_schema(_INFERRED_AS[proto.op_type], opsets[""])
    imports = [onnx.helper.make_opsetid(*entry) for entry in opsets.items()]
    try:
        outputs = onnx.shape_inference.infer_node_outputs(
            schema, proto, types, data, opset_imports=imports
        )
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise ValueError(str(error)) from error
    sizes = {name: size for size, name in names.items()}
    return [_read_type(outputs.get(name), sizes) for name in proto.output]
