"""A transformer block as exporters spell it, with open batch and sequence sizes."""

import numpy as np
import onnx

from onnx_texts import floats, model_of

BLOCK = """
block (float[batch, length, 64] data, int64[batch, length] mask) => (float[batch, length, 64] out)
<int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[2] heads = {2, 32},
 int64[1] rest = {-1}, int64[2] middle = {1, 2}, float unit = {1}, float low = {-10000},
 float half = {0.5}, float root2 = {1.4142135}, float square = {2}, float eps = {1e-5}>
{
    shape = Shape(data)
    outer = Slice(shape, zero, two)
    length = Gather(shape, one)
    split = Concat<axis = 0>(outer, heads)
    joined = Concat<axis = 0>(outer, rest)
    places = Slice(waves, zero, length)
    x = Add(data, places)

    q = own.Heads(x, wq, split)
    k = own.Heads(x, wk, split)
    v = own.Heads(x, wv, split)
    keys = Transpose<perm = [0, 1, 3, 2]>(k)
    products = MatMul(q, keys)
    scores = Mul(products, half)
    flags = Cast<to = 1>(mask)
    rows = Unsqueeze(flags, middle)
    padding = Sub(unit, rows)
    penalty = Mul(padding, low)
    masked = Add(scores, penalty)
    weights = Softmax(masked)
    mixed = MatMul(weights, v)
    turned = Transpose<perm = [0, 2, 1, 3]>(mixed)
    attended = Reshape(turned, joined)
    sum = Add(attended, x)

    mean = ReduceMean(sum, rest)
    centered = Sub(sum, mean)
    squares = Pow(centered, square)
    variance = ReduceMean(squares, rest)
    safe = Add(variance, eps)
    deviation = Sqrt(safe)
    normal = Div(centered, deviation)
    scaled = Mul(normal, gamma)
    shifted = Add(scaled, beta)

    wide = MatMul(shifted, w)
    h = Add(b, wide)
    argument = Div(h, root2)
    error = Erf(argument)
    gate = Add(error, unit)
    gated = Mul(h, gate)
    out = Mul(gated, half)
}
<domain: "own", opset_import: ["" : 18]>
Heads (x, w, shape) => (y) {
    projected = MatMul(x, w)
    parts = Reshape(projected, shape)
    y = Transpose<perm = [0, 2, 1, 3]>(parts)
}
"""
WEIGHTS = {name: floats(64, 64, seed=i) / 8 for i, name in enumerate(["wq", "wk", "wv", "w"])}
WEIGHTS |= {name: floats(64, seed=i) for i, name in enumerate(["gamma", "beta", "b"])}
WAVES = np.sin(np.arange(40 * 64, dtype=np.float32)).reshape(40, 64)


def transformer():
    model = model_of(BLOCK, **WEIGHTS)
    waves = onnx.numpy_helper.from_array(WAVES)
    model.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["waves"], value=waves))
    return model


def sample(batch, length):
    mask = np.arange(length) < np.random.RandomState(0).randint(1, length + 1, (batch, 1))
    return floats(batch, length, 64), mask.astype(np.int64)
