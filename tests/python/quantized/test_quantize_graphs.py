"""The graphs that quantization writes: their form, their results, and MXNet's results on them."""

import numpy as np
import pytest

import mxnet as mx
import quantizable as nets
from mxnet import nd, sym
from mxnet.contrib import quantization
from quantizable import Model, conv, dense, error_of, inputs, model_of, relu

pytestmark = pytest.mark.filterwarnings("error")

X = inputs()
# Rounding to 8 bits changes a normal variable by about 1%, and a pattern does so up to ten times.
TOLERANCE = 0.04
CHOICES = {
    "usual": {},
    "fullest": {
        "quantized_dtype": "int8",
        "quantize_mode": "full",
        "quantize_granularity": "channel-wise",
    },
    "uncalibrated": {"calib_mode": "none", "quantize_granularity": "channel-wise"},
}

IN_MXNET = """
arrays = {name: mx.nd.array(value, dtype=value.dtype) for name, value in arrays.items()}
executor = mx.sym.load_json(text).bind(mx.cpu(), arrays, aux_states=arrays, grad_req="null")
result = [output.asnumpy() for output in executor.forward()]
"""


def float_layers(model):
    return [node["name"] for node in model.nodes("Convolution", "FullyConnected")]


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("pattern", nets.PATTERNS)
def test_results_stay_close(pattern, choice):
    model = model_of(pattern)
    quantized = model.quantized(X, **CHOICES[choice])
    assert float_layers(quantized) == []
    assert 0 < error_of(quantized(X), model(X)) < TOLERANCE


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize("pattern", nets.PATTERNS)
def test_mxnet_runs_them(pattern, choice, reference):
    model = model_of(pattern)
    symbol, arguments, states = model.quantized(X, **CHOICES[choice])
    arrays = {name: array.asnumpy() for name, array in (arguments | states).items()} | {"data": X}
    assert error_of(reference(IN_MXNET, text=symbol.tojson(), arrays=arrays), model(X)) < TOLERANCE


@pytest.mark.parametrize("mode", ["smart", "full"])
@pytest.mark.parametrize("pattern", nets.UNBROKEN)
def test_data_is_quantized_once_and_the_last_layer_gives_floats(pattern, mode):
    quantized = model_of(pattern).quantized(X, quantize_mode=mode)
    ops = quantized.ops()
    assert [op for op in ops if op.endswith(("quantize", "quantize_v2"))] == ["quantize_v2"]
    assert quantized.nodes()[-1]["attrs"]["enable_float_output"] == "true"
    assert "__range_of__" not in quantized.symbol.tojson()


def test_a_residual_network_is_fused_with_uint8_after_each_relu():
    quantized = model_of(nets.residual).quantized(X)
    inner = quantized.symbol.get_internals()
    dtypes = dict(zip(inner.list_outputs(), inner.infer_type(data="float32")[1], strict=True))
    names = [node["name"] for node in quantized.nodes("_sg_mkldnn_conv")]
    assert {
        name.removeprefix("quantized_sg_mkldnn_"): dtypes[f"{name}_output"] for name in names
    } == {
        "conv_bn_act_0": np.uint8,
        "conv_act_1": np.uint8,
        "conv_bn_add_act_2": np.uint8,
        "conv_bn_add_act_3": np.uint8,
        "conv_4": np.int8,
    }


def test_the_parts_of_a_concatenation_share_its_range():
    model = model_of(lambda x: conv(sym.concat(relu(conv(x, "a")), relu(conv(x, "b"))), "c"))
    first, second, _ = model.quantized(X).nodes("_sg_mkldnn_conv")
    whole = model._replace(symbol=model.symbol.get_children()[0])(X)[0]
    for node in (first, second):
        assert float(node["attrs"]["max_calib_range"]) == pytest.approx(whole.max())


def test_only_the_full_mode_quantizes_beside_float_values():
    model = model_of(lambda x: conv(nets.pool(x) + sym.tanh(conv(x, "a")), "b"))
    lowered = {"quantized_pooling", "quantized_elemwise_add"}
    assert not lowered & set(model.quantized(X).ops())
    full = model.quantized(X, quantize_mode="full")
    assert lowered < set(full.ops())
    assert error_of(full(X), model(X)) < TOLERANCE


def test_the_full_mode_stores_embeddings_in_8_bits():
    words = np.arange(12, dtype=np.float32).reshape(4, 3)
    model = model_of(lambda x: dense(sym.Embedding(x, None, 12, 8, name="table"), "a"), (4, 3))
    assert model.quantized(words).arguments["table_weight"].dtype == np.float32
    full = model.quantized(words, quantize_mode="full")
    assert full.arguments["table_weight_quantize"].dtype == np.int8
    assert error_of(full(words), model(words)) < TOLERANCE


@pytest.mark.parametrize("samples", [1, 4])
def test_a_sum_that_broadcasts_stays_float(samples):
    model = model_of(lambda x: conv(sym.broadcast_add(conv(x, "a"), x.mean(0, True)), "b"))
    quantized = model.quantized(X[:samples])
    assert "broadcast_add" in quantized.ops()
    assert quantized(X)[0].shape == X.shape


