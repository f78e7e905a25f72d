"""A model in the manner of scikit-learn, as a front to a module."""

from __future__ import annotations

import logging
import time
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from .. import metric
from .._saved_models import Path, load_checkpoint, save_checkpoint
from ..callback import BatchEndParam, LogValidationMetricsCallback, _multiple_callbacks
from ..context import Context, cpu
from ..executor_manager import _check_arguments
from ..io import DataIter, NDArrayIter
from ..module import BaseModule, BucketingModule, Module
from ..module._inputs import PARAMETER_ENDINGS
from ..module.base_module import DEFAULT_INITIALIZER, GivenParams
from ..ndarray import NDArray
from ..symbol import Symbol

_LOG_VALIDATION = LogValidationMetricsCallback()


def _names(descriptions: Any) -> list[str]:
    return [desc[0] for desc in descriptions or ()]


def _joined(batches: Sequence[Sequence[Any]]) -> Any:
    columns = [np.concatenate(column) for column in zip(*batches, strict=True)]
    return columns[0] if len(columns) == 1 else columns


class FeedForward:
    """A symbol with its parameters and its plan for training. New code should use `mx.mod.Module`.

    `symbol` may be a function from a bucket's key to a symbol. An epoch has `epoch_size` batches,
    or else one pass over the data. Arrays are cut into batches of `numpy_batch_size`. Parameters
    that `arg_params` and `aux_params` lack come from `initializer`. `kwargs` go to the optimizer.
    """

    __module__ = "mxnet.model"  # Pickles name it.

    def __init__(
        self,
        symbol: Any,
        ctx: Context | Sequence[Context] | None = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = DEFAULT_INITIALIZER,
        numpy_batch_size: int = 128,
        arg_params: GivenParams = None,
        aux_params: GivenParams = None,
        allow_extra_params: bool = False,
        begin_epoch: int = 0,
        **kwargs: Any,
    ) -> None:
        warnings.warn("use mx.mod.Module, not FeedForward", DeprecationWarning, stacklevel=2)
        if not isinstance(symbol, Symbol) and not callable(symbol):
            raise AssertionError(f"symbol is {symbol!r}; expected a Symbol or a function")
        self.symbol: Any = symbol if isinstance(symbol, Symbol) else None
        self.sym_gen: Any = None if isinstance(symbol, Symbol) else symbol
        self.ctx = [ctx] if isinstance(ctx, Context) else list(ctx or [cpu()])
        self.num_epoch = num_epoch
        self.epoch_size = epoch_size
        self.optimizer = optimizer
        self.initializer = initializer
        self.numpy_batch_size = numpy_batch_size
        self.arg_params: Any = arg_params
        self.aux_params: Any = aux_params
        self.allow_extra_params = allow_extra_params
        self.begin_epoch = begin_epoch
        self.kwargs = kwargs
        self._pred_exec: Any = None
        if self.symbol is not None:
            _check_arguments(self.symbol)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pred_exec": None}

    def _iterator(self, X: Any, y: Any, is_train: bool) -> Any:
        if isinstance(X, DataIter):
            return X
        if not isinstance(X, np.ndarray | NDArray):
            raise TypeError(f"X is a {type(X).__name__}; expected a DataIter or an array")
        if y is None and is_train:
            raise ValueError("training on an array needs its labels, y")
        y = np.zeros(len(X)) if y is None else y
        if not isinstance(y, np.ndarray | NDArray):
            raise TypeError(f"y is a {type(y).__name__}; expected an array")
        if y.shape not in ((len(X),), (len(X), 1)):
            raise ValueError(f"y has shape {y.shape}; expected one label for each of {len(X)} rows")
        batch_size = min(len(X), self.numpy_batch_size)
        return NDArrayIter(
            X, y.reshape(-1), batch_size, is_train, "roll_over" if is_train else "pad"
        )

    def _eval_iterator(self, eval_data: Any) -> Any:
        if eval_data is None or isinstance(eval_data, DataIter):
            return eval_data
        if not isinstance(eval_data, list | tuple) or len(eval_data) != 2:
            raise TypeError("eval_data must be a DataIter, or a pair of data and labels")
        X, y = (np.array(part) if isinstance(part, list) else part for part in eval_data)
        return self._iterator(X, y, is_train=True)

    def _predictor(self, data: Any) -> Module:
        """A module for the iterator's data, with the present parameters."""
        if self.arg_params is None:
            raise AssertionError("the model has no parameters; call fit, or give arg_params")
        known = {*self.arg_params, *_names(data.provide_data)}
        # What is neither data nor a parameter is a label, whose shape follows from the data's.
        labels = [name for name in self.symbol.list_arguments() if name not in known]
        if missing := [name for name in labels if name.endswith(PARAMETER_ENDINGS)]:
            raise ValueError(f"arg_params lacks {missing}")
        module = self._pred_exec
        if module is None or module.data_names != _names(data.provide_data):
            names = _names(data.provide_data)
            module = Module(self.symbol, names, None, context=self.ctx[0], state_names=labels)
            module.bind(data.provide_data, for_training=False)
        module.set_params(
            self.arg_params, self.aux_params, True, allow_extra=self.allow_extra_params
        )
        self._pred_exec = module
        return module

    def predict(
        self, X: Any, num_batch: int | None = None, return_data: bool = False, reset: bool = True
    ) -> Any:
        """The outputs as NumPy arrays, in a list if there are several.

        With `return_data`, the result is the outputs, the data and the labels.
        """
        data = self._iterator(X, None, is_train=False)
        outputs, inputs, labels = [], [], []
        for arrays, _, batch in self._predictor(data).iter_predict(data, num_batch, reset):
            outputs.append([array.asnumpy() for array in arrays])
            if return_data:
                size = len(batch.data[0]) - (batch.pad or 0)
                inputs.append([array[:size].asnumpy() for array in batch.data])
                labels.append([array[:size].asnumpy() for array in batch.label or ()])
        return (
            (_joined(outputs), _joined(inputs), _joined(labels))
            if return_data
            else _joined(outputs)
        )

    def score(
        self,
        X: Any,
        eval_metric: Any = "acc",
        num_batch: int | None = None,
        batch_end_callback: Any = None,
        reset: bool = True,
    ) -> Any:
        """The metric's value over an iterator, or a list of values for several metrics."""
        data = self._iterator(X, None, is_train=False)
        eval_metric = metric.create(eval_metric)
        self._predictor(data).score(data, eval_metric, num_batch, batch_end_callback, reset=reset)
        return eval_metric.get()[1]

    def _trainer(self, data: Any, logger: Any, work_load_list: Any) -> BaseModule:
        names = _names(data.provide_data), _names(data.provide_label)
        module: BaseModule
        if self.sym_gen is None:
            module = Module(self.symbol, *names, logger, self.ctx, work_load_list)
        else:
            key = data.default_bucket_key
            module = BucketingModule(
                lambda k: (self.sym_gen(k), *names), key, logger, self.ctx, work_load_list
            )
            self.symbol = module.symbol
        module.bind(data.provide_data, data.provide_label)
        module.init_params(self.initializer, self.arg_params, self.aux_params, allow_missing=True)
        return module

    def _batches(self, data: Any, logger: Any, epoch: int) -> Iterator[Any]:
        """The rest of a pass over the data, and with an `epoch_size` as many more as it takes."""
        is_fresh = False
        while True:
            for batch in data:
                is_fresh = False
                yield batch
            if is_fresh:
                raise ValueError("the training data has no batches")
            logger.info("Epoch[%d] Resetting Data Iterator", epoch)
            data.reset()
            is_fresh = True
            if self.epoch_size is None:
                return

    def fit(
        self,
        X: Any,
        y: Any = None,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Sequence[float] | None = None,
        monitor: Any = None,
        eval_end_callback: Any = _LOG_VALIDATION,
        eval_batch_end_callback: Any = None,
    ) -> None:
        """Trains on an iterator, or on an array `X` with labels `y`. Batches count from 1."""
        if self.num_epoch is None:
            raise TypeError("fit needs the model's num_epoch")
        logger = logger or logging
        train_data, eval_data = self._iterator(X, y, is_train=True), self._eval_iterator(eval_data)
        eval_metric = metric.create(eval_metric)
        module = self._trainer(train_data, logger, work_load_list)
        module.init_optimizer(kvstore, self.optimizer, self.kwargs)
        if monitor is not None:
            module.install_monitor(monitor)
        self._pred_exec = None

        logger.info("Start training with %s", self.ctx)
        train_data.reset()
        for epoch in range(self.begin_epoch, self.num_epoch):
            tic = time.time()
            eval_metric.reset()
            batches = islice(self._batches(train_data, logger, epoch), self.epoch_size)
            for nbatch, data_batch in enumerate(batches, start=1):
                if monitor is not None:
                    monitor.tic()
                module.forward_backward(data_batch)
                module.update()
                if monitor is not None:
                    monitor.toc_print()
                module.update_metric(eval_metric, data_batch.label)
                _multiple_callbacks(
                    batch_end_callback, BatchEndParam(epoch, nbatch, eval_metric, locals())
                )
            logger.info("Epoch[%d] Time cost=%.3f", epoch, time.time() - tic)
            self.arg_params, self.aux_params = module.get_params()
            _multiple_callbacks(
                epoch_end_callback, epoch, self.symbol, self.arg_params, self.aux_params
            )
            if eval_data is not None:
                module.score(
                    eval_data,
                    eval_metric,
                    None,
                    eval_batch_end_callback,
                    eval_end_callback,
                    epoch=epoch,
                )
                eval_data.reset()

    def save(self, prefix: Path, epoch: int | None = None, remove_amp_cast: bool = True) -> None:
        """Saves a checkpoint, for `num_epoch` unless `epoch` is given."""
        epoch = self.num_epoch if epoch is None else epoch
        if epoch is None:
            raise AssertionError("save needs an epoch, as the model has no num_epoch")
        save_checkpoint(
            prefix, epoch, self.symbol, self.arg_params, self.aux_params or {}, remove_amp_cast
        )

    @staticmethod
    def load(
        prefix: Path, epoch: int, ctx: Context | Sequence[Context] | None = None, **kwargs: Any
    ) -> FeedForward:
        """A model from a checkpoint, which would go on training from `epoch`."""
        symbol, args, auxs = load_checkpoint(prefix, epoch)
        return FeedForward(
            symbol, ctx, arg_params=args, aux_params=auxs, begin_epoch=epoch, **kwargs
        )

    @staticmethod
    def create(
        symbol: Any,
        X: Any,
        y: Any = None,
        ctx: Context | Sequence[Context] | None = None,
        num_epoch: int | None = None,
        epoch_size: int | None = None,
        optimizer: Any = "sgd",
        initializer: Any = DEFAULT_INITIALIZER,
        eval_data: Any = None,
        eval_metric: Any = "acc",
        epoch_end_callback: Any = None,
        batch_end_callback: Any = None,
        kvstore: Any = "local",
        logger: Any = None,
        work_load_list: Sequence[float] | None = None,
        eval_end_callback: Any = _LOG_VALIDATION,
        eval_batch_end_callback: Any = None,
        **kwargs: Any,
    ) -> FeedForward:
        """Makes a model and fits it."""
        model = FeedForward(symbol, ctx, num_epoch, epoch_size, optimizer, initializer, **kwargs)
        model.fit(
            X,
            y,
            eval_data,
            eval_metric,
            epoch_end_callback,
            batch_end_callback,
            kvstore,
            logger,
            work_load_list,
            eval_end_callback=eval_end_callback,
            eval_batch_end_callback=eval_batch_end_callback,
        )
        return model
