"""A transformer block as exporters spell it, with open batch and sequence sizes."""

import numpy as np
import onnx
import pytest

import mxnet as mx
from c_clients.test_c_predict import CLIENT
from mxnet import autograd, gluon
from onnx_texts import as_arrays, assert_gives, check, expected_of, floats, model_of
from operators_run import operators_run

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


@pytest.fixture(scope="module")
def model():
    model = model_of(BLOCK, **WEIGHTS)
    waves = onnx.numpy_helper.from_array(WAVES)
    model.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["waves"], value=waves))
    return model


def sample(batch, length):
    mask = np.arange(length) < np.random.RandomState(0).randint(1, length + 1, (batch, 1))
    return floats(batch, length, 64), mask.astype(np.int64)


def test_one_block_serves_every_size(model):
    check(model, sample(1, 1), sample(2, 7), sample(5, 40))


def test_the_layers_are_recognized_and_fused(model):
    net = mx.onnx.import_to_gluon(model)
    inputs = as_arrays(sample(2, 32))
    with operators_run() as counts:
        net(*inputs)
    assert counts["_layer_norm"] == 1
    assert not counts.keys() & {"erf", "mean", "sqrt", "shape_array", "Concat", "broadcast_to"}
    assert counts["fused:dense"] + counts["FullyConnected"] == 4
    if counts["fused:product"]:  # The processor has the instructions of the tiled kernels.
        assert counts["fused:product"] == 2
        assert not counts.keys() & {"transpose", "batch_dot", "LeakyReLU"}


def module_of(symbol, args, states, inputs, **options):
    module = mx.mod.Module(symbol, data_names=["data", "mask"], **options)
    descriptions = [
        mx.io.DataDesc(name, x.shape, x.dtype)
        for name, x in zip(module.data_names, inputs, strict=True)
    ]
    module.bind(descriptions)
    module.set_params(args, states)
    return module


def test_a_module_takes_other_sizes_after_a_trip_through_json(model):
    symbol, args, states = mx.onnx.import_model(model)
    symbol = mx.sym.load_json(symbol.tojson())
    assert symbol.infer_shape(data=(3, 9, 64), mask=(3, 9))[1] == [(3, 9, 64)]
    module = module_of(symbol, args, states, sample(2, 5), label_names=None)
    for inputs in (sample(2, 5), sample(4, 11)):
        module.forward(mx.io.DataBatch(as_arrays(inputs)), is_train=False)
        assert_gives(module.get_outputs(), expected_of(model, *inputs))


def test_the_c_predictor_runs_what_gluon_exports(tmp_path):
    model = model_of("""
        g (float[n, m, 2] data) => (float[k, 2] y) <int64[1] at = {1}, float[2] c = {1, 2}> {
            shape = Shape(data)
            n, m, two = Split<num_outputs = 3>(shape)
            rows = Mul(n, m)
            flat = Concat<axis = 0>(rows, two)
            matrix = Reshape(data, flat)
            row = Constant<value_floats = [3.0, 4.0]>()
            shifted = Add(matrix, row)
            y = Mul(shifted, c)
        }""")
    check(model, [floats(1, 2, 2)]).export(str(tmp_path / "net"))
    client = {"np": np}
    exec(CLIENT, client)
    files = [(tmp_path / name).read_bytes() for name in ("net-symbol.json", "net-0000.params")]
    data = floats(3, 5, 2)
    (result,) = client["predict"](client["create"](*files, {"data": data.shape}), data, 1)
    np.testing.assert_allclose(result, expected_of(model, data)[0], 1e-6)


def test_gluon_trains_the_initializers_and_leaves_the_constants(model, tmp_path):
    # What training may change must survive a trip through files too.
    check(model, sample(1, 2)).export(str(tmp_path / "net"))
    net = gluon.SymbolBlock.imports(
        tmp_path / "net-symbol.json", ["data", "mask"], tmp_path / "net-0000.params"
    )
    params = net.collect_params()
    before = {name: param.data().asnumpy() for name, param in params.items()}
    trainer = gluon.Trainer(params, "adam", {"learning_rate": 0.02, "wd": 0.01})
    inputs, losses = as_arrays(sample(2, 6)), []
    for _ in range(10):
        with autograd.record():
            loss = (net(*inputs) - 1).square().mean()
        loss.backward()
        trainer.step(1)
        losses.append(loss.asscalar())
    assert losses[-1] < losses[0] / 2
    changed = {name for name, old in before.items() if (params[name].data().asnumpy() != old).any()}
    assert changed == set(WEIGHTS)
    np.testing.assert_array_equal(params["waves"].data().asnumpy(), WAVES)


def test_a_module_trains_it_too(model):
    symbol, args, states = mx.onnx.import_model(model)
    assert (set(args), set(states)) == (set(WEIGHTS), {"waves"})
    loss = mx.sym.make_loss(mx.sym.mean(mx.sym.square(symbol - 1)))
    module = module_of(loss, args, states, sample(2, 6), label_names=None)
    module.init_optimizer(optimizer="adam", optimizer_params={"learning_rate": 0.02})
    losses = []
    for _ in range(10):
        module.forward_backward(mx.io.DataBatch(as_arrays(sample(2, 6))))
        module.update()
        losses.append(module.get_outputs()[0].asscalar())
    assert losses[-1] < losses[0] / 2
