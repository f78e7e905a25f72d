"""The gradients between two updates: accumulating, summing over the ranks, measuring, scaling."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ... import _core, autograd, distributed
from ... import ndarray as nd
from ...ndarray import NDArray
from .layout import Layout
from .options import Options
from .slots import Slot, converted
from .updates import scaled_gradient, sum_over_ranks


class Gradients:
    """A slot's gradient is in its buffer, on this rank alone, or in its bucket's shard, summed.

    After `sum`, a slot without a bucket has the sum in its buffer, and the others' are spent.
    """

    def __init__(self, layout: Layout, options: Options) -> None:
        self._layout, self._options = layout, options
        self.is_accumulating = False  # Whether a pass has added to them since they were zeroed.
        self._is_summed = False
        self._reached: tuple[list[Slot], NDArray] | None = None

    def _trained(self) -> list[Slot]:
        """Last layer first, as a backward pass makes them."""
        return [slot for slot in reversed(self._layout.declared) if slot.is_trained]

    def _buffered(self) -> list[Slot]:
        return [slot for slot in self._trained() if slot.param._grad is not None]

    @contextmanager
    def adding(self) -> Iterator[None]:
        """Around a backward pass."""
        with autograd.pause():
            self._reopen()
        buffered = self._buffered()
        for slot in buffered:
            # To write spares a pass over the zeros.
            has_some = self.is_accumulating or slot.variable._fresh_grad
            _core.regions.set_grad_req(slot.variable, "add" if has_some else "write")
        self.is_accumulating = True
        if (scatterer := self._layout.scatterer) is not None:
            scatterer.reset()
        try:
            yield
        finally:
            for slot in buffered:
                _core.regions.set_grad_req(slot.variable, "add")
        if scatterer is not None:
            with autograd.pause():
                scatterer.finish()

    @contextmanager
    def closed(self) -> Iterator[None]:
        """Around a backward pass that is to leave them as they are."""
        variables = [slot.variable for slot in self._trained()]
        for variable in variables:
            _core.regions.set_grad_req(variable, "null")
        try:
            yield
        finally:
            for variable in variables:
                _core.regions.set_grad_req(variable, "add")

    def _reopen(self) -> None:
        """Lets more be added to gradients that were summed, and sees that those count once."""
        if self._is_summed:
            self.apply_factors()
            is_first = distributed.rank() == 0
            _zero([s.buffer for s in self._buffered() if s.bucket is not None or not is_first])
            self._is_summed = False

    def apply_factors(self) -> None:
        for slot in self._trained():
            if slot.factor is not None:
                scaled_gradient(slot, slot.weight).copyto(slot.gradient)
                slot.factor = None

    def sum(self) -> None:
        """Sums what is left to sum over the ranks, and which parameters each has reached."""
        if self._is_summed:
            return
        self._is_summed = self.is_accumulating = True
        trained, buffered = self._trained(), self._buffered()
        if not self._options.overlap_comm and buffered:
            _core.regions.hold_back([slot.buffer for slot in buffered], [])  # Each for all.
        for bucket in reversed(self._layout.buckets):
            if not bucket.is_trained:
                continue
            if self._layout.scatterer is None:
                bucket.add_gradients([_buffer_or_zeros(slot) for slot in bucket.slots])
            elif bucket.gradient is None:
                bucket.gradient = nd.zeros(bucket.shard_size, bucket.home, bucket.dtype)
        if distributed.size() == 1 or not trained:
            return
        reached = nd.array(np.array([slot.variable._fresh_grad for slot in trained], np.float32))
        self._reached = trained, reached
        arrays, names, size = [reached], ["which parameters were reached"], 0
        for slot in buffered:
            if slot.bucket is not None:
                continue
            if size and size + slot.buffer.size > self._options.reduce_bucket_size:
                distributed.all_reduce(arrays, names=names)
                arrays, names, size = [], [], 0
            arrays.append(slot.buffer)
            names.append(slot.name)
            size += slot.buffer.size
        distributed.all_reduce(arrays, names=names)

    def reached(self) -> list[Slot]:
        """The slots that any rank's passes reached. Only a rank that missed some has to wait."""
        self.sum()
        slots = [slot for slot in self._layout.slots if slot.is_trained]
        if self._reached is not None and not all(slot.variable._fresh_grad for slot in slots):
            asked, counts = self._reached
            for slot, count in zip(asked, counts.asnumpy(), strict=True):
                slot.variable._fresh_grad = bool(count)
        return [slot for slot in slots if slot.variable._fresh_grad]

    def restore(self, gradients: dict[Slot, NDArray]) -> None:
        """Replaces them with sums that were saved: this rank's part of each."""
        self.zero()
        if not gradients:
            return
        for bucket in self._layout.buckets:
            if bucket.is_trained:
                bucket.gradient = nd.zeros(bucket.shard_size, bucket.home, bucket.dtype)
        for slot, gradient in gradients.items():
            if slot.is_trained:
                gradient.copyto(slot.gradient)
                slot.variable._fresh_grad = True
        self._is_summed = self.is_accumulating = True

    def zero(self) -> None:
        is_dirty = self.is_accumulating
        _zero([s.buffer for s in self._buffered() if is_dirty or s.variable._fresh_grad])
        for slot in self._layout.slots:
            slot.factor = None
            if slot.param._data is not None:
                slot.variable._fresh_grad = False
        for bucket in self._layout.buckets:
            bucket.gradient = None
        self.is_accumulating, self._is_summed, self._reached = False, False, None

    def scale(self, slots: Sequence[Slot], factor: float | NDArray) -> None:
        """Only notes the factor, since a 16-bit gradient could not hold a small product."""
        self.sum()
        if isinstance(factor, NDArray):
            if factor.size != 1:
                raise ValueError(f"the factor has the shape {factor.shape}; expected one element")
            factor = factor.reshape(1).astype(np.float32)
        for earlier, alike in _by_factor(slots):
            if isinstance(earlier, NDArray) and isinstance(factor, NDArray):
                earlier = converted(earlier, factor)
            product = factor if earlier is None else earlier * factor
            for slot in alike:
                slot.factor = product

    def norm(self, slots: Sequence[Slot], order: float) -> NDArray:
        if not order > 0:
            raise ValueError(f"the order of the norm is {order}; expected a positive number")
        self.sum()
        if not slots:
            return nd.zeros(1)
        is_maximum, norms = math.isinf(order), []
        for factor, alike in _by_factor(slots):
            measures = _measures([slot.gradient for slot in alike], order)
            measures = sum_over_ranks(measures, alike, "max" if is_maximum else "sum")
            norm = measures.max() if is_maximum else measures.sum() ** (1 / order)
            if factor is not None:
                norm = norm * abs(
                    converted(factor, norm) if isinstance(factor, NDArray) else factor
                )
            norms.append(norm.as_in_context(slots[0].array.context))
        if len(norms) == 1:
            return norms[0]
        joined = nd.concat(*norms, dim=0)
        return joined.max() if is_maximum else (joined**order).sum() ** (1 / order)


