"""Where the values and the gradient of each parameter are."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ... import _core, distributed
from ... import ndarray as nd
from ...context import Context
from ...gluon import Parameter
from ...ndarray import NDArray
from ...ndarray._dtypes import is_half


def portion_of(total: int) -> int:
    """How many of a network's elements to move or copy at once.

    A small share overlaps well and takes little memory, but a message or a call must be worth it.
    """
    return max(total // 16, 1 << 16)


def converted(array: NDArray, like: NDArray) -> NDArray:
    """The values in the dtype and context of `like`; `array` itself if it has them."""
    return array.as_in_context(like.context).astype(like.dtype, copy=False)


def take_changes(kept: NDArray, shown: NDArray) -> None:
    """Updates `kept` from its rounded copy, but only where that was written to."""
    shown = shown.as_in_context(kept.context)
    if kept.dtype != shown.dtype:
        shown, rounded = converted(shown, kept), converted(converted(kept, shown), kept)
        shown = nd.where(shown == rounded, kept, shown)
    shown.copyto(kept)


class Slot:
    """A parameter of the Trainer, and its `Keeper`.

    In a bucket, this rank updates its elements from `start` up to `stop`, which may be none.
    Otherwise every rank updates all of it.
    """

    def __init__(self, param: Parameter, index: int, name: str) -> None:
        self.param, self.index, self.name = param, index, name
        self.declared_dtype = param.dtype
        self.master: NDArray | None = None  # Of a whole 16-bit parameter.
        self.factor: float | NDArray | None = None  # What the gradient is yet to be multiplied by.
        self.bucket: Bucket | None = None
        self.start = self.stop = self.offset = 0  # The offset is in the bucket's shard.
        self.known_writes = 0  # To the whole array. Any beyond them may be the program's.
        self._receiver: _Receiver | None = None

    @property
    def variable(self) -> NDArray:
        """What the network computes with. At stage 3 it has values only at times."""
        assert self.param._data is not None
        return self.param._data[0]

    @property
    def array(self) -> NDArray:
        """The variable, or the table from which that of a sparse parameter gets its rows."""
        return self.variable if self.param._table is None else self.param._table

    @property
    def buffer(self) -> NDArray:
        """The whole gradient, where there is one."""
        assert self.param._grad is not None
        return self.param._grad[0]

    @property
    def is_trained(self) -> bool:
        return self.param._grad_req != "null" and self.param._data is not None

    @property
    def is_dense(self) -> bool:
        return self.param._stype == self.param._grad_stype == "default"

    @property
    def weight(self) -> NDArray:
        """What the optimizer updates."""
        if self.bucket is None:
            return self.array if self.master is None else self.master
        values = self.bucket.values
        return self.cut(self.array) if values is None else self.in_shard(values)

    @property
    def gradient(self) -> NDArray:
        """What goes with `weight`, once the ranks have summed it."""
        if self.bucket is None:
            return self.buffer
        assert self.bucket.gradient is not None
        return self.in_shard(self.bucket.gradient)

    def cut(self, whole: NDArray) -> NDArray:
        """A view of this rank's elements in an array of the parameter's shape."""
        return whole if self.bucket is None else whole._part(self.start, (self.stop - self.start,))

    def in_shard(self, shard: NDArray) -> NDArray:
        return shard._part(self.offset, (self.stop - self.start,))

    def send_gradient_to(
        self, expect: Callable[[Slot], None], receive: Callable[[Slot, Any], Any]
    ) -> None:
        """Gives up the whole gradient. Backward passes call these two instead."""
        self._receiver = _Receiver(self, expect, receive)
        self.follow()

    @property
    def _is_copy(self) -> bool:
        """Whether the whole array is filled from a master or from shards."""
        source = self.master if self.bucket is None else self.bucket.values
        return source is not None and self.array.stype == "default"

    def take_changes(self) -> None:
        """Keeps what was written to the whole array."""
        if self._is_copy:
            take_changes(self.weight, self.cut(self.array))

    def take_any_changes(self) -> None:
        """The same, at no cost if there were none. It waits for the last update, not for passes."""
        if self._is_copy:
            self.array.wait_to_read()
            writes = _core.regions.finished_writes(self.array)
            if writes is None or writes != self.known_writes:
                self.take_changes()
                self.known_writes = writes or 0

    def fetch(self) -> None:
        assert self.bucket is not None and self.bucket.fetch is not None
        self.bucket.fetch(self)

    def assign(self, data: NDArray) -> None:
        if self.bucket is not None and self.bucket.values is not None:
            self.cut(data.tostype("default")).copyto(self.weight)
        elif self.master is not None:
            data.copyto(self.master)
        elif self.bucket is None and self.is_trained and is_half(self.array.dtype):
            self.master = data.astype(np.float32).as_in_context(self.array.context)
        if self.bucket is None or self.bucket.is_present:
            self.param._overwrite(data)

    def zero_gradient(self) -> None:
        if self.bucket is not None and self.bucket.gradient is not None:
            nd.reset_arrays(self.gradient)

    def follow(self) -> None:
        if self._receiver is not None and self.is_trained:
            _core.regions.set_gradient_sink(self.variable, weakref.proxy(self._receiver))
            self.param._grad = None


class _Receiver:
    """The tape refers to it weakly, since the garbage collector cannot see through the tape."""

    def __init__(self, slot: Slot, expect: Callable[..., Any], receive: Callable[..., Any]) -> None:
        self.expect = lambda: expect(slot)
        self.receive = lambda gradient: receive(slot, gradient)


class Bucket:
    """Parameters of one dtype that travel together: end to end, padded, and cut into shards."""

    def __init__(self, slots: Sequence[Slot], home: Context, *, keeps_values: bool) -> None:
        """The shards are in `home`. Without `keeps_values`, updates go to the whole arrays."""
        self.slots, self.home = list(slots), home
        self.names = [slot.name for slot in slots]
        self.dtype = slots[0].array.dtype
        self.size = sum(slot.array.size for slot in slots)
        self.shard_size = math.ceil(self.size / distributed.size())
        self.gradient: NDArray | None = None  # This rank's shard, from the first sum to the update.
        self.is_present = True  # Whether the whole arrays have their values.
        self.fetch: Callable[[Slot], None] | None = None

        sources = [slot.weight for slot in slots]
        position = -self.shard_size * distributed.rank()
        for slot in slots:
            size = slot.array.size
            slot.start = min(max(-position, 0), size)
            slot.stop = min(max(self.shard_size - position, 0), size)
            slot.offset = min(max(position, 0), self.shard_size)
            slot.bucket, slot.master = self, None
            position += size
        self.values = self._shard_of(sources) if keeps_values else None

    @property
    def arrays(self) -> list[NDArray]:
        return [slot.array for slot in self.slots]

    @property
    def is_trained(self) -> bool:
        return any(slot.is_trained for slot in self.slots)

    def _shard_of(self, wholes: Sequence[NDArray]) -> NDArray:
        parts = [slot.cut(whole) for slot, whole in zip(self.slots, wholes, strict=True)]
        if padding := self.shard_size - sum(part.size for part in parts):
            parts.append(nd.zeros(padding, parts[0].context, parts[0].dtype))
        return nd.concat(*parts, dim=0).as_in_context(self.home)

    def empty_shard(self) -> NDArray:
        return nd.empty(self.shard_size, self.home, self.dtype)

    def add_gradients(self, gradients: Sequence[NDArray]) -> NDArray:
        """Adds the ranks' whole gradients to the shard. The result is ready once they are gone."""
        total = self.empty_shard()
        distributed.reduce_scatter(gradients, total, self.names)
        if self.gradient is None:
            self.gradient = total
        else:
            self.gradient += total
        return self.gradient

    def gather(self) -> None:
        """Fills the whole arrays from every rank's part."""
        shard = self._shard_of(self.arrays) if self.values is None else self.values
        distributed.all_gather_shards(shard, self.arrays, self.names)
        self.is_present = True
        for slot in self.slots:
            slot.known_writes += 1


def packed(slots: Sequence[Slot], limit: float) -> list[list[Slot]]:
    """Sorts slots into groups that can share a bucket of `limit` elements, keeping their order."""
    groups: list[list[Slot]] = []
    open_groups: dict[Any, tuple[list[Slot], int]] = {}
    for slot in slots:
        kind = np.dtype(slot.array.dtype), slot.is_trained, slot.master is None
        group, size = open_groups.get(kind, ([], 0))
        if not group or size + slot.array.size > limit:
            group, size = [], 0
            groups.append(group)
        group.append(slot)
        open_groups[kind] = group, size + slot.array.size
    return groups
