"""Chooses the factor that keeps small float16 gradients from vanishing, and large ones finite."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ... import autograd, ndarray
from ...base import MXNetError
from ...context import Context
from ...ndarray import NDArray

if TYPE_CHECKING:
    from ...gluon import Parameter

__all__ = ["LossScaler"]

_STATE_VERSION = 1


def all_finite(arrays: Iterable[NDArray]) -> NDArray:
    """Returns, without waiting for dense arrays, [1] on the CPU if all is finite, and else [0]."""
    by_context: dict[Context, list[NDArray]] = {}
    for array in arrays:
        values = array if array.stype == "default" else array.data
        by_context.setdefault(array.context, []).append(values)
    with autograd.pause():
        verdict = ndarray.ones(1, Context("cpu"))
        for group in by_context.values():
            verdict *= ndarray.multi_all_finite(*group).as_in_context(verdict.context)
    return verdict


def gradients_of(params: Iterable[Parameter]) -> list[NDArray]:
    """The gradients, in every context, of those parameters that have any."""
    return [grad for param in params if param.grad_req != "null" for grad in param._grad or ()]


class LossScaler:
    """A loss scale that halves at an overflow, and doubles after `window` steps without one.

    The defaults are MXNet's rule, and `LossScaler.deepspeed` gives DeepSpeed's. With `hysteresis`,
    only that many overflows begin the halving. They are counted since the scale last doubled, or
    with `consecutive_hysteresis` since the last clean step. An overflow that would take the scale
    below `min_scale` is an error. Without `dynamic`, the scale never changes.
    """

    def __init__(
        self,
        init_scale: float = 2.0**16,
        *,
        dynamic: bool = True,
        window: int = 2000,
        min_scale: float = 2.0**-24,
        max_scale: float = 2.0**24,
        hysteresis: int = 1,
        consecutive_hysteresis: bool = False,
    ) -> None:
        _require_scale("init_scale", init_scale)
        _require_scale("min_scale", min_scale)
        _require_count("window", window, 1)
        _require_count("hysteresis", hysteresis, 1)
        if dynamic and not min_scale <= init_scale <= max_scale:
            raise ValueError(
                f"the loss scale starts at {init_scale}; expected {min_scale} to {max_scale}"
            )
        # Programs written for MXNet set and save the next four by name.
        self._loss_scale = float(init_scale)
        self._max_loss_scale = float(max_scale)
        self._scale_seq_len = window
        self._unskipped = 0
        self._min_loss_scale = float(min_scale)
        self._is_dynamic = dynamic
        self._hysteresis = self._patience = hysteresis
        self._consecutive_hysteresis = consecutive_hysteresis
        self._uncounted_steps = 0  # The clean steps, after an overflow, before a window begins.

    @classmethod
    def deepspeed(
        cls,
        loss_scale: float = 0,
        initial_scale_power: int = 16,
        loss_scale_window: int = 1000,
        hysteresis: int = 2,
        consecutive_hysteresis: bool = False,
        min_loss_scale: float = 1,
    ) -> LossScaler:
        """DeepSpeed's rule, from the keys of its `fp16` section. A `loss_scale` of 0 is dynamic."""
        if loss_scale != 0:
            _require_scale("loss_scale", loss_scale)
        _require_count("initial_scale_power", initial_scale_power, 0)
        if initial_scale_power > 127:
            raise ValueError(f"initial_scale_power is {initial_scale_power}; expected at most 127")
        _require_count("loss_scale_window", loss_scale_window, 1)
        _require_scale("min_loss_scale", min_loss_scale)
        scaler = cls(
            loss_scale or 2.0**initial_scale_power,
            dynamic=loss_scale == 0,
            window=loss_scale_window,
            min_scale=min_loss_scale,
            max_scale=2.0**127,  # The last power of two that float32 holds.
            hysteresis=hysteresis,
            consecutive_hysteresis=consecutive_hysteresis,
        )
        scaler._uncounted_steps = 1
        return scaler

    @property
    def loss_scale(self) -> float:
        """What to multiply the next loss by."""
        return self._loss_scale

    @property
    def _next_loss_scale(self) -> float:
        return self._loss_scale

    @_next_loss_scale.setter
    def _next_loss_scale(self, scale: float) -> None:
        self._loss_scale = scale

    def update(self, overflow: bool) -> None:
        """Takes note of one step, and of whether its gradients overflowed."""
        if not self._is_dynamic:
            return
        if overflow:
            self._back_off()
            return
        self._unskipped += 1
        is_window_over = self._unskipped >= self._scale_seq_len + self._uncounted_steps
        if is_window_over or self._consecutive_hysteresis:
            self._patience = self._hysteresis
        if is_window_over:
            self._unskipped = self._uncounted_steps
            self._loss_scale = min(self._loss_scale * 2, self._max_loss_scale)

    def _back_off(self) -> None:
        if self._patience > 1:
            self._patience -= 1
        elif self._loss_scale <= self._min_loss_scale:
            raise MXNetError(
                f"the gradients are not finite even at the least loss scale, {self._loss_scale:g}; "
                "the loss itself may be infinite or NaN"
            )
        else:
            self._loss_scale = max(self._loss_scale / 2, self._min_loss_scale)
        self._unskipped = 0

    def has_overflow(self, params: Sequence[Parameter]) -> bool:
        """Whether a gradient in this process is infinite or NaN. It counts as an `update`."""
        overflow = not all_finite(gradients_of(params)).asscalar()
        self.update(overflow)
        return overflow

    def state_dict(self) -> dict[str, Any]:
        """What changes in training, as plain numbers. The rule is not part of it."""
        return {
            "version": _STATE_VERSION,
            "loss_scale": self._loss_scale,
            "clean_steps": self._unskipped,
            "hysteresis": self._patience,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Goes on from a `state_dict`. A fixed scale stays, and so does all after an error."""
        if state.get("version") != _STATE_VERSION:
            raise ValueError(
                f"the loss scaler's state has version {state.get('version')!r}; "
                f"expected {_STATE_VERSION}"
            )
        _require_scale("the saved loss_scale", state.get("loss_scale"))
        _require_count("the saved clean_steps", state.get("clean_steps"), 0)
        _require_count("the saved hysteresis", state.get("hysteresis"), 1)
        if self._is_dynamic:
            self._loss_scale = float(state["loss_scale"])
            self._unskipped = state["clean_steps"]
            self._patience = state["hysteresis"]


def _require_scale(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ValueError(f"{name} is {value!r}; expected a finite number above 0")


def _require_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ValueError(f"{name} is {value!r}; expected a whole number of at least {least}")
