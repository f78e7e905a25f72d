"""Batches from a `multiprocessing` pool, for the loaders that other projects build on MXNet's."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from typing import Any

from ...context import cpu_pinned
from ._batching import _as_in_context
from ._workers import WorkerTimeoutError


class _MultiWorkerIter:
    """Yields ``worker_fn(indices, batchify_fn, dataset)`` for each batch of `batch_sampler`.

    Without a `dataset` the pool's processes hold their own, and `worker_fn` returns a pickle.
    GluonCV derives from this class, so its name and attributes are fixed.
    """

    def __init__(
        self,
        worker_pool: Any,
        batchify_fn: Callable[[list[Any]], Any],
        batch_sampler: Any,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        worker_fn: Callable[..., Any] | None = None,
        prefetch: int = 0,
        dataset: Any = None,
        data_loader: Any = None,
        timeout: float = 120,
    ) -> None:
        if worker_fn is None:
            raise TypeError("a pool's iterator needs the worker_fn that makes its batches")
        self._worker_pool = worker_pool
        self._batchify_fn = batchify_fn
        self._batch_sampler = batch_sampler
        self._pin_memory = pin_memory
        self._pin_device_id = pin_device_id
        self._worker_fn = worker_fn
        self._dataset = dataset
        self._data_loader = data_loader  # Its pool would end if it were collected.
        self._timeout = timeout
        self._iter = iter(batch_sampler)
        self._data_buffer: dict[int, Any] = {}  # The results to come, by the batch's number.
        self._sent_idx = self._rcvd_idx = 0
        for _ in range(prefetch):
            self._push_next()

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> _MultiWorkerIter:
        return self

    def _push_next(self) -> None:
        if (indices := next(self._iter, None)) is not None:
            order = indices, self._batchify_fn, self._dataset
            self._data_buffer[self._sent_idx] = self._worker_pool.apply_async(
                self._worker_fn, order
            )
            self._sent_idx += 1

    def __next__(self) -> Any:
        self._push_next()
        if not self._data_buffer:
            raise StopIteration
        due = self._data_buffer.pop(self._rcvd_idx)
        self._rcvd_idx += 1
        due.wait(self._timeout)
        if not due.ready():
            raise WorkerTimeoutError(f"the pool gave no batch within {self._timeout} seconds")
        batch = pickle.loads(due.get()) if self._dataset is None else due.get()
        return _as_in_context(batch, cpu_pinned(self._pin_device_id)) if self._pin_memory else batch

    next = __next__
