"""Image files as the batches that a model takes: finding, resizing, cropping and normalizing."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .. import _files
from .. import ndarray as nd
from ..base import MXNetError
from ..recordio import _pixels
from ..symbol._inference import listing
from .console import Failure, Misuse, tell
from .im2rec.lists import walk
from .model_inputs import InputFinder
from .models import Model
from .options import count

_EXTENSIONS = ("jpg", "jpeg", "png", "bmp", "webp", "tif", "tiff", "ppm", "pgm")
_IMAGENET_MEAN, _IMAGENET_STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_IMAGENET_CROP = 0.875  # 224 of 256.
_SMALLEST_CROPPED = 224  # Models of smaller pictures are trained on whole ones.
_AUTOMATIC = 9  # By area to shrink, which does not alias, and cubic to enlarge.

Decoder = Callable[..., nd.NDArray]


def _values(text: str) -> tuple[float, ...]:
    try:
        values = tuple(map(float, re.split(r"[,\s]+", text.strip("()[], "))))
    except ValueError:
        values = ()
    if len(values) not in (1, 3) or not all(map(math.isfinite, values)):
        raise argparse.ArgumentTypeError(f"got {text!r}; expected one number, or three as in 1,2,3")
    return values


def add_image_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the options that `ImageReader.for_model` reads."""
    group = parser.add_argument_group("images")
    fitting = group.add_mutually_exclusive_group().add_argument
    fitting(
        "--resize",
        type=count,
        metavar="SIDE",
        help="the shorter side, before the middle is cut out (default: what timm's weights were "
        "published with; else 256 for a model that takes 224, and in proportion for larger ones; "
        "for smaller ones, just enough)",
    )
    fitting("--stretch", action="store_true", help="resize the whole image, and cut nothing off")
    add = group.add_argument
    add(
        "--mean",
        type=_values,
        metavar="R,G,B",
        help="subtracted from pixels of 0 to 255; fractions such as 0.485 are of pixels of 0 to 1 "
        "(default: with neither this nor --std, ImageNet's values; pixels of 0 to 1 for a grey "
        "model; and untouched pixels for a graph that normalizes them itself)",
    )
    add("--std", type=_values, metavar="R,G,B", help="divides what is left")
    add("--bgr", action="store_true", help="the model takes blue first, as do --mean and --std")
    add("--batch-size", type=count, default=16, metavar="N", help="(default: 16)")


def find_images(sources: Iterable[str]) -> list[str]:
    """Each file, and the images in each folder and those below it, in order of name."""
    paths = []
    for source in sources:
        if not _files.is_folder(source):
            paths.append(source)
            continue
        found = [name for _, names in walk(source, _EXTENSIONS, True) for name in names]
        if not found:
            endings = ", ".join(_EXTENSIONS)
            raise Failure(f"{_files.shown(source)}: found no file that ends in one of {endings}")
        paths += [_files.join(source, name) for name in found]
    return paths


class Batch(NamedTuple):
    paths: list[str]
    data: nd.NDArray  # A row for each path, and then copies of the last that fill the batch.


