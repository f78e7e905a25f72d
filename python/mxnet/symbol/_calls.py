"""Calling a registered operator with symbols, by the same signature as with arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .. import _core
from .._dtypes import name_of
from .symbol import Symbol, _node


def _by_keyword(op: _core.Operator, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    keys = [*(item.name for item in (*op.inputs, *op.fields)), "name", "attr", "out"]
    if len(args) > len(keys):
        raise TypeError(f"{op.name}: too many arguments")
    given = dict(zip(keys, args, strict=False))
    if repeated := given.keys() & kwargs.keys():
        raise TypeError(f"{op.name}: {min(repeated)} is given twice")
    return {**given, **kwargs}


def _require_symbol(op: _core.Operator, role: str, value: Any) -> Symbol:
    if not isinstance(value, Symbol):
        raise TypeError(f"{op.name}: the input {role} must be a Symbol; got {type(value).__name__}")
    return value


def call(op: _core.Operator, spelling: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Symbol:
    """Makes a node of `op`, which the caller knows by the name or alias `spelling`."""
    if op.count_field:
        inputs = [_require_symbol(op, f"arg{i}", value) for i, value in enumerate(args)]
        given = dict(kwargs)
        input_names = set()
    else:
        inputs = []
        given = _by_keyword(op, args, kwargs)
        input_names = {item.name for item in op.inputs}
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
            params[key] = value if isinstance(value, str) and value == "None" else name_of(value)
    return _node(spelling, params, inputs, named_inputs, name, attr)
