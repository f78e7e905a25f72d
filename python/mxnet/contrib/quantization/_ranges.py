"""Writes calibrated ranges into a quantized graph."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Mapping

from ...symbol._inference import listing
from ._fusion import DENSE, FUSED
from ._graph import Graph, Node, Value
from ._lowering import ADD, DEQUANTIZE, QUANTIZE, REQUANTIZE, Observation, is_rectified

Range = tuple[float, float]

# Until it is calibrated, a node says in these attributes what it waits for.
_RANGE_OF, _UNCLIPPED, _DOUBLED = "__range_of__", "__unclipped__", "__doubled__"
_ENDS = ("min_calib_range", "max_calib_range")
_GIVES_FLOAT = "enable_float_output"


def marked(graph: Graph, wanted: Mapping[Node, Observation], names: Mapping[Value, str]) -> Graph:
    """The graph, with the name of the float value whose range each node needs."""

    def rule(node: Node, inputs: list[Value]) -> Node | None:
        if node not in wanted:
            return None
        marks = {_RANGE_OF: names[wanted[node].value]}
        if not wanted[node].may_clip:
            marks[_UNCLIPPED] = "true"
        if wanted[node].spares_top_bit:
            marks[_DOUBLED] = "true"
        return node.changed(attrs=node.attrs | marks, inputs=inputs)

    return graph.rewritten(rule)


def is_marked(graph: Graph) -> bool:
    return any(_RANGE_OF in node.attrs for node in graph.operators)


def _fitted(node: Node, name: str, found: Range) -> dict[str, str]:
    """The attributes that give a node the range found, in a form that suits its dtype."""
    low, high = map(float, found)
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(f"calibration found NaN or infinity in {name}; check the data")
    dtype = node.attrs["out_type"]
    if dtype == "uint8" and low < 0:
        warnings.warn(f"{name} has negative values, so it becomes int8, not uint8", stacklevel=2)
        dtype = "int8"
    # A value that was always zero has no scale. Any will do that can be divided by.
    limit = max(-low, high) or 1.0
    if dtype == "int8" or (node.op == QUANTIZE and low < 0):
        ends = (low, high) if low < 0 else (-limit, limit)
    else:
        ends = (0.0, 2 * limit if node.flag(_DOUBLED) else limit)
    return {"out_type": dtype} | {key: f"{end:.9g}" for key, end in zip(_ENDS, ends, strict=True)}


def calibrated(graph: Graph, range_of: Callable[[str, bool], Range | None]) -> Graph:
    """Gives each marked node `range_of(name, may_clip)`, and folds the result."""
    missing: dict[str, None] = {}

    def rule(node: Node, inputs: list[Value]) -> Node | None:
        attrs = dict(node.attrs)
        if (name := attrs.pop(_RANGE_OF, None)) is None:
            return None
        attrs = {key: value for key, value in attrs.items() if key not in (_UNCLIPPED, _DOUBLED)}
        if (found := range_of(name, not node.flag(_UNCLIPPED))) is None:
            missing[name] = None
        else:
            attrs |= _fitted(node, name, found)
        return node.changed(attrs=attrs, inputs=inputs)

    graph = graph.rewritten(rule)
    if missing:
        warnings.warn(
            f"the collector saw nothing of {listing(list(missing))}, so those ranges will be "
            "found on every call; a monitor needs monitor_all=True to see the inputs",
            stacklevel=3,
        )
    return folded(graph)


def _is_sole_reader(graph: Graph, node: Node) -> bool:
    """Whether the node takes one operator's outputs, in their order, and nothing else does."""
    source = node.inputs[0].node
    takes_all = all(value == (source, place) for place, value in enumerate(node.inputs))
    return takes_all and len(graph.readers(source)) == len(node.inputs)


def _can_absorb(layer: Node, node: Node) -> bool:
    """Whether a layer can give the 8 bits that `node` makes of its result."""
    if node.op == REQUANTIZE:
        return layer.op in (*FUSED, ADD)
    if node.op != QUANTIZE or layer.op != DENSE or not layer.flag(_GIVES_FLOAT):
        return False
    return (node.attrs.get("out_type", "int8") != "int8") == is_rectified(layer)


def folded(graph: Graph) -> Graph:
    """Has each layer give the calibrated range, or the float32, that its one reader makes."""

    def narrow(node: Node, inputs: list[Value]) -> Node | None:
        if not (all(key in node.attrs for key in _ENDS) and _is_sole_reader(graph, node)):
            return None
        if not _can_absorb(layer := inputs[0].node, node):
            return None
        attrs = {key: value for key, value in layer.attrs.items() if key != _GIVES_FLOAT}
        return layer.changed(attrs=attrs | {key: node.attrs[key] for key in _ENDS})

    narrowed = graph.rewritten(narrow)

    def widen(node: Node, inputs: list[Value]) -> Node | None:
        if node.op != DEQUANTIZE or not _is_sole_reader(narrowed, node):
            return None
        if (layer := inputs[0].node).op != DENSE:
            return None
        attrs = {key: value for key, value in layer.attrs.items() if key not in _ENDS}
        return layer.changed(attrs=attrs | {_GIVES_FLOAT: "true"})

    return narrowed.rewritten(widen)
