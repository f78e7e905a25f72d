"""The operators of mx.np that make and rearrange arrays. numpy_interface/ has many more calls."""

import functools

import numpy as np

from operators import harness
from operators.harness import fixed

Case = functools.partial(harness.Case, dtypes=("float32",), grad=1)
Made = functools.partial(harness.Case, dtypes=("float32",), grad=0)
MATRIX, CUBE, PAIR = [(2, 3)], [(2, 3, 2)], [(2, 3), (2, 3)]


CASES = [
    Made("_npi_zeros", [], {"shape": (2, 3)}, lambda: np.zeros((2, 3))),
    Made("_npi_ones", [], {"shape": (2,)}, lambda: np.ones(2)),
    Made("_npi_full", [], {"shape": (2,), "value": 3}, lambda: np.full(2, 3)),
    Made("_npi_full_like", MATRIX, {"fill_value": 3}, lambda x: np.full_like(x, 3)),
    Made("_npi_arange", [], {"start": 1, "stop": 6, "step": 2}, lambda: np.arange(1, 6, 2)),
    Made("_npi_logspace", [], {"start": 0, "stop": 1, "num": 3}, lambda: np.logspace(0, 1, 3)),
    Made("_npi_eye", [], {"N": 2, "M": 3, "k": 1}, lambda: np.eye(2, 3, 1)),
    Made("_npi_identity", [], {"shape": (2, 2)}, lambda: np.identity(2)),
    Made("_npi_indices", [], {"dimensions": (2, 3)}, lambda: np.indices((2, 3)), out_dtype="int32"),
    Made(
        "_npi_diag_indices_from",
        [(2, 2)],
        {},
        lambda x: np.array(np.diag_indices_from(x)),
        out_dtype="int64",
    ),
    *(
        Made(f"_npi_{window.__name__}", [], {"M": 6}, functools.partial(window, 6))
        for window in (np.hanning, np.hamming, np.blackman)
    ),
    Case("_np_reshape", MATRIX, {"newshape": (3, -1)}, lambda x: x.reshape(3, -1)),
    Case("_np_squeeze", [(1, 3, 1)], {"axis": 0}, lambda x: x[0]),
    *(
        Case(f"_np_{widen.__name__}", [(3,), (2, 3)], {"num_args": 2}, widen)
        for widen in (np.atleast_1d, np.atleast_2d, np.atleast_3d)
    ),
    Case("_np_transpose", CUBE, {"axes": (1, 0, 2)}, lambda x: x.transpose(1, 0, 2)),
    Case("_np_moveaxis", CUBE, {"source": 0, "destination": 2}, lambda x: np.moveaxis(x, 0, 2)),
    Case("_npi_flip", MATRIX, {"axis": 1}, np.fliplr),
    Case("_np_roll", MATRIX, {"shift": 1, "axis": 1}, lambda x: np.roll(x, 1, 1)),
    Case("_npi_rot90", MATRIX, {"k": 1, "axes": (0, 1)}, np.rot90),
    Case("_npi_broadcast_to", [(3,)], {"shape": (2, 3)}, lambda x: np.broadcast_to(x, (2, 3))),
    Case("_np_repeat", MATRIX, {"repeats": 2, "axis": 0}, lambda x: np.repeat(x, 2, 0)),
    Case("_npi_resize", [(3,)], {"new_shape": (2, 4)}, lambda x: np.resize(x, (2, 4))),
    Case("_npi_take", [(3, 2), fixed([2, 0], "int64")], {"mode": "raise"}, lambda x, at: x[at]),
    Case("_np_diag", MATRIX, {"k": 1}, lambda x: np.diag(x, 1)),
    Case("_np_diagflat", [(2, 1)], {}, np.diagflat),
    Case("_np_diagonal", CUBE, {"axis2": 2}, lambda x: np.diagonal(x, 0, 0, 2)),
    Case("_npi_tril", MATRIX, {}, np.tril),
    *(
        Case(f"_npi_{join.__name__}", PAIR, {"num_args": 2}, lambda *xs, join=join: join(xs))
        for join in (np.concatenate, np.stack, np.vstack, np.hstack, np.dstack, np.column_stack)
    ),
    Case("_npi_split", MATRIX, {"indices": (0, 1), "axis": 1}, lambda x: np.split(x, [1], 1)),
    Case("_npi_hsplit", [(4,)], {"indices": (), "sections": 2}, lambda x: np.hsplit(x, 2)),
    Case("_npi_dsplit", CUBE, {"indices": (0, 1), "axis": 2}, lambda x: np.dsplit(x, [1])),
    Case("_npi_delete", MATRIX, {"start": 0, "step": 2}, lambda x: np.delete(x, slice(0, None, 2))),
    Case(
        "_npi_insert_scalar",
        [(2, 3), (3,)],
        {"int_ind": 1, "axis": 0},
        lambda x, new: np.insert(x, 1, new, 0),
    ),
    Case("_npi_insert_slice", [(4,)], {"step": 2, "val": 1}, lambda x: np.insert(x, [0, 2], 1)),
    Case(
        "_npi_insert_tensor",
        [(3,), (2,), fixed([3, 0], "int64")],
        {},
        lambda x, new, at: np.insert(x, at, new),
    ),
    Case(
        "_npi_pad",
        MATRIX,
        {"pad_width": "((1, 0), (2, 1))", "mode": "symmetric"},
        lambda x: np.pad(x, ((1, 0), (2, 1)), "symmetric"),
    ),
]
