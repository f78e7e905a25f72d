"""Calling a registered operator with symbols, by the same signature as with arrays."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _core
from .._fronts.operators import Function, Operator
from ..ndarray._dtypes import canonical
from .symbol import Symbol, _node

# `mx.np` names its nodes without these. The functions of `mx.sym._internal` keep them.
_NUMPY_PREFIX = re.compile("^_np[ix]?_")


def _by_keyword(op: Operator, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    keys = [*(item.name for item in (*op.inputs, *op.fields)), "name", "attr", "out"]
    if len(args) > len(keys):
        raise TypeError(f"{op.name}: too many arguments")
    given = dict(zip(keys, args, strict=False))
    if repeated := given.keys() & kwargs.keys():
        raise TypeError(f"{op.name}: {min(repeated)} is given twice")
    return {**given, **kwargs}


def _require_symbol(op: Operator, role: str, value: Any) -> Symbol:
    if not isinstance(value, Symbol):
        raise TypeError(f"{op.name}: the input {role} must be a Symbol; got {type(value).__name__}")
    return value


def _dtype_text(dtype: Any) -> str:
    if isinstance(dtype, str) and dtype == "None":
        return dtype
    return _core.attr_text(canonical(dtype))


def _call(
    op: Operator, spelling: str, hint: str, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Symbol:
    if op.is_variadic:
        inputs = [_require_symbol(op, f"arg{i}", value) for i, value in enumerate(args)]
        given = dict(kwargs)
        input_names = set()
    else:
        inputs = []
        given = _by_keyword(op, args, kwargs)
        input_names = {item.name for item in op.inputs}
        # A lone input goes by position, since a few have another name in symbols than on arrays.
        if len(op.inputs) == 1 and args and isinstance(args[0], Symbol):
            inputs = [given.pop(op.inputs[0].name)]
    name, attr = given.pop("name", None), given.pop("attr", None)
    if given.pop("out", None) is not None:
        raise TypeError(f"{op.name}: a symbol has no memory to write into, so it takes no out")

    params, named_inputs = {}, {}
    for key, value in given.items():
        if key in input_names or isinstance(value, Symbol):
            if value is not None:
                named_inputs[key] = _require_symbol(op, key, value)
        elif key != "dtype":
            params[key] = _core.attr_text(value)
        elif value is not None:
            params[key] = _dtype_text(value)
    return _node(spelling, params, inputs, named_inputs, name, attr, hint=hint)


def call(spelling: str, /, *args: Any, **kwargs: Any) -> Symbol:
    """Makes a node of the operator that has this name or alias."""
    hint = _NUMPY_PREFIX.sub("", spelling)
    return _call(_core.get_operator(spelling), spelling, hint, args, kwargs)


def make_call(op: Operator) -> Function:
    def function(*args: Any, **kwargs: Any) -> Symbol:
        # Each alias has a function of its own, whose name gives the node's automatic name.
        return _call(op, function.__name__, function.__name__, args, kwargs)

    return function
