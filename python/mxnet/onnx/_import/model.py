"""From a whole model to a symbol and its arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import onnx

from ... import symbol as sym
from ...base import MXNetError
from ...name import NameManager
from ...ndarray import NDArray
from ...symbol import Symbol
from . import translators  # noqa: F401 (importing them registers them)
from .dtypes import dtype_of
from .files import ModelFile, declared_shape, opsets_of, true_inputs
from .graph import InvalidNode, Scope, Translation
from .refusals import Refusals, Refused
from .sizes import Unsupported
from .store import Store
from .values import Value, copy_of, view


@dataclass
class Imported:
    symbol: Symbol
    inputs: list[Symbol]
    arg_params: dict[str, NDArray]
    aux_params: dict[str, NDArray]


def _input(info: onnx.ValueInfoProto, refusals: Refusals) -> tuple[Symbol, Value] | None:
    """The variable for an input, and the value that nodes read."""
    kind = info.type.WhichOneof("value")
    if kind is None:
        raise ValueError(f"the input {info.name!r} has no type")
    try:
        if kind != "tensor_type":
            raise Unsupported(f"of {kind.replace('_', ' ')}")
        dtype = dtype_of(info.type.tensor_type.elem_type)
    except Unsupported as reason:
        refusals.add(f"an input {str(reason).replace('on tensors ', '')}", repr(info.name))
        return None
    shape = declared_shape(info.type)
    if shape == []:  # To simple_bind and Module, () is an unknown shape. So they may give (1,).
        variable = sym.var(info.name, shape=(1,), dtype=dtype)
        return variable, Value(view(variable, ()), dtype, ())
    hint = None if shape is None else tuple(size or 0 for size in shape)
    variable = sym.var(info.name, shape=hint, dtype=dtype)
    return variable, Value(variable, dtype, shape)


def _heads(graph: onnx.GraphProto, outputs: list[Value], inputs: list[Symbol]) -> Symbol:
    """The outputs under their own names. Every input is an argument, even if nothing reads it."""
    read = set(sym.Group([value.symbol for value in outputs]).list_inputs())
    unread = [variable for variable in inputs if variable.name not in read]
    heads = [
        copy_of(value, () if index else unread, name=info.name)
        for index, (info, value) in enumerate(zip(graph.output, outputs, strict=True))
    ]
    return heads[0] if len(heads) == 1 else sym.Group(heads)


def _translate(file: ModelFile, trainable: frozenset[str]) -> Imported:
    graph = file.proto.graph
    store = Store(info.name for info in true_inputs(graph))
    translation = Translation(file, store, trainable)
    pairs = [_input(info, translation.refusals) for info in true_inputs(graph)]
    inputs = [pair[0] for pair in pairs if pair]
    values = [pair[1] if pair else None for pair in pairs]
    try:
        outputs = Scope(translation, opsets_of(file.proto)).run(graph, values)
        symbol = _heads(graph, outputs, inputs)
    except Unsupported as reason:
        translation.refusals.add(f"Constant {reason}", "an output")
    except Refused:
        pass
    if translation.refusals:
        raise translation.refusals.error(file.name)
    arguments, states = symbol.list_arguments(), symbol.list_auxiliary_states()
    return Imported(symbol, inputs, store.arrays(arguments), store.arrays(states))


def translate_model(source: Any, trainable: frozenset[str]) -> Imported:
    file = ModelFile(source)
    file.upgrade()
    try:
        with NameManager():
            model = _translate(file, trainable)
    except (InvalidNode, ValueError, IndexError) as error:
        raise MXNetError(f"{file.name} is not a valid model: {error}") from error
    if missing := trainable - model.arg_params.keys():
        raise ValueError(
            f"trainable names {sorted(missing)}; expected floating-point initializers that "
            f"{file.name} computes with"
        )
    return model
