"""The modules in which MXNet defines the names of `mx.np`. Some programs import from those."""

import sys
from types import ModuleType

from . import _constants, linalg

_DTYPES_BY_NAME = {
    name: value
    for name, value in vars(_constants).items()
    if isinstance(value, type) and name != "finfo"
} | {"float": _constants.float64, "int": _constants.int64, "None": None}


def _add(package: ModuleType, name: str, source: ModuleType, names: list[str]) -> None:
    module = ModuleType(f"{package.__name__}.{name}", f"Some names of `{source.__name__}`.")
    vars(module).update({each: getattr(source, each) for each in names}, __all__=names)
    sys.modules[module.__name__] = vars(package)[name] = module


def add_to(package: ModuleType) -> None:
    """Gives `mx.np` those modules, once it has all its names."""
    public = [name for name, value in vars(package).items() if callable(value) and name[0] != "_"]
    _add(package, "multiarray", package, public)
    _add(package, "arrayprint", package, ["set_printoptions"])
    _add(package, "function_base", package, ["meshgrid"])
    _add(package, "io", package, ["genfromtxt"])
    _add(package, "stride_tricks", package, ["broadcast_arrays"])
    _add(package, "utils", package, _constants.__all__)
    package.utils._STR_2_DTYPE_ = _DTYPES_BY_NAME
    _add(package, "fallback_linalg", linalg, linalg._LEFT_TO_NUMPY)
