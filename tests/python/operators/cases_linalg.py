"""Linear algebra. `test_linalg.py` has the derivatives that hold only for symmetric matrices."""

import itertools

import numpy as np

from operators.harness import ALL, FLOATS, REALS, REFERENCE, Bad, Case, Input

FLAGS = (False, True)


def regular(*shape):
    """Square matrices that are far from singular, as are their triangles."""
    return Input(lambda rng, _: rng.uniform(-1, 1, shape) + np.diag(4 + 2 * np.arange(shape[-1])))


def triangular(op, transpose, rightside, lower):
    def oracle(a, b):
        a = np.tril(a) if lower else np.triu(a)
        a = a.mT if transpose else a
        a = np.linalg.inv(a) if op == "linalg_trsm" else a
        return 1.5 * (b @ a if rightside else a @ b)

    params = {"transpose": transpose, "rightside": rightside, "lower": lower, "alpha": 1.5}
    b = (2, 4, 3) if rightside else (2, 3, 4)
    dtypes = FLOATS if lower and not transpose else REALS
    return Case(op, [regular(2, 3, 3), b], params, oracle, dtypes=dtypes, infer=[None, b])


def eigen(a):
    values, columns = np.linalg.eigh(a)
    rows = columns.mT
    largest = np.take_along_axis(rows, np.abs(rows).argmax(-1, keepdims=True), -1)
    return rows * np.sign(largest), values


def lq(a):
    q, r = np.linalg.qr(a.mT)
    return q.mT, r.mT


def khatri_rao(a, b, c):
    return np.einsum("ic,jc,kc->ijkc", a, b, c).reshape(-1, a.shape[1])


SINGULAR_SECOND = [[[1, 0], [0, 1]], [[1, 2], [2, 4]]]
TRIANGLES = [{}, {"lower": False}, {"offset": 1}, {"offset": -1, "lower": False}]

