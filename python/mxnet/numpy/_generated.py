"""Functions that are just an operator, with its signature, for arrays and symbols of `mx.np`."""

import functools
import inspect
import sys
from typing import Any

from .._fronts.operators import Function
from ..ndarray import NDArray, _internal
from ..symbol import Symbol
from ..symbol._calls import call as call_on_symbols
from ._array import adopt
from ._calls import _refuse, is_tensor, makes_symbols
from ._symbol import _Symbol


def _function(op_name: str, name: str, module: str) -> Function:
    on_arrays = getattr(_internal, op_name)

    def function(*args: Any, **kwargs: Any) -> Any:
        has_symbols = makes_symbols()
        for value in (*args, *kwargs.values()):
            if isinstance(value, NDArray | Symbol):
                if not is_tensor(value):
                    raise _refuse(name, value)
                has_symbols |= isinstance(value, Symbol)
        if not has_symbols:
            results = on_arrays(*args, **kwargs)
            return results if kwargs.get("out") is not None else adopt(results)
        outputs = [_Symbol(part._graph) for part in call_on_symbols(op_name, *args, **kwargs)]
        return outputs[0] if len(outputs) == 1 else outputs

    function.__name__ = function.__qualname__ = name
    function.__module__ = module
    function.__doc__ = on_arrays.__doc__
    vars(function)["__signature__"] = on_arrays.__signature__
    return function


def functions_of(prefix: str, module: str) -> dict[str, Function]:
    """The operators whose names have the prefix, under their names without it."""
    names = (name.removeprefix(prefix) for name in vars(_internal) if name.startswith(prefix))
    return {
        name: _function(prefix + name, name, module) for name in names if not name.startswith("_")
    }


def _either(function: Function, operator: Function) -> Function:
    if hasattr(function, "__signature__"):  # It is the operator already.
        return function
    ours, its = (list(inspect.signature(each).parameters) for each in (function, operator))
    keywords = set(ours)
    clashes = (i for i, name in enumerate(its) if i > 0 and ours[i : i + 1] != [name])
    is_variadic = function.__code__.co_flags & inspect.CO_VARARGS
    in_common = sys.maxsize if is_variadic else next(clashes, len(its))

    @functools.wraps(function)
    def either(*args: Any, **kwargs: Any) -> Any:
        suits_function = len(args) <= in_common and kwargs.keys() <= keywords
        return (function if suits_function else operator)(*args, **kwargs)

    vars(either)["__signature__"] = inspect.signature(operator)
    return either


def with_operators_forms(functions: dict[str, Function], prefix: str) -> dict[str, Function]:
    """The functions as `F.np` and `F.npx` have them.

    There MXNet gives one that is named after an operator that operator's arguments, such as `data`
    and `name`. A call that only the operator understands goes straight to it.
    """
    operators = functions_of(prefix, __name__)
    return {
        name: _either(function, operators[name]) if name in operators else function
        for name, function in functions.items()
    }
