"""Data sets of images: the public ones here, and those for the user's own files."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from .... import _core, _files, image  # noqa: F401  (programs take `image` from here)
from .... import ndarray as nd
from ...._kinds import as_current
from ....base import MXNetError, data_dir
from ..._fetching.download import _get_repo_file_url, download
from ..dataset import _DownloadedDataset
from . import _cifar
from ._own_images import ImageFolderDataset, ImageRecordDataset

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "MNIST",
    "FashionMNIST",
    "ImageFolderDataset",
    "ImageRecordDataset",
]

_MNIST_ROOT = os.path.join(data_dir(), "datasets", "mnist")
_FASHION_MNIST_ROOT = os.path.join(data_dir(), "datasets", "fashion-mnist")
_CIFAR10_ROOT = os.path.join(data_dir(), "datasets", "cifar10")
_CIFAR100_ROOT = os.path.join(data_dir(), "datasets", "cifar100")


class MNIST(_DownloadedDataset):
    """Handwritten digits (LeCun, Cortes and Burges): 60,000 to `train` on, or 10,000 to test.

    A sample is a uint8 image of shape (28, 28, 1) and an int32 label, or `transform` of the two.
    The IDX files in `root` may be gzipped or not. Missing ones are downloaded and checked; the
    environment variable MXNET_GLUON_REPO names a mirror to use for that.
    """

    _namespace = "mnist"
    # The authors' own site no longer serves the files.
    _url = "https://ossci-datasets.s3.amazonaws.com/mnist"
    _sha1: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte": "6c95f4b05d2bf285e1bfb0e7960c31bd3b3f8a7d",
        "train-labels-idx1-ubyte": "2a80914081dc54586dbdf242f9805a6b8d2a15fc",
        "t10k-images-idx3-ubyte": "c3a25af1f52dad7f726cce8cacb138654b760d48",
        "t10k-labels-idx1-ubyte": "763e7fa3757d93b0cdec073cef058b2004252c17",
    }

    def __init__(
        self,
        root: _files.AnyPath = _MNIST_ROOT,
        train: bool = True,
        transform: Callable[..., Any] | None = None,
    ) -> None:
        self._train = train
        super().__init__(root, transform)

    def _get_data(self) -> None:
        part = "train" if self._train else "t10k"
        image_file = self._find_or_download(f"{part}-images-idx3-ubyte")
        label_file = self._find_or_download(f"{part}-labels-idx1-ubyte")
        images, labels = _core.read_idx(image_file, 3), _core.read_idx(label_file, 1)
        if len(images) != len(labels):
            raise MXNetError(
                f"{image_file} has {len(images)} images, but {label_file} has {len(labels)} labels"
            )
        self._data = as_current(nd.array(images.asnumpy()[..., np.newaxis], dtype=np.uint8))
        self._label = labels.asnumpy().astype(np.int32)

    def _find_or_download(self, name: str) -> str:
        # Some unpackers restore the name that MNIST's archives record, which has a dot.
        for spelling in (f"{name}.gz", name, name.replace("-idx", ".idx")):
            if _files.is_file(path := _files.join(self._root, spelling)):
                return path
        mirror = os.environ.get("MXNET_GLUON_REPO", "").rstrip("/")
        folder = f"{mirror}/gluon/dataset/{self._namespace}" if mirror else self._url
        target = _files.join(self._root, f"{name}.gz")
        return download(f"{folder}/{name}.gz", target, sha1_hash=self._sha1[name])


class FashionMNIST(MNIST):
    """Zalando's pictures of ten kinds of clothing (Xiao et al., 2017), in the form of `MNIST`."""

    _namespace = "fashion-mnist"
    _url = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com"
    _sha1: ClassVar[dict[str, str]] = {
        "train-images-idx3-ubyte": "0cf37b0d40ed5169c6b3aba31069a9770ac9043d",
        "train-labels-idx1-ubyte": "236021d52f1e40852b06a4c3008d8de8aef1e40b",
        "t10k-images-idx3-ubyte": "626ed6a7c06dd17c0eec72fa3be1740f146a2863",
        "t10k-labels-idx1-ubyte": "17f9ab60e7257a1620f4ad76bbbaf857c3920701",
    }

    def __init__(
        self,
        root: _files.AnyPath = _FASHION_MNIST_ROOT,
        train: bool = True,
        transform: Callable[..., Any] | None = None,
    ) -> None:
        super().__init__(root, train, transform)


class CIFAR10(_DownloadedDataset):
    """Small photographs in ten classes (Krizhevsky, 2009): 50,000 to `train` on, or 10,000 to test.

    A sample is a uint8 image of shape (32, 32, 3) and an int32 label, or `transform` of the two.
    `root` holds the binary version: its archive, the folder that this unpacks to, or the `.bin`
    files. Otherwise the archive is downloaded and checked, from $MXNET_GLUON_REPO if that is set.
    """

    _namespace = "cifar10"
    _archive_file = "cifar-10-binary.tar.gz", "fab780a1e191a7eda0f345501ccd62d20f7ed891"
    _unpacked_folder = "cifar-10-batches-bin"
    _train_files = tuple(f"data_batch_{number}.bin" for number in range(1, 6))
    _test_file = "test_batch.bin"
    _class_counts: tuple[int, ...] = (10,)
    _fine_label = False

    def __init__(
        self,
        root: _files.AnyPath = _CIFAR10_ROOT,
        train: bool = True,
        transform: Callable[..., Any] | None = None,
    ) -> None:
        self._train = train
        super().__init__(root, transform)

    def _get_data(self) -> None:
        files = self._read_files(self._train_files if self._train else (self._test_file,))
        parts = [_cifar.parse(content, self._class_counts, name) for name, content in files.items()]
        images, labels = (np.concatenate(column) for column in zip(*parts, strict=True))
        self._data = as_current(nd.array(images, dtype=np.uint8))
        self._label = labels[:, 1 if self._fine_label else 0].astype(np.int32)

    def _read_files(self, names: tuple[str, ...]) -> dict[str, bytes]:
        """Returns each file's contents, under a name for messages."""
        for folder in self._root, _files.join(self._root, self._unpacked_folder):
            paths = [_files.join(folder, name) for name in names]
            if all(map(_files.is_file, paths)):
                return {_files.shown(path): _files.read_bytes(path) for path in paths}
        archive = self._find_or_download_archive()
        contents = zip(names, _cifar.read_archive(archive, names), strict=True)
        return {f"{name} in {_files.shown(archive)}": content for name, content in contents}

    def _find_or_download_archive(self) -> str:
        name, sha1 = self._archive_file
        for spelling in name, name.removesuffix(".gz"):  # Safari unpacks one layer.
            if _files.is_file(path := _files.join(self._root, spelling)):
                return path
        url = _get_repo_file_url(f"gluon/dataset/{self._namespace}", name)
        return download(url, _files.join(self._root, name), sha1_hash=sha1)


class CIFAR100(CIFAR10):
    """As `CIFAR10`, in 20 broad classes or, with `fine_label`, in 100."""

    _namespace = "cifar100"
    _archive_file = "cifar-100-binary.tar.gz", "a0bb982c76b83111308126cc779a992fa506b90b"
    _unpacked_folder = "cifar-100-binary"
    _train_files = ("train.bin",)
    _test_file = "test.bin"
    _class_counts = (20, 100)

    def __init__(
        self,
        root: _files.AnyPath = _CIFAR100_ROOT,
        fine_label: bool = False,
        train: bool = True,
        transform: Callable[..., Any] | None = None,
    ) -> None:
        self._fine_label = fine_label
        super().__init__(root, train, transform)
