"""Declares the functions, methods and other names that are made as a module is imported."""

import inspect
import sys
import textwrap
import typing
from inspect import Parameter, Signature
from types import ModuleType
from typing import Any

from mxnet import _core, ndarray, symbol
from mxnet._fronts import methods

from . import operators
from .annotations import Namer, is_importable

_SELF = Parameter("self", Parameter.POSITIONAL_ONLY)
_ANYTHING = Signature(
    [Parameter("args", Parameter.VAR_POSITIONAL), Parameter("kwargs", Parameter.VAR_KEYWORD)]
)


class _Text(str):
    """Is printed as it is in a signature."""

    def __repr__(self) -> str:
        return self


def _is_literal(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_literal, value))
    return value is None or (type(value) in (bool, int, float, str) and repr(value)[-1] not in "fn")


def _definition(name: str, signature: Signature, doc: str | None, namer: Namer) -> str:
    def spelled(parameter: Parameter) -> Parameter:
        default = parameter.default
        if default is not Parameter.empty and not _is_literal(default):
            default = _Text("...")
        if parameter.name == "self":
            return parameter.replace(annotation=Parameter.empty)
        return parameter.replace(default=default, annotation=annotation(parameter.annotation))

    def annotation(kind: Any) -> str:
        return _Text(namer.spell(Any if kind is Parameter.empty else kind))

    parameters = map(spelled, signature.parameters.values())
    text = Signature(list(parameters), return_annotation=annotation(signature.return_annotation))
    if not doc:
        return f"def {name}{text}: ..."
    escaped = inspect.cleandoc(doc).replace("\\", "\\\\").replace('"', '\\"')
    return f"def {name}{text}:\n" + textwrap.indent(f'"""{escaped}"""', "    ")


def _written_signature(function: Any) -> Signature:
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some of NumPy's have none.
        return _ANYTHING
    try:
        hints = typing.get_type_hints(function)
    except (NameError, TypeError):  # It names what is imported only for a checker.
        hints = {}
    parameters = [
        parameter.replace(annotation=hints.get(name, Any))
        for name, parameter in signature.parameters.items()
    ]
    return Signature(parameters, return_annotation=hints.get("return", Any))


def _source_of(value: Any) -> tuple[str, str] | None:
    """The module and the name under which a checker finds it in some source."""
    if isinstance(value, ModuleType):
        package, _, name = value.__name__.rpartition(".")
        return (package, name) if package else None
    if isinstance(value, type):
        return (value.__module__, value.__name__) if is_importable(value) else None
    if inspect.isfunction(value) and not hasattr(value, "__signature__"):
        function = inspect.unwrap(value)
        if inspect.isfunction(function) and function.__code__.co_qualname.isidentifier():
            home = function.__globals__["__name__"]
            return (home, function.__code__.co_name) if home.startswith("mxnet") else None
    return None


class Members:
    """Defines each function in the first stub that has it, and has the others import it."""

    def __init__(self) -> None:
        self._homes: dict[int, tuple[str, str]] = {}
        # The functions of `mx.npx` share their signatures with those of `mx.nd`.
        self._operators = {
            id(getattr(package._internal, op.name).__signature__): op
            for op in _core.list_operators()
            for package in (ndarray, symbol)
        }

    def _signature(self, function: Any, namer: Namer) -> Signature:
        op = self._operators.get(id(getattr(function, "__signature__", None)))
        if op is None:
            return _written_signature(function)
        if hasattr(function, "__wrapped__"):  # It takes a function's arguments or an operator's.
            return _ANYTHING
        return operators.signature(op, operators.tensor_of(function.__module__), namer)

    def declare(self, module: ModuleType, name: str, value: Any, namer: Namer) -> str:
        if found := self._homes.get(id(value)) or _source_of(value):
            home, original = found
            if original == name:
                return f"from {home} import {name} as {name}"
            return f"{name} = {original if home == module.__name__ else namer.privately(*found)}"
        if not inspect.isroutine(value):
            return f"{name}: {namer.spell(type(value))}"
        self._homes[id(value)] = module.__name__, name
        return _definition(name, self._signature(value, namer), value.__doc__, namer)

    def method(self, cls: Any, name: str, value: Any, namer: Namer) -> str:
        if isinstance(value, property):
            return f"@property\n{self.method(cls, name, value.fget, namer)}"
        doc = value.__doc__
        if type(value).__name__ == "nb_method":  # The native ones are all of arithmetic.
            other = Parameter("other", Parameter.POSITIONAL_ONLY)
            signature, doc = Signature([_SELF, other], return_annotation=cls), None
        elif getattr(value, "__module__", None) == methods.__name__:
            function = getattr(sys.modules[cls._package], name)
            signature, doc = self._signature(function, namer), function.__doc__
        else:
            signature = _written_signature(value)
        parameters = list(signature.parameters.values())
        if parameters[0].kind != Parameter.VAR_POSITIONAL:
            del parameters[0]
        return _definition(name, signature.replace(parameters=[_SELF, *parameters]), doc, namer)
