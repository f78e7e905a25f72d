"""Blocks that prepare images for a network, usually through `Dataset.transform_first`."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from .... import image
from ....ndarray import NDArray
from ...block import Block, HybridBlock
from ...nn import HybridSequential, Sequential

__all__ = [
    "Cast",
    "CenterCrop",
    "Compose",
    "CropResize",
    "Normalize",
    "RandomApply",
    "RandomBrightness",
    "RandomColorJitter",
    "RandomContrast",
    "RandomFlipLeftRight",
    "RandomFlipTopBottom",
    "RandomHue",
    "RandomLighting",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSaturation",
    "Resize",
    "Rotate",
    "ToTensor",
]

# One side of a square, or (width, height).
Size = int | Sequence[int]


class Compose(Sequential):
    """Applies `transforms` in order. Neighbours that can be hybridized run as one graph."""

    def __init__(self, transforms: Iterable[Any]) -> None:
        super().__init__()
        for hybrid, group in groupby(transforms, lambda step: isinstance(step, HybridBlock)):
            steps = list(group)
            if hybrid and len(steps) > 1:
                fused = HybridSequential()
                fused.add(*steps)
                fused.hybridize()
                steps = [fused]
            self.add(*steps)


class RandomApply(Sequential):
    """Applies `transforms`, one transform or a list of them, with the probability `p`."""

    def __init__(self, transforms: Callable[[Any], Any] | Iterable[Any], p: float = 0.5) -> None:
        super().__init__()
        _check_probability("p", p)
        self.transforms = transforms if callable(transforms) else Compose(transforms)
        self.p = p

    def forward(self, x: Any) -> Any:
        return self.transforms(x) if random.random() < self.p else x


class Cast(HybridBlock):
    """Converts an image to `dtype`."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.cast(x, dtype=self._dtype)


class ToTensor(HybridBlock):
    """Turns (height, width, channels) in 0 to 255 into float32 (channels, height, width) in 0 to 1.

    A batch of images works too.
    """

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.to_tensor(x)


class Normalize(HybridBlock):
    """Computes ``(x - mean) / std`` for an image from `ToTensor`, or a batch of them.

    `mean` and `std` are each one number, or one for each channel.
    """

    def __init__(
        self, mean: float | Sequence[float] = 0.0, std: float | Sequence[float] = 1.0
    ) -> None:
        super().__init__()
        self._mean = mean
        self._std = std

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.normalize(x, mean=self._mean, std=self._std)


