"""Reading an ONNX file, and the tensors that it holds or points to."""

from __future__ import annotations

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message

from ..._files import is_remote, read_bytes, shown
from ...base import MXNetError
from .._errors import UnsupportedModelError
from .dtypes import numpy_dtype
from .values import Array

OLDEST_OPSET = 13
_MAX_DENSIFIED_BYTES = 1 << 32  # A sparse tensor is stored as a dense one.


def opsets_of(proto: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    """The version of each domain. The default one, which has two names, is under ""."""
    return {domain_of(entry): entry.version for entry in proto.opset_import}


def domain_of(proto: Any) -> str:
    return "" if proto.domain == "ai.onnx" else proto.domain


def true_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Old files list their initializers among the inputs too."""
    stored = {tensor.name for tensor in graph.initializer}
    stored |= {tensor.values.name for tensor in graph.sparse_initializer}
    return [info for info in graph.input if info.name not in stored]


def marked_parameters(graph: onnx.GraphProto) -> set[str]:
    """The initializers that PyTorch's exporter notes as having been parameters."""
    mark = ("pkg.torch.export.graph_signature.InputSpec.kind", "PARAMETER")
    return {
        info.name
        for info in (*graph.input, *graph.value_info)
        if any((entry.key, entry.value) == mark for entry in info.metadata_props)
    }


def declared_shape(kind: onnx.TypeProto) -> list[int | None] | None:
    if not kind.tensor_type.HasField("shape"):
        return None
    dims = kind.tensor_type.shape.dim
    return [d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else None for d in dims]


def _require_text(message: Message) -> None:
    """Protobuf hands out bytes for a string that is not UTF-8."""
    for field, content in message.ListFields():
        if field.type not in (field.TYPE_STRING, field.TYPE_MESSAGE) or field.name == "doc_string":
            continue
        for item in [content] if isinstance(content, str | bytes | Message) else content:
            if isinstance(item, bytes):
                raise DecodeError(f"the {field.name} {item[:40]!r} is not text")
            if isinstance(item, Message):
                _require_text(item)


class ModelFile:
    def __init__(self, source: str | os.PathLike[str] | onnx.ModelProto) -> None:
        if isinstance(source, onnx.ModelProto):
            self._path, self.name, self.proto = None, "the ONNX model", source
        else:
            self._path = None if is_remote(source) else Path(os.fsdecode(source))
            self.name, self.proto = shown(source), onnx.ModelProto()
            try:
                self.proto.ParseFromString(read_bytes(source))
                for part in (self.proto.graph, *self.proto.functions, *self.proto.opset_import):
                    _require_text(part)
            except DecodeError as error:
                raise MXNetError(f"{self.name} is damaged, or is not ONNX: {error}") from error
        if not self.proto.graph.output:
            raise MXNetError(f"{self.name} is not a whole ONNX model: it has no graph with outputs")

    def upgrade(self) -> None:
        """Brings the model into the range of opsets that the translators know."""
        if not self.proto.opset_import and self.proto.ir_version >= 3:
            raise MXNetError(f"{self.name} is not a whole ONNX model: it names no opset")
        opset = opsets_of(self.proto).get("", OLDEST_OPSET if self.proto.opset_import else 1)
        if opset > (newest := onnx.defs.onnx_opset_version()):
            raise UnsupportedModelError(
                f"{self.name} has opset {opset}, and the installed onnx package ends at {newest}"
            )
        if opset >= OLDEST_OPSET:
            return
        types = {info.name: info.type for info in self.proto.graph.input}
        try:
            if opset < 9 and any(node.op_type == "Scan" for node in self.proto.graph.node):
                raise ValueError("its Scan would lose the batch axis")
            self.proto = onnx.version_converter.convert_version(self.proto, OLDEST_OPSET)
        except Exception as error:  # Its C++ raises several types, with no common base.
            raise UnsupportedModelError(
                f"{self.name} has opset {opset}; expected {OLDEST_OPSET} or later, and the onnx "
                f"package could not convert it: {error}"
            ) from error
        for info in self.proto.graph.input:  # The converter of onnx 1.19 drops a sequence's type.
            if info.name in types:
                info.type.CopyFrom(types[info.name])

    def array(self, tensor: onnx.TensorProto | onnx.SparseTensorProto) -> Array:
        if isinstance(tensor, onnx.SparseTensorProto):
            values, indices = self.array(tensor.values), self.array(tensor.indices)
            if math.prod(tensor.dims) * values.itemsize > _MAX_DENSIFIED_BYTES:
                raise ValueError(
                    f"the sparse tensor {tensor.values.name!r} claims the shape "
                    f"{tuple(tensor.dims)}; the limit is {_MAX_DENSIFIED_BYTES} bytes"
                )
            dense = np.zeros(tuple(tensor.dims), values.dtype)
            if indices.ndim == 2:
                indices = np.ravel_multi_index(tuple(indices.T), dense.shape)
            np.put(dense, indices, values)
            return dense
        try:
            numpy_dtype(tensor.data_type)
            if any(size < 0 for size in tensor.dims):
                raise ValueError(f"its shape is {tuple(tensor.dims)}")
            if tensor.data_location == onnx.TensorProto.EXTERNAL:
                raw_data = self._external_bytes(tensor)
                tensor = onnx.TensorProto(
                    dims=tensor.dims, data_type=tensor.data_type, raw_data=raw_data
                )
            return onnx.numpy_helper.to_array(tensor)
        except (ValueError, OSError) as error:
            raise ValueError(f"cannot read the tensor {tensor.name!r}: {error}") from error

    def _external_path(self, location: str) -> Path:
        if self._path is None:
            raise ValueError(f"it is kept in {location!r}, so the model must be a local file")
        target = Path(os.path.realpath(self._path.parent / location))
        # A download cache makes links of the model and of its data, which lead to one folder.
        folders = (self._path.parent.resolve(), self._path.resolve().parent)
        if not any(map(target.is_relative_to, folders)):
            raise ValueError(f"its data, {location!r}, lies outside the model's folder")
        if not target.is_file():
            raise ValueError(f"there is no file {location!r} beside the model")
        return target

    def _external_bytes(self, tensor: onnx.TensorProto) -> bytes:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        path = self._external_path(entries.get("location", ""))
        needed = math.prod(tensor.dims) * numpy_dtype(tensor.data_type).itemsize
        offset, length = int(entries.get("offset", 0)), int(entries.get("length", needed))
        size = path.stat().st_size
        if offset < 0 or length < 0 or offset + length > size:
            raise ValueError(
                f"it takes {length} bytes at offset {offset} of {path.name}, which has {size}"
            )
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(length)


def describe_model(source: Any) -> dict[str, list[tuple[str, tuple[Any, ...]]]]:
    def describe(info: onnx.ValueInfoProto) -> tuple[str, tuple[int, ...]]:
        return info.name, tuple(size or 0 for size in declared_shape(info.type) or ())

    graph = ModelFile(source).proto.graph
    return {
        "input_tensor_data": list(map(describe, true_inputs(graph))),
        "output_tensor_data": list(map(describe, graph.output)),
    }
