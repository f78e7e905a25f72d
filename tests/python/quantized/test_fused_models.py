"""Models that MXNet 1.9.1 fused or quantized give its results here, and go back to it."""

import json

import numpy as np
import pytest

import mxnet as mx
from c_predictor import CLIENT, PREDICT
from reference import here

# Runs on either side. MXNet would otherwise fuse the graph again as it binds.
RUN = """
import os, unittest.mock

def run(text, values):
    graph = mx.sym.load_json(text)
    arrays = {name: mx.nd.array(x, dtype=x.dtype) for name, x in values.items()}
    states = [arrays[name] for name in graph.list_auxiliary_states()]
    arguments = [arrays[name] for name in graph.list_arguments()]
    with unittest.mock.patch.dict(os.environ, MXNET_SUBGRAPH_BACKEND="NONE"):
        return [y.asnumpy() for y in graph.bind(mx.cpu(), arguments, aux_states=states).forward()]
"""

CONVERT = """
from mxnet import sym
from mxnet.contrib.quantization import quantize_model_mkldnn

x = sym.var("data")
norm = sym.BatchNorm
def conv(x, rank=2, **params):
    return sym.Convolution(x, kernel=(3,) * rank, pad=(1,) * rank, num_filter=4, **params)
def dense(x, units=6, **params):
    return sym.FullyConnected(x, num_hidden=units, **params)
def act(x, kind="relu"):
    return sym.Activation(x, act_type=kind)
def attention(x):
    qkv = dense(x, 24, flatten=False)
    weights = sym.softmax(sym.contrib.interleaved_matmul_selfatt_qk(qkv, heads=2))
    return sym.contrib.interleaved_matmul_selfatt_valatt(qkv, weights, heads=2)

plain, rng = eval(network), np.random.RandomState(0)
sizes, _, state_sizes = plain.infer_shape(data=shape)
draw = lambda names, sizes, low: {n: rng.uniform(low, 1, s) for n, s in zip(names, sizes)}
floats = draw(plain.list_arguments(), sizes, -1)
floats.update(draw(plain.list_auxiliary_states(), state_sizes, 0.5))
if options and options["quantized_dtype"] == "uint8":
    floats["data"] = abs(floats["data"])
values = floats = {name: x.astype("float32") for name, x in floats.items()}
graph = plain.get_backend_symbol("MKLDNN")
if options:
    arrays = lambda names: {name: mx.nd.array(floats[name]) for name in names if name != "data"}
    graph, args, states = quantize_model_mkldnn(
        plain, arrays(plain.list_arguments()), arrays(plain.list_auxiliary_states()),
        label_names=(), calib_data=mx.io.NDArrayIter(floats["data"], batch_size=shape[0]), **options
    )
    values = {name: x.asnumpy() for name, x in {**args, **states}.items()}
    values["data"] = floats["data"]
internals = graph.get_internals()
result = {
    "graph": graph.tojson(),
    "values": values,
    "states": graph.list_auxiliary_states(),
    "exact": run(plain.tojson(), floats)[0],
    "output": run(graph.tojson(), values)[0],
    "fused": {
        name: run(internals[name].tojson(), values)[0]
        for name in internals.list_outputs()
        if name.startswith("quantized_sg_")
    },
}
"""

IMAGES, ROWS = (2, 4, 5, 5), (5, 2, 8)
INT8 = {"calib_mode": "naive", "quantized_dtype": "int8"}
UINT8 = {**INT8, "quantized_dtype": "uint8"}
AUTO = {**INT8, "quantized_dtype": "auto"}
BY_CHANNEL = {**AUTO, "quantize_granularity": "channel-wise"}
UNCALIBRATED = {**INT8, "calib_mode": "none"}
# Of the largest result, for a few layers that each round their data and weights to 8 bits.
INT8_ERROR = 0.03


def converted(reference, network, shape, options):
    return reference(RUN + CONVERT, network=network, shape=shape, options=options)


def run_here(text, values):
    return here(RUN + "result = run(text, values)", text=text, values=values)[0]


def error_of(actual, expected):
    assert actual.shape == expected.shape
    return np.abs(actual.astype("float64") - expected).max() / np.abs(expected.astype(float)).max()


@pytest.mark.parametrize(
    "network, shape",
    [
        ("act(norm(conv(x, no_bias=True)), 'softrelu')", IMAGES),
        ("sym.clip(sym.sin(x) + norm(conv(x), fix_gamma=False), 0, 6)", IMAGES),
        ("sym.LeakyReLU(conv(x, num_group=4) + x, act_type='gelu')", IMAGES),
        ("sym.square(dense(act(dense(x, flatten=False), 'tanh'), no_bias=True))", IMAGES),
        ("attention(x)", ROWS),
    ],
)
def test_a_fused_model(reference, network, shape):
    model = converted(reference, network, shape, None)
    graph = mx.sym.load_json(model["graph"])
    assert graph.list_outputs()[0].startswith("sg_mkldnn_")
    assert graph.list_auxiliary_states() == model["states"]
    assert error_of(run_here(model["graph"], model["values"]), model["output"]) < 1e-5


