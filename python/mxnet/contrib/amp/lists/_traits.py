"""Reads the operators' traits from the registry."""

from __future__ import annotations

import functools
from typing import Any

from .... import _core

Condition = tuple[str, str, list[str]]

_Precision = _core.amp.Precision
HALF, SINGLE, WIDEST, AS_GIVEN = "half", "single", "widest", "as given"


def _group_of(op: Any) -> str:
    precision = _core.amp.precision_of(op)
    if precision == _Precision.HALF:
        return HALF
    if precision == _Precision.SINGLE and _core.amp.converts_input(op, 0):
        return SINGLE
    has_several = op.is_variadic or len(op.inputs) > 1
    return WIDEST if precision == _Precision.WIDEST and has_several else AS_GIVEN


@functools.cache
def _names_by_group() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {HALF: [], SINGLE: [], WIDEST: [], AS_GIVEN: []}
    for op in _core.list_operators():
        groups[_group_of(op)] += [op.name, *op.aliases]
    return groups


def names_in(group: str) -> list[str]:
    """A new list, with every name of each operator."""
    return list(_names_by_group()[group])


def conditions() -> list[Condition]:
    """For each operator that runs in float32 only with some values of a parameter, those values."""
    return list(_core.amp.conditions_for_single())


def loss_outputs() -> list[str]:
    """The operators whose backward pass cannot take a scaled loss."""
    return [op.name for op in _core.list_operators() if _core.amp.defeats_loss_scaling(op)]


def float32_parameters() -> dict[str, list[str]]:
    """For each operator that takes 16-bit data beside float32 inputs, the names of those."""
    return {
        op.name: [one.name for one in op.inputs[1:]]
        for op in _core.list_operators()
        if _core.amp.precision_of(op) == _Precision.SINGLE and not _core.amp.converts_input(op, 0)
    }
