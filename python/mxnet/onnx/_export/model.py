"""A whole symbol as the main graph of an ONNX model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from .arguments import Input, with_fixed_sizes
from .builder import Builder, Graph
from .structure import Structure
from .translation import Refusals, Translation
from .values import Value


def translate_model(
    structure: Structure,
    params: Mapping[str, NDArray[Any]],
    inputs: Sequence[Input],
    output_names: Sequence[str],
    opset: int,
) -> tuple[Graph, list[Input]]:
    """The graph, and its inputs with whatever sizes the model turned out to fix."""
    builder, refusals = Builder(opset), Refusals()
    # Variables of one name are one variable.
    names = {i: structure.name(i) for i in structure.variables if i in structure.needed}
    constants = {
        name: builder.constant(params[name], name=name) for name in names.values() if name in params
    }
    specs = {name: value.spec for name, value in constants.items()}
    specs |= {names[given.variable]: given.spec for given in inputs}
    inferred = structure.infer({i: specs[name] for i, name in names.items()})
    fixed = []
    for given in inputs:
        fixed.append(with_fixed_sizes(names[given.variable], given, inferred[given.variable][0]))

    def body(*values: Value) -> list[Value]:
        known = dict(constants)
        for given, value in zip(inputs, values, strict=True):
            value.name = names[given.variable]
            known[value.name] = value
        variables = {i: known[name] for i, name in names.items()}
        return Translation(builder, refusals, structure, variables).run()

    graph = builder.graph([given.spec for given in fixed], body)
    refusals.check(opset)
    for value, name in zip(graph.outputs, output_names, strict=True):
        value.name = name
        if value.shape is None:
            raise ValueError(f"the number of axes of the output {name} cannot be inferred")
    return graph, fixed
