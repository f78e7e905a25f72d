"""The store 'dist_async', in ranks that are kept from test to test."""

import ctypes
import gc
import os
import pickle
import signal
import threading
import weakref

import numpy as np
import pytest

import mxnet as mx
from launched import wait_until
from mxnet import autograd, gluon, nd
from mxnet import distributed as dist
from ranks import on_ranks

KEYS = ["a", "b", "c"]


def store_with(optimizer="sgd", shape=(2,), **settings):
    """Each key is zeros, and belongs to the rank of its position."""
    store = mx.kv.create("dist_async")
    store.init(KEYS, [nd.zeros(shape)] * 3)
    if callable(optimizer):
        store._set_updater(optimizer)
    elif optimizer:
        store.set_optimizer(mx.optimizer.create(optimizer, **{"learning_rate": 1.0, **settings}))
    return store


def pulled(store, key, shape=(2,)):
    out = nd.empty(shape)
    store.pull(key, out)
    return out.asnumpy()


def assert_values(store, expected):
    store._barrier()
    np.testing.assert_allclose([pulled(store, key) for key in KEYS], np.full((3, 2), expected))
    store._barrier()


def in_turn(body):
    for rank in range(dist.size()):
        if rank == dist.rank():
            body()
        dist.barrier()


def test_a_job_of_one_equals_a_local_store():
    results = []
    for kind in ("local", "dist_async"):
        store = mx.kv.create(kind)
        store.init(KEYS, [nd.ones(2)] * 3)
        schedule = mx.lr_scheduler.FactorScheduler(1, 0.5, base_lr=0.1)
        store.set_optimizer(mx.optimizer.Adam(0.1, lr_scheduler=schedule))
        for step in range(3):
            store.push(KEYS, [[nd.ones(2) * step, nd.ones(2)]] * 3)
        results.append([pulled(store, key) for key in KEYS])
    assert (store.type, store.rank, store.num_workers) == ("dist_async", 0, 1)
    np.testing.assert_array_equal(*results)
    with pytest.raises(TypeError, match="cannot pickle"):
        pickle.dumps(store)


@on_ranks(3)
def test_first_values_are_those_of_rank_0_and_are_spread_by_bytes():
    store = mx.kv.create("dist_async")
    assert (store.rank, store.num_workers) == (dist.rank(), 3)
    sizes = [1, 6, 2, 3, 3, 3]
    values = [nd.ones(size) * (dist.rank() + 1) for size in sizes]
    store.broadcast(list(range(6)), values, out=values)
    assert all((value.asnumpy() == 1).all() for value in values)
    served = []
    store._set_updater(lambda key, total, value: served.append(value.size))
    if dist.rank() == 0:
        store.push(list(range(6)), values)
    store._barrier()
    assert sum(served) == 6


@on_ranks(2)
def test_ranks_that_disagree_get_an_error():
    store = mx.kv.create("dist_async")
    with pytest.raises(mx.MXNetError, match=r"the ranks disagree.*key 3"):
        store.init(3, nd.ones(2 + dist.rank()))
    with pytest.raises(mx.MXNetError, match="rank 0 is in setting dist_async's updater"):
        store.set_optimizer(mx.optimizer.SGD()) if dist.rank() == 0 else store._barrier()
    store.init(3, nd.ones(2))
    with pytest.raises(mx.MXNetError, match=r"key 3 has shape \(2,?\)"):
        store.push(3, nd.ones(3))
    with pytest.raises(mx.MXNetError, match="key 4 has not been initialized"):
        store.pull(4, nd.ones(2))


@on_ranks(2, 3)
def test_every_push_counts_once_however_many_each_rank_makes():
    store = store_with()
    outs = [nd.empty(2) for _ in KEYS]
    for step in range(5 * dist.rank()):
        store.pushpull(KEYS, [nd.ones(2)] * 3, out=outs)
        assert all(out.asnumpy()[0] <= -step - 1 for out in outs)
    assert_values(store, -5 * sum(range(dist.size())))


