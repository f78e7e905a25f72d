"""The interface that came before `mx.autograd`, in which training and recording are one switch."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .. import autograd
from .. import ndarray as nd
from ..ndarray import NDArray

__all__ = [
    "TrainingStateScope",
    "backward",
    "compute_gradient",
    "grad",
    "grad_and_loss",
    "mark_variables",
    "set_is_training",
    "test_section",
    "train_section",
]


def set_is_training(is_train: bool) -> bool:
    """Turns training and recording on or off together, and returns whether it was recording."""
    autograd.set_training(is_train)
    return autograd.set_recording(is_train)


class TrainingStateScope:
    """A `with` block in which training and recording are both `enter_state`."""

    def __init__(self, enter_state: bool) -> None:
        self._scope = autograd.record() if enter_state else autograd.pause()

    def __enter__(self) -> None:
        self._scope.__enter__()

    def __exit__(self, ptype: Any, value: Any, trace: Any) -> None:
        self._scope.__exit__(ptype, value, trace)


def train_section() -> TrainingStateScope:
    """A `with` block that is recorded, in training mode."""
    return TrainingStateScope(True)


def test_section() -> TrainingStateScope:
    """A `with` block that is not recorded, in prediction mode."""
    return TrainingStateScope(False)


def mark_variables(
    variables: Sequence[NDArray], gradients: Sequence[NDArray], grad_reqs: Any = "write"
) -> None:
    """Has `backward` write each variable's gradient into the matching array."""
    autograd.mark_variables(variables, gradients, grad_reqs)


def backward(outputs: Sequence[NDArray], out_grads: Any = None, retain_graph: bool = False) -> None:
    """Computes the marked variables' gradients from a list of outputs."""
    autograd.backward(outputs, out_grads, retain_graph)


def compute_gradient(outputs: Sequence[NDArray]) -> None:
    """As `backward`."""
    backward(outputs)


def grad_and_loss(
    func: Callable[..., Any], argnum: int | Sequence[int] | None = None
) -> Callable[..., tuple[list[NDArray], Any]]:
    """A function that returns the gradients of `func` and its result.

    The gradients are those of the arguments at the places in `argnum`, or else of all.
    """

    @functools.wraps(func)
    def differentiated(*args: Any) -> tuple[list[NDArray], Any]:
        places = [argnum] if isinstance(argnum, int) else argnum
        variables = list(args) if places is None else [args[place] for place in places]
        for variable in variables:
            if not isinstance(variable, NDArray):
                raise AssertionError(f"a {type(variable).__name__} has no gradient")
        grads = [nd.zeros(array.shape, array.context, array.dtype) for array in variables]
        mark_variables(variables, grads)
        with train_section():
            result = func(*args)
        backward([result] if isinstance(result, NDArray) else result)
        return grads, result

    return differentiated


def grad(
    func: Callable[..., Any], argnum: int | Sequence[int] | None = None
) -> Callable[..., list[NDArray]]:
    """As `grad_and_loss`, for the gradients alone."""
    both = grad_and_loss(func, argnum)
    return functools.wraps(func)(lambda *args: both(*args)[0])
