"""Follows the small integer tensors that models compute from shapes, one element at a time.

The results are formulas, which the operators that take sizes put in their parameters. So these
nodes leave nothing to run.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..node import Node, Results, shortcut
from ..sizes import Size, as_size, choose, equal, is_natural, less, maximum, minimum, product
from ..values import MAX_TRACKED, Array, Value
from .shapes import target_dtype


def _elements(value: Value) -> Array | None:
    if value.tracked is not None:
        return value.tracked
    known = value.constant
    if known is None or known.dtype.kind not in "ib" or known.size > MAX_TRACKED:
        return None
    return known.astype(np.int64).astype(object)


def _divided(left: Size, right: Size) -> Size:
    """Rounds towards zero."""
    if is_natural(left) and is_natural(right):
        return left // right
    return choose(equal(less(left, 0), less(right, 0)), left // right, -(-left // right))


_ARITHMETIC: dict[str, Callable[..., Size]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": _divided,
    "Mod": operator.mod,
    "Neg": operator.neg,
    "Abs": lambda size: maximum(size, -size),
    "Min": minimum,
    "Max": maximum,
    "Where": choose,
}
_PREDICATES: dict[str, Callable[..., Size]] = {
    "Equal": equal,
    "Less": less,
    "Greater": lambda left, right: less(right, left),
    "LessOrEqual": lambda left, right: 1 - less(right, left),
    "GreaterOrEqual": lambda left, right: 1 - less(left, right),
    "Not": lambda flag: 1 - flag,
    "And": minimum,
    "Or": maximum,
}


@shortcut(*_ARITHMETIC, *_PREDICATES)
def elementwise(node: Node) -> Results | None:
    arrays = [array for value in node.inputs if (array := _elements(value)) is not None]
    is_pair = node.op_type not in ("Min", "Max") or len(arrays) == 2
    if len(arrays) < len(node.inputs) or not is_pair or node.attr("fmod"):
        return None
    dtype = np.dtype(bool) if node.op_type in _PREDICATES else node.inputs[-1].dtype
    if dtype.name not in ("int64", "int32", "bool"):
        return None
    function = (_ARITHMETIC | _PREDICATES)[node.op_type]
    sizes = np.frompyfunc(lambda *items: function(*map(as_size, items)), len(arrays), 1)(*arrays)
    return node.store.from_sizes(sizes, dtype)


@shortcut("Cast", "CastLike")
def convert(node: Node) -> Results | None:
    sizes = node.inputs[0].tracked
    if sizes is None:
        return None
    dtype = target_dtype(node)
    if dtype.kind == "b":
        return node.store.from_sizes(np.frompyfunc(lambda x: 1 - equal(x, 0), 1, 1)(sizes), dtype)
    return node.store.from_sizes(sizes, dtype) if dtype.name in ("int32", "int64") else None


def _slice(node: Node, data: Array, starts: Array, ends: Array, *_: Array) -> Any:
    steps = node.optional(4)
    step = steps.number() if steps else 1
    if data.ndim != 1 or starts.size != 1 or step == 0:
        return None
    return data[max(starts.item(), -len(data)) : ends.item() : step]


def _reshape(node: Node, data: Array, shape: Array) -> Any:
    return None if 0 in shape else data.reshape(shape)


def _product(node: Node, data: Array, *_: Array) -> Any:
    if data.ndim != 1 or node.attr("noop_with_empty_axes"):
        return None
    return [product(data)] if node.attr("keepdims") else product(data)


# Each is given the node, the elements of its first input, and the other inputs, which are fixed.
_MOVES: dict[str, Callable[..., Any]] = {
    "Gather": lambda node, data, indices: np.take(data, indices, node.attr("axis")),
    "Unsqueeze": lambda node, data, axes: np.expand_dims(data, tuple(axes.flat)),
    "Squeeze": lambda node, data, axes=None: data.squeeze(axes if axes is None else tuple(axes)),
    "Transpose": lambda node, data: data.transpose(node.attr("perm")),
    "Slice": _slice,
    "Reshape": _reshape,
    "ReduceProd": _product,
}


@shortcut(*_MOVES)
def move(node: Node) -> Results | None:
    data, *others = node.inputs
    elements = _elements(data)
    arguments = [value.constant for value in others if value.constant is not None]
    if elements is None or len(arguments) < len(others):
        return None
    if any(argument.size > MAX_TRACKED for argument in arguments):
        return None
    sizes = _MOVES[node.op_type](node, elements, *arguments)
    return None if sizes is None else node.store.from_sizes(sizes, data.dtype)


@shortcut("Concat")
def concat(node: Node) -> Results | None:
    arrays = [array for value in node.inputs if (array := _elements(value)) is not None]
    if len(arrays) < len(node.inputs):
        return None
    return node.store.from_sizes(np.concatenate(arrays, node.attr("axis")), node.inputs[0].dtype)


@shortcut("Split")
def split(node: Node) -> Results | None:
    data, given, count = node.inputs[0], node.optional(1), len(node.output_names)
    if data.tracked is None or data.rank != 1:
        return None
    if given is None and data.tracked.size % count == 0:
        parts = np.split(data.tracked, count)
    elif given is not None and given.constant is not None:
        parts = np.split(data.tracked, np.cumsum(given.constant)[:-1])
    else:
        return None
    return [node.store.from_sizes(part, data.dtype) for part in parts]