@on_ranks(2)
def test_a_rank_does_not_wait_for_one_that_is_busy_or_in_a_collective(tmp_path):
    store = store_with()
    if dist.rank() == 0:
        store.push(KEYS, [nd.ones(2)] * 3)
        (tmp_path / "pushed").touch()
        store.push(KEYS, [nd.ones(2)] * 3)
    while not (tmp_path / "pushed").exists():  # It holds the interpreter as much as it can.
        sum(range(10000))
    assert_values(store, -2)


@on_ranks(2)
def test_a_rank_serves_while_its_backlog_is_full(tmp_path):
    shape = (1 << 18,)  # Too large to be updated on the caller.
    store = store_with(shape=shape)
    total = nd.ones(1)
    if dist.rank() == 0:
        wait_until((tmp_path / "full").exists)
        store.push("b", nd.ones(shape))
    dist.all_reduce(total)
    limit = mx.config.get("MXNET_ENGINE_BACKLOG_OPERATIONS")
    for step in range(limit + 1):
        if step == limit - 1:
            (tmp_path / "full").touch()
        total += 1
    assert total.asscalar() == limit + 3
    assert (pulled(store, "b", shape) == -1).all()


@on_ranks(2)
def test_without_an_updater_a_push_replaces_a_value_of_many_pieces():
    size = (5 << 20) + 3
    store = mx.kv.create("dist_async")
    store.init(0, nd.zeros(size, dtype="int32"))
    if dist.rank() == 1:
        out = nd.empty(size, dtype="int32")
        store.pushpull(0, nd.arange(size, dtype="int32"), out)
        assert np.array_equal(out.asnumpy(), np.arange(size))
    store._barrier()


@on_ranks(2)
def test_a_push_is_applied_with_the_settings_of_its_rank():
    store = store_with(rescale_grad=1 + dist.rank())
    optimizer = store._updater.optimizer
    if dist.rank() == 1:
        optimizer.set_learning_rate(10)
        optimizer.set_lr_mult(dict.fromkeys(KEYS, 5))
    store.push(KEYS, [nd.ones(2)] * 3)
    assert_values(store, -(1 + 2 * 10 * 5))


@on_ranks(2)
def test_a_scheduler_counts_the_pushes_of_all():
    store = store_with(lr_scheduler=mx.lr_scheduler.FactorScheduler(1, 0.5, base_lr=1.0))
    in_turn(lambda: store.push(KEYS, [nd.ones(2)] * 3))
    assert store._updater.optimizer.learning_rate == 0.5 ** dist.rank()
    assert_values(store, -1.5)


@on_ranks(3)
def test_optimizer_states_cross_to_and_from_a_local_store(tmp_path):
    gradients = [nd.ones(2) * scale for scale in (1, 2, 3)]
    store = store_with("adam")
    in_turn(lambda: store.push(KEYS, gradients))
    if dist.rank() == 1:
        store.save_optimizer_states(tmp_path / "whole", dump_optimizer=True)
        store.save_optimizer_states(tmp_path / "states")
    store._barrier()
    local, resumed = mx.kv.create("local"), store_with("sgd")
    local.init(KEYS, [nd.zeros(2)] * 3)
    local.set_optimizer(mx.optimizer.Adam(1.0))
    for _ in range(3):
        local.push(KEYS, gradients)
    before = [pulled(local, key) for key in KEYS]
    local.push(KEYS, [nd.ones(2) * -4] * 3)
    expected = [pulled(local, key) - old for key, old in zip(KEYS, before, strict=True)]

    resumed.load_optimizer_states(tmp_path / "whole")
    if dist.rank() == 2:
        resumed.push(KEYS, [nd.ones(2) * -4] * 3)
        np.testing.assert_allclose([pulled(resumed, key) for key in KEYS], expected, atol=1e-6)
    resumed.load_optimizer_states(tmp_path / "states")
    resumed.save_optimizer_states(tmp_path / f"again{dist.rank()}")
    local.load_optimizer_states(tmp_path / f"again{dist.rank()}")
    means = [local._updater.states[key][0].asnumpy()[0] for key in KEYS]
    np.testing.assert_allclose(means, np.array([1, 2, 3]) * (1 - 0.9**3), rtol=1e-5)

    with pytest.raises((OSError, mx.MXNetError), match="absent"):
        resumed.load_optimizer_states(tmp_path / ("absent" if dist.rank() == 1 else "whole"))


