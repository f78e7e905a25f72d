"""Ranks that share each batch get the weights of one process that has it all."""

import copy
import json
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet import distributed as dist
from mxnet.gluon import nn
from ranks import on_ranks

BATCH = 6
X = np.random.default_rng(1).normal(size=(BATCH, 4))
# Each of Nadam's updates depends on how many came before it, so their order shows.
OPTIMIZER = ("nadam", {"learning_rate": 0.05, "wd": 0.1})
both_ways = pytest.mark.parametrize("on_store", [True, False])


def share(rows):
    return rows[dist.rank() :: dist.size()]


def network(seed, in_units=4, contexts=None, prefixes=("a_", "b_")):
    mx.random.seed(seed)
    net = nn.HybridSequential()
    net.add(nn.Dense(3, "tanh", in_units=in_units, prefix=prefixes[0]))
    net.add(nn.Dense(2, in_units=3, prefix=prefixes[1]))
    net.initialize(mx.init.Normal(0.5), contexts)
    return net


def trainer_of(net, kvstore="dist_sync", on_store=None):
    return gluon.Trainer(net.collect_params(), *OPTIMIZER, kvstore, update_on_kvstore=on_store)


def backward(net, rows):
    param = next(iter(net.collect_params().values()))
    rows = nd.array(rows, dtype=param.dtype)
    parts = gluon.utils.split_and_load(rows, param.list_ctx(), even_split=False)
    with autograd.record():
        losses = [(net(part) - 1).square() for part in parts]
    autograd.backward(losses)


def train(net, trainer, rows, steps=3):
    for _ in range(steps):
        backward(net, rows)
        trainer.step(BATCH)


def weights_of(net):
    return np.concatenate([p._reduce().asnumpy().ravel() for p in net.collect_params().values()])


def assert_alike(net, alone):
    weights = weights_of(net)
    assert_allclose(weights, weights_of(alone), atol=1e-5)
    assert_array_equal(weights, dist.broadcast_object(weights))


def pair(on_store=None, **options):
    """A network for the job, with other weights on each rank, and rank 0's for one process."""
    net, alone = network(dist.rank(), **options), network(0)
    return net, trainer_of(net, "dist_sync", on_store), alone, trainer_of(alone, None)


@on_ranks(2, 3)
@both_ways
def test_ranks_train_as_one_process(on_store):
    for is_hybrid in (False, True):
        net, trainer, alone, lone_trainer = pair(on_store)
        net.hybridize(is_hybrid)
        train(net, trainer, share(X))
        train(alone, lone_trainer, X)
        assert trainer._update_on_kvstore == on_store
        assert_alike(net, alone)


@on_ranks(2)
@both_ways
def test_each_rank_may_have_several_devices(on_store):
    net, alone = network(dist.rank(), contexts=[mx.cpu(0), mx.cpu(1)]), network(0)
    trainer = gluon.Trainer(net.collect_params(), "adam", None, "dist_device_sync", None, on_store)
    train(net, trainer, share(X))
    train(alone, gluon.Trainer(alone.collect_params(), "adam"), X)
    assert_alike(net, alone)


@on_ranks(2)
def test_the_ranks_names_and_orders_may_differ():
    # As text, dense10 comes before dense9.
    net, trainer, alone, lone_trainer = pair(
        prefixes=[f"dense{8 + dist.rank() + i}_" for i in (0, 1)]
    )
    train(net, trainer, share(X))
    train(alone, lone_trainer, X)
    assert_alike(net, alone)

    net = network(dist.rank())
    params = dict(list(net.collect_params().items())[:: -1 if dist.rank() else 1])
    train(net, gluon.Trainer(params, *OPTIMIZER, "dist_sync"), share(X))
    assert_alike(net, alone)


@on_ranks(2)
@both_ways
def test_deferred_parameters_get_rank_0s_values_at_the_first_step(on_store):
    net = network(dist.rank(), in_units=4 if dist.rank() == 0 else 0)
    trainer = gluon.Trainer(
        net.collect_params(), "sgd", {"learning_rate": 0}, "dist_sync", None, on_store
    )
    train(net, trainer, share(X), 1)
    assert_alike(net, network(0))


@on_ranks(2)
def test_a_trainer_may_be_made_between_the_passes():
    net, alone = network(0), network(0)
    with autograd.record():
        loss = (net(nd.array(share(X))) - 1).square()
    trainer = trainer_of(net)
    loss.backward()
    trainer.step(BATCH)
    train(alone, trainer_of(alone, None), X, 1)
    assert_alike(net, alone)


