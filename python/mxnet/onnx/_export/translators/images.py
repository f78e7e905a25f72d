"""Operators that resize, cut and convert images."""

import functools
import operator
from collections.abc import Sequence

import numpy as np

from ..node import Node, translates
from ..values import FLOAT32, INT64, Size, Unsupported, Value

_METHODS = {
    "nearest": ("nearest", "asymmetric"),
    "linear": ("linear", "pytorch_half_pixel"),  # For a size of 1 it takes the first pixel.
    "linear_corners": ("linear", "align_corners"),
}


def _resized(images: Value, sizes: Sequence[Size], mode: str, coordinates: str) -> Value:
    """Of images with their channels second."""
    return images.op(
        "Resize",
        None,
        None,
        [images.size(0), images.size(1), *sizes],
        mode=mode,
        coordinate_transformation_mode=coordinates,
        nearest_mode="floor" if mode == "nearest" else None,
    )


def _cell_weights(images: Value, axis: int, cells: int) -> Value:
    """A matrix whose rows average the pixels that each cell of a grid touches along an axis."""
    builder, size = images.builder, images.size(axis)
    edges = builder.count(cells).unsqueeze(1) * size
    pixels = builder.count(size) * cells
    touches = ((pixels + cells > edges) & (pixels < edges + size)).cast(FLOAT32)
    return (touches / touches.reduce("Sum", [1])).cast(images.dtype)


def _cell_means(data: Value, rows: int, columns: int) -> Value:
    if rows == columns == 1:
        return data.op("GlobalAveragePool")
    height, width = data.dims[2:]
    if height and width and height % rows == width % columns == 0:
        cell = [height // rows, width // columns]
        return data.op("AveragePool", kernel_shape=cell, strides=cell)
    return _cell_weights(data, 2, rows) @ data @ _cell_weights(data, 3, columns).transpose(1, 0)


@translates("_contrib_AdaptiveAvgPooling2D")
def adaptive_pooling(node: Node, data: Value) -> Value:
    given = node.params.output_size or (1,)
    return _cell_means(data, given[0], given[-1])


@translates("_resample")
def resample(node: Node, data: Value) -> Value:
    params = node.params
    if params.transposed:
        raise Unsupported("transposed=True is a gradient")
    images = data.move_axis(3, 1) if params.channels_last else data
    if params.method == "area":
        result = _cell_means(images, *params.size)
    else:
        result = _resized(images, params.size, *_METHODS[params.method])
    return result.move_axis(1, 3, 4) if params.channels_last else result


def _bilinear_size(mode: str, old: Value, given: int, scale: float | None) -> Size:
    odd = old % 2
    if mode.startswith("to_"):
        even = old + odd if mode in ("to_even_up", "to_odd_down") else old - odd
        return even + {"to_odd_down": -1, "to_odd_up": 1}.get(mode, 0)
    if scale is None:
        return given
    kept = odd if mode == "odd_scale" else 0
    return ((old - kept).cast(FLOAT32) * scale).cast(INT64) + kept


@translates("_contrib_BilinearResize2D")
def bilinear_resize(node: Node, data: Value, like: Value | None = None) -> Value:
    params, sizes = node.params, []
    wishes = {2: (params.height, params.scale_height), 3: (params.width, params.scale_width)}
    for axis, wish in wishes.items():
        size: Size | None = node.output.shape[axis] if node.output.shape else None
        if size is None and like is not None:
            size = like.size(axis)
        elif size is None:
            size = _bilinear_size(params.mode, node.builder.vector([data.size(axis)]), *wish)
        sizes.append(size)
    return _resized(data, sizes, *_METHODS["linear_corners" if params.align_corners else "linear"])


@translates("UpSampling")
def upsampling(node: Node, first: Value, *others: Value) -> Value:
    scale = node.params.scale
    if node.params.sample_type == "bilinear":
        (weight,) = others
        channels = node.params.num_filter or first.dims[1]
        if channels is None:
            raise Unsupported("the number of channels must be fixed")
        window = {"kernel_shape": [2 * scale - scale % 2] * 2, "pads": [scale // 2] * 4}
        return first.op("ConvTranspose", weight, strides=[scale] * 2, group=channels, **window)
    enlarged = first.op(
        "Resize",
        None,
        node.builder.constant([1, 1, scale, scale], FLOAT32),
        mode="nearest",
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
    )
    sizes = [size * scale for size in first.sizes()[2:]]
    parts = [enlarged, *(_resized(other, sizes, *_METHODS["nearest"]) for other in others)]
    if node.params.multi_input_mode == "sum":
        return functools.reduce(operator.add, parts)
    return node.builder.concat(parts, 1)


@translates("Crop")
def crop(node: Node, data: Value, like: Value | None = None) -> Value:
    sizes = node.params.h_w if like is None else like.sizes()[2:]
    begins = node.params.offset
    if node.params.center_crop:
        begins = [(old - new) // 2 for old, new in zip(data.sizes()[2:], sizes, strict=True)]
    return data.op("Slice", begins, list(map(operator.add, begins, sizes)), [2, 3])


@translates("_image_to_tensor")
def to_tensor(node: Node, data: Value) -> Value:
    return data.cast(FLOAT32).move_axis(-1, -3) / 255


@translates("_image_normalize")
def normalize(node: Node, data: Value) -> Value:
    mean, deviation = (np.reshape(x, (-1, 1, 1)) for x in (node.params.mean, node.params.std))
    return (data.real() - mean) / deviation


@translates("_image_crop")
def image_crop(node: Node, data: Value) -> Value:
    params = node.params
    ends = [params.y + params.height, params.x + params.width]
    return data.op("Slice", [params.y, params.x], ends, [-3, -2])


@translates("_image_flip_left_right", "_image_flip_top_bottom")
def flip(node: Node, data: Value) -> Value:
    return data.flip(-2 if node.op.endswith("right") else -3)


@translates("_image_resize")
def image_resize(node: Node, data: Value) -> Value:
    params, builder = node.params, node.builder
    if params.interp not in (0, 1):
        raise Unsupported("only interp 0 and 1 are exported")
    if params.interp == 1 and not data.is_float:
        raise Unsupported("ONNX rounds interpolated integers differently; cast the image first")
    images = data if data.rank == 4 else data.reshape(1, *data.sizes())
    sizes = [params.size[-1], params.size[0]]
    if params.keep_ratio and len(params.size) == 1:
        old = images.sizes()[1:3]
        shorter = builder.vector(old).reduce("Min", [0])
        sizes = [side * params.size[0] // shorter for side in old]
    method = ("linear", "half_pixel") if params.interp else _METHODS["nearest"]
    result = _resized(images.move_axis(3, 1), sizes, *method).move_axis(1, 3, 4)
    return result if data.rank == 4 else result.squeeze(0)
