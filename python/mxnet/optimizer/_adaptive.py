"""Optimizers that give each element a rate of its own, from its past squared gradients."""

from __future__ import annotations

from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from ._base import Index, Optimizer, assign, register, zeros_like


def _zero_states(weight: NDArray, count: int, *, same_storage: bool = False) -> tuple[NDArray, ...]:
    return tuple(zeros_like(weight, same_storage=same_storage) for _ in range(count))


@register
class AdaGrad(Optimizer):
    """Steps divided by the root of the sum of all squared gradients (Duchi et al., 2011).

    With `g` the rescaled and clipped gradient, a step is::

        history += g**2
        weight -= lr * (g / sqrt(history + eps) + wd * weight)

    A row_sparse gradient changes only the rows that it stores, so the others do not decay.
    """

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def create_state(self, index: Index, weight: NDArray) -> NDArray:
        return zeros_like(weight, same_storage=True)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index) | {"epsilon": self.float_stable_eps, "out": weight}
        nd._internal._sparse_adagrad_update(weight, grad, state, **options)


@register
class AdaDelta(Optimizer):
    """Steps that need no learning rate, and ignore it (Zeiler, 2012).

    With `g` the rescaled and clipped gradient, and moving means that keep the share `rho`::

        change = g * sqrt(mean(change**2) + epsilon) / sqrt(mean(g**2) + epsilon)
        weight -= change + wd * weight
    """

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rho = rho
        self.epsilon = epsilon

    def create_state(self, index: Index, weight: NDArray) -> tuple[NDArray, ...]:
        return _zero_states(weight, 2)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        self._update_count(index)
        grad = self._clipped(grad * self.rescale_grad)
        grad_square, change_square = state
        assign(grad_square, self.rho * grad_square + (1 - self.rho) * grad.square())
        change = grad * ((change_square + self.epsilon) / (grad_square + self.epsilon)).sqrt()
        assign(change_square, self.rho * change_square + (1 - self.rho) * change.square())
        nd.sgd_update(weight, change, lr=1, wd=self._get_wd(index), lazy_update=False, out=weight)


@register
class RMSProp(Optimizer):
    """Steps divided by the root of a moving mean of squared gradients, which keeps `gamma1`.

    If `centered`, the divisor is the gradient's standard deviation instead, and the steps have the
    momentum `gamma2` (Graves, 2013). `epsilon` is added under the root. `clip_weights` limits the
    magnitude of the weights.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.gamma1 = gamma1
        self.gamma2 = gamma2
        self.centered = centered
        self.epsilon = epsilon
        self.clip_weights = clip_weights

    def create_state(self, index: Index, weight: NDArray) -> tuple[NDArray, ...]:
        return _zero_states(weight, 3 if self.centered else 1, same_storage=True)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index) | {
            "gamma1": self.gamma1,
            "epsilon": self.epsilon,
            "clip_weights": self.clip_weights or -1,
            "out": weight,
        }
        if self.centered:
            nd.rmspropalex_update(weight, grad, *state, gamma2=self.gamma2, **options)
        else:
            nd.rmsprop_update(weight, grad, *state, **options)


@register
class Ftrl(Optimizer):
    """Follow the Regularized Leader (McMahan et al., 2013), which makes weights sparse.

    `lamda1` is the L1 penalty and `wd` the L2 penalty. An element's rate is
    ``learning_rate / (beta + sqrt(sum(g**2)))``. If the weight and the gradient are both
    row_sparse, a step changes only the rows that the gradient stores.
    """

    def __init__(
        self, lamda1: float = 0.01, learning_rate: float = 0.1, beta: float = 1, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.lamda1 = lamda1
        self.beta = beta
        self.lr = learning_rate  # As in MXNet, it does not replace a scheduler's own rate.

    def create_state(self, index: Index, weight: NDArray) -> tuple[NDArray, ...]:
        return _zero_states(weight, 2, same_storage=True)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index) | {"lamda1": self.lamda1, "beta": self.beta}
        nd.ftrl_update(weight, grad, *state, out=weight, **options)


@register
class FTML(Optimizer):
    """Follow the Moving Leader (Zheng and Kwok, 2017): as `Ftrl`, but old gradients fade.

    `beta1` is the share kept of the gradients, and `beta2` of their squares.
    """

    def __init__(
        self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.beta1 = beta1
        self.beta2 = beta2
        self.epsilon = epsilon

    def create_state(self, index: Index, weight: NDArray) -> tuple[NDArray, ...]:
        return _zero_states(weight, 3)

    def update(self, index: Index, weight: NDArray, grad: NDArray, state: Any) -> None:
        options = self._begin_step(index)
        options["clip_grad"] = options.pop("clip_gradient")
        options |= {"beta1": self.beta1, "beta2": self.beta2, "epsilon": self.epsilon}
        step = self._index_update_count[index]
        nd.ftml_update(weight, grad, *state, t=step, out=weight, **options)
