"""np.linalg, beside NumPy and MXNet 1.9.1."""

import numpy
import pytest

import mxnet as mx
from mxnet import np
from numpy_interface.rows import Row, tests_of, uniform
from operators.cases_numpy_linalg import singular, symmetric_eigen

NO_GRADIENT_THERE = "values graph"
WHOLE = numpy.array([[2, 1], [1, 3]], "int32")


def regular(*shape):
    """Far from singular, and with real eigenvalues."""
    diagonal = numpy.diag(1 + 2 * numpy.arange(shape[-1], dtype="float32"))
    return uniform(shape, -0.3, 0.3) + diagonal


def norms():
    def row(order, rest):
        # MXNet takes an infinite order with an axis only as text, and NumPy only as a number.
        ours, numpys = (f"np.linalg.norm(a, {each}, {rest})" for each in (order, as_number(order)))
        return Row(ours, (2, 3, 4), numpy=numpys, reference=NO_GRADIENT_THERE)

    def as_number(order):
        return f"float({order})" if "inf" in str(order) else order

    for order in None, 0, 1, 2, 3, 0.5, -1, -2, "'inf'", "'-inf'":
        yield row(order, f"-2, keepdims={order in (1, 3)}")
    for order in None, "'fro'", "'nuc'", 1, -1, 2, -2, "'inf'", "'-inf'":
        yield row(order, "(1, 2)")
        yield Row(f"np.linalg.norm(a, {as_number(order)})", (3, 4), reference=False)
        yield Row(
            f"np.linalg.norm(a, {as_number(order)}, (2, 0), True)", (2, 3, 4), reference=False
        )


SYMMETRIC = "(a + np.swapaxes(a, -1, -2))"

ROWS = [
    *norms(),
    Row("np.linalg.norm(a)", (2, 3, 4)),
    Row("np.linalg.norm(a, keepdims=True)", (2, 3)),
    Row("np.linalg.norm(a)", ()),
    Row("np.linalg.norm(a, axis=1)", (2, 0), reference=False),
    Row("np.linalg.norm(a)", uniform((300,), 100, 200, "float16"), grad=False, reference=False),
    Row("np.linalg.norm(a, 'inf')", (2, 3), numpy="abs(a).max()"),
    Row("np.linalg.norm(a, float('inf'))", (3,), reference=False),
    Row(
        "np.linalg.norm(a), np.linalg.norm(a, float('inf'), 1)",
        WHOLE,
        dtype="float64",
        reference=False,
    ),
    Row("np.linalg.svd(a)", (2, 2, 3), numpy=singular, tolerance=4),
    Row("np.linalg.svd(a)", (4, 2), numpy=singular, reference=False),
    Row("np.linalg.svd(a)", (2, 0, 3), numpy="np.linalg.svd(a, False)", reference=False),
    Row(f"np.linalg.cholesky({SYMMETRIC})", regular(2, 3, 3)),
    Row("np.linalg.cholesky(a)", (0, 2, 2), reference=False),
    Row("np.linalg.inv(a)", regular(2, 3, 3)),
    Row("np.linalg.inv(a)", (2, 0, 0), reference=False),
    Row(
        "[np.linalg.inv(a), np.linalg.det(a), *np.linalg.slogdet(a)]",
        WHOLE,
        dtype="float64",
        reference=False,
    ),
    Row("np.linalg.det(a)", regular(3, 3)),
    Row("np.linalg.det(a)", regular(2, 3, 3)),
    Row("np.linalg.det(a)", (0, 0), reference=False),
    Row("np.linalg.slogdet(a)", -regular(3, 3), reference=NO_GRADIENT_THERE),
    Row("np.linalg.slogdet(a)", (2, 0, 0), reference=False),
    Row("np.linalg.solve(a, b)", regular(3, 3), (3,), reference=NO_GRADIENT_THERE),
    Row("np.linalg.solve(a, b)", regular(2, 3, 3), (2, 3, 4)),
    Row(
        "np.linalg.solve(a, b)",
        regular(2, 3, 3),
        (2, 3),
        numpy="np.linalg.solve(a, b[..., None])[..., 0]",
        reference=NO_GRADIENT_THERE,
    ),
    Row("np.linalg.solve(a, b)", regular(2, 1, 3, 3), (1, 4, 3, 2), reference=False),
    Row("np.linalg.solve(a, b)", regular(2, 3, 3), (3,), reference=False),
    Row("np.linalg.solve(a, b)", (0, 0), (0, 2), reference=False),
    Row("np.linalg.solve(a, b)", WHOLE, WHOLE[0], dtype="float64"),
    Row("np.linalg.solve(a, b)", regular(2, 2), uniform((2,), dtype="float64"), grad=False),
    Row("np.linalg.pinv(a)", (2, 2, 4), reference=NO_GRADIENT_THERE),
    Row("np.linalg.pinv(a)", (4, 2), reference=NO_GRADIENT_THERE),
    Row("np.linalg.pinv(a)", [[1, 0], [0, 1]], reference=NO_GRADIENT_THERE),
    Row("np.linalg.pinv(a)", [[1, 2], [2, 4]], grad=False, reference=False),
    Row("np.linalg.pinv(a, b)", regular(2, 3, 3), [0.5, 0.01], grad=False),
    Row("np.linalg.pinv(a, 0.5)", regular(3, 3), grad=False),
    Row("np.linalg.pinv(a, hermitian=True)", regular(3, 3), grad=False, reference=False),
    Row("np.linalg.pinv(a)", (0, 3), reference=False),
    Row("np.linalg.eig(a)", regular(2, 3, 3), reference=NO_GRADIENT_THERE),
    Row("np.linalg.eig(a)", (0, 0), reference=False),
    Row("np.linalg.eigvals(a)", regular(3, 3), reference=NO_GRADIENT_THERE),
    Row("np.linalg.eigvals(a)", WHOLE, dtype="float64"),
    Row(
        f"np.linalg.eigh({SYMMETRIC})",
        regular(2, 3, 3),
        numpy=lambda a: symmetric_eigen(a + a.swapaxes(-1, -2)),
        reference=NO_GRADIENT_THERE,
    ),
    Row("np.linalg.eigh(a, 'U')", (3, 3), numpy=lambda a: symmetric_eigen(a.T), grad=False),
    Row(f"np.linalg.eigvalsh({SYMMETRIC})", (3, 3), reference=NO_GRADIENT_THERE),
    Row("np.linalg.eigvalsh(a, 'U')", (2, 3, 3), grad=False),
    Row("np.linalg.eigvalsh(a)", (2, 0, 0), reference=False),
    Row("np.linalg.tensorinv(a)", regular(6, 6).reshape(2, 3, 6)),
    Row("np.linalg.tensorinv(a, 1)", regular(6, 6).reshape(6, 3, 2)),
    Row("np.linalg.tensorsolve(a, b)", regular(6, 6).reshape(2, 3, 3, 2), (2, 3)),
    Row("np.linalg.tensorsolve(a, b, (0,))", regular(6, 6).reshape(6, 2, 3), (2, 3)),
    Row("np.linalg.tensorsolve(a, b)", (), ()),
]
test_against_numpy, test_against_reference = tests_of(ROWS)


