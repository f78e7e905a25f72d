"""SqueezeNet (Iandola et al., 2016)."""

from __future__ import annotations

from typing import Any

from ... import nn
from ..._parameter import Contexts
from ...block import HybridBlock
from ._common import CPU, ROOT, Classifier, Folder, branches, chain, check_choice, finish, relu

__all__ = ["SqueezeNet", "squeezenet1_0", "squeezenet1_1"]

# The first convolution's channels and kernel size; then, after each pooling, how many channels
# the fire modules squeeze their input to.
_VERSIONS = {
    "1.0": (96, 7, ((16, 16, 32), (32, 48, 48, 64), (64,))),
    "1.1": (64, 3, ((16, 16), (32, 32), (48, 48, 64, 64))),
}


def _fire(squeezed: int) -> HybridBlock:
    def convolution(channels: int, kernel: int) -> HybridBlock:
        return chain([nn.Conv2D(channels, kernel, padding=kernel // 2), relu()])

    squeeze = convolution(squeezed, 1)
    return chain([squeeze, branches(convolution(4 * squeezed, kernel) for kernel in (1, 3))])


class SqueezeNet(Classifier):
    """A small network for 224x224 images. `version` '1.1' pools earlier than '1.0', to do less."""

    def __init__(self, version: str, classes: int = 1000, **kwargs: Any) -> None:
        check_choice("version", version, _VERSIONS)
        super().__init__(**kwargs)
        channels, kernel, stages = _VERSIONS[version]
        with self.name_scope():
            self.features = chain([nn.Conv2D(channels, kernel, strides=2), relu()])
            for stage in stages:
                self.features.add(nn.MaxPool2D(3, strides=2, ceil_mode=True), *map(_fire, stage))
            self.features.add(nn.Dropout(0.5))
            self.output = chain([nn.Conv2D(classes, 1), relu(), nn.AvgPool2D(13), nn.Flatten()])


def get_squeezenet(
    version: str, pretrained: bool = False, ctx: Contexts = CPU, root: Folder = ROOT, **kwargs: Any
) -> SqueezeNet:
    """Returns `SqueezeNet` '1.0' or '1.1'. `get_model` describes the other arguments."""
    return finish(SqueezeNet(version, **kwargs), f"squeezenet{version}", pretrained, ctx, root)


def squeezenet1_0(**kwargs: Any) -> SqueezeNet:
    """Returns SqueezeNet 1.0. See `get_squeezenet`."""
    return get_squeezenet("1.0", **kwargs)


def squeezenet1_1(**kwargs: Any) -> SqueezeNet:
    """Returns SqueezeNet 1.1. See `get_squeezenet`."""
    return get_squeezenet("1.1", **kwargs)
