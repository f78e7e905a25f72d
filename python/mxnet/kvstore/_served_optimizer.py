"""An optimizer whose updates are made by the ranks that own the keys.

Each owner has a copy, which keeps the states and counts. A push brings along the settings of the
pusher's optimizer, so it is applied at that rank's rate and scale, whatever the owner is doing.
"""

from __future__ import annotations

import copy
import pickle
import threading
from collections.abc import Callable, Iterable, Sequence
from types import SimpleNamespace
from typing import Any

from ..ndarray import NDArray
from ..optimizer import Optimizer, Updater
from ._values import Key
from .kvstore import _update

# These are sent even if unchanged, since ranks may have begun with different values.
_ALWAYS_SENT = ("lr", "wd", "rescale_grad", "clip_gradient")
_NEVER_SENT = ("num_update", "_index_update_count", "_all_index_update_counts", "param_dict")


class ServedOptimizer:
    """The owner's side: the handler of a store's requests."""

    REPORT = b"report"

    def __init__(self, updater: Updater) -> None:
        """Takes over the updater's states."""
        self._updater = copy.copy(updater)
        self._updater.optimizer = copy.deepcopy(updater.optimizer)
        # In a job of one, whichever thread pushes makes the update.
        self._lock = threading.RLock()
        self.replace_states(updater.states)
        updater.states, updater.states_synced = {}, {}

    def replace_states(self, states: dict[Any, Any]) -> None:
        with self._lock:
            self._updater.states = states
            self._updater.states_synced = dict.fromkeys(states, False)

    def __call__(
        self, keys: list[Key], sums: list[NDArray], values: list[NDArray], note: bytes
    ) -> bytes:
        with self._lock:
            if note == self.REPORT:
                return pickle.dumps((self._updater.states, self._updater.optimizer))
            attributes = vars(self._updater.optimizer)
            settings = pickle.loads(note) if note else {}  # The C API sends none.
            own = {name: attributes[name] for name in settings if name in attributes}
            attributes.update(settings)
            try:
                _update(self._updater, keys, sums, values)
            finally:
                for name in settings:
                    del attributes[name]
                attributes.update(own)
            return pickle.dumps(self._updater.optimizer.num_update)


class Settings:
    """The pusher's side: what the program has made of its optimizer since the owners copied it."""

    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer
        self._copied = dict(vars(optimizer))

    def _changes(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self._optimizer).items()
            if name not in _NEVER_SENT
            and (name in _ALWAYS_SENT or value is not self._copied.get(name, self))
        }

    def note(self, keys: Iterable[Key]) -> bytes:
        """What goes with a push of these keys."""
        multiplier = self._optimizer._multiplier
        parameters = {
            key: SimpleNamespace(
                lr_mult=multiplier("lr_mult", key), wd_mult=multiplier("wd_mult", key)
            )
            for key in keys
        }
        return pickle.dumps(self._changes() | {"param_dict": parameters})

    def hear(self, replies: Iterable[bytes]) -> None:
        """Keeps up with the owners' count of updates, from which a scheduler tells the rate."""
        counts = [pickle.loads(reply) for reply in replies if reply]
        self._optimizer.num_update = max([self._optimizer.num_update, *counts])

    def join(self, reports: Sequence[Any], owner_of: Callable[[Key], int]) -> Updater:
        """One updater with the states and counts in all ranks' reports, and this one's settings."""
        whole = Updater(reports[0][1])
        counts: dict[Any, int] = {}
        for rank, (states, optimizer) in enumerate(reports):
            whole.states |= {key: state for key, state in states.items() if owner_of(key) == rank}
            theirs = optimizer._index_update_count
            counts |= {key: count for key, count in theirs.items() if owner_of(key) == rank}
        vars(whole.optimizer).update(
            self._changes(),
            num_update=max(optimizer.num_update for _, optimizer in reports),
            _index_update_count=counts,
            _all_index_update_counts={0: counts},
        )
        return whole
