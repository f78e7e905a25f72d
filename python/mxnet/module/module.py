"""The module that runs one symbol."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import ndarray as nd
from .. import optimizer as opt
from .._files import save_together
from .._saved_models import Params, Path, epoch_path, load_checkpoint, save_checkpoint
from ..base import MXNetError
from ..context import Context, cpu
from ..initializer import InitDesc
from ..io import DataDesc
from ..io._protocol import Descriptions
from ..kvstore import KVStore, _updating
from ..optimizer._updater import read_states, write_states
from ..symbol import Symbol
from ..symbol._binding import GradReq
from ._inputs import _check_input_names, _parse_data_desc, describe_batch
from ._stored_tables import StoredTables
from .base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule, GivenParams
from .executor_group import DataParallelExecutorGroup

__all__ = ["Module"]

Names = Sequence[str] | None
DEFAULT_CONTEXT = cpu()


@dataclass
class _Shared:
    """What is known of the parameters on the devices, for all the modules that share them."""

    writes: int = 0
    tables: StoredTables | None = None  # While a store makes the updates.


class Module(BaseModule):
    """Runs `symbol` on one context, or on a list of them that share each batch.

    Its arguments are parameters, except for those in `data_names`, `label_names` and
    `state_names`; states are inputs that `set_states` sets. `fixed_param_names` are not trained.
    `work_load_list` weighs each context's share. `group2ctxs` places the symbol's `ctx_group`s: a
    dict of a context or a list of them for each group, or a list of dicts, one for each context.
    `compression_params` goes to the store's `set_gradient_compression`.
    """

    def __init__(
        self,
        symbol: Symbol,
        data_names: Names = ("data",),
        label_names: Names = ("softmax_label",),
        logger: Any = logging,
        context: Context | Sequence[Context] = DEFAULT_CONTEXT,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Names = None,
        state_names: Names = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        self._symbol = symbol
        self._context = [context] if isinstance(context, Context) else list(context)
        self._work_load_list = work_load_list or [1] * len(self._context)
        if len(self._work_load_list) != len(self._context):
            raise AssertionError(f"work_load_list is {work_load_list} for {self._context}")
        self._group2ctxs = group2ctxs
        self._compression_params = compression_params

        self._data_names = list(data_names or ())
        self._label_names = list(label_names or ())
        self._state_names = list(state_names or ())
        self._fixed_param_names = list(fixed_param_names or ())
        _check_input_names(symbol, self._data_names, "data", throw=True)
        _check_input_names(symbol, self._label_names, "label", throw=False)
        _check_input_names(symbol, self._state_names, "state", throw=True)
        _check_input_names(symbol, self._fixed_param_names, "fixed_param", throw=True)
        inputs = {*self._data_names, *self._label_names, *self._state_names}
        self._param_names = [name for name in symbol.list_arguments() if name not in inputs]
        self._aux_names = symbol.list_auxiliary_states()
        self._output_names = symbol.list_outputs()

        # Copies on the CPU, which follow those on the devices only when they are asked for.
        self._arg_params: Any = None
        self._aux_params: Any = None
        self._shared = _Shared()
        self._writes_seen = 0

        self._optimizer: Any = None
        self._kvstore: Any = None
        self._update_on_kvstore: bool | None = None
        self._updater: Any = None
        self._preload_opt_states: Path | None = None
        # The place of each parameter in the optimizer's numbering.
        self._positions: dict[str, int] = {}
        self._reset_bind()

    def _reset_bind(self) -> None:
        self.binded = False
        self._exec_group: Any = None
        self._data_shapes: Any = None
        self._label_shapes: Any = None
        # Remembered through batches that come without labels.
        self._bound_labels: list[DataDesc] = []

    @property
    def _params_dirty(self) -> bool:
        return self._writes_seen != self._shared.writes

    @_params_dirty.setter
    def _params_dirty(self, is_dirty: bool) -> None:
        if is_dirty:
            self._shared.writes += 1
        else:
            self._writes_seen = self._shared.writes

    @staticmethod
    def load(
        prefix: Path, epoch: int, load_optimizer_states: bool = False, **kwargs: Any
    ) -> Module:
        """A module from a checkpoint, still to be bound. `kwargs` go to the constructor.

        The optimizer's states, if they are asked for, are read by `init_optimizer`.
        """
        symbol, arg_params, aux_params = load_checkpoint(prefix, epoch)
        module = Module(symbol, **kwargs)
        module._adopt(arg_params, aux_params)
        if load_optimizer_states:
            module._preload_opt_states = epoch_path(prefix, epoch, "states")
        return module

    def _adopt(self, arg_params: GivenParams, aux_params: GivenParams) -> None:
        """Takes the values that `bind` is to start from."""
        self._arg_params, self._aux_params = (
            {name: array.copyto(cpu()) for name, array in (params or {}).items()}
            for params in (arg_params, aux_params)
        )
        self.params_initialized = True

    def save_checkpoint(
        self,
        prefix: Path,
        epoch: int,
        save_optimizer_states: bool = False,
        remove_amp_cast: bool = True,
        *,
        params_format: str = "params",
    ) -> None:
        """Saves PREFIX-symbol.json and PREFIX-EPOCH.params, and may save PREFIX-EPOCH.states.

        With `params_format='safetensors'`, the second has that format and extension.
        """
        path = epoch_path(prefix, epoch, "states")
        with save_together():
            save_checkpoint(
                prefix,
                epoch,
                self._symbol,
                *self.get_params(),
                remove_amp_cast,
                params_format=params_format,
            )
            if save_optimizer_states:
                self.save_optimizer_states(path)
        if save_optimizer_states:
            logging.info('Saved optimizer state to "%s"', path)

    @property
    def data_names(self) -> Sequence[str]:
        """The names of the data inputs."""
        return self._data_names

    @property
    def label_names(self) -> Sequence[str]:
        """The names of the labels."""
        return self._label_names

    @property
    def output_names(self) -> Sequence[str]:
        """The names of the outputs."""
        return self._output_names

    @property
    def data_shapes(self) -> Any:
        """A `DataDesc` for each data input."""
        self._require()
        return self._data_shapes

    @property
    def label_shapes(self) -> Any:
        """A `DataDesc` for each label, or None."""
        self._require()
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        """The name and shape of each output."""
        self._require()
        return self._exec_group.get_output_shapes()

    def bind(
        self,
        data_shapes: Descriptions,
        label_shapes: Descriptions | None = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Any = None,
        grad_req: GradReq = "write",
    ) -> None:
        """Makes an executor on each context. Parameters that have values keep them."""
        if self._keeps_binding(force_rebind):
            return
        if inputs_need_grad and not for_training:
            raise AssertionError("inputs_need_grad needs for_training")
        if shared_module is not None:
            self._check_can_share(shared_module)
        data, labels = _parse_data_desc(
            self._data_names, self._label_names, data_shapes, label_shapes
        )
        group = DataParallelExecutorGroup(
            self._symbol,
            self._context,
            self._work_load_list,
            data,
            labels,
            self._param_names,
            for_training,
            inputs_need_grad,
            shared_module and shared_module._exec_group,
            self.logger,
            self._fixed_param_names,
            grad_req,
            self._state_names,
            self._group2ctxs,
        )
        if shared_module is not None:
            self._share_with(shared_module)
        elif self.params_initialized:
            group.set_params(*self.get_params())
        else:
            self._arg_params, self._aux_params = {}, {}
            group.get_params(self._arg_params, self._aux_params)
        self._exec_group = group
        self._data_shapes, self._label_shapes, self._bound_labels = data, labels, labels or []
        self.for_training, self.inputs_need_grad, self._grad_req = (
            for_training,
            inputs_need_grad,
            grad_req,
        )
        self.binded = True

    def _check_can_share(self, other: Any) -> None:
        if not isinstance(other, Module):
            raise AssertionError(f"shared_module is a {type(other).__name__}; expected a Module")
        other._require(params=True)
        if other._context[: len(self._context)] != self._context:
            raise AssertionError(f"shared_module is on {other._context}, not on {self._context}")
        lent = set(other._symbol.list_inputs())
        if missing := [name for name in self._param_names + self._aux_names if name not in lent]:
            raise MXNetError(f"the module that is shared lacks the parameters {missing}")

    def _share_with(self, other: Module) -> None:
        self._arg_params, self._aux_params = other._arg_params, other._aux_params
        self._shared, self._writes_seen = other._shared, other._writes_seen
        self.params_initialized = True
        if other.optimizer_initialized:
            self.borrow_optimizer(other)

    def reshape(self, data_shapes: Descriptions, label_shapes: Descriptions | None = None) -> None:
        """Changes the shapes of the inputs, and keeps the parameters and the optimizer."""
        self._require()
        data, labels = _parse_data_desc(
            self._data_names, self._label_names, data_shapes, label_shapes
        )
        self._reshape(data, labels)
        self._bound_labels = labels or self._bound_labels

    def _reshape(self, data: list[DataDesc], labels: list[DataDesc] | None) -> None:
        self._exec_group.reshape(data, labels)
        self._data_shapes, self._label_shapes = data, labels

    def get_params(self) -> tuple[Params, Params]:
        """The module's own dicts of arguments and auxiliary states, brought up to date."""
        if not self.params_initialized:
            self._require(params=True)
        if self._params_dirty:
            self._sync_params_from_devices()
        return self._arg_params, self._aux_params

    def _sync_params_from_devices(self) -> None:
        self._exec_group.get_params(self._arg_params, self._aux_params)
        if self._shared.tables:
            self._shared.tables.read(self._arg_params)
        self._params_dirty = False

    def _keeps_params(self, force_init: bool) -> bool:
        if keeps := self.params_initialized and not force_init:
            warnings.warn(
                "the parameters keep the values that they have, because force_init is off",
                stacklevel=3,
            )
        return keeps

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: GivenParams = None,
        aux_params: GivenParams = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Gives the parameters values, and changes none if one is missing or misshapen.

        Names in the dicts that the symbol lacks are passed over, whatever `allow_extra` says.
        """
        if self._keeps_params(force_init):
            return
        self._require()
        group = self._exec_group
        attrs = self._symbol.attr_dict()
        chosen: list[Params] = []
        for names, arrays, given in (
            (self._param_names, group.param_arrays, arg_params),
            (self._aux_names, group.aux_arrays, aux_params),
        ):
            missing = [name for name in names if name not in (given or {})]
            if missing and not allow_missing and (given is not None or initializer is None):
                raise RuntimeError(f"no value was given for {missing}, and allow_missing is off")
            values = {name: given[name] for name in names if given and name in given}
            templates = {name: copies[0] for name, copies in zip(names, arrays, strict=True)}
            # In MXNet's order, for initializers that draw from a seeded np.random.
            for name in sorted(missing) if initializer is not None else ():
                values[name] = nd.zeros(templates[name].shape, cpu(), templates[name].dtype)
                initializer(InitDesc(name, attrs.get(name)), values[name])
            chosen.append(values)
        self._write_params(chosen[0], chosen[1], allow_extra)

    def set_params(
        self,
        arg_params: GivenParams,
        aux_params: GivenParams,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Copies values into the parameters.

        With `allow_missing`, those left out keep theirs. A misspelt name could then pass unseen,
        so a name that the symbol lacks is an error unless `allow_extra` is set.
        """
        if not allow_missing:
            super().set_params(arg_params, aux_params, False, force_init, allow_extra)
        elif not self._keeps_params(force_init):
            self._require()
            self._write_params(arg_params, aux_params, allow_extra)

    def _write_params(self, args: GivenParams, auxs: GivenParams, allow_extra: bool) -> None:
        self._exec_group.set_params(args or {}, auxs, allow_extra)
        if self._shared.tables:
            self._shared.tables.write(args or (), self._exec_group.param_copies)
        self._params_dirty = True
        self._sync_params_from_devices()
        self.params_initialized = True
        self._lend_params_to_store()

    def _lend_params_to_store(self) -> None:
        """Has the next update start from the first device's dense arrays, and work in them."""
        if self._update_on_kvstore and isinstance(self._kvstore, KVStore):
            for name, copies in self._exec_group.param_copies.items():
                if copies[0].stype != "row_sparse":
                    self._kvstore._follow(name, copies[0])

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """Sets up the optimizer. On one context, a local `kvstore` given by name is not needed.

        With a synchronous distributed one, every rank takes rank 0's weights, and the default
        `rescale_grad` is for all their batches together.
        """
        if self._keeps_optimizer(force_init):
            return
        arg_params, _ = self.get_params()
        store, on_store = _updating._create_kvstore(kvstore, len(self._context), arg_params)
        names = _updating.index_names(self._param_names, 1 if on_store else len(self._context))
        batch_size = _updating.samples_in_step(store, self._exec_group.batch_size)
        optimizer = self._resolve_optimizer(optimizer, optimizer_params, names, batch_size)
        copies = self._exec_group.param_copies
        sparse = [name for name in copies if copies[name][0].stype == "row_sparse"]
        tables = StoredTables(store, sparse) if on_store else None
        if self._shared.tables:
            self._shared.tables.read(copies)  # From the store that is being given up.
        _updating.set_compression(store, self._compression_params)
        if store is not None:
            if on_store:
                store.set_optimizer(optimizer)
            # A checkpoint may have left some out.
            self._sync_params_from_devices()
            _updating._initialize_kvstore(
                store, self._exec_group.param_arrays, arg_params, self._param_names, on_store
            )
            self._params_dirty = True  # They may now be another rank's.
        self._optimizer, self._kvstore, self._update_on_kvstore = optimizer, store, on_store
        self._shared.tables = tables
        self._lend_params_to_store()
        self._updater = None if on_store else opt.get_updater(optimizer)
        self._positions = {name: position for position, name in enumerate(self._param_names)}
        self.optimizer_initialized = True
        if self._preload_opt_states is not None:
            self.load_optimizer_states(self._preload_opt_states)
            self._preload_opt_states = None

    def _resolve_optimizer(
        self, optimizer: Any, params: Any, names: dict[int, str], batch_size: int
    ) -> Any:
        if isinstance(optimizer, str):
            params = {"rescale_grad": 1 / batch_size, **dict(params)}
            return opt.create(optimizer, sym=self._symbol, param_idx2name=names, **params)
        if not isinstance(optimizer, opt.Optimizer):
            raise AssertionError(f"optimizer is {optimizer!r}; expected an Optimizer or a name")
        if optimizer.rescale_grad != 1 / batch_size:
            warnings.warn(
                f"the optimizer's rescale_grad is {optimizer.rescale_grad}; the mean gradient of "
                f"a batch of {batch_size} would need {1 / batch_size}",
                stacklevel=3,
            )
        optimizer.idx2name = optimizer.idx2name or names
        return optimizer

    def borrow_optimizer(self, shared_module: Module) -> None:
        """Updates with another module's optimizer, and with the states that it keeps."""
        shared_module._require(optimizer=True)
        self._optimizer = shared_module._optimizer
        self._kvstore = shared_module._kvstore
        self._update_on_kvstore = shared_module._update_on_kvstore
        self._updater = shared_module._updater
        self._shared.tables = shared_module._shared.tables
        self._positions = shared_module._positions
        for name in self._param_names:
            self._positions.setdefault(name, len(self._positions))
        self.optimizer_initialized = True

    def save_optimizer_states(self, fname: Path) -> None:
        """Saves what the optimizer keeps for each parameter, such as its momentum."""
        self._require(optimizer=True)
        if self._update_on_kvstore:
            self._kvstore.save_optimizer_states(fname)
        else:
            write_states(self._updater, fname)

    def load_optimizer_states(self, fname: Path) -> None:
        """Restores what `save_optimizer_states` saved."""
        self._require(optimizer=True)
        if self._update_on_kvstore:
            self._kvstore.load_optimizer_states(fname)
        else:
            read_states([self._updater], fname)

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Pulls the rows that a batch needs of the row_sparse parameters that a store updates.

        `sparse_row_id_fn(data_batch)` gives a dict of row ids by parameter: one array, or one for
        each context. A parameter that is not prepared after an update is pulled whole by `forward`.
        """
        self._require()
        if sparse_row_id_fn is None:
            return
        if self._shared.tables:
            self._shared.tables.pull_rows(
                sparse_row_id_fn(data_batch), self._exec_group.param_copies
            )
        else:
            warnings.warn(
                "sparse_row_id_fn is not needed: no store updates the parameters",
                stacklevel=2,
            )

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Runs a batch, or a list with one for each context, and reshapes for it if need be."""
        self._require(params=True)
        parts = data_batch if isinstance(data_batch, list) else [data_batch]
        data = describe_batch(parts, "data", self._data_shapes)
        if len(data) < len(self._data_shapes):
            raise ValueError(f"the batch has {len(data)} data arrays for {self._data_names}")
        labels = describe_batch(parts, "label", self._bound_labels)
        if data != self._data_shapes or (labels and labels != self._label_shapes):
            self._reshape(data, labels or None)
        if self._shared.tables:
            self._shared.tables.pull_outdated(self._exec_group.param_copies)
        self._exec_group.forward(data_batch, is_train)
        if self._aux_names and (self.for_training if is_train is None else is_train):
            self._params_dirty = True

    def backward(self, out_grads: Any = None) -> None:
        """Computes gradients, from those of the outputs where these are not losses."""
        self._require(params=True)
        self._exec_group.backward(out_grads)

    def update(self) -> None:
        """Takes one step of the optimizer along the last gradients."""
        self._require(optimizer=True)
        if not self.for_training:
            raise AssertionError("update needs a module that was bound with for_training=True")
        self._params_dirty = True
        names = self._param_names
        weights, grads = self._exec_group.param_arrays, self._exec_group.grad_arrays
        if self._update_on_kvstore:
            _updating._update_params_on_kvstore(weights, grads, self._kvstore, names)
            if self._shared.tables:
                self._shared.tables.mark_updated(names)
            return
        if self._kvstore is not None:
            _updating.sum_gradients(self._kvstore, names, grads)
        positions = [self._positions[name] for name in names]
        _updating.update_copies(self._updater, positions, weights, grads, len(self._context))

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The outputs, each joined, or else as a list by device. `forward` may overwrite them."""
        self._require(params=True)
        return self._exec_group.get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the data, each joined, or else as a list by device."""
        self._require(params=True)
        return self._exec_group.get_input_grads(merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The inputs named in `state_names`, each joined, or else as a list by device."""
        self._require(params=True)
        return self._exec_group.get_states(merge_multi_context)

    def set_states(self, states: Sequence[Any] | None = None, value: float | None = None) -> None:
        """Sets the states from `states`, in either form of `get_states`, or else to `value`."""
        self._require(params=True)
        self._exec_group.set_states(states, value)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Gives the metric the last outputs and their labels; `pre_sliced` ones are by device."""
        self._require()
        self._exec_group.update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        """Lets a `Monitor` watch the module's executors."""
        self._require()
        self._exec_group.install_monitor(mon)
