"""The functions that `mx.np`, `mx.nd.np` and `mx.sym.np` share: a module for each family."""

import importlib
import pkgutil
from typing import Any

_FAMILIES = [
    importlib.import_module(f".{found.name}", __name__)
    for found in pkgutil.iter_modules(__path__)
    if not found.name.startswith("_")
]

SHARED: dict[str, Any] = {
    name: getattr(family, name) for family in _FAMILIES for name in family.__all__
}
