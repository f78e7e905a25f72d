"""The common operators of `mx.np`, most of them as the older operators that do the same."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..node import TRANSLATORS, Node, translates
from ..values import INT64, Size, Unsupported, Value, product
from .elementwise import BINARY, fits_half
from .shapes import completed, split_size


def _as(node: Node, op: str, inputs: Sequence[Value], **params: Any) -> Any:
    older = node.as_call_of(op, {name: str(value) for name, value in params.items()})
    return TRANSLATORS[older.op].translate(older, *inputs)


def _promoted(node: Node, inputs: Sequence[Value]) -> list[Value]:
    return [value.cast(node.output.dtype) for value in inputs]


def _with_an_axis(data: Value) -> Value:
    return data.reshape(1) if data.shape == () else data


_UNARY = {
    **{
        f"_npi_{name}": name
        for name in (
            *("sin", "cos", "tan", "sinh", "cosh", "tanh", "degrees", "radians"),
            *("arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"),
            *("exp", "expm1", "log", "log10", "log1p", "log2", "sqrt", "cbrt", "square"),
            *("ceil", "fix", "floor", "trunc", "negative", "reciprocal", "sign", "logical_not"),
        )
    },
    "_npi_absolute": "abs",
    "_npx_relu": "relu",
    "_npx_sigmoid": "sigmoid",
    "_np_copy": "_copy",
}


@translates(*_UNARY)
def unary(node: Node, data: Value) -> Any:
    return _as(node, _UNARY[node.op], _promoted(node, [data]))


_ARITHMETIC = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "true_divide": "div",
    "power": "power",
}
_COMPARISONS = {
    **{name: name for name in ("equal", "not_equal", "greater", "greater_equal")},
    "less": "lesser",
    "less_equal": "lesser_equal",
}
_OF_TWO = {
    f"_npi_{name}": BINARY[f"broadcast_{older}"]
    for name, older in (_ARITHMETIC | _COMPARISONS).items()
}
_REFLECTED = {
    f"_npi_r{name}_scalar": _OF_TWO[f"_npi_{name}"] for name in ("subtract", "true_divide", "power")
}
_WITH_A_NUMBER = {f"{name}_scalar": function for name, function in _OF_TWO.items()} | _REFLECTED


@translates(*_OF_TWO)
def of_two_arrays(node: Node, a: Value, b: Value) -> Value:
    dtype = node.output.dtype
    if dtype.kind == "b":  # A comparison's result does not tell; floats outrank all integers.
        floats = [value.dtype for value in (a, b) if value.is_float]
        dtype = np.result_type(*floats or (a.dtype, b.dtype))
    return _OF_TWO[node.op](a.cast(dtype).widened(), b.cast(dtype).widened())


@translates(*_WITH_A_NUMBER)
def with_a_number(node: Node, data: Value) -> Value:
    number = node.params.scalar
    data = (data if node.output.dtype.kind == "b" else data.cast(node.output.dtype)).widened()
    if data.is_float:
        data = data if fits_half(number) else data.precise()
    elif number % 1 or abs(number) > np.iinfo(data.dtype).max:
        data = data.real()
    other = node.builder.constant(number, data.dtype)
    return _WITH_A_NUMBER[node.op](*((other, data) if node.op in _REFLECTED else (data, other)))


@translates("_npi_where", "_npi_where_lscalar", "_npi_where_rscalar", "_npi_where_scalar2")
def where(node: Node, condition: Value, *arrays: Value) -> Value:
    numbers = [node.builder.constant(x, node.output.dtype) for x in vars(node.params).values()]
    choices = [*numbers, *_promoted(node, arrays)]
    chosen, other = choices[::-1] if node.op == "_npi_where_rscalar" else choices
    return node.builder.where(condition.truth(), chosen, other)


@translates("_np_reshape")
def reshape(node: Node, data: Value) -> Value:
    return data.reshape(*completed(list(node.params.newshape), data.sizes()))


@translates("_npx_reshape")
def reshape_by_codes(node: Node, data: Value) -> Value:
    order = -1 if node.params.reverse else 1
    codes, old = iter(node.params.newshape[::order]), iter(data.sizes()[::order])
    target: list[Size] = []
    for code in codes:
        if code == -4:
            target.extend(old)
            continue
        size = next(old, 1)
        if code == -6:
            target += split_size(size, next(codes), next(codes))
        elif code == -5:
            target.append(size * next(old))
        elif code != -3:
            target.append(size if code == -2 else code)
    return data.reshape(*completed(target[::order], data.sizes()))


@translates("_np_transpose")
def transpose(node: Node, data: Value) -> Any:
    return _as(node, "transpose", [data], axes=node.params.axes or ())


@translates("_np_squeeze")
def squeeze(node: Node, data: Value) -> Any:
    if node.output.shape == ():
        return data.reshape()
    return _as(node, "squeeze", [data], axis=node.params.axis)


@translates("_npi_concatenate")
def concatenate(node: Node, *parts: Value) -> Value:
    axis = node.params.axis
    pieces = [part.reshape(-1) if axis is None else part for part in _promoted(node, parts)]
    return node.builder.concat(pieces, axis or 0)


@translates("_npi_stack")
def stack(node: Node, *parts: Value) -> Any:
    return _as(node, "stack", _promoted(node, parts), axis=node.params.axis)


@translates("_npi_split")
def split(node: Node, data: Value) -> Any:
    params = node.params
    if params.sections:
        return _as(node, "_split_v2", [data], **vars(params))
    bounds = itertools.pairwise(params.indices)
    parts = [data.slice(params.axis, begin, end) for begin, end in bounds]
    parts.append(data.slice(params.axis, params.indices[-1]))
    return [part.squeeze(params.axis) for part in parts] if params.squeeze_axis else parts


_REDUCTIONS: dict[str, tuple[str, Callable[[Value, float], Value] | None]] = {
    "_np_sum": ("Sum", operator.add),
    "_np_prod": ("Prod", operator.mul),
    "_np_max": ("Max", lambda result, initial: result.op("Max", initial)),
    "_np_min": ("Min", lambda result, initial: result.op("Min", initial)),
    "_npi_mean": ("Mean", None),
}


def _reduced_axes(node: Node, data: Value) -> Sequence[int]:
    given = node.params.axis
    return range(data.rank) if given is None else [axis % data.rank for axis in given]


@translates(*_REDUCTIONS)
def reduction(node: Node, data: Value) -> Value:
    params, (kind, include) = node.params, _REDUCTIONS[node.op]
    axes = _reduced_axes(node, data)
    values = data.cast(node.output.dtype).widened()
    result = (values.real() if kind == "Mean" else values).reduce(kind, axes, params.keepdims)
    if params.initial is None:
        return result
    if include is None:
        raise Unsupported("an initial value")
    return include(result, params.initial)


@translates("_npi_var", "_npi_std")
def spread(node: Node, data: Value) -> Value:
    params = node.params
    axes = _reduced_axes(node, data)
    values = data.cast(np.float64) if node.output.dtype == np.float64 else data.precise()
    centred = values - values.reduce("Mean", axes)
    count = node.builder.scalar(product([data.size(axis) for axis in axes]), values.dtype)
    squares = (centred * centred).reduce("Sum", axes, params.keepdims)
    variance = squares / (count - params.ddof).op("Max", 0)
    return variance.op("Sqrt") if node.op == "_npi_std" else variance


@translates("_npi_argmax", "_npi_argmin")
def arg_extreme(node: Node, data: Value) -> Value:
    op_type = "ArgMin" if node.op == "_npi_argmin" else "ArgMax"
    axis, keepdims = node.params.axis, node.params.keepdims
    if axis is not None and data.rank > 0:
        return data.widened().op(op_type, axis=axis, keepdims=keepdims, gives=INT64)
    position = data.widened().reshape(-1).op(op_type, keepdims=False, gives=INT64)
    return position.unsqueeze(*range(data.rank if keepdims else 0))


@translates("_np_dot", "_npi_matmul")
def multiply_matrices(node: Node, *operands: Value) -> Value:
    a, b = (value.widened() for value in _promoted(node, operands))
    ranks = [value.rank for value in operands]
    if 0 in ranks:
        return a * b
    if node.op == "_npi_matmul" or ranks[1] <= 2:
        return a @ b
    *stacks, depth, columns = operands[1].sizes()
    matrix = b.move_axis(-2, 0, ranks[1]).reshape(depth, product([*stacks, columns]))
    return (a @ matrix).reshape(*operands[0].sizes()[:-1], *stacks, columns)


@translates("_npi_zeros", "_npi_ones", "_npi_full")
def filled(node: Node) -> Any:
    number = getattr(node.params, "value", int(node.op == "_npi_ones"))
    return _as(node, "_full", [], value=number)


@translates("_npi_full_like")
def filled_like(node: Node, data: Value) -> Value:
    return node.builder.filled(data.shape_vector(), node.params.fill_value, node.output.dtype)


@translates("_npi_broadcast_to")
def broadcast_to(node: Node, data: Value) -> Value:
    return data.expand([1 if size < 0 else size for size in node.params.shape])


@translates("_npi_arange")
def arange(node: Node) -> Any:
    return _as(node, "_arange", [], **node.attrs)


@translates("_npi_take")
def take(node: Node, data: Value, indices: Value) -> Any:
    return _as(node, "take", [_with_an_axis(data), indices], **node.attrs)


@translates("_index")
def index(node: Node, data: Value, *arrays: Value) -> Any:
    if arrays:
        raise Unsupported("an index with arrays or masks")
    params = node.params
    items = list(zip(params.kinds, params.begin, params.end, params.step, strict=True))
    place, used = params.kinds.index("e"), sum(kind in "si" for kind in params.kinds)
    items[place : place + 1] = [("s", None, None, None)] * (data.rank - used)
    taken = [item for item in items if item[0] != "n"]
    if taken:
        _, begin, end, step = zip(*taken, strict=True)
        data = _as(node, "slice", [data], begin=begin, end=end, step=step)
    data = data.squeeze(*(axis for axis, item in enumerate(taken) if item[0] == "i"))
    kept = [kind for kind, *_ in items if kind != "i"]
    return data.unsqueeze(*(axis for axis, kind in enumerate(kept) if kind == "n"))


@translates("_np_repeat")
def repeat(node: Node, data: Value) -> Any:
    counts, axis = node.params.repeats, node.params.axis
    if len(counts) == 1:
        return _as(node, "repeat", [_with_an_axis(data)], repeats=counts[0], axis=axis)
    data = data.reshape(-1) if axis is None else data
    return data.take(np.repeat(range(len(counts)), counts).tolist(), axis or 0)
