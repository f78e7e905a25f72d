"""What the operator table cannot say about BatchNorm: its state, mixed types and third order."""

import numpy as np
import pytest

import mxnet as mx
from reference import here

THREE_STEPS = """
x, *rest = [mx.nd.array(v, dtype=v.dtype) for v in values]
x.attach_grad()
rest[0].attach_grad()
for step in range(3):
    with mx.autograd.record():
        y = mx.nd.BatchNorm(x * (step + 1), *rest, **params)
    y.backward(x * x)
arrays = [y, x.grad, rest[0].grad, *rest[2:], mx.nd.BatchNorm(x, *rest, **params)]
result = [array.asnumpy() for array in arrays]
"""


def inputs(shape, channels, dtype="float32"):
    wide = np.promote_types(dtype, "float32")
    vectors = [np.random.uniform(0.5, 2, channels).astype(wide) for _ in range(4)]
    return [np.random.uniform(-1, 2, shape).astype(dtype), *vectors]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float16", 4e-3)])
@pytest.mark.parametrize(
    "params",
    [{}, {"fix_gamma": False, "momentum": 0.5}, {"axis": -1}, {"use_global_stats": True}],
    ids=str,
)
def test_training_steps_match_the_reference(reference, dtype, tolerance, params):
    values = inputs((3, 4, 2, 4), 4, dtype)
    theirs = reference(THREE_STEPS, values=values, params=params)
    for actual, expected in zip(
        here(THREE_STEPS, values=values, params=params), theirs, strict=True
    ):
        assert actual.dtype == expected.dtype
        np.testing.assert_allclose(actual, expected, 0, tolerance * np.abs(expected).max())


def test_an_empty_batch_leaves_the_statistics_alone():
    values = inputs((0, 3), 3)
    arrays = [mx.nd.array(v) for v in values]
    with mx.autograd.train_mode():
        assert mx.nd.BatchNorm(*arrays).shape == (0, 3)
    for array, before in zip(arrays[3:], values[3:], strict=True):
        np.testing.assert_array_equal(array.asnumpy(), before)


def test_third_derivative_matches_the_formula():
    values = inputs((5, 3), 3, "float64")
    # Without them the incoming gradients are nearly constant, and BatchNorm cancels those.
    phases = mx.nd.array(np.random.uniform(0, 6, (5, 3)), dtype="float64")

    def third_derivative(normalize):
        x, gamma, beta, *moving = [mx.nd.array(v, dtype="float64") for v in values]
        x.attach_grad()
        with mx.autograd.record():
            y = normalize(x, gamma, beta, *moving)
            for _ in range(3):
                [y] = mx.autograd.grad(mx.nd.sin(y + phases), [x], create_graph=True)
        return y.asnumpy()

    def formula(x, gamma, beta, *_):
        centered = x - x.mean(0)
        return centered / mx.nd.sqrt((centered**2).mean(0) + 1e-3) * gamma + beta

    fused = third_derivative(lambda *arrays: mx.nd.BatchNorm(*arrays, fix_gamma=False))
    np.testing.assert_allclose(fused, third_derivative(formula), 1e-8)
