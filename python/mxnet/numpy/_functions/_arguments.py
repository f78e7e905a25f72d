"""Reading the arguments of the functions that make and rearrange arrays."""

import operator
from typing import Any

import numpy as onp

from ...ndarray import NDArray
from ...symbol import Symbol
from .._array import ndarray
from .._calls import Tensor, call, for_symbols, makes_symbols
from .._conversion import array


def integers(values: Any) -> tuple[int, ...]:
    """Sizes, axes or counts, which come as one integer or as a sequence."""
    if isinstance(values, int):
        return (int(values),)
    if isinstance(values, ndarray | onp.ndarray):
        values = values.tolist()
    return tuple(map(operator.index, values if onp.iterable(values) else (values,)))


def require_row_major(name: str, order: str) -> None:
    """Refuses another layout in memory, which no array has."""
    if order != "C":
        raise NotImplementedError(f"{name}: order is {order!r}; only 'C' is supported")


def made_beside(other: Tensor, op_name: str, **params: Any) -> Tensor:
    """Calls an operator that has no inputs, for a result of the kind and context of `other`."""
    if isinstance(other, Symbol):
        return for_symbols(call)(op_name, **params)
    return call(op_name, ctx=other.ctx, **params)


def as_tensor(value: Any, beside: Tensor = None, dtype: Any = None) -> Tensor:
    """Makes a constant of a number, a list or a NumPy array, to be used with `beside`."""
    if isinstance(value, NDArray | Symbol):
        return value
    if isinstance(beside, Symbol) if beside is not None else makes_symbols():
        return _constant_symbol(array(value, dtype).asnumpy())
    return array(value, dtype, getattr(beside, "ctx", None))


@for_symbols
def _constant_symbol(values: Any) -> Tensor:
    if values.size == 0:
        return call("_npi_zeros", shape=values.shape, dtype=values.dtype)
    items = [call("_npi_full", shape=(1,), value=v, dtype=values.dtype) for v in values.flat]
    return call("_np_reshape", call("_npi_concatenate", *items), newshape=values.shape)


def as_tensors(name: str, values: Any) -> list[Tensor]:
    """The items of a sequence, or the rows of an array."""
    if isinstance(values, Symbol):
        raise TypeError(f"{name}: got one symbol; expected a sequence of them")
    items = list(values)
    if not items:
        raise ValueError(f"{name}: got no arrays; expected at least one")
    first = next((item for item in items if isinstance(item, NDArray | Symbol)), None)
    return [as_tensor(item, first) for item in items]


def as_indices(value: Any, beside: Tensor = None) -> Tensor:
    """As `as_tensor`, but Python's integers and bools stay what they are."""
    if isinstance(value, NDArray | Symbol):
        return value
    values = onp.asarray(value)
    if values.size and values.dtype.kind not in "biu":
        raise TypeError(f"got indices of type {values.dtype}; expected integers")
    return as_tensor(values, beside, "bool" if values.dtype.kind == "b" else "int64")


def listed(results: Any) -> list[Tensor]:
    """The outputs of a call, however many it has."""
    if isinstance(results, Symbol):
        return [output.as_np_ndarray() for output in Symbol(results._graph)]
    return results if isinstance(results, list) else [results]
