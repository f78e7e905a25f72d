"""Resize. The usual forms are one operator, and the others blend slices along each axis in turn."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ....symbol import Symbol
from ..formulas import (
    add,
    count,
    divide,
    element,
    known,
    multiply,
    narrowed,
    option,
    real,
    replaced,
    round_to_even,
    saturated,
    subtract,
    where,
    widened,
    working_dtype,
)
from ..interpolation import cubic_weights, linear_weights
from ..node import Node, Results, translates
from ..sizes import Element, Size, Unsupported, call, choose, less, maximum
from ..values import Value, cast, expand, full, view

# The denominator of a scale that is only known when the model runs.
_FIXED_POINT = 2**32
_ROUNDINGS = {
    "round_prefer_floor": lambda x: call("ceil", x - 0.5),
    "round_prefer_ceil": lambda x: call("floor", x + 0.5),
    "floor": lambda x: call("floor", x),
    "ceil": lambda x: call("ceil", x),
}
_HALF_PIXEL = ("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric")


@dataclass
class _Axis:
    """The scale is a ratio of integers, so that a point that lies on a pixel is found exactly."""

    size: Size
    resized: Size
    numerator: Size
    denominator: Size
    # Where the region of interest starts and ends, for "tf_crop_and_resize".
    region: tuple[Symbol, Symbol] | None = None

    @property
    def whole_scale(self) -> int | None:
        if isinstance(self.numerator, int) and isinstance(self.denominator, int):
            quotient, remainder = divmod(self.numerator, max(self.denominator, 1))
            return None if remainder else quotient
        return 1 if self.numerator == self.denominator else None

    @property
    def fills_result(self) -> bool:
        """Whether the scale is the ratio of the sizes."""
        if self.whole_scale or (self.numerator, self.denominator) == (self.resized, self.size):
            return True
        return self.size * self.numerator == self.resized * self.denominator


def _scaled(size: Size, scales: Value, index: int) -> _Axis:
    if scales.constant is None:
        scale = element(scales, index, np.float32)
        resized = cast(scale * full((), size, np.float32), np.int64)
        numerator = cast(cast(scale, np.float64) * _FIXED_POINT, np.int64)
        return _Axis(size, Element(resized, 0), Element(numerator, 0), _FIXED_POINT)
    given = float(scales.constant.flat[index])
    if not 0 < given < np.inf:
        raise ValueError(f"a scale is {given}; expected a positive number")
    # float32 holds 0.7 as a little less, but 10 pixels are to become 7.
    ratio = Fraction(given).limit_denominator(1000)
    if np.float32(float(ratio)) != given:
        ratio = Fraction(given)
    return _Axis(size, size * ratio.numerator // ratio.denominator, *ratio.as_integer_ratio())


def _sized(node: Node, sizes: list[Size], wanted: list[Size]) -> list[_Axis]:
    policies = {"stretch": None, "not_larger": False, "not_smaller": True}
    takes_largest = option(node, "keep_aspect_ratio_policy", policies, "stretch")
    if takes_largest is None:
        return [_Axis(old, new, new, old) for old, new in zip(sizes, wanted, strict=True)]
    numerator, denominator = wanted[0], sizes[0]
    for old, new in zip(sizes[1:], wanted[1:], strict=True):
        products = numerator * old, new * denominator
        wins = less(*products) if takes_largest else less(*products[::-1])
        numerator, denominator = choose(wins, new, numerator), choose(wins, old, denominator)
    return [
        _Axis(old, (2 * old * numerator + denominator) // (2 * denominator), numerator, denominator)
        for old in sizes
    ]


def _changed_axes(node: Node) -> dict[int, _Axis]:
    data, region = node.inputs[0], node.optional(1)
    scales, sizes = (x if x and x.shape != (0,) else None for x in map(node.optional, (2, 3)))
    given = scales or sizes
    indices = [data.axis(axis) for axis in node.attr("axes") or range(data.rank)]
    if given is None or (scales and sizes):
        raise ValueError("expected either scales or sizes")
    if isinstance(given.shape[0], int) and given.shape[0] != len(indices):
        raise ValueError(f"got {given.shape[0]} scales or sizes for {len(indices)} axes")
    if scales:
        axes = [_scaled(data.shape[axis], scales, i) for i, axis in enumerate(indices)]
    else:
        axes = _sized(node, [data.shape[axis] for axis in indices], given.sizes())
    if node.attr("coordinate_transformation_mode") != "tf_crop_and_resize":
        return {i: axis for i, axis in zip(indices, axes, strict=True) if axis.whole_scale != 1}
    if region is None:
        raise ValueError("tf_crop_and_resize needs roi")
    if scales:  # The specification and its implementations differ on the size of the result.
        raise Unsupported("with tf_crop_and_resize and scales")
    for i, axis in enumerate(axes):
        axis.region = element(region, i, np.float64), element(region, len(axes) + i, np.float64)
    return dict(zip(indices, axes, strict=True))


def _in_one_step(node: Node, axes: dict[int, _Axis]) -> Symbol | None:
    data, mode = node.inputs[0], node.attr("mode")
    transform = node.attr("coordinate_transformation_mode")
    if data.rank != 4 or set(axes) != {2, 3} or data.dtype.kind != "f":
        return None
    rows, columns = axes[2], axes[3]
    if transform != "align_corners" and not (rows.fills_result and columns.fills_result):
        return None
    if mode == "nearest":
        floors = transform == "asymmetric" and node.attr("nearest_mode") == "floor"
        centers = transform in _HALF_PIXEL and node.attr("nearest_mode").startswith("round")
        if (floors or centers) and rows.whole_scale and rows.whole_scale == columns.whole_scale:
            return call("UpSampling", data, scale=rows.whole_scale, sample_type="nearest")
        size = rows.resized, columns.resized
        return call("_resample", data, method="nearest", size=size) if floors else None
    if mode != "linear" or node.attr("antialias"):
        return None
    # Where the result has one pixel, BilinearResize2D takes the first and not the middle one.
    has_several = all(
        axis.whole_scale or (isinstance(axis.resized, int) and axis.resized > 1)
        for axis in (rows, columns)
    )
    if transform in ("align_corners", "pytorch_half_pixel") or (
        transform in _HALF_PIXEL and has_several
    ):
        return call(
            "_contrib_BilinearResize2D",
            data,
            height=rows.resized,
            width=columns.resized,
            align_corners=transform == "align_corners",
        )
    return None


def _sources(node: Node, axis: _Axis) -> Symbol:
    """Where each pixel of the result lies among the input's."""
    transform = node.attr("coordinate_transformation_mode")
    places = count(axis.resized, np.float64)
    size, resized = real(axis.size), real(axis.resized)
    numerator, denominator = real(axis.numerator), real(axis.denominator)

    def unscaled(x: Symbol) -> Symbol:
        return divide(multiply(x, denominator), numerator)

    between_corners = divide(multiply(places, size - 1), where(resized > 1, resized - 1, 1))
    if axis.region:
        start, end = axis.region
        first = where(resized > 1, start, (start + end) / 2) * (size - 1)
        return add(first, multiply(between_corners, end - start))
    if transform == "align_corners":
        return between_corners
    if transform == "asymmetric":
        return unscaled(places)
    centers = unscaled(places + 0.5)
    if transform == "half_pixel":
        return centers - 0.5
    if transform == "pytorch_half_pixel":
        return multiply(centers - 0.5, resized > 1)
    if transform == "half_pixel_symmetric":
        return add(unscaled(subtract(places + 0.5, resized / 2)), (size - 1) / 2)
    if transform == "tf_half_pixel_for_nn":
        return centers
    raise Unsupported(f"with coordinate_transformation_mode {transform!r}")


