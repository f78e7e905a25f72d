"""The _sg_mkldnn_* nodes, written by hand and held to the operators of their subgraphs."""

import numpy as np
import pytest

import mxnet as mx
from fused_nodes import (
    ACTIVATIONS,
    CALIBRATED,
    CONV,
    DATA,
    DENSE,
    IMAGES,
    LEVELS,
    OTHER,
    conv,
    dense,
    drawn,
    fused,
    norm,
    quantized,
    relu,
)
from mxnet import sym
from operators_run import operators_run


def bound(graph, values, **options):
    def arrays(names):
        return {name: mx.nd.array(values[name], dtype=values[name].dtype) for name in names}

    states = arrays(graph.list_auxiliary_states())
    return graph.bind(mx.cpu(), arrays(graph.list_arguments()), aux_states=states, **options)


def run(graph, values):
    return [y.asnumpy() for y in bound(graph, values).forward()]


def check_quantized(op, subgraph, dtypes, shapes, wanted_dtype, values=None, **attrs):
    """The node must give the subgraph's result, rounded once."""
    integers, reals = quantized(values or drawn(subgraph, **shapes), dtypes)
    (expected,) = run(subgraph, reals)
    actual, *ends = run(fused(op, subgraph, dtypes, quantized=True, **attrs), integers)
    assert (actual.dtype, actual.shape) == (wanted_dtype, expected.shape)
    slack = 1e-5 * np.abs(expected).max()
    if ends:
        step = np.abs(ends).max() / LEVELS[wanted_dtype]
        if wanted_dtype == "int32":
            # MXNet's range of products counts 127 or 255 steps for each factor, without the half.
            first, *others = dtypes.values()
            is_layer = op in (CONV, DENSE)
            for dtype in (first, "int8" if is_layer or not others else others[0]):
                step *= 1 - 0.5 / LEVELS[dtype]
        else:
            assert np.ravel(ends).tolist() == [attrs["min_calib_range"], attrs["max_calib_range"]]
            limits = np.iinfo(wanted_dtype)
            expected = expected.clip(limits.min * step, limits.max * step)
        actual, slack = actual * float(step), slack + step / 2
    assert np.abs(actual - expected).max() <= slack


@pytest.mark.parametrize("is_calibrated", [True, False])
@pytest.mark.parametrize("addend", [None, "int8", "uint8"])
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_a_quantized_convolution_rounds_once(name, addend, is_calibrated):
    activation, dtype = ACTIVATIONS[name]
    y = norm(conv(), fix_gamma=False)
    attrs = {"with_bn": True, "with_sum": bool(addend), **(CALIBRATED if is_calibrated else {})}
    attrs["with_postsum_act" if addend else "with_act"] = name != "none"
    dtypes = {"data": "uint8", "other": addend} if addend else {"data": "int8"}
    subgraph = activation(OTHER + y if addend else y)
    dtype = dtype if is_calibrated else "int32"
    check_quantized(CONV, subgraph, dtypes, {"data": IMAGES}, dtype, **attrs)


@pytest.mark.parametrize(
    "subgraph, shape",
    [
        (conv(no_bias=True), IMAGES),
        (conv(num_group=4), IMAGES),
        (conv(num_group=2, stride=(2, 1), dilate=(1, 2)), IMAGES),
        (norm(conv(no_bias=True), eps=0.1), IMAGES),
        (norm(conv(1)), (2, 3, 7)),
        (norm(conv(3)), (1, 2, 3, 4, 5)),
        (norm(conv(layout="NHWC"), axis=-1), (2, 5, 6, 3)),
    ],
)
def test_each_kind_of_convolution(subgraph, shape):
    attrs = {"with_bn": subgraph.name == "b", **CALIBRATED}
    check_quantized(CONV, subgraph, {"data": "int8"}, {"data": shape}, "int8", **attrs)


def test_a_bias_fits_in_int32_beside_faint_data():
    values = drawn(conv(), data=IMAGES)
    values["data"] *= 1e-9
    check_quantized(CONV, conv(), {"data": "int8"}, {}, "int32", values)


