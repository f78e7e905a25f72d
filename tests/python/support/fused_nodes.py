"""Writes _sg_mkldnn_* nodes by hand, and makes their inputs."""

import json

import numpy as np

from mxnet import sym

LEVELS = {"int8": 127.5, "uint8": 255.5, "int32": 2.0**31}
CONV, DENSE = "_sg_mkldnn_conv", "_sg_mkldnn_fully_connected"
IMAGES = (2, 4, 5, 5)
CALIBRATED = {"min_calib_range": -3, "max_calib_range": 4}  # Narrow enough to saturate.
DATA, OTHER = sym.var("data"), sym.var("other")


# Each with the dtype of a calibrated result.
ACTIVATIONS = {
    "none": (lambda x: x, "int8"),
    "relu": (lambda x: sym.Activation(x, act_type="relu"), "uint8"),
    "clip": (lambda x: sym.clip(x, 0, 2), "uint8"),
    "signed clip": (lambda x: sym.clip(x, -1, 2), "int8"),
    "leaky": (lambda x: sym.LeakyReLU(x, slope=0.1), "int8"),
    "gelu": (lambda x: sym.LeakyReLU(x, act_type="gelu"), "int8"),
    "sigmoid": (lambda x: sym.Activation(x, act_type="sigmoid"), "uint8"),
    "tanh": (lambda x: sym.Activation(x, act_type="tanh"), "int8"),
    "abs": (sym.abs, "uint8"),
}
relu = ACTIVATIONS["relu"][0]


def conv(rank=2, **params):
    window = {"kernel": (3,) * rank, "pad": (1,) * rank}
    return sym.Convolution(DATA, name="c", num_filter=4, **window, **params)


def norm(x, **params):
    return sym.BatchNorm(x, name="b", **params)


def dense(**params):
    return sym.FullyConnected(DATA, name="f", num_hidden=6, **params)


def fused(op, subgraph, ranges=(), **attrs):
    """A node whose inputs are the subgraph's variables, and the ranges of some of them."""
    names = [name for name in subgraph.list_inputs() if name != "other"]
    names += ["other"] * ("other" in subgraph.list_inputs())
    names += [f"{name}_{end}" for name in ranges for end in ("min", "max")]
    inner = json.loads(subgraph.tojson())
    for index in inner["arg_nodes"]:  # As in MXNet, they are matched by their places.
        inner["nodes"][index]["name"] += "0"
    node = {
        "op": op,
        "name": "fused",
        "attrs": {key: str(value) for key, value in attrs.items()},
        "inputs": [[i, 0, 0] for i in range(len(names))],
        "subgraphs": [inner],
    }
    has_range = attrs.get("quantized") and not attrs.get("enable_float_output")
    graph = {
        "nodes": [*({"op": "null", "name": name, "inputs": []} for name in names), node],
        "heads": [[len(names), i, 0] for i in range(3 if has_range else 1)],
        "attrs": {"mxnet_version": ["int", 10500]},
    }
    return sym.load_json(json.dumps(graph))


def drawn(graph, **shapes):
    """Values for a graph's variables. A filter is ternary, so quantizing it loses nothing."""
    rng = np.random.default_rng(0)
    arguments, _, states = graph.infer_shape(**shapes)
    names = graph.list_arguments() + graph.list_auxiliary_states()
    values = {}
    for name, shape in zip(names, arguments + states, strict=True):
        values[name] = rng.uniform(0.5 if name.endswith("_var") else -1, 1, shape)
        if name.endswith("_weight"):
            rows = np.rint(values[name].reshape(shape[0], -1))
            values[name] = (rows * rng.uniform(0.2, 0.8, (shape[0], 1))).reshape(shape)
    return {name: value.astype("float32") for name, value in values.items()}


def quantized(values, dtypes):
    """The inputs of a quantized node, and the reals that they stand for."""
    integers, reals = dict(values), dict(values)
    for place, (name, dtype) in enumerate(dtypes.items()):
        magnitude = np.abs(values[name]).max() * (1.1 + place / 3)  # So that no two are alike.
        step = magnitude / LEVELS[dtype]
        signed = values[name] if dtype == "int8" else np.abs(values[name])
        integers[name] = np.rint(signed / step).astype(dtype)
        integers[f"{name}_min"] = np.float32([-magnitude if dtype == "int8" else 0])
        integers[f"{name}_max"] = np.float32([magnitude])
        reals[name] = (integers[name] * step).astype("float32")
    return integers, reals
