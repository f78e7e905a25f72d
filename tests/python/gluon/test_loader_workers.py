"""The DataLoader's processes and threads: what they deliver, how they fail, and what they leave."""

import gc
import multiprocessing.pool
import os
import pickle
import random
import select
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from mxnet.gluon.data import ArrayDataset, DataLoader, SimpleDataset, dataloader
from side_by_side import assert_same

SHARED = mx.Context("cpu_shared", 0)
LARGE = 1 << 19  # So many elements of any dtype are mapped, and not copied.


def mapped_batches():
    mx.nd.waitall()
    return Path("/proc/self/maps").read_text().count("memfd:mxnet-batch")


def holdings():
    """This process's children, descriptors and shared memory."""
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    return children, sorted(os.listdir("/proc/self/fd")), mapped_batches()


@pytest.fixture(autouse=True)
def _no_earlier_garbage():
    gc.collect()


def large_samples(count):
    return SimpleDataset(range(count)).transform(lambda i: mx.nd.full(LARGE, i))


def raise_unpicklable():
    class Local(Exception):
        pass

    raise Local("no pickle")


@pytest.mark.parametrize("thread_pool", [False, True])
def test_workers_keep_the_order(thread_pool):
    data = ArrayDataset(mx.nd.arange(40).reshape(20, 2), np.arange(20))
    data = data.transform_first(lambda x: x * 2)

    def read(**kwargs):
        return [[field.asnumpy() for field in batch] for batch in DataLoader(data, 3, **kwargs)]

    assert_same(read(num_workers=2, thread_pool=thread_pool), read())


def test_each_worker_has_its_own_seeded_random_numbers():
    data = SimpleDataset(range(4))
    data = data.transform(lambda _: (random.random(), np.random.rand(), mx.nd.random.uniform()))
    loader = DataLoader(data, 1, num_workers=2)

    def draws(seed):
        mx.random.seed(seed)
        return [field.asscalar() for _ in range(2) for batch in loader for field in batch]

    first = draws(1)
    assert len(set(first + draws(2))) == 48
    assert draws(1) == first


@pytest.mark.parametrize(
    ("fault", "timeout", "kind", "message"),
    [
        (lambda: {}["absent"], 60, KeyError, "absent"),
        (lambda: os._exit(3), 60, mx.MXNetError, "exited with status 3"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), 60, mx.MXNetError, "signal 9.*memory"),
        (lambda: raise_unpicklable(), 60, mx.MXNetError, "Local: no pickle"),
        (lambda: time.sleep(60), 0.1, TimeoutError, "within 0.1 seconds"),
    ],
)
def test_a_workers_failure_is_raised(fault, timeout, kind, message):
    data = SimpleDataset(range(4)).transform(lambda i: fault() if i == 2 else i)
    before = holdings()
    with pytest.raises(kind, match=message) as caught:
        list(DataLoader(data, 1, num_workers=2, timeout=timeout))
    assert holdings() == before, caught  # Even while the traceback is kept.


@pytest.mark.parametrize("thread_pool", [False, True])
def test_an_exception_brings_its_traceback(thread_pool):
    script = f"""
        import traceback
        def faulty_sample(i):
            return 1 // i
        data = mx.gluon.data.SimpleDataset([1, 0]).transform(faulty_sample)
        try:
            list(mx.gluon.data.DataLoader(data, 1, num_workers=1, thread_pool={thread_pool}))
        except ZeroDivisionError:
            print(traceback.format_exc())
    """
    assert "in faulty_sample" in output_of(script)


def test_a_slow_thread_times_out():
    release = threading.Event()
    data = SimpleDataset([0]).transform(lambda _: release.wait(60))
    with pytest.raises(TimeoutError, match=r"within 0\.05 seconds"):
        list(DataLoader(data, 1, num_workers=1, thread_pool=True, timeout=0.05))
    release.set()


