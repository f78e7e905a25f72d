"""List a model's layers, with their shapes, parameters and FLOPs, or draw its graph.

A symbol needs no weights, and a file of weights needs no symbol. FLOPs are two for each
multiply-add of a convolution, a dense or recurrent layer or a matrix product, in any dtype. Biases,
normalization, activations and pooling are not counted.

  mxweave inspect resnet50_v1
  mxweave inspect model-symbol.json --input data=3,320,320 --picture model.svg
  mxweave inspect model.safetensors --json
"""

from __future__ import annotations

import argparse
import json
import math
import os
import subprocess
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import _files
from ..ndarray._dtypes import dtype_name
from ..symbol._document import document_of
from ..symbol._inference import listing
from ..symbol._inferred_nodes import Node, nodes_of
from ..visualization import draw
from .console import Failure, Misuse, counted, in_units, report, table, tell
from .flops import multiply_adds, operator_of
from .model_inputs import with_batch
from .models import Model, add_model_arguments, open_model
from .options import count

_FORMATS = ("svg", "png", "pdf", "dot")

Record = dict[str, Any]


def _picture(path: str) -> tuple[str, str]:
    ending = os.path.splitext(path)[1][1:].lower()
    if ending not in _FORMATS:
        raise argparse.ArgumentTypeError(f"got {path!r}; expected a .{', .'.join(_FORMATS)} file")
    return path, ending


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add = parser.add_argument
    add("--batch-size", type=count, default=1, metavar="N", help="(default: 1)")
    add("--picture", type=_picture, metavar="FILE", help="draw the graph: .svg, .png, .pdf or .dot")
    add("--json", action="store_true", help="print JSON, with null for what is unknown")


def run(arguments: argparse.Namespace) -> int:
    model = open_model(arguments, needs_symbol=False, needs_weights=False)
    if model.symbol is None:
        if arguments.picture or arguments.batch_size != 1:
            raise Misuse("--picture and --batch-size need a graph, and MODEL has only weights")
        results = _describe_arrays(model)
        report(json.dumps(results, indent=2) if arguments.json else _arrays_as_text(results))
        return 0

    if unknown := model.unknown_inputs():
        tell(f"some sizes are unknown; --input gives the shape of {listing(unknown)}")
    if arguments.batch_size != 1 and not any(None in shape for shape in model.inputs.values()):
        raise Misuse("--batch-size does not apply, since no input has a size that is left open")
    shapes = {name: with_batch(shape, arguments.batch_size) for name, shape in model.inputs.items()}
    nodes = nodes_of(
        model.symbol,
        {name: array.shape for name, array in model.params.items()} | shapes,
        {name: array.dtype for name, array in model.params.items()} | model.input_dtypes,
        is_strict=False,
    )
    results = _describe_graph(model, nodes)
    report(json.dumps(results, indent=2) if arguments.json else _graph_as_text(results))
    if arguments.picture:
        shown = [node for node in nodes if not node.is_variable or node.name in model.inputs]
        _save_picture(shown, *arguments.picture)
    return 0


def _total(counts: Iterable[int | None]) -> int | None:
    counts = list(counts)
    return None if None in counts else sum(filter(None, counts))


def _size(node: Node) -> int | None:
    return 1 if 0 in node.scalars else math.prod(node.shapes[0] or [0]) or None


def _value(node: Node, output: int = 0) -> Record:
    shape, dtype = node.shapes[output], node.dtypes[output]
    return {
        "shape": [] if output in node.scalars else [size or None for size in shape] or None,
        "dtype": None if dtype is None else dtype_name(dtype),
    }


