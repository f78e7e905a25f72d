"""Takes a graph's nodes through their translators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...base import MXNetError
from ...symbol._inference import listing
from .._errors import UnsupportedModelError
from . import translators  # noqa: F401
from .builder import Builder
from .node import Node
from .structure import Structure
from .values import Shape, Size, Unsupported, Value


class Refusals:
    """All that a model has and ONNX lacks, so that one error can list it."""

    def __init__(self) -> None:
        self._nodes: dict[str, list[str]] = {}

    def add(self, node: Node, reason: str) -> None:
        self._nodes.setdefault(node.op if reason == node.op else f"{node.op}: {reason}", []).append(
            node.name
        )

    def check(self, opset: int) -> None:
        if self._nodes:
            lines = [f"  {what} (at {listing(names, 3)})" for what, names in self._nodes.items()]
            heading = f"the model has operators that cannot be exported to ONNX opset {opset}:"
            raise UnsupportedModelError("\n".join([heading, *sorted(lines)]))


class Translation:
    """One graph or subgraph, with a value for each variable that its outputs need."""

    def __init__(
        self,
        builder: Builder,
        refusals: Refusals,
        structure: Structure,
        variables: Mapping[int, Value],
    ) -> None:
        self.builder = builder
        self._refusals = refusals
        self._structure = structure
        self._variables = variables

    def run(self) -> list[Value]:
        structure = self._structure
        specs = structure.infer({i: value.spec for i, value in self._variables.items()})
        values: dict[int, Sequence[Value]] = {i: [value] for i, value in self._variables.items()}
        outer_prefix = self.builder.prefix
        for index in sorted(structure.needed - set(structure.variables)):
            name = self.builder.prefix = structure.name(index)
            subgraphs = list(map(Structure, structure.nodes[index].get("subgraphs", ())))
            op, attrs = structure.op(index), structure.attrs(index)
            entries = structure.inputs(index)
            inputs = [values[entry[0]][entry[1]] for entry in entries]
            outputs = specs[index]
            # A translator may know more than inference, such as the size that a -1 stands for.
            if any(
                x.shape != specs[e[0]][e[1]].shape for x, e in zip(inputs, entries, strict=True)
            ):
                shapes = structure.infer_node(index, [x.shape for x in inputs])
                pairs = zip(outputs, shapes, strict=True)
                outputs = [spec._replace(shape=_merged(spec.shape, own)) for spec, own in pairs]
            node = Node(self, op, name, attrs, subgraphs, outputs, index)
            try:
                values[index] = _described(node, node.translate(inputs))
            except Unsupported as reason:
                self._refusals.add(node, str(reason))
                values[index] = [Value(self.builder, s[0], name, *s[1:]) for s in node.outputs]
        self.builder.prefix = outer_prefix
        return [values[head[0]][head[1]] for head in structure.heads]

    def inline(self, subgraph: Structure, inputs: Sequence[Value]) -> list[Value]:
        """Translates a subgraph into whichever ONNX graph is open."""
        variables = dict(zip(subgraph.variables, inputs, strict=True))
        return Translation(self.builder, self._refusals, subgraph, variables).run()

    def inferred_sizes(self, node: Node) -> list[Size]:
        """The shape of an output that is left to inference, as that of a cell's first state is."""
        if node.output.shape is None:
            raise Unsupported("its shape cannot be inferred")
        return [
            self._size_of_an_input(node, axis) if size is None else size
            for axis, size in enumerate(node.output.shape)
        ]

    def _size_of_an_input(self, node: Node, axis: int) -> Size:
        for variable, value in self._variables.items():
            for own_axis, size in enumerate(value.shape or ()):
                # Two sizes are tried, since one could agree by chance.
                if size is None and all(
                    (self._probe(node, variable, own_axis, trial) or {axis: 0})[axis] == trial
                    for trial in (840, 2520)
                ):
                    return value.size(own_axis)
        raise Unsupported(f"the size of axis {axis} is dynamic, and no input has that size")

    def _probe(self, node: Node, variable: int, axis: int, size: int) -> Shape:
        """The node's shape when one dynamic size is fixed."""
        for others in ("shape", "traced"):
            shapes = {i: getattr(value, others) for i, value in self._variables.items()}
            if own := shapes[variable]:
                shapes[variable] = (*own[:axis], size, *own[axis + 1 :])
            try:
                shape = self._structure.infer_shapes(shapes)[node.index][0]
            except MXNetError:
                continue  # Another input must have the same size.
            if shape is not None and size in shape:
                return shape
        return None


def _described(node: Node, results: Sequence[Value]) -> list[Value]:
    """The results in the dtypes of the node's outputs, with their shapes and the node's name."""
    values = []
    for position, (result, spec) in enumerate(zip(results, node.outputs, strict=False)):
        value = result.cast(spec.dtype)
        if value.array is None:
            value.shape, value.traced = _merged(spec.shape, value.shape), spec.traced
        if value.name.startswith(f"{node.name}/"):
            value.name = node.name + (str(position) if len(node.outputs) > 1 else "")
        values.append(value)
    return values


def _merged(inferred: Shape, own: Shape) -> Shape:
    if inferred is None or own is None:
        return own if inferred is None else inferred
    return tuple(b if a is None else a for a, b in zip(inferred, own, strict=True))
