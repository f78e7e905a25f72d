"""Resizing, cropping and rotating. An image has shape (H, W, C), and a size is (width, height)."""

import math
import numbers
import random
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._kinds import either_kind
from ..ndarray import NDArray
from ..ndarray._calls import call

Size = Sequence[int]
Rectangle = tuple[int, int, int, int]  # x, y, width and height.

_LINEAR, _CUBIC, _AREA, _LANCZOS = 1, 2, 3, 4
_AUTOMATIC, _RANDOM = 9, 10
_CROP_ATTEMPTS = 10


@either_kind
def imresize(src: NDArray, w: int, h: int, *args: Any, **kwargs: Any) -> NDArray:
    """Resizes an image. The other arguments are `interp=1` and `out=None`.

    `interp` is 0 for the nearest pixel, 1 linear, 2 cubic, 3 by area, or 4 Lanczos.
    """
    return call("_cvimresize", src, w, h, *args, **kwargs)


@either_kind
def copyMakeBorder(
    src: NDArray, top: int, bot: int, left: int, right: int, *args: Any, **kwargs: Any
) -> NDArray:
    """Puts a border around an image. The other arguments are `type=0`, `value=0` and `values=()`.

    `type` is 0 for a constant, 1 to repeat the edge, 2 to reflect, 3 to wrap around, or 4 to
    reflect without repeating the edge.
    """
    return call("_cvcopyMakeBorder", src, top, bot, left, right, *args, **kwargs)


def _get_interp_method(interp: int, sizes: Sequence[int] = ()) -> int:
    """Settles the codes that `imresize` lacks: 9 goes by `sizes`, and 10 is drawn at random.

    `sizes` is the old height and width, and then the new ones.
    """
    if interp == _RANDOM:
        return random.randint(0, _LANCZOS)
    if interp == _AUTOMATIC:
        if not sizes:
            return _CUBIC
        old_height, old_width, height, width = sizes
        if height > old_height and width > old_width:
            return _CUBIC
        return _AREA if height < old_height and width < old_width else _LINEAR
    if interp not in range(_LANCZOS + 1):
        raise ValueError(f"Unknown interp method {interp}: expected 0 to 4, 9 or 10")
    return interp


def resize_to(src: NDArray, size: Size, interp: int) -> NDArray:
    width, height = size
    return imresize(src, width, height, _get_interp_method(interp, (*src.shape[:2], height, width)))


def scale_down(src_size: Size, size: Size) -> tuple[int, int]:
    """`size`, shrunk if need be to fit into `src_size`, with the ratio of its sides kept."""
    width: float
    height: float
    width, height = size
    most_width, most_height = src_size
    if height > most_height:
        width, height = width * most_height / height, most_height
    if width > most_width:
        width, height = most_width, height * most_width / width
    return int(width), int(height)


