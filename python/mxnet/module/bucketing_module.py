"""The module that runs a symbol for each size of input, all on the same parameters."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .. import symbol as sym
from .._files import save_together
from .._saved_models import Params, Path, load_params, params_to_write, symbol_path
from ..context import Context
from ..io._protocol import Descriptions
from ..name import NameManager
from ..symbol import Symbol
from ..symbol._binding import GradReq
from .base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule, GivenParams
from .module import DEFAULT_CONTEXT, Module, Names

__all__ = ["BucketingModule"]

SymGen = Callable[[Any], tuple[Symbol, Names, Names]]


def _bucket_path(prefix: Path, key: Hashable) -> str:
    return symbol_path(f"{os.fspath(prefix)}-{key}")


class BucketingModule(BaseModule):
    """Runs each batch on the symbol for its `bucket_key`, such as the length of its sentences.

    `sym_gen(key)` returns that symbol, its data names and its label names. The symbol for
    `default_bucket_key` must have all the parameters. The other arguments are as for `Module`.
    """

    def __init__(
        self,
        sym_gen: SymGen,
        default_bucket_key: Hashable = None,
        logger: Any = logging,
        context: Context | Sequence[Context] = DEFAULT_CONTEXT,
        work_load_list: Sequence[float] | None = None,
        fixed_param_names: Names = None,
        state_names: Names = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        super().__init__(logger)
        if default_bucket_key is None:
            raise AssertionError("a BucketingModule needs default_bucket_key")
        self._sym_gen = sym_gen
        self._default_bucket_key = default_bucket_key
        self._context = context
        self._work_load_list = work_load_list
        self._fixed_param_names = list(fixed_param_names or ())
        self._state_names = list(state_names or ())
        self._group2ctxs = group2ctxs
        self._compression_params = compression_params
        self._grad_req: GradReq = "write"
        self._monitor: Any = None
        self._buckets = {default_bucket_key: self._new_module(default_bucket_key)}
        self._select(default_bucket_key)
        self._last_run = self._curr_module

    def _call_sym_gen(self, *args: Any, **kwargs: Any) -> tuple[Symbol, Names, Names]:
        with NameManager():  # Automatic names then come out the same in every bucket.
            return self._sym_gen(*args, **kwargs)

    def _new_module(self, key: Hashable, saved: Symbol | None = None) -> Module:
        symbol, data_names, label_names = self._call_sym_gen(key)
        symbol = symbol if saved is None else saved
        fixed = self._fixed_param_names
        if key != self._default_bucket_key:
            arguments = set(symbol.list_arguments())
            fixed = [name for name in fixed if name in arguments]
        return Module(
            symbol,
            data_names,
            label_names,
            self.logger,
            self._context,
            self._work_load_list,
            fixed,
            self._state_names,
            self._group2ctxs,
            self._compression_params,
        )

    def _select(self, key: Hashable) -> None:
        self._curr_module, self._curr_bucket_key = self._buckets[key], key

    @property
    def _default(self) -> Module:
        """The module that owns the parameters and the optimizer."""
        return self._buckets[self._default_bucket_key]

    @property
    def symbol(self) -> Symbol | None:
        """The current bucket's symbol."""
        return self._curr_module.symbol

    @property
    def data_names(self) -> Sequence[str]:
        """The names of the current bucket's data inputs."""
        return self._curr_module.data_names

    @property
    def output_names(self) -> Sequence[str]:
        """The names of the current bucket's outputs."""
        return self._curr_module.output_names

    @property
    def data_shapes(self) -> Any:
        """A `DataDesc` for each of the current bucket's data inputs."""
        return self._curr_module.data_shapes

    @property
    def label_shapes(self) -> Any:
        """A `DataDesc` for each of the current bucket's labels, or None."""
        return self._curr_module.label_shapes

    @property
    def output_shapes(self) -> Any:
        """The name and shape of each of the current bucket's outputs."""
        return self._curr_module.output_shapes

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
        """Binds the default bucket. Each other is bound when its first batch comes."""
        if self._keeps_binding(force_rebind):
            return
        if shared_module is not None:
            raise AssertionError("a BucketingModule cannot have a shared_module")
        self._default.bind(
            data_shapes, label_shapes, for_training, inputs_need_grad, True, None, grad_req
        )
        for module in self._buckets.values():
            if module is not self._default:
                module._reset_bind()
        self._select(self._default_bucket_key)
        self._last_run = self._default
        self.for_training, self.inputs_need_grad, self._grad_req = (
            for_training,
            inputs_need_grad,
            grad_req,
        )
        self.binded = True

    def _bind_bucket(
        self, key: Hashable, data_shapes: Descriptions, label_shapes: Descriptions | None
    ) -> None:
        self._require(params=True)
        module = self._buckets.get(key) or self._new_module(key)
        if module.binded:
            return
        if data_shapes is None:
            raise ValueError(f"the first batch of bucket {key!r} needs provide_data")
        module.bind(
            data_shapes,
            label_shapes,
            self.for_training,
            self.inputs_need_grad,
            shared_module=self._default,
            grad_req=self._grad_req,
        )
        if self._monitor is not None:
            module.install_monitor(self._monitor)
        self._buckets[key] = module

    def switch_bucket(
        self,
        bucket_key: Hashable,
        data_shapes: Descriptions,
        label_shapes: Descriptions | None = None,
    ) -> None:
        """Makes a bucket the current one, and binds it with these shapes if it is new."""
        self._bind_bucket(bucket_key, data_shapes, label_shapes)
        self._select(bucket_key)

    def get_params(self) -> tuple[Params, Params]:
        """The module's own dicts of arguments and auxiliary states, brought up to date."""
        return self._default.get_params()

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: GivenParams = None,
        aux_params: GivenParams = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Gives values to the parameters of all buckets, as `Module.init_params` does."""
        if force_init or not self.params_initialized:
            self._default.init_params(
                initializer, arg_params, aux_params, allow_missing, True, allow_extra
            )
            self.params_initialized = True

    def set_params(
        self,
        arg_params: GivenParams,
        aux_params: GivenParams,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Copies values into the parameters of all buckets, as `Module.set_params` does."""
        self._default.set_params(arg_params, aux_params, allow_missing, force_init, allow_extra)
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """Sets up one optimizer for all buckets."""
        if self._keeps_optimizer(force_init):
            return
        self._default.init_optimizer(kvstore, optimizer, optimizer_params, force_init)
        for module in self._buckets.values():
            module.borrow_optimizer(self._default)
        self.optimizer_initialized = True

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Binds the batch's bucket if it is new, but does not make it the current one.

        `sparse_row_id_fn` is as for `Module.prepare`.
        """
        self._bind_bucket(data_batch.bucket_key, data_batch.provide_data, data_batch.provide_label)
        self._buckets[data_batch.bucket_key].prepare(data_batch, sparse_row_id_fn)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Switches to the batch's bucket, and runs the batch there."""
        self.switch_bucket(data_batch.bucket_key, data_batch.provide_data, data_batch.provide_label)
        if self._last_run is not self._curr_module:
            # Otherwise memory would grow with the number of buckets.
            self._last_run._exec_group._drop_activations()
            self._last_run = self._curr_module
        self._curr_module.forward(data_batch, is_train)

    def backward(self, out_grads: Any = None) -> None:
        """Computes gradients in the current bucket."""
        self._curr_module.backward(out_grads)

    def update(self) -> None:
        """Takes one step of the optimizer, for the parameters of the current bucket."""
        self._curr_module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The current bucket's outputs, each joined, or else as a list by device."""
        return self._curr_module.get_outputs(merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the current bucket's data, each joined, or else as a list by device."""
        return self._curr_module.get_input_grads(merge_multi_context)

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The inputs named in `state_names`, each joined, or else as a list by device."""
        return self._curr_module.get_states(merge_multi_context)

    def set_states(self, states: Sequence[Any] | None = None, value: float | None = None) -> None:
        """Sets the states from `states`, in either form of `get_states`, or else to `value`."""
        self._curr_module.set_states(states, value)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Gives the metric the current bucket's outputs and their labels."""
        self._curr_module.update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        """Lets a `Monitor` watch every bucket, present and to come."""
        self._require()
        self._monitor = mon
        for module in self._buckets.values():
            if module.binded:
                module.install_monitor(mon)

    def save_checkpoint(
        self,
        prefix: Path,
        epoch: int,
        remove_amp_cast: bool = False,
        *,
        params_format: str = "params",
    ) -> None:
        """Saves PREFIX-EPOCH.params, the keys in PREFIX.buckets, and PREFIX-KEY-symbol.json."""
        keys = np.array(list(self._buckets))
        if not np.issubdtype(keys.dtype, np.integer):
            raise ValueError(f"only integer bucket keys can be saved, not {list(self._buckets)}")
        with save_together():
            self.save_params(params_to_write(prefix, epoch, params_format))
            for key, module in self._buckets.items():
                module._symbol.save(_bucket_path(prefix, key), remove_amp_cast)
            nd.save(f"{os.fspath(prefix)}.buckets", nd.array(keys, dtype=np.int32))

    @staticmethod
    def load(
        prefix: Path,
        epoch: int,
        sym_gen: SymGen | None = None,
        default_bucket_key: Hashable = None,
        **kwargs: Any,
    ) -> BucketingModule:
        """A module from `save_checkpoint`'s files, still to be bound."""
        (saved,) = nd.load(f"{os.fspath(prefix)}.buckets")
        keys = [
            tuple(key) if saved.ndim > 1 else key for key in saved.asnumpy().astype(int).tolist()
        ]
        symbols = {key: sym.load(_bucket_path(prefix, key)) for key in keys}
        return BucketingModule.load_dict(
            symbols, sym_gen, default_bucket_key, *load_params(prefix, epoch), **kwargs
        )

    @staticmethod
    def load_dict(
        sym_dict: Mapping[Any, Symbol] | None = None,
        sym_gen: SymGen | None = None,
        default_bucket_key: Hashable = None,
        arg_params: GivenParams = None,
        aux_params: GivenParams = None,
        **kwargs: Any,
    ) -> BucketingModule:
        """A module with these parameters, whose symbols in `sym_dict` replace `sym_gen`'s."""
        if sym_dict is None or sym_gen is None or arg_params is None:
            raise AssertionError("loading a BucketingModule needs symbols, sym_gen and arg_params")
        module = BucketingModule(sym_gen, default_bucket_key, **kwargs)
        module._buckets |= {key: module._new_module(key, saved) for key, saved in sym_dict.items()}
        module._select(default_bucket_key)
        module._default._adopt(arg_params, aux_params)
        module.params_initialized = True
        return module
