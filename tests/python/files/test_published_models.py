"""The graphs and models that MXNet's users published, beside MXNet itself.

Graphs run on small images, and the largest are only loaded. With MXWEAVE_FULL_MODELS=1 they all
run, at the sizes that they were made for. `-rP` shows each one's error.
"""

import json
import os
import re

import numpy as np
import pytest

import mxnet as mx

FULL = os.environ.get("MXWEAVE_FULL_MODELS") == "1"
TOLERANCE = 1e-4
SUPPRESSION = "_contrib_box_nms"


def images(side, channels=3, width=None):
    return {"data": (1, channels, side, width or side)}


# The shapes of a graph's inputs, and smaller ones that do as well, unless it is too heavy for any.
GRAPHS = {
    "symbols/Inception-BN-symbol.json": (images(224), None),
    "symbols/RN101-5k500-symbol.json": (images(224), None),
    "symbols/caffenet-symbol.json": (images(227), None),
    "symbols/cifar_wideresnet16_10-symbol.json": (images(32), None),
    "symbols/inceptionv3_ucf101-symbol.json": (images(299), None),
    "symbols/lightened_cnn-symbol.json": (images(128, 1), images(128, 1)),
    "symbols/mask_rcnn_resnet18_v1b_coco-symbol.json": (images(600, width=800), None),
    "symbols/mobilefacedet_v1_mxnet-symbol.json": (
        {"data": (1, 256, 256, 3)},
        {"data": (1, 64, 64, 3)},
    ),
    "symbols/resnet-152-symbol.json": (images(224), None),
    "symbols/resnet18_v1-symbol.json": (images(224), images(64)),
    "symbols/resnet50_v2-symbol.json": (images(224), None),
    "symbols/se_resnext101_32x4d-symbol.json": (images(224), None),
    "symbols/simple_pose_resnet18_v1b-symbol.json": (images(256, width=192), images(64)),
    "symbols/squeezenet_v1.1-symbol.json": (images(227), images(99)),
    "symbols/squeezenet_v1.2-symbol.json": (images(227), images(227)),
    "symbols/ssd_512_resnet50_v1-symbol.json": (images(512), None),
    "symbols/ssd_512_vgg16_atrous-symbol.json": (images(512), None),
    "symbols/static_bert_qa-symbol.json": (
        {"data0": (1, 384), "data1": (1, 384), "data2": (1,)},
        None,
    ),
    "symbols/vgg19-symbol.json": (images(224), None),
    "upstream/save_000800.json": ({"data": (4, 200)}, {"data": (4, 200)}),
    "upstream/test_mkldnn_test_mkldnn_model_model1.json": (images(300), None),
}
# These have their weights beside them.
MODELS = {
    "cifar-resnet20-v1/cifar_resnet20_v1-symbol.json": {"data": (2, 3, 32, 32)},
    "go-predictor-tiny/go_test-symbol.json": {"data": (1, 10), "softmax_label": (1, 10)},
    "lffd-plate-small/symbol_64_512_16L_3scales_v1_small_deploy.json": images(640 if FULL else 160),
    "mobileface-v1/MobileFace_Identification_V1-symbol.json": {"data": (2, 1, 100, 100)},
    "sagemaker-linreg/model-symbol.json": {"data": (3, 2)},
    "sagemaker-mnist-2020/model-symbol.json": {"data": (2, 784)},
    "sagemaker-mnist-gluon/model.json": {"data": (2, 784)},
}
REFUSED = "symbols/lightened_moon_fuse-symbol.json"
SHAPES = {name: full for name, (full, _) in GRAPHS.items()} | MODELS

DESCRIBE = """
net = mx.sym.load(path)
names = net.list_arguments(), net.list_auxiliary_states(), net.list_outputs()
result = net.tojson(), names, net.infer_shape(**shapes)
"""

RUN = """
import os, unittest.mock

net = mx.sym.load_json(graph)
# With its oneDNN fusion on, MXNet disagrees with its own unfused graph on the LFFD model.
with unittest.mock.patch.dict(os.environ, MXNET_SUBGRAPH_BACKEND="NONE"):
    executor = net.simple_bind(mx.cpu(), grad_req="null", **shapes)

rng = np.random.RandomState(0)
arrays = {**executor.arg_dict, **executor.aux_dict}
saved = {} if params is None else {k.split(":")[-1]: v for k, v in mx.nd.load(params).items()}
for name, array in sorted(arrays.items()):
    if name in given:
        array[:] = given[name]
    elif name in ("data0", "data1"):  # Words and segments.
        array[:] = rng.randint(0, 1000 if name == "data0" else 2, array.shape)
    elif name == "data2":  # Lengths.
        array[:] = 300
    elif name == "data":
        array[:] = rng.uniform(0, 1, array.shape)
    elif name.endswith("label"):
        array[:] = 0
    elif params is not None:
        array[:] = saved[name]
    elif name.endswith(("gamma", "var")):
        array[:] = rng.uniform(0.5, 1, array.shape)
    elif "anchor" in name or name.endswith(("std", "scale")):
        array[:] = rng.uniform(1, 50, array.shape)
    else:
        bound = 2 / np.sqrt(array.size / array.shape[0]) if array.ndim > 1 else 0.1
        array[:] = rng.uniform(-bound, bound, array.shape)
result = dict(zip(net.list_outputs(), (output.asnumpy() for output in executor.forward())))
"""


