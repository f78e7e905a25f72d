"""The part of an Accelerator that concerns the processes of a job, and not training."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .. import distributed as dist
from . import _gathering


class Processes:
    """Every rank must call a method that involves the others."""

    _is_triggered = False

    @property
    def num_processes(self) -> int:
        """The number of ranks."""
        return dist.size()

    @property
    def process_index(self) -> int:
        """This process's rank."""
        return dist.rank()

    @property
    def local_process_index(self) -> int:
        """This process's number among those on its machine."""
        return dist.local_rank()

    @property
    def is_main_process(self) -> bool:
        """Whether this is rank 0."""
        return dist.rank() == 0

    @property
    def is_local_main_process(self) -> bool:
        """Whether this is the first process on its machine."""
        return dist.local_rank() == 0

    @property
    def is_last_process(self) -> bool:
        """Whether this is the highest rank."""
        return dist.rank() == dist.size() - 1

    def print(self, *args: Any, **kwargs: Any) -> None:
        """Prints on the main process. The launcher shows every machine's output in one place."""
        if self.is_main_process:
            print(*args, **kwargs)

    def wait_for_everyone(self) -> None:
        """Returns once every rank has called it."""
        dist.barrier()

    def main_process_first(self) -> AbstractContextManager[None]:
        """A context that the other ranks enter only once rank 0 has left it."""
        return _first(self.is_main_process)

    def local_main_process_first(self) -> AbstractContextManager[None]:
        """As `main_process_first`, for the first process of each machine."""
        return _first(self.is_local_main_process)

    @contextmanager
    def split_between_processes(self, inputs: Any, apply_padding: bool = False) -> Iterator[Any]:
        """Gives this rank's run of a list, tuple or array, or of each value in a dict of those.

        The first ranks get one more than the others, which `apply_padding` gives the last item.
        """
        yield _gathering.own_share(inputs, apply_padding)

    def gather(self, tensor: Any) -> Any:
        """Joins the ranks' arrays, which have one shape, along axis 0. It does not wait.

        They may be inside tuples, lists and dicts.
        """
        return _gathering.gather(tensor)

    def reduce(self, tensor: Any, reduction: str = "sum", scale: float = 1.0) -> Any:
        """Returns `scale` times the ranks' 'sum', 'mean', 'max' or 'min' of arrays, as `gather`."""
        return _gathering.reduce(tensor, reduction, scale)

    def pad_across_processes(
        self, tensor: Any, dim: int = 0, pad_index: float = 0, pad_first: bool = False
    ) -> Any:
        """Pads the arrays that have the axis `dim` to the ranks' largest size along it."""
        return _gathering.pad_across_processes(tensor, dim, pad_index, pad_first)

    def set_trigger(self) -> None:
        """Sets this rank's flag, for `check_trigger`."""
        self._is_triggered = True

    def check_trigger(self) -> bool:
        """Waits, says whether any rank has set its flag, and clears the flags."""
        own, self._is_triggered = self._is_triggered, False
        return any(dist.all_gather_object(own, "check_trigger"))


@contextmanager
def _first(goes_first: bool) -> Iterator[None]:
    if not goes_first:
        dist.barrier()
    yield
    if goes_first:
        dist.barrier()
