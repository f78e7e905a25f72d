"""How the windows of a convolution or a pooling lie over an image."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .node import Node
from .sizes import Size, Unsupported, maximum


@dataclass
class WindowAxis:
    size: Size
    kernel: int
    stride: int
    dilation: int
    before: Size = 0
    after: Size = 0

    @property
    def extent(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def is_symmetric(self) -> bool:
        return isinstance(self.before, int) and self.before == self.after

    def share_padding(self, total: Size, auto_pad: str) -> None:
        self.before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        self.after = total - self.before


def per_axis(node: Node, name: str, count: int, default: int, lowest: int) -> list[int]:
    values = list(node.attr(name) or [default] * count)
    if len(values) != count or min(values) < lowest:
        raise ValueError(f"{name} is {values}; expected {count} numbers of at least {lowest}")
    return values


def auto_pad_of(node: Node) -> str:
    auto_pad: str = node.attr("auto_pad") or "NOTSET"
    if auto_pad not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
        raise ValueError(f"auto_pad is {auto_pad!r}")
    return auto_pad


def given_windows(node: Node, sizes: Sequence[Size], kernel: Sequence[Size]) -> list[WindowAxis]:
    """The axes with the padding that `pads` gives."""
    rank = len(sizes)
    taps = [size for size in kernel if isinstance(size, int)]
    if len(taps) != len(kernel):
        raise Unsupported("with a kernel whose size is only known when the model runs")
    if len(taps) != rank or rank == 0 or min(taps) < 1:
        raise ValueError(f"a kernel of shape {tuple(taps)} does not fit images of {rank} axes")
    strides = per_axis(node, "strides", rank, 1, 1)
    dilations = per_axis(node, "dilations", rank, 1, 1)
    pads = per_axis(node, "pads", 2 * rank, 0, 0)
    return [
        WindowAxis(sizes[i], taps[i], strides[i], dilations[i], pads[i], pads[rank + i])
        for i in range(rank)
    ]


def windows(node: Node, sizes: Sequence[Size], kernel: Sequence[Size]) -> list[WindowAxis]:
    """The same, after `auto_pad`."""
    axes = given_windows(node, sizes, kernel)
    auto_pad = auto_pad_of(node)
    for axis in axes:
        if auto_pad == "VALID":
            axis.before = axis.after = 0
        elif auto_pad != "NOTSET":
            # From the start of the last window to the end of the image.
            rest = 1 if axis.stride == 1 else (axis.size - 1) % axis.stride + 1
            axis.share_padding(maximum(axis.extent - rest, 0), auto_pad)
    return axes


def window_params(axes: Sequence[WindowAxis]) -> dict[str, tuple[int, ...]]:
    if len(axes) > 3:
        raise Unsupported(f"on images of {len(axes)} axes")
    return {
        "kernel": tuple(axis.kernel for axis in axes),
        "stride": tuple(axis.stride for axis in axes),
        "dilate": tuple(axis.dilation for axis in axes),
    }
