"""`mx.sym.npx`: the operators of `mx.npx`, which `hybrid_forward` calls as `F.npx`."""

from ... import _lazy
from ...numpy_extension._operators import OPERATORS as _OPERATORS

globals().update(_OPERATORS)
_lazy.defer(__name__, "image", "random")
