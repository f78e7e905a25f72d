"""Convolution layers; pooling layers are offered here too.

Sizes are one number for all spatial axes, or one for each. `groups` splits the channels into
sets that do not mix. An `in_channels` of 0 leaves their number to the first input.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..block import HybridBlock
from ._pooling import (
    AvgPool1D,
    AvgPool2D,
    AvgPool3D,
    GlobalAvgPool1D,
    GlobalAvgPool2D,
    GlobalAvgPool3D,
    GlobalMaxPool1D,
    GlobalMaxPool2D,
    GlobalMaxPool3D,
    MaxPool1D,
    MaxPool2D,
    MaxPool3D,
)
from ._window import Sizes, checked_layout, per_axis
from .activations import _final_activation

__all__ = [
    "AvgPool1D",
    "AvgPool2D",
    "AvgPool3D",
    "Conv1D",
    "Conv1DTranspose",
    "Conv2D",
    "Conv2DTranspose",
    "Conv3D",
    "Conv3DTranspose",
    "GlobalAvgPool1D",
    "GlobalAvgPool2D",
    "GlobalAvgPool3D",
    "GlobalMaxPool1D",
    "GlobalMaxPool2D",
    "GlobalMaxPool3D",
    "MaxPool1D",
    "MaxPool2D",
    "MaxPool3D",
    "ReflectionPad2D",
]


class _Conv(HybridBlock):
    """A convolution over `rank` axes; a transposed one if there is an `output_padding`."""

    def __init__(
        self,
        rank: int,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes,
        padding: Sizes,
        output_padding: Sizes | None,
        dilation: Sizes,
        groups: int,
        layout: str,
        activation: str | None,
        use_bias: bool,
        weight_initializer: Any,
        bias_initializer: Any,
        in_channels: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if groups < 1 or channels % groups or in_channels % groups:
            raise ValueError(
                f"groups={groups} must divide channels={channels} and in_channels={in_channels}"
            )
        self._channels = channels
        self._in_channels = in_channels
        self._kwargs: dict[str, Any] = {
            "kernel": per_axis("kernel_size", kernel_size, rank),
            "stride": per_axis("strides", strides, rank),
            "dilate": per_axis("dilation", dilation, rank),
            "pad": per_axis("padding", padding, rank),
            "num_filter": channels,
            "num_group": groups,
            "no_bias": not use_bias,
            "layout": checked_layout(layout, rank),
        }
        if output_padding is None:
            self._op_name = "Convolution"
            shape = [channels, *self._kwargs["kernel"]]
            shape.insert(layout.index("C"), in_channels // groups)
        else:
            self._op_name = "Deconvolution"
            self.outpad = self._kwargs["adj"] = per_axis("output_padding", output_padding, rank)
            shape = [in_channels, *self._kwargs["kernel"]]
            shape.insert(layout.index("C"), channels // groups)

        self.weight = self.params.get(
            "weight", shape=shape, init=weight_initializer, allow_deferred_init=True
        )
        self.bias = None
        if use_bias:
            self.bias = self.params.get(
                "bias", shape=(channels,), init=bias_initializer, allow_deferred_init=True
            )
        self.act = _final_activation(self, activation)

    def _alias(self) -> str:
        return "conv"

    def hybrid_forward(self, F: Any, x: Any, weight: Any, bias: Any = None) -> Any:
        inputs = (x, weight) if bias is None else (x, weight, bias)
        y = getattr(F, self._op_name)(*inputs, name="fwd", **self._kwargs)
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        options = self._kwargs
        shape, groups = self.weight.shape or (), options["num_group"]
        inputs = shape[0] if "adj" in options else shape[options["layout"].index("C")] * groups
        parts = [
            f"{inputs or None} -> {self._channels}",
            f"kernel_size={options['kernel']}",
            f"stride={options['stride']}",
            any(options["pad"]) and f"padding={options['pad']}",
            max(options["dilate"]) > 1 and f"dilation={options['dilate']}",
            any(options.get("adj", ())) and f"output_padding={options['adj']}",
            groups > 1 and f"groups={groups}",
            self.bias is None and "bias=False",
            self.act,
        ]
        return f"{type(self).__name__}({', '.join(str(part) for part in parts if part)})"


class Conv1D(_Conv):
    """Slides `channels` learned filters over sequences."""

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str = "NCW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = (kernel_size, strides, padding, None, dilation, groups, layout)
        weights = (use_bias, weight_initializer, bias_initializer, in_channels)
        super().__init__(1, channels, *window, activation, *weights, **kwargs)


class Conv2D(_Conv):
    """Slides `channels` learned filters over images."""

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = (1, 1),
        padding: Sizes = (0, 0),
        dilation: Sizes = (1, 1),
        groups: int = 1,
        layout: str = "NCHW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = (kernel_size, strides, padding, None, dilation, groups, layout)
        weights = (use_bias, weight_initializer, bias_initializer, in_channels)
        super().__init__(2, channels, *window, activation, *weights, **kwargs)


class Conv3D(_Conv):
    """Slides `channels` learned filters over volumes."""

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = (1, 1, 1),
        padding: Sizes = (0, 0, 0),
        dilation: Sizes = (1, 1, 1),
        groups: int = 1,
        layout: str = "NCDHW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = (kernel_size, strides, padding, None, dilation, groups, layout)
        weights = (use_bias, weight_initializer, bias_initializer, in_channels)
        super().__init__(3, channels, *window, activation, *weights, **kwargs)


class Conv1DTranspose(_Conv):
    """Spreads each value of sequences over a window; `output_padding` extends the far end."""

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        layout: str = "NCW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = (kernel_size, strides, padding, output_padding, dilation, groups, layout)
        weights = (use_bias, weight_initializer, bias_initializer, in_channels)
        super().__init__(1, channels, *window, activation, *weights, **kwargs)


class Conv2DTranspose(_Conv):
    """Spreads each value of images over a window; `output_padding` extends the far end."""

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = (1, 1),
        padding: Sizes = (0, 0),
        output_padding: Sizes = (0, 0),
        dilation: Sizes = (1, 1),
        groups: int = 1,
        layout: str = "NCHW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = (kernel_size, strides, padding, output_padding, dilation, groups, layout)
        weights = (use_bias, weight_initializer, bias_initializer, in_channels)
        super().__init__(2, channels, *window, activation, *weights, **kwargs)


class Conv3DTranspose(_Conv):
    """Spreads each value of volumes over a window; `output_padding` extends the far end."""

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes = (1, 1, 1),
        padding: Sizes = (0, 0, 0),
        output_padding: Sizes = (0, 0, 0),
        dilation: Sizes = (1, 1, 1),
        groups: int = 1,
        layout: str = "NCDHW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        window = (kernel_size, strides, padding, output_padding, dilation, groups, layout)
        weights = (use_bias, weight_initializer, bias_initializer, in_channels)
        super().__init__(3, channels, *window, activation, *weights, **kwargs)


class ReflectionPad2D(HybridBlock):
    """Pads images with their mirror image.

    `padding` is one width for all four sides, or eight: before and after each axis of NCHW.
    """

    def __init__(self, padding: int | Sequence[int] = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(padding, Sequence):
            padding = (0, 0, 0, 0, padding, padding, padding, padding)
        self._padding = per_axis("padding", padding, 8)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.pad(x, mode="reflect", pad_width=self._padding)
