"""Small float models with each of the patterns that quantization treats in a way of its own."""

import json
from typing import NamedTuple

import numpy as np

import mxnet as mx
from mxnet import nd, sym
from mxnet.contrib import quantization

SHAPE = (4, 8, 6, 6)


def conv(x, name, **options):
    usual = {"kernel": (3, 3), "pad": (1, 1), "num_filter": 8}
    return sym.Convolution(x, name=name, **usual | options)


def dense(x, name, units=6, **options):
    return sym.FullyConnected(x, name=name, num_hidden=units, **options)


def norm(x, name, fix_gamma=False):
    return sym.BatchNorm(x, name=name, fix_gamma=fix_gamma)


def relu(x, name=None):
    return sym.Activation(x, act_type="relu", name=name)


def pool(x, kind="max", **options):
    return sym.Pooling(x, pool_type=kind, **{"kernel": (3, 3), "pad": (1, 1)} | options)


def stem(x):
    return relu(norm(conv(x, "stem"), "stem_norm"), "stem_relu")


def head(x):
    return dense(sym.flatten(pool(x, "avg", global_pool=True)), "head")


def residual(x):
    x = pool(stem(x))
    x = relu(x + norm(conv(relu(conv(x, "a")), "b"), "b_norm"))
    return head(relu(norm(conv(x, "shortcut"), "shortcut_norm") + conv(x, "c")))


def preactivated(x):
    x = stem(x)
    x = conv(relu(norm(x, "n1")), "a") + x
    x = conv(relu(norm(x, "n2", fix_gamma=True)), "b") + x
    return head(relu(norm(x, "n3")))


def inverted(x):
    x = conv(x, "a")
    wide = sym.clip(conv(sym.clip(conv(x, "b"), 0, 2), "depthwise", num_group=8), 0, 2)
    return head(x + norm(conv(wide, "c"), "c_norm"))


def densely_connected(x):
    x = stem(x)
    x = sym.concat(x, conv(relu(norm(x, "n1")), "a"))
    return head(relu(norm(sym.concat(x, conv(relu(norm(x, "n2")), "b")), "n3")))


def branching(x):
    x = stem(x)
    x = sym.concat(relu(conv(x, "a")), relu(conv(pool(x, "avg"), "b")), pool(x))
    return head(sym.Dropout(pool(x, stride=(2, 2), pad=(0, 0), pooling_convention="full")))


def perceptron(x):
    x = sym.clip(dense(sym.relu(dense(x, "a", 32)), "b", 16), 0, 2)
    return dense(dense(sym.Dropout(x), "c", 16, no_bias=True), "d")


def late_activations(x):
    x = relu(pool(conv(x, "a")))
    x = relu(sym.LeakyReLU(conv(x, "b")) + x)
    return dense(x.reshape((0, -1)), "head")


def shortcut_from_input(x):
    return head(conv(relu(conv(x, "a")), "b") + x)


def broadcast_shortcut(x):
    x = stem(x)
    return head(relu(sym.broadcast_add(conv(x, "a"), x)))


def float_islands(x):
    x = sym.sigmoid(conv(stem(x), "a"))
    x = pool(conv(x, "b") + conv(x, "c"), "avg", stride=(2, 2), pooling_convention="full")
    return dense(sym.tanh(dense(x, "d", 16)), "e")


def several_outputs(x):
    x = stem(x)
    hidden = relu(dense(x, "a", 16))
    return sym.Group([conv(x, "b"), x, hidden, dense(hidden, "c")])


def shared_weights(x):
    filters, matrix = sym.var("filters"), sym.var("matrix", shape=(8, 8))
    x = conv(relu(conv(x, "a", weight=filters)), "b", weight=filters)
    x = relu(dense(pool(x, global_pool=True), "c", 8, weight=matrix))
    return sym.dot(dense(x, "d", 8, weight=matrix), matrix)


def volumes(x):
    window = {"kernel": (1, 3, 3), "pad": (0, 1, 1)}
    x = pool(conv(x.expand_dims(2), "a", **window), **window)
    return dense(conv(relu(norm(x, "n")), "b", **window), "head")


# These are 8-bit from their first layer to their last.
UNBROKEN = [
    residual,
    inverted,
    densely_connected,
    branching,
    perceptron,
    late_activations,
    shortcut_from_input,
    broadcast_shortcut,
    volumes,
]
PATTERNS = [*UNBROKEN, preactivated, float_islands, several_outputs, shared_weights]


class Model(NamedTuple):
    symbol: sym.Symbol
    arguments: dict
    states: dict

    def __call__(self, data, **others):
        arrays = self.arguments | self.states | {"data": nd.array(data)} | others
        return [output.asnumpy() for output in self.symbol.eval(**arrays)]

    def nodes(self, *ops):
        nodes = json.loads(self.symbol.tojson())["nodes"]
        return [node for node in nodes if node["op"] in ops or (not ops and node["op"] != "null")]

    def ops(self):
        return [node["op"].removeprefix("_contrib_") for node in self.nodes()]

    def quantized(self, data, **options):
        options = {"calib_mode": "naive", "quantized_dtype": "auto"} | options
        if options["calib_mode"] != "none":
            options.setdefault("calib_data", mx.io.NDArrayIter(data, batch_size=len(data)))
        return Model(*quantization.quantize_model(*self, **options))


def inputs(shape=SHAPE, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def model_of(pattern, shape=SHAPE):
    """Random weights that keep values near 1."""
    with mx.name.NameManager():
        symbol = pattern(sym.var("data"))
    random = np.random.default_rng(1)

    def values(name, size):
        if name.endswith(("gamma", "var")):
            return random.uniform(0.5, 1.5, size)
        return random.normal(0, np.prod(size[1:]) ** -0.5 if len(size) > 1 else 0.2, size)

    argument_shapes, _, state_shapes = symbol.infer_shape(data=shape)
    arguments, states = (
        {
            name: nd.array(values(name, size))
            for name, size in zip(names, shapes, strict=True)
            if name != "data" and not name.endswith("label")
        }
        for names, shapes in (
            (symbol.list_arguments(), argument_shapes),
            (symbol.list_auxiliary_states(), state_shapes),
        )
    )
    return Model(symbol, arguments, states)


def error_of(found, exact):
    """The largest among the outputs' errors, each relative to its norm."""
    pairs = zip(found, exact, strict=True)
    return max(np.linalg.norm(one - other) / np.linalg.norm(other) for one, other in pairs)
