"""The cells that have dense weights."""

from __future__ import annotations

from functools import partial
from typing import Any

from ..._recurrent import StateInfo, Step, gru_step, lstm_step
from ..parameter import Parameter, ParameterDict
from ._base import HybridRecurrentCell


class WeightedCell(HybridRecurrentCell):
    """A cell whose gates are a linear term of the input plus one of its first state."""

    def _parameter(self, name: str, shape: tuple[int, ...], init: Any) -> Parameter:
        return self.params.get(name, shape=shape, init=init, allow_deferred_init=True)

    def _add_weights(self, i2h_shape: Any, h2h_shape: Any, i2h_init: Any, h2h_init: Any) -> None:
        self.i2h_weight = self._parameter("i2h_weight", i2h_shape, i2h_init)
        self.h2h_weight = self._parameter("h2h_weight", h2h_shape, h2h_init)
        self._rows: int = i2h_shape[0]

    def _add_biases(self, i2h_init: Any, h2h_init: Any) -> None:
        self.i2h_bias = self._parameter("i2h_bias", (self._rows,), i2h_init)
        self.h2h_bias = self._parameter("h2h_bias", (self._rows,), h2h_init)

    @property
    def _step_prefix(self) -> str:
        return f"t{self._counter}_"

    def _dense(self, F: Any, role: str, x: Any, weight: Any, bias: Any) -> Any:
        name = self._step_prefix + role
        return F.FullyConnected(x, weight, bias, num_hidden=self._rows, name=name)

    def _sizes(self) -> str:
        return f"{(self.i2h_weight.shape or (0, 0))[1] or None} -> {self._rows}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._sizes()})"


def dense_states(batch_size: int, *sizes: int) -> StateInfo:
    return [{"shape": (batch_size, size), "__layout__": "NC"} for size in sizes]


class RNNCell(WeightedCell):
    """An Elman cell: ``h' = activation(W x + b + U h + d)``. Its one state is its output.

    An `input_size` of 0 leaves the number of features to the first input.
    """

    def __init__(
        self,
        hidden_size: int,
        activation: Any = "tanh",
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size, self._input_size = hidden_size, input_size
        self._activation = activation
        shapes = (hidden_size, input_size), (hidden_size, hidden_size)
        self._add_weights(*shapes, i2h_weight_initializer, h2h_weight_initializer)
        self._add_biases(i2h_bias_initializer, h2h_bias_initializer)

    def _alias(self) -> str:
        return "rnn"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._sizes()}, {self._activation})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return dense_states(batch_size, self._hidden_size)

    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Any,
        h2h_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> Step:
        i2h = self._dense(F, "i2h", inputs, i2h_weight, i2h_bias)
        h2h = self._dense(F, "h2h", states[0], h2h_weight, h2h_bias)
        output = self._get_activation(
            F, i2h + h2h, self._activation, name=f"{self._step_prefix}out"
        )
        return output, [output]


class LSTMCell(WeightedCell):
    """A long short-term memory cell. Its states are its output `h` and its memory `c`.

    The weights stack the gates i, f, g and o, and ``c' = f * c + i * g``, ``h' = o * tanh(c')``.
    `activation` stands for tanh there and in g, and `recurrent_activation` for the sigmoid of the
    other gates.
    """

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size, self._input_size = hidden_size, input_size
        self._activation, self._recurrent_activation = activation, recurrent_activation
        shapes = (4 * hidden_size, input_size), (4 * hidden_size, hidden_size)
        self._add_weights(*shapes, i2h_weight_initializer, h2h_weight_initializer)
        self._add_biases(i2h_bias_initializer, h2h_bias_initializer)

    def _alias(self) -> str:
        return "lstm"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return dense_states(batch_size, self._hidden_size, self._hidden_size)

    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Any,
        h2h_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> Step:
        i2h = self._dense(F, "i2h", inputs, i2h_weight, i2h_bias)
        h2h = self._dense(F, "h2h", states[0], h2h_weight, h2h_bias)
        squash = partial(self._get_activation, F, activation=self._activation)
        gate = partial(self._get_activation, F, activation=self._recurrent_activation)
        return lstm_step(F, i2h + h2h, states[1], self._step_prefix, squash, gate)


class GRUCell(WeightedCell):
    """A gated recurrent unit. Its one state is its output.

    The weights stack the gates r, z and n, and ``n = tanh(W x + b + r * (U h + d))``,
    ``h' = (1 - z) * n + z * h``.
    """

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size, self._input_size = hidden_size, input_size
        shapes = (3 * hidden_size, input_size), (3 * hidden_size, hidden_size)
        self._add_weights(*shapes, i2h_weight_initializer, h2h_weight_initializer)
        self._add_biases(i2h_bias_initializer, h2h_bias_initializer)

    def _alias(self) -> str:
        return "gru"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        return dense_states(batch_size, self._hidden_size)

    def hybrid_forward(
        self,
        F: Any,
        inputs: Any,
        states: Any,
        i2h_weight: Any,
        h2h_weight: Any,
        i2h_bias: Any,
        h2h_bias: Any,
    ) -> Step:
        i2h = self._dense(F, "i2h", inputs, i2h_weight, i2h_bias)
        h2h = self._dense(F, "h2h", states[0], h2h_weight, h2h_bias)
        return gru_step(F, i2h, h2h, states[0], self._step_prefix, F.tanh)
