"""Automatic names for the nodes of a symbol."""

from __future__ import annotations

from typing import ClassVar, Self

from ._scopes import Current, CurrentValue

__all__ = ["NameManager", "Prefix"]


class NameManager:
    """Numbers unnamed nodes from zero. In a `with` block, it names this thread's new nodes."""

    _current: ClassVar[Current[NameManager]]
    current: ClassVar[CurrentValue[NameManager]]

    def __init__(self) -> None:
        self._counter: dict[str, int] = {}

    def get(self, name: str | None, hint: str) -> str:
        """Returns `name` if there is one, or else `hint` followed by its next number."""
        if name:
            return name
        number = self._counter.get(hint, 0)
        self._counter[hint] = number + 1
        return f"{hint}{number}"

    def __enter__(self) -> Self:
        NameManager._current.push(self)
        return self

    def __exit__(self, *exception: object) -> None:
        NameManager._current.pop()


class Prefix(NameManager):
    """Puts `prefix` before the name of every operator node, whether given or automatic."""

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self._prefix = prefix

    def get(self, name: str | None, hint: str) -> str:
        """Returns the prefix, followed by the given or the automatic name."""
        return self._prefix + super().get(name, hint)


NameManager._current = Current(NameManager)
NameManager.current = CurrentValue(NameManager._current)
