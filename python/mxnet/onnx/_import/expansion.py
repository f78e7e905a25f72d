"""Limits on how far a model's functions and subgraphs unfold.

Thirty functions that each call the next one twice fit in a kilobyte, and make a billion nodes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

import onnx

from .functions import subgraphs_of

_MAX_NESTING = 64
_MAX_NODES = 1 << 21


def check_nesting(depth: int) -> None:
    if depth > _MAX_NESTING:
        raise ValueError(
            f"a function calls itself, or graphs are nested too deeply; the limit is {_MAX_NESTING}"
        )


def check_count(nodes: int) -> None:
    if nodes > _MAX_NODES:
        raise ValueError(f"its functions and graphs make too many nodes; the limit is {_MAX_NODES}")


def check_unfolded(
    graph: onnx.GraphProto, function_of: Callable[[onnx.NodeProto], onnx.FunctionProto | None]
) -> None:
    """Refuses a model at once, if the calls that it spells out are enough to pass a limit."""
    sizes: dict[int, int] = {}

    def count(protos: Iterable[onnx.NodeProto], depth: int) -> int:
        check_nesting(depth)
        total = 0
        for proto in protos:
            total += 1 + sum(count(inner.node, depth + 1) for inner in subgraphs_of(proto))
            if function := function_of(proto):
                if id(function) not in sizes:
                    sizes[id(function)] = count(function.node, depth + 1)
                total += sizes[id(function)]
        check_count(total)
        return total

    count(graph.node, 0)
