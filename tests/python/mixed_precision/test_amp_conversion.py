"""Symbols, models, blocks and bucketing modules with their casts written in."""

import json
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import amp, gluon, nd, sym
from mxnet.gluon import nn
from operators.running import dtype_name, to_numpy

SHAPE = (2, 2, 4, 4)
halves = pytest.mark.parametrize("half", ["float16", "bfloat16"])
stored_either_way = pytest.mark.parametrize("narrows", [False, True])


def model():
    data = sym.var("data")
    y = sym.Convolution(data, kernel=(1, 1), num_filter=2, name="conv")
    y = sym.broadcast_add(sym.BatchNorm(y, name="norm"), data, name="sum")
    symbol = sym.SoftmaxOutput(sym.FullyConnected(y, num_hidden=3, name="dense"), name="softmax")
    bound = symbol.simple_bind(mx.cpu(), data=SHAPE)
    args, states = (
        {name: nd.random.uniform(0.1, 0.5, array.shape) for name, array in arrays.items()}
        for arrays in (bound.arg_dict, bound.aux_dict)
    )
    return symbol, args, states


def output_of(symbol, args, states):
    return symbol.bind(mx.cpu(), args, aux_states=states).forward()[0].asnumpy()


def dtypes_in(symbol):
    inner = symbol.get_internals()
    bound = inner.simple_bind(mx.cpu(), "null", data=SHAPE)
    return dict(zip(inner.list_outputs(), map(dtype_name, bound.outputs), strict=True))


@halves
@stored_either_way
def test_a_converted_model_computes_what_autocast_does(half, narrows):
    symbol, args, states = model()
    inputs = {name: args.pop(name) for name in ("data", "softmax_label")}
    text = symbol.tojson(remove_amp_cast=False)
    converted, new_args, new_states = amp.convert_model(
        symbol, args, states, half, cast_optional_params=narrows
    )
    found = output_of(converted, new_args | inputs, new_states)
    with amp.autocast(half):
        assert_array_equal(found, output_of(symbol, args | inputs, states))
    assert not np.array_equal(found, output_of(symbol, args | inputs, states))
    narrow = {name for name, array in new_args.items() if dtype_name(array) == half}
    assert narrow == ({name for name in args if "norm" not in name} if narrows else set())
    assert {name for name, dtype in dtypes_in(converted).items() if dtype == half} >= narrow
    assert symbol.tojson(remove_amp_cast=False) == text


@halves
def test_mxnet_loads_it_and_infers_the_same_dtypes(half, reference):
    converted = amp.convert_symbol(model()[0], half).get_internals()
    theirs = reference(
        """
graph = mx.sym.load_json(text)
types = graph.infer_type(**dict.fromkeys(graph.list_arguments(), "float32"))[1]
result = [np.dtype(t).itemsize for t in types], graph.infer_shape(data=shape)[1]
""",
        text=converted.tojson(remove_amp_cast=False),
        shape=SHAPE,
    )
    types = converted.infer_type(**dict.fromkeys(converted.list_arguments(), "float32"))[1]
    assert theirs == ([np.dtype(t).itemsize for t in types], converted.infer_shape(data=SHAPE)[1])
    assert 2 in theirs[0]


def test_mxnets_own_conversion_runs_here(reference):
    symbol, args, states = model()
    text = reference(
        "from mxnet.contrib import amp\n"
        "graph = mx.sym.load_json(text)\n"
        "converted = amp.convert_symbol(graph, target_dtype_ops=['FullyConnected'])\n"
        "result = converted.tojson(remove_amp_cast=False)",
        text=symbol.tojson(),
    )
    ours = amp.convert_symbol(symbol, target_dtype_ops=["FullyConnected"])
    assert_array_equal(output_of(sym.load_json(text), args, states), output_of(ours, args, states))


def test_saving_can_take_the_casts_out_again(tmp_path):
    symbol, args, states = model()
    converted = amp.convert_symbol(symbol)
    nodes = json.loads(converted.tojson(remove_amp_cast=False))["nodes"]
    assert {"amp_cast", "amp_multicast"} <= {node["op"] for node in nodes}
    assert len({node["name"] for node in nodes}) == len(nodes)
    for removes, like in ((True, symbol), (False, converted)):
        mx.model.save_checkpoint(str(tmp_path / "m"), 0, converted, args, states, removes)
        loaded = mx.model.load_checkpoint(str(tmp_path / "m"), 0)
        assert_array_equal(output_of(*loaded), output_of(like, args, states))


@halves
def test_saving_16_bit_weights_without_their_casts_warns(half, tmp_path):
    converted = amp.convert_model(*model(), half, cast_optional_params=True)
    with pytest.warns(UserWarning, match="pass remove_amp_cast=False"):
        mx.model.save_checkpoint(str(tmp_path / "m"), 0, *converted)
    with warnings.catch_warnings(action="error"):
        mx.model.save_checkpoint(str(tmp_path / "m"), 0, *converted, remove_amp_cast=False)
        mx.model.save_checkpoint(str(tmp_path / "m"), 0, *amp.convert_model(*model(), half))


