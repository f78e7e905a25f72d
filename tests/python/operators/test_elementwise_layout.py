"""Element-wise operators between convolutions, where a plan holds values channels-last."""

import numpy as np
import pytest

import mxnet as mx

# Every size but the batch's is 4, so that a mixed-up axis gives wrong values and not an error.
SHAPE = (2, 4, 4, 4)

LAYERS = {
    "relu": ((1,), lambda F, x, p: F.broadcast_mul(F.relu(x), p)),
    "relu6": (SHAPE, lambda F, x, p: F.clip(x + p, 0, 6)),
    "channel_scale": ((1, 4, 1, 1), lambda F, x, p: F.broadcast_mul(x, p)),
    "lower_rank": ((4, 1), lambda F, x, p: F.broadcast_add(x, p)),
    "add_n": (SHAPE, lambda F, x, p: F.add_n(x, p, x)),
    "where": (SHAPE, lambda F, x, p: F.where(p > 0, x, p)),
    "where_rows": ((2,), lambda F, x, p: F.where(p, x, -x)),
    "leaky": (SHAPE, lambda F, x, p: F.LeakyReLU(x * p)),
    "prelu": ((4,), lambda F, x, p: F.LeakyReLU(x, p, act_type="prelu")),
    "prelu_shared": ((1,), lambda F, x, p: F.LeakyReLU(x, p, act_type="prelu")),
    "prelu_matrix": ((1, 4), lambda F, x, p: F.LeakyReLU(x, p, act_type="prelu")),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_plan_agrees_with_direct_calls(name):
    shape, layer = LAYERS[name]

    def network(F, x, weight, p):
        def convolve(data):
            return F.Convolution(
                data, weight, kernel=(3, 3), pad=(1, 1), num_filter=4, no_bias=True
            )

        return convolve(layer(F, convolve(x), p))

    def results(function):
        rng = np.random.default_rng(0)
        arrays = [mx.nd.array(rng.normal(size=size)) for size in (SHAPE, (4, 4, 3, 3), shape)]
        for array in arrays:
            array.attach_grad()
        with mx.autograd.record():
            output = function(*arrays)
        output.backward(mx.nd.array(rng.normal(size=SHAPE)))
        return [output.asnumpy()] + [array.grad.asnumpy() for array in arrays]

    names = ["x", "weight", "p"]
    symbol = network(mx.sym, *map(mx.sym.var, names))
    order = [names.index(name) for name in symbol.list_inputs()]
    planned = results(lambda *arrays: mx.nd.CachedOp(symbol)(*[arrays[i] for i in order]))
    direct = results(lambda *arrays: network(mx.nd, *arrays))
    for actual, expected in zip(planned, direct, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5 * np.abs(expected).max())
