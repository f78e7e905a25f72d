"""`export_model`: its arguments, its errors and its files."""

import logging
import subprocess
import sys

import numpy as np
import onnx
import pytest

import mxnet as mx
from mxnet.onnx import UnsupportedModelError, export_model
from mxnet.onnx._export import files
from onnx_runs import assert_alike, assert_runs_alike, exported, random_params, session_of

SHAPE = (2, 3, 6, 6)
INPUTS = {"data": np.random.default_rng(0).random(SHAPE, np.float32)}


def classifier():
    net = mx.sym.Convolution(mx.sym.var("data"), kernel=(3, 3), num_filter=8, name="conv")
    net = mx.sym.Dropout(mx.sym.relu(mx.sym.BatchNorm(net, name="norm")))
    return mx.sym.SoftmaxOutput(mx.sym.FullyConnected(net, num_hidden=5, name="fc"), name="softmax")


NET = classifier()
PARAMS = random_params(NET, data=SHAPE)
ARRAYS = {name: mx.nd.array(x) for name, x in PARAMS.items()}
STATES = {name: ARRAYS[name] for name in NET.list_auxiliary_states()}
ARGUMENTS = {name: x for name, x in ARRAYS.items() if name not in STATES}

pytestmark = pytest.mark.usefixtures("in_new_folder")


def described(values):
    return {
        value.name: [d.dim_param or d.dim_value for d in value.type.tensor_type.shape.dim]
        for value in values
    }


def test_the_graph_has_only_what_inference_needs():
    assert export_model(NET, ARRAYS, [SHAPE]) == "model.onnx"
    graph = onnx.load("model.onnx").graph
    assert [node.op_type for node in graph.node] == [
        *("Conv", "BatchNormalization", "Relu", "Flatten", "Gemm", "Softmax")
    ]
    assert described(graph.input) == {"data": list(SHAPE)}
    assert described(graph.output) == {"softmax": [2, 5]}
    assert {"conv_weight", "fc_bias"} < {tensor.name for tensor in graph.initializer}
    assert_runs_alike("model.onnx", NET, PARAMS, INPUTS)


