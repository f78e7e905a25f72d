"""Cells that are made of other cells."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._recurrent import StateInfo, Step, as_steps, is_merged, namespace, share_states, time_axis
from ..parameter import ParameterDict
from ._base import HybridRecurrentCell, RecurrentCell, arranged, first_states, merged


class _Group(RecurrentCell):
    """Its states are those of its children, in order."""

    def _cells(self) -> list[Any]:
        return list(self._children.values())

    def _with_states(self, states: Any) -> Iterator[tuple[Any, list[Any]]]:
        counts = (len(cell.state_info()) for cell in self._cells())
        return zip(self._cells(), share_states(states, counts), strict=True)

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return [info for cell in self._cells() for info in cell.state_info(batch_size)]

    def begin_state(self, *args: Any, **kwargs: Any) -> list[Any]:
        self._require_unmodified()
        return [state for cell in self._cells() for state in cell.begin_state(*args, **kwargs)]


class _Stack(_Group):
    def add(self, cell: RecurrentCell) -> None:
        """Puts a cell on top, where it takes the output of the one below."""
        self.register_child(cell)

    def __getitem__(self, i: int) -> Any:
        return self._cells()[i]

    def __len__(self) -> int:
        return len(self._children)

    def __repr__(self) -> str:
        rows = (
            f"({name}): {cell!r}".replace("\n", "\n  ") for name, cell in self._children.items()
        )
        return "\n".join([f"{type(self).__name__}(", *rows, ")"])

    def __call__(self, inputs: Any, states: Any) -> Step:
        """Runs one step through every cell."""
        self._counter += 1
        following = []
        for cell, own in self._with_states(states):
            inputs, own = cell(inputs, own)
            following += own
        return inputs, following

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Step:
        """Runs each cell over the whole sequence in turn. See `RecurrentCell.unroll`."""
        self.reset()
        last = []
        states = first_states(self, begin_state, inputs, layout)
        for place, (cell, own) in enumerate(self._with_states(states), 1):
            inputs, own = cell.unroll(
                length,
                inputs=inputs,
                begin_state=own,
                layout=layout,
                merge_outputs=merge_outputs if place == len(self) else None,
                valid_length=valid_length,
            )
            last += own
        return inputs, last


class SequentialRNNCell(_Stack):
    """Cells stacked on each other. Its states are theirs, in order."""

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)

    def hybrid_forward(self, *args: Any, **kwargs: Any) -> Any:
        """Refuses: only a `HybridSequentialRNNCell` can be traced."""
        raise NotImplementedError("use HybridSequentialRNNCell inside a HybridBlock")


class HybridSequentialRNNCell(_Stack, HybridRecurrentCell):
    """A `SequentialRNNCell` that can be part of a `HybridBlock`."""

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Step:
        return self(inputs, states)


def _reversed_steps(steps: list[Any], valid_length: Any) -> list[Any]:
    if valid_length is None:
        return steps[::-1]
    F = namespace(steps)
    turned = F.SequenceReverse(merged(steps, 0), valid_length, use_sequence_length=True)
    return as_steps(turned, len(steps), 0)


class BidirectionalCell(_Group, HybridRecurrentCell):
    """Runs `l_cell` forwards and `r_cell` backwards, and joins their outputs at each step.

    It needs the whole sequence, so it can only be unrolled. `output_prefix` names the outputs.
    """

    def __init__(
        self, l_cell: RecurrentCell, r_cell: RecurrentCell, output_prefix: str = "bi_"
    ) -> None:
        super().__init__(prefix="")
        self.register_child(l_cell, "l_cell")
        self.register_child(r_cell, "r_cell")
        self._output_prefix = output_prefix

    def __repr__(self) -> str:
        left, right = self._cells()
        return f"{type(self).__name__}(forward={left!r}, backward={right!r})"

    def __call__(self, inputs: Any, states: Any) -> Any:
        """Refuses: a single step cannot be run backwards."""
        raise NotImplementedError("a BidirectionalCell cannot run a single step; use unroll")

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Step:
        """Runs both cells over the sequence. See `RecurrentCell.unroll`."""
        self.reset()
        axis = time_axis(layout)
        steps = as_steps(inputs, length, axis)
        states = first_states(self, begin_state, steps, layout)
        (left, left_states), (right, right_states) = self._with_states(states)
        options = {"layout": layout, "valid_length": valid_length}
        forwards, left_states = left.unroll(
            length, steps, left_states, merge_outputs=merge_outputs, **options
        )
        backwards, right_states = right.unroll(
            length,
            _reversed_steps(steps, valid_length),
            right_states,
            merge_outputs=False,
            **options,
        )
        merge = is_merged(forwards)
        backwards = arranged(_reversed_steps(backwards, valid_length), merge, length, axis)
        F, prefix = namespace(steps), self._output_prefix
        if merge:
            outputs = F.concat(forwards, backwards, dim=2, name=f"{prefix}out")
        else:
            pairs = enumerate(zip(forwards, backwards, strict=True))
            outputs = [F.concat(*pair, dim=1, name=f"{prefix}t{i}") for i, pair in pairs]
        return outputs, [*left_states, *right_states]
