"""Linear algebra beyond the operator table: symmetric inputs, large ones, and failures."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd
from side_by_side import assert_agrees


def array(values):
    return nd.array(values, dtype="float64")


def gram(x):
    return nd.linalg.syrk(x) + array(np.eye(x.shape[-1]))


SYMMETRIC = {
    "potrf": lambda x: nd.linalg.potrf(gram(x)),
    "upper potrf": lambda x: nd.linalg.potrf(gram(x), lower=False),
    "eigenvectors": lambda x: nd.linalg.syevd(gram(x))[0],
    "eigenvalues": lambda x: nd.linalg.syevd(gram(x))[1],
}


@pytest.mark.parametrize("function", SYMMETRIC.values(), ids=SYMMETRIC)
def test_two_derivatives_among_symmetric_matrices(function):
    point, direction = np.random.default_rng(0).normal(size=(2, 2, 4, 4))

    def derivatives(step):
        x = array(point + step * direction)
        x.attach_grad()
        with mx.autograd.record():
            value = (function(x) + 1).sin().sum()
            (gradient,) = mx.autograd.grad(value, [x], create_graph=True)
            slope = (gradient * array(direction)).sum()
        slope.backward()
        return np.array([value.asscalar(), slope.asscalar(), (x.grad.asnumpy() * direction).sum()])

    differences = (derivatives(1e-6) - derivatives(-1e-6)) / 2e-6
    np.testing.assert_allclose(derivatives(0)[1:], differences[:2], rtol=1e-6)


def test_the_gradient_of_syevd_is_that_of_the_reference(reference):
    source = """
        a = mx.nd.array(values, dtype="float64")
        a.attach_grad()
        with mx.autograd.record():
            vectors, eigenvalues = mx.nd.linalg.syevd(a)
            total = (vectors + 1).sin().sum() + eigenvalues.square().sum()
        total.backward()
        result = a.grad.asnumpy()
        """
    assert_agrees(reference, source, 1e-9, values=np.random.default_rng(0).normal(size=(2, 4, 4)))


def test_equal_eigenvalues_give_a_finite_gradient():
    a = nd.eye(3)
    a.attach_grad()
    with mx.autograd.record():
        vectors, values = nd.linalg.syevd(a)
        total = vectors.sum() + values.sum()
    total.backward()
    np.testing.assert_array_equal(a.grad.asnumpy(), np.eye(3))


def test_matrices_large_enough_for_the_blocked_routines():
    x = np.random.default_rng(0).normal(size=(3, 150, 150)) / 12
    a = x @ x.mT + np.eye(150)
    factor = nd.linalg.potrf(array(a))
    vectors, values = (y.asnumpy() for y in nd.linalg.syevd(array(a)))
    q, lower = (y.asnumpy() for y in nd.linalg.gelqf(array(a)))
    for actual, expected in [
        (factor.asnumpy(), np.linalg.cholesky(a)),
        (nd.linalg.potri(factor).asnumpy(), np.linalg.inv(a)),
        (nd.linalg.inverse(array(a)).asnumpy(), np.linalg.inv(a)),
        (nd.linalg.slogdet(array(a))[1].asnumpy(), np.linalg.slogdet(a)[1]),
        (vectors.mT @ (values[..., None] * vectors), a),
        (lower @ q, a),
    ]:
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-11)


def test_a_failed_factorisation_fails_only_what_depends_on_it():
    a = array([[1, 2], [2, 1]])
    dependent = nd.linalg.sumlogdiag(nd.linalg.potrf(a))
    assert nd.linalg.det(a).asscalar() == -3
    with pytest.raises(mx.MXNetError, match="potrf: matrix 0 is not positive definite"):
        dependent.asnumpy()
    assert nd.linalg.potrf(a + 3 * array(np.eye(2)))[0, 0].asscalar() == 2


def test_symbols_are_named_without_the_prefix():
    with mx.name.NameManager():
        outputs = mx.sym.linalg.gelqf(mx.sym.var("a")).list_outputs()
    assert outputs == ["gelqf0_output0", "gelqf0_output1"]