def here(source, **values):
    scope = {"mx": mx, "np": np, **values}
    exec(source, scope)
    return scope["result"]


def without_counts(text):
    """Less the counts in which MXNet records its own build, or a graph's history."""
    text = re.sub(r'"node_row_ptr": \[[^]]*\]', "", text)
    return re.sub(r"\[(\d+, \d+), \d+\]", r"[\1]", text).splitlines()


def with_raw_scores(path):
    """Made-up weights can saturate a softmax or leave few boxes, which would hide a fault."""
    graph = json.loads(mx.sym.load(path).tojson())
    ends = [node for node in graph["nodes"] if node["op"] in ("SoftmaxOutput", SUPPRESSION)]
    graph["heads"] += [node["inputs"][0] for node in ends]
    return graph


def cut_before_suppression(graph, outputs):
    """Rounding reorders boxes of nearly equal scores, so suppression is given MXNet's own."""
    given = {}
    for node in [node for node in graph["nodes"] if node["op"] == SUPPRESSION]:
        name = node["name"] + "_boxes"
        given[name] = outputs[graph["heads"].index(node["inputs"][0])]
        node["inputs"] = [[len(graph["nodes"]) + len(given) - 1, 0, 0]]
    variables = [{"op": "null", "name": name, "inputs": []} for name in given]
    # A node must come after its inputs, so the new variables go first.
    count = len(graph["nodes"]) + len(given)
    for entries in (graph["heads"], *(node["inputs"] for node in graph["nodes"])):
        entries[:] = [[(node + len(given)) % count, *rest] for node, *rest in entries]
    return graph | {"nodes": variables + graph["nodes"], "arg_nodes": []}, given


def on_the_cutoff(ours, theirs):
    """SSD blanks the class and score of a box that scores 0.01 or less, so rounding can decide."""
    return np.isclose(np.maximum(ours[..., 1], theirs[..., 1]), 0.01, rtol=TOLERANCE / 10, atol=0)


def assert_runs_alike(reference, path, shapes, params=None):
    graph = with_raw_scores(path)
    theirs = reference(RUN, graph=json.dumps(graph), shapes=shapes, params=params, given={})
    graph, given = cut_before_suppression(graph, list(theirs.values()))
    shapes = shapes | {name: value.shape for name, value in given.items()}
    ours = here(RUN, graph=json.dumps(graph), shapes=shapes, params=params, given=given)
    assert list(ours) == list(theirs)
    errors = {}
    for name, expected in theirs.items():
        assert ours[name].shape == expected.shape
        difference = np.abs(ours[name] - expected)
        if name.startswith("ssd0_concat"):
            difference[on_the_cutoff(ours[name], expected), :2] = 0
        errors[name] = difference.max() / (np.abs(expected).max() or 1)
    print(f"{path.name}: worst error {max(errors.values()):.1e}")
    assert any(np.ptp(expected) > 0 for expected in theirs.values())
    assert {name: error for name, error in errors.items() if not error <= TOLERANCE} == {}


def test_every_graph_is_listed(real_files):
    paths = [
        path for path in real_files.glob("*/*.json") if "nodes" in json.loads(path.read_text())
    ]
    assert {str(path.relative_to(real_files)) for path in paths} == {*SHAPES, REFUSED}


def test_an_operator_from_a_fork_of_mxnet_is_refused_by_name(real_files):
    with pytest.raises(mx.MXNetError, match=r"does not have: MoonOutput$"):
        mx.sym.load(real_files / REFUSED)


@pytest.mark.parametrize("name", SHAPES)
def test_a_graph_loads_infers_and_saves_as_in_mxnet(reference, real_files, name):
    values = {"path": str(real_files / name), "shapes": SHAPES[name]}
    ours, theirs = here(DESCRIBE, **values), reference(DESCRIBE, **values)
    assert ours[1:] == theirs[1:]
    assert ours[2][0] is not None
    assert without_counts(ours[0]) == without_counts(theirs[0])


@pytest.mark.parametrize("name", [name for name, (_, small) in GRAPHS.items() if FULL or small])
def test_a_graph_gives_mxnets_outputs_with_seeded_weights(reference, real_files, name):
    assert_runs_alike(reference, real_files / name, GRAPHS[name][0 if FULL else 1])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_mxnets_outputs(reference, real_files, name):
    path = real_files / name
    assert_runs_alike(reference, path, MODELS[name], str(next(path.parent.glob("*.params"))))
