"""Modules that compute in Python, as links of a `SequentialModule`."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from typing import Any

from .. import ndarray as nd
from .._saved_models import Params
from ..io._protocol import Descriptions, as_descs
from ..ndarray import NDArray
from ..symbol._binding import GradReq
from ._inputs import _check_names_match
from .base_module import DEFAULT_INITIALIZER, DEFAULT_OPTIMIZER_PARAMS, BaseModule, GivenParams

__all__ = ["PythonLossModule", "PythonModule"]


class PythonModule(BaseModule):
    """The base of modules that have no parameters.

    A subclass defines `_compute_output_shapes`, `forward` and `get_outputs`, and for training
    `backward` and `get_input_grads`.
    """

    def __init__(
        self,
        data_names: Sequence[str],
        label_names: Sequence[str] | None,
        output_names: Sequence[str],
        logger: Any = logging,
    ) -> None:
        super().__init__(logger)
        self._data_names = list(data_names)
        self._label_names = list(label_names or ())
        self._output_names = list(output_names)
        self._data_shapes: Any = None
        self._label_shapes: Any = None
        self._output_shapes: Any = None

    @property
    def data_names(self) -> Sequence[str]:
        """The names of the data inputs."""
        return self._data_names

    @property
    def output_names(self) -> Sequence[str]:
        """The names of the outputs."""
        return self._output_names

    @property
    def data_shapes(self) -> Any:
        """The name and shape of each data input."""
        return self._data_shapes

    @property
    def label_shapes(self) -> Any:
        """The name and shape of each label, or None."""
        return self._label_shapes

    @property
    def output_shapes(self) -> Any:
        """The name and shape of each output."""
        return self._output_shapes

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
        """Records the shapes of the inputs, and works out those of the outputs."""
        if self._keeps_binding(force_rebind):
            return
        if grad_req != "write":
            raise AssertionError(f"grad_req is {grad_req!r}; a PythonModule supports only 'write'")
        data, labels = as_descs(data_shapes), as_descs(label_shapes)
        _check_names_match(self._data_names, data, "data", throw=True)
        if labels:
            _check_names_match(self._label_names, labels, "label", throw=True)
        self._data_shapes, self._label_shapes = data, labels or None
        self._output_shapes = self._compute_output_shapes()
        self.for_training, self.inputs_need_grad = for_training, inputs_need_grad
        self.binded = True

    def _compute_output_shapes(self) -> Any:
        raise self._undefined("_compute_output_shapes")

    def get_params(self) -> tuple[Params, Params]:
        """Two empty dicts."""
        return {}, {}

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: GivenParams = None,
        aux_params: GivenParams = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """There are no parameters to fill."""
        self.params_initialized = True

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """There are no parameters to optimize."""
        self.optimizer_initialized = True

    def update(self) -> None:
        """There are no parameters to update."""

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Gives the metric the outputs and their labels, if the module was bound with labels."""
        if self._label_shapes is None:
            return
        if pre_sliced:
            raise RuntimeError("a PythonModule cannot take labels that are split by device")
        eval_metric.update(labels, self.get_outputs())


class PythonLossModule(PythonModule):
    """Passes its one input on, and takes that input's gradient from `grad_func(scores, labels)`.

    A subclass may instead define `_backward_impl`, which sets `_scores_grad`.
    """

    def __init__(
        self,
        name: str = "pyloss",
        data_names: Sequence[str] = ("data",),
        label_names: Sequence[str] = ("softmax_label",),
        logger: Any = logging,
        grad_func: Callable[[NDArray, NDArray], Any] | None = None,
    ) -> None:
        if len(data_names) != 1 or len(label_names) != 1:
            raise AssertionError(
                f"expected one input and one label, got {data_names}, {label_names}"
            )
        if grad_func is not None and not callable(grad_func):
            raise AssertionError(f"grad_func is {grad_func!r}; expected a function")
        super().__init__(data_names, label_names, [f"{name}_output"], logger)
        self._name = name
        self._grad_func = grad_func
        self._scores: Any = None
        self._labels: Any = None
        self._scores_grad: Any = None

    def _compute_output_shapes(self) -> Any:
        return [(self._output_names[0], self._data_shapes[0][1])]

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Keeps the batch's scores, and in training its labels."""
        self._scores = data_batch.data[0]
        if self.for_training if is_train is None else is_train:
            self._labels = data_batch.label[0]

    def backward(self, out_grads: Any = None) -> None:
        """Computes the gradient of the scores. As this is a loss, `out_grads` must be None."""
        if out_grads is not None:
            raise AssertionError("a loss takes no out_grads")
        if not self.for_training:
            raise AssertionError("backward needs a module that was bound with for_training=True")
        self._backward_impl()

    def _backward_impl(self) -> None:
        if self._grad_func is None:
            raise self._undefined("_backward_impl, and has no grad_func")
        grad = self._grad_func(self._scores, self._labels)
        self._scores_grad = grad if isinstance(grad, NDArray) else nd.array(grad)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The scores."""
        return [self._scores if merge_multi_context else [self._scores]]

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradient of the scores."""
        return [self._scores_grad if merge_multi_context else [self._scores_grad]]

    def install_monitor(self, mon: Any) -> None:
        """There is no executor to watch."""