@pytest.mark.parametrize(
    ("source", "kind", "message"),
    [
        ("norm(a, 'two')", ValueError, "ord is 'two'"),
        ("norm(a, axis=(0, 1, 2))", ValueError, "one axis or two"),
        ("norm(a, axis=(0, 0))", mx.MXNetError, "twice"),
        ("norm(a[0], 'nuc')", mx.MXNetError, "needs 2 axes"),
        ("det(a[0])", mx.MXNetError, r"shape \(3,\)"),
        ("inv(a)", mx.MXNetError, "square"),
        ("eigh(a[:, :2], 'X')", mx.MXNetError, "UPLO"),
        ("solve(a[:, :2], a[0, :2])", mx.MXNetError, "singular"),
        ("tensorinv(a, 0)", mx.MXNetError, "ind is 0"),
    ],
)
def test_bad_input(source, kind, message):
    with pytest.raises(kind, match=message):
        eval(source, {**vars(np.linalg), "a": np.ones((2, 3))}).asnumpy()


def test_a_repeated_eigenvalue_that_rounding_splits_stays_real():
    for seed in range(20):
        q = numpy.linalg.qr(numpy.random.default_rng(seed).normal(size=(6, 6)))[0]
        a = q * [1, 1, 1, 1, 2, 2] @ q.T
        values, vectors = (each.asnumpy() for each in np.linalg.eig(np.array(a, "float64")))
        numpy.testing.assert_allclose(a @ vectors, vectors * values, atol=1e-12)
        numpy.testing.assert_allclose(numpy.linalg.norm(vectors, axis=0), 1)


@pytest.mark.parametrize(
    "source",
    [
        "cond(a)",
        "lstsq(a, a[0], None)[0]",
        "matrix_power(a, 3)",
        "matrix_rank(a)",
        "multi_dot([a, a, a])",
        "qr(a)[1]",
    ],
)
def test_the_rest_is_left_to_numpy(source):
    a = regular(3, 3)
    ours = eval(f"np.linalg.{source}", {"np": np, "a": np.array(a)})
    expected = eval(f"np.linalg.{source}", {"np": numpy, "a": a})
    numpy.testing.assert_allclose(np.array(ours).asnumpy(), expected, 1e-5)
