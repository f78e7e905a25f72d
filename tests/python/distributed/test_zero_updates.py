"""Every stage gives the weights of one process on the whole batch."""

import numpy as np
import pytest
from zero_training import (
    BATCH,
    STAGES,
    assert_alike,
    backward,
    batch,
    loss_of,
    own_rows,
    perceptron,
    prepared,
    train,
    train_alone,
    values_of,
    weights_of,
)

import mxnet as mx
from mxnet import distributed as dist
from mxnet import gluon, nd
from mxnet.accelerate._zero import Options, TrainingState
from ranks import on_ranks

OPTIMIZERS = [
    *((name, {}) for name in ("adadelta", "adagrad", "adam", "adamax", "ftml", "ftrl", "nadam")),
    *((name, {}) for name in ("sgld", "signum", "test")),
    *((name, {"momentum": 0.9}) for name in ("sgd", "ccsgd", "nag", "dcasgd")),
    ("rmsprop", {"centered": True}),
    ("lamb", {"lower_bound": 0.1, "upper_bound": 2}),
    ("lars", {"momentum": 0.9, "eta": 0.5}),
    ("lbsgd", {"momentum": 0.9, "warmup_strategy": "lars", "batch_scale": 2}),
]


def with_multipliers():
    net = perceptron()
    net[0].weight.lr_mult, net[2].weight.wd_mult, net[4].bias.lr_mult = 0.5, 3, 2
    return net


def scheduled(settings):
    return settings | {
        "wd": 0.01,
        "learning_rate": 0.01,
        "lr_scheduler": mx.lr_scheduler.FactorScheduler(1, 0.8),
    }


def test_the_table_has_every_optimizer_that_can_be_split():
    ours = mx.optimizer.optimizer.__all__
    names = {name.lower() for name in ours} & set(mx.optimizer.Optimizer.opt_registry)
    assert {name for name, _ in OPTIMIZERS} == names


@on_ranks(3)
@pytest.mark.parametrize(("name", "settings"), OPTIMIZERS, ids=[name for name, _ in OPTIMIZERS])
def test_each_optimizer(name, settings):
    expected = train_alone(with_multipliers(), range(3), name, scheduled(settings))
    for stage in STAGES:
        net = with_multipliers()
        if dist.rank():
            mx.random.seed(dist.rank())  # SGLD's noise is rank 0's.
        state = prepared(net, stage, name, scheduled(settings))
        train(state, net, range(3))
        assert_alike(weights_of(state, net), expected, f"at stage {stage}")


@on_ranks(2, 3)
def test_accumulation_with_each_setting():
    expected = train_alone(perceptron(), range(2))
    variants = [{}, {"overlap_comm": False, "prefetch_bucket_size": 0, "allgather_bucket_size": 1}]
    for stage in STAGES:
        for hybridize, options in enumerate(variants):
            net = perceptron()
            net.hybridize(bool(hybridize))
            state = prepared(net, stage, **options)
            train(state, net, range(2), parts=2)
            assert_alike(weights_of(state, net), expected, f"at stage {stage} with {options}")


def test_one_process_at_each_stage():
    expected = train_alone(perceptron(), range(2))
    for stage in STAGES:
        net = perceptron()
        state = prepared(net, stage)
        train(state, net, range(2), parts=2)
        assert_alike(weights_of(state, net), expected)


@on_ranks(2)
def test_offloading_moves_the_state_to_the_cpu():
    expected, device = train_alone(perceptron(), range(2), "lamb"), mx.cpu(1)
    for stage in (1, 2, 3):
        net = perceptron()
        net.collect_params().reset_ctx(device)
        state = prepared(net, stage, "lamb", offload_optimizer=True)
        train(state, net, range(2), batches=lambda step: batch(step).copyto(device))
        assert_alike(weights_of(state, net), expected)
        assert {piece.values.context for piece in state.pieces()[1].values()} == {mx.cpu(0)}


