"""Chooses the modules that need a stub, and puts each together."""

import ast
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from nanobind.stubgen import StubGen

import mxnet
from mxnet import _core
from mxnet._fronts.methods import OperatorMethods

from . import source
from .annotations import Namer
from .members import Members

_HEADER = "# Generated from the package and its registry of operators.\n# mypy: ignore-errors\n"
# These and their subclasses get methods as they are imported.
_EXTENDED = (mxnet.nd.NDArray, OperatorMethods)


def _is_native(module: ModuleType) -> bool:
    return module.__name__.startswith(_core.__name__)


def _is_public(module: ModuleType) -> bool:
    return "._" not in module.__name__.removesuffix("._internal")


def _modules() -> list[ModuleType]:
    """With those that load on first use. An operator's own module comes before its other homes."""
    found: dict[str, ModuleType] = {}
    while new := [n for n in sys.modules if n.partition(".")[0] == "mxnet" and n not in found]:
        for name in new:
            found[name] = module = sys.modules[name]
            if hasattr(module, "__path__"):
                inspect.getmembers(module)
    names = sorted(found, key=lambda name: (not name.endswith("._internal"), name))
    return [found[name] for name in names if found[name].__name__ == name]


def _file_of(module: ModuleType, is_package: bool) -> str:
    return module.__name__.replace(".", "/") + ("/__init__.pyi" if is_package else ".pyi")


def _native_stub(module: ModuleType) -> str:
    generator = StubGen(module, include_private=True)
    generator.put(module)
    return generator.get()


def _is_function(value: object) -> bool:
    return inspect.isroutine(value) or isinstance(value, property)


def _extended_classes(module: ModuleType) -> dict[str, type]:
    """Those that it defines or imports."""
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, _EXTENDED)
    }


def _add_methods(node: ast.ClassDef, cls: type, members: Members, namer: Namer) -> bool:
    """Returns whether the source lacked any."""
    methods = {name: value for name, value in vars(cls).items() if _is_function(value)}
    node.body = source.without_assignments_to(methods, node.body)
    missing = sorted(methods.keys() - source.names_in(node.body))
    for name in missing:
        node.body += ast.parse(members.method(cls, name, methods[name], namer)).body
    return bool(missing)


def _undeclared(module: ModuleType, body: source.Body) -> dict[str, object]:
    declared = source.names_in(body)
    offers_all = module.__name__.endswith("._internal")
    return {
        name: value
        for name, value in vars(module).items()
        if name not in declared and not name.startswith("__")
        if offers_all or name == "_internal" or not name.startswith("_")
    }


def _stub(module: ModuleType, members: Members) -> str | None:
    """None if the source says all there is to say."""
    classes = _extended_classes(module)
    file = getattr(module, "__file__", None)
    text = Path(file).read_text(encoding="utf-8") if file else ""
    if not _is_public(module) and not any(f"class {name}" in text for name in classes):
        return None
    generated = {name for name, value in vars(module).items() if hasattr(value, "__signature__")}
    body = source.without_assignments_to(generated, source.declarations(text))
    namer = Namer(module)
    extended = [
        _add_methods(node, classes[node.name], members, namer)
        for node in body
        if isinstance(node, ast.ClassDef) and node.name in classes
    ]
    missing = _undeclared(module, body)
    # A package always gets one, since a strict checker would take what it imports for private.
    if not missing and not any(extended) and not hasattr(module, "__path__"):
        return None
    lines = [members.declare(module, name, value, namer) for name, value in missing.items()]
    if "__all__" in vars(module):
        lines.append(f"__all__ = {list(module.__all__)}")
    return "\n".join([ast.unparse(ast.Module(body, [])), *sorted(namer.imports), *lines, ""])


def stubs() -> Iterator[tuple[str, str]]:
    """The path and the text of each."""
    members = Members()
    for module in _modules():
        if _is_native(module):
            yield _file_of(module, module is _core), _HEADER + _native_stub(module)
        elif (text := _stub(module, members)) is not None:
            yield _file_of(module, hasattr(module, "__path__")), _HEADER + text
