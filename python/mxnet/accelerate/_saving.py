"""Saves and restores all that an Accelerator has prepared. docs/formats.md has the layout."""

from __future__ import annotations

import copy
import re
from contextlib import suppress
from typing import Any

from .. import _files, checkpoint
from .._files import AnyPath, shown
from ..checkpoint import Checkpoint, CheckpointError
from ..checkpoint._errors import on_first_rank, together
from ..gluon._parameter import merge_shapes
from . import _generators
from ._prepared import Prepared

_VERSION = 1
_AUTOMATIC_TAG = re.compile(r"checkpoint_([0-9]+)")


def _prefix(number: int) -> str:
    return f"trainer_{number}/"


def save(prepared: Prepared, directory: AnyPath, tag: str) -> str:
    weights: dict[str, Any] = {
        name: param._reduce() for name, param in prepared.untrained().items() if param._data
    }
    arrays: dict[str, Any] = {}
    trainers = []
    for number, trainer in enumerate(prepared.trainers):
        own_weights, own_arrays, counters = trainer._state.pieces(_prefix(number))
        weights |= own_weights
        arrays |= own_arrays
        trainers.append({"counters": counters, "progress": trainer._progress()})
    state = {
        "version": _VERSION,
        "stepping": prepared.stepping.state_dict(),
        "trainers": trainers,
        "schedulers": [scheduler.state_dict() for scheduler in prepared.schedulers],
        "loaders": [loader.state_dict() for loader in prepared.loaders],
        "custom": [registered.state_dict() for registered in prepared.custom],
    }
    return checkpoint.save(
        directory,
        weights,
        arrays,
        tag=tag,
        step=prepared.trainers[0].optimizer.num_update if prepared.trainers else 0,
        client_state={"accelerator": state},
        rank_state={"generators": _generators.capture()},
    )


class _Saved:
    """What can be read and checked before anything is changed."""

    def __init__(self, prepared: Prepared, directory: AnyPath, allow_pickle: bool) -> None:
        self.checkpoint = Checkpoint(directory)
        match self.checkpoint.client_state(allow_pickle):
            case {"accelerator": {"version": int(version)} as state} if version <= _VERSION:
                self.state: dict[str, Any] = state
            case {"accelerator": _}:
                raise self._misfit("a later release saved it")
            case _:
                raise self._misfit("Accelerator.save_state did not save it")
        for key, what, here in (
            ("trainers", "prepared Trainers", prepared.trainers),
            ("schedulers", "prepared schedulers", prepared.schedulers),
            ("custom", "objects registered for checkpointing", prepared.custom),
        ):
            if len(state[key]) != len(here):
                raise self._misfit(f"it has {len(state[key])} {what}, but here are {len(here)}")
        weights = self.checkpoint.weights
        if extra := sorted(weights.keys() - prepared.names.values()):
            raise self._misfit(f"no prepared model has its parameter {extra[0]!r}")
        for param, name in prepared.names.items():
            if name not in weights:
                if param._data is not None:
                    raise self._misfit(f"it has no parameter {name!r}")
            elif merge_shapes(param.shape, shape := weights.info(name).shape) is None:
                raise self._misfit(f"{name!r} has the shape {shape} there, but {param.shape} here")
        self.untrained = {name: weights[name] for name in prepared.untrained() if name in weights}
        self.generators = _generators.of_this_rank(
            lambda rank: self.checkpoint.rank_state(rank)["generators"], self.checkpoint.num_ranks
        )

    def _misfit(self, reason: str) -> CheckpointError:
        return CheckpointError(f"cannot resume from {shown(self.checkpoint.path)}: {reason}")


def load(prepared: Prepared, directory: AnyPath, allow_pickle: bool) -> None:
    found: list[_Saved] = []
    together("load_state", lambda: found.append(_Saved(prepared, directory, allow_pickle)))
    (saved,) = found
    state = saved.state
    trainers = list(zip(prepared.trainers, state["trainers"], strict=True))
    resumptions = [
        trainer._state.read(saved.checkpoint, own["counters"], _prefix(number))
        for number, (trainer, own) in enumerate(trainers)
    ]
    # These may still refuse, so they go before what cannot be undone.
    _load_all_or_none([prepared.stepping, *prepared.custom], [state["stepping"], *state["custom"]])
    for (trainer, own), resume in zip(trainers, resumptions, strict=True):
        resume()
        trainer._resume(own["progress"])
    untrained = prepared.untrained()
    for name, values in saved.untrained.items():
        untrained[name]._load_init(values, None, cast_dtype=True)
    # A program may have prepared further loaders, as for a test, by the time that it saved.
    for loader, own in zip(prepared.loaders, state["loaders"], strict=False):
        loader.load_state_dict(own)
    for scheduler, own in zip(prepared.schedulers, state["schedulers"], strict=True):
        scheduler.load_state_dict(own)
    _generators.restore(saved.generators)


def _load_all_or_none(objects: list[Any], states: list[Any]) -> None:
    earlier = []
    for target in objects:
        with suppress(Exception):  # One that has never run may have no state to give.
            earlier.append((target, copy.deepcopy(target.state_dict())))

    def load_all() -> None:
        for target, state in zip(objects, states, strict=True):
            target.load_state_dict(state)

    try:
        together("load_state", load_all)
    except CheckpointError:
        for target, state in earlier:
            with suppress(Exception):  # The first error is the one to report.
                target.load_state_dict(state)
        raise


class AutomaticNames:
    """The checkpoints `checkpoint_0`, `checkpoint_1` and so on of a project."""

    def __init__(self, project_dir: AnyPath, limit: int | None) -> None:
        self._folder = _files.join(project_dir, "checkpoints")
        self._limit = limit
        self._next = 0

    def _existing(self) -> dict[int, str]:
        """The tags by their numbers, oldest first."""
        tags = on_first_rank("listing checkpoints", lambda: checkpoint.tags(self._folder))
        return dict(sorted((int(m[1]), m[0]) for m in map(_AUTOMATIC_TAG.fullmatch, tags) if m))

    def save(self, prepared: Prepared) -> str:
        existing = self._existing()
        if later := [tag for number, tag in existing.items() if number >= self._next]:
            raise CheckpointError(
                f"{shown(self._folder)} has {later[0]} already, and this run would save "
                f"checkpoint_{self._next}; resume with load_state(), or use another project_dir"
            )
        folder = save(prepared, self._folder, f"checkpoint_{self._next}")
        self._next += 1
        if self._limit is not None:
            for tag in list(existing.values())[: max(len(existing) + 1 - self._limit, 0)]:
                checkpoint.remove(self._folder, tag)
        return folder

    def newest(self) -> str:
        if not (existing := self._existing()):
            raise CheckpointError(f"there is no checkpoint in {shown(self._folder)}")
        return _files.join(self._folder, existing[max(existing)])

    def go_on_after(self, directory: AnyPath) -> None:
        name = _files.path_text(directory).rstrip("/").rpartition("/")[2]
        if match := _AUTOMATIC_TAG.fullmatch(name):
            self._next = int(match[1]) + 1
