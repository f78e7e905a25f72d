"""Operators that make tensors from sizes, or give the same elements another shape or dtype."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..dtypes import dtype_of
from ..node import Node, Results, translates
from ..sizes import (
    Size,
    Unsupported,
    are_known,
    call,
    choose,
    equal,
    is_natural,
    less,
    maximum,
    product,
    reads_elements,
)
from ..values import Value, cast, expand, full, view

_CONSTANT_DTYPES = {"float": np.float32, "int": np.int64, "string": object}


@translates("Constant")
def constant(node: Node) -> Results:
    ((key, content),) = node.attributes.items()
    dtype = _CONSTANT_DTYPES.get(key.removeprefix("value_").removesuffix("s"))
    return node.store.constant(content, dtype, node.output_names[0])


@translates("Identity")
def identity(node: Node) -> Results:
    return node.inputs[0]


def target_dtype(node: Node) -> np.dtype[Any]:
    """What a Cast or a CastLike converts to."""
    return dtype_of(node.attr("to")) if node.op_type == "Cast" else node.inputs[1].dtype


@translates("Cast", "CastLike")
def convert(node: Node) -> Results:
    data, dtype = node.inputs[0], target_dtype(node)
    if data.dtype == dtype:
        return data
    if data.constant is not None and data.is_fixed and data.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            return node.store.constant(data.constant.astype(dtype), name=node.output_names[0])
    return Value(cast(data, dtype), dtype, data.shape if data.has_rank else None)


@translates("Shape")
def shape_of(node: Node) -> Results:
    data, start, end = node.inputs[0], node.attr("start", 0), node.attr("end")
    if data.has_rank:
        return node.store.from_sizes(data.shape[start:end])
    return call("slice", call("shape_array", data), begin=(start,), end=(end,))


@translates("Size")
def size_of(node: Node) -> Results:
    data = node.inputs[0]
    if data.has_rank:
        return node.store.from_sizes(product(data.shape))
    return view(call("size_array", data), ())


def reshaped(data: Value, shape: Sequence[Size]) -> Value:
    """`data` in a shape of exact sizes, by MXNet's own Reshape if its codes can say that."""
    if data.has_rank and tuple(shape) == data.shape:
        return data
    kept = data.shape if data.has_rank else ()
    codes = [
        0 if axis < len(kept) and size == kept[axis] and not isinstance(size, int) else size
        for axis, size in enumerate(shape)
    ]
    is_plain = bool(shape) and are_known(codes) and 0 not in shape
    symbol = call("Reshape", data, shape=tuple(codes)) if is_plain else view(data, shape)
    return Value(symbol, data.dtype, shape)


def _reshape_with_zeros(data: Value, sizes: list[Size]) -> Value:
    """Reshape where 0 is a size, and any of the sizes might turn out to be -1."""
    if all(map(is_natural, sizes)):
        return reshaped(data, sizes)
    others = product(choose(equal(size, -1), 1, size) for size in sizes)
    rest = product(data.shape) // maximum(others, 1)
    exact = [choose(equal(size, -1), rest, size) for size in sizes]
    return Value(view(data, exact), data.dtype, [x if isinstance(x, int) else None for x in exact])


@translates("Reshape")
def reshape(node: Node) -> Results:
    data, sizes = node.inputs[0], node.inputs[1].sizes()
    if not sizes or (node.attr("allowzero") and -1 not in sizes):
        return _reshape_with_zeros(data, sizes)
    # MXNet's codes 0 and -1 are ONNX's, and it has others, which ONNX forbids.
    if any(isinstance(size, int) and size < -1 for size in sizes):
        raise ValueError(f"cannot reshape to {sizes}")
    old: Sequence[Size | None] = data.shape if data.has_rank else ()
    codes: list[Size] = []
    shape: list[Size | None] = []
    for axis, size in enumerate(sizes):
        before = old[axis] if axis < len(old) else None
        is_kept = size == 0 or (size == before and not isinstance(size, int))
        codes.append(0 if is_kept else size)
        shape.append(before if is_kept else size if isinstance(size, int) and size > 0 else None)
    if -1 in sizes and data.has_rank:
        shape[sizes.index(-1)] = _remaining_size(data.shape, codes)
    return Value(call("Reshape", data, shape=tuple(codes)), data.dtype, shape)


def _remaining_size(shape: Sequence[Size], codes: Sequence[Size]) -> int | None:
    """What the code -1 stands for, if that is the same at every size."""
    left = product(size for axis, size in enumerate(shape) if codes[axis : axis + 1] != [0])
    taken = product(size for size in codes if size not in (0, -1))
    return left // taken if isinstance(left, int) and isinstance(taken, int) else None


@translates("Flatten")
def flatten(node: Node) -> Results:
    data, axis = node.inputs[0], node.attr("axis")
    if axis == 1 and not (data.has_rank and data.rank == 0):
        return call("Flatten", data)
    return reshaped(data, [product(data.shape[:axis]), product(data.shape[axis:])])


def _marks(axes: Sequence[Size], count: int) -> list[tuple[Size, Size]]:
    """For each of `count` axes, whether it is among `axes`, and how many of those come before."""
    absolute = [axis + less(axis, 0) * count for axis in axes]
    return [
        (sum(equal(axis, at) for axis in absolute), sum(less(axis, at) for axis in absolute))
        for at in range(count)
    ]


