"""The Accelerator, with which one Gluon script trains on one process or on many."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np

from .. import _files, context
from .. import distributed as dist
from .. import ndarray as nd
from .._files import AnyPath
from ..checkpoint._errors import on_first_rank
from ..context import Context
from ..contrib import amp
from ..gluon import Block, ParameterDict, Trainer
from ..gluon.data import Dataset, Sampler
from ..io import DataIter
from ..lr_scheduler import LRScheduler
from ..ndarray import NDArray
from ..ndarray._arguments import listed
from ..symbol import Symbol
from . import _gathering, _loaders, _saving
from ._config import ConfigSource, whole
from ._loaders import Position, PreparedLoader, Sharing
from ._models import AutocastForward
from ._prepared import Prepared
from ._processes import Processes
from ._settings import settle
from ._trainer import PreparedTrainer

# One can iterate over these, but not to get batches.
_NOT_LOADERS = (
    *(str, bytes, list, tuple, range, Mapping, Set, io.IOBase, np.ndarray),
    *(NDArray, Symbol, ParameterDict, Dataset, Sampler),
)


class Accelerator(Processes):
    """Shares training among the ranks of a job. docs/accelerate.md describes the arguments.

    Each rank makes one with the same arguments, prepares the same objects in the same order, and
    uses `backward` in place of `loss.backward()`.
    """

    def __init__(
        self,
        device_placement: bool = True,
        split_batches: bool = False,
        mixed_precision: str | None = None,
        gradient_accumulation_steps: int | None = None,
        cpu: bool = False,
        *,
        even_batches: bool = True,
        step_scheduler_with_optimizer: bool = True,
        sync_with_dataloader: bool = True,
        gradient_clipping: float | None = None,
        zero_stage: int | None = None,
        activation_checkpointing: bool | None = None,
        deepspeed_config: ConfigSource | None = None,
        project_dir: AnyPath | None = None,
        automatic_checkpoint_naming: bool = False,
        total_limit: int | None = None,
    ) -> None:
        self._settings = settle(
            dist.size(),
            mixed_precision=mixed_precision,
            accumulation_steps=gradient_accumulation_steps,
            zero_stage=zero_stage,
            gradient_clipping=gradient_clipping,
            recompute=activation_checkpointing,
            cpu=cpu,
            source=deepspeed_config,
        )
        gpus = 0 if self._settings.use_cpu else context.num_gpus()
        self._device = context.gpu(dist.local_rank() % gpus) if gpus else context.cpu()
        sharing = Sharing(split_batches, even_batches, self._device if device_placement else None)
        self._prepared = Prepared(self._settings, sharing)
        self._stepping = self._prepared.stepping
        self._step_scheduler_with_optimizer = step_scheduler_with_optimizer
        self._sync_with_dataloader = sync_with_dataloader
        self.project_dir = project_dir
        self._automatic = None
        if total_limit is not None:
            total_limit = whole(1).checked("total_limit", total_limit)
        if automatic_checkpoint_naming:
            if project_dir is None:
                raise ValueError("automatic_checkpoint_naming needs a project_dir")
            self._automatic = _saving.AutomaticNames(project_dir, total_limit)
        elif total_limit is not None:
            raise ValueError("total_limit needs automatic_checkpoint_naming")

    @property
    def device(self) -> Context:
        """This rank's GPU, by its number on the machine, or else the CPU."""
        return self._device

    @property
    def mixed_precision(self) -> str:
        """'no', 'fp16' or 'bf16'."""
        return self._settings.mixed_precision

    @property
    def gradient_accumulation_steps(self) -> int:
        """The number of micro-batches in an update."""
        return self._settings.accumulation_steps

    @property
    def zero_stage(self) -> int:
        """From 0, where every rank has all of the training state, to 3."""
        return self._settings.zero_stage

    @property
    def loss_scale(self) -> float:
        """What `backward` multiplies gradients by. It is 1 but in float16."""
        return self._stepping.loss_scale

    @property
    def sync_gradients(self) -> bool:
        """Whether this micro-batch ends a group, so that its `step` updates the weights."""
        return self._stepping.sync_gradients

    @property
    def optimizer_step_was_skipped(self) -> bool:
        """Whether the last update was left out because its float16 gradients overflowed."""
        return self._stepping.step_was_skipped

    @property
    def _position(self) -> Position:
        passes = self._prepared.sharing.passes
        return passes[-1] if passes else Position(None)

    @property
    def end_of_dataloader(self) -> bool:
        """Whether the innermost loop over a prepared loader is at its last batch."""
        return self._position.is_last

    def prepare(self, *objects: Any) -> Any:
        """Returns, in order, what to use for each block, Trainer, loader and scheduler.

        A loader is a `DataLoader`, or any iterable but a plain container. All else passes through.
        """
        if any(isinstance(one, DataIter) for one in objects):
            raise TypeError(
                "prepare cannot share a DataIter; give it num_parts=accelerator.num_processes and "
                "part_index=accelerator.process_index, or use a gluon.data.DataLoader"
            )
        prepared, results = self._prepared, list(objects)
        # A Trainer needs its blocks, and a scheduler its Trainer.
        stages: list[tuple[type, Callable[[Any], Any]]] = [
            (Block, prepared.add_model),
            (Trainer, prepared.add_trainer),
            (LRScheduler, lambda schedule: prepared.add_scheduler(schedule, self._stride)),
        ]
        for kind, add in stages:
            results = [add(one) if isinstance(one, kind) else one for one in results]
        results = [prepared.add_loader(one) if _is_loader(one) else one for one in results]
        return results[0] if len(results) == 1 else tuple(results)

    def prepare_data_loader(self, data_loader: Iterable[Any]) -> PreparedLoader:
        """As `prepare`, for anything that yields batches, such as a list of them."""
        return self._prepared.add_loader(data_loader)

    def _stride(self) -> int:
        """How far a prepared scheduler's `step` advances now."""
        if not self._step_scheduler_with_optimizer:
            return 1
        if not self.sync_gradients or self.optimizer_step_was_skipped:
            return 0
        return 1 if self._prepared.sharing.split_batches else dist.size()

    def skip_first_batches(
        self, dataloader: PreparedLoader, num_batches: int = 0
    ) -> PreparedLoader:
        """As the function `mxnet.accelerate.skip_first_batches`."""
        return _loaders.skip_first_batches(dataloader, num_batches)

    def _require_prepared(self, *models: Block) -> None:
        for model in models:
            if model not in self._prepared.models:
                raise ValueError(f"this {type(model).__name__} is no block that was prepared")

    @contextmanager
    def accumulate(self, *models: Block) -> Iterator[None]:
        """Goes around each micro-batch, counts it, and sets `sync_gradients`."""
        self._require_prepared(*models)
        self._stepping.begin_micro_batch(self._sync_with_dataloader and self.end_of_dataloader)
        yield

    @contextmanager
    def no_sync(self, *models: Block) -> Iterator[None]:
        """A context in which gradients only add up, and `step` and `zero_grad` do nothing."""
        self._require_prepared(*models)
        before, self._stepping.sync_gradients = self.sync_gradients, False
        try:
            yield
        finally:
            self._stepping.sync_gradients = before

    def autocast(self, enabled: bool = True) -> AbstractContextManager[Any]:
        """A context of mixed precision, for what is computed outside the prepared blocks."""
        if self._settings.dtype is None:
            return nullcontext()
        return amp.autocast(self._settings.dtype if enabled else None)

    def backward(
        self,
        loss: NDArray | Sequence[NDArray],
        retain_graph: bool = False,
        trainer: PreparedTrainer | Sequence[PreparedTrainer] | None = None,
    ) -> None:
        """Adds the gradients of the sum of `loss`, times the loss scale, to those so far.

        With `trainer`, which may be several, only its parameters get any.
        """
        losses = listed(loss)
        if not isinstance(losses, list | tuple) or not losses:
            raise TypeError(f"the loss must be an NDArray or a list of them, got {loss!r}")
        known = self._prepared.trainers
        trainers = known if trainer is None else trainer
        trainers = trainers if isinstance(trainers, Sequence) else [trainers]
        if not trainers or any(one not in known for one in trainers):
            raise ValueError("backward needs a Trainer that this Accelerator's prepare returned")
        size, configured = self._position.batch_size, self._settings.micro_batch_size
        if size and configured and size != configured:
            raise ValueError(
                f"the configuration's train_micro_batch_size_per_gpu comes to {configured}, but "
                f"the loader gives each process batches of {size}"
            )
        self._stepping.backward(losses, trainers, retain_graph)

    def clip_grad_norm_(
        self,
        parameters: Any,
        max_norm: float,
        norm_type: float = 2,
        batch_size: float | None = None,
    ) -> NDArray | None:
        """Limits the norm of the gradient that the next `step` gives the optimizer.

        That is the mean over all samples, micro-batches and ranks, without the loss scale.
        `parameters` are a block's or any others. Returns their norm before clipping, without
        waiting, for a `step` of `batch_size`: by default the length of the last loss. While
        gradients are being accumulated, it does nothing and returns None.
        """
        return self._stepping.clip(parameters, max_norm, float(norm_type), batch_size)

    def gather_for_metrics(self, input_data: Any) -> Any:
        """As `gather`, less the repeats that fill a loader's last round. It waits for the ranks.

        Lengths may differ. NumPy arrays and lists without arrays are joined too, and any other
        object gives a list with each rank's.
        """
        return _gathering.gather_rows(input_data, self._position.real_samples)

    def unwrap_model(self, model: Block, keep_fp32_wrapper: bool = True) -> Block:
        """Returns the block, which nothing wraps. Without the flag, its calls stop autocasting."""
        forward = vars(model).get("forward")
        if not keep_fp32_wrapper and isinstance(forward, AutocastForward):
            forward.remove()
        return model

    @contextmanager
    def gathered_parameters(self) -> Iterator[None]:
        """A context, for every rank at once, in which weights are whole even at ZeRO stage 3."""
        with ExitStack() as stack:
            for trainer in self._prepared.trainers:
                stack.enter_context(trainer._state.gathered())
            yield

    def get_state_dict(self, model: Block) -> dict[str, NDArray]:
        """Returns whole copies of the weights, for `Block.load_dict`. All ranks must call it."""
        zero = (self._settings.config or {}).get("zero_optimization", {})
        if zero.get("stage3_gather_16bit_weights_on_model_save") is not True:
            return self._prepared.whole_weights(model)
        with self.gathered_parameters():
            return {path: p._reduce() for path, p in model._collect_params_with_prefix().items()}

    def save_model(self, model: Block, filename: AnyPath) -> None:
        """Has rank 0 write the file of `save_parameters`, at any stage. All ranks must call it."""
        weights, path = self.get_state_dict(model), _files.path_text(filename)

        def write() -> None:
            _files.make_folder(os.path.dirname(path))
            nd.save(path, weights)

        on_first_rank("save_model", write)

    def register_for_checkpointing(self, *objects: Any) -> None:
        """Has checkpoints hold rank 0's `state_dict()` of each, for its `load_state_dict`."""
        for one in objects:
            if not (hasattr(one, "state_dict") and hasattr(one, "load_state_dict")):
                raise TypeError(f"a {type(one).__name__} lacks state_dict or load_state_dict")
        self._prepared.custom += objects

    def _automatic_names(self, method: str) -> _saving.AutomaticNames:
        if self._automatic is None:
            raise ValueError(f"{method} needs a folder, or automatic_checkpoint_naming")
        return self._automatic

    def save_state(self, output_dir: AnyPath | None = None) -> str:
        """Saves all that training goes on from, and returns the folder. All ranks must call it."""
        if output_dir is None:
            return self._automatic_names("save_state").save(self._prepared)
        return _saving.save(self._prepared, output_dir, "")

    def load_state(self, input_dir: AnyPath | None = None, allow_pickle: bool = False) -> None:
        """Resumes from a folder of `save_state`, by default the newest automatic one.

        The ranks and the ZeRO stage may differ from those that saved it. `allow_pickle` is for
        registered objects whose state is more than plain data and arrays.
        """
        if input_dir is None:
            input_dir = self._automatic_names("load_state").newest()
        _saving.load(self._prepared, input_dir, allow_pickle)
        if self._automatic is not None:
            self._automatic.go_on_after(input_dir)


def _is_loader(one: Any) -> bool:
    return isinstance(one, Iterable) and not isinstance(one, (Block, *_NOT_LOADERS))
