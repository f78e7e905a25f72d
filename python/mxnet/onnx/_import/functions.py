"""Operators that are defined by other operators, in the model or in ONNX's specification."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import onnx

from .inference import type_of
from .values import Value


def find_schema(op_type: str, domain: str, opsets: Mapping[str, int]) -> onnx.defs.OpSchema | None:
    try:
        return onnx.defs.get_schema(op_type, opsets[domain], domain)
    except (KeyError, onnx.defs.SchemaError):
        return None


def has_function(schema: Any) -> bool:
    return bool(schema.function_opset_versions or schema.context_dependent_function_opset_versions)


def schema_function(
    schema: Any, proto: onnx.NodeProto, operands: Sequence[Value | None], opset: int
) -> onnx.FunctionProto | None:
    """The body that the specification gives this node, for the nearest opset that has one."""

    def nearest(versions: Sequence[int]) -> int:
        return max((version for version in versions if version <= opset), default=min(versions))

    if versions := schema.function_opset_versions:
        text = schema.get_function_with_opset_version(nearest(versions))
    elif versions := schema.context_dependent_function_opset_versions:
        types = [type_of(value, {}) if value else onnx.TypeProto() for value in operands]
        text = schema.get_context_dependent_function_with_opset_version(
            nearest(versions),
            proto.SerializeToString(),
            [kind.SerializeToString() for kind in types],
        )
    else:
        return None
    return onnx.FunctionProto.FromString(text) if text else None


def subgraphs_of(proto: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in proto.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def with_attributes(
    proto: onnx.NodeProto, given: Mapping[str, onnx.AttributeProto]
) -> onnx.NodeProto:
    """A node of a function's body, with the caller's attributes in place of references to them."""
    if not any(attribute.ref_attr_name for attribute in proto.attribute):
        return proto
    bound = onnx.NodeProto()
    bound.CopyFrom(proto)
    del bound.attribute[:]
    for attribute in proto.attribute:
        source = given.get(attribute.ref_attr_name) if attribute.ref_attr_name else attribute
        if source is not None:
            bound.attribute.append(source)
            bound.attribute[-1].name = attribute.name
    return bound
