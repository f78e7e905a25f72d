"""2-bit gradient compression among the devices of one process."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import autograd, gluon, nd
from reference import here

TWO_BITS = {"type": "2bit", "threshold": 0.5}
DEVICES = [mx.cpu(0), mx.cpu(1)]


def compressing_store(value, name="device"):
    store = mx.kv.create(name)
    store.set_gradient_compression(TWO_BITS)
    store.init(0, value)
    return store


def pushed(store, *rows, dtype="float32"):
    arrays = [nd.array(row, dtype=dtype) for row in rows]
    store.pushpull(0, arrays)
    return arrays[0].asnumpy().tolist()


def test_the_sums_are_mxnets(reference):
    source = """
store = mx.kv.create("device")
store.set_gradient_compression({"type": "2bit", "threshold": 0.3})
store.init("w", mx.nd.zeros((3, 13)))
rng, sums = np.random.RandomState(0), []
for step in range(6):
    store.push("w", [mx.nd.array(rng.normal(0, 0.3, (3, 13)), mx.cpu(i)) for i in range(3)])
    out = mx.nd.zeros((3, 13))
    store.pull("w", out)
    sums.append(out.asnumpy())
result = np.array(sums)
"""
    ours = here(source)
    assert_allclose(ours, reference(source), atol=1e-7)
    assert np.ptp(ours) > 1


@pytest.mark.parametrize("name", ["device", "nccl", "dist_sync"])
@pytest.mark.parametrize("dtype", ["float32", "float16", "float64"])
def test_what_is_left_out_goes_later(name, dtype):
    store = compressing_store(nd.zeros(4, dtype=dtype), name)
    assert pushed(store, [0.25, -0.5, 1.25, 0], dtype=dtype) == [0, -0.5, 0.5, 0]
    assert pushed(store, [0.25, 0, 0, 0], dtype=dtype) == [0.5, 0, 0.5, 0]
    assert pushed(store, [0, 0, 0, 0], dtype=dtype) == [0, 0, 0, 0]


def test_an_overflow_shows_and_is_then_forgotten():
    store = compressing_store(nd.zeros(3))
    assert pushed(store, [0.25] * 3) == [0, 0, 0]
    assert_array_equal(pushed(store, [np.inf, np.nan, 0], [1, 1, 1]), [np.nan, np.nan, 0.5])
    assert pushed(store, [0.25] * 3) == [0.5] * 3


def test_integers_and_sparse_arrays_go_as_they_are():
    store = compressing_store(nd.zeros((1, 2)))
    assert pushed(store, [[7, 1]], [[1, 1]], dtype="int32") == [[8, 2]]
    out = nd.zeros((1, 2))
    store.pushpull(0, nd.array([[3, 0.25]]).tostype("row_sparse"), out)
    assert out.asnumpy().tolist() == [[3, 0.25]]


def test_a_copy_of_a_store_compresses():
    assert pushed(copy.deepcopy(compressing_store(nd.zeros(1))), [2]) == [0.5]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"type": "1bit"}, "type is '1bit'; expected '2bit'"),
        ({"threshold": 1}, "needs a type"),
        ({"type": "2bit", "treshold": 1}, "no setting 'treshold'"),
        *(({"type": "2bit", "threshold": x}, "above 0") for x in (0, -1, np.nan, 1e60, "low")),
    ],
)
def test_bad_settings_change_nothing(settings, message):
    store = compressing_store(nd.zeros(1))
    with pytest.raises(mx.MXNetError, match=message):
        store.set_gradient_compression(settings)
    assert pushed(store, [2]) == [0.5]


@pytest.mark.parametrize("on_store", [True, False])
def test_a_trainer_compresses(on_store):
    weight = gluon.Parameter("weight", shape=(3,), init="zeros")
    weight.initialize(ctx=DEVICES)
    trainer = gluon.Trainer([weight], "sgd", {"learning_rate": 1}, "device", TWO_BITS, on_store)
    with autograd.record():
        losses = [w * nd.array([3, 0.25, -1], w.context) for w in weight.list_data()]
    autograd.backward(losses)
    trainer.step(1)
    assert weight.data(DEVICES[1]).asnumpy().tolist() == [-1, 0, 1]


def test_a_module_compresses():
    symbol = mx.sym.MakeLoss(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, name="fc"))
    module = mx.mod.Module(symbol, label_names=None, context=DEVICES, compression_params=TWO_BITS)
    module.bind([("data", (2, 3))])
    module.init_params(mx.init.Zero())
    module.init_optimizer("device", "sgd", {"learning_rate": 1, "rescale_grad": 1})
    module.forward_backward(mx.io.DataBatch([nd.array([[3, 0.25, -1]] * 2)]))
    module.update()
    assert module.get_params()[0]["fc_weight"].asnumpy().tolist() == [[-1, 0, 1]]


def test_a_store_without_compression_is_refused():
    weight = gluon.Parameter("weight", shape=(3,))
    weight.initialize(ctx=DEVICES)
    with pytest.raises(ValueError, match="TestStore has no compression"):
        gluon.Trainer([weight], "sgd", None, "teststore", TWO_BITS).allreduce_grads()
