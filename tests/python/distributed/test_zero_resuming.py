"""The training state comes back on any number of ranks, at any stage."""

import pytest
from zero_training import (
    BATCH,
    assert_alike,
    backward,
    batch,
    own_rows,
    perceptron,
    prepared,
    train,
    train_alone,
    values_of,
    weights_of,
)

import mxnet as mx
from mxnet import checkpoint
from ranks import call_on_ranks, on_ranks

SETTINGS = {"adam": {}, "nadam": {}, "lbsgd": {"momentum": 0.9, "batch_scale": 3}}


def settings(name):
    return SETTINGS[name] | {
        "learning_rate": 0.01,
        "lr_scheduler": mx.lr_scheduler.FactorScheduler(1, 0.8),
    }


def save(state, folder):
    weights, others, counters = state.pieces()
    checkpoint.save(folder, weights, others, client_state=counters)


def load(state, folder):
    saved = checkpoint.Checkpoint(folder)
    state.read(saved, saved.client_state())()


def stop_inside_the_third_step(folder, stage, name):
    net = perceptron()
    state = prepared(net, stage, name, settings(name))
    train(state, net, range(2))
    backward(state, net, own_rows(batch(2)[:6]), sync=False)
    save(state, folder)
    return finish_the_third_step(state, net)


def finish_the_third_step(state, net):
    backward(state, net, own_rows(batch(2)[6:]))
    state.update(1 / BATCH)
    return weights_of(state, net)


def resume(folder, stage, name, deferred):
    net = perceptron(deferred)
    state = prepared(net, stage, name, settings(name))
    load(state, folder)
    return finish_the_third_step(state, net)


@pytest.mark.parametrize(("stage", "name"), [(0, "nadam"), (1, "lbsgd"), (2, "adam"), (3, "adam")])
def test_saved_on_2_ranks_and_resumed_on_3_and_on_1(tmp_path, stage, name):
    expected = train_alone(perceptron(), range(3), name, settings(name))
    results = call_on_ranks(2, stop_inside_the_third_step, tmp_path, stage, name)
    for other in (0, 1, 3):
        results += call_on_ranks(3, resume, tmp_path, other, name, deferred=other == stage)
    results.append(resume(tmp_path, 2, name, deferred=True))
    for weights in results:
        assert_alike(weights, expected)

    net = perceptron(deferred=True)
    net.load_dict(checkpoint.load(tmp_path))
    assert_alike(values_of(net), train_alone(perceptron(), range(2), name, settings(name)))


@on_ranks(2)
def test_16_bit_training_saves_its_masters_as_the_weights(tmp_path):
    net = perceptron()
    net[2].weight.grad_req = "null"
    save(prepared(net, 3, dtype="float16"), tmp_path)
    expected, fresh = values_of(perceptron()), perceptron(deferred=True)
    expected["2.weight"] = expected["2.weight"].astype("float16")  # A frozen one has no master.
    fresh.load_dict(checkpoint.load(tmp_path))
    assert_alike(values_of(fresh), expected, tolerance=0)


@on_ranks(2)
def test_a_state_that_does_not_fit_changes_nothing(tmp_path):
    save(prepared(perceptron(), 1), tmp_path)
    longer = perceptron()
    longer.add(mx.gluon.nn.Dense(2, in_units=2))
    longer[8].initialize()
    for net, optimizer, message in [
        (perceptron(), "sgd", "optimizer Adam, not of SGD"),
        (longer, "adam", "no parameter '8.weight'"),
    ]:
        state = prepared(net, 3, optimizer)
        train(state, net, [0])
        before = weights_of(state, net)
        with pytest.raises(checkpoint.CheckpointError, match=message):
            load(state, tmp_path)
        assert_alike(weights_of(state, net), before, tolerance=0)
