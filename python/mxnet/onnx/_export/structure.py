"""A symbol's nodes, and what inference says of each of their outputs."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ... import _core
from ...ndarray._dtypes import BY_CODE
from ...symbol._inference import UNKNOWN_CODE, to_code
from .node import TRANSLATORS
from .values import FLOAT32, Shape, Spec


class Structure:
    """A graph in the form of MXNet's JSON. Its variables are known by their nodes' indices."""

    def __init__(self, description: Mapping[str, Any]) -> None:
        self.nodes: list[dict[str, Any]] = description["nodes"]
        self.heads: list[Sequence[int]] = description["heads"]
        self.variables = [i for i, node in enumerate(self.nodes) if node["op"] == "null"]

    def name(self, index: int) -> str:
        return self.nodes[index]["name"]

    def op(self, index: int) -> str:
        return _core.get_operator(self.nodes[index]["op"]).name

    def attrs(self, index: int) -> dict[str, str]:
        return self.nodes[index].get("attrs", {})

    def inputs(self, index: int) -> list[Sequence[int]]:
        """The outputs that a node reads outside training."""
        inputs = self.nodes[index]["inputs"]
        registration = TRANSLATORS.get(self.op(index)) if inputs else None
        return inputs[:-1] if registration and registration.has_label else inputs

    @cached_property
    def needed(self) -> set[int]:
        needed = {head[0] for head in self.heads}
        for index in reversed(range(len(self.nodes))):
            if index in needed:
                needed.update(entry[0] for entry in self.inputs(index))
        return needed

    def declared(self, variable: int) -> Spec:
        """What a variable's attributes say of it."""
        graph = _core.Graph.from_json(_encoded([self.nodes[variable]], [[0, 0, 0]]))
        (sizes,), (code,) = graph.infer_shapes([None])[0], graph.infer_types([UNKNOWN_CODE])[0]
        return Spec(_to_dtype(code), _to_shape(sizes))

    @cached_property
    def _internals(self) -> tuple[_core.Graph, list[int]]:
        """Every output of every node, and where those of each node begin."""
        # A declared shape would fix the sizes that the caller leaves open.
        nodes = [
            node | {"attrs": {k: v for k, v in self.attrs(i).items() if k != "__shape__"}}
            for i, node in enumerate(self.nodes)
        ]
        internals = _core.Graph.from_json(_encoded(nodes, self.heads)).internals()
        count = len(internals)
        return internals, [
            *(i for i in range(count) if not internals.output(i).identity()[1]),
            count,
        ]

    def _by_node(self, values: Sequence[Any]) -> list[Sequence[Any]]:
        starts = self._internals[1]
        return [values[starts[i] : starts[i + 1]] for i in range(len(self.nodes))]

    def infer_shapes(self, shapes: Mapping[int, Shape]) -> list[Sequence[Shape]]:
        given = [_to_sizes(shapes.get(variable)) for variable in self.variables]
        return self._by_node(list(map(_to_shape, self._internals[0].infer_shapes(given)[1])))

    def infer_node(self, index: int, shapes: Sequence[Shape]) -> Sequence[Shape]:
        """The shapes of one node's outputs, from those of its first inputs."""
        count = len(self.nodes[index]["inputs"])
        variables = [{"op": "null", "name": f"input{i}", "inputs": []} for i in range(count)]
        node = self.nodes[index] | {"inputs": [[i, 0, 0] for i in range(count)]}
        alone = Structure({"nodes": [*variables, node], "heads": [[count, 0, 0]]})
        return alone.infer_shapes(dict(enumerate(shapes)))[count]

    def infer(self, specs: Mapping[int, Spec]) -> list[list[Spec]]:
        """The outputs of each node, from the specs of the variables."""
        codes = [to_code(specs[i].dtype) if i in specs else UNKNOWN_CODE for i in self.variables]
        types = self._by_node(list(map(_to_dtype, self._internals[0].infer_types(codes)[1])))
        shapes = self.infer_shapes({i: spec.shape for i, spec in specs.items()})
        traced = shapes
        if any(spec.traced != spec.shape for spec in specs.values()):
            traced = self.infer_shapes({i: spec.traced or spec.shape for i, spec in specs.items()})
        return [list(map(_spec, *outputs)) for outputs in zip(types, shapes, traced, strict=True)]


def _spec(dtype: np.dtype[Any], shape: Shape, traced: Shape) -> Spec:
    if shape is None and traced is not None:
        shape = (None,) * len(traced)
    return Spec(dtype, shape, traced)


def _encoded(nodes: Sequence[Any], heads: Sequence[Any]) -> bytes:
    variables = [i for i, node in enumerate(nodes) if node["op"] == "null"]
    version = {"mxnet_version": ["int", 10901]}
    return json.dumps(
        {"nodes": nodes, "arg_nodes": variables, "heads": heads, "attrs": version}
    ).encode()


def _to_sizes(shape: Shape) -> list[int] | None:
    return None if shape is None else [-1 if size is None else size for size in shape]


def _to_shape(sizes: Sequence[int] | None) -> Shape:
    return None if sizes is None else tuple(None if size < 0 else size for size in sizes)


def _to_dtype(code: int) -> np.dtype[Any]:
    return FLOAT32 if code == UNKNOWN_CODE else np.dtype(BY_CODE[code])
