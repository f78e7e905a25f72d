"""Stages 2 and 3: summing gradients into the shards while the backward pass is making them."""

from __future__ import annotations

from collections import deque

from ... import distributed
from ... import ndarray as nd
from ...ndarray import NDArray
from .slots import Bucket, Slot


class Scatterer:
    """Sends each bucket once in every pass, in an order that all ranks share.

    So ranks may use different parameters: what a pass does not reach counts as zeros.
    """

    def __init__(self, overlaps: bool) -> None:
        self._overlaps = overlaps
        self._order: list[Bucket] = []
        self._is_order_known = False
        self._unsent: deque[Bucket] = deque()
        self._awaited: dict[Bucket, int] = {}  # How many gradients are yet to come in this pass.
        self._arrived: dict[Slot, NDArray] = {}
        self._completed: list[Bucket] = []
        self._last_sent: NDArray | None = None
        self._has_begun = False

    def add(self, buckets: list[Bucket]) -> None:
        """Takes buckets in the order in which a network declares them."""
        self._order[:0] = reversed(buckets)
        self._is_order_known = False
        for bucket in buckets:
            for slot in bucket.slots:
                slot.send_gradient_to(self._expect, self._receive)

    def reset(self) -> None:
        """Forgets the last pass, which may have failed half way."""
        self._unsent.clear()
        self._awaited, self._arrived, self._completed = {}, {}, []
        self._last_sent, self._has_begun = None, False

    def finish(self) -> None:
        """Ends a pass, even one that reached nothing on this rank."""
        if not self._has_begun:
            self._begin()
            self._send_complete()
        if not self._is_order_known:
            self._learn_order()
        self.reset()

    def _begin(self) -> None:
        self._unsent.extend(bucket for bucket in self._order if bucket.is_trained)
        self._has_begun = True

    def _expect(self, slot: Slot) -> None:
        if self._has_begun:
            self.reset()
        assert slot.bucket is not None
        self._awaited[slot.bucket] = self._awaited.get(slot.bucket, 0) + 1

    def _receive(self, slot: Slot, gradient: NDArray | None) -> NDArray | None:
        """Returns what the rest of the pass must wait for."""
        if not self._has_begun:
            self._begin()
        if gradient is not None:
            is_dense = gradient.stype == "default"
            self._arrived[slot] = gradient if is_dense else gradient.tostype("default")
        assert slot.bucket is not None
        self._awaited[slot.bucket] -= 1
        if self._awaited[slot.bucket]:
            return None
        self._completed.append(slot.bucket)
        return self._send_complete()

    def _send_complete(self) -> NDArray | None:
        awaited = None
        while self._unsent and not self._awaited.get(self._unsent[0]):
            bucket = self._unsent.popleft()
            sent = bucket.add_gradients([self._take(slot) for slot in bucket.slots])
            # With overlap, one bucket travels while the next is computed.
            awaited = self._last_sent if self._overlaps else sent
            self._last_sent = sent
        return awaited

    def _take(self, slot: Slot) -> NDArray:
        if slot in self._arrived:
            return self._arrived.pop(slot)
        return nd.zeros(slot.array.shape, slot.array.context, slot.array.dtype)

    def _learn_order(self) -> None:
        """A network need not declare its layers in the order in which it calls them."""
        places = [self._order.index(bucket) for bucket in self._completed]
        places = distributed.broadcast_object(places, purpose="ordering the gradients' buckets")
        self._order = list(dict.fromkeys([*(self._order[i] for i in places), *self._order]))
        self._is_order_known = bool(places)
