"""Executors on several devices, for training loops that were written before modules."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

from .context import Context
from .executor import _repeated
from .module import executor_group
from .module._sharding import _split_input_slice
from .ndarray import NDArray
from .symbol import Symbol

__all__ = ["DataParallelExecutorGroup", "DataParallelExecutorManager", "_split_input_slice"]


def _check_arguments(symbol: Symbol) -> None:
    for names in (symbol.list_arguments(), symbol.list_auxiliary_states()):
        if repeated := _repeated(names):
            raise ValueError(f"the symbol has more than one variable named {repeated[0]!r}")


class DataParallelExecutorGroup:
    """Binds `sym` on each context in `ctx`, for its slice of `train_data`'s batches."""

    def __init__(
        self,
        sym: Symbol,
        arg_names: Sequence[str],
        param_names: Sequence[str],
        ctx: Sequence[Context],
        slices: Sequence[slice],
        train_data: Any,
        shared_group: DataParallelExecutorGroup | None = None,
    ) -> None:
        _check_arguments(sym)
        self.param_names = [name for name in arg_names if name in param_names]
        self._group: executor_group.DataParallelExecutorGroup = (
            executor_group.DataParallelExecutorGroup(
                sym,
                ctx,
                [part.stop - part.start for part in slices],
                train_data.provide_data,
                train_data.provide_label,
                self.param_names,
                for_training=True,
                inputs_need_grad=False,
                shared_group=shared_group._group if shared_group else None,
            )
        )
        group = self._group
        self.slices, self.train_execs = group.slices, group.execs
        self.data_names, self.data_arrays = group.data_names, group.data_arrays
        self.label_names, self.label_arrays = group.label_names, group.label_arrays
        self.aux_names, self.aux_arrays = group.aux_names, group.aux_arrays
        self.param_arrays, self.grad_arrays = group.param_arrays, group.grad_arrays

    def load_data_batch(self, data_batch: Any) -> None:
        """Copies each device's part of a batch to it."""
        self._group._load_batch(data_batch)

    def forward(self, is_train: bool = False) -> None:
        """Runs the batch that was loaded."""
        for executor in self.train_execs:
            executor.forward(is_train)

    def backward(self) -> None:
        """Computes the gradients on each device."""
        self._group.backward()

    def update_metric(self, metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Gives the metric each device's outputs and labels; `pre_sliced` ones are by device."""
        self._group.update_metric(metric, labels, pre_sliced)


class DataParallelExecutorManager:
    """Shares `train_data`'s batches among the contexts, in the proportions of `work_load_list`.

    With `sym_gen`, each batch runs on `sym_gen(bucket_key)`, and `symbol` is the default bucket's.
    """

    def __init__(
        self,
        symbol: Symbol,
        ctx: Sequence[Context],
        train_data: Any,
        arg_names: Sequence[str],
        param_names: Sequence[str],
        aux_names: Sequence[str],
        work_load_list: Sequence[float] | None = None,
        logger: Any = None,
        sym_gen: Callable[[Any], Symbol] | None = None,
    ) -> None:
        (logger or logging).info("Start training with %s", ctx)
        work_load_list = work_load_list or [1] * len(ctx)
        if len(work_load_list) != len(ctx):
            raise AssertionError(f"work_load_list is {work_load_list} for {ctx}")
        self.symbol, self.sym_gen, self.ctx = symbol, sym_gen, ctx
        self.arg_names, self.param_names, self.aux_names = arg_names, param_names, aux_names
        self.slices = _split_input_slice(train_data.batch_size, work_load_list)
        self.execgrp = self.curr_execgrp = self._bind(symbol, train_data, None)
        self.execgrp_bucket = {train_data.default_bucket_key: self.execgrp} if sym_gen else {}

    def _bind(
        self, symbol: Symbol, data: Any, shared: DataParallelExecutorGroup | None
    ) -> DataParallelExecutorGroup:
        return DataParallelExecutorGroup(
            symbol, symbol.list_arguments(), self.param_names, self.ctx, self.slices, data, shared
        )

    @property
    def param_arrays(self) -> list[list[NDArray]]:
        """For each parameter, its array on each device."""
        return self.execgrp.param_arrays

    @property
    def grad_arrays(self) -> list[list[NDArray]]:
        """For each parameter, its gradient on each device."""
        return self.execgrp.grad_arrays

    @property
    def aux_arrays(self) -> list[list[NDArray]]:
        """For each auxiliary state, its array on each device."""
        return self.execgrp.aux_arrays

    def install_monitor(self, monitor: Any) -> None:
        """Lets a `Monitor` watch the executors."""
        if self.sym_gen is not None:
            raise NotImplementedError("to monitor buckets, use a BucketingModule")
        self.execgrp._group.install_monitor(monitor)

    def set_params(
        self, arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray]
    ) -> None:
        """Copies parameters to every device."""
        self.execgrp._group.set_params(arg_params, aux_params)

    def copy_to(
        self, arg_params: MutableMapping[str, NDArray], aux_params: MutableMapping[str, NDArray]
    ) -> None:
        """Writes into the two dicts each parameter's mean over the devices."""
        self.execgrp._group.get_params(arg_params, aux_params)

    def load_data_batch(self, data_batch: Any) -> None:
        """Switches to the batch's bucket, and copies each device's part of the batch to it."""
        if self.sym_gen is not None:
            key = data_batch.bucket_key
            if key not in self.execgrp_bucket:
                self.execgrp_bucket[key] = self._bind(self.sym_gen(key), data_batch, self.execgrp)
            self.curr_execgrp._group._drop_activations()
            self.curr_execgrp = self.execgrp_bucket[key]
        self.curr_execgrp.load_data_batch(data_batch)

    def forward(self, is_train: bool = False) -> None:
        """Runs the batch that was loaded."""
        self.curr_execgrp.forward(is_train)

    def backward(self) -> None:
        """Computes the gradients on each device."""
        self.curr_execgrp.backward()

    def update_metric(self, metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Gives the metric each device's outputs and labels; `pre_sliced` ones are by device."""
        self.curr_execgrp.update_metric(metric, labels, pre_sliced)
