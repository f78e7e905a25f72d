"""Augmenters that change an image and its objects' boxes together.

A label is a NumPy array with a row for each object: its class, then left, top, right and bottom as
shares of the image's sides, then anything else.
"""

import math
import random
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._kinds import call_back
from ..ndarray import NDArray
from . import _geometry
from ._augmenters import Augmenter, Described

Label = np.ndarray[Any, Any]
Labelled = tuple[NDArray, Label]


class DetAugmenter(Described):
    """The base of these augmenters. A subclass passes on its settings, and defines `__call__`."""

    def __call__(self, src: NDArray, label: Label) -> Labelled:
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class DetBorrowAug(DetAugmenter):
    """Applies an `Augmenter` that moves no box, such as one that resizes or changes colours."""

    def __init__(self, augmenter: Augmenter) -> None:
        if not isinstance(augmenter, Augmenter):
            raise TypeError(f"expected an Augmenter; got a {type(augmenter).__name__}")
        super().__init__()
        self.augmenter = augmenter

    def dumps(self) -> Any:
        return [self._name(), self.augmenter.dumps()]

    def __call__(self, src: NDArray, label: Label) -> Labelled:
        return call_back(self.augmenter, src), label


class DetRandomSelectAug(DetAugmenter):
    """Applies one of `aug_list`, or, with probability `skip_prob`, none."""

    def __init__(self, aug_list: Any, skip_prob: float = 0) -> None:
        super().__init__(skip_prob=skip_prob)
        self.aug_list = list(aug_list) if isinstance(aug_list, Sequence) else [aug_list]
        for step in self.aug_list:
            if not isinstance(step, DetAugmenter):
                raise TypeError(f"expected a DetAugmenter; got a {type(step).__name__}")
        self.skip_prob = skip_prob if self.aug_list else 1

    def dumps(self) -> Any:
        return [self._name(), [step.dumps() for step in self.aug_list]]

    def __call__(self, src: NDArray, label: Label) -> Labelled:
        if random.random() < self.skip_prob:
            return src, label
        random.shuffle(self.aug_list)  # `choice` would leave MXNet's sequence of draws.
        return call_back(self.aug_list[0], src, label)


class DetHorizontalFlipAug(DetAugmenter):
    """Mirrors the image, and the boxes in place, with probability `p`."""

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: NDArray, label: Label) -> Labelled:
        if random.random() >= self.p:
            return src, label
        label[:, [1, 3]] = 1 - label[:, [3, 1]]
        return _geometry.mirrored(src), label


def _as_range(value: Any) -> Any:
    return (value, value) if np.isscalar(value) else value


def _is_usable(name: str, bounds: Sequence[float], floor: float) -> bool:
    if bounds[0] <= bounds[1] and bounds[1] > floor:
        return True
    warnings.warn(f"{name} is {bounds}, so this augmenter will do nothing", stacklevel=3)
    return False


def _areas(corners: Label) -> Label:
    return np.maximum(corners[:, 2:] - corners[:, :2], 0).prod(axis=1)


def _height_for(pixels: float, aspect: float) -> int:
    return round(math.sqrt(pixels / aspect))


