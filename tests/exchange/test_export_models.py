"""Whole models through ONNX: the zoo's families, and the graphs that MXNet's users published."""

import json

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

import mxnet as mx
from conftest import real_files  # noqa: F401
from mxnet.gluon.model_zoo import vision
from onnx_runs import (
    assert_alike,
    assert_runs_alike,
    exported,
    imported_again,
    in_mxnet,
    in_onnx_runtime,
    random_params,
    session_of,
)
from published import (
    GRAPHS,
    MODELS,
    REFUSED,
    SUPPRESSION,
    cut_before_suppression,
    images,
    on_the_cutoff,
    with_raw_scores,
)

TOLERANCE = 1e-4
# One of each family, and the side of its images.
ZOO = {
    "alexnet": 63,
    "densenet121": 224,
    "inceptionv3": 299,
    "mobilenet0.25": 64,
    "mobilenetv2_0.25": 64,
    "resnet18_v1": 64,
    "resnet50_v2": 64,
    "squeezenet1.0": 224,
    "vgg11_bn": 32,
}
SMALLER = {
    "symbols/RN101-5k500-symbol.json": images(64),
    "symbols/mask_rcnn_resnet18_v1b_coco-symbol.json": images(160, width=192),
    "symbols/resnet-152-symbol.json": images(64),
    "symbols/resnet50_v2-symbol.json": images(64),
    "symbols/se_resnext101_32x4d-symbol.json": images(64),
    "symbols/ssd_512_resnet50_v1-symbol.json": images(128),
    "symbols/ssd_512_vgg16_atrous-symbol.json": images(300),
    "symbols/vgg19-symbol.json": images(32),
}


def drawn(shapes, seed=1):
    rng = np.random.default_rng(seed)
    # BERT's words, segments and lengths.
    whole = {"data0": (0, 1000), "data1": (0, 2), "data2": (200, 300)}
    return {
        name: (rng.integers(*whole[name], shape) if name in whole else rng.random(shape)).astype(
            "f"
        )
        for name, shape in shapes.items()
        if not name.endswith("label")
    }


def assert_varies(outputs):
    assert all(np.isfinite(y).all() and np.ptp(y) > 0 for y in outputs)


def seeded_params(symbol, shapes):
    params, rng = random_params(symbol, **shapes), np.random.default_rng(2)
    for name, array in params.items():
        if "anchor" in name or name.endswith(("std", "scale")):
            array[...] = rng.uniform(1, 50, array.shape)
    return params


def responsive_params(symbol, shapes):
    """Weights with which every output depends on the input far more than the tolerance allows.

    Where the signal fades from layer to layer, the last biases alone decide the outputs, and a
    fault in the first layers would pass.
    """
    params, inputs, others = seeded_params(symbol, shapes), drawn(shapes), drawn(shapes, seed=3)
    for _ in range(8):
        pairs = zip(in_mxnet(symbol, params, inputs), in_mxnet(symbol, params, others), strict=True)
        if all(np.abs(a - b).max() > 100 * TOLERANCE * np.abs(a).max() for a, b in pairs):
            return params
        for name, array in params.items():
            if name.endswith("weight"):
                array *= 1.15
    pytest.fail("the outputs hardly depend on the input")


@pytest.mark.parametrize("name", ZOO)
def test_a_family_of_the_zoo_with_a_dynamic_batch(tmp_path, name):
    symbol = vision.get_model(name, classes=10)(mx.sym.var("data"))
    shape = (3, ZOO[name], ZOO[name])
    params = responsive_params(symbol, {"data": (1, *shape)})
    path = exported(tmp_path, symbol, params, drawn({"data": (1, *shape)}), dynamic=True)
    inputs = drawn({"data": (2, *shape)})
    expected = in_mxnet(symbol, params, inputs)
    assert_varies(expected)
    for run in (in_onnx_runtime, imported_again):
        assert_alike(run(path, inputs), expected, TOLERANCE)


@pytest.mark.parametrize("name", MODELS)
def test_a_published_model_from_its_files(tmp_path, real_files, name):  # noqa: F811
    graph = real_files / name
    weights = next(graph.parent.glob("*.params"))
    inputs = drawn(MODELS[name])
    path = exported(tmp_path, str(graph), str(weights), inputs)
    params = {key.split(":")[-1]: x.asnumpy() for key, x in mx.nd.load(weights).items()}
    labels = {key: np.zeros(shape, "f") for key, shape in MODELS[name].items() if key not in inputs}
    assert_runs_alike(path, mx.sym.load(graph), params | labels, inputs, tolerance=TOLERANCE)


