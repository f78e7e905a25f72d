"""How a job with a dist_async store ends."""

from ranks import run_job

PRELUDE = """
    import os, sys, time
    store = mx.kv.create("dist_async")
    store.init([0, 1], [mx.nd.zeros(1)] * 2)
    store.set_optimizer(mx.optimizer.SGD(learning_rate=1))
"""


def test_a_rank_that_has_finished_serves_the_others():
    job = run_job(
        2,
        PRELUDE
        + """
    if store.rank == 1:
        try:
            store._barrier()
        except mx.MXNetError as error:
            print(error)
        value = mx.nd.ones(1)
        store.pushpull(0, value)
        print(value.asscalar())
    """,
    )
    assert job.returncode == 0, job.stderr
    assert "rank 0 is in its exit" in job.stdout
    assert job.stdout.split()[-1] == "-1.0"


def test_a_rank_that_fails_ends_those_that_would_go_on():
    job = run_job(
        2,
        PRELUDE
        + """
    if store.rank == 0:
        raise ValueError("bad batch")
    time.sleep(1000)
    """,
    )
    assert job.returncode != 0
    assert "ValueError: bad batch" in job.stderr


def test_the_naive_engine_is_refused():
    job = run_job(2, PRELUDE, MXNET_ENGINE_TYPE="NaiveEngine")
    assert job.returncode != 0
    assert "dist_async cannot run on NaiveEngine" in job.stderr
