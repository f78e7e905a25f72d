"""The node tests of the installed onnx package, sorted by what the importer is to do with them."""

import functools
import re
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests

MANUAL = Path(__file__).parents[3] / "docs" / "onnx.md"
# Written out, and not taken from the importer, so that it cannot excuse itself from a case.
ELEMENT_TYPES = {
    getattr(TensorProto, name)
    for name in ("FLOAT16", "FLOAT", "DOUBLE", "INT8", "UINT8", "INT32", "INT64", "BOOL")
}
_TYPE_ATTRIBUTES = {"to", "dtype", "output_dtype", "output_datatype", "output_type"}


def listed_operators(lead):
    """The names in the manual's paragraph that starts with `lead`."""
    (paragraph,) = re.findall(rf"^\*\*{lead}.*?\*\*(.*?)\n\n", MANUAL.read_text(), re.M | re.S)
    return set(re.findall(r"\w+", paragraph))


@functools.cache
def claimed_operators():
    return set().union(*map(listed_operators, ("Translated", "Expanded", "Converted")))


@functools.cache
def partly_passing():
    """For each operator that is translated but not claimed, its passing cases and all of them."""
    rows = re.findall(r"^\| (\w+) \| (\d+) of (\d+) \|", MANUAL.read_text(), re.M)
    return {name: (int(passing), int(total)) for name, passing, total in rows}


def _nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _nodes(attribute.g)


def _as_array(item):
    return numpy_helper.to_array(item) if isinstance(item, TensorProto) else np.asarray(item)


class NodeCase:
    """Older packages keep their cases in files, and newer ones make them when asked."""

    def __init__(self, source):
        self._source = source
        self.name, self.rtol, self.atol = source.name, source.rtol, source.atol
        self.model = source.model or onnx.load(Path(source.model_dir) / "model.onnx")
        self.nodes = list(_nodes(self.model.graph))
        self.operators = {".".join(filter(None, (n.domain, n.op_type))) for n in self.nodes}
        if "Scan" in self.operators and self.model.opset_import[0].version < 9:
            self.operators = {"Scan-8"}  # Another operator of that name, with a batch axis.

    def data_sets(self):
        """Pairs of the inputs and the expected outputs."""
        if self._source.data_sets is not None:
            return [[list(map(_as_array, x)) for x in pair] for pair in self._source.data_sets]
        graph = self.model.graph
        return [
            [
                [_as_array(onnx.load_tensor(folder / f"{role}_{i}.pb")) for i in range(len(infos))]
                for role, infos in (("input", graph.input), ("output", graph.output))
            ]
            for folder in sorted(Path(self._source.model_dir).glob("test_data_set_*"))
        ]

    @functools.cached_property
    def has_missing_types(self):
        graph = self.model.graph
        # A sequence or an optional has no element type of its own.
        types = {info.type.tensor_type.elem_type for info in (*graph.input, *graph.output)}
        for node in self.nodes:
            if re.search("Sequence(?!$)|ToSequence|FromSequence|Optional", node.op_type):
                return True
            for attribute in node.attribute:
                if attribute.HasField("t"):
                    types.add(attribute.t.data_type)
                elif attribute.name in _TYPE_ATTRIBUTES and attribute.i:
                    types.add(attribute.i)
        return not types <= ELEMENT_TYPES

    @functools.cached_property
    def is_random(self):
        """Whether its outputs are draws from NumPy's generator, which the standard leaves open."""
        if self.operators & {"Bernoulli", "RandomUniformLike"}:
            return True
        if self.operators != {"Dropout"} or len(self.model.graph.input) < 3:
            return False
        ((inputs, _),) = self.data_sets()
        return bool(inputs[1] and inputs[2])

    @property
    def kind(self):
        if self.has_missing_types:
            return "types"
        if self.operators <= claimed_operators():
            return "random" if self.is_random else "exact"
        return (
            "partly"
            if self.operators <= claimed_operators() | partly_passing().keys()
            else "missing"
        )


@functools.cache
def node_cases():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = {source.name: NodeCase(source) for source in load_model_tests(kind="node")}
    for name, case in cases.items():  # The body of an operator's function is a case of it too.
        if original := cases.get(name.partition("_expanded")[0]):
            case.operators |= original.operators
    return list(cases.values())