@pytest.mark.parametrize("size", [0, 3, LARGE])
def test_any_structure_of_arrays_arrives(size):
    values = np.arange(size * 2).reshape(size, 2) % 100
    dtypes = "float16", "float32", "float64", "uint8", "int64", "bool"

    def batchify(samples):
        arrays = [mx.nd.array(values, SHARED, dtype) for dtype in dtypes]
        brain = mx.nd.array(values).astype("bfloat16")
        return arrays, ({"numpy": (values, values.T, values[::2])}, brain, arrays[1][size // 2 :])

    loader = DataLoader([0], 1, num_workers=1, batchify_fn=batchify)
    ((arrays, (named, brain, part)),) = loader
    assert {array.context for array in arrays} == {mx.cpu()}
    for array, dtype in zip(arrays, dtypes, strict=True):
        np.testing.assert_array_equal(array.asnumpy(), values.astype(dtype), strict=True)
    for got, expected in zip(named["numpy"], (values, values.T, values[::2]), strict=True):
        np.testing.assert_array_equal(got, expected, strict=True)
        assert got.flags.writeable
    np.testing.assert_array_equal(brain.astype("float32").asnumpy(), values)
    np.testing.assert_array_equal(part.asnumpy(), values[size // 2 :])


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("options", [{}, {"num_workers": 1}, {"pin_memory": True}], ids=str)
def test_a_network_takes_batches_that_were_stacked_in_cpu_shared(options, hybrid):
    def batchify(samples):
        return mx.nd.stack(*samples, out=mx.nd.empty((len(samples), 2), SHARED))

    x = mx.nd.arange(8).reshape(4, 2)
    net = mx.gluon.nn.Dense(3)
    net.initialize()
    net.hybridize(hybrid)
    (batch,) = DataLoader(x, 4, batchify_fn=batchify, **options)
    np.testing.assert_array_equal(net(batch).asnumpy(), net(x).asnumpy())
    assert (batchify([x[0]]) + 1).context == mx.cpu()


def test_kept_batches_are_mapped_writable_and_hold_no_descriptor():
    children, descriptors, mappings = holdings()
    batches = list(DataLoader(large_samples(6), 1, num_workers=2))
    assert holdings() == (children, descriptors, mappings + 6)
    batches[2] += 1
    assert [batch.mean().asscalar() for batch in batches] == [0, 1, 3, 3, 4, 5]
    del batches
    assert mapped_batches() == mappings


def test_a_batch_may_be_larger_than_a_containers_dev_shm():
    data = SimpleDataset([0]).transform(lambda _: mx.nd.ones(80 << 20, dtype="uint8"))
    (batch,) = DataLoader(data, 1, num_workers=1)
    assert batch.min().asscalar() == 1
    assert mapped_batches() == 1
    assert "/dev/shm" not in Path("/proc/self/maps").read_text()


def test_holdings_stay_flat_within_and_between_epochs():
    before = holdings()
    loader = DataLoader(large_samples(30), 1, num_workers=2)
    seen = [holdings() for _ in range(3) for _ in loader]
    assert len({len(descriptors) for _, descriptors, _ in seen}) == 1
    assert max(mappings for *_, mappings in seen) <= before[2] + 2
    assert holdings() == before


def test_leaving_the_loop_early_leaves_nothing():
    before = holdings()
    for batch in DataLoader(large_samples(30), 1, num_workers=2):
        assert holdings() != before
        del batch
        break
    assert holdings() == before
    loader = DataLoader(large_samples(30), 1, num_workers=2, auto_reload=True)
    assert holdings() != before
    del loader
    assert holdings() == before


def test_stuck_workers_end_when_their_parent_is_killed():
    script = """if True:
        import os, mxnet as mx
        def stuck(_):
            os.write(1, b"%d\\n" % os.getpid())
            return 10 ** 10 ** 10  # It never lets go of the interpreter.
        data = mx.gluon.data.SimpleDataset(range(2)).transform(stuck)
        list(mx.gluon.data.DataLoader(data, 1, num_workers=2))
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        parent.kill()
        # The pipe ends when the last process that could write to it has.
        has_ended = select.select([parent.stdout], [], [], 20)[0]
        if not has_ended:
            for worker in workers:
                os.kill(worker, signal.SIGKILL)
        assert has_ended


def test_workers_outlive_the_thread_that_started_them():
    batches = iter(DataLoader(range(20), 1, num_workers=2))
    starter = threading.Thread(target=next, args=(batches,))
    starter.start()
    starter.join()
    assert [batch.asscalar() for batch in batches] == list(range(1, 20))


def test_a_forked_program_gets_workers_of_its_own():
    script = """
        import os
        loader = mx.gluon.data.DataLoader(range(9), 1, num_workers=2, auto_reload=True)
        child = os.fork()
        if child:
            os.waitpid(child, 0)
        print(sum(batch.asscalar() for batch in loader), flush=True)
        if not child:
            loader.clean()
            os._exit(0)
    """
    assert output_of(script, PYTHONWARNINGS="ignore::DeprecationWarning").split() == ["36", "36"]


@pytest.mark.parametrize("dataset", [None, [5, 6, 7]])
def test_other_projects_can_iterate_over_their_own_pool(dataset):
    def work(indices, batchify_fn, given):
        batch = batchify_fn([5 + index for index in indices])
        return pickle.dumps(batch) if given is None else batch

    with multiprocessing.pool.ThreadPool(2) as pool:
        batches = dataloader._MultiWorkerIter(
            pool, sum, [[0, 1], [2]], worker_fn=work, prefetch=1, dataset=dataset
        )
        assert (len(batches), list(batches)) == (2, [11, 7])
