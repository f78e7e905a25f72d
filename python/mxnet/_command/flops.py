"""Counting a layer's multiply-adds. Only products of two arrays count, as is usual."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..symbol._document import symbol_of
from ..symbol._inferred_nodes import Node, nodes_of

Shape = tuple[int, ...]

_GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}


class _Call(NamedTuple):
    attrs: Mapping[str, str]
    inputs: Sequence[Shape]
    output: Shape

    def flag(self, key: str) -> bool:
        return self.attrs.get(key, "0").lower() in ("1", "true")

    def times(self, terms: int) -> int:
        """For that many terms in each element of the output."""
        return math.prod(self.output) * terms


def _weighted(position: int) -> Callable[[_Call], int]:
    return lambda call: call.times(math.prod(call.inputs[position][1:]))


def _matrix_product(call: _Call) -> int:
    rows = int(call.attrs.get("axis", -2))
    return call.times(call.inputs[0][rows if call.flag("transpose_a") else -1])


def _numpy_product(call: _Call) -> int:
    return call.times(call.inputs[0][-1] if all(call.inputs) else 1)


def _recurrent(call: _Call) -> int:
    """Each step of each sequence uses every parameter once, and the biases are only added."""
    passes = int(call.attrs["num_layers"]) * (2 if call.flag("bidirectional") else 1)
    biases = 2 * passes * _GATES[call.attrs["mode"]] * int(call.attrs["state_size"])
    return math.prod(call.inputs[0][:2]) * (math.prod(call.inputs[1]) - biases)


def _attention_scores(parts: int) -> Callable[[_Call], int]:
    return lambda call: call.times(call.inputs[0][2] // (parts * int(call.attrs["heads"])))


# By the operator's name, in lower case and without the prefixes of its variants.
_RULES: dict[str, Callable[[_Call], int]] = {
    **dict.fromkeys(
        ["convolution", "convolution_v1", "conv", "fullyconnected", "fully_connected"], _weighted(1)
    ),
    "deformableconvolution": _weighted(2),
    "modulateddeformableconvolution": _weighted(3),
    "deconvolution": lambda call: math.prod(call.inputs[0]) * math.prod(call.inputs[1][1:]),
    "dot": lambda call: call.times(call.inputs[0][0 if call.flag("transpose_a") else -1]),
    **dict.fromkeys(["batch_dot", "linalg_gemm", "linalg_gemm2"], _matrix_product),
    **dict.fromkeys(["np_dot", "npi_matmul"], _numpy_product),
    "rnn": _recurrent,
    "selfatt_qk": _attention_scores(3),
    "encdec_qk": _attention_scores(1),
    **dict.fromkeys(
        ["selfatt_valatt", "encdec_valatt"], lambda call: call.times(call.inputs[0][0])
    ),
}
_UNCOUNTED = ("_npi_einsum", "_npi_tensordot", "_npi_tensordot_int_axes")
_VARIANT = re.compile(r"^_?(contrib_)?(quantized_|intgemm_|interleaved_matmul_|sg_mkldnn_)?")


def operator_of(node: Node) -> str:
    """An imported graph wraps an operator whose parameters follow from sizes."""
    return node.attrs["operator"] if node.op == "_sized" else node.op


def _rule_for(op: str) -> Callable[[_Call], int] | None:
    return _RULES.get(_VARIANT.sub("", op.lower()))


def _has_products(graph: Mapping[str, Any]) -> bool:
    return any(
        _rule_for(node["op"]) or any(map(_has_products, node.get("subgraphs", [])))
        for node in graph["nodes"]
    )


def _is_known(node: Node, output: int) -> bool:
    return output in node.scalars or 0 not in (node.shapes[output] or [0])


def multiply_adds(node: Node) -> int | None:
    """None if the count depends on an unknown shape or on the data, or there is no rule for it."""
    inputs = [source.shapes[output] for source, output in node.inputs]
    if rule := _rule_for(operator_of(node)):
        if not all(_is_known(*value) for value in (*node.inputs[:2], (node, 0))):
            return None
        return rule(_Call(node.attrs, inputs, node.shapes[0]))
    if node.op in _UNCOUNTED:
        return None
    if not any(map(_has_products, node.subgraphs)):
        return 0
    return _in_each_step(node, inputs) if node.op == "_foreach" else None


def _in_each_step(loop: Node, inputs: Sequence[Shape]) -> int | None:
    body = symbol_of(loop.subgraphs[0])
    data, states, rest = (
        [int(word) for word in re.findall(r"\d+", loop.attrs[key])]
        for key in ("in_data_locs", "in_state_locs", "remain_locs")
    )
    names = body.list_inputs()
    shapes = {
        names[place]: shape[1:] if place in data else shape
        for place, shape in zip(data + states + rest, inputs, strict=True)
    }
    counts = [multiply_adds(node) for node in nodes_of(body, shapes, is_strict=False)]
    if None in counts or not inputs[0] or not inputs[0][0]:
        return None
    return inputs[0][0] * sum(filter(None, counts))
