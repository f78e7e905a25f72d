"""Reading and writing parts of arrays, by NumPy's rules.

Integers, slices, `...` and None select a regular part. An index that also holds arrays selects
rows at any positions; it is checked at the call, so an NDArray in it is waited for.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._modes import is_np_shape
from ..base import integer_types, numeric_types
from ._arithmetic import as_scalar
from ._calls import call
from ._creation import Array, array, beside, full
from ._index_arrays import ARRAY_TYPES, Rows, checked_position, num_axes, select, to_host

_ALL = slice(None)


class _Selection(NamedTuple):
    ranges: list[range]  # The positions taken along each axis of the array.
    shape: tuple[int, ...]  # Of the result.

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(taken) for taken in self.ranges)

    def slice_parameters(self) -> dict[str, Any]:
        return {
            "begin": [taken.start for taken in self.ranges],
            # A range that runs down to 0 stops at -1, which as an index would mean the last.
            "end": [taken.stop if taken.stop >= 0 else None for taken in self.ranges],
            "step": [taken.step for taken in self.ranges],
        }

    def offset_in(self, shape: tuple[int, ...]) -> int | None:
        """Where the selection starts, if its elements lie one after another."""
        offset, stride, run = 0, 1, 1
        for size, taken in zip(reversed(shape), reversed(self.ranges), strict=True):
            if len(taken) > 1 and (taken.step != 1 or run != stride):
                return None
            offset += taken.start * stride
            run *= len(taken)
            stride *= size
        return offset


def resolve(key: Any, shape: tuple[int, ...]) -> _Selection | Rows:
    """What an index selects. A single element has no axes."""
    items = list(key) if isinstance(key, tuple) else [key]
    ellipses, pointwise, has_arrays = [], [], False
    for place, item in enumerate(items):
        if item is Ellipsis:
            ellipses.append(place)
        elif item is not None and not isinstance(item, slice):
            pointwise.append(place)
            if isinstance(item, ARRAY_TYPES):
                items[place] = to_host(item)
                has_arrays = has_arrays or isinstance(items[place], np.ndarray)
            elif not isinstance(item, integer_types):
                raise ValueError(
                    f"cannot index with {type(item).__name__}; "
                    "expected integers, slices, arrays, ... or None"
                )
    num_indices = sum(map(num_axes, items))
    if len(ellipses) > 1:
        raise IndexError("an index can hold only one ellipsis")
    if num_indices > len(shape):
        raise IndexError(f"too many indices ({num_indices}) for an array of shape {shape}")
    gap = ellipses[0] if ellipses else len(items)
    items[gap : gap + 1] = [_ALL] * (len(shape) - num_indices)
    if has_arrays:
        return select(items, shape, are_adjacent=pointwise[-1] - pointwise[0] < len(pointwise))
    return _select_regular(items, shape)


def _select_regular(items: list[Any], shape: tuple[int, ...]) -> _Selection:
    ranges: list[range] = []
    result: list[int] = []
    for item in items:
        axis = len(ranges)
        if item is None:
            result.append(1)
        elif isinstance(item, slice):
            ranges.append(range(shape[axis])[item])
            result.append(len(ranges[-1]))
        else:
            start = checked_position(item, axis, shape[axis])
            ranges.append(range(start, start + 1))
    return _Selection(ranges, tuple(result))


def _select(key: Any, shape: tuple[int, ...]) -> _Selection | Rows:
    """As `mx.nd` has it, where a single element has the shape (1,), unless shapes are NumPy's."""
    if not shape and isinstance(key, slice) and key == slice(None):
        key = ...  # `x[:] = value` is how optimizers write, also to a scalar parameter.
    selection = resolve(key, shape)
    if selection.shape or not shape or is_np_shape():
        return selection
    return selection._replace(shape=(1,))


def read(source: Array, key: Any) -> Array:
    """A view if the elements lie one after another, and otherwise a copy."""
    shape = source.shape
    # What data sets do for every sample.
    if type(key) is int and shape and not _core.should_record(source):
        row = shape[1:] or (() if is_np_shape() else (1,))
        return source._part(checked_position(key, 0, shape[0]) * math.prod(row), row)
    return read_selected(source, _select(key, shape))


