import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxnet as mx
from mxnet import distributed as dist
from mxnet import nd
from ranks import on_ranks, run_job

DTYPES = ["float32", "float64", "float16", "bfloat16", "uint8", "int8", "int32", "int64"]
# Empty, packed with others, and sent alone.
SHAPES = [(0, 3), (5,), (2, 3), (300, 500), (7,)]


def values_of(rank, shape):
    return np.random.default_rng([rank, *shape]).integers(0, 20, shape).astype("float32")


def everyones(shape):
    return np.stack([values_of(rank, shape) for rank in range(dist.size())])


def own(shape, dtype="float32"):
    return nd.array(values_of(dist.rank(), shape)).astype(dtype)


def read(array):
    return array.astype("float32").asnumpy()


def test_a_process_by_itself_is_a_job_of_one():
    assert (dist.rank(), dist.size(), dist.local_rank(), dist.local_size()) == (0, 1, 0, 1)
    for test in (test_shards_go_out_and_come_back, test_objects_of_any_size):
        test.body()
    test_all_reduce.body("sum", 16384)
    test_sparse_arrays_may_differ_in_pattern.body("row_sparse")


@on_ranks(2, 3)
def test_ranks_know_their_places():
    places = dist.all_gather_object((dist.rank(), dist.local_rank(), dist.local_size()))
    assert places == [(rank, rank, dist.size()) for rank in range(dist.size())]


@pytest.mark.parametrize("bucket", [0, 1, 16384])
@pytest.mark.parametrize("op", ["sum", "max", "min"])
@on_ranks(2, 3)
def test_all_reduce(op, bucket):
    arrays = [own(shape, dtype) for shape in SHAPES for dtype in DTYPES]
    out = [nd.zeros_like(array) for array in arrays]
    with mx.config.override(MXNET_KVSTORE_BUCKET_KB=bucket):
        dist.all_reduce(arrays, op, out=out)
        dist.all_reduce(arrays, op)
    for array in arrays + out:
        assert_array_equal(read(array), getattr(everyones(array.shape), op)(axis=0))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@on_ranks(2, 3)
def test_sums_that_end_anywhere_in_a_piece_of_shared_memory(dtype):
    for size in (4095, 4096, 21504, 21505, 32768, 32769, 64512, 65535, 65536, 65537, 200001):
        array, out = own((size,), dtype), nd.empty(size, dtype=dtype)
        dist.all_reduce(array, out=out)
        assert_array_equal(read(array), values_of(dist.rank(), (size,)))
        assert_array_equal(read(out), everyones((size,)).sum(axis=0))


def test_sums_without_a_window_of_shared_memory():
    source = """
        array, out = mx.nd.arange(100000) * (dist.rank() + 1), mx.nd.empty(100000)
        dist.all_reduce(array, out=out)
        assert (out.asnumpy() == 3 * np.arange(100000)).all()
    """
    job = run_job(2, source, OMPI_MCA_osc="^sm,ucx")
    assert (job.returncode, job.stderr) == (0, "")


@on_ranks(3)
def test_halves_are_summed_in_float32():
    array = nd.array([[60000, 60000, -60000][dist.rank()]], dtype="float16")
    dist.all_reduce(array)
    assert array.asscalar() == 60000


@on_ranks(3)
def test_every_rank_gets_the_same_bits():
    rng = np.random.default_rng(dist.rank())
    arrays = [nd.array(rng.normal(size=size)) for size in (1, 100, 5000, 300000)]
    dist.all_reduce(arrays)
    assert len(set(dist.all_gather_object(b"".join(a.asnumpy().tobytes() for a in arrays)))) == 1


@on_ranks(2, 3)
def test_broadcast_and_all_gather():
    arrays = [own(shape, dtype) for shape in SHAPES for dtype in DTYPES]
    gathered = [dist.all_gather(array) for array in arrays]
    dist.broadcast(arrays, root=1)
    for array, copies in zip(arrays, gathered, strict=True):
        assert_array_equal(read(array), values_of(1, array.shape))
        assert_array_equal([read(copy) for copy in copies], everyones(array.shape))


