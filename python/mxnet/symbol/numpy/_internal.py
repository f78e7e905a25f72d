"""The operators `_npi_*` that lie under `mx.np`, for its symbols."""

from ...numpy._calls import for_symbols as _for_symbols
from ...numpy._generated import functions_of as _functions_of

_FUNCTIONS = _functions_of("_npi_", __name__)
globals().update({name: _for_symbols(function) for name, function in _FUNCTIONS.items()})
