"""Sparse arrays, and the operators for them. Pickles name this module, so the classes stay here."""

import builtins  # The operators that this module offers hide `slice`, `sum` and others.
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import numpy.typing as npt

from .. import _core
from .._fronts import operators as _operators
from ..base import NotSupportedForSparseNDArray, integer_types, numeric_types
from . import _arithmetic, _creation, _dtypes, _indexing, _scipy
from ._calls import call
from ._index_arrays import checked_position
from ._index_order import sort_on_load
from ._sparse_creation import array, csr_matrix, empty, row_sparse_array, zeros  # noqa: F401
from .ndarray import NDArray

# `array`, `empty` and `zeros` are left out, as in MXNet: they would hide those of `mx.nd`.
__all__ = [
    "BaseSparseNDArray",
    "CSRNDArray",
    "RowSparseNDArray",
    "add",
    "csr_matrix",
    "divide",
    "multiply",
    "row_sparse_array",
    "sort_on_load",
    "subtract",
]

add, _add_in_place = _arithmetic.for_sparse(_arithmetic.add, "elemwise_add")
subtract, _subtract_in_place = _arithmetic.for_sparse(_arithmetic.subtract, "elemwise_sub")
multiply, _multiply_in_place = _arithmetic.for_sparse(_arithmetic.multiply, "elemwise_mul")
divide, _divide_in_place = _arithmetic.for_sparse(_arithmetic.divide, "elemwise_div")


def _is_everything(key: Any) -> bool:
    return isinstance(key, builtins.slice) and key.start is key.stop is key.step is None


class BaseSparseNDArray(NDArray):
    """An array that stores only some of its elements. The others are zero.

    `shape` and `size` count them all. Methods without a sparse form run on a dense copy.
    """

    @property
    def data(self) -> NDArray:
        """A copy of the stored values."""
        return self._copy_values()

    @property
    def indices(self) -> NDArray:
        """A copy of the stored values' columns or rows."""
        return self._copy_indices()

    def asnumpy(self) -> npt.NDArray[Any]:
        """Waits for the values, and returns a dense copy of them."""
        return self.detach().tostype("default").asnumpy()

    def check_format(self, full_check: bool = True) -> None:
        """Raises MXNetError if the array was made from indices that are not well formed.

        They were checked when they came in. `full_check` goes through them again.
        """
        (self._check_format if full_check else self.wait_to_read)()

    def __repr__(self) -> str:
        return f"\n{self._summary()}"

    def __reduce__(self) -> tuple[Any, ...]:
        cls = CSRNDArray if isinstance(self, CSRNDArray) else RowSparseNDArray
        return cls, (None,), self.__getstate__()

    def astype(self, dtype: Any, copy: bool = True) -> NDArray:
        """The values in another type. Without `copy`, the array itself if it has that type."""
        result = _creation.empty(self.shape, self.context, dtype, self.stype)
        return self if not copy and result.dtype == self.dtype else self.copyto(result)

    def reshape(self, *shape: Any, **kwargs: Any) -> NoReturn:
        """Refused, because it would be a view."""
        raise NotSupportedForSparseNDArray(self.reshape, None, *shape)

    def _reshaped(self, op_name: str, inplace: bool, **parameters: Any) -> NDArray:
        if inplace:
            raise NotSupportedForSparseNDArray(self.reshape, f"{op_name} with inplace=True")
        return call(op_name, self, **parameters)

    def __setitem__(self, key: Any, value: Any) -> None:
        """`x[:] = value` replaces the contents. No other part can be set."""
        if not _is_everything(key):
            error = ValueError if isinstance(key, builtins.slice) else TypeError
            raise error(f"a {self.stype} array can only be set whole, with x[:] = value")
        if value is not self:
            _indexing.write(self, key, value)

    __add__, __iadd__ = add, _add_in_place
    __sub__, __isub__ = subtract, _subtract_in_place
    __mul__, __imul__ = multiply, _multiply_in_place
    __truediv__ = __div__ = divide
    __itruediv__ = __idiv__ = _divide_in_place

    # MXNet's private names for the parts, which extensions use.

    _AUX_NAMES: tuple[str, ...] = ()

    @property
    def _num_aux(self) -> int:
        return len(self._AUX_NAMES)

    @property
    def _aux_types(self) -> list[type]:
        return [np.int64] * self._num_aux

    def _aux_type(self, i: int) -> type:
        return self._aux_types[i]

    def _aux_data(self, i: int) -> NDArray:
        return getattr(self, self._AUX_NAMES[i])

    def _data(self) -> NDArray:
        return self.data


class CSRNDArray(BaseSparseNDArray):
    """A matrix in compressed sparse rows. `csr_matrix` makes one."""

    _AUX_NAMES = ("indptr", "indices")

    @property
    def indptr(self) -> NDArray:
        """A copy of where each row begins among the stored values."""
        return self._copy_indptr()

    def asscipy(self) -> Any:
        """A copy as a `scipy.sparse.csr_matrix`. SciPy has no 16-bit floats, so they widen."""
        is_narrow = _dtypes.is_half(self.dtype)
        data = self.data.astype(np.float32) if is_narrow else self.data
        parts = data.asnumpy(), self.indices.asnumpy(), self.indptr.asnumpy()
        return _scipy.csr_matrix(parts, self.shape)

    def __getitem__(self, key: Any) -> NDArray:
        """A csr copy of a row or a run of rows, which keeps both axes. `x[:]` is the array."""
        if _is_everything(key):
            return self
        if isinstance(key, integer_types):
            begin = checked_position(key, 0, len(self))
            end = begin + 1
        elif isinstance(key, builtins.slice) and key.step in (None, 1):
            begin, end, _ = key.indices(len(self))
        else:
            raise ValueError(
                "a csr array can only be indexed with a row or a run of rows, as in x[2] or "
                "x[2:5]; nd.slice takes columns, and nd.take any rows"
            )
        return call("slice", self, begin=(begin,), end=(max(begin, end),))


class RowSparseNDArray(BaseSparseNDArray):
    """An array that stores some of its rows whole. `row_sparse_array` makes one."""

    _AUX_NAMES = ("indices",)

    def retain(self, *args: Any, **kwargs: Any) -> NDArray:
        """The operator `sparse.retain`, with this as its first input."""
        return call("_sparse_retain", self, *args, **kwargs)

    def __getitem__(self, key: Any) -> NDArray:
        """`x[:]` is the array. There is no other index."""
        if not _is_everything(key):
            raise ValueError(
                "a row_sparse array can only be indexed with [:]; retain keeps some of its rows"
            )
        return self

    def __iter__(self) -> Iterator[NDArray]:
        raise TypeError("cannot iterate over a row_sparse array; use its data and indices")

    def __setitem__(self, key: Any, value: Any) -> None:
        """`x[:] = value` replaces the contents. A number is stored in every row, even if 0."""
        if _is_everything(key) and isinstance(value, numeric_types):
            data = _creation.full(
                self.shape, _arithmetic.as_scalar(value), self.context, self.dtype
            )
            rows = _creation.arange(len(self), ctx=self.context, dtype=np.int64)
            call("_assemble_sparse", data, rows, shape=self.shape, stype=self.stype, out=self)
        else:
            super().__setitem__(key, value)


_core.set_array_class(RowSparseNDArray, 1)
_core.set_array_class(CSRNDArray, 2)
_operators.offer(__name__, "_sparse_")

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
