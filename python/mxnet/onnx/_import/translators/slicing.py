"""Operators that cut tensors, join them and add borders."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from ....symbol import Symbol
from ..formulas import part
from ..node import Node, Results, translates
from ..sizes import Size, are_known, call, choose, equal, less, maximum, minimum
from ..values import Value, cast, expand, full
from .shapes import reshaped, settled

# Exporters write the largest integer of some dtype for "to the end".
_FAR = 2**31 - 1


def _by_axis(rank: int, axes: Sequence[Size], sizes: Sequence[Size], default: Size) -> list[Size]:
    """`sizes` at the places that `axes` name, and `default` at the others."""
    result = [default] * rank
    for axis, size in zip(axes, sizes, strict=True):
        if isinstance(axis, int) and not -rank <= axis < rank:
            raise ValueError(f"axis {axis} is out of range for a tensor of {rank} axes")
        for at in range(rank):
            result[at] = choose(equal(axis % rank, at), size, result[at])
    return result


def _axes(node: Node, index: int, count: int) -> list[Size]:
    given = node.optional(index)
    return given.sizes() if given else list(range(count))


@translates("Slice")
def slice_of(node: Node) -> Results:
    data, starts, ends = node.inputs[0], node.inputs[1].sizes(), node.inputs[2].sizes()
    axes, given_steps = _axes(node, 3, len(starts)), node.optional(4)
    steps = _by_axis(data.rank, axes, given_steps.sizes() if given_steps else [1] * len(axes), 1)
    starts = _by_axis(data.rank, axes, starts, 0)
    ends = _by_axis(data.rank, axes, ends, 2**63 - 1)
    shape: list[Size | None] = list(data.shape)
    cuts: dict[int, range | None] = {}  # The positions that are taken, where those are known.
    for axis, (size, end, step) in enumerate(zip(data.shape, ends, steps, strict=True)):
        if starts[axis] == 0 and step == 1 and isinstance(end, int) and end >= _FAR:
            continue
        # Going backwards from before the first element, ONNX takes that one and Python none.
        if not (isinstance(step, int) and step > 0):
            starts[axis] = maximum(starts[axis], -size)
        known = [x for x in (size, starts[axis], end, step) if isinstance(x, int)]
        cuts[axis] = taken = range(known[0])[slice(*known[1:])] if len(known) == 4 else None
        shape[axis] = None if taken is None else len(taken)
    if not cuts:
        return data
    axis, taken = cuts.popitem()
    if not cuts and taken and taken.step == 1:  # Products read through this form without a copy.
        return Value(part(data, axis, taken.start, taken.stop), data.dtype, shape)
    symbol = call("slice", data, begin=tuple(starts), end=tuple(ends), step=tuple(steps))
    return Value(symbol, data.dtype, shape)


@translates("Gather")
def gather(node: Node) -> Results:
    data, indices = node.inputs
    axis = data.axis(node.attr("axis"))
    size, index = data.shape[axis], indices.number()
    if index is not None:
        if isinstance(size, int) and not -size <= index < size:
            raise ValueError(f"index {index} is out of range for an axis of size {size}")
        before, after = data.shape[:axis], data.shape[axis + 1 :]
        row = Value(part(data, axis, index, index + 1 or None), data.dtype, (*before, 1, *after))
        if indices.rank == 0 and data.rank > 1:
            return call("squeeze", row, axis=axis)
        return reshaped(row, (*before, *indices.shape, *after))
    if indices.constant is not None and np.all(indices.constant >= 0):
        return call("take", data, indices, axis=axis, mode="raise")
    # `take` could wrap the negative ones itself, but would then let any index pass.
    offsets = call("_mul_scalar", call("_lesser_scalar", indices, scalar=0), scalar=size)
    return call("take", data, call("elemwise_add", indices, offsets), axis=axis, mode="raise")


@translates("Concat")
def concat(node: Node) -> Results:
    if len(node.inputs) == 1:
        return node.inputs[0]
    return call("Concat", *node.inputs, dim=node.attr("axis"))


@translates("Split")
def split(node: Node) -> Results:
    data, given, count = node.inputs[0], node.optional(1), len(node.output_names)
    axis = data.axis(node.attr("axis"))
    size = data.shape[axis]
    if given is not None and given.shape != (0,):
        bounds = [0, *itertools.accumulate(given.sizes())]
    elif node.opset < 18 or (isinstance(size, int) and size % count == 0):
        return list(call("SliceChannel", data, axis=axis, num_outputs=count))
    else:
        length = (size + count - 1) // count
        bounds = [minimum(length * index, size) for index in range(count + 1)]
    if len(bounds) != count + 1 or (are_known((size, *bounds)) and bounds[-1] != size):
        raise ValueError(f"the sizes of its {count} parts do not add up to that of axis {axis}")
    parts = []
    for begin, end in itertools.pairwise(bounds):
        shape: list[Size | None] = list(data.shape)
        shape[axis] = end - begin if are_known((begin, end)) else None
        parts.append(Value(part(data, axis, begin, end), data.dtype, shape))
    return parts


def _pad(data: Value | Symbol, before: list[Size], after: list[Size], value: float) -> Symbol:
    widths = tuple(itertools.chain(*zip(before, after, strict=True)))
    return call("Pad", data, mode="constant", pad_width=widths, constant_value=value)


def _within(data: Value, widths: list[Size], opposite: list[Size]) -> list[Size]:
    """The widths at one end. What crops more than all of an axis comes off the other border."""

    def excess(size: Size, width: Size) -> Size:
        return 0 if less(width, 0) == 0 else minimum(size + width, 0)

    sizes = zip(data.shape, widths, opposite, strict=True)
    return [width - excess(size, width) + excess(size, other) for size, width, other in sizes]


def _sources(mode: str, size: Size, before: Size, after: Size) -> Symbol:
    """Along one axis, the position that each element of the result is copied from."""
    first, kept = maximum(-before, 0), size + minimum(before, 0) + minimum(after, 0)
    stop = kept + maximum(after, 0)
    positions = call("_arange", start=minimum(-before, 0), stop=stop, dtype="int64")
    if mode == "edge":
        positions = call("clip", positions, a_min=0, a_max=kept - 1)
    elif mode == "wrap":
        positions = call("_mod_scalar", positions, scalar=kept)
    else:
        phases = call("_mod_scalar", positions, scalar=maximum(2 * kept - 2, 1))
        distances = call("abs", call("_minus_scalar", phases, scalar=kept - 1))
        positions = call("_rminus_scalar", distances, scalar=kept - 1)
    return call("_plus_scalar", positions, scalar=first)


def _copied_border(data: Value, mode: str, before: list[Size], after: list[Size]) -> Symbol:
    if mode not in ("edge", "reflect", "wrap"):
        raise ValueError(f"there is no mode {mode!r}")
    fits = all(
        less(width, 0) == 0 and (width == 0 or mode == "edge" or less(width, size) == 1)
        for size, *widths in zip(data.shape, before, after, strict=True)
        for width in widths
    )
    if fits and mode != "wrap":
        widths = list(itertools.chain(*zip(before, after, strict=True)))
        return call("Pad", data, mode=mode, pad_width=tuple(widths))
    symbol = data.symbol
    for axis, sizes in enumerate(zip(data.shape, before, after, strict=True)):
        if sizes[1:] != (0, 0):
            symbol = call("take", symbol, _sources(mode, *sizes), axis=axis)
    return symbol


@translates("Pad")
def pad(node: Node) -> Results:
    data, widths, filler = node.inputs[0], node.inputs[1].sizes(), node.optional(2)
    axes = _axes(node, 3, data.rank)
    before = _by_axis(data.rank, axes, widths[: len(axes)], 0)
    after = _by_axis(data.rank, axes, widths[len(axes) :], 0)
    if all(width == 0 for width in widths):
        return data
    if node.attr("mode") == "constant":
        before, after = _within(data, before, after), _within(data, after, before)
    if node.attr("mode") != "constant":
        symbol = _copied_border(data, node.attr("mode"), before, after)
    elif filler is None or filler.shape == (0,):
        symbol = _pad(data, before, after, 0)
    elif (number := filler.number()) is not None:
        symbol = _pad(data, before, after, number + 0)  # That makes an int of a bool.
    else:
        is_inside = _pad(full(data.shape, 1, data.dtype), before, after, 0)
        padded = Value(_pad(data, before, after, 0), data.dtype, [None] * data.rank)
        symbol = call("where", is_inside, padded, expand(cast(filler, data.dtype), padded.shape))
    sums = [size + sum(border) for size, *border in zip(data.shape, before, after, strict=True)]
    return Value(symbol, data.dtype, settled(sums))
