"""Arithmetic on any mix of arrays and numbers, with broadcasting."""

import operator as python
from collections.abc import Callable
from typing import Any

from .._core import Array
from ..base import numeric_types
from ._calls import call, operator

Binary = Callable[[Any, Any], Any]


def _binary(name: str, pair: str, right: str, left: str, on_numbers: Binary) -> Binary:
    """`pair`, `right` and `left` are the operators for two arrays and for a number on each side."""

    def function(lhs: Any, rhs: Any) -> Any:
        if isinstance(lhs, Array):
            if isinstance(rhs, Array):
                return operator(pair).call_with_pair(lhs, rhs)
            if isinstance(rhs, numeric_types):
                return operator(right).call_with_scalar(lhs, as_scalar(rhs))
        elif isinstance(lhs, numeric_types):
            if isinstance(rhs, Array):
                return operator(left).call_with_scalar(rhs, as_scalar(lhs))
            if isinstance(rhs, numeric_types):
                return on_numbers(lhs, rhs)
        raise _operand_error(name, lhs, rhs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"The operator `{pair}`, where either side may also be a number."
    return function


def _comparison(name: str, mirror: str, on_numbers: Binary) -> Binary:
    return _binary(
        name,
        f"broadcast_{name}",
        f"_{name}_scalar",
        f"_{mirror}_scalar",
        lambda lhs, rhs: int(on_numbers(lhs, rhs)),
    )


def _logical(name: str, on_flags: Binary) -> Binary:
    return _comparison(name, name, lambda lhs, rhs: on_flags(bool(lhs), bool(rhs)))


def _operand_error(name: str, lhs: Any, rhs: Any) -> TypeError:
    types = f"{type(lhs).__name__} and {type(rhs).__name__}"
    return TypeError(f"{name}: got {types}; expected NDArrays or numbers")


def as_scalar(number: Any) -> int | float:
    """A plain Python number, whose text reads back as exactly the same value."""
    if type(number) is float or type(number) is int:
        return number
    return python.index(number) if hasattr(type(number), "__index__") else float(number)


def in_place(pair: str, right: str) -> Binary:
    """The method behind an assignment such as `+=`."""

    def method(self: Any, other: Any) -> Any:
        if isinstance(other, Array):
            return call(pair, self, other, out=self)
        if isinstance(other, numeric_types):
            return call(right, self, scalar=as_scalar(other), out=self)
        raise _operand_error(pair, self, other)

    return method


def reflected(function: Binary) -> Binary:
    return lambda self, other: function(other, self)


add: Binary = _binary("add", "broadcast_add", "_plus_scalar", "_plus_scalar", python.add)
subtract: Binary = _binary(
    "subtract", "broadcast_sub", "_minus_scalar", "_rminus_scalar", python.sub
)
multiply: Binary = _binary("multiply", "broadcast_mul", "_mul_scalar", "_mul_scalar", python.mul)
divide: Binary = _binary("divide", "broadcast_div", "_div_scalar", "_rdiv_scalar", python.truediv)
true_divide: Binary = divide
modulo: Binary = _binary("modulo", "broadcast_mod", "_mod_scalar", "_rmod_scalar", python.mod)
maximum: Binary = _binary("maximum", "broadcast_maximum", "_maximum_scalar", "_maximum_scalar", max)
minimum: Binary = _binary("minimum", "broadcast_minimum", "_minimum_scalar", "_minimum_scalar", min)
_power: Binary = _binary("power", "broadcast_power", "_power_scalar", "_rpower_scalar", python.pow)


def power(base: Any, exp: Any) -> Any:
    """The operator `broadcast_power`, where either side may also be a number."""
    return _power(base, exp)


equal: Binary = _comparison("equal", "equal", python.eq)
not_equal: Binary = _comparison("not_equal", "not_equal", python.ne)
greater: Binary = _comparison("greater", "lesser", python.gt)
greater_equal: Binary = _comparison("greater_equal", "lesser_equal", python.ge)
lesser: Binary = _comparison("lesser", "greater", python.lt)
lesser_equal: Binary = _comparison("lesser_equal", "greater_equal", python.le)
logical_and: Binary = _logical("logical_and", python.and_)
logical_or: Binary = _logical("logical_or", python.or_)
logical_xor: Binary = _logical("logical_xor", python.xor)
