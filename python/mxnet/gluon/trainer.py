"""Applies an optimizer to a network's parameters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .. import autograd
from ..kvstore import KVStore, KVStoreBase
from ..kvstore import create as create_store
from ..kvstore._updating import (
    _create_kvstore,
    check_compression,
    is_asynchronous,
    is_distributed,
    push_and_pull,
    set_compression,
)
from ..ndarray import NDArray
from ..optimizer import Optimizer, Updater, create
from ..optimizer._updater import read_states, write_states
from ._parameter import Parameter
from ._parameter_dict import ParameterDict
from ._parameter_files import FileName
from ._replicas import Replicas

__all__ = ["Trainer"]


class Trainer:
    """Updates `params` from their gradients, with an optimizer or the name of one.

    `kvstore` sums the gradients of a parameter's contexts. It is a store, the name of one, which
    is used only if there are several contexts, or None for no sum. By default the store then makes
    one update, if it can, and that is copied to every context. With `update_on_kvstore=False` the
    sum replaces each gradient and each context updates its own copy, so `allreduce_grads` and
    `update` can be called apart.

    With sparse gradients that is the default, since the sum has only some rows and a copy has all.
    Row_sparse parameters are always updated by the store, even on one context.

    With 'dist_sync' or 'dist_device_sync' the sum is also over the ranks of a job, so `step` takes
    the size of all their batches together; if they give different sizes, all use one of those.
    Every rank must make the trainer and take each step.
    Rank 0's weights replace the others' when the trainer is made, and again at its first step.
    `compression_params` goes to the store's `set_gradient_compression`.
    """

    # For trainers that were pickled without them.
    _replicas: Replicas | None = None
    _compression_params: Mapping[str, Any] | None = None
    _amp_scaling: Any = None  # Set by `amp.init_trainer`.

    def __init__(
        self,
        params: ParameterDict | Mapping[str, Parameter] | Sequence[Parameter],
        optimizer: str | Optimizer,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: Any = "device",
        compression_params: Mapping[str, Any] | None = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        if compression_params:
            check_compression(compression_params)
        self._compression_params = compression_params
        self._params = _ordered(params)
        if isinstance(optimizer, Optimizer):
            if optimizer_params:
                raise AssertionError("optimizer_params goes with a name, not with an Optimizer")
        else:
            optimizer = create(optimizer, **(optimizer_params or {}))
        self._scale = optimizer.rescale_grad
        updaters = [Updater(optimizer) for _ in range(self._count_contexts())]
        kvstore = _checked_store(kvstore)
        for param in self._params:
            if param._trainer is not None and param._stype != "default":
                raise RuntimeError(f"the sparse parameter {param.name!r} has a Trainer already")
        if isinstance(kvstore, KVStore) and is_distributed(kvstore):
            self._replicas = Replicas(params, self._params)
            self._params = self._replicas.params
        self._use(optimizer, updaters)

        # Subclasses in other projects use these names, and those of the next two methods.
        self._kvstore_params = {"kvstore": kvstore, "update_on_kvstore": update_on_kvstore}
        self._kv_initialized = False
        self._kvstore: Any = None
        self._update_on_kvstore: bool | None = None
        self._params_to_init = list(self._params)
        self._claim_sparse_params()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Copied parameters have forgotten their trainer.
        vars(self).update(state)
        self._claim_sparse_params()

    def _claim_sparse_params(self) -> None:
        self._sparse_indices = {p: i for i, p in enumerate(self._params) if p._stype != "default"}
        for param in self._sparse_indices:
            param._trainer = param._trainer or self

    def _init_kvstore(self) -> None:
        weights = {param.name: param._data[0] for param in self._params if param._data}
        given, wanted = self._kvstore_params["kvstore"], self._kvstore_params["update_on_kvstore"]
        if self._sparse_indices:
            store, by_default = _store_for_sparse_weights(given, wanted), True
        else:
            store, by_default = _create_kvstore(given, len(self._updaters), weights)
            are_dense = all(param._grad_stype == "default" for param in self._params)
            by_default &= are_dense or is_asynchronous(store)
        if store is not None:
            if wanted and not store.is_capable(KVStoreBase.OPTIMIZER):
                raise ValueError(
                    f"{type(store).__name__} cannot run an optimizer; pass update_on_kvstore=False"
                )
            if is_asynchronous(store) and wanted is not None and not wanted:
                raise ValueError(f"{store.type} updates on the store; drop update_on_kvstore=False")
            set_compression(store, self._compression_params)
            self._update_on_kvstore = by_default if wanted is None else bool(wanted)
            if self._update_on_kvstore:
                store.set_optimizer(self._optimizer)
        self._kvstore = store
        self._kv_initialized = True

    def _init_params(self) -> None:
        """Gives the store each parameter that has got its values since the last call."""
        waiting = set(self._params_to_init) if self._kvstore is not None else set()
        ready = {param for param in waiting if param._data is not None}
        if ready and self._replicas is not None:
            self._replicas.enter(self._kvstore, ready)
            waiting -= ready
        for index, param in enumerate(self._params):
            if param in waiting and param._data is not None:
                if param._table is None:
                    self._kvstore.broadcast(index, param._data[0], param.list_data())
                else:
                    self._kvstore.init(index, param._data[0])  # It follows the table from now on.
                waiting.remove(param)
        self._params_to_init = [param for param in self._params if param in waiting]

    def _prepare_store(self) -> None:
        if not self._kv_initialized:
            self._init_kvstore()
        if self._params_to_init:
            self._init_params()

    def _prepare_states(self) -> None:
        """As `_prepare_store`, but without a collective, so that one rank may save by itself."""
        if not self._kv_initialized:
            self._init_kvstore()
        if not self._is_synchronous():
            self._prepare_store()

    def _is_synchronous(self) -> bool:
        return self._replicas is not None and not is_asynchronous(self._kvstore)

    def _agree_on_freshness(self) -> None:
        self._prepare_store()
        if self._replicas is not None and self._is_synchronous():
            self._replicas.agree_on_freshness()

    def _row_sparse_pull(self, parameter: Parameter, out: list[NDArray], row_id: NDArray) -> None:
        self._prepare_store()
        index = self._sparse_indices[parameter]
        self._kvstore._follow(index, self._stored_table(parameter))
        self._kvstore.row_sparse_pull(index, out, row_ids=row_id)

    def _refresh_table(self, param: Parameter) -> None:
        """Fetches the whole of a table that another rank may be updating."""
        if self._kvstore is not None and param not in self._params_to_init:
            assert param._table is not None
            self._kvstore._refresh(self._sparse_indices[param], param._table)

    def _stored_table(self, param: Parameter) -> NDArray:
        """The parameter's table, moved to where the store works, so that the two can share it."""
        assert param._table is not None
        param._table = param._table.as_in_context(self._kvstore._home_for(*param._copies()))
        return param._table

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
        `ignore_stale_grad` is left as it is. Ranks that it did not reach add zeros to the others'.
        """
        if ignore_stale_grad:
            self._agree_on_freshness()
        due = self._begin_update(batch_size, ignore_stale_grad)
        if self._update_on_kvstore:
            self._update_on_store(due)
            return
        if self._replicas is not None and ignore_stale_grad:
            self._sum_over_ranks(due.items())
        else:
            self._allreduce_grads()
        self._update_each_copy(due)

    def allreduce_grads(self) -> None:
        """The first half of `step`: sums each gradient, in place, over contexts and ranks."""
        self._require_separate_halves("allreduce_grads")
        self._agree_on_freshness()
        self._allreduce_grads()

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The second half of `step`, for gradients that were changed after `allreduce_grads`."""
        self._require_separate_halves("update")
        self._update_each_copy(self._begin_update(batch_size, ignore_stale_grad))

    def _require_separate_halves(self, method: str) -> None:
        self._prepare_store()
        if self._update_on_kvstore:
            raise AssertionError(f"with a store, {method} needs update_on_kvstore=False")

    def _begin_update(self, batch_size: float, ignore_stale_grad: bool) -> dict[int, Parameter]:
        """Returns the parameters to update, by index. Nothing has changed if this raises."""
        self._prepare_store()
        if hasattr(batch_size, "asnumpy"):  # Such as a count of tokens, in mx.np.
            batch_size = batch_size.asnumpy().item()
        due = {}
        for index, param in enumerate(self._params):
            if param._grad_req == "null":
                continue
            copies = param._data or param._copies()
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
        if self._replicas is not None and self._is_synchronous():
            batch_size = self._replicas.agree_on_step(batch_size, self._shared_settings(), due)
        self._optimizer.rescale_grad = self._scale / batch_size
        return due

    def _shared_settings(self) -> dict[str, float]:
        """Those that a program is apt to change on one rank alone, as by loading states there."""
        optimizer = self._optimizer
        settings = {"learning_rate": optimizer.lr or 0, "num_update": optimizer.num_update}
        # A loss's scale is taken out of what goes to the store's optimizer, and so may differ.
        if self._amp_scaling is None or not self._update_on_kvstore:
            settings["rescale_grad"] = self._scale
        return {name: float(value) for name, value in settings.items()}

    def _allreduce_grads(self) -> None:
        if self._kvstore is None:
            return
        if self._replicas is not None:
            self._sum_over_ranks(enumerate(self._params))
            return
        for index, param in enumerate(self._params):
            if param.grad_req == "null":
                continue
            if isinstance(self._kvstore, KVStore):
                push_and_pull(self._kvstore, index, _fresh_gradients(param), param.list_grad())
            else:
                self._kvstore.pushpull(index, param.list_grad(), priority=-index)

    def _sum_over_ranks(self, params: Iterable[tuple[int, Parameter]]) -> None:
        self._kvstore._sum_in_place({i: p._grad for i, p in params if p._grad is not None})

    def _update_each_copy(self, due: dict[int, Parameter]) -> None:
        if self._amp_scaling is not None and self._amp_scaling.skips_step(self, due.values()):
            return
        for position, updater in enumerate(self._updaters):
            here: dict[int, Any] = due
            # Without a sum, one copy can be stale while another is not.
            if self._kvstore is None and len(self._updaters) > 1:
                here = {i: p for i, p in here.items() if p._data[position]._fresh_grad}
            weights = [param._data[position] for param in here.values()]
            grads = [param._grad[position] for param in here.values()]
            with autograd.pause():
                updater(list(here), grads, weights)
            for weight in weights:
                weight._fresh_grad = False

    def _update_on_store(self, due: dict[int, Parameter]) -> None:
        if self._amp_scaling is not None and self._amp_scaling.skips_step(self, due.values()):
            return
        store = self._kvstore
        copies = [param._copies() for param in due.values()]
        if isinstance(store, KVStore):
            # A table is updated where it is. Its copies wait until a batch asks for their rows.
            targets = [
                weights if param._table is None else [self._stored_table(param)]
                for param, weights in zip(due.values(), copies, strict=True)
            ]
            # The parameters may have been loaded, set or cast since the last step.
            for index, weights in zip(due, targets, strict=True):
                store._follow(index, weights[0])
            store.pushpull(list(due), [_fresh_gradients(param) for param in due.values()], targets)
        else:
            for index, param in due.items():
                store.pushpull(index, param.list_grad(), out=param.list_data(), priority=-index)
        for weights in copies:
            for weight in weights:
                weight._fresh_grad = False

    def save_states(self, fname: FileName) -> None:
        """Saves the optimizer, with its scheduler and its state for each parameter."""
        self._prepare_states()
        if self._update_on_kvstore:
            self._kvstore.save_optimizer_states(fname, dump_optimizer=True)
        else:
            write_states(self._updaters[0], fname, dump_optimizer=True)

    def load_states(self, fname: FileName) -> None:
        """Restores what `save_states` saved. After an error the trainer is unchanged."""
        self._prepare_states()
        if self._update_on_kvstore:
            self._kvstore.load_optimizer_states(fname)
            # A store of another project may keep its optimizer out of reach.
            holder = getattr(self._kvstore, "_updater", self)
            self._use(holder.optimizer, self._updaters)
            return
        updaters = [Updater(self._optimizer) for _ in self._updaters]
        read_states(updaters, fname)
        self._use(updaters[0].optimizer, updaters)


