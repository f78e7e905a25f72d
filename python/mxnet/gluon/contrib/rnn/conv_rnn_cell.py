"""Recurrent cells whose inputs and states are images, and whose linear terms are convolutions.

`input_shape` lacks the batch and time axes. The convolution of the input, by `i2h_kernel`,
`i2h_pad` and `i2h_dilate`, sets the size of the states. That of the state is padded to keep its
size, so `h2h_kernel` must be odd. `activation` is a name or a block, and stands for tanh.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from ...._recurrent import GATE_NAMES, StateInfo, Step, gru_step, lstm_step, same_padding
from ...nn._window import Sizes, checked_layout, per_axis
from ...parameter import ParameterDict
from ...rnn._cells import WeightedCell

__all__ = [
    "Conv1DGRUCell",
    "Conv1DLSTMCell",
    "Conv1DRNNCell",
    "Conv2DGRUCell",
    "Conv2DLSTMCell",
    "Conv2DRNNCell",
    "Conv3DGRUCell",
    "Conv3DLSTMCell",
    "Conv3DRNNCell",
]


class _ConvCell(WeightedCell):
    _MODE: ClassVar[str]

    def _set_up(
        self,
        rank: int,
        input_shape: Sequence[int],
        hidden_channels: int,
        windows: tuple[Sizes, Sizes, Sizes, Sizes, Sizes],
        initializers: tuple[Any, Any, Any, Any],
        layout: str,
        activation: Any,
    ) -> None:
        names = ("i2h_kernel", "h2h_kernel", "i2h_pad", "i2h_dilate", "h2h_dilate")
        i2h_kernel, h2h_kernel, i2h_pad, i2h_dilate, h2h_dilate = (
            per_axis(name, sizes, rank) for name, sizes in zip(names, windows, strict=True)
        )
        h2h_pad = same_padding(h2h_kernel, h2h_dilate)
        self._windows = {
            "i2h": {"kernel": i2h_kernel, "pad": i2h_pad, "dilate": i2h_dilate},
            "h2h": {"kernel": h2h_kernel, "pad": h2h_pad, "dilate": h2h_dilate},
        }
        self._hidden_channels = hidden_channels
        self._conv_layout = checked_layout(layout, rank)
        self._channel_axis = layout.index("C")
        self._activation = activation

        if len(input_shape) != rank + 1:
            raise ValueError(f"input_shape must have the axes {layout[1:]}, got {input_shape}")
        image = list(input_shape)
        self._in_channels = image.pop(self._channel_axis - 1)
        # A size of 0 is not known yet.
        sizes = [
            size and size + 2 * pad - gap * (kernel - 1)
            for size, kernel, pad, gap in zip(image, i2h_kernel, i2h_pad, i2h_dilate, strict=True)
        ]
        if any(size and left < 1 for size, left in zip(image, sizes, strict=True)):
            raise ValueError(f"i2h_kernel {i2h_kernel} does not fit into input_shape {input_shape}")

        def shaped(channels: int, others: Sequence[int]) -> tuple[int, ...]:
            return (channels, *others) if self._channel_axis == 1 else (*others, channels)

        self._state_shape = shaped(hidden_channels, sizes)
        rows = len(GATE_NAMES[self._MODE]) * hidden_channels
        i2h_shape = (rows, *shaped(self._in_channels, i2h_kernel))
        self._add_weights(
            i2h_shape, (rows, *shaped(hidden_channels, h2h_kernel)), *initializers[:2]
        )
        self._add_biases(*initializers[2:])

    def _alias(self) -> str:
        return f"conv_{self._MODE.partition('_')[0]}"

    def __repr__(self) -> str:
        sizes = f"{self._in_channels or None} -> {self._rows}"
        return f"{type(self).__name__}({sizes}, {self._activation}, {self._conv_layout})"

    def state_info(self, batch_size: int = 0) -> StateInfo:
        info = {"shape": (batch_size, *self._state_shape), "__layout__": self._conv_layout}
        return [dict(info) for _ in range(2 if self._MODE == "lstm" else 1)]

    def _convolve(self, F: Any, role: str, *inputs: Any) -> Any:
        options = {"num_filter": self._rows, "layout": self._conv_layout, **self._windows[role]}
        return F.Convolution(*inputs, name=self._step_prefix + role, **options)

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
        prefix, axis = self._step_prefix, self._channel_axis
        i2h = self._convolve(F, "i2h", inputs, i2h_weight, i2h_bias)
        h2h = self._convolve(F, "h2h", states[0], h2h_weight, h2h_bias)
        squash = partial(self._get_activation, F, activation=self._activation)
        if self._MODE == "lstm":
            return lstm_step(F, i2h + h2h, states[1], prefix, squash, F.sigmoid, axis)
        if self._MODE == "gru":
            return gru_step(F, i2h, h2h, states[0], prefix, squash, axis)
        output = squash(i2h + h2h, name=f"{prefix}out")
        return output, [output]


class _Conv1DCell(_ConvCell):
    def __init__(
        self,
        input_shape: Sequence[int],
        hidden_channels: int,
        i2h_kernel: Sizes,
        h2h_kernel: Sizes,
        i2h_pad: Sizes = (0,),
        i2h_dilate: Sizes = (1,),
        h2h_dilate: Sizes = (1,),
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        conv_layout: str = "NCW",
        activation: Any = "tanh",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        windows = i2h_kernel, h2h_kernel, i2h_pad, i2h_dilate, h2h_dilate
        weights = i2h_weight_initializer, h2h_weight_initializer
        initializers = *weights, i2h_bias_initializer, h2h_bias_initializer
        self._set_up(
            1, input_shape, hidden_channels, windows, initializers, conv_layout, activation
        )


class _Conv2DCell(_ConvCell):
    def __init__(
        self,
        input_shape: Sequence[int],
        hidden_channels: int,
        i2h_kernel: Sizes,
        h2h_kernel: Sizes,
        i2h_pad: Sizes = (0, 0),
        i2h_dilate: Sizes = (1, 1),
        h2h_dilate: Sizes = (1, 1),
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        conv_layout: str = "NCHW",
        activation: Any = "tanh",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        windows = i2h_kernel, h2h_kernel, i2h_pad, i2h_dilate, h2h_dilate
        weights = i2h_weight_initializer, h2h_weight_initializer
        initializers = *weights, i2h_bias_initializer, h2h_bias_initializer
        self._set_up(
            2, input_shape, hidden_channels, windows, initializers, conv_layout, activation
        )


class _Conv3DCell(_ConvCell):
    def __init__(
        self,
        input_shape: Sequence[int],
        hidden_channels: int,
        i2h_kernel: Sizes,
        h2h_kernel: Sizes,
        i2h_pad: Sizes = (0, 0, 0),
        i2h_dilate: Sizes = (1, 1, 1),
        h2h_dilate: Sizes = (1, 1, 1),
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        conv_layout: str = "NCDHW",
        activation: Any = "tanh",
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(prefix, params)
        windows = i2h_kernel, h2h_kernel, i2h_pad, i2h_dilate, h2h_dilate
        weights = i2h_weight_initializer, h2h_weight_initializer
        initializers = *weights, i2h_bias_initializer, h2h_bias_initializer
        self._set_up(
            3, input_shape, hidden_channels, windows, initializers, conv_layout, activation
        )


class Conv1DRNNCell(_Conv1DCell):
    """An `RNNCell` that convolves 1-D signals."""

    _MODE = "rnn_tanh"


class Conv2DRNNCell(_Conv2DCell):
    """An `RNNCell` that convolves 2-D images."""

    _MODE = "rnn_tanh"


class Conv3DRNNCell(_Conv3DCell):
    """An `RNNCell` that convolves 3-D volumes."""

    _MODE = "rnn_tanh"


class Conv1DLSTMCell(_Conv1DCell):
    """An `LSTMCell` that convolves 1-D signals."""

    _MODE = "lstm"


class Conv2DLSTMCell(_Conv2DCell):
    """An `LSTMCell` that convolves 2-D images."""

    _MODE = "lstm"


class Conv3DLSTMCell(_Conv3DCell):
    """An `LSTMCell` that convolves 3-D volumes."""

    _MODE = "lstm"


class Conv1DGRUCell(_Conv1DCell):
    """A `GRUCell` that convolves 1-D signals."""

    _MODE = "gru"


class Conv2DGRUCell(_Conv2DCell):
    """A `GRUCell` that convolves 2-D images."""

    _MODE = "gru"


class Conv3DGRUCell(_Conv3DCell):
    """A `GRUCell` that convolves 3-D volumes."""

    _MODE = "gru"