def _is_inside(places: Symbol, axis: _Axis) -> Symbol:
    return (places >= 0) * call("broadcast_lesser_equal", places, real(axis.size - 1))


def _taps(node: Node, axis: _Axis, sources: Symbol) -> tuple[Symbol, Symbol, Size]:
    """The pixels around each source, their weights, and how many there are."""
    is_cubic = option(node, "mode", {"linear": False, "cubic": True})
    reach: Size = 2 if is_cubic else 1
    if node.attr("antialias"):
        widest = maximum(axis.numerator, axis.denominator)
        reach = (reach * widest + axis.numerator - 1) // axis.numerator
    sources = call("expand_dims", sources, axis=1)
    offsets = subtract(count(2 * reach, np.float64), real(reach - 1))
    places = add(call("floor", sources), offsets)
    distances = subtract(places, sources)
    if node.attr("antialias"):
        distances = multiply(distances, real(axis.numerator) / real(widest))
    slope = node.attr("cubic_coeff_a")
    weights = cubic_weights(distances, slope) if is_cubic else linear_weights(distances)
    if node.attr("exclude_outside"):
        weights = weights * _is_inside(places, axis)
    return places, divide(weights, call("sum", weights, axis=1, keepdims=True)), 2 * reach


@translates("Resize")
def resize(node: Node) -> Results:
    data, axes = node.inputs[0], _changed_axes(node)
    shape = [axes[i].resized if i in axes else size for i, size in enumerate(data.shape)]
    declared = [known(size) if i in axes else size for i, size in enumerate(shape)]
    if (result := _in_one_step(node, axes)) is not None:
        return Value(result, data.dtype, declared)

    is_nearest = node.attr("mode") == "nearest"
    result = data.symbol if is_nearest else widened(data)
    masks = []
    for index, axis in axes.items():
        sources = _sources(node, axis)
        ones = (1,) * data.rank
        if axis.region:
            masks.append(view(_is_inside(sources, axis), replaced(ones, index, axis.resized)))
        # `take` clips its indices, which repeats the edges.
        if is_nearest:
            places = option(node, "nearest_mode", _ROUNDINGS)(sources)
            result = call("take", result, places, axis=index)
            continue
        places, weights, taps = _taps(node, axis, sources)
        weights = view(weights, replaced(ones, index, axis.resized, taps))
        slices = call("take", result, places, axis=index)
        terms = multiply(slices, cast(weights, working_dtype(data.dtype)))
        result = call("sum", terms, axis=index + 1)
    for mask in masks:
        result = where(expand(cast(mask, bool), shape), result, node.attr("extrapolation_value"))
    if not is_nearest and data.dtype.kind == "f":
        result = narrowed(result, data.dtype)
    elif not is_nearest:
        result = saturated(round_to_even(result), data.dtype)
    return Value(result, data.dtype, declared)
