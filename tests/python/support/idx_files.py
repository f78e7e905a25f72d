"""Writes small data sets in the format of MNIST."""

import gzip
import struct

import numpy as np


def idx_bytes(array):
    header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
    return header + array.astype(np.uint8).tobytes()


def write_part(folder, part, images, labels):
    folder.mkdir(exist_ok=True)
    for name, array in (("images-idx3", images), ("labels-idx1", labels)):
        (folder / f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(idx_bytes(array)))


def stripes(count, seed):
    """Noisy images whose class is the position of a bright stripe, and their labels."""
    labels = np.arange(count) % 10
    images = np.random.RandomState(seed).randint(64, size=(count, 28, 28))
    for image, label in zip(images, labels, strict=True):
        image[4 + 2 * label : 6 + 2 * label] = 255
    return images.astype(np.uint8), labels