def read_selected(source: Array, selection: _Selection | Rows) -> Array:
    shape = source.shape
    if 0 in selection.shape:
        nothing = call("slice", source._view((source.size,)), begin=(0,), end=(0,))
        return nothing._view(selection.shape)
    if isinstance(selection, Rows):
        positions = array(selection.positions, source.context, np.int64)
        return call("take", source._view(selection.matrix), positions)._view(selection.shape)
    offset = selection.offset_in(shape)
    if offset is not None and selection.sizes == shape:
        return source if selection.shape == shape else source._view(selection.shape)
    if offset is not None and not _core.should_record(source):
        return source._part(offset, selection.shape)
    return call("slice", source, **selection.slice_parameters())._view(selection.shape)


def _fitted(value: Array, shape: tuple[int, ...]) -> Array:
    """`value` broadcast to `shape`. As in NumPy, it may have extra leading axes of size 1."""
    given = value.shape
    if given == shape:
        return value
    padded = (1,) * (len(shape) - len(given)) + given
    extra = len(padded) - len(shape)
    sizes = zip(padded, (1,) * extra + shape, strict=True)
    if any(size not in (1, wanted) for size, wanted in sizes):
        raise ValueError(f"cannot assign an array of shape {given} to a part of shape {shape}")
    value = value._view(padded[extra:])
    return value if value.shape == shape or 0 in shape else call("broadcast_to", value, shape=shape)


def _operand(value: Array, target: Array) -> Array:
    """`value` on the target's device, and in its dtype."""
    if value._context_codes != target._context_codes:
        value = beside(value, target)
    return value if value._dtype_code == target._dtype_code else value.astype(target.dtype)


def _write_rows(target: Array, rows: Rows, value: Any, is_recorded: bool) -> None:
    context, positions = target.context, rows.positions
    block = (len(positions), rows.matrix[1])
    if isinstance(value, numeric_types):
        value = full(block, as_scalar(value), context, target.dtype)
    value = _operand(value, target)._view(block)
    if is_recorded:  # Of several values for one row only the last stays, and has a gradient.
        positions, from_end = np.unique(positions[::-1], return_index=True)
        value = call("take", value, array(block[0] - 1 - from_end, context, np.int64))
    matrix = target._view(rows.matrix)
    operands = (matrix, value, array(positions[np.newaxis], context, np.int64))
    if is_recorded:
        updated = call("_scatter_set_nd", *operands, shape=rows.matrix)
        call("_copyto", updated._view(target.shape), out=target)
    else:
        call("_scatter_set_nd", *operands, shape=rows.matrix, out=matrix)


def write(target: Array, key: Any, value: Any) -> None:
    """Sets a part to a number, or to values that broadcast to its shape."""
    write_selected(target, _select(key, target.shape), value)


def write_selected(target: Array, selection: _Selection | Rows, value: Any) -> None:
    shape = target.shape
    is_number = isinstance(value, numeric_types)
    if not is_number:
        if not isinstance(value, _core.Array):
            value = array(value, target.context, target.dtype)
        elif value.shape != selection.shape:
            value = beside(value, target)  # Before broadcasting makes it larger.
        if value.stype != "default" and not value.shape == selection.shape == shape:
            value = value.tostype("default")
        value = _fitted(value, selection.shape)
    if 0 in selection.shape:
        return

    # The tape would not see a write to a view as one to its array.
    is_recorded = _core.should_record(target) or (not is_number and _core.should_record(value))
    if isinstance(selection, Rows):
        _write_rows(target, selection, value, is_recorded)
        return
    offset = selection.offset_in(shape)
    is_whole = offset is not None and selection.sizes == shape
    if is_whole or (offset is not None and not is_recorded):
        part = target if is_whole else target._part(offset, selection.shape)
        if is_number:
            full(part.shape, value, out=part)
        else:
            call("_copyto", value if value.shape == part.shape else value._view(shape), out=part)
    elif is_number:
        scalar = as_scalar(value)
        parameters = selection.slice_parameters()
        call("_slice_assign_scalar", target, scalar=scalar, out=target, **parameters)
    else:
        value = _operand(value, target)._view(selection.sizes)
        call("_slice_assign", target, value, out=target, **selection.slice_parameters())
