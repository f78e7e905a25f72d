"""Pooling. The usual forms are one `Pooling`; the others pad first, or join strided slices."""

from __future__ import annotations

import functools
import itertools
from typing import Any

import numpy as np

from ....symbol import Symbol
from ..formulas import (
    add,
    count,
    divide,
    known,
    multiply,
    narrowed,
    padded,
    where,
    widened,
    working_dtype,
)
from ..node import Node, Results, translates
from ..sizes import Size, call, minimum, product
from ..values import Value, expand, full, view
from ..windows import WindowAxis, auto_pad_of, windows


def _count_windows(axis: WindowAxis, after: Size, rounds_up: bool) -> Size:
    slack = axis.size + axis.before + after - axis.extent
    return (slack + (axis.stride - 1) * rounds_up) // axis.stride + 1


class _Pooling:
    def __init__(self, node: Node) -> None:
        self.data = node.inputs[0]
        self.axes = windows(node, self.data.shape[2:], node.attr("kernel_shape"))
        self.rounds_up = bool(node.attr("ceil_mode")) and not auto_pad_of(node).startswith("SAME")
        self.sizes = [self._size(axis) for axis in self.axes]
        self._is_dense = len(self.axes) <= 3 and all(axis.dilation == 1 for axis in self.axes)

    def _size(self, axis: WindowAxis) -> Size:
        size = _count_windows(axis, axis.after, self.rounds_up)
        if isinstance(size, int) and size < 1:
            raise ValueError(f"a window of {axis.extent} does not fit an axis of {axis.size}")
        # Rounding up adds no window that starts beyond the image.
        starts = (axis.size + axis.before + axis.stride - 1) // axis.stride
        return minimum(size, starts) if self.rounds_up else size

    def result(self, symbol: Symbol, dtype: Any = None) -> Value:
        return Value(
            symbol, dtype or self.data.dtype, (*self.data.shape[:2], *map(known, self.sizes))
        )

    def _has_same_windows(self, axis: WindowAxis, size: Size, rounds_up: bool) -> bool:
        """Whether `Pooling`, which pads both ends alike, has this axis's windows."""
        if not isinstance(axis.before, int) or axis.before >= axis.kernel:
            return False
        if isinstance(axis.size, int):
            fits = axis.size + 2 * axis.before >= axis.kernel
            return fits and _count_windows(axis, axis.before, rounds_up) == size
        drops_none = not rounds_up or axis.before + axis.stride <= axis.kernel
        return axis.is_symmetric and rounds_up == self.rounds_up and drops_none

    def _call(self, data: Symbol, **params: Any) -> Symbol:
        kernel = tuple(axis.kernel for axis in self.axes)
        stride = tuple(axis.stride for axis in self.axes)
        return call("Pooling", data, kernel=kernel, stride=stride, **params)

    def plain(self, data: Symbol, **params: Any) -> Symbol | None:
        """One `Pooling`, if that has the same windows."""
        for rounds_up in (False, True) if self._is_dense else ():
            pairs = zip(self.axes, self.sizes, strict=True)
            if all(self._has_same_windows(axis, size, rounds_up) for axis, size in pairs):
                pad = tuple(axis.before for axis in self.axes)
                convention = "full" if rounds_up else "valid"
                return self._call(data, pad=pad, pooling_convention=convention, **params)
        return None

    def cover(self, data: Symbol, fill: float, *, has_pads: bool = False) -> Symbol:
        """Pads or crops the images to what the windows cover. They may have their pads already."""
        widths: list[tuple[Size, Size]] = [(0, 0), (0, 0)]
        for axis, size in zip(self.axes, self.sizes, strict=True):
            after = (size - 1) * axis.stride + axis.extent - axis.size - axis.before
            widths.append((0, after - axis.after) if has_pads else (axis.before, after))
        return padded(data, widths, fill)

    def taps(self, covered: Symbol) -> list[Symbol]:
        """For each place in the kernel, what every window has there."""
        step = (1, 1, *(axis.stride for axis in self.axes))
        spans = [(n - 1) * axis.stride + 1 for axis, n in zip(self.axes, self.sizes, strict=True)]
        taps = []
        for begin in itertools.product(*(range(0, a.extent, a.dilation) for a in self.axes)):
            end = (None, None, *(first + span for first, span in zip(begin, spans, strict=True)))
            taps.append(call("slice", covered, begin=(0, 0, *begin), end=end, step=step))
        return taps

    def reduce(self, covered: Symbol, pool_type: str) -> Symbol:
        if self._is_dense:
            return self._call(covered, pool_type=pool_type)
        op = "_maximum" if pool_type == "max" else "elemwise_add"
        return functools.reduce(functools.partial(call, op), self.taps(covered))


