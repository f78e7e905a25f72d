import pytest
from numpy.testing import assert_allclose

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn


def network(form):
    net = nn.HybridSequential()
    net.add(nn.Conv1D(4, 2), nn.BatchNorm(), gluon.rnn.LSTM(3, layout="NTC"), nn.Dense(2))
    net.initialize(mx.init.Xavier())
    net(nd.ones((5, 3, 6)))
    net.hybridize(form != "imperative")
    if form == "symbol":
        del net._children["2"], net._children["3"]
        data = mx.sym.var("data")
        return gluon.SymbolBlock(net(data), data, net.collect_params())
    return net


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("form", ["imperative", "hybridized", "symbol"])
def test_a_network_is_cast_by_the_dtypes_name(form, dtype):
    net, x = network(form), nd.random.normal(shape=(5, 3, 6))
    with autograd.train_mode():
        expected = net(x).asnumpy()
    net.cast(dtype)
    half = x.astype(dtype)
    with autograd.record():
        actual = net(half)
    actual.backward()
    assert_allclose(actual.astype("float32").asnumpy(), expected, atol=0.05)
    for name, param in net.collect_params().items():
        assert param.data().dtype == (x if "batchnorm" in name else half).dtype


def test_a_layer_is_declared_by_the_dtypes_name():
    layer = nn.Dense(2, dtype="bfloat16", weight_initializer="ones")
    layer.initialize()
    assert layer(nd.ones((1, 3)).astype("bfloat16")).astype("float32").sum() == 6
