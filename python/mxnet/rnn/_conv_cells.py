"""Cells whose inputs and states are images, and whose linear terms are convolutions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from .. import symbol as sym
from .._recurrent import GATE_NAMES, StateInfo, Step, gru_step, lstm_step, same_padding
from ..symbol import Symbol
from ._base import BaseRNNCell, RNNParams

_leaky_relu: Any = sym.LeakyReLU
_LEAKY = partial(_leaky_relu, act_type="leaky", slope=0.2)


class BaseConvRNNCell(BaseRNNCell):
    """The base of convolutional cells, whose states have `num_hidden` channels.

    `input_shape` is that of one step, with the batch axis. The convolution of the input sets the
    size of the states. That of the state is padded to keep its size, so `h2h_kernel` must be odd.
    """

    def __init__(
        self,
        input_shape: Sequence[int],
        num_hidden: int,
        h2h_kernel: Sequence[int],
        h2h_dilate: Sequence[int],
        i2h_kernel: Sequence[int],
        i2h_stride: Sequence[int],
        i2h_pad: Sequence[int],
        i2h_dilate: Sequence[int],
        i2h_weight_initializer: Any,
        h2h_weight_initializer: Any,
        i2h_bias_initializer: Any,
        h2h_bias_initializer: Any,
        activation: Any,
        prefix: str = "",
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        super().__init__(prefix, params)
        self._num_hidden = num_hidden
        self._activation = activation
        self._conv_layout = conv_layout
        self._i2h = {
            "kernel": i2h_kernel,
            "stride": i2h_stride,
            "pad": i2h_pad,
            "dilate": i2h_dilate,
        }
        h2h_pad = same_padding(h2h_kernel, h2h_dilate)
        self._h2h = {"kernel": h2h_kernel, "pad": h2h_pad, "dilate": h2h_dilate}
        probe = sym.Convolution(
            sym.var("data"), num_filter=num_hidden, layout=conv_layout, **self._i2h
        )
        self._state_shape = (0, *probe.infer_shape_partial(data=tuple(input_shape))[1][0][1:])
        self._iW = self.params.get("i2h_weight", init=i2h_weight_initializer)
        self._hW = self.params.get("h2h_weight", init=h2h_weight_initializer)
        self._iB = self.params.get("i2h_bias", init=i2h_bias_initializer)
        self._hB = self.params.get("h2h_bias", init=h2h_bias_initializer)

    @property
    def state_info(self) -> StateInfo:
        return [{"shape": self._state_shape, "__layout__": self._conv_layout} for _ in range(2)]

    def _conv_forward(self, inputs: Any, states: Any, name: str) -> tuple[Symbol, Symbol]:
        filters = len(self._gate_names) * self._num_hidden
        convolve = partial(sym.Convolution, num_filter=filters, layout=self._conv_layout)
        return (
            convolve(inputs, self._iW, self._iB, name=f"{name}i2h", **self._i2h),
            convolve(states[0], self._hW, self._hB, name=f"{name}h2h", **self._h2h),
        )


class _ConvCell(BaseConvRNNCell):
    _MODE: ClassVar[str]

    @property
    def _gate_names(self) -> Sequence[str]:
        return GATE_NAMES[self._MODE]

    @property
    def state_info(self) -> StateInfo:
        return super().state_info[: 2 if self._MODE == "lstm" else 1]

    def __call__(self, inputs: Any, states: Any) -> Step:
        prefix, axis = self._next_step(), self._conv_layout.index("C")
        i2h, h2h = self._conv_forward(inputs, states, prefix)
        squash = partial(self._get_activation, activation=self._activation)
        if self._MODE == "lstm":
            sigmoid = partial(sym.Activation, act_type="sigmoid")
            return lstm_step(sym, i2h + h2h, states[1], prefix, squash, sigmoid, axis)
        if self._MODE == "gru":
            return gru_step(sym, i2h, h2h, states[0], prefix, squash, axis)
        output = squash(i2h + h2h, name=f"{prefix}out")
        return output, [output]


class ConvRNNCell(_ConvCell):
    """An `RNNCell` that convolves, with `activation` for tanh. See `BaseConvRNNCell`."""

    _MODE = "rnn_tanh"

    def __init__(
        self,
        input_shape: Sequence[int],
        num_hidden: int,
        h2h_kernel: Sequence[int] = (3, 3),
        h2h_dilate: Sequence[int] = (1, 1),
        i2h_kernel: Sequence[int] = (3, 3),
        i2h_stride: Sequence[int] = (1, 1),
        i2h_pad: Sequence[int] = (1, 1),
        i2h_dilate: Sequence[int] = (1, 1),
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        activation: Any = _LEAKY,
        prefix: str = "ConvRNN_",
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        windows = h2h_kernel, h2h_dilate, i2h_kernel, i2h_stride, i2h_pad, i2h_dilate
        weights = i2h_weight_initializer, h2h_weight_initializer
        others = i2h_bias_initializer, h2h_bias_initializer, activation, prefix, params, conv_layout
        super().__init__(input_shape, num_hidden, *windows, *weights, *others)


class ConvLSTMCell(_ConvCell):
    """An `LSTMCell` that convolves, with `activation` for tanh. See `BaseConvRNNCell`."""

    _MODE = "lstm"

    def __init__(
        self,
        input_shape: Sequence[int],
        num_hidden: int,
        h2h_kernel: Sequence[int] = (3, 3),
        h2h_dilate: Sequence[int] = (1, 1),
        i2h_kernel: Sequence[int] = (3, 3),
        i2h_stride: Sequence[int] = (1, 1),
        i2h_pad: Sequence[int] = (1, 1),
        i2h_dilate: Sequence[int] = (1, 1),
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        activation: Any = _LEAKY,
        prefix: str = "ConvLSTM_",
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        windows = h2h_kernel, h2h_dilate, i2h_kernel, i2h_stride, i2h_pad, i2h_dilate
        weights = i2h_weight_initializer, h2h_weight_initializer
        others = i2h_bias_initializer, h2h_bias_initializer, activation, prefix, params, conv_layout
        super().__init__(input_shape, num_hidden, *windows, *weights, *others)


class ConvGRUCell(_ConvCell):
    """A `GRUCell` that convolves, with `activation` for tanh. See `BaseConvRNNCell`."""

    _MODE = "gru"

    def __init__(
        self,
        input_shape: Sequence[int],
        num_hidden: int,
        h2h_kernel: Sequence[int] = (3, 3),
        h2h_dilate: Sequence[int] = (1, 1),
        i2h_kernel: Sequence[int] = (3, 3),
        i2h_stride: Sequence[int] = (1, 1),
        i2h_pad: Sequence[int] = (1, 1),
        i2h_dilate: Sequence[int] = (1, 1),
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        activation: Any = _LEAKY,
        prefix: str = "ConvGRU_",
        params: RNNParams | None = None,
        conv_layout: str = "NCHW",
    ) -> None:
        windows = h2h_kernel, h2h_dilate, i2h_kernel, i2h_stride, i2h_pad, i2h_dilate
        weights = i2h_weight_initializer, h2h_weight_initializer
        others = i2h_bias_initializer, h2h_bias_initializer, activation, prefix, params, conv_layout
        super().__init__(input_shape, num_hidden, *windows, *weights, *others)
