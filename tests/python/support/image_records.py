"""Making files of image records, and reading them with either framework."""

import inspect
import io

import numpy as np
from PIL import Image

import mxnet as mx


def encoded(pixels, kind="PNG", mode=None, **options):
    image = Image.fromarray(np.asarray(pixels, np.uint8))
    file = io.BytesIO()
    (image.convert(mode) if mode else image).save(file, kind, **options)
    return file.getvalue()


def noise(*shape, seed=0):
    return np.random.RandomState(seed).randint(256, size=shape)


def coordinates(height, width):
    """An image whose red is x, whose green is y, and whose blue is 100."""
    y, x = np.mgrid[:height, :width]
    return np.stack([x, y, np.full_like(x, 100)], axis=-1)


def write(path, images, labels=None):
    """Writes `path` and its index. Ids count from 100, and labels by default from 0."""
    writer = mx.recordio.MXIndexedRecordIO(str(path.with_suffix(".idx")), str(path), "w")
    for number, image in enumerate(images):
        label = number if labels is None else labels[number]
        header = mx.recordio.IRHeader(0, label, 100 + number, 0)
        writer.write_idx(number, mx.recordio.pack(header, image))
    writer.close()
    return str(path)


def epochs(path, count=1, kind="ImageRecordIter", **options):
    """Returns each epoch's data, labels and pads."""
    options = {"batch_size": 1, "verbose": False, **options}
    iterator = getattr(mx.io, kind)(path_imgrec=path, **options)
    results = []
    for _ in range(count):
        batches = [(b.data[0].asnumpy(), b.label[0].asnumpy(), [b.pad]) for b in iterator]
        results.append([np.concatenate(parts) for parts in zip(*batches, strict=True)])
        iterator.reset()
    return results


def epochs_in(reference, path, count=1, **options):
    source = inspect.getsource(epochs) + "result = epochs(path, count, **options)"
    return reference(source, path=path, count=count, options={"preprocess_threads": 1, **options})
