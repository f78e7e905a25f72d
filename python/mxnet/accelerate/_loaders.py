"""Prepared loaders, which give each rank its share of every pass over the data."""

from __future__ import annotations

import contextlib
import copy
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from numbers import Integral
from typing import Any

from .. import distributed as dist
from ..context import Context
from ..gluon.data import BatchSampler, DataLoader
from ..ndarray import NDArray
from . import _generators, _rounds
from ._generators import SharedDraws
from ._nested import map_leaves

# How many indices rank 0 sends at once. A sampler may be endless.
_INDICES_AT_ONCE = 1 << 20


@dataclass(eq=False)
class Position:
    """What is known of the batch that a loader gave last."""

    batch_size: int | None
    is_last: bool = False
    real_samples: int | None = None


@dataclass(frozen=True)
class Sharing:
    """An Accelerator's choices for its loaders."""

    split_batches: bool
    even_batches: bool
    device: Context | None
    # The passes under way. The last is that of the innermost loop.
    passes: list[Position] = field(default_factory=list)


@dataclass
class _Order:
    """What fixes the order of a loader's latest pass. Loaders that skip batches share it."""

    start: _generators.States | None = None
    carried_in: list[Any] = field(default_factory=list)
    is_restored: bool = False


class PreparedLoader:
    """This rank's batches of an iterable, all of which every rank reads.

    All ranks must begin each pass together.
    """

    batch_size: int | None = None  # On one rank, if it is known.

    def __init__(self, source: Any, sharing: Sharing) -> None:
        self._source = source
        self._sharing = sharing
        self._skipped = 0
        self._order = _Order()

    @property
    def total_batch_size(self) -> int | None:
        """The samples that all ranks get in a round, if that is known."""
        return self.batch_size and self.batch_size * dist.size()

    def __len__(self) -> int:
        return max(self._count() - self._skipped, 0)

    def __iter__(self) -> Iterator[Any]:
        order, passes, device = self._order, self._sharing.passes, self._sharing.device
        # Skipping is only of use in the order that the interrupted pass had.
        draws = SharedDraws(order.start if order.is_restored and self._skipped else None)
        order.start, order.is_restored = draws.start, False
        position = Position(self.batch_size)
        try:
            for batch, position.real_samples, position.is_last in self._batches(draws):
                passes[:] = [*(other for other in passes if other is not position), position]
                yield batch if device is None else _placed(batch, device)
        finally:
            passes[:] = [other for other in passes if other is not position]

    def state_dict(self) -> dict[str, Any]:
        """What fixes the order of the latest pass, as plain data."""
        return {"start": self._order.start}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Takes a `state_dict`, so that `skip_first_batches` goes on in that pass's order."""
        self._order.start, self._order.is_restored = state["start"], True

    def _count(self) -> int:
        return self._rounds_in(len(self._source))

    def _rounds_in(self, batches: int) -> int:
        if self._sharing.split_batches:
            return batches
        return len(range(0 if self._sharing.even_batches else dist.rank(), batches, dist.size()))

    def _share(self, batches: Iterable[Any], rows: _rounds.Rows) -> Iterator[_rounds.Round]:
        if dist.size() == 1:
            return (_rounds.Round([batch]) for batch in batches)
        share = _rounds.cut if self._sharing.split_batches else _rounds.dealt
        return share(batches, rows, dist.size(), self._sharing.even_batches)

    def _own(self, rounds: Iterable[_rounds.Round]) -> Iterator[tuple[Any, int | None, bool]]:
        """Yields this rank's batches, with their round's real samples and whether it is last."""
        rank = dist.rank()
        own = islice((one for one in rounds if rank < len(one.batches)), self._skipped, None)
        for one, is_last in _rounds.marking_last(own):
            yield one.batches[rank], one.real_samples, is_last

    def _batches(self, draws: SharedDraws) -> Iterator[tuple[Any, int | None, bool]]:
        return self._own(self._share(_read(self._source, draws), _rounds.DATA))


