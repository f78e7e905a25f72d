"""The intgemm operators together, as a translation model's output layer uses them."""

import numpy as np
import pytest

import mxnet as mx
from mxnet.ndarray import contrib


def test_a_prepared_layer_and_some_of_its_rows_are_close_to_the_float_one():
    rng = np.random.default_rng(0)
    x, weight, bias = (mx.nd.array(rng.normal(size=s)) for s in [(2, 3, 64), (32, 64), (32,)])
    maxabs = contrib.intgemm_maxabsolute(weight)
    prepared = contrib.intgemm_prepare_weight(weight, maxabs)
    rows = mx.nd.array([30, 1, 5, 8, 9, 10, 2, 31], dtype="int32")
    layer = {"scaling": maxabs / 127, "flatten": False}
    whole = contrib.intgemm_fully_connected(x, prepared, bias=bias, num_hidden=32, **layer)
    part = contrib.intgemm_fully_connected(
        x, contrib.intgemm_take_weight(prepared, rows), bias=bias.take(rows), num_hidden=8, **layer
    )
    expected = x.asnumpy() @ weight.asnumpy().T + bias.asnumpy()
    assert np.abs(whole.asnumpy() - expected).max() < 0.02 * np.abs(expected).max()
    np.testing.assert_allclose(part.asnumpy(), whole.asnumpy()[..., rows.asnumpy()], rtol=1e-6)


@pytest.mark.parametrize("is_symbolic", [False, True])
def test_an_int32_result_takes_a_bias_without_scaling(is_symbolic):
    arrays = {
        "data": mx.nd.array([[1, -2]], dtype="int8"),
        "weight": mx.nd.array([[3, 4], [5, -6]], dtype="int8"),
        "bias": mx.nd.array([2**30 + 1, 0], dtype="int32"),
    }
    params = {"num_hidden": 2, "out_type": "int32"}
    if is_symbolic:
        variables = {name: mx.sym.var(name) for name in arrays}
        (result,) = mx.sym.contrib.intgemm_fully_connected(**variables, **params).eval(**arrays)
    else:
        result = contrib.intgemm_fully_connected(**arrays, **params)
    assert result.asnumpy().tolist() == [[2**30 - 4, 17]]
