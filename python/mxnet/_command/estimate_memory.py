"""Estimate the memory that a model needs, for inference and for training.

MODEL is a network of the zoo, or a checkpoint's prefix, folder or symbol file. No weights are
allocated or read. The peaks are those of one rank on the CPU, with activations, beyond what Python
and the library take.

  mxweave estimate-memory resnet50_v1 --batch-size 16
  mxweave estimate-memory model-symbol.json --input data=3,320,320 --ranks 8 --zero-stages 0 2
"""

from __future__ import annotations

import argparse
import ast
import dataclasses
import json
from collections.abc import Callable
from typing import Any

from .. import _memory, optimizer
from ..base import MXNetError
from .console import Misuse, counted, in_units, report, table, tell
from .model_files import find_files
from .options import InputShape, count, named_shape

_PARTS = [field.name for field in dataclasses.fields(_memory.Estimate)]


def _input(text: str) -> tuple[str, InputShape]:
    name, shape = named_shape(text)
    return name or "data", shape if None in shape else (None, *shape)


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        raise argparse.ArgumentTypeError(f"got {text!r}; expected such as momentum=0.9") from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL")
    add(
        "--dtypes",
        nargs="+",
        choices=_memory.BITS,
        default=["float32", "float16", "int8", "int4"],
        metavar="DTYPE",
        help=f"of {', '.join(_memory.BITS)} (default: all but bfloat16)",
    )
    add(
        "--input",
        type=_input,
        action="append",
        default=[],
        metavar="[NAME=]SHAPE",
        help="the shape of one sample, as in data=3,224,224, or of the batch with N for its size, "
        "as in tokens=35,N; once for each input (default: what the file says, or else ImageNet's)",
    )
    add("--batch-size", type=count, default=1, metavar="N", help="on each rank (default: 1)")
    add("--optimizer", default="adam", metavar="NAME", help="(default: adam)")
    add(
        "--optimizer-params",
        type=_setting,
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="such as momentum=0.9",
    )
    add("--ranks", type=count, default=1, metavar="N", help="in the job (default: 1)")
    add(
        "--zero-stages",
        type=int,
        nargs="+",
        choices=range(4),
        default=[0, 1, 2, 3],
        metavar="STAGE",
        help="of 0, 1, 2, 3 (default: all)",
    )
    add("--json", action="store_true", help="print JSON, with sizes in bytes")


def run(arguments: argparse.Namespace) -> int:
    if len(dict(arguments.input)) < len(arguments.input):
        raise Misuse("--input names an input twice; write NAME=SHAPE for each")
    try:
        rule = optimizer.create(arguments.optimizer, **dict(arguments.optimizer_params))
    except (TypeError, ValueError) as error:
        raise Misuse(f"--optimizer {arguments.optimizer}: {error}") from None
    files = find_files(arguments.model, params=None, epoch=None)
    source = files.symbol if files is not None and files.symbol else arguments.model
    model = _memory.Model(source, dict(arguments.input), arguments.batch_size)
    if model.is_guessed:
        tell(
            "assuming ImageNet's pictures, since the file declares no shape; --input gives another"
        )
    results = {
        "model": arguments.model,
        "parameters": sum(model.sizes.values()),
        "inputs": model.inputs,
        "optimizer": arguments.optimizer,
        "ranks": arguments.ranks,
        "dtypes": {dtype: _estimate(model, rule, dtype, arguments) for dtype in arguments.dtypes},
    }
    report(json.dumps(results, indent=2) if arguments.json else _as_text(results))
    return 0


def _estimate(
    model: _memory.Model, rule: optimizer.Optimizer, dtype: str, arguments: argparse.Namespace
) -> dict[str, Any]:
    def attempt(purpose: str, work: Callable[[], Any]) -> Any:
        try:
            return work() if dtype in _memory.TRAINABLE else None
        except MXNetError as error:
            tell(f"no estimate for {purpose} in {dtype}: {error}")
            return None

    def parts(estimate: _memory.Estimate) -> dict[str, int]:
        return dataclasses.asdict(estimate) | {"peak": estimate.peak}

    def train() -> dict[int, dict[str, int]]:
        return {
            stage: parts(_memory.for_training(model, rule, dtype, arguments.ranks, stage))
            for stage in arguments.zero_stages
        }

    bits = _memory.BITS[dtype]
    return {
        "largest_layer": -(-model.largest_layer * bits // 8),
        "total": -(-sum(model.sizes.values()) * bits // 8),
        "inference": attempt("inference", lambda: parts(_memory.for_inference(model, dtype))),
        "training": attempt("training", train),
    }


def _as_text(results: dict[str, Any]) -> str:
    inputs = ", ".join(f"{name} {shape}" for name, shape in results["inputs"].items())
    sizes = [["dtype", "Largest layer", "Total", "Inference peak"]]
    training = [["dtype", "ZeRO stage", *map(str.capitalize, _PARTS), "Peak"]]
    for dtype, found in results["dtypes"].items():
        peak = in_units(found["inference"]["peak"]) if found["inference"] else "-"
        sizes.append([dtype, in_units(found["largest_layer"]), in_units(found["total"]), peak])
        for stage, parts in (found["training"] or {}).items():
            training.append([dtype, str(stage), *map(in_units, parts.values())])
    lines = [f"{results['model']}: {counted(results['parameters'], 'parameter')}; {inputs}", ""]
    lines += table(sizes)
    if len(training) > 1:
        ranks = "one rank" if results["ranks"] == 1 else f"each of {results['ranks']:,} ranks"
        lines += ["", f"Training with {results['optimizer']}, on {ranks}:", "", *table(training)]
    return "\n".join(lines)
