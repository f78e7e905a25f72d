"""Operators that read images between their pixels."""

import numpy as np

from ..node import Node, translates
from ..values import INT64, Size, Unsupported, Value
from .convolution import per_axis


def _sampled(images: Value, y: Value, x: Value) -> Value:
    """Reads at points of shape (count, points), with zeros around: (count, channels, points)."""
    count, channels, height, width = images.sizes()
    builder = images.builder
    pixels = images.reshape(count, channels, height * width).transpose(0, 2, 1)

    def neighbours(at: Value, size: Size) -> list[tuple[Value, Value]]:
        last = builder.scalar(size - 1, at.dtype)
        below = at.op("Floor")
        pairs = []
        for pixel, weight in ((below, below + 1 - at), (below + 1, at - below)):
            inside = pixel.op("Clip", 0, last)
            pairs.append((inside.cast(INT64), builder.where(inside.equal(pixel), weight, 0)))
        return pairs

    corners = [
        pixels.op("GatherND", (row * builder.scalar(width) + column).unsqueeze(2), batch_dims=1)
        * (row_weight * column_weight).unsqueeze(2)
        for row, row_weight in neighbours(y, height)
        for column, column_weight in neighbours(x, width)
    ]
    return builder.call("Sum", *corners).transpose(0, 2, 1)


def _sampled_within(images: Value, y: Value, x: Value) -> Value:
    """A point outside the image reads 0, and one past the last pixel reads that pixel."""
    height, width = (images.builder.scalar(size, images.dtype) for size in images.sizes()[2:])
    inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
    samples = _sampled(images, y.op("Min", height - 1), x.op("Min", width - 1))
    return samples * inside.cast(images.dtype).unsqueeze(1)


@translates("_bilinear_sample")
def bilinear_sample(node: Node, data: Value, y: Value, x: Value) -> Value:
    if node.params.slope_x or node.params.slope_y:
        raise Unsupported("a slope is a gradient")
    sample = _sampled if node.params.edge == "fade" else _sampled_within
    return sample(data.precise(), y.precise(), x.precise())


def _half_span(like: Value, size: Size) -> Value:
    return like.builder.scalar(size - 1, like.dtype) / 2


@translates("BilinearSampler")
def bilinear_sampler(node: Node, data: Value, grid: Value) -> Value:
    if node.opset >= 16:
        return data.op("GridSample", grid.transpose(0, 2, 3, 1), align_corners=1)
    data, grid = data.precise(), grid.precise()
    x, y = (
        (grid.take(index, 1).op("Flatten") + 1) * _half_span(grid, data.size(3 - index))
        for index in (0, 1)
    )
    return _sampled(data, y, x).reshape(*data.sizes()[:2], *grid.sizes()[2:])


def _affine_grid(node: Node, maps: Value) -> Value:
    height, width = node.params.target_shape
    y, x = (np.linspace(-1, 1, size) if size > 1 else np.zeros(1) for size in (height, width))
    points = np.stack([np.tile(x, height), np.repeat(y, width), np.ones(height * width)])
    grid = maps.reshape(-1, 2, 3) @ node.builder.constant(points, maps.dtype)
    return grid.reshape(-1, 2, height, width)


@translates("GridGenerator")
def grid_generator(node: Node, data: Value) -> Value:
    if node.params.transform_type == "affine":
        return _affine_grid(node, data)
    planes, flow = [], data.precise()
    for index, axis in enumerate((3, 2)):
        size = flow.size(axis)
        pixels = flow.slice(1, index, index + 1) + node.builder.count(size, flow.dtype).along(
            axis, 4
        )
        half = _half_span(flow, size)
        planes.append(node.builder.where(half > 0, pixels / half - 1, 0))
    return node.builder.concat(planes, 1)


@translates("SpatialTransformer")
def spatial_transformer(node: Node, data: Value, maps: Value) -> Value:
    return bilinear_sampler(node, data, _affine_grid(node, maps))


@translates("_contrib_DeformableConvolution", "_contrib_ModulatedDeformableConvolution")
def deformable_convolution(node: Node, data: Value, offset: Value, *others: Value) -> Value:
    """Reads each tap of each window, which leaves a convolution of size 1."""
    params, builder = node.params, node.builder
    mask = others[0] if "Modulated" in node.op else None
    weight, *bias = others[mask is not None :]
    count, channels, *sizes = data.sizes()
    windows, groups = offset.sizes()[2:], params.num_deformable_group
    images = data.precise().reshape(-1, channels // groups, *sizes)
    shifts = offset.precise().reshape(-1, *params.kernel, 2, *windows)
    points = []
    for axis in (0, 1):
        taps = np.arange(params.kernel[axis]) * per_axis(node, "dilate", 1)[axis]
        within = builder.constant(taps - per_axis(node, "pad", 0)[axis], images.dtype)
        starts = builder.count(windows[axis], images.dtype) * per_axis(node, "stride", 1)[axis]
        regular = within.along(1 + axis, 5) + starts.along(3 + axis, 5)
        points.append((shifts.take(axis, 3) + regular).op("Flatten"))
    if mask is None:
        samples = _sampled_within(images, *points)
    else:
        samples = _sampled(images, *points) * mask.precise().reshape(count * groups, 1, -1)
    columns = samples.cast(data.dtype).reshape(count, -1, *windows)
    filters = weight.reshape(params.num_filter, -1, 1, 1)
    return columns.op("Conv", filters, *bias, kernel_shape=[1, 1], group=params.num_group)
