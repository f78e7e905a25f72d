"""Bringing the ranks' results together, and dividing work among them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import autograd
from .. import distributed as dist
from .. import ndarray as nd
from .._kinds import either_kind
from ..ndarray import NDArray
from ..ndarray._dtypes import dtype_name
from ._nested import concatenate, leaves, map_leaves


def _dense(leaf: Any, method: str) -> NDArray:
    if not isinstance(leaf, NDArray):
        raise TypeError(
            f"{method} takes NDArrays, alone or in lists, tuples and dicts, but got a "
            f"{type(leaf).__name__}; gather_for_metrics takes any object"
        )
    return leaf if leaf.stype == "default" else leaf.tostype("default")


def _as_rows(array: NDArray) -> NDArray:
    return array if array.ndim else array.reshape((1,))


@either_kind
def gather(value: Any) -> Any:
    with autograd.pause():
        return map_leaves(
            lambda leaf: concatenate(dist.all_gather(_as_rows(_dense(leaf, "gather")))), value
        )


class _Outline(NamedTuple):
    """Goes to the other ranks ahead of an array, whose length they cannot know."""

    shape: tuple[int, ...]
    dtype: str


@either_kind
def gather_rows(value: Any, keep: int | None) -> Any:
    """As `gather`, for any leaves of any lengths. Only the first `keep` rows of each are kept."""

    def as_rows(leaf: Any) -> Any:
        if isinstance(leaf, NDArray):
            return _as_rows(_dense(leaf, "gather_for_metrics"))
        if isinstance(leaf, np.ndarray):
            return np.atleast_1d(leaf)
        return leaf if isinstance(leaf, list) else [leaf]

    with autograd.pause():
        own = [as_rows(leaf) for leaf in leaves(value)]
        sent = [
            _Outline(x.shape, dtype_name(x.dtype)) if isinstance(x, NDArray) else x for x in own
        ]
        layout = map_leaves(lambda leaf: type(as_rows(leaf)).__name__, value)
        everyones = dist.all_gather_object((repr(layout), sent), "gather_for_metrics")
        for rank, (other, _) in enumerate(everyones):
            if other != everyones[0][0]:
                raise ValueError(
                    f"gather_for_metrics got {everyones[0][0]} on rank 0, "
                    f"but {other} on rank {rank}"
                )
        joined = (
            _gather_ragged(leaf, parts) if isinstance(leaf, NDArray) else concatenate(parts)
            for leaf, *parts in zip(own, *(theirs for _, theirs in everyones), strict=True)
        )
        kept = iter([rows if keep is None or len(rows) <= keep else rows[:keep] for rows in joined])
    return map_leaves(lambda _: next(kept), value)


def _gather_ragged(array: NDArray, outlines: list[_Outline]) -> NDArray:
    if len({(outline.shape[1:], outline.dtype) for outline in outlines}) > 1:
        listed = ", ".join(f"{outline.dtype} {outline.shape}" for outline in outlines)
        raise ValueError(
            f"the ranks' arrays are {listed}, and may differ only in length; "
            "pad_across_processes evens out another axis"
        )
    lengths = [outline.shape[0] for outline in outlines]
    if not any(lengths):
        return array.copy()
    parts = dist.all_gather(_padded(array, 0, max(lengths), 0, False))
    return concatenate([part[:n] for part, n in zip(parts, lengths, strict=True) if n])


def _padded(array: NDArray, axis: int, size: int, filler: float, first: bool) -> NDArray:
    shape = list(array.shape)
    shape[axis] = size - shape[axis]
    if shape[axis] == 0:
        return array
    padding = nd.full(tuple(shape), filler, array.context, array.dtype)
    if array.size == 0:
        return padding
    return nd.concat(*((padding, array) if first else (array, padding)), dim=axis)


@either_kind
def pad_across_processes(value: Any, dim: int, pad_index: float, pad_first: bool) -> Any:
    def pad(leaf: Any) -> NDArray:
        array = _dense(leaf, "pad_across_processes")
        if not -array.ndim <= dim < array.ndim:
            return array  # Such as the labels beside padded sequences.
        sizes = dist.all_gather_object(array.shape[dim], "pad_across_processes")
        return _padded(array, dim % array.ndim, max(sizes), pad_index, pad_first)

    with autograd.pause():
        return map_leaves(pad, value)


@either_kind
def reduce(value: Any, reduction: str, scale: float) -> Any:
    if reduction not in ("sum", "mean", "max", "min"):
        raise ValueError(f"reduction is {reduction!r}; expected 'sum', 'mean', 'max' or 'min'")
    divisor = dist.size() if reduction == "mean" else 1

    def combine(leaf: Any) -> NDArray:
        array = _dense(leaf, "reduce")
        if np.dtype(array.dtype).kind in "biu" and (reduction == "mean" or scale != 1):
            array = array.astype("float64")
        result = nd.empty(array.shape, array.context, array.dtype)
        dist.all_reduce(array, "sum" if reduction == "mean" else reduction, out=result)
        return result if scale == divisor else result * scale / divisor

    with autograd.pause():
        return map_leaves(combine, value)


@either_kind
def own_share(inputs: Any, apply_padding: bool) -> Any:
    """This rank's run of a sequence, an array, or each value of a dict of those."""
    if isinstance(inputs, Mapping):
        if len(lengths := {len(value) for value in inputs.values()}) > 1:
            raise ValueError(f"the dict's values must have one length, got {sorted(lengths)}")
        return {key: own_share(value, apply_padding) for key, value in inputs.items()}
    each, extra = divmod(len(inputs), dist.size())
    start = dist.rank() * each + min(dist.rank(), extra)
    stop = start + each + (dist.rank() < extra)
    if not apply_padding or not extra or dist.rank() < extra:
        if isinstance(inputs, NDArray) and start == stop:
            return nd.empty((0, *inputs.shape[1:]), inputs.context, inputs.dtype)
        return inputs[start:stop]
    last = inputs[len(inputs) - 1 :]
    if start == stop:
        return last
    joined = concatenate([inputs[start:stop], last])
    return tuple(joined) if isinstance(inputs, tuple) else joined
