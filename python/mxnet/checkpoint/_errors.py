"""Errors that name their file, and that reach every rank."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

from .. import distributed
from .._files import shown
from ..base import MXNetError

T = TypeVar("T")


class CheckpointError(MXNetError):
    """A checkpoint could not be saved or read. The message names the file or the array."""


@contextlib.contextmanager
def blaming(path: str) -> Iterator[None]:
    """Turns a failure of the file system into an error that names `path`."""
    try:
        yield
    except OSError as error:
        raise CheckpointError(f"{shown(path)}: {error.strerror or error}") from error


def together(purpose: str, work: Callable[[], T]) -> list[T]:
    """Returns each rank's result of `work`. If any rank fails, all raise the first one's error."""
    result = failure = message = None
    try:
        result = work()
    except Exception as error:
        failure = error
        is_ours = isinstance(error, CheckpointError)
        message = str(error) if is_ours else f"{type(error).__name__}: {error}"
    outcomes = distributed.all_gather_object((message, result), purpose)
    for rank, (message, _) in enumerate(outcomes):
        if message is not None:
            place = f" on rank {rank}" if len(outcomes) > 1 else ""
            raise CheckpointError(f"{purpose} failed{place}: {message}") from failure
    return [result for _, result in outcomes]


def on_first_rank(purpose: str, work: Callable[[], T]) -> T:
    """As `together`, for work that rank 0 does for all."""
    results = together(purpose, lambda: [work()] if distributed.rank() == 0 else [])
    return results[0][0]
