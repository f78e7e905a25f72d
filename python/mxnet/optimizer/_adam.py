"""Adam (Kingma and Ba, 2015) and its relatives."""

from __future__ import annotations

import math
from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from ._base import Index, Optimizer, assign, register, zeros_like
from ._fused import Job, as_jobs, call_fused, split_by_storage


@register
class Adam(Optimizer):
    """Steps scaled by running averages of the gradient and of its square.

    With `g` the rescaled gradient plus ``wd * weight``, clipped, step number `t` is::

        mean = beta1 * mean + (1 - beta1) * g
        square = beta2 * square + (1 - beta2) * g**2
        weight -= lr * sqrt(1 - beta2**t) / (1 - beta1**t) * mean / (sqrt(square) + epsilon)

    With `lazy_update`, a row_sparse gradient changes only the rows that it stores, of the weight
    and of the averages. `kwargs` are those of `Optimizer`.
    """

    lazy_update = True  # Absent from old files.
    _is_fused = True

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1 = beta1
        self.beta2 = beta2
        self.epsilon = epsilon
        self.lazy_update = lazy_update

    def create_state(self, index: Index, weight: NDArray) -> tuple[NDArray, NDArray]:
        mean = zeros_like(weight, same_storage=self.lazy_update)
        return mean, mean.copy()

    def _bias_correction(self, step: int) -> float:
        return math.sqrt(1 - self.beta2**step) / (1 - self.beta1**step)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index)
        options["lr"] *= self._bias_correction(self._index_update_count[index])
        nd.adam_update(
            weight,
            grad,
            *state,
            beta1=self.beta1,
            beta2=self.beta2,
            epsilon=self.epsilon,
            lazy_update=self.lazy_update,
            out=weight,
            **options,
        )

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        if not isinstance(index, list | tuple):
            super().update_multi_precision(index, weight, grad, state)
            return
        dense, sparse = split_by_storage(as_jobs(index, weight, grad, state))
        for job in sparse:
            super().update_multi_precision(*job)
        plain, mixed = _split_by_precision(self, dense)
        self._update_count([job[0] for job in dense])
        self._step_fused("_multi_adam_update", plain)
        self._step_fused("_multi_mp_adam_update", mixed)

    def _step_fused(self, operator: str, jobs: list[Job]) -> None:
        if not jobs:
            return
        indices = [job[0] for job in jobs]
        steps = [self._index_update_count[index] for index in indices]
        corrections = {step: self._bias_correction(step) for step in set(steps)}
        rates = zip(self._get_lrs(indices), steps, strict=True)
        call_fused(
            operator,
            jobs,
            lrs=[rate * corrections[step] for rate, step in rates],
            wds=self._get_wds(indices),
            beta1=self.beta1,
            beta2=self.beta2,
            epsilon=self.epsilon,
            num_weights=len(jobs),
            **self._gradient_options(),
        )


def _split_by_precision(optimizer: Optimizer, jobs: list[Job]) -> tuple[list[Job], list[Job]]:
    """Returns the jobs without a master weight, and those with one, now last among the states."""
    if not optimizer.multi_precision:
        return jobs, []
    plain, mixed = [], []
    for index, weight, grad, state in jobs:
        if optimizer._has_master(weight):
            master, means = state
            mixed.append((index, weight, grad, (*means, master)))
        else:
            plain.append((index, weight, grad, state))
    return plain, mixed


@register
class Adamax(Optimizer):
    """Adam with a decaying maximum of the gradient's magnitude in place of its root mean square.

    With `g` as for `Adam`, step number `t` is::

        mean = beta1 * mean + (1 - beta1) * g
        peak = max(beta2 * peak, abs(g))
        weight -= lr / (1 - beta1**t) * mean / peak
    """

    def __init__(
        self, learning_rate: float = 0.002, beta1: float = 0.9, beta2: float = 0.999, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1 = beta1
        self.beta2 = beta2

    def create_state(self, index: Index, weight: NDArray) -> tuple[NDArray, NDArray]:
        return zeros_like(weight), zeros_like(weight)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index)
        grad = self._clipped(self.rescale_grad * grad + options["wd"] * weight)
        mean, peak = state
        assign(mean, self.beta1 * mean + (1 - self.beta1) * grad)
        assign(peak, nd.maximum(self.beta2 * peak, grad.abs()))
        rate = options["lr"] / (1 - self.beta1 ** self._index_update_count[index])
        # An element that has never had a gradient stays put, where 0 / 0 would make it NaN.
        weight -= rate * mean / (peak + (peak == 0))


