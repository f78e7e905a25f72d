"""What an Accelerator's trainers share: backward passes, their count and the loss scale."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from .. import autograd
from .. import ndarray as nd
from ..contrib.amp import LossScaler
from ..gluon import Block, Parameter, ParameterDict
from ..ndarray import NDArray
from ._trainer import Clip, PreparedTrainer, joint_norm


class Stepping:
    def __init__(
        self, steps: int, clipping: float, scaler: LossScaler | None, steps_per_print: float | None
    ) -> None:
        self.steps = steps
        self.clipping = clipping
        self.scaler = scaler
        self.steps_per_print = steps_per_print
        self.trainers: list[PreparedTrainer] = []
        self.micro_batches = 0  # Since the last that was synced.
        self.sync_gradients = True
        self.step_was_skipped = False
        self._loss_rows = 1
        self._is_pass_claimed = False  # Whether some `step` has followed the last backward pass.
        self._overflow: bool | None = None  # Of the steps that the scaler has yet to hear of.

    @property
    def loss_scale(self) -> float:
        return 1.0 if self.scaler is None else self.scaler.loss_scale

    def begin_micro_batch(self, is_last: bool) -> None:
        self.sync_gradients = is_last or self.micro_batches + 1 >= self.steps
        self.micro_batches = 0 if self.sync_gradients else self.micro_batches + 1

    def backward(
        self, losses: Sequence[NDArray], trainers: Sequence[PreparedTrainer], retain_graph: bool
    ) -> None:
        if self._is_pass_claimed:
            self._drop_stray_gradients()
        self._tell_scaler()
        heads = None
        if self.scaler is not None:
            with autograd.pause():
                heads = [nd.ones_like(loss) * self.loss_scale for loss in losses]
        with ExitStack() as passes:
            for trainer in self.trainers:
                state = trainer._state
                is_wanted = trainer in trainers
                passes.enter_context(
                    state.backward_pass(self.sync_gradients) if is_wanted else state.ignored_pass()
                )
            autograd.backward(losses, heads, retain_graph)
        for trainer in trainers:
            trainer._has_gradients = True
            trainer._has_unclaimed_gradients = len(trainers) == len(self.trainers)
            trainer._clips = []
        self._loss_rows = losses[0].shape[0] if losses[0].ndim else 1
        self._is_pass_claimed = False

    def _drop_stray_gradients(self) -> None:
        """A generator's loss also reaches its critic. In Gluon, the next pass replaces that."""
        for trainer in self.trainers:
            if not trainer._has_unclaimed_gradients:
                continue
            if any(param.grad_req == "add" for param in trainer._params):
                continue
            if trainer._batch_sizes:
                raise RuntimeError(
                    "trainers that take turns cannot tell their gradients apart while they "
                    "accumulate; say whose each loss is, with backward(loss, trainer=...)"
                )
            trainer._discard_gradients()

    def note_held_step(self) -> None:
        self._is_pass_claimed = True

    def note_step(self, was_skipped: bool) -> None:
        self._is_pass_claimed = True
        self.step_was_skipped = was_skipped
        self._overflow = self._overflow or was_skipped
        self._tell_scaler()

    def _tell_scaler(self) -> None:
        """The scale may change only while no gradients carry it."""
        if self._overflow is None or any(trainer._has_gradients for trainer in self.trainers):
            return
        overflow, self._overflow = self._overflow, None
        if self.scaler is not None:
            self.scaler.update(overflow)

    def clip(
        self, parameters: Any, limit: float, order: float, batch_size: float | None
    ) -> NDArray | None:
        if not 0 < limit < math.inf:
            raise ValueError(f"max_norm is {limit!r}; expected a finite number above 0")
        wanted = _trained(parameters)
        owned = {t: own for t in self.trainers if (own := [p for p in t._params if p in wanted])}
        if not owned:
            raise ValueError("clip_grad_norm_ got no parameter that a prepared Trainer updates")
        if not self.sync_gradients:
            return None
        with autograd.pause():
            norms = {t: t._state.gradient_norm(params, order) for t, params in owned.items()}
            for trainer, params in owned.items():
                others = [norm for other, norm in norms.items() if other is not trainer]
                trainer._clips.append(Clip(params, limit, order, norms[trainer], others))
            first = next(iter(owned))
            factors = first._to_mean(batch_size or self._loss_rows)
            return first._mean_norm(joint_norm(list(norms.values()), order), factors)

    def state_dict(self) -> dict[str, Any]:
        return {
            "micro_batches": self.micro_batches,
            "is_pass_claimed": self._is_pass_claimed,
            "overflow": self._overflow,
            "scaler": None if self.scaler is None else self.scaler.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if self.scaler is not None and state["scaler"] is not None:
            self.scaler.load_state_dict(state["scaler"])
        self.micro_batches = state["micro_batches"]
        self._is_pass_claimed = state["is_pass_claimed"]
        self._overflow = state["overflow"]


def _trained(parameters: Any) -> set[Parameter]:
    if isinstance(parameters, Block):
        parameters = parameters.collect_params()
    if isinstance(parameters, ParameterDict | Mapping):
        parameters = parameters.values()
    params = list(parameters) if isinstance(parameters, Iterable) else [parameters]
    for param in params:
        if not isinstance(param, Parameter):
            raise TypeError(f"expected a block or Parameters, got a {type(param).__name__}")
    return {param for param in params if param.grad_req != "null"}
