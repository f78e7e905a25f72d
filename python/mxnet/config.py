"""The library's settings. Each starts from the environment variable of the same name."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from . import _core

Value = bool | int | str


class Setting(NamedTuple):
    """A row of the table of settings. The default is text, as in the environment."""

    name: str
    default: str
    fixed_at_start: bool
    meaning: str


def settings() -> list[Setting]:
    """Describes every setting."""
    return [Setting(*row) for row in _core.list_settings()]


def get(name: str) -> Value:
    """The present value of a setting."""
    return _core.get_setting(name)


def set(name: str, value: Value) -> None:
    """Changes a setting for the whole process, from the next operator call on."""
    _core.set_setting(name, str(value))


@contextlib.contextmanager
def override(**values: Value) -> Iterator[None]:
    """Changes settings for the length of a `with` statement."""
    with contextlib.ExitStack() as restore:
        for name, value in values.items():
            before = get(name)
            set(name, value)
            restore.callback(set, name, before)
        yield