@pytest.mark.parametrize("shape", [(0, 0, 0, 0), (1, *X.shape[1:])])
def test_one_sample_shows_a_sum_that_does_not_broadcast(shape):
    model = model_of(lambda x: nets.broadcast_shortcut(x.reshape(shape)), X[:1].shape)
    assert "broadcast_add" not in model.quantized(X[:1]).ops()


def test_channel_wise_scales_keep_a_small_unit():
    model = model_of(lambda x: dense(x, "a", no_bias=True))
    model.arguments["a_weight"][0] *= 1e-4
    exact = model(X)[0][:, 0]
    assert not model.quantized(X)(X)[0][:, 0].any()
    found = model.quantized(X, quantize_granularity="channel-wise")(X)[0][:, 0]
    assert error_of([found], [exact]) < TOLERANCE


def test_the_dtype_is_that_of_quantized_floats():
    model = model_of(lambda x: dense(x, "a"))

    def dtype_for(data, wanted):
        quantized = model.quantized(data, quantized_dtype=wanted)
        assert error_of(quantized(data), model(data)) < TOLERANCE
        return quantized._replace(symbol=quantized.symbol.get_children()[0])(data)[0].dtype

    assert [dtype_for(abs(X), one) for one in ("auto", "uint8", "int8")] == ["u1", "u1", "i1"]
    assert dtype_for(X, "auto") == np.int8
    with pytest.warns(UserWarning, match="data has negative values"):
        assert dtype_for(X, "uint8") == np.int8


@pytest.mark.parametrize("granularity", ["tensor-wise", "channel-wise"])
def test_dead_channels_and_layers(granularity):
    model = model_of(nets.residual)
    model.arguments["stem_weight"][:2] = 0
    model.arguments["b_norm_gamma"][:] = 0
    model.arguments["a_bias"][:] = -100  # Its ReLU gives only zeros.
    model.arguments["head_bias"][:] = 0
    options = {"quantize_granularity": granularity}
    assert error_of(model.quantized(X, **options)(X), model(X)) < TOLERANCE
    model.arguments["head_weight"][:] = 0
    model.arguments["head_bias"][:] = 3
    np.testing.assert_allclose(model.quantized(0 * X, **options)(X)[0], 3, rtol=0.01)


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({"excluded_sym_names": ["b", "head"]}, ["b", "head"]),
        ({"excluded_sym_names": ["sg_mkldnn_conv_bn_add_act_2"]}, ["b"]),
        ({"excluded_sym_names": ["quantized_sg_mkldnn_conv_bn_act_0"]}, ["stem"]),
        ({"excluded_op_names": ["FullyConnected"]}, ["head"]),
        ({"excluded_op_names": ["_sg_mkldnn_conv"]}, ["stem", "a", "b", "shortcut", "c"]),
    ],
)
def test_excluded_layers_stay_float(options, left):
    model = model_of(nets.residual)
    quantized = model.quantized(X, **options)
    assert float_layers(quantized) == left
    assert error_of(quantized(X), model(X)) < TOLERANCE


def test_an_excluded_operator_is_not_fused():
    quantized = model_of(nets.residual).quantized(X, excluded_op_names=["elemwise_add"])
    assert quantized.ops().count("elemwise_add") == 2


def test_a_name_that_matches_nothing_is_reported():
    model = model_of(nets.residual)
    with pytest.warns(UserWarning, match="no layer is named 'stm' .the closest is 'stem'"):
        model.quantized(X, excluded_sym_names=["stm"])
    with pytest.warns(UserWarning, match="no operator 'Deconvolution'"):
        model.quantized(X, excluded_op_names=["Deconvolution"])


@pytest.mark.parametrize("pattern", [nets.residual, nets.inverted, nets.branching])
def test_the_back_end_gives_mxnets_names_and_the_same_results(pattern, reference):
    model = model_of(pattern)
    fused = model._replace(symbol=model.symbol.get_backend_symbol("MKLDNN_QUANTIZE"))
    assert error_of(fused(X), model(X)) < 1e-5
    source = "result = mx.sym.load_json(text).get_backend_symbol('MKLDNN_QUANTIZE').tojson()"
    theirs = Model(sym.load_json(reference(source, text=model.symbol.tojson())), {}, {})
    kinds = ("_sg_mkldnn_conv", "_sg_mkldnn_fully_connected")
    ours, expected = ([node["name"] for node in one.nodes(*kinds)] for one in (fused, theirs))
    assert ours == expected != []


def test_the_back_end_before_and_after_changes_nothing():
    model = model_of(nets.residual)
    fused = model._replace(symbol=model.symbol.optimize_for("MKLDNN_QUANTIZE"))
    assert "BatchNorm" not in fused.ops()
    symbol = fused.quantized(X).symbol.get_backend_symbol("MKLDNN_QUANTIZE")
    direct = model.quantized(X)
    assert direct._replace(symbol=symbol).ops() == direct.ops()
    np.testing.assert_allclose(direct._replace(symbol=symbol)(X), direct(X), atol=1e-5)
    excluded = fused.quantized(X, excluded_sym_names=["stem"])
    assert excluded.nodes()[0]["name"] == "sg_mkldnn_conv_bn_act_0"


