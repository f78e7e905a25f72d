"""Augmenters that change an RGB image's colours.

An image of integers gives one of float32. As in MXNet, an image of floats may be changed in place.
"""

import math
import random
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._kinds import either_kind
from ..ndarray import NDArray
from ._augmenters import Augmenter, RandomOrderAug

_LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601.


def _as_floats(src: Any) -> Any:
    is_integer = isinstance(src, NDArray) and np.dtype(src.dtype).kind in "biu"
    return src.astype(np.float32) if is_integer else src


def _beside(src: Any, values: Any) -> Any:
    """`values` in a form that can be combined with `src`."""
    if not isinstance(src, NDArray) or np.isscalar(values):
        return values
    if isinstance(values, NDArray):
        return values.as_in_context(src.context).astype(src.dtype, copy=False)
    return nd.array(values, src.context, src.dtype)


def _mixed(src: NDArray, matrix: Any) -> NDArray:
    """Each pixel times a matrix with a row for each channel."""
    return nd.dot(src, _beside(src, matrix))


def _factor(reach: float) -> float:
    return 1 + random.uniform(-reach, reach)


@either_kind
def color_normalize(src: NDArray, mean: Any, std: Any = None) -> NDArray:
    """Computes `(src - mean) / std`, in place if `src` has floats. Either may be None."""
    src = _as_floats(src)
    if mean is not None:
        src -= _beside(src, mean)
    if std is not None:
        src /= _beside(src, std)
    return src


class ColorNormalizeAug(Augmenter):
    """Applies `color_normalize`."""

    def __init__(self, mean: Any, std: Any) -> None:
        super().__init__(mean=mean, std=std)
        self.mean, self.std = (
            values
            if values is None or isinstance(values, NDArray)
            else nd.array(np.atleast_1d(values))
            for values in (mean, std)
        )

    def __call__(self, src: NDArray) -> NDArray:
        return color_normalize(src, self.mean, self.std)


class BrightnessJitterAug(Augmenter):
    """Multiplies by a random factor that is within `brightness` of 1."""

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)
        self.brightness = brightness

    def __call__(self, src: NDArray) -> NDArray:
        src = _as_floats(src)
        src *= _factor(self.brightness)
        return src


class _TowardsGrey(Augmenter):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.coef = nd.array([[_LUMA]])

    def _blend(self, src: NDArray, factor: float, has_one_grey: bool) -> NDArray:
        src = _as_floats(src)
        grey = (src * _beside(src, self.coef)).sum(axis=-1, keepdims=True)
        src *= factor
        src += (grey.mean() if has_one_grey else grey) * (1 - factor)
        return src


class ContrastJitterAug(_TowardsGrey):
    """Scales the distance from the image's mean grey by a factor within `contrast` of 1."""

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)
        self.contrast = contrast

    def __call__(self, src: NDArray) -> NDArray:
        return self._blend(src, _factor(self.contrast), has_one_grey=True)


class SaturationJitterAug(_TowardsGrey):
    """Scales each pixel's distance from its own grey by a factor within `saturation` of 1."""

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)
        self.saturation = saturation

    def __call__(self, src: NDArray) -> NDArray:
        return self._blend(src, _factor(self.saturation), has_one_grey=False)


class ColorJitterAug(RandomOrderAug):
    """Jitters brightness, contrast and saturation, in random order."""

    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        kinds = (BrightnessJitterAug, ContrastJitterAug, SaturationJitterAug)
        reaches = (brightness, contrast, saturation)
        super().__init__([kind(x) for kind, x in zip(kinds, reaches, strict=True) if x > 0])


class HueJitterAug(Augmenter):
    """Turns the colours around the grey axis of the YIQ space, by up to `hue` half turns."""

    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)
        self.hue = hue
        self.tyiq = np.array([_LUMA, [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
        self.ityiq = np.array([[1, 0.956, 0.621], [1, -0.272, -0.647], [1, -1.107, 1.705]])

    def __call__(self, src: NDArray) -> NDArray:
        angle = math.pi * random.uniform(-self.hue, self.hue)
        cos, sin = math.cos(angle), math.sin(angle)
        turn = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
        return _mixed(_as_floats(src), (self.ityiq @ turn @ self.tyiq).T)


class LightingAug(Augmenter):
    """Shifts all pixels along the colours' principal components, the columns of `eigvec`.

    Each shift is the eigenvalue times a normal draw with the standard deviation `alphastd`.
    """

    def __init__(self, alphastd: float, eigval: Any, eigvec: Any) -> None:
        super().__init__(alphastd=alphastd, eigval=eigval, eigvec=eigvec)
        self.alphastd = alphastd
        self.eigval = eigval
        self.eigvec = eigvec

    def __call__(self, src: NDArray) -> NDArray:
        amounts = np.random.normal(0, self.alphastd, 3) * self.eigval
        src = _as_floats(src)
        src += _beside(src, self.eigvec @ amounts)
        return src


class RandomGrayAug(Augmenter):
    """Makes the image grey, still in three channels, with probability `p`."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p
        self.mat = nd.array([[weight] * 3 for weight in (0.21, 0.72, 0.07)])

    def __call__(self, src: NDArray) -> NDArray:
        return _mixed(_as_floats(src), self.mat) if random.random() < self.p else src