@on_ranks(2)
def test_an_updater_that_fails_tells_the_rank_that_pushed():
    def update(key, total, value):
        choice = total.asnumpy()[0]
        if choice == 2:
            raise ValueError("too steep")
        if choice == 3:
            value += nd.take(nd.ones(2), total, mode="raise")
        if choice == 4:
            store.pull("a", value)
        if choice == 1:
            value += total

    store = store_with(update)
    for choice, message in [(2, "ValueError: too steep"), (3, "take"), (4, "cannot call such")]:
        if dist.rank() == 0:
            with pytest.raises(mx.MXNetError, match=rf"(?s)rank 1 failed.*{message}"):
                store.push("b", nd.ones(2) * choice)
    store._barrier()
    store.push(KEYS, [nd.ones(2)] * 3)
    assert_values(store, 2)


@on_ranks(2)
def test_an_updater_in_c():
    library = mx.base._LIB
    positions = []

    @ctypes.CFUNCTYPE(None, ctypes.c_int, *[ctypes.c_void_p] * 3)
    def update(position, total, value, _):
        positions.append(position)
        stored = nd.NDArray(ctypes.c_void_p(value))
        stored += nd.NDArray(ctypes.c_void_p(total))

    store = store_with(None)
    mx.base.check_call(library.MXKVStoreSetUpdater(store.handle, update, None))
    store.push(KEYS, [nd.ones(2)] * 3)
    assert_values(store, 2)
    assert set(positions) == [{0, 2}, {1}][dist.rank()]


@on_ranks(2)
def test_ctrl_c_ends_a_wait_and_leaves_the_store_usable(tmp_path):
    def update(key, total, value):
        os.kill(pusher, signal.SIGINT)
        wait_until((tmp_path / "interrupted").exists)
        value += total

    pusher = dist.broadcast_object(os.getpid())
    store = store_with(update)
    if dist.rank() == 0:
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            store.push("b", nd.ones(2))
        signal.signal(signal.SIGINT, previous)
        (tmp_path / "interrupted").touch()
        assert (pulled(store, "b") == 1).all()
    store._barrier()


@on_ranks(2)
def test_a_dropped_store_is_served_until_all_have_dropped_it():
    def update(key, total, value):
        value += total

    store, other = store_with(update), store_with()
    updater = weakref.ref(update)
    del update
    if dist.rank() == 1:
        del store
        gc.collect()
    dist.barrier()
    if dist.rank() == 0:
        store.push("b", nd.ones(2))
        assert (pulled(store, "b") == 1).all()
        del store
    wait_until(lambda: updater() is None)
    assert_values(other, 0)


