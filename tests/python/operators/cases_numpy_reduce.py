"""The reductions, statistics, searches and products of mx.np."""

from functools import partial

import numpy as np

from operators.harness import Bad, Case, fixed, uniform

REAL = ("float32",)
row = partial(Case, dtypes=REAL)
constant = partial(row, grad=0)
ALONG = {"axis": 1}
SPARSE = [[0, 1.5, 2], [0, 0, -1]]

CASES = [
    row("_np_sum", [(2, 3)], ALONG, lambda x: x.sum(1)),
    row("_np_prod", [(2, 3)], ALONG, lambda x: x.prod(1)),
    row("_np_max", [(2, 3)], ALONG, lambda x: x.max(1)),
    row("_np_min", [(2, 3)], ALONG, lambda x: x.min(1)),
    Bad("_np_max", [(2, 0)], ALONG, "no extreme"),
    constant("_np_all", [SPARSE], {"axis": 0}, lambda x: x.all(0), out_dtype="bool"),
    constant("_np_any", [SPARSE], {"axis": 0}, lambda x: x.any(0), out_dtype="bool"),
    row("_npi_mean", [(2, 3)], ALONG, lambda x: x.mean(1)),
    row("_npi_var", [(2, 3)], ALONG | {"ddof": 1}, lambda x: x.var(1, ddof=1)),
    row("_npi_std", [(2, 3)], ALONG, lambda x: x.std(1)),
    row("_npi_average", [(2, 3), uniform((3,), 1, 2)], ALONG, lambda x, w: np.average(x, 1, w)),
    constant("_npi_argmax", [(2, 3)], ALONG, lambda x: x.argmax(1), out_dtype="int64"),
    constant("_npi_argmin", [(2, 3)], ALONG, lambda x: x.argmin(1), out_dtype="int64"),
    row("_np_trace", [(2, 3, 2)], {"offset": 1}, lambda x: x.trace(1)),
    row("_npi_diff", [(2, 4)], {"n": 2}, lambda x: np.diff(x, 2)),
    row("_npi_ediff1d", [(2, 2)], {"to_end_scalar": 7}, lambda x: np.ediff1d(x, 7)),
    row("_npi_percentile", [(2, 4)], ALONG | {"q_scalar": 40}, lambda x: np.percentile(x, 40, 1)),
    constant("_npx_nonzero", [SPARSE], {}, np.argwhere, out_dtype="int64"),
    constant("_npi_unique", [SPARSE], {}, np.unique),
    row("_npi_bincount", [fixed([2, 0, 2], "int64"), (3,)], {"has_weights": True}, np.bincount),
    constant(
        "_npx_constraint_check",
        [np.array(True)],
        oracle=np.all,
        dtypes=("bool",),
    ),
    Bad("_npx_constraint_check", [np.array([True, False])], {"msg": "no"}, "no", deferred=True),
    row("_np_dot", [(2, 3), (2, 3, 2)], {}, np.dot),
    row("_npi_matmul", [(2, 2, 3), (1, 3, 2)], {}, np.matmul),
    row(
        "_npi_tensordot",
        [(2, 3), (2, 4)],
        {"a_axes_summed": (0,), "b_axes_summed": (0,)},
        lambda a, b: a.T @ b,
    ),
    row("_npi_tensordot_int_axes", [(2, 3), (3, 2)], {"axes": 1}, np.dot),
    row(
        "_npi_einsum",
        [(2, 3), (2, 3, 3)],
        {"subscripts": "bi,bij->jb"},
        partial(np.einsum, "bi,bij->jb"),
    ),
    constant("_integer_batch_dot", [(2, 2, 3), (2, 3, 4)], {}, np.matmul, dtypes=("int64",)),
]
