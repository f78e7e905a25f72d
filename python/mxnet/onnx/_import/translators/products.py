"""Matrix products."""

from __future__ import annotations

import string
from collections.abc import Sequence

import numpy as np

from ....symbol import Symbol
from ..node import Node, Results, translates
from ..sizes import Size, Unsupported, call, product
from ..values import Value, cast, expand
from .shapes import reshaped


def dense(node: Node, data: Value, matrix: Value, bias: Value | None = None) -> Symbol:
    """`data @ matrix + bias`, as a dense layer."""
    source = matrix.producer
    if source is not None and source.op_type == "Transpose" and source.attr("perm") != [0, 1]:
        weight = source.inputs[0].symbol
    else:
        weight = node.store.transposed(matrix)
    return _layer(data, weight, matrix.shape[1], bias)


def _layer(data: Value, weight: Value | Symbol, units: Size, bias: Value | None) -> Symbol:
    operands = [data, weight] if bias is None else [data, weight, bias]
    return call("FullyConnected", *operands, num_hidden=units, no_bias=bias is None, flatten=False)


def suits_dense_layer(data: Value, matrix: Value) -> bool:
    source = matrix.producer
    stored = source.inputs[0] if source is not None and source.op_type == "Transpose" else matrix
    if stored.constant is None or stored.rank != 2 or stored.constant.size == 0:
        return False
    return matrix.dtype.kind == "f" and (not data.has_rank or data.rank > 1)


def _batch_product(left: Value, right: Value) -> Symbol:
    if left.rank == right.rank == 2:
        return call("dot", left, right)
    if left.shape[:-2] == right.shape[:-2]:
        return call("batch_dot", left, right)
    return call(
        "batch_dot",
        expand(left, (*right.shape[:-2], 1, 1)),
        expand(right, (*left.shape[:-2], 1, 1)),
    )


def _widened(value: Value) -> Value:
    """The products take only floats. Those of 64 bits are exact for any result up to 2**53."""
    if value.dtype.kind == "f":
        return value
    return Value(cast(value, np.float64), np.float64, value.shape)


@translates("MatMul")
def matmul(node: Node) -> Results:
    left, right = node.inputs
    if suits_dense_layer(left, right):
        return dense(node, left, right)
    rows = _widened(reshaped(left, (1, *left.shape)) if left.rank == 1 else left)
    columns = _widened(reshaped(right, (*right.shape, 1)) if right.rank == 1 else right)
    result = Value(_batch_product(rows, columns), rows.dtype, [None] * max(rows.rank, columns.rank))
    if min(left.rank, right.rank) == 1:
        *batch, height, width = result.shape
        result = reshaped(result, batch + [height] * (left.rank > 1) + [width] * (right.rank > 1))
    return cast(result, left.dtype)


@translates("Gemm")
def gemm(node: Node) -> Results:
    left, right, addend = node.inputs[0], node.inputs[1], node.optional(2)
    alpha, beta = node.attr("alpha"), node.attr("beta")
    flips_left, flips_right = bool(node.attr("transA")), bool(node.attr("transB"))
    if flips_left and left.has_rank and left.rank > 2:
        shape = (*left.shape[:-2], left.shape[-1], left.shape[-2])
        left, flips_left = Value(call("SwapAxis", left, dim1=-2, dim2=-1), left.dtype, shape), False
    if suits_dense_layer(left, right) and not flips_left:
        units = right.shape[0 if flips_right else 1]
        is_bias = addend is not None and addend.shape == (units,) and alpha == beta == 1
        bias, addend = (addend, None) if is_bias else (None, addend)
        result = _layer(left, right, units, bias) if flips_right else dense(node, left, right, bias)
    else:
        operands = (_widened(left), _widened(right))
        result = call("dot", *operands, transpose_a=flips_left, transpose_b=flips_right)
    if alpha != 1:
        result = call("_mul_scalar", result, scalar=alpha)
    if addend is not None and beta != 0:
        scaled = _widened(addend).symbol
        if beta != 1:
            scaled = call("_mul_scalar", scaled, scalar=beta)
        result = call("broadcast_add", result, scaled)
    return result if left.dtype.kind == "f" else cast(result, left.dtype)


