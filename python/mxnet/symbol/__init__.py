"""Symbols: graphs of operators that run once they are bound. `mx.sym` is this package."""

from typing import TYPE_CHECKING, Any

from .. import _lazy
from .._fronts import operators as _operators
from . import _calls

_operators.generate(__name__, _calls.make_call)

from . import _functions, linalg, random, sparse, symbol
from ._functions import (
    arange,
    eye,
    full,
    histogram,
    hypot,
    linspace,
    maximum,
    minimum,
    ones,
    power,
    split_v2,
    zeros,
)
from .symbol import Group, Symbol, Variable, load, load_json, var

from . import contrib  # isort: skip

pow = power

# Programs also import the hand-written functions from the module that holds them in MXNet.
_operators.share(__name__, symbol, _functions)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
else:
    _lazy.defer(__name__, "numpy", "numpy_extension", np="numpy", npx="numpy_extension")
