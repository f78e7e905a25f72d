"""Moving elements between the channels and the image, and along sequences."""

from __future__ import annotations

from ..formulas import option
from ..node import Node, Results, translates
from ..sizes import call
from ..values import view

_HAS_CHANNELS_FIRST = {"DCR": False, "CRD": True}


def _block_size(node: Node) -> int:
    block: int = node.attr("blocksize")
    if block < 1 or node.inputs[0].rank != 4:
        raise ValueError(f"blocksize is {block}; expected at least 1, and a tensor of 4 axes")
    return block


@translates("DepthToSpace")
def depth_to_space(node: Node) -> Results:
    data, block = node.inputs[0], _block_size(node)
    if not option(node, "mode", _HAS_CHANNELS_FIRST, "DCR"):
        return call("depth_to_space", data, block_size=block)
    batch, depth, height, width = data.shape
    channels = depth // block**2
    blocks = view(data, (batch, channels, block, block, height, width))
    blocks = call("transpose", blocks, axes=(0, 1, 4, 2, 5, 3))
    return view(blocks, (batch, channels, height * block, width * block))


@translates("SpaceToDepth")
def space_to_depth(node: Node) -> Results:
    data, block = node.inputs[0], _block_size(node)
    if not option(node, "mode", _HAS_CHANNELS_FIRST, "DCR"):
        return call("space_to_depth", data, block_size=block)
    batch, channels = data.shape[:2]
    height, width = (size // block for size in data.shape[2:])
    blocks = view(data, (batch, channels, height, block, width, block))
    blocks = call("transpose", blocks, axes=(0, 1, 3, 5, 2, 4))
    return view(blocks, (batch, channels * block**2, height, width))


@translates("ReverseSequence")
def reverse_sequence(node: Node) -> Results:
    data, lengths = node.inputs
    axes = node.attr("time_axis"), node.attr("batch_axis")
    if sorted(axes) != [0, 1]:
        raise ValueError(f"time_axis and batch_axis are {axes}; expected 0 and 1, in either order")
    sequences = call("SwapAxis", data, dim1=0, dim2=axes[0])
    sequences = call("SequenceReverse", sequences, lengths, use_sequence_length=True)
    return call("SwapAxis", sequences, dim1=0, dim2=axes[0])
