"""Stages 2 and 3: a network's units, whose weights and gradients come and go together."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ... import autograd
from ...gluon import Block, Parameter
from ...gluon._wrappers import Wrapper, divide, set_wrappers, walk
from .gathering import Gatherer
from .slots import Slot


class _Boundary(Wrapper):
    """Keeps a unit out of larger graphs. With a gatherer, it also tells that of each call."""

    def __init__(self, gatherer: Gatherer | None, *, divides: bool, is_unit: bool) -> None:
        self.gatherer, self.divides, self._is_unit = gatherer, divides, is_unit

    def __reduce__(self) -> tuple[Any, ...]:
        return Wrapper, ()  # The copy of a network is an ordinary one.

    def is_due(self) -> bool:
        is_split = self.gatherer is not None and not self.gatherer.is_all_whole
        return is_split or autograd.is_recording()

    def __call__(self, block: Block, forward: Callable[..., Any], *args: Any) -> Any:
        if self.gatherer is None:
            return forward(*args)
        return self.gatherer.call(forward, args, self._is_unit)


def _own_parameters(block: Block) -> list[Parameter]:
    return [*block._reg_params.values(), *block._params.values()]


def parameters_in(block: Block) -> list[Parameter]:
    """Each once, in the order in which they were declared."""
    return list(dict.fromkeys(param for part in walk(block) for param in _own_parameters(part)))


def into_units(
    networks: Sequence[Block],
    slots: Mapping[Parameter, Slot],
    limit: int,
    gatherer: Gatherer | None,
) -> list[list[Slot]]:
    """Makes units with at most `limit` elements of `slots`, and returns the slots of each.

    A block above the units has a group for its own. A shared parameter is in its first user's.
    """

    def weigh(block: Block) -> int:
        return sum(slots[param].array.size for param in parameters_in(block) if param in slots)

    above, top, inside = (
        _Boundary(gatherer, divides=divides, is_unit=is_unit)
        for divides, is_unit in ((True, False), (True, True), (False, True))
    )
    unclaimed, groups = dict(slots), []

    def visit(block: Block, units: set[Block]) -> None:
        is_unit = block in units
        params = parameters_in(block) if is_unit else _own_parameters(block)
        groups.append([unclaimed.pop(param) for param in params if param in unclaimed])
        if not is_unit:
            _put(above, block)
            for part in block._called_blocks():
                visit(part, units)
            return
        _put(top, block)
        if gatherer is not None:  # Any of them may be called by itself.
            for inner in list(walk(block))[1:]:
                _put(inside, inner)

    for network in networks:
        visit(network, set(divide(network, weigh, limit)))
    return [group for group in groups if group]


def _put(boundary: _Boundary, block: Block) -> None:
    """Replaces an earlier boundary, unless that alone keeps the block out of a graph."""
    others = []
    for wrapper in block._forward_wrappers:
        if not isinstance(wrapper, _Boundary) or wrapper.gatherer is not boundary.gatherer:
            others.append(wrapper)
        elif wrapper.divides and not boundary.divides:
            return
    set_wrappers(block, *others, boundary)
