"""`dot` at the sizes that run on the tiled kernels."""

import itertools

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd
from side_by_side import assert_same


@pytest.mark.parametrize("isa", ["baseline", "avx2", "avx512"])
@pytest.mark.parametrize("sizes", [(6, 1, 8), (7, 0, 9), (13, 37, 70), (271, 403, 131)])
def test_agrees_with_numpy_however_it_is_transposed(isa, sizes):
    rows, depth, columns = sizes
    left, right = (np.random.uniform(-1, 1, shape) for shape in [(rows, depth), (depth, columns)])
    with mx.config.override(MXNET_MAX_CPU_ISA=isa):
        for flips in itertools.product([False, True], repeat=2):
            pairs = zip((left, right), flips, strict=True)
            arrays = [nd.array(x.T if flip else x, dtype="float32") for x, flip in pairs]
            assert_same(nd.dot(*arrays, *flips).asnumpy().astype("float64"), left @ right, 1e-4)


def test_a_nan_and_an_infinity_reach_only_their_rows():
    left = np.ones((7, 5), "float32")
    left[1, 2], left[4, 0] = np.nan, np.inf
    found = nd.dot(nd.array(left), nd.ones((5, 9))).asnumpy()
    np.testing.assert_array_equal(found, left.sum(axis=1, keepdims=True).repeat(9, axis=1))
