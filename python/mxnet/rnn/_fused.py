"""The cell that stands for the `RNN` operator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .. import ndarray as nd
from .. import symbol as sym
from .._fused_rnn import FusedLayout
from .._recurrent import GATE_NAMES, StateInfo, Step, checked_mode, time_axis
from ..initializer import FusedRNN
from ..ndarray import NDArray
from ._base import BaseRNNCell, RNNParams, Weights, arranged
from ._cells import GRUCell, LSTMCell, RNNCell
from ._containers import BidirectionalCell, SequentialRNNCell
from ._modifiers import DropoutCell


class FusedRNNCell(BaseRNNCell):
    """Stacked layers as one operator, which is faster than cells but can only be unrolled.

    `mode` is 'rnn_relu', 'rnn_tanh', 'lstm' or 'gru', and `dropout` applies between layers. The
    weights are one vector. `unroll` returns no states, unless `get_next_state` is set.
    """

    def __init__(
        self,
        num_hidden: int,
        num_layers: int = 1,
        mode: str = "lstm",
        bidirectional: bool = False,
        dropout: float = 0.0,
        get_next_state: bool = False,
        forget_bias: float = 1.0,
        prefix: str | None = None,
        params: RNNParams | None = None,
    ) -> None:
        super().__init__(f"{mode}_" if prefix is None else prefix, params)
        self._num_hidden = num_hidden
        self._num_layers = num_layers
        self._mode = checked_mode(mode)
        self._bidirectional = bidirectional
        self._dropout = dropout
        self._get_next_state = get_next_state
        self._forget_bias = forget_bias
        self._layout = FusedLayout(mode, num_hidden, num_layers, bidirectional, self._prefix)
        init = FusedRNN(None, num_hidden, num_layers, mode, bidirectional, forget_bias)
        self._parameter = self.params.get("parameters", init=init)

    @property
    def state_info(self) -> StateInfo:
        shape = (self._num_layers * (2 if self._bidirectional else 1), 0, self._num_hidden)
        return [
            {"shape": shape, "__layout__": "LNC"} for _ in range(2 if self._mode == "lstm" else 1)
        ]

    @property
    def _gate_names(self) -> Sequence[str]:
        return GATE_NAMES[self._mode]

    def unpack_weights(self, args: Mapping[str, NDArray]) -> Weights:
        args = dict(args)
        views = self._layout.views(args.pop(str(self._parameter.name)))
        return args | {name: view.copy() for name, view in views.items()}

    def pack_weights(self, args: Mapping[str, NDArray]) -> Weights:
        args = dict(args)
        num_input = args[next(iter(self._layout.shapes(0)))].shape[-1]
        parts = []
        for name, shape in self._layout.shapes(num_input).items():
            if args[name].shape != shape:
                raise ValueError(f"{name} has shape {args[name].shape}; expected {shape}")
            parts.append(args.pop(name).reshape(-1))
        return args | {str(self._parameter.name): nd.concat(*parts, dim=0)}

    def __call__(self, inputs: Any, states: Any) -> Step:
        """Refuses: the operator takes whole sequences."""
        raise NotImplementedError("a FusedRNNCell cannot add a single step; use unroll or unfuse")

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Step:
        """Adds the operator. The layout 'TNC' spares two transposes. See `BaseRNNCell.unroll`."""
        self.reset()
        axis = time_axis(layout)
        if axis > 1:
            raise AssertionError(f"layout must be 'TNC' or 'NTC', got {layout!r}")
        inputs = arranged(inputs, True, length, axis)
        outputs, *states = sym.RNN(
            sym.swapaxes(inputs, dim1=0, dim2=1) if axis else inputs,
            self._parameter,
            *(self.begin_state() if begin_state is None else begin_state),
            state_size=self._num_hidden,
            num_layers=self._num_layers,
            bidirectional=self._bidirectional,
            p=self._dropout,
            state_outputs=self._get_next_state,
            mode=self._mode,
            name=f"{self._prefix}rnn",
        )
        for state in states:
            state._set_attr(__layout__="LNC")
        outputs = sym.swapaxes(outputs, dim1=0, dim2=1) if axis else outputs
        return arranged(outputs, merge_outputs, length, axis), states

    def _unfused(self, name: str) -> BaseRNNCell:
        prefix = f"{self._prefix}{name}_"
        if self._mode == "lstm":
            return LSTMCell(self._num_hidden, prefix, forget_bias=self._forget_bias)
        if self._mode == "gru":
            return GRUCell(self._num_hidden, prefix)
        return RNNCell(self._num_hidden, self._mode.removeprefix("rnn_"), prefix)

    def unfuse(self) -> SequentialRNNCell:
        """Returns a stack of ordinary cells that computes the same from the unpacked weights."""
        stack = SequentialRNNCell()
        for layer in range(self._num_layers):
            if layer and self._dropout:
                stack.add(DropoutCell(self._dropout, f"{self._prefix}_dropout{layer - 1}_"))
            cell = self._unfused(f"l{layer}")
            if self._bidirectional:
                prefix = f"{self._prefix}bi_l{layer}_"
                cell = BidirectionalCell(cell, self._unfused(f"r{layer}"), output_prefix=prefix)
            stack.add(cell)
        return stack
