"""Running NumPy's own functions on copies of arrays, for what no operator does."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as onp

from .. import _core
from ..context import Context
from ..ndarray import NDArray, _dtypes
from ..symbol import Symbol
from ._array import ndarray
from ._conversion import array

# The dtypes that NumPy may give and arrays lack, and what holds their values.
_WIDER = {"int16": "int32", "uint16": "int32", "uint32": "int64", "uint64": "int64"}


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Applies a function to all that is not a list, a tuple or a dict, however deep it lies."""
    if isinstance(value, dict):
        return {key: map_leaves(function, item) for key, item in value.items()}
    if not isinstance(value, list | tuple):
        return function(value)
    items = [map_leaves(function, item) for item in value]
    return value._make(items) if hasattr(value, "_make") else type(value)(items)


def from_host(value: Any, ctx: Context) -> Any:
    """A NumPy array as one of `mx.np`. Anything else, such as a scalar, stays as it is."""
    if not isinstance(value, onp.ndarray):
        return value
    if value.dtype.kind not in "biuf":
        raise ValueError(f"got values of {value.dtype}, which an array of mx.np cannot hold")
    if value.dtype == onp.uint64 and value.size and int(value.max()) >= 2**63:
        raise ValueError(f"got the value {value.max()}, which int64 cannot hold")
    return array(value, _WIDER.get(value.dtype.name), ctx)


def run(name: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Waits for the arrays among the arguments, and gives the results in their context.

    If there are none, the results stay NumPy's.
    """
    contexts: list[Context] = []
    copies: list[tuple[ndarray, Any]] = []

    def to_host(value: Any) -> Any:
        if isinstance(value, Symbol):
            raise TypeError(f"{name} is left to NumPy, which cannot take a symbol")
        if not isinstance(value, NDArray):
            return value
        if not isinstance(value, ndarray):
            raise TypeError(f"{name}: got an array of mx.nd; as_np_ndarray() converts it")
        if _core.is_recording():
            raise ValueError(
                f"{name} is left to NumPy, so it has no gradient and cannot be recorded; "
                "call it within autograd.pause()"
            )
        contexts.append(value.ctx)
        copy = _dtypes.as_numbers(value.asnumpy())
        copy.flags.writeable = False  # A change to it would be lost without a word.
        return copy

    def to_target(value: Any) -> Any:
        copy = to_host(value)
        if copy is not value:
            copy.flags.writeable = True
        copies.append((value, copy))
        return copy

    def to_result(value: Any) -> Any:
        for target, copy in copies:
            if value is copy:
                return target
        return from_host(value, contexts[0]) if contexts else value

    args = map_leaves(to_host, args)
    kwargs = {
        key: map_leaves(to_target if key == "out" else to_host, value)
        for key, value in kwargs.items()
    }
    if len(set(contexts)) > 1:
        places = " and ".join(sorted(set(map(str, contexts))))
        raise ValueError(f"{name}: the arrays are on {places}; expected one context")
    results = function(*args, **kwargs)
    for target, copy in copies:
        if target is not copy:
            target[...] = copy
    return map_leaves(to_result, results)


def left_to_numpy(function: Callable[..., Any], name: str | None = None) -> Callable[..., Any]:
    """A function for NumPy's arrays, as one for those of `mx.np`."""
    name = name or function.__name__

    @functools.wraps(function, assigned=(), updated=())
    def on_host(*args: Any, **kwargs: Any) -> Any:
        return run(name, function, args, kwargs)

    on_host.__name__ = on_host.__qualname__ = name
    on_host.__module__ = "mxnet.numpy"
    on_host.__doc__ = f"NumPy's `{name}`, computed on the host. It waits, and has no gradient."
    return on_host
