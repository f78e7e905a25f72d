"""Carries `Block.freeze_batch_norm` into graphs that exist already.

A block does not know the hybridized blocks that contain it. So the choice is noted on each
running mean, and every graph looks at its own parameters again after a choice was made anywhere.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ..symbol import Symbol
from ..symbol._document import Document, document_of, is_true, symbol_of
from ._parameter import Parameter
from ._parameter_dict import ParameterDict

_OPERATORS = ("BatchNorm", "BatchNorm_v1", "_contrib_BatchNormWithReLU", "_contrib_SyncBatchNorm")
_RUNNING_MEAN = 2  # Among the parameters gamma, beta, mean and variance.

# Another object after each choice.
latest_choice = object()


def choose(running_means: Iterable[Parameter], frozen: bool) -> None:
    """Notes whether the BatchNorms that own these parameters use them in training too."""
    global latest_choice
    for param in running_means:
        param._use_global_stats = frozen
    latest_choice = object()


def _batch_norms(document: Document) -> Iterator[tuple[dict[str, Any], list[str]]]:
    nodes = document["nodes"]
    for node in nodes:
        if node["op"] in _OPERATORS:
            yield node, [nodes[entry[0]]["name"] for entry in node["inputs"][1:]]
        for subgraph in node.get("subgraphs", ()):
            yield from _batch_norms(subgraph)


def batch_norm_parameters(graph: Symbol) -> set[str]:
    """Returns the names of every BatchNorm's gamma, beta and statistics."""
    document = document_of(graph)
    found = {name for _, names in _batch_norms(document) for name in names}
    for node in document["nodes"]:
        if node["op"] == "_sg_mkldnn_conv":  # Its subgraph has names of its own for its inputs.
            inner = node["subgraphs"][0]
            for layer, names in _batch_norms(inner):
                first = len(inner["nodes"][layer["inputs"][0][0]]["inputs"])
                entries = node["inputs"][first : first + len(set(names))]
                found |= {document["nodes"][entry[0]]["name"] for entry in entries}
    return found


def running_means(graph: Symbol, params: ParameterDict) -> list[Parameter]:
    """Returns those of `params` that are the running mean of a BatchNorm in `graph`."""
    names = (names[_RUNNING_MEAN] for _, names in _batch_norms(document_of(graph)))
    return [params[name] for name in names if name in params]


def as_chosen(graph: Symbol, params: ParameterDict) -> Symbol:
    """Returns `graph` if it agrees with the choices noted on `params`, or else a copy that does."""
    choices = {name: param._use_global_stats for name, param in params.items()}
    if all(choice is None for choice in choices.values()):
        return graph
    document, is_changed = document_of(graph), False
    for node, names in _batch_norms(document):
        attrs, choice = node.setdefault("attrs", {}), choices.get(names[_RUNNING_MEAN])
        is_frozen = is_true(attrs, "use_global_stats")
        if choice is not None and choice != is_frozen:
            attrs["use_global_stats"], is_changed = str(choice), True
    return symbol_of(document) if is_changed else graph
