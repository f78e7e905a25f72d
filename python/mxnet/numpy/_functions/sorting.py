"""Sorting and searching. Every sort is stable, and puts NaN last."""

from typing import Any

from .._array import ndarray
from .._calls import Tensor, call

__all__ = ["argsort", "nonzero", "sort", "unique"]

# A stable sort is a right answer for each.
_KINDS = (None, "quicksort", "mergesort", "heapsort", "stable")


def _check_order(name: str, kind: str | None, order: Any) -> None:
    if kind not in _KINDS:
        raise ValueError(f"{name}: kind is {kind!r}; expected one of {_KINDS}")
    if order is not None:
        raise NotImplementedError(f"{name}: order names fields, which these arrays do not have")


def sort(a: Tensor, axis: int | None = -1, kind: str | None = None, order: Any = None) -> Tensor:
    """The elements in rising order along an axis, or flattened."""
    _check_order("sort", kind, order)
    return call("_npi_sort", a, axis=axis, is_ascend=True)


def argsort(a: Tensor, axis: int | None = -1, kind: str | None = None, order: Any = None) -> Tensor:
    """The int64 positions that would sort an axis, or the flattened array."""
    _check_order("argsort", kind, order)
    return call("_npi_argsort", a, axis=axis, is_ascend=True, dtype="int64")


def unique(
    ar: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Any:
    """The distinct elements in order, or the distinct slices along `axis`. It waits for `ar`.

    On request there follow the first place of each, the indices that rebuild `ar` from them, and
    how often each comes.
    """
    results = call(
        "_npi_unique",
        ar,
        return_index=return_index,
        return_inverse=return_inverse,
        return_counts=return_counts,
        axis=axis,
    )
    return tuple(results) if return_index or return_inverse or return_counts else results


def nonzero(a: Tensor) -> tuple[Tensor, ...]:
    """For each axis, the indices of the nonzero elements. It waits for `a`."""
    rows = call("_npx_nonzero", a)
    if not isinstance(rows, ndarray):
        raise TypeError("nonzero: a symbol's number of axes is not known; use npx.nonzero")
    return tuple(rows.T)
