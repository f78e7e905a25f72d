"""Learning-rate schedules: callables from the number of updates so far to a rate.

Schedulers are pickled with their optimizer, so their attribute names are part of the file format.
"""

from __future__ import annotations

import logging
import math
from math import pi
from numbers import Integral

__all__ = [
    "CosineScheduler",
    "FactorScheduler",
    "LRScheduler",
    "MultiFactorScheduler",
    "PolyScheduler",
]


def _check_count(name: str, value: object, minimum: int) -> None:
    if not isinstance(value, Integral):
        raise AssertionError(f"{name} must be an integer, got {value!r}")
    if int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {value}")


def _check_steps(first_step: float, factor: float) -> None:
    if first_step < 1:
        raise ValueError(f"step must be at least 1, got {first_step}")
    if factor > 1:
        raise ValueError(f"factor must be at most 1, got {factor}")


def _log_change(num_update: int, rate: float) -> None:
    logging.info("Update[%d]: the learning rate is now %0.5e", num_update, rate)


class LRScheduler:
    """The base of all schedules.

    For the first `warmup_steps` updates the rate climbs from `warmup_begin_lr` to `base_lr`
    (`warmup_mode='linear'`) or stays at `warmup_begin_lr` (`'constant'`).
    """

    def __init__(
        self,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        _check_count("warmup_steps", warmup_steps, 0)
        if warmup_begin_lr > base_lr:
            raise ValueError(f"warmup_begin_lr ({warmup_begin_lr}) exceeds base_lr ({base_lr})")
        if warmup_mode not in ("linear", "constant"):
            raise ValueError(f"warmup_mode must be 'linear' or 'constant', got {warmup_mode!r}")
        self.base_lr = base_lr
        self.warmup_steps = warmup_steps
        self.warmup_final_lr = base_lr
        self.warmup_begin_lr = warmup_begin_lr
        self.warmup_mode = warmup_mode

    def __setstate__(self, state: dict[str, object]) -> None:
        # Files from early versions of MXNet know nothing of warm-up.
        vars(self).update({"warmup_steps": 0, **state})

    def get_warmup_lr(self, num_update: int) -> float:
        """Returns the rate for an update that lies within the warm-up."""
        if num_update >= self.warmup_steps:
            raise AssertionError(f"update {num_update} is past {self.warmup_steps} warm-up steps")
        if self.warmup_mode == "constant":
            return self.warmup_begin_lr
        climb = self.warmup_final_lr - self.warmup_begin_lr
        return self.warmup_begin_lr + climb * num_update / self.warmup_steps

    def __call__(self, num_update: int) -> float:
        """Returns the rate for update number `num_update`, which never decreases between calls."""
        raise NotImplementedError(f"{type(self).__name__} must define __call__")


class FactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after every `step` updates, down to `stop_factor_lr`."""

    def __init__(
        self,
        step: int,
        factor: float = 1,
        stop_factor_lr: float = 1e-8,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        _check_steps(step, factor)
        self.step = step
        self.factor = factor
        self.stop_factor_lr = stop_factor_lr
        self.count = 0  # The update at which the rate last dropped.

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        # A resumed run may be several drops behind.
        for _ in range(math.ceil((num_update - self.count) / self.step) - 1):
            self.count += self.step
            self.base_lr = max(self.base_lr * self.factor, self.stop_factor_lr)
            _log_change(num_update, self.base_lr)
        return self.base_lr


class MultiFactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after each of the updates listed in `step`."""

    def __init__(
        self,
        step: list[int],
        factor: float = 1,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        if not isinstance(step, list) or not step:
            raise AssertionError(f"step must be a list of at least one update, got {step!r}")
        if step != sorted(set(step)):
            raise ValueError(f"step must be strictly increasing, got {step}")
        _check_steps(step[0], factor)
        self.step = step
        self.cur_step_ind = 0  # How many drops have happened.
        self.factor = factor
        self.count = 0  # The update at which the rate last dropped.

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        for milestone in self.step[self.cur_step_ind :]:
            if num_update <= milestone:
                break
            self.cur_step_ind += 1
            self.count = milestone
            self.base_lr *= self.factor
            _log_change(num_update, self.base_lr)
        return self.base_lr


class _CurveScheduler(LRScheduler):
    """A rate that follows a curve from the end of the warm-up to `max_update`, then stays put."""

    def _set_span(self, max_update: int, final_lr: float) -> None:
        _check_count("max_update", max_update, 1)
        self.base_lr_orig = self.base_lr
        self.max_update = max_update
        self.final_lr = final_lr
        self.max_steps = max_update - self.warmup_steps

    def _remaining(self, progress: float) -> float:
        """The curve, which falls from 1 to 0 as `progress` goes from 0 to 1."""
        raise NotImplementedError

    def __call__(self, num_update: int) -> float:
        if num_update < self.warmup_steps:
            return self.get_warmup_lr(num_update)
        if num_update <= self.max_update:
            progress = (num_update - self.warmup_steps) / self.max_steps if self.max_steps else 1
            fall = self.base_lr_orig - self.final_lr
            self.base_lr = self.final_lr + fall * self._remaining(progress)
        return self.base_lr


class PolyScheduler(_CurveScheduler):
    """Lowers the rate to `final_lr` at `max_update` along ``(1 - progress) ** pwr``."""

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        pwr: float = 2,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self.power = pwr
        self._set_span(max_update, final_lr)

    def __setstate__(self, state: dict[str, object]) -> None:
        super().__setstate__({"final_lr": 0, "max_steps": state.get("max_update"), **state})

    def _remaining(self, progress: float) -> float:
        return (1 - progress) ** self.power


class CosineScheduler(_CurveScheduler):
    """Lowers the rate to `final_lr` at `max_update` along half a period of a cosine."""

    def __init__(
        self,
        max_update: int,
        base_lr: float = 0.01,
        final_lr: float = 0,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0,
        warmup_mode: str = "linear",
    ) -> None:
        super().__init__(base_lr, warmup_steps, warmup_begin_lr, warmup_mode)
        self._set_span(max_update, final_lr)

    def _remaining(self, progress: float) -> float:
        return (1 + math.cos(pi * progress)) / 2
