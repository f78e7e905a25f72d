"""What `mx.np` needs beyond NumPy: layers' operators, devices, files and modes. It is `mx.npx`."""

from typing import TYPE_CHECKING, Any

from .. import _lazy
from .._modes import is_np_array, is_np_shape, reset_np, set_np, use_np
from ..context import Context, cpu, cpu_pinned, current_context, gpu, gpu_memory_info, num_gpus
from ..ndarray import waitall
from ..util import get_cuda_compute_capability
from . import utils
from ._operators import OPERATORS as _OPERATORS
from .utils import load, save

globals().update(_OPERATORS)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
else:
    _lazy.defer(__name__, "image", "random")
