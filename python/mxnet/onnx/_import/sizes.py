"""Integers that are only known when a model runs, and operators with such parameters.

A size is an `int`, or an `Expression` in the shapes or the elements of symbols. `call` takes either
in any parameter. One that reads only shapes costs nothing, since it is worked out as a plan is
compiled. One that reads elements makes the graph wait for them at each run.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ... import _core
from ...symbol import Symbol, _calls

# A formula is walked by recursion, and written out in full even where its parts are shared.
_MAX_FORMULA_NESTING = 500
_MAX_FORMULA_TERMS = 1 << 16


class Unsupported(Exception):
    """A valid model needs something that the importer lacks. The message says what."""


class Expression:
    """Has `+`, `-`, `*`, `//` and `%`. `==` tells whether two are the same formula."""

    def __add__(self, other: Size) -> Size:
        return _apply("+", self, other)

    def __radd__(self, other: Size) -> Size:
        return _apply("+", self, other)

    def __sub__(self, other: Size) -> Size:
        return _apply("-", self, other)

    def __rsub__(self, other: Size) -> Size:
        return _apply("-", other, self)

    def __mul__(self, other: Size) -> Size:
        return _apply("*", self, other)

    def __rmul__(self, other: Size) -> Size:
        return _apply("*", self, other)

    def __floordiv__(self, other: Size) -> Size:
        return _apply("//", self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return _apply("//", other, self)

    def __mod__(self, other: Size) -> Size:
        return _apply("%", self, other)

    def __rmod__(self, other: Size) -> Size:
        return _apply("%", other, self)

    def __neg__(self) -> Size:
        return _apply("-", 0, self)

    def __bool__(self) -> bool:
        raise Unsupported("with a size or an axis that is only known when the model runs")


Size: TypeAlias = int | Expression


@dataclass(frozen=True, eq=False)
class AxisSize(Expression):
    symbol: Symbol
    axis: int


@dataclass(frozen=True, eq=False)
class Element(Expression):
    """One element of an integer tensor, counted in row-major order."""

    symbol: Symbol
    index: int


@dataclass(frozen=True)
class Formula(Expression):
    function: str
    operands: tuple[Size, ...]
    nesting: int = field(compare=False)
    terms: int = field(compare=False)


def _formula(function: str, *operands: Size) -> Formula:
    nesting = 1 + max(x.nesting if isinstance(x, Formula) else 0 for x in operands)
    terms = 1 + sum(x.terms if isinstance(x, Formula) else 1 for x in operands)
    if nesting > _MAX_FORMULA_NESTING:
        raise ValueError(
            f"a size's formula is nested too deeply; the limit is {_MAX_FORMULA_NESTING}"
        )
    if terms > _MAX_FORMULA_TERMS:
        raise ValueError(f"a size's formula has too many terms; the limit is {_MAX_FORMULA_TERMS}")
    return Formula(function, operands, nesting, terms)


@dataclass(frozen=True, eq=False)
class Fractional:
    """A parameter that is no integer: `digits`, divided by 10 to the power of `places`."""

    digits: Size
    places: int


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "min": min,
    "max": max,
    "==": operator.eq,
    "<": operator.lt,
}
_NEUTRAL_ON_THE_RIGHT = {"+": 0, "-": 0, "*": 1, "//": 1}


def as_size(value: Any) -> Size:
    return value if isinstance(value, Expression) else int(value)


def _apply(function: str, left: Size, right: Size) -> Size:
    left, right = as_size(left), as_size(right)
    if isinstance(left, int) and isinstance(right, int):
        return int(FUNCTIONS[function](left, right))
    if right == _NEUTRAL_ON_THE_RIGHT.get(function):
        return left
    return _formula(function, left, right)


def is_natural(size: Size) -> bool:
    """Whether it is sure not to be negative."""
    if isinstance(size, Formula):
        if size.function == "max":
            return any(map(is_natural, size.operands))
        return size.function != "-" and all(map(is_natural, size.operands))
    return size >= 0 if isinstance(size, int) else isinstance(size, AxisSize)


def reads_elements(size: Size) -> bool:
    if isinstance(size, Formula):
        return any(map(reads_elements, size.operands))
    return isinstance(size, Element)


def _is_negative(size: Size) -> bool:
    return isinstance(size, int) and size < 0


def minimum(left: Size, right: Size) -> Size:
    return left if left == right else _apply("min", left, right)


def maximum(left: Size, right: Size) -> Size:
    if left == right or (right == 0 and is_natural(left)):
        return left
    return _apply("max", left, right)


def equal(left: Size, right: Size) -> Size:
    """1 or 0."""
    if (is_natural(left) and _is_negative(right)) or (_is_negative(left) and is_natural(right)):
        return 0
    return 1 if left == right else _apply("==", left, right)


def less(left: Size, right: Size) -> Size:
    """1 or 0."""
    if left == right or (is_natural(left) and (right == 0 or _is_negative(right))):
        return 0
    return _apply("<", left, right)


def choose(condition: Size, if_true: Size, if_false: Size) -> Size:
    if not isinstance(condition, Expression):
        return if_true if condition else if_false
    return if_true if if_true == if_false else _formula("?", condition, if_true, if_false)


def product(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


def are_known(sizes: Iterable[Any]) -> bool:
    return not any(isinstance(size, Expression) for size in sizes)


class _Templates:
    """Writes parameters for `_sized`, and collects the symbols that they read."""

    def __init__(self, operands: list[Symbol]) -> None:
        self.inputs = list(operands)
        self.has_expressions = False

    def _position(self, symbol: Symbol) -> int:
        if not any(symbol is other for other in self.inputs):
            self.inputs.append(symbol)
        return next(i for i, other in enumerate(self.inputs) if symbol is other)

    def _postfix(self, size: Size) -> str:
        if isinstance(size, AxisSize):
            return f"{self._position(size.symbol)}:{size.axis}"
        if isinstance(size, Element):
            return f"{self._position(size.symbol)}@{size.index}"
        if isinstance(size, Formula):
            return " ".join([*map(self._postfix, size.operands), size.function])
        return str(size)

    def text(self, value: Any) -> str:
        if isinstance(value, Expression):
            self.has_expressions = True
            return f"{{{self._postfix(value)}}}"
        if isinstance(value, Fractional):
            return f"{self.text(value.digits)}e-{value.places}"
        if isinstance(value, tuple | list):
            return f"({', '.join(map(self.text, value))}{',' * (len(value) == 1)})"
        return _core.attr_text(value.item() if isinstance(value, np.generic) else value)


def call(op: str, /, *operands: Any, **params: Any) -> Symbol:
    """Applies a registered operator to values or symbols. Its parameters may hold expressions."""
    symbols = [item if isinstance(item, Symbol) else item.symbol for item in operands]
    templates = _Templates(symbols)
    texts = {key: templates.text(value) for key, value in params.items()}
    if not templates.has_expressions:
        return _calls.call(op, *symbols, **params)
    return _calls.call("_sized", *templates.inputs, operator=op, num_operands=len(symbols), **texts)