@pytest.mark.parametrize(
    "network, shape, options",
    [
        ("conv(x)", IMAGES, INT8),
        ("act(norm(conv(x, no_bias=True)))", IMAGES, UINT8),
        ("sym.clip(norm(conv(x, num_group=4), fix_gamma=False), 0, 2)", IMAGES, AUTO),
        ("sym.LeakyReLU(conv(x, num_group=2, stride=(2, 2)))", IMAGES, AUTO),
        ("act(norm(conv(x, 3)))", (2, 4, 3, 4, 5), AUTO),
        ("x + conv(x)", IMAGES, INT8),
        ("act(norm(conv(x)) + x)", IMAGES, UINT8),
        ("act(norm(conv(x)) + sym.sin(x))", IMAGES, UNCALIBRATED),
        ("dense(act(dense(x)), no_bias=True)", IMAGES, INT8),
        ("dense(sym.abs(dense(x, flatten=False)))", ROWS, BY_CHANNEL),
        ("act(dense(x))", IMAGES, UNCALIBRATED),
        ("dense(attention(x), flatten=False)", ROWS, AUTO),
    ],
)
def test_a_quantized_model(reference, network, shape, options):
    model = converted(reference, network, shape, options)
    graph = mx.sym.load_json(model["graph"])
    assert graph.list_auxiliary_states() == model["states"]
    assert error_of(run_here(model["graph"], model["values"]), model["exact"]) < INT8_ERROR
    assert model["fused"]
    for name, theirs in model["fused"].items():
        ours = run_here(graph.get_internals()[name].tojson(), model["values"])
        assert ours.dtype == theirs.dtype, name
        if ours.size == 1:
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, err_msg=name)
        elif error_of(model["output"], model["exact"]) < INT8_ERROR:  # It may overflow, sans VNNI.
            assert error_of(ours, theirs) < INT8_ERROR, name
    source = RUN + "result = run(text, values)[0]"
    written_back = reference(source, text=graph.tojson(), values=model["values"])
    np.testing.assert_array_equal(written_back, model["output"])


@pytest.mark.parametrize(
    "network, options",
    [
        ("act(conv(x) + x)", INT8),
        ("conv(x) + x", UINT8),
        ("sym.clip(conv(x), 0, 3)", UNCALIBRATED),
        ("dense(sym.LeakyReLU(dense(x, 32), slope=0.5))", INT8),
        ("sym.LeakyReLU(conv(x, no_bias=True, num_group=4), act_type='gelu')", INT8),
    ],
)
def test_where_mxnet_goes_wrong_the_result_is_the_float_model_s(reference, network, options):
    model = converted(reference, network, IMAGES, options)
    assert error_of(model["output"], model["exact"]) > INT8_ERROR
    assert error_of(run_here(model["graph"], model["values"]), model["exact"]) < INT8_ERROR


EXPORT = """
from mxnet.contrib.quantization import quantize_net_v2
from mxnet.gluon import nn
from mxnet.gluon.model_zoo.vision import BasicBlockV1

mx.random.seed(0)
net = nn.HybridSequential()
net.add(nn.Conv2D(8, 3), nn.BatchNorm(), nn.Activation("relu"), BasicBlockV1(8, 1))
net.add(nn.MaxPool2D(), nn.Dense(16, activation="relu"), nn.Dense(10))
net.initialize(mx.init.Xavier(magnitude=6))
x = mx.nd.array(data)
result = net(x).asnumpy()
if quantizes:
    batches = mx.gluon.data.DataLoader(mx.gluon.data.ArrayDataset(x, x), len(x))
    net = quantize_net_v2(net, calib_mode="naive", calib_data=batches)
    net.hybridize()
    net(x)
else:
    net.optimize_for(x, backend="MKLDNN")
net.export(prefix)
"""


@pytest.mark.parametrize("quantizes", [False, True])
def test_an_exported_network_runs_through_every_front(reference, tmp_path, quantizes):
    data = np.random.default_rng(0).uniform(-1, 1, (4, 3, 10, 10)).astype("float32")
    prefix = str(tmp_path / "net")
    exact = reference(EXPORT, data=data, prefix=prefix, quantizes=quantizes)
    files = tmp_path / "net-symbol.json", tmp_path / "net-0000.params"
    operators = {node["op"] for node in json.loads(files[0].read_text())["nodes"]}
    assert {"_sg_mkldnn_conv", "_sg_mkldnn_fully_connected"} <= operators

    block = mx.gluon.SymbolBlock.imports(str(files[0]), "data", str(files[1]))
    block.hybridize()
    output = block(mx.nd.array(data)).asnumpy()
    assert error_of(output, exact) < (INT8_ERROR if quantizes else 1e-5)

    graph, args, states = mx.model.load_checkpoint(prefix, 0)
    module = mx.mod.Module(graph, label_names=None)
    module.bind([("data", data.shape)], for_training=False)
    module.set_params(args, states)
    np.testing.assert_array_equal(module.predict(mx.nd.array(data)).asnumpy(), output)

    model = {"graph": files[0].read_bytes(), "params": files[1].read_bytes()}
    call = {"shapes": {"data": data.shape}, "outputs": (), "data": data, "count": 1}
    np.testing.assert_array_equal(here(CLIENT + PREDICT, **model, **call)[0], output)

    block.export(str(tmp_path / "again"))
    theirs, written_back = reference(
        """
        load = lambda at: mx.gluon.SymbolBlock.imports(
            f"{at}-symbol.json", "data", f"{at}-0000.params"
        )
        result = [load(at)(mx.nd.array(data)).asnumpy() for at in prefixes]
        """,
        data=data,
        prefixes=[prefix, str(tmp_path / "again")],
    )
    np.testing.assert_array_equal(written_back, theirs)
