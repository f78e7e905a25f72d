import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn
from side_by_side import assert_agrees, assert_same, program, run_here

SETUP = """
    contexts = [mx.cpu(i) for i in range(devices)]
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(nn.Dense(4, "tanh", in_units=3, prefix="z_"), nn.Dense(2, in_units=4, prefix="a_"))
    net.initialize(ctx=contexts)
    net.hybridize()
    randomize(net)
    net[0].bias.lr_mult, net[1].weight.wd_mult = 0.5, 3
    schedule = mx.lr_scheduler.FactorScheduler(2, 0.5, base_lr=0.1)
    options = dict(options, learning_rate=0.1, wd=0.01, lr_scheduler=schedule)
    trainer = gluon.Trainer(net.collect_params(), optimizer, options, **store)
    x = uniform(6, 3)

    def backward():
        with autograd.record():
            losses = [nd.square(net(part)) for part in gluon.utils.split_and_load(x, contexts)]
        autograd.backward(losses)

    def train(steps):
        for _ in range(steps):
            backward()
            trainer.step(6)
        return snapshot()

    def snapshot():
        copies = [p.list_data() + p.list_grad() for p in net.collect_params().values()]
        return [[array.asnumpy() for array in one] for one in copies], trainer.learning_rate
"""
ADAM = {"optimizer": "adam", "options": {}}
MOMENTUM = {"optimizer": "sgd", "options": {"momentum": 0.9, "rescale_grad": 2}}


@pytest.mark.parametrize("optimizer", [ADAM, MOMENTUM], ids=["adam", "sgd"])
@pytest.mark.parametrize(
    ("devices", "store"),
    [
        (1, {}),
        (3, {}),
        (2, {"kvstore": "local", "update_on_kvstore": False}),
        (2, {"kvstore": None}),
        (2, {"kvstore": "teststore"}),
    ],
)
def test_training_follows_mxnet(reference, optimizer, devices, store):
    assert_agrees(
        reference, SETUP + "    result = train(5)", devices=devices, store=store, **optimizer
    )


@pytest.mark.parametrize("devices", [1, 2])
def test_a_store_that_updates_can_save_and_resume(reference, tmp_path, devices):
    source = """
    trainer = gluon.Trainer(net.collect_params(), optimizer, options, mx.kv.create())
    train(2)
    trainer.save_states(path)
    train(1)
    trainer.load_states(path)
    result = train(2), trainer._update_on_kvstore, trainer._kvstore.type
    """
    values = {"path": str(tmp_path / "states"), "devices": devices, "store": {}, **ADAM}
    assert_agrees(reference, SETUP + source, **values)


@pytest.mark.parametrize("devices", [1, 2])
@pytest.mark.parametrize("can_update", [False, True])
def test_a_custom_store_gets_the_calls_that_mxnet_makes(reference, devices, can_update):
    source = """
    result = []

    class Recorder(mx.kv.KVStoreBase):
        type = "recorder"

        def is_capable(self, capability):
            return can_update

        def set_optimizer(self, optimizer):
            result.append(optimizer.wd)

        def broadcast(self, key, value, out, priority=0):
            result.append((key, value.asnumpy(), len(out)))

        def pushpull(self, key, value, out=None, priority=0):
            result.append((key, [grad.asnumpy() for grad in value], out is None, priority))

    trainer = gluon.Trainer(net.collect_params(), optimizer, options, Recorder())
    train(2)
    """
    assert_agrees(
        reference, SETUP + source, devices=devices, store={}, can_update=can_update, **ADAM
    )


@pytest.mark.parametrize("first", [0, 1])
def test_a_store_follows_values_that_are_set_between_steps(first):
    param = gluon.Parameter("w", shape=1, init="ones")
    param.initialize(ctx=[mx.cpu(first), mx.cpu(2)])
    trainer = gluon.Trainer([param], "sgd", {"learning_rate": 1})
    for start in (10, 20):
        param.set_data(nd.array([start]))
        with autograd.record():
            outputs = [weight * 1 for weight in param.list_data()]
        autograd.backward(outputs)
        trainer.step(1)
        assert [weight.asscalar() for weight in param.list_data()] == [start - 2] * 2


