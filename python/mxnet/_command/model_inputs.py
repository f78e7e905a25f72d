"""Telling a graph's data from its parameters, and settling the shapes of the data."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..base import MXNetError
from ..symbol import Symbol
from ..symbol._document import document_of, symbol_of
from ..symbol._inference import listing
from .console import Misuse
from .options import InputShape

Shapes = Mapping[str, tuple[int, ...]]

# The sides of the pictures that published models take, of which the first that fits is assumed.
_USUAL_SIDES = (224, 299, 227, 32, 28, 112, 128, 96, 100, 64, 48, 256, 384, 512)
_SIDES_BY_NAME = {"cifar": 32, "inceptionv3": 299, "inception_v3": 299, "mnist": 28}


def is_label(name: str) -> bool:
    return name.rstrip("0123456789_").endswith("label")


def with_batch(shape: InputShape, batch_size: int) -> tuple[int, ...]:
    return tuple(batch_size if size is None else size for size in shape)


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(max(int(word), 0) for word in re.findall(r"-?\d+", text))


def without_shapes(symbol: Symbol, names: Sequence[str]) -> Symbol:
    """The graph, less the shapes that it declares for those inputs. They would fix the batch."""
    document = document_of(symbol)
    inputs = [node for node in document["nodes"] if node["op"] == "null" and node["name"] in names]
    dropped = [node.get("attrs", {}).pop("__shape__", None) for node in inputs]
    return symbol_of(document) if any(dropped) else symbol


class InputFinder:
    """`weights` has the shapes of the parameters that were saved, if any were."""

    def __init__(self, symbol: Symbol, weights: Shapes) -> None:
        self._symbol, self._weights = symbol, weights
        self._nodes: list[dict[str, Any]] = document_of(symbol)["nodes"]
        self._variables = {node["name"]: node for node in self._nodes if node["op"] == "null"}

    def data_names(self) -> list[str]:
        names = [name for name in self._symbol.list_arguments() if not is_label(name)]
        if self._weights:
            return [name for name in names if name not in self._weights]
        # A parameter is seldom an operator's first operand, and Gluon gives each a rate.
        named = [name for name in names if re.fullmatch(r"(data|input)_?\d*", name)]
        firsts = {self._nodes[node["inputs"][0][0]]["name"] for node in self._layers()}
        return named or [
            name
            for name in names
            if name in firsts and "__lr_mult__" not in self._variables[name].get("attrs", {})
        ]

    def _layers(self) -> Iterator[dict[str, Any]]:
        return (node for node in self._nodes if node["inputs"])

    def declared(self, name: str) -> InputShape:
        """What the file says, with None for the batch size and 0 for any other unknown size."""
        sizes = _numbers(self._variables[name].get("attrs", {}).get("__shape__", ""))
        return (None, *sizes[1:]) if sizes else ()

    def first_layer(self, name: str) -> dict[str, Any]:
        """The first node that reads the input, other than to copy or convert it."""
        passing = ("_copy", "identity", "Cast", "amp_cast", "_contrib_quantize_v2")
        for node in self._layers():
            if any(self._nodes[entry[0]]["name"] == name for entry in node["inputs"]):
                if node["op"] not in passing:
                    return node
                name = node["name"]
        return self._variables.get(name, {"op": "null", "name": name})

    def fits(self, inputs: Mapping[str, InputShape]) -> bool:
        shapes = {name: with_batch(shape, 1) for name, shape in inputs.items()}
        try:
            graph = without_shapes(self._symbol, list(inputs))
            outputs = graph.infer_shape_partial(**{**self._weights, **shapes})[1]
        except MXNetError:
            return False
        return all(0 not in shape for shape in outputs)

    def resolve(
        self, given: Sequence[tuple[str, InputShape]], known: Mapping[str, InputShape]
    ) -> dict[str, InputShape]:
        """The whole shapes that `--input` means. `known` is what the file says of the data."""
        inputs: dict[str, InputShape] = {}
        for name, shape in given:
            if not name and len(known) != 1:
                raise Misuse(f"write --input NAME=SHAPE for each of {listing(list(known))}")
            name = name or next(iter(known))
            if name not in self._variables:
                names = listing(list(known or self._variables))
                raise Misuse(f"--input: there is no input {name!r}; the model has {names}")
            if name in inputs:
                raise Misuse("--input names an input twice; write NAME=SHAPE for each")
            inputs[name] = shape
        whole = {name for name, shape in inputs.items() if len(shape) == len(known.get(name, ()))}
        batched = {
            name: shape if None in shape or name in whole else (None, *shape)
            for name, shape in inputs.items()
        }
        # A shape may have been meant for the whole batch, as in 1,3,224,224.
        return inputs if not self.fits(batched) and self.fits(inputs) else batched

    def guess(self, name: str, declared: InputShape, source: str) -> InputShape | None:
        """A shape that suits the first weights and agrees with the rest."""
        for shape in self._candidates(source):
            pairs = zip(declared, shape, strict=False)
            agrees = len(declared) in (0, len(shape)) and all(a in (0, None, b) for a, b in pairs)
            if agrees and self.fits({name: shape}):
                return shape
        return None

    def _candidates(self, source: str) -> Iterator[InputShape]:
        layer = next(
            (n for n in self._layers() if re.search("conv|fully_?connected", n["op"], re.I)), None
        )
        if layer is None or len(layer["inputs"]) < 2:
            return
        operand = self._nodes[layer["inputs"][1][0]]
        weight = self._weights.get(operand["name"]) or _numbers(
            operand.get("attrs", {}).get("__shape__", "")
        )
        width = weight[1] if len(weight) > 1 else 0
        if "conv" not in layer["op"].lower():
            for channels in (1, 3):
                side = math.isqrt(width // channels)
                if side in _USUAL_SIDES and channels * side * side == width:
                    yield (None, channels, side, side)
            if width:
                yield (None, width)
            return
        hinted = [side for word, side in _SIDES_BY_NAME.items() if word in source.lower()]
        hinted += [side for side in (112, 224, 300, 384, 512) if f"_{side}_" in source]
        for side in (*hinted, *_USUAL_SIDES):
            for channels in dict.fromkeys([width or 3, 3, 1]):
                yield (None, channels, side, side)
            yield (None, side, side, 3)
