"""Stochastic gradient descent and its variants."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from ._base import Index, Optimizer, assign, register, zeros_like
from ._fused import Job, as_jobs, call_fused, split_by_storage


class MomentumOptimizer(Optimizer):
    """The base of optimizers whose only state is a velocity, or None without momentum."""

    momentum: float
    lazy_update = False  # Whether the velocity is stored like the weight, as lazy steps need.

    def create_state(self, index: Index, weight: NDArray) -> NDArray | None:
        return zeros_like(weight, same_storage=self.lazy_update) if self.momentum else None

    def create_state_multi_precision(self, index: Index, weight: NDArray) -> Any:
        state = super().create_state_multi_precision(index, weight)
        # Saved states hold the master weight last for these optimizers, and first for the others.
        return state[::-1] if self._has_master(weight) else state

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._step(as_jobs(index, weight, grad, state), multi_precision=False)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._step(as_jobs(index, weight, grad, state), self.multi_precision)

    def _step(self, jobs: list[Job], multi_precision: bool) -> None:
        raise NotImplementedError

    def _by_operator(self, jobs: list[Job], multi_precision: bool) -> dict[str, list[Job]]:
        """Sorts jobs by the operator that suits their states, and lists those for `call_fused`."""
        groups = defaultdict(list)
        for index, weight, grad, state in jobs:
            is_mixed = multi_precision and self._has_master(weight)
            prefix, states = ("mp_", state) if is_mixed else ("", (state,))
            if states[0] is None:
                groups[prefix + "sgd_update"].append((index, weight, grad, states[1:]))
            else:
                groups[prefix + "sgd_mom_update"].append((index, weight, grad, states))
        return groups

    def _options_of(self, operator: str, momentum: float) -> dict[str, Any]:
        return self._gradient_options() | ({"momentum": momentum} if "mom" in operator else {})


@register
class SGD(MomentumOptimizer):
    """Gradient descent with optional momentum.

    With `g` the rescaled and clipped gradient, a step is::

        velocity = momentum * velocity - lr * (g + wd * weight)
        weight += velocity

    With `lazy_update`, a row_sparse gradient changes only the rows that it stores: the others
    neither decay nor coast. As in MXNet, a step through a `multi_precision` copy is never lazy.
    `kwargs` are those of `Optimizer`.
    """

    lazy_update = True  # Absent from old files.
    _is_fused = True

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum
        self.lazy_update = lazy_update
        self.aggregate_num = 4

    def _step(self, jobs: list[Job], multi_precision: bool) -> None:
        self._update_count([job[0] for job in jobs])
        for operator, group in self._by_operator(jobs, multi_precision).items():
            options = self._options_of(operator, self.momentum)
            dense, sparse = split_by_storage(group)
            for job in sparse:
                rate, decay = self._get_lr(job[0]), self._get_wd(job[0])
                call_fused(
                    operator, [job], lr=rate, wd=decay, lazy_update=self.lazy_update, **options
                )
            if dense:
                indices = [job[0] for job in dense]
                options |= {"lrs": self._get_lrs(indices), "wds": self._get_wds(indices)}
                call_fused(f"multi_{operator}", dense, num_weights=len(dense), **options)


@register
class ccSGD(SGD):
    """An old name of `SGD`."""

    _is_fused = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)


@register
class NAG(MomentumOptimizer):
    """Gradient descent with Nesterov's momentum, which looks one step ahead.

    With `g` the rescaled and clipped gradient, a step is::

        weight += momentum**2 * velocity - (1 + momentum) * lr * (g + wd * weight)
        velocity = momentum * velocity - lr * (g + wd * weight)
    """

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def _step(self, jobs: list[Job], multi_precision: bool) -> None:
        for operator, group in self._by_operator(jobs, multi_precision).items():
            for job in group:
                options = self._begin_step(job[0]) | self._options_of(operator, self.momentum)
                call_fused(operator.replace("sgd_mom", "nag_mom"), [job], **options)


@register
class Signum(Optimizer):
    """Steps of one size against the sign of the gradient's moving mean (Bernstein et al., 2018).

    `wd` is added to the gradient before the sign is taken, and `wd_lh` after. Without momentum the
    sign is the bare gradient's, and both come after.
    """

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.momentum = momentum
        self.wd_lh = wd_lh

    def create_state(self, index: Index, weight: NDArray) -> NDArray | None:
        return zeros_like(weight, same_storage=True) if self.momentum else None

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index) | {"out": weight}
        if state is None:
            options["wd"] += self.wd_lh
            nd.signsgd_update(weight, grad, **options)
        else:
            nd.signum_update(
                weight, grad, state, momentum=self.momentum, wd_lh=self.wd_lh, **options
            )


@register
class DCASGD(Optimizer):
    """Gradient descent that makes up for gradients that arrive late (Zheng et al., 2017).

    It adds ``lamda * g**2 * (weight - previous_weight)`` to the rescaled and clipped gradient `g`.
    """

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum
        self.lamda = lamda

    def create_state(self, index: Index, weight: NDArray) -> tuple[NDArray | None, NDArray]:
        return zeros_like(weight) if self.momentum else None, weight.copy()

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index)
        velocity, previous = state
        grad = self._clipped(grad * self.rescale_grad)
        grad = grad + self.lamda * grad.square() * (weight - previous)
        assign(previous, weight)
        options = {"lr": options["lr"], "wd": options["wd"], "lazy_update": False, "out": weight}
        if velocity is None:
            nd.sgd_update(weight, grad, **options)
        else:
            nd.sgd_mom_update(weight, grad, velocity, momentum=self.momentum, **options)


@register
class SGLD(Optimizer):
    """Samples from a posterior by Langevin dynamics (Welling and Teh, 2011).

    A step is half a step of gradient descent, plus normal noise whose variance is `lr`.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index)
        deviation = math.sqrt(options["lr"])
        options["lr"] /= 2
        nd.sgd_update(weight, grad, lazy_update=False, out=weight, **options)
        if self._wholes is None:
            noise = nd.random.normal(0, deviation, weight.shape or 1, weight.dtype, weight.context)
            weight += noise._view(weight.shape)
        else:
            weight += self._wholes.noise(index, deviation)


@register
class Test(Optimizer):
    """Adds the rescaled gradient to the weight and copies that to the state, for testing stores."""

    __test__ = False  # The name would attract pytest.

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def create_state(self, index: Index, weight: NDArray) -> NDArray:
        return zeros_like(weight)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        weight += self.rescale_grad * grad
        assign(state, weight)
