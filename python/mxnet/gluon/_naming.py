"""Automatic names of blocks. Saved parameters load by these names, so they must not change."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from ..name import NameManager, Prefix
from ._parameter_dict import ParameterDict


class NameScope:
    """What a block hands down to the blocks that are created inside its `name_scope()`."""

    def __init__(self, prefix: str, params: ParameterDict) -> None:
        self.prefix = prefix
        self.params = params
        self.counts: Counter[str] = Counter()

    @contextmanager
    def entered(self) -> Iterator[None]:
        outer, _thread.scope = _thread.scope, self
        try:
            with Prefix(self.prefix):
                yield
        finally:
            _thread.scope = outer


class _ThreadState(threading.local):
    scope: NameScope | None = None


_thread = _ThreadState()


def new_scope(prefix: str | None, shared: ParameterDict | None, hint: str) -> NameScope:
    """Names a new block: by `prefix` or else by a numbered `hint`, within the current scope."""
    parent = _thread.scope
    if parent is None:
        parent = NameScope("", ParameterDict())
        if prefix is None:
            prefix = f"{NameManager.current.get(None, hint)}_"
    elif prefix is None:
        prefix = f"{hint}{parent.counts[hint]}_"
        parent.counts[hint] += 1

    # A block that shares parameters looks them up under their owner's prefix, not its own.
    if shared is None:
        params = ParameterDict(parent.params.prefix + prefix, parent.params._shared)
    else:
        params = ParameterDict(shared.prefix, shared)
    return NameScope(parent.prefix + prefix, params)
