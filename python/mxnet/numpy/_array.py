"""The class `mx.np.ndarray`."""

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as onp

from .._kinds import of_numpy_kind
from ..context import Context
from ..ndarray import NDArray, _dtypes
from ..ndarray._calls import call
from . import _indexing, _methods, _printing

_DTYPES = {code: onp.dtype(dtype) for code, dtype in _dtypes.BY_CODE.items()}


def adopt(results: Any) -> Any:
    """Makes `ndarray`s of an NDArray, or a list of them, that nothing else refers to yet."""
    if isinstance(results, list):
        return [adopt(result) for result in results]
    if type(results) is NDArray:
        results.__class__ = ndarray
    return results


@of_numpy_kind
class ndarray(NDArray):
    """An array with NumPy's semantics. Operators on it return at once, and reading it waits."""

    __slots__ = ()
    __module__ = "mxnet.numpy"
    _package = "mxnet.numpy"

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        of_numpy_kind(cls)

    def as_np_ndarray(self) -> "ndarray":
        """The array itself."""
        return self

    def as_nd_ndarray(self) -> NDArray:
        """The same memory and history, with the semantics of `mx.nd`."""
        return self._alias()

    @property
    def dtype(self) -> Any:
        """The element type, as a `numpy.dtype`."""
        return _DTYPES[self._dtype_code]

    # Values.

    def item(self, *args: Any) -> Any:
        """The only element as a Python number, or the one at a flat position or at an index."""
        if args:
            index = args[0] if len(args) == 1 else args
            return (self if isinstance(index, tuple) else self.reshape_view(-1))[index].item()
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} is not a scalar")
        return _dtypes.as_numbers(self.asnumpy()).item()

    def tolist(self) -> Any:
        """The values as nested lists of Python numbers, or as one number if there are no axes."""
        return _dtypes.as_numbers(self.asnumpy()).tolist()

    def _number(self) -> Any:
        if self.size != 1:
            raise TypeError(f"an array of shape {self.shape} cannot be converted to a number")
        return self.item()

    def __float__(self) -> float:
        return float(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError(f"an array of {self.dtype} with shape {self.shape} is not an integer")
        return self.item()

    def __bool__(self) -> bool:
        if self.size > 1:
            raise ValueError(
                f"an array of shape {self.shape} is neither true nor false; use any() or all()"
            )
        return self.size == 1 and bool(self.item())

    __nonzero__ = __bool__

    def __hash__(self) -> NoReturn:
        raise NotImplementedError("an ndarray has no hash, since == compares its elements")

    __repr__ = _printing.as_repr
    __str__ = _printing.as_str
    __format__ = _printing.formatted

    def __reduce__(self) -> tuple[Any, ...]:
        return ndarray, (None,), self.__getstate__()

    # NumPy's protocols. They call the functions, which need this class.

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        from ._dispatch import array_function

        return array_function(self, func, types, args, kwargs)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        from ._dispatch import array_ufunc

        return array_ufunc(self, ufunc, method, *inputs, **kwargs)

    # Copies and views.

    def copy(self, order: str = "C") -> "ndarray":
        """A copy in the same context."""
        if order != "C":
            raise NotImplementedError(f"order is {order!r}; arrays are row-major, so expected 'C'")
        return adopt(super().copy())

    def copyto(self, other: NDArray | Context) -> Any:
        """Copies the values into another array, or into a new one in a context, and returns it."""
        result = super().copyto(other)
        return adopt(result) if isinstance(other, Context) else result

    def as_in_ctx(self, ctx: Context) -> "ndarray":
        """The array itself if it is in `ctx`, and otherwise a copy there."""
        return self if self.ctx == ctx else self.copyto(ctx)

    def astype(  # type: ignore[override]
        self,
        dtype: Any,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> "ndarray":
        """The values in another type. Without `copy`, the array itself if it has that type."""
        _methods.check_conversion(order, casting, subok)
        return adopt(super().astype(dtype, copy))

    def reshape_view(self, *shape: Any, **kwargs: Any) -> "ndarray":
        """A view in another shape, which may use the special codes of `mx.nd.reshape`."""
        return adopt(super().reshape(*shape, **kwargs))

    def broadcast_to(self, shape: Any) -> "ndarray":
        """The function `broadcast_to`, with this as its first argument."""
        return _methods.function("broadcast_to")(self, shape)

    def sort(self, axis: int = -1, kind: str | None = None, order: Any = None) -> None:
        """Sorts the array in place."""
        call("_copyto", _methods.function("sort")(self, axis, kind, order), out=self)

    # Indexing.

    def __getitem__(self, key: Any) -> "ndarray":
        return adopt(_indexing.read(self, key))

    __setitem__ = _indexing.write

    def __iter__(self) -> Iterator["ndarray"]:
        if not self.ndim:
            raise TypeError("cannot iterate over an array with no axes")
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(_methods.function("any")(self == value))

    # Autograd.

    def attach_grad(self, grad_req: str = "write") -> None:  # type: ignore[override]
        """Makes this a variable, with a buffer of zeros for its gradient, and no history."""
        super().attach_grad(grad_req)

    def detach(self) -> "ndarray":
        """The same memory, as a constant to autograd."""
        return adopt(super().detach())

    @property
    def grad(self) -> "ndarray | Any":
        """The gradient buffer, or None if this is not a variable."""
        return adopt(super().grad)

    asscalar = _methods.refused("asscalar")
    tostype = _methods.refused("tostype")


_methods.add_methods(ndarray)
