"""Iterators that pass on the batches of other iterators."""

from __future__ import annotations

import os
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from ._protocol import DataBatch, DataDesc, DataIter, as_descs

_Renames = Sequence[Mapping[str, str]] | None


def _next_or_none(batches: Any) -> DataBatch | None:
    try:
        return batches.next()
    except StopIteration:
        return None


class _Relay(DataIter):
    """An iterator whose `iter_next` leaves a whole batch in `current_batch`."""

    current_batch: Any = None

    def next(self) -> DataBatch:
        """The next batch. Raises `StopIteration` at the end of the epoch."""
        if not self.iter_next():
            raise StopIteration
        return self.current_batch

    def getdata(self) -> Any:
        """The current batch's data arrays."""
        return self.current_batch.data

    def getlabel(self) -> Any:
        """The current batch's label arrays."""
        return self.current_batch.label

    def getindex(self) -> Any:
        """What identifies the current batch's examples, or None."""
        return self.current_batch.index

    def getpad(self) -> Any:
        """How many examples of the current batch only fill it."""
        return self.current_batch.pad


class ResizeIter(_Relay):
    """Makes epochs of `size` batches from `data_iter`, which starts over when it runs out.

    Without `reset_internal`, an epoch goes on from where the last one stopped.
    """

    def __init__(self, data_iter: Any, size: int, reset_internal: bool = True) -> None:
        super().__init__(data_iter.batch_size)
        self.data_iter = data_iter
        self.size = size
        self.reset_internal = reset_internal
        self.cur = 0
        self.provide_data = data_iter.provide_data
        self.provide_label = data_iter.provide_label
        if hasattr(data_iter, "default_bucket_key"):
            self.default_bucket_key = data_iter.default_bucket_key

    def reset(self) -> None:
        """Starts the next epoch."""
        self.cur = 0
        if self.reset_internal:
            self.data_iter.reset()

    def iter_next(self) -> bool:
        """Moves to the next batch, and tells whether there is one."""
        if self.cur == self.size:
            return False
        batch = _next_or_none(self.data_iter)
        if batch is None:
            self.data_iter.reset()
            batch = _next_or_none(self.data_iter)
        if batch is None:
            raise ValueError("the iterator to resize has no batches")
        self.current_batch = batch
        self.cur += 1
        return True


class PrefetchingIter(_Relay):
    """Reads one batch ahead from each of `iters`, on threads, and joins their arrays in one batch.

    `rename_data` and `rename_label` have a dict from old names to new ones for each iterator.
    An error in an iterator is raised when its batch is due.
    """

    _pending: list[Future[DataBatch | None]]

    def __init__(
        self, iters: Any, rename_data: _Renames = None, rename_label: _Renames = None
    ) -> None:
        self.iters = iters if isinstance(iters, list) else [iters]
        self.n_iter = len(self.iters)
        if not self.iters:
            raise AssertionError("there is no iterator to read from")
        self.rename_data = rename_data
        self.rename_label = rename_label
        first = self.provide_data[0]
        super().__init__(first.shape[max(DataDesc.get_batch_axis(first.layout), 0)])
        # Its threads hold no reference to this object, and end when it is collected.
        self._readers = ThreadPoolExecutor(self.n_iter, "prefetch")
        self._read_ahead()
        _prefetching.add(self)

    def _adopt(self) -> None:
        """Replaces the threads, which a forked child lacks."""
        self._readers = ThreadPoolExecutor(self.n_iter, "prefetch")
        if not all(future.done() for future in self._pending):
            self._pending = [Future()]
            message = "the process was forked while a batch was being read; call reset()"
            self._pending[0].set_exception(RuntimeError(message))

    def _read_ahead(self) -> None:
        self._pending = [self._readers.submit(_next_or_none, source) for source in self.iters]

    def _joined(self, sources: Sequence[Any], kind: str, renames: _Renames) -> list[DataDesc]:
        """The descriptions in the attribute `kind` of each source, or else of its iterator."""
        joined = []
        for index, (source, fallback) in enumerate(zip(sources, self.iters, strict=True)):
            names = renames[index] if renames else {}
            joined += [
                DataDesc(names.get(desc.name, desc.name), desc.shape, desc.dtype, desc.layout)
                for desc in as_descs(getattr(source, kind, None) or getattr(fallback, kind))
            ]
        return joined

    @property
    def provide_data(self) -> list[DataDesc]:
        """A description of each data array of a batch."""
        return self._joined(self.iters, "provide_data", self.rename_data)

    @property
    def provide_label(self) -> list[DataDesc]:
        """A description of each label array of a batch."""
        return self._joined(self.iters, "provide_label", self.rename_label)

    def reset(self) -> None:
        """Starts the next epoch of every iterator."""
        wait(self._pending)
        for source in self.iters:
            source.reset()
        self._read_ahead()

    def iter_next(self) -> bool:
        """Moves to the next batch, and tells whether there is one."""
        batches = [batch for future in self._pending if (batch := future.result()) is not None]
        if not batches:
            return False
        if len(batches) != self.n_iter:
            raise AssertionError("the iterators differ in their numbers of batches")
        first = batches[0]
        if any(batch.pad != first.pad for batch in batches):
            pads = [batch.pad for batch in batches]
            raise AssertionError(f"the iterators pad a batch by different amounts: {pads}")
        self.current_batch = DataBatch(
            [array for batch in batches for array in batch.data],
            [array for batch in batches for array in batch.label or ()],
            first.pad,
            first.index,
            getattr(first, "bucket_key", None),
            self._joined(batches, "provide_data", self.rename_data),
            self._joined(batches, "provide_label", self.rename_label),
        )
        self._read_ahead()
        return True


_prefetching: weakref.WeakSet[PrefetchingIter] = weakref.WeakSet()


def _finish_reading() -> None:
    # Not for ever: an iterator may be waiting for the very process that is about to start.
    wait([future for batches in _prefetching for future in batches._pending], timeout=1)


def _adopt_all() -> None:
    for batches in _prefetching:
        batches._adopt()


os.register_at_fork(before=_finish_reading, after_in_child=_adopt_all)
