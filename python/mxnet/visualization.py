"""A symbol as a table of its layers, or as a Graphviz picture. Also `mxnet.viz`."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ._printable import printable
from .ndarray._dtypes import dtype_name
from .symbol import Symbol
from .symbol._inferred_nodes import Node, nodes_of

__all__ = ["plot_network", "print_summary"]

_PARAMETER = re.compile(r"(^|_)(weight|bias|gamma|beta|parameters|(moving|running)_(mean|var))$")

_INPUT_COLOR, _OTHER_COLOR = "#a8dadc", "#e4e4e4"
_COLORS = {
    **dict.fromkeys(
        ["Convolution", "Deconvolution", "FullyConnected", "Embedding", "RNN"], "#f4a896"
    ),
    **dict.fromkeys(["Activation", "LeakyReLU"], "#fbe7a1"),
    **dict.fromkeys(["BatchNorm", "InstanceNorm", "LayerNorm", "LRN"], "#cdb8e6"),
    **dict.fromkeys(["Concat", "Flatten", "Reshape"], "#f8cd9c"),
    **dict.fromkeys(["SoftmaxOutput", "softmax"], "#bfe3a5"),
    "Pooling": "#9fc5e8",
}


def _per_example(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape[1:]))


def print_summary(
    symbol: Symbol,
    shape: Mapping[str, Any] | None = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.44, 0.64, 0.74, 1.0),
) -> None:
    """Prints each layer's output shape without the batch axis, its parameter count and its inputs.

    `shape` has the shapes of the inputs, by name. `positions` are the columns' right edges, in
    characters or as fractions of `line_length`. A shared parameter counts where it is first used.
    """
    nodes = nodes_of(symbol, shape)
    edges = [int(line_length * at) if positions[-1] <= 1 else int(at) for at in positions]
    given = {name for name in shape or [nodes[0].name] if not _PARAMETER.search(name)}
    layers = dict.fromkeys(node for node in nodes if not node.is_variable or node.name in given)
    counted = set(symbol.list_auxiliary_states())

    def row(*cells: object) -> str:
        line = ""
        for cell, edge in zip(cells, edges, strict=True):
            line = f"{line}{printable(str(cell))}"[:edge].ljust(edge)
        return line

    total = 0
    lines = ["_" * line_length, row("Layer (type)", "Output Shape", "Param #", "Previous Layer")]
    for index, layer in enumerate(layers):
        before, count = [], 0
        for source, _ in layer.inputs:
            if source in layers:
                before.append(source.name)
            elif source.name not in counted and not source.name.endswith("label"):
                counted.add(source.name)
                count += math.prod(source.shapes[0] or [0])
        total += count
        output = _per_example(layer.shapes[0]) if shape is not None else ""
        lines.append(("_" if index else "=") * line_length)
        lines.append(row(f"{layer.name}({layer.op})", output, count, before[0] if before else ""))
        lines += [row("", "", "", name) for name in before[1:]]
    print(*lines, "=" * line_length, f"Total params: {total}", "_" * line_length, sep="\n")


def _caption(node: Node) -> list[str]:
    attrs = node.attrs

    def sizes(key: str, default: str) -> str:
        return "x".join(re.findall(r"\d+", attrs.get(key, ""))) or default

    window = f"{sizes('kernel', 'global')}/{sizes('stride', '1')}"
    match node.op:
        case "Convolution" | "Deconvolution":
            detail = f"{window}, {attrs['num_filter']}"
        case "FullyConnected":
            detail = attrs["num_hidden"]
        case "Activation" | "LeakyReLU":
            detail = attrs.get("act_type", "leaky")
        case "Pooling":
            detail = f"{attrs.get('pool_type', 'max')}, {window}"
        case "Custom":
            return [attrs["op_type"]]
        case _:
            return [node.name]
    return [node.op, detail]


def _label(lines: Sequence[str], is_record: bool) -> str:
    """Graphviz reads escapes and entities in a label, and in a record's also fields and ports."""
    special = r"[\\{}|<>]" if is_record else r"\\"
    text = "\n".join(map(printable, lines))
    text = re.sub(special, r"\\\g<0>", text).replace("&", "&amp;")
    return re.sub("^<", "&lt;", text)  # Otherwise it might be taken for HTML.


def plot_network(
    symbol: Symbol,
    title: str = "plot",
    save_format: str = "pdf",
    shape: Mapping[str, Any] | None = None,
    dtype: Mapping[str, Any] | None = None,
    node_attrs: Mapping[str, str] = {},
    hide_weights: bool = True,
) -> Any:
    """A `graphviz.Digraph` of the symbol, with the data at the bottom.

    With `shape` or `dtype` for the inputs, by name, each edge shows what passes along it.
    `node_attrs` are Graphviz attributes for every node.
    """
    nodes = [
        node
        for node in nodes_of(symbol, shape, dtype)
        if not (hide_weights and node.is_variable and _PARAMETER.search(node.name))
    ]
    return draw(nodes, title, save_format, shape is not None, dtype is not None, node_attrs)


def draw(
    nodes: Sequence[Node],
    title: str,
    save_format: str,
    shows_shapes: bool,
    shows_dtypes: bool = False,
    node_attrs: Mapping[str, str] = {},
) -> Any:
    """A `graphviz.Digraph` of the nodes, and of the edges between them."""
    try:
        from graphviz import Digraph
    except ImportError as error:
        raise ImportError("plot_network needs the graphviz package") from error

    picture = Digraph(name=title, format=save_format)
    uses: Counter[str] = Counter()
    ids: dict[Node, str] = {}
    for node in nodes:
        # Graphviz would read ports, escapes and HTML in an id. Brackets are kept for the counts.
        name = re.sub(r"[^\w./-]", "_", node.name)
        uses[name] += 1
        ids[node] = name if uses[name] == 1 else f"{name} ({uses[name]})"
        look = {
            "shape": "oval" if node.is_variable else "box",
            "style": "filled",
            "fillcolor": _INPUT_COLOR if node.is_variable else _COLORS.get(node.op, _OTHER_COLOR),
            **node_attrs,
        }
        caption = _label(_caption(node), is_record=look["shape"].endswith("record"))
        picture.node(name=ids[node], label=caption, **look)
        for source, output in node.inputs:
            if source not in ids:
                continue
            label = _per_example(source.shapes[output]) if shows_shapes else ""
            if shows_dtypes and source.dtypes[output] is not None:
                label += f"({dtype_name(source.dtypes[output])})"
            picture.edge(tail_name=ids[node], head_name=ids[source], label=label, dir="back")
    return picture
