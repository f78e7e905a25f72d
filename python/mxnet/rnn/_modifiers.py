"""Cells without weights, which change what goes into or comes out of another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from typing import Any

from .. import symbol as sym
from .._recurrent import StateInfo, Step, time_axis, zone_out
from ..ndarray import NDArray
from ..symbol import Symbol
from ._base import BaseRNNCell, RNNParams, Weights, arranged
from ._containers import BidirectionalCell


class DropoutCell(BaseRNNCell):
    """Dropout, at the rate `dropout`, as a cell without states."""

    def __init__(
        self, dropout: float, prefix: str = "dropout_", params: RNNParams | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.dropout = dropout
        if not isinstance(dropout, Real):
            raise AssertionError(f"dropout must be a number, got {dropout!r}")

    @property
    def state_info(self) -> StateInfo:
        return []

    def __call__(self, inputs: Any, states: Any) -> Step:
        return sym.Dropout(inputs, p=self.dropout) if self.dropout else inputs, states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Step:
        """Drops from a merged sequence all at once. See `BaseRNNCell.unroll`."""
        self.reset()
        inputs = arranged(inputs, merge_outputs, length, time_axis(layout))
        if isinstance(inputs, Symbol):
            return self(inputs, [])
        return super().unroll(length, inputs, begin_state, layout, merge_outputs)


class ModifierCell(BaseRNNCell):
    """The base of cells that wrap `base_cell`, which is not to be used by itself afterwards."""

    def __init__(self, base_cell: BaseRNNCell) -> None:
        super().__init__()
        self.base_cell = base_cell
        base_cell._modified = True

    @property
    def params(self) -> RNNParams:
        """The variables of the cell inside."""
        self._own_params = False
        return self.base_cell.params

    @property
    def state_info(self) -> StateInfo:
        return self.base_cell.state_info

    @contextmanager
    def _unwrapped(self) -> Iterator[BaseRNNCell]:
        self.base_cell._modified = False
        try:
            yield self.base_cell
        finally:
            self.base_cell._modified = True

    def begin_state(  # type: ignore[override]
        self, init_sym: Callable[..., Any] = sym.zeros, **kwargs: Any
    ) -> list[Any]:
        """Makes the first states of the cell inside. `init_sym` is what others call `func`."""
        self._require_unmodified()
        with self._unwrapped() as cell:
            return cell.begin_state(kwargs.pop("func", init_sym), **kwargs)

    def unpack_weights(self, args: Mapping[str, NDArray]) -> Weights:
        return self.base_cell.unpack_weights(args)

    def pack_weights(self, args: Mapping[str, NDArray]) -> Weights:
        return self.base_cell.pack_weights(args)


class ZoneoutCell(ModifierCell):
    """In training, outputs and states keep their old values, with these two probabilities."""

    def __init__(
        self, base_cell: BaseRNNCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        from ._fused import FusedRNNCell  # It unfuses into the cells of this file.

        if isinstance(base_cell, FusedRNNCell | BidirectionalCell):
            raise AssertionError(
                f"zoneout works step by step, which a {type(base_cell).__name__} cannot"
            )
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def reset(self) -> None:
        super().reset()
        self.prev_output: Symbol | None = None

    def __call__(self, inputs: Any, states: Any) -> Step:
        output, following = self.base_cell(inputs, states)
        before = sym.zeros_like(output) if self.prev_output is None else self.prev_output
        output = self.prev_output = zone_out(sym, self.zoneout_outputs, output, before)
        pairs = zip(following, states, strict=True)
        return output, [zone_out(sym, self.zoneout_states, *pair) for pair in pairs]


def _with_residual(output: Symbol, inputs: Symbol) -> Symbol:
    return sym.elemwise_add(output, inputs, name=f"{output.name}_plus_residual")


class ResidualCell(ModifierCell):
    """Adds the input of a cell to its output."""

    def __init__(self, base_cell: BaseRNNCell) -> None:
        super().__init__(base_cell)

    def __call__(self, inputs: Any, states: Any) -> Step:
        output, states = self.base_cell(inputs, states)
        return _with_residual(output, inputs), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Step:
        """Unrolls the cell inside, even a fused or bidirectional one. See `BaseRNNCell.unroll`."""
        self.reset()
        with self._unwrapped() as cell:
            outputs, states = cell.unroll(length, inputs, begin_state, layout, merge_outputs)
        inputs = arranged(inputs, isinstance(outputs, Symbol), length, time_axis(layout))
        if isinstance(outputs, Symbol):
            return _with_residual(outputs, inputs), states
        return [_with_residual(*pair) for pair in zip(outputs, inputs, strict=True)], states
