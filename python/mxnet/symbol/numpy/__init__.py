"""`mx.sym.np`: the functions of `mx.np`, for symbols."""

from ...numpy._calls import for_symbols as _for_symbols
from ...numpy._functions import SHARED as _SHARED
from ...numpy._symbol import _Symbol
from . import linalg, random

globals().update({name: _for_symbols(function) for name, function in _SHARED.items()})