def _checked_store(kvstore: Any) -> Any:
    """Refuses a bad name now, and not at the first step. A distributed store is made only once."""
    if isinstance(kvstore, str) and kvstore.lower() not in KVStoreBase.kv_registry:
        store = create_store(kvstore)
        return store if is_distributed(store) else kvstore
    if not isinstance(kvstore, str | KVStoreBase | None):
        raise TypeError(f"kvstore must be a store, the name of one or None, got {kvstore!r}")
    return kvstore


def _store_for_sparse_weights(kvstore: Any, update_on_kvstore: bool | None) -> KVStore:
    store = create_store(kvstore) if isinstance(kvstore, str) else kvstore
    if not isinstance(store, KVStore):
        raise TypeError(f"row_sparse parameters need a KVStore or its name, got {kvstore!r}")
    if update_on_kvstore is not None and not update_on_kvstore:
        raise ValueError(
            "row_sparse parameters are updated on the store; drop update_on_kvstore=False"
        )
    return store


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


def _fresh_gradients(param: Parameter) -> list[NDArray]:
    """Leaves out the contexts that sat out this step, which would repeat an earlier batch."""
    pairs = zip(param._copies(), param.list_grad(), strict=True)
    return [grad for weight, grad in pairs if weight._fresh_grad] or param.list_grad()
