"""Joins each convolution and dense layer to what follows it, as MXNet's fused nodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from ._graph import Graph, Node, Value

CONVOLUTION, DENSE = "_sg_mkldnn_conv", "_sg_mkldnn_fully_connected"
FUSED = (CONVOLUTION, DENSE)


def is_relu(node: Node) -> bool:
    return node.op == "relu" or (node.op == "Activation" and node.attrs["act_type"] == "relu")


def is_rectifier(node: Node) -> bool:
    """Whether the node is a ReLU, with or without a limit."""
    if node.op == "clip":
        return float(node.attrs["a_min"]) == 0 < float(node.attrs["a_max"])
    return is_relu(node)


def is_channel_norm(node: Node) -> bool:
    """Whether the node is a BatchNorm that can be folded into a convolution's filters."""
    return (
        node.op == "BatchNorm"
        and int(node.attrs.get("axis", 1)) == 1
        and not node.flag("output_mean_var")
        and all(value.node.is_variable for value in node.inputs[1:])
    )


def _is_convolution_activation(node: Node) -> bool:
    is_leaky = node.op == "LeakyReLU" and node.attrs.get("act_type", "leaky") == "leaky"
    return is_leaky or is_rectifier(node)


def _fused_op(node: Node) -> str | None:
    # MXNet packs the weights once, so they must not be computed.
    if not all(value.node.is_variable for value in node.inputs[1:]):
        return None
    if node.op == "Convolution" and node.rank_of("kernel") > 1:
        return CONVOLUTION if node.attrs.get("layout", "None") in _CHANNELS_FIRST else None
    return DENSE if node.op == "FullyConnected" else None


_CHANNELS_FIRST = ("None", "NCHW", "NCDHW")

# For each attribute of a fused node, its part of the node's name.
_NAME_PARTS = {
    "with_bn": "_bn",
    "with_sum": "_add",
    "with_act": "_act",
    "with_postsum_act": "_act",
    "with_eltwise": "_eltwise",
}


class Chain(NamedTuple):
    """A layer, and the operators after it under the attributes that announce them."""

    op: str
    name: str
    layer: Node
    followers: dict[str, Node]

    @property
    def nodes(self) -> list[Node]:
        return [self.layer, *self.followers.values()]

    def fused(self, new_inputs: Mapping[Node, Sequence[Value]] | None = None) -> Node:
        """The one node for the chain. `new_inputs` has those of each node in a rebuilt graph."""
        outer: list[Value] = []
        result: list[Value] = []
        previous = None
        for node in self.nodes:
            inner = result  # The running result comes first, in a sum too.
            for old, new in zip(
                node.inputs, (new_inputs or {}).get(node, node.inputs), strict=True
            ):
                if old.node is not previous:
                    inner.append(Value(Node("null", f"{old.node.name}_{len(outer)}")))
                    outer.append(new)
            op, attrs = (
                ("Activation", {"act_type": "relu"}) if is_relu(node) else (node.op, node.attrs)
            )
            result, previous = [Value(Node(op, node.name, attrs, inner))], node
        flags = dict.fromkeys(self.followers, "true")
        body = Graph(result).to_json()
        return Node(self.op, self.name, flags, outer, [body], self.nodes[-1].original)


def _followers(graph: Graph, layer: Node, is_free: Callable[[Node], bool]) -> dict[str, Node]:
    found: dict[str, Node] = {}

    def take(key: str, fits: Callable[[Node], bool]) -> bool:
        reader = graph.only_reader([layer, *found.values()][-1])
        if reader is not None and is_free(reader) and fits(reader):
            found[key] = reader
        return key in found

    if layer.op == "FullyConnected":
        take("with_eltwise", is_rectifier)
        return found
    take("with_bn", is_channel_norm)
    if take("with_sum", lambda node: node.op == "elemwise_add"):
        take("with_postsum_act", is_relu)
    else:
        take("with_act", _is_convolution_activation)
    return found


def find_chains(graph: Graph, excluded: Collection[Node] = ()) -> list[Chain]:
    """The chains, under MXNet's names. A sum of two convolutions goes to the first."""
    counts = Counter(node.op for node in graph.operators)
    taken: set[Node] = set()

    def is_free(node: Node) -> bool:
        return node not in taken and node.original not in excluded

    chains = []
    for layer in graph.operators:
        if (op := _fused_op(layer)) is None:
            continue
        if is_free(layer):
            followers = _followers(graph, layer, is_free)
            parts = "".join(_NAME_PARTS[key] for key in followers)
            chains.append(Chain(op, f"{op[1:]}{parts}_{counts[op]}", layer, followers))
            taken.update(followers.values())
        counts[op] += 1  # Excluding a layer leaves the others their numbers.
    return chains


def fuse(graph: Graph, excluded: Collection[Node] = ()) -> Graph:
    """The graph with one float node for each chain."""
    ends = {chain.nodes[-1]: chain for chain in find_chains(graph, excluded)}
    new_inputs: dict[Node, Sequence[Value]] = {}

    def rule(node: Node, inputs: list[Value]) -> Node | None:
        new_inputs[node] = inputs
        return ends[node].fused(new_inputs) if node in ends else None

    return graph.rewritten(rule)
