"""Tensor-parallel slices: along which axis a weight is cut, and joining and cutting them."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .. import ndarray as nd
from ..ndarray import NDArray
from ._errors import CheckpointError


class Slicing(NamedTuple):
    """With `fused`, the axis holds that many matrices in a row, and a slice has part of each."""

    axis: int
    fused: int = 1


def _ending(pattern: str) -> re.Pattern[str]:
    """Matches the end of a name, whether dots, underscores or slashes join its parts."""
    return re.compile(rf"(^|[./_])({pattern.replace('.', '[./_]')})$")


# Megatron's and BLOOM's layers. A weight is (outputs, inputs), so a column-parallel layer is cut
# along axis 0 with its bias, and a row-parallel one along axis 1, with the bias whole on each rank.
_CONVENTIONS = {
    _ending("query_key_value.(weight|bias)"): Slicing(0, fused=3),
    _ending("attention.key_value.(weight|bias)"): Slicing(0, fused=2),
    _ending("(dense_h_to_4h|attention.query).(weight|bias)"): Slicing(0),
    _ending("(word_embeddings|word_embeddings_for_head|lm_head|output_layer).weight"): Slicing(0),
    _ending("(attention.dense|dense_4h_to_h).weight"): Slicing(1),
    _ending("(attention.dense|dense_4h_to_h).bias"): None,
    _ending("(layernorm|norm|ln_f).(weight|bias|gamma|beta)"): None,
    _ending("(position_embeddings|tokentype_embeddings).weight|rotary_emb.inv_freq"): None,
}


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatch.fnmatchcase(name, pattern)


def slicing_of(name: str, axes: Mapping[str, Slicing | None], version: float) -> Slicing | None:
    """How a weight is cut, or None if every rank has all of it."""
    if name in axes:
        return axes[name]
    for pattern, slicing in axes.items():
        if matches(name, pattern):
            return slicing
    for convention, slicing in _CONVENTIONS.items():
        if convention.search(name):
            # Version 0 has all queries, then all keys, then all values. Later ones go head by head.
            return slicing._replace(fused=1) if slicing and version > 0 else slicing
    raise CheckpointError(
        f'the axis along which {name!r} is sliced is unknown; state it as "axes": '
        f'{{"{name}": 0}}, with null in place of the axis if every rank has all of it'
    )


def _check(name: str, array: NDArray, slicing: Slicing, count: int) -> None:
    if array.stype != "default":
        raise CheckpointError(f"{name!r} is {array.stype}, and only dense weights can be sliced")
    if slicing.axis >= array.ndim:
        raise CheckpointError(f"{name!r} has the shape {array.shape}, so no axis {slicing.axis}")
    if array.shape[slicing.axis] % (parts := count * slicing.fused):
        raise CheckpointError(
            f"{name!r} has the shape {array.shape}, whose axis {slicing.axis} "
            f"does not divide into {parts}"
        )


def merge(name: str, slices: Sequence[NDArray], slicing: Slicing) -> NDArray:
    """The slices have one shape."""
    _check(name, slices[0], slicing, 1)
    matrices = [np.split(each.asnumpy(), slicing.fused, slicing.axis) for each in slices]
    in_order = [parts[matrix] for matrix in range(slicing.fused) for parts in matrices]
    return nd.from_numpy(np.concatenate(in_order, slicing.axis))


def split(name: str, array: NDArray, slicing: Slicing, index: int, count: int) -> NDArray:
    _check(name, array, slicing, count)
    parts = np.split(array.asnumpy(), slicing.fused * count, slicing.axis)
    return nd.from_numpy(np.concatenate(parts[index::count], slicing.axis))
