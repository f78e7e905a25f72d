"""Convolutions, their transposes, and folding windows back into images."""

from __future__ import annotations

from typing import Any

from ....symbol import Symbol
from ..formulas import add, along, padded, part
from ..node import Node, Results, translates
from ..sizes import Size, Unsupported, call, maximum
from ..values import Value
from ..windows import WindowAxis, auto_pad_of, given_windows, per_axis, window_params, windows

_NO_PADDING: list[tuple[Size, Size]] = [(0, 0), (0, 0)]


def _kernel(node: Node) -> tuple[Size, ...]:
    return tuple(node.attr("kernel_shape") or node.inputs[1].shape[2:])


def _padded_images(data: Value, axes: list[WindowAxis]) -> tuple[Symbol, tuple[Size, ...]]:
    """The data, and the padding that is left to the operator, which adds it to both ends."""
    if all(axis.is_symmetric for axis in axes):
        return data.symbol, tuple(axis.before for axis in axes)
    widths = [(axis.before, axis.after) for axis in axes]
    return padded(data, _NO_PADDING + widths), (0,) * len(axes)


@translates("Conv")
def convolution(node: Node) -> Results:
    data, weight, *bias = node.inputs
    axes = windows(node, data.shape[2:], _kernel(node))
    images, pad = _padded_images(data, axes)
    return call(
        "Convolution",
        images,
        weight,
        *bias,
        **window_params(axes),
        pad=pad,
        num_filter=weight.shape[0],
        num_group=node.attr("group"),
        no_bias=not bias,
    )


def _transposed_windows(node: Node, extras: list[int]) -> list[WindowAxis]:
    """Their padding is what to crop from the full result, once it is longer by `extras`."""
    axes = given_windows(node, node.inputs[0].shape[2:], _kernel(node))
    auto_pad = auto_pad_of(node)
    # Some exporters list the batch and the channels too.
    wanted = list(node.attr("output_shape") or ())[-len(axes) :]
    if wanted and len(wanted) != len(axes):
        raise ValueError(f"output_shape is {wanted}; expected {len(axes)} sizes")
    for index, axis in enumerate(axes):
        excess: Size = extras[index] + axis.extent - axis.stride
        if wanted:
            excess = excess + axis.size * axis.stride - wanted[index]
        if wanted or auto_pad.startswith("SAME"):
            axis.share_padding(maximum(excess, 0), auto_pad)
            axis.after = excess - axis.before
        elif auto_pad == "VALID":
            axis.before = axis.after = 0
    return axes


@translates("ConvTranspose")
def transposed_convolution(node: Node) -> Results:
    data, weight, *bias = node.inputs
    extras = per_axis(node, "output_padding", data.rank - 2, 0, 0)
    axes = _transposed_windows(node, extras)
    params: dict[str, Any] = {
        **window_params(axes),
        "num_filter": weight.shape[1] * node.attr("group"),
        "num_group": node.attr("group"),
    }
    # What is left at the far end, after cropping as much there as at the near one.
    adj = [axis.before - axis.after + extra for axis, extra in zip(axes, extras, strict=True)]
    if all(
        isinstance(more, int) and 0 <= more < axis.stride
        for axis, more in zip(axes, adj, strict=True)
    ):
        params |= {"pad": tuple(axis.before for axis in axes), "adj": tuple(adj)}
        return call("Deconvolution", data, weight, *bias, no_bias=not bias, **params)
    widths = [(-axis.before, extra - axis.after) for axis, extra in zip(axes, extras, strict=True)]
    result = call("Deconvolution", data, weight, no_bias=True, **params)
    result = padded(result, _NO_PADDING + widths)
    return add(result, along(bias[0], 1, data.rank)) if bias else result


@translates("DeformConv")
def deformable_convolution(node: Node) -> Results:
    data, weight, offsets = node.inputs[:3]
    bias, mask = node.optional(3), node.optional(4)
    if data.rank != 4:
        raise Unsupported(f"on images of {data.rank - 2} axes")
    axes = given_windows(node, data.shape[2:], _kernel(node))
    # Only the modulated operator fades to zero at the edges, as ONNX's does.
    scales = mask or call("ones_like", part(offsets, 1, 0, offsets.shape[1] // 2))
    images, pad = _padded_images(data, axes)
    return call(
        "_contrib_ModulatedDeformableConvolution",
        *(images, offsets, scales, weight, *([bias] if bias else [])),
        **window_params(axes),
        pad=pad,
        num_filter=weight.shape[0],
        num_group=node.attr("group"),
        num_deformable_group=node.attr("offset_group"),
        no_bias=bias is None,
    )


@translates("Col2Im")
def columns_to_images(node: Node) -> Results:
    columns, image, block = node.inputs
    sizes = image.sizes()
    rank = len(sizes)
    pads = per_axis(node, "pads", 2 * rank, 0, 0)
    result = call(
        "col2im",
        columns,
        output_size=tuple(size + pads[i] + pads[rank + i] for i, size in enumerate(sizes)),
        kernel=tuple(block.sizes()),
        stride=tuple(per_axis(node, "strides", rank, 1, 1)),
        dilate=tuple(per_axis(node, "dilations", rank, 1, 1)),
    )
    result = padded(result, _NO_PADDING + [(-pads[i], -pads[rank + i]) for i in range(rank)])
    return Value(result, columns.dtype, (columns.shape[0], None, *sizes))
