"""Fourier transforms, as products with a matrix in float64. The cost is quadratic in the length."""

from __future__ import annotations

import math

import numpy as np

from ....symbol import Symbol
from ..formulas import add, count, divide, known, multiply, padded, part, real
from ..node import Node, Results, translates
from ..sizes import Size, call, choose, equal, product
from ..values import Value, cast, full, view
from .shapes import reshaped


def _waves(length: Size, inputs: Size, outputs: Size) -> tuple[Symbol, Symbol]:
    """The cosines and the sines of the angles, as matrices of (inputs, outputs)."""
    steps = multiply(count(inputs, np.float64, 0, 2), count(outputs, np.float64, 1, 2))
    angles = divide(call("broadcast_mod", steps, real(length)), real(length)) * (2 * math.pi)
    return call("cos", angles), call("sin", angles)


def _transform(rows: Symbol, parts: Size, cosines: Symbol, sines: Symbol) -> Symbol:
    """Multiplies (count, inputs, parts) by cosines + i * sines. The result has both parts."""
    rows = padded(rows, [(0, 0), (0, 0), (0, 2 - parts)]) if not isinstance(parts, int) else rows
    reals = call("squeeze", part(rows, 2, 0, 1), axis=2)
    results = [call("dot", reals, cosines), call("dot", reals, sines)]
    if parts != 1:
        imaginary = call("squeeze", part(rows, 2, 1, 2), axis=2)
        results[0] = results[0] - call("dot", imaginary, sines)
        results[1] = results[1] + call("dot", imaginary, cosines)
    return call("stack", *results, axis=2)


@translates("DFT")
def fourier_transform(node: Node) -> Results:
    data, given_length, given_axis = node.inputs[0], node.optional(1), node.optional(2)
    is_inverse, is_one_sided = node.attr("inverse"), node.attr("onesided")
    (axis,) = given_axis.sizes() if given_axis else [node.attr("axis", -2)]
    axis = data.any_axis(axis)
    last = data.rank - 2
    if axis == last + 1:
        raise ValueError("axis names the real and imaginary parts")
    # With the axis in the last place before the parts.
    size = sum(choose(equal(axis, i), data.shape[i], 0) for i in range(last + 1))
    others = [choose(equal(axis, i), data.shape[last], data.shape[i]) for i in range(last)]
    swapped = call("SwapAxis", cast(data, np.float64), dim1=axis, dim2=last)
    rows = view(swapped, (product(others), size, data.shape[-1]))

    gives_reals = is_inverse and is_one_sided
    (length,) = given_length.sizes() if given_length else [2 * (size - 1) if gives_reals else size]
    half = length // 2 + 1
    inputs, outputs = (half, length) if gives_reals else (length, half if is_one_sided else length)
    rows = padded(rows, [(0, 0), (0, inputs - size), (0, 0)])
    if gives_reals:  # Each frequency stands for its mirror image too, unless it is its own.
        is_paired = call("broadcast_mod", count(half, np.float64, 1, 3) * 2, real(length)) > 0
        rows = multiply(rows, is_paired + 1)
    cosines, sines = _waves(length, inputs, outputs)
    result = _transform(rows, data.shape[-1], cosines, sines if is_inverse else -sines)
    result = divide(result, real(length)) if is_inverse else result
    parts = 1 if gives_reals else 2
    result = view(part(result, 2, 0, parts), (*others, outputs, parts))
    result = cast(call("SwapAxis", result, dim1=axis, dim2=last), data.dtype)
    shape = [
        size if isinstance(axis, int) and i != axis else None for i, size in enumerate(data.shape)
    ]
    return Value(result, data.dtype, (*shape[:-1], parts))


@translates("STFT")
def short_time_transform(node: Node) -> Results:
    signal, window, given_length = node.inputs[0], node.optional(2), node.optional(3)
    if signal.rank == 2:  # PyTorch leaves out the axis of a real signal's one part.
        signal = reshaped(signal, (*signal.shape, 1))
    if signal.rank != 3:
        raise ValueError(f"the signal has {signal.rank} axes; expected 3")
    batch, samples, parts = signal.shape
    (step,) = node.inputs[1].sizes()
    (length,) = given_length.sizes() if given_length else window.shape if window else [samples]
    frames = (samples - length) // step + 1
    starts = multiply(count(frames, axis=0, rank=2), full((), step, np.int64))
    rows = call("take", cast(signal, np.float64), add(starts, count(length)), axis=1)
    if window:
        rows = multiply(rows, view(cast(window, np.float64), (length, 1)))
    bins = length // 2 + 1 if node.attr("onesided") else length
    cosines, sines = _waves(length, length, bins)
    result = _transform(view(rows, (batch * frames, length, parts)), parts, cosines, -sines)
    result = cast(view(result, (batch, frames, bins, 2)), signal.dtype)
    return Value(result, signal.dtype, (batch, *map(known, (frames, bins)), 2))
