"""Public data sets of images."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from .... import ndarray as nd
from ....base import MXNetError, data_dir
from ...utils import download
from ..dataset import _DownloadedDataset
from ._idx import read_idx

__all__ = ["MNIST", "FashionMNIST"]

_MNIST_ROOT = os.path.join(data_dir(), "datasets", "mnist")
_FASHION_MNIST_ROOT = os.path.join(data_dir(), "datasets", "fashion-mnist")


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
        root: str | os.PathLike[str] = _MNIST_ROOT,
        train: bool = True,
        transform: Callable[..., Any] | None = None,
    ) -> None:
        self._train = train
        super().__init__(root, transform)

    def _get_data(self) -> None:
        part = "train" if self._train else "t10k"
        image_file = self._find_or_download(f"{part}-images-idx3-ubyte")
        label_file = self._find_or_download(f"{part}-labels-idx1-ubyte")
        images, labels = read_idx(image_file, ndim=3), read_idx(label_file, ndim=1)
        if len(images) != len(labels):
            raise MXNetError(
                f"{image_file} has {len(images)} images, but {label_file} has {len(labels)} labels"
            )
        self._data = nd.array(images[..., np.newaxis], dtype=np.uint8)
        self._label = labels.astype(np.int32)

    def _find_or_download(self, name: str) -> Path:
        # Some unpackers restore the name that MNIST's archives record, which has a dot.
        for spelling in (f"{name}.gz", name, name.replace("-idx", ".idx")):
            if (path := Path(self._root, spelling)).is_file():
                return path
        mirror = os.environ.get("MXNET_GLUON_REPO", "").rstrip("/")
        folder = f"{mirror}/gluon/dataset/{self._namespace}" if mirror else self._url
        target = os.path.join(self._root, f"{name}.gz")
        return Path(download(f"{folder}/{name}.gz", target, sha1_hash=self._sha1[name]))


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
        root: str | os.PathLike[str] = _FASHION_MNIST_ROOT,
        train: bool = True,
        transform: Callable[..., Any] | None = None,
    ) -> None:
        super().__init__(root, train, transform)
