"""Data for tests and examples. Files that are already there are not fetched again."""

import bz2
import gzip
import os
import shutil
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from .. import _files
from ..gluon import utils
from ..gluon.data.vision import MNIST
from ..io import DataBatch, DataIter, NDArrayIter

__all__ = [
    "DummyIter", "download", "download_model", "get_bz2_data", "get_mnist", "get_mnist_iterator",
    "get_mnist_ubyte", "get_zip_data",
]  # fmt: skip

_MNIST_FOLDER = "data"  # Under the working folder, where examples look for it.


def download(
    url: str,
    fname: str | None = None,
    dirname: str | None = None,
    overwrite: bool = False,
    retries: int = 5,
) -> str:
    """Saves `url` in `dirname` as `fname`, by default under its own name, and returns the path."""
    path = os.path.join(
        dirname or "", fname or urlsplit(_files.path_text(url)).path.rpartition("/")[2]
    )
    return utils.download(url, path, overwrite, retries=retries)


def download_model(
    model_name: str, dst_dir: str = "./", meta_info: Mapping[str, Mapping[str, str]] | None = None
) -> tuple[str | None, int]:
    """Fetches a checkpoint, and returns its prefix and epoch; the prefix is None if it is unlisted.

    `meta_info` maps each model's name to the addresses of its 'symbol' and its 'params'.
    """
    if meta_info is None:
        raise ValueError(f"no addresses are built in; pass those of {model_name} in meta_info")
    if model_name not in meta_info:
        return None, 0
    download(meta_info[model_name]["symbol"], f"{model_name}-symbol.json", dst_dir)
    download(meta_info[model_name]["params"], f"{model_name}-0000.params", dst_dir)
    return os.path.join(dst_dir, model_name), 0


def get_zip_data(data_dir: str, url: str, data_origin_name: str) -> None:
    """Fetches a zip archive as `data_origin_name` in `data_dir`, and unpacks it there."""
    path = download(url, data_origin_name, data_dir)
    with _files.open_file(path) as packed, zipfile.ZipFile(packed) as archive:
        for member in archive.infolist():
            # As zipfile does, so that nothing lands outside the folder.
            parts = [part for part in member.filename.split("/") if part not in ("", ".", "..")]
            target = _files.join(data_dir, *parts)
            _files.make_folder(target if member.is_dir() else os.path.dirname(target))
            if member.is_dir() or ((old := _files.find(target)) and old.size == member.file_size):
                continue
            with archive.open(member) as source, _files.atomic_write(target) as file:
                shutil.copyfileobj(source, file)


def get_bz2_data(data_dir: str, data_name: str, url: str, data_origin_name: str) -> None:
    """Fetches a bzip2 file as `data_origin_name` in `data_dir`, and unpacks it as `data_name`."""
    target = _files.join(data_dir, data_name)
    if not _files.exists(target):
        path = download(url, data_origin_name, data_dir)
        with _files.open_file(path) as packed, _files.atomic_write(target) as file:
            shutil.copyfileobj(bz2.BZ2File(packed), file)
        _files.remove(path)


def get_mnist() -> dict[str, np.ndarray]:
    """MNIST as 'train_data', 'train_label', 'test_data' and 'test_label', kept in ./data.

    The images are float32 from 0 to 1, of shape (1, 28, 28).
    """
    arrays = {}
    for part in "train", "test":
        images, labels = MNIST(_MNIST_FOLDER, train=part == "train")[:]
        arrays[f"{part}_data"] = images.asnumpy().transpose(0, 3, 1, 2).astype(np.float32) / 255
        arrays[f"{part}_label"] = labels.astype(np.int8)
    return arrays


def get_mnist_ubyte() -> None:
    """Puts MNIST's four IDX files, unpacked, in ./data."""
    get_mnist()
    for packed in Path(_MNIST_FOLDER).glob("t*-idx?-ubyte.gz"):
        if not packed.with_suffix("").exists():
            with gzip.open(packed) as source, _files.atomic_write(packed.with_suffix("")) as file:
                shutil.copyfileobj(source, file)


def get_mnist_iterator(
    batch_size: int, input_shape: Sequence[int], num_parts: int = 1, part_index: int = 0
) -> tuple[DataIter, DataIter]:
    """Iterators over one of `num_parts` shares of MNIST: to train on, shuffled, and to test."""

    # The parts and the scale are MNISTIter's, which has only two shapes to offer.
    def iterator(part: str) -> DataIter:
        mnist = MNIST(_MNIST_FOLDER, train=part == "train")
        start, end = (len(mnist) * index // num_parts for index in (part_index, part_index + 1))
        images, labels = mnist[start:end]
        images = images.reshape(-1, *input_shape).astype(np.float32) / 256
        return NDArrayIter(
            images, labels.astype(np.float32), batch_size, part == "train", "discard"
        )

    return iterator("train"), iterator("test")


class DummyIter(DataIter):
    """Repeats another iterator's first batch without end, to time a model apart from its input."""

    def __init__(self, real_iter: Any) -> None:
        super().__init__(real_iter.batch_size)
        self.real_iter = real_iter
        self.provide_data = real_iter.provide_data
        self.provide_label = real_iter.provide_label
        self.the_batch = next(real_iter)

    def next(self) -> DataBatch:
        """The same batch again."""
        return self.the_batch
