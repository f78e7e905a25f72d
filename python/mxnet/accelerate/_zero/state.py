"""The one class that the Accelerator uses."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np

from ... import autograd
from ...checkpoint import Checkpoint
from ...checkpoint._errors import together
from ...gluon import Block, Parameter, Trainer
from ...gluon._nesting import map_arrays
from ...ndarray import NDArray
from ...ndarray._dtypes import is_half
from ...optimizer import Updater
from . import updates
from .gradients import Gradients
from .layout import Layout
from .options import Options
from .pieces import Arrays, Reader, Saved, collect
from .slots import Slot


class TrainingState:
    """Takes over a Trainer's parameters, gradients and optimizer, for all the ranks of a job.

    `networks` are the outermost blocks that use the parameters, and `names` what a checkpoint calls
    each: by default its path in its network. The ranks must start from the same values, and make
    the same calls in the same order. No call waits for the engine unless it says so.

    With a dtype, this must be made before a forward pass is recorded. A parameter that has no
    values yet stays whole until the first backward pass after it has got them.
    """

    def __init__(
        self,
        trainer: Trainer,
        networks: Sequence[Block],
        options: Options | None = None,
        names: Mapping[Parameter, str] | None = None,
    ) -> None:
        self.options = options = options or Options()
        if options.stage > 0:
            updates.require_splittable(trainer.optimizer, options.stage)
        self._trainer = trainer
        with autograd.pause():
            self._layout = Layout(trainer, networks, options, names)
            self._gradients = Gradients(self._layout, options)
            self._layout.settle()
        # Inside a forward pass, what was recorded so far needs its weights for the backward one.
        if not autograd.is_recording():
            self._tidy()

    @property
    def _updater(self) -> Updater:
        return self._trainer._updaters[0]

    @property
    def has_whole_states(self) -> bool:
        """Whether the Trainer's own `save_states` and `load_states` see all that there is."""
        is_mixed = any(is_half(slot.param.dtype) for slot in self._layout.slots)
        return self.options.stage == 0 and not is_mixed

    def _tidy(self) -> None:
        if self._layout.gatherer is not None:
            self._layout.gatherer.tidy()

    def _slots_of(self, params: Iterable[Parameter] | None) -> list[Slot]:
        wanted = None if params is None else set(params)
        trained = (slot for slot in self._layout.slots if slot.is_trained)
        return [slot for slot in trained if wanted is None or slot.param in wanted]

    @contextmanager
    def backward_pass(self, sync: bool = True) -> Iterator[None]:
        """Goes around one backward pass, whose gradients are added to those so far.

        With `sync`, the ranks then sum them. Otherwise that is left to the next call that needs it.
        """
        with self._in_backward(), self._gradients.adding():
            yield
        if sync:
            with autograd.pause():
                self._gradients.sum()

    @contextmanager
    def ignored_pass(self) -> Iterator[None]:
        """Goes around a backward pass that may use the weights, but gives them no gradients."""
        with self._in_backward(), self._gradients.closed():
            yield

    @contextmanager
    def _in_backward(self) -> Iterator[None]:
        gatherer = self._layout.gatherer
        with autograd.pause():
            self._layout.settle()
        try:
            if gatherer is not None:
                gatherer.is_in_backward = True
            yield
        finally:
            if gatherer is not None:
                gatherer.is_in_backward = False
                gatherer.tidy()

    def gradient_norm(self, params: Iterable[Parameter] | None = None, order: float = 2) -> NDArray:
        """The norm of the summed and scaled gradients, as one vector: the same on every rank."""
        with autograd.pause():
            self._layout.settle()
            return self._gradients.norm(self._slots_of(params), order)

    def has_overflow(self) -> bool:
        """Waits, and says whether any gradient on any rank is infinite or NaN."""
        return not math.isfinite(self.gradient_norm().asscalar())

    def scale_gradients(
        self, factor: float | NDArray, params: Iterable[Parameter] | None = None
    ) -> None:
        """Multiplies the summed gradients. That is done in float32, as a part of the update."""
        with autograd.pause():
            self._layout.settle()
            self._gradients.scale(self._slots_of(params), factor)

    def zero_gradients(self) -> None:
        with autograd.pause():
            self._gradients.zero()

    def update(self, rescale: float = 1.0, ignore_stale_grad: bool = False) -> None:
        """Takes a step along the gradients times `rescale`, and zeroes them.

        A parameter that no rank has reached is an error, or with `ignore_stale_grad` is left alone.
        """
        with autograd.pause():
            self._layout.settle()
            due = self._gradients.reached()
            if not ignore_stale_grad:
                self._require_all_reached(set(due))
            optimizer = self._updater.optimizer
            optimizer.rescale_grad = self._trainer._scale * rescale
            updates.share_counts(optimizer, due)
            self._take_writes()
            updates.update(self._updater, due, self.options.sub_group_size)
            self._gradients.zero()
            self._tidy()
            changed = {slot.bucket for slot in due}
            for bucket in self._layout.buckets:
                if bucket.is_present and bucket in changed:
                    bucket.gather()

    def _take_writes(self) -> None:
        """A program may have changed weights in place, as to clip or prune them."""
        is_whole = self._layout.gatherer is None or self._layout.gatherer.is_all_whole
        for slot in self._layout.slots:
            if slot.param._data is not None and (is_whole or not slot.param._is_split):
                slot.take_any_changes()

    def _require_all_reached(self, reached: set[Slot]) -> None:
        for slot in self._layout.slots:
            if slot.param.grad_req != "null" and slot not in reached:
                raise UserWarning(
                    f"no backward pass on any rank has reached parameter {slot.param.name!r} "
                    "since the last step; if the network is meant to leave it out, pass "
                    "ignore_stale_grad=True"
                )

    @contextmanager
    def gathered(self) -> Iterator[None]:
        """Has all the weights whole. What every rank writes to them in here is kept."""
        gatherer = self._layout.gatherer
        with nullcontext() if gatherer is None else gatherer.all_whole():
            try:
                yield
            finally:
                with autograd.pause():
                    for slot in self._layout.slots:
                        if slot.param._data is not None:
                            slot.take_changes()

    def pieces(self, prefix: str = "") -> tuple[Arrays, Arrays, dict[str, Any]]:
        """Returns `checkpoint.save`'s weights and state, and counters for its client state.

        The state includes any gradients so far, and `prefix` goes before its names.
        """
        with autograd.pause():
            self._layout.settle()
            self._take_writes()
            reached = []
            if self._gradients.is_accumulating:
                reached = self._gradients.reached()
                self._gradients.apply_factors()
            slots = [slot for slot in self._layout.slots if slot.param._data is not None]
            return collect(slots, self._updater, reached, prefix)

    def read(
        self, checkpoint: Checkpoint, counters: dict[str, Any], prefix: str = ""
    ) -> Callable[[], None]:
        """Reads what `pieces` gave, at any stage and on any number of ranks, and changes nothing.

        Returns the function that resumes from it. If any rank fails, all raise a CheckpointError.
        """
        reader, optimizer = Reader(checkpoint, counters, prefix), self._updater.optimizer
        settings: dict[str, Any] = {}
        found: dict[Slot, Saved] = {}

        def read() -> None:
            settings.update(reader.settings(optimizer))
            found.update({s: saved for s in self._layout.slots if (saved := reader.read(s))})

        with autograd.pause():
            self._layout.settle()
            together("reading the training state", read)
        return partial(self._resume, settings, found)

    def _resume(self, settings: dict[str, Any], found: dict[Slot, Saved]) -> None:
        with autograd.pause():
            vars(self._updater.optimizer).update(settings)
            self._tidy()
            gradients = {slot: self._restore(slot, saved) for slot, saved in found.items()}
            were_whole = {slot for slot in found if slot.bucket is None}
            self._layout.settle()
            self._gradients.restore(
                {
                    slot: slot.cut(gradient) if slot in were_whole else gradient
                    for slot, gradient in gradients.items()
                    if gradient is not None
                }
            )
            # Inside `gathered`, the whole weights must follow.
            self._tidy()
            for bucket in self._layout.buckets:
                if bucket.is_present and bucket.fetch is not None:
                    bucket.gather()

    def _restore(self, slot: Slot, saved: Saved) -> NDArray | None:
        param = slot.param
        if param._data is None:
            param._load_init(saved.weight, None, cast_dtype=True)
        elif slot.bucket is None:
            param.set_data(saved.weight)
        elif saved.whole is not None:
            param.set_data(saved.whole)
        else:
            saved.weight.copyto(slot.weight)
        updates.set_state(self._updater, slot, saved.state)
        counts = self._updater.optimizer._index_update_count
        counts.pop(slot.index, None)
        if saved.count is not None:
            counts[slot.index] = saved.count
        return saved.gradient

    def bytes_held(self) -> int:
        """The size of this rank's dense weights, gradients, masters and optimizer's state."""
        arrays: list[NDArray] = []
        held: list[Any] = [(bucket.values, bucket.gradient) for bucket in self._layout.buckets]
        for slot in self._layout.slots:
            is_present = slot.bucket is None or slot.bucket.is_present
            held += [slot.param._data if is_present else None, slot.param._grad, slot.master]
            held.append(updates.state_of(self._updater, slot))
        map_arrays(arrays.append, held)
        return sum(x.size * np.dtype(x.dtype).itemsize for x in arrays if x.stype == "default")
