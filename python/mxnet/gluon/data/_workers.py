"""Processes and threads that make batches ahead of the training loop and return them in order."""

from __future__ import annotations

import multiprocessing
import multiprocessing.connection
import os
import pickle
import queue
import random
import signal
import socket
import tempfile
import threading
import traceback
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from itertools import cycle, islice
from typing import IO, Any, Protocol

import numpy as np

from ... import autograd
from ... import ndarray as nd
from ... import random as mx_random
from ...base import MXNetError

MakeBatch = Callable[[Any], Any]
# A batch, or else the exception that prevented it.
_Outcome = tuple[Any, BaseException | None]

# Every batch on its way between processes is an open file, of which a process may have few.
MAX_PROCESS_PREFETCH = 128
_EXIT_GRACE_SECONDS = 1


class WorkerTimeoutError(multiprocessing.TimeoutError, TimeoutError):
    """A batch took too long. MXNet raises the first base class; most code expects the second."""


class Worker(Protocol):
    """Makes batches in the order in which they were asked for."""

    def ask(self, indices: Any) -> None:
        """Orders a batch, without waiting."""

    def answer(self, timeout: float) -> _Outcome | None:
        """Waits for the oldest batch on order. None means that the time ran out."""

    def stop(self, idle: bool) -> None:
        """Ends the worker; `idle` says that nothing is on order."""


class _ThreadWorker:
    def __init__(self, make_batch: MakeBatch) -> None:
        self._orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._outcomes: queue.SimpleQueue[_Outcome] = queue.SimpleQueue()
        self._stopped = False
        # A daemon, so that a data set which hangs cannot keep the program from ending.
        self._thread = threading.Thread(target=self._serve, args=(make_batch,), daemon=True)
        self._thread.start()

    def _serve(self, make_batch: MakeBatch) -> None:
        while True:
            indices = self._orders.get()
            if self._stopped:
                return
            try:
                self._outcomes.put((make_batch(indices), None))
            except BaseException as error:
                self._outcomes.put((None, error))

    def ask(self, indices: Any) -> None:
        self._orders.put(indices)

    def answer(self, timeout: float) -> _Outcome | None:
        try:
            return self._outcomes.get(timeout=timeout)
        except queue.Empty:
            return None

    def stop(self, idle: bool) -> None:
        self._stopped = True
        self._orders.put(None)
        # The garbage collector may call this on any thread.
        if threading.current_thread() is not self._thread:
            self._thread.join(_EXIT_GRACE_SECONDS)


def _anonymous_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("mxnet-batch"), "w+b")
    return tempfile.TemporaryFile()


def _send(channel: socket.socket, message: object) -> None:
    """Hands over a file in memory. Unlike a pipe, that never waits for the other side to read."""
    with _anonymous_file() as file:
        pickle.dump(message, file, pickle.HIGHEST_PROTOCOL)
        file.seek(0)
        socket.send_fds(channel, [b"."], [file.fileno()])


def _receive(channel: socket.socket) -> Any:
    _, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
    if not descriptors:
        raise ConnectionResetError
    with open(descriptors[0], "rb") as file:
        return pickle.load(file)


def _portable(error: Exception) -> Exception:
    """Returns `error` with its traceback as a note, in a form that survives pickling."""
    note = "In a DataLoader worker:\n" + "".join(traceback.format_exception(error)).rstrip()
    try:
        error = pickle.loads(pickle.dumps(error))
    except Exception:
        error = MXNetError(f"{type(error).__name__}: {error}")
    error.add_note(note)
    return error


