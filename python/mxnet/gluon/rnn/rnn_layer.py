"""Recurrent layers, which run a whole sequence through the fused `RNN` operator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import ndarray as nd
from ... import symbol as sym
from ..._kinds import as_legacy, as_numpy, is_numpy
from ..._recurrent import GATE_NAMES, StateInfo, is_merged
from ...ndarray import NDArray
from .._trace import ShapeInferenceError
from ..block import HybridBlock
from ..parameter import Parameter
from ._base import new_state, unknown_batch_size

__all__ = ["GRU", "LSTM", "RNN"]


class _RNNLayer(HybridBlock):
    def __init__(
        self,
        mode: str,
        hidden_size: int,
        num_layers: int,
        layout: str,
        dropout: float,
        bidirectional: bool,
        input_size: int,
        initializers: dict[str, Any],
        dtype: Any,
        projection_size: int | None = None,
        use_sequence_length: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if layout not in ("TNC", "NTC"):
            raise AssertionError(f"layout must be 'TNC' or 'NTC', got {layout!r}")
        self._mode = mode
        self._hidden_size = hidden_size
        self._num_layers = num_layers
        self._layout = layout
        self._dropout = dropout
        self._dir = 2 if bidirectional else 1
        self._input_size = input_size
        self._dtype = dtype
        self._projection_size = projection_size or None
        self._use_sequence_length = use_sequence_length
        self._clipping: dict[str, Any] = {}

        rows, output_size = len(GATE_NAMES[mode]) * hidden_size, projection_size or hidden_size
        for layer in range(num_layers):
            shapes: dict[str, tuple[int, ...]] = {
                "i2h_weight": (rows, self._dir * output_size if layer else input_size),
                "h2h_weight": (rows, output_size),
                "i2h_bias": (rows,),
                "h2h_bias": (rows,),
            }
            if projection_size:
                shapes["h2r_weight"] = (projection_size, hidden_size)
            for side in "lr"[: self._dir]:
                for role, shape in shapes.items():
                    name = f"{side}{layer}_{role}"
                    options = {"shape": shape, "init": initializers[role], "dtype": dtype}
                    setattr(self, name, self.params.get(name, allow_deferred_init=True, **options))
        # The operator wants every matrix before any bias.
        self._packing_order = sorted(self._reg_params, key=lambda name: name.endswith("bias"))

    def __repr__(self) -> str:
        features = (self._reg_params["l0_i2h_weight"].shape or (0, 0))[1]
        parts = [f"{features or None} -> {self._hidden_size}", self._layout]
        if self._num_layers != 1:
            parts.append(f"num_layers={self._num_layers}")
        if self._dropout:
            parts.append(f"dropout={self._dropout}")
        if self._dir == 2:
            parts.append("bidirectional")
        return f"{type(self).__name__}({', '.join(parts)})"

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        # Files hold the paths that the parameters would have in a stack of cells.
        found = {}
        for name, param in self._reg_params.items():
            place, role = name.split("_", 1)
            cell = f"{place[1:]}.{place[0]}_cell" if self._dir == 2 else place[1:]
            found[f"{prefix}{'.' if prefix else ''}_unfused.{cell}.{role}"] = param
        return found

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        self._dtype = dtype

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """Returns the `shape`, `__layout__` and `dtype` of each state."""
        sizes = [self._projection_size or self._hidden_size]
        sizes += [self._hidden_size] if self._mode == "lstm" else []
        passes = self._num_layers * self._dir
        return [
            {"shape": (passes, batch_size, size), "__layout__": "LNC", "dtype": self._dtype}
            for size in sizes
        ]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = nd.zeros, **kwargs: Any
    ) -> list[Any]:
        """Makes the first states, by calling `func` with a name, `state_info` and `kwargs`."""
        infos = enumerate(self.state_info(batch_size))
        return [new_state(func, f"{self.prefix}h0_{i}", info | kwargs) for i, info in infos]

    def __call__(  # type: ignore[override]
        self, inputs: Any, states: Any = None, sequence_length: Any = None, **kwargs: Any
    ) -> Any:
        """Returns the outputs and the last states, or without `states` only the outputs.

        `sequence_length` is for a layer that was made with ``use_sequence_length=True``.
        """
        if (sequence_length is not None) != self._use_sequence_length:
            raise ValueError(
                f"{self.name} has use_sequence_length={self._use_sequence_length}, so it "
                f"{'needs' if self._use_sequence_length else 'takes no'} sequence_length"
            )
        lengths = [] if sequence_length is None else [sequence_length]
        if states is not None:
            states = [states] if is_merged(states) else list(states)
            self._check(inputs, states)
            return super().__call__(inputs, states, *lengths, **kwargs)
        self._check(inputs, None)
        if isinstance(inputs, NDArray):
            batch_size = inputs.shape[self._layout.index("N")]
            states = self.begin_state(batch_size, ctx=inputs.context, dtype=inputs.dtype)
        else:
            states = self.begin_state(unknown_batch_size(), sym.zeros)
        states = as_numpy(states) if is_numpy(inputs) else as_legacy(states)
        return super().__call__(inputs, states, *lengths, **kwargs)[0]

    def _check(self, inputs: Any, states: list[Any] | None) -> None:
        if not isinstance(inputs, NDArray):
            return
        if inputs.ndim != 3:
            raise ShapeInferenceError(
                f"{self.name} takes {self._layout} input, got shape {inputs.shape}"
            )
        features = (self._reg_params["l0_i2h_weight"].shape or (0, 0))[1]
        if features > 0 and features != inputs.shape[2]:
            raise ShapeInferenceError(
                f"{self.name} takes {features} features, got shape {inputs.shape}"
            )
        wanted = [info["shape"] for info in self.state_info(inputs.shape[self._layout.index("N")])]
        if states is not None and (shapes := [state.shape for state in states]) != wanted:
            raise ShapeInferenceError(f"{self.name} takes states of shapes {wanted}, got {shapes}")

    def hybrid_forward(  # type: ignore[override]
        self, F: Any, inputs: Any, states: Any, sequence_length: Any = None, **kwargs: Any
    ) -> Any:
        options = {
            "mode": self._mode,
            "state_size": self._hidden_size,
            "num_layers": self._num_layers,
            "bidirectional": self._dir == 2,
            "p": self._dropout,
            "state_outputs": True,
            "projection_size": self._projection_size,
            "use_sequence_length": self._use_sequence_length,
            **self._clipping,
        }
        parts = [kwargs[name] for name in self._packing_order]
        if self._layout == "NTC":
            inputs = F.swapaxes(inputs, dim1=0, dim2=1)
        if isinstance(inputs, NDArray):
            lengths = [] if sequence_length is None else [sequence_length]
            results = F._internal._RNN_unpacked(inputs, *states, *lengths, *parts, **options)
        else:
            # An exported graph must be one that MXNet runs. A plan undoes the packing again.
            packed = F._internal._rnn_param_concat(*[F.reshape(x, shape=-1) for x in parts], dim=0)
            results = F.RNN(inputs, packed, *states, sequence_length=sequence_length, **options)
        outputs, *states = results
        return F.swapaxes(outputs, dim1=0, dim2=1) if self._layout == "NTC" else outputs, states


def _by_role(i2h_weight: Any, h2h_weight: Any, i2h_bias: Any, h2h_bias: Any) -> dict[str, Any]:
    return {
        "i2h_weight": i2h_weight,
        "h2h_weight": h2h_weight,
        "i2h_bias": i2h_bias,
        "h2h_bias": h2h_bias,
    }


class RNN(_RNNLayer):
    """Stacked layers of `RNNCell`, whose `activation` is 'relu' or 'tanh'.

    ``layer(x, states)`` returns the outputs and the last states; ``layer(x)`` starts from zeros
    and returns only the outputs. `x` and the outputs have the axes of `layout`, 'TNC' or 'NTC'.
    Each state has shape (layers * directions, batch, size). `dropout` applies between layers. An
    `input_size` of 0 leaves the number of features to the first input.
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: str = "relu",
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        if activation not in ("relu", "tanh"):
            raise ValueError(f"activation must be 'relu' or 'tanh', got {activation!r}")
        initializers = _by_role(
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
        )
        shape = hidden_size, num_layers, layout, dropout, bidirectional, input_size
        super().__init__(f"rnn_{activation}", *shape, initializers, dtype, **kwargs)


