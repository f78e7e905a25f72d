import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd
from side_by_side import assert_agrees

SETUP = """
    store = mx.kv.create(name)
    contexts = [mx.cpu(i) for i in range(3)]
    shapes = [(2, 3), (4,)]

    def spread():
        return [[uniform(*shape).as_in_context(ctx) for ctx in contexts] for shape in shapes]

    def values(arrays):
        return [[array.asnumpy() for array in copies] for copies in arrays]

    def pulled():
        out = spread()
        store.pull(keys, out)
        return values(out)

    store.init(keys[0], uniform(*shapes[0]))
    out = spread()[1]
    store.broadcast(keys[1], uniform(*shapes[1]), out)
    result = [store.type, store.rank, store.num_workers, values([out]), pulled()]
"""
KEYS = pytest.mark.parametrize("keys", [[3, 7], ["a_weight", "b_bias"]], ids=["int", "str"])


@KEYS
@pytest.mark.parametrize("name", ["local", "Device", "local_allreduce_cpu"])
def test_a_push_replaces_the_value_with_a_sum(reference, name, keys):
    source = """
    store.push(keys, spread())
    result.append(pulled())
    store.push(keys[0], uniform(2, 3))
    store.push([keys[1], keys[1]], [uniform(4), uniform(4)])
    result.append(pulled())
    arrays, out = spread(), spread()
    store.pushpull(keys, arrays, out)
    result += [values(arrays), values(out)]
    store.pushpull(keys, arrays)
    result.append(values(arrays))
    """
    assert_agrees(reference, SETUP + source, name=name, keys=keys)


@KEYS
def test_an_updater_or_an_optimizer_gets_the_sum(reference, tmp_path, keys):
    source = """
    def update(key, total, stored):
        result.append(key)
        stored += 2 * total

    store._set_updater(update)
    store.push(keys, spread())
    result.append(pulled())
    store.set_optimizer(mx.optimizer.SGD(momentum=0.9, learning_rate=0.1, wd=0.1))
    store.push(keys, spread())
    store.save_optimizer_states(path, dump_optimizer=True)
    store.push(keys, spread())
    store.load_optimizer_states(path)
    store.push(keys, spread())
    result.append(pulled())
    """
    assert_agrees(reference, SETUP + source, name="local", keys=keys, path=str(tmp_path / "states"))


def test_the_store_keeps_a_copy_of_what_is_pushed():
    store, pushed, out = mx.kv.create(), nd.ones(1), nd.zeros(1)
    store.init(0, out)
    store.push(0, pushed)
    pushed += 1
    store.pull(0, out)
    assert out.asscalar() == 1


def pulled(store, key):
    out = nd.zeros(1)
    store.pull(key, out)
    return out.asscalar()


def test_one_push_is_one_fused_update(monkeypatch):
    store, optimizer, calls = mx.kv.create(), mx.optimizer.SGD(learning_rate=1), []
    update = mx.optimizer.Updater.__call__

    def spy(self, keys, sums, values):
        calls.append(keys)
        update(self, keys, sums, values)

    monkeypatch.setattr(mx.optimizer.Updater, "__call__", spy)
    store.init(["b", "a"], [nd.zeros(1)] * 2)
    store.set_optimizer(optimizer)
    store.push(["b", "a"], [nd.ones(1), nd.full(1, 2)])
    assert (calls, pulled(store, "b"), pulled(store, "a")) == ([["b", "a"]], -1, -2)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_store_goes_on_by_itself(clone):
    store = mx.kv.create("device")
    store.init("w", nd.zeros(1))
    store.set_optimizer(mx.optimizer.SGD(learning_rate=1, momentum=0.5))
    store.push("w", nd.ones(1))
    store._updater.optimizer.store = store
    twin = clone(store)
    twin.push("w", nd.ones(1))
    assert (twin.type, pulled(twin, "w"), pulled(store, "w")) == ("device", -2.5, -1)
    assert twin._updater.optimizer.store is twin


