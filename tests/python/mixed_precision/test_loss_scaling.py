"""The two rules of loss scaling, and a Trainer that follows one."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import amp, autograd, gluon, nd
from mxnet.amp import LossScaler
from mxnet.gluon import nn


def scales(scaler, steps):
    """The scale after each step, where ! is an overflow."""
    found = []
    for step in steps:
        scaler.update(step == "!")
        found.append(scaler.loss_scale)
    return found


def test_the_defaults_are_mxnets(reference):
    theirs = reference(
        "from mxnet.contrib.amp.loss_scaler import LossScaler\nresult = vars(LossScaler())"
    )
    assert {name: getattr(LossScaler(), name) for name in theirs} == theirs


def test_mxnets_rule():
    scaler = LossScaler(8, window=2, max_scale=16)
    assert scales(scaler, ".!..!!........") == [8, 4, 4, 8, 4, 2, 2, 4, 4, 8, 8, 16, 16, 16]


def test_deepspeeds_rule():
    options = {"initial_scale_power": 3, "loss_scale_window": 2}
    found = scales(LossScaler.deepspeed(**options), "!.!!.....!!")
    assert found == [8, 8, 4, 2, 2, 2, 4, 4, 8, 8, 4]
    consecutive = LossScaler.deepspeed(**options, consecutive_hysteresis=True)
    assert scales(consecutive, "!.!.!!") == [8, 8, 8, 8, 8, 4]
    assert scales(LossScaler.deepspeed(128, loss_scale_window=1), "!!!...") == [128] * 6


def test_an_overflow_at_the_least_scale_is_an_error():
    scaler = LossScaler.deepspeed(initial_scale_power=2, hysteresis=1, min_loss_scale=3)
    assert scales(scaler, "!") == [3]
    with pytest.raises(mx.MXNetError, match="least loss scale, 3"):
        scaler.update(True)


@pytest.mark.parametrize("stop", range(1, 8))
def test_a_saved_scaler_goes_on_as_if_it_had_not_stopped(stop):
    steps = "!...!.!...."
    whole, first, second = (LossScaler.deepspeed(loss_scale_window=2) for _ in range(3))
    scales(first, steps[:stop])
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert scales(second, steps[stop:]) == scales(whole, steps)[stop:]


@pytest.mark.parametrize(
    "fault",
    [{"version": 2}, {"loss_scale": float("nan")}, {"clean_steps": -1}, {"hysteresis": "2"}],
)
def test_a_damaged_state_changes_nothing(fault):
    scaler = LossScaler()
    with pytest.raises(ValueError, match=next(iter(fault))):
        scaler.load_state_dict(LossScaler(4).state_dict() | fault)
    assert scaler.state_dict() == LossScaler().state_dict()


@pytest.mark.parametrize(
    "fault",
    [{"loss_scale": -1}, {"initial_scale_power": 128}, {"loss_scale_window": 0}, {"hysteresis": 0}],
)
def test_a_bad_rule_is_refused_by_name(fault):
    with pytest.raises(ValueError, match=next(iter(fault))):
        LossScaler.deepspeed(**fault)


def prepared(scaler, contexts=None, **options):
    mx.random.seed(1)
    net = nn.Dense(2, in_units=3)
    net.initialize(mx.init.Normal(0.5), contexts)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.9}, **options)
    if scaler:
        amp.init_trainer(trainer, scaler)
    return net, trainer


def backward(net, trainer, dtype=None, last=1.0, gain=1.0):
    contexts = net.weight.list_ctx()
    with amp.autocast(dtype), autograd.record():
        losses = [
            (net(nd.array([[1, 2, last if ctx == contexts[-1] else 1]], ctx)) - 1).square() * gain
            for ctx in contexts
        ]
    if trainer._amp_scaling is None:
        autograd.backward(losses)
        return
    with amp.scale_loss(losses, trainer) as scaled:
        autograd.backward(scaled)


TWO = [mx.cpu(0), mx.cpu(1)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"contexts": TWO, "update_on_kvstore": False},
        {"contexts": TWO, "update_on_kvstore": True},
    ],
)
def test_an_overflow_skips_the_step_and_the_scale_leaves_no_trace(options):
    scaler = LossScaler(window=2)
    (net, trainer), (plain, plain_trainer) = prepared(scaler, **options), prepared(None, **options)
    for last in (1, np.inf, 2, np.nan, 3, 4, 5):
        backward(net, trainer, last=last)
        trainer.step(2)
        if np.isfinite(last):
            backward(plain, plain_trainer, last=last)
            plain_trainer.step(2)
    assert scaler.loss_scale == 2**15
    assert trainer.optimizer.num_update == 5
    for copy in net.weight.list_data():
        assert_allclose(copy.asnumpy(), plain.weight.list_data()[0].asnumpy(), 1e-6)


def test_scaling_saves_gradients_that_float16_would_lose():
    grads = []
    for scaler, dtype in ((None, None), (None, "float16"), (LossScaler(2.0**24), "float16")):
        net, trainer = prepared(scaler)
        backward(net, trainer, dtype, gain=1e-9)
        if scaler:
            amp.unscale(trainer)
            amp.unscale(trainer)
        grads.append(net.weight.grad().asnumpy())
    exact, lost, saved = grads
    assert_array_equal(lost, 0)
    assert_allclose(saved, exact, 0.01)


def test_unscaled_gradients_can_be_clipped_between_the_halves_of_a_step():
    weights = []
    for scaler in (None, LossScaler()):
        net, trainer = prepared(scaler, TWO, update_on_kvstore=False)
        backward(net, trainer)
        trainer.allreduce_grads()
        if scaler:
            amp.unscale(trainer)
        assert gluon.utils.clip_global_norm([net.weight.list_grad()[0]], 0.1) > 0.1
        trainer.update(2)
        weights.append(net.weight.list_data()[0].asnumpy())
    assert_allclose(*weights, 1e-6)


def test_sparse_gradients_are_checked_and_unscaled():
    table = nn.Embedding(4, 1, sparse_grad=True)
    table.initialize(mx.init.Zero())
    trainer = gluon.Trainer(table.collect_params(), "sgd", {"learning_rate": 1})
    amp.init_trainer(trainer, LossScaler())
    for gain in (np.inf, 3):
        with autograd.record(), amp.scale_loss(table(nd.array([2])) * gain, trainer) as loss:
            loss.backward()
        amp.unscale(trainer)
        assert table.weight.grad().stype == "row_sparse"
        trainer.step(1)
    assert_array_equal(table.weight.data().asnumpy().ravel(), [0, 0, -3, 0])


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize(
    "name", ["SoftmaxOutput", "SVMOutput", "MAERegressionOutput", "MakeLoss", "make_loss"]
)
@pytest.mark.filterwarnings("ignore:the block never uses input")
def test_an_operator_that_makes_its_own_gradient_suspends_scaling(name, hybridize):
    def loss(F, x, label):
        if name == "MAERegressionOutput":
            return F.MAERegressionOutput(x, F.zeros_like(x))
        return getattr(F, name)(x, label) if name.endswith("Output") else getattr(F, name)(x)

    head = nn.HybridLambda(loss)
    head.hybridize(hybridize)
    (net, trainer), (plain, plain_trainer) = prepared(LossScaler()), prepared(None)
    x, label = nd.ones((1, 3)), nd.zeros(1)
    with amp.autocast("float16"), autograd.record():
        output, plain_output = head(net(x), label), head(plain(x), label)
    with pytest.warns(UserWarning, match="not scaled"), amp.scale_loss(output, trainer) as scaled:
        autograd.backward([scaled, plain_output])
    trainer.step(1)
    plain_trainer.step(1)
    assert_array_equal(net.weight.data().asnumpy(), plain.weight.data().asnumpy())


def test_has_overflow_counts_as_a_step():
    net, _ = prepared(None)
    scaler = LossScaler()
    assert not scaler.has_overflow([net.weight, net.bias])
    net.bias.grad()[1] = np.inf
    assert scaler.has_overflow([net.weight, net.bias])
    assert scaler.loss_scale == 2**15


def test_misuse_is_named():
    _, trainer = prepared(None)
    with pytest.raises(AssertionError, match=r"amp\.init\(\)"):
        amp.init_trainer(trainer)
    with pytest.raises(AssertionError, match="init_trainer"):
        amp.unscale(trainer)
    with pytest.raises(TypeError, match=r"needs a gluon\.Trainer, got SGD"):
        amp.init_trainer(trainer.optimizer)
    with pytest.raises(ValueError, match="compression"):
        prepared(LossScaler(), compression_params={"type": "2bit"})
