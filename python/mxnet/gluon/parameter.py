"""Parameters, and tables of them."""

from .. import autograd, context, initializer, ndarray, symbol  # noqa: F401 (as in MXNet)
from ..ndarray import NDArray
from ..symbol import Symbol
from ._parameter import Constant, DeferredInitializationError, Parameter
from ._parameter_dict import ParameterDict

__all__ = ["Constant", "DeferredInitializationError", "Parameter", "ParameterDict", "tensor_types"]

tensor_types = (Symbol, NDArray)
