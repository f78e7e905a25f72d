"""Lets code that is written for `mx.nd` and `mx.sym` serve the arrays and symbols of `mx.np` too.

The two kinds share memory and history, so converting copies nothing. The library's layers, losses
and image functions convert at their boundary: they compute on the legacy kind, and hand back the
caller's. Whatever they call that may be the program's own gets the caller's kind again.
"""

import contextvars
import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from ._modes import is_np_array

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)

_LEGACY_PACKAGES = ("mxnet.ndarray", "mxnet.symbol")
# Every call of a layer asks for its arguments' kind, and a set answers that without a call.
_numpy_classes: set[type] = set()
_worth_searching: set[type] = {list, tuple}  # With those classes.

# Whether the running code computes on the legacy kind for a caller who uses the other.
_is_converted = contextvars.ContextVar("is_converted", default=False)
is_converted = _is_converted.get


def of_numpy_kind(cls: _Class) -> _Class:
    """Notes a class of `mx.np`. Its `__init_subclass__` must note each subclass."""
    _numpy_classes.add(cls)
    _worth_searching.add(cls)
    return cls


def is_numpy(value: object) -> bool:
    """Whether it is an array or a symbol of `mx.np`."""
    return type(value) in _numpy_classes


def holds_numpy(values: Iterable[Any]) -> bool:
    """Whether there is one among `values`, or in lists and tuples among them."""
    for value in values:
        if type(value) in _worth_searching and (is_numpy(value) or holds_numpy(value)):
            return True
    return False


def _mapped(convert: Callable[[Any], Any], nested: Any) -> Any:
    if type(nested) in (list, tuple):
        return type(nested)([convert(item) for item in nested])
    if type(nested) is dict:
        return {key: convert(item) for key, item in nested.items()}
    return nested


def as_legacy(nested: Any) -> Any:
    """Converts the arrays and symbols in lists, tuples and dicts at any depth."""
    return nested.as_nd_ndarray() if is_numpy(nested) else _mapped(as_legacy, nested)


def as_numpy(nested: Any) -> Any:
    """The reverse of `as_legacy`. Sparse arrays have no other kind, and stay as they are."""
    if getattr(type(nested), "_package", None) not in _LEGACY_PACKAGES:
        return _mapped(as_numpy, nested)
    return nested.as_np_ndarray() if getattr(nested, "stype", "default") == "default" else nested


def as_current(nested: Any) -> Any:
    """Gives new arrays the kind that the thread's mode asks for."""
    return as_numpy(nested) if is_np_array() and not is_converted() else nested


def _call(function: Callable[..., Any], args: Any, kwargs: Any, *, inward: bool) -> Any:
    there, back = (as_legacy, as_numpy) if inward else (as_numpy, as_legacy)
    token = _is_converted.set(inward)
    try:
        return back(function(*there(args), **there(kwargs)))
    finally:
        _is_converted.reset(token)


def call_back(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls what may be the program's own code, with the kind that the program uses."""
    if is_converted():
        return _call(function, args, kwargs, inward=False)
    return function(*args, **kwargs)


def either_kind(function: _Function) -> _Function:
    """Decorates a function of the legacy kind, which then answers the other kind with its like."""

    @functools.wraps(function)
    def converting(*args: Any, **kwargs: Any) -> Any:
        # A program that never imports mx.np does not pay for the search.
        if _numpy_classes:
            for value in (*args, *kwargs.values()) if kwargs else args:
                if type(value) in _worth_searching and holds_numpy((value,)):
                    return _call(function, args, kwargs, inward=True)
        return function(*args, **kwargs)

    return cast(_Function, converting)


def serve_either_kind(cls: type, *methods: str) -> None:
    """For `__init_subclass__`: decorates those that a class of this library defines itself."""
    if cls.__module__.startswith("mxnet."):
        for name in set(methods) & vars(cls).keys():
            setattr(cls, name, either_kind(vars(cls)[name]))
