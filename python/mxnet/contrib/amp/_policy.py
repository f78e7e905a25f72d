"""Turns a dtype, the lists and a caller's exceptions to them into a policy of conversions."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from ... import _core
from ...base import MXNetError
from .lists import _traits, symbol_bf16, symbol_fp16

Names = Sequence[str] | None
Conditions = Sequence[tuple[str, str, Sequence[str]]] | None

_HALVES = {_core.dtype_code(name): name for name in ("float16", "bfloat16")}


def half_name(dtype: Any) -> str:
    """'float16' or 'bfloat16', from any way of saying so."""
    try:
        return _HALVES[_core.dtype_code(dtype)]
    except (KeyError, TypeError, MXNetError):
        raise AssertionError(f"the dtype is {dtype!r}; expected float16 or bfloat16") from None


def list_for(dtype: Any, name: str) -> Any:
    """One of the dtype's lists. In its name, LP16 stands for FP16 or BF16."""
    if half_name(dtype) == "float16":
        return getattr(symbol_fp16, name.replace("LP16", "FP16"))
    return getattr(symbol_bf16, name.replace("LP16", "BF16"))


def checked_names(argument: str, names: Any) -> list[str]:
    """The names as a list. None is an empty one."""
    if names is None:
        return []
    if not isinstance(names, list | tuple | set) or not all(isinstance(n, str) for n in names):
        raise AssertionError(f"{argument} must be a list of names, got {names!r}")
    return list(names)


def _operators(names: Iterable[str]) -> set[str]:
    return {_core.get_operator(name).name for name in names}


def _edits(listed: list[str], group: str) -> tuple[set[str], set[str]]:
    """The operators that were added to a list, and those that were taken from it."""
    usual = _traits.names_in(group)
    if listed == usual:
        return set(), set()
    return _operators(set(listed) - set(usual)), _operators(set(usual) - set(listed))


def _checked_conditions(conditions: Any) -> list[_traits.Condition]:
    checked = []
    for condition in conditions or ():
        if not isinstance(condition, list | tuple) or len(condition) != 3:
            raise AssertionError(
                f"conditional_fp32_ops has {condition!r}; expected (operator, parameter, values)"
            )
        op, param, values = condition
        checked.append((op, param, checked_names(f"the values of {op}'s {param}", values)))
    return checked


@functools.cache
def _usual_half_ops() -> frozenset[str]:
    return frozenset(_operators(_traits.names_in(_traits.HALF)))


def make_casts(
    dtype: Any, half_ops: Names = None, conditions: Conditions = None, single_ops: Names = None
) -> Any:
    """`half_ops` replaces the list of 16-bit operators. The other two add to their lists."""
    try:
        more_half, fewer_half = _edits(list_for(dtype, "LP16_FUNCS"), _traits.HALF)
        more_single, fewer_single = _edits(list_for(dtype, "FP32_FUNCS"), _traits.SINGLE)
        single = _operators(checked_names("fp32_ops", single_ops))
        if half_ops is None:
            half = (_usual_half_ops() | more_half) - fewer_half - more_single - single
        else:
            half = frozenset(_operators(checked_names("the 16-bit operators", half_ops)))
        return _core.amp.Casts.to(
            half_name(dtype),
            list(half),
            list(single | (more_single - half)),
            list(fewer_single),
            _checked_conditions([*list_for(dtype, "CONDITIONAL_FP32_FUNCS"), *(conditions or ())]),
        )
    except MXNetError as error:
        raise AssertionError(str(error)) from None
