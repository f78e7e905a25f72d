"""A transformer block as exporters spell it, with open batch and sequence sizes."""

import numpy as np
import pytest

import mxnet as mx
from c_predictor import CLIENT
from mxnet import autograd, gluon
from onnx_texts import as_arrays, assert_gives, check, expected_of, floats, model_of
from onnx_transformer import WAVES, WEIGHTS, sample, transformer
from operators_run import operators_run


@pytest.fixture(scope="module")
def model():
    return transformer()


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
