"""The store 'dist_async'."""

from __future__ import annotations

import os
import pickle
from typing import Any, NoReturn

from .. import distributed
from .._files import read_bytes, shown
from ..base import MXNetError
from ..ndarray import NDArray
from ..optimizer import Updater
from ..optimizer._updater import write_states
from ._served_optimizer import ServedOptimizer, Settings
from ._values import Arrays, Key, Keys, group_by_key
from .kvstore import KVStore, _update


class AsyncKVStore(KVStore):
    """Each key belongs to one rank, which applies every push as it arrives.

    All ranks must call `init`, `broadcast`, `set_optimizer` and `load_optimizer_states` alike. Any
    other call is one rank's own, and returns once the keys' owners have done what it asks.
    """

    def __getstate__(self) -> NoReturn:
        raise TypeError("cannot pickle or copy a dist_async store, whose values all ranks share")

    def push(self, key: Keys, value: Arrays, priority: int = 0) -> None:
        self._exchange(group_by_key(key, value), {})

    def pushpull(
        self, key: Keys, value: Arrays, out: Arrays | None = None, priority: int = 0
    ) -> None:
        sources = group_by_key(key, value)
        self._exchange(sources, sources if out is None else group_by_key(key, out))

    def save_optimizer_states(
        self, fname: str | os.PathLike[str], dump_optimizer: bool = False
    ) -> None:
        """Fetches the states from their owners. Any rank can do so by itself."""
        self._optimizers_updater()
        parts = [pickle.loads(reply) for reply in self._store.ask(ServedOptimizer.REPORT)]
        whole = self._store.settings.join(parts, lambda key: self._store.owner_of(key) or 0)
        write_states(whole, fname, dump_optimizer)

    def load_optimizer_states(self, fname: str | os.PathLike[str]) -> None:
        """All ranks read the file, and each keeps the states of its own keys."""
        updater = self._optimizers_updater()
        loaded, failure = Updater(updater.optimizer), None
        try:
            loaded.set_states(read_bytes(fname))
        except (MXNetError, OSError) as error:
            failure = error
        reason = failure and f"{shown(fname)}: {getattr(failure, 'strerror', None) or failure}"
        reasons = distributed.all_gather_object(reason, "loading dist_async's optimizer states")
        if isinstance(failure, OSError):
            raise failure
        for rank, text in enumerate(reasons):
            if text:
                raise MXNetError(reason or f"rank {rank} failed: {text}") from failure
        mine = (self.rank, None)  # A key that is yet to be initialized may go to any rank.
        states = {k: v for k, v in loaded.states.items() if self._store.owner_of(k) in mine}
        if loaded.optimizer is updater.optimizer:
            self._store.served.replace_states(states)
            self._barrier()
        else:
            updater.optimizer, updater.states = loaded.optimizer, states
            self._updater = updater

    @property
    def _updater(self) -> Any:
        return None if self._store.has_c_updater else getattr(self._store, "updater", None)

    @_updater.setter
    def _updater(self, updater: Any) -> None:
        def call(keys: list[Key], sums: list[NDArray], values: list[NDArray], _: bytes) -> bytes:
            _update(updater, keys, sums, values)
            return b""

        served = ServedOptimizer(updater) if isinstance(updater, Updater) else None
        self._store.set_handler(served or (None if updater is None else call))
        self._store.updater, self._store.served = updater, served
        self._store.settings = served and Settings(updater.optimizer)

    def _exchange(self, sources: dict[Key, Any], targets: dict[Key, Any]) -> None:
        settings = self._store.settings if self._updater is not None else None
        replies = self._store.exchange(
            sources, targets, settings.note(sources) if settings else b""
        )
        if settings:
            settings.hear(replies)

    def _overwrite(self, key: Key, value: NDArray) -> None:
        self._follow(key, value)

    def _refresh(self, key: Key, weight: NDArray) -> None:
        self._follow(key, weight)
        self.pull(key, weight, ignore_sparse=False)
