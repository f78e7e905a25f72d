"""Convolution and its transpose."""

from collections.abc import Sequence
from typing import Any

from ..node import Node, translates
from ..values import Unsupported, Value


def per_axis(node: Node, name: str, default: int) -> list[int]:
    rank = len(node.params.kernel)
    return list(getattr(node.params, name)[:rank]) or [default] * rank


def _is_channels_last(node: Node) -> bool:
    return (getattr(node.params, "layout", None) or "").endswith("C")


def channels_first(node: Node, images: Value) -> Value:
    return images.move_axis(-1, 1) if _is_channels_last(node) else images


def in_layout(node: Node, images: Value, rank: int) -> Value:
    return images.move_axis(1, -1, rank) if _is_channels_last(node) else images


def _window(node: Node, pads: Sequence[int]) -> dict[str, Any]:
    return {
        "kernel_shape": node.params.kernel,
        "strides": per_axis(node, "stride", 1),
        "dilations": per_axis(node, "dilate", 1),
        "pads": [*pads, *pads],
        "group": node.params.num_group,
    }


@translates("Convolution", "Convolution_v1")
def convolution(node: Node, data: Value, weight: Value, bias: Value | None = None) -> Value:
    window = _window(node, per_axis(node, "pad", 0))
    result = channels_first(node, data).op("Conv", channels_first(node, weight), bias, **window)
    return in_layout(node, result, data.rank)


@translates("Deconvolution")
def deconvolution(node: Node, data: Value, weight: Value, bias: Value | None = None) -> Value:
    images = channels_first(node, data)
    pads, extras = per_axis(node, "pad", 0), per_axis(node, "adj", 0)
    if any(node.params.target_shape):
        strides, dilations = per_axis(node, "stride", 1), per_axis(node, "dilate", 1)
        for axis, size in enumerate(images.dims[2:]):
            if size is None:
                raise Unsupported("target_shape needs images of a fixed size")
            reach = (
                (size - 1) * strides[axis] + (node.params.kernel[axis] - 1) * dilations[axis] + 1
            )
            excess = reach - node.params.target_shape[axis]
            pads[axis], extras[axis] = (excess + 1) // 2, excess % 2
    result = images.op(
        "ConvTranspose",
        channels_first(node, weight),
        bias,
        output_padding=extras if any(extras) else None,
        **_window(node, pads),
    )
    return in_layout(node, result, data.rank)