class PreparedDataLoader(PreparedLoader):
    """This rank's batches of a `DataLoader`. The others' samples are never read."""

    def __init__(self, source: DataLoader, sharing: Sharing) -> None:
        super().__init__(source, sharing)
        if source.auto_reload:
            warnings.warn(
                "the ranks begin each pass together, so a prepared loader has no auto_reload",
                stacklevel=4,
            )
            source.clean()
        sampler = self._sampler = source._batch_sampler
        if type(sampler).__iter__ is BatchSampler.__iter__:
            # A round is one large batch, so `last_batch` decides about the last round.
            size, ranks = sampler._batch_size, dist.size()
            if sharing.split_batches and size % ranks:
                raise ValueError(f"split_batches cannot cut batches of {size} into {ranks} parts")
            self.batch_size = size // ranks if sharing.split_batches else size
            self._sampler = copy.copy(sampler)
            self._sampler._batch_size = self.total_batch_size
            self._sampler._carried = []

    def state_dict(self) -> dict[str, Any]:
        state = super().state_dict()
        if self.batch_size:
            state["carried_in"] = [int(index) for index in self._order.carried_in]
            state["carried"] = [int(index) for index in self._sampler._carried]
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        if self.batch_size:
            self._order.carried_in = state.get("carried_in", [])
            self._sampler._carried = state.get("carried", [])

    def _count(self) -> int:
        if not self.batch_size:
            return self._rounds_in(len(self._sampler))
        if self._sharing.even_batches or self._sampler._last_batch != "keep":
            return len(self._sampler)
        samples = len(self._sampler._sampler)
        return len(range(dist.rank() * self.batch_size, samples, self._sampler._batch_size))

    def _share(self, batches: Iterable[Any], rows: _rounds.Rows) -> Iterator[_rounds.Round]:
        if not self.batch_size or dist.size() == 1:
            return super()._share(batches, rows)
        even = self._sharing.even_batches
        return _rounds.cut(batches, rows, dist.size(), even, self.total_batch_size)

    def _batches(self, draws: SharedDraws) -> Iterator[tuple[Any, int | None, bool]]:
        if self.batch_size:
            if draws.is_replay:
                self._sampler._carried = self._order.carried_in
            self._order.carried_in = list(self._sampler._carried)
        plan = self._own(self._share(_agreed(self._sampler, draws), _rounds.INDICES))
        first = list(islice(plan, 1))  # The order is drawn before the workers' seeds.
        on_order: deque[tuple[int | None, bool]] = deque()

        def indices() -> Iterator[Any]:
            for batch, real_samples, is_last in chain(first, plan):
                on_order.append((real_samples, is_last))
                yield batch

        loader = copy.copy(self._source)
        loader._batch_sampler, loader.auto_reload = indices(), False
        # The interrupted pass had drawn its workers' seeds by the time that it was saved.
        with _generators.left_as_they_are() if draws.is_replay else contextlib.nullcontext():
            loader.refresh()
        for batch in loader:
            yield batch, *on_order.popleft()


def skip_first_batches(dataloader: PreparedLoader, num_batches: int = 0) -> PreparedLoader:
    """Returns a loader that leaves out this rank's first batches, on every pass.

    After `load_state`, its first pass has the order of the pass that was saved.
    """
    if not isinstance(dataloader, PreparedLoader):
        raise TypeError(f"expected a loader from prepare, got a {type(dataloader).__name__}")
    if not isinstance(num_batches, Integral) or num_batches < 0:
        raise ValueError(f"the number of batches to skip must be 0 or more, got {num_batches!r}")
    shorter = copy.copy(dataloader)
    shorter._skipped += int(num_batches)
    return shorter


def _read(source: Iterable[Any], draws: SharedDraws) -> Iterator[Any]:
    remaining = None
    while True:
        with draws.drawing():
            remaining = iter(source) if remaining is None else remaining
            read = list(islice(remaining, 1))
        if not read:
            return
        yield read[0]


def _agreed(sampler: Iterable[Any], draws: SharedDraws) -> Iterator[Any]:
    """Yields rank 0's batches of indices, since a sampler may have a generator of its own."""
    remaining, has_more = None, True
    while has_more:
        batches, room = [], _INDICES_AT_ONCE
        with draws.drawing():
            remaining = iter(sampler) if remaining is None else remaining
            for batch in remaining:
                batches.append(list(batch))
                if (room := room - len(batches[-1]) - 1) <= 0:
                    break
        has_more = room <= 0
        if dist.size() > 1:
            batches, has_more = dist.broadcast_object((batches, has_more), 0, "a loader's order")
        yield from batches


def _placed(batch: Any, device: Context) -> Any:
    return map_leaves(lambda x: x.as_in_context(device) if isinstance(x, NDArray) else x, batch)
