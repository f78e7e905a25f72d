"""A failed allocation gives an error, loses nothing and leaves the process usable."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from failures.scarce_memory import MIB, WORKS, forget_failures
from mxnet import autograd, gluon, nd

HERE = Path(__file__).parent
VAST = 2**46


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    command = [sys.executable, HERE / "scarce_memory.py", str(2 * MIB), *WORKS]
    return json.loads(subprocess.check_output(command, cwd=tmp_path_factory.mktemp("scarce")))


@pytest.mark.parametrize("work", WORKS)
def test_work_fails_cleanly_until_there_is_room(sweeps, work):
    errors = sweeps[work]["errors"]
    assert errors and sweeps[work]["is_same"]
    assert [e for e in errors if "out of memory" not in e and "MemoryError" not in e] == []


def in_a_child(source):
    prelude = f"""
        import sys
        sys.path.insert(0, "{HERE}")
        from scarce_memory import MIB, forget_failures, only_free
        from mxnet import autograd, gluon, nd"""
    return output_of(prelude + source)


def test_caches_are_given_up_first():
    in_a_child("""
        def fill_pool():
            nd.ones(12 * MIB).wait_to_read()
            nd.waitall()
            assert mx._core.pool_usage()[1] >= 48 * MIB

        fill_pool()
        with only_free(0):
            nd.ones(5 * MIB).wait_to_read()
        x = nd.ones(10 * MIB)
        fill_pool()
        with only_free(0):
            assert x.asnumpy()[-1] == 1

        net = gluon.nn.Conv2D(1024, 3, in_channels=1024)
        net.initialize(mx.init.One())
        net.hybridize()
        nd.waitall()
        before = mx._core.pool_usage()[0]
        net(nd.ones((1, 1024, 3, 3))).wait_to_read()
        mx._core.release_cached_memory()
        assert mx._core.pool_usage()[0] - before >= 36 * MIB  # The packed weight.
        with only_free(0):
            nd.ones(2 * MIB).wait_to_read()
        """)


def test_a_parameter_or_a_state_that_got_no_memory_is_made_again():
    in_a_child("""
        net, x = gluon.nn.Dense(1024, use_bias=False), nd.ones((1, 1024))
        net.initialize(mx.init.One())
        trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.5})

        def backward():
            with autograd.record():
                y = net(x)
            y.backward()

        for part in (backward, lambda: trainer.step(1)):
            nd.ones(MIB).wait_to_read()
            nd.waitall()
            mx._core.release_cached_memory()
            with np.testing.assert_raises_regex(mx.MXNetError, "out of memory"), only_free(MIB):
                part()
            forget_failures()
            part()
        np.testing.assert_allclose(net.weight.data().asnumpy(), 0.5, rtol=1e-5)
        """)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("name", sorted(mx.optimizer.Optimizer.opt_registry))
def test_an_update_from_a_failed_gradient_loses_nothing(name, dtype):
    def arrays_in(state):
        if isinstance(state, list | tuple):
            return [array for part in state for array in arrays_in(part)]
        return [state] if isinstance(state, nd.NDArray) else []

    updater = mx.optimizer.get_updater(mx.optimizer.create(name, multi_precision=True))
    weight, gradient = nd.array([[1, 2]], dtype=dtype), nd.ones((1, 2), dtype=dtype)
    updater(0, gradient, weight)
    before = weight.asnumpy()
    updater(0, gradient + nd.ones(VAST, dtype=dtype)[:1], weight)
    with pytest.raises(mx.MXNetError, match="out of memory"):
        nd.waitall()
    np.testing.assert_array_equal(weight.asnumpy(), before)
    assert all(np.isfinite(array.asnumpy()).all() for array in arrays_in(updater.states[0]))


@pytest.mark.parametrize("is_hybrid", [False, True])
def test_training_goes_on_as_if_a_vast_batch_had_never_come(is_hybrid):
    def train(batch_sizes):
        mx.random.seed(1)
        net = gluon.nn.HybridSequential()
        net.add(gluon.nn.Dense(4, in_units=2), gluon.nn.BatchNorm(), gluon.nn.Dense(1, in_units=4))
        net.initialize()
        net.hybridize(is_hybrid)
        trainer = gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.9})
        failures = 0
        for size in batch_sizes:
            try:
                with autograd.record():
                    loss = (net(nd.arange(2 * size).reshape(size, 2)) - 1).square()
                loss.backward()
                trainer.step(size)
                nd.waitall()
            except mx.MXNetError:
                failures += 1
                forget_failures()
        return failures, [p.data().asnumpy().tolist() for p in net.collect_params().values()]

    assert train([4, VAST, 5]) == (1, train([4, 5])[1])
