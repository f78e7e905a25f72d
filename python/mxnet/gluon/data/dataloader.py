"""The loader, which reads a data set in batches."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from multiprocessing.reduction import ForkingPickler  # noqa: F401  (GluonNLP takes it from here)
from typing import Any

from ..._modes import is_np_array, is_np_shape, np_array, np_shape
from ...context import cpu_pinned
from ._batching import _as_in_context, default_batchify_fn, make_batch
from ._pool_iterator import _MultiWorkerIter  # noqa: F401  (GluonCV takes it from here)
from ._workers import Prefetcher
from .sampler import BatchSampler, RandomSampler, SequentialSampler

__all__ = ["DataLoader", "default_batchify_fn", "default_mp_batchify_fn"]

# Any array can leave a worker, so workers need no function of their own.
default_mp_batchify_fn = default_batchify_fn


def _in_modes(shapes: bool, arrays: bool, make: Callable[[Any], Any], indices: Any) -> Any:
    with np_shape(shapes), np_array(arrays):
        return make(indices)


class DataLoader:
    """Iterates over `dataset` in batches, each made by `batchify_fn` from a list of samples.

    The order is sequential, shuffled or that of `sampler`, and `batch_size` and `last_batch` group
    it as in `BatchSampler`. Alternatively `batch_sampler` gives each batch's indices.

    With `num_workers`, that many processes are forked for each pass, and keep `prefetch` batches
    ready (by default two each, at most 128 in all). Batches come in order, through shared memory
    that is not part of /dev/shm, and their arrays are on ``cpu(0)``. Each process has its own
    streams in `mx.random`, `numpy.random` and `random`, all fixed by `mx.random.seed`.
    `thread_pool` uses threads instead, which share the program's streams. A worker's exception is
    raised when its batch is due, and so is an error if it dies or takes over `timeout` seconds.
    With `auto_reload`, workers start on a pass before it is asked for. They are in NumPy mode if
    the loader was made or is read in it.

    `pin_memory` puts batches in ``cpu_pinned(pin_device_id)``.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Any = None,
        last_batch: str | None = None,
        batch_sampler: Any = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float = 120,
        auto_reload: bool = False,
    ) -> None:
        if timeout <= 0:
            raise AssertionError(f"timeout must be positive, got {timeout}")
        if shuffle and sampler is not None:
            raise ValueError("shuffle and sampler both set the order; give only one")
        if batch_sampler is not None:
            if shuffle or any(given is not None for given in (batch_size, sampler, last_batch)):
                raise ValueError(
                    "batch_sampler replaces batch_size, shuffle, sampler and last_batch; "
                    "leave those out"
                )
        elif batch_size is None:
            raise ValueError("a DataLoader needs batch_size or batch_sampler")
        else:
            if sampler is None:
                sampler = (RandomSampler if shuffle else SequentialSampler)(len(dataset))
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")

        self._dataset = dataset
        self._batch_sampler = batch_sampler
        self._batchify_fn = default_batchify_fn if batchify_fn is None else batchify_fn
        self._num_workers = max(num_workers, 0)
        self._prefetch = 2 * self._num_workers if prefetch is None else max(int(prefetch), 0)
        self._pin_memory = pin_memory
        self._pin_device_id = pin_device_id
        self._thread_pool = thread_pool
        self._timeout = timeout
        self._modes = is_np_shape(), is_np_array()
        self.auto_reload = auto_reload
        self._next_pass: Iterable[Any] | None = None
        self._next_pass_owner = os.getpid()
        if auto_reload:
            self.refresh()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        if self._next_pass_owner != os.getpid():  # Its workers answer to the parent of this fork.
            self.clean()
        batches, self._next_pass = self._next_pass or self._start_pass(), None
        for batch in batches:
            if self._pin_memory:
                batch = _as_in_context(batch, cpu_pinned(self._pin_device_id))
            yield batch
        if self.auto_reload:
            self.refresh()

    def refresh(self) -> None:
        """Has the workers start on the next pass now, dropping any that they had prepared."""
        self.clean()
        if self._num_workers:
            self._next_pass, self._next_pass_owner = self._start_pass(), os.getpid()

    def clean(self) -> None:
        """Drops a pass that was started ahead of time, and ends its workers."""
        self._next_pass = None

    def _start_pass(self) -> Iterable[Any]:
        make = partial(make_batch, self._dataset, self._batchify_fn)
        if not self._num_workers:
            # Unlike map(), a generator does not take a data set's StopIteration for the end.
            return (make(indices) for indices in self._batch_sampler)
        shapes, arrays = self._modes
        return Prefetcher(
            partial(_in_modes, shapes or is_np_shape(), arrays or is_np_array(), make),
            self._batch_sampler,
            num_workers=self._num_workers,
            threads=self._thread_pool,
            depth=self._prefetch,
            timeout=self._timeout,
        )
