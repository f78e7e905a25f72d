"""The class `mx.np.ndarray`."""

from typing import Any

from ..context import Context
from ..ndarray import NDArray


def adopt(results: Any) -> Any:
    """Makes `ndarray`s of an NDArray, or a list of them, that nothing else refers to yet."""
    if isinstance(results, list):
        return [adopt(result) for result in results]
    if type(results) is NDArray:
        results.__class__ = ndarray
    return results


class ndarray(NDArray):
    """An array with NumPy's semantics. Operators on it return at once, and reading it waits."""

    __slots__ = ()
    __module__ = "mxnet.numpy"
    _package = "mxnet.numpy"

    def as_np_ndarray(self) -> "ndarray":
        """The array itself."""
        return self

    def as_nd_ndarray(self) -> NDArray:
        """The same memory and history, with the semantics of `mx.nd`."""
        return self._alias()

    @property
    def ctx(self) -> Context:
        """The device that holds the values."""
        return super().context

    def detach(self) -> "ndarray":
        """The same memory, as a constant to autograd."""
        return adopt(super().detach())

    @property
    def grad(self) -> "ndarray | None":
        """The gradient buffer, if this is a variable."""
        return adopt(super().grad)
