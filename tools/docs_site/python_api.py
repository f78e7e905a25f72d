"""Finds what the package offers, and the one place at which to describe each thing."""

import collections
import importlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import mxnet
from mxnet._fronts.operators import Operator


def _is_c_type(value: object) -> bool:
    return type(value).__module__ == "_ctypes"  # Some claim the module that first asked for them.


def is_ours(value: object) -> bool:
    home = str(getattr(value, "__module__", None))
    return home.partition(".")[0] == "mxnet" and not _is_c_type(value)


def is_definition(value: object) -> bool:
    return callable(value) and hasattr(value, "__qualname__") and is_ours(value)


def _modules(module: ModuleType) -> Iterator[ModuleType]:
    """It and the public ones below it, of which some have no file."""
    yield module
    paths = [path for folder in getattr(module, "__path__", []) for path in Path(folder).iterdir()]
    names = {path.stem for path in paths if path.suffix == ".py" or (path / "__init__.py").exists()}
    for name, value in list(vars(module).items()):
        if inspect.ismodule(value) and value.__name__ == f"{module.__name__}.{name}":
            names.add(name)
    for name in sorted(names):
        if not name.startswith("_"):
            yield from _modules(importlib.import_module(f"{module.__name__}.{name}"))


def _offers(module: ModuleType, name: str, value: object) -> bool:
    """As against importing it for its own use."""
    if name.startswith("_") or name in ("Any", "TYPE_CHECKING"):
        return False
    if name in getattr(module, "__all__", ()):
        return True
    if inspect.ismodule(value):
        return value.__name__.startswith("mxnet.") and hasattr(module, "__path__")
    is_file = hasattr(module, "__file__") and not hasattr(module, "__path__")
    if is_definition(value):
        return not is_file or value.__module__ == module.__name__
    is_constant = isinstance(value, int | float | str | tuple | list | dict | None)
    is_numpys = str(getattr(value, "__module__", None)).partition(".")[0] in ("numpy", "builtins")
    return is_constant or _is_c_type(value) or (is_numpys and "numpy" in module.__name__)


def _original(value: Any) -> Any:
    """`mx.sym.np.sum` only wraps `mx.np.sum`."""
    wrapped = getattr(value, "__wrapped__", None)
    return _original(wrapped) if is_ours(wrapped) else value


def _best_path(value: Any, paths: list[str]) -> str:
    """Its own name, in the outermost package around its definition, short of `mxnet` itself."""

    def rank(path: str) -> tuple[object, ...]:
        module, _, name = path.rpartition(".")
        encloses = f"{value.__module__}.".startswith(f"{module}.")
        is_generated = not hasattr(sys.modules[module], "__file__")
        depth, is_alias = module.count("."), name != value.__name__
        return module == "mxnet", is_generated, not encloses, depth, is_alias, path

    return min(paths, key=rank)


class Api:
    def __init__(self) -> None:
        self.modules = {module.__name__: module for module in _modules(mxnet)}
        # What each module offers, by name.
        self.names = {
            path: {
                name: value
                for name in sorted(dir(module), key=lambda name: (name.lower(), name))
                if _offers(module, name, value := getattr(module, name))
            }
            for path, module in self.modules.items()
        }
        # Every function that is made from an operator shares one of these signatures.
        self._operators = {
            id(getattr(package._internal, op.name).__signature__): op
            for op in mxnet._core.list_operators()
            for package in (mxnet.nd, mxnet.sym)
        }
        self.paths_of_operators: dict[str, list[str]] = collections.defaultdict(list)
        paths: dict[Any, list[str]] = collections.defaultdict(list)
        for module, names in self.names.items():
            for name, value in names.items():
                if op := self.operator_of(value):
                    self.paths_of_operators[op.name].append(f"{module}.{name}")
                elif is_definition(value):
                    paths[_original(value)].append(f"{module}.{name}")
        self._homes = {value: _best_path(value, found) for value, found in paths.items()}

    def operator_of(self, value: object) -> Operator | None:
        return self._operators.get(id(getattr(value, "__signature__", None)))

    def home_of(self, value: object) -> str | None:
        """The path under which a class or a hand-written function is described."""
        if not is_definition(value) or self.operator_of(value):
            return None
        return self._homes.get(_original(value))

    def described_in(self, module: str) -> dict[str, Any]:
        names = self.names[module].items()
        return {name: value for name, value in names if self.home_of(value) == f"{module}.{name}"}

    def public_bases(self, cls: type) -> list[type]:
        """The nearest ones that are described themselves."""
        bases = [base for base in cls.__mro__[1:] if self.home_of(base)]
        return [base for base in bases if not any(base in other.__mro__[1:] for other in bases)]

    def members(self, cls: type) -> dict[str, Any]:
        """Those of the class and of its private bases, without what a public base describes."""
        described = {each for base in self.public_bases(cls) for each in base.__mro__}
        own = [base for base in cls.__mro__ if is_ours(base) and base not in described]
        names = sorted({name for base in own for name in vars(base)})
        return {name: inspect.getattr_static(cls, name) for name in names}
