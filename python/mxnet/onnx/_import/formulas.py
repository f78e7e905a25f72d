"""What translators write their formulas with.

A symbol's own operators serve for numbers and for equal shapes. These functions broadcast.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from ...symbol import Symbol
from .node import TRANSLATORS, Node
from .sizes import Size, Unsupported, call
from .values import Value, cast, full, view

Operand: TypeAlias = Value | Symbol


def add(left: Operand, right: Operand) -> Symbol:
    return call("broadcast_add", left, right)


def subtract(left: Operand, right: Operand) -> Symbol:
    return call("broadcast_sub", left, right)


def multiply(left: Operand, right: Operand) -> Symbol:
    return call("broadcast_mul", left, right)


def divide(left: Operand, right: Operand) -> Symbol:
    return call("broadcast_div", left, right)


def where(condition: Operand, if_true: Operand | float, if_false: Operand | float) -> Symbol:
    """The tensors must have one shape. Either choice, but not both, may be a number."""
    if isinstance(if_true, int | float):
        if_true = call("zeros_like", if_false) + if_true
    if isinstance(if_false, int | float):
        if_false = call("zeros_like", if_true) + if_false
    return call("where", condition, if_true, if_false)


def round_to_even(data: Symbol) -> Symbol:
    is_tie = call("abs", data - call("trunc", data)) == 0.5
    return where(is_tie, call("round", data * 0.5) * 2, call("round", data))


def working_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The float in which a formula of several steps is computed."""
    return np.promote_types(dtype, np.float32)


def widened(data: Value) -> Symbol:
    return cast(data, working_dtype(data.dtype))


def narrowed(result: Symbol, dtype: np.dtype[Any]) -> Symbol:
    """Undoes `widened`."""
    return result if working_dtype(dtype) == dtype else cast(result, dtype)


def limits(dtype: np.dtype[Any]) -> tuple[float, float]:
    """The values that no element is below or above."""
    if dtype.kind == "f":
        return -np.inf, np.inf
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def saturated(whole: Symbol, dtype: np.dtype[Any]) -> Symbol:
    """Whole numbers as integers of `dtype`. Those that do not fit become the nearest that do."""
    low, high = limits(dtype)
    return cast(call("clip", whole, a_min=low, a_max=high), dtype)


def replaced(shape: Sequence[Size], axis: int, *sizes: Size) -> tuple[Size, ...]:
    """A shape with any number of sizes in place of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def known(size: Size) -> int | None:
    """A size for a result's shape. One that varies is read from the result, which costs nothing."""
    return size if isinstance(size, int) else None


def real(size: Size) -> Symbol:
    return full((), size, np.float64)


def along(vector: Operand, axis: int, rank: int) -> Symbol:
    """Lays a vector, or a scalar, along one axis of `rank`."""
    return call("Reshape", vector, shape=replaced((1,) * rank, axis, -1))


def count(size: Size, dtype: Any = np.int64, axis: int = 0, rank: int = 1) -> Symbol:
    """0, 1, ... up to `size`, along one axis of `rank`."""
    numbers = call("_arange", start=0, stop=size, dtype=np.dtype(dtype).name)
    return numbers if rank == 1 else view(numbers, replaced((1,) * rank, axis, size))


def part(data: Operand, axis: int, begin: Size, end: Size | None) -> Symbol:
    return call("slice_axis", data, axis=axis, begin=begin, end=end)


def element(vector: Value, index: int, dtype: Any) -> Symbol:
    """One element of a setting, such as a threshold, as a scalar that training leaves alone."""
    if vector.constant is not None:
        return full((), vector.constant.flat[index].item(), dtype)
    return cast(view(part(call("Reshape", vector, shape=(-1,)), 0, index, index + 1), ()), dtype)


def padded(data: Operand, widths: Sequence[tuple[Size, Size]], fill: float = 0) -> Symbol:
    """Adds a border before and after each axis. A negative width crops."""
    flat = tuple(width for pair in widths for width in pair)
    if all(width == 0 for width in flat):
        return data if isinstance(data, Symbol) else data.symbol
    return call("Pad", data, mode="constant", pad_width=flat, constant_value=fill)


def scan(values: Symbol, length: Size, step: Callable[[Symbol, int], Symbol]) -> Symbol:
    """A running reduction. `step` joins each value to the one that lies a distance before it."""
    # The distance doubles, so this many steps reach across any axis that a model could have.
    most_steps = 32
    for power in range(max(length - 1, 0).bit_length() if isinstance(length, int) else most_steps):
        values = step(values, 2**power)
    return values


def option(node: Node, name: str, choices: Mapping[str, Any], default: str | None = None) -> Any:
    """What `choices` has for the text of an attribute."""
    text = node.attr(name, default)
    if text not in choices:
        raise Unsupported(f"with {name} {text!r}")
    return choices[text]


def translate_as(node: Node, op_type: str, *operands: Value) -> Symbol:
    """The one output of another operator, which is given the node's attributes."""
    result = TRANSLATORS[op_type](
        dataclasses.replace(node, op_type=op_type, operands=list(operands))
    )
    assert isinstance(result, Symbol | Value)
    return result if isinstance(result, Symbol) else result.symbol
