"""Turns the operators that have a name `_npx_*` into functions for arrays and symbols alike."""

from collections.abc import Callable
from typing import Any

from ..ndarray import NDArray, _internal  # type: ignore[attr-defined]
from ..numpy._array import adopt
from ..numpy._calls import Tensor, _refuse, call, is_tensor
from ..numpy._symbol import _Symbol
from ..symbol import Symbol
from ..symbol._calls import call as call_on_symbols

_PREFIX, _IMAGE_PREFIX = "_npx_", "_npx__image_"


def _function(op_name: str, name: str) -> Callable[..., Any]:
    on_arrays = getattr(_internal, op_name)

    def function(*args: Any, **kwargs: Any) -> Any:
        has_symbols = False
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
    function.__module__ = __package__
    function.__doc__ = on_arrays.__doc__
    vars(function)["__signature__"] = on_arrays.__signature__
    return function


def _functions(prefix: str) -> dict[str, Callable[..., Any]]:
    names = (name.removeprefix(prefix) for name in vars(_internal) if name.startswith(prefix))
    return {name: _function(prefix + name, name) for name in names if not name.startswith("_")}


def reshape(a: Tensor, newshape: Any, reverse: bool = False, order: str = "C", **kw: Any) -> Any:
    """A copy in another shape, whose sizes may be codes.

    -1 infers a size, -2 keeps one, -3 drops an axis of size 1, -4 keeps all that remain, -5 merges
    two axes, and -6 splits one into the next two sizes. `reverse` reads from right to left.
    """
    return call("_npx_reshape", a, newshape=newshape, reverse=reverse, order=order, **kw)


def nonzero(a: Tensor, **kw: Any) -> Any:
    """The coordinates of the nonzero elements, as a row of int64 for each."""
    return call("_npx_nonzero", a, **kw)


def constraint_check(x: Tensor, msg: str = "Constraint violated.", **kw: Any) -> Any:
    """True if every element is. Otherwise it raises ValueError, or in a graph MXNetError."""
    if isinstance(x, NDArray) and not x.asnumpy().all():
        raise ValueError(msg)
    return call("_npx_constraint_check", x, msg=msg, **kw)


OPERATORS = _functions(_PREFIX) | {f.__name__: f for f in (reshape, nonzero, constraint_check)}
IMAGE_OPERATORS = _functions(_IMAGE_PREFIX)
