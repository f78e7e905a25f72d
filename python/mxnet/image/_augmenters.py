"""Augmenters: callables that change an image of shape (H, W, C), mostly at random.

They draw from Python's `random`, and `LightingAug` from NumPy's, in the order that MXNet does.
"""

import json
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._kinds import call_back, serve_either_kind
from ..ndarray import NDArray
from . import _geometry
from ._geometry import Size


def _plain(value: Any) -> Any:
    if isinstance(value, NDArray):
        value = value.asnumpy()
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


class Described:
    """Remembers the settings that it was made with."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        serve_either_kind(cls, "__call__")

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = {name: _plain(value) for name, value in kwargs.items()}

    def dumps(self) -> Any:
        """The name and the settings as JSON. One that holds others lists its name and them."""
        return json.dumps([self._name(), self._kwargs])

    def _name(self) -> str:
        return type(self).__name__.lower()


class Augmenter(Described):
    """The base of augmenters. A subclass passes on its settings, and defines `__call__`."""

    def __call__(self, src: NDArray) -> NDArray:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class _Group(Augmenter):
    def __init__(self, ts: Sequence[Augmenter]) -> None:
        super().__init__()
        self.ts = list(ts)

    def dumps(self) -> Any:
        return [self._name(), [step.dumps() for step in self.ts]]

    def __call__(self, src: NDArray) -> NDArray:
        for step in self.ts:
            src = call_back(step, src)
        return src


class SequentialAug(_Group):
    """Applies the augmenters `ts` in order."""


class RandomOrderAug(_Group):
    """Applies the augmenters `ts` in a new order each time."""

    def __call__(self, src: NDArray) -> NDArray:
        random.shuffle(self.ts)
        return super().__call__(src)


class _Sized(Augmenter):
    def __init__(self, size: Any, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)
        self.size = size
        self.interp = interp


class ResizeAug(_Sized):
    """Resizes the shorter side to `size`."""

    def __call__(self, src: NDArray) -> NDArray:
        return _geometry.resize_short(src, self.size, self.interp)


class ForceResizeAug(_Sized):
    """Resizes to `size`, which is (width, height), whatever the image's proportions."""

    def __call__(self, src: NDArray) -> NDArray:
        return _geometry.resize_to(src, self.size, self.interp)


class RandomCropAug(_Sized):
    """Applies `random_crop`."""

    def __call__(self, src: NDArray) -> NDArray:
        return _geometry.random_crop(src, self.size, self.interp)[0]


class CenterCropAug(_Sized):
    """Applies `center_crop`."""

    def __call__(self, src: NDArray) -> NDArray:
        return _geometry.center_crop(src, self.size, self.interp)[0]


class RandomSizedCropAug(Augmenter):
    """Applies `random_size_crop`."""

    def __init__(
        self, size: Size, area: Any, ratio: Sequence[float], interp: int = 2, **kwargs: Any
    ) -> None:
        self.size = size
        self.area = _geometry.area_of(area, kwargs)
        self.ratio = ratio
        self.interp = interp
        super().__init__(size=size, area=self.area, ratio=ratio, interp=interp)

    def __call__(self, src: NDArray) -> NDArray:
        return _geometry.random_size_crop(src, self.size, self.area, self.ratio, self.interp)[0]


class HorizontalFlipAug(Augmenter):
    """Mirrors the image with probability `p`."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: NDArray) -> NDArray:
        return _geometry.mirrored(src) if random.random() < self.p else src


class CastAug(Augmenter):
    """Converts the image to the dtype `typ`."""

    def __init__(self, typ: Any = "float32") -> None:
        super().__init__(type=typ)
        self.typ = typ

    def __call__(self, src: NDArray) -> NDArray:
        return src.astype(self.typ)
