"""Turns the operator registry into the functions of `mx.nd` and `mx.sym`."""

import ast
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .. import _core

Operator = Any  # A `_core.Operator`.
Function = Callable[..., Any]

# An operator named `_image_normalize` is also `image.normalize`.
_PREFIXED_MODULES = ("image",)


def generate(package_name: str, make_call: Callable[[Operator], Function]) -> None:
    """Gives the package a function for each operator, made by `make_call` and documented here.

    All go into its module `_internal`. The public ones also go into `op`, and into the package
    itself unless it has a function of that name already.
    """
    package = sys.modules[package_name]
    internal = _submodule(package, "_internal")
    public = _submodule(package, "op")
    prefixed = {f"_{name}_": _submodule(package, name) for name in _PREFIXED_MODULES}
    for op in _core.list_operators():
        signature, doc = _signature(op), _doc(op)
        for name in (op.name, *op.aliases):
            function: Any = make_call(op)
            function.__name__ = function.__qualname__ = name
            function.__module__ = internal.__name__
            function.__signature__ = signature
            function.__doc__ = doc
            setattr(internal, name, function)
            if not name.startswith("_"):
                setattr(public, name, function)
                vars(package).setdefault(name, function)
            for prefix, module in prefixed.items():
                if name.startswith(prefix):
                    vars(module).setdefault(name.removeprefix(prefix), function)


def offer(module_name: str, prefix: str) -> None:
    """Gives a hand-written module the operators with a prefix, under their names without it."""
    module = vars(sys.modules[module_name])
    internal = vars(sys.modules[f"{module['__package__']}._internal"])
    functions = {
        name.removeprefix(prefix): function
        for name, function in internal.items()
        if name.startswith(prefix)
    }
    module.update(functions | module)
    module["__all__"] = sorted({*module["__all__"], *functions})


def share(package_name: str, target: ModuleType, *sources: ModuleType) -> None:
    """Gives `target` those of the package's functions that are defined in the modules `sources`."""
    origins = {source.__name__ for source in sources}
    for name, value in vars(sys.modules[package_name]).items():
        if getattr(value, "__module__", None) in origins:
            setattr(target, name, value)


def _submodule(package: ModuleType, name: str) -> ModuleType:
    full_name = f"{package.__name__}.{name}"
    module = sys.modules.setdefault(full_name, ModuleType(full_name, "Generated operators."))
    setattr(package, name, module)
    return module


def _fields(op: Operator) -> list[Any]:
    return [field for field in op.fields if field.name != op.count_field]


def field_default(field: Any) -> object:
    """A parameter's default as a Python value, or None if it is required."""
    try:
        return None if field.default is None else ast.literal_eval(field.default)
    except (ValueError, SyntaxError):
        return field.default


def _signature(op: Operator) -> inspect.Signature:
    Parameter = inspect.Parameter
    if op.is_variadic:
        inputs = [Parameter(op.inputs[0].name, Parameter.VAR_POSITIONAL)]
    else:
        inputs = [
            Parameter(input.name, Parameter.POSITIONAL_OR_KEYWORD, default=None)
            for input in op.inputs
        ]
    kind = Parameter.KEYWORD_ONLY if op.is_variadic else Parameter.POSITIONAL_OR_KEYWORD
    defaults = {field.name: field_default(field) for field in _fields(op)} | {
        "out": None,
        "name": None,
    }
    rest = [Parameter(name, kind, default=value) for name, value in defaults.items()]
    return inspect.Signature([*inputs, *rest])


def describe_field(field: Any) -> str:
    """A parameter's line in a function's documentation."""
    default = "required" if field.default is None else f"by default {field.default or 'empty'}"
    return f"{field.name} ({field.expectation}; {default}): {field.doc}"


def _doc(op: Operator) -> str:
    lines = [op.doc, ""]
    lines += [f"{input.name}: {input.doc}" for input in op.inputs]
    lines += map(describe_field, _fields(op))
    return "\n".join(lines).strip()
