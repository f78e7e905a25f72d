"""The functions that call operators on arrays."""

import functools
from typing import Any

from .. import _core
from .._fronts.operators import Function, Operator
from ..context import current_context

operator = functools.cache(_core.get_operator)


def call(op_name: str, /, *args: Any, **kwargs: Any) -> Any:
    return operator(op_name).call(args, kwargs)


def view(op_name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Calls an operator that only changes the shape, and shares the memory."""
    return operator(op_name).view(args, kwargs)


def make_call(op: Operator) -> Function:
    invoke = op.call
    names = [field.name for field in op.fields]
    if op.inputs or "ctx" not in names:
        return lambda *args, **kwargs: invoke(args, kwargs)
    position = names.index("ctx")

    def call_in_default_context(*args: Any, **kwargs: Any) -> Any:
        if len(args) <= position and kwargs.get("ctx") is None:
            kwargs["ctx"] = current_context()
        elif len(args) > position and args[position] is None:
            args = (*args[:position], current_context(), *args[position + 1 :])
        return invoke(args, kwargs)

    return call_in_default_context
