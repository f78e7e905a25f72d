"""Objects that a `with` block makes current, for the thread that runs it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

_Scope = TypeVar("_Scope")


class Current(threading.local, Generic[_Scope]):
    """Each thread's current scope, and those that it hides."""

    def __init__(self, make_default: Callable[[], _Scope]) -> None:
        self.value = make_default()
        self._outer: list[_Scope] = []

    def push(self, scope: _Scope) -> None:
        self._outer.append(self.value)
        self.value = scope

    def pop(self) -> None:
        self.value = self._outer.pop()


class CurrentValue(Generic[_Scope]):
    """A class attribute that reads as the calling thread's current scope."""

    def __init__(self, current: Current[_Scope]) -> None:
        self._current = current

    def __get__(self, instance: object, owner: type | None = None) -> _Scope:
        return self._current.value
