"""The library's own stores."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Callable, Mapping
from typing import Any, Self

from .. import _core
from ..base import _address_in, _handle_to, _HandleProperty
from ..context import Context
from ..ndarray import NDArray
from ..optimizer import Optimizer, Updater
from ..optimizer._updater import read_states, write_states
from ._values import Arrays, Key, Keys, group_by_key, pair_with_row_ids
from .base import KVStoreBase, _check_capability

__all__ = ["KVStore"]


class KVStore(KVStoreBase):
    """Keeps an array for each key. Make one with `mx.kv.create`.

    A 'local' store keeps and updates its values on the CPU. A 'device' or 'nccl' store does so on
    the first GPU that a key's arrays come from. 'dist_sync' and 'dist_device_sync' are those two
    for the ranks of a job: rank 0's first values win, and a push sums over all ranks. Each must
    make the same inits and pushes in the same order, and set the same optimizer.

    Keys are all integers or all strings. Each method takes one key with an array, or with a list
    that has an array for each device; or a list of keys with a list of such values. A call that is
    refused changes nothing. `priority` is a hint, and the engine starts work in the order given.

    A value may be sparse. Sums of row_sparse arrays stay so, and `row_sparse_pull` reads some rows.
    Other pulls leave sparse arrays as they are, and log that, unless `ignore_sparse` is False.
    """

    _compression: dict[str, Any] | None = None

    def __init__(self, handle: Any = "local") -> None:
        """Takes a type's name, or takes over a handle of the C API."""
        if isinstance(handle, str):
            is_distributed = handle.lower().startswith("dist")
            handle = (_core.Store.create if is_distributed else _core.Store.local)(handle)
        elif isinstance(handle, ctypes.c_void_p):
            handle = _core.Store.at(_address_in(handle))
        elif not isinstance(handle, _core.Store):
            raise TypeError(f"expected a store's type or handle, got {handle!r}")
        if isinstance(handle, _core.AsyncStore):
            self._become_asynchronous()
        self._store = handle
        self._store.log_warnings()

    def _become_asynchronous(self) -> None:
        """Only the handle tells which kind of store this is."""
        from ._async import AsyncKVStore

        if type(self) not in (KVStore, AsyncKVStore):
            raise TypeError("a subclass of KVStore cannot be a dist_async store, but can hold one")
        self.__class__ = AsyncKVStore

    def __copy__(self) -> Self:
        """Another name for the same values."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        if self._store.has_c_updater:
            raise TypeError("cannot pickle or copy a store whose updater came through the C API")
        state = {name: value for name, value in vars(self).items() if name != "_store"}
        values = {key: self._value_of(key) for key in self._store.keys()}  # noqa: SIM118
        return state | {"_type": self.type, "_values": values, "_updater": self._updater}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        state = dict(state)
        KVStore.__init__(self, state.pop("_type"))
        for key, value in state.pop("_values").items():
            self._store.follow(key, value)
        self._updater = state.pop("_updater")
        vars(self).update(state)
        if self._compression:
            self.set_gradient_compression(self._compression)

    @_HandleProperty
    def handle(self) -> ctypes.c_void_p:
        """The store as the C API takes it. It stays the store's own, so do not free it."""
        return _handle_to(self._store, self._store.address)

    @property
    def type(self) -> str:
        return self._store.type

    @property
    def rank(self) -> int:
        return self._store.rank

    @property
    def num_workers(self) -> int:
        return self._store.num_workers

    def is_capable(self, capability: str) -> bool:
        _check_capability(capability)
        return True

    def init(self, key: Keys, value: Arrays) -> None:
        """Gives new keys their first values, which are copied."""
        self._store.init(group_by_key(key, value))

    def push(self, key: Keys, value: Arrays, priority: int = 0) -> None:
        """Sums each key's arrays. The sum goes to the optimizer, or else replaces the value."""
        self._store.push(group_by_key(key, value))

    def pull(
        self, key: Keys, out: Arrays | None = None, priority: int = 0, ignore_sparse: bool = True
    ) -> None:
        """Copies each key's value into its arrays; with `ignore_sparse`, only into dense ones."""
        self._store.pull(group_by_key(key, out), bool(ignore_sparse))

    def pushpull(
        self, key: Keys, value: Arrays, out: Arrays | None = None, priority: int = 0
    ) -> None:
        """Pushes `value`, then pulls into `out`, or into `value` if there is none."""
        sources = group_by_key(key, value)
        self._store.pushpull(sources, sources if out is None else group_by_key(key, out))

    def broadcast(self, key: Keys, value: Arrays, out: Arrays, priority: int = 0) -> None:
        """Gives new keys their first values, then pulls those into `out`."""
        self._store.broadcast(group_by_key(key, value), group_by_key(key, out))

    def row_sparse_pull(
        self, key: Keys, out: Arrays | None = None, priority: int = 0, row_ids: Any = None
    ) -> None:
        """Makes each row_sparse array of `out` hold just those rows of its key's row_sparse value.

        `row_ids` is one array for all, or one for each key or each array of `out`. Ids may have any
        shape and dtype, and may repeat. The call waits for them, in order to check them.
        """
        self._store.pull_rows(pair_with_row_ids(key, out, row_ids))

    def set_gradient_compression(self, compression_params: Mapping[str, Any]) -> None:
        """Has pushes travel in 2 bits a value, given ``{'type': '2bit', 'threshold': 0.5}``.

        A value goes as 0, or as plus or minus the threshold once it has reached that. The rest is
        added to the next push. Sparse and integer arrays go as they are. A 'local' store refuses.
        """
        if not isinstance(compression_params, Mapping):
            raise TypeError(f"compression_params is {compression_params!r}; expected a dict")
        self._store.set_compression(dict(compression_params))
        self._compression = dict(compression_params)

    def set_optimizer(self, optimizer: Optimizer) -> None:
        self._set_updater(Updater(optimizer))

    def save_optimizer_states(
        self, fname: str | os.PathLike[str], dump_optimizer: bool = False
    ) -> None:
        write_states(self._optimizers_updater(), fname, dump_optimizer)

    def load_optimizer_states(self, fname: str | os.PathLike[str]) -> None:
        read_states([self._optimizers_updater()], fname)

    # Programs call the next two, although they are private.

    def _set_updater(self, updater: Callable[[Any, NDArray, NDArray], object]) -> None:
        """Has each push call ``updater(key, sum, stored)``. A string key arrives as bytes."""
        self._updater = updater

    def _barrier(self) -> None:
        """Waits for the other workers."""
        self._store.barrier()

    @property
    def _updater(self) -> Any:
        update = getattr(self._store, "update", None)
        return None if update is None or self._store.has_c_updater else update.args[0]

    @_updater.setter
    def _updater(self, updater: Any) -> None:
        self._store.set_update(None if updater is None else functools.partial(_update, updater))

    def _optimizers_updater(self) -> Updater:
        if not isinstance(self._updater, Updater):
            raise AssertionError("the store has no optimizer states; call set_optimizer first")
        return self._updater

    def _sum_in_place(self, groups: dict[Key, list[NDArray]]) -> None:
        """Replaces each array with its key's sum, and leaves the values as they are."""
        self._store.sum_in_place(groups)

    def _home_for(self, *arrays: NDArray) -> Context:
        """Where to keep a value that has to do with these arrays."""
        device_type, device_id = self._store.home_for(arrays)
        return Context(Context.devtype2str[device_type], device_id)

    def _follow(self, key: Key, weight: NDArray) -> None:
        """Makes `weight` the key's value, sharing its memory where that is possible."""
        self._store.follow(key, weight)

    def _overwrite(self, key: Key, value: NDArray) -> None:
        """Replaces the key's value with a copy of this one, without the updater."""
        value.copyto(self._value_of(key))

    def _refresh(self, key: Key, weight: NDArray) -> None:
        """Brings a followed weight up to date. Here it is the value itself."""

    def _value_of(self, key: Key) -> NDArray:
        """The store's own array, and no copy."""
        return self._store.value_of(key)


def _update(updater: Any, keys: list[Key], sums: list[NDArray], values: list[NDArray]) -> None:
    if type(updater) is Updater:  # It can fuse the updates of many keys.
        updater(keys, sums, values)
        return
    for key, total, value in zip(keys, sums, values, strict=True):
        updater(key.encode() if isinstance(key, str) else key, total, value)
