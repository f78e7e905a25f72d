"""The optimizers that a DeepSpeed-style configuration names, where MXNet's are missing or differ.

They are not registered, since other projects register their own under these names.
"""

from __future__ import annotations

import math
from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from ..optimizer import LAMB, Adam
from ..optimizer._base import Index, Optimizer, zeros_like


class AdamW(Adam):
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019).

    With the bias-corrected means of the gradient and of its square, a step is::

        weight -= lr * (mean / (sqrt(square) + epsilon) + wd * weight)

    Unless `decoupled`, ``wd * weight`` is added to the gradient instead.
    """

    is_elementwise = True

    def __init__(self, decoupled: bool = True, **kwargs: Any) -> None:
        super().__init__(lazy_update=False, **kwargs)
        self.decoupled = decoupled

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index) | {"beta1": self.beta1, "beta2": self.beta2}
        step = self._index_update_count[index]
        # The operators know no bias correction, so it is folded into their constants.
        correction = self._bias_correction(step)
        options |= {"epsilon": self.epsilon * math.sqrt(1 - self.beta2**step), "out": weight}
        if self.decoupled:
            options |= {"eta": options["lr"], "lr": correction}
            nd.contrib.adamw_update(weight, grad, *state, **options)
        else:
            options["lr"] *= correction
            nd.adam_update(weight, grad, *state, lazy_update=False, **options)


def _dense(array: NDArray) -> NDArray:
    return array if array.stype == "default" else array.tostype("default")


class BoundedLAMB(LAMB):
    """LAMB whose trust ratio, a weight's norm over its direction's, stays between two bounds.

    If either norm is 0, the ratio is 1.
    """

    def __init__(
        self, epsilon: float = 1e-8, min_coeff: float = 0.01, max_coeff: float = 10.0, **kwargs: Any
    ) -> None:
        if min_coeff > max_coeff or max_coeff == 0:
            raise ValueError(
                f"Lamb's max_coeff is {max_coeff}; expected a number above 0, and no less than "
                f"min_coeff, which is {min_coeff}"
            )
        super().__init__(epsilon=epsilon, **kwargs)
        self.min_coeff = min_coeff
        self.max_coeff = max_coeff

    def _step(self, operator: str, jobs: list[Any]) -> None:
        # The fused operators can bound only the weight's norm.
        self._step_parts([(i, weight, _dense(grad), state) for i, weight, grad, state in jobs])

    def _norms(self, indices: Any, weights: Any, directions: Any) -> NDArray:
        own, steps = super()._norms(indices, weights, directions).reshape(2, -1)
        bounded = nd.minimum(nd.maximum(own, steps * self.min_coeff), steps * self.max_coeff)
        return nd.concat(bounded * (own > 0), steps, dim=0)


class Lion(Optimizer):
    """Steps of one size, along the sign of a moving mean (Chen et al., 2023)::

    weight -= lr * (sign(beta1 * mean + (1 - beta1) * g) + wd * weight)
    mean = beta2 * mean + (1 - beta2) * g
    """

    is_elementwise = True

    def __init__(
        self, learning_rate: float = 0.001, beta1: float = 0.9, beta2: float = 0.999, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1 = beta1
        self.beta2 = beta2

    def create_state(self, index: Index, weight: NDArray) -> NDArray:
        return zeros_like(weight)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index)
        grad = self._clipped(grad * self.rescale_grad)
        direction = (self.beta1 * state + (1 - self.beta1) * grad).sign()
        weight -= options["lr"] * (direction + options["wd"] * weight)
        state[:] = self.beta2 * state + (1 - self.beta2) * grad


class CoupledAdaGrad(Optimizer):
    """AdaGrad whose `g` includes ``wd * weight``, and whose `epsilon` is outside the root::

    history += g**2
    weight -= lr * g / (sqrt(history) + epsilon)
    """

    is_elementwise = True

    def __init__(self, epsilon: float = 1e-10, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon = epsilon

    def create_state(self, index: Index, weight: NDArray) -> NDArray:
        return zeros_like(weight)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index)
        grad = self._clipped(grad * self.rescale_grad) + options["wd"] * weight
        state += grad.square()
        weight -= options["lr"] * grad / (state.sqrt() + self.epsilon)