def test_converting_twice_changes_no_result():
    symbol, args, states = model()
    once = amp.convert_symbol(symbol)
    assert_array_equal(
        output_of(amp.convert_symbol(once), args, states), output_of(once, args, states)
    )


@pytest.mark.parametrize(
    "options",
    [
        {"excluded_sym_names": ["dense"]},
        {"fp32_ops": ["FullyConnected"]},
        {"target_dtype_ops": ["Convolution"]},
        {"conditional_fp32_ops": [("FullyConnected", "num_hidden", ["3"])]},
    ],
)
def test_exceptions_keep_a_layer_in_float32(options):
    dtypes = dtypes_in(amp.convert_symbol(model()[0], **options))
    assert (dtypes["conv_output"], dtypes["dense_output"]) == ("float16", "float32")


@pytest.mark.parametrize("data_names", [None, ["data"]])
def test_data_and_weights_that_are_also_read_wide_stay_float32(data_names):
    tied = sym.var("tied")
    y = sym.FullyConnected(sym.var("data"), tied, num_hidden=2, name="dense")
    symbol = sym.Group([y, sym.norm(tied)])
    converted = amp.convert_symbol(symbol, data_names=data_names, cast_optional_params=True)
    dtypes = dtypes_in(converted)
    assert [dtypes[name] for name in ("data", "tied", "dense_bias")] == [
        *["float32"] * 2,
        "float16",
    ]
    assert dtypes[converted.list_outputs()[0]] == "float32"


def test_sparse_variables_are_not_cast():
    table = sym.var("table", stype="row_sparse")
    y = sym.FullyConnected(sym.FullyConnected(sym.var("data"), num_hidden=2), table, num_hidden=2)
    nodes = json.loads(amp.convert_symbol(y).tojson(remove_amp_cast=False))["nodes"]
    sources = [nodes[source]["name"] for source, *_ in nodes[-1]["inputs"]]
    assert sources[0].endswith("amp_cast_float32")
    assert sources[1] == "table"


@halves
@stored_either_way
def test_a_converted_block_runs_and_exports(half, narrows, tmp_path):
    net = nn.HybridSequential()
    net.add(nn.Conv2D(2, 1), nn.BatchNorm(), nn.Dense(3))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    with pytest.raises(RuntimeError, match="run it once"):
        amp.convert_hybrid_block(net, half)
    x = nd.random.uniform(shape=SHAPE)
    exact = net(x).asnumpy()
    converted = amp.convert_hybrid_block(net, half, ctx=mx.cpu(), cast_optional_params=narrows)
    found = converted(x).asnumpy()
    with amp.autocast(half):
        assert_array_equal(found, to_numpy(net(x)))
    weight = converted.collect_params()[net[0].weight.name].data()
    assert dtype_name(weight) == (half if narrows else "float32")
    converted.export(tmp_path / "net", remove_amp_cast=False)
    files = tmp_path / "net-symbol.json", "data", tmp_path / "net-0000.params"
    assert_array_equal(gluon.SymbolBlock.imports(*files)(x).asnumpy(), found)
    weight[:] = 0
    assert_array_equal(net(x).asnumpy(), exact)


@stored_either_way
def test_a_bucketing_module_converts_buckets_that_it_has_yet_to_see(narrows):
    def generate(length):
        y = sym.FullyConnected(sym.var("data"), num_hidden=3, flatten=False, name="dense")
        return sym.softmax(sym.slice_axis(y, 1, 0, length)), ["data"], []

    def bound(module):
        module.bind([("data", (1, 4, 5))], for_training=False)
        return module

    module = bound(mx.mod.BucketingModule(generate, 4))
    with pytest.raises(ValueError, match="no parameters"):
        amp.convert_bucketing_module(module)
    module.init_params(mx.init.Xavier())
    converted = bound(amp.convert_bucketing_module(module, cast_optional_params=narrows))
    for length in (4, 2):
        x = nd.random.uniform(shape=(1, length, 5))
        batch = mx.io.DataBatch([x], bucket_key=length, provide_data=[("data", x.shape)])
        for each in (module, converted):
            each.forward(batch)
        exact, found = (each.get_outputs()[0].asnumpy() for each in (module, converted))
        assert_allclose(found, exact, atol=2e-3)
        assert not np.array_equal(found, exact)
    weight = converted.get_params()[0]["dense_weight"]
    assert dtype_name(weight) == ("float16" if narrows else "float32")


def test_bad_arguments_are_named():
    with pytest.raises(AssertionError, match="expected a Symbol"):
        amp.convert_symbol("model-symbol.json")
    with pytest.raises(AssertionError, match="aux_params must be a dict"):
        amp.convert_model(model()[0], {}, None)
    with pytest.warns(UserWarning, match="no nodes .'fc9'. to exclude"):
        amp.convert_symbol(model()[0], excluded_sym_names=["fc9"])
