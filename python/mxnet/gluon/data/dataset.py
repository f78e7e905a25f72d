"""Data sets: sequences of samples, where a sample is one value or a tuple of fields."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from ... import _files, recordio
from ...base import MXNetError
from ...ndarray import NDArray
from .sampler import FilterSampler, Sampler

__all__ = ["ArrayDataset", "Dataset", "RecordFileDataset", "SimpleDataset"]


class Dataset:
    """The base of data sets. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def filter(self, fn: Callable[[Any], object]) -> Dataset:
        """Returns the samples for which `fn(sample)` is true. It is asked once, now."""
        return self.sample(FilterSampler(fn, self))

    def shard(self, num_shards: int, index: int) -> Dataset:
        """Returns part `index` of `num_shards` consecutive parts, the longer ones first."""
        if not 0 <= index < num_shards:
            raise AssertionError(f"there is no shard {index} among {num_shards} shards")
        size, longer = divmod(len(self), num_shards)
        start, stop = (part * size + min(part, longer) for part in (index, index + 1))
        return _Selection(self, range(start, stop))

    def take(self, count: int | None) -> Dataset:
        """Returns the first `count` samples, or all if there are fewer or `count` is None."""
        if count is not None and count < 0:
            raise ValueError(f"count must not be negative, got {count}")
        return _Selection(self, range(len(self))[:count])

    def sample(self, sampler: Sampler) -> Dataset:
        """Returns the samples that one pass of `sampler` picks, in its order."""
        if not isinstance(sampler, Sampler):
            raise TypeError(f"expected a Sampler, got a {type(sampler).__name__}")
        return _Selection(self, [index for index in sampler])  # noqa: C416  (needs no __len__)

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> Dataset:
        """Returns `fn` of each sample; the fields of a tuple are its separate arguments.

        It runs whenever a sample is read, or without `lazy` once for every sample, now.
        """
        mapped = _Mapped(self, fn)
        return mapped if lazy else SimpleDataset([mapped[index] for index in range(len(self))])

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> Dataset:
        """As `transform`, for the first field alone: the image, say, and not its label."""
        return self.transform(_OnFirstField(fn), lazy)


class SimpleDataset(Dataset):
    """Makes a data set of anything that has a length and takes an index."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx]

    def __len__(self) -> int:
        return len(self._data)


class ArrayDataset(Dataset):
    """Joins arrays, lists or data sets of one length: sample `i` holds item `i` of each."""

    def __init__(self, *args: Any) -> None:
        lengths = [len(column) for column in args]
        if len(set(lengths)) != 1:
            raise AssertionError(
                f"expected one or more arrays of one length, got lengths {lengths}"
            )
        self._length = lengths[0]
        # The items of an NDArray vector have shape (1,), which would batch as a column.
        self._data = [
            column.asnumpy() if isinstance(column, NDArray) and column.ndim == 1 else column
            for column in args
        ]

    def __getitem__(self, idx: Any) -> Any:
        fields = tuple(column[idx] for column in self._data)
        return fields if len(fields) > 1 else fields[0]

    def __len__(self) -> int:
        return self._length


class RecordFileDataset(Dataset):
    """The records of a RecordIO file, as bytes, in the order of the `.idx` file beside it.

    Any number of threads and forked processes may read it at once.
    """

    def __init__(self, filename: _files.AnyPath) -> None:
        self.filename = _files.path_text(filename)
        self.idx_file = os.path.splitext(self.filename)[0] + ".idx"
        self._record = recordio.MXIndexedRecordIO(self.idx_file, self.filename, "r")

    def __getitem__(self, idx: Any) -> Any:
        try:
            return self._record.read_idx(self._record.keys[idx])
        except MXNetError as error:
            raise self._damaged(idx, str(error)) from None

    def __len__(self) -> int:
        return len(self._record.keys)

    def _damaged(self, idx: int, cause: str) -> MXNetError:
        file, key = _files.shown(self.filename), self._record.keys[idx]
        reason = cause.removeprefix(f"{file}: ")
        return MXNetError(f"{file}: sample {idx % len(self)} (key {key}): {reason}")


class _Selection(Dataset):
    """Some samples of another data set."""

    def __init__(self, source: Dataset, indices: Sequence[Any]) -> None:
        self._source = source
        self._indices = indices

    def __getitem__(self, idx: Any) -> Any:
        if isinstance(idx, slice):
            return _Selection(self._source, self._indices[idx])
        return self._source[self._indices[idx]]

    def __len__(self) -> int:
        return len(self._indices)


class _Mapped(Dataset):
    """A function of each sample of another data set."""

    def __init__(self, source: Dataset, fn: Callable[..., Any]) -> None:
        self._data = source
        self._fn = fn

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx]
        return self._fn(*sample) if isinstance(sample, tuple) else self._fn(sample)

    def __len__(self) -> int:
        return len(self._data)


class _OnFirstField:
    """A class and not a closure, so that a transformed data set can be pickled."""

    def __init__(self, fn: Callable[[Any], Any]) -> None:
        self.fn = fn

    def __call__(self, first: Any, *others: Any) -> Any:
        return (self.fn(first), *others) if others else self.fn(first)


class _DownloadedDataset(Dataset):
    """Samples and labels that a subclass's `_get_data` reads from files under `_root`.

    Other projects derive from this class, so its name and attributes are fixed.
    """

    def __init__(self, root: _files.AnyPath, transform: Callable[..., Any] | None) -> None:
        self._root = os.path.expanduser(_files.path_text(root))
        self._transform = transform
        self._data: Any = None
        self._label: Any = None
        self._get_data()

    def _get_data(self) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define _get_data")

    def __getitem__(self, idx: Any) -> Any:
        sample = self._data[idx], self._label[idx]
        return sample if self._transform is None else self._transform(*sample)

    def __len__(self) -> int:
        return len(self._label)
