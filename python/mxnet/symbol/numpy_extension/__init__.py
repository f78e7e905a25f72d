"""`mx.sym.npx`: the operators of `mx.npx`, which `hybrid_forward` calls as `F.npx`."""

from ... import _lazy
from ...numpy._generated import with_operators_forms as _with_operators_forms
from ...numpy_extension._operators import OPERATORS as _OPERATORS

globals().update(_with_operators_forms(_OPERATORS, "_npx_"))
_lazy.defer(__name__, "image", "random")
