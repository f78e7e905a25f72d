"""VGG networks (Simonyan and Zisserman, 2015)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ....initializer import Xavier
from ... import nn
from ..._parameter import Contexts
from ...block import HybridBlock
from ._common import CPU, ROOT, Classifier, Folder, chain, check_choice, finish, relu

__all__ = [
    "VGG",
    "get_vgg",
    "vgg11",
    "vgg11_bn",
    "vgg13",
    "vgg13_bn",
    "vgg16",
    "vgg16_bn",
    "vgg19",
    "vgg19_bn",
]

# By depth: the `layers` and the `filters` of `VGG`.
vgg_spec = {
    depth: ([early] * 2 + [late] * 3, [64, 128, 256, 512, 512])
    for depth, early, late in ((11, 1, 2), (13, 2, 2), (16, 2, 3), (19, 2, 4))
}


def _stage(count: int, channels: int, batch_norm: bool) -> Iterator[HybridBlock]:
    for _ in range(count):
        init = Xavier(rnd_type="gaussian", factor_type="out", magnitude=2)
        yield nn.Conv2D(channels, 3, padding=1, weight_initializer=init)
        if batch_norm:
            yield nn.BatchNorm()
        yield relu()
    yield nn.MaxPool2D()


class VGG(Classifier):
    """Stages of 3x3 convolutions that each halve the image, then three dense layers.

    Stage `i` has ``layers[i]`` convolutions of ``filters[i]`` channels.
    """

    def __init__(
        self,
        layers: Sequence[int],
        filters: Sequence[int],
        classes: int = 1000,
        batch_norm: bool = False,
        **kwargs: Any,
    ) -> None:
        if len(layers) != len(filters):
            raise AssertionError(f"layers={layers} and filters={filters} must be of one length")
        super().__init__(**kwargs)
        with self.name_scope():
            self.features = chain()
            for count, channels in zip(layers, filters, strict=True):
                self.features.add(*_stage(count, channels, batch_norm))
            for _ in range(2):
                hidden = nn.Dense(4096, "relu", weight_initializer="normal")
                self.features.add(hidden, nn.Dropout(0.5))
            self.output = nn.Dense(classes, weight_initializer="normal")


def get_vgg(
    num_layers: int,
    pretrained: bool = False,
    ctx: Contexts = CPU,
    root: Folder = ROOT,
    **kwargs: Any,
) -> VGG:
    """Returns the `VGG` of 11, 13, 16 or 19 layers. `get_model` describes the other arguments."""
    check_choice("num_layers", num_layers, vgg_spec)
    layers, filters = vgg_spec[num_layers]
    name = f"vgg{num_layers}_bn" if kwargs.get("batch_norm") else f"vgg{num_layers}"
    return finish(VGG(layers, filters, **kwargs), name, pretrained, ctx, root)


def vgg11(**kwargs: Any) -> VGG:
    """Returns VGG-11. See `get_vgg`."""
    return get_vgg(11, **kwargs)


def vgg11_bn(**kwargs: Any) -> VGG:
    """Returns VGG-11 with BatchNorm after each convolution. See `get_vgg`."""
    return get_vgg(11, **kwargs | {"batch_norm": True})


def vgg13(**kwargs: Any) -> VGG:
    """Returns VGG-13. See `get_vgg`."""
    return get_vgg(13, **kwargs)


def vgg13_bn(**kwargs: Any) -> VGG:
    """Returns VGG-13 with BatchNorm after each convolution. See `get_vgg`."""
    return get_vgg(13, **kwargs | {"batch_norm": True})


def vgg16(**kwargs: Any) -> VGG:
    """Returns VGG-16. See `get_vgg`."""
    return get_vgg(16, **kwargs)


def vgg16_bn(**kwargs: Any) -> VGG:
    """Returns VGG-16 with BatchNorm after each convolution. See `get_vgg`."""
    return get_vgg(16, **kwargs | {"batch_norm": True})


def vgg19(**kwargs: Any) -> VGG:
    """Returns VGG-19. See `get_vgg`."""
    return get_vgg(19, **kwargs)


def vgg19_bn(**kwargs: Any) -> VGG:
    """Returns VGG-19 with BatchNorm after each convolution. See `get_vgg`."""
    return get_vgg(19, **kwargs | {"batch_norm": True})
