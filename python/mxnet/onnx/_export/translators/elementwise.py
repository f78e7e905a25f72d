"""Functions of one array, of two, and of an array and a number."""

import functools
import math
import operator
from collections.abc import Callable

import numpy as np

from ..node import Node, translates
from ..values import Value

Unary = Callable[[Value], Value]
Binary = Callable[[Value, Value], Value]


def _named(op_type: str) -> Callable[..., Value]:
    return lambda first, *others: first.op(op_type, *others)


def cube_root(x: Value) -> Value:
    return x.op("Sign") * x.op("Abs").op("Pow", 1 / 3)


def _truncated(x: Value) -> Value:
    return x.op("Sign") * x.op("Abs").op("Floor")


def _rounded(x: Value) -> Value:
    """Halves go away from zero. Adding a half first would round the number just below it up."""
    whole = _truncated(x)
    return x.builder.where((x - whole).op("Abs") >= 0.5, whole + x.op("Sign"), whole)


def _rounded_down_at_halves(x: Value) -> Value:
    below = x.op("Floor")
    return x.builder.where(x - below <= 0.5, below, x.op("Ceil"))


def _log1p(x: Value) -> Value:
    # The quotient makes up for the rounding of the sum.
    total = x + 1
    quotient = x.builder.where(total.equal(x), 1, x / (total - 1))  # Or infinity would give NaN.
    return x.builder.where(total.equal(1), x, total.op("Log") * quotient)


def _expm1(x: Value) -> Value:
    # This equals exp(x) - 1, and cancels no digits near 0.
    return (x / 2).op("Tanh") * (x.op("Exp") + 1)


_ON_REALS: dict[str, Unary] = {
    **{
        name: _named(name.replace("arc", "a").capitalize())
        for name in (
            *("sin", "cos", "tan", "sinh", "cosh", "tanh"),
            *("arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"),
            *("erf", "exp", "log", "reciprocal", "sigmoid", "softsign", "sqrt"),
        )
    },
    "cbrt": cube_root,
    "degrees": lambda x: x * (180 / math.pi),
    "expm1": _expm1,
    "log10": lambda x: x.op("Log") / math.log(10),
    "log1p": _log1p,
    "log2": lambda x: x.op("Log") / math.log(2),
    "radians": lambda x: x * (math.pi / 180),
    "rcbrt": lambda x: cube_root(x).op("Reciprocal"),
    "rsqrt": lambda x: x.op("Sqrt").op("Reciprocal"),
}
_ON_NUMBERS: dict[str, Unary] = {
    "abs": _named("Abs"),
    "negative": operator.neg,
    "relu": lambda x: x.op("Relu") if x.is_float else x.op("Max", 0),
    "sign": _named("Sign"),
    "_contrib_sign_ste": _named("Sign"),
    "square": lambda x: x * x,
}
_ROUNDINGS: dict[str, Unary] = {
    "ceil": _named("Ceil"),
    "fix": _truncated,
    "floor": _named("Floor"),
    "rint": _rounded_down_at_halves,
    "round": _rounded,
    "_contrib_round_ste": _rounded,
    "trunc": _truncated,
}


@translates(*_ON_REALS)
def on_reals(node: Node, data: Value) -> Value:
    return _ON_REALS[node.op](data.real())


@translates(*_ON_NUMBERS)
def on_numbers(node: Node, data: Value) -> Value:
    return _ON_NUMBERS[node.op](data.widened())


@translates(*_ROUNDINGS)
def rounding(node: Node, data: Value) -> Value:
    return _ROUNDINGS[node.op](data) if data.is_float else data


@translates("logical_not")
def logical_not(node: Node, data: Value) -> Value:
    return ~data.truth()


# Each result is cast to the dtype of its output, so casts are among these.
@translates(
    *("Cast", "amp_cast", "amp_multicast", "cast_storage", "_copy", "_copyto", "BlockGrad"),
    *("MakeLoss", "make_loss", "_contrib_gradientmultiplier", "_identity_with_attr_like_rhs"),
    *("IdentityAttachKLSparseReg", "_fixed"),
)
def unchanged(node: Node, *inputs: Value) -> tuple[Value, ...]:
    return inputs[: len(node.outputs)]


def _or_zero(function: Binary, a: Value, b: Value) -> Value:
    """0 where the divisor is 0."""
    if b.array is not None and b.array.all():
        return function(a, b)
    is_zero = b.equal(0)
    return a.builder.where(is_zero, 0, function(a, a.builder.where(is_zero, 1, b)))


def _divide(a: Value, b: Value) -> Value:
    return a / b if a.is_float else _or_zero(operator.truediv, a, b)


