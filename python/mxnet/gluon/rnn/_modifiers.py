"""Cells without weights, which change what goes into or comes out of another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any

from ... import symbol as sym
from ..._recurrent import StateInfo, Step, is_merged, namespace, time_axis, zone_out
from ..parameter import ParameterDict
from ._base import HybridRecurrentCell, RecurrentCell, arranged, masked
from ._containers import BidirectionalCell


class DropoutCell(HybridRecurrentCell):
    """Dropout as a cell without states. Along `axes`, values are kept or dropped together."""

    def __init__(
        self,
        rate: float,
        axes: Sequence[int] = (),
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._rate, self._axes = rate, axes
        if not isinstance(rate, Real):
            raise AssertionError(f"rate must be a number, got {rate!r}")

    def _alias(self) -> str:
        return "dropout"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(rate={self._rate}, axes={self._axes})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return []

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Step:
        if self._rate == 0:
            return inputs, states
        return F.Dropout(
            inputs, p=self._rate, axes=self._axes, name=f"t{self._counter}_fwd"
        ), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Step:
        """Drops from a merged sequence all at once. See `RecurrentCell.unroll`."""
        self.reset()
        axis = time_axis(layout)
        inputs = arranged(inputs, merge_outputs, length, axis)
        if not is_merged(inputs):
            return super().unroll(length, inputs, begin_state, layout, merge_outputs, valid_length)
        return self.hybrid_forward(namespace(inputs), masked(inputs, valid_length, axis), [])


class ModifierCell(HybridRecurrentCell):
    """The base of cells that wrap `base_cell`, which is not to be used by itself afterwards."""

    def __init__(self, base_cell: RecurrentCell) -> None:
        if base_cell._modified:
            raise AssertionError(f"{base_cell.name} is already inside a modifier cell")
        super().__init__(prefix=base_cell.prefix + self._alias())
        self.base_cell = base_cell
        base_cell._modified = True

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_cell!r})"

    @property
    def params(self) -> ParameterDict:
        """The parameters of the cell inside."""
        return self.base_cell.params

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return self.base_cell.state_info(batch_size)

    @contextmanager
    def _unwrapped(self) -> Iterator[RecurrentCell]:
        self.base_cell._modified = False
        try:
            yield self.base_cell
        finally:
            self.base_cell._modified = True

    def begin_state(  # type: ignore[override]
        self, func: Callable[..., Any] = sym.zeros, **kwargs: Any
    ) -> list[Any]:
        """Makes the first states of the cell inside. For arrays, pass ``func=mx.nd.zeros``."""
        self._require_unmodified()
        with self._unwrapped() as cell:
            return cell.begin_state(func=func, **kwargs)

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Step:
        raise NotImplementedError(f"{type(self).__name__} must define hybrid_forward")


class UncompiledModifier(ModifierCell):
    """A modifier that leaves compiling to the cell inside.

    A graph of one step would not carry what a modifier remembers from one step to the next.
    """

    def hybridize(self, *args: Any, **kwargs: Any) -> None:
        super().hybridize(*args, **kwargs)
        self._active = False


class ZoneoutCell(UncompiledModifier):
    """In training, outputs and states keep their old values, with these two probabilities."""

    def __init__(
        self, base_cell: RecurrentCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        if isinstance(base_cell, BidirectionalCell):
            raise AssertionError("zoneout works step by step; put it inside the BidirectionalCell")
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def _alias(self) -> str:
        return "zoneout"

    def __repr__(self) -> str:
        rates = f"p_out={self.zoneout_outputs}, p_state={self.zoneout_states}"
        return f"{type(self).__name__}({rates}, {self.base_cell!r})"

    def reset(self) -> None:
        super().reset()
        self._prev_output: Any = None

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Step:
        output, following = self.base_cell(inputs, states)
        if self.zoneout_outputs:
            # Tracing for shapes leaves a symbol behind, which is no step of this sequence.
            is_first = type(self._prev_output) is not type(output)
            before = F.zeros_like(output) if is_first else self._prev_output
            output = self._prev_output = zone_out(F, self.zoneout_outputs, output, before)
        pairs = zip(following, states, strict=True)
        return output, [zone_out(F, self.zoneout_states, *pair) for pair in pairs]


class ResidualCell(UncompiledModifier):
    """Adds the input of a cell to its output."""

    def __init__(self, base_cell: RecurrentCell) -> None:
        super().__init__(base_cell)

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Step:
        output, states = self.base_cell(inputs, states)
        return F.elemwise_add(output, inputs, name=f"t{self._counter}_fwd"), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Step:
        """Unrolls the cell inside, which may be bidirectional. See `RecurrentCell.unroll`."""
        self.reset()
        with self._unwrapped() as cell:
            outputs, states = cell.unroll(
                length, inputs, begin_state, layout, merge_outputs, valid_length
            )
        F, axis = namespace(inputs), time_axis(layout)
        inputs = arranged(masked(inputs, valid_length, axis), is_merged(outputs), length, axis)
        if is_merged(outputs):
            return F.elemwise_add(outputs, inputs), states
        return [F.elemwise_add(*pair) for pair in zip(outputs, inputs, strict=True)], states