@on_ranks(3)
@pytest.mark.parametrize("way", ["on the store", "off it", "in halves"])
def test_gradients_that_are_stale_on_some_ranks(way):
    def run(kvstore, ranks):
        params = [gluon.Parameter(name, shape=(2,), init="ones") for name in "abc"]
        for param in params:
            param.initialize()
        trainer = gluon.Trainer(params, *OPTIMIZER, kvstore, None, way == "on the store")
        for used in (["abc"] * 3, ["abc", "a", "ab"], ["a", "b", "a"], ["c", "", ""], [""] * 3):
            with autograd.record():
                terms = [p.data() ** (r + 2) for r in ranks for p in params if p.name in used[r]]
            if terms:
                autograd.backward(terms)
            if way == "in halves":
                trainer.allreduce_grads()
                trainer.update(1, ignore_stale_grad=True)
            else:
                trainer.step(1, ignore_stale_grad=True)
        return [param.data().asnumpy() for param in params]

    assert_allclose(run("dist_sync", [dist.rank()]), run(None, range(3)), atol=1e-6)


@on_ranks(2)
@both_ways
def test_parameters_loaded_cast_and_frozen_between_steps(on_store, tmp_path):
    path = str(tmp_path / "params")
    net, trainer, alone, lone_trainer = pair(on_store)
    for each, its_trainer, rows in ((net, trainer, share(X)), (alone, lone_trainer, X)):
        network(7).save_parameters(path)
        train(each, its_trainer, rows, 1)
        each.load_parameters(path)
        each[0].bias.grad_req = "null"
        train(each, its_trainer, rows, 1)
    assert_alike(net, alone)

    results = []
    for kvstore, rows in (("dist_sync", share(X)), (None, X)):
        results.append(net := network(0))
        trainer = gluon.Trainer(net.collect_params(), "sgd", None, kvstore, None, on_store)
        train(net, trainer, rows, 1)
        net.cast("float64")
        train(net, trainer, rows, 1)
    assert_alike(*results)


@on_ranks(2)
@both_ways
def test_a_run_resumes_from_its_states(on_store, tmp_path):
    net, trainer, alone, lone_trainer = pair(on_store)
    if dist.rank() == 0:  # It needs no other rank.
        trainer.save_states(tmp_path / "states")
    train(net, trainer, share(X), 2)
    trainer.save_states(tmp_path / "states")
    resumed = copy.deepcopy(net)
    trainer = trainer_of(resumed, "dist_sync", on_store)
    trainer.load_states(tmp_path / "states")
    train(resumed, trainer, share(X), 2)
    resumed, trainer = copy.deepcopy((resumed, trainer))
    train(resumed, trainer, share(X), 1)
    train(alone, lone_trainer, X, 5)
    assert_alike(resumed, alone)


@on_ranks(2, 3)
@pytest.mark.parametrize("kind", ["gradient", "gradient on the store", "weight"])
def test_sparse_embeddings(kind):
    def run(kvstore, seed, ids):
        mx.random.seed(seed)
        is_whole = kind != "weight"
        net = nn.Sequential()
        table = nn.Embedding(9, 2, sparse_grad=True) if is_whole else SparseEmbedding(9, 2)
        net.add(table, nn.Dense(1, in_units=2))
        net.initialize(mx.init.Normal(0.5))
        on_store = kind == "gradient on the store" or None
        trainer = gluon.Trainer(net.collect_params(), "adam", None, kvstore, None, on_store)
        train(net, trainer, ids)
        return net

    SparseEmbedding = gluon.contrib.nn.SparseEmbedding
    ids = np.array([1, 1, 2, 7, 2, 4])
    assert_alike(run("dist_sync", dist.rank(), share(ids)), run("local", 0, ids))


@on_ranks(2)
@both_ways
def test_a_step_sums_all_gradients_in_one_collective(on_store, tmp_path):
    net, trainer, _, _ = pair(on_store)
    train(net, trainer, share(X), 1)
    nd.waitall()
    trace = str(tmp_path / f"{dist.rank()}.json")
    mx.profiler.set_config(
        filename=trace, aggregate_stats=True, profile_all=True, continuous_dump=False
    )
    mx.profiler.dumps(reset=True)
    mx.profiler.set_state("run")
    train(net, trainer, share(X), 3)
    nd.waitall()
    mx.profiler.set_state("stop")
    operators = json.loads(mx.profiler.dumps(reset=True, format="json"))["Time"]["operator"]
    mx.profiler.dump()  # Or the events would be left for the next test's trace.
    assert operators["all_reduce"]["Count"] == 3


