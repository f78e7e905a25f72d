"""Sample inputs of a model: images in folders or a RecordIO file, or arrays that NumPy saved."""

from __future__ import annotations

import argparse
import itertools
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from .. import _files, recordio
from .. import ndarray as nd
from .._saved_models import Params
from ..base import MXNetError
from ..symbol._inference import listing
from .console import Failure, Misuse
from .images import Decoder, ImageReader, find_images
from .models import Model, open_model


class Batch(NamedTuple):
    inputs: Params
    size: int
    filled: int  # The samples after these are copies of the last.


class Samples(Protocol):
    def __len__(self) -> int: ...

    def batches(self, indices: Sequence[int]) -> Iterator[Batch]: ...


def _image_batches(
    reader: ImageReader, names: list[str], decode: Decoder | None = None
) -> Iterator[Batch]:
    for read, data in reader.batches(names, decode):
        yield Batch({reader.input_name: data}, len(data), len(read))


class _Images:
    def __init__(self, paths: list[str], model: Model, arguments: argparse.Namespace) -> None:
        self._paths = paths
        self._reader = ImageReader.for_model(model, arguments, len(paths))

    def __len__(self) -> int:
        return len(self._paths)

    def batches(self, indices: Sequence[int]) -> Iterator[Batch]:
        return _image_batches(self._reader, [self._paths[index] for index in indices])


class _Records:
    def __init__(self, path: str, model: Model, arguments: argparse.Namespace) -> None:
        self._path = path
        self._count = sum(1 for _ in self._encoded())
        if self._count == 0:
            raise Failure(f"{_files.shown(path)} holds no images")
        self._reader = ImageReader.for_model(model, arguments, self._count)

    def __len__(self) -> int:
        return self._count

    def _encoded(self) -> Iterator[bytes]:
        """Leaves out the records that have only labels, as those of InsightFace's sets."""
        records = recordio.MXRecordIO(self._path, "r")
        try:
            yield from filter(None, (recordio.unpack(one)[1] for one in iter(records.read, None)))
        finally:
            records.close()

    def batches(self, indices: Sequence[int]) -> Iterator[Batch]:
        from ..image import imdecode

        wanted = set(indices)
        first_ones = itertools.islice(enumerate(self._encoded()), max(wanted) + 1)
        images = {
            f"image {index} of {_files.shown(self._path)}": encoded
            for index, encoded in first_ones
            if index in wanted
        }

        def decode(name: str, **options: Any) -> nd.NDArray:
            try:
                return imdecode(images[name], **options)
            except MXNetError as error:
                raise MXNetError(f"{name}: {error}") from None

        return _image_batches(self._reader, list(images), decode)


def _is_array_file(path: str) -> bool:
    return path.lower().endswith((".npy", ".npz"))


def _read_arrays(path: str) -> dict[str, np.ndarray]:
    """The arrays of an .npz file by name, or that of an .npy file under an empty name."""
    try:
        with _files.open_file(path) as file:
            found = np.load(file)
            return {"": found} if isinstance(found, np.ndarray) else dict(found)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise Failure(f"cannot read {_files.shown(path)} as NumPy's arrays: {error}") from None


class _Arrays:
    def __init__(self, path: str, arrays: dict[str, np.ndarray], model: Model, size: int) -> None:
        if len(arrays) == len(model.inputs) == 1:
            arrays = dict(zip(model.inputs, arrays.values(), strict=True))
        if missing := [name for name in model.inputs if name not in arrays]:
            raise Failure(
                f"{_files.shown(path)} has no array named {listing(missing)}; the model takes "
                f"{listing(list(model.inputs))}"
            )
        self._arrays, self._dtypes = arrays, model.input_dtypes
        self._axes: dict[str, int] = {}
        for name, shape in model.inputs.items():
            axis = shape.index(None) if None in shape else 0
            if not _fits(arrays[name], shape, axis):
                sizes = ", ".join("N" if i == axis else str(n or "?") for i, n in enumerate(shape))
                raise Failure(
                    f"{_files.shown(path)} has {arrays[name].dtype} of shape {arrays[name].shape} "
                    f"for {name}; expected numbers of shape ({sizes})"
                )
            self._axes[name] = axis
        counts = {arrays[name].shape[axis] for name, axis in self._axes.items()}
        if len(counts) > 1:
            raise Failure(f"the arrays of {_files.shown(path)} differ in their number of samples")
        (self._count,) = counts
        fixed = (shape[0] for shape in model.inputs.values() if shape and None not in shape)
        self._size = next(fixed, None) or min(size, self._count)

    def __len__(self) -> int:
        return self._count

    def batches(self, indices: Sequence[int]) -> Iterator[Batch]:
        for start in range(0, len(indices), self._size):
            chosen = list(indices[start : start + self._size])
            padded = chosen + chosen[-1:] * (self._size - len(chosen))
            inputs = {
                name: nd.array(self._arrays[name].take(padded, axis), dtype=self._dtypes[name])
                for name, axis in self._axes.items()
            }
            yield Batch(inputs, self._size, len(chosen))


def _fits(array: np.ndarray, shape: Sequence[int | None], axis: int) -> bool:
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        return False
    sizes = enumerate(zip(shape, array.shape, strict=False))
    agrees = all(place == axis or wanted in (0, None, size) for place, (wanted, size) in sizes)
    return agrees and len(shape) in (0, array.ndim)


def open_samples(arguments: argparse.Namespace, sources: list[str]) -> tuple[Model, Samples]:
    """Opens the model too, since arrays tell the shape of its input."""
    first = sources[0]
    if len(sources) > 1 and any(_is_array_file(one) or _is_record_file(one) for one in sources):
        raise Misuse("a .rec, .npy or .npz file must be the only source of data")
    if not _is_array_file(first):
        model = open_model(arguments)
        if _is_record_file(first):
            return model, _Records(first, model, arguments)
        return model, _Images(find_images(sources), model, arguments)
    if any(getattr(arguments, name) for name in ("resize", "stretch", "mean", "std", "bgr")):
        raise Misuse("arrays go to the model as they are, so the options for images do not apply")
    arrays = _read_arrays(first)
    if len(arrays) == 1 and not arguments.input and not arguments.model.lower().endswith(".onnx"):
        arguments.input = [("", (None, *array.shape[1:])) for array in arrays.values()]
    model = open_model(arguments)
    return model, _Arrays(first, arrays, model, arguments.batch_size)


def _is_record_file(path: str) -> bool:
    return path.lower().endswith(".rec")
