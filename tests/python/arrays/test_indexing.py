"""Basic indexing follows NumPy, for reads, writes and gradients."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices
from numpy.testing import assert_array_equal

from mxnet import autograd, nd


@st.composite
def indexed(draw):
    shape = draw(array_shapes(max_dims=4, min_side=0, max_side=4))
    values = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    return values, draw(basic_indices(shape, allow_newaxis=True))


@given(indexed())
def test_read(case):
    values, key = case
    assert_array_equal(nd.array(values)[key].asnumpy(), np.atleast_1d(values[key]), strict=True)


@given(indexed(), st.sampled_from(["number", "numpy", "array", "broadcast", "integers"]))
def test_write(case, kind):
    values, key = case
    array = nd.array(values)
    part = -1 - values[key]
    if kind == "number":
        part = -7
    elif kind == "broadcast":
        part = part[(slice(1),) * min(part.ndim, 2)]
    values[key] = part
    dtype = "int32" if kind == "integers" else "float32"
    array[key] = part if kind in ("number", "numpy") else nd.array(part, dtype=dtype)
    assert_array_equal(array.asnumpy(), values)


@given(indexed())
def test_gradient_of_a_read(case):
    values, key = case
    array = nd.array(values)
    array.attach_grad()
    with autograd.record():
        part = array[key] * 2
    part.backward()
    expected = np.zeros_like(values)
    expected[key] = 2
    assert_array_equal(array.grad.asnumpy(), expected)


@pytest.mark.parametrize("key", [0, np.s_[:, 1], np.s_[:]])
def test_gradient_of_a_write(key):
    source = nd.ones(1)
    source.attach_grad()
    target = nd.zeros((2, 3))
    with autograd.record():
        target[key] = source * 2
    target.backward()
    assert source.grad.asscalar() == target.sum().asscalar() > 0


@pytest.mark.parametrize(
    "target, source",
    [(np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:]), (np.s_[::-1], np.s_[:])],
)
def test_an_overlapping_write_reads_the_old_values(target, source):
    values = np.arange(100_000, dtype=np.float32)
    array = nd.array(values)
    values[target] = values[source].copy()
    array[target] = array[source]
    assert_array_equal(array.asnumpy(), values)


@pytest.mark.parametrize(
    "key, kind",
    [
        (2, IndexError),
        ((0, -4), IndexError),
        ((0, 0, 0), IndexError),
        ((..., ...), IndexError),
        (1.0, ValueError),
        (np.s_[::0], ValueError),
    ],
)
def test_a_bad_index_is_refused(key, kind):
    array = nd.zeros((2, 3))
    with pytest.raises(kind):
        array[key]
    with pytest.raises(kind):
        array[key] = 1


def test_a_value_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match=r"shape \(2,\) to a part of shape \(3,\)"):
        nd.zeros((2, 3))[0] = [1, 2]
