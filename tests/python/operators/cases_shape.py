"""Operators that rearrange elements: reshapes, transposes, slices, joins, repeats and padding."""

import numpy as np

from operators.harness import ALL, REALS, REFERENCE, Bad, Case, fixed

CUBE = (2, 3, 4)
WIDTHS = ("float32", "float64", "float16", "uint8")  # One dtype of each size.


def moved(op, inputs, params, oracle, dtypes=WIDTHS, **options):
    dtypes = ["float32"] if oracle is REFERENCE else dtypes  # Only there can the two be equal.
    return Case(op, inputs, params, oracle, dtypes=dtypes, tolerance=0, **options)


def reshaped(op, shape, params, result, **options):
    return moved(op, [shape], params, lambda x: x.reshape(result), **options)


def transposed(shape, axes, **options):
    return moved("transpose", [shape], {"axes": axes}, lambda x: x.transpose(axes), **options)


def bounds(*slices):
    return {
        "begin": [s.start for s in slices],
        "end": [s.stop for s in slices],
        "step": [s.step for s in slices],
    }


def assigned(x, key, value):
    x[key] = value
    return x


def slicing(key):
    part = np.empty(CUBE)[key].shape
    with_scalar = {"scalar": 5, **bounds(*key)}
    return [
        moved("slice", [CUBE], bounds(*key), lambda x: x[key]),
        moved("_slice_assign", [CUBE, part], bounds(*key), lambda x, y: assigned(x, key, y)),
        moved("_slice_assign_scalar", [CUBE], with_scalar, lambda x: assigned(x, key, 5)),
    ]


def joined(shapes, dim, **options):
    return moved("Concat", shapes, {"dim": dim}, lambda *xs: np.concatenate(xs, dim), **options)


def stacked(shapes, axis, **options):
    return moved("stack", shapes, {"axis": axis}, lambda *xs: np.stack(xs, axis), **options)


def padded(shape, mode, widths):
    pairs = np.reshape(widths, (-1, 2))
    return moved(
        "Pad", [shape], {"mode": mode, "pad_width": widths}, lambda x: np.pad(x, pairs, mode)
    )


RESHAPES = [
    reshaped("Reshape", CUBE, {"shape": (4, 6)}, (4, 6), dtypes=ALL, infer=[(2, 0, 4)]),
    reshaped("Reshape", CUBE, {"shape": (0, -1)}, (2, 12)),
    reshaped("Reshape", CUBE, {"shape": (-1, 0)}, (8, 3)),
    reshaped("Reshape", CUBE, {"shape": (-1, 0), "reverse": True}, (6, 4)),
    reshaped("Reshape", CUBE, {"shape": (2, -2, 1)}, (2, 3, 4, 1)),
    reshaped("Reshape", CUBE, {"shape": (-3, -2)}, (6, 4)),
    reshaped("Reshape", CUBE, {"shape": (0, 0, -4, -1, 2)}, (2, 3, 2, 2)),
    reshaped("Reshape", CUBE, {"shape": (-2, 1, 4, -4), "reverse": True}, (2, 3, 1, 4)),
    reshaped("Reshape", (0, 4), {"shape": (-1, 2)}, (0, 2), label="empty"),
    moved("Reshape", [CUBE], {"target_shape": (0, 4)}, REFERENCE),
    moved("Reshape", [CUBE], {"target_shape": (7, 0, 2), "keep_highest": True}, REFERENCE),
    Bad("Reshape", [CUBE], {"shape": (5, -1)}, r"\(2, 3, 4\) to \(5, \?\)"),
    Bad("Reshape", [CUBE], {"shape": (2, 3)}, r"\(2, 3, 4\) to \(2, 3\)"),
    Bad("Reshape", [CUBE], {"shape": (-1, -1)}, "more than one size"),
    Bad("Reshape", [CUBE], {"shape": (0, 0, -3)}, "more axes"),
    Bad("Reshape", [CUBE], {"shape": (-4, 2)}, "two sizes"),
    Bad("Reshape", [CUBE], {"shape": (-4, 3, -1, -2)}, "cannot split an axis of size 2"),
    Bad("Reshape", [CUBE], {"shape": (-4, 0, -1, -2)}, "cannot split an axis of size 2"),
    Bad("Reshape", [CUBE], {"shape": (-5,)}, "unknown code -5"),
    moved(
        "reshape_like", [CUBE, fixed(np.ones((6, 4)), "int32")], {}, lambda x, y: x.reshape(6, 4)
    ),
    moved("reshape_like", [(6, 4), (5, 2, 3)], {"lhs_end": 1, "rhs_begin": -2}, REFERENCE),
    Bad("reshape_like", [CUBE, (5,)], {}, r"\(2, 3, 4\) to \(5,\)"),
    Bad("reshape_like", [CUBE, (24,)], {"rhs_end": 2}, "no axes from 0 to 2"),
    reshaped("Flatten", CUBE, {}, (2, 12)),
    reshaped("Flatten", (3,), {}, (3, 1)),
    reshaped("expand_dims", CUBE, {"axis": -1}, (2, 3, 4, 1)),
    reshaped("expand_dims", CUBE, {"axis": 1}, (2, 1, 3, 4)),
    Bad("expand_dims", [CUBE], {"axis": 4}, "axis 4 is out of range"),
    reshaped("squeeze", (1, 3, 1), {}, (3,)),
    reshaped("squeeze", (1, 3, 1), {"axis": -1}, (1, 3), infer=[(1, 3, 0)]),
    moved("squeeze", [(1, 1)], {}, REFERENCE),
    moved("squeeze", [(1, 2)], {"axis": ()}, REFERENCE),
    Bad("squeeze", [CUBE], {"axis": 1}, "its size must be 1"),
]

