"""Calling operators for the functions of `mx.np`, each of which serves arrays and symbols alike."""

import contextvars
import functools
from collections.abc import Callable
from typing import Any

from ..context import current_context
from ..ndarray._calls import operator
from ..symbol import Symbol
from ..symbol._calls import call as call_on_symbols
from ._array import adopt, ndarray
from ._symbol import _Symbol

Tensor = Any  # An `ndarray` or a `_Symbol`.

# Only a function without inputs, such as `zeros`, needs to be told.
_makes_symbols = contextvars.ContextVar("makes_symbols", default=False)


def is_tensor(value: object) -> bool:
    """Whether it is an array or a symbol of `mx.np`."""
    return isinstance(value, ndarray | _Symbol)


def makes_symbols() -> bool:
    """Whether the running function was called through `mx.sym.np` or `mx.sym.npx`."""
    return _makes_symbols.get()


def for_symbols(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as `mx.sym.np` has it."""

    @functools.wraps(function)
    def on_symbols(*args: Any, **kwargs: Any) -> Any:
        token = _makes_symbols.set(True)
        try:
            return function(*args, **kwargs)
        finally:
            _makes_symbols.reset(token)

    return on_symbols


def _refuse(op_name: str, value: object) -> TypeError:
    kind = type(value).__name__
    advice = "; as_np_ndarray() converts it" if hasattr(value, "as_np_ndarray") else ""
    return TypeError(f"{op_name}: got {kind}; expected an array or a symbol of mx.np{advice}")


def call(op_name: str, /, *inputs: Tensor, **params: Any) -> Any:
    """Runs an operator on arrays, or makes its node of symbols. `params` may have `out`."""
    if isinstance(inputs[0], Symbol) if inputs else _makes_symbols.get():
        for value in inputs:
            if not isinstance(value, _Symbol):
                raise _refuse(op_name, value)
        if "ctx" in params and params["ctx"] is None:
            del params["ctx"]
        return _Symbol(call_on_symbols(op_name, *inputs, **params)._graph)
    for value in inputs:
        if not isinstance(value, ndarray):
            raise _refuse(op_name, value)
    if "ctx" in params and params["ctx"] is None:
        params["ctx"] = inputs[0].ctx if inputs else current_context()
    results = operator(op_name).call(inputs, params)
    return results if params.get("out") is not None else adopt(results)
