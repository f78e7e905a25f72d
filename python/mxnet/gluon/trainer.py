"""Applies an optimizer to a network's parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import autograd
from .. import ndarray as nd
from .._files import atomic_write
from ..base import MXNetError
from ..ndarray import NDArray
from ..optimizer import Optimizer, Updater, create
from ._parameter import Parameter
from ._parameter_dict import ParameterDict
from ._parameter_files import FileName

__all__ = ["Trainer"]

_LOCAL_STORES = ("device", "local")


class Trainer:
    """Updates `params` from their gradients, with an optimizer or the name of one.

    Where parameters have several contexts, their gradients are summed, unless `kvstore` is None.
    By default one update is then made and copied to every context. With `update_on_kvstore=False`
    the sum replaces each gradient and each context updates its own copy, so `allreduce_grads` and
    `update` can be called apart.
    """

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Sequence[Parameter],
        optimizer: str | Optimizer,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: Any = "device",
        compression_params: Mapping[str, Any] | None = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        if kvstore is not None and kvstore not in _LOCAL_STORES:
            raise NotImplementedError(
                f"kvstore must be 'device', 'local' or None, got {kvstore!r}; training across "
                "machines is not available"
            )
        if compression_params:
            raise NotImplementedError("gradient compression is not available")
        self._params = _ordered(params)
        self._sums_gradients = kvstore is not None
        self._updates_once = self._sums_gradients and update_on_kvstore in (None, True)

        if isinstance(optimizer, Optimizer):
            if optimizer_params:
                raise AssertionError("optimizer_params goes with a name, not with an Optimizer")
        else:
            optimizer = create(optimizer, **(optimizer_params or {}))
        self._scale = optimizer.rescale_grad
        self._use(optimizer, [Updater(optimizer) for _ in range(self._count_contexts())])

    def _use(self, optimizer: Optimizer, updaters: list[Updater]) -> None:
        optimizer.param_dict = dict(enumerate(self._params))
        for updater in updaters:
            updater.optimizer = optimizer
        self._optimizer = optimizer
        self._updaters = updaters

    def _count_contexts(self) -> int:
        contexts = self._params[0].list_ctx() if self._params else []
        for param in self._params:
            if param.list_ctx() != contexts:
                raise AssertionError(
                    f"all parameters must be on the same contexts, but {self._params[0].name!r} is "
                    f"on {contexts} and {param.name!r} on {param.list_ctx()}"
                )
        return max(len(contexts), 1)

    @property
    def optimizer(self) -> Optimizer:
        """The optimizer. `load_states` replaces it with the saved one."""
        return self._optimizer

    @property
    def learning_rate(self) -> float:
        """The optimizer's current rate."""
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Changes the rate of an optimizer that has no scheduler."""
        self._optimizer.set_learning_rate(lr)

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Updates the parameters from their gradients, divided by `batch_size`.

        A parameter that no backward pass has reached since the last step is an error, or with
        `ignore_stale_grad` is left as it is.
        """
        due = self._begin_update(batch_size, ignore_stale_grad)
        if len(self._updaters) == 1:
            self._update_each_copy(due)
        elif self._updates_once:
            self._update_once(due)
        else:
            self._allreduce_grads()
            self._update_each_copy(due)

    def allreduce_grads(self) -> None:
        """The first half of `step`: replaces each gradient with the sum over the contexts."""
        self._require_separate_halves("allreduce_grads")
        self._allreduce_grads()

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The second half of `step`, for gradients that were changed after `allreduce_grads`."""
        self._require_separate_halves("update")
        self._update_each_copy(self._begin_update(batch_size, ignore_stale_grad))

    def _require_separate_halves(self, method: str) -> None:
        if self._updates_once and len(self._updaters) > 1:
            raise AssertionError(f"on several contexts, {method} needs update_on_kvstore=False")

    def _begin_update(self, batch_size: float, ignore_stale_grad: bool) -> dict[int, Parameter]:
        """Returns the parameters to update, by index. Nothing has changed if this raises."""
        due = {}
        for index, param in enumerate(self._params):
            if param._grad_req == "null":
                continue
            copies = param._data or param.list_data()
            if len(copies) != len(self._updaters):
                raise RuntimeError(
                    f"parameter {param.name!r} has moved to {param.list_ctx()}; make a new Trainer"
                )
            for weight in copies:
                if weight._fresh_grad:
                    due[index] = param
                elif not ignore_stale_grad:
                    raise UserWarning(
                        f"no backward pass has reached parameter {param.name!r} on "
                        f"{weight.context} since the last step; if the network is meant to leave "
                        "it out, pass ignore_stale_grad=True"
                    )
        self._optimizer.rescale_grad = self._scale / batch_size
        return due

    def _allreduce_grads(self) -> None:
        if not self._sums_gradients or len(self._updaters) == 1:
            return
        with autograd.pause():
            for param in self._params:
                if param.grad_req != "null":
                    total = _total_gradient(param)
                    for grad in param.list_grad():
                        total.copyto(grad)

    def _update_each_copy(self, due: dict[int, Parameter]) -> None:
        with autograd.pause():
            for position, updater in enumerate(self._updaters):
                here = due
                if not self._sums_gradients:  # Then one copy can be stale while another is not.
                    here = {i: p for i, p in due.items() if p.list_data()[position]._fresh_grad}
                weights = [param.list_data()[position] for param in here.values()]
                grads = [param.list_grad()[position] for param in here.values()]
                updater(list(here), grads, weights)
                for weight in weights:
                    weight._fresh_grad = False

    def _update_once(self, due: dict[int, Parameter]) -> None:
        with autograd.pause():
            for index, param in due.items():
                first, *others = copies = param.list_data()
                self._updaters[0](index, _total_gradient(param), first)
                for other in others:
                    first.copyto(other)
                for weight in copies:
                    weight._fresh_grad = False

    def save_states(self, fname: FileName) -> None:
        """Saves the optimizer, with its scheduler and its state for each parameter."""
        with atomic_write(fname) as file:
            file.write(self._updaters[0].get_states(dump_optimizer=True))

    def load_states(self, fname: FileName) -> None:
        """Restores what `save_states` saved. After an error the trainer is unchanged."""
        saved = Path(fname).read_bytes()
        updaters = [Updater(self._optimizer) for _ in self._updaters]
        try:
            for updater in updaters:
                updater.set_states(saved)
        except MXNetError as error:
            raise MXNetError(f"{fname}: {error}") from error
        self._use(updaters[0].optimizer, updaters)


def _ordered(params: Any) -> list[Parameter]:
    """Lists each parameter once. Saved states go by position, and a dict's order is by name."""
    if isinstance(params, ParameterDict | Mapping):
        params = [params[name] for name in sorted(params)]
    if not isinstance(params, list | tuple):
        raise ValueError(f"params must be a list or a dict, got {type(params).__name__}")
    for param in params:
        if not isinstance(param, Parameter):
            raise ValueError(f"params must hold Parameters, got {type(param).__name__}")
    return list(dict.fromkeys(params))


def _total_gradient(param: Parameter) -> NDArray:
    """Sums the gradients on the first context. A stale one would repeat an earlier batch."""
    copies = param.list_data()
    pairs = list(zip(copies, param.list_grad(), strict=True))
    grads = [grad for weight, grad in pairs if weight._fresh_grad] or param.list_grad()
    return nd.add_n(*(grad.as_in_context(copies[0].context) for grad in grads))
