"""Samplers, which say in what order a data set's samples are visited."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

__all__ = ["BatchSampler", "FilterSampler", "RandomSampler", "Sampler", "SequentialSampler"]


class Sampler:
    """The base of samplers. A subclass defines `__iter__`, which yields indices, and `__len__`."""

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")


class SequentialSampler(Sampler):
    """Counts through `length` indices from `start`."""

    def __init__(self, length: int, start: int = 0) -> None:
        self._length = length
        self._start = start

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._start, self._start + self._length))

    def __len__(self) -> int:
        return self._length


class RandomSampler(Sampler):
    """Yields the indices below `length` in a new order each time, drawn from `numpy.random`."""

    def __init__(self, length: int) -> None:
        self._length = length

    def __iter__(self) -> Iterator[int]:
        return iter(np.random.permutation(self._length).tolist())

    def __len__(self) -> int:
        return self._length


class FilterSampler(Sampler):
    """Yields the indices of the samples of `dataset` for which `fn(sample)` is true."""

    def __init__(self, fn: Callable[[Any], object], dataset: Any) -> None:
        self._indices = [index for index in range(len(dataset)) if fn(dataset[index])]

    def __iter__(self) -> Iterator[int]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)


class BatchSampler(Sampler):
    """Groups the indices from `sampler` into lists of `batch_size`.

    `last_batch` decides about indices left over at the end: 'keep' yields them as a short batch,
    'discard' drops them, and 'rollover' puts them first in the next pass.
    """

    def __init__(self, sampler: Any, batch_size: int, last_batch: str = "keep") -> None:
        if not isinstance(batch_size, int | np.integer) or batch_size < 1:
            raise ValueError(f"batch_size must be a positive integer, got {batch_size!r}")
        if last_batch not in ("keep", "discard", "rollover"):
            raise ValueError(
                f"last_batch must be 'keep', 'discard' or 'rollover', got {last_batch!r}"
            )
        self._sampler = sampler
        self._batch_size = batch_size
        self._last_batch = last_batch
        self._carried: list[Any] = []

    def __iter__(self) -> Iterator[list[Any]]:
        pending, self._carried = self._carried, []
        for index in self._sampler:
            pending.append(index)
            if len(pending) == self._batch_size:
                yield pending
                pending = []
        if self._last_batch == "rollover":
            self._carried = pending
        elif self._last_batch == "keep" and pending:
            yield pending

    def __len__(self) -> int:
        full, left_over = divmod(len(self._carried) + len(self._sampler), self._batch_size)
        return full + (self._last_batch == "keep" and left_over > 0)
