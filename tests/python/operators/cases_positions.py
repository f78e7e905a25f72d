"""Diagonals, coordinates, and updates of rows."""

import numpy as np

from operators.harness import ALL, NUMBERS, REFERENCE, Bad, Case, fixed


def replaced(whole, key, values):
    whole[key] = values
    return whole


def diagonal(shape, k=0, axis1=0, axis2=1):
    params = {"k": k, "axis1": axis1, "axis2": axis2}
    return Case("diag", [shape], params, lambda x: x.diagonal(k, axis1, axis2), dtypes=ALL)


CASES = [
    Case("diag", [(3,)], {}, np.diag, dtypes=ALL),
    Case("diag", [(3,)], {"k": -2}, lambda x: np.diag(x, -2)),
    diagonal((3, 5), 1),
    diagonal((5, 3), -3),
    diagonal((2, 3, 4, 5), 1, -1, 1),
    Case("diag", [(2, 3)], {"k": 7}, lambda x: x.diagonal(7), grad=0),
    Bad("diag", [(2, 3)], {"axis2": 0}, "twice"),
    Bad("diag", [(2, 3)], {"axis2": 2}, "axis 2 is out of range"),
    Case("_embed_diag", [(2,)], {"k": 1, "shape": (2, 3)}, lambda x: np.diag(x, 1)[:2]),
    Case(
        "ravel_multi_index",
        [[[1, 2, 0], [3, 0, 1]]],
        {"shape": (3, 4)},
        lambda x: np.ravel_multi_index(x.astype(int), (3, 4)),
        dtypes=NUMBERS,
        grad=0,
        infer=[(0, 3)],
    ),
    Case("ravel_multi_index", [[[7], [1]]], {"shape": (-1, 4)}, REFERENCE, grad=0),
    Bad("ravel_multi_index", [(3, 2)], {"shape": (3, 4)}, r"\(3, 2\); expected \(2, 2\)"),
    Case(
        "unravel_index",
        [[[23, 0], [7, 12]]],
        {"shape": (2, 3, 4)},
        lambda x: np.array(np.unravel_index(x.astype(int), (2, 3, 4))),
        dtypes=NUMBERS,
        grad=0,
    ),
    Case("unravel_index", [[13, 2]], {"shape": (-1, 4)}, REFERENCE, grad=0),
    Case(
        "unravel_index",
        [fixed([2**60 + 1], "int64")],
        {"shape": (-1, 2)},
        lambda x: np.array([[2**59], [1]]),
        dtypes=["int64"],
    ),
    Bad("unravel_index", [(3,)], {"shape": (2, 0)}, r"the shape is \(2, 0\)"),
    Case(
        "_contrib_index_array",
        [(2, 3)],
        {},
        lambda x: np.indices(x.shape).transpose(1, 2, 0),
        out_dtype="int64",
        grad=0,
    ),
    Case(
        "_contrib_index_array",
        [(2, 3, 4)],
        {"axes": (-1, 0)},
        lambda x: np.moveaxis(np.indices(x.shape)[[2, 0]], 0, -1),
        out_dtype="int64",
        grad=0,
    ),
    Bad("_contrib_index_array", [(2,)], {"axes": 1}, "axis 1 is out of range"),
    Case(
        "_contrib_index_copy",
        [(4, 3), fixed([-1, 1]), (2, 3)],
        {},
        lambda old, rows, new: replaced(old, rows.astype(int), new),
        dtypes=ALL,
        infer=[(4, 3), (2,), None],
    ),
    Bad("_contrib_index_copy", [(4, 3), (2,), (2, 2)], {}, r"\(2, 2\); expected \(2, 3\)"),
    Case(
        "fill_element_0index",
        [(3, 4), (3,), fixed([3, 0, 1])],
        {},
        lambda x, new, columns: replaced(x, (range(3), columns.astype(int)), new),
        dtypes=ALL,
        infer=[(3, 4), None, None],
    ),
    Case("_onehot_encode", [fixed([1, 7]), (2, 3)], {}, REFERENCE, dtypes=["float32"], grad=0),
    Bad("_onehot_encode", [(3,), (2, 3)], {}, r"\(3,\); expected \(2,\)"),
]
