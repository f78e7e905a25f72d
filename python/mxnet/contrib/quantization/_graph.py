"""A symbol as Python objects, which the passes read and rebuild."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...symbol import Symbol
from ...symbol._document import is_true, symbol_of


class Value(NamedTuple):
    """One output of a node."""

    node: Node
    output: int = 0


@dataclass(eq=False, repr=False)
class Node:
    """An operator or a variable. It does not change once a graph holds it."""

    op: str
    name: str
    attrs: dict[str, str] = field(default_factory=dict)
    inputs: Sequence[Value] = ()
    subgraphs: Sequence[dict[str, Any]] = ()  # As JSON has them.
    stands_for: Node | None = None

    @property
    def original(self) -> Node:
        """The node of the user's symbol that computes the same."""
        return self.stands_for or self

    @property
    def is_variable(self) -> bool:
        return self.op == "null"

    def changed(self, **changes: Any) -> Node:
        return replace(self, stands_for=self.original, **changes)

    def flag(self, key: str) -> bool:
        return is_true(self.attrs, key)

    def rank_of(self, key: str) -> int:
        """The length of a tuple among the attributes."""
        return len(re.findall(r"\d+", self.attrs.get(key, "")))

    def inner_nodes(self) -> list[Node]:
        """The operators in the subgraphs, at any depth."""
        nodes = [node for part in self.subgraphs for node in Graph.from_json(part).operators]
        return nodes + [deeper for node in nodes for deeper in node.inner_nodes()]


class Graph:
    """The nodes that some outputs need, each after its inputs, in the order of MXNet's files."""

    def __init__(self, outputs: Iterable[Value]) -> None:
        self.outputs = list(outputs)
        self.nodes = _in_order(self.outputs)
        self.operators = [node for node in self.nodes if not node.is_variable]
        self._readers: dict[Node, list[Node | None]] = defaultdict(list)
        for node in self.operators:
            for value in node.inputs:
                self._readers[value.node].append(node)
        for value in self.outputs:
            self._readers[value.node].append(None)

    @staticmethod
    def of(symbol: Symbol, remove_amp_cast: bool = False) -> Graph:
        return Graph.from_json(json.loads(symbol.tojson(remove_amp_cast)))

    @staticmethod
    def from_json(stored: dict[str, Any]) -> Graph:
        nodes: list[Node] = []

        def values(entries: list[list[int]]) -> list[Value]:
            return [Value(nodes[entry[0]], entry[1]) for entry in entries]

        for one in stored["nodes"]:
            attrs, parts = one.get("attrs", {}), one.get("subgraphs", ())
            nodes.append(Node(one["op"], one["name"], attrs, values(one["inputs"]), parts))
        return Graph(values(stored["heads"]))

    def to_json(self) -> dict[str, Any]:
        places = {node: place for place, node in enumerate(self.nodes)}

        def entries(values: Sequence[Value]) -> list[list[int]]:
            return [[places[value.node], value.output, 0] for value in values]

        nodes = [
            {"op": node.op, "name": node.name, "attrs": node.attrs, "inputs": entries(node.inputs)}
            | ({"subgraphs": list(node.subgraphs)} if node.subgraphs else {})
            for node in self.nodes
        ]
        return {
            "nodes": nodes,
            "arg_nodes": [places[node] for node in self.nodes if node.is_variable],
            "heads": entries(self.outputs),
            "attrs": {"mxnet_version": ["int", 10901]},  # Or it would be read as an old file.
        }

    def to_symbol(self) -> Symbol:
        return symbol_of(self.to_json())

    def readers(self, node: Node) -> list[Node | None]:
        """A node for each time that one of the outputs is read. None is the graph's caller."""
        return self._readers[node]

    def only_reader(self, node: Node) -> Node | None:
        readers = self.readers(node)
        return readers[0] if len(readers) == 1 else None

    def rewritten(self, rule: Callable[[Node, list[Value]], Node | Value | None]) -> Graph:
        """A graph with `rule(node, new inputs)` in each operator's place.

        None keeps the operator. A value stands for the first output, which must be the only one
        that is read.
        """
        made: dict[Node, Node | Value] = {}

        def translated(value: Value) -> Value:
            new = made.get(value.node, value.node)
            return new if isinstance(new, Value) else Value(new, value.output)

        for node in self.operators:
            inputs = [translated(value) for value in node.inputs]
            made[node] = rule(node, inputs) or node.changed(inputs=inputs)
        return Graph(map(translated, self.outputs))


def upstream_of(nodes: Iterable[Node]) -> set[Node]:
    """The nodes that any of these depends on."""
    return set(_in_order([value for node in nodes for value in node.inputs]))


def _in_order(outputs: Sequence[Value]) -> list[Node]:
    """Depth first, without recursion: an unrolled RNN is deeper than Python's stack."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(value.node, False) for value in reversed(outputs)]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((value.node, False) for value in reversed(node.inputs))
    return order