def _describe_graph(model: Model, nodes: list[Node]) -> Record:
    data = {*model.inputs, *model.labels}
    states = set(model.symbol.list_auxiliary_states())
    variables = {node.name: node for node in nodes if node.is_variable}
    parameters = {name: node for name, node in variables.items() if name not in data | states}
    uncounted = dict(parameters)  # A shared parameter counts where it is first used.
    layers: list[Record] = []
    for node in nodes:
        if node.is_variable:
            continue
        sources = [source for source, _ in node.inputs]
        own = [uncounted.pop(s.name) for s in sources if uncounted.get(s.name) is s]
        products = multiply_adds(node)
        inner = [step["op"] for graph in node.subgraphs for step in graph["nodes"]]
        layers.append(
            {
                "name": node.name,
                "operator": operator_of(node),
                "contains": [op for op in inner if op != "null"],
                "inputs": [s.name for s in sources if not s.is_variable or s.name in data],
                "outputs": [_value(node, output) for output in range(len(node.shapes))],
                "parameters": _total(map(_size, own)),
                "flops": products and 2 * products,
            }
        )
    heads = document_of(model.symbol)["heads"]
    flops = _total(layer["flops"] for layer in layers)
    return {
        "model": model.source,
        "inputs": [{"name": name, **_value(variables[name])} for name in model.inputs],
        "outputs": [
            {"name": name, **_value(nodes[index], output)}
            for name, (index, output, _) in zip(model.symbol.list_outputs(), heads, strict=True)
        ],
        "layers": layers,
        "parameters": _total(map(_size, parameters.values())),
        "auxiliary_states": _total(_size(variables[name]) for name in states),
        "multiply_adds": flops and flops // 2,
        "flops": flops,
    }


def _describe_arrays(model: Model) -> Record:
    arrays = [
        {"name": name, "shape": x.shape, "dtype": dtype_name(x.dtype), "stype": x.stype}
        for name, x in model.stored.items()
    ]
    values = model.stored.values()
    return {
        "model": model.source,
        "arrays": arrays,
        "values": sum(x.size for x in values),
        "dense_bytes": sum(x.size * np.dtype(x.dtype).itemsize for x in values),
    }


def _number(value: int | None) -> str:
    return "?" if value is None else f"{value:,}"


def _sizes(shape: Sequence[int | None] | None) -> str:
    if shape is None:
        return "?"
    return "x".join("?" if size is None else str(size) for size in shape) or "scalar"


def _listed(values: list[Record]) -> str:
    return ", ".join(f"{v['name']} {_sizes(v['shape'])} {v['dtype'] or '?'}" for v in values)


def _graph_as_text(results: Record) -> str:
    rows = [["Layer", "Operator", "Output", "dtype", "Parameters", "FLOPs"]]
    for layer in results["layers"]:
        first, *others = layer["outputs"]
        inner = listing(list(dict.fromkeys(layer["contains"])), 4)
        rows.append(
            [
                layer["name"],
                layer["operator"] + (f" ({inner})" if inner else ""),
                _sizes(first["shape"]) + (f" +{len(others)}" if others else ""),
                first["dtype"] or "?",
                *(
                    "" if layer[key] == 0 else _number(layer[key])
                    for key in ("parameters", "flops")
                ),
            ]
        )
    totals = {
        "Inputs": _listed(results["inputs"]) or "none",
        "Outputs": _listed(results["outputs"]),
        "Layers": _number(len(results["layers"])),
        "Parameters": f"{_number(results['parameters'])}, "
        f"and {_number(results['auxiliary_states'])} values of auxiliary states",
        "FLOPs": f"{_number(results['flops'])}, "
        f"as two for each of {_number(results['multiply_adds'])} multiply-adds",
    }
    summary = table([[f"{key}:", text] for key, text in totals.items()], text_columns=2)
    return "\n".join([*table(rows, text_columns=4), "", *summary])


def _arrays_as_text(results: Record) -> str:
    rows = [["Array", "Shape", "dtype", "Values"]]
    for array in results["arrays"]:
        kind = array["dtype"] + ("" if array["stype"] == "default" else f" {array['stype']}")
        rows.append([array["name"], _sizes(array["shape"]), kind, f"{math.prod(array['shape']):,}"])
    total = f"{counted(len(results['arrays']), 'array')} of {counted(results['values'], 'value')}"
    lines = table(rows, text_columns=3)
    return "\n".join([*lines, "", f"{total}, {in_units(results['dense_bytes'])}"])


def _save_picture(nodes: list[Node], path: str, ending: str) -> None:
    try:
        picture = draw(nodes, "model", ending, shows_shapes=True)
    except ImportError:
        raise Failure("--picture needs the Python package graphviz") from None
    try:
        contents = picture.source.encode() if ending == "dot" else picture.pipe(quiet=True)
    except (RuntimeError, subprocess.CalledProcessError) as error:
        advice = "a .dot file needs no such program"
        raise Failure(f"Graphviz's dot could not draw the graph ({advice}): {error}") from None
    with _files.atomic_write(path) as file:
        file.write(contents)
    tell(f"wrote {_files.shown(path)}")
