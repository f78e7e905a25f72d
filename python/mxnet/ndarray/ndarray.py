"""The class NDArray. Pickles name this module, so the class stays here."""

import ctypes
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from .. import _core
from .._fronts.methods import add_operator_methods
from ..base import _handle_to, _HandleProperty
from ..context import Context
from . import _arithmetic, _creation, _dtypes, _exchange, _handles, _indexing
from ._calls import call, view
from ._index_order import index_order


def waitall() -> None:
    """Waits for all work, and raises the error of any that failed unseen."""
    _core.wait_all()


class NDArray(_core.Array):  # type: ignore[misc]
    """A dense array. Operators on it return at once, and reading its values waits for them."""

    __slots__ = ()
    __array_priority__ = 1000.0  # So that NumPy leaves `np.float32(2) * array` to us.
    _package = "mxnet.ndarray"
    writable = True

    def __new__(cls, handle: Any = None, writable: Any = True, *args: Any, **kwargs: Any) -> Self:
        if isinstance(handle, ctypes.c_void_p):
            return _handles.array_from(handle, cls, writable)
        return super().__new__(cls)

    def __init__(self, handle: ctypes.c_void_p | None, writable: bool = True) -> None:
        """Takes over a handle of the C API. Make other arrays with `mx.nd.array` and the like.

        The handle stays valid while the array lives, and is freed with it. That of another Python
        array gives one with the same memory. Without `writable`, the array and its views refuse
        assignments such as `x[0] = 1` and `x += 1`. None gives an array without values.
        """
        if not isinstance(handle, ctypes.c_void_p | None):
            raise TypeError("make an NDArray with mx.nd.array(), mx.nd.zeros() or the like")
        _handles.finish(self, handle, writable)

    @_HandleProperty
    def handle(self) -> ctypes.c_void_p:
        """The array as the C API takes it. It stays the array's own, so do not free it."""
        return _handle_to(self, _core.address_of_array(self))

    @property
    def dtype(self) -> Any:
        """The element type, such as `numpy.float32`."""
        return _dtypes.BY_CODE[self._dtype_code]

    @property
    def context(self) -> Context:
        """The device that holds the values."""
        context = object.__new__(Context)  # The codes need none of the constructor's checks.
        context.device_typeid, context.device_id = self._context_codes
        return context

    ctx = context

    # Values.

    def asnumpy(self) -> npt.NDArray[Any]:
        """Waits for the values, and returns a copy of them."""
        try:
            values = np.empty(self.shape, self.dtype)
        except MemoryError:  # NumPy cannot ask the pool to make room.
            _core.release_cached_memory()
            values = np.empty(self.shape, self.dtype)
        self._read_into(values)
        return values

    def asscalar(self) -> Any:
        """The only element, as a NumPy scalar. That of a bfloat16 array is a float32."""
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} is not a scalar")
        return _dtypes.as_numbers(self.asnumpy()).flat[0]

    def __bool__(self) -> bool:
        if self.size > 1:
            raise ValueError(f"an array of shape {self.shape} is neither true nor false")
        return self.size == 1 and bool(self.asscalar())

    __nonzero__ = __bool__

    def __repr__(self) -> str:
        shown = self.astype(np.float32) if self.dtype is _dtypes.BFLOAT16 else self
        return f"\n{shown.asnumpy()}\n{self._summary()}"

    def _summary(self) -> str:
        sizes = "x".join(map(str, self.shape))
        return f"<{type(self).__name__} {sizes} @{self.context}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return NDArray, (None,), self.__getstate__()

    def __getstate__(self) -> dict[str, bytearray | None]:
        return {"handle": self._encode() if self._has_values else None}

    def __setstate__(self, state: dict[str, bytearray | None]) -> None:
        if state["handle"] is not None:
            self._decode(state["handle"], index_order.get())

    # Other libraries.

    __array__ = _exchange.to_numpy
    __dlpack__ = _exchange.export
    __dlpack_device__ = _exchange.device_of

    def to_dlpack_for_read(self) -> Any:
        """The function `mx.nd.to_dlpack_for_read`, of this array."""
        return _exchange.to_dlpack_for_read(self)

    def to_dlpack_for_write(self) -> Any:
        """The function `mx.nd.to_dlpack_for_write`, of this array."""
        return _exchange.to_dlpack_for_write(self)

    # Copies.

    def copy(self) -> "NDArray":
        """A copy in the same context."""
        return call("_copyto", self)

    def __deepcopy__(self, memo: object = None) -> "NDArray":
        return self.detach().copy()

    __copy__ = __deepcopy__

    def copyto(self, other: "NDArray | Context") -> "NDArray":
        """Copies the values into another array, or into a new one in a context, and returns it."""
        if isinstance(other, Context):
            other = _creation.empty(self.shape, other, self.dtype, self.stype)
        elif not isinstance(other, NDArray):
            raise TypeError(f"cannot copy to {type(other).__name__}; expected NDArray or Context")
        return call("_copyto", self, out=other)

    def as_in_context(self, context: Context) -> "NDArray":
        """The array itself if it is in `context`, and otherwise a copy there."""
        return self if self.context == context else self.copyto(context)

    def astype(self, dtype: Any, copy: bool = True) -> "NDArray":
        """The values in another type. Without `copy`, the array itself if it has that type."""
        dtype = np.float32 if dtype is None else dtype
        if not copy and _core.dtype_code(dtype) == self._dtype_code:
            return self
        return call("Cast", self, dtype=dtype)

    def tostype(self, stype: str) -> "NDArray":
        """A copy in a storage type: `default`, `row_sparse` or `csr`."""
        return call("cast_storage", self, stype=stype)

    def as_nd_ndarray(self) -> "NDArray":
        """The array itself, which already has the semantics of `mx.nd`."""
        return self

    def as_np_ndarray(self) -> Any:
        """The same memory and history, with the semantics of `mx.np`."""
        from ..numpy._array import adopt

        if self.stype != "default":
            raise ValueError(f"a {self.stype} array has no form in mx.np; use tostype('default')")
        return adopt(self._alias())

    # Shapes.

    def reshape(self, *sizes: Any, shape: Any = None, reverse: bool = False) -> "NDArray":
        """A view in another shape, which may use the special codes of the operator `reshape`."""
        if sizes and shape is not None:
            raise TypeError("reshape got its shape twice")
        if shape is None:
            if not sizes:
                raise TypeError("reshape needs a shape")
            shape = sizes[0] if len(sizes) == 1 else sizes
        return view("Reshape", self, shape=_creation.as_shape(shape), reverse=reverse)

    def flatten(self, inplace: bool = False) -> "NDArray":
        """Joins all axes but the first: in a copy, or with `inplace` in a view."""
        return self._reshaped("Flatten", inplace)

    def expand_dims(self, axis: int, inplace: bool = False) -> "NDArray":
        """Adds an axis of size 1: in a copy, or with `inplace` in a view."""
        return self._reshaped("expand_dims", inplace, axis=axis)

    def squeeze(self, axis: Any = None, inplace: bool = False) -> "NDArray":
        """Drops axes of size 1: in a copy, or with `inplace` in a view."""
        return self._reshaped("squeeze", inplace, axis=axis)

    def _reshaped(self, op_name: str, inplace: bool, **parameters: Any) -> "NDArray":
        return (view if inplace else call)(op_name, self, **parameters)

    def broadcast_to(self, shape: tuple[int, ...]) -> "NDArray":
        """Repeats axes of size 1, and adds leading ones. A size of 0 keeps the array's own."""
        shape = tuple(shape)
        padded = (1,) * (len(shape) - self.ndim) + self.shape
        if len(padded) != len(shape) or any(
            size != 1 and wanted not in (0, size)
            for size, wanted in zip(padded, shape, strict=True)
        ):
            raise ValueError(f"cannot broadcast an array of shape {self.shape} to {shape}")
        return call("broadcast_to", self._view(padded), shape=shape)

    def broadcast_like(self, other: "NDArray") -> "NDArray":
        """As `broadcast_to`, with the shape of another array."""
        return self.broadcast_to(other.shape)

    def diag(self, k: int = 0, **kwargs: Any) -> "NDArray":
        """The operator `diag`, with this as its input."""
        return call("diag", self, k, **kwargs)

    @property
    def T(self) -> "NDArray":
        """A copy with the axes in reverse order, or the array itself if it has only one."""
        return call("transpose", self) if self.ndim > 1 else self

    # Indexing.

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["NDArray"]:
        return (self[index] for index in range(len(self)))

    __getitem__ = _indexing.read
    __setitem__ = _indexing.write

    def slice_assign(self, rhs: "NDArray", begin: Any, end: Any, step: Any) -> "NDArray":
        """Sets the part that the operator `slice` would take to `rhs`, and returns the array."""
        return call("_slice_assign", self, rhs, begin=begin, end=end, step=step, out=self)

    def slice_assign_scalar(self, value: float, begin: Any, end: Any, step: Any) -> "NDArray":
        """As `slice_assign`, with one number throughout."""
        return call(
            "_slice_assign_scalar", self, scalar=value, begin=begin, end=end, step=step, out=self
        )

    # Autograd.

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Makes this a variable, with a buffer of zeros for its gradient, and no history.

        The buffer has the array's own storage type, unless `stype` names another.
        """
        stype = self.stype if stype is None else stype
        buffer = _creation.zeros(self.shape, self.context, self.dtype, stype)
        _core.mark_variable(self, buffer, grad_req)

    @property
    def grad(self) -> "NDArray | Any":  # With None here, checkers would refuse `x.grad.sum()`.
        """The gradient buffer, or None if this is not a variable."""
        return _core.grad_of(self)

    @property
    def _fresh_grad(self) -> bool:
        """Whether a backward pass has reached this variable since the flag was last cleared."""
        return _core.has_fresh_grad(self)

    @_fresh_grad.setter
    def _fresh_grad(self, is_fresh: bool) -> None:
        _core.set_fresh_grad(self, bool(is_fresh))

    def backward(
        self, out_grad: "NDArray | None" = None, retain_graph: bool = False, train_mode: bool = True
    ) -> None:
        """Fills the gradient buffers of the variables that this array was computed from."""
        _core.backward([self], [out_grad], bool(retain_graph), bool(train_mode))

    # Arithmetic.

    def __neg__(self) -> "NDArray":
        return call("negative", self)

    def __abs__(self) -> "NDArray":
        return call("abs", self)

    __add__ = __radd__ = _arithmetic.method(_arithmetic.add)
    __sub__ = _arithmetic.method(_arithmetic.subtract)
    __mul__ = __rmul__ = _arithmetic.method(_arithmetic.multiply)
    __truediv__ = __div__ = _arithmetic.method(_arithmetic.divide)
    __mod__ = _arithmetic.method(_arithmetic.modulo)
    __pow__ = _arithmetic.method(_arithmetic.power)
    __rsub__ = _arithmetic.reflected(_arithmetic.subtract)
    __rtruediv__ = __rdiv__ = _arithmetic.reflected(_arithmetic.divide)
    __rmod__ = _arithmetic.reflected(_arithmetic.modulo)
    __rpow__ = _arithmetic.reflected(_arithmetic.power)
    __iadd__ = _arithmetic.in_place(_arithmetic.add)
    __isub__ = _arithmetic.in_place(_arithmetic.subtract)
    __imul__ = _arithmetic.in_place(_arithmetic.multiply)
    __itruediv__ = __idiv__ = _arithmetic.in_place(_arithmetic.divide)
    __imod__ = _arithmetic.in_place(_arithmetic.modulo)
    __eq__ = _arithmetic.method(_arithmetic.equal)
    __ne__ = _arithmetic.method(_arithmetic.not_equal)
    __gt__ = _arithmetic.method(_arithmetic.greater)
    __ge__ = _arithmetic.method(_arithmetic.greater_equal)
    __lt__ = _arithmetic.method(_arithmetic.lesser)
    __le__ = _arithmetic.method(_arithmetic.lesser_equal)
    __hash__ = object.__hash__


add_operator_methods(NDArray)
_core.set_array_class(NDArray, 0)
