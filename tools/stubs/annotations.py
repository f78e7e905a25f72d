"""Spells types in a stub, and notes what it must import for them."""

import collections.abc
import sys
import types
import typing
from typing import Any


class Namer:
    def __init__(self, module: types.ModuleType) -> None:
        self._taken = vars(module)
        self.imports = {"from typing import Any"}

    def name(self, home: str, name: str) -> str:
        """What to call that module's name here, where `bool` or `slice` may be an operator."""
        value = getattr(sys.modules[home], name)
        if self._taken.get(name, value) is not value:
            return self.privately(home, name)
        if home != "builtins" and name not in self._taken:
            self.imports.add(f"from {home} import {name}")
        return name

    def privately(self, home: str, name: str) -> str:
        alias = f"_{home.replace('.', '_')}_{name}"
        self.imports.add(f"from {home} import {name} as {alias}")
        return alias

    def spell(self, kind: Any) -> str:
        """A string stands for itself. What cannot be spelled is `Any`."""
        origin, parts = typing.get_origin(kind), typing.get_args(kind)
        if kind is None or kind is types.NoneType:
            return "None"
        if isinstance(kind, str):
            return kind
        if kind is ...:
            return "..."
        if kind is typing.NoReturn:
            return self.name("typing", "NoReturn")
        if origin in (typing.Union, types.UnionType):
            return " | ".join(map(self.spell, parts))
        if origin is typing.Literal:
            return f"{self.name('typing', 'Literal')}[{', '.join(map(repr, parts))}]"
        if origin in (list, tuple, dict, collections.abc.Sequence, collections.abc.Mapping):
            return f"{self.spell(origin)}[{', '.join(map(self.spell, parts))}]"
        kind = origin or kind
        if isinstance(kind, type) and is_importable(kind):
            return self.name(kind.__module__, kind.__name__)
        return "Any"


def is_importable(cls: type) -> bool:
    return getattr(sys.modules.get(cls.__module__), cls.__name__, None) is cls