# A tensor, and a letter for each of its axes.
_Term = tuple[Value, str]


def _parse_equation(equation: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    """The letters of each input and of the output, with digits for the axes of an ellipsis."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    parts = left.split(",")
    widths = [rank - len(part.replace("...", "")) for part, rank in zip(parts, ranks, strict=True)]
    if max(widths) > len(string.digits):
        raise Unsupported(f"with an ellipsis of {max(widths)} axes")
    broadcast = string.digits[: max(widths)]
    inputs = [
        part.replace("...", broadcast[len(broadcast) - width :])
        for part, width in zip(parts, widths, strict=True)
    ]
    if not arrow:
        right = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    output = right.replace("...", broadcast)
    if list(map(len, inputs)) != list(ranks) or not set(output) <= set("".join(inputs)):
        raise ValueError(f"the equation {equation!r} does not fit inputs of ranks {list(ranks)}")
    return inputs, output


def _ordered(term: _Term, letters: str) -> Value:
    value, old = term
    if letters == old:
        return value
    axes = tuple(map(old.index, letters))
    return Value(call("transpose", value, axes=axes), value.dtype, [value.shape[i] for i in axes])


def _reduced(term: _Term, needed: str) -> _Term:
    """Takes diagonals where a letter is repeated, and sums over the letters that are not needed."""
    value, letters = term
    while repeated := next((c for c in letters if letters.count(c) > 1), None):
        first, last = letters.index(repeated), letters.rindex(repeated)
        others = [axis for axis in range(len(letters)) if axis not in (first, last)]
        symbol = call("diag", value, axis1=first, axis2=last)
        value = Value(symbol, value.dtype, [value.shape[axis] for axis in (*others, first)])
        letters = "".join(letters[axis] for axis in (*others, first))
    summed = tuple(axis for axis, letter in enumerate(letters) if letter not in needed)
    if not summed:
        return value, letters
    shape = [1 if axis in summed else size for axis, size in enumerate(value.shape)]
    total = Value(call("sum", value, axis=summed, keepdims=True), value.dtype, shape)
    kept = [size for axis, size in enumerate(shape) if axis not in summed]
    return reshaped(total, kept), "".join(letter for letter in letters if letter in needed)


def _contracted(left: _Term, right: _Term, needed: str) -> _Term:
    """One batched product, over the shared letters that are not needed afterwards."""
    shared = [letter for letter in left[1] if letter in right[1]]
    batch = "".join(letter for letter in shared if letter in needed)
    inner = "".join(letter for letter in shared if letter not in needed)
    own = ["".join(c for c in letters if c not in shared) for _, letters in (left, right)]
    first, second = _ordered(left, batch + inner + own[0]), _ordered(right, batch + inner + own[1])
    common = len(shared)

    def as_matrices(value: Value, other: Value) -> tuple[Value, Sequence[Size]]:
        if value.shape[:common] != other.shape[:common]:
            symbol = expand(value, (*other.shape[:common], *[1] * (value.rank - common)))
            value = Value(symbol, value.dtype, [None] * common + list(value.shape[common:]))
        parts = (value.shape[: len(batch)], value.shape[len(batch) : common], value.shape[common:])
        return reshaped(value, list(map(product, parts))), parts[0]

    (rows, sizes), (columns, _) = as_matrices(first, second), as_matrices(second, first)
    result = Value(call("batch_dot", rows, columns, transpose_a=True), rows.dtype, [None] * 3)
    shape = (*sizes, *first.shape[common:], *second.shape[common:])
    return reshaped(result, shape), batch + own[0] + own[1]


@translates("Einsum")
def einsum(node: Node) -> Results:
    inputs, output = _parse_equation(node.attr("equation"), [value.rank for value in node.inputs])
    values = list(map(_widened, node.inputs)) if len(inputs) > 1 else node.inputs
    term = _reduced((values[0], inputs[0]), output + "".join(inputs[1:]))
    for index in range(1, len(inputs)):
        needed = output + "".join(inputs[index + 1 :])
        other = _reduced((values[index], inputs[index]), needed + term[1])
        term = _contracted(term, other, needed)
    result, dtype = _ordered(term, output), node.inputs[0].dtype
    return Value(cast(result, dtype), dtype, result.shape)
