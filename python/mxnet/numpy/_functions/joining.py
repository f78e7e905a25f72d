"""Joining arrays, whose dtypes are promoted, and splitting them into copies."""

from typing import Any

import numpy as onp

from .._array import ndarray
from .._calls import Tensor, call
from ._arguments import as_tensor, as_tensors, integers, listed

__all__ = [
    "append",
    "array_split",
    "column_stack",
    "concatenate",
    "dsplit",
    "dstack",
    "hsplit",
    "hstack",
    "row_stack",
    "split",
    "stack",
    "vsplit",
    "vstack",
]


def _join(name: str, arrays: Any, **params: Any) -> Tensor:
    return call(f"_npi_{name}", *as_tensors(name, arrays), **params)


def concatenate(seq: Any, axis: int | None = 0, out: Tensor = None) -> Tensor:
    """Joins arrays along an axis that they have. None flattens them first."""
    return _join("concatenate", seq, axis=axis, out=out)


def append(arr: Tensor, values: Any, axis: int | None = None) -> Tensor:
    """`arr` followed by `values` along an axis. None flattens both first."""
    return concatenate((arr, values), axis)


def stack(arrays: Any, axis: int = 0, out: Tensor = None) -> Tensor:
    """Joins arrays of one shape along a new axis."""
    return _join("stack", arrays, axis=axis, out=out)


def vstack(arrays: Any, out: Tensor = None) -> Tensor:
    """Joins arrays along their first axis. A vector counts as a row."""
    return _join("vstack", arrays, out=out)


def row_stack(arrays: Any) -> Tensor:
    """Another name for `vstack`."""
    return vstack(arrays)


def hstack(arrays: Any) -> Tensor:
    """Joins arrays along their second axis, and vectors end to end."""
    return _join("hstack", arrays)


def dstack(arrays: Any) -> Tensor:
    """Joins arrays along the third axis that `atleast_3d` gives them."""
    return _join("dstack", arrays)


def column_stack(tup: Any) -> Tensor:
    """Joins arrays along their second axis. A vector counts as a column."""
    return _join("column_stack", tup)


def _split(op_name: str, ary: Tensor, cuts: Any, axis: int, evenly: bool = True) -> list[Tensor]:
    if onp.ndim(cuts.tolist() if isinstance(cuts, ndarray) else cuts):
        starts, sections = (0, *integers(cuts)), 0
    else:
        starts, (sections,) = (), integers(cuts)
        if sections <= 0:
            raise ValueError(f"cannot split an array into {sections} parts")
        if evenly and isinstance(ary, ndarray) and -ary.ndim <= axis < ary.ndim:
            size = ary.shape[axis]
            if size % sections:
                raise ValueError(
                    f"an axis of size {size} does not split into {sections} equal parts"
                )
    return listed(call(op_name, ary, indices=starts, axis=axis, sections=sections))


def _with_axes(name: str, ary: Any, least: int) -> Tensor:
    ary = as_tensor(ary)
    if isinstance(ary, ndarray) and ary.ndim < least:
        raise ValueError(f"{name}: the array has shape {ary.shape}; expected {least} or more axes")
    return ary


def split(ary: Tensor, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """A number of equal parts along an axis, or the parts between given positions."""
    return _split("_npi_split", as_tensor(ary), indices_or_sections, axis)


def array_split(ary: Tensor, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """As `split`, but the first parts may be longer by one than the rest."""
    return _split("_npi_split", as_tensor(ary), indices_or_sections, axis, evenly=False)


def vsplit(ary: Tensor, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the first of two or more axes."""
    return split(_with_axes("vsplit", ary, 2), indices_or_sections)


def hsplit(ary: Tensor, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the second axis, or along a vector's only one."""
    ary = _with_axes("hsplit", ary, 1)
    axis = 0 if isinstance(ary, ndarray) and ary.ndim == 1 else 1
    return _split("_npi_hsplit", ary, indices_or_sections, axis)


def dsplit(ary: Tensor, indices_or_sections: Any) -> list[Tensor]:
    """`split` along the third axis."""
    return _split("_npi_dsplit", _with_axes("dsplit", ary, 3), indices_or_sections, 2)