def test_a_pickle_that_holds_the_attributes_of_a_store_in_pure_python_loads():
    class Earlier:
        def __reduce__(self):
            updater = mx.optimizer.Updater(mx.optimizer.SGD(learning_rate=1))
            state = {"_type": "device", "_values": {2**70: nd.ones(1)}, "_updater": updater}
            state |= {"_uses_gpus": True, "_ignored_keys": set()}
            return object.__new__, (mx.kv.KVStore,), state

    store = pickle.loads(pickle.dumps(Earlier()))
    store.push(2**70, nd.full(1, 3))
    assert (store.type, pulled(store, 2**70)) == ("device", -2)


def test_a_shallow_copy_has_the_same_values():
    store = mx.kv.create()
    twin = copy.copy(store)
    store.init(0, nd.zeros(1))
    twin.push(0, nd.ones(1))
    assert pulled(store, 0) == 1


@pytest.mark.parametrize("keys", [[2**63, 3, -(2**100)], ["\udc80", "a\0b", "é"]])
def test_any_integer_or_string_is_a_key(keys):
    store = mx.kv.create()
    store.init(keys, [nd.zeros(1)] * 3)
    store.set_optimizer(mx.optimizer.SGD(learning_rate=1))
    store.push(keys, [nd.full(1, value) for value in (1, 2, 3)])
    twin = pickle.loads(pickle.dumps(store))
    assert [pulled(twin, key) for key in keys] == [-1, -2, -3]
    assert list(twin._updater.states) == keys


def test_a_store_that_its_updater_refers_to_is_collected():
    store = mx.kv.create()
    store._set_updater(lambda key, total, stored, owner=store: None)
    alive = weakref.ref(store)
    del store
    gc.collect()
    assert alive() is None


def test_an_updater_runs_unrecorded_and_its_error_arrives_as_it_is():
    def update(key, total, stored):
        raise ZeroDivisionError(mx.autograd.is_recording(), mx.autograd.is_training())

    store = mx.kv.create()
    store.init(0, nd.zeros(1))
    store._set_updater(update)
    with mx.autograd.record():
        with pytest.raises(ZeroDivisionError, match="False, False"):
            store.push(0, nd.ones(1))
        assert mx.autograd.is_recording()
    store._set_updater(None)
    store.push(0, nd.ones(1))
    assert pulled(store, 0) == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda s, x: s.init([1, 0], [x, x]), mx.MXNetError, "0 is initialized more than once"),
        (lambda s, x: s.init("a", x), mx.MXNetError, "all integers or all strings"),
        (lambda s, x: s.push([0, 1], [x, x]), mx.MXNetError, "1 has not been initialized"),
        (lambda s, x: s.pushpull(0, x, nd.ones(3)), mx.MXNetError, r"shape \(2,\).*\(3,\)"),
        (lambda s, x: s.broadcast(1, x, nd.ones(3)), mx.MXNetError, r"shape \(2,\).*\(3,\)"),
        (lambda s, x: s.push([0, 0], [x]), AssertionError, "2 keys"),
        (lambda s, x: s.push(0.5, x), AssertionError, "integer or a string"),
        (lambda s, x: s.push(2**63, x), mx.MXNetError, f"key {2**63} has not been"),
        (lambda s, x: s.push(0, np.ones(2)), AssertionError, "needs NDArrays"),
        (lambda s, x: s.pull(0), AssertionError, "needs NDArrays"),
        (lambda s, x: s.load_optimizer_states("none"), AssertionError, "set_optimizer"),
        (lambda s, x: s.is_capable("flight"), ValueError, "flight"),
        (lambda s, x: s.row_sparse_pull(0, x, row_ids=x), mx.MXNetError, "needs row_sparse"),
        (lambda s, x: s.set_gradient_compression({"type": "2bit"}), mx.MXNetError, "'local'"),
        (lambda s, x: mx.kv.create("horovod"), NotImplementedError, "horovod"),
        (lambda s, x: mx.kv.create("dist_snyc"), mx.MXNetError, "dist_snyc.*dist_sync"),
        (lambda s, x: mx.kv.create("locla"), mx.MXNetError, "locla.*local.*teststore"),
    ],
)
def test_a_refused_call_changes_nothing(call, error, message):
    store, out = mx.kv.create(), nd.zeros(2)
    store.init(0, nd.ones(2))
    with pytest.raises(error, match=message):
        call(store, nd.full(2, 5))
    store.init(1, nd.zeros(2))
    store.pull(0, out)
    assert out.asnumpy().tolist() == [1, 1]