def _places_of_maxima(pooling: _Pooling, maxima: Symbol, is_column_major: bool) -> Symbol:
    """The first place in each window that holds its maximum, counted through the whole tensor."""
    shape = pooling.data.shape
    image, area = shape[2:], product(shape[2:])
    nowhere = np.iinfo(np.int64).max
    places = pooling.cover(expand(view(count(area), (1, 1, *image)), shape), nowhere)
    values = pooling.cover(widened(pooling.data), -np.inf)
    candidates = [
        # A NaN is the maximum of its window.
        where((value == maxima) + call("_not_equal", value, value), place, nowhere)
        for value, place in zip(pooling.taps(values), pooling.taps(places), strict=True)
    ]
    first = functools.reduce(functools.partial(call, "_minimum"), candidates)
    if is_column_major:
        renumbered = view(call("transpose", view(count(area), image[::-1])), (area,))
        first = call("take", renumbered, first)
    planes = view(count(product(shape[:2])), (*shape[:2], *(1,) * len(image)))
    return add(first, multiply(planes, full((), area, np.int64)))


@translates("MaxPool")
def max_pool(node: Node) -> Results:
    pooling, dtype = _Pooling(node), node.inputs[0].dtype
    data = widened(pooling.data)
    maxima = pooling.plain(data, pool_type="max")
    if maxima is None:
        maxima = pooling.reduce(pooling.cover(data, -np.inf), "max")
    results = [pooling.result(narrowed(maxima, dtype))]
    if node.wants(1):
        places = _places_of_maxima(pooling, maxima, bool(node.attr("storage_order")))
        results.append(pooling.result(places, np.int64))
    return results


@translates("AveragePool")
def average_pool(node: Node) -> Results:
    pooling, counts_pads = _Pooling(node), bool(node.attr("count_include_pad"))
    data, axes = pooling.data, pooling.axes
    if not counts_pads or all(axis.is_symmetric for axis in axes):
        plain = pooling.plain(data.symbol, pool_type="avg", count_include_pad=counts_pads)
        if plain is not None:
            return pooling.result(plain)
    sizes = [axis.size + axis.before + axis.after if counts_pads else axis.size for axis in axes]
    ones = full((1, 1, *sizes), 1, working_dtype(data.dtype))
    counts = pooling.reduce(pooling.cover(ones, 0, has_pads=counts_pads), "sum")
    sums = pooling.reduce(pooling.cover(widened(data), 0), "sum")
    return pooling.result(narrowed(divide(sums, counts), data.dtype))


@translates("LpPool")
def norm_pool(node: Node) -> Results:
    pooling, power = _Pooling(node), node.attr("p")
    powers = call("abs", widened(pooling.data)) ** power
    sums = pooling.reduce(pooling.cover(powers, 0), "sum")
    return pooling.result(narrowed(sums ** (1 / power), pooling.data.dtype))


def _over_images(data: Symbol, rank: int, pool_type: str) -> Symbol:
    if 3 <= rank <= 5:
        kernel = (1,) * (rank - 2)
        return call("Pooling", data, kernel=kernel, pool_type=pool_type, global_pool=True)
    if rank < 3:
        raise ValueError(f"the input has {rank} axes; expected at least 3")
    op = "mean" if pool_type == "avg" else pool_type
    return call(op, data, axis=tuple(range(2, rank)), keepdims=True)


@translates("GlobalAveragePool", "GlobalMaxPool")
def global_pool(node: Node) -> Results:
    data = node.inputs[0]
    return _over_images(data.symbol, data.rank, "max" if "Max" in node.op_type else "avg")


@translates("GlobalLpPool")
def global_norm_pool(node: Node) -> Results:
    data, power = node.inputs[0], node.attr("p")
    sums = _over_images(call("abs", widened(data)) ** power, data.rank, "sum")
    return narrowed(sums ** (1 / power), data.dtype)
