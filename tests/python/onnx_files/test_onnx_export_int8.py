"""Fused and quantized graphs, exported with QuantizeLinear and DequantizeLinear."""

import onnx
import onnxruntime
import pytest

import quantizable
from fused_nodes import (
    ACTIVATIONS,
    CALIBRATED,
    CONV,
    DATA,
    DENSE,
    IMAGES,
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
from onnx_runs import (
    assert_alike,
    assert_runs_alike,
    assert_within_a_step,
    exported,
    in_mxnet,
    session_of,
)

QK, VALATT = "_sg_mkldnn_selfatt_qk", "_sg_mkldnn_selfatt_valatt"
LEAKY = ACTIVATIONS["leaky"][0]
SCORES = sym.contrib.interleaved_matmul_selfatt_qk(DATA, heads=2)
VALUES = sym.contrib.interleaved_matmul_selfatt_valatt(DATA, OTHER, heads=2)
RESIDUAL = {"with_bn": True, "with_sum": True, "with_postsum_act": True}
# The operator, its subgraph, the shape of its data, what is quantized to what, its attributes.
LAYERS = {
    "residual": (
        *(CONV, relu(OTHER + norm(conv(), fix_gamma=False)), IMAGES),
        *({"data": "uint8", "other": "int8"}, RESIDUAL),
    ),
    "leaky": (CONV, LEAKY(conv(no_bias=True)), IMAGES, {"data": "int8"}, {"with_act": True}),
    "rows": (
        *(DENSE, relu(dense(flatten=False)), (2, 3, 4), {"data": "uint8"}),
        {"with_eltwise": True, "channel_wise_quantize": True},
    ),
    "stored": (DENSE, dense(), IMAGES, dict.fromkeys(["data", "f_weight", "f_bias"], "int8"), {}),
    "scores": (QK, SCORES, (3, 2, 12), {"data": "int8"}, {"heads": 2}),
    "values": (VALATT, VALUES, (3, 2, 12), {"data": "int8", "other": "uint8"}, {"heads": 2}),
}


def parted(values):
    """The params, and the inputs."""
    inputs = {name: x for name, x in values.items() if name in ("data", "other")}
    return {name: x for name, x in values.items() if name not in inputs}, inputs


@pytest.mark.parametrize("name", LAYERS)
def test_a_fused_layer_in_floats(tmp_path, name):
    op, subgraph, shape, _, attrs = LAYERS[name]
    net = fused(op, subgraph, **attrs)
    params, inputs = parted(drawn(subgraph, data=shape))
    assert_runs_alike(exported(tmp_path, net, params, inputs), net, params, inputs)


@pytest.mark.parametrize("calibration", [CALIBRATED, {}])
@pytest.mark.parametrize("name", LAYERS)
def test_a_fused_layer_in_eight_bits(tmp_path, name, calibration):
    op, subgraph, shape, dtypes, attrs = LAYERS[name]
    net = fused(op, subgraph, dtypes, quantized=True, **attrs, **calibration)
    params, inputs = parted(quantized(drawn(subgraph, data=shape), dtypes)[0])
    values, *ends = session_of(exported(tmp_path, net, params, inputs)).run(None, inputs)
    expected_values, *expected_ends = in_mxnet(net, params, inputs)
    assert_within_a_step(values, expected_values)
    assert_alike(ends, expected_ends)


@pytest.mark.parametrize("pattern", quantizable.PATTERNS)
def test_a_quantized_model_is_as_close_to_the_float_one_in_onnx_runtime(tmp_path, pattern):
    model, data = quantizable.model_of(pattern), quantizable.inputs()
    small = model.quantized(data)
    path = exported(tmp_path, small.symbol, small[1:], {"data": data[:1]}, dynamic=True)
    exact = model(data)
    error = quantizable.error_of(session_of(path).run(None, {"data": data}), exact)
    # The runtimes round differently, so their errors are alike only in size.
    assert error < 2 * quantizable.error_of(small(data), exact) < 0.2


def test_onnx_runtime_finds_its_own_eight_bit_kernels(tmp_path):
    data = quantizable.inputs()
    small = quantizable.model_of(quantizable.branching).quantized(data)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    onnxruntime.InferenceSession(
        exported(tmp_path, small.symbol, small[1:], {"data": data}), options
    )
    calls = [node.op_type for node in onnx.load(tmp_path / "optimized.onnx").graph.node]
    assert (calls.count("QLinearConv"), calls.count("Conv")) == (3, 0)
