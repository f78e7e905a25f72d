"""ZeRO on networks that are not a plain row of layers, and access to their parameters."""

import copy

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
from mxnet import autograd, gluon, nd
from mxnet import distributed as dist
from mxnet.gluon import nn
from ranks import on_ranks


class Offsets(gluon.HybridBlock):
    """Returns a view of its weight, and takes an argument that no graph of its own could."""

    def __init__(self):
        super().__init__()
        self.table = self.params.get("table", shape=(5, 5))

    def hybrid_forward(self, F, x, rows, table):
        return table.reshape((rows, -1))


class Tangle(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.last = nn.Dense(5, in_units=5)  # Declared first, and called last.
        self.mix = self.params.get("mix", shape=(5, 5))
        self.first = nn.Dense(5, in_units=5)
        self.tied = nn.Dense(5, in_units=5, params=self.first.params)
        self.twice = nn.Dense(5, in_units=5, activation="tanh")
        self.frozen = nn.Dense(5, in_units=5)
        self.unused = nn.Dense(5, in_units=5)
        self.norm = nn.BatchNorm(in_channels=5, use_global_stats=True)
        self.offsets = Offsets()
        self.layers = nn.HybridSequential()
        self.layers.add(*(nn.Dense(5, in_units=5) for _ in range(3)))

    def hybrid_forward(self, F, x, mix):
        x = F.dot(self.twice(self.first(x)), mix + self.offsets(x, 5))
        for layer in self.layers:
            x = x + layer(x)
        return self.last(self.tied(self.twice(self.norm(self.frozen(x)))))


def tangle():
    mx.random.seed(2)
    net = Tangle()
    net.initialize(mx.init.Xavier())
    net.frozen.collect_params().setattr("grad_req", "null")
    return net


@on_ranks(2)
@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("recompute", [False, True])
def test_tied_repeated_unused_direct_and_frozen_parameters(hybridize, recompute):
    settings = {"learning_rate": 0.1, "momentum": 0.9, "wd": 0.1}
    expected = train_alone(tangle(), range(3), "sgd", settings, ignore_stale_grad=True)
    for stage in STAGES:
        net = tangle()
        net.hybridize(hybridize)
        if recompute:
            net.recompute_automatically()
        state = prepared(net, stage, "sgd", settings)
        train(state, net, range(3), parts=2, ignore_stale_grad=True)
        assert_alike(weights_of(state, net), expected, f"at stage {stage}")
        with pytest.raises(UserWarning, match=f"any rank has reached .*{net.unused.name}"):
            train(state, net, [0])


class Branches(gluon.Block):
    def __init__(self):
        super().__init__()
        mx.random.seed(3)
        self.branches = nn.Sequential()
        self.branches.add(*(nn.Dense(9, in_units=5) for _ in range(3)))
        self.initialize()

    def forward(self, x):
        """Each rank's rows take a branch of their own, and none takes the third."""
        if len(x) < BATCH:
            return self.branches[dist.rank()](x)
        return nd.concat(*(self.branches[rank](x[rank::2]) for rank in range(2)))


@on_ranks(2)
def test_ranks_may_reach_different_parameters_below_stage_3():
    settings = {"wd": 0.5}
    expected = train_alone(Branches(), range(2), "sgd", settings, ignore_stale_grad=True)
    for stage in (0, 1, 2):
        net = Branches()
        state = prepared(net, stage, "sgd", settings)
        train(state, net, range(2), ignore_stale_grad=True)
        assert_alike(weights_of(state, net), expected, f"at stage {stage}")


@on_ranks(2)
def test_deferred_initialization_and_a_layer_that_thaws():
    def run(net, step):
        net[2].weight.grad_req = "null"
        step(0)
        step(1)
        net[2].weight.grad_req, net[4].weight.grad_req = "write", "null"
        step(2)

    plain = perceptron(deferred=True)
    run(plain, lambda step: train_alone(plain, [step], "sgd"))
    for stage, recomputes in [*((stage, False) for stage in STAGES), (3, True)]:
        net = perceptron(deferred=True)
        net.hybridize(stage >= 2)
        net.recompute(recomputes)
        state = prepared(net, stage, "sgd")
        run(net, lambda step, state=state, net=net: train(state, net, [step]))
        assert_alike(weights_of(state, net), values_of(plain), f"at stage {stage}")


def normalizing():
    mx.random.seed(4)
    net = nn.HybridSequential()
    net.add(nn.Dense(20, in_units=5), nn.BatchNorm(in_channels=20), nn.Dropout(0.3))
    net.add(nn.Dense(4, in_units=20))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    return net


@on_ranks(2)
def test_batch_norm_and_dropout_act_as_at_stage_0():
    results = []
    for stage, recomputes in [(0, False), (2, False), (3, False), (3, True)]:
        net = normalizing()
        net.recompute(recomputes)
        state = prepared(net, stage, "sgd", param_persistence_threshold=0)
        train(state, net, range(2))
        results.append(weights_of(state, net) | {"output": net(batch(9)).asnumpy()})
        assert_alike(results[-1], results[0], f"at stage {stage}")
    assert abs(results[0]["1.running_mean"]).max() > 0.01


def embedding(sparse_weight):
    mx.random.seed(5)
    net = nn.Sequential()
    if sparse_weight:
        net.add(gluon.contrib.nn.SparseEmbedding(40, 3))
    else:
        net.add(nn.Embedding(40, 3, sparse_grad=True))
    net.add(nn.Dense(4, in_units=15))
    net.initialize()
    return net


def words(step):
    return (batch(step).abs() * 4).floor() + 10 * step


@on_ranks(2)
@pytest.mark.parametrize("sparse_weight", [False, True])
def test_row_sparse_gradients_stay_lazy(sparse_weight):
    settings = {"wd": 0.5, "momentum": 0.9}
    expected = train_alone(embedding(sparse_weight), range(2), "sgd", settings, batches=words)
    for stage in STAGES:
        net = embedding(sparse_weight)
        state = prepared(net, stage, "sgd", settings)
        for step in range(2):
            for part in range(2):
                backward(state, net, own_rows(words(step))[part::2], sync=False)
            assert not state.has_overflow()
            state.scale_gradients(nd.array([0.5]))
            state.update(2 / BATCH)
        assert_alike(weights_of(state, net), expected, f"at stage {stage}")


@on_ranks(2)
def test_tables_that_update_themselves_are_refused():
    net = gluon.contrib.nn.TableBatchedEmbedding([(10, 4)], prefix="tables_")
    net.initialize()
    with pytest.raises(ValueError, match="tables updates its tables in the backward pass"):
        prepared(net, 0)


@on_ranks(2)
def test_split_weights_are_refused_until_gathered(tmp_path):
    net, plain = perceptron(), perceptron()
    net.hybridize()
    handle, prefix = net[4].weight.data(), str(tmp_path / f"net{dist.rank()}")
    state = prepared(net, 3)
    expected = plain(batch(0)).asnumpy()
    np.testing.assert_allclose(net(batch(0)).asnumpy(), expected, atol=1e-6)
    np.testing.assert_allclose(net[0](batch(0)).asnumpy(), plain[0](batch(0)).asnumpy(), atol=1e-6)
    for use in (net[4].weight.data, handle.asnumpy, lambda: copy.deepcopy(net)):
        with pytest.raises(RuntimeError, match="split among the ranks"):
            use()
    for save in (net.save_parameters, net.export):
        with pytest.raises(RuntimeError, match="gathered_parameters"):
            save(prefix)
    with pytest.raises(RuntimeError, match="no rank has the whole gradient"):
        net[4].weight.grad()
    with pytest.raises(RuntimeError, match="cannot change its dtype"):
        net[4].cast("float64")

    with state.gathered():
        twin = copy.deepcopy(net)
        if dist.rank() == 0:  # Nothing in here is collective.
            net.export(prefix)
            exported = gluon.SymbolBlock.imports(
                f"{prefix}-symbol.json", "data", f"{prefix}-0000.params"
            )
            for each in (net, exported):
                np.testing.assert_allclose(each(batch(0)).asnumpy(), expected, atol=1e-6)
    assert_alike(train_alone(twin, [0]), train_alone(plain, [0]))


@on_ranks(2)
@pytest.mark.parametrize("dtype", [None, "float16"])
def test_new_values_reach_the_masters_and_shards(dtype):
    for stage in STAGES:
        net = perceptron()
        state = prepared(net, stage, "sgd", {"learning_rate": 0}, dtype=dtype)
        net[0].weight.set_data(nd.full((7, 5), 0.5))
        net[2].weight.initialize(mx.init.One(), force_reinit=True)
        with state.gathered():
            net[4].weight.data()[1] = 2
            expected = values_of(net)
        assert (expected["0.weight"] == 0.5).all() and (expected["2.weight"] == 1).all()
        train(state, net, [0], dtype=dtype or "float32")
        assert_alike(weights_of(state, net), expected, tolerance=0)


def test_a_write_through_dlpack_reaches_the_master():
    net = perceptron()
    state = prepared(net, 0, "sgd", {"learning_rate": 0}, dtype="float16")
    view = np.from_dlpack(net[0].weight.data())
    for step in range(3):
        view[:] = step
        train(state, net, [step], dtype="float16")
        assert (net[0].weight.data().asnumpy() == step).all()


@on_ranks(2)
def test_a_gradient_penalty_goes_through_split_weights():
    def penalized(net, rows):
        rows = rows.detach()
        rows.attach_grad()
        return autograd.grad(loss_of(net, rows), [rows], create_graph=True)[0].square().sum()

    results = []
    for stage in (0, 3):
        net = perceptron()
        state = prepared(net, stage, "sgd")
        backward(state, net, own_rows(batch(0)), loss=penalized)
        state.update()
        results.append(weights_of(state, net))
    assert_alike(*results)
    assert abs(results[0]["0.weight"] - values_of(perceptron())["0.weight"]).max() > 1e-3