class DetRandomCropAug(DetAugmenter):
    """Crops at random, or leaves the image whole if `max_attempts` draws find no good crop.

    A good one shows some objects, and more than `min_object_covered` of each of those. Its width /
    height is in `aspect_ratio_range`, and its share of the image in `area_range`. Objects of which
    it shows no more than `min_eject_coverage` lose their rows.
    """

    def __init__(
        self,
        min_object_covered: float = 0.1,
        aspect_ratio_range: Any = (0.75, 1.33),
        area_range: Any = (0.05, 1.0),
        min_eject_coverage: float = 0.3,
        max_attempts: int = 50,
    ) -> None:
        self.min_object_covered = min_object_covered
        self.aspect_ratio_range = _as_range(aspect_ratio_range)
        self.area_range = _as_range(area_range)
        self.min_eject_coverage = min_eject_coverage
        self.max_attempts = max_attempts
        super().__init__(**vars(self))
        self.enabled = _is_usable("area_range", self.area_range, 0) and _is_usable(
            "aspect_ratio_range", self.aspect_ratio_range, 0
        )

    def __call__(self, src: NDArray, label: Label) -> Labelled:
        full_height, full_width = src.shape[:2]
        for _ in range(self.max_attempts if self.enabled else 0):
            if (size := self._draw_size(full_width, full_height)) is None:
                continue
            width, height = size
            y = random.randint(0, full_height - height)
            x = random.randint(0, full_width - width)
            window = np.array([x, y, x + width, y + height]) / ((full_width, full_height) * 2)
            kept = self._rows_inside(label, window, full_width * full_height)
            if len(kept):
                return _geometry.fixed_crop(src, x, y, width, height), kept
        return src, label

    def _draw_size(self, full_width: int, full_height: int) -> tuple[int, int] | None:
        aspect = random.uniform(*self.aspect_ratio_range)
        if aspect <= 0:
            return None
        least, most = (share * full_height * full_width for share in self.area_range)
        tallest = min(_height_for(most, aspect), int((full_width + 0.5) / aspect), full_height)
        height = min(_height_for(least, aspect), tallest)
        if height < tallest:
            height = random.randint(height, tallest)
        # Rounding may have taken the area just out of range.
        if height * round(height * aspect) < least:
            height += 1
        if height * round(height * aspect) > most:
            height -= 1
        width = round(height * aspect)
        fits = width <= full_width and height <= full_height
        return (width, height) if fits and max(least, 2) <= width * height <= most else None

    def _rows_inside(self, label: Label, window: Label, pixels: int) -> Label:
        """The label for a crop, with no rows if it is not a good one."""
        origin, extent = np.tile(window[:2], 2), np.tile(window[2:] - window[:2], 2)
        visible = np.clip(label[:, 1:5], origin, origin + extent)
        areas = _areas(label[:, 1:5])
        shown = np.divide(_areas(visible), areas, out=np.zeros(len(label)), where=areas > 0)
        judged = shown[(shown > 0) & (areas * pixels > 2)]  # Specks do not count.
        if len(judged) == 0 or judged.min() <= self.min_object_covered:
            return label[:0]
        moved = label.copy()
        moved[:, 1:5] = np.clip((visible - origin) / extent, 0, 1)
        return moved[shown > max(self.min_eject_coverage, 0)]


class DetRandomPadAug(DetAugmenter):
    """Puts the image anywhere on a larger one of the colour `pad_val`.

    That one's width / height is in `aspect_ratio_range`, and its area is a multiple in `area_range`
    of the image's. If `max_attempts` draws find none, the image stays as it is.
    """

    def __init__(
        self,
        aspect_ratio_range: Any = (0.75, 1.33),
        area_range: Any = (1.0, 3.0),
        max_attempts: int = 50,
        pad_val: Any = (128, 128, 128),
    ) -> None:
        self.aspect_ratio_range = _as_range(aspect_ratio_range)
        self.area_range = _as_range(area_range)
        self.max_attempts = max_attempts
        self.pad_val = pad_val
        super().__init__(**vars(self))
        self.enabled = _is_usable("area_range", self.area_range, 1) and _is_usable(
            "aspect_ratio_range", self.aspect_ratio_range, 0
        )

    def __call__(self, src: NDArray, label: Label) -> Labelled:
        old_height, old_width = src.shape[:2]
        for _ in range(self.max_attempts if self.enabled else 0):
            width, height = self._draw_size(old_width, old_height)
            if min(width - old_width, height - old_height) < 2:
                continue
            top = random.randint(0, height - old_height)
            left = random.randint(0, width - old_width)
            bottom, right = height - old_height - top, width - old_width - left
            moved = label.copy()
            moved[:, [1, 3]] = (label[:, [1, 3]] * old_width + left) / width
            moved[:, [2, 4]] = (label[:, [2, 4]] * old_height + top) / height
            padded = _geometry.copyMakeBorder(src, top, bottom, left, right, values=self.pad_val)
            return padded, moved
        return src, label

    def _draw_size(self, old_width: int, old_height: int) -> tuple[int, int]:
        aspect = random.uniform(*self.aspect_ratio_range)
        if aspect <= 0:
            return 0, 0
        height, tallest = (_height_for(x * old_height * old_width, aspect) for x in self.area_range)
        if round(height * aspect) < old_width:
            height = int((old_width + 0.5) / aspect)
        height = min(max(height, old_height), tallest)
        if height < tallest:
            height = random.randint(height, tallest)
        return round(height * aspect), height