@either_kind
def resize_short(src: NDArray, size: int, interp: int = 2) -> NDArray:
    """Resizes an image so that its shorter side is `size`, and keeps the ratio of its sides."""
    height, width, _ = src.shape
    shorter = min(height, width)
    return resize_to(src, (size * width // shorter, size * height // shorter), interp)


@either_kind
def fixed_crop(
    src: NDArray, x0: int, y0: int, w: int, h: int, size: Size | None = None, interp: int = 2
) -> NDArray:
    """The part of a rectangle that lies in the image, resized to `size` if that is not (w, h)."""
    if min(x0, y0) < 0 or min(w, h) <= 0 or x0 >= src.shape[1] or y0 >= src.shape[0]:
        raise ValueError(f"cannot crop {w}x{h} pixels at ({x0}, {y0}) from shape {src.shape}")
    part = call("slice", src, begin=(y0, x0), end=(y0 + h, x0 + w))
    return part if size is None or tuple(size) == (w, h) else resize_to(part, size, interp)


def _crop_anywhere(
    src: NDArray, width: int, height: int, size: Size, interp: int
) -> tuple[NDArray, Rectangle]:
    x = random.randint(0, src.shape[1] - width)
    y = random.randint(0, src.shape[0] - height)
    return fixed_crop(src, x, y, width, height, size, interp), (x, y, width, height)


def _fitted(src: NDArray, size: Size) -> tuple[int, int]:
    width, height = scale_down((src.shape[1], src.shape[0]), size)
    return max(width, 1), max(height, 1)


@either_kind
def random_crop(src: NDArray, size: Size, interp: int = 2) -> tuple[NDArray, Rectangle]:
    """A random part of `size`, and its rectangle. A part of too small an image is enlarged."""
    return _crop_anywhere(src, *_fitted(src, size), size, interp)


@either_kind
def center_crop(src: NDArray, size: Size, interp: int = 2) -> tuple[NDArray, Rectangle]:
    """The middle part of `size`, and its rectangle. A part of too small an image is enlarged."""
    width, height = _fitted(src, size)
    rectangle = ((src.shape[1] - width) // 2, (src.shape[0] - height) // 2, width, height)
    return fixed_crop(src, *rectangle, size, interp), rectangle


def area_of(area: Any, options: dict[str, Any]) -> Any:
    """`area`, or what `options` has under its old name. They may have nothing else."""
    if unknown := options.keys() - {"min_area"}:
        raise TypeError(f"unexpected keyword arguments: {', '.join(sorted(unknown))}")
    if options:
        warnings.warn("min_area is now called area", DeprecationWarning, stacklevel=3)
    return options.get("min_area", area)


@either_kind
def random_size_crop(
    src: NDArray, size: Size, area: Any, ratio: Sequence[float], interp: int = 2, **kwargs: Any
) -> tuple[NDArray, Rectangle]:
    """A part of random area and proportions, resized to `size`, and its rectangle.

    `area` is the least share of the image, or the range of shares, and `ratio` is the range of
    width / height. If ten draws do not fit, the result is that of `center_crop`.
    """
    area = area_of(area, kwargs)
    least, most = (area, 1.0) if np.ndim(area) == 0 else area
    full_height, full_width, _ = src.shape
    for _ in range(_CROP_ATTEMPTS):
        pixels = random.uniform(least, most) * (full_height * full_width)
        aspect = math.exp(random.uniform(math.log(ratio[0]), math.log(ratio[1])))
        width, height = round(math.sqrt(pixels * aspect)), round(math.sqrt(pixels / aspect))
        if 0 < width <= full_width and 0 < height <= full_height:
            return _crop_anywhere(src, width, height, size, interp)
    return center_crop(src, size, interp)


@either_kind
def imrotate(
    src: NDArray, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """Turns a float32 image of shape (C, H, W) anticlockwise, or each of a batch by its own angle.

    What comes in from outside is 0. `zoom_in` enlarges the image so that little does, and
    `zoom_out` shrinks it so that none of it is lost.
    """
    if zoom_in and zoom_out:
        raise ValueError("only one of zoom_in and zoom_out can be true")
    if src.dtype != np.float32:
        raise TypeError(f"imrotate takes float32 images; got {np.dtype(src.dtype)}")
    if src.ndim not in (3, 4):
        raise ValueError(f"got shape {src.shape}; expected (C, H, W), or a batch of such images")
    batch = src if src.ndim == 4 else src.expand_dims(0)
    count, _, height, width = batch.shape
    if isinstance(rotation_degrees, numbers.Real):
        rotation_degrees = [rotation_degrees] * count
    elif src.ndim == 3:
        raise TypeError("one image takes one angle, as a number")
    if len(rotation_degrees) != count:
        raise ValueError(f"got {len(rotation_degrees)} angles for {count} images")
    if not isinstance(rotation_degrees, NDArray):
        rotation_degrees = nd.array(rotation_degrees)
    radians = rotation_degrees.as_in_context(src.context).astype(np.float32, copy=False)
    radians = radians.reshape(count, 1, 1) * (math.pi / 180)
    cos, sin = radians.cos(), radians.sin()
    if zoom_in or zoom_out:
        # How much larger the turned image's bounding box is.
        growth = cos.abs() + sin.abs() * max(height / width, width / height)
        cos, sin = (cos * growth, sin * growth) if zoom_out else (cos / growth, sin / growth)
    x = nd.arange(width, ctx=src.context).reshape(1, 1, width) - (width - 1) / 2
    y = nd.arange(height, ctx=src.context).reshape(1, height, 1) - (height - 1) / 2
    # The sampler's coordinates run from -1 to 1.
    columns = (x * cos - y * sin) * (2 / max(width - 1, 1))
    rows = (x * sin + y * cos) * (2 / max(height - 1, 1))
    turned = nd.BilinearSampler(batch, nd.stack(columns, rows, axis=1))
    return turned if src.ndim == 4 else turned[0]


@either_kind
def random_rotate(
    src: NDArray, angle_limits: Sequence[float], zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """As `imrotate`, with each image's angle drawn from the range `angle_limits`."""
    low, high = angle_limits
    degrees = np.random.uniform(low, high, len(src) if src.ndim == 4 else None)
    return imrotate(src, degrees, zoom_in, zoom_out)


def mirrored(src: NDArray) -> NDArray:
    return call("_image_flip_left_right", src) if src.ndim == 3 else src.flip(axis=1)
