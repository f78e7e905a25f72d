"""The usual lists of augmenters, for classification and for detection."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..ndarray import NDArray
from . import _augmenters as shapes
from . import _box_augmenters as boxes
from . import _color as colors
from ._augmenters import Augmenter
from ._box_augmenters import DetAugmenter

# ImageNet's colours: their statistics and principal components.
_MEAN = np.array([123.68, 116.28, 103.53])
_STD = np.array([58.395, 57.12, 57.375])
_EIGENVALUES = np.array([55.46, 4.794, 1.148])
_EIGENVECTORS = np.array(
    [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]]
)


def statistics(mean: Any, std: Any) -> tuple[Any, Any]:
    """Each as an array, or None. True stands for ImageNet's."""

    def settle(name: str, values: Any, usual: Any) -> Any:
        if values is None or isinstance(values, bool):
            return usual if values else None
        values = values.asnumpy() if isinstance(values, NDArray) else np.atleast_1d(values)
        if len(values) not in (1, 3):
            raise ValueError(f"{name} has shape {values.shape}; expected 1 or 3 values")
        return values

    return settle("mean", mean, _MEAN), settle("std", std, _STD)


def _color_steps(
    jitters: tuple[float, float, float], hue: float, noise: float, grey: float, mean: Any, std: Any
) -> list[Augmenter]:
    steps: list[Augmenter] = [shapes.CastAug()]
    if any(jitters):
        steps.append(colors.ColorJitterAug(*jitters))
    if hue:
        steps.append(colors.HueJitterAug(hue))
    if noise > 0:
        steps.append(colors.LightingAug(noise, _EIGENVALUES, _EIGENVECTORS))
    if grey > 0:
        steps.append(colors.RandomGrayAug(grey))
    mean, std = statistics(mean, std)
    if mean is not None or std is not None:
        steps.append(colors.ColorNormalizeAug(mean, std))
    return steps


def CreateAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = 2,
) -> list[Augmenter]:
    """Augmenters that give float32 images with the height and width of `data_shape`, (C, H, W).

    They resize the shorter side to `resize`, crop, mirror, change the colours and normalise. The
    crop is central, or anywhere with `rand_crop`, and of any size with `rand_resize` too. True as
    `mean` or `std` stands for ImageNet's.
    """
    if rand_resize and not rand_crop:
        raise ValueError("rand_resize needs rand_crop")
    size = (data_shape[2], data_shape[1])
    steps: list[Augmenter] = [shapes.ResizeAug(resize, inter_method)] if resize > 0 else []
    if rand_resize:
        steps.append(shapes.RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method))
    else:
        crop = shapes.RandomCropAug if rand_crop else shapes.CenterCropAug
        steps.append(crop(size, inter_method))
    if rand_mirror:
        steps.append(shapes.HorizontalFlipAug(0.5))
    jitters = (brightness, contrast, saturation)
    return steps + _color_steps(jitters, hue, pca_noise, rand_gray, mean, std)


def CreateMultiRandCropAugmenter(
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 1.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    skip_prob: float = 0,
) -> boxes.DetRandomSelectAug:
    """Picks one of several `DetRandomCropAug`. A setting that is a list has a value for each."""
    settings = (
        min_object_covered,
        aspect_ratio_range,
        area_range,
        min_eject_coverage,
        max_attempts,
    )
    lists = [setting if isinstance(setting, list) else [setting] for setting in settings]
    count = max(map(len, lists))
    if any(len(values) not in (1, count) for values in lists):
        raise ValueError(f"the lists of settings have the lengths {[len(x) for x in lists]}")
    rows = zip(*(values * (count // len(values)) for values in lists), strict=True)
    return boxes.DetRandomSelectAug([boxes.DetRandomCropAug(*row) for row in rows], skip_prob)


def CreateDetAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: float = 0,
    rand_pad: float = 0,
    rand_gray: float = 0,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    pca_noise: float = 0,
    hue: float = 0,
    inter_method: int = 2,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 3.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    pad_val: Any = (127, 127, 127),
) -> list[DetAugmenter]:
    """As `CreateAugmenter`, for images with boxes. Each is stretched to fit `data_shape`.

    `rand_crop` and `rand_pad` are the probabilities of `DetRandomCropAug` and `DetRandomPadAug`,
    which take the last six arguments.
    """
    steps: list[DetAugmenter] = []
    if resize > 0:
        steps.append(boxes.DetBorrowAug(shapes.ResizeAug(resize, inter_method)))
    if rand_crop > 0:
        limits = (min_object_covered, aspect_ratio_range, area_range, min_eject_coverage)
        steps.append(CreateMultiRandCropAugmenter(*limits, max_attempts, 1 - rand_crop))
    if rand_mirror:
        steps.append(boxes.DetHorizontalFlipAug(0.5))
    if rand_pad > 0:
        pad = boxes.DetRandomPadAug(aspect_ratio_range, (1.0, area_range[1]), max_attempts, pad_val)
        steps.append(boxes.DetRandomSelectAug([pad], 1 - rand_pad))
    borrowed = [
        shapes.ForceResizeAug((data_shape[2], data_shape[1]), inter_method),
        *_color_steps((brightness, contrast, saturation), hue, pca_noise, rand_gray, mean, std),
    ]
    return steps + [boxes.DetBorrowAug(step) for step in borrowed]
