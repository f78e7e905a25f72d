"""The back end MKLDNN_QUANTIZE, which MXNet's programs apply before and after quantizing."""

from __future__ import annotations

from ...symbol import Symbol
from ._conversion import is_quantized
from ._fusion import fuse
from ._graph import Graph
from ._ranges import folded


def for_quantization(symbol: Symbol) -> Symbol:
    """Fuses the layers of a float graph, or has those of a quantized one give 8 bits directly."""
    graph = Graph.of(symbol)
    return (folded(graph) if is_quantized(graph) else fuse(graph)).to_symbol()
