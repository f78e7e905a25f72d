"""The RNN operator's fast paths against its plain one, at sizes beyond those of the table."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd
from side_by_side import assert_same

MODES = ["rnn_relu", "rnn_tanh", "lstm", "gru"]


def problem(mode, steps, batch, features, units):
    params = {"mode": mode, "state_size": units, "num_layers": 2, "bidirectional": True}
    graph = mx.sym.RNN(mx.sym.var("x"), state_outputs=True, **params)
    shapes, output_shapes, _ = graph.infer_shape(x=(steps, batch, features))
    inputs = [np.random.uniform(-1, 1, shape) for shape in shapes]
    inputs[1] /= np.sqrt(max(features, units))
    return params, inputs, [np.random.uniform(-1, 1, shape) for shape in output_shapes]


def derivatives(params, inputs, heads, dtype, order, train=True, first=0):
    arrays, heads = ([nd.array(x, dtype=dtype) for x in group] for group in (inputs, heads))
    for x in arrays[first:]:
        x.attach_grad()
    with autograd.record(train):
        results = nd.RNN(*arrays, state_outputs=True, **params)
        found = list(results)
        for _ in range(order):
            results = autograd.grad(results, arrays[first:], heads, None, True, train)
            found += results
            heads = [nd.ones_like(x) / x.size**0.5 for x in results]
    return [y.asnumpy().astype("float64") for y in found]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("sizes", [(1, 1, 1, 1), (5, 3, 37, 70), (6, 33, 96, 96)])
@pytest.mark.parametrize("train", [False, True])
def test_float32_agrees_with_float64(mode, sizes, train):
    call = problem(mode, *sizes)
    assert_same(derivatives(*call, "float32", 1, train), derivatives(*call, "float64", 1), 1e-4)


@pytest.mark.parametrize("isa", ["baseline", "avx2", "avx512"])
# The second has several blocks of rows and of depth, and the third a deep weight gradient.
@pytest.mark.parametrize("sizes", [(3, 1, 5, 3), (2, 101, 19, 171), (5, 139, 3, 17)])
def test_lstm_on_each_instruction_set(isa, sizes):
    call = problem("lstm", *sizes)
    with mx.config.override(MXNET_MAX_CPU_ISA=isa):
        ours = derivatives(*call, "float32", 1)
    assert_same(ours, derivatives(*call, "float64", 1), 1e-4)


def test_lstm_on_data_that_wants_no_gradient():
    call = problem("lstm", 3, 2, 5, 4)
    ours, plain = (derivatives(*call, dtype, 2, first=1) for dtype in ("float32", "float64"))
    assert_same(ours, plain, 1e-4)


def test_lstm_keeps_a_nan_within_its_sequence():
    params, inputs, heads = problem("lstm", 3, 7, 5, 19)
    inputs[0][1, 2, 3] = np.nan
    output, _, _, data_grad, *_ = derivatives(params, inputs, heads, "float32", 1)
    for found in (output, data_grad):
        assert np.isnan(found[:, 2]).all()
        assert np.isfinite(np.delete(found, 2, axis=1)).all()


@pytest.mark.parametrize("mode", MODES)
def test_higher_derivatives_of_float32(mode):
    call = problem(mode, 2, 2, 3, 2)
    assert_same(derivatives(*call, "float32", 3), derivatives(*call, "float64", 3), 1e-4)


@pytest.mark.parametrize("kind", [gluon.rnn.LSTM, gluon.rnn.GRU])
@pytest.mark.parametrize("hybrid", [False, True])
def test_backward_can_be_repeated_and_can_add(kind, hybrid):
    layer, x = kind(20, 2, dropout=0.5, input_size=7), nd.random.normal(shape=(4, 3, 7))
    layer.initialize(mx.init.Uniform(0.5))
    layer.collect_params().setattr("grad_req", "add")
    layer.hybridize(hybrid)
    with autograd.record():
        y = layer(x)
    grads = []
    for _ in range(2):
        y.backward(retain_graph=True)
        grads.append([p.grad().asnumpy() for p in layer.collect_params().values()])
    assert all(grad.any() for grad in grads[0])
    assert_same(grads[1], [2 * grad for grad in grads[0]])


@pytest.mark.parametrize("kind", [gluon.rnn.LSTM, gluon.rnn.GRU])
@pytest.mark.parametrize("hybrid", [False, True])
def test_inference_sees_the_current_weights_and_leaves_them_alone(kind, hybrid):
    layer, x = kind(8, input_size=8), nd.random.normal(shape=(4, 3, 8))
    plain = kind(8, params=layer.collect_params())
    layer.initialize()
    layer.hybridize(hybrid)
    for weight in layer.collect_params().values():
        layer(x).wait_to_read()
        values = np.random.uniform(-1, 1, weight.shape).astype("float32")
        weight.data()[:] = values
        ours = layer(x).asnumpy()
        with mx.config.override(MXNET_MKLDNN_ENABLED=False):
            assert_same(ours, plain(x).asnumpy())
        assert_same(weight.data().asnumpy(), values, 0)


def test_dropout_comes_between_layers_and_only_in_training():
    # Each layer passes its input on.
    size = 40
    matrices = np.concatenate([np.eye(size), np.zeros((size, size))] * 2).ravel()
    vector = nd.array(np.concatenate([matrices, np.zeros(4 * size)]))
    inputs = nd.ones((10, 10, size)), vector, nd.zeros((2, 10, size))
    params = {"mode": "rnn_relu", "state_size": size, "num_layers": 2, "p": 0.2}
    assert (nd.RNN(*inputs, **params).asnumpy() == 1).all()
    with autograd.train_mode():
        y = nd.RNN(*inputs, **params).asnumpy()
    assert np.unique(y).tolist() == [0, 1.25]
    assert (y == 0).mean() == pytest.approx(0.2, abs=0.03)


def test_a_split_of_a_join_is_right_whether_or_not_the_parts_match():
    joined = mx.sym.concat(mx.sym.var("a"), mx.sym.var("b"), dim=0)
    a, b = nd.array([1, 2]), nd.array([3, 4, 5])
    for cut in (2, 3):
        grads = [nd.zeros_like(a), nd.zeros_like(b)]
        executor = mx.sym.split_v2(joined, (cut,), axis=0).bind(mx.cpu(), [a, b], grads)
        parts = executor.forward(is_train=True)
        executor.backward(parts)
        assert [y.asnumpy().tolist() for y in parts] == [[1, 2, 3][:cut], [3, 4, 5][cut - 2 :]]
        assert [g.asnumpy().tolist() for g in grads] == [[1, 2], [3, 4, 5]]
        parts[0][:] = 0
        assert a.asnumpy().tolist() == [1, 2]
