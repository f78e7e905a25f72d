"""Element-wise functions of two operands, which broadcast, and of which either may be a number."""

from collections.abc import Callable
from typing import Any

import numpy as onp

from ...util._ufunc_options import check_options
from .._calls import call, is_tensor
from .._operands import deliver, number_params, operands

__all__ = [
    "add", "arctan2", "bitwise_and", "bitwise_or", "bitwise_xor", "copysign", "divide", "equal",
    "floor_divide", "greater", "greater_equal", "hypot", "lcm", "ldexp", "less", "less_equal",
    "logical_and", "logical_or", "logical_xor", "maximum", "minimum", "mod", "multiply",
    "not_equal", "power", "remainder", "subtract", "true_divide",
]  # fmt: skip

Function = Callable[..., Any]


def _ufunc(name: str, doc: str, compute: Callable[[Any, Any], Any]) -> Function:
    """`compute` gets at least one tensor. Two numbers are left to NumPy's function."""

    def function(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
        if kwargs:
            check_options(name, kwargs)
        x1, x2 = operands(name, x1, x2)
        result = compute(x1, x2) if is_tensor(x1) or is_tensor(x2) else getattr(onp, name)(x1, x2)
        return result if out is None else deliver(name, result, out)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def _forms(stem: str, reflected: str | None = None) -> Callable[[Any, Any], Any]:
    """Picks among a family's operators. `reflected` is the stem for a number on the left."""
    pair, right = f"_npi_{stem}", f"_npi_{stem}_scalar"
    left = f"_npi_{reflected or stem}_scalar"

    def compute(x1: Any, x2: Any) -> Any:
        if not is_tensor(x2):
            return call(right, x1, **number_params(x2))
        return call(pair, x1, x2) if is_tensor(x1) else call(left, x2, **number_params(x1))

    return compute


def _binary(name: str, doc: str, reflected: str | None = None, stem: str | None = None) -> Function:
    return _ufunc(name, doc, _forms(stem or name, reflected))


def _logical(name: str, doc: str, stem: str) -> Function:
    forms = _forms(stem)
    return _ufunc(name, doc, lambda x1, x2: forms(x1 != 0, x2 != 0))


add = _binary("add", "x1 + x2.")
subtract = _binary("subtract", "x1 - x2.", "rsubtract")
multiply = _binary("multiply", "x1 * x2.")
true_divide = _binary("true_divide", "x1 / x2, which is float32 for integers.", "rtrue_divide")
divide = _binary("divide", "x1 / x2, which is float32 for integers.", "rtrue_divide", "true_divide")
floor_divide = _binary("floor_divide", "x1 / x2, rounded down.", "rfloor_divide")
mod = _binary("mod", "The remainder of x1 / x2, with the sign of x2.", "rmod")
remainder = _binary("remainder", "The remainder of x1 / x2, with the sign of x2.", "rmod", "mod")
power = _binary("power", "x1 to the power of x2.", "rpower")
lcm = _binary("lcm", "The least common multiple of integers.")
ldexp = _binary("ldexp", "x1 * 2**x2.", "rldexp")
copysign = _binary("copysign", "The size of x1, with the sign of x2.", "rcopysign")
arctan2 = _binary("arctan2", "The angle of the point with y = x1 and x = x2.", "rarctan2")
hypot = _binary("hypot", "sqrt(x1**2 + x2**2), without overflow.")
maximum = _binary("maximum", "The larger of x1 and x2, or NaN if either is.")
minimum = _binary("minimum", "The smaller of x1 and x2, or NaN if either is.")

equal = _binary("equal", "x1 == x2.")
not_equal = _binary("not_equal", "x1 != x2.")
greater = _binary("greater", "x1 > x2.", "less")
greater_equal = _binary("greater_equal", "x1 >= x2.", "less_equal")
less = _binary("less", "x1 < x2.", "greater")
less_equal = _binary("less_equal", "x1 <= x2.", "greater_equal")

bitwise_and = _binary("bitwise_and", "x1 & x2, for integers and bools.")
bitwise_or = _binary("bitwise_or", "x1 | x2, for integers and bools.")
bitwise_xor = _binary("bitwise_xor", "x1 ^ x2, for integers and bools.")
logical_and = _logical("logical_and", "Whether x1 and x2 are both nonzero.", "bitwise_and")
logical_or = _logical("logical_or", "Whether x1 or x2 is nonzero.", "bitwise_or")
logical_xor = _logical("logical_xor", "Whether just one of x1 and x2 is nonzero.", "bitwise_xor")
