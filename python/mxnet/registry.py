"""Families of classes whose members are created by name, such as initializers and metrics."""

from __future__ import annotations

import json
import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

__all__ = ["get_alias_func", "get_create_func", "get_register_func", "get_registry"]

_Base = TypeVar("_Base")
_Class = TypeVar("_Class", bound=type)

_families: defaultdict[type, dict[str, type]] = defaultdict(dict)


class _Register(Protocol):
    def __call__(self, klass: _Class, name: str | None = None) -> _Class: ...


class _Alias(Protocol):
    def __call__(self, *aliases: str) -> Callable[[_Class], _Class]: ...


def _enter(members: dict[str, type], nickname: str, name: str, klass: type) -> None:
    """Files `klass` under `name`, with a warning if that displaces another class."""
    name = name.lower()
    previous = members.get(name, klass)
    if previous is not klass:
        warnings.warn(
            f"the {nickname} name {name!r} now means {klass.__module__}.{klass.__name__} "
            f"instead of {previous.__module__}.{previous.__name__}",
            stacklevel=3,
        )
    members[name] = klass


def _unknown_name(members: dict[str, type], nickname: str, name: str) -> str:
    return f"no {nickname} is registered as {name!r}; the names are {', '.join(sorted(members))}"


def get_registry(base_class: type) -> dict[str, type]:
    """Returns a copy of the table of classes registered for `base_class`, by lower-case name."""
    return dict(_families[base_class])


def get_register_func(base_class: type, nickname: str) -> _Register:
    """Makes a decorator that registers subclasses of `base_class`, called `nickname` in errors."""

    def register(klass: _Class, name: str | None = None) -> _Class:
        """Registers a class under `name`, by default its own. Letter case does not matter."""
        if not (isinstance(klass, type) and issubclass(klass, base_class)):
            raise AssertionError(f"{klass!r} is not a subclass of {base_class.__name__}")
        _enter(_families[base_class], nickname, name or klass.__name__, klass)
        return klass

    return register


def get_alias_func(base_class: type, nickname: str) -> _Alias:
    """Makes a function that registers a subclass of `base_class` under further names."""
    register = get_register_func(base_class, nickname)

    def alias(*aliases: str) -> Callable[[_Class], _Class]:
        """Returns a decorator that registers a class under each of `aliases`."""

        def decorate(klass: _Class) -> _Class:
            for name in aliases:
                register(klass, name)
            return klass

        return decorate

    return alias


def get_create_func(base_class: type[_Base], nickname: str) -> Callable[..., _Base]:
    """Makes a factory for the registered subclasses of `base_class`."""
    members = _families[base_class]

    def create(*args: Any, **kwargs: Any) -> _Base:
        """Creates an object from a registered name and the arguments for its constructor.

        In place of the name this also takes a finished object, a dict of arguments that holds the
        name under the family's nickname, such a dict as JSON, or the JSON ``[name, {arguments}]``.
        """
        if not args and nickname not in kwargs:
            raise KeyError(f"the name of the {nickname} is missing")
        spec, *rest = args or (kwargs.pop(nickname),)

        if isinstance(spec, str) and not spec.startswith(("[", "{")):
            if spec.lower() not in members:
                raise AssertionError(_unknown_name(members, nickname, spec))
            return members[spec.lower()](*rest, **kwargs)

        if not isinstance(spec, (base_class, dict, str)):
            raise AssertionError(f"expected a name or a {base_class.__name__}, got {spec!r}")
        if rest or kwargs:
            raise AssertionError(f"the {nickname} {spec!r} is complete and takes no more arguments")
        if isinstance(spec, base_class):
            return spec
        description: Any = json.loads(spec) if isinstance(spec, str) else spec
        if isinstance(description, dict):
            return create(**description)
        name, arguments = description
        return create(name, **arguments)

    return create
