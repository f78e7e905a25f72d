"""The module that trains by stochastic variance-reduced gradients."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

from ... import ndarray as nd
from ...context import Context
from ...io._protocol import Descriptions
from ...module.module import DEFAULT_CONTEXT, Module, Names
from ...ndarray import NDArray
from ...symbol import Symbol
from ...symbol._binding import GradReq

__all__ = ["SVRGModule"]


class SVRGModule(Module):
    """A `Module` whose gradients are corrected by those of a snapshot of its parameters.

    Every `update_freq` epochs, `fit` takes a snapshot and its mean gradient over all the data.
    A step then follows the batch's gradient, less the snapshot's for that batch, plus that mean.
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
        update_freq: int | None = None,
    ) -> None:
        if not isinstance(update_freq, int):
            raise TypeError(f"update_freq is {update_freq!r}; expected a number of epochs")
        if update_freq < 1:
            raise ValueError(f"update_freq is {update_freq}; expected at least 1")
        common = (symbol, data_names, label_names, logger, context, work_load_list)
        rest = (fixed_param_names, state_names, group2ctxs, compression_params)
        super().__init__(*common, *rest)
        self.update_freq = update_freq
        self._mod_aux = Module(*common, *rest)
        self._mean_grads: list[NDArray] | None = None
        self._snapshot_ran = False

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
        """Binds the module, and for training its snapshot too."""
        if self._keeps_binding(force_rebind):
            return
        super().bind(
            data_shapes, label_shapes, for_training, inputs_need_grad, True, shared_module, grad_req
        )
        self._mean_grads = None
        if for_training:
            self._mod_aux.bind(
                self.data_shapes, self.label_shapes, force_rebind=True, grad_req=grad_req
            )

    @staticmethod
    def _gradients(module: Module) -> list[NDArray]:
        rows = module._exec_group.grad_arrays
        return [grad for by_device in rows for grad in by_device if grad is not None]

    def update_full_grads(self, train_data: Any) -> None:
        """Takes a snapshot, and computes its mean gradient over one pass of `train_data`."""
        snapshot = self._mod_aux
        snapshot.set_params(*self.get_params())
        totals = [nd.zeros_like(grad) for grad in self._gradients(snapshot)]
        batches = 0.0
        train_data.reset()
        for batch in train_data:
            snapshot.forward_backward(batch)
            for total, grad in zip(totals, self._gradients(snapshot), strict=True):
                total += grad
            batches += 1 - (batch.pad or 0) / self._exec_group.batch_size
        if not batches:
            raise ValueError("train_data has no batches")
        self._mean_grads = [total / batches for total in totals]

    def _begin_epoch(self, epoch: int, train_data: Any) -> None:
        if epoch % self.update_freq == 0 or self._mean_grads is None:
            self.update_full_grads(train_data)
        train_data.reset()

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Runs a batch, and in training runs it on the snapshot too."""
        super().forward(data_batch, is_train)
        is_train = self.for_training if is_train is None else is_train
        self._snapshot_ran = is_train and self._mean_grads is not None
        if self._snapshot_ran:
            self._mod_aux.forward(data_batch, is_train)

    def backward(self, out_grads: Any = None) -> None:
        """Computes the gradients of the module and of its snapshot."""
        super().backward(out_grads)
        if self._snapshot_ran:
            self._mod_aux.backward(out_grads)

    def update(self) -> None:
        """Corrects the gradients, and takes one step of the optimizer."""
        if self._mean_grads is None:
            raise AssertionError("there is no snapshot; call update_full_grads first")
        for grad, at_snapshot, mean in zip(
            self._gradients(self), self._gradients(self._mod_aux), self._mean_grads, strict=True
        ):
            grad[:] = grad - at_snapshot + mean
        super().update()
