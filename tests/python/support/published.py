"""The graphs and models that MXNet's users published, and how to compare their outputs."""

import json
import os

import numpy as np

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
