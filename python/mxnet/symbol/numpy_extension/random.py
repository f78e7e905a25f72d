"""`mx.sym.npx.random`: the functions of `mx.npx.random`, for symbols."""

from ...numpy._calls import for_symbols as _for_symbols
from ...numpy_extension import random as _source

globals().update({name: _for_symbols(getattr(_source, name)) for name in _source.__all__})
