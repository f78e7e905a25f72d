"""Sharing memory through DLPack and `__array__`. tests/exchange has the tests with PyTorch."""

import gc
import operator
import time
import weakref

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from mxnet import MXNetError, nd

DTYPES = ["float16", "float32", "float64", "uint8", "int8", "int32", "int64", "bool"]
SHAPES = [(2, 3), (), (0, 2), (1, 4, 1)]
EXPORTS = {"dlpack": np.from_dlpack, "array": np.asarray}


def equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def slowly(value):
    """A one-element array that the engine takes some milliseconds to compute."""
    square = nd.ones((500, 500))
    return nd.dot(nd.dot(square, square), square).max() * 0 + value


class Before:
    """A producer from before DLPack had versions."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_goes_both_ways_without_a_copy(dtype, shape):
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
    for producer in (values, Before(values), values.__dlpack__()):
        array = nd.from_dlpack(producer, copy=False)
        equal(array.asnumpy(), values)
        for view in (np.from_dlpack(array), np.from_dlpack(Before(array)), np.asarray(array)):
            equal(view, values)
            assert values.size == 0 or view.ctypes.data == values.ctypes.data


def test_a_view_exports_its_own_part():
    array = nd.arange(12).reshape(4, 3)
    np.from_dlpack(array[1:3])[1] = -1
    equal(array.asnumpy()[:, 0], np.float32([0, 3, -1, 9]))


@pytest.mark.parametrize("export", [nd.to_dlpack_for_read, nd.NDArray.to_dlpack_for_write])
def test_a_capsule_is_used_once(export):
    array = nd.array([1.5, 2], dtype="bfloat16")
    capsule = export(array)
    nd.from_dlpack(capsule)[0] = 4
    equal(np.asarray(array, np.float32), np.float32([4, 2]))
    with pytest.raises(AssertionError, match="only once"):
        nd.from_dlpack(capsule)


def read_only(values):
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    "values, reason",
    [
        (np.arange(24.0).reshape(2, 3, 4).transpose(2, 0, 1), "contiguous"),
        (np.arange(24, dtype=np.int8).reshape(4, 6)[::-2, 1:4], "contiguous"),
        (np.broadcast_to(np.arange(3.0), (2, 3)), "read-only"),
        (read_only(np.arange(3.0)), "read-only"),
        (np.arange(17, dtype=np.uint8)[1:].view(np.int32), "aligned"),
    ],
)
def test_memory_that_cannot_be_shared_is_copied_or_refused(values, reason):
    before = values.copy()
    array = nd.from_dlpack(values)
    equal(array.asnumpy(), before)
    array[:] = 1
    equal(values, before)
    with pytest.raises(BufferError, match=reason):
        nd.from_dlpack(values, copy=False)


def test_a_refused_capsule_is_left_for_others():
    capsule = np.arange(3, dtype=np.int16).__dlpack__()
    with pytest.raises(BufferError, match="dtype, int16"):
        nd.from_dlpack(capsule)
    assert '"dltensor"' in repr(capsule)
    with pytest.raises(TypeError, match="got list"):
        nd.from_dlpack([1])


def test_copies_are_made_on_request():
    array, values = nd.zeros(2), np.zeros(2)
    np.from_dlpack(array, copy=True)[:] = 1
    np.array(array)[:] = 1
    array.asnumpy()[:] = 1
    nd.from_dlpack(array, copy=True)[:] = 1
    nd.from_dlpack(values, copy=True)[:] = 1
    assert not array.asnumpy().any() and not values.any()


def test_an_export_refuses_what_it_cannot_honour():
    array = nd.zeros(2, mx.cpu(1))
    assert array.__dlpack_device__() == (1, 0)
    assert np.from_dlpack(array, device="cpu", copy=False).shape == (2,)
    with pytest.raises(ValueError, match="stream is 1"):
        array.__dlpack__(stream=1)
    with pytest.raises(BufferError, match=r"device \(4, 0\)"):
        array.__dlpack__(dl_device=(4, 0))
    with pytest.raises(BufferError, match="copy=False"):
        array.__dlpack__(dl_device=(2, 0), copy=False)
    with pytest.raises(BufferError, match="row_sparse"):
        np.from_dlpack(array.tostype("row_sparse"))


def test_a_read_only_array_says_so():
    owner = nd.zeros(2)
    array = nd.NDArray(owner.handle, writable=False)
    assert not np.from_dlpack(array).flags.writeable
    nd.from_dlpack(array)[:] = 1
    assert not owner.asnumpy().any()
    with pytest.raises(BufferError, match="read-only"):
        array.__dlpack__()


def test_numpy_gets_a_read_only_view_or_a_copy():
    array = nd.array([[0, 2]])
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(array)[0] = 1
    equal(np.asarray(array, np.int8), np.int8([[0, 2]]))
    equal(np.asarray(array.tostype("csr")), array.asnumpy())
    equal(np.exp(array), np.exp(array.asnumpy()))
    half = array.astype("bfloat16")
    equal(np.asarray(half), half.asnumpy())
    equal(np.asarray(array, half.dtype), half.asnumpy())
    for source, dtype in [(array, np.int8), (array.tostype("csr"), None)]:
        with pytest.raises(ValueError, match="needs a copy"):
            np.asarray(source, dtype, copy=False)


@pytest.mark.parametrize("combine", [operator.add, operator.imul, operator.eq, operator.lt])
def test_arithmetic_with_numpy_is_still_ours(combine):
    assert isinstance(combine(np.float32(2), nd.ones(2)), nd.NDArray)
    for operands in [(np.ones(2), nd.ones(2)), (nd.ones(2), np.ones(2))]:
        with pytest.raises(TypeError, match="expected NDArrays or numbers"):
            combine(*operands)


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_an_export_shows_earlier_and_later_writes(export):
    array = slowly(1)
    view = export(array)
    assert view[0] == 1
    array += slowly(2)
    assert view[0] == 3


@pytest.mark.parametrize("share", [nd.from_dlpack, nd.from_numpy])
def test_an_import_shows_later_writes(share):
    values = np.zeros(1, np.float32)
    array = share(values)
    array += slowly(2)
    assert values[0] == 2


def test_an_outside_write_comes_after_every_earlier_read():
    array = nd.ones(1)
    before_export = array + slowly(1)
    view = np.from_dlpack(array)
    view[0] = 10
    after_export = array + slowly(1)
    view[0] = 100
    assert (before_export.asscalar(), after_export.asscalar()) == (2, 11)


def test_two_imports_of_one_memory_are_known_to_overlap():
    values = np.arange(90_000, dtype=np.float32).reshape(300, 300)
    expected = values.T.copy()
    nd.transpose(nd.from_dlpack(values), out=nd.from_dlpack(values))
    equal(values, expected)


@pytest.mark.parametrize("export", [*EXPORTS.values(), nd.to_dlpack_for_read])
def test_a_failed_array_raises(export):
    with pytest.raises(MXNetError, match="take"):
        export(nd.take(nd.ones(2), slowly(7), mode="raise"))


def convolve(weight):
    image = nd.ones((1, 64, 6, 6))
    return nd.Convolution(image, weight, kernel=(3, 3), num_filter=64, no_bias=True).mean()


@pytest.mark.parametrize("is_imported", [False, True])
def test_an_outside_write_reaches_a_weight_that_was_in_use(is_imported):
    values = np.ones((64, 64, 3, 3), np.float32)
    weight = nd.from_dlpack(values) if is_imported else nd.array(values)
    for _ in range(3):
        assert convolve(weight).asscalar() == pytest.approx(576)
    view = values if is_imported else np.from_dlpack(weight)
    for factor in (2, 3, 4):
        view[:] = factor
        assert convolve(weight).asscalar() == pytest.approx(576 * factor)


def test_a_numpy_view_leaves_a_weight_cached():
    def memory_kept(share):
        weight = nd.ones((64, 64, 3, 3))
        kept.append((weight, share(weight)))
        before = mx._core.pool_usage()[0]
        for _ in range(3):
            convolve(weight).wait_to_read()
        nd.waitall()
        return mx._core.pool_usage()[0] - before

    kept = []
    memory_kept(len)  # Drops what the cache still has of arrays that are gone.
    assert memory_kept(np.asarray) == memory_kept(len) > memory_kept(np.from_dlpack)


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_an_export_outlives_its_array_and_then_frees_it(export):
    size = 1 << 20
    view = export(nd.full(size, 7))
    nd.zeros(size).wait_to_read()  # Which would take a freed block.
    assert (view == 7).all()
    nd.waitall()
    held = mx._core.pool_usage()[0]
    del view
    nd.ones(size).__dlpack__()  # That nobody takes.
    nd.waitall()
    assert mx._core.pool_usage()[0] <= held - 4 * size


def test_an_import_keeps_its_producer_for_as_long_as_it_is_used():
    values = np.ones(1000)
    watcher = weakref.ref(values)
    part = nd.from_dlpack(values)[10:]
    del values
    gc.collect()
    assert watcher() is not None and part.sum().asscalar() == 990
    del part
    deadline = time.monotonic() + 10
    while watcher() is not None and time.monotonic() < deadline:
        time.sleep(0.001)
    assert watcher() is None


def test_threads_forks_and_exit_are_safe_while_memory_is_shared():
    source = """
        import os, threading, numpy as np

        def churn():
            for _ in range(100):
                array = mx.nd.from_dlpack(np.ones((400, 400), "f"))
                np.from_dlpack(array + 1)[0] = 0

        threads = [threading.Thread(target=churn) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        kept = mx.nd.from_dlpack(np.from_dlpack(mx.nd.from_dlpack(np.ones(3))))
        capsule, view = kept.__dlpack__(), np.asarray(kept)
        if os.fork() == 0:
            kept += 1
            os._exit(int(view[0]))
        print(os.waitstatus_to_exitcode(os.wait()[1]), view[0])
    """
    assert output_of(source) == "2 1.0"
