"""A module's row_sparse parameters while a store updates them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..kvstore import KVStore
from ..ndarray import NDArray

# A module's arrays for each parameter, by device.
Copies = Mapping[str, Sequence[NDArray]]


class StoredTables:
    """The store has each table whole, and the devices have the rows that were last pulled."""

    def __init__(self, store: Any, names: Iterable[str]) -> None:
        self._store = store
        self._names = set(names)
        # Those of which nothing has been pulled since their last update.
        self._outdated: set[str] = set()
        if self._names and not isinstance(store, KVStore):
            raise TypeError(f"{type(store).__name__} cannot update row_sparse parameters")

    def read(self, targets: Mapping[str, NDArray | Sequence[NDArray]]) -> None:
        """Copies the whole tables into the arrays of the same names."""
        for name in self._names & targets.keys():
            self._store.pull(name, targets[name], ignore_sparse=False)

    def write(self, names: Iterable[str], copies: Copies) -> None:
        """Takes the values that were just written to the devices under these names."""
        for name in self._names.intersection(names, copies):
            self._store._overwrite(name, copies[name][0])
            self._outdated.discard(name)

    def mark_updated(self, names: Iterable[str]) -> None:
        self._outdated |= self._names.intersection(names)

    def pull_rows(self, row_ids: Mapping[str, Any], copies: Copies) -> None:
        if not isinstance(row_ids, Mapping):
            raise AssertionError(f"sparse_row_id_fn gave a {type(row_ids).__name__}, not a dict")
        if unknown := [name for name in row_ids if name not in copies]:
            raise ValueError(f"sparse_row_id_fn names {unknown[0]!r}, which is not a parameter")
        for name, ids in row_ids.items():
            if name in self._names:
                self._store.row_sparse_pull(name, copies[name], row_ids=ids)
                self._outdated.discard(name)
            else:
                warnings.warn(f"{name} is not row_sparse, so it has no rows to pull", stacklevel=3)

    def pull_outdated(self, copies: Copies) -> None:
        """Pulls whole each table for which nobody has said what rows are needed."""
        if self._outdated:
            self.read({name: copies[name] for name in self._outdated & copies.keys()})
            self._outdated -= copies.keys()
