"""The typed parameters and result of an operator's function, from the registry."""

from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from types import GenericAlias
from typing import Any, Literal, SupportsFloat, SupportsIndex

from mxnet import Context
from mxnet._fronts.operators import Operator, field_default
from mxnet.ndarray import NDArray
from mxnet.symbol import Symbol

from .annotations import Namer

# By the words that the registry uses. The protocols let NumPy's scalars in.
_TYPES: dict[str, Any] = {
    "a bool": bool | int,
    "an integer": SupportsIndex,
    "a number": SupportsFloat,
    "a string": str,
    "a tuple of integers": SupportsIndex | Sequence[SupportsIndex],
    "a tuple of numbers": SupportsFloat | Sequence[SupportsFloat],
    "a tuple of integers or None": SupportsIndex | Sequence[SupportsIndex | None],
}
# Any node of a graph takes these.
_NODE_KEYS = {
    "lr_mult": float | str,
    "wd_mult": float | str,
    "ctx_group": str,
    "force_mirroring": bool | str,
    "mirror_stage": bool | str,
}


def _type_of(field: Any, namer: Namer) -> Any:
    words = field.expectation.removesuffix(", or None")
    if words == "a dtype" or field.name.endswith("dtype"):
        return namer.name("numpy.typing", "DTypeLike")
    if field.name == "ctx":
        return Context | str | None
    if words.startswith("one of "):
        choices = tuple(words.removeprefix("one of ").strip("'").split("', '"))
        # With `str`, since programs keep their choices in variables. Editors still offer the list.
        kind: Any = Literal.__getitem__(choices) | str
        return kind | None if "None" in choices else kind
    return _TYPES[words] if words == field.expectation else _TYPES[words] | None


def _result(op: Operator, tensor: Any) -> Any:
    if tensor is Symbol or op.num_results == 1:  # One symbol holds all of a node's outputs.
        return tensor
    return Any if op.num_results is None else GenericAlias(list, tensor)


def signature(op: Operator, tensor: Any, namer: Namer) -> Signature:
    """`tensor` is the class of its inputs. A required parameter has the default `...`."""
    usual = Parameter.KEYWORD_ONLY if op.is_variadic else Parameter.POSITIONAL_OR_KEYWORD
    parameters: list[Parameter] = []

    def add(name: str, annotation: Any, default: object = None, kind: Any = usual) -> None:
        parameters.append(Parameter(name, kind, default=default, annotation=annotation))

    if op.is_variadic:
        add(op.inputs[0].name, tensor, Parameter.empty, Parameter.VAR_POSITIONAL)
    else:
        for each in op.inputs:
            add(each.name, tensor | None)
    for field in op.fields:
        add(
            field.name,
            _type_of(field, namer),
            ... if field.default is None else field_default(field),
        )
    if tensor is not Symbol:
        add("out", tensor | GenericAlias(Sequence, tensor) | None)
    add("name", str | None)
    add(
        "attr", Mapping[str, str] | None, kind=usual if tensor is Symbol else Parameter.KEYWORD_ONLY
    )
    if tensor is Symbol:
        for name, annotation in _NODE_KEYS.items():
            add(name, annotation, ..., Parameter.KEYWORD_ONLY)
    if op.takes_other_keys or tensor is Symbol:  # A node's inputs may have other names than these.
        add(
            "kwargs", Any if op.takes_other_keys else Symbol, Parameter.empty, Parameter.VAR_KEYWORD
        )
    return Signature(parameters, return_annotation=_result(op, tensor))


def tensor_of(module_name: str) -> Any:
    """What the functions of that module take. Those for `mx.np` take arrays or symbols."""
    return {"mxnet.ndarray._internal": NDArray, "mxnet.symbol._internal": Symbol}.get(
        module_name, Any
    )