@pytest.mark.parametrize("output", ["float32", "int32", "calibrated"])
@pytest.mark.parametrize("channel_wise", [False, True])
@pytest.mark.parametrize(
    "name, params",
    [
        ("none", {}),
        ("relu", {"flatten": False}),
        ("clip", {"no_bias": True}),
        ("leaky", {"flatten": False, "no_bias": True}),
        ("gelu", {}),
    ],
)
def test_a_quantized_dense_layer_rounds_once(name, params, channel_wise, output):
    activation, dtype = ACTIVATIONS[name]
    subgraph = activation(dense(**params))
    dtypes = dict.fromkeys(["data"] if channel_wise else subgraph.list_arguments(), "int8")
    attrs = {"with_eltwise": name != "none", "channel_wise_quantize": channel_wise}
    attrs |= CALIBRATED if output == "calibrated" else {"enable_float_output": output == "float32"}
    dtype = dtype if output == "calibrated" else output
    check_quantized(DENSE, subgraph, dtypes, {"data": (2, 3, 8)}, dtype, **attrs)


@pytest.mark.parametrize(
    "dtype, attrs",
    [("float32", {"enable_float_output": True}), ("int32", {}), ("int8", CALIBRATED)],
)
def test_quantized_attention_rounds_once(dtype, attrs):
    shapes, attrs = {"data": (5, 2, 24)}, {"heads": 2, **attrs}
    scores = sym.contrib.interleaved_matmul_selfatt_qk(DATA, heads=2)
    check_quantized("_sg_mkldnn_selfatt_qk", scores, {"data": "int8"}, shapes, dtype, **attrs)
    sums = sym.contrib.interleaved_matmul_selfatt_valatt(DATA, OTHER, heads=2)
    dtypes = {"data": "int8", "other": "uint8"}
    check_quantized("_sg_mkldnn_selfatt_valatt", sums, dtypes, shapes, dtype, **attrs)


def test_a_calibrated_residual_block_is_one_kernel_that_follows_its_parameters():
    subgraph = relu(norm(conv(), fix_gamma=False) + OTHER)
    dtypes = {"data": "uint8", "other": "int8"}
    flags = {"with_bn": True, "with_sum": True, "with_postsum_act": True, "quantized": True}
    node = fused(CONV, subgraph, dtypes, **flags, **CALIBRATED)
    values, _ = quantized(drawn(subgraph, data=IMAGES), dtypes)
    executor = bound(node, values)
    executor.forward()
    with operators_run() as counts:
        executor.forward()
    del counts["transpose"], counts["fused:remembered"]  # At the graph's ends, and the factors.
    assert counts == {"_int8_convolution_last": 1}
    for name in ("c_weight", "b_moving_mean", "data_max", "other_min"):
        before = executor.outputs[0].asnumpy()
        values[name] = values[name] * 2
        {**executor.arg_dict, **executor.aux_dict}[name][:] = values[name]
        after = executor.forward()[0].asnumpy()
        assert (after != before).any()
        np.testing.assert_array_equal(after, run(node, values)[0])


def test_a_float_node_has_gradients_and_keeps_its_statistics():
    def block(**params):
        return relu(norm(conv(), fix_gamma=False, **params) + OTHER)

    node = fused(CONV, block(), with_bn=True, with_sum=True, with_postsum_act=True)
    assert node.list_auxiliary_states() == ["b_moving_mean", "b_moving_var"]
    values = drawn(node, data=IMAGES)
    results = []
    for graph in (node, block(use_global_stats=True)):
        grads = {name: mx.nd.zeros(values[name].shape) for name in graph.list_arguments()}
        executor = bound(graph, values, args_grad=grads)
        (output,) = executor.forward(is_train=True)
        executor.backward(output)
        results.append({"output": output, **grads, **executor.aux_dict})
    for name, expected in results[1].items():
        assert expected.asnumpy().any()
        np.testing.assert_allclose(results[0][name].asnumpy(), expected.asnumpy(), 1e-5, 1e-5)


