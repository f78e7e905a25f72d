"""NumPy's interface, on arrays that run on the engine and have gradients. `mx.np` is this."""

import sys as _sys
from typing import TYPE_CHECKING, Any

from . import _arithmetic, _homes, linalg, random
from ._array import ndarray
from ._constants import *  # noqa: F403
from ._conversion import array, genfromtxt
from ._functions import SHARED as _SHARED
from ._grids import broadcast_arrays, empty, meshgrid
from ._printing import set_printoptions
from .fallback import *  # noqa: F403

globals().update(_SHARED)
_homes.add_to(_sys.modules[__name__])

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
