"""The quantized operators together, in graphs that MXNet 1.9.1 quantized and in our plans."""

import json
import re

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, nd, sym
from mxnet.contrib import amp
from operators_run import operators_run

IMAGES = (4, 4, 8, 8)

QUANTIZE = """
import importlib, os, sys, types
from unittest import mock

# For entropy it insists on finding SciPy, of which it then calls nothing.
with mock.patch.dict(sys.modules, scipy=types.SimpleNamespace(stats=object())):
    quantize_model = importlib.reload(mx.contrib.quantization).quantize_model

net, x = mx.sym.load_json(graph), mx.nd.array(data)
arguments = {name: mx.nd.array(value) for name, value in arguments.items()}
states = {name: mx.nd.array(value) for name, value in states.items()}
# Or it would calibrate a fused graph, and miss most layers of this one.
with mock.patch.dict(os.environ, MXNET_SUBGRAPH_BACKEND="NONE"):
    net, arguments, states = quantize_model(
        net, arguments, states, label_names=None, calib_mode=mode, quantized_dtype=dtype,
        calib_data=mx.io.NDArrayIter(x, batch_size=len(x)), quantize_mode="full", logger=None,
    )
    mx.model.save_checkpoint(prefix, 0, net, arguments, states)
    result = None
    if runs:
        bound = net.bind(mx.cpu(), dict(arguments, data=x), aux_states=states, grad_req="null")
        result = bound.forward()[0].asnumpy()
"""


def dense():
    return sym.FullyConnected(
        sym.FullyConnected(sym.var("data"), num_hidden=16), num_hidden=8, no_bias=True
    )


def embedding():
    table = sym.Embedding(sym.var("data") * 10, input_dim=10, output_dim=3)
    return sym.FullyConnected(table, num_hidden=8)


def branches():
    normal = sym.BatchNorm(sym.var("data"), fix_gamma=False)
    left = sym.Pooling(sym.Activation(normal, act_type="relu"), kernel=(2, 2), stride=(2, 2))
    right = sym.Pooling(normal, kernel=(2, 2), stride=(2, 2), pool_type="avg")
    joined = sym.concat(sym.elemwise_add(left, right), sym.elemwise_mul(left, right))
    return sym.FullyConnected(sym.flatten(joined), num_hidden=8)


def convolutions():
    def layer(x, **options):
        x = sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=8, **options)
        return sym.Activation(x, act_type="relu")

    first = layer(sym.var("data"))
    return sym.Pooling(sym.elemwise_add(first, layer(first, no_bias=True)), kernel=(2, 2))


def lstm():
    return sym.RNN(sym.var("data").reshape((4, 4, -1)), mode="lstm", state_size=4, num_layers=1)


def run(net, data, arguments, states):
    arguments = {name: nd.array(x, dtype=x.dtype) for name, x in arguments.items()}
    states = {name: nd.array(x) for name, x in states.items()}
    bound = net.bind(mx.cpu(), arguments | {"data": nd.array(data)}, aux_states=states)
    return bound.forward()[0].asnumpy()


def quantized_there(reference, folder, net, mode, dtype, runs):
    """Returns the float result, our quantized one and, if it `runs` there, MXNet's."""
    rng = np.random.default_rng(0)
    shapes, _, state_shapes = net.infer_shape(data=IMAGES)

    def draw(names, shapes, low, high):
        pairs = zip(names, shapes, strict=True)
        return {name: rng.uniform(low, high, shape).astype("float32") for name, shape in pairs}

    arguments = draw(net.list_arguments(), shapes, -0.5, 0.5)
    states = draw(net.list_auxiliary_states(), state_shapes, 0.2, 0.8)
    data, prefix = arguments.pop("data") + 0.5, str(folder / "net")
    given = {"graph": net.tojson(), "data": data, "arguments": arguments, "states": states}
    theirs = reference(QUANTIZE, **given, mode=mode, dtype=dtype, prefix=prefix, runs=runs)
    quantized, *parameters = mx.model.load_checkpoint(prefix, 0)
    nodes = json.loads(quantized.tojson())["nodes"]
    rounding = [node for node in nodes if re.search("requantize|quantize_(v2|asym)", node["op"])]
    assert {"min_calib_range" in node.get("attrs", {}) for node in rounding} == {mode != "none"}
    return run(net, data, arguments, states), run(quantized, data, *parameters), theirs


