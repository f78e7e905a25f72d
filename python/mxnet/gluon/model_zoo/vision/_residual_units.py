"""The units of residual networks.

Each gives `channels` channels, and shrinks the image by `stride`. With `downsample`, its shortcut
is a 1x1 convolution, as it must be where the shape changes. An `in_channels` of 0 leaves their
number to the first input.
"""

from __future__ import annotations

from typing import Any

from ... import nn
from ...block import HybridBlock
from ._common import chain, relu


def convolution(channels: int, kernel: int, stride: int = 1, in_channels: int = 0) -> nn.Conv2D:
    """A padded convolution without bias."""
    return nn.Conv2D(channels, kernel, stride, kernel // 2, use_bias=False, in_channels=in_channels)


class _Unit(HybridBlock):
    def __init__(
        self,
        channels: int,
        stride: int,
        downsample: bool = False,
        in_channels: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._build_residual(channels, stride, in_channels)
        self.downsample = self._projection(channels, stride, in_channels) if downsample else None

    def _build_residual(self, channels: int, stride: int, in_channels: int) -> None:
        raise NotImplementedError

    def _projection(self, channels: int, stride: int, in_channels: int) -> HybridBlock:
        return convolution(channels, 1, stride, in_channels)


class _UnitV1(_Unit):
    body: nn.HybridSequential
    # The order of the sum is that of an exported graph's arguments.
    _shortcut_first = False

    def _projection(self, channels: int, stride: int, in_channels: int) -> HybridBlock:
        return chain([super()._projection(channels, stride, in_channels), nn.BatchNorm()])

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """Returns ``relu(body(x) + shortcut(x))``."""
        residual = self.body(x)
        shortcut = x if self.downsample is None else self.downsample(x)
        total = shortcut + residual if self._shortcut_first else residual + shortcut
        return F.Activation(total, act_type="relu")


class BasicBlockV1(_UnitV1):
    """Two 3x3 convolutions beside a shortcut, with ReLU after the sum."""

    _shortcut_first = True

    def _build_residual(self, channels: int, stride: int, in_channels: int) -> None:
        self.body = chain([convolution(channels, 3, stride, in_channels), nn.BatchNorm(), relu()])
        self.body.add(convolution(channels, 3, 1, channels), nn.BatchNorm())


class BottleneckV1(_UnitV1):
    """A 3x3 convolution on a quarter of the channels beside a shortcut, with ReLU after the sum."""

    def _build_residual(self, channels: int, stride: int, in_channels: int) -> None:
        narrow = channels // 4
        # BatchNorm cancels the biases of the 1x1 convolutions, but the published weights have them.
        self.body = chain([nn.Conv2D(narrow, 1, stride), nn.BatchNorm(), relu()])
        self.body.add(convolution(narrow, 3, 1, narrow), nn.BatchNorm(), relu())
        self.body.add(nn.Conv2D(channels, 1), nn.BatchNorm())


class BottleneckV1b(_UnitV1):
    """A `BottleneckV1` as PyTorch has it: the 3x3 convolution strides, and none has a bias."""

    def _build_residual(self, channels: int, stride: int, in_channels: int) -> None:
        narrow = channels // 4
        self.body = chain([convolution(narrow, 1, 1, in_channels), nn.BatchNorm(), relu()])
        self.body.add(convolution(narrow, 3, stride, narrow), nn.BatchNorm(), relu())
        self.body.add(convolution(channels, 1, 1, narrow), nn.BatchNorm())


class _UnitV2(_Unit):
    """Its layers are the attributes `bn1`, `conv1`, `bn2`, `conv2` and so on."""

    def _add_steps(self, *convolutions: HybridBlock) -> None:
        self._step_count = len(convolutions)
        for step, layer in enumerate(convolutions, 1):
            setattr(self, f"bn{step}", nn.BatchNorm())
            setattr(self, f"conv{step}", layer)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """Returns the sum of the convolutions' output and the shortcut."""
        shortcut = x
        for step in range(1, self._step_count + 1):
            x = F.Activation(getattr(self, f"bn{step}")(x), act_type="relu")
            if step == 1 and self.downsample is not None:
                shortcut = self.downsample(x)
            x = getattr(self, f"conv{step}")(x)
        return x + shortcut


class BasicBlockV2(_UnitV2):
    """Two 3x3 convolutions beside a shortcut, with BatchNorm and ReLU before each."""

    def _build_residual(self, channels: int, stride: int, in_channels: int) -> None:
        self._add_steps(
            convolution(channels, 3, stride, in_channels), convolution(channels, 3, 1, channels)
        )


class BottleneckV2(_UnitV2):
    """A `BottleneckV1` with BatchNorm and ReLU before each convolution, and none after the sum."""

    def _build_residual(self, channels: int, stride: int, in_channels: int) -> None:
        narrow = channels // 4
        self._add_steps(
            convolution(narrow, 1), convolution(narrow, 3, stride, narrow), convolution(channels, 1)
        )