def _remainder(a: Value, b: Value) -> Value:
    """With the sign of the divisor, which ONNX has only for integers."""
    if not a.is_float:
        return a % b
    rest = a.op("Mod", b, fmod=1)
    return a.builder.where(rest * b.op("Sign") < 0, rest + b, rest)


def _hypot(a: Value, b: Value) -> Value:
    scale: Value | int = 1
    if a.dtype in (np.float32, np.float64):  # The others are squared in a wider dtype.
        limits, larger = np.finfo(a.dtype), a.op("Abs").op("Max", b.op("Abs"))
        scale = larger.op("Clip", float(limits.tiny), float(limits.max))
    x, y = a.precise() / scale, b.precise() / scale
    return (x * x + y * y).op("Sqrt") * scale


_ARITHMETIC: dict[tuple[str, ...], Binary] = {
    ("broadcast_add", "elemwise_add", "_grad_add", "_plus_scalar"): operator.add,
    ("broadcast_sub", "elemwise_sub", "_minus_scalar", "_rminus_scalar"): operator.sub,
    ("broadcast_mul", "elemwise_mul", "_mul_scalar"): operator.mul,
    ("broadcast_div", "elemwise_div", "_div_scalar", "_rdiv_scalar"): _divide,
    ("broadcast_mod", "_mod", "_mod_scalar", "_rmod_scalar"): functools.partial(
        _or_zero, _remainder
    ),
    ("broadcast_power", "_power", "_power_scalar", "_rpower_scalar"): _named("Pow"),
}
_REGULARLY_NAMED: dict[str, Binary] = {
    "maximum": _named("Max"),
    "minimum": _named("Min"),
    "hypot": _hypot,
    "equal": Value.equal,
    "not_equal": lambda a, b: ~a.equal(b),
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "lesser": operator.lt,
    "lesser_equal": operator.le,
    "logical_and": lambda a, b: a.truth() & b.truth(),
    "logical_or": lambda a, b: a.truth().op("Or", b.truth()),
    "logical_xor": lambda a, b: a.truth().op("Xor", b.truth()),
}
BINARY = {name: function for names, function in _ARITHMETIC.items() for name in names} | {
    form.format(name): function
    for name, function in _REGULARLY_NAMED.items()
    for form in ("broadcast_{}", "_{}", "_{}_scalar")
}


@translates(*(name for name in BINARY if not name.endswith("_scalar")))
def of_two_arrays(node: Node, a: Value, b: Value) -> Value:
    return BINARY[node.op](a.widened(), b.widened())


@translates(*(name for name in BINARY if name.endswith("_scalar")))
def with_a_number(node: Node, data: Value) -> Value:
    number = node.params.scalar
    data = data.cast(node.output.dtype).widened()
    if data.dtype == np.float16 and not fits_half(number):
        data = data.precise()
    other = _held(data, number)
    pair = (other, data) if node.op.startswith("_r") else (data, other)
    return BINARY[node.op](*pair)


def fits_half(number: float | Value) -> bool:
    """Whether it is sure to lie in the range where float16 has all its digits."""
    return not isinstance(number, Value) and (not number or 2**-14 <= abs(number) <= 65504)


def _held(data: Value, number: float | Value) -> Value:
    """The number in the data's dtype, or the nearest that it has."""
    if isinstance(number, Value):
        return data.builder.scalar(number, data.dtype)
    if not data.is_float:
        limits = np.iinfo(data.dtype)
        number = 0 if math.isnan(number) else int(min(max(number, limits.min), limits.max))
    return data.builder.constant(number, data.dtype)


@translates("add_n")
def add_n(node: Node, first: Value, *others: Value) -> Value:
    if first.is_float and others:
        return first.op("Sum", *others)
    return functools.reduce(operator.add, (other.widened() for other in others), first.widened())


@translates("clip")
def clip(node: Node, data: Value) -> Value:
    data = data.widened()
    low, high = _held(data, node.params.a_min), _held(data, node.params.a_max)
    if low.array is not None and high.array is not None and low.array > high.array:
        return node.builder.where(data > high, high, low)
    return data.op("Clip", low, high)


@translates("where")
def where(node: Node, condition: Value, chosen: Value, other: Value) -> Value:
    holds = condition.truth()
    if condition.rank < chosen.rank:
        holds = holds.along(0, chosen.rank)
    return node.builder.where(holds, chosen, other)


@translates("smooth_l1")
def smooth_l1(node: Node, data: Value) -> Value:
    sharpness, size = node.params.scalar**2, data.op("Abs")
    knee = 1 / sharpness if sharpness else math.inf
    return node.builder.where(size > knee, size - knee / 2, data * data * (sharpness / 2))
