"""Collectives on GPUs, in real MPI processes, and the 'nccl' store among one process's GPUs."""

import numpy as np
import pytest

import mxnet as mx
from gpu.devices import simulator_count
from gpu.several import NEEDS_NCCL, nccl_launches, own_gpu
from mxnet import distributed as dist
from mxnet import nd
from ranks import on_ranks, run_job

pytestmark = NEEDS_NCCL


def values_of(rank, size):
    return (np.arange(size) * (rank + 2) + rank) % 7


def check_every_collective(ctx, dtype="float32"):
    """Five rounds. The second array is large enough to travel unpacked."""
    sizes, rank = (5, 33_000, 3), dist.rank()
    own = [nd.array(values_of(rank, size), ctx, dtype) for size in sizes]
    sums = [values_of(0, size) + values_of(1, size) for size in sizes]

    def check(results, expected):
        for result, value in zip(results, expected, strict=True):
            assert result.context == ctx
            np.testing.assert_array_equal(result.asnumpy(), value)

    reduced, copies = [x.copy() for x in own], [x.copy() for x in own]
    dist.all_reduce(reduced)
    dist.broadcast(copies, root=1)
    gathered = dist.all_gather(own[0])
    shard, rebuilt = nd.empty(6, ctx), [nd.empty(5, ctx, dtype), nd.empty(3, ctx, dtype)]
    dist.reduce_scatter(own[::2], shard)
    dist.all_gather_shards(shard, rebuilt)
    for array in own:
        array[:] = 0  # Too soon, unless it waits for the collectives' reads.
    check(reduced, sums)
    check(copies, [values_of(1, size) for size in sizes])
    check(gathered, [values_of(0, 5), values_of(1, 5)])
    check([shard], [np.concatenate([*sums[::2], np.zeros(4)]).reshape(2, 6)[rank]])
    check(rebuilt, sums[::2])


@on_ranks(2)
@pytest.mark.parametrize("dtype", ["float32", "float16", "int64"])
def test_dense_arrays_go_over_nccl_in_one_launch_a_round(dtype):
    with nccl_launches(5):
        check_every_collective(own_gpu(), dtype)


@on_ranks(2)
@pytest.mark.parametrize(("op", "expected"), [("max", [1, 0]), ("min", [0, -1])])
def test_extremes(op, expected):
    result = nd.empty(2, own_gpu())
    with nccl_launches(1):
        dist.all_reduce(nd.array([dist.rank(), -dist.rank()], own_gpu()), op, out=result)
    assert result.asnumpy().tolist() == expected


@on_ranks(2)
@pytest.mark.parametrize("odd_one", ["on the CPU", "on another GPU", "without NCCL"])
def test_if_one_rank_cannot_use_nccl_then_none_does(odd_one):
    dist.all_reduce(nd.ones(1, own_gpu()))
    nd.waitall()
    is_odd = dist.rank() == 1
    ctx = {"on the CPU": mx.cpu(), "on another GPU": mx.gpu(0)}.get(odd_one, own_gpu())
    is_switched_off = is_odd and odd_one == "without NCCL"
    with mx.config.override(MXNET_USE_NCCL=not is_switched_off), nccl_launches(0):
        check_every_collective(ctx if is_odd else own_gpu())


@on_ranks(2)
def test_sparse_arrays_and_mixed_buckets_go_through_the_host():
    rows = nd.array(np.eye(2) * [[1 - dist.rank()], [dist.rank()]]).tostype("row_sparse")
    arrays = [rows.as_in_context(own_gpu()), nd.ones(2, own_gpu()), nd.ones(2)]
    with nccl_launches(0):
        dist.all_reduce(arrays)
    assert [x.asnumpy().tolist() for x in arrays] == [[[1, 0], [0, 1]], [2, 2], [2, 2]]


@on_ranks(2)
def test_ranks_that_disagree_get_an_error_before_nccl_is_called():
    array = nd.ones(2 + dist.rank(), own_gpu())
    with nccl_launches(0), pytest.raises(mx.MXNetError, match="the ranks disagree"):
        dist.all_reduce(array)
        array.wait_to_read()
    assert array.asnumpy().tolist() == [1] * array.size


@pytest.mark.parametrize(
    ("device", "environment", "reason"),
    [
        ("0", {}, "ranks 0 and 1 share a GPU"),
        pytest.param(
            "dist.rank()",
            {"SIMULATED_NCCL_FAILURE": "1"},
            "rank 1 failed: NCCL failed in ncclCommInitRank",
            marks=pytest.mark.simulated_gpu,
        ),
    ],
)
def test_a_job_that_nccl_cannot_serve_warns_once_and_goes_on(device, environment, reason):
    source = f"""
        x = mx.nd.array([1, 2], mx.gpu({device}))
        dist.all_reduce(x)
        dist.all_reduce(x)
        assert x.asnumpy().tolist() == [4, 8]
    """
    job = run_job(2, source, **environment)
    assert job.returncode == 0, job.stderr
    assert job.stderr.count("will go through the host") == 1
    assert reason in job.stderr


@pytest.mark.simulated_gpu
def test_a_process_alone_keeps_its_values_on_the_gpu():
    array, shard = nd.array([1, 2, 3], mx.gpu(1)), nd.empty(4, mx.gpu(1))
    nd.waitall()
    before = mx._core.host_detour_count(), simulator_count("synchronizations")
    dist.all_reduce(array)
    dist.reduce_scatter(array, shard)
    nd.waitall()
    assert (mx._core.host_detour_count(), simulator_count("synchronizations")) == before
    assert shard.asnumpy().tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_the_nccl_store_sums_and_broadcasts_with_nccl(order, dtype):
    store = mx.kv.create("nccl")
    store.init("w", nd.zeros(5, mx.gpu(order[0]), dtype))
    arrays = [nd.array(values_of(i, 5), mx.gpu(i), dtype) for i in order]
    results = [nd.empty(5, mx.gpu(i), dtype) for i in order]
    with nccl_launches(2):
        store.push("w", arrays)
        for array in arrays:
            array[:] = 0  # Too soon, unless it waits for the sum's reads.
        store.pull("w", results)
    for result in results:
        np.testing.assert_array_equal(result.asnumpy(), values_of(0, 5) + values_of(1, 5))


@pytest.mark.parametrize(
    ("name", "contexts"),
    [
        ("device", [mx.gpu(0), mx.gpu(1)]),
        ("nccl", [mx.gpu(0)] * 2),
        ("nccl", [mx.gpu(1), mx.cpu()]),
    ],
)
def test_other_stores_and_arrays_are_copied(name, contexts):
    store = mx.kv.create(name)
    store.init("w", nd.zeros(2, contexts[0]))
    arrays = [nd.ones(2, ctx) for ctx in contexts]
    with nccl_launches(0):
        store.pushpull("w", arrays)
    assert [x.asnumpy().tolist() for x in arrays] == [[2, 2]] * 2
