"""Submodules that are imported on first use, so that a program pays only for those it needs."""

import importlib
import sys
from typing import Any

_NUMPYS = ("np", "numpy")  # `import *` must not replace the real one.


def defer(package_name: str, *names: str, **aliases: str) -> None:
    """Makes each name, and each alias of one, an attribute of the package that imports it."""
    namespace = vars(sys.modules[package_name])
    submodules = {name: name for name in names} | aliases

    def list_names() -> list[str]:
        return sorted({*namespace, *submodules})

    def find(name: str) -> Any:
        if name == "__all__":  # `import *` would otherwise see only what is loaded.
            return [name for name in list_names() if name[0] != "_" and name not in _NUMPYS]
        if name not in submodules:
            raise AttributeError(f"module {package_name!r} has no attribute {name!r}")
        namespace[name] = importlib.import_module(f".{submodules[name]}", package_name)
        return namespace[name]

    namespace.update(__getattr__=find, __dir__=list_names)
