"""Element-wise functions of one operand."""

from collections.abc import Callable
from typing import Any

import numpy as onp

from ...util._ufunc_options import check_options
from .._calls import Tensor, call, is_tensor
from .._operands import deliver, operands

__all__ = [
    "abs", "absolute", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctanh", "around",
    "bitwise_not", "cbrt", "ceil", "copy", "cos", "cosh", "deg2rad", "degrees", "exp", "expm1",
    "fabs", "fix", "floor", "invert", "isfinite", "isinf", "isnan", "isneginf", "isposinf", "log",
    "log1p", "log2", "log10", "logical_not", "nan_to_num", "negative", "rad2deg", "radians",
    "reciprocal", "rint", "round", "round_", "sign", "sin", "sinh", "sqrt", "square", "tan", "tanh",
    "trunc",
]  # fmt: skip


def _apply(name: str, op_name: str, x: Any, out: Any, **params: Any) -> Any:
    """A number is left to NumPy's function of the same name."""
    if not is_tensor(x):
        (x,) = operands(name, x)
    result = call(op_name, x, **params) if is_tensor(x) else getattr(onp, name)(x, **params)
    return result if out is None else deliver(name, result, out)


def _unary(name: str, doc: str, stem: str | None = None) -> Callable[..., Any]:
    op_name = f"_npi_{stem or name}"

    def function(x: Any, out: Any = None, **kwargs: Any) -> Any:
        if kwargs:
            check_options(name, kwargs)
        return _apply(name, op_name, x, out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


negative = _unary("negative", "-x.")
abs = _unary("abs", "The absolute value.")
absolute = _unary("absolute", "The absolute value.")
fabs = _unary("fabs", "The absolute value.", "abs")
sign = _unary("sign", "1 where x is positive, -1 where it is negative, and 0 elsewhere.")
square = _unary("square", "x * x.")
reciprocal = _unary("reciprocal", "1 / x, in the dtype of x.")
sqrt = _unary("sqrt", "The square root.")
cbrt = _unary("cbrt", "The cube root.")

floor = _unary("floor", "Rounds down.")
ceil = _unary("ceil", "Rounds up.")
trunc = _unary("trunc", "Rounds towards zero.")
fix = _unary("fix", "Rounds towards zero.")
rint = _unary("rint", "Rounds to the nearest integer, and ties to the even one.")

exp = _unary("exp", "e to the power of x.")
expm1 = _unary("expm1", "exp(x) - 1, accurate near 0.")
log = _unary("log", "The natural logarithm.")
log1p = _unary("log1p", "log(1 + x), accurate near 0.")
log2 = _unary("log2", "The logarithm to base 2.")
log10 = _unary("log10", "The logarithm to base 10.")

degrees = _unary("degrees", "Converts radians to degrees.")
rad2deg = _unary("rad2deg", "Converts radians to degrees.", "degrees")
radians = _unary("radians", "Converts degrees to radians.")
deg2rad = _unary("deg2rad", "Converts degrees to radians.", "radians")
sin = _unary("sin", "The sine.")
cos = _unary("cos", "The cosine.")
tan = _unary("tan", "The tangent.")
arcsin = _unary("arcsin", "The inverse sine.")
arccos = _unary("arccos", "The inverse cosine.")
arctan = _unary("arctan", "The inverse tangent.")
sinh = _unary("sinh", "The hyperbolic sine.")
cosh = _unary("cosh", "The hyperbolic cosine.")
tanh = _unary("tanh", "The hyperbolic tangent.")
arcsinh = _unary("arcsinh", "The inverse hyperbolic sine.")
arccosh = _unary("arccosh", "The inverse hyperbolic cosine.")
arctanh = _unary("arctanh", "The inverse hyperbolic tangent.")

isnan = _unary("isnan", "Whether x is NaN.")
isinf = _unary("isinf", "Whether x is infinite.")
isposinf = _unary("isposinf", "Whether x is plus infinity.")
isneginf = _unary("isneginf", "Whether x is minus infinity.")
isfinite = _unary("isfinite", "Whether x is neither infinite nor NaN.")
logical_not = _unary("logical_not", "Whether x is 0.")
bitwise_not = _unary("bitwise_not", "Flips every bit of an integer, or a bool.")
invert = _unary("invert", "Flips every bit of an integer, or a bool.", "bitwise_not")


def around(x: Any, decimals: int = 0, out: Any = None, **kwargs: Any) -> Any:
    """Rounds to `decimals` digits after the point, and ties to even. -1 rounds to tens."""
    check_options("around", kwargs)
    return _apply("around", "_npi_around", x, out, decimals=decimals)


round = round_ = around


def nan_to_num(
    x: Any,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    **kwargs: Any,
) -> Any:
    """Replaces NaN and the infinities, those by default with the dtype's most distant numbers.

    Without `copy`, an array is changed in place.
    """
    check_options("nan_to_num", kwargs)
    out = None if copy or not hasattr(x, "asnumpy") else x
    return _apply("nan_to_num", "_npi_nan_to_num", x, out, nan=nan, posinf=posinf, neginf=neginf)


def copy(a: Tensor, out: Any = None, name: str | None = None, **kwargs: Any) -> Tensor:
    """A copy, through which gradients flow."""
    (a,) = operands("copy", a)
    return call("_np_copy", a, out=out, name=name, **kwargs)