@on_ranks(2)
def test_threads_share_a_store():
    store = store_with()

    def push():
        for _ in range(5):
            store.push(KEYS, [nd.ones(2)] * 3)

    threads = [threading.Thread(target=push) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_values(store, -30)


@on_ranks(2)
def test_forks_while_other_ranks_push():
    store = store_with()

    def sample(index):
        with pytest.raises(mx.MXNetError, match="a process that the rank forked"):
            store.pull("a", nd.empty(2))
        return index

    if dist.rank() == 0:
        data = gluon.data.SimpleDataset(range(4)).transform(sample)
        batches = list(gluon.data.DataLoader(data, 2, num_workers=2))
        assert nd.concat(*batches, dim=0).asnumpy().tolist() == [0, 1, 2, 3]
        store.push("c", nd.ones(2))
    while pulled(store, "c")[0] == 0:
        store.push("a", nd.ones(2))
    store._barrier()


@on_ranks(2)
def test_rows_are_pushed_and_pulled():
    store = mx.kv.create("dist_async")
    store.init(["table", "dense"], [nd.ones((5, 2)).tostype("row_sparse"), nd.ones((5, 2))])
    store.set_optimizer(mx.optimizer.SGD(learning_rate=1))
    store.push("table", nd.sparse.row_sparse_array(([[2, 3]], [dist.rank()]), shape=(5, 2)))
    store._barrier()
    out = nd.sparse.zeros("row_sparse", (5, 2))
    store.row_sparse_pull("table", out, row_ids=nd.array([4, dist.rank(), 4]))
    assert out.indices.asnumpy().tolist() == [dist.rank(), 4]
    assert out.data.asnumpy().tolist() == [[-1, -2], [1, 1]]
    with pytest.raises(mx.MXNetError, match="row_ids holds 5"):
        store.row_sparse_pull("table", out, row_ids=nd.array([5]))
    with pytest.raises(mx.MXNetError, match="needs row_sparse arrays"):
        store.row_sparse_pull("dense", out, row_ids=nd.array([1]))


@on_ranks(2)
def test_compression_keeps_a_residual_on_each_rank():
    store = store_with()
    threshold = 1 + dist.rank()
    store.set_gradient_compression({"type": "2bit", "threshold": threshold})
    for expected in (0, -3):
        store.push(KEYS, [nd.ones(2) * 0.6 * threshold] * 3)
        assert_values(store, expected)


def step(trainer, loss_of, batch_size):
    with autograd.record():
        loss = loss_of()
    loss.backward()
    trainer.step(batch_size)


@on_ranks(3)
def test_a_trainer_on_ranks_with_unlike_batches(tmp_path):
    net = gluon.nn.Dense(1, in_units=2)
    net.initialize(mx.init.Constant(dist.rank()))
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}, "dist_async")
    batch = nd.ones((1 + dist.rank(), 2))
    for _ in range(1 + dist.rank()):
        step(trainer, lambda: net(batch), len(batch))
    dist.barrier()
    if dist.rank() == 1:
        trainer.set_learning_rate(0.5)
        step(trainer, lambda: net(batch), len(batch))
        assert net.weight.data().asnumpy().tolist() == [[-6.5, -6.5]]
        net.bias.set_data(nd.array([100]))
        step(trainer, lambda: net(batch), len(batch))
        trainer.save_states(tmp_path / "states")
    dist.barrier()
    trainer.load_states(tmp_path / "states")
    assert trainer.learning_rate == 0.5
    if dist.rank() == 2:
        step(trainer, lambda: net(batch), len(batch))
        assert (net.weight.data()[0, 0].asscalar(), net.bias.data().asscalar()) == (-7.5, 99)
    dist.barrier()


@on_ranks(2)
def test_a_trainer_with_a_sparse_table():
    table = gluon.contrib.nn.SparseEmbedding(4, 1)
    table.initialize(mx.init.Constant(dist.rank()))
    trainer = gluon.Trainer(table.collect_params(), "sgd", {"learning_rate": 1}, "dist_async")
    for _ in range(2):
        step(trainer, lambda: table(nd.array([dist.rank(), 3])), 1)
    dist.barrier()
    assert table.weight._reduce().asnumpy().ravel().tolist() == [-2, -2, 0, -4]


@on_ranks(2)
@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_module_fit_loses_no_update(stype):
    weight = mx.sym.var("weight", stype=stype, shape=(2, 1))
    ids = mx.sym.var("data")
    rows = mx.sym.Embedding(ids, weight, 2, 1, sparse_grad=stype != "default")
    module = mx.mod.Module(mx.sym.make_loss(rows), label_names=None)
    module.fit(
        mx.io.NDArrayIter(np.zeros(4 * (1 + dist.rank())), batch_size=2),
        eval_metric=mx.metric.Loss(),
        kvstore="dist_async",
        optimizer_params={"learning_rate": 1},
        initializer=mx.init.Constant(dist.rank()),
        num_epoch=2,
    )
    dist.barrier()
    final = nd.empty((2, 1))
    module._kvstore.pull("weight", final)
    assert final.asnumpy().ravel().tolist() == [-12, 0]
