"""Attributes that every symbol made in a block of code gets."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar, Self

from ._scopes import Current, CurrentValue

__all__ = ["AttrScope"]


def _require_text(attrs: Mapping[str, object]) -> None:
    for key, value in attrs.items():
        if not isinstance(value, str):
            raise ValueError(f"the attribute {key} is {value!r}; attributes must be strings")


class AttrScope:
    """In a `with` block, adds its attributes to this thread's new nodes. Inner scopes win."""

    _current: ClassVar[Current[AttrScope]]
    current: ClassVar[CurrentValue[AttrScope]]

    def __init__(self, **kwargs: str) -> None:
        _require_text(kwargs)
        self._attr = kwargs

    def get(self, attr: Mapping[str, str] | None) -> dict[str, str]:
        """Returns the scope's attributes, with those in `attr` added or put in their place."""
        return {**self._attr, **(attr or {})}

    def __enter__(self) -> Self:
        # A separate object is made current, so that this one can be used again elsewhere.
        AttrScope._current.push(AttrScope(**AttrScope._current.value.get(self._attr)))
        return self

    def __exit__(self, *exception: object) -> None:
        AttrScope._current.pop()


AttrScope._current = Current(AttrScope)
AttrScope.current = CurrentValue(AttrScope._current)