@pytest.mark.parametrize(
    "call",
    [
        lambda: export_model("net-symbol.json", "net-0003.params", [SHAPE], [np.float32]),
        lambda: export_model(NET, [ARGUMENTS, STATES], [SHAPE], "float32"),
        lambda: export_model(NET, mx.nd.load("net-0003.params"), {"data": SHAPE}),
        lambda: export_model(NET, PARAMS, [SHAPE, (2,)], [np.float32] * 2),  # With the label's.
        lambda: export_model(NET, ARRAYS, input_shape=[SHAPE], input_type=np.float32),
        lambda: mx.contrib.onnx.export_model(NET, ARRAYS, [SHAPE]),
        lambda: mx.onnx.mx2onnx.export_model(NET, ARRAYS, [SHAPE]),
    ],
)
def test_each_form_of_the_arguments_gives_the_same_file(tmp_path, call):
    mx.model.save_checkpoint("net", 3, NET, ARGUMENTS, STATES)
    export_model(NET, ARRAYS, [SHAPE])
    expected = (tmp_path / "model.onnx").read_bytes()
    (tmp_path / "model.onnx").unlink()
    assert (tmp_path / call()).read_bytes() == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sym": 3}, "sym is a int"),
        ({"params": 3}, "params is a int"),
        ({"params": {"conv_weight": [1]}}, "conv_weight is a list"),
        ({"params": ARGUMENTS}, "3 variables .*: data, norm_moving_mean, norm_moving_var"),
        ({"in_shapes": None}, "no shape for data"),
        ({"in_shapes": SHAPE}, "in_shapes has 4 entries"),
        ({"in_shapes": [(None, 3, 6, 6)]}, "shape of data is .*expected a tuple of sizes"),
        ({"in_shapes": {"date": SHAPE}}, "names 'date'; the inputs are data"),
        ({"input_shape": [SHAPE]}, "give only one"),
        ({"dynamic_input_shapes": [(None, 3, 6, 6)]}, "dynamic must be True"),
        ({"dynamic": True, "dynamic_input_shapes": [(None, 4, 6, 6)]}, "does not fit"),
        ({"opset_version": 12}, "opset_version is 12; expected 13 to"),
    ],
)
def test_a_bad_argument_is_named(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        export_model(**{"sym": NET, "params": ARRAYS, "in_shapes": [SHAPE]} | changes)
    assert not list(tmp_path.iterdir())


def test_shapes_that_do_not_fit_the_weights_are_refused():
    with pytest.raises(mx.MXNetError, match="conv"):
        export_model(NET, ARRAYS, [(2, 4, 6, 6)])


def test_one_error_lists_all_that_is_unsupported_and_the_old_file_stays(tmp_path):
    (tmp_path / "model.onnx").write_text("old")
    data = mx.sym.var("data")
    net = mx.sym.gamma(mx.sym.gamma(data, name="first"), name="second")
    net, _ = mx.sym.contrib.foreach(lambda x, _: (mx.sym.erfinv(x, name="inner"), []), net, [])
    net = mx.sym.Dropout(net, mode="always", name="drop")
    with pytest.raises(UnsupportedModelError) as caught:
        export_model(net, {}, [(2, 3)])
    assert str(caught.value).splitlines()[1:] == [
        "  Dropout: mode 'always' is not exported (at drop)",
        "  erfinv (at inner)",
        "  gamma (at first, second)",
    ]
    assert (tmp_path / "model.onnx").read_text() == "old"


@pytest.mark.parametrize(("opset", "ir_version"), [(13, 7), (None, 8), (21, 10), (26, 13)])
def test_the_ir_version_is_the_lowest_that_has_the_opset(tmp_path, opset, ir_version):
    path = exported(tmp_path, NET, PARAMS, INPUTS, opset_version=opset)
    model = onnx.load(path)
    assert (model.opset_import[0].version, model.ir_version) == (opset or 17, ir_version)
    assert_runs_alike(path, NET, PARAMS, INPUTS)


@pytest.mark.parametrize("opset", [13, 17])
def test_float16_keeps_batch_norms_statistics_in_float32(tmp_path, opset):
    halves = {name: x if "norm" in name else x.astype("e") for name, x in PARAMS.items()}
    inputs = {"data": INPUTS["data"].astype("e")}
    path = export_model(NET, halves, [SHAPE], np.float16, opset_version=opset)
    expected = session_of(exported(tmp_path, NET, PARAMS, INPUTS, onnx_file_path="wide.onnx"))
    rounded = [y.astype("e") for y in expected.run(None, INPUTS)]
    assert_alike(session_of(path).run(None, inputs), rounded, 4e-3)


def test_a_variable_may_declare_its_shape_and_dtype():
    words = mx.sym.var("words", shape=(2, 3), dtype="int32")
    net = mx.sym.Embedding(words, input_dim=7, output_dim=4, name="table")
    params = {"table_weight": np.arange(28, dtype="f").reshape(7, 4)}
    path = export_model(net, params, dynamic=True)
    assert described(onnx.load(path).graph.input) == {"words": ["batch", 3]}
    assert_runs_alike(path, net, params, {"words": np.arange(15, dtype="i").reshape(5, 3)})


def test_a_missing_weight_does_not_become_an_input():
    net = mx.gluon.nn.Dense(2, in_units=3, prefix="dense_")(mx.sym.var("data"))
    with pytest.raises(ValueError, match="dense_weight, which is not among the params"):
        export_model(net, {}, {"data": (1, 3)})


def test_constants_are_computed_in_full_precision_under_autocast(tmp_path):
    weight = mx.sym.var("w")
    net = mx.sym.var("x") + mx.sym.dot(weight, weight)
    params, inputs = {"w": INPUTS["data"][0, 0]}, {"x": INPUTS["data"][0, 1]}
    with mx.amp.autocast("bfloat16"):
        path = exported(tmp_path, net, params, inputs)
    assert_runs_alike(path, net, params, inputs)


def test_what_leads_to_a_label_is_left_out():
    label = mx.sym.gamma(mx.sym.var("label").reshape((-1,)))
    path = export_model(mx.sym.SoftmaxOutput(mx.sym.var("data"), label), {}, [(2, 3)])
    assert [node.op_type for node in onnx.load(path).graph.node] == ["Softmax"]


def test_outputs_that_are_inputs_weights_or_each_other_get_values_of_their_own(tmp_path):
    a, w = mx.sym.var("a"), mx.sym.var("w")
    halves = mx.sym.split(a, 2, name="half")
    same = [mx.sym.exp(a, name="same"), mx.sym.exp(a, name="same"), mx.sym.sin(a, name="same")]
    net = mx.sym.Group([a, w, *halves, *same])
    params, inputs = {"w": np.ones(3, "f")}, {"a": np.arange(4, dtype="f").reshape(2, 2)}
    path = exported(tmp_path, net, params, inputs)
    names = ["a_1", "w", "half0", "half1", "same", "same_1", "same_2"]
    assert list(described(onnx.load(path).graph.output)) == names
    assert_runs_alike(path, net, params, inputs)


def test_a_size_that_the_weights_fix_stays_fixed_with_a_warning():
    net, params = mx.sym.dot(mx.sym.var("data"), mx.sym.var("w")), {"w": np.ones((3, 2), "f")}
    with pytest.warns(UserWarning, match="fixes the shape of data") as caught:
        path = export_model(net, params, dynamic=True, dynamic_input_shapes=[("n", None, None)])
    assert caught[0].filename == __file__
    assert described(onnx.load(path).graph.input) == {"data": ["n", "data_1", 3]}


def test_shape_inference_and_logging(caplog):
    with caplog.at_level(logging.INFO):
        export_model(NET, ARRAYS, [SHAPE], verbose=True, dynamic=True, run_shape_inference=True)
    assert "conv = Conv(data, conv_weight, conv_bias)" in caplog.messages
    assert described(onnx.load("model.onnx").graph.value_info)["conv"] == ["batch", 8, 4, 4]
    assert_runs_alike("model.onnx", NET, PARAMS, INPUTS)


def test_a_model_that_is_too_large_keeps_its_weights_beside_it(tmp_path, monkeypatch):
    asked = exported(tmp_path, NET, PARAMS, INPUTS, external_data=True).read_bytes()
    monkeypatch.setattr(files, "MOST_EMBEDDED_BYTES", 1000)
    assert exported(tmp_path, NET, PARAMS, INPUTS).read_bytes() == asked
    assert (tmp_path / "model.onnx.data").read_bytes() == PARAMS["fc_weight"].tobytes()
    assert_runs_alike(tmp_path / "model.onnx", NET, PARAMS, INPUTS)
    with pytest.raises(ValueError, match="too many for one ONNX file"):
        exported(tmp_path, NET, PARAMS, INPUTS, external_data=False)


def test_an_interrupted_save_leaves_both_old_files(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    for name in ("model.onnx", "model.onnx.data"):
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(files, "_point_at", interrupt)
    with pytest.raises(KeyboardInterrupt):
        exported(tmp_path, NET, PARAMS, INPUTS, external_data=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


def test_the_list_of_operators_needs_no_onnx():
    source = """
import sys
sys.modules["onnx"] = None
import mxnet as mx
names = mx.onnx.get_operator_support()
assert {"Convolution", "identity", "null"} < set(names) and "gamma" not in names
assert mx.onnx.get_operator_support(13) == names and mx.onnx.get_operator_support(12) == []
mx.onnx.export_model(mx.sym.var("x"), {}, [(1,)])
"""
    error = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True).stderr
    assert "needs the onnx package" in error


@pytest.mark.parametrize("dtype", [np.float64, np.dtype("float64"), "float64"])
def test_one_dtype_stands_for_all_however_it_is_spelt(dtype):
    path = export_model(mx.sym.var("a") + mx.sym.var("b"), {}, [(2,), (2,)], dtype)
    assert [x.type for x in session_of(path).get_inputs()] == ["tensor(double)"] * 2


def test_an_opset_in_its_place_of_mxnet_1_8_is_not_taken_for_dynamic():
    with pytest.raises(ValueError, match="Give opset_version by name"):
        export_model(NET, ARRAYS, [SHAPE], np.float32, "model.onnx", False, 13)


def test_a_size_of_zero_is_pointed_out():
    with pytest.warns(UserWarning, match="data will take only empty arrays"):
        export_model(NET, ARRAYS, [(0, *SHAPE[1:])])
