"""`mx.nd.np`: the functions of `mx.np` that `hybrid_forward` may call as `F.np`."""

from ...numpy._functions import SHARED as _SHARED
from . import linalg, random

globals().update(_SHARED)
