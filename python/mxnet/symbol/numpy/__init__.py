"""`mx.sym.np`: the functions of `mx.np`, for symbols."""

from ...numpy._calls import for_symbols as _for_symbols
from ...numpy._functions import SHARED as _SHARED
from ...numpy._generated import with_operators_forms as _with_operators_forms
from ...numpy._symbol import _Symbol
from . import _internal, linalg, random

_FUNCTIONS = _with_operators_forms(_SHARED, "_np_")
globals().update({name: _for_symbols(function) for name, function in _FUNCTIONS.items()})
