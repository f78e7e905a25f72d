"""Variational dropout, an LSTM with a projection, and unrolling as a loop in the graph."""

from __future__ import annotations

from functools import partial
from typing import Any

from ...._recurrent import StateInfo, Step, lstm_step, namespace, time_axis
from ...parameter import ParameterDict
from ...rnn._base import RecurrentCell, arranged, first_states, masked, merged
from ...rnn._cells import WeightedCell, dense_states
from ...rnn._containers import BidirectionalCell
from ...rnn._modifiers import UncompiledModifier

__all__ = ["LSTMPCell", "VariationalDropoutCell"]


def _dropped_throughout(sequence: Any, rate: float, axis: int) -> Any:
    return namespace(sequence).Dropout(sequence, p=rate, axes=(axis,)) if rate else sequence


class VariationalDropoutCell(UncompiledModifier):
    """Dropout of the input, the first state and the output, each with one mask for a sequence.

    `unroll` draws new masks. Code that runs the steps itself must call `reset` between sequences.
    """

    def __init__(
        self,
        base_cell: RecurrentCell,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        if drop_states and isinstance(base_cell, BidirectionalCell):
            raise AssertionError(
                "drop_states works step by step; use it inside the BidirectionalCell"
            )
        super().__init__(base_cell)
        self.drop_inputs = drop_inputs
        self.drop_states = drop_states
        self.drop_outputs = drop_outputs

    def _alias(self) -> str:
        return "vardrop"

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p_out = {self.drop_outputs}, p_state = {self.drop_states})"

    def reset(self) -> None:
        super().reset()
        self.drop_inputs_mask = self.drop_states_mask = self.drop_outputs_mask = None

    def _dropped(self, F: Any, x: Any, role: str) -> Any:
        rate, slot = getattr(self, f"drop_{role}"), f"drop_{role}_mask"
        if not rate:
            return x
        # Tracing for shapes leaves a symbol behind, which is no mask for arrays.
        if type(getattr(self, slot)) is not type(x):
            setattr(self, slot, F.Dropout(F.ones_like(x), p=rate))
        return x * getattr(self, slot)

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> Step:
        if self.drop_states:
            states = [self._dropped(F, states[0], "states"), *states[1:]]
        output, states = self.base_cell(self._dropped(F, inputs, "inputs"), states)
        return self._dropped(F, output, "outputs"), states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Step:
        """Runs a sequence with masks of its own. See `RecurrentCell.unroll`."""
        if self.drop_states:
            return super().unroll(length, inputs, begin_state, layout, merge_outputs, valid_length)
        self.reset()
        axis = time_axis(layout)
        inputs = _dropped_throughout(merged(inputs, axis), self.drop_inputs, axis)
        states = first_states(self, begin_state, inputs, layout)
        outputs, states = self.base_cell.unroll(length, inputs, states, layout, True, valid_length)
        outputs = _dropped_throughout(outputs, self.drop_outputs, axis)
        return arranged(outputs, merge_outputs, length, axis), states


class LSTMPCell(WeightedCell):
    """An `LSTMCell` whose output, and so its first state, a matrix takes to `projection_size`."""

    def __init__(
        self,
        hidden_size: int,
        projection_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        h2r_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size, self._input_size = hidden_size, input_size
        self._projection_size = projection_size
        shapes = (4 * hidden_size, input_size), (4 * hidden_size, projection_size)
        self._add_weights(*shapes, i2h_weight_initializer, h2h_weight_initializer)
        self.h2r_weight = self._parameter(
            "h2r_weight", (projection_size, hidden_size), h2r_weight_initializer
        )
        self._add_biases(i2h_bias_initializer, h2h_bias_initializer)

    def _alias(self) -> str:
        return "lstmp"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._sizes()} -> {self._projection_size})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return dense_states(batch_size, self._projection_size, self._hidden_size)

    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Any,
        h2h_weight: Any,
        h2r_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> Step:
        prefix = self._step_prefix
        i2h = self._dense(F, "i2h", inputs, i2h_weight, i2h_bias)
        h2h = self._dense(F, "h2h", states[0], h2h_weight, h2h_bias)
        hidden, (_, cell) = lstm_step(
            F, i2h + h2h, states[1], prefix, F.tanh, F.sigmoid, output_name="hidden"
        )
        output = F.FullyConnected(
            hidden, h2r_weight, no_bias=True, num_hidden=self._projection_size, name=f"{prefix}out"
        )
        return output, [output, cell]


def dynamic_unroll(
    cell: RecurrentCell,
    inputs: Any,
    begin_state: Any,
    drop_inputs: float = 0,
    drop_outputs: float = 0,
    layout: str = "TNC",
    valid_length: Any = None,
) -> Step:
    """Runs `cell` over a sequence with `contrib.foreach`, so one graph serves every length.

    Returns the outputs as one tensor, and the last states. Each dropout has one mask for a
    sequence. `layout` and `valid_length` are as in `RecurrentCell.unroll`.
    """
    F, axis = namespace(inputs), time_axis(layout)
    inputs = merged(inputs, axis)
    inputs = _dropped_throughout(F.swapaxes(inputs, 0, axis) if axis else inputs, drop_inputs, 0)
    if valid_length is None:
        outputs, states = F.contrib.foreach(cell, inputs, begin_state)
    else:
        step = partial(_step_while_valid, F, cell)
        outputs, (*states, _) = F.contrib.foreach(step, inputs, [*begin_state, valid_length])
    outputs = masked(_dropped_throughout(outputs, drop_outputs, 0), valid_length, 0)
    return F.swapaxes(outputs, 0, axis) if axis else outputs, states


def _step_while_valid(F: Any, cell: RecurrentCell, inputs: Any, carried: list[Any]) -> Step:
    """The last of `carried` counts the steps that each sequence has left."""
    *states, remaining = carried
    output, following = cell(inputs, states)
    is_valid = remaining >= 1
    kept = [F.where(is_valid, new, old) for new, old in zip(following, states, strict=True)]
    return output, [*kept, remaining - is_valid]
