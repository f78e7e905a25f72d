"""What a module must do, and the loops for training and prediction that follow from that."""

from __future__ import annotations

import logging
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from .. import metric
from .. import ndarray as nd
from .._saved_models import Params, Path, read_params, write_params
from ..callback import BatchEndParam, _multiple_callbacks
from ..initializer import Uniform
from ..io import DataBatch
from ..io._protocol import Descriptions
from ..ndarray import NDArray
from ..symbol import Symbol
from ..symbol._binding import GradReq
from ._inputs import _check_input_names, _check_names_match, _parse_data_desc

__all__ = ["BaseModule", "_check_input_names", "_check_names_match", "_parse_data_desc"]

GivenParams = Mapping[str, NDArray] | None

DEFAULT_INITIALIZER = Uniform(0.01)
DEFAULT_OPTIMIZER_PARAMS = (("learning_rate", 0.01),)


class BaseModule:
    """A computation with inputs, outputs and parameters.

    It is readied in three steps, which `fit` takes by itself: `bind` fixes the shapes of the
    inputs, `init_params` gives the parameters values, and `init_optimizer` prepares for `update`.
    The flags `binded`, `params_initialized` and `optimizer_initialized` tell how far it has come.
    """

    def __init__(self, logger: Any = logging) -> None:
        self.logger = logger
        self.binded = False
        self.for_training = False
        self.inputs_need_grad = False
        self.params_initialized = False
        self.optimizer_initialized = False
        self._symbol: Any = None

    def _require(self, *, params: bool = False, optimizer: bool = False) -> None:
        if not self.binded:
            raise AssertionError("the module is not bound; call bind first")
        if (params or optimizer) and not self.params_initialized:
            raise AssertionError("the parameters have no values; call init_params or set_params")
        if optimizer and not self.optimizer_initialized:
            raise AssertionError("the module has no optimizer; call init_optimizer first")

    def _keeps_binding(self, force_rebind: bool) -> bool:
        if keeps := self.binded and not force_rebind:
            self.logger.warning("bind does nothing: the module is bound, and force_rebind is off")
        return keeps

    def _keeps_optimizer(self, force_init: bool) -> bool:
        self._require(params=True)
        if keeps := self.optimizer_initialized and not force_init:
            self.logger.warning("init_optimizer does nothing: there is one, and force_init is off")
        return keeps

    def _undefined(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {name}")

    def forward_backward(self, data_batch: Any) -> None:
        """Runs a batch in training mode, and computes the gradients."""
        self.forward(data_batch, is_train=True)
        self.backward()

    def _measure(self, eval_metric: Any, batch: Any) -> None:
        if isinstance(batch, list):
            self.update_metric(eval_metric, [part.label for part in batch], pre_sliced=True)
        else:
            self.update_metric(eval_metric, batch.label)

    def _infer(
        self, eval_data: Any, num_batch: int | None, reset: bool, sparse_row_id_fn: Any
    ) -> Iterator[tuple[int, Any]]:
        """Yields each batch with its number, once it has been run."""
        self._require(params=True)
        if reset:
            eval_data.reset()
        for nbatch, batch in enumerate(islice(eval_data, num_batch)):
            self.prepare(batch, sparse_row_id_fn=sparse_row_id_fn)
            self.forward(batch, is_train=False)
            yield nbatch, batch

    def score(
        self,
        eval_data: Any,
        eval_metric: Any,
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        score_end_callback: Any = None,
        reset: bool = True,
        epoch: int = 0,
        sparse_row_id_fn: Any = None,
    ) -> list[tuple[str, Any]]:
        """The metric's names and values over an iterator, or over `num_batch` of its batches."""
        eval_metric = metric.create(eval_metric)
        eval_metric.reset()
        nbatch = -1
        for nbatch, eval_batch in self._infer(eval_data, num_batch, reset, sparse_row_id_fn):
            self._measure(eval_metric, eval_batch)
            _multiple_callbacks(
                batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals())
            )
        _multiple_callbacks(
            score_end_callback, BatchEndParam(epoch, nbatch + 1, eval_metric, locals())
        )
        return eval_metric.get_name_value()

    def iter_predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        reset: bool = True,
        sparse_row_id_fn: Any = None,
    ) -> Iterator[tuple[list[NDArray], int, Any]]:
        """Yields for each batch its outputs without padding, its number, and the batch itself."""
        for nbatch, batch in self._infer(eval_data, num_batch, reset, sparse_row_id_fn):
            pad = batch.pad or 0
            yield [out[: len(out) - pad].copy() for out in self.get_outputs()], nbatch, batch

    def predict(
        self,
        eval_data: Any,
        num_batch: int | None = None,
        merge_batches: bool = True,
        reset: bool = True,
        always_output_list: bool = False,
        sparse_row_id_fn: Any = None,
    ) -> Any:
        """The outputs for an iterator, or the first output for one array.

        With `merge_batches` each output is one array, and a single one comes without a list unless
        `always_output_list` is set. Otherwise there is a list of outputs for each batch.
        """
        if isinstance(eval_data, NDArray | np.ndarray):
            self.forward(DataBatch([nd.array(eval_data)]), is_train=False)
            first = self.get_outputs()[0].copy()
            return [first] if always_output_list else first
        if not hasattr(eval_data, "__iter__") or isinstance(eval_data, list | tuple):
            raise ValueError(
                f"eval_data is a {type(eval_data).__name__}; expected an array or a DataIter"
            )
        batches = [
            row[0] for row in self.iter_predict(eval_data, num_batch, reset, sparse_row_id_fn)
        ]
        if not merge_batches:
            return batches
        if len({len(outputs) for outputs in batches}) > 1:
            raise AssertionError("batches differ in their numbers of outputs, so cannot be merged")
        merged = [nd.concatenate(list(parts)) for parts in zip(*batches, strict=True)]
        return merged[0] if len(merged) == 1 and not always_output_list else merged

    def fit(
        self,
        train_data: Any,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        eval_end_callback: Any = None,
        eval_batch_end_callback: Any = None,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: GivenParams = None,
        aux_params: GivenParams = None,
        allow_missing: bool = False,
        force_rebind: bool = False,
        force_init: bool = False,
        begin_epoch: int = 0,
        num_epoch: int | None = None,
        validation_metric: Any = None,
        monitor: Any = None,
        sparse_row_id_fn: Any = None,
    ) -> None:
        """Readies the module, and trains it for the epochs from `begin_epoch` up to `num_epoch`.

        After each it logs `eval_metric`, and `validation_metric` (by default the same) on
        `eval_data`. A callback may be a list of them: see `mx.callback`. The other arguments go to
        `bind`, `init_params` and `init_optimizer`.
        """
        if num_epoch is None:
            raise AssertionError("fit needs num_epoch")
        self.bind(
            data_shapes=train_data.provide_data,
            label_shapes=train_data.provide_label,
            for_training=True,
            force_rebind=force_rebind,
        )
        if monitor is not None:
            self.install_monitor(monitor)
        self.init_params(
            initializer=initializer,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
        )
        self.init_optimizer(kvstore=kvstore, optimizer=optimizer, optimizer_params=optimizer_params)
        validation_metric = eval_metric if validation_metric is None else validation_metric
        eval_metric = metric.create(eval_metric)

        # Callbacks read these variables by name, from `BatchEndParam.locals`.
        for epoch in range(begin_epoch, num_epoch):
            self._begin_epoch(epoch, train_data)
            tic = time.time()
            eval_metric.reset()
            eval_name_vals = None
            for nbatch, data_batch in enumerate(train_data):
                if monitor is not None:
                    monitor.tic()
                self.prepare(data_batch, sparse_row_id_fn=sparse_row_id_fn)
                self.forward_backward(data_batch)
                self.update()
                self._measure(eval_metric, data_batch)
                if monitor is not None:
                    monitor.toc_print()
                # Before the callbacks, which may reset the metric.
                eval_name_vals = eval_metric.get_global_name_value()
                _multiple_callbacks(
                    batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals())
                )
            if eval_name_vals is None:
                raise ValueError(f"train_data has no batches in epoch {epoch}; is it used up?")
            self._log_values(epoch, "Train", eval_name_vals)
            self.logger.info("Epoch[%d] Time cost=%.3f", epoch, time.time() - tic)

            # Devices have drifted apart in their auxiliary states, and go on from the mean.
            arg_params, aux_params = self.get_params()
            self.set_params(arg_params, aux_params)
            _multiple_callbacks(epoch_end_callback, epoch, self.symbol, arg_params, aux_params)
            if eval_data is not None:
                values = self.score(
                    eval_data,
                    validation_metric,
                    batch_end_callback=eval_batch_end_callback,
                    score_end_callback=eval_end_callback,
                    epoch=epoch,
                )
                self._log_values(epoch, "Validation", values)
            train_data.reset()

    def _begin_epoch(self, epoch: int, train_data: Any) -> None:
        """For a subclass that has work to do before each epoch of `fit`."""

    def _log_values(self, epoch: int, kind: str, values: Sequence[tuple[str, Any]]) -> None:
        for name, value in values:
            self.logger.info("Epoch[%d] %s-%s=%f", epoch, kind, name, value)

    @property
    def symbol(self) -> Symbol | None:
        """The symbol that the module runs, if there is a single one."""
        return self._symbol

    @property
    def data_names(self) -> Sequence[str]:
        """The names of the data inputs."""
        raise self._undefined("data_names")

    @property
    def output_names(self) -> Sequence[str]:
        """The names of the outputs."""
        raise self._undefined("output_names")

    @property
    def data_shapes(self) -> Any:
        """The name and shape of each data input, once the module is bound."""
        raise self._undefined("data_shapes")

    @property
    def label_shapes(self) -> Any:
        """The name and shape of each label, or None if the module was bound without labels."""
        raise self._undefined("label_shapes")

    @property
    def output_shapes(self) -> Any:
        """The name and shape of each output, once the module is bound."""
        raise self._undefined("output_shapes")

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
        """Allocates for inputs that are described by `DataDesc`s, or by pairs of name and shape.

        A bound module stays as it is, unless `force_rebind` is set. `shared_module` lends its
        parameters and its optimizer. `grad_req` is 'write', 'add' or 'null', for all parameters,
        or in a list or dict for each argument.
        """
        raise self._undefined("bind")

    def get_params(self) -> tuple[Params, Params]:
        """The current arguments and auxiliary states, each as a dict of arrays on the CPU."""
        raise self._undefined("get_params")

    def init_params(
        self,
        initializer: Any = DEFAULT_INITIALIZER,
        arg_params: GivenParams = None,
        aux_params: GivenParams = None,
        allow_missing: bool = False,
        force_init: bool = False,
        allow_extra: bool = False,
    ) -> None:
        """Gives the parameters values: from each dict that is given, or else from `initializer`.

        With `allow_missing`, the initializer also fills what a dict lacks. Parameters that have
        values keep them, unless `force_init` is set.
        """
        raise self._undefined("init_params")

    def set_params(
        self,
        arg_params: GivenParams,
        aux_params: GivenParams,
        allow_missing: bool = False,
        force_init: bool = True,
        allow_extra: bool = False,
    ) -> None:
        """Copies values into the parameters. With `allow_missing`, those left out keep theirs."""
        self.init_params(
            initializer=None,
            arg_params=arg_params,
            aux_params=aux_params,
            allow_missing=allow_missing,
            force_init=force_init,
            allow_extra=allow_extra,
        )

    def save_params(self, fname: Path) -> None:
        """Saves the parameters, in the form of a checkpoint's."""
        write_params(fname, *self.get_params())

    def load_params(self, fname: Path) -> None:
        """Sets the parameters from a file that `save_params` wrote."""
        self.set_params(*read_params(fname))

    def init_optimizer(
        self,
        kvstore: Any = "local",
        optimizer: Any = "sgd",
        optimizer_params: Any = DEFAULT_OPTIMIZER_PARAMS,
        force_init: bool = False,
    ) -> None:
        """Takes an optimizer, or makes one by name, and the store that sums gradients.

        One that is made here divides gradients by the batch size, unless `optimizer_params` has a
        `rescale_grad`. An optimizer that is there stays, unless `force_init` is set.
        """
        raise self._undefined("init_optimizer")

    def get_states(self, merge_multi_context: bool = True) -> list[Any]:
        """The inputs named in `state_names`, each joined, or else as a list by device."""
        self._require(params=True)
        return []

    def set_states(self, states: Sequence[Any] | None = None, value: float | None = None) -> None:
        """Sets the states from `states`, in either form of `get_states`, or else to `value`."""
        self._require(params=True)
        if states or value:
            raise AssertionError(f"a {type(self).__name__} has no states")

    def install_monitor(self, mon: Any) -> None:
        """Lets a `Monitor` watch the module's executors."""
        raise self._undefined("install_monitor")

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Does ahead of `forward` what a batch needs, such as binding its bucket."""
        if sparse_row_id_fn is not None:
            warnings.warn(f"{type(self).__name__} has no use for sparse_row_id_fn", stacklevel=2)

    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Runs a batch, whose shapes may be new. The mode defaults to `for_training`."""
        raise self._undefined("forward")

    def backward(self, out_grads: Any = None) -> None:
        """Computes gradients, from those of the outputs where these are not losses."""
        raise self._undefined("backward")

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """The outputs, each joined, or else as a list by device. `forward` may overwrite them."""
        raise self._undefined("get_outputs")

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        """The gradients of the data, each joined, or else as a list by device."""
        raise self._undefined("get_input_grads")

    def update(self) -> None:
        """Takes one step of the optimizer along the last gradients."""
        raise self._undefined("update")

    def update_metric(self, eval_metric: Any, labels: Any, pre_sliced: bool = False) -> None:
        """Gives the metric the last outputs and their labels; `pre_sliced` ones are by device."""
        raise self._undefined("update_metric")
