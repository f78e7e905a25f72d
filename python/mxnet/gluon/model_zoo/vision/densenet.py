"""Densely connected networks (Huang et al., 2017)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import nn
from ..._parameter import Contexts
from ...block import HybridBlock
from ...contrib.nn import Identity
from ._common import (
    CPU,
    ROOT,
    Classifier,
    Folder,
    branches,
    chain,
    check_choice,
    finish,
    large_stem,
    relu,
)

__all__ = ["DenseNet", "densenet121", "densenet161", "densenet169", "densenet201"]

# By depth: the first three arguments of `DenseNet`.
densenet_spec = {
    121: (64, 32, [6, 12, 24, 16]),
    161: (96, 48, [6, 12, 36, 24]),
    169: (64, 32, [6, 12, 32, 32]),
    201: (64, 32, [6, 12, 48, 32]),
}


def _preactivated(channels: int, kernel: int) -> list[HybridBlock]:
    convolution = nn.Conv2D(channels, kernel, padding=kernel // 2, use_bias=False)
    return [nn.BatchNorm(), relu(), convolution]


def _dense_layer(growth: int, bottleneck: int, dropout: float) -> HybridBlock:
    """Appends `growth` channels to its input."""
    new = chain(_preactivated(bottleneck, 1) + _preactivated(growth, 3))
    if dropout:
        new.add(nn.Dropout(dropout))
    return branches([Identity(), new])


class DenseNet(Classifier):
    """A network for 224x224 images, in whose stages each layer sees the output of all before it.

    It starts with `num_init_features` channels. Stage `i` has ``block_config[i]`` layers, which
    each add `growth_rate` channels by way of `bn_size` times as many, and drop the share `dropout`
    of them. Between stages, the channels and the image are halved.
    """

    def __init__(
        self,
        num_init_features: int,
        growth_rate: int,
        block_config: Sequence[int],
        bn_size: int = 4,
        dropout: float = 0,
        classes: int = 1000,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        channels, bottleneck = num_init_features, bn_size * growth_rate
        with self.name_scope():
            self.features = chain(large_stem(channels))
            for stage, count in enumerate(block_config, 1):
                if stage > 1:
                    channels //= 2
                    self.features.add(chain([*_preactivated(channels, 1), nn.AvgPool2D()]))
                layers = (_dense_layer(growth_rate, bottleneck, dropout) for _ in range(count))
                self.features.add(chain(layers, f"stage{stage}_"))
                channels += count * growth_rate
            self.features.add(nn.BatchNorm(), relu(), nn.AvgPool2D(7), nn.Flatten())
            self.output = nn.Dense(classes)


def get_densenet(
    num_layers: int,
    pretrained: bool = False,
    ctx: Contexts = CPU,
    root: Folder = ROOT,
    **kwargs: Any,
) -> DenseNet:
    """Returns `DenseNet` 121, 161, 169 or 201. `get_model` describes the other arguments."""
    check_choice("num_layers", num_layers, densenet_spec)
    net = DenseNet(*densenet_spec[num_layers], **kwargs)
    return finish(net, f"densenet{num_layers}", pretrained, ctx, root)


def densenet121(**kwargs: Any) -> DenseNet:
    """Returns DenseNet-121. See `get_densenet`."""
    return get_densenet(121, **kwargs)


def densenet161(**kwargs: Any) -> DenseNet:
    """Returns DenseNet-161. See `get_densenet`."""
    return get_densenet(161, **kwargs)


def densenet169(**kwargs: Any) -> DenseNet:
    """Returns DenseNet-169. See `get_densenet`."""
    return get_densenet(169, **kwargs)


def densenet201(**kwargs: Any) -> DenseNet:
    """Returns DenseNet-201. See `get_densenet`."""
    return get_densenet(201, **kwargs)
