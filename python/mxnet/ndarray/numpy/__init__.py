"""`mx.nd.np`: the functions of `mx.np` that `hybrid_forward` may call as `F.np`."""

from ...numpy._functions import SHARED as _SHARED
from ...numpy._generated import with_operators_forms as _with_operators_forms
from . import _internal, linalg, random

_FUNCTIONS = _with_operators_forms(_SHARED, "_np_")
globals().update(_FUNCTIONS)
