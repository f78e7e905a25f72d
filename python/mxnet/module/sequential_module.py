"""The module that chains other modules."""

from __future__ import annotations

import copy
import logging
from collections.abc import Sequence
from typing import Any, Self

from .._saved_models import Params
from ..io._protocol import Descriptions
from ..symbol._binding import GradReq
from .base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule, GivenParams

__all__ = ["SequentialModule"]


class SequentialModule(BaseModule):
    """A chain in which the outputs of each module are the data of the next."""

    META_TAKE_LABELS = "take_labels"
    META_AUTO_WIRING = "auto_wiring"

    def __init__(self, logger: Any = logging) -> None:
        super().__init__(logger)
        self._modules: list[BaseModule] = []
        self._metas: list[dict[str, bool]] = []
        self._label_shapes: Any = None

    def add(self, module: BaseModule, **kwargs: bool) -> Self:
        """Appends a module, after which the chain must be bound again.

        With `take_labels=True` it gets the batch's labels, and its outputs go to the metric. With
        `auto_wiring=True` it takes its data by position, whatever the outputs before it are named.
        """
        if unknown := kwargs.keys() - {self.META_TAKE_LABELS, self.META_AUTO_WIRING}:
            raise AssertionError(f"add takes take_labels and auto_wiring, not {sorted(unknown)}")
        self._modules.append(module)
        self._metas.append(kwargs)
        self.binded = self.params_initialized = self.optimizer_initialized = False
        return self

    def _label_takers(self) -> list[BaseModule]:
        pairs = zip(self._modules, self._metas, strict=True)
        return [module for module, meta in pairs if meta.get(self.META_TAKE_LABELS)]

    def _wired(self, index: int, shapes: Descriptions) -> list[Any]:
        """`shapes`, under the names by which the module at `index` takes them."""
        shapes = list(shapes)
        if not self._metas[index].get(self.META_AUTO_WIRING):
            return shapes
        names = self._modules[index].data_names
        if len(names) != len(shapes):
            raise AssertionError(f"module {index} takes {names}, but is given {shapes}")
        return [(name, shape) for name, (_, shape) in zip(names, shapes, strict=True)]

    @property
    def data_names(self) -> Sequence[str]:
        """The names of the first module's data inputs."""
        return self._modules[0].data_names if self._modules else []

    @property
    def output_names(self) -> Sequence[str]:
        """The names of the last module's outputs."""
        return self._modules[-1].output_names if self._modules else []

    @property
    def data_shapes(self) -> Any:
        """The name and shape of each of the first module's data inputs."""
        self._require()
        return self._modules[0].data_shapes

    @property
    def label_shapes(self) -> Any:
        """The name and shape of each label, or None if no module takes labels."""
        self._require()
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        """The name and shape of each of the last module's outputs."""
        self._require()
        return self._modules[-1].output_shapes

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
        """Binds each module for the outputs of the one before."""
        if self._keeps_binding(force_rebind):
            return
        if shared_module is not None:
            raise AssertionError("a SequentialModule cannot have a shared_module")
        if not self._modules:
            raise AssertionError("the SequentialModule is empty; call add first")
        takers = self._label_takers()
        for index, module in enumerate(self._modules):
            module.bind(
                data_shapes=self._wired(index, data_shapes),
                label_shapes=label_shapes if module in takers else None,
                for_training=for_training,
                inputs_need_grad=inputs_need_grad or (for_training and index > 0),
                force_rebind=force_rebind,
                shared_module=None,
                grad_req=grad_req,
            )
            data_shapes = module.output_shapes
        self._label_shapes = label_shapes if takers else None
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self.binded = True

    def _gather_params(self) -> tuple[Params, Params]:
        gathered: tuple[Params, Params] = {}, {}
        for index, module in enumerate(self._modules):
            for params, own in zip(gathered, module.get_params(), strict=True):
                if repeated := params.keys() & own.keys():
                    raise AssertionError(
                        f"module {index} and an earlier one both have {sorted(repeated)}"
                    )
                params.update(own)
        return gathered

    def get_params(self) -> tuple[Params, Params]:
        """The arguments and auxiliary states of all the modules."""
        self._require(params=True)
        return self._gather_params()

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: GivenParams = None,
        aux_params: GivenParams = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Gives values to each module's parameters. No two may have the same name."""
        if self.params_initialized and not force_init:
            return
        self._require()
        for module in self._modules:
            module.init_params(
                initializer=initializer,
                arg_params=arg_params,
                aux_params=aux_params,
                allow_missing=allow_missing,
                force_init=force_init,
                allow_extra=allow_extra,
            )
        self._gather_params()
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """Sets up an optimizer for each module."""
        if self._keeps_optimizer(force_init):
            return
        for module in self._modules:
            module.init_optimizer(
                kvstore=kvstore,
                optimizer=optimizer,
                optimizer_params=optimizer_params,
                force_init=force_init,
            )
        self.optimizer_initialized = True

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Runs a batch through the chain."""
        self._require(params=True)
        self._modules[0].forward(data_batch, is_train=is_train)
        for index, before in enumerate(self._modules[:-1], start=1):
            data_batch = copy.copy(data_batch)
            data_batch.data = before.get_outputs()
            shapes = zip(before.output_names, [out.shape for out in data_batch.data], strict=True)
            data_batch.provide_data = self._wired(index, shapes)
            self._modules[index].forward(data_batch, is_train=is_train)

    def backward(self, out_grads: Any = None) -> None:
        """Computes gradients, from the last module back to the first."""
        self._require(params=True)
        for module in self._modules[:0:-1]:
            module.backward(out_grads=out_grads)
            out_grads = module.get_input_grads()
        self._modules[0].backward(out_grads=out_grads)

    def update(self) -> None:
        """Takes one step of each module's optimizer."""
        self._require(optimizer=True)
        for module in self._modules:
            module.update()

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The last module's outputs."""
        self._require(params=True)
        return self._modules[-1].get_outputs(merge_multi_context=merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the first module's data."""
        self._require(params=True)
        return self._modules[0].get_input_grads(merge_multi_context=merge_multi_context)

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Gives the metric the outputs of each module that takes labels."""
        self._require(params=True)
        for module in self._label_takers():
            module.update_metric(eval_metric, labels, pre_sliced)

    def install_monitor(self, mon: Any) -> None:
        """Lets a `Monitor` watch every module."""
        self._require()
        for module in self._modules:
            module.install_monitor(mon)