@register
class Nadam(Optimizer):
    """Adam with Nesterov's momentum (Dozat, 2016).

    The momentum warms up from half of `beta1` towards all of it, at the pace `schedule_decay`.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        schedule_decay: float = 0.004,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1 = beta1
        self.beta2 = beta2
        self.epsilon = epsilon
        self.schedule_decay = schedule_decay
        # The product of the momenta so far. As in MXNet, it grows with the update of every weight.
        self.m_schedule = 1.0

    def create_state(self, index: Index, weight: NDArray) -> tuple[NDArray, NDArray]:
        return zeros_like(weight), zeros_like(weight)

    def _momentum_at(self, step: int) -> float:
        return self.beta1 * (1 - 0.96 ** (step * self.schedule_decay) / 2)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index)
        step = self._index_update_count[index]
        grad = self._clipped(self.rescale_grad * grad + options["wd"] * weight)
        mean, square = state
        assign(mean, self.beta1 * mean + (1 - self.beta1) * grad)
        assign(square, self.beta2 * square + (1 - self.beta2) * grad.square())

        now, ahead = self._momentum_at(step), self._momentum_at(step + 1)
        self.m_schedule *= now
        grad_share = (1 - now) / (1 - self.m_schedule)
        mean_share = ahead / (1 - self.m_schedule * ahead)
        spread = (square / (1 - self.beta2**step)).sqrt() + self.epsilon
        weight -= options["lr"] * (grad_share * grad + mean_share * mean) / spread


@register
class LAMB(Optimizer):
    """Adam for large batches, with steps in proportion to each weight (You et al., 2020).

    The direction is Adam's step, with or without `bias_correction`, plus ``wd * weight``. The
    weight moves along it by `lr` times its own norm, which counts as no less than `lower_bound`
    and no more than `upper_bound`.
    """

    _is_fused = True

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1 = beta1
        self.beta2 = beta2
        self.epsilon = epsilon
        self.lower_bound = lower_bound
        self.upper_bound = upper_bound
        self.bias_correction = bias_correction
        self.aggregate_num = 45

    def create_state(self, index: Index, weight: NDArray) -> tuple[NDArray, NDArray]:
        return zeros_like(weight, same_storage=True), zeros_like(weight, same_storage=True)

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._update_count(index)
        self._step("_multi_lamb_update", as_jobs(index, weight, grad, state))

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        plain, mixed = _split_by_precision(self, as_jobs(index, weight, grad, state))
        self._update_count(index)
        self._step("_multi_lamb_update", plain)
        self._step("_multi_mp_lamb_update", mixed)

    def _step_parts(self, jobs: list[Job]) -> None:
        """In two phases, between which the ranks add up the norms."""
        if not jobs:
            return
        indices, weights, _, _ = zip(*jobs, strict=True)
        directions = [
            nd.lamb_update_phase1(
                weight,
                grad,
                *state,
                beta1=self.beta1,
                beta2=self.beta2,
                epsilon=self.epsilon,
                t=self._index_update_count[index],
                bias_correction=self.bias_correction,
                wd=self._get_wd(index),
                **self._gradient_options(),
            )
            for index, weight, grad, state in jobs
        ]
        norms = self._norms(indices, weights, directions)
        bounds = {"lower_bound": self.lower_bound or -1, "upper_bound": self.upper_bound or -1}
        for i, (weight, rate) in enumerate(zip(weights, self._get_lrs(indices), strict=True)):
            both = (norms[at].astype(weight.dtype, copy=False) for at in (i, len(jobs) + i))
            nd.lamb_update_phase2(weight, directions[i], *both, lr=rate, out=weight, **bounds)

    def _norms(self, indices: Any, weights: Any, directions: Any) -> NDArray:
        """Those of the whole weights, and then those of their directions."""
        return self._sums_of_squares(indices * 2, [*weights, *directions]).sqrt()

    def _step(self, operator: str, jobs: list[Job]) -> None:
        if (wholes := self._wholes) is not None:
            self._step_parts([job for job in jobs if wholes.is_part(job[0])])
            jobs = [job for job in jobs if not wholes.is_part(job[0])]
        dense, sparse = split_by_storage(jobs)
        self._step_fused(operator, dense)
        for job in sparse:  # One at a time, since each needs dense copies.
            self._step_fused(operator, [job])

    def _step_fused(self, operator: str, jobs: list[Job]) -> None:
        if not jobs:
            return
        indices = [job[0] for job in jobs]
        call_fused(
            operator,
            jobs,
            learning_rates=self._get_lrs(indices),
            wds=self._get_wds(indices),
            step_count=[self._index_update_count[index] for index in indices],
            beta1=self.beta1,
            beta2=self.beta2,
            epsilon=self.epsilon,
            lower_bound=self.lower_bound or -1,
            upper_bound=self.upper_bound or -1,
            bias_correction=self.bias_correction,
            num_tensors=len(jobs),
            **self._gradient_options(),
        )