@pytest.mark.parametrize(
    ("network", "mode", "dtype"),
    [
        *((dense, mode, t) for mode in ("none", "naive") for t in ("int8", "uint8", "auto")),
        *((dense, "entropy", t) for t in ("int8", "uint8", "auto")),
        (embedding, "naive", "auto"),
        (branches, "naive", "int8"),
    ],
)
def test_mxnets_graphs_give_its_results(reference, tmp_path, network, mode, dtype):
    _, ours, theirs = quantized_there(reference, tmp_path, network(), mode, dtype, runs=True)
    step = np.abs(theirs).max() / (255 if dtype == "uint8" else 127)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1.01 * step)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "auto"])
@pytest.mark.parametrize("mode", ["none", "naive"])
@pytest.mark.parametrize("network", [convolutions, lstm])
def test_graphs_that_mxnet_gets_wrong_follow_the_float_ones(
    reference, tmp_path, network, mode, dtype
):
    exact, ours, _ = quantized_there(reference, tmp_path, network(), mode, dtype, runs=False)
    # Each of the roundings on the way adds up to half a step, which is 0.4% of the range.
    np.testing.assert_allclose(ours, exact, rtol=0, atol=0.03 * np.abs(exact).max())


def test_entropy_gives_mxnets_threshold(reference):
    samples = np.random.default_rng(0).normal(size=50000)
    limit = np.abs(samples).max()
    histogram = np.histogram(samples, 1001, (-limit, limit))
    source = "result = mx.nd.contrib.calibrate_entropy(*map(mx.nd.array, histogram))[0].asscalar()"
    threshold, _ = nd.contrib.calibrate_entropy(*map(nd.array, histogram))
    assert threshold.asscalar() == reference(source, histogram=histogram) < limit


def calibrated(limit):
    return {"min_calib_range": -limit, "max_calib_range": limit}


def convolve(x, name):
    ranges = {"min_data": x[1], "max_data": x[2]}
    window = {"kernel": (3, 3), "pad": (1, 1), "num_filter": 8, "no_bias": True}
    sums = sym.contrib.quantized_conv(x[0], **ranges, **window, name=name)
    return sym.contrib.requantize(*sums, **calibrated(20))


def test_a_plan_keeps_the_channels_last_and_remembers_the_ranges():
    ops = sym.contrib
    x = convolve(ops.quantize_v2(sym.var("data"), **calibrated(1)), "first")
    x = ops.quantized_pooling(*ops.quantized_act(*x, act_type="relu"), kernel=(2, 2))
    y = ops.quantized_batch_norm(x[0], min_data=x[1], max_data=x[2], name="norm", **calibrated(20))
    y = ops.requantize(*ops.quantized_elemwise_add(x[0], y[0], *x[1:], *y[1:]), **calibrated(40))
    x = ops.quantized_concat(x[0], y[0], *x[1:], *y[1:], num_args=2)
    net = ops.dequantize(*convolve(x, "second"))

    rng = np.random.default_rng(0)
    bound = net.simple_bind(mx.cpu(), grad_req="null", data=IMAGES)
    for array in bound.arg_arrays + bound.aux_arrays:
        is_weight = array.dtype == np.int8
        array[:] = rng.integers(-30, 30, array.shape) if is_weight else rng.random(array.shape)
    with mx.config.override(MXNET_EXEC_OPTIMIZE=False):
        expected = net.bind(mx.cpu(), bound.arg_dict, aux_states=bound.aux_dict).forward()[0]
    assert len(np.unique(expected.asnumpy())) > 50
    bound.forward()
    with operators_run() as counts:
        result = bound.forward()[0]
    np.testing.assert_array_equal(result.asnumpy(), expected.asnumpy())
    assert counts["transpose"] == 2  # On the way in, and on the way out.
    assert not {"abs", "_maximum", "broadcast_div"} & set(counts)