def _picked(sizes: Sequence[Size], position: Size) -> Size:
    result: Size = 1
    for index, size in enumerate(sizes):
        result = choose(equal(position, index), size, result)
    return result


@translates("Unsqueeze")
def unsqueeze(node: Node) -> Results:
    data, axes = node.inputs[0], node.inputs[1].sizes()
    if not data.has_rank and len(axes) == 1:
        return call("expand_dims", data, axis=axes[0])
    shape = [
        choose(is_new, 1, _picked(data.shape, at - before))
        for at, (is_new, before) in enumerate(_marks(axes, data.rank + len(axes)))
    ]
    if len(axes) == 1 and are_known(axes):
        return Value(call("expand_dims", data, axis=axes[0]), data.dtype, shape)
    return reshaped(data, shape) if are_known(axes) else _resized(data, shape)


def _resized(data: Value, shape: Sequence[Size]) -> Value:
    """For sizes that are read at run time: later operators take them from the result's shape."""
    return Value(view(data, shape), data.dtype, [None] * len(shape))


@translates("Squeeze")
def squeeze(node: Node) -> Results:
    data, given = node.inputs[0], node.optional(1)
    if given is None:
        if data.has_rank and are_known(data.shape):
            return reshaped(data, [size for size in data.shape if size != 1])
        # MXNet's operator leaves one axis, so one that cannot go must be there.
        if not any(isinstance(size, int) and size != 1 for size in data.shape):
            raise Unsupported("without axes, on a tensor whose sizes might all be 1")
        return Value(call("squeeze", data), data.dtype, None)
    axes = given.sizes()
    marks = _marks(axes, data.rank)
    shape: list[Size] = []
    for place in range(data.rank - len(axes)):
        size: Size = 1
        for at, (is_gone, before) in enumerate(marks):
            size = choose(choose(is_gone, 0, equal(at - before, place)), data.shape[at], size)
        shape.append(size)
    if not are_known(axes):
        return _resized(data, shape)
    if shape and axes:
        return Value(call("squeeze", data, axis=tuple(axes)), data.dtype, shape)
    return reshaped(data, shape)


@translates("Transpose")
def transpose(node: Node) -> Results:
    data = node.inputs[0]
    if data.has_rank and data.rank < 2:
        return data
    axes = tuple(node.attr("perm", ()))
    if data.is_parameter:  # Left open, since a dense layer would rather read it as it is.
        shape = [data.shape[axis] for axis in axes] or data.shape[::-1]
        return Value(lambda: call("transpose", data, axes=axes), data.dtype, shape)
    return call("transpose", data, axes=axes)


def settled(sizes: Sequence[Size]) -> list[Size | None]:
    """A result's shape, with None where later operators had better ask the result itself."""
    return [size if is_natural(size) and not reads_elements(size) else None for size in sizes]


@translates("Expand")
def expand_to(node: Node) -> Results:
    data, sizes = node.inputs[0], node.inputs[1].sizes()
    symbol = expand(data, sizes)
    if not data.has_rank:
        return Value(symbol, data.dtype, None)
    rank = max(data.rank, len(sizes))
    old = [1] * (rank - data.rank) + list(data.shape)
    new = [1] * (rank - len(sizes)) + settled(sizes)
    shape = [
        after
        if before == 1
        else before
        if after in (1, before) or isinstance(before, int)
        else None
        for before, after in zip(old, new, strict=True)
    ]
    return Value(symbol, data.dtype, shape)


@translates("Tile")
def tile(node: Node) -> Results:
    data, repeats = node.inputs[0], node.inputs[1].sizes()
    if not repeats:
        return data
    shape = [size * count for size, count in zip(data.shape, repeats, strict=True)]
    return Value(call("tile", data, reps=tuple(repeats)), data.dtype, settled(shape))


@translates("ConstantOfShape")
def constant_of_shape(node: Node) -> Results:
    fill = node.attr("value", np.zeros(1, np.float32))
    sizes = node.inputs[0].sizes()
    return Value(full(sizes, fill.item(), fill.dtype), fill.dtype, settled(sizes))


@translates("Range")
def range_of(node: Node) -> Results:
    start, limit, delta = node.inputs
    dtype = start.dtype
    if any(value.has_rank and value.rank > 1 for value in node.inputs):
        raise ValueError("start, limit and delta must be single numbers")
    numbers = [value.number() for value in node.inputs]
    if numbers[2] == 0:
        raise ValueError("delta is 0")
    if dtype.kind != "f":
        (first,), (stop,), (step,) = (value.sizes() for value in node.inputs)
        symbol = call("_arange", start=first, stop=stop, step=step, dtype=dtype.name)
        return Value(symbol, dtype, settled([maximum(-((first - stop) // step), 0)]))
    if None not in numbers:
        count: Size = max(math.ceil((numbers[1] - numbers[0]) / numbers[2]), 0)
    else:
        span = call("broadcast_div", call("broadcast_sub", limit, start), delta)
        (count,) = Value(cast(call("ceil", span), np.int64), np.int64, ()).sizes()
    steps = call("_arange", start=0, stop=count, dtype=dtype.name)
    symbol = call("broadcast_add", call("broadcast_mul", steps, delta), start)
    return Value(symbol, dtype, settled([count]))
