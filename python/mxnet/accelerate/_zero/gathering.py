"""Stage 3: whole weights that exist only while a block needs them.

A block's call is a `_Visit`. Whatever asks for a parameter during it has its bucket gathered, and
held until the call ends. The backward pass holds the same buckets for that call's part of the tape.
The arrays are the same ones throughout; only their memory comes and goes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from ... import _core, autograd
from ... import ndarray as nd
from ...gluon._nesting import map_arrays
from ...ndarray import NDArray
from .options import Options
from .slots import Bucket, Slot

_regions = _core.regions

_ADVICE = (
    "is split among the ranks by ZeRO stage 3, so it is whole only during a call of a block that "
    "asks for it, and where every rank is inside `with accelerator.gathered_parameters():`"
)


class _Route:
    """Guesses the next bucket from what followed the present one last time."""

    def __init__(self) -> None:
        self.successors: dict[Bucket, Bucket] = {}
        self.last: Bucket | None = None

    def visit(self, bucket: Bucket) -> Bucket | None:
        if self.last is not None and self.last is not bucket:
            self.successors[self.last] = bucket
        self.last = bucket
        return self.successors.get(bucket)


class _Visit:
    """The buckets of one call. The tape calls `enter` and `leave`."""

    def __init__(self, gatherer: Gatherer, is_unit: bool) -> None:
        self.gatherer, self.is_unit = gatherer, is_unit
        self.buckets: list[Bucket] = []

    def enter(self) -> None:
        for bucket in reversed(self.buckets):
            self.gatherer.hold(bucket, self.gatherer.backward_route)

    def leave(self) -> None:
        for bucket in self.buckets:
            self.gatherer.release(bucket)


class Gatherer:
    """Gathers and frees buckets. All ranks must ask for the same ones, in the same order."""

    def __init__(self, options: Options) -> None:
        self.forward_route, self.backward_route = _Route(), _Route()
        self.is_in_backward = False
        self.is_all_whole = False
        self._options = options
        self._buckets: list[Bucket] = []
        self._holds: Counter[Bucket] = Counter()
        self._spare: list[Bucket] = []  # Present but not held: fetched ahead, or just used.
        self._new: list[Bucket] = []  # Held for what was recorded before they were split.
        self._visits: list[_Visit] = []
        self._turn = nd.empty(1)

    def add(self, buckets: list[Bucket]) -> None:
        """Takes buckets in the order in which a network declares them. `tidy` frees them."""
        self._buckets += buckets
        self._new += buckets
        self._holds.update(buckets)
        for first, second in pairwise(buckets):
            self.forward_route.successors[first] = second
            self.backward_route.successors[second] = first
        for bucket in buckets:
            bucket.fetch = self._fetch
            for slot in bucket.slots:
                slot.param._is_split = True

    def hold(self, bucket: Bucket, route: _Route | None = None) -> None:
        """Has the bucket whole until `release`, and fetches the one that is likely to follow."""
        self._holds[bucket] += 1
        ahead = None if route is None else route.visit(bucket)
        if ahead is not None and not self._may_prefetch(ahead):
            ahead = None
        self._free_spare(but=(bucket, ahead))
        self._gather(bucket)
        if ahead is not None and not self._holds[ahead]:
            self._gather(ahead)
            self._spare.append(ahead)

    def _may_prefetch(self, bucket: Bucket) -> bool:
        held = sum(other.size for other, holds in self._holds.items() if holds)
        room = min(self._options.prefetch_bucket_size, self._options.max_live_parameters - held)
        return bucket.size <= room

    def release(self, bucket: Bucket) -> None:
        self._holds[bucket] -= 1
        if not self._holds[bucket]:
            self._spare.append(bucket)

    def tidy(self) -> None:
        """Frees all that no call holds."""
        self._holds.subtract(self._new)
        self._new = []
        self._spare = [bucket for bucket in self._buckets if not self._holds[bucket]]
        self._free_spare()
        self.forward_route.last = self.backward_route.last = None

    def _gather(self, bucket: Bucket) -> None:
        if not bucket.is_present:
            # The shards are always ready, so the engine would gather every layer at once.
            _regions.await_turn(bucket.arrays, self._turn)
            bucket.gather()

    def _free_spare(self, but: tuple[Bucket | None, ...] = ()) -> None:
        spare, self._spare = self._spare, []
        for bucket in spare:
            if bucket.is_present and bucket not in but:
                _regions.vacate(bucket.arrays, f"{_subject(bucket)} {_ADVICE}", self._turn)
                bucket.is_present = False

    def _fetch(self, slot: Slot) -> None:
        bucket = slot.bucket
        assert bucket is not None
        if not self._visits:
            if not self.is_all_whole and not (self.is_in_backward and bucket in self._new):
                raise RuntimeError(f"parameter {slot.param.name!r} {_ADVICE}")
        elif bucket not in self._visits[-1].buckets:
            self._visits[-1].buckets.append(bucket)
            # A block that is recomputed is not followed by the next one.
            self.hold(bucket, None if self.is_in_backward else self.forward_route)

    def call(self, forward: Callable[..., Any], args: tuple[Any, ...], is_unit: bool) -> Any:
        """Calls a block. What the blocks inside a unit ask for is held until the unit ends."""
        if self._visits and self._visits[-1].is_unit:
            return forward(*args)
        visit = _Visit(self, is_unit)
        self._visits.append(visit)
        try:
            return _regions.record_in_region(visit, lambda: _unshared(forward(*args), visit))
        finally:
            self._visits.pop()
            with autograd.pause():
                for bucket in visit.buckets:
                    if not bucket.is_trained:  # It may be a state that the block keeps.
                        for slot in bucket.slots:
                            slot.take_changes()
            visit.leave()
            if not self._visits and not self.is_in_backward:
                self.forward_route.last = None
                self._free_spare()

    @contextmanager
    def all_whole(self) -> Iterator[None]:
        buckets, was_whole = list(self._buckets), self.is_all_whole
        self._holds.update(buckets)
        self._spare, self.is_all_whole = [], True
        try:
            for bucket in buckets:
                self._gather(bucket)
            yield
        finally:
            self._holds.subtract(buckets)
            self.is_all_whole = was_whole
            self.tidy()


def _subject(bucket: Bucket) -> str:
    first, *others = bucket.names
    return f"parameter {first!r}" + (" (or one that travels with it)" if others else "")


def _unshared(outputs: Any, visit: _Visit) -> Any:
    """A block may return a weight, or a view of one, which is about to lose its values."""
    memories = {_regions.memory_id(array) for bucket in visit.buckets for array in bucket.arrays}
    shared: list[bool] = []
    map_arrays(lambda array: shared.append(_regions.memory_id(array) in memories), outputs)
    if not any(shared):
        return outputs

    def unshare(array: NDArray) -> NDArray:
        return array.copy() if _regions.memory_id(array) in memories else array

    return map_arrays(unshare, outputs)