def test_gradients_can_be_clipped_between_the_halves_of_a_step(reference):
    source = """
    backward()
    trainer.allreduce_grads()
    for ctx in contexts:
        norm = gluon.utils.clip_global_norm([p.grad(ctx) for p in net.collect_params().values()], 1)
    trainer.update(6)
    result = norm, snapshot()
    """
    assert_agrees(
        reference, SETUP + source, devices=2, store={"update_on_kvstore": False}, **MOMENTUM
    )


@pytest.mark.parametrize("devices", [1, 2])
@pytest.mark.parametrize("we_save", [True, False], ids=["to_mxnet", "from_mxnet"])
def test_training_resumes_from_the_other_sides_states(reference, tmp_path, we_save, devices):
    def run_there(source, **values):
        return reference(program(source), **values)

    first = """
    train(3)
    net.save_parameters(path + ".params")
    trainer.save_states(path + ".states")
    result = train(3)
    """
    second = """
    net.load_parameters(path + ".params")
    trainer.load_states(path + ".states")
    result = train(3)
    """
    save, load = (run_here, run_there) if we_save else (run_there, run_here)
    store = {"update_on_kvstore": False}
    values = {"path": str(tmp_path / "run"), "devices": devices, "store": store, **ADAM}
    expected = save(SETUP + first, **values)
    assert_same(load(SETUP + second, **values), expected)


@pytest.fixture
def layers():
    net = nn.Sequential()
    net.add(*(nn.Dense(1, use_bias=False, in_units=1) for _ in range(2)))
    net.initialize(mx.init.One())
    return net


def test_a_stale_gradient_stops_the_whole_step_or_is_skipped(layers):
    trainer = gluon.Trainer(layers.collect_params(), "sgd", {"learning_rate": 0.5, "wd": 1})
    with autograd.record():
        y = layers[0](nd.ones((1, 1)))
    y.backward()
    with pytest.raises(UserWarning, match=layers[1].weight.name):
        trainer.step(1)
    assert [layer.weight.data().asscalar() for layer in layers] == [1, 1]
    for _ in range(2):
        trainer.step(1, ignore_stale_grad=True)
        assert [layer.weight.data().asscalar() for layer in layers] == [0, 1]


@pytest.mark.parametrize(("kvstore", "expected"), [("device", [-2, -2]), (None, [-1, 0])])
def test_a_context_that_sits_out_repeats_no_gradient(kvstore, expected):
    param = gluon.Parameter("w", shape=1, init="ones")
    param.initialize(ctx=[mx.cpu(0), mx.cpu(1)])
    trainer = gluon.Trainer(
        [param], mx.optimizer.SGD(learning_rate=1, rescale_grad=4), None, kvstore
    )
    for active in (param.list_data(), param.list_data()[:1]):
        with autograd.record():
            outputs = [weight * 1 for weight in active]
        autograd.backward(outputs)
        trainer.step(4, ignore_stale_grad=True)
    assert [weight.asscalar() for weight in param.list_data()] == expected


def test_a_damaged_state_file_is_named_and_changes_nothing(layers, tmp_path):
    trainer, path = gluon.Trainer(layers.collect_params(), "adam"), tmp_path / "cut.states"
    optimizer = trainer.optimizer
    trainer.save_states(path)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(mx.MXNetError, match=r"cut\.states"):
        trainer.load_states(path)
    assert trainer.optimizer is optimizer


def test_what_is_not_available_is_refused(layers):
    params = layers.collect_params()
    with pytest.raises(NotImplementedError, match="horovod"):
        gluon.Trainer(params, "sgd", kvstore="horovod")
    with pytest.raises(mx.MXNetError, match="compression's type is '1bit'"):
        gluon.Trainer(params, "sgd", compression_params={"type": "1bit"})
    with pytest.raises(ValueError, match="list or a dict"):
        gluon.Trainer(layers, "sgd")
    layers[0].weight.reset_ctx([mx.cpu(0), mx.cpu(1)])
    with pytest.raises(AssertionError, match="same contexts"):
        gluon.Trainer(params, "sgd")
    with pytest.raises(AssertionError, match="update_on_kvstore=False"):
        gluon.Trainer([layers[0].weight], "sgd").allreduce_grads()
