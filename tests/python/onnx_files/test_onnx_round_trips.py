"""Out and in again, and in and out again. tests/exchange does so with every operator."""

import numpy as np
import pytest

import mxnet as mx
import quantizable
from onnx_runs import (
    assert_alike,
    exported,
    imported_again,
    in_mxnet,
    in_onnx_runtime,
    random_params,
)
from onnx_texts import expected_of, floats, model_of
from onnx_transformer import sample, transformer

DATA = mx.sym.var("data")


def recurrent(x):
    return mx.gluon.rnn.LSTM(4, 2, layout="NTC", bidirectional=True, input_size=3)(x)


def scanning(x):
    steps = x.swapaxes(0, 1)
    return mx.sym.contrib.foreach(lambda x, s: (x + s, x * s), steps, x.mean(axis=1))[0]


@pytest.mark.parametrize(
    ("network", "traced", "other"),
    [
        (quantizable.residual, (1, 8, 6, 6), (3, 8, 5, 7)),
        (quantizable.branching, (1, 8, 6, 6), (3, 8, 5, 7)),
        (recurrent, (1, 4, 3), (2, 6, 3)),
        (scanning, (1, 4, 3), (2, 6, 3)),
    ],
)
def test_an_exported_network_is_imported_again(tmp_path, network, traced, other):
    net = network(DATA)
    params, inputs = random_params(net, data=traced), {"data": floats(*other)}
    shape = [a if a == b else None for a, b in zip(traced, other, strict=True)]
    dynamic = {"dynamic": True, "dynamic_input_shapes": [shape]}
    path = exported(tmp_path, net, params, {"data": floats(*traced)}, **dynamic)
    assert_alike(imported_again(path, inputs), in_mxnet(net, params, inputs))


def check_exported_again(folder, original, *samples):
    symbol, *params = mx.onnx.import_model(original)
    shapes = {
        x.name: [dim.dim_param or dim.dim_value for dim in x.type.tensor_type.shape.dim]
        for x in original.graph.input
    }
    all_inputs = [dict(zip(shapes, arrays, strict=True)) for arrays in samples]
    path = exported(
        folder, symbol, params, all_inputs[0], dynamic=True, dynamic_input_shapes=shapes
    )
    for inputs in all_inputs:
        assert_alike(in_onnx_runtime(path, inputs), expected_of(original, *inputs.values()))


def test_an_imported_transformer_is_exported_again(tmp_path):
    check_exported_again(tmp_path, transformer(), sample(1, 4), sample(3, 9))


def test_sizes_that_come_from_values_are_exported_again(tmp_path):
    original = model_of("""
        g (float[n, 6] x, int64[1] k) => (float[n, m] best, float[n, l] tail, int64[c] steps)
        <int64[1] one = {1}, int64[1] four = {-4}, int64[1] end = {99}, int64 unit = {1}> {
            best, places = TopK(x, k)
            begin = Div(four, k)
            tail = Slice(x, begin, end, one)
            count = Size(x)
            steps = Range(unit, count, unit)
        }""")
    samples = [(floats(rows, 6), np.array([k])) for rows, k in [(2, 1), (3, 3)]]
    check_exported_again(tmp_path, original, *samples)