@on_ranks(2)
@both_ways
def test_ranks_that_disagree_are_told_the_parameter(on_store):
    is_odd = dist.rank() == 1
    message = r"'a_weight' as float32 of shape \(3, 4\), but rank 1 .*'a_weight' .*\(3, 5\)"
    with pytest.raises(mx.MXNetError, match=message):
        trainer_of(network(0, in_units=4 + is_odd))
    with pytest.raises(mx.MXNetError, match=r"'b_weight'.*rank 1 has no further parameter"):
        trainer_of(network(0)[0] if is_odd else network(0))
    net = network(0, in_units=0)
    trainer = trainer_of(net, "dist_sync", on_store)
    with pytest.raises(mx.MXNetError, match=message):
        train(net, trainer, np.ones((1, 4 + is_odd)))

    net = network(0)
    trainer = gluon.Trainer(net.collect_params(), "sgd", None, "dist_sync", None, on_store)
    train(net, trainer, share(X), 1)
    before = weights_of(net)
    net[dist.rank()].bias.grad_req = "null"
    with pytest.raises(mx.MXNetError, match=r"does not update parameter 'a_bias'"):
        train(net, trainer, share(X), 1)
    net.collect_params().setattr("grad_req", "write")
    net.cast("float64" if is_odd else mx.amp.amp.bfloat16)
    message = f"rank {dist.rank()} updates parameter 'a_bias' as .*another .* as "
    with pytest.raises(mx.MXNetError, match=message + ("bfloat16" if is_odd else "float64")):
        train(net, trainer, share(X), 1)
    if is_odd:
        assert_array_equal(weights_of(net), before)


@on_ranks(2)
@both_ways
def test_settings_that_would_part_the_weights_are_refused(on_store, tmp_path):
    net, trainer, alone, lone_trainer = pair(on_store)
    train(net, trainer, share(X), 1)
    train(alone, lone_trainer, X, 1)
    rates = [0.25, 0.5][:: -1 if dist.rank() else 1]
    trainer.set_learning_rate(rates[0])
    message = "has learning_rate={}, but another has learning_rate={}".format(*rates)
    with pytest.raises(mx.MXNetError, match=message):
        train(net, trainer, share(X), 1)

    lone_trainer.save_states(path := tmp_path / f"states{dist.rank()}")
    trainer = trainer_of(net, "dist_sync", on_store)
    if dist.rank() == 0:
        trainer.load_states(path)
    with pytest.raises(mx.MXNetError, match=f"another has num_update={dist.rank()}"):
        train(net, trainer, share(X), 1)
    assert_alike(net, alone)


@on_ranks(2)
@both_ways
def test_batches_of_unequal_sizes(on_store):
    net, alone = network(dist.rank()), network(0)
    trainer = gluon.Trainer(net.collect_params(), "sgd", None, "dist_sync", None, on_store)
    lone_trainer = gluon.Trainer(alone.collect_params(), "sgd")
    for *sizes, divisor in ((3, 3, 3), (3, 2, 3), (1, 2, 2), (2, 4, 2), (0, 5, 5), (3, 3, 3)):
        rows = np.split(X, np.cumsum(sizes))[dist.rank()]
        if len(rows):
            backward(net, rows)
        trainer.step(len(rows), ignore_stale_grad=True)
        backward(alone, X[: sum(sizes)])
        lone_trainer.step(divisor)
    assert_alike(net, alone)


@on_ranks(2)
def test_a_step_like_the_last_waits_for_no_other_rank(tmp_path):
    net, trainer, alone, lone_trainer = pair()
    train(net, trainer, share(X), 1)
    while dist.rank() == 1 and not (tmp_path / "ahead").exists():
        time.sleep(0.001)
    train(net, trainer, share(X), 2)
    (tmp_path / "ahead").touch()
    train(alone, lone_trainer, X)
    assert_alike(net, alone)


class SummingStore(mx.kv.KVStoreBase):
    """A custom store for one device on each rank."""

    type = "summing"
    rank = property(lambda _: dist.rank())
    num_workers = property(lambda _: dist.size())

    def is_capable(self, capability):
        return False

    def broadcast(self, key, value, out, priority=0):
        out[0][:] = value
        dist.broadcast(out, names=[str(key)])

    def pushpull(self, key, value, out=None, priority=0):
        dist.all_reduce(value, out=out, names=[str(key)])


@on_ranks(2)
def test_a_custom_store_on_the_collectives():
    net, alone = network(dist.rank()), network(0)
    trainer = trainer_of(net, SummingStore())
    trainer.allreduce_grads()  # Its first use shares the weights.
    train(net, trainer, share(X))
    train(alone, trainer_of(alone, None), X)
    assert_alike(net, alone)
