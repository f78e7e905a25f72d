"""NumPy's dispatch protocols, by which `numpy.sum(x)` is `mx.np.sum(x)` for an array of `mx.np`."""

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
