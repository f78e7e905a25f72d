"""`mx.sym.np.linalg`: the functions of `mx.np.linalg`, for symbols."""

from ...numpy import linalg as _source
from ...numpy._calls import for_symbols as _for_symbols

globals().update({name: _for_symbols(getattr(_source, name)) for name in _source._SHARED})