@pytest.mark.parametrize("shown", ["nothing", "sums", "narrowed"])
def test_a_convolution_narrows_and_rectifies_its_own_sums(shown):
    ops, rng = sym.contrib, np.random.default_rng(0)
    x, low, high = ops.quantize_v2(sym.var("data"), **calibrated(1))
    sums = ops.quantized_conv(x, min_data=low, max_data=high, kernel=(3, 3), num_filter=8)
    narrowed = ops.requantize(*sums, **calibrated(3))
    others = {"nothing": [], "sums": [sums[0]], "narrowed": [narrowed[0]]}[shown]
    net = sym.Group([ops.quantized_act(*narrowed, act_type="relu")[0], *others])
    bound = net.simple_bind(mx.cpu(), grad_req="null", data=IMAGES)
    for _ in range(2):  # The second time, the remembered factors are stale.
        for array in bound.arg_arrays:
            is_integer = array.dtype == np.int8
            array[:] = rng.uniform(*((-127, 127) if is_integer else (0.5, 1)), array.shape)
        with mx.config.override(MXNET_EXEC_OPTIMIZE=False):
            expected = [y.asnumpy() for y in net.bind(mx.cpu(), bound.arg_dict).forward()]
        assert len(np.unique(expected[0])) > 30
        with operators_run() as counts:
            found = [y.asnumpy() for y in bound.forward()]
        for ours, plain in zip(found, expected, strict=True):
            # The bias is no longer rounded to int32, which can tip a result that is nearly a tie.
            np.testing.assert_allclose(ours, plain, rtol=0, atol=1)
            assert np.mean(ours != plain) < 0.01
        assert counts["_rescale"] == (2 if shown == "sums" else 1)
        assert counts["relu"] == (shown != "nothing")


@pytest.mark.parametrize(
    ("op", "weight", "params"),
    [
        ("quantized_conv", (3, 4, 3, 3), {"kernel": (3, 3), "num_filter": 3}),
        ("quantized_fully_connected", (3, 256), {"num_hidden": 3}),
    ],
)
def test_without_a_bias_the_ranges_move_up(op, weight, params):
    layer = getattr(nd.contrib, op)
    x, *x_range = nd.contrib.quantize_v2(nd.random.normal(shape=IMAGES))
    w, *w_range = nd.contrib.quantize_v2(nd.random.normal(shape=weight))
    bias, *bias_range = nd.contrib.quantize_v2(nd.zeros(3))
    expected = layer(x, w, bias, *x_range, *w_range, *bias_range, **params)
    names = ("min_data", "max_data", "min_weight", "max_weight")
    by_name = dict(zip(names, x_range + w_range, strict=True))
    for results in (
        layer(x, w, *x_range, *w_range, no_bias=True, **params),
        layer(x, w, **by_name, no_bias=True, **params),
    ):
        for result, wanted in zip(results, expected, strict=True):
            np.testing.assert_array_equal(result.asnumpy(), wanted.asnumpy())

    empty = layer(x[:0], w, *x_range, *w_range, no_bias=True, **params)[0]
    assert empty.asnumpy().shape == (0, *expected[0].shape[1:])


def test_no_gradient_passes_through_quantized_values():
    x = nd.array([1, -2, 3])
    x.attach_grad()
    with autograd.record():
        y = nd.contrib.dequantize(*nd.contrib.quantize_v2(x)) + x
    y.backward()
    np.testing.assert_array_equal(x.grad.asnumpy(), [1, 1, 1])


def test_results_are_not_the_arrays_that_were_given():
    inputs = nd.contrib.quantize_v2(nd.array([1, 2]), out_type="uint8")
    before = [x.asnumpy() for x in inputs]
    for result in nd.contrib.quantized_act(*inputs, act_type="relu"):
        result[:] = 7
    np.testing.assert_equal([x.asnumpy() for x in inputs], before)


def test_mixed_precision_leaves_the_float32_parts_alone():
    x = nd.contrib.quantize_asym(nd.random.normal(shape=(3, 2, 4)))
    inputs = [x[0], nd.random.normal(shape=160), *[nd.zeros((1, 2, 4))] * 2, *x[1:]]
    params = {"mode": "lstm", "state_size": 4, "num_layers": 1}
    expected = nd.contrib.quantized_rnn(*inputs, **params)
    with amp.autocast("bfloat16"):
        result = nd.contrib.quantized_rnn(*inputs, **params)
    np.testing.assert_array_equal(result.asnumpy(), expected.asnumpy())