CASES = [
    Case("linalg_gemm2", [(2, 3), (3, 4)], {}, np.matmul),
    Case(
        "linalg_gemm2",
        [(2, 1, 3, 5), (2, 1, 4, 3)],
        {"transpose_a": True, "transpose_b": True, "alpha": -2},
        lambda a, b: -2 * a.mT @ b.mT,
        infer=[(2, 0, 3, 5), (0, 1, 4, 0)],
    ),
    Case("linalg_gemm2", [(2, 5, 6, 3), (3, 5, 6, 4)], {"axis": 0}, REFERENCE, dtypes=REALS),
    Case("linalg_gemm2", [(2, 0), (0, 4)], {}, np.matmul, grad=0),
    Case(
        "linalg_gemm",
        [(2, 3, 4), (2, 5, 4), (2, 3, 5)],
        {"transpose_b": True, "alpha": 0.5, "beta": 3},
        lambda a, b, c: 0.5 * a @ b.mT + 3 * c,
        infer=[(2, 3, 4), None, (2, 3, 5)],
    ),
    Case(
        "linalg_gemm",
        [(1, 2), (2, 1), [[np.nan]]],
        {"beta": 0},
        lambda a, b, c: a @ b,
        grad=lambda head, a, b, c: (head @ b.T, a.T @ head, np.zeros((1, 1))),
    ),
    Bad("linalg_gemm2", [(2, 3), (4, 5)], {}, r"\(4, 5\); expected \(3, 5\)"),
    Bad("linalg_gemm2", [(2, 2, 3), (1, 3, 5)], {}, r"\(1, 3, 5\); expected \(2, 3, 5\)"),
    Bad("linalg_gemm2", [(2, 2, 3), (3, 5)], {}, "expected 3 axes"),
    Bad("linalg_gemm2", [(2,), (2,)], {}, "2 or more axes"),
    Bad("linalg_gemm2", [(2, 2), (2, 2)], {"axis": -1}, "cannot hold the rows"),
    Bad("linalg_gemm2", [(2, 2), (2, 2)], {}, "floating-point", dtype="int32"),
    Bad("linalg_gemm", [(2, 2), (2, 2), (1, 2)], {}, r"\(1, 2\); expected \(2, 2\)"),
    Case("linalg_syrk", [(2, 3, 4)], {"alpha": 2}, lambda a: 2 * a @ a.mT),
    Case("linalg_syrk", [(3, 4)], {"transpose": True}, lambda a: a.mT @ a),
    *itertools.starmap(
        triangular, itertools.product(("linalg_trmm", "linalg_trsm"), FLAGS, FLAGS, FLAGS)
    ),
    Bad("linalg_trmm", [(2, 2), (2, 3)], {"rightside": True}, r"\(2, 3\); expected \(2, 2\)"),
    Bad("linalg_trsm", [(2, 3), (2, 3)], {}, "square"),
    Bad("linalg_trsm", [[[1, 0], [1, 0]], (2, 3)], {}, "singular: element 1", deferred=True),
    Case("khatri_rao", [(2, 3), (4, 3), (2, 3)], {}, khatri_rao),
    Case("khatri_rao", [(2, 3)], {}, lambda a: a),
    Bad("khatri_rao", [(2, 3), (2, 4)], {}, r"\(2, 4\); expected"),
    Case("linalg_potrf", [regular(2, 4, 4)], {}, np.linalg.cholesky, grad=REFERENCE),
    Case(
        "linalg_potrf",
        [regular(4, 4)],
        {"lower": False},
        lambda a: np.linalg.cholesky(a.T).T,
        grad=REFERENCE,
    ),
    Case("linalg_potrf", [(2, 0, 0)], {}, lambda a: a, grad=0),
    Bad("linalg_potrf", [SINGULAR_SECOND], {}, "matrix 1 is not positive definite", deferred=True),
    Bad("linalg_potrf", [(2, 3)], {}, r"\(2, 3\); expected square"),
    Case(
        "linalg_potri", [regular(2, 3, 3)], {}, lambda a: np.linalg.inv(np.tril(a) @ np.tril(a).mT)
    ),
    Case(
        "linalg_potri",
        [regular(3, 3)],
        {"lower": False},
        lambda a: np.linalg.inv(np.triu(a).T @ np.triu(a)),
    ),
    Bad("linalg_potri", [[[0]]], {}, "singular", deferred=True),
    Case("linalg_inverse", [regular(2, 3, 4, 4)], {}, np.linalg.inv),
    Case("linalg_inverse", [[[0, 1], [2, 0]]], {}, np.linalg.inv, label="pivots"),
    Bad("linalg_inverse", [SINGULAR_SECOND], {}, "matrix 1 is singular", deferred=True),
    Case("_inverse_or_zero", [SINGULAR_SECOND], {}, lambda a: a * [[[1]], [[0]]], grad=0),
    Case("linalg_det", [regular(3, 3)], {}, np.linalg.det),
    Case("linalg_det", [(5, 4, 4)], {}, np.linalg.det, dtypes=REALS),
    Case("linalg_det", [SINGULAR_SECOND], {}, np.linalg.det, grad=REFERENCE, label="singular"),
    Case("linalg_det", [(2, 0, 0)], {}, np.linalg.det, grad=0),
    Case(
        "linalg_det",
        [np.diag([1e200, 1e200, 1e-200, 1e-200])],
        {},
        lambda a: 1.0,
        dtypes=["float64"],
        grad=0,
        label="range",
    ),
    Case("linalg_slogdet", [(5, 3, 3)], {}, np.linalg.slogdet, dtypes=REALS),
    Case("linalg_slogdet", [SINGULAR_SECOND], {}, np.linalg.slogdet, grad=0, label="singular"),
    Case("linalg_gelqf", [(2, 3, 5)], {}, lq),
    Case("linalg_gelqf", [regular(3, 3)], {}, REFERENCE, dtypes=REALS),
    Bad("linalg_gelqf", [(3, 2)], {}, "no more rows than columns"),
    Case("_linalg_syevd", [regular(2, 4, 4)], {}, eigen, grad=0),
    Case("_linalg_syevd", [[[2, np.nan], [0, 1]]], {}, eigen, grad=0, label="upper"),
    Bad("_linalg_syevd", [[[np.inf]]], {}, "an infinity or a NaN", deferred=True),
    Case("linalg_sumlogdiag", [regular(3, 3)], {}, lambda a: np.log(a.diagonal()).sum()),
    Case("linalg_sumlogdiag", [regular(2, 4, 3, 3)], {}, REFERENCE, dtypes=REALS),
    Case("linalg_extractdiag", [(2, 3, 3)], {"offset": -1}, lambda a: a.diagonal(-1, 1, 2)),
    Bad("linalg_extractdiag", [(3, 3)], {"offset": 4}, "offset is 4"),
    Case("linalg_makediag", [(3,)], {"offset": 2}, lambda a: np.diag(a, 2), dtypes=ALL),
    Case("linalg_makediag", [(2, 3)], {"offset": -1}, REFERENCE),
    *(Case("linalg_extracttrian", [(2, 4, 4)], params, REFERENCE) for params in TRIANGLES),
    *(Case("linalg_maketrian", [(2, 6)], params, REFERENCE) for params in TRIANGLES),
    Bad("linalg_maketrian", [(4,)], {}, "4 elements, which do not fill a triangle"),
]
