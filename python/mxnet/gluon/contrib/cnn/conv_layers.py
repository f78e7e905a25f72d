"""Convolutions that learn where to sample their input."""

from __future__ import annotations

import math
from typing import Any, ClassVar

from ...block import HybridBlock
from ...nn._window import Sizes, per_axis
from ...nn.activations import _final_activation
from ...parameter import Parameter, ParameterDict

__all__ = ["DeformableConvolution", "ModulatedDeformableConvolution"]


class _Deformable(HybridBlock):
    _operator: ClassVar[str]
    # How many numbers the inner convolution gives for each tap of the kernel.
    _values_per_tap: ClassVar[int]
    # The two convolutions, in the order of their parameters in MXNet.
    _parts: ClassVar[tuple[str, str]]

    offset_weight: Parameter
    offset_bias: Parameter | None
    deformable_conv_weight: Parameter
    deformable_conv_bias: Parameter | None

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes,
        strides: Sizes,
        padding: Sizes,
        dilation: Sizes,
        groups: int,
        num_deformable_group: int,
        layout: str,
        use_bias: bool,
        in_channels: int,
        activation: str | None,
        weight_initializer: Any,
        bias_initializer: Any,
        offset_weight_initializer: Any,
        offset_bias_initializer: Any,
        offset_use_bias: bool,
        op_name: str,
        adj: Any,
        prefix: str | None,
        params: ParameterDict | None,
    ) -> None:
        super().__init__(prefix, params)
        if (layout, op_name, adj) != ("NCHW", self._operator, None):
            raise ValueError(
                f"{type(self).__name__} needs layout='NCHW', op_name={self._operator!r} and "
                f"adj=None, got {layout!r}, {op_name!r} and {adj!r}"
            )
        kernel = per_axis("kernel_size", kernel_size, 2)
        self._channels = channels
        self._in_channels = in_channels
        self._taps = math.prod(kernel) * num_deformable_group
        offsets = self._values_per_tap * self._taps
        if groups < 1 or any(count % groups for count in (channels, in_channels, offsets)):
            raise ValueError(
                f"groups={groups} must divide channels={channels}, in_channels={in_channels} and "
                f"the {offsets} channels of the offsets"
            )
        window = {
            "kernel": kernel,
            "stride": per_axis("strides", strides, 2),
            "dilate": per_axis("dilation", dilation, 2),
            "pad": per_axis("padding", padding, 2),
            "num_group": groups,
            "layout": layout,
        }
        self._kwargs_offset: dict[str, Any] = window | {
            "num_filter": offsets,
            "no_bias": not offset_use_bias,
        }
        self._kwargs_deformable_conv: dict[str, Any] = window | {
            "num_filter": channels,
            "num_deformable_group": num_deformable_group,
            "no_bias": not use_bias,
        }
        options = {
            "offset": (
                offsets,
                offset_weight_initializer,
                offset_bias_initializer,
                offset_use_bias,
            ),
            "deformable_conv": (channels, weight_initializer, bias_initializer, use_bias),
        }
        for part in self._parts:
            count, weight_init, bias_init, has_bias = options[part]
            self._declare(f"{part}_weight", weight_init, (count, in_channels // groups, *kernel))
            self._declare(f"{part}_bias", bias_init, (count,) if has_bias else None)
        self.act = _final_activation(self, activation)

    def _declare(self, name: str, init: Any, shape: tuple[int, ...] | None) -> None:
        param = shape and self.params.get(name, shape=shape, init=init, allow_deferred_init=True)
        setattr(self, name, param)

    def _sampling(self, F: Any, predicted: Any) -> list[Any]:
        """The operator's inputs between the data and the weight."""
        return [predicted]

    def hybrid_forward(
        self,
        F: Any,
        x: Any,
        offset_weight: Any,
        deformable_conv_weight: Any,
        offset_bias: Any = None,
        deformable_conv_bias: Any = None,
    ) -> Any:
        """Predicts from `x` where to sample it, and convolves the samples."""

        def given(*inputs: Any) -> list[Any]:
            return [one for one in inputs if one is not None]

        predicted = F.Convolution(*given(x, offset_weight, offset_bias), **self._kwargs_offset)
        inputs = given(
            x, *self._sampling(F, predicted), deformable_conv_weight, deformable_conv_bias
        )
        y = getattr(F.contrib, self._operator)(*inputs, name="fwd", **self._kwargs_deformable_conv)
        return y if self.act is None else self.act(y)

    def __repr__(self) -> str:
        options = self._kwargs_deformable_conv
        inputs = (self.deformable_conv_weight.shape or (0, 0))[1] * options["num_group"]
        parts = [
            f"{inputs or None} -> {self._channels}",
            f"kernel_size={options['kernel']}",
            f"stride={options['stride']}",
            any(options["pad"]) and f"padding={options['pad']}",
            max(options["dilate"]) > 1 and f"dilation={options['dilate']}",
            options["num_group"] > 1 and f"groups={options['num_group']}",
            options["no_bias"] and "bias=False",
            self.act,
        ]
        return f"{type(self).__name__}({', '.join(str(part) for part in parts if part)})"


class DeformableConvolution(_Deformable):
    """A `Conv2D` whose taps are moved by offsets, which a second one predicts (Dai et al., 2017).

    The input's channels fall into `num_deformable_group` sets, each with offsets of its own. The
    arguments that start with `offset_` are for the second convolution.
    """

    _operator = "DeformableConvolution"
    _values_per_tap = 2
    _parts = ("offset", "deformable_conv")

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes = (1, 1),
        strides: Sizes = (1, 1),
        padding: Sizes = (0, 0),
        dilation: Sizes = (1, 1),
        groups: int = 1,
        num_deformable_group: int = 1,
        layout: str = "NCHW",
        use_bias: bool = True,
        in_channels: int = 0,
        activation: str | None = None,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        offset_weight_initializer: Any = "zeros",
        offset_bias_initializer: Any = "zeros",
        offset_use_bias: bool = True,
        op_name: str = "DeformableConvolution",
        adj: Any = None,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(
            channels,
            kernel_size,
            strides,
            padding,
            dilation,
            groups,
            num_deformable_group,
            layout,
            use_bias,
            in_channels,
            activation,
            weight_initializer,
            bias_initializer,
            offset_weight_initializer,
            offset_bias_initializer,
            offset_use_bias,
            op_name,
            adj,
            prefix,
            params,
        )

    def _alias(self) -> str:
        return "deformable_conv"


class ModulatedDeformableConvolution(_Deformable):
    """A `DeformableConvolution` that also scales each tap by 0 to 2 (Zhu et al., 2019)."""

    _operator = "ModulatedDeformableConvolution"
    _values_per_tap = 3
    _parts = ("deformable_conv", "offset")

    def __init__(
        self,
        channels: int,
        kernel_size: Sizes = (1, 1),
        strides: Sizes = (1, 1),
        padding: Sizes = (0, 0),
        dilation: Sizes = (1, 1),
        groups: int = 1,
        num_deformable_group: int = 1,
        layout: str = "NCHW",
        use_bias: bool = True,
        in_channels: int = 0,
        activation: str | None = None,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        offset_weight_initializer: Any = "zeros",
        offset_bias_initializer: Any = "zeros",
        offset_use_bias: bool = True,
        op_name: str = "ModulatedDeformableConvolution",
        adj: Any = None,
        prefix: str | None = None,
        params: ParameterDict | None = None,
    ) -> None:
        super().__init__(
            channels,
            kernel_size,
            strides,
            padding,
            dilation,
            groups,
            num_deformable_group,
            layout,
            use_bias,
            in_channels,
            activation,
            weight_initializer,
            bias_initializer,
            offset_weight_initializer,
            offset_bias_initializer,
            offset_use_bias,
            op_name,
            adj,
            prefix,
            params,
        )

    def _alias(self) -> str:
        return "modulated_deformable_conv"

    def _sampling(self, F: Any, predicted: Any) -> list[Any]:
        offsets = F.slice_axis(predicted, axis=1, begin=0, end=2 * self._taps)
        scores = F.slice_axis(predicted, axis=1, begin=2 * self._taps, end=None)
        return [offsets, F.sigmoid(scores) * 2]
