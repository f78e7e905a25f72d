"""The keeper of an optimizer's state for each weight."""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from .. import _core
from .._files import AnyPath, atomic_write, read_bytes, shown
from .._kinds import as_legacy, is_numpy
from ..base import MXNetError
from ..context import Context
from ..ndarray import NDArray
from ._base import Index, Optimizer
from ._unpickle import restricted_loads

# The newest protocol that every Python under MXNet 1.9.1 reads.
_PICKLE_PROTOCOL = 4


class Updater:
    """Applies an optimizer to weights, and creates and keeps its state for each."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Index, Any] = {}
        # False for a state that was loaded and has yet to move to its weight's device.
        self.states_synced: dict[Index, bool] = {}
        self.aggregate_updates = optimizer.aggregate_num > 0
        # The context codes of each state's weight, which may move between updates.
        self._places: dict[Index, tuple[int, int]] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _places={})  # An unpickled array may be on another device.

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        """Updates one weight in place, or several if all three arguments are lists."""
        if not isinstance(index, list | tuple):
            index, grad, weight = [index], [grad], [weight]
        if not len(index) == len(grad) == len(weight):
            raise ValueError(
                f"got {len(index)} indices, {len(grad)} gradients and {len(weight)} weights"
            )
        if not index:
            return
        if is_numpy(weight[0]):
            grad, weight = as_legacy((grad, weight))

        places = [array._context_codes for array in weight]
        self.optimizer._set_current_context(places[0][1])
        keys = [key.decode() if isinstance(key, bytes) else key for key in index]
        states = list(map(self._state, keys, weight, places))
        if places.count(places[0]) == len(places):
            self._update(keys, weight, grad, states)
            return
        # One operator can update many weights, but only on one device.
        by_device = defaultdict(list)
        for job in zip(keys, weight, grad, states, strict=True):
            context = job[1].context
            by_device[context if context.device_type == "gpu" else None].append(job)
        for jobs in by_device.values():
            self._update(*map(list, zip(*jobs, strict=True)))

    def _update(self, keys: list[Index], weight: Any, grad: Any, states: list[Any]) -> None:
        if self.optimizer._can_fuse():
            jobs: Any = [(keys, weight, grad, states)]
        else:
            jobs = zip(keys, weight, grad, states, strict=True)
            if self.aggregate_updates and self.optimizer.aggregate_num > 0:
                jobs = _grouped(jobs, self.optimizer.aggregate_num)
        # An update computes in the dtypes of its arrays, whatever mixed precision says.
        casts = _core.amp.exchange(_core.amp.Casts())
        try:
            for job in jobs:
                self.optimizer.update_multi_precision(*job)
        finally:
            _core.amp.exchange(casts)

    def _state(self, index: Index, weight: NDArray, place: tuple[int, int]) -> Any:
        if index not in self.states:
            state = self.optimizer.create_state_multi_precision(index, weight)
            _wait_for(state)  # One that got no memory must not be kept.
            self.states[index] = state
        elif self.states_synced.get(index) and self._places.get(index) == place:
            return self.states[index]
        else:
            self.states[index] = self.sync_state_context(self.states[index], weight.context)
        self.states_synced[index], self._places[index] = True, place
        return self.states[index]

    def sync_state_context(self, state: Any, context: Context) -> Any:
        """Returns `state` with every array in it on `context`."""
        if isinstance(state, list | tuple):
            moved = [self.sync_state_context(part, context) for part in state]
            return tuple(moved) if isinstance(state, tuple) else moved
        return state.as_in_context(context) if isinstance(state, NDArray) else state

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """Returns the states as a pickle; with `dump_optimizer`, the optimizer as well."""
        contents = (self.states, self.optimizer) if dump_optimizer else self.states
        return pickle.dumps(contents, _PICKLE_PROTOCOL)

    def set_states(self, states: bytes) -> None:
        """Restores what `get_states` returned. After an error the updater is unchanged.

        Besides plain data, the pickle may hold only arrays, optimizers and schedulers whose classes
        are already imported, and classes given to `mxnet.optimizer.register`.
        """
        match restricted_loads(states):
            case (dict() as loaded, Optimizer() as optimizer):
                self.optimizer = optimizer
            case dict() as loaded:
                pass
            case other:
                raise MXNetError(f"expected optimizer states, got a pickled {type(other).__name__}")
        self.states = loaded
        self.states_synced = dict.fromkeys(loaded, False)


def write_states(updater: Updater, path: AnyPath, dump_optimizer: bool = False) -> None:
    """Writes `get_states` to a file. If that fails, the old file stays whole."""
    states = updater.get_states(dump_optimizer)
    with atomic_write(path) as file:
        file.write(states)


def read_states(updaters: Iterable[Updater], path: AnyPath) -> None:
    """Gives each updater its own copy of the states in a file, which an error names."""
    states = read_bytes(path)
    try:
        for updater in updaters:
            updater.set_states(states)
    except MXNetError as error:
        raise MXNetError(f"{shown(path)}: {error}") from error


def _wait_for(state: Any) -> None:
    if isinstance(state, list | tuple):
        for part in state:
            _wait_for(part)
    elif isinstance(state, NDArray):
        state.wait_to_read()


def _grouped(jobs: Iterable[Any], size: int) -> list[Any]:
    """Merges updates of weights with one dtype into updates of lists of at most `size`."""
    by_dtype = defaultdict(list)
    for job in jobs:
        by_dtype[job[1].dtype].append(job)
    return [
        [list(column) for column in zip(*alike[start : start + size], strict=True)]
        for alike in by_dtype.values()
        for start in range(0, len(alike), size)
    ]


def get_updater(optimizer: Optimizer) -> Updater:
    """Returns a new `Updater` for `optimizer`."""
    return Updater(optimizer)
