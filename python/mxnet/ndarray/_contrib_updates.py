"""The steps of AdamW and LAMB in `nd.contrib`, which take lists and plain numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._calls import call
from ._creation import full
from .ndarray import NDArray

__all__ = [
    "adamw_update",
    "mp_adamw_update",
    "multi_adamw_update",
    "multi_lamb_update",
    "multi_mp_adamw_update",
    "multi_mp_lamb_update",
]

_Arrays = Sequence[NDArray]
_Numbers = Sequence[float]


def _scale_beside(weight: NDArray, scale: NDArray | float) -> NDArray:
    if isinstance(scale, NDArray):
        return scale.as_in_context(weight.context)
    return full((1,), scale, weight.context, "float64")


def _interleaved(*lists: _Arrays) -> list[NDArray]:
    lengths = [len(arrays) for arrays in lists]
    if len(set(lengths)) > 1 or not lengths[0]:
        raise ValueError(
            f"each list needs an array for each weight, but their lengths are {lengths}"
        )
    return [array for group in zip(*lists, strict=True) for array in group]


def adamw_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    rescale_grad: NDArray | float,
    lr: float,
    eta: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    clip_gradient: float = -1,
    out: NDArray | None = None,
    name: str | None = None,
    **kwargs: Any,
) -> NDArray:
    """Moves the means in place, and returns the weight after a step of AdamW.

    That is ``weight - eta * (lr * mean / (sqrt(var) + epsilon) + wd * weight)``. If `rescale_grad`
    is zero or not finite, nothing changes.
    """
    inputs = weight, grad, mean, var, _scale_beside(weight, rescale_grad)
    params = lr, beta1, beta2, epsilon, wd, eta, clip_gradient
    return call("_adamw_update", *inputs, *params, out, name, **kwargs)


def mp_adamw_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    weight32: NDArray,
    rescale_grad: NDArray | float,
    lr: float,
    eta: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0,
    clip_gradient: float = -1,
    out: NDArray | None = None,
    name: str | None = None,
    **kwargs: Any,
) -> NDArray:
    """As `adamw_update`, on the float32 copy `weight32`, which changes in place."""
    inputs = weight, grad, mean, var, weight32, _scale_beside(weight, rescale_grad)
    params = lr, beta1, beta2, epsilon, wd, eta, clip_gradient
    return call("_mp_adamw_update", *inputs, *params, out, name, **kwargs)


def multi_adamw_update(
    weights: _Arrays,
    grads: _Arrays,
    mean: _Arrays,
    var: _Arrays,
    rescale_grad: NDArray | float,
    lrs: _Numbers,
    wds: _Numbers,
    etas: _Numbers,
    out: _Arrays | None = None,
    name: str | None = None,
    size: int = 0,
    **kwargs: Any,
) -> Any:
    """As `adamw_update`, for lists of arrays and rates. `size` is their length, if it is given."""
    inputs = *_interleaved(weights, grads, mean, var), _scale_beside(weights[0], rescale_grad)
    params = {"lrs": lrs, "wds": wds, "etas": etas, "num_weights": size or len(weights)}
    return call("_multi_adamw_update", *inputs, out=out, name=name, **params, **kwargs)


def multi_mp_adamw_update(
    weights: _Arrays,
    grads: _Arrays,
    mean: _Arrays,
    var: _Arrays,
    weights32: _Arrays,
    rescale_grad: NDArray | float,
    lrs: _Numbers,
    wds: _Numbers,
    etas: _Numbers,
    out: _Arrays | None = None,
    name: str | None = None,
    size: int = 0,
    **kwargs: Any,
) -> Any:
    """As `multi_adamw_update`, on the float32 copies `weights32`, which change in place."""
    inputs = _interleaved(weights, grads, mean, var, weights32)
    inputs.append(_scale_beside(weights[0], rescale_grad))
    params = {"lrs": lrs, "wds": wds, "etas": etas, "num_weights": size or len(weights)}
    return call("_multi_mp_adamw_update", *inputs, out=out, name=name, **params, **kwargs)


def multi_lamb_update(
    weights: _Arrays,
    grads: _Arrays,
    mean: _Arrays,
    var: _Arrays,
    step_count: Sequence[int],
    lrs: _Numbers,
    wds: _Numbers,
    out: _Arrays | None = None,
    num_tensors: int = 0,
    **kwargs: Any,
) -> Any:
    """Moves the means in place, and returns the weights after a step of `mx.optimizer.LAMB`.

    `step_count` has each weight's step number, from 1. `num_tensors` is the length of the lists, if
    it is given. `kwargs` are the optimizer's other settings, such as `beta1` and `rescale_grad`.
    """
    inputs = _interleaved(weights, grads, mean, var)
    params = {"step_count": step_count, "learning_rates": lrs, "wds": wds, **kwargs}
    count = num_tensors or len(weights)
    return call("_multi_lamb_update", *inputs, out=out, num_tensors=count, **params)


def multi_mp_lamb_update(
    weights: _Arrays,
    grads: _Arrays,
    mean: _Arrays,
    var: _Arrays,
    weights32: _Arrays,
    step_count: Sequence[int],
    lrs: _Numbers,
    wds: _Numbers,
    out: _Arrays | None = None,
    num_tensors: int = 0,
    **kwargs: Any,
) -> Any:
    """As `multi_lamb_update`, on the float32 copies `weights32`, which change in place."""
    inputs = _interleaved(weights, grads, mean, var, weights32)
    params = {"step_count": step_count, "learning_rates": lrs, "wds": wds, **kwargs}
    count = num_tensors or len(weights)
    return call("_multi_mp_lamb_update", *inputs, out=out, num_tensors=count, **params)