def test_a_block_with_a_fused_batch_norm_can_be_cast():
    node = fused(CONV, norm(conv()), with_bn=True)
    values = drawn(node, data=IMAGES)
    (expected,) = run(node, values)
    data = mx.nd.array(values.pop("data"), dtype="float16")
    block = mx.gluon.SymbolBlock(node, sym.var("data"))
    block.collect_params().load_dict({name: mx.nd.array(x) for name, x in values.items()})
    block.cast("float16")
    dtypes = {name: param.data().dtype for name, param in block.collect_params().items()}
    assert dtypes == {name: np.float32 if name[0] == "b" else np.float16 for name in values}
    np.testing.assert_allclose(block(data).asnumpy(), expected, atol=0.01)


@pytest.mark.parametrize(
    "op, subgraph, attrs",
    [
        (CONV, relu(conv()), {"with_relu": "true"}),
        (CONV, relu(conv() + OTHER), {"with_sum": "true", "with_postsum_relu": "true"}),
        (DENSE, relu(dense()), {"with_relu": "True"}),
        (CONV, conv() + DATA, {"with_sum": "true"}),
        (CONV, sym.elemwise_add(*[conv()] * 2), {"with_sum": "true"}),
    ],
)
def test_older_spellings_and_sums_of_shared_values(op, subgraph, attrs):
    values = drawn(subgraph, data=IMAGES)
    np.testing.assert_allclose(run(fused(op, subgraph, **attrs), values), run(subgraph, values))


@pytest.mark.parametrize(
    "op, subgraph, attrs, error",
    [
        (CONV, conv(), {"with_pooling": True}, "no parameter 'with_pooling'"),
        (CONV, conv(), {"with_bn": True}, "with_bn is True, but its subgraph has no BatchNorm"),
        (CONV, relu(conv()), {}, "with_act is False, but its subgraph has the activation"),
        (CONV, relu(conv()), {"with_postsum_act": True}, "with_postsum_act after a sum"),
        (CONV, sym.sin(conv(), name="s"), {}, r"s \(sin\), which cannot be fused with Convolution"),
        (CONV, sym.LeakyReLU(conv(), act_type="prelu"), {"with_act": True}, "cannot be fused"),
        (CONV, norm(relu(conv())), {"with_bn": True}, r"b \(BatchNorm\) is out of place"),
        (CONV, relu(DATA), {"with_act": True}, "out of place; expected Convolution"),
        (CONV, sym.Group([conv(), DATA]), {}, "only the first output"),
        (CONV, DATA, {}, "only the first output"),
        (CONV, conv(), {"quantized": True}, "got 3 inputs; expected 5"),
        (CONV, conv(), {"min_calib_range": 0}, "given together"),
        (DENSE, conv(), {}, "cannot be fused with FullyConnected"),
        (DENSE, dense() + OTHER, {}, r"\(elemwise_add\), which cannot be fused"),
        (
            "_sg_mkldnn_selfatt_qk",
            sym.contrib.interleaved_matmul_selfatt_qk(DATA, heads=2),
            {"heads": 4},
            "heads is 4, but its subgraph has 2",
        ),
    ],
)
def test_a_node_that_makes_no_sense_is_refused_as_it_loads(op, subgraph, attrs, error):
    with pytest.raises(mx.MXNetError, match=f"{op}: .*{error}"):
        fused(op, subgraph, **attrs)


def test_inputs_that_do_not_fit_are_refused():
    subgraph = norm(conv(), axis=2)
    node = fused(CONV, subgraph, ["data"], with_bn=True, quantized=True)
    values, reals = quantized(drawn(subgraph, data=(2, 4, 4, 4)), {"data": "int8"})
    with pytest.raises(mx.MXNetError, match="b normalizes axis 2"):
        run(node, values)
    with pytest.raises(mx.MXNetError, match="data has dtype float32; expected int8 or uint8"):
        run(node, values | reals)
    with pytest.raises(mx.MXNetError, match=r"data_max.*\(2,\)"):
        run(node, values | {"data_max": np.float32([1, 2])})
