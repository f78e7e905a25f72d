"""What the image classifiers share.

Saved weights load by a layer's place among its siblings or by its automatic name, which counts
layers in the order of their creation. So in this package both the nesting and the order are fixed.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, TypeVar

from ....context import cpu
from ... import nn
from ..._parameter import Contexts
from ...block import HybridBlock
from ...contrib.nn import HybridConcurrent
from .. import _hub, model_store

Folder = str | os.PathLike[str]

CPU = cpu()
ROOT = model_store._DEFAULT_ROOT


class Classifier(HybridBlock):
    """Maps a batch of images to `features`, and those to a score for each class with `output`."""

    features: nn.HybridSequential
    output: HybridBlock

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        """Returns the scores before any softmax, one row for each image."""
        return self.output(self.features(x))


Network = TypeVar("Network", bound=Classifier)


def finish(net: Network, name: str, pretrained: object, ctx: Contexts, root: Folder) -> Network:
    """Returns `net`; if `pretrained`, with the weights that were published as `name`."""
    if _hub.names_source(pretrained):
        raise ValueError(
            f"{name} cannot take pretrained={pretrained!r}: only the ResNets of version 1 take "
            "PyTorch's weights. pretrained=True gives MXNet's, and load_parameters reads a file"
        )
    if pretrained:
        net.load_parameters(model_store.get_model_file(name, root), ctx)
    return net


def chain(layers: Iterable[HybridBlock] = (), prefix: str = "") -> nn.HybridSequential:
    """Returns the layers in sequence. Those that a generator creates are named after `prefix`."""
    block = nn.HybridSequential(prefix)
    with block.name_scope():
        block.add(*layers)
    return block


def branches(layers: Iterable[HybridBlock], prefix: str = "") -> HybridConcurrent:
    """Returns the layers side by side, joined along the channels, and named as by `chain`."""
    block = HybridConcurrent(1, prefix)
    with block.name_scope():
        block.add(*layers)
    return block


def relu() -> nn.Activation:
    return nn.Activation("relu")


def large_stem(channels: int) -> list[HybridBlock]:
    """The first layers of ResNet and DenseNet, which shrink an image fourfold."""
    return [
        nn.Conv2D(channels, 7, strides=2, padding=3, use_bias=False),
        nn.BatchNorm(),
        relu(),
        nn.MaxPool2D(3, strides=2, padding=1),
    ]


def check_choice(argument: str, value: object, choices: Iterable[object]) -> None:
    if value not in (known := list(choices)):
        raise UnknownVariantError(f"{argument} must be one of {known}, got {value!r}")


class UnknownVariantError(AssertionError, KeyError):
    """MXNet raises one base or the other, depending on the family of networks."""

    __str__ = AssertionError.__str__