@on_ranks(2, 3)
def test_shards_go_out_and_come_back():
    total = np.concatenate([everyones(shape).sum(axis=0).ravel() for shape in SHAPES])
    shard = nd.empty(-(-total.size // dist.size()) + 1)
    dist.reduce_scatter([own(shape, "float16") for shape in SHAPES], shard)
    padded = np.pad(total, (0, shard.size * dist.size() - total.size))
    assert_array_equal(shard.asnumpy(), padded.reshape(dist.size(), -1)[dist.rank()])
    for dtypes in (["float16"] * 5, DTYPES[:5]):
        out = [nd.zeros(shape, dtype=dtype) for shape, dtype in zip(SHAPES, dtypes, strict=True)]
        dist.all_gather_shards(shard, out)
        assert_array_equal(np.concatenate([read(array).ravel() for array in out]), total)


@pytest.mark.parametrize("stype", ["row_sparse", "csr"])
@on_ranks(2, 3)
def test_sparse_arrays_may_differ_in_pattern(stype):
    dense = everyones((6, 4))
    for rank in range(dist.size()):
        dense[rank, 3 * rank :] = 0  # So the first has nothing.
    array, other = (nd.array(dense[dist.rank()]).tostype(stype) for _ in range(2))
    beside = own((3,))
    assert_array_equal([copy.asnumpy() for copy in dist.all_gather(array)], dense)
    dist.all_reduce([array, beside])
    dist.broadcast(other, dist.size() - 1)
    assert (array.stype, other.stype) == (stype, stype)
    assert_array_equal(array.asnumpy(), dense.sum(axis=0))
    assert_array_equal(other.asnumpy(), dense[-1])
    assert_array_equal(beside.asnumpy(), everyones((3,)).sum(axis=0))


@on_ranks(3)
def test_objects_of_any_size():
    expected = [{"text": "\0" * 100000 * rank} for rank in range(dist.size())]
    assert dist.all_gather_object(expected[dist.rank()]) == expected
    assert dist.broadcast_object(dist.rank(), dist.size() - 1) == dist.size() - 1


@on_ranks(2)
def test_computing_goes_on_while_a_collective_waits(tmp_path):
    array, sign = nd.ones(4), tmp_path / "computed"
    while dist.rank() == 1 and not sign.exists():
        time.sleep(0.001)
    dist.all_reduce(array)
    assert (nd.ones(1 << 20) * 2).sum().asscalar() == 1 << 21
    sign.touch()
    assert array.asnumpy().tolist() == [2] * 4


DISAGREEMENTS = {
    "shape": (
        lambda odd: dist.all_reduce([nd.ones(2), nd.ones((4 if odd else 3, 2))], names=["a", "b"]),
        r"all_reduce.*rank 0 has b as .*\(3, 2\).*, but rank 2 has b as .*\(4, 2\)",
    ),
    "dtype": (
        lambda odd: dist.broadcast(nd.ones(2, dtype="int32" if odd else "float32")),
        "rank 0 has array 0 as .*float32.*, but rank 2 has array 0 as .*int32",
    ),
    "number of buckets": (
        lambda odd: dist.all_reduce([nd.ones(1000) for _ in range(4 if odd else 2)]),
        "rank 0 has no further array, but rank 2 has array 2",
    ),
    "no arrays": (lambda odd: dist.all_reduce([] if odd else nd.ones(1)), "no further array"),
    "collective": (
        lambda odd: dist.barrier() if odd else dist.all_reduce(nd.ones(1)),
        "rank 0 is in all_reduce.*, but rank 2 is in a barrier",
    ),
    "root": (lambda odd: dist.broadcast(nd.ones(1), int(odd)), "from rank 0.*from rank 1"),
}


@pytest.mark.parametrize("case", DISAGREEMENTS)
@on_ranks(3)
def test_ranks_that_disagree_all_get_an_error_and_stay_in_step(case):
    call, message = DISAGREEMENTS[case]
    with mx.config.override(MXNET_KVSTORE_BUCKET_KB=1), pytest.raises(mx.MXNetError, match=message):
        call(dist.rank() == 2)
        nd.waitall()
    assert dist.all_gather_object(dist.rank()) == [0, 1, 2]


@on_ranks(2, 3)
def test_one_ranks_failed_array_fails_the_result_everywhere():
    matrix = nd.eye(2) * (-1 if dist.rank() == 1 else 1)
    factor, weight = nd.linalg.potrf(matrix), nd.ones(3)
    dist.all_reduce([weight, factor])
    message = "potrf" if dist.rank() == 1 else "all_reduce: rank 1 failed: .*potrf"
    with pytest.raises(mx.MXNetError, match=message):
        weight.asnumpy()
    assert weight.asnumpy().tolist() == [1, 1, 1]
    assert dist.all_gather_object(dist.rank()) == list(range(dist.size()))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dist.all_reduce(nd.ones(2), "mean"), "op is 'mean'"),
        (lambda: dist.all_reduce(nd.ones(2), out=nd.ones(3)), "target 0 is"),
        (lambda: dist.all_reduce(nd.ones(2), out=[]), "0 targets for 1 arrays"),
        (lambda: dist.all_reduce(nd.ones(2), names=["a", "b"]), "2 names for 1 arrays"),
        (lambda: dist.all_reduce(nd.eye(2).tostype("csr"), "max"), "can only be summed"),
        (lambda: dist.all_reduce([np.ones(2)]), "an array must be an NDArray; got ndarray"),
        (lambda: dist.broadcast(nd.ones(2), 1), "root is 1; expected 0 to 0"),
        (lambda: dist.broadcast_object(0, -1), "root is -1; expected 0 to 0"),
        (lambda: dist.reduce_scatter(nd.ones(3), nd.ones(2)), "3 elements"),
        (lambda: dist.all_gather_shards(nd.ones(4), nd.eye(2).tostype("csr")), "sparse"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((mx.MXNetError, TypeError, ValueError), match=message):
        call()
