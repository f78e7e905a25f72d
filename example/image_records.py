"""Batches of labelled images from a RecordIO file, on disk or in S3."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

import mxnet as mx
from common import Job, TrainingError
from mxnet.ndarray import NDArray

MOST_CLASSES = 1_000_000


class ImageRecords:
    """A file that `mxweave im2rec` wrote. It is read once now, to count its images and classes."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.count = self.classes = 0
        with closing(mx.recordio.MXRecordIO(path, "r")) as file:
            for record in iter(file.read, None):
                self.classes = max(self.classes, self._label_of(record) + 1)
                self.count += 1
        if not self.count:
            raise TrainingError(f"{path} holds no images")

    def _label_of(self, record: bytes) -> int:
        where = f"{self.path}: record {self.count}"
        try:
            header, _ = mx.recordio.unpack(record)
        except (ValueError, struct.error) as error:
            raise TrainingError(f"{where} is not an image's: {error}") from None
        if header.flag > 1:
            raise TrainingError(f"{where} has {header.flag} labels; a classifier takes one")
        label = float(header.label[0] if header.flag else header.label)
        if not (label.is_integer() and 0 <= label < MOST_CLASSES):
            raise TrainingError(f"{where} has the label {label:g}; classes are numbered from 0")
        return int(label)

    def read(self, batch_size: int, size: int, **options: Any) -> mx.io.DataIter:
        """Returns an iterator of square images, from 0 to 1, whose shorter side was made `size`."""
        return mx.io.ImageRecordIter(
            path_imgrec=self.path,
            data_shape=(3, size, size),
            batch_size=batch_size,
            resize=size,
            scale=1 / 255,
            **options,
        )

    def test_batches(
        self, batch_size: int, size: int, limit: int | None
    ) -> Iterator[tuple[NDArray, NDArray]]:
        """Yields the middle of each of the first `limit` images once, with the labels."""
        total = min(limit or self.count, self.count)
        starts = range(0, total, batch_size)
        batches = islice(self.read(batch_size, size, round_batch=False), len(starts))
        for start, batch in zip(starts, batches, strict=True):
            yield batch.data[0][: total - start], batch.label[0][: total - start]


class RecordBatches(mx.io.ResizeIter):
    """Shuffled batches of random crops. An epoch is the whole batches that `limit` images fill."""

    def __init__(
        self,
        records: ImageRecords,
        batch_size: int,
        size: int,
        limit: int | None,
        seed: int,
        job: Job,
    ) -> None:
        count = min(limit or records.count, records.count)
        batch_size = min(batch_size, job.size * len(job.part(range(count))))
        self.images = count
        self.steps = count // batch_size
        source = records.read(
            job.share_of(batch_size),
            size,
            shuffle=True,
            rand_crop=True,
            seed=seed,
            num_parts=job.size,
            part_index=job.rank,
        )
        # An epoch goes on where the last one stopped, so that no image is always left out.
        super().__init__(source, self.steps, reset_internal=False)