class _ProcessWorker:
    def __init__(self, make_batch: MakeBatch, seed: np.random.SeedSequence) -> None:
        self._channel, far_end = socket.socketpair()
        # Forking shares the data set without copying it, and needs nothing to be picklable.
        self._process = multiprocessing.get_context("fork").Process(
            target=self._serve, args=(far_end, make_batch, seed), daemon=True
        )
        with far_end:
            self._process.start()

    def _serve(
        self, channel: socket.socket, make_batch: MakeBatch, seed: np.random.SeedSequence
    ) -> None:
        self._channel.close()  # Or the parent's death would go unnoticed.
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for_mxnet, for_numpy, for_python = (int(value) >> 1 for value in seed.generate_state(3))
        mx_random.seed(for_mxnet)
        np.random.seed(for_numpy)
        random.seed(for_python)

        with suppress(ConnectionError), autograd.pause():
            while True:
                indices = _receive(channel)
                try:
                    _send(channel, (make_batch(indices), None))
                except Exception as error:
                    _send(channel, (None, _portable(error)))

    def ask(self, indices: Any) -> None:
        with suppress(ConnectionError):  # A death is reported when its batch is due.
            _send(self._channel, indices)

    def answer(self, timeout: float) -> _Outcome | None:
        ready = multiprocessing.connection.wait([self._channel, self._process.sentinel], timeout)
        if not ready:
            return None
        if self._channel in ready:
            with suppress(ConnectionError):
                return _receive(self._channel)
        self._process.join(_EXIT_GRACE_SECONDS)
        return None, MXNetError(f"DataLoader worker {self._process.pid} {self._fate()}")

    def _fate(self) -> str:
        code = self._process.exitcode
        if code is None:
            return "stopped answering"
        if code >= 0:
            return f"exited with status {code} before its batch was done"
        hint = "; the system may have run out of memory" if code == -signal.SIGKILL else ""
        return f"was ended by signal {-code} ({signal.strsignal(-code)}){hint}"

    def stop(self, idle: bool) -> None:
        with self._channel, suppress(OSError):
            # Workers forked later hold copies of the socket, so closing it would not be enough.
            self._channel.shutdown(socket.SHUT_RDWR)
        if idle:
            self._process.join(_EXIT_GRACE_SECONDS)  # Lets it flush what it has printed.
        self._process.kill()
        self._process.join()


class Prefetcher:
    """One pass over `batches` of indices, of which `depth` are kept on order.

    Workers take batches in turn, so with one seed a batch always meets the same random numbers.
    They end with the pass, on an error, or when this object is dropped.
    """

    def __init__(
        self,
        make_batch: MakeBatch,
        batches: Iterable[Any],
        *,
        num_workers: int,
        threads: bool,
        depth: int,
        timeout: float,
    ) -> None:
        self._batches = iter(batches)
        self._timeout = timeout
        self._on_order: deque[Worker] = deque()
        workers: list[Worker] = []
        self.close = weakref.finalize(self, _stop_all, workers, self._on_order, os.getpid())
        if threads:
            workers.extend(_ThreadWorker(make_batch) for _ in range(num_workers))
        else:
            entropy = nd.random.randint(0, 2**31 - 1, shape=(4,)).asnumpy().tolist()
            seeds = np.random.SeedSequence(entropy).spawn(num_workers)
            workers.extend(_ProcessWorker(make_batch, seed) for seed in seeds)
            depth = min(depth, MAX_PROCESS_PREFETCH)
        self._turns = cycle(workers)
        self._order(depth)

    def _order(self, count: int) -> None:
        for indices in islice(self._batches, count):
            worker = next(self._turns)
            worker.ask(indices)
            self._on_order.append(worker)

    def __iter__(self) -> Generator[Any, None, None]:
        try:
            while True:
                self._order(1)
                if not self._on_order:
                    return
                yield self._collect()
        finally:
            self.close()

    def _collect(self) -> Any:
        outcome = self._on_order[0].answer(self._timeout)
        if outcome is None:
            raise WorkerTimeoutError(
                f"a DataLoader worker gave no batch within {self._timeout} seconds; "
                "if the data set is just slow, raise the loader's timeout"
            )
        self._on_order.popleft()
        batch, error = outcome
        if error is not None:
            raise error
        return batch


def _stop_all(workers: list[Worker], on_order: deque[Worker], owner: int) -> None:
    if os.getpid() == owner:  # A forked copy must leave its parent's workers alone.
        for worker in workers:
            worker.stop(idle=worker not in on_order)
