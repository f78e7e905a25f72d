"""How ranges are found, and how Gluon networks and their data are taken."""

import ctypes

import numpy as np
import pytest

import mxnet as mx
import quantizable as nets
from mxnet import gluon, nd
from mxnet.base import NDArrayHandle, py_str
from mxnet.contrib import quant
from mxnet.gluon import nn
from quantizable import Model, dense, error_of, inputs, model_of

pytestmark = pytest.mark.filterwarnings("error", "ignore:calib_mode 'none'")

X = inputs()
TOLERANCE = 0.04


def input_range(batches, **options):
    """The range that a dense layer's input is given."""
    model = model_of(lambda x: dense(x, "a"), batches[0].shape)
    quantized = Model(*quant.quantize_model(*model, calib_data=batches, **options))
    attrs = quantized.nodes("_contrib_quantize_v2")[0]["attrs"]
    return float(attrs["min_calib_range"]), float(attrs["max_calib_range"])


def test_naive_ranges_are_the_extremes_of_the_examples_asked_for():
    batches = [np.full((2, 3), value, np.float32) for value in (-1, 2, -3)]
    assert input_range(batches, calib_mode="naive") == (-3, 2)
    assert input_range(batches, calib_mode="naive", num_calib_examples=3) == (-1, 2)


def test_entropy_clips_an_outlier_whatever_the_first_batches_held():
    values = inputs((1000, 1000))
    values[0, 0] = 30
    low, high = input_range([0 * values[:1], 1e-9 * values[1:2], values], calib_mode="entropy")
    assert low < -3
    assert 3 < high < 25


def test_a_plain_background_does_not_make_entropy_clip_the_rest():
    values = np.abs(inputs((100, 1000)))
    values[:, :900] = np.repeat([0.01, 0.02, 0.05], 300)
    assert input_range([values], calib_mode="entropy", quantized_dtype="auto")[1] > 3


def test_entropy_never_clips_the_outputs():
    model = model_of(lambda x: nets.conv(x, "a", kernel=(1, 1)))
    collector = quant.quantize_graph(*model, calib_mode="entropy")[3]
    assert collector.include_layer == ["data", "a_output"]
    values = inputs((1000, 1000))
    values[0, 0] = 30
    collector.collect("data", nd.zeros(3))
    collector.collect("a_output", nd.array(values))
    quantized = Model(*quant.calib_graph(*quant.quantize_graph(*model)[:3], collector))
    assert quantized.nodes("_sg_mkldnn_conv")[0]["attrs"]["max_calib_range"] == "30"


@pytest.mark.parametrize("values", [[0.2, -0.7], [1.4, 0], [3, -2]])
def test_histograms_combine_as_in_mxnet(values, reference):
    new = np.array(values, np.float64)
    old = (*np.histogram([0, 0.5, -1], 5, (-1, 1)), -1, 0.5, 1)
    arguments = (old, new, new.min(), new.max(), abs(new).max())
    theirs = reference("result = mx.contrib.quant.combine_histogram(*given)", given=arguments)
    for found, expected in zip(quant.combine_histogram(*arguments), theirs, strict=True):
        np.testing.assert_allclose(found, expected)


