"""Arrays, and the operators that run on them at once. `mx.nd` is this package."""

from typing import TYPE_CHECKING, Any

from .. import _lazy
from .._fronts import operators as _operators
from . import _calls, _dtypes

_operators.generate(__name__, _calls.make_call)

from . import (
    _arithmetic,
    _creation,
    _exchange,
    _rearranging,
    _statistics,
    linalg,
    ndarray,
    random,
    utils,
)
from ._arithmetic import (
    add,
    divide,
    equal,
    greater,
    greater_equal,
    lesser,
    lesser_equal,
    logical_and,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    modulo,
    multiply,
    not_equal,
    power,
    subtract,
    true_divide,
)
from ._cached_op import CachedOp
from ._creation import arange, array, empty, eye, from_numpy, full, linspace, ones, zeros
from ._exchange import from_dlpack, to_dlpack_for_read, to_dlpack_for_write
from ._rearranging import concatenate, moveaxis, split_v2
from ._statistics import histogram, onehot_encode
from .ndarray import NDArray, waitall
from .utils import load, load_frombuffer, load_metadata, save

from . import contrib, sparse  # isort: skip

# Programs also import the hand-written functions from the modules that hold them in MXNet.
_operators.share(__name__, ndarray, _arithmetic, _creation, _exchange, _rearranging, _statistics)
vars(utils).update(array=array, empty=empty, zeros=zeros)

# The codes of MXNet's files and C API, which extensions look up here.
_DTYPE_MX_TO_NP = {-1: None, **_dtypes.BY_CODE}
_DTYPE_NP_TO_MX = {dtype: code for code, dtype in _DTYPE_MX_TO_NP.items()}
_GRAD_REQ_MAP = {"null": 0, "write": 1, "add": 3}
vars(ndarray).update(_DTYPE_MX_TO_NP=_DTYPE_MX_TO_NP, _DTYPE_NP_TO_MX=_DTYPE_NP_TO_MX)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
else:
    _lazy.defer(__name__, "numpy", "numpy_extension", np="numpy", npx="numpy_extension")
