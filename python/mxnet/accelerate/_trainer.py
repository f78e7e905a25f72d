"""The prepared Trainer, which turns sums over samples, micro-batches and ranks into one update."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import autograd
from .. import distributed as dist
from .. import ndarray as nd
from ..gluon import Block, Parameter, Trainer
from ..gluon._parameter_files import FileName
from ..ndarray import NDArray
from ..optimizer import Optimizer
from ._models import is_running_statistic
from ._scheduler import ScheduleState, SteppedSchedule
from ._schedules import OneCycle
from ._zero import TrainingState

if TYPE_CHECKING:
    from ._stepping import Stepping


class Clip(NamedTuple):
    """A limit that waits for `step`, which says what the gradients are divided by."""

    params: Sequence[Parameter] | None
    limit: float
    order: float
    # If they are known: the norm of the sums, and those of the other trainers under the limit.
    norm: NDArray | None = None
    other_norms: Sequence[NDArray] = ()


def joint_norm(norms: Sequence[NDArray], order: float) -> NDArray:
    if len(norms) == 1:
        return norms[0]
    joined = nd.concat(*(norm.as_in_context(norms[0].context) for norm in norms), dim=0)
    return joined.max() if order == math.inf else (joined**order).sum() ** (1 / order)


def check_trainer(trainer: Trainer) -> None:
    """Refuses a Trainer that would do something of its own in a step."""
    if "step" in vars(trainer) or type(trainer).step is not Trainer.step:
        raise ValueError(
            f"this {type(trainer).__name__} has a step of its own, or another Accelerator has "
            "prepared it; prepare a plain, new gluon.Trainer"
        )
    store = trainer._kvstore_params["kvstore"]
    if store not in (None, "local", "device") or getattr(trainer, "_compression_params", None):
        raise ValueError(
            "the Accelerator sums the gradients by itself; make the Trainer without kvstore and "
            "compression_params"
        )


class PreparedTrainer:
    """Stands for a `gluon.Trainer`. `Accelerator.prepare` makes it."""

    def __init__(
        self, trainer: Trainer, models: Sequence[Block], state: TrainingState, stepping: Stepping
    ) -> None:
        self._trainer = trainer
        self._state = state
        self._stepping = stepping
        self._params = trainer._params
        # A Trainer of a network's head has none of the statistics that its passes move.
        params = [*self._params, *(p for model in models for p in model.collect_params().values())]
        statistics = dict.fromkeys(filter(is_running_statistic, params))
        self._statistics = list(statistics) if dist.size() > 1 else []
        self._schedule_state = ScheduleState(self.optimizer.lr_scheduler)
        self._clips: list[Clip] = []
        self._batch_sizes: list[float] = []  # Of the steps that were held back.
        self._has_gradients = False
        self._has_unclaimed_gradients = False  # No call of `step` has followed them.
        self.step_was_skipped = False
        # A program that goes on with the Trainer itself must not train each rank apart.
        for name in ("step", "update", "allreduce_grads", "save_states", "load_states"):
            vars(trainer)[name] = getattr(self, name)

    @property
    def optimizer(self) -> Optimizer:
        """The optimizer. Its `num_update` counts the real updates."""
        return self._trainer.optimizer

    @property
    def learning_rate(self) -> float:
        """The optimizer's current rate."""
        return self._trainer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        """Changes the rate of an optimizer that has no scheduler."""
        self._trainer.set_learning_rate(lr)

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Updates the weights and zeroes the gradients, unless those are still being accumulated.

        `batch_size` is this rank's, of one micro-batch; 1 if the loss is a mean. The gradients are
        divided by it, by the accumulation steps and by the number of ranks. Where it varies among
        ranks or micro-batches, its mean counts.
        """
        stepping = self._stepping
        if not isinstance(batch_size, Real) or not 0 < float(batch_size) < math.inf:
            raise ValueError(f"batch_size is {batch_size!r}; expected a number above 0")
        if not stepping.sync_gradients:
            self._batch_sizes.append(float(batch_size))
            self._has_unclaimed_gradients = False
            stepping.note_held_step()
            return
        if not self._has_gradients and not ignore_stale_grad:
            raise UserWarning(
                "there are no gradients since the last step; call accelerator.backward(loss), "
                "not loss.backward()"
            )
        self.step_was_skipped = stepping.scaler is not None and self._state.has_overflow()
        with autograd.pause():
            if not self.step_was_skipped:
                self._update(batch_size, ignore_stale_grad)
            if statistics := [array for param in self._statistics for array in param._data or ()]:
                dist.broadcast(statistics)
        self._discard_gradients()
        stepping.note_step(self.step_was_skipped)
        self._report()

    update = step

    def _report(self) -> None:
        period, steps = self._stepping.steps_per_print, self.optimizer.num_update
        if period and steps % period == 0 and not self.step_was_skipped and dist.rank() == 0:
            scale = f", loss scale {self._stepping.loss_scale:g}" if self._stepping.scaler else ""
            print(f"step {steps}: learning rate {self.learning_rate:g}{scale}", flush=True)

    def allreduce_grads(self) -> None:
        """Has nothing left to do, since `Accelerator.backward` sums over the ranks."""

    def zero_grad(self) -> None:
        """Discards the gradients, unless they are being accumulated. `step` does so by itself."""
        if self._stepping.sync_gradients:
            self._discard_gradients()

    def save_states(self, fname: FileName) -> None:
        """As `Trainer.save_states`, while each rank has all of the optimizer's state."""
        self._require_whole_states("save")
        Trainer.save_states(self._trainer, fname)

    def load_states(self, fname: FileName) -> None:
        """As `Trainer.load_states`, while each rank has all of the optimizer's state."""
        self._require_whole_states("load")
        stepped = self.optimizer.lr_scheduler
        Trainer.load_states(self._trainer, fname)
        if isinstance(stepped, SteppedSchedule):  # A prepared scheduler goes on driving it.
            stepped.steps = getattr(self.optimizer.lr_scheduler, "steps", stepped.steps)
            self.optimizer.lr_scheduler = stepped

    def _require_whole_states(self, verb: str) -> None:
        if not self._state.has_whole_states:
            raise RuntimeError(
                f"the optimizer's state is split, or has masters; use accelerator.{verb}_state"
            )

    def _discard_gradients(self) -> None:
        self._state.zero_gradients()
        self._clips, self._batch_sizes = [], []
        self._has_gradients = self._has_unclaimed_gradients = False

    def _to_mean(self, batch_size: float) -> tuple[float, NDArray | None]:
        """The factors that make the summed gradients a mean. All ranks get the same two."""
        size = fmean([*self._batch_sizes, batch_size])
        factor = 1 / (self._stepping.steps * self._stepping.loss_scale)
        if dist.size() == 1:
            return factor / size, None
        # An array, so that nobody waits to hear the other ranks' sizes.
        sizes: Any = nd.full((1,), size, self._params[0].list_ctx()[0])
        dist.all_reduce(sizes, names=["the batch size"])
        return factor, 1 / sizes

    def _mean_norm(self, norm: NDArray, factors: tuple[float, NDArray | None]) -> NDArray:
        number, array = factors
        return norm * number if array is None else norm * number * array.as_in_context(norm.context)

    def _update(self, batch_size: float, ignore_stale_grad: bool) -> None:
        state, factors = self._state, self._to_mean(batch_size)
        always = [Clip(None, self._stepping.clipping, 2)] if self._stepping.clipping else []
        for number, clip in enumerate(self._clips + always):
            norm = clip.norm
            if norm is None or number > 0:  # An earlier limit may have changed it.
                norm = state.gradient_norm(clip.params, clip.order)
            norm = self._mean_norm(joint_norm([norm, *clip.other_norms], clip.order), factors)
            state.scale_gradients(clip.limit / nd.maximum(norm, clip.limit), clip.params)
        rescale, by_ranks = factors
        if by_ranks is not None:
            state.scale_gradients(by_ranks)
        if isinstance(schedule := self.optimizer.lr_scheduler, OneCycle):
            schedule.steer_momentum(self.optimizer, self.optimizer.num_update + 1)
        try:
            state.update(rescale, ignore_stale_grad)
        except BaseException:
            self._discard_gradients()  # They are half scaled.
            raise

    def _progress(self) -> dict[str, Any]:
        """What a checkpoint holds besides the training state."""
        schedule = self._schedule_state
        if schedule.schedule is not self.optimizer.lr_scheduler:
            schedule = ScheduleState(None)
        sizes = dist.all_gather_object(self._batch_sizes, "saving a Trainer")
        return {
            "schedule": schedule.changes(),
            # Sums over the ranks, as the gradients are.
            "batch_sizes": [sum(alike) for alike in zip(*sizes, strict=True)],
            "has_gradients": self._has_gradients,
            "has_unclaimed_gradients": self._has_unclaimed_gradients,
        }

    def _resume(self, progress: dict[str, Any]) -> None:
        self._schedule_state.restore(progress["schedule"])
        self._clips = []
        self._batch_sizes = [size / dist.size() for size in progress["batch_sizes"]]
        self._has_gradients = progress["has_gradients"]
        self._has_unclaimed_gradients = progress["has_unclaimed_gradients"]
