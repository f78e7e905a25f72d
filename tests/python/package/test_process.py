"""The engine beside the life of a process: fork, exit, interrupts, memory and threads."""

import os

import pytest

from child import output_of, run_script

ENGINES = ["ThreadedEngine", "NaiveEngine"]

# Enough queued work that nobody could wait for it by accident.
BUSY = """
    big = mx.nd.ones((1500, 1500)) / 1500
    def queue_work(count):
        result = big
        for _ in range(count):
            result = mx.nd.dot(result, big)
        return result
"""


@pytest.mark.parametrize("engine", ENGINES)
def test_both_sides_of_a_fork_finish_pending_work_and_go_on(engine):
    source = """
    import os
    def convolve():
        image, weight = mx.nd.ones((8, 16, 32, 32)), mx.nd.ones((16, 16, 2, 2))
        return mx.nd.Convolution(image, weight, kernel=(2, 2), num_filter=16, no_bias=True)
    convolve().wait_to_read()
    pending = queue_work(3)
    child = os.fork()
    np.testing.assert_allclose(pending.asnumpy(), 1 / 1500, rtol=1e-3)
    np.testing.assert_allclose(queue_work(1).asnumpy(), 1 / 1500, rtol=1e-3)
    np.testing.assert_allclose(mx.nd.dot(*[big.astype("float64")] * 2)[0, 0].asscalar(), 1 / 1500)
    assert convolve().mean().asscalar() == 64  # Exact: a 2x2 filter takes no Winograd.
    if child:
        print(os.waitpid(child, 0)[1])
    """
    assert output_of(BUSY + source, MXNET_ENGINE_TYPE=engine) == "0"


def test_forking_while_another_thread_computes():
    source = """
    import os, threading, warnings
    warnings.simplefilter("ignore", DeprecationWarning)  # Python's own, of threads and forks.
    stop = threading.Event()
    def compute():
        while not stop.is_set():
            (mx.nd.ones((300, 300)) * 2).sum().wait_to_read()
    thread = threading.Thread(target=compute)
    thread.start()
    for _ in range(20):
        child = os.fork()
        if not child:
            os._exit(int(mx.nd.ones((400, 400)).sum().asscalar() != 160000))
        assert os.waitpid(child, 0)[1] == 0
    stop.set()
    thread.join()
    print("done")
    """
    assert output_of(source) == "done"


@pytest.mark.parametrize("ending, code", [("pass", 0), ("raise SystemExit(3)", 3)])
def test_exit_with_work_pending(ending, code):
    result = run_script(BUSY + f"    queue_work(8)\n    {ending}")
    assert (result.returncode, result.stderr) == (code, "")


def test_exit_while_a_daemon_thread_waits():
    source = """
    import threading
    started = threading.Event()
    def compute():
        while True:
            (big + 1).wait_to_read()
            started.set()
    threading.Thread(target=compute, daemon=True).start()
    started.wait()
    queue_work(4)
    print("done")
    """
    assert output_of(BUSY + source) == "done"


def test_exit_handlers_may_still_compute():
    source = """
    import atexit
    atexit.register(lambda: print((mx.nd.ones((500, 500)) * 2).sum().asscalar()))
    """
    assert output_of(source) == "500000.0"


def test_a_failure_that_nobody_read_is_reported_at_exit():
    source = "mx.nd.take(mx.nd.ones(3), mx.nd.array([7]), mode='raise')"
    assert "take" in run_script(source).stderr


@pytest.mark.parametrize("wait", ["result.asnumpy()", "mx.nd.waitall()", "queue_work(10**6)"])
def test_ctrl_c_interrupts_a_wait_and_leaves_the_engine_usable(wait):
    source = f"""
    import os, signal, threading
    signal.signal(signal.SIGINT, signal.default_int_handler)
    result = queue_work(900)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        {wait}
    except KeyboardInterrupt:
        print("interrupted", mx.nd.array([1, 2]).asnumpy())
    """
    backlog = {"MXNET_ENGINE_BACKLOG_MB": "100000"}
    assert output_of(BUSY + source, **backlog) == "interrupted [1. 2.]"


PEAK_MEGABYTES = """
    import re
    def peak():
        return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024
"""


@pytest.mark.parametrize("size, count", [(4, 10**6), (20_000, 10**6), (4_000_000, 1000)])
def test_unsynchronised_operations_run_in_flat_memory(size, count):
    # Small ones run inline, and the others meet the bounds on operations and on bytes.
    source = f"""
    x = mx.nd.zeros({size})
    for step in range({count}):
        x = x + 1
        if step == {count} // 10:
            early = peak()
    print(x[0].asscalar(), peak() - early, peak())
    """
    total, growth, megabytes = map(float, output_of(PEAK_MEGABYTES + source).split())
    assert total == count
    assert growth <= 20
    assert megabytes < 400


def test_ever_new_shapes_run_in_flat_memory():
    source = """
    net = mx.gluon.nn.Conv1D(8, 3, activation="relu")
    net.initialize()
    net.hybridize()
    for step in range(3000):
        net(mx.nd.ones((1, 4, 3000 - step + 3))).wait_to_read()
        if step == 1500:
            early = peak()
    print(peak() - early)
    """
    assert int(output_of(PEAK_MEGABYTES + source)) <= 20


def test_a_seeded_program_gives_the_same_bits_on_both_engines():
    source = """
    import hashlib
    mx.random.seed(1)
    x = mx.nd.random.normal(shape=(300, 300))
    for _ in range(20):
        x[:100] += mx.nd.Dropout(x[200:], mode="always")
        x = mx.nd.tanh(mx.nd.dot(x, x.T) / 100) - x.mean(axis=0)
    print(hashlib.sha256(x.asnumpy()).hexdigest())
    """
    assert len({output_of(source, MXNET_ENGINE_TYPE=engine) for engine in ENGINES}) == 1


def test_the_thread_budget_follows_the_affinity_mask_and_the_environment():
    cpus = len(os.sched_getaffinity(0))
    show = "print(mx._core.cpu_budget())"
    assert output_of(show, OMP_NUM_THREADS="1") == "1"
    assert 1 <= int(output_of(show, OMP_NUM_THREADS="1000")) <= cpus


def test_a_bad_setting_is_named_at_import():
    result = run_script("", MXNET_ENGINE_TYPE="Fast")
    assert result.returncode == 1
    assert "MXNetError: MXNET_ENGINE_TYPE is 'Fast'; expected one of NaiveEngine" in result.stderr
