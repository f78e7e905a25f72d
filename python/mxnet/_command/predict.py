"""Classify images, and print the likeliest classes of each.

Scores go through a softmax, unless the model ends in one or in a sigmoid. An image that cannot be
read is reported and left out, and the exit status is then 1.

  mxweave predict resnet18_v1 cat.jpg --params hf:timm/resnet18.a1_in1k --labels synset.txt
  mxweave predict checkpoints/model photos/ --input 3,112,112 --mean 127.5 --std 128 --json
"""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _files
from .. import ndarray as nd
from .._printable import printable
from ..context import Context, cpu, gpu
from ..symbol._document import document_of
from ..symbol._inference import listing
from .class_names import read_class_names
from .console import Failure, Misuse, counted, report, tell
from .images import ImageReader, add_image_arguments, find_images
from .models import Model, add_model_arguments, open_model
from .options import count

_GIVE_PROBABILITIES = (
    *("softmax", "Softmax", "SoftmaxOutput", "SoftmaxActivation"),
    *("sigmoid", "LogisticRegressionOutput"),
)
_KEEP_VALUES = (
    *("reshape", "Reshape", "flatten", "Flatten", "squeeze", "expand_dims", "reshape_like"),
    *("_copy", "identity", "BlockGrad", "Cast", "cast", "amp_cast"),
    *("_contrib_quantize_v2", "_contrib_dequantize"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    add = parser.add_argument
    add("images", nargs="+", metavar="IMAGE", help="a file, or a folder with all those below it")
    add("--labels", metavar="FILE", help="the classes' names, one on each line, or in JSON")
    add("--top", type=count, default=5, metavar="K", help="classes for each image (default: 5)")
    add("--output", metavar="NAME", help="which of several outputs has the scores")
    add("--raw", action="store_true", help="print the model's own scores, and add no softmax")
    add("--gpu", action="store_true", help="run on the first GPU")
    add("--json", action="store_true", help="print JSON")
    add_image_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    paths = find_images(arguments.images)
    model = open_model(arguments)
    reader = ImageReader.for_model(model, arguments, len(paths))
    classifier = _Classifier(model, reader, arguments.output, gpu() if arguments.gpu else cpu())
    names = read_class_names(arguments.labels, classifier.classes) if arguments.labels else None
    adds_softmax = not (arguments.raw or classifier.gives_probabilities or classifier.classes == 1)
    tell(f"reading {counted(len(paths), 'image')} with {reader.describe()}")

    found = {}
    for path, scores in classifier.score(paths):
        found[path] = _best(_softmax(scores) if adds_softmax else scores, arguments.top, names)
        if not arguments.json:
            report(_as_text(path, found[path]))
    if arguments.json:
        results = [
            {"image": path, "classes": found[path]}
            if path in found
            else {"image": path, "error": reader.errors[path]}
            for path in paths
        ]
        report(json.dumps(results, indent=2))
    return 1 if reader.errors else 0


class _Classifier:
    def __init__(self, model: Model, reader: ImageReader, output: str | None, ctx: Context) -> None:
        self._reader = reader
        known = {name: x.shape for name, x in model.params.items()}
        known[reader.input_name] = reader.shape
        shapes, outputs, _ = model.symbol.infer_shape_partial(**known)
        chosen = _choose_output(model.symbol.list_outputs(), outputs, reader.batch_size, output)
        self.classes = math.prod(outputs[chosen][1:])
        symbol = model.symbol[chosen]
        self.gives_probabilities = _gives_probabilities(symbol)

        arrays = {name: x.as_in_context(ctx) for name, x in model.params.items()}
        arrays[reader.input_name] = nd.zeros(reader.shape, ctx, reader.dtype)
        for name, shape in zip(model.symbol.list_arguments(), shapes, strict=True):
            if name in model.labels:  # Which a loss takes, and ignores outside training.
                arrays[name] = nd.zeros(shape, ctx, reader.dtype)
        self._executor = symbol.bind(
            ctx,
            [arrays[name] for name in symbol.list_arguments()],
            grad_req="null",
            aux_states=[arrays[name] for name in symbol.list_auxiliary_states()],
        )

    def score(self, paths: list[str]) -> Iterator[tuple[str, np.ndarray]]:
        for batch in self._reader.batches(paths):
            (scores,) = self._executor.forward(**{self._reader.input_name: batch.data})
            rows = np.asarray(scores, np.float64).reshape(-1, self.classes)
            yield from zip(batch.paths, rows.copy(), strict=False)


def _choose_output(
    names: list[str], shapes: list[tuple[int, ...]], batch_size: int, wanted: str | None
) -> int:
    places = list(range(len(names)))
    if wanted is not None:
        places = [i for i in places if names[i] in (wanted, f"{wanted}_output")][:1]
        if not places:
            raise Misuse(f"--output: there is no {wanted!r}; the model has {listing(names)}")

    def has_scores(shape: tuple[int, ...]) -> bool:
        return shape[:1] == (batch_size,) and 0 < math.prod(shape[1:]) == max(shape[1:], default=1)

    fitting = [i for i in places if has_scores(shapes[i])]
    if not fitting:
        described = listing([f"{names[i]} {shapes[i]}" for i in places], 4)
        raise Failure(f"expected a row of scores for each image; the model gives {described}")
    if len(fitting) > 1:
        raise Misuse(f"choose one of {listing([names[i] for i in fitting])} with --output")
    return fitting[0]


def _gives_probabilities(symbol: Any) -> bool:
    graph = document_of(symbol)
    node = graph["nodes"][graph["heads"][0][0]]
    while node.get("attrs", {}).get("operator", node["op"]) in _KEEP_VALUES:
        node = graph["nodes"][node["inputs"][0][0]]
    while node.get("subgraphs") and node["op"].startswith("_sg_"):  # The end of a fused layer.
        node = node["subgraphs"][0]["nodes"][-1]
    return node.get("attrs", {}).get("act_type", node["op"]) in _GIVE_PROBABILITIES


def _softmax(scores: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        powers = np.exp(scores - scores.max())
    return powers / powers.sum()


def _best(scores: np.ndarray, top: int, names: list[str] | None) -> list[dict[str, Any]]:
    return [
        {
            "index": int(index),
            "label": names[index] if names else None,
            "score": float(scores[index]) if np.isfinite(scores[index]) else None,
        }
        for index in np.argsort(-scores, kind="stable")[:top]
    ]


def _as_text(path: str, classes: list[dict[str, Any]]) -> str:
    lines = [_files.shown(path)]
    for entry in classes:
        score = math.nan if entry["score"] is None else entry["score"]
        lines.append(f"  {score:8.4f}  {entry['index']:>4}  {entry['label'] or ''}".rstrip())
    return "\n".join(map(printable, lines))
