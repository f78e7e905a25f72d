"""Helpers for splitting batches, clipping gradients and fetching files."""

from __future__ import annotations

import itertools
import math
import os
import shutil
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from .. import (
    _files,
    autograd,
    ndarray,  # noqa: F401 (as in MXNet)
)
from .. import ndarray as nd
from .._kinds import as_current, either_kind
from .._modes import is_np_shape
from ..context import Context
from ..ndarray import NDArray
from ..ndarray._dtypes import BFLOAT16
from ..ndarray.sparse import BaseSparseNDArray
from ._fetching.download import (  # noqa: F401
    _get_repo_file_url,
    _get_repo_url,
    check_sha1,
    download,
)

__all__ = [
    "HookHandle",
    "check_sha1",
    "clip_global_norm",
    "download",
    "replace_file",
    "shape_is_known",
    "split_and_load",
    "split_data",
]


@either_kind
def split_data(
    data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """Cuts `data` into slices. Unless `even_split`, the first ones may be longer by one."""
    if num_slice < 1:
        raise ValueError(f"num_slice must be at least 1, got {num_slice}")
    length, longer = divmod(data.shape[batch_axis], num_slice)
    if even_split and longer:
        raise ValueError(
            f"axis {batch_axis} of shape {data.shape} does not divide into {num_slice} equal "
            "slices; change the batch size, or pass even_split=False"
        )
    bounds = (i * length + min(i, longer) for i in range(num_slice + 1))
    if data.stype == "csr" and batch_axis in (0, -2):
        return [nd.slice(data, (begin,), (end,)) for begin, end in itertools.pairwise(bounds)]
    return [
        nd.slice_axis(data, axis=batch_axis, begin=begin, end=end)
        for begin, end in itertools.pairwise(bounds)
    ]


def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """Cuts `data` as `split_data` does, and puts one slice on each context."""
    if not isinstance(data, NDArray):
        data = as_current(nd.array(data, ctx=ctx_list[0]))
    count = len(ctx_list)
    slices = [data] if count == 1 else split_data(data, count, batch_axis, even_split)
    return [part.as_in_context(ctx) for part, ctx in zip(slices, ctx_list, strict=True)]


@either_kind
def clip_global_norm(
    arrays: Sequence[NDArray], max_norm: float, check_isfinite: bool = True
) -> Any:
    """Scales `arrays` in place so that their joint Euclidean norm is at most `max_norm`.

    Returns the norm from before. With `check_isfinite` that is a number, which has to be waited
    for, and a warning says if it is not finite; otherwise it is an array.
    """
    if not arrays:
        raise AssertionError("clip_global_norm needs at least one array")
    ctx = arrays[0].context
    dtype = np.result_type(np.float32, *(x.dtype for x in arrays if x.dtype is not BFLOAT16))
    with autograd.pause():
        stored = (x.data if isinstance(x, BaseSparseNDArray) else x for x in arrays)
        squares = (nd.sum(nd.square(values.astype(dtype, copy=False))) for values in stored)
        norm = nd.sqrt(nd.add_n(*(square.as_in_context(ctx) for square in squares)))
        scale = nd.clip(max_norm / (norm + 1e-8), 0, 1)
        for array in arrays:
            if array.stype == "default":
                array *= scale.as_in_context(array.context).astype(array.dtype, copy=False)
            else:
                array *= scale.asscalar()  # Only a product with a number stays sparse.
    if not check_isfinite:
        return norm
    value = norm.asscalar()
    if not math.isfinite(value):
        warnings.warn(f"the norm is {value}, so the clipped values mean nothing", stacklevel=2)
    return value


def shape_is_known(shape: Sequence[int] | None) -> bool:
    """Whether `shape` has axes and gives the size of each. With NumPy's shapes it needs none."""
    if is_np_shape():
        return shape is not None and all(size >= 0 for size in shape)
    return shape is not None and len(shape) > 0 and all(size > 0 for size in shape)


def replace_file(src: str | os.PathLike[str], dst: str | os.PathLike[str]) -> None:
    """Renames `src` to `dst` in one step, over any file that is there.

    To or from S3, it copies and then removes `src`.
    """
    source, target = _files.path_text(src), _files.path_text(dst)
    if not (_files.is_remote(source) or _files.is_remote(target)):
        os.replace(source, target)
    elif source != target:
        with _files.open_file(source) as old, _files.atomic_write(target) as new:
            shutil.copyfileobj(old, new)
        _files.remove(source)


class HookHandle:
    """Removes a hook on `detach`, or at the end of a `with` block."""

    def __init__(self) -> None:
        self._hooks: dict[int, Callable[..., Any]] | None = None
        self._key = 0

    def attach(self, hooks_dict: dict[int, Callable[..., Any]], hook: Callable[..., Any]) -> None:
        """Enters `hook` in a block's table of hooks."""
        if self._hooks is not None:
            raise AssertionError("this handle already holds a hook")
        self._hooks, self._key = hooks_dict, id(hook)
        hooks_dict[self._key] = hook

    def detach(self) -> None:
        """Removes the hook, if it is still there."""
        if self._hooks is not None:
            self._hooks.pop(self._key, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.detach()