def test_the_back_end_finishes_what_mxnet_began(reference):
    model = model_of(nets.residual)
    source = """
    params = {name: mx.nd.array(value) for name, value in params.items()}
    fused = mx.sym.load_json(text).get_backend_symbol("MKLDNN_QUANTIZE")
    symbol, arguments, _ = mx.contrib.quantization.quantize_model(
        fused, params, params, label_names=[], calib_mode="naive", quantized_dtype="auto",
        calib_data=mx.io.NDArrayIter(x, batch_size=len(x)))
    finished = symbol.get_backend_symbol("MKLDNN_QUANTIZE").tojson()
    result = symbol.tojson(), finished, {name: one.asnumpy() for name, one in arguments.items()}
    """
    params = {name: x.asnumpy() for name, x in (model.arguments | model.states).items()}
    begun, theirs, arrays = reference(source, text=model.symbol.tojson(), params=params, x=X)
    arguments = {name: nd.array(value, dtype=value.dtype) for name, value in arrays.items()}
    ours = Model(
        sym.load_json(begun).get_backend_symbol("MKLDNN_QUANTIZE"), arguments, model.states
    )
    assert ours.ops() == Model(sym.load_json(theirs), {}, {}).ops()
    assert error_of(ours(X), model(X)) < TOLERANCE


def looped(x):
    def step(row, states):
        return dense(row, "inner", weight=weight, no_bias=True), states

    weight = sym.var("matrix", shape=(6, 8))
    rows = conv(x, "a").mean((2, 3)).expand_dims(1)
    return dense(sym.contrib.foreach(step, rows, [])[0], "b")


@pytest.mark.parametrize(
    "pattern",
    [
        looped,
        lambda x: dense(conv(x.reshape((0, 0, -1)), "inner", kernel=(3,), pad=(1,)), "b"),
        lambda x: dense(dense(x, "inner", weight=sym.var("w", shape=(6, 288)) * 2), "b"),
    ],
)
def test_layers_that_cannot_be_quantized_are_named_and_still_run(pattern):
    model = model_of(pattern)
    with pytest.warns(UserWarning, match="stay in float32: inner;"):
        quantized = model.quantized(X)
    assert 0 < error_of(quantized(X), model(X)) < TOLERANCE


def test_a_loss_layer_keeps_its_label_and_the_model_runs_in_a_module():
    model = model_of(lambda x: sym.SoftmaxOutput(nets.residual(x), name="softmax"))
    symbol, arguments, states = model.quantized(X)
    module = mx.mod.Module(symbol)
    batches = mx.io.NDArrayIter(X, np.zeros(4), batch_size=4)
    module.bind(batches.provide_data, batches.provide_label, for_training=False)
    module.set_params(arguments, states)
    exact = model(X, softmax_label=nd.zeros(4))
    assert error_of([module.predict(batches).asnumpy()], exact) < TOLERANCE


def test_models_that_cannot_be_quantized_are_refused():
    model = model_of(nets.residual)
    with pytest.raises(ValueError, match="already quantized"):
        model.quantized(X).quantized(X)
    halves = {name: array.astype("float16") for name, array in model.arguments.items()}
    with pytest.raises(ValueError, match="stem_weight is float16; cast the model"):
        model._replace(arguments=halves).quantized(X)
    with pytest.raises(ValueError, match="NaN or infinity in data"):
        model.quantized(np.where(X > 2, np.nan, X))
    model.arguments["head_weight"][0, 0] = np.inf
    with pytest.raises(ValueError, match="head_weight, which holds NaN or infinity"):
        model.quantized(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantized_dtype": "int4"}, "quantized_dtype is 'int4'"),
        ({"calib_mode": "mean"}, "calib_mode is 'mean'"),
        ({"calib_mode": "customize"}, "needs a LayerOutputCollector"),
        ({"quantize_mode": "all"}, "quantize_mode is 'all'"),
        ({"quantize_granularity": "row"}, "quantize_granularity is 'row'"),
        ({"excluded_sym_names": "a"}, "must be a list of strings"),
        ({"ctx": mx.gpu()}, "one CPU context"),
        ({"calib_data": None}, "needs calib_data"),
        ({"calib_data": []}, "no batches"),
        ({"calib_data": X}, "must give batches"),
        ({"calib_data": ["text"]}, "must hold arrays"),
        ({"num_calib_examples": 0}, "at least 1"),
        ({"data_names": ["image"]}, "needs data, which is neither"),
        ({"data_names": []}, "data_names is empty"),
        ({"data_names": ["data", "mask"]}, "takes 2 inputs"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        quantization.quantize_model(*model_of(nets.perceptron), **{"calib_data": [X]} | options)
