"""The scope in which operators convert their inputs."""

from __future__ import annotations

import threading
from contextlib import AbstractContextManager
from typing import Any

from ... import _core
from ._policy import make_casts


class _Hidden(threading.local):
    """The policies that this thread's scopes hide, so that a scope itself has no state."""

    def __init__(self) -> None:
        self.casts: list[Any] = []


_hidden = _Hidden()


class _Scope(AbstractContextManager[None]):
    def __init__(self, casts: Any) -> None:
        self._casts = casts

    def __enter__(self) -> None:
        _hidden.casts.append(_core.amp.exchange(self._casts))

    def __exit__(self, *exception: object) -> None:
        _core.amp.exchange(_hidden.casts.pop())


def autocast(dtype: Any) -> AbstractContextManager[None]:
    """A scope in which this thread's operators, hybridized or not, run in mixed precision.

    `dtype` is float16, bfloat16, or None for no conversions. Weights and their gradients keep their
    dtypes; results may be 16-bit. The backward pass follows the forward one, wherever it is called.
    """
    return _Scope(_core.amp.Casts() if dtype is None else make_casts(dtype))


def current_autocast() -> AbstractContextManager[None]:
    """A scope that brings back this thread's present conversions, to run a forward pass again."""
    return _Scope(_core.amp.current())