TRANSPOSES = [
    moved("transpose", [CUBE], {}, np.transpose, ALL),
    transposed(CUBE, (-1, 0, 1)),
    transposed(CUBE, (1, 0, 2)),
    transposed((3, 1, 4), (1, 0, 2)),
    transposed((0, 3), (1, 0)),
    transposed((2, 1, 2, 3, 2, 2, 3, 2), (7, 2, 0, 5, 1, 3, 6, 4)),
    transposed((261, 135), (1, 0), grad=0, label="tiles"),
    transposed((3, 37, 19, 21), (0, 2, 3, 1), grad=0, label="channels-last"),
    transposed((2, 75, 77, 3), (0, 3, 1, 2), grad=0, label="channels-first"),
    Bad("transpose", [CUBE], {"axes": (0, 1)}, "has 3 axes"),
    Bad("transpose", [CUBE], {"axes": (0, 1, -2)}, "axis 1 comes twice"),
    moved("SwapAxis", [CUBE], {"dim1": 0, "dim2": -1}, lambda x: x.swapaxes(0, 2)),
    moved("SwapAxis", [CUBE], {}, lambda x: x),
    Bad("SwapAxis", [CUBE], {"dim2": 3}, "axis 3 is out of range"),
    moved("reverse", [CUBE], {"axis": 1}, lambda x: x[:, ::-1], ALL),
    moved("reverse", [CUBE], {"axis": (0, -1)}, lambda x: x[::-1, :, ::-1]),
    Bad("reverse", [CUBE], {"axis": 3}, "axis 3 is out of range"),
    moved("depth_to_space", [(2, 8, 2, 3)], {"block_size": 2}, REFERENCE),
    moved("space_to_depth", [(2, 2, 3, 6)], {"block_size": 3}, REFERENCE),
    Bad("depth_to_space", [(1, 6, 2, 2)], {"block_size": 2}, "multiple of 4"),
    Bad("space_to_depth", [(1, 1, 2, 3)], {"block_size": 2}, "axis 3 must be a multiple of 2"),
    Bad("space_to_depth", [(1, 1, 2, 2)], {"block_size": 0}, "block_size is 0"),
]

SLICES = [
    *slicing(np.s_[1:,]),
    *slicing(np.s_[:, -2:, 1:3]),
    *slicing(np.s_[::-1, ::2, 3:0:-2]),
    *slicing(np.s_[-9:9, 2:1]),
    *slicing(np.s_[:: 2**62, :: -(2**63)]),
    moved("slice", [CUBE], {"begin": (0, 1), "end": (9, -1)}, REFERENCE),
    Bad("slice", [CUBE], {"begin": (0, 0), "end": (1,)}, "2, 1 and 0 entries"),
    Bad("slice", [CUBE], {"begin": 0, "end": 1, "step": 0}, "must not be 0"),
    Bad("slice", [(3,)], {"begin": (0, 0), "end": (1, 1)}, "cannot slice 2 axes"),
    Bad("_slice_assign", [CUBE, CUBE], {"begin": 0, "end": 1}, r"expected \(1, 3, 4\)"),
    Bad("_slice_assign_scalar", [(3,)], {"begin": (0, 0), "end": (1, 1)}, "cannot slice 2 axes"),
    moved("slice_axis", [CUBE], {"axis": -1, "begin": -3, "end": None}, lambda x: x[..., 1:], ALL),
    moved("slice_axis", [CUBE], {"axis": 1, "begin": 1, "end": 1}, lambda x: x[:, 1:1]),
    Bad("slice_axis", [CUBE], {"axis": 1, "begin": 1, "end": 4}, "from 1 to 4 lies outside"),
    moved("slice_like", [CUBE, (1, 2, 3)], {}, lambda x, y: x[:1, :2, :3]),
    moved("slice_like", [CUBE, fixed(np.ones((9, 2)), "int32")], {"axes": (-2,)}, REFERENCE),
    Bad("slice_like", [CUBE, (2, 4, 4)], {}, "larger on axis 1"),
    Bad("slice_like", [CUBE, (2,)], {}, "`axes` is required"),
    Bad("slice_like", [CUBE, (2,)], {"axes": 2}, "lacks axis 2"),
]

