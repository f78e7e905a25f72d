"""Products treat denormal numbers as zero, so that they stay quick. Nothing else does."""

import numpy as np
import pytest

import mxnet as mx
from child import output_of

TINY = np.float32(1e-40)
PRODUCTS = {
    "convolution": lambda x, w: mx.nd.Convolution(x, w, kernel=(3, 3), num_filter=32, no_bias=True),
    "dense": lambda x, w: mx.nd.FullyConnected(
        x.reshape(-1, 144), w.flatten(), num_hidden=32, no_bias=True
    ),
}


@pytest.mark.parametrize("onednn", [True, False])
@pytest.mark.parametrize("name", PRODUCTS)
def test_products_skip_denormal_weights_on_every_thread(name, onednn):
    data = mx.nd.full((8, 16, 36, 36), 1e20)  # Without the flush, the results would be ordinary.
    weight = mx.nd.array(np.full((32, 16, 3, 3), TINY))
    with mx.config.override(MXNET_MKLDNN_ENABLED=onednn):
        assert not PRODUCTS[name](data, weight).asnumpy().any()
    assert (weight.asnumpy() == TINY).all()


def test_float64_products_stay_exact():
    tiny = mx.nd.array(np.full((4, 4), 1e-310), dtype="float64")
    np.testing.assert_allclose(mx.nd.dot(tiny, mx.nd.ones_like(tiny)).asnumpy(), 4e-310)


@pytest.mark.parametrize("engine", ["NaiveEngine", "ThreadedEngine"])
def test_the_caller_and_later_operators_keep_their_denormals(engine):
    script = """
        tiny = np.full(2**20, 1e-40, "float32")
        doubled = tiny.view("int32") * 2  # Comparing floats would itself depend on the mode.
        for onednn in (True, False):
            mx.config.set("MXNET_MKLDNN_ENABLED", onednn)
            for size in (2, 256):  # On the caller's thread, and on the whole team.
                x = mx.nd.ones((size, size))
                mx.nd.dot(x, x).wait_to_read()
                x = x.reshape(1, 1, size, size)
                mx.nd.Convolution(x, mx.nd.ones((8, 1, 2, 2)), mx.nd.ones(8), (2, 2), num_filter=8)
                mx.nd.waitall()
                assert ((tiny * 2).view("int32") == doubled).all()
                assert ((mx.nd.array(tiny) * 2).asnumpy().view("int32") == doubled).all()
        print("kept")
    """
    assert output_of(script, MXNET_ENGINE_TYPE=engine) == "kept"
