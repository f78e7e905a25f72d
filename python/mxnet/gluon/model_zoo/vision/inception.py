"""Inception v3 (Szegedy et al., 2016)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ... import nn
from ..._parameter import Contexts
from ...block import HybridBlock
from ._common import CPU, ROOT, Classifier, Folder, branches, chain, finish, relu

__all__ = ["Inception3", "inception_v3"]


def _convolution(channels: int, kernel: Any, stride: int = 1, padding: Any = 0) -> HybridBlock:
    convolution = nn.Conv2D(channels, kernel, stride, padding, use_bias=False)
    return chain([convolution, nn.BatchNorm(epsilon=0.001), relu()])


def _same(channels: int, height: int = 1, width: int | None = None) -> HybridBlock:
    """A convolution that keeps the image's size. Its kernel is square unless `width` is given."""
    width = width or height
    return _convolution(channels, (height, width), padding=(height // 2, width // 2))


def _halving(channels: int) -> HybridBlock:
    return _convolution(channels, 3, stride=2)


def _halving_pool() -> HybridBlock:
    return nn.MaxPool2D(3, strides=2)


def _smoothing(channels: int) -> HybridBlock:
    return chain([nn.AvgPool2D(3, strides=1, padding=1), _same(channels)])


# The branches of each kind of module, by the size of the grid that it works on.


def _grid35(pooled_channels: int) -> Iterator[HybridBlock]:
    yield chain([_same(64)])
    yield chain([_same(48), _same(64, 5)])
    yield chain([_same(64), _same(96, 3), _same(96, 3)])
    yield _smoothing(pooled_channels)


def _grid35_to_17() -> Iterator[HybridBlock]:
    yield chain([_halving(384)])
    yield chain([_same(64), _same(96, 3), _halving(96)])
    yield chain([_halving_pool()])


def _grid17(inner: int) -> Iterator[HybridBlock]:
    row, column = (1, 7), (7, 1)
    yield chain([_same(192)])
    for *kernels, last in ((row, column), (column, row, column, row)):
        yield chain([_same(inner), *(_same(inner, *size) for size in kernels), _same(192, *last)])
    yield _smoothing(192)


def _grid17_to_8() -> Iterator[HybridBlock]:
    yield chain([_same(192), _halving(320)])
    yield chain([_same(192), _same(192, 1, 7), _same(192, 7, 1), _halving(192)])
    yield chain([_halving_pool()])


def _grid8() -> Iterator[HybridBlock]:
    def forked(*trunk: HybridBlock) -> HybridBlock:
        tips = (chain([_same(384, *size)]) for size in ((1, 3), (3, 1)))
        return chain([chain(trunk), branches(tips)])

    yield chain([_same(320)])
    yield forked(_same(384))
    yield forked(_same(448), _same(384, 3))
    yield _smoothing(192)


def make_aux(classes: int) -> HybridBlock:
    """Returns the side classifier for the 17x17 grid, which `Inception3` itself leaves out."""
    pool = nn.AvgPool2D(5, strides=3)
    return chain([pool, _same(128), _convolution(768, 5), nn.Flatten(), nn.Dense(classes)])


class Inception3(Classifier):
    """A network for 299x299 images, whose modules apply kernels of several sizes side by side."""

    def __init__(self, classes: int = 1000, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        modules = {
            **{f"A{i}_": _grid35(channels) for i, channels in enumerate((32, 64, 64), 1)},
            "B_": _grid35_to_17(),
            **{f"C{i}_": _grid17(inner) for i, inner in enumerate((128, 160, 160, 192), 1)},
            "D_": _grid17_to_8(),
            "E1_": _grid8(),
            "E2_": _grid8(),
        }
        with self.name_scope():
            self.features = chain(
                [_halving(32), _convolution(32, 3), _same(64, 3), _halving_pool()]
            )
            self.features.add(_same(80), _convolution(192, 3), _halving_pool())
            self.features.add(*(branches(layers, prefix) for prefix, layers in modules.items()))
            self.features.add(nn.AvgPool2D(8), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


def inception_v3(
    pretrained: bool = False, ctx: Contexts = CPU, root: Folder = ROOT, **kwargs: Any
) -> Inception3:
    """Returns an `Inception3`. `get_model` describes the arguments."""
    return finish(Inception3(**kwargs), "inceptionv3", pretrained, ctx, root)
