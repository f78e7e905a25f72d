"""Blocks that prepare images for a network, usually through `Dataset.transform_first`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from ...block import HybridBlock
from ...nn import HybridSequential, Sequential

__all__ = ["Cast", "Compose", "Normalize", "ToTensor"]


class Compose(Sequential):
    """Applies `transforms` in order. Neighbours that can be hybridized run as one graph."""

    def __init__(self, transforms: Iterable[Any]) -> None:
        super().__init__()
        for hybrid, group in groupby(transforms, lambda step: isinstance(step, HybridBlock)):
            steps = list(group)
            if hybrid and len(steps) > 1:
                fused = HybridSequential()
                fused.add(*steps)
                fused.hybridize()
                steps = [fused]
            self.add(*steps)


class Cast(HybridBlock):
    """Converts an image to `dtype`."""

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__()
        self._dtype = dtype

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.cast(x, dtype=self._dtype)


class ToTensor(HybridBlock):
    """Turns (height, width, channels) in 0 to 255 into float32 (channels, height, width) in 0 to 1.

    A batch of images works too.
    """

    def __init__(self) -> None:
        super().__init__()

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.to_tensor(x)


class Normalize(HybridBlock):
    """Computes ``(x - mean) / std`` for an image from `ToTensor`, or a batch of them.

    `mean` and `std` are each one number, or one for each channel.
    """

    def __init__(
        self, mean: float | Sequence[float] = 0.0, std: float | Sequence[float] = 1.0
    ) -> None:
        super().__init__()
        self._mean = mean
        self._std = std

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.image.normalize(x, mean=self._mean, std=self._std)


def _takes_batches(transform: Any) -> bool:
    """Whether one call on a batch of images is known to equal a call on each of them."""
    # Exact types, since a subclass may do anything; and a hook expects to see every image.
    kind = type(transform)
    if kind not in (Cast, ToTensor, Normalize, Compose, Sequential, HybridSequential):
        return False
    if transform._forward_hooks or transform._forward_pre_hooks:
        return False
    return all(map(_takes_batches, transform._children.values()))
