"""The parts of a graph that are planned apart, as at ZeRO stages 2 and 3."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .. import _core
from ..ndarray._dtypes import BY_CODE
from ..symbol import Symbol
from ..symbol._document import document_of
from .model import Variable

# A node's number, and that of one of its outputs.
_Entry = tuple[int, int]


@dataclass(frozen=True)
class Unit:
    variables: list[Variable]
    footprint: _core.Footprint


def planned(graph: _core.Graph, variables: Sequence[Variable], is_train: bool) -> Unit:
    specs = [(each.shape, each.dtype, is_train and each.has_gradient) for each in variables]
    return Unit(list(variables), _core.Footprint.of(graph, specs, is_train))


def divided(
    graph: _core.Graph, variables: Sequence[Variable], weights: Mapping[str, int], limit: int
) -> list[Unit]:
    """Units whose `weights` add up to at most `limit`, unless one operator's are more.

    ZeRO divides blocks, which a graph lacks. So this cuts where the fewest values pass.
    """
    document = document_of(Symbol(graph))
    nodes = document["nodes"]
    last_uses = {
        (source, index): user
        for user, node in enumerate([*nodes, {"inputs": document["heads"]}])
        for source, index, *_ in node["inputs"]
        if nodes[source]["op"] != "null"
    }
    spans = list(pairwise(_cuts(nodes, last_uses, weights, limit)))
    results = [
        [entry for entry, user in last_uses.items() if begin <= entry[0] < end <= user]
        for begin, end in spans
    ]
    passed = [entry for entries in results for entry in entries]
    known = {each.name: each for each in variables}
    known |= _describe(document, passed, known)
    units = []
    for (begin, end), heads in zip(spans, results, strict=True):
        if heads:
            part = _excerpt(document, begin, end, heads)
            units.append(planned(part, [known[name] for name in part.list_inputs()], True))
    return units


def _cuts(
    nodes: Sequence[Any], last_uses: Mapping[_Entry, int], weights: Mapping[str, int], limit: int
) -> list[int]:
    def weigh(node: Any) -> int:
        sources = (nodes[entry[0]] for entry in node["inputs"])
        return sum(weights.get(each["name"], 0) for each in sources if each["op"] == "null")

    def passing(cut: int) -> int:
        return sum(source < cut <= user for (source, _), user in last_uses.items())

    loads = list(map(weigh, nodes))
    cuts = [0]
    for end in filter(loads.__getitem__, range(len(nodes))):
        while sum(loads[cuts[-1] : end + 1]) > limit and any(loads[cuts[-1] : end]):
            layers = [i for i in range(cuts[-1], end + 1) if loads[i]]
            cuts.append(min(reversed(layers[1:]), key=passing))
    return [*cuts, len(nodes)]


def _name_of(entry: _Entry) -> str:
    return f"output {entry[1]} of node {entry[0]}"


def _graph(document: Any, nodes: Sequence[Any], heads: Sequence[_Entry]) -> _core.Graph:
    parts = {
        "nodes": nodes,
        "arg_nodes": [i for i, node in enumerate(nodes) if node["op"] == "null"],
        "heads": [[*head, 0] for head in heads],
        "attrs": document["attrs"],
    }
    return _core.Graph.from_json(json.dumps(parts).encode())


def _describe(
    document: Any, entries: Sequence[_Entry], known: Mapping[str, Variable]
) -> dict[str, Variable]:
    """Values inside the graph, as the variables that later units have for them."""
    graph = _graph(document, document["nodes"], entries)
    inputs = [known[name] for name in graph.list_inputs()]
    _, shapes = graph.infer_shapes([each.shape for each in inputs])
    _, codes = graph.infer_types([_core.dtype_code(each.dtype) for each in inputs])
    described = {}
    for name, shape, code in zip(map(_name_of, entries), shapes, codes, strict=True):
        is_float = np.dtype(BY_CODE[code]).kind not in "biu"
        described[name] = Variable(name, tuple(shape), BY_CODE[code], True, is_float)
    return described


def _excerpt(document: Any, begin: int, end: int, heads: Sequence[_Entry]) -> _core.Graph:
    nodes: list[Any] = []
    places: dict[_Entry, int] = {}

    def place_of(source: int, index: int, *_: int) -> list[int]:
        node = document["nodes"][source]
        if node["op"] != "null" and source >= begin:
            return [places[source, 0], index, 0]
        if (source, index) not in places:
            places[source, index] = len(nodes)
            stand_in = {"op": "null", "name": _name_of((source, index)), "inputs": []}
            nodes.append(node if node["op"] == "null" else stand_in)
        return [places[source, index], 0, 0]

    for number, node in enumerate(document["nodes"][begin:end], begin):
        if node["op"] != "null":
            inputs = [place_of(*entry) for entry in node["inputs"]]
            places[number, 0] = len(nodes)
            nodes.append(node | {"inputs": inputs})
    return _graph(document, nodes, [(places[source, 0], index) for source, index in heads])
