"""The synchronous store, called by hand."""

import time

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx
from mxnet import distributed as dist
from mxnet import nd
from mxnet.kvstore_server import KVStoreServer
from ranks import on_ranks

NAMES = ["dist_sync", "dist_device_sync", "dist_sync_device", "dist_device", "dist", "DIST_SYNC"]


def pulled(store, key, shape=(2,)):
    out = nd.zeros(shape)
    store.pull(key, out)
    return out.asnumpy().tolist()


def triangle():
    """The sum of rank + 1."""
    return dist.size() * (dist.size() + 1) // 2


def test_without_a_launcher_it_is_a_job_of_one():
    test_rank_0s_values_win_and_pushes_sum.body()
    test_row_sparse_values.body()


@on_ranks(2, 3)
def test_rank_0s_values_win_and_pushes_sum():
    for name in NAMES:
        store = mx.kv.create(name)
        assert (store.type, store.rank) == (name.lower(), dist.rank())
        assert store.num_workers == dist.size()
        own = nd.full(2, store.rank + 1)
        out = nd.zeros(2)
        store.init("a", own)
        store.broadcast("b", own * 5, out)
        assert (pulled(store, "a"), out.asnumpy().tolist()) == ([1, 1], [5, 5])
        for _ in range(2):  # Without an optimizer, a sum replaces the value.
            store.push("a", own)
            assert pulled(store, "a") == [triangle()] * 2
        assert own.asnumpy().tolist() == [store.rank + 1] * 2
        # Ranks may differ in their number of devices, and in the order of one call's keys.
        devices = [nd.ones(2, mx.cpu(i)) for i in range(store.rank + 1)]
        keys, values = ["a", "b"], [devices, own * 2]
        if store.rank == 1:
            keys, values = keys[::-1], values[::-1]
        store.pushpull(keys, values)
        assert devices[-1].asnumpy().tolist() == [triangle()] * 2
        assert pulled(store, "b") == [2 * triangle()] * 2
        store._barrier()


@on_ranks(2)
def test_pushes_do_not_wait_for_the_other_ranks(tmp_path):
    store = mx.kv.create("dist_sync")
    store.set_optimizer(mx.optimizer.SGD(learning_rate=1))
    weights = [nd.zeros(2) for _ in range(4)]
    store.init(list(range(4)), weights)
    signal = tmp_path / "pushed"
    while store.rank == 1 and not signal.exists():
        time.sleep(0.01)
    for key, weight in enumerate(weights):
        store.push(key, nd.full(2, key), priority=-key)
        store.pull(key, weight, priority=-key)
    signal.touch()
    assert [weight.asnumpy()[0] for weight in weights] == [0, -2, -4, -6]


@on_ranks(3)
def test_every_rank_may_save_the_states_to_one_file(tmp_path):
    def stepped(store):
        store.push(0, nd.full(2, store.rank + 1))
        return pulled(store, 0)

    first, second = mx.kv.create("dist_sync"), mx.kv.create("dist_sync")
    for store in (first, second):
        store.set_optimizer(mx.optimizer.SGD(learning_rate=1, momentum=0.5))
    first.init(0, nd.zeros(2))
    assert stepped(first) == [-6, -6]
    for _ in range(10):
        first.save_optimizer_states(tmp_path / "states")
        second.load_optimizer_states(tmp_path / "states")
    second.init(0, nd.full(2, -6))
    assert stepped(first) == stepped(second) == [-15, -15]
    first._barrier()
    assert [path.name for path in tmp_path.iterdir()] == ["states"]


@on_ranks(2, 3)
def test_row_sparse_values():
    store = mx.kv.create("dist_sync")
    store.init("table", nd.full((5, 2), store.rank + 1).tostype("row_sparse"))
    store.set_optimizer(mx.optimizer.SGD(learning_rate=1))
    rows = [store.rank, 4]
    store.push("table", nd.sparse.row_sparse_array((np.ones((2, 2)), rows), (5, 2), dtype="f4"))
    out = nd.sparse.zeros("row_sparse", (5, 2))
    store.row_sparse_pull("table", out, row_ids=nd.array([4, 3, store.rank]))
    assert out.indices.asnumpy().tolist() == [store.rank, 3, 4]
    assert out.data.asnumpy()[:, 0].tolist() == [0, 1, 1 - dist.size()]