class LSTM(_RNNLayer):
    """Stacked layers of `LSTMCell`, used as `RNN` is. The states are the output and the memory.

    With `projection_size`, a matrix takes each output to that size. `state_clip_min` and
    `state_clip_max` bound the memory, and with `state_clip_nan` they replace NaN in it too.
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        projection_size: int | None = None,
        h2r_weight_initializer: Any = None,
        state_clip_min: float | None = None,
        state_clip_max: float | None = None,
        state_clip_nan: bool = False,
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        initializers = _by_role(
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
        )
        initializers["h2r_weight"] = h2r_weight_initializer
        shape = hidden_size, num_layers, layout, dropout, bidirectional, input_size
        super().__init__("lstm", *shape, initializers, dtype, projection_size, **kwargs)
        self._clipping = {
            "lstm_state_clip_min": state_clip_min,
            "lstm_state_clip_max": state_clip_max,
            "lstm_state_clip_nan": state_clip_nan,
        }


class GRU(_RNNLayer):
    """Stacked layers of `GRUCell`, used as `RNN` is."""

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        dtype: Any = "float32",
        **kwargs: Any,
    ) -> None:
        initializers = _by_role(
            i2h_weight_initializer,
            h2h_weight_initializer,
            i2h_bias_initializer,
            h2h_bias_initializer,
        )
        shape = hidden_size, num_layers, layout, dropout, bidirectional, input_size
        super().__init__("gru", *shape, initializers, dtype, **kwargs)
