"""Cells that are made of other cells."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .. import symbol as sym
from .._recurrent import StateInfo, Step, as_steps, share_states, time_axis
from ..ndarray import NDArray
from ..symbol import Symbol
from ._base import BaseRNNCell, RNNParams, Weights, arranged


def unpack_all(cells: Iterable[BaseRNNCell], args: Mapping[str, NDArray]) -> Weights:
    for cell in cells:
        args = cell.unpack_weights(args)
    return dict(args)


def pack_all(cells: Iterable[BaseRNNCell], args: Mapping[str, NDArray]) -> Weights:
    for cell in cells:
        args = cell.pack_weights(args)
    return dict(args)


class _Group(BaseRNNCell):
    """Its states and its variables are those of its cells."""

    def __init__(self, params: RNNParams | None) -> None:
        super().__init__("", params)
        self._lends_params = params is not None
        self._cells: list[BaseRNNCell] = []

    def _adopt(self, cell: BaseRNNCell) -> None:
        if self._lends_params:
            if not cell._own_params:
                raise AssertionError(
                    f"give params either to the {type(self).__name__} or to its cells, not to both"
                )
            cell.params._params.update(self.params._params)
        self.params._params.update(cell.params._params)
        self._cells.append(cell)

    def _with_states(self, states: Any) -> Iterator[tuple[BaseRNNCell, list[Any]]]:
        counts = (len(cell.state_info) for cell in self._cells)
        states = self.begin_state() if states is None else _flat(states)
        return zip(self._cells, share_states(states, counts), strict=True)

    @property
    def state_info(self) -> StateInfo:
        return [info for cell in self._cells for info in cell.state_info]

    def begin_state(self, *args: Any, **kwargs: Any) -> list[Any]:
        self._require_unmodified()
        return [state for cell in self._cells for state in cell.begin_state(*args, **kwargs)]

    def unpack_weights(self, args: Mapping[str, NDArray]) -> Weights:
        return unpack_all(self._cells, args)

    def pack_weights(self, args: Mapping[str, NDArray]) -> Weights:
        return pack_all(self._cells, args)


def _flat(states: Any) -> list[Any]:
    """A `BidirectionalCell` returns a list for each side, which may be passed back in."""
    return [one for item in states for one in (_flat(item) if isinstance(item, list) else [item])]


class SequentialRNNCell(_Group):
    """Cells stacked on each other. Its states are theirs, in order."""

    def __init__(self, params: RNNParams | None = None) -> None:
        super().__init__(params)

    def add(self, cell: BaseRNNCell) -> None:
        """Puts a cell on top, where it takes the output of the one below."""
        self._adopt(cell)

    def __call__(self, inputs: Any, states: Any) -> Step:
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
    ) -> Step:
        """Unrolls each cell over the whole sequence in turn. See `BaseRNNCell.unroll`."""
        self.reset()
        last = []
        for place, (cell, own) in enumerate(self._with_states(begin_state), 1):
            merge = merge_outputs if place == len(self._cells) else None
            inputs, own = cell.unroll(
                length, inputs=inputs, begin_state=own, layout=layout, merge_outputs=merge
            )
            last += own
        return inputs, last


class BidirectionalCell(_Group):
    """Runs `l_cell` forwards and `r_cell` backwards, and joins their outputs at each step.

    It needs the whole sequence, so it can only be unrolled. `output_prefix` names the outputs.
    """

    def __init__(
        self,
        l_cell: BaseRNNCell,
        r_cell: BaseRNNCell,
        params: RNNParams | None = None,
        output_prefix: str = "bi_",
    ) -> None:
        super().__init__(params)
        self._output_prefix = output_prefix
        self._adopt(l_cell)
        self._adopt(r_cell)

    def __call__(self, inputs: Any, states: Any) -> Step:
        """Refuses: a single step cannot be run backwards."""
        raise NotImplementedError("a BidirectionalCell cannot add a single step; use unroll")

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Step:
        """As `BaseRNNCell.unroll`, but the last states are a list for each of the two cells."""
        self.reset()
        axis = time_axis(layout)
        steps = as_steps(inputs, length, axis)
        (left, left_states), (right, right_states) = self._with_states(begin_state)
        forwards, left_states = left.unroll(length, steps, left_states, layout, merge_outputs)
        backwards, right_states = right.unroll(
            length, steps[::-1], right_states, layout, merge_outputs
        )
        prefix = self._output_prefix
        if isinstance(forwards, Symbol) and isinstance(backwards, Symbol):
            backwards = sym.reverse(backwards, axis=axis)
            outputs = sym.concat(forwards, backwards, dim=2, name=f"{prefix}out")
        else:
            forwards, backwards = (arranged(x, False, length, axis) for x in (forwards, backwards))
            pairs = enumerate(zip(forwards, backwards[::-1], strict=True))
            outputs = [sym.concat(*pair, dim=1, name=f"{prefix}t{i}") for i, pair in pairs]
        return outputs, [left_states, right_states]
