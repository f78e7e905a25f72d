"""Decides which nodes compute in 8 bits."""

from __future__ import annotations

import difflib
import fnmatch
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from ...ndarray import NDArray
from ...ndarray._dtypes import dtype_name
from ._fusion import CONVOLUTION, FUSED, find_chains, is_channel_norm, is_relu
from ._graph import Graph, Node, Value, upstream_of


class Exclusions:
    """Finds the nodes that a user names, and keeps a complaint for each name that finds none."""

    def __init__(self, graph: Graph) -> None:
        self.nodes: set[Node] = set()
        self.complaints: list[str] = []
        self._layers: dict[str, set[Node]] = defaultdict(set)
        self._fused: dict[str, set[Node]] = defaultdict(set)
        self._operators: dict[str, set[Node]] = defaultdict(set)
        for node in graph.operators:
            for part in (node, *node.inner_nodes()):
                self._operators[part.op.lower()].add(node)
                self._layers[part.name].add(node)
                self._layers[part.name.removesuffix("_fwd")].add(node)  # A Gluon block's name.
        for chain in find_chains(graph):
            self._fused[chain.name].update(chain.nodes)
            self._operators[chain.op].update(chain.nodes)

    def add_layers(self, names: Sequence[str]) -> None:
        known = self._fused | self._layers
        for name in names:
            found = known.get(name if name in known else name.removeprefix("quantized_"), set())
            self._add(found, f"no layer is named {name!r}", name, known)

    def add_patterns(self, patterns: Sequence[str]) -> None:
        for pattern in patterns:
            found = _matching(self._layers, pattern) or _matching(self._fused, pattern)
            self._add(found, f"no layer's name contains {pattern!r}", pattern, self._layers)

    def add_operators(self, names: Sequence[str]) -> None:
        for name in names:
            found = self._operators.get(name.lower(), ())
            self._add(found, f"the model has no operator {name!r}", name.lower(), self._operators)

    def _add(
        self, found: Collection[Node], complaint: str, name: str, known: Collection[str]
    ) -> None:
        self.nodes.update(found)
        if not found:
            close = difflib.get_close_matches(name, known, n=1)
            self.complaints.append(complaint + (f" (the closest is {close[0]!r})" if close else ""))


def _matching(table: Mapping[str, set[Node]], pattern: str) -> set[Node]:
    wildcards = re.compile(fnmatch.translate(f"*{pattern}*"))
    names = (name for name in table if pattern in name or wildcards.match(name))
    return {node for name in names for node in table[name]}


def data_inputs(node: Node) -> Sequence[Value]:
    """The inputs that a node takes in 8 bits, if it is quantized."""
    if node.op in ("Concat", "elemwise_add"):
        return node.inputs
    if node.flag("with_sum"):
        return [node.inputs[0], node.inputs[-1]]
    return [] if node.op == "Embedding" else node.inputs[:1]


def _has_weights(node: Node, params: Mapping[str, NDArray]) -> bool:
    """Whether the node's parameters are dense arrays that are known now."""
    sources = [value.node for value in node.inputs[1 : -1 if node.flag("with_sum") else None]]
    if not all(source.is_variable and source.name in params for source in sources):
        return False
    for source in sources:
        if (dtype := dtype_name(params[source.name].dtype)) != "float32":
            raise ValueError(
                f"only float32 layers can be quantized, but {source.name} is {dtype}; "
                "cast the model to float32 first"
            )
    return all(params[source.name].stype == "default" for source in sources)


def _pools_in_8_bits(node: Node, rank: int | None) -> bool:
    if node.attrs.get("layout", "None") not in ("None", "NCHW", "NCDHW"):
        return False
    kind = node.attrs.get("pool_type", "max")
    if node.flag("global_pool"):
        return kind in ("max", "avg") and rank is not None
    convention = node.attrs.get("pooling_convention", "valid")
    # MXNet's 8-bit average counts a window that overhangs the image differently.
    forms = (("max", "valid"), ("max", "full"), ("avg", "valid"))
    return node.rank_of("kernel") > 1 and (kind, convention) in forms


class Selection:
    """The layers with weights, and the operators between them that can stay in 8 bits.

    In the smart mode, such an operator needs all its inputs in 8 bits, and a reader that takes its
    result so. In the full mode one neighbour is enough.
    """

    def __init__(
        self, graph: Graph, params: Mapping[str, NDArray], excluded: Collection[Node], is_full: bool
    ) -> None:
        self._params = params
        self.ranks = _image_ranks(graph)
        free = [node for node in graph.operators if node.original not in excluded]
        kinds = (*FUSED, "Embedding") if is_full else FUSED
        self.layers = {node for node in free if node.op in kinds and _has_weights(node, params)}
        # What follows the last layer gains nothing from 8 bits.
        self.before_layers = upstream_of(self.layers)
        between = [node for node in free if node in self.before_layers and self._fits(node)]

        self.nodes = set(self.layers)
        enough = any if is_full else all
        for node in between:
            if enough(value.node in self.nodes for value in data_inputs(node)):
                self.nodes.add(node)
        for node in reversed(between):
            is_read = any(self.takes(reader, node) for reader in graph.readers(node))
            if not is_read and not is_full:
                self.nodes.discard(node)
            # A float value is best quantized after these two, which narrow its range.
            elif is_read and is_full and node.op != "BatchNorm" and not is_relu(node):
                self.nodes.add(node)

    def takes(self, reader: Node | None, node: Node) -> bool:
        """Whether `reader` takes the node's result in 8 bits."""
        if reader is None or reader not in self.nodes:
            return False
        return any(value.node is node for value in data_inputs(reader))

    def _fits(self, node: Node) -> bool:
        if node.op == "Pooling":
            return _pools_in_8_bits(node, self.ranks.get(node))
        if is_channel_norm(node):
            return node in self.ranks and _has_weights(node, self._params)
        return is_relu(node) or node.op in ("Concat", "elemwise_add", "Flatten", "Reshape")


def _image_ranks(graph: Graph) -> dict[Node, int]:
    """The rank of each convolution's result, and of the results that are sure to keep it."""
    keepers = ("BatchNorm", "Concat", "Pooling", "elemwise_add", "Activation", "relu", "clip")
    ranks: dict[Node, int] = {}
    for node in graph.operators:
        if node.op == CONVOLUTION:
            ranks[node] = node.inner_nodes()[0].rank_of("kernel") + 2
        elif node.op in keepers:
            known = [ranks[value.node] for value in node.inputs if value.node in ranks]
            if known:
                ranks[node] = known[0]
    return ranks
