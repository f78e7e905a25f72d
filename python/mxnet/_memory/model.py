"""A graph whose inputs have shapes, and are known to be either data or parameters."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core, symbol
from ..base import MXNetError
from ..ndarray._dtypes import BY_CODE
from ..symbol._inference import UNKNOWN_CODE, is_known, listing, to_sizes

# None stands for the batch size.
InputShape = tuple[int | None, ...]

FLOAT32_BYTES = 4
_FLOATS = ("float32", "float16", "bfloat16")  # Those that casting a network replaces.
_FLOAT_CODES = [str(_core.dtype_code(name)) for name in _FLOATS]


@dataclass(frozen=True)
class Variable:
    name: str
    shape: tuple[int, ...]
    dtype: Any
    is_data: bool
    has_gradient: bool

    @property
    def is_trained(self) -> bool:
        return self.has_gradient and not self.is_data

    @property
    def itemsize(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.size * self.itemsize


class Model:
    """`source` is a symbol, its file, or the name of a network of the zoo.

    `inputs` has the shapes of the data. Any other variable is a parameter, unless it is a label.
    """

    def __init__(
        self, source: Any, inputs: Mapping[str, InputShape] | None = None, batch_size: int = 1
    ) -> None:
        network = source if isinstance(source, symbol.Symbol) else _open(source)
        self._json = network.tojson(remove_amp_cast=False)
        self._nodes = json.loads(self._json)["nodes"]
        self._names = network.list_inputs()
        self._states = set(network.list_auxiliary_states())
        self.is_guessed = False  # Whether the shape is ImageNet's, for want of any other.
        inputs = dict(inputs or self._usual_inputs(source))
        if unknown := sorted(inputs.keys() - self._names):
            raise MXNetError(
                f"there is no input {unknown[0]!r}; the model has {listing(self._names)}"
            )
        self.inputs = {
            name: tuple(batch_size if size is None else size for size in shape)
            for name, shape in inputs.items()
        }
        try:
            self._shapes = self._infer_shapes()
        except MXNetError as error:
            if self.is_guessed:
                raise MXNetError(f"ImageNet's pictures do not fit; {self._plea()}") from error
            raise

    def _plea(self) -> str:
        names = sorted(self._names, key=lambda name: not name.startswith("data"))
        return f"give --input for the inputs, which are among {listing(names, 5)}"

    def _usual_inputs(self, source: Any) -> dict[str, InputShape]:
        """The shapes that the file declares for its data, or else that of ImageNet's pictures."""
        data = [node for node in self._nodes if _is_named_data(node)]
        declared = {node["name"]: _numbers(node, "__shape__") for node in data}
        if declared and all(declared.values()):
            return {name: (None, *shape[1:]) for name, shape in declared.items()}
        kernels = [_numbers(node, "kernel") for node in self._nodes if node["op"] == "Convolution"]
        if len(data) == 1 and kernels and len(kernels[0]) == 2:
            self.is_guessed = isinstance(source, symbol.Symbol) or _is_path(source)
            side = 299 if str(source).lower() == "inceptionv3" else 224
            return {data[0]["name"]: (None, 3, side, side)}
        raise MXNetError(self._plea())

    def _infer_shapes(self) -> list[tuple[int, ...]]:
        graph = self._graph("float32")
        shapes, _ = graph.infer_shapes([to_sizes(n, self.inputs.get(n)) for n in self._names])
        pairs = zip(self._names, shapes, strict=True)
        if unknown := [name for name, shape in pairs if not is_known(shape)]:
            raise MXNetError(f"the inputs given do not decide the shape of {listing(unknown)}")
        return list(map(tuple, shapes))

    def _graph(self, dtype: str) -> _core.Graph:
        """With `dtype` for its floats, and without hints that would bind it to the old ones."""
        document = json.loads(self._json)
        for node in document["nodes"]:
            attrs = node.get("attrs", {})
            if attrs.get("__dtype__") in _FLOAT_CODES:
                del attrs["__dtype__"]
            if attrs.get("dtype", "float32" if "Embedding" in node["op"] else None) in _FLOATS:
                attrs["dtype"] = dtype
            if node["op"] == "null" and self._is_data(node["name"]):
                attrs.pop("__shape__", None)
        return _core.Graph.from_json(json.dumps(document).encode())

    def _is_data(self, name: str) -> bool:
        return name in self.inputs or name.endswith("label")

    def in_dtype(self, dtype: str) -> tuple[_core.Graph, list[Variable]]:
        """The graph and its inputs, were it cast. Some parameters, such as BatchNorm's, are not."""
        graph = self._graph(dtype)
        code = _core.dtype_code(dtype)
        codes, _ = graph.infer_types([UNKNOWN_CODE] * len(self._names))
        given = [
            code if known == UNKNOWN_CODE and name in self.inputs else known
            for name, known in zip(self._names, codes, strict=True)
        ]
        codes, _ = graph.infer_types(given)
        variables = []
        for name, shape, found in zip(self._names, self._shapes, codes, strict=True):
            kind = BY_CODE[code if found == UNKNOWN_CODE else found]
            is_data = self._is_data(name)
            is_fixed = is_data or name in self._states or np.dtype(kind).kind in "biu"
            variables.append(Variable(name, shape, kind, is_data, not is_fixed))
        return graph, variables

    @property
    def sizes(self) -> dict[str, int]:
        """The number of values in each parameter, auxiliary states among them."""
        pairs = zip(self._names, self._shapes, strict=True)
        return {name: math.prod(shape) for name, shape in pairs if not self._is_data(name)}

    @property
    def largest_layer(self) -> int:
        """The most values of parameters that one operator takes."""
        sizes = self.sizes
        variables = {i: node["name"] for i, node in enumerate(self._nodes) if node["op"] == "null"}
        layers = ({variables.get(entry[0], "") for entry in node["inputs"]} for node in self._nodes)
        return max(sum(sizes.get(name, 0) for name in layer) for layer in layers)


def _is_named_data(node: Mapping[str, Any]) -> bool:
    return node["op"] == "null" and node["name"].rstrip("0123456789") == "data"


def _numbers(node: Mapping[str, Any], attribute: str) -> tuple[int, ...]:
    words = node.get("attrs", {}).get(attribute, "").strip("()[] ").split(",")
    return tuple(int(word.strip(" L")) for word in words if word.strip(" L").isdecimal())


def _is_path(source: str) -> bool:
    return os.path.isfile(source) or os.sep in source or source.lower().endswith(".json")


def _open(source: str) -> symbol.Symbol:
    if _is_path(source):
        return symbol.load(source)
    from ..gluon.model_zoo import vision

    try:
        network = vision.get_model(source)
    except ValueError as error:
        raise MXNetError(f"{error}, or a symbol file") from None
    return network(symbol.var("data"))
