"""What the processes of a job, its ranks, do together. A process by itself is a job of one.

Every rank must make the same calls in the same order; if they differ, all get an error. Calls on
arrays return at once, as operators do, so their errors are raised by reading the results. Nothing
is recorded for autograd. `names` are what errors call the arrays.
"""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from typing import Any

from . import _core
from .ndarray import NDArray
from .ndarray._arguments import listed

__all__ = [
    "all_gather",
    "all_gather_object",
    "all_gather_shards",
    "all_reduce",
    "barrier",
    "broadcast",
    "broadcast_object",
    "local_rank",
    "local_size",
    "rank",
    "reduce_scatter",
    "size",
]

_collectives = _core.collectives

Arrays = NDArray | Sequence[NDArray]


def rank() -> int:
    """This process's number, from 0."""
    return _collectives.world()[0]


def size() -> int:
    """The number of ranks."""
    return _collectives.world()[1]


def local_rank() -> int:
    """This process's number among the ranks on its machine."""
    return _collectives.world()[2]


def local_size() -> int:
    """The number of ranks on this machine."""
    return _collectives.world()[3]


def barrier() -> None:
    """Returns once every rank has called it, and the earlier collectives are done."""
    _collectives.barrier("a barrier")


def all_reduce(
    arrays: Arrays, op: str = "sum", out: Arrays | None = None, names: Sequence[str] = ()
) -> None:
    """Replaces each array, or its `out`, with the 'sum', 'max' or 'min' over the ranks.

    Those that will be ready first should come first, so that they travel while the rest are made.
    """
    if op not in _collectives.Reduction.__members__:
        raise ValueError(f"op is {op!r}; expected 'sum', 'max' or 'min'")
    targets = listed(arrays if out is None else out)
    _collectives.all_reduce(listed(arrays), targets, _collectives.Reduction[op], names)


def broadcast(arrays: Arrays, root: int = 0, names: Sequence[str] = ()) -> None:
    """Overwrites the arrays with those of the rank `root`."""
    _collectives.broadcast(listed(arrays), root, names)


def all_gather(array: NDArray) -> list[NDArray]:
    """Returns each rank's array. All have one shape and dtype."""
    return _collectives.all_gather_each(array)


def reduce_scatter(arrays: Arrays, shard: NDArray, names: Sequence[str] = ()) -> None:
    """Sums the arrays over the ranks, and writes this rank's part of the sum to `shard`.

    The arrays count as laid end to end, and padded with zeros to a `shard` for each rank. Their
    dtypes may differ from its.
    """
    _collectives.reduce_scatter(listed(arrays), shard, names)


def all_gather_shards(shard: NDArray, out: Arrays, names: Sequence[str] = ()) -> None:
    """Fills the arrays `out` from the ranks' shards, laid out as in `reduce_scatter`."""
    _collectives.all_gather(shard, listed(out), names)


def all_gather_object(value: Any, purpose: str = "all_gather_object") -> list[Any]:
    """Waits, and returns a copy of each rank's value. Errors call this step `purpose`."""
    return [
        pickle.loads(pickled)
        for pickled in _collectives.all_gather_bytes(pickle.dumps(value), purpose)
    ]


def broadcast_object(value: Any, root: int = 0, purpose: str = "broadcast_object") -> Any:
    """Waits, and returns a copy of the value of the rank `root`."""
    if not 0 <= root < size():
        raise ValueError(f"root is {root}; expected 0 to {size() - 1}")
    return all_gather_object(value if rank() == root else None, f"{purpose} from rank {root}")[root]
