"""The operators of np.linalg. `numpy_interface/test_np_linalg.py` has every form of the calls."""

import numpy as np

from operators.cases_linalg import SINGULAR_SECOND, eigen, regular
from operators.harness import REALS, Bad, Case, Input, fixed

SINGLE = ["float32"]


def singular(a):
    u, s, v = np.linalg.svd(a, full_matrices=False)
    signs = np.sign(np.take_along_axis(v, np.abs(v).argmax(-1, keepdims=True), -1))
    return u * signs.mT, s, v * signs


def symmetric_eigen(a):
    rows, values = eigen(a)
    return values, rows.mT


def row(op, inputs, params, oracle, **options):
    return Case(op, inputs, params, oracle, **{"dtypes": SINGLE, "grad": 1, **options})


# Each has real eigenvalues, since its discs of Gershgorin lie apart.
APART = Input(lambda rng, _: rng.uniform(-0.4, 0.4, (2, 3, 3)) + np.diag([1, 3, 5]))
POSITIVE = [[4, 1], [1, 3]]

CASES = [
    Case("_solve", [regular(2, 3, 3), (2, 3, 2)], {}, np.linalg.solve, infer=[None, (2, 3, 2)]),
    Bad("_solve", [SINGULAR_SECOND, (2, 2, 1)], {}, "matrix 1 is singular", deferred=True),
    Case("_svd", [(2, 2, 4)], {}, singular, dtypes=REALS),
    Case("_svd", [(4, 3)], {}, singular, dtypes=REALS),
    Bad("_svd", [[[1, np.nan]]], {}, "matrix 0 has an infinity or a NaN", deferred=True),
    Case("_eig", [APART], {}, np.linalg.eig, dtypes=REALS),
    Bad("_eig", [[[0, 1], [-1, 0]]], {}, "complex eigenvalues", deferred=True),
    row(
        "_npi_norm",
        [(2, 3)],
        {"ord": 3, "axis": (1,), "flag": -1},
        lambda a: np.linalg.norm(a, 3, 1),
    ),
    Bad("_npi_norm", [(2, 3)], {"ord": 3}, "matrices have no norm of order 3"),
    row("_npi_inv", [POSITIVE], {}, np.linalg.inv),
    row("_npi_det", [[POSITIVE]], {}, np.linalg.det),
    row("_npi_slogdet", [[POSITIVE]], {}, lambda a: tuple(np.linalg.slogdet(a))),
    row("_npi_cholesky", [POSITIVE], {}, np.linalg.cholesky, grad=0),
    row("_npi_svd", [(2, 3)], {}, singular),
    row("_npi_eig", [APART], {}, np.linalg.eig),
    row("_npi_eigvals", [APART], {}, np.linalg.eigvals),
    row("_npi_eigh", [(3, 3)], {"UPLO": "L"}, symmetric_eigen, grad=0),
    row("_npi_eigvalsh", [(3, 3)], {"UPLO": "U"}, lambda a: np.linalg.eigvalsh(a, "U"), grad=0),
    row("_npi_solve", [regular(3, 3), (3,)], {}, np.linalg.solve),
    row("_npi_tensorinv", [regular(3, 3)], {"ind": 1}, np.linalg.inv),
    row(
        "_npi_tensorsolve",
        [regular(3, 3), (3,)],
        {"a_axes": (0,)},
        lambda a, b: np.linalg.solve(a.T, b),
    ),
    Bad("_npi_tensorsolve", [(2, 3), (2,)], {}, "as many equations as unknowns"),
    row("_npi_pinv", [(2, 2, 3), fixed([1e-6, 1e-5])], {}, np.linalg.pinv),
    row("_npi_pinv_scalar_rcond", [(3, 2)], {}, np.linalg.pinv, grad=2),
]
