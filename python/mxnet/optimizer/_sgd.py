"""Stochastic gradient descent."""

from __future__ import annotations

from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from ._base import Index, Optimizer, register, zeros_like


@register
class SGD(Optimizer):
    """Gradient descent with optional momentum.

    With `g` the rescaled and clipped gradient, a step is::

        velocity = momentum * velocity - lr * (g + wd * weight)
        weight += velocity

    `lazy_update` concerns sparse gradients only. `kwargs` are those of `Optimizer`.
    """

    lazy_update = True  # Absent from old files.

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum
        self.lazy_update = lazy_update

    def create_state(self, index: Index, weight: NDArray) -> NDArray | None:
        return zeros_like(weight) if self.momentum else None

    def create_state_multi_precision(self, index: Index, weight: NDArray) -> Any:
        state = super().create_state_multi_precision(index, weight)
        # Saved states hold SGD's master weight last, unlike most optimizers'.
        return state[::-1] if self._has_master(weight) else state

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._step(index, weight, grad, state, multi_precision=False)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        self._step(index, weight, grad, state, multi_precision=True)

    def _step(self, index: Any, weight: Any, grad: Any, state: Any, multi_precision: bool) -> None:
        if isinstance(index, list | tuple):
            for one_index, one_weight, one_grad, one_state in zip(
                index, weight, grad, state, strict=True
            ):
                self._step(one_index, one_weight, one_grad, one_state, multi_precision)
            return

        options = self._begin_step(index) | {"lazy_update": self.lazy_update, "out": weight}
        velocity, master = state if multi_precision and self._has_master(weight) else (state, None)
        if velocity is None and master is None:
            nd.sgd_update(weight, grad, **options)
        elif velocity is None:
            nd.mp_sgd_update(weight, grad, master, **options)
        elif master is None:
            nd.sgd_mom_update(weight, grad, velocity, momentum=self.momentum, **options)
        else:
            nd.mp_sgd_mom_update(weight, grad, velocity, master, momentum=self.momentum, **options)