def test_a_growing_histogram_stays_small_and_loses_no_count():
    collector = quant._LayerHistogramCollector(num_bins=101)
    for scale in (0, 1e-12, 1, 1.5, 2.5, 1e6):
        collector.collect("x", nd.array(scale * X))
    counts, edges, low, high, limit = collector.hist_dict["x"]
    assert (counts.sum(), len(counts) % 2) == (6 * X.size, 1)
    assert len(edges) - 1 == len(counts) < 210
    assert (low, high) == pytest.approx((1e6 * X.min(), 1e6 * X.max()))
    assert counts[len(counts) // 2] >= 5 * X.size
    assert edges[-1] == limit >= max(-low, high)


@pytest.mark.parametrize("backend", ["MKLDNN", "MKLDNN_QUANTIZE"])
def test_a_monitor_calibrates_as_quantize_model_does(backend):
    model = model_of(nets.residual)
    symbol = model.symbol.get_backend_symbol(backend)
    options = {"calib_mode": "naive", "quantized_dtype": "auto"}
    *waiting, collector = quant.quantize_graph(symbol, *model[1:], **options)
    assert error_of(Model(*waiting)(X), model(X)) < TOLERANCE
    executor = symbol.bind(
        mx.cpu(), model.arguments | {"data": nd.array(X)}, aux_states=model.states
    )
    executor.set_monitor_callback(collector.collect, monitor_all=True)
    executor.forward()
    found, expected = Model(*quant.calib_graph(*waiting, collector, **options)), model.quantized(X)
    assert found.ops() == expected.ops()
    assert error_of(found(X), expected(X)) < 0.005

    del collector.min_max_dict["data"]
    with pytest.warns(UserWarning, match="saw nothing of data"):
        assert (
            error_of(Model(*quant.calib_graph(*waiting, collector, **options))(X), model(X)) < 0.04
        )
    with pytest.raises(ValueError, match="needs a collector with a hist_dict"):
        quant.calib_graph(*waiting, collector, "entropy")
    with pytest.raises(ValueError, match="waits for no ranges"):
        quant.calib_graph(*found, collector, "naive")


def convnet():
    mx.random.seed(0)
    network = nn.HybridSequential(prefix="net_")
    with network.name_scope():
        network.add(nn.Conv2D(8, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D())
        network.add(nn.Dense(16, "relu"), nn.Dropout(0.5), nn.Dense(5))
    network.initialize(mx.init.Xavier())
    return network


def graph_of(network):
    return Model(network._cached_graph[1], {}, {})


def error_between(quantized, network, *arrays):
    return error_of([quantized(*arrays).asnumpy()], [network(*arrays).asnumpy()])


@pytest.mark.parametrize(
    "options",
    [
        {"calib_data": gluon.data.DataLoader(gluon.data.ArrayDataset(X, np.arange(4)), 3)},
        {"calib_data": gluon.data.DataLoader(X, 3)},
        {"calib_data": mx.io.NDArrayIter(X, np.arange(4), 3)},
        {"calib_data": iter([X.astype(np.float64)])},
        {"calib_data": [X[:0], X]},
    ],
)
def test_a_network_that_has_not_run_takes_any_source_of_data(options):
    network = convnet()
    quantized = quant.quantize_net(network, **{"calib_mode": "naive"} | options)
    assert 0 < error_between(quantized, network, nd.array(X)) < TOLERANCE


@pytest.mark.parametrize(
    "options", [{"calib_data": [X]}, {"data_shapes": [mx.io.DataDesc("data", X.shape)]}]
)
def test_the_default_does_not_calibrate_and_says_so(options):
    network = convnet()
    with pytest.warns(UserWarning, match="slower than float32"):
        quantized = quant.quantize_net(network, **options)
    assert 0 < error_between(quantized, network, nd.array(X)) < TOLERANCE


def test_data_that_gives_no_ranges_is_reported():
    model = model_of(nets.perceptron)
    with pytest.warns(UserWarning, match="takes no ranges from calib_data"):
        model.quantized(X, calib_mode="none", calib_data=[X])
    with pytest.raises(ValueError, match="only empty batches"):
        model.quantized(X, calib_data=[X[:0]])


def test_the_network_is_unchanged_and_the_copy_is_its_own(tmp_path):
    network, x = convnet(), nd.array(X)
    exact = network(x).asnumpy()
    with mx.autograd.record():  # Which would move the running statistics.
        quantized = quant.quantize_net(network, calib_data=[x], calib_mode="naive")
    assert (network._active, network._cached_graph) == (False, ())
    np.testing.assert_array_equal(network(x).asnumpy(), exact)

    found = quantized(x).asnumpy()
    network.initialize(force_reinit=True)
    quantized.hybridize(backend="MKLDNN_QUANTIZE", static_alloc=True)
    quantized.export(tmp_path / "net")
    files = tmp_path / "net-symbol.json", "data", tmp_path / "net-0000.params"
    np.testing.assert_array_equal(gluon.SymbolBlock.imports(*files)(x).asnumpy(), found)


class Siamese(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.tower = nn.HybridSequential()
        self.tower.add(nn.Dense(16, "relu", use_bias=False), nn.Dense(8, use_bias=False))
        self.initialize(mx.init.Xavier())

    def hybrid_forward(self, F, left, right, unused=None):
        return self.tower(left), [self.tower(right)]


@pytest.mark.parametrize("is_loader", [True, False])
def test_two_inputs_through_one_block_get_their_own_ranges(is_loader):
    mx.random.seed(0)
    network, pair = Siamese(), (nd.array(X), nd.array(1000 * X))
    data = mx.io.NDArrayIter({"data1": pair[1], "data0": pair[0]}, batch_size=4)
    if is_loader:
        data = gluon.data.DataLoader(gluon.data.ArrayDataset(*pair, np.arange(4)), 4)
    left, (right,) = quant.quantize_net(network, calib_data=data, calib_mode="naive")(*pair)
    exact = [network.tower(x).asnumpy() for x in pair]
    assert error_of([left.asnumpy(), right.asnumpy()], exact) < TOLERANCE


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({"exclude_layers": ["net_conv0"]}, ["net_conv0_fwd"]),
        ({"exclude_layers": ["net_dense1_fwd"]}, ["net_dense1_fwd"]),
        ({"exclude_layers_match": ["dense"]}, ["net_dense0_fwd", "net_dense1_fwd"]),
        ({"exclude_layers_match": ["net*se1"]}, ["net_dense1_fwd"]),
        ({"exclude_layers_match": ["conv_bn"]}, ["net_conv0_fwd"]),
        ({"exclude_operators": ["Convolution"]}, ["net_conv0_fwd"]),
    ],
)
def test_layers_are_excluded_by_gluons_names(options, left):
    quantized = quant.quantize_net(convnet(), calib_data=[X], **options)
    layers = graph_of(quantized).nodes("Convolution", "FullyConnected")
    assert [node["name"] for node in layers] == left


class HalvingCollector:
    """Written for MXNet, which gives names as bytes and arrays as handles."""

    def __init__(self):
        self.min_max_dict = {}

    def collect(self, name, arr):
        values = nd.NDArray(ctypes.cast(arr, NDArrayHandle), writable=False).asnumpy()
        self.min_max_dict[py_str(name)] = values.min() / 2, values.max() / 2


def test_a_collector_of_the_users_own_decides_the_ranges():
    collector = HalvingCollector()
    options = {"calib_data": [X], "LayerOutputCollector": collector}
    quantized = quant.quantize_net_v2(convnet(), calib_mode="customize", **options)
    assert list(collector.min_max_dict) == [
        "data",
        "sg_mkldnn_conv_bn_act_0_output",
        "sg_mkldnn_fully_connected_eltwise_0_output",
    ]
    attrs = graph_of(quantized).nodes()[0]["attrs"]
    assert float(attrs["max_calib_range"]) == pytest.approx(X.max() / 2)
    with pytest.warns(UserWarning, match="unused unless calib_mode is 'customize'"):
        quant.quantize_net_v2(convnet(), calib_mode="naive", **options)


def test_what_cannot_be_done_for_a_network_is_said():
    with pytest.raises(ValueError, match="expected a HybridBlock"):
        quant.quantize_net(nn.Sequential())
    with pytest.raises(ValueError, match="pass calib_data or data_shapes"):
        quant.quantize_net(convnet())
    with pytest.warns(UserWarning, match="no layer's name contains 'lstm'"):
        quant.quantize_net(convnet(), calib_data=[X], exclude_layers_match=["lstm"])
    with pytest.warns(UserWarning, match="no layer left"):
        quant.quantize_net(convnet(), calib_data=[X], exclude_layers_match=["net"])
