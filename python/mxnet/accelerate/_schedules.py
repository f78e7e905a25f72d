"""The schedules that a DeepSpeed-style configuration names. Their arguments are its keys.

As everywhere in MXNet, the first update has the number 1.
"""

from __future__ import annotations

import math

from ..lr_scheduler import LRScheduler


class WarmupLR(LRScheduler):
    """Climbs from `warmup_min_lr` to `warmup_max_lr`, along a logarithm or a line, and stays."""

    def __init__(
        self,
        warmup_min_lr: float = 0.0,
        warmup_max_lr: float = 0.001,
        warmup_num_steps: int = 1000,
        warmup_type: str = "log",
    ) -> None:
        super().__init__(warmup_max_lr, max(warmup_num_steps, 2), warmup_min_lr)
        self.warmup_type = warmup_type

    def __call__(self, num_update: int) -> float:
        done = max(num_update - 1, 0)
        if done >= self.warmup_steps:
            return self._after_warmup(done - self.warmup_steps)
        if self.warmup_type == "log":
            return self._at_height(math.log(done + 1, self.warmup_steps))
        return self._at_height(done / self.warmup_steps)

    def _at_height(self, share: float) -> float:
        return self.warmup_begin_lr + (self.base_lr - self.warmup_begin_lr) * share

    def _after_warmup(self, done: int) -> float:
        return self.base_lr


class WarmupDecayLR(WarmupLR):
    """After the warm-up, falls along a line, and is at `warmup_min_lr` after `total_num_steps`."""

    def __init__(
        self,
        total_num_steps: int,
        warmup_min_lr: float = 0.0,
        warmup_max_lr: float = 0.001,
        warmup_num_steps: int = 1000,
        warmup_type: str = "log",
    ) -> None:
        super().__init__(warmup_min_lr, warmup_max_lr, warmup_num_steps, warmup_type)
        self.max_steps = max(total_num_steps - self.warmup_steps, 1)

    def _after_warmup(self, done: int) -> float:
        return self._at_height(max(1 - done / self.max_steps, 0))


class WarmupCosineLR(WarmupDecayLR):
    """Climbs to `base_lr` and falls along a cosine. The ratios are of `base_lr`."""

    def __init__(
        self,
        base_lr: float,
        total_num_steps: int,
        warmup_min_ratio: float = 0.0,
        warmup_num_steps: int = 1000,
        cos_min_ratio: float = 0.0001,
        warmup_type: str = "log",
    ) -> None:
        first = base_lr * warmup_min_ratio
        super().__init__(total_num_steps, first, base_lr, warmup_num_steps, warmup_type)
        self.final_lr = base_lr * cos_min_ratio

    def _after_warmup(self, done: int) -> float:
        remaining = (1 + math.cos(math.pi * min((done + 1) / self.max_steps, 1))) / 2
        return self.final_lr + (self.base_lr - self.final_lr) * remaining


class OneCycle(LRScheduler):
    """Rises and falls along lines, and then decays (Smith, 2018). Momentum does the reverse."""

    def __init__(
        self,
        cycle_min_lr: float,
        cycle_max_lr: float,
        cycle_first_step_size: int = 2000,
        cycle_second_step_size: int | None = None,
        decay_lr_rate: float = 0.0,
        decay_step_size: int = 0,
        cycle_momentum: bool = True,
        cycle_min_mom: float = 0.8,
        cycle_max_mom: float = 0.9,
    ) -> None:
        super().__init__(cycle_max_lr)
        self.min_lr = cycle_min_lr
        self.rise = cycle_first_step_size
        self.fall = cycle_second_step_size or cycle_first_step_size
        self.decay = decay_lr_rate / decay_step_size if decay_step_size else 0.0
        self.momenta = (cycle_max_mom, cycle_min_mom) if cycle_momentum else None

    def _height(self, num_update: int) -> float:
        return max(min(num_update / self.rise, 1 - (num_update - self.rise) / self.fall), 0)

    def __call__(self, num_update: int) -> float:
        rate = self.min_lr + (self.base_lr - self.min_lr) * self._height(num_update)
        return rate / (1 + self.decay * max(num_update - self.rise - self.fall, 0))

    def steer_momentum(self, optimizer: object, num_update: int) -> None:
        """Sets the momentum, or the first beta, of an optimizer that has one."""
        if self.momenta is not None:
            outer, inner = self.momenta
            for name in ("beta1", "momentum"):
                if getattr(optimizer, name, 0):
                    setattr(optimizer, name, outer + (inner - outer) * self._height(num_update))


class LRRangeTest(LRScheduler):
    """Grows without end, evenly or in stairs, to show at what rate training diverges."""

    def __init__(
        self,
        lr_range_test_min_lr: float = 0.001,
        lr_range_test_step_size: int = 2000,
        lr_range_test_step_rate: float = 1.0,
        lr_range_test_staircase: bool = False,
    ) -> None:
        super().__init__(lr_range_test_min_lr)
        self.step_size = lr_range_test_step_size
        self.step_rate = lr_range_test_step_rate
        self.staircase = lr_range_test_staircase

    def __call__(self, num_update: int) -> float:
        steps = num_update // self.step_size if self.staircase else num_update / self.step_size
        return self.base_lr * (1 + self.step_rate * steps)
