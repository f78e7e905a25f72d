"""The walk over a graph's nodes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx

from ... import symbol as sym
from ...base import MXNetError
from ...name import Prefix
from ...symbol import Symbol
from . import expansion, functions
from .dtypes import SUPPORTED, require_supported
from .files import ModelFile, declared_shape, domain_of, marked_parameters, opsets_of, true_inputs
from .inference import Inferred, infer_outputs
from .node import RANDOM, SHORTCUTS, TRANSLATORS, Node, Results
from .refusals import Refusals, Refused
from .sizes import Unsupported, are_known, call, product
from .store import Store
from .values import Value

# A folded node's result is stored if it is no larger than its inputs, or than this many elements.
_SMALL = 4096
# The operators whose weight or bias may have only one element.
_LAYER = re.compile(r"Add|MatMul|Gemm|PRelu|\w*Conv\w*|\w+Normalization")


class InvalidNode(Exception):
    """The message names the node, and says what is wrong with it."""


@dataclass
class Translation:
    """What all the graphs of a model share."""

    file: ModelFile
    store: Store
    # The initializers that the user wants trained, however small.
    trainable: frozenset[str]
    refusals: Refusals = field(default_factory=Refusals)
    # So far. A graph that is passed to a function can be used more often than the model shows.
    num_nodes: int = 0

    def __post_init__(self) -> None:
        self._functions = {(domain_of(f), f.name, f.overload): f for f in self.file.proto.functions}
        expansion.check_unfolded(self.file.proto.graph, self.local_function)

    def local_function(self, proto: onnx.NodeProto) -> onnx.FunctionProto | None:
        return self._functions.get((domain_of(proto), proto.op_type, proto.overload))


def _place(proto: onnx.NodeProto) -> str:
    return repr(proto.name or next(filter(None, proto.output), proto.op_type))


def _full_name(proto: onnx.NodeProto) -> str:
    return ".".join(filter(None, (domain_of(proto), proto.op_type)))


class Scope:
    """The values of one graph, or of one call of a function, by name."""

    def __init__(
        self,
        translation: Translation,
        opsets: Mapping[str, int],
        caller: Scope | None = None,
        attributes: Mapping[str, onnx.AttributeProto] | None = None,
    ) -> None:
        self._translation = translation
        self._opsets = opsets
        self._attributes = attributes or {}
        self._depth: int = caller._depth + 1 if caller else 0
        self._values: dict[str, Value | None] = {"": None}
        self._refused: set[str] = set()
        self._declared: dict[str, onnx.TypeProto] = {}
        self._outer: Scope | None = None
        self._is_cut_off = False
        # For a body that runs apart: the outer symbol behind each variable that stands for one.
        self.captures: dict[str, Symbol] = {}
        expansion.check_nesting(self._depth)

    def nested(self, *, is_cut_off: bool) -> Scope:
        """A subgraph's scope. One that is cut off reads outer values through `captures`."""
        scope = Scope(self._translation, self._opsets, self, self._attributes)
        scope._outer, scope._is_cut_off = self, is_cut_off
        return scope

    def stand_in(self, source: Symbol, dtype: Any, shape: Sequence[int | None] | None) -> Value:
        """A variable of this scope, which a control-flow operator feeds from `source`."""
        name = self._translation.store.unique("captured")
        self.captures[name] = source
        return Value(sym.var(name, dtype=dtype), dtype, shape)

    def find(self, name: str) -> Value | None:
        if name in self._refused:
            raise Refused
        if name not in self._values:
            if self._outer is None:
                raise ValueError(f"nothing before it defines {name!r}")
            value = self._outer.find(name)
            if self._is_cut_off and value is not None and value.constant is None:
                value = self.stand_in(value.symbol, value.dtype, value.fixed_shape)
            self._values[name] = value
        return self._values[name]

    def run(self, graph: onnx.GraphProto, inputs: Sequence[Value | None]) -> list[Value]:
        """Translates a graph, and returns its outputs. None marks an input that was refused."""
        file, store = self._translation.file, self._translation.store
        names = [info.name for info in true_inputs(graph)]
        if len(names) != len(inputs):
            raise ValueError(f"a subgraph takes {len(names)} inputs; expected {len(inputs)}")
        self._values |= zip(names, inputs, strict=True)
        self._refused |= {name for name in names if self._values[name] is None}
        self._declared = {info.name: info.type for info in (*graph.value_info, *graph.output)}
        stored = {tensor.name: tensor for tensor in graph.initializer}
        sparse = {tensor.values.name: tensor for tensor in graph.sparse_initializer}
        in_layers = {x for node in graph.node if _LAYER.fullmatch(node.op_type) for x in node.input}
        learnt = self._translation.trainable | marked_parameters(graph)
        for name, tensor in (stored | sparse).items():
            self._values[name] = store.initializer(
                file.array(tensor), name, feeds_a_layer=name in in_layers, is_learnt=name in learnt
            )
        self._run_nodes(graph.node)
        outputs = [self.find(info.name) for info in graph.output]
        if None in outputs:
            raise ValueError("an output has no name")
        return [value for value in outputs if value is not None]

    def _run_nodes(self, protos: Iterable[onnx.NodeProto]) -> None:
        refusals = self._translation.refusals
        for unbound in protos:
            self._translation.num_nodes += 1
            expansion.check_count(self._translation.num_nodes)
            proto = functions.with_attributes(unbound, self._attributes)
            try:
                self._run_node(proto)
                continue
            except Unsupported as reason:
                refusals.add(f"{_full_name(proto)} {reason}".strip(), _place(proto))
            except Refused:
                pass
            except (ValueError, IndexError, ArithmeticError, MXNetError) as error:
                raise InvalidNode(f"{proto.op_type} at {_place(proto)}: {error}") from error
            self._list_missing([proto], self._opsets, set())
            self._refused |= set(proto.output) - self._values.keys()

    def _list_missing(
        self, protos: Iterable[onnx.NodeProto], opsets: Mapping[str, int], seen: set[int]
    ) -> None:
        """Refuses operators by name alone, where there are no inputs to try them on."""
        for proto in protos:
            domain = domain_of(proto)
            if function := self._translation.local_function(proto):
                if id(function) not in seen:
                    seen.add(id(function))
                    self._list_missing(function.node, {**opsets, **opsets_of(function)}, seen)
            elif domain or proto.op_type not in TRANSLATORS:
                schema = functions.find_schema(proto.op_type, domain, opsets)
                if schema is None or not functions.has_function(schema):
                    self._translation.refusals.add(_full_name(proto), _place(proto))
            for graph in functions.subgraphs_of(proto):
                self._list_missing(graph.node, opsets, seen)

    def _run_node(self, proto: onnx.NodeProto) -> None:
        operands = [self.find(name) for name in proto.input]
        if function := self._translation.local_function(proto):
            self._define(proto, self._call(function, proto, operands, function.attribute_proto))
            return
        schema = functions.find_schema(proto.op_type, domain_of(proto), self._opsets)
        if schema is None:
            raise Unsupported
        inferred = [Inferred() for _ in proto.output]
        if any(functions.subgraphs_of(proto)):
            _require_attributes(schema, proto)
        else:
            inferred = infer_outputs(schema, proto, operands, self._opsets)
        label = re.sub(r"\W+", "_", proto.name or proto.op_type).strip("_")
        try:
            with Prefix(self._translation.store.unique(f"{label}_")):
                self._define(proto, self._translate(schema, proto, operands, inferred))
        except (Unsupported, Refused):
            # With zeros in the outputs' place, the nodes after this one can be tried too.
            for name, known in zip(proto.output, inferred, strict=True):
                if name and known.dtype in SUPPORTED and known.shape is not None:
                    self._values[name] = Value(call("_zeros"), known.dtype, known.shape)
            raise

    def _define(self, proto: onnx.NodeProto, values: Sequence[Value | None]) -> None:
        for index, name in enumerate(proto.output):
            if name and (index >= len(values) or values[index] is None):
                raise Unsupported(f"with its output {index}")
            if name:
                self._values[name] = values[index]

    def _translate(
        self,
        schema: onnx.defs.OpSchema,
        proto: onnx.NodeProto,
        operands: list[Value | None],
        inferred: Sequence[Inferred],
    ) -> Sequence[Value | None]:
        opset = self._opsets[domain_of(proto)]
        defaults = [
            item.default_value for item in schema.attributes.values() if item.default_value.name
        ]
        try:
            if domain_of(proto) or proto.op_type not in TRANSLATORS:
                raise Unsupported
            attributes = {item.name: self._read(item) for item in (*defaults, *proto.attribute)}
            store = self._translation.store
            node = Node(proto.op_type, opset, operands, attributes, [*proto.output], store, self)
            return self._complete(node, _results_of(node), inferred)
        except Unsupported:
            function = functions.schema_function(schema, proto, operands, opset)
            if function is None:
                raise
        # What the specification's body lacks is listed under the name of this operator.
        translation = self._translation
        outer, translation.refusals = translation.refusals, Refusals()
        try:
            return self._call(function, proto, operands, defaults)
        finally:
            inner, translation.refusals = translation.refusals, outer
            for what in inner:
                outer.add(f"{_full_name(proto)}, which needs {what}", _place(proto))

    def _call(
        self,
        function: onnx.FunctionProto,
        proto: onnx.NodeProto,
        operands: Sequence[Value | None],
        defaults: Iterable[onnx.AttributeProto],
    ) -> list[Value | None]:
        attributes = {item.name: item for item in (*defaults, *proto.attribute)}
        scope = Scope(self._translation, {**self._opsets, **opsets_of(function)}, self, attributes)
        scope._values |= dict.fromkeys(function.input)
        scope._values |= zip(function.input, operands, strict=False)
        scope._run_nodes(function.node)
        wanted = zip(function.output, proto.output, strict=False)
        return [scope.find(inner) if outer else None for inner, outer in wanted]

    def _read(self, attribute: onnx.AttributeProto) -> Any:
        def convert(item: Any) -> Any:
            if isinstance(item, onnx.TensorProto | onnx.SparseTensorProto):
                return self._translation.file.array(item)
            return item.decode(errors="replace") if isinstance(item, bytes) else item

        content = onnx.helper.get_attribute_value(attribute)
        return list(map(convert, content)) if isinstance(content, list) else convert(content)

    def _complete(
        self, node: Node, results: Results, inferred: Sequence[Inferred]
    ) -> list[Value | None]:
        """Makes values of a translator's results."""
        if isinstance(results, Symbol | Value):
            results = [results]
        values: list[Value | None] = []
        for name, result, known in zip(node.output_names, results, inferred, strict=False):
            if not name or result is None:
                values.append(None)
                continue
            if isinstance(result, Symbol):
                result = self._value_of(result, name, known)
            if result.producer is None and result.constant is None and result not in node.inputs:
                result.producer = node
            values.append(result)
        is_constant = bool(node.inputs) and all(value.is_fixed for value in node.inputs)
        has_graphs = any(isinstance(item, onnx.GraphProto) for item in node.attributes.values())
        if is_constant and node.op_type not in RANDOM and not has_graphs:
            return [_folded(node, *pair) for pair in zip(values, node.output_names, strict=False)]
        return values

    def _value_of(self, symbol: Symbol, name: str, known: Inferred) -> Value:
        dtype, shape = known.dtype, known.shape
        if dtype is None:
            if (found := symbol.infer_type_partial()[1][0]) is None:
                raise Unsupported("with a result whose dtype cannot be inferred")
            dtype = np.dtype(found)
        require_supported(dtype)
        if shape is None and name in self._declared:
            # Only the rank is taken, because files often keep the sizes of an earlier export.
            declared = declared_shape(self._declared[name])
            shape = None if declared is None else [None] * len(declared)
        return Value(symbol, dtype, shape)


def _require_attributes(schema: Any, proto: onnx.NodeProto) -> None:
    given = {attribute.name: attribute.type for attribute in proto.attribute}
    for name, attribute in schema.attributes.items():
        if attribute.required and given.get(name) != attribute.type.value:
            raise ValueError(f"the attribute {name} is missing, or has the wrong type")


def _results_of(node: Node) -> Results:
    for function in SHORTCUTS.get(node.op_type, ()):
        if (results := function(node)) is not None:
            return results
    return TRANSLATORS[node.op_type](node)


def _folded(node: Node, value: Value | None, name: str) -> Value | None:
    """The same value as a constant, unless computing it takes much less room than storing it."""
    if value is None or value.constant is not None:
        return value
    if value.has_rank and are_known(value.shape):
        room = max(_SMALL, sum(x.constant.size for x in node.inputs if x.constant is not None))
        count = product(value.shape)
        if isinstance(count, int) and count > room:
            return value
    return node.store.constant(node.store.evaluate([value.symbol])[0], name=name)
