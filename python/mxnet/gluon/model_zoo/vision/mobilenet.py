"""MobileNet (Howard et al., 2017) and MobileNetV2 (Sandler et al., 2018).

In both, `multiplier` scales the number of channels throughout.
"""

from __future__ import annotations

from typing import Any

from ... import nn
from ..._parameter import Contexts
from ...block import HybridBlock
from ._common import CPU, ROOT, Classifier, Folder, chain, finish, relu

__all__ = [
    "MobileNet",
    "MobileNetV2",
    "get_mobilenet",
    "get_mobilenet_v2",
    "mobilenet0_5",
    "mobilenet0_25",
    "mobilenet0_75",
    "mobilenet1_0",
    "mobilenet_v2_0_5",
    "mobilenet_v2_0_25",
    "mobilenet_v2_0_75",
    "mobilenet_v2_1_0",
]

# Each stage's channels, its number of units, and the stride of its first unit.
_STAGES = ((64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2))
# The same, and the factor by which the units expand their input.
_STAGES_V2 = (
    (16, 1, 1, 1),
    (24, 2, 2, 6),
    (32, 3, 2, 6),
    (64, 4, 2, 6),
    (96, 3, 1, 6),
    (160, 3, 2, 6),
    (320, 1, 1, 6),
)


def _normalized(channels: int, kernel: int, stride: int = 1, groups: int = 1) -> list[HybridBlock]:
    convolution = nn.Conv2D(channels, kernel, stride, kernel // 2, groups=groups, use_bias=False)
    return [convolution, nn.BatchNorm()]


class RELU6(HybridBlock):
    """Clips values to the range from 0 to 6."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """Returns the clipped `x`."""
        return F.clip(x, 0, 6, name="relu6")


class LinearBottleneck(HybridBlock):
    """Expands `in_channels` by the factor `t`, filters each channel, and projects to `channels`."""

    def __init__(self, in_channels: int, channels: int, t: int, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_shortcut = stride == 1 and in_channels == channels
        wide = in_channels * t
        with self.name_scope():
            self.out = nn.HybridSequential()
            self.out.add(*_normalized(wide, 1), RELU6())
            self.out.add(*_normalized(wide, 3, stride, groups=wide), RELU6())
            self.out.add(*_normalized(channels, 1))

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """Returns the projection, with `x` added if the two are of one shape."""
        return F.elemwise_add(self.out(x), x) if self.use_shortcut else self.out(x)


class MobileNet(Classifier):
    """A network whose convolutions each work on either space or channels, but not both."""

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        channels = int(32 * multiplier)
        with self.name_scope():
            self.features = chain([*_normalized(channels, 3, 2), relu()])
            for width, count, first_stride in _STAGES:
                for stride in [first_stride] + [1] * (count - 1):
                    self.features.add(*_normalized(channels, 3, stride, groups=channels), relu())
                    channels = int(width * multiplier)
                    self.features.add(*_normalized(channels, 1), relu())
            self.features.add(nn.GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes)


class MobileNetV2(Classifier):
    """A network of `LinearBottleneck` units."""

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        channels = int(32 * multiplier)
        with self.name_scope():
            self.features = chain(prefix="features_")
            self.output = head = chain(prefix="output_")
        with self.features.name_scope():
            self.features.add(*_normalized(channels, 3, 2), RELU6())
            for width, count, first_stride, expansion in _STAGES_V2:
                for stride in [first_stride] + [1] * (count - 1):
                    in_channels, channels = channels, int(width * multiplier)
                    self.features.add(LinearBottleneck(in_channels, channels, expansion, stride))
            # The paper never narrows the last layer.
            last = _normalized(int(1280 * max(multiplier, 1)), 1)
            self.features.add(*last, RELU6(), nn.GlobalAvgPool2D())
        with head.name_scope():
            head.add(nn.Conv2D(classes, 1, use_bias=False, prefix="pred_"), nn.Flatten())


def get_mobilenet(
    multiplier: float,
    pretrained: bool = False,
    ctx: Contexts = CPU,
    root: Folder = ROOT,
    **kwargs: Any,
) -> MobileNet:
    """Returns a `MobileNet`. `get_model` describes the other arguments."""
    name = f"mobilenet{float(multiplier)}"
    return finish(MobileNet(multiplier, **kwargs), name, pretrained, ctx, root)


def get_mobilenet_v2(
    multiplier: float,
    pretrained: bool = False,
    ctx: Contexts = CPU,
    root: Folder = ROOT,
    **kwargs: Any,
) -> MobileNetV2:
    """Returns a `MobileNetV2`. `get_model` describes the other arguments."""
    name = f"mobilenetv2_{float(multiplier)}"
    return finish(MobileNetV2(multiplier, **kwargs), name, pretrained, ctx, root)


def mobilenet1_0(**kwargs: Any) -> MobileNet:
    """Returns MobileNet with the multiplier 1.0. See `get_mobilenet`."""
    return get_mobilenet(1.0, **kwargs)


def mobilenet_v2_1_0(**kwargs: Any) -> MobileNetV2:
    """Returns MobileNetV2 with the multiplier 1.0. See `get_mobilenet_v2`."""
    return get_mobilenet_v2(1.0, **kwargs)


def mobilenet0_75(**kwargs: Any) -> MobileNet:
    """Returns MobileNet with the multiplier 0.75. See `get_mobilenet`."""
    return get_mobilenet(0.75, **kwargs)


def mobilenet_v2_0_75(**kwargs: Any) -> MobileNetV2:
    """Returns MobileNetV2 with the multiplier 0.75. See `get_mobilenet_v2`."""
    return get_mobilenet_v2(0.75, **kwargs)


def mobilenet0_5(**kwargs: Any) -> MobileNet:
    """Returns MobileNet with the multiplier 0.5. See `get_mobilenet`."""
    return get_mobilenet(0.5, **kwargs)


def mobilenet_v2_0_5(**kwargs: Any) -> MobileNetV2:
    """Returns MobileNetV2 with the multiplier 0.5. See `get_mobilenet_v2`."""
    return get_mobilenet_v2(0.5, **kwargs)


def mobilenet0_25(**kwargs: Any) -> MobileNet:
    """Returns MobileNet with the multiplier 0.25. See `get_mobilenet`."""
    return get_mobilenet(0.25, **kwargs)


def mobilenet_v2_0_25(**kwargs: Any) -> MobileNetV2:
    """Returns MobileNetV2 with the multiplier 0.25. See `get_mobilenet_v2`."""
    return get_mobilenet_v2(0.25, **kwargs)
