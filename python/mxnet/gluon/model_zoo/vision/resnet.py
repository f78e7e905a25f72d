"""Residual networks: version 1 (He et al., 2015), and version 2 with pre-activation (2016)."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ... import nn
from ..._parameter import Contexts
from ...block import HybridBlock
from .. import _hub
from . import _pytorch_resnets
from ._common import CPU, ROOT, Classifier, Folder, chain, check_choice, finish, large_stem, relu
from ._residual_units import (
    BasicBlockV1,
    BasicBlockV2,
    BottleneckV1,
    BottleneckV1b,
    BottleneckV2,
    convolution,
)

__all__ = [
    "BasicBlockV1",
    "BasicBlockV2",
    "BottleneckV1",
    "BottleneckV1b",
    "BottleneckV2",
    "ResNetV1",
    "ResNetV2",
    "get_resnet",
    "resnet18_v1",
    "resnet18_v2",
    "resnet34_v1",
    "resnet34_v2",
    "resnet50_v1",
    "resnet50_v2",
    "resnet101_v1",
    "resnet101_v2",
    "resnet152_v1",
    "resnet152_v2",
]

_Unit = Callable[..., HybridBlock]


def _stage(unit: _Unit, count: int, stride: int, before: int, after: int) -> Iterator[HybridBlock]:
    yield unit(after, stride, after != before, in_channels=before, prefix="")
    for _ in range(count - 1):
        yield unit(after, 1, False, in_channels=after, prefix="")


def _trunk(
    unit: _Unit, layers: Sequence[int], channels: Sequence[int], thumbnail: bool
) -> Iterator[HybridBlock]:
    if len(channels) != len(layers) + 1:
        raise AssertionError(f"channels={channels} must be longer by one than layers={layers}")
    yield from [convolution(channels[0], 3)] if thumbnail else large_stem(channels[0])
    for i, count in enumerate(layers):
        units = _stage(unit, count, 2 if i else 1, channels[i], channels[i + 1])
        yield chain(units, f"stage{i + 1}_")


class ResNetV1(Classifier):
    """Stages of the unit `block`, of which each after the first halves the image.

    The first convolution gives ``channels[0]``; then stage `i` has ``layers[i]`` units that give
    ``channels[i + 1]``. With `thumbnail`, for small images, the first convolution keeps their size.
    """

    def __init__(
        self,
        block: _Unit,
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain(_trunk(block, layers, channels, thumbnail))
            self.features.add(nn.GlobalAvgPool2D())
            self.output = nn.Dense(classes, in_units=channels[-1])


class ResNetV2(Classifier):
    """A `ResNetV1` for units that activate their input, which also normalizes the images."""

    def __init__(
        self,
        block: _Unit,
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain([nn.BatchNorm(scale=False, center=False)])
            self.features.add(*_trunk(block, layers, channels, thumbnail))
            self.features.add(nn.BatchNorm(), relu(), nn.GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes, in_units=channels[-1])


# By depth: the kind of unit, `layers` and `channels`.
resnet_spec = {
    18: ("basic_block", [2, 2, 2, 2], [64, 64, 128, 256, 512]),
    34: ("basic_block", [3, 4, 6, 3], [64, 64, 128, 256, 512]),
    50: ("bottle_neck", [3, 4, 6, 3], [64, 256, 512, 1024, 2048]),
    101: ("bottle_neck", [3, 4, 23, 3], [64, 256, 512, 1024, 2048]),
    152: ("bottle_neck", [3, 8, 36, 3], [64, 256, 512, 1024, 2048]),
}
resnet_net_versions: list[Callable[..., Classifier]] = [ResNetV1, ResNetV2]
resnet_block_versions: list[dict[str, _Unit]] = [
    {"basic_block": BasicBlockV1, "bottle_neck": BottleneckV1},
    {"basic_block": BasicBlockV2, "bottle_neck": BottleneckV2},
]


def get_resnet(
    version: int,
    num_layers: int,
    pretrained: Any = False,
    ctx: Contexts = CPU,
    root: Folder = ROOT,
    *,
    stride_in_3x3: bool | None = None,
    **kwargs: Any,
) -> Classifier:
    """Returns the ResNet of `version` 1 or 2 with 18, 34, 50, 101 or 152 layers.

    For version 1, `pretrained` may name weights from timm, torchvision or transformers: as
    'hf:OWNER/NAME[@REVISION]' on the Hugging Face hub, or as a folder or a safetensors file. Their
    bottlenecks are `BottleneckV1b`, which `stride_in_3x3` also gives without those weights.
    `get_model` describes the other arguments.
    """
    check_choice("version", version, (1, 2))
    check_choice("num_layers", num_layers, resnet_spec)
    kind, layers, channels = resnet_spec[num_layers]
    unit = resnet_block_versions[version - 1][kind]
    name = f"resnet{num_layers}_v{version}"
    is_foreign = version == 1 and _hub.names_source(pretrained)
    if unit is BottleneckV1:
        if pretrained and stride_in_3x3 not in (None, is_foreign):
            raise ValueError(
                f"stride_in_3x3={stride_in_3x3} does not suit pretrained={pretrained!r}"
            )
        if is_foreign or stride_in_3x3:
            unit = BottleneckV1b
    elif stride_in_3x3 is not None and not stride_in_3x3:
        raise ValueError(f"{name} always strides in its 3x3 convolutions")
    if not is_foreign:
        net = resnet_net_versions[version - 1](unit, layers, channels, **kwargs)
        return finish(net, name, pretrained, ctx, root)

    if kwargs.get("thumbnail"):
        raise ValueError(f"thumbnail=True does not suit pretrained={pretrained!r}")
    source = _hub.find(pretrained, None if root == ROOT else os.path.expanduser(root))
    arrays = _pytorch_resnets.read(source, num_layers)
    kwargs["classes"] = _pytorch_resnets.count_classes(source, arrays, kwargs.get("classes"))
    net = ResNetV1(unit, layers, channels, **kwargs)
    _pytorch_resnets.fill(net, layers, source, arrays, ctx)
    return net


def resnet18_v1(**kwargs: Any) -> Classifier:
    """Returns ResNet-18, version 1. See `get_resnet`."""
    return get_resnet(1, 18, **kwargs)


def resnet34_v1(**kwargs: Any) -> Classifier:
    """Returns ResNet-34, version 1. See `get_resnet`."""
    return get_resnet(1, 34, **kwargs)


def resnet50_v1(**kwargs: Any) -> Classifier:
    """Returns ResNet-50, version 1. See `get_resnet`."""
    return get_resnet(1, 50, **kwargs)


def resnet101_v1(**kwargs: Any) -> Classifier:
    """Returns ResNet-101, version 1. See `get_resnet`."""
    return get_resnet(1, 101, **kwargs)


def resnet152_v1(**kwargs: Any) -> Classifier:
    """Returns ResNet-152, version 1. See `get_resnet`."""
    return get_resnet(1, 152, **kwargs)


def resnet18_v2(**kwargs: Any) -> Classifier:
    """Returns ResNet-18, version 2. See `get_resnet`."""
    return get_resnet(2, 18, **kwargs)


def resnet34_v2(**kwargs: Any) -> Classifier:
    """Returns ResNet-34, version 2. See `get_resnet`."""
    return get_resnet(2, 34, **kwargs)


def resnet50_v2(**kwargs: Any) -> Classifier:
    """Returns ResNet-50, version 2. See `get_resnet`."""
    return get_resnet(2, 50, **kwargs)


def resnet101_v2(**kwargs: Any) -> Classifier:
    """Returns ResNet-101, version 2. See `get_resnet`."""
    return get_resnet(2, 101, **kwargs)


def resnet152_v2(**kwargs: Any) -> Classifier:
    """Returns ResNet-152, version 2. See `get_resnet`."""
    return get_resnet(2, 152, **kwargs)
