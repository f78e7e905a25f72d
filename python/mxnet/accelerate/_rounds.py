"""How a row of batches is shared among the ranks, one round at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice
from typing import Any, NamedTuple, TypeVar

from . import _nested

_Item = TypeVar("_Item")


class Round(NamedTuple):
    # A batch for each rank, in order. Only the last round may have none for the last ranks.
    batches: list[Any]
    # If the round was filled with repeats, the number of samples that come before them.
    real_samples: int | None = None


class Rows(NamedTuple):
    """How to count, cut and join the samples of one kind of batch."""

    length: Callable[[Any], int]
    take: Callable[[Any, int, int], Any]
    join: Callable[[Any, Any], Any]


def _length_of_data(batch: Any) -> int:
    length = _nested.count_rows(batch)
    return 1 if length is None else length


INDICES = Rows(len, lambda batch, start, stop: batch[start:stop], lambda a, b: [*a, *b])
DATA = Rows(_length_of_data, _nested.take_rows, _nested.join_rows)


def marking_last(items: Iterable[_Item]) -> Iterator[tuple[_Item, bool]]:
    """Reads one item ahead, to say of each whether it is the last."""
    remaining = iter(items)
    held = list(islice(remaining, 1))
    while held:
        (item,), held = held, list(islice(remaining, 1))
        yield item, not held


def dealt(batches: Iterable[Any], rows: Rows, ranks: int, even: bool) -> Iterator[Round]:
    """Gives batch i to rank i mod `ranks`. With `even`, the first batches fill the last round."""
    remaining = iter(batches)
    first: list[Any] = []
    while group := list(islice(remaining, ranks)):
        first = first or group[: ranks - 1]
        if even and len(group) < ranks:
            repeats = islice(cycle(first), ranks - len(group))
            yield Round([*group, *repeats], sum(map(rows.length, group)))
        else:
            yield Round(group)


def cut(
    batches: Iterable[Any], rows: Rows, ranks: int, even: bool, full_size: int | None = None
) -> Iterator[Round]:
    """Cuts each batch into a part for each rank.

    With `even`, the first samples fill the last batch: to `full_size`, or else until it divides.
    """
    first = None
    for batch, is_last in marking_last(batches):
        first = batch if first is None else first
        length = real = rows.length(batch)
        if length % ranks and not is_last:
            raise ValueError(f"split_batches cannot cut a batch of {length} into {ranks} parts")
        each = -(-(full_size or length) // ranks)
        while even and length < each * ranks:
            batch = rows.join(
                batch, rows.take(first, 0, min(each * ranks - length, rows.length(first)))
            )
            length = rows.length(batch)
        parts = [rows.take(batch, at, min(at + each, length)) for at in range(0, length, each or 1)]
        yield Round(parts, real if real < length else None)
