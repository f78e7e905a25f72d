"""Convolutions and dense layers on inputs full of zeros, which their kernels skip."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxnet as mx
from convolutions import DIRECT_ERROR, assert_accurate, operands
from mxnet import gluon, nd

pytestmark = pytest.mark.usefixtures("isa")


def thinned(values, share):
    return np.where(np.random.uniform(size=values.shape) < share, values, 0).astype(np.float32)


def test_convolutions_of_any_geometry():
    choose = random.Random(0)
    with mx.config.override(MXNET_CPU_WINOGRAD=False):
        for _ in range(30):
            kernel, stride, dilate = ([choose.randint(1, n) for _ in range(2)] for n in (3, 2, 2))
            data, weight, bias = operands(
                choose.randint(1, 3),
                choose.choice([32, 33, 64, 70, 200]),
                choose.choice([128, 130, 200, 256, 397]),
                [choose.randint(5, 14) for _ in range(2)],
                kernel,
            )
            assert_accurate(
                [thinned(data, choose.choice([0.01, 0.2, 0.45])), weight, bias],
                DIRECT_ERROR,
                kernel=kernel,
                stride=stride,
                dilate=dilate,
                pad=[choose.randrange(size) for size in kernel],
            )


class Residual(gluon.HybridBlock):
    def __init__(self, *layers):
        super().__init__()
        self.body = gluon.nn.HybridSequential()
        self.body.add(*layers)

    def hybrid_forward(self, F, x):
        return F.relu(self.body(x) + x)


def dense(units):
    return Residual(gluon.nn.Dense(units))


def pointwise(units):
    return Residual(gluon.nn.Conv2D(units, 1), gluon.nn.BatchNorm())


def both_ways(net, data):
    """The fused result, and the plain kernels' in float64."""
    net.hybridize()
    actual = net(nd.array(data)).asnumpy()
    net.hybridize(False)
    net.cast("float64")
    expected = net(nd.array(data, dtype="float64")).asnumpy()
    net.cast("float32")
    return actual, expected


def initialized(layer, shape):
    net = layer(shape[1])
    net.initialize()
    net(nd.zeros(shape))
    for parameter in net.collect_params().values():
        parameter.set_data(nd.random.uniform(0.5, 1, parameter.shape))
    weight = net.body[0].weight
    weight.set_data(nd.random.normal(shape=weight.shape))
    return net


LAYERS = [
    (dense, (1, 300)),
    (dense, (2, 256)),
    (dense, (501, 141)),
    (pointwise, (1, 270, 7, 7)),
    (pointwise, (2, 128, 19, 17)),
]


@pytest.mark.parametrize("layer, shape", LAYERS)
@pytest.mark.parametrize("share", [0, 0.4])
def test_bias_batch_norm_residual_and_relu_follow(layer, shape, share):
    data = thinned(np.random.normal(size=shape), share)
    actual, expected = both_ways(initialized(layer, shape), data)
    assert np.abs(actual - expected).max() <= DIRECT_ERROR * np.abs(expected).max()


@pytest.mark.parametrize("layer, shape", LAYERS)
@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_a_zero_times_a_weight_that_is_not_finite_is_nan(layer, shape, special):
    net, data = initialized(layer, shape), thinned(np.random.normal(size=shape), 0.3)
    data[:, -1] = 0
    net.hybridize()
    assert np.isfinite(net(nd.array(data)).asnumpy()).all()
    net.body[0].weight.data()[5, -1] = special
    is_nan = np.isnan(net(nd.array(data)).asnumpy())
    assert is_nan[:, 5].all()
    assert is_nan.sum() == is_nan[:, 5].size


@pytest.mark.parametrize("layer, shape", LAYERS)
@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_an_input_that_is_not_finite_is_not_skipped(layer, shape, special):
    data = thinned(np.random.normal(size=shape), 0.3)
    data.flat[-1] = special
    actual, expected = both_ways(initialized(layer, shape), data)
    assert not np.isfinite(actual).all()
    for kind in (np.isnan, np.isinf):
        assert_array_equal(kind(actual), kind(expected))
