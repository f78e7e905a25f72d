"""Adam (Kingma and Ba, 2015)."""

from __future__ import annotations

import math
from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from ._base import Index, Optimizer, register, zeros_like


@register
class Adam(Optimizer):
    """Steps scaled by running averages of the gradient and of its square.

    With `g` the rescaled gradient plus ``wd * weight``, clipped, step number `t` is::

        mean = beta1 * mean + (1 - beta1) * g
        square = beta2 * square + (1 - beta2) * g**2
        weight -= lr * sqrt(1 - beta2**t) / (1 - beta1**t) * mean / (sqrt(square) + epsilon)

    `lazy_update` concerns sparse gradients only. `kwargs` are those of `Optimizer`.
    """

    lazy_update = True  # Absent from old files.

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
        return zeros_like(weight), zeros_like(weight)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index)
        step = self._index_update_count[index]
        options["lr"] *= math.sqrt(1 - self.beta2**step) / (1 - self.beta1**step)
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