@dataclass
class ImageReader:
    input_name: str
    batch_size: int
    channels: int
    height: int
    width: int
    is_channels_last: bool
    dtype: Any
    zoom: float | None  # How much larger than the crop an image is made. None stretches it.
    mean: tuple[float, ...]
    std: tuple[float, ...]
    is_bgr: bool
    errors: dict[str, str] = field(default_factory=dict)  # Of the files that were left out.

    @classmethod
    def for_model(cls, model: Model, arguments: argparse.Namespace, total: int) -> ImageReader:
        """A batch is no larger than `total` images need, unless the model fixes its size."""
        shapes = model.shapes(min(arguments.batch_size, total))
        if len(shapes) != 1:
            raise Failure(f"expected one input, for images; the model has {listing(list(shapes))}")
        ((name, shape),) = shapes.items()
        if len(shape) != 4 or not {shape[1], shape[3]} & {1, 3}:
            raise Failure(
                f"the input {name} has shape {shape}, which is not that of grey or colour images; "
                "--input gives another, such as 3,224,224"
            )
        is_last = shape[1] not in (1, 3)
        channels, height, width = (shape[3], *shape[1:3]) if is_last else shape[1:]
        if arguments.bgr and channels == 1:
            raise Misuse("--bgr does not apply to a model of grey images")
        dtype = model.input_dtypes[name]
        if np.dtype(dtype) == np.uint8 and (arguments.mean or arguments.std):
            raise Misuse("the model takes uint8 pixels, so --mean and --std do not apply")
        return cls(
            name,
            shape[0],
            channels,
            height,
            width,
            is_last,
            dtype,
            _zoom(arguments, min(height, width), model.crop),
            *_statistics(arguments, channels, _takes_raw_pixels(model, name, dtype)),
            arguments.bgr,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        if self.is_channels_last:
            return (self.batch_size, self.height, self.width, self.channels)
        return (self.batch_size, self.channels, self.height, self.width)

    def describe(self) -> str:
        def listed(values: Sequence[float]) -> str:
            return ",".join(f"{value:g}" for value in values)

        side = round(min(self.height, self.width) * (self.zoom or 1))
        fitting = "--stretch" if self.zoom is None else f"--resize {side}"
        scaling = f"--mean {listed(self.mean)} --std {listed(self.std)}"
        return f"{fitting} {scaling} --batch-size {self.batch_size}"

    def read(self, path: str, decode: Decoder | None = None) -> np.ndarray:
        """One sample of the batch, in float32. `decode` stands in for reading the file."""
        from ..image import _geometry

        image = (decode or _read_upright)(
            path, flag=int(self.channels == 3), to_rgb=not self.is_bgr
        )
        if self.zoom is not None:
            # The crop comes first, since a long thin image would be enormous once enlarged.
            rows, columns, _ = image.shape
            scale = min(rows / self.height, columns / self.width) / self.zoom
            height, width = (max(round(side * scale), 1) for side in (self.height, self.width))
            image = _geometry.center_crop(image, (width, height))[0]
        pixels = _geometry.resize_to(image, (self.width, self.height), _AUTOMATIC).asnumpy()
        sample = (pixels - np.array(self.mean, np.float32)) / np.array(self.std, np.float32)
        return sample if self.is_channels_last else sample.transpose(2, 0, 1)

    def batches(self, paths: Iterable[str], decode: Decoder | None = None) -> Iterator[Batch]:
        """Batches of `shape`. A file that cannot be read is reported and left out."""
        read: list[tuple[str, np.ndarray]] = []
        for path in paths:
            try:
                read.append((path, self.read(path, decode)))
            except MXNetError as error:
                self.errors[path] = str(error)
                tell(f"left out {error}")
            if len(read) == self.batch_size:
                yield self._stacked(read)
                read = []
        if read:
            yield self._stacked(read)

    def _stacked(self, read: list[tuple[str, np.ndarray]]) -> Batch:
        samples = [sample for _, sample in read]
        samples += samples[-1:] * (self.batch_size - len(samples))
        return Batch([path for path, _ in read], nd.array(np.stack(samples)).astype(self.dtype))


def _read_upright(path: str, **options: Any) -> nd.NDArray:
    """As `imread`, but a camera that was held on its side only notes so in the file."""
    from ..image._reading import imdecode, naming_file

    with naming_file(path):
        file = _files.read_bytes(path)
        pixels = _pixels.turn_upright(imdecode(file, **options).asnumpy(), file)
    return nd.array(pixels, dtype=pixels.dtype)


def _zoom(arguments: argparse.Namespace, side: int, published_crop: float | None) -> float | None:
    if arguments.stretch:
        return None
    if arguments.resize is None:
        if published_crop is not None:
            return math.floor(side / published_crop) / side
        return 1 / _IMAGENET_CROP if side >= _SMALLEST_CROPPED else 1
    if arguments.resize < side:
        raise Misuse(f"--resize {arguments.resize} is less than the {side} that the model takes")
    return arguments.resize / side


def _takes_raw_pixels(model: Model, name: str, dtype: Any) -> bool:
    """Whether the graph begins by normalizing, as InsightFace's and the old model gallery's do."""
    first = InputFinder(model.symbol, {}).first_layer(name)
    scalings = ("_minus_scalar", "_div_scalar", "_mul_scalar", "broadcast_sub")
    return np.dtype(dtype) == np.uint8 or first["op"] in scalings or first["name"] == "bn_data"


def _statistics(
    arguments: argparse.Namespace, channels: int, takes_raw_pixels: bool
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The mean and the deviation, of pixels from 0 to 255."""
    if arguments.mean is None and arguments.std is None and not takes_raw_pixels:
        if channels == 1:
            return (0,), (255,)
        order = -1 if arguments.bgr else 1
        return _IMAGENET_MEAN[::order], _IMAGENET_STD[::order]
    mean, std = arguments.mean or (0,), arguments.std or (1,)
    if max(len(mean), len(std)) > channels:
        raise Misuse("the model takes grey images, so --mean and --std are one number each")
    if min(std) <= 0:
        raise Misuse("--std must be above 0")
    if not any(0 < value < 1 for value in mean + std):
        return mean, std
    if max(mean + std) > 1:
        raise Misuse("--mean and --std must both be of pixels from 0 to 255, or both of 0 to 1")
    return tuple(255 * value for value in mean), tuple(255 * value for value in std)