@on_ranks(2)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_masters_keep_steps_too_small_for_16_bits(dtype):
    settings, start = {"learning_rate": 1e-5}, values_of(perceptron())
    expected = train_alone(perceptron(), range(3), "sgd", settings)
    for stage in STAGES:
        net = perceptron()
        state = prepared(net, stage, "sgd", settings, dtype=dtype)
        train(state, net, range(3), dtype=dtype)
        with state.gathered():
            assert net[0].weight.data().dtype == nd.zeros(1, dtype=dtype).dtype
        for name, piece in state.pieces()[0].items():
            values, first = (piece, 0) if stage == 0 else piece[:2]
            own = slice(first, first + values.size)
            step = (expected[name] - start[name]).ravel()
            taken = values.asnumpy().ravel() - start[name].ravel()[own]
            np.testing.assert_allclose(taken, step[own], atol=0.05 * abs(step).max() + 1e-7)


@on_ranks(2)
def test_norms_scaling_and_summing_twice():
    plain = perceptron()
    with mx.autograd.record():
        total = loss_of(plain, batch(0))
    total.backward()
    grads = {name: p.grad().asnumpy() for name, p in plain._collect_params_with_prefix().items()}
    flat = np.concatenate([grad.ravel() for grad in grads.values()])
    expected = {name: x - 0.01 * 1.25 * grads[name] for name, x in values_of(plain).items()}
    for stage in STAGES:
        net = perceptron()
        state = prepared(net, stage, "sgd")
        backward(state, net, own_rows(batch(0)))
        for order in (1, 2, np.inf):
            norm = state.gradient_norm(order=order).asscalar()
            assert norm == pytest.approx(np.linalg.norm(flat, order), rel=1e-5)
        state.scale_gradients(nd.array([0.5]))
        state.scale_gradients(0.5)
        norm = state.gradient_norm([net[2].weight]).asscalar()
        assert norm == pytest.approx(np.linalg.norm(grads["2.weight"]) / 4, rel=1e-5)
        assert not state.has_overflow()
        backward(state, net, own_rows(batch(0)))
        state.update()
        assert_alike(weights_of(state, net), expected, f"at stage {stage}")


@on_ranks(2)
def test_one_ranks_overflow_is_seen_by_all_and_zeroed_away():
    expected = train_alone(perceptron(), [0])
    for stage in STAGES:
        net = perceptron()
        state = prepared(net, stage)
        scale = np.inf if dist.rank() == 1 else 1
        backward(state, net, batch(5), loss=lambda *both, scale=scale: scale * loss_of(*both))
        assert state.has_overflow()
        state.zero_gradients()
        train(state, net, [0])
        assert_alike(weights_of(state, net), expected)


@on_ranks(2)
def test_a_trainers_earlier_state_is_taken_over():
    expected = train_alone(perceptron(), range(2))
    for stage in STAGES:
        net = perceptron()
        trainer = gluon.Trainer(net.collect_params(), "adam")
        with mx.autograd.record():
            total = loss_of(net, batch(0))
        total.backward()
        trainer.step(BATCH)
        state = TrainingState(trainer, [net], Options(stage, param_persistence_threshold=0))
        train(state, net, [1])
        assert_alike(weights_of(state, net), expected)


class Normalized(mx.optimizer.SGD):
    def update_multi_precision(self, index, weight, grad, state):
        weight -= grad / grad.norm()


class Declared(Normalized):
    is_elementwise = True


class Renamed(mx.optimizer.Adam):
    pass


def test_optimizers_that_may_need_whole_weights_are_refused():
    for optimizer in (Normalized(), mx.optimizer.contrib.GroupAdaGrad()):
        with pytest.raises(ValueError, match=f"{type(optimizer).__name__} cannot .* stage 1"):
            prepared(perceptron(), 1, optimizer)
        assert prepared(perceptron(), 0, optimizer).has_whole_states
    for optimizer in (Declared(), Renamed()):
        assert not prepared(perceptron(), 1, optimizer).has_whole_states


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stage": 4}, "stage is 4"),
        ({"dtype": "int8"}, "dtype is 'int8'"),
        ({"reduce_bucket_size": -1}, "reduce_bucket_size is -1"),
        ({"prefetch_bucket_size": "auto"}, "prefetch_bucket_size is 'auto'"),
        ({"offload_optimizer": True}, "stage of 1 or more"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Options(**options)
