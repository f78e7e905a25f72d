"""The objects that an Accelerator has prepared, in the order by which checkpoints know them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import autograd
from .. import distributed as dist
from .. import ndarray as nd
from ..checkpoint import Piece
from ..context import Context, cpu
from ..gluon import Block, Parameter, Trainer
from ..gluon.data import DataLoader
from ..lr_scheduler import LRScheduler
from ..ndarray import NDArray
from ..optimizer import Updater
from . import _configured, _models
from ._loaders import PreparedDataLoader, PreparedLoader, Sharing
from ._scheduler import PreparedScheduler
from ._settings import Settings
from ._stepping import Stepping
from ._trainer import PreparedTrainer, check_trainer
from ._zero import TrainingState


class Prepared:
    def __init__(self, settings: Settings, sharing: Sharing) -> None:
        self._settings = settings
        self._options = _configured.zero_options(settings)
        self.sharing = sharing
        self.stepping = Stepping(
            settings.accumulation_steps,
            settings.gradient_clipping,
            _configured.loss_scaler(settings),
            (settings.config or {}).get("steps_per_print"),
        )
        self.models: list[Block] = []
        self.trainers = self.stepping.trainers
        self.loaders: list[PreparedLoader] = []
        self.schedulers: list[PreparedScheduler] = []
        self.custom: list[Any] = []
        # What checkpoints call the parameters. The first model's names are those that it loads.
        self.names: dict[Parameter, str] = {}
        self._outside_models: set[Parameter] = set()

    def _adopt(self, names: dict[Parameter, str], device: Context | None) -> None:
        new = {param: name for param, name in names.items() if param not in self.names}
        _models.place(new, device)
        _models.share_first_values(new)
        self.names |= new

    def add_model(self, model: Block) -> Block:
        if model in self.models:
            return model
        prefix = f"model_{len(self.models)}." if self.models else ""
        names = {param: prefix + path for param, path in _models.paths_of(model).items()}
        if not self._outside_models.isdisjoint(names):
            raise ValueError(f"prepare {model.name} before its Trainer, or in the same call")
        self._adopt(names, self.sharing.device)
        if self._settings.recompute:
            model.recompute_automatically()
        if self._settings.dtype is not None:
            _models.AutocastForward(model, self._settings.dtype)
        self.models.append(model)
        return model

    def add_trainer(self, trainer: Trainer) -> PreparedTrainer:
        for known in self.trainers:
            if known._trainer is trainer:
                return known
        check_trainer(trainer)
        loose = [param for param in trainer._params if param not in self.names]
        stem = f"trainer_{len(self.trainers)}.parameter"
        self._adopt({p: f"{stem}_{i}" for i, p in enumerate(loose)}, self.sharing.device)
        self._outside_models.update(loose)
        optimizer = _configured.optimizer_for(self._settings.config or {}, trainer.optimizer)
        if optimizer is not trainer.optimizer:
            trainer._use(optimizer, [Updater(optimizer)])
        del trainer._updaters[1:]  # Those of the contexts that the parameters have left.
        own = set(trainer._params)
        models = [m for m in self.models if not own.isdisjoint(m.collect_params().values())]
        state = TrainingState(trainer, models, self._options, self.names)
        self.trainers.append(PreparedTrainer(trainer, models, state, self.stepping))
        return self.trainers[-1]

    def add_loader(self, source: Any) -> PreparedLoader:
        if isinstance(source, PreparedLoader):
            return source
        kind = PreparedDataLoader if isinstance(source, DataLoader) else PreparedLoader
        self.loaders.append(kind(source, self.sharing))
        return self.loaders[-1]

    def add_scheduler(self, schedule: LRScheduler, stride: Callable[[], int]) -> PreparedScheduler:
        for known in self.schedulers:
            if known.scheduler is schedule:
                return known
        optimizers = [trainer.optimizer for trainer in self.trainers]
        driven = [optimizer for optimizer in optimizers if optimizer.lr_scheduler is schedule]
        if not driven:
            driven = [optimizer for optimizer in optimizers if optimizer.lr_scheduler is None]
            if len(driven) != 1:
                raise ValueError(
                    f"this {type(schedule).__name__} is no prepared Trainer's lr_scheduler, and "
                    f"{len(driven)} of them have none; give it to its optimizer"
                )
        self.schedulers.append(PreparedScheduler(schedule, stride))
        for optimizer in driven:
            optimizer.lr_scheduler = self.schedulers[-1]._stepped
        return self.schedulers[-1]

    def untrained(self) -> dict[str, Parameter]:
        """The parameters that no trainer has, by name."""
        trained = {param for trainer in self.trainers for param in trainer._params}
        return {name: param for param, name in self.names.items() if param not in trained}

    def whole_weights(self, model: Block) -> dict[str, NDArray]:
        """Copies on the CPU, in the dtypes that were declared. They are the masters, if any."""
        kept: dict[str, Any] = {}
        for trainer in self.trainers:
            kept |= trainer._state.pieces()[0]
        with autograd.pause():
            return {
                path: _whole(kept[name])
                if (name := self.names.get(param)) in kept
                else param._reduce()
                for path, param in model._collect_params_with_prefix().items()
            }


def _whole(part: NDArray | Piece) -> NDArray:
    if isinstance(part, NDArray):
        return part.copyto(cpu())
    whole = nd.zeros(part.shape, cpu(), part.values.dtype)
    if size := part.values.size:
        part.values.copyto(whole.reshape(-1)[part.start : part.start + size])
    dist.all_reduce(whole)
    return whole
