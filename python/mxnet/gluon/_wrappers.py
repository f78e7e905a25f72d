"""Code that runs around a block's `forward`, and the division of a network into parts for it.

A graph calls no Python, so a hybridized block runs operator by operator whenever a wrapper inside
it is due, and its children run graphs of their own. A block does not know the blocks that contain
it, so each looks inside itself again after a wrapper has been put on or taken off anywhere.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from ..symbol import Symbol
from ._nesting import first_tensor

if TYPE_CHECKING:
    from ._block import Block

# Another object after each change.
latest_change = object()


class Wrapper:
    """The base of wrappers, which is never due."""

    divides = True  # Whether the graphs around its block make way for it.

    def is_due(self) -> bool:
        """Whether it has anything to do in a call that this thread makes now."""
        return False

    def __call__(self, block: Block, forward: Callable[..., Any], *args: Any) -> Any:
        return forward(*args)


def set_wrappers(block: Block, *wrappers: Wrapper) -> None:
    """Replaces the block's wrappers. The first is the outermost."""
    global latest_change
    block._forward_wrappers = wrappers
    latest_change = object()


def call_wrapped(block: Block, args: tuple[Any, ...]) -> Any:
    forward: Callable[..., Any] = block.forward
    if not isinstance(first_tensor(args), Symbol):
        for wrapper in reversed(block._forward_wrappers):
            if wrapper.is_due():
                forward = partial(wrapper, block, forward)
    return forward(*args)


def walk(block: Block) -> Iterator[Block]:
    """The block and all that it calls, parents first."""
    yield block
    for part in block._called_blocks():
        yield from walk(part)


def divide(block: Block, weigh: Callable[[Block], int], limit: int) -> Iterator[Block]:
    """Yields the largest parts of a network that weigh at most `limit`, or have no children.

    The consecutive children of a sequential block are joined into such parts.
    """
    if not block._children or weigh(block) <= limit:
        yield block
        return
    _join_neighbours(block, weigh, limit)
    for part in block._called_blocks():
        yield from divide(part, weigh, limit)


def _join_neighbours(block: Block, weigh: Callable[[Block], int], limit: int) -> None:
    groups: list[list[Block]] = []
    room = -1
    for part in block._called_blocks():
        weight = weigh(part)
        if weight > room:
            groups.append([])
            room = limit
        groups[-1].append(part)
        room -= weight
    runs = [group[0] if len(group) == 1 else block._join_children(group) for group in groups]
    if len(runs) > 1 and all(run is not None for run in runs):
        block._child_runs = [run for run in runs if run is not None]