def _zero(buffers: Sequence[NDArray]) -> None:
    if dense := [buffer for buffer in buffers if buffer.stype == "default"]:
        nd.reset_arrays(*dense)
    for buffer in buffers:
        if buffer.stype != "default":
            nd.zeros(buffer.shape, out=buffer)


def _buffer_or_zeros(slot: Slot) -> NDArray:
    """A parameter may have been frozen since it got its bucket."""
    array = slot.array
    return slot.buffer if slot.is_trained else nd.zeros(array.shape, array.context, array.dtype)


def _by_factor(slots: Sequence[Slot]) -> list[tuple[float | NDArray | None, list[Slot]]]:
    groups: dict[int, list[Slot]] = {}
    for slot in slots:
        groups.setdefault(id(slot.factor), []).append(slot)
    return [(alike[0].factor, alike) for alike in groups.values()]


def _measures(gradients: list[NDArray], order: float) -> NDArray:
    """For each gradient, in float32, the sum of its magnitudes to that power, or the largest."""
    context = gradients[0].context
    if order == 2 and all(g.stype == "default" and g.context == context for g in gradients):
        return nd.multi_sum_sq(*gradients)
    return nd.concat(*(_measure(g, order).as_in_context(context) for g in gradients), dim=0)


def _measure(gradient: NDArray, order: float) -> NDArray:
    if gradient.size == 0:
        return nd.zeros(1)
    if order == 2 and gradient.stype == "default":
        return nd.multi_sum_sq(gradient)
    wide = gradient.astype(np.float32, copy=False)
    if order == 2:
        return wide.norm().square()
    magnitudes = wide.tostype("default").abs()
    if math.isinf(order):
        # A maximum over the ranks could lose a NaN.
        has_nan = nd.contrib.isnan(magnitudes.sum())
        return nd.where(has_nan, nd.full(1, math.inf, wide.context), magnitudes.max())
    return (magnitudes**order).sum()
