"""Operators that rearrange elements: reshapes, transposes, slices, joins, repeats and padding."""

import itertools
from collections.abc import Sequence

from ..node import Node, translates
from ..values import END, INT64, Size, Unsupported, Value, product


def split_size(size: Size, first: int, second: int) -> list[Size]:
    """Two factors of `size`, of which one may be given as -1."""
    return [size // second if first < 0 else first, size // first if second < 0 else second]


def _decoded(codes: Sequence[int], sizes: Sequence[Size]) -> list[Size]:
    """The sizes that Reshape's codes describe. One may still be -1."""
    result: list[Size] = []
    old, remaining = iter(sizes), iter(codes)
    for code in remaining:
        if code == 0:
            result.append(next(old))
        elif code == -2:
            result.extend(old)
        elif code == -3:
            result.append(next(old) * next(old))
        elif code == -4:
            result += split_size(next(old), next(remaining), next(remaining))
        else:
            result.append(code)
            next(old, None)
    return result


def completed(target: list[Size], sizes: Sequence[Size]) -> list[Size]:
    """With a number for -1, if each dynamic size is on both sides."""
    if {s for s in target if isinstance(s, Value)} != {s for s in sizes if isinstance(s, Value)}:
        return target
    total = product([size for size in sizes if isinstance(size, int)])
    others = product([size for size in target if isinstance(size, int) and size >= 0])
    return [total // others if size == -1 else size for size in target]


@translates("Reshape")
def reshape(node: Node, data: Value) -> Value:
    params, sizes = node.params, data.sizes()
    if (inferred := node.output.fixed_shape) is not None:
        return data.reshape(*inferred)
    if params.shape:
        order = -1 if params.reverse else 1
        target = _decoded(params.shape[::order], sizes[::order])[::order]
    elif params.target_shape:
        target = [size or -1 for size in params.target_shape]
        target[0] = sizes[0] if params.keep_highest else target[0]
    else:
        target = node.translation.inferred_sizes(node)
    return data.reshape(*completed(target, sizes))


@translates("_view")
def view(node: Node, data: Value) -> Value:
    return data.reshape(*node.params.shape)


@translates("reshape_like")
def reshape_like(node: Node, data: Value, like: Value) -> Value:
    params, sizes = node.params, data.sizes()
    if all(bound is None for bound in vars(params).values()):
        return data.reshape_like(like)
    sizes[params.lhs_begin : params.lhs_end] = like.sizes()[params.rhs_begin : params.rhs_end]
    return data.reshape(*sizes)


@translates("Flatten")
def flatten(node: Node, data: Value) -> Value:
    return data if data.rank == 2 else data.op("Flatten", axis=min(data.rank, 1))


@translates("expand_dims")
def expand_dims(node: Node, data: Value) -> Value:
    return data.unsqueeze(node.params.axis)


@translates("squeeze")
def squeeze(node: Node, data: Value) -> Value:
    axes = node.params.axis
    if axes is None:
        sizes = zip(data.dims, data.traced or data.dims, strict=True)
        if any(size is None and example in (1, None) for size, example in sizes):
            raise Unsupported("without an axis, it would drop a dynamic size that is 1")
        axes = [axis for axis, size in enumerate(data.dims) if size == 1]
    return data.reshape(1) if len(axes) == data.rank > 0 else data.squeeze(*axes)


@translates("transpose")
def transpose(node: Node, data: Value) -> Value:
    order = node.params.axes or range(data.rank)[::-1]
    return data.transpose(*(axis % data.rank for axis in order))


@translates("SwapAxis")
def swap_axes(node: Node, data: Value) -> Value:
    order, first, second = list(range(data.rank)), node.params.dim1, node.params.dim2
    order[first], order[second] = order[second], order[first]
    return data.transpose(*order)


@translates("reverse")
def reverse(node: Node, data: Value) -> Value:
    return data.flip(*node.params.axis)


@translates("depth_to_space", "space_to_depth")
def move_blocks(node: Node, data: Value) -> Value:
    op_type = "DepthToSpace" if node.op == "depth_to_space" else "SpaceToDepth"
    return data.op(op_type, blocksize=node.params.block_size)


@translates("slice")
def slice_axes(node: Node, data: Value) -> Value:
    params, rows = node.params, []
    for axis, (begin, end, step) in enumerate(
        itertools.zip_longest(params.begin, params.end, params.step)
    ):
        step = 1 if step in (None, 0) else step
        first, last = (0, END) if None not in (begin, end) or step > 0 else (-1, -END)
        row = (first if begin is None else begin, last if end is None else end, axis, step)
        if row != (0, END, axis, 1):
            rows.append(row)
    return data.op("Slice", *zip(*rows, strict=True)) if rows else data


@translates("_slice_assign", "_slice_assign_scalar")
def slice_assign(node: Node, data: Value, values: Value | None = None) -> Value:
    builder = node.builder
    places = builder.count(product(data.sizes())).reshape_like(data)
    places = slice_axes(node, places).reshape(-1)
    if values is None:
        values = builder.filled(places.shape_vector(), node.params.scalar, data.dtype)
    return data.reshape(-1).op("ScatterElements", places, values.reshape(-1)).reshape_like(data)


@translates("slice_axis")
def slice_axis(node: Node, data: Value) -> Value:
    params = node.params
    return data.slice(params.axis, params.begin, END if params.end is None else params.end)


@translates("slice_like")
def slice_like(node: Node, data: Value, like: Value) -> Value:
    axes = [axis % data.rank for axis in node.params.axes or range(data.rank)]
    ends = [like.size(axis) for axis in axes]
    if data.array is None or any(isinstance(end, Value) for end in ends):
        return data.op("Slice", [0] * len(axes), ends, axes)
    for axis, end in zip(axes, ends, strict=True):
        data = data.slice(axis, 0, end)  # Detectors cut their anchors out of large constants.
    return data


@translates("Concat", "_rnn_param_concat")
def concat(node: Node, *parts: Value) -> Value:
    return node.builder.concat(parts, node.params.dim)


@translates("stack")
def stack(node: Node, *parts: Value) -> Value:
    axis = node.params.axis
    return node.builder.concat([part.unsqueeze(axis) for part in parts], axis)


@translates("SliceChannel", "_split_v2")
def split(node: Node, data: Value) -> list[Value]:
    params, count = node.params, len(node.outputs)
    size = data.size(params.axis)
    sizes: list[Size]
    if node.op == "SliceChannel":
        sizes = [size // count] * count
    elif params.sections:
        sizes = [(size + (count - 1 - part)) // count for part in range(count)]
    else:
        sizes = [end - begin for begin, end in itertools.pairwise([*params.indices, size])]
    parts = [data]
    if count > 1:
        parts = node.builder.call_many(
            "Split", [data, sizes], [data.dtype] * count, axis=params.axis
        )
    if params.squeeze_axis and data.rank > 1:
        return [part.squeeze(params.axis) for part in parts]
    return parts


@translates("tile")
def tile(node: Node, data: Value) -> Value:
    counts = node.params.reps
    padded = [1] * (data.rank - len(counts)) + list(counts)
    return data.unsqueeze(*range(len(counts) - data.rank)).op("Tile", padded)


@translates("repeat")
def repeat(node: Node, data: Value) -> Value:
    count, axis = node.params.repeats, node.params.axis
    if axis is None:
        return data.reshape(-1, 1).expand([1, count]).reshape(-1)
    if count <= 1:
        return data if count else data.slice(axis, 0, 0)
    axis %= data.rank
    sizes = data.sizes()
    sizes[axis] *= count
    return data.unsqueeze(axis + 1).expand([count] + [1] * (data.rank - axis - 1)).reshape(*sizes)


@translates("Pad")
def pad(node: Node, data: Value) -> Value:
    params = node.params
    widths = params.pad_width
    return data.pad(widths[::2], widths[1::2], params.constant_value or None, params.mode)


@translates("_expand")
def expand(node: Node, data: Value) -> Value:
    return data.expand(node.params.shape)


@translates("broadcast_to")
def broadcast_to(node: Node, data: Value) -> Value:
    return data.expand([1 if size in (0, -1) else size for size in node.params.shape])


def _stretched(data: Value, axes: Sequence[int], sizes: Sequence[Size]) -> Value:
    target: list[Size] = [1] * data.rank
    for axis, size in zip(axes, sizes, strict=True):
        target[axis] = size
    return data.expand(target)


@translates("broadcast_axis")
def broadcast_axis(node: Node, data: Value) -> Value:
    return _stretched(data, node.params.axis, node.params.size)


@translates("broadcast_like")
def broadcast_like(node: Node, data: Value, like: Value) -> Value:
    if node.params.lhs_axes is None:
        return data.op("Expand", like.shape_vector())
    return _stretched(data, node.params.lhs_axes, list(map(like.size, node.params.rhs_axes)))


@translates("shape_array")
def shape_array(node: Node, data: Value) -> Value:
    return data.shape_vector()


@translates("size_array")
def size_array(node: Node, data: Value) -> Value:
    return data.op("Size", gives=INT64).reshape(1)
