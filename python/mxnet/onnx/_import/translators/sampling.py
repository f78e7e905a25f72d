"""Reading images at points that are data."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....symbol import Symbol
from ..formulas import (
    add,
    count,
    divide,
    known,
    multiply,
    narrowed,
    option,
    part,
    round_to_even,
    subtract,
    where,
    widened,
    working_dtype,
)
from ..interpolation import cubic_weights, linear_weights
from ..node import Node, Results, translates
from ..sizes import Unsupported, call, product
from ..values import Value, cast, expand, full, view

# How many pixels along an axis go into a sample. The longer names are those of opset 16.
_TAPS = {"nearest": 1, "linear": 2, "bilinear": 2, "cubic": 4, "bicubic": 4}
_CUBIC_SLOPE = -0.75


def _clamped(places: Symbol, size: Symbol) -> Symbol:
    return call("broadcast_minimum", call("relu", places), size - 1)


def _in_pixels(node: Node, normalized: Symbol, size: Symbol) -> Symbol:
    if node.attr("align_corners"):
        return multiply(normalized + 1, (size - 1) / 2)
    return multiply(normalized + 1, size / 2) - 0.5


def _after_padding(node: Node, places: Symbol, size: Symbol) -> Symbol:
    """The places in the image that have the same values. With zeros, those outside stay there."""
    mode = option(node, "padding_mode", {x: x for x in ("zeros", "border", "reflection")})
    if mode == "reflection":
        margin = 0 if node.attr("align_corners") else 0.5
        span = size - 1 + 2 * margin
        phase = call("broadcast_mod", places + margin, span * 2)
        places = subtract(span, call("abs", subtract(phase, span))) - margin
    return places if mode == "zeros" else _clamped(places, size)


def _grid_taps(node: Node, points: Symbol, size: Symbol, dtype: Any) -> tuple[Symbol, Symbol]:
    """The pixels that the points read along one axis, and their weights, along a last axis."""
    taps = option(node, "mode", _TAPS)
    if taps == 1:
        places, weights = round_to_even(points), call("ones_like", points)
    else:
        places = add(call("floor", points), count(taps, dtype) - (taps // 2 - 1))
        distances = subtract(places, points)
        weights = linear_weights(distances) if taps == 2 else cubic_weights(distances, _CUBIC_SLOPE)
    places = _after_padding(node, places, size)
    inside = _clamped(places, size)
    return cast(inside, np.int64), weights * (inside == places)


@translates("GridSample")
def grid_sample(node: Node) -> Results:
    data, grid = node.inputs
    dtype, taps = working_dtype(data.dtype), option(node, "mode", _TAPS)
    batch, channels, *image = data.shape
    rank, points = len(image), product(grid.shape[1:-1])
    shape = (batch, channels, *grid.shape[1:-1])
    sizes = [full((), size, dtype) for size in image]
    # The grid lists the last axis first.
    flat = view(cast(grid, dtype), (batch, points, rank))
    coordinates = [
        _in_pixels(node, part(flat, 2, rank - 1 - axis, rank - axis), sizes[axis])
        for axis in range(rank)
    ]
    if rank == 2 and taps == 2:
        y, x = (
            view(_after_padding(node, places, size), (batch, points))
            for places, size in zip(coordinates, sizes, strict=True)
        )
        samples = call("_bilinear_sample", widened(data), y, x, image=image)
        return narrowed(view(samples, shape), data.dtype)

    places, weights = full((), 0, np.int64), full((), 1, dtype)
    for axis in range(rank):
        spread = (batch, 1, points, *(taps if other == axis else 1 for other in range(rank)))
        pixels, shares = _grid_taps(node, coordinates[axis], sizes[axis], dtype)
        places = add(multiply(places, full((), image[axis], np.int64)), view(pixels, spread))
        weights = multiply(weights, view(shares, spread))
    reads = (batch, channels, points * taps**rank)
    planes = view(widened(data), (batch, channels, product(image)))
    places = expand(view(places, (batch, 1, reads[2])), reads)
    values = call("_take_along_axis", planes, places, axis=2)
    terms = multiply(values, view(weights, (batch, 1, reads[2])))
    samples = call("sum", view(terms, (batch, channels, points, taps**rank)), axis=3)
    return narrowed(view(samples, shape), data.dtype)


@translates("AffineGrid")
def affine_grid(node: Node) -> Results:
    theta, sizes = node.inputs[0], node.inputs[1].sizes()
    batch, _, *image = sizes
    dtype, rank, points = working_dtype(theta.dtype), len(image), product(image)
    coordinates = [full(image, 1, dtype)]
    for axis, size in enumerate(image):
        places, length = count(size, dtype, axis, rank) * 2, full((), size, dtype)
        if node.attr("align_corners"):
            places = divide(places, where(length > 1, length - 1, 1))
        else:
            places = divide(places + 1, length)
        coordinates.insert(0, expand(places - 1, image))
    basis = view(call("stack", *coordinates), (rank + 1, points))
    grid = call("SwapAxis", call("dot", widened(theta), basis), dim1=1, dim2=2)
    grid = narrowed(view(grid, (batch, *image, rank)), theta.dtype)
    return Value(grid, theta.dtype, (theta.shape[0], *map(known, image), rank))


def _region_taps(node: Node, axis: int, bins: int, is_aligned: bool) -> tuple[Symbol, Symbol]:
    """For each region, the two pixels around each sample along an image axis, and their weights."""
    data, regions, _ = node.inputs
    dtype, samples = working_dtype(data.dtype), bins * node.attr("sampling_ratio")
    size = full((), data.shape[2 + axis], dtype)
    corners = widened(regions) * node.attr("spatial_scale") - 0.5 * is_aligned
    start, end = (part(corners, 1, column, column + 1) for column in (1 - axis, 3 - axis))
    length = end - start if is_aligned else call("_maximum_scalar", end - start, scalar=1)
    points = add(start, multiply(length, (count(samples, dtype) + 0.5) / samples))
    points = call("expand_dims", points, axis=2)
    is_near = (points >= -1) * call("broadcast_lesser_equal", points, size)
    points = _clamped(points, size)
    places = add(call("floor", points), count(2, dtype))
    weights = multiply(linear_weights(subtract(places, points)), is_near)
    return cast(_clamped(places, size), np.int64), weights


def _largest_in_bins(node: Node, bins: tuple[int, int], is_aligned: bool) -> Symbol:
    """The largest weighted pixel of any sample, which is what ONNX's "max" means."""
    data, regions, images = node.inputs
    if node.attr("sampling_ratio") <= 0:
        raise Unsupported("with mode 'max' and no sampling_ratio")
    number, taps = regions.shape[0], 2 * node.attr("sampling_ratio")
    shapes = (number, bins[0], taps, 1, 1), (number, 1, 1, bins[1], taps)
    (rows, row_weights), (columns, column_weights) = (
        [view(x, shapes[axis]) for x in _region_taps(node, axis, bins[axis], is_aligned)]
        for axis in range(2)
    )
    whole = (number, bins[0], taps, bins[1], taps)
    coordinates = [expand(x, whole) for x in (view(images, (number, 1, 1, 1, 1)), rows, columns)]
    pixels = call("transpose", widened(data), axes=(0, 2, 3, 1))
    values = call("gather_nd", pixels, call("stack", *coordinates))
    weights = call("expand_dims", multiply(row_weights, column_weights), axis=5)
    largest = call("max", multiply(values, weights), axis=(2, 4))
    return call("transpose", largest, axes=(0, 3, 1, 2))


@translates("RoiAlign")
def roi_align(node: Node) -> Results:
    data, regions, images = node.inputs
    bins = node.attr("output_height"), node.attr("output_width")
    transforms = {"half_pixel": True, "output_half_pixel": False}
    is_aligned = option(node, "coordinate_transformation_mode", transforms, "output_half_pixel")
    if option(node, "mode", {"avg": False, "max": True}):
        return narrowed(_largest_in_bins(node, bins, is_aligned), data.dtype)
    numbers = call("expand_dims", cast(images, working_dtype(data.dtype)), axis=1)
    pooled = call(
        "_contrib_ROIAlign",
        widened(data),
        call("Concat", numbers, widened(regions), dim=1),
        pooled_size=bins,
        spatial_scale=node.attr("spatial_scale"),
        sample_ratio=node.attr("sampling_ratio"),
        aligned=is_aligned,
    )
    return narrowed(pooled, data.dtype)


@translates("MaxRoiPool")
def roi_pool(node: Node) -> Results:
    bins, scale = tuple(node.attr("pooled_shape")), node.attr("spatial_scale")
    return call("ROIPooling", *node.inputs, pooled_size=bins, spatial_scale=scale)
