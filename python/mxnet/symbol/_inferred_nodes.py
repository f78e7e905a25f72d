"""A symbol's nodes with their shapes and dtypes, for tables, pictures and counts of FLOPs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._modes import np_shape
from ._document import document_of
from ._inference import to_sizes
from .symbol import Symbol


@dataclass(eq=False)
class Node:
    """An operator or a variable."""

    name: str
    op: str
    attrs: dict[str, str]
    # Each input's node, and which of that node's outputs it is.
    inputs: list[tuple[Node, int]]
    subgraphs: list[Any]  # As JSON has them.
    # For each visible output. A shape is empty, and a dtype None, where it is not known.
    shapes: list[tuple[int, ...]] = field(default_factory=list)
    dtypes: list[Any] = field(default_factory=list)
    scalars: set[int] = field(default_factory=set)  # The outputs that are known to have no axes.

    @property
    def is_variable(self) -> bool:
        return self.op == "null"


def nodes_of(
    symbol: Symbol,
    shape: Mapping[str, Any] | None,
    dtype: Mapping[str, Any] | None = None,
    is_strict: bool = True,
) -> list[Node]:
    """The nodes in order. If `is_strict`, any shapes that are given must decide all the others."""
    if not isinstance(symbol, Symbol):
        raise TypeError(f"symbol is a {type(symbol).__name__}; expected a Symbol")
    nodes: list[Node] = []
    for node in document_of(symbol)["nodes"]:
        inputs = [(nodes[source], output) for source, output, _ in node["inputs"]]
        attrs, subgraphs = node.get("attrs", {}), node.get("subgraphs", [])
        nodes.append(Node(node["name"], node["op"], attrs, inputs, subgraphs))

    internals = symbol.get_internals()
    given = {name: to_sizes(name, sizes) for name, sizes in (shape or {}).items()}
    with np_shape():  # Only so can a scalar be told from an unknown shape.
        args, shapes, _ = internals.infer_shape_partial(**given)
    if shape is not None and is_strict:
        pairs = zip(internals.list_arguments(), args, strict=True)
        if unknown := [name for name, sizes in pairs if sizes is None or -1 in sizes]:
            raise ValueError(f"the shapes of {unknown} do not follow from {dict(shape)}")
    dtypes = internals.infer_type_partial(**(dtype or {}))[1]
    # Names may repeat, so outputs are matched to their nodes by position.
    heads = document_of(internals)["heads"]
    for (index, _, _), sizes, kind in zip(heads, shapes, dtypes, strict=True):
        if sizes == ():
            nodes[index].scalars.add(len(nodes[index].shapes))
        nodes[index].shapes.append(tuple(max(size, 0) for size in sizes or ()))
        nodes[index].dtypes.append(kind)
    return nodes
