"""Indexing with arrays and masks follows NumPy, for reads, writes and gradients."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import mxnet as mx
from mxnet import autograd, nd
from side_by_side import assert_agrees

seeds = st.integers(0, 2**32)

SPELLINGS = [
    lambda index: index,
    lambda index: index.tolist() if index.size else index,
    lambda index: nd.array(index, dtype=index.dtype),
    lambda index: index if index.dtype == bool else nd.array(index),
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_item(rng, kind, sizes, block):
    """An item for the first of `sizes`, or the first few. Arrays broadcast to `block`."""
    size = sizes[0]
    if kind == "slice" or size == 0:
        ends = [None, *range(-size - 1, size + 2)]
        return pick(rng, [np.s_[:], slice(*(pick(rng, x) for x in (ends, ends, [1, 2, -1])))]), 1
    if kind == "integer":
        return int(rng.integers(-size, size)), 1
    mask = np.zeros(sizes[: rng.integers(1, 3)], bool)
    if kind == "mask" and mask.size >= block[-1]:
        mask.flat[rng.choice(mask.size, block[-1], replace=False)] = True
        return mask, mask.ndim
    shape = [pick(rng, [1, length, length]) for length in block[rng.integers(len(block)) :]]
    return rng.integers(-size, size, shape), 1


def random_case(seed):
    """Values, an index for NumPy, and the same index in any of the forms that we take."""
    rng = np.random.default_rng(seed)
    lengths = [0, *[1, 2, 3, 4] * 6]
    shape = tuple(pick(rng, lengths) for _ in range(rng.integers(1, 5)))
    block = [pick(rng, lengths) for _ in range(rng.integers(1, 3))]
    items, axis = [], 0
    while axis < len(shape):
        kind = pick(rng, ["slice", "slice", "integer", "array", "array", "mask"])
        item, axes = random_item(rng, kind, shape[axis:], block)
        items += [None, item] if rng.random() < 0.15 else [item]
        axis += axes
    start = rng.integers(len(items) + 1)
    if rng.random() < 0.3:  # It stands for one item, or for none.
        items[start : start + rng.integers(2)] = [...]
    elif rng.random() < 0.3:
        items = items[: max(start, 1)]
    key = tuple(items)
    ours = tuple(pick(rng, SPELLINGS)(x) if isinstance(x, np.ndarray) else x for x in key)
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape), key, ours


@settings(max_examples=400)
@given(seeds)
def test_read(seed):
    values, key, ours = random_case(seed)
    assert_array_equal(nd.array(values)[ours].asnumpy(), np.atleast_1d(values[key]), strict=True)


@settings(max_examples=300)
@given(seeds, st.sampled_from(["number", "numpy", "array", "broadcast", "integers"]))
def test_write(seed, kind):
    values, key, ours = random_case(seed)
    array = nd.array(values)
    part = -1.0 - np.arange(values[key].size).reshape(values[key].shape)
    if kind == "number":
        part = -7
    elif kind == "broadcast":
        part = part[(slice(1),) * min(part.ndim, 2)]
    values[key] = part
    dtype = "int32" if kind == "integers" else "float32"
    array[ours] = part if kind in ("number", "numpy") else nd.array(part, dtype=dtype)
    assert_array_equal(array.asnumpy(), values)


@given(seeds)
def test_gradient_of_a_read(seed):
    values, key, ours = random_case(seed)
    head = np.arange(values[key].size, dtype=np.float32).reshape(values[key].shape)
    array = nd.array(values)
    array.attach_grad()
    with autograd.record():
        part = array[ours] * 2
    part.backward(nd.array(np.atleast_1d(head)))
    expected = np.zeros_like(values)
    np.add.at(expected, key, 2 * head)
    assert_array_equal(array.grad.asnumpy(), expected)


@given(seeds)
def test_only_the_values_that_stay_get_a_gradient(seed):
    values, key, ours = random_case(seed)
    if values[key].size == 0:
        return
    labels = np.arange(values[key].size).reshape(values[key].shape)
    source, target = nd.array(np.atleast_1d(labels)), nd.zeros(values.shape)
    source.attach_grad()
    with autograd.record():
        target[ours] = source
    target.backward(nd.array(values + 1))
    written = np.full(values.shape, -1)
    written[key] = labels
    assert_array_equal(target.asnumpy(), np.maximum(written, 0))
    expected = np.zeros(labels.size)
    expected[written[written >= 0]] = values[written >= 0] + 1
    assert_array_equal(source.grad.asnumpy().ravel(), expected)


def test_the_calls_that_mxnet_takes_give_its_results(reference):
    source = """
        x = uniform(4, 5, 6)
        rows = nd.array([[3, 0], [1.7, 1]])
        keys = [rows, [2, -1], range(2), (1, [0, 4]), ((0, 1), (1, 0)), np.s_[rows, 1:4, [5, 0]]]
        result = [x[key].asnumpy() for key in keys]
        x[[0, 2], ..., 1] += 10
        x[:, np.array([4, 0])] = 3
        result.append(x.asnumpy())
        """
    assert_agrees(reference, source)


def test_an_overlapping_write_reads_the_old_values():
    order = np.random.default_rng(0).permutation(100_000)
    array = nd.arange(100_000)
    array[order] = array
    assert_array_equal(array.asnumpy(), np.argsort(order))
    array[array] = array
    assert_array_equal(array.asnumpy(), np.arange(100_000))


def test_a_read_is_a_copy_and_a_write_reaches_a_view():
    array = nd.zeros((2, 3))
    array[[0]][:] = 5
    array[1][[0, -1]] = 1
    assert array.asnumpy().tolist() == [[0, 0, 0], [1, 0, 1]]


@pytest.mark.parametrize(
    "key, message",
    [
        ([0, 2], "index 2 is out of bounds for axis 0 with size 2"),
        (np.s_[:, [-4]], "index -4 is out of bounds for axis 1"),
        (([0], 3), "index 3 is out of bounds for axis 1"),
        (np.array([2**64 - 1], np.uint64), "out of bounds"),
        ([1e30], "out of bounds"),
        ([np.nan], "NaN"),
        (([0, 1], [0, 1, 2]), r"shapes \(2,\) and \(3,\) do not broadcast"),
        ([True, False, True], r"mask of shape \(3,\)"),
        ((np.ones((2, 3), bool), 0), "too many indices"),
        (["a"], "cannot index with"),
    ],
)
def test_a_bad_index_is_refused_and_changes_nothing(key, message):
    array = nd.zeros((2, 3))
    with pytest.raises(IndexError, match=message):
        array[key]
    with pytest.raises(IndexError, match=message):
        array[key] = 1
    assert not array.asnumpy().any()


def test_a_recorded_array_cannot_be_written():
    array = nd.zeros(3)
    array.attach_grad()
    with autograd.record(), pytest.raises(mx.MXNetError, match="autograd is recording"):
        array[[0]] = 1
