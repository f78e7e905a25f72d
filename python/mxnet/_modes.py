"""NumPy's two modes, which `mx.util` offers. Each thread has its own, and starts with both off."""

import contextlib
import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from . import _core

_Decorated = TypeVar("_Decorated", bound=Callable[..., Any])


class _Thread(threading.local):
    has_numpy_arrays = False


_thread = _Thread()


def is_np_shape() -> bool:
    """Whether 0 is a size and `()` a scalar's shape, while -1 and None stand for the unknown."""
    return _core.has_numpy_shapes()


def is_np_array() -> bool:
    """Whether Gluon and `mx.image` make arrays of `mx.np` instead of `mx.nd`."""
    return _thread.has_numpy_arrays


def set_np_shape(active: bool) -> bool:
    """Turns NumPy's meaning of shapes on or off, and returns how it was."""
    if is_np_array() and not active:
        raise ValueError("the arrays of mx.np need NumPy's shapes; reset_np() turns off both")
    before = is_np_shape()
    _core.set_numpy_shapes(bool(active))
    return before


def set_np(shape: bool = True, array: bool = True) -> None:
    """Turns NumPy's meaning of shapes, and its arrays, on or off."""
    if array and not shape:
        raise ValueError("the arrays of mx.np need NumPy's shapes")
    _thread.has_numpy_arrays = bool(array)
    _core.set_numpy_shapes(bool(shape))


def reset_np() -> None:
    """Turns both of NumPy's modes off."""
    set_np(shape=False, array=False)


@contextlib.contextmanager
def np_shape(active: bool = True) -> Iterator[None]:
    """A scope with or without NumPy's meaning of shapes."""
    before = is_np_shape()
    _core.set_numpy_shapes(bool(active))
    try:
        yield
    finally:
        _core.set_numpy_shapes(before)


@contextlib.contextmanager
def np_array(active: bool = True) -> Iterator[None]:
    """A scope with or without the arrays of `mx.np`."""
    before, _thread.has_numpy_arrays = is_np_array(), bool(active)
    try:
        yield
    finally:
        _thread.has_numpy_arrays = before


def _within(scope: Callable[[], Any], target: Any) -> Any:
    """`target`, made to run inside `scope()`. A class is changed in place."""
    if isinstance(target, type):
        for name in dir(target):
            member = inspect.getattr_static(target, name, None)
            if inspect.isfunction(member):
                setattr(target, name, _within(scope, member))
            elif isinstance(member, staticmethod | classmethod):
                setattr(target, name, type(member)(_within(scope, member.__func__)))
            elif type(member) is property:
                parts = (f and _within(scope, f) for f in (member.fget, member.fset, member.fdel))
                setattr(target, name, property(*parts, member.__doc__))  # type: ignore[call-arg]
        return target
    if not callable(target):
        raise TypeError(f"only a class or a function can be decorated; got {type(target).__name__}")

    @functools.wraps(target)
    def in_scope(*args: Any, **kwargs: Any) -> Any:
        with scope():
            return target(*args, **kwargs)

    return in_scope


def use_np_shape(func: _Decorated) -> _Decorated:
    """Has a function, or every method and property of a class, run inside `np_shape()`."""
    return cast(_Decorated, _within(np_shape, func))


def use_np_array(func: _Decorated) -> _Decorated:
    """Has a function, or every method and property of a class, run inside `np_array()`."""
    return cast(_Decorated, _within(np_array, func))


def use_np(func: _Decorated) -> _Decorated:
    """Both `use_np_shape` and `use_np_array`."""
    return use_np_shape(use_np_array(func))
