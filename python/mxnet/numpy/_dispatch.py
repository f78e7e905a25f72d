"""NumPy's dispatch protocols, by which `numpy.sum(x)` is `mx.np.sum(x)` for an array of `mx.np`."""

import functools
import inspect
import sys
from collections.abc import Callable, Collection
from typing import Any

import numpy as onp

from ..context import Context
from . import _host
from ._array import ndarray

_PACKAGES = {"numpy": "mxnet.numpy", "numpy.linalg": "mxnet.numpy.linalg"}


def _counterpart(module: str, name: str) -> Callable[..., Any] | None:
    return getattr(sys.modules.get(_PACKAGES.get(module, "")), name, None)


@functools.cache
def _reordered(theirs: Any, own: Any) -> tuple[int, list[str]]:
    """How many positional parameters two functions agree on, and NumPy's names for the rest."""
    try:
        parameters = inspect.signature(theirs).parameters.values()
    except ValueError:  # NumPy 1.23 has no signatures for the functions that are written in C.
        return 0, []
    names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    own_names = list(inspect.signature(own).parameters)
    for place, name in enumerate(names):
        if name in own_names and own_names.index(name) != place:
            return place, names[place:]
    return 0, []


def _operand(value: Any, ctx: Context) -> Any:
    """One of NumPy's arrays as one of ours. Without axes it is a number, which has no dtype."""
    if isinstance(value, onp.ndarray | onp.generic) and value.ndim == 0:
        return value.item()
    return _host.from_host(value, ctx)


def array_function(
    self: ndarray, func: Any, types: Collection[type], args: Any, kwargs: dict[str, Any]
) -> Any:
    if not all(issubclass(kind, ndarray | onp.ndarray) for kind in types):
        return NotImplemented
    own = _counterpart(func.__module__, func.__name__)
    agreed, names = (0, []) if own is None else _reordered(func, own)
    if names:  # Some of MXNet's functions have `keepdims` where NumPy's have `out`.
        args, kwargs = args[:agreed], dict(zip(names, args[agreed:], strict=False)) | kwargs
    if own is None or isinstance(kwargs.get("out"), onp.ndarray):
        return _host.run(func.__name__, func, args, kwargs)
    if any(issubclass(kind, onp.ndarray) for kind in types):
        args, kwargs = _host.map_leaves(lambda value: _operand(value, self.ctx), (args, kwargs))
    return own(*args, **kwargs)


def array_ufunc(self: ndarray, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
    targets = kwargs.get("out", ())
    for value in (*inputs, *targets):
        if hasattr(value, "__array_ufunc__") and not isinstance(value, ndarray | onp.ndarray):
            return NotImplemented
    if method == "at" and isinstance(inputs[0], ndarray):
        # NumPy changes the first argument, and does not heed that the copy is read-only.
        def change(out: Any, rest: Any) -> None:
            ufunc.at(out, *rest)

        return _host.run(ufunc.__name__, change, (), {"out": inputs[0], "rest": inputs[1:]})
    # Another library's ufunc may have the name of one of NumPy's.
    is_numpys = method == "__call__" and getattr(onp, ufunc.__name__, None) is ufunc
    own = _counterpart("numpy", ufunc.__name__) if is_numpys else None
    if own is None or any(isinstance(target, onp.ndarray) for target in targets):
        return _host.run(ufunc.__name__, getattr(ufunc, method), inputs, kwargs)
    if len(targets) == 1:
        kwargs["out"] = targets[0]
    return own(*[_operand(value, self.ctx) for value in inputs], **kwargs)
