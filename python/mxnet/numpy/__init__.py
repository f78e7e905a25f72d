"""NumPy's interface, on arrays that run on the engine and have gradients. `mx.np` is this package."""

from typing import TYPE_CHECKING, Any

from ._array import ndarray
from ._functions import SHARED as _SHARED

globals().update(_SHARED)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