@on_ranks(2)
def test_compressed_sums_are_those_of_mxnets_servers():
    store = mx.kv.create("dist_sync")
    store.set_gradient_compression({"type": "2bit", "threshold": 0.5})
    store.init([0, 1], [nd.zeros(7), nd.zeros(7)])
    gradient = nd.array([0.2, 0.5, -0.5, 0.7, -3, 0, 0.3])
    for first, last, both in ([0, 0.5, 0], [0.5, 1, 1], [1, 0.5, 1]):
        store.push([0, 1], [gradient * (store.rank + 1), [gradient, gradient]])
        assert pulled(store, 0, 7) == [first, 1, -1, 1, -1, 0, last]
        assert pulled(store, 1, 7) == [both, 1, -1, 1, -1, 0, 1]


@on_ranks(3)
def test_compression_loses_nothing_in_the_end():
    store = mx.kv.create("dist_device_sync")
    store.set_gradient_compression({"type": "2bit", "threshold": 0.25})
    store.set_optimizer(mx.optimizer.SGD(learning_rate=1))
    shapes = [(3, 11), (16,), (1,), (4, 2)]
    weights = [nd.zeros(shape) for shape in shapes]
    store.init([0, 1, 2, 3], weights)
    rng = np.random.default_rng(0)
    gradients = [rng.integers(-4, 5, (3, *shape)) / 4 for shape in shapes]
    for share in (1, 0, 0, 0):
        own = [nd.array(share * gradient[store.rank]) for gradient in gradients]
        store.pushpull([0, 1, 2, 3], [*own[:3], own[3].tostype("row_sparse")], weights)
    for weight, gradient in zip(weights, gradients, strict=True):
        assert_allclose(weight.asnumpy(), -gradient.sum(axis=0))


@on_ranks(2)
def test_ranks_that_disagree_are_told_the_key():
    store, is_odd = mx.kv.create("dist_sync"), dist.rank() == 1
    with pytest.raises(mx.MXNetError, match=r"key 'a' as .*\(2,\).*rank 1 has key 'a' as .*\(3,\)"):
        store.init("a", nd.ones(2 + is_odd))
    with pytest.raises(mx.MXNetError, match=r"rank 0 has key 'a' .*rank 1 has key 'b'"):
        store.init("ab"[is_odd], nd.ones(2))
    store.init(["a", "b"], [nd.ones(2), nd.ones(2)])
    with pytest.raises(mx.MXNetError, match=r"rank 0 has key 'a' .*rank 1 has key 'b'"):
        store.push("ab"[is_odd], nd.ones(2))
        pulled(store, "ab"[is_odd])
    if is_odd:
        store.set_optimizer(mx.optimizer.SGD())
    store.init("c", nd.ones(2))
    with pytest.raises(mx.MXNetError, match=r"has key 'c' .*rank 1 has an update of key 'c'"):
        store.push("c", nd.ones(2))
        pulled(store, "c")
    store = mx.kv.create("dist_sync")
    store.init(0, nd.ones(2))
    store.set_gradient_compression({"type": "2bit", "threshold": 1 + is_odd})
    with pytest.raises(mx.MXNetError, match=r"threshold 1.*rank 1 is in .*threshold 2"):
        store.push(0, nd.ones(2))
        pulled(store, 0)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("DMLC_NUM_WORKER", "4", "is 4, but the job has 1"), ("DMLC_ROLE", "server", "no servers")],
)
def test_mxnets_own_launcher_is_noticed(monkeypatch, name, value, message):
    monkeypatch.setenv("DMLC_NUM_WORKER", "1")
    monkeypatch.setenv("DMLC_ROLE", "worker")
    store = mx.kv.create("dist_sync")
    monkeypatch.setenv(name, value)
    with pytest.raises(mx.MXNetError, match=f"{message}.*mxweave launch"):
        mx.kv.create("dist_sync")
    with pytest.raises(mx.MXNetError, match="no servers"):
        KVStoreServer(store).run()
