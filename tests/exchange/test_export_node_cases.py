"""The onnx package's node tests, imported and exported again."""

import numpy as np
import onnx
import pytest

import mxnet as mx
from onnx_node_cases import node_cases
from onnx_runs import exported, in_onnx_runtime

LEFT_OUT = (
    # The exporter refuses what the importer makes of these.
    *("test_col2im", "test_einsum_batch_diagonal", "test_loop11", "test_upsample_nearest"),
    # The importer computes these in float64, for which ONNX Runtime lacks Conv and Cos.
    *("test_convinteger", "test_qlinearconv", "test_stft"),
)
CASES = {
    case.name: case
    for case in node_cases()
    if case.kind == "exact" and "_expanded" not in case.name and not case.name.startswith(LEFT_OUT)
}


@pytest.mark.parametrize("name", CASES)
def test_a_case_still_passes(tmp_path, name):
    case, model = CASES[name], onnx.ModelProto()
    model.CopyFrom(case.model)
    arrays, expected = case.data_sets()[0]
    inputs = {}
    for place, (info, array) in enumerate(zip(model.graph.input, arrays, strict=True)):
        if place and (array.dtype == np.int64 or array.size == 1):  # As models hold axes and sizes.
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, info.name))
        else:
            inputs[info.name] = array
    symbol, *params = mx.onnx.import_model(model)
    inputs = {key: array for key, array in inputs.items() if key in symbol.list_inputs()}
    actual = in_onnx_runtime(exported(tmp_path, symbol, params, inputs), inputs)
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, case.rtol, case.atol, strict=True)
