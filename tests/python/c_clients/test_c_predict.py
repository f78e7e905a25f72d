"""The calls that existing clients of c_predict_api.h make, here and in MXNet's own library."""

import io
import json

import numpy as np
import pytest
import safetensors.numpy

import mxnet as mx
from c_predictor import CLIENT, PREDICT
from published import MODELS, TOLERANCE
from reference import here

LIST = """
handle, count = c.c_void_p(), c.c_uint()
check_call(lib.MXNDListCreate(contents, len(contents), c.byref(handle), c.byref(count)))
result = []
for index in range(count.value):
    key, values = c.c_char_p(), c.POINTER(c.c_float)()
    sizes, rank = c.POINTER(c.c_uint)(), c.c_uint()
    check_call(lib.MXNDListGet(handle, index, *map(c.byref, (key, values, sizes, rank))))
    result.append((key.value, np.ctypeslib.as_array(values, sizes[: rank.value]).copy()))
check_call(lib.MXNDListFree(handle))
"""


def assert_predicts_alike(reference, graph, params, shapes, count, outputs=()):
    data = np.random.uniform(0, 1, shapes["data"]).astype("float32")
    values = {"graph": graph, "params": params, "shapes": shapes, "outputs": outputs}
    values |= {"data": data, "count": count}
    theirs = reference(CLIENT + PREDICT, **values)
    for actual, expected in zip(here(CLIENT + PREDICT, **values), theirs, strict=True):
        assert actual.shape == expected.shape
        assert np.abs(actual - expected).max() <= TOLERANCE * np.abs(expected).max()
    assert any(np.ptp(expected) > 0 for expected in theirs)


@pytest.mark.parametrize("is_partial", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_a_published_model_gives_mxnets_outputs(reference, real_files, tmp_path, name, is_partial):
    path = real_files / name
    net = mx.sym.load(path)
    params = next(path.parent.glob("*.params"))
    arrays = mx.nd.load(params)
    if not any(":" in key for key in arrays):  # MXNet would leave such weights uninitialised.
        params = tmp_path / "tagged.params"
        mx.nd.save(params, {f"arg:{key}": array for key, array in arrays.items()})
    layers = [
        node["name"]
        for node in json.loads(net.tojson())["nodes"]
        if node["op"] in ("Convolution", "FullyConnected")
    ]
    outputs = layers[-1:] if is_partial else ()
    count = len(outputs) or len(net)
    files = path.read_bytes(), params.read_bytes()
    assert_predicts_alike(reference, *files, MODELS[name], count, outputs)


def test_a_mean_image_is_listed_as_in_mxnet(reference, real_files):
    contents = (real_files / "params-mean-image/mean_224.nd").read_bytes()
    [(key, ours)] = here(CLIENT + LIST, contents=contents)
    [(their_key, theirs)] = reference(CLIENT + LIST, contents=contents)
    assert (key, ours.shape) == (their_key, (3, 224, 224))
    np.testing.assert_array_equal(ours, theirs, strict=True)


def test_an_input_that_the_chosen_outputs_do_not_need_may_have_a_shape(reference, tmp_path):
    net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, no_bias=True, name="fc")
    graph = (net * mx.sym.var("im_info")).tojson().encode()
    mx.nd.save(tmp_path / "params", {"arg:fc_weight": mx.nd.arange(6).reshape(2, 3)})
    shapes = {"data": (1, 3), "im_info": (1, 2)}
    assert_predicts_alike(reference, graph, (tmp_path / "params").read_bytes(), shapes, 1, ["fc"])


def test_an_input_is_float32_whatever_its_variable_declares(reference, tmp_path):
    net = mx.sym.var("data", dtype="uint8").astype("float32") * mx.sym.var("scale")
    mx.nd.save(tmp_path / "params", {"arg:scale": mx.nd.array([[1, 2, 3]])})
    files = net.tojson().encode(), (tmp_path / "params").read_bytes()
    assert_predicts_alike(reference, *files, {"data": (1, 3)}, 1)


def test_the_parameters_may_be_safetensors_or_npz():
    graph = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, name="fc").tojson().encode()
    arrays = {"arg:fc_weight": np.float32([[1, 2]]), "fc_bias": np.float32([5])}
    np.savez_compressed(npz := io.BytesIO(), **arrays)
    values = {"graph": graph, "shapes": {"data": (1, 2)}, "outputs": (), "count": 1}
    for params in (safetensors.numpy.save(arrays), npz.getvalue()):
        (output,) = here(CLIENT + PREDICT, params=params, data=np.float32([3, 4]), **values)
        assert output.tolist() == [[16]]
