"""The cells that have dense weights."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from .. import symbol as sym
from .._recurrent import GATE_NAMES, StateInfo, Step, gru_step, lstm_step
from ..initializer import LSTMBias
from ..symbol import Symbol
from ._base import BaseRNNCell, RNNParams


class _DenseCell(BaseRNNCell):
    _MODE: ClassVar[str]

    def __init__(
        self, num_hidden: int, prefix: str, params: RNNParams | None, bias_init: Any = None
    ) -> None:
        super().__init__(prefix, params)
        self._num_hidden = num_hidden
        self._iW = self.params.get("i2h_weight")
        self._iB = self.params.get("i2h_bias", init=bias_init)
        self._hW = self.params.get("h2h_weight")
        self._hB = self.params.get("h2h_bias")

    @property
    def state_info(self) -> StateInfo:
        count = 2 if self._MODE == "lstm" else 1
        return [{"shape": (0, self._num_hidden), "__layout__": "NC"} for _ in range(count)]

    @property
    def _gate_names(self) -> Sequence[str]:
        return GATE_NAMES[self._MODE]

    def _linear_terms(self, inputs: Symbol, state: Symbol, prefix: str) -> tuple[Symbol, Symbol]:
        dense = partial(sym.FullyConnected, num_hidden=len(self._gate_names) * self._num_hidden)
        return (
            dense(inputs, self._iW, self._iB, name=f"{prefix}i2h"),
            dense(state, self._hW, self._hB, name=f"{prefix}h2h"),
        )


class RNNCell(_DenseCell):
    """An Elman cell: ``h' = activation(W x + b + U h + d)``. Its one state is its output."""

    _MODE = "rnn_tanh"

    def __init__(
        self,
        num_hidden: int,
        activation: Any = "tanh",
        prefix: str = "rnn_",
        params: RNNParams | None = None,
    ) -> None:
        super().__init__(num_hidden, prefix, params)
        self._activation = activation

    def __call__(self, inputs: Any, states: Any) -> Step:
        prefix = self._next_step()
        i2h, h2h = self._linear_terms(inputs, states[0], prefix)
        output = self._get_activation(i2h + h2h, self._activation, name=f"{prefix}out")
        return output, [output]


class LSTMCell(_DenseCell):
    """A long short-term memory cell, whose forget gate starts with the bias `forget_bias`.

    Its states are its output and its memory.
    """

    _MODE = "lstm"

    def __init__(
        self,
        num_hidden: int,
        prefix: str = "lstm_",
        params: RNNParams | None = None,
        forget_bias: float = 1.0,
    ) -> None:
        super().__init__(num_hidden, prefix, params, LSTMBias(forget_bias))

    def __call__(self, inputs: Any, states: Any) -> Step:
        prefix = self._next_step()
        i2h, h2h = self._linear_terms(inputs, states[0], prefix)
        tanh, sigmoid = (partial(sym.Activation, act_type=kind) for kind in ("tanh", "sigmoid"))
        return lstm_step(sym, i2h + h2h, states[1], prefix, tanh, sigmoid)


class GRUCell(_DenseCell):
    """A gated recurrent unit, whose state is its output. It resets after the linear term."""

    _MODE = "gru"

    def __init__(
        self, num_hidden: int, prefix: str = "gru_", params: RNNParams | None = None
    ) -> None:
        super().__init__(num_hidden, prefix, params)

    def __call__(self, inputs: Any, states: Any) -> Step:
        prefix = self._next_step()
        i2h, h2h = self._linear_terms(inputs, states[0], prefix)
        return gru_step(sym, i2h, h2h, states[0], prefix, partial(sym.Activation, act_type="tanh"))
