"""Sums of products. Operands of different dtypes are promoted, and integers stay exact."""

import numbers
import operator
import string
from collections.abc import Sequence
from typing import Any

from .._array import ndarray
from .._calls import Tensor, call
from .._methods import function
from .._operands import operands as as_operands

__all__ = ["dot", "einsum", "inner", "matmul", "outer", "tensordot", "vdot"]


def dot(a: Tensor, b: Tensor, out: Tensor = None) -> Tensor:
    """Sums products over the last axis of `a`, and the last but one of `b` or its only one."""
    a, b = as_operands("dot", a, b)
    if isinstance(a, numbers.Number) or isinstance(b, numbers.Number):
        return function("multiply")(a, b, out=out)
    return call("_np_dot", a, b, out=out)


def matmul(a: Tensor, b: Tensor, out: Tensor = None, **kwargs: Any) -> Tensor:
    """Multiplies stacks of matrices, which broadcast. A vector counts as a row or a column."""
    if kwargs:
        raise TypeError(f"matmul: {', '.join(kwargs)} is not supported")
    return call("_npi_matmul", *as_operands("matmul", a, b), out=out)


def tensordot(a: Tensor, b: Tensor, axes: Any = 2) -> Tensor:
    """Sums products over two lists of axes, or the last `axes` of `a` and the first of `b`."""
    a, b = as_operands("tensordot", a, b)
    if isinstance(axes, numbers.Integral):
        return call("_npi_tensordot_int_axes", a, b, axes=axes)
    if not hasattr(axes, "__len__") or len(axes) != 2:
        raise ValueError(f"tensordot: axes is {axes!r}; expected an integer or a pair")
    left, right = (tuple(each) if hasattr(each, "__len__") else (each,) for each in axes)
    if len(left) != len(right):
        raise ValueError(f"tensordot: the axes {left} of a and {right} of b must be as many")
    return call("_npi_tensordot", a, b, a_axes_summed=left, b_axes_summed=right)


def inner(a: Tensor, b: Tensor) -> Tensor:
    """Sums products over the last axis of each."""
    for each in (a, b):
        if isinstance(each, numbers.Number) or (isinstance(each, ndarray) and each.ndim == 0):
            return dot(a, b)
    return tensordot(a, b, (-1, -1))


def _of_flattened(name: str, a: Tensor, b: Tensor, axes: int) -> Tensor:
    a, b = (function("reshape")(each, -1) for each in as_operands(name, a, b))
    return tensordot(a, b, axes)


def vdot(a: Tensor, b: Tensor) -> Tensor:
    """The dot product of the flattened arrays."""
    return _of_flattened("vdot", a, b, 1)


def outer(a: Tensor, b: Tensor) -> Tensor:
    """The matrix of each element of `a` times each of `b`."""
    return _of_flattened("outer", a, b, 0)


# An implicit output has its subscripts in this order.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _term(axes: Sequence[Any]) -> str:
    for axis in axes:
        if axis is not ... and not 0 <= operator.index(axis) < len(_LETTERS):
            raise ValueError(f"einsum: got the subscript {axis}; expected 0 to {len(_LETTERS) - 1}")
    return "".join("..." if axis is ... else _LETTERS[axis] for axis in axes)


def einsum(*operands: Any, **kwargs: Any) -> Tensor:
    """Sums products in Einstein's notation: `einsum("ij,jk->ik", a, b, out=None, optimize=False)`.

    Each operand may instead be followed by a list of integers, with a last one for the output.
    Operands are always contracted in pairs, in a greedy order, so `optimize` changes nothing.
    """
    out, optimize = kwargs.pop("out", None), kwargs.pop("optimize", False)
    if kwargs:
        raise TypeError(f"einsum: {', '.join(kwargs)} is not supported")
    if optimize not in (False, True, None, "greedy", "optimal"):
        raise ValueError(
            f"einsum: optimize is {optimize!r}; expected a bool, 'greedy' or 'optimal'"
        )
    if len(operands) < 2:
        raise ValueError("einsum: expected subscripts and at least one operand")
    if isinstance(operands[0], str):
        subscripts, factors = operands[0], operands[1:]
    else:
        subscripts, factors = ",".join(map(_term, operands[1::2])), operands[:-1:2]
        if len(operands) % 2:
            subscripts += "->" + _term(operands[-1])
    tensors = as_operands("einsum", *factors)
    return call(
        "_npi_einsum", *tensors, subscripts=subscripts, optimize=int(bool(optimize)), out=out
    )
