"""Joining, splitting and reordering, in NumPy's terms."""

from collections.abc import Sequence
from typing import Any

from ..base import integer_types
from ._calls import call
from ._creation import Array, as_shape


def concatenate(arrays: Sequence[Array], axis: int = 0, always_copy: bool = True) -> Array:
    """Joins arrays along an axis. Without `always_copy`, a single array is returned as it is."""
    if len(arrays) == 1 and not always_copy:
        return arrays[0]
    return call("Concat", *arrays, dim=axis)


def moveaxis(tensor: Array, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    """Moves axes to new places. The others keep their order."""
    rank = tensor.ndim
    given = as_shape(source), as_shape(destination)
    sources, places = ([axis % rank for axis in axes if -rank <= axis < rank] for axes in given)
    if len({len(given[0]), len(given[1]), len(set(sources)), len(set(places))}) != 1:
        raise ValueError(f"cannot move the axes {source} to {destination} among {rank} axes")
    moved = dict(zip(places, sources, strict=True))
    others = (axis for axis in range(rank) if axis not in sources)
    order = [moved[place] if place in moved else next(others) for place in range(rank)]
    return call("transpose", tensor, axes=order)


def split_v2(
    ary: Array, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False
) -> Any:
    """Splits an axis into a number of equal parts, or at the given indices."""
    options = {"axis": axis, "squeeze_axis": squeeze_axis}
    if not isinstance(indices_or_sections, integer_types):
        return call("_split_v2", ary, indices=(0, *indices_or_sections), **options)
    if indices_or_sections < 1 or ary.shape[axis] % indices_or_sections:
        raise ValueError(f"cannot split {ary.shape[axis]} into {indices_or_sections} equal parts")
    return call("_split_v2", ary, indices=(), sections=indices_or_sections, **options)
