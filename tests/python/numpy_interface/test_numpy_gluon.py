"""Gluon, and what it works with, on the arrays of mx.np."""

import numpy as onp
import pytest

import mxnet as mx
from builds import needs_opencv
from mxnet import autograd, gluon, nd, np, npx
from mxnet.gluon import loss, nn, rnn
from mxnet.gluon.data.vision import transforms
from side_by_side import assert_agrees, assert_same, program, run_here


@pytest.fixture(autouse=True)
def _numpy_mode():
    npx.set_np()
    yield
    npx.reset_np()


def values(*shape, dtype="float32"):
    return np.array(onp.random.RandomState(0).uniform(0, 2, shape), dtype)


def leaves(nested):
    return (
        [x for part in nested for x in leaves(part)] if type(nested) in (list, tuple) else [nested]
    )


def chain(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


def stacked_cells():
    cells = rnn.HybridSequentialRNNCell()
    cells.add(rnn.GRUCell(3))
    cells.add(rnn.ResidualCell(rnn.RNNCell(3)))
    return cells


IMAGES, ROWS = (2, 3, 8, 8), (2, 3)
BLOCKS = {
    "convnet": (
        lambda: chain(nn.Conv2D(4, 3), nn.BatchNorm(), nn.PReLU(), nn.MaxPool2D(), nn.Dense(2)),
        [IMAGES],
    ),
    "norms": (
        lambda: chain(nn.GroupNorm(), nn.InstanceNorm(), nn.LayerNorm(), nn.Swish(), nn.ELU()),
        [IMAGES],
    ),
    "zoo": (lambda: gluon.model_zoo.vision.BasicBlockV1(4, 2, downsample=True), [IMAGES]),
    "embedding": (lambda: chain(nn.Embedding(2, 3), nn.Dropout(0), nn.Flatten()), [ROWS]),
    "lambda": (lambda: nn.HybridLambda("tanh"), [ROWS]),
    "lstm": (lambda: rnn.LSTM(3, 2, "NTC", bidirectional=True), [(2, 4, 3)]),
    "cells": (stacked_cells, [ROWS, [ROWS, ROWS]]),
    "entropy": (loss.SoftmaxCELoss, [ROWS, (2,), (2, 1)]),
    "vector loss": (loss.L2Loss, [(3,), (3,)]),
    "triplet": (loss.TripletLoss, [ROWS] * 3),
}


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize("name", BLOCKS)
def test_layers_give_what_they_give_legacy_arrays(name, hybridized):
    def run(convert):
        def draw(shape):
            return list(map(draw, shape)) if type(shape) is list else convert(values(*shape))

        mx.random.seed(1)
        make, shapes = BLOCKS[name]
        net, inputs = make(), draw(shapes)
        net.initialize()
        net.hybridize(hybridized)
        inputs[0].attach_grad()
        with autograd.record():
            outputs = leaves(net(*inputs))
        outputs[0].backward()
        params = [param for param in net.collect_params().values() if param.grad_req != "null"]
        return [*outputs, inputs[0].grad, *(param.grad() for param in params)]

    found = run(lambda x: x)
    npx.reset_np()
    wanted = run(np.ndarray.as_nd_ndarray)
    assert {type(x) for x in found} == {np.ndarray}
    assert {type(x) for x in wanted} == {nd.NDArray}
    assert_same([x.asnumpy() for x in found], [x.asnumpy() for x in wanted], 0)


@pytest.mark.parametrize("hybridized", [False, True])
def test_a_programs_code_inside_our_layers_gets_its_own_kind(hybridized):
    seen = []

    class Scaled(nn.Dense):
        def hybrid_forward(self, F, x, weight, bias):
            y = super().hybrid_forward(F, x, weight, bias)
            seen.extend([x, weight, y])
            return y * 2

    net = gluon.contrib.nn.HybridConcurrent()
    net.add(Scaled(2), nn.Dense(2))
    net[1].register_forward_hook(lambda block, inputs, output: seen.extend([*inputs, output]))
    net.initialize()
    net.hybridize(hybridized)
    assert net(values(2, 3)).shape == (2, 4)
    assert {type(x) for x in seen} <= {np.ndarray, mx.sym.np._Symbol}
    assert len(seen) >= 5
    mx.test_utils.check_gluon_hybridize_consistency(lambda: Scaled(2), [values(2, 3)])
    with pytest.raises(AssertionError):
        mx.test_utils.check_gluon_hybridize_consistency(nn.Flatten, [values(2, 3)], onp.negative)


NETWORK = """
class Net(gluon.HybridBlock):
    def __init__(self):
        super().__init__(prefix="net_")
        with self.name_scope():
            self.gru, self.dense = gluon.rnn.GRU(3, input_size=3), nn.Dense(2, flatten=False)
            self.gain = self.params.get("gain", shape=(1,))

    def hybrid_forward(self, F, x, gain):
        outputs, _ = self.gru(x, F.np.zeros((1, 2, 3)))
        return F.npx.relu(self.dense(outputs) * gain + 1)

with mx.np_shape(), mx.np_array():
    net, x = Net(), uniform(4, 2, 3).as_np_ndarray()
    net.initialize()
    net.hybridize()
    net(x)
"""


def test_training_agrees_with_mxnet(reference):
    source = """
    for param in net.collect_params().values():
        param.set_data(mx.np.array(random.uniform(-1, 1, param.shape)))
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.1})
    for _ in range(3):
        with autograd.record():
            error = gluon.loss.L2Loss()(net(x), x[:, :, :2])
        error.backward()
        trainer.step(mx.np.array(4))
    result = {name: param.data().asnumpy() for name, param in net.collect_params().items()}
    """
    assert_agrees(reference, NETWORK + source)


def test_models_go_both_ways_with_mxnet(reference, tmp_path):
    save = """
    net.export(path)
    net.save_parameters(path + ".params")
    result = net(x).asnumpy()
    """
    load = """
    net.load_parameters(path + ".params")
    graph = gluon.SymbolBlock.imports(path + "-symbol.json", "data", path + "-0000.params")
    result = [(type(y).__name__, y.asnumpy()) for y in (net(x), graph(x))]
    """

    def run_there(source, **values):
        return reference(program(source), **values)

    for writer, reader in (run_here, run_there), (run_there, run_here):
        path = str(tmp_path / writer.__name__)
        wanted = writer(NETWORK + save, path=path)
        assert_same(reader(NETWORK + load, path=path), [("ndarray", wanted)] * 2)


def test_parameters_show_their_own_memory():
    class Steps(mx.init.Initializer):
        def _init_weight(self, name, array):
            array[:] = np.arange(array.size).reshape(array.shape)
            array *= array > 1

    param = gluon.Parameter("weight", shape=(2, -1), init=Steps(), allow_deferred_init=True)
    param.initialize()
    param.shape = (2, 2)
    param._finish_deferred_init()
    param.data()[0, 0] = 5
    with autograd.record():
        total = (param.data() * param.data()).sum()
    total.backward()
    assert param.data().grad.tolist() == param.list_grad()[0].tolist() == [[10, 0], [4, 6]]
    scalar = gluon.Parameter("scalar", shape=(), init=mx.init.Constant(1.5))
    scalar.initialize()
    with autograd.record():
        square = scalar.data() ** 2
    square.backward()
    gluon.Trainer([scalar], "sgd", {"learning_rate": 0.25}).step(1)
    assert scalar.data().tolist() == 0.75
    assert type(gluon.Constant("c", [1, 2]).value) is np.ndarray


@needs_opencv
def test_helpers_hand_back_numpy_arrays(tmp_path):
    class Double(autograd.Function):
        def forward(self, x):
            return x * 2

        def backward(self, grad):
            results.append(grad)
            return grad * 2

    x, picture = values(4, 3), values(8, 8, 3, dtype="uint8")
    results = []
    x.attach_grad()
    with autograd.record():
        y = Double()(x)
    steps = transforms.Compose(
        [
            transforms.CenterCrop(4),
            transforms.ToTensor(),
            transforms.Normalize(),
            transforms.Rotate(9),
        ]
    )
    pictures = gluon.data.ArrayDataset(values(2, 8, 8, 3, dtype="uint8"), values(2))
    _, encoded = mx.recordio.unpack(mx.recordio.pack_img((0, 0, 0, 0), picture.asnumpy()))
    (tmp_path / "a.jpg").write_bytes(encoded)
    options = {"imglist": [[0, "a.jpg"]], "path_root": str(tmp_path), "mean": True, "std": True}
    batch = next(mx.image.ImageIter(1, (3, 4, 4), brightness=0.1, **options))
    cell = rnn.BidirectionalCell(rnn.LSTMCell(2), rnn.GRUCell(2))
    cell.initialize()
    results += [
        y,
        autograd.grad(y, [x]),
        gluon.utils.split_and_load(onp.ones((4, 3)), [mx.cpu(0), mx.cpu(1)]),
        gluon.utils.clip_global_norm([values(3)], 1, check_isfinite=False),
        steps(picture),
        list(gluon.data.DataLoader(pictures.transform_first(steps), 2)),
        list(gluon.data.DataLoader(pictures.transform_first(transforms.ToTensor()), 2)),
        mx.image.resize_short(mx.image.imdecode(encoded), 4),
        batch.data + batch.label,
        cell.unroll(4, values(2, 4, 3), valid_length=np.array([4, 2])),
        cell.begin_state(2, np.zeros),
        rnn.GRU(2).begin_state(2),
        nd.contrib.foreach(lambda row, state: (np.sum(row), state + row), x, values(3)),
    ]
    assert {type(result) for result in leaves(results)} == {np.ndarray}


def test_control_flow_is_traced():
    def running_sum(F, x):
        return F.contrib.foreach(lambda row, s: (s + row, s + row), x, F.np.sum(x, axis=0))[0]

    mx.test_utils.check_gluon_hybridize_consistency(
        lambda: nn.HybridLambda(running_sum), [values(4, 3)], lambda x: x.cumsum(0) + x.sum(0)
    )


@pytest.mark.parametrize("optimizer", ["sgd", "lamb", "adadelta", "nadam"])
def test_stores_loss_scaling_and_metrics_work_as_on_legacy_arrays(optimizer):
    def train(x, labels):
        mx.random.seed(1)
        net, metric = nn.Dense(2), mx.metric.create(["acc", "ce", mx.metric.Perplexity(None)])
        net.initialize(ctx=contexts)
        trainer = gluon.Trainer(net.collect_params(), optimizer, kvstore="local")
        mx.amp.init_trainer(trainer, mx.amp.LossScaler())
        for part, wanted in zip(
            *(gluon.utils.split_and_load(a, contexts) for a in (x, labels)), strict=True
        ):
            with (
                autograd.record(),
                mx.amp.scale_loss(loss.L1Loss()(net(part)[:, 0], wanted), trainer) as scaled,
            ):
                scaled.backward()
            metric.update(wanted, net(part) * 0 + 0.5)
        trainer.step(4)
        return net.weight.data(contexts[1]).asnumpy(), metric.get()

    contexts = [mx.cpu(0), mx.cpu(1)]
    data = values(4, 3), np.array([0, 1, 1, 0])
    found = train(*data)
    npx.reset_np()
    assert_same(found, train(*(array.as_nd_ndarray() for array in data)), 0)


class Gated(gluon.HybridBlock):
    """Written with F.np throughout, around a scalar parameter."""

    def __init__(self):
        super().__init__()
        with self.name_scope():
            self.dense = nn.Dense(6, in_units=3)
            self.gain = self.params.get("gain", shape=(), init="ones")

    def hybrid_forward(self, F, x, gain):
        h = self.dense(x)
        left, right = F.np.split(h - h.mean(axis=-1, keepdims=True), 2, axis=1)
        h = F.np.stack([1 - left, F.np.tanh(right) * gain], axis=1)
        h = F.np.matmul(h, h.transpose(0, 2, 1)) + h[:, :, 0].reshape(-1, 2, 1)
        h = F.np.concatenate([F.npx.reshape(h, (-2, -5)), x[:, :2] ** 2], axis=1)
        return F.np.where(h > 0.5, h, 0) + F.np.arange(6) * F.npx.softmax(gain)


@pytest.mark.parametrize("name", sorted(mx.optimizer.Optimizer.opt_registry))
def test_an_optimizer_updates_a_scalar_as_it_does_a_vector_of_one(name):
    def updated(weight):
        mx.random.seed(1)
        optimizer = mx.optimizer.create(name)
        state = optimizer.create_state(0, weight)
        for _ in range(2):
            optimizer.update(0, weight, weight * 0.5, state)
        return weight.asnumpy().item()

    rank = 2 if name == "groupadagrad" else 0
    assert updated(np.ones((1,) * rank)) == updated(nd.ones((1,) * (rank or 1))) != 1


@pytest.mark.parametrize(("name", "expected"), [("softmax", 1), ("log_softmax", 0)])
def test_softmax_takes_an_array_without_axes(name, expected):
    x = np.array(3.0)
    x.attach_grad()
    with autograd.record():
        y = getattr(npx, name)(x)
        total = y + x
    total.backward()
    assert (y.shape, y.item(), x.grad.item()) == ((), expected, 1)


def test_a_block_is_quantized_before_it_has_a_graph():
    net, x = Gated(), values(4, 3)
    net.initialize()
    quantized = mx.contrib.quantization.quantize_net(net, calib_mode="naive", calib_data=[x])
    assert "quantize" in quantized._required_trace().output.tojson()
    onp.testing.assert_allclose(quantized(x).asnumpy(), net(x).asnumpy(), atol=0.03)


def test_a_block_goes_to_onnx_with_an_open_batch_size(tmp_path):
    from onnx_runs import exported, in_onnx_runtime

    net, x = Gated(), values(5, 3)
    net.initialize()
    graph = net(mx.sym.var("data").as_np_ndarray())
    params = {name: param.data().asnumpy() for name, param in net.collect_params().items()}
    open_sizes = {"dynamic": True, "dynamic_input_shapes": {"data": (None, 3)}}
    path = exported(tmp_path, graph, params, {"data": x[:2].asnumpy()}, **open_sizes)
    (result,) = in_onnx_runtime(path, {"data": x.asnumpy()})
    onp.testing.assert_allclose(result, net(x).asnumpy(), rtol=1e-5, atol=1e-6)


def test_only_npx_drops_the_prefix_from_automatic_names():
    data = mx.sym.var("data")
    with mx.name.NameManager():
        legacy = mx.sym._internal._npx_fully_connected(data, num_hidden=2)
        new = mx.sym.npx.fully_connected(data.as_np_ndarray(), num_hidden=2)
    assert (legacy.name, new.name) == ("_npx_fully_connected0", "fully_connected0")


def test_the_accelerator_answers_in_the_kind_that_it_is_given():
    accelerator, x = mx.accelerate.Accelerator(), values(2, 3)
    for method in (accelerator.gather, accelerator.reduce, accelerator.pad_across_processes):
        assert type(method(x)) is np.ndarray
    assert accelerator.reduce(x.sum()).shape == ()