class Resize(HybridBlock):
    """Resizes an image of (height, width, channels), or a batch, to `size`: (width, height).

    One number gives a square or, with `keep_ratio`, the shorter side. `interpolation` is 0 for
    nearest, 1 for bilinear, 2 for bicubic, 3 for area and 4 for Lanczos.
    """

    def __init__(self, size: Size, keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__()
        self._size = size
        self._keep_ratio = keep_ratio
        self._interpolation = interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.resize(
            x, size=self._size, keep_ratio=self._keep_ratio, interp=self._interpolation
        )


class CropResize(HybridBlock):
    """Cuts out the rectangle whose top left corner is (`x`, `y`), and resizes it if given a `size`.

    It takes an image or a batch. `interpolation` is as in `Resize`, and bilinear by default.
    """

    def __init__(
        self,
        x: int,
        y: int,
        width: int,
        height: int,
        size: Size | None = None,
        interpolation: int | None = None,
    ) -> None:
        super().__init__()
        self._rectangle = {"x": x, "y": y, "width": width, "height": height}
        self._size = size
        self._interpolation = 1 if interpolation is None else interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        part = F.image.crop(x, **self._rectangle)
        if self._size is None:
            return part
        return F.image.resize(part, size=self._size, keep_ratio=False, interp=self._interpolation)


class CenterCrop(Block):
    """Cuts `size` out of the middle of an image. From a smaller image, it enlarges what fits."""

    def __init__(self, size: Size, interpolation: int = 1) -> None:
        super().__init__()
        self._size = _width_and_height(size)
        self._interpolation = interpolation

    def forward(self, x: NDArray) -> NDArray:
        return image.center_crop(x, self._size, self._interpolation)[0]


class RandomResizedCrop(Block):
    """Cuts a random rectangle out of an image, and resizes it to `size`.

    `scale` bounds its share of the image's area, and `ratio` its width over its height.
    """

    def __init__(
        self,
        size: Size,
        scale: tuple[float, float] = (0.08, 1.0),
        ratio: tuple[float, float] = (3 / 4, 4 / 3),
        interpolation: int = 1,
    ) -> None:
        super().__init__()
        self._size = _width_and_height(size)
        self._scale = scale
        self._ratio = ratio
        self._interpolation = interpolation

    def forward(self, x: NDArray) -> NDArray:
        crop = image.random_size_crop(x, self._size, self._scale, self._ratio, self._interpolation)
        return crop[0]


class Rotate(Block):
    """Turns an image from `ToTensor`, or a batch of them, and keeps its shape.

    `zoom_in` enlarges it until no corner is empty; `zoom_out` shrinks it until none is cut off.
    """

    def __init__(
        self, rotation_degrees: float | NDArray, zoom_in: bool = False, zoom_out: bool = False
    ) -> None:
        super().__init__()
        self._degrees = rotation_degrees
        self._zoom = zoom_in, zoom_out

    def forward(self, x: NDArray) -> NDArray:
        _check_rotatable(x)
        return image.imrotate(x, self._degrees, *self._zoom)


class RandomRotation(Block):
    """As `Rotate`, by degrees within `angle_limits`, with the probability `rotate_with_proba`."""

    def __init__(
        self,
        angle_limits: tuple[float, float],
        zoom_in: bool = False,
        zoom_out: bool = False,
        rotate_with_proba: float = 1.0,
    ) -> None:
        super().__init__()
        lowest, highest = angle_limits
        if lowest >= highest:
            raise ValueError(f"angle_limits must be (lowest, highest), got {angle_limits}")
        _check_probability("rotate_with_proba", rotate_with_proba)
        self._limits = lowest, highest
        self._zoom = zoom_in, zoom_out
        self._probability = rotate_with_proba

    def forward(self, x: NDArray) -> NDArray:
        if np.random.random() >= self._probability:
            return x
        _check_rotatable(x)
        return image.random_rotate(x, self._limits, *self._zoom)


class RandomFlipLeftRight(HybridBlock):
    """Mirrors an image of (height, width, channels) half of the time."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_flip_left_right(x)


class RandomFlipTopBottom(HybridBlock):
    """Turns an image of (height, width, channels) upside down half of the time."""

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_flip_top_bottom(x)


class RandomBrightness(HybridBlock):
    """Scales an image's values by a random factor within `brightness` of 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__()
        self._factors = _factors_around_one("brightness", brightness)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_brightness(x, **self._factors)


class RandomContrast(HybridBlock):
    """Scales each value's distance from the mean grey by a factor within `contrast` of 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__()
        self._factors = _factors_around_one("contrast", contrast)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_contrast(x, **self._factors)


class RandomSaturation(HybridBlock):
    """Scales each pixel's distance from its own grey by a factor within `saturation` of 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__()
        self._factors = _factors_around_one("saturation", saturation)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_saturation(x, **self._factors)


class RandomHue(HybridBlock):
    """Moves an image's colours round the colour wheel, by up to `hue` of a turn either way."""

    def __init__(self, hue: float) -> None:
        super().__init__()
        self._factors = _factors_around_one("hue", hue)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_hue(x, **self._factors)


class RandomColorJitter(HybridBlock):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order."""

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        super().__init__()
        self._limits = {
            "brightness": brightness,
            "contrast": contrast,
            "saturation": saturation,
            "hue": hue,
        }

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_color_jitter(x, **self._limits)


class RandomLighting(HybridBlock):
    """Adds AlexNet's noise along ImageNet's principal colours, with the deviation `alpha`."""

    def __init__(self, alpha: float) -> None:
        super().__init__()
        self._alpha = alpha

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.random_lighting(x, alpha_std=self._alpha)


def _width_and_height(size: Size) -> tuple[int, int]:
    if np.shape(size) not in ((), (2,)):
        raise ValueError(f"size must be one number or (width, height), got {size}")
    width, height = np.broadcast_to(size, 2).tolist()
    return width, height


def _factors_around_one(name: str, spread: float) -> dict[str, float]:
    if spread < 0:
        raise ValueError(f"{name} must not be negative, got {spread}")
    return {"min_factor": max(0, 1 - spread), "max_factor": 1 + spread}


def _check_probability(name: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must be from 0 to 1, got {value}")


def _check_rotatable(x: NDArray) -> None:
    if x.dtype != np.float32:
        raise TypeError(f"rotation takes float32, not {np.dtype(x.dtype)}; put ToTensor before it")


def _takes_batches(transform: Any) -> bool:
    """Whether one call on a batch of images is known to equal a call on each of them."""
    # Exact types, since a subclass may do anything; and a hook expects to see every image.
    kind = type(transform)
    if kind not in (Cast, ToTensor, Normalize, Compose, Sequential, HybridSequential):
        return False
    if transform._forward_hooks or transform._forward_pre_hooks:
        return False
    return all(map(_takes_batches, transform._children.values()))
