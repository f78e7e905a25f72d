"""Pooling. ONNX rounds the count of windows up by other rules, so that is done with padding."""

import math
from typing import NamedTuple

import numpy as np

from ..node import Node, translates
from ..values import Value
from .convolution import channels_first, in_layout, per_axis
from .elementwise import cube_root

# ONNX Runtime merges a padding of +0 into the pooling after it, even where that changes the result.
_ZERO = -0.0


class Window(NamedTuple):
    kernel: list[int]
    strides: list[int]
    pads: list[int]  # At both ends.
    overhangs: list[int]  # How far past that the last window may reach.

    @classmethod
    def of(cls, node: Node, images: Value) -> "Window":
        kernel, convention = list(node.params.kernel), node.params.pooling_convention
        strides, pads = per_axis(node, "stride", 1), per_axis(node, "pad", 0)
        overhangs = []
        for size, taps, stride, pad in zip(images.dims[2:], kernel, strides, pads, strict=True):
            most = {"valid": 0, "full": stride - 1, "same": taps - 1}[convention]
            unused = 0 if size is None else (size + 2 * pad + most - taps) % stride
            overhangs.append(max(most - unused, 0))
        return cls(kernel, strides, pads, overhangs)

    @property
    def ends(self) -> list[int]:
        return [pad + overhang for pad, overhang in zip(self.pads, self.overhangs, strict=True)]

    @property
    def fits(self) -> bool:
        """Whether every window has a pixel, as runtimes demand."""
        return all(end < taps for end, taps in zip(self.ends, self.kernel, strict=True))

    def without_pads(self) -> "Window":
        return self._replace(pads=[0] * len(self.pads))

    def bare(self) -> "Window":
        return self.without_pads()._replace(overhangs=[0] * len(self.pads))

    def pool(self, op_type: str, images: Value, **attributes: int) -> Value:
        pads = [*self.pads, *self.ends]
        return images.op(
            op_type, kernel_shape=self.kernel, strides=self.strides, pads=pads, **attributes
        )

    def padded(self, images: Value, number: float = _ZERO) -> Value:
        return images.pad([0, 0, *self.pads], [0, 0, *self.ends], number)

    def surrounded(self, images: Value, number: float = _ZERO) -> Value:
        """With the pads, but not the overhangs."""
        return images.pad([0, 0, *self.pads], [0, 0, *self.pads], number)


def _maximum(window: Window, images: Value, rounds_up: bool) -> Value:
    sizes = zip(window.pads, window.strides, window.kernel, strict=True)
    if rounds_up and any(window.overhangs) and all(p + s <= k for p, s, k in sizes):
        # The last window starts inside the image, so the rules agree.
        return window._replace(overhangs=[0] * len(window.pads)).pool(
            "MaxPool", images, ceil_mode=1
        )
    if window.fits:
        return window.pool("MaxPool", images)
    return window.bare().pool("MaxPool", window.padded(images, float(np.finfo(images.dtype).min)))


def _mean_with_zeros(window: Window, images: Value) -> Value:
    if window.fits:
        return window.pool("AveragePool", images, count_include_pad=1)
    return window.bare().pool("AveragePool", window.padded(images))


def _mean(window: Window, images: Value, counts_pads: bool) -> Value:
    if counts_pads and not any(window.overhangs):
        return _mean_with_zeros(window, images)
    if window.fits and not (counts_pads and any(window.pads)):
        return window.pool("AveragePool", images)
    ones = images.builder.filled([1, 1, *images.sizes()[2:]], 1, images.dtype)
    if counts_pads:
        shares = _mean_with_zeros(window.without_pads(), window.surrounded(ones, 1))
    else:
        shares = _mean_with_zeros(window, ones)
    return _mean_with_zeros(window, images) / shares.op("Max", 1 / math.prod(window.kernel))


@translates("Pooling", "Pooling_v1")
def pooling(node: Node, data: Value) -> Value:
    params, images = node.params, channels_first(node, data)
    kind = params.pool_type
    power = params.p_value if kind == "lp" else 1
    powers = images if power == 1 else images.precise().op("Pow", power)
    if params.global_pool and kind in ("max", "avg"):
        result = images.op("GlobalMaxPool" if kind == "max" else "GlobalAveragePool")
    elif params.global_pool:
        result = powers.reduce("Sum", range(2, data.rank))
    else:
        window, is_old = Window.of(node, images), node.op == "Pooling_v1"
        if kind == "max":
            if is_old:
                window, images = window.without_pads(), window.surrounded(images)
            result = _maximum(window, images, params.pooling_convention == "full")
        elif kind != "avg":
            result = _mean_with_zeros(window, powers) * math.prod(window.kernel)
        elif is_old:
            result = _mean_with_zeros(window, images)
        else:
            result = _mean(window, images, params.count_include_pad is not False)
    if power > 1:
        result = result.op("Sqrt") if power == 2 else cube_root(result)
    return in_layout(node, result, data.rank)