JOINS = [
    joined([CUBE, (2, 1, 4)], 1, dtypes=ALL, infer=[CUBE, (0, 1, 0)]),
    joined([(2, 1), (2, 0), (2, 7)], -1),
    joined([CUBE], 0),
    joined([(1, 2)] * 70, 0, dtypes=REALS, grad=1, label="many"),
    Bad("Concat", [(4, 5), (4, 5), (4, 3)], {"dim": 0}, r"input 2 has shape \(4, 3\).*\(\?, 5\)"),
    Bad("Concat", [(4,), (4,)], {}, "axis 1 is out of range"),
    Bad("Concat", [(2, 2), fixed([[1], [2]], "int32")], {}, "int32; expected float32"),
    stacked([(2, 3)] * 3, 0, dtypes=ALL, infer=[None, (2, 0), (0, 3)]),
    stacked([(2, 3)] * 2, -1),
    stacked([(3,)], 1),
    Bad("stack", [(2, 3), (3, 2)], {}, r"\(3, 2\); expected \(2, 3\)"),
    moved("SliceChannel", [CUBE], {"num_outputs": 3}, lambda x: np.split(x, 3, 1), ALL),
    moved("SliceChannel", [CUBE], {"num_outputs": 2, "axis": -1}, lambda x: np.split(x, 2, 2)),
    moved("SliceChannel", [CUBE], {"num_outputs": 2, "axis": 0, "squeeze_axis": True}, list),
    Bad("SliceChannel", [CUBE], {"num_outputs": 2}, "size 3, which does not split into 2"),
    Bad("SliceChannel", [CUBE], {"num_outputs": 1, "squeeze_axis": True}, "has size 3"),
    Bad("SliceChannel", [CUBE], {"num_outputs": 0}, "into 0 parts"),
    moved("_split_v2", [(2, 5)], {"indices": (0, 1, 1, 4)}, lambda x: np.split(x, [1, 1, 4], 1)),
    moved("_split_v2", [(7, 2)], {"indices": (), "sections": 3, "axis": 0}, REFERENCE),
    moved("_split_v2", [(2, 2)], {"indices": (0, 1), "squeeze_axis": True}, lambda x: list(x.T)),
    Bad("_split_v2", [CUBE], {"indices": (0, 2, 1)}, "rise from 0"),
    Bad("_split_v2", [CUBE], {"indices": (0, 4)}, "axis 1 has size 3"),
]

REPEATS = [
    moved("tile", [(2, 3)], {"reps": (2, 1, 2)}, lambda x: np.tile(x, (2, 1, 2)), ALL),
    moved("tile", [CUBE], {"reps": 2}, lambda x: np.tile(x, 2)),
    moved("tile", [CUBE], {"reps": ()}, lambda x: x),
    moved("tile", [(2,)], {"reps": (0,)}, lambda x: x[:0]),
    Bad("tile", [CUBE], {"reps": (-1,)}, r"reps is \(-1,\)"),
    Bad("tile", [CUBE], {"reps": 2**62}, r"more than 2\^63"),
    moved("repeat", [CUBE], {"repeats": 2}, lambda x: x.repeat(2), ALL),
    moved("repeat", [CUBE], {"repeats": 3, "axis": -2}, lambda x: x.repeat(3, 1)),
    moved("repeat", [CUBE], {"repeats": 0, "axis": 0}, lambda x: x[:0]),
    Bad("repeat", [CUBE], {"repeats": -1}, "repeats is -1"),
]

IMAGES = (2, 2, 3, 4)
PADS = [
    *(
        padded(shape, mode, widths)
        for mode in ("constant", "edge", "reflect")
        for shape, widths in [
            (IMAGES, (0, 0, 0, 0, 2, 1, 3, 3)),
            ((1, 2, 2, 3, 2), (0, 0, 0, 0, 1, 0, 0, 2, 1, 1)),
            ((3, 2), (1, 2, 1, 0)),
        ]
    ),
    padded((1, 2), "edge", (3, 4, 0, 5)),
    padded((0, 2), "constant", (1, 1, 0, 1)),
    moved(
        "Pad",
        [IMAGES],
        {"mode": "constant", "pad_width": (0, 0, 0, 0, -1, 2, 1, -2), "constant_value": 1.5},
        REFERENCE,
    ),
    Bad("Pad", [(3,)], {"mode": "reflect", "pad_width": (3, 0)}, "too short"),
    Bad("Pad", [(0,)], {"mode": "edge", "pad_width": (1, 0)}, "too short"),
    Bad("Pad", [(3,)], {"mode": "edge", "pad_width": (-1, 0)}, "only constant mode"),
    Bad("Pad", [(3,)], {"mode": "constant", "pad_width": (-2, -2)}, "crops more than all"),
    Bad("Pad", [IMAGES], {"mode": "edge", "pad_width": (1, 1)}, "two widths for each axis"),
]

CASES = [*RESHAPES, *TRANSPOSES, *SLICES, *JOINS, *REPEATS, *PADS]