@pytest.mark.parametrize("name", GRAPHS)
def test_a_published_graph_with_seeded_weights(tmp_path, real_files, name):  # noqa: F811
    shapes = SMALLER.get(name) or GRAPHS[name][1] or GRAPHS[name][0]
    graph = with_raw_scores(real_files / name)
    symbol = mx.sym.load_json(json.dumps(graph))
    params, inputs = responsive_params(symbol, shapes), drawn(shapes)
    expected = in_mxnet(symbol, params, inputs)
    actual = session_of(exported(tmp_path, symbol, params, inputs)).run(None, inputs)
    if any(node["op"] == SUPPRESSION for node in graph["nodes"]):
        # The whole detector has run. Rounding reorders boxes, so it is compared in pieces.
        assert [y.shape for y in actual] == [y.shape for y in expected]
        graph, boxes = cut_before_suppression(graph, expected)
        symbol, inputs = mx.sym.load_json(json.dumps(graph)), inputs | boxes
        actual = session_of(exported(tmp_path, symbol, params, inputs)).run(None, inputs)
    for output, ours, theirs in zip(symbol.list_outputs(), actual, expected, strict=True):
        if output.startswith("ssd0_concat"):
            unsure = on_the_cutoff(ours, theirs)
            ours[unsure, :2] = theirs[unsure, :2]
    assert_varies(expected)
    assert_alike(actual, expected, TOLERANCE)


def test_the_network_under_a_forks_loss(tmp_path, real_files):  # noqa: F811
    graph = json.loads((real_files / REFUSED).read_text())
    graph["heads"] = graph["nodes"][-1]["inputs"][:1]
    symbol, shapes = mx.sym.load_json(json.dumps(graph)), images(128, 1)
    params, inputs = responsive_params(symbol, shapes), drawn(shapes)
    path = exported(tmp_path, symbol, params, inputs)
    assert_runs_alike(path, symbol, params, inputs, tolerance=TOLERANCE)


@pytest.mark.parametrize(
    ("name", "dims", "traced", "other"),
    [
        ("mobilefacedet_v1_mxnet", ("n", "h", "w", 3), (1, 64, 64, 3), (2, 96, 128, 3)),
        ("ssd_512_resnet50_v1", ("n", 3, "h", "w"), (1, 3, 512, 512), (2, 3, 96, 128)),
    ],
)
def test_a_detector_at_another_size(tmp_path, real_files, name, dims, traced, other):  # noqa: F811
    symbol = mx.sym.load_json(
        json.dumps(with_raw_scores(real_files / f"symbols/{name}-symbol.json"))
    )
    params, inputs = responsive_params(symbol, {"data": other}), drawn({"data": other})
    dynamic = {"dynamic": True, "dynamic_input_shapes": [dims]}
    path = exported(tmp_path, symbol, params, drawn({"data": traced}), **dynamic)
    (_, scores, _, boxes), expected = (
        in_onnx_runtime(path, inputs),
        in_mxnet(symbol, params, inputs),
    )
    if name.startswith("ssd"):
        unsure = on_the_cutoff(boxes, expected[3])
        boxes[unsure, :2] = expected[3][unsure, :2]
    assert_varies(expected)
    # Boxes of nearly equal scores may change places, which the scores themselves do not show.
    assert_alike([scores, boxes], [expected[1], expected[3]], TOLERANCE)


def test_an_imported_transformer_is_exported_again(tmp_path):
    original = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    symbol, *params = mx.onnx.import_model(original)

    def tokens(batch, length):
        rng = np.random.default_rng(0)
        mask = (np.arange(length) < rng.integers(1, length + 1, (batch, 1))).astype(np.int64)
        words = rng.integers(1000, 30000, (batch, length))
        return {"input_ids": words, "attention_mask": mask, "token_type_ids": words % 2}

    shapes = dict.fromkeys(tokens(1, 1), ("batch", "length"))
    path = exported(
        tmp_path, symbol, params, tokens(1, 4), dynamic=True, dynamic_input_shapes=shapes
    )
    inputs = tokens(3, 17)
    expected = in_onnx_runtime(original, inputs)
    for run in (in_onnx_runtime, imported_again):
        assert_alike(run(path, inputs), expected, TOLERANCE)
