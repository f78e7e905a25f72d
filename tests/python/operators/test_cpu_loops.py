"""The iterator, the reductions and the vector math, at sizes that the table does not reach."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mxnet as mx

ISAS = st.sampled_from(["baseline", "avx2", "avx512"])
DTYPES = st.sampled_from(["float32", "float64", "float16", "uint8", "int64"])


@st.composite
def shapes(draw):
    """Sizes on both sides of every block, tile and chunk, and large enough for threads."""
    shape, room = [], 300_000
    for _ in range(draw(st.integers(1, 5))):
        sizes = [n for n in (1, 2, 3, 7, 32, 65, 129, 513, 1100, 4097, 70_000) if n <= room]
        shape.append(draw(st.sampled_from(sizes)))
        room //= shape[-1]
    return tuple(draw(st.permutations(shape)))


def small_integers(shape, dtype, seed):
    """Every dtype holds these, and their sums are exact, so results can be compared exactly."""
    return np.random.default_rng(seed).integers(0, 30, shape).astype(dtype)


@given(shapes(), st.data(), DTYPES, ISAS)
def test_broadcasting(shape, data, dtype, isa):
    def operand(seed):
        sizes = [data.draw(st.sampled_from([size, 1])) for size in shape]
        return small_integers(
            sizes[data.draw(st.integers(0, len(shape) - 1)) * seed :], dtype, seed
        )

    a, b = operand(0), operand(1)
    with mx.config.override(MXNET_MAX_CPU_ISA=isa):
        left, right = mx.nd.array(a, dtype=dtype), mx.nd.array(b, dtype=dtype)
        np.testing.assert_array_equal((left - right).asnumpy(), a - b, strict=True)
        whole = mx.nd.broadcast_to(left, shape=shape)
        np.testing.assert_array_equal(whole.asnumpy(), np.broadcast_to(a, shape), strict=True)
        whole -= right
        np.testing.assert_array_equal(whole.asnumpy(), np.broadcast_to(a - b, shape), strict=True)


@given(shapes(), st.data(), DTYPES, ISAS)
def test_reductions(shape, data, dtype, isa):
    axes = tuple(data.draw(st.sets(st.integers(0, len(shape) - 1), min_size=1)))
    x = small_integers(shape, dtype, 0)
    with mx.config.override(MXNET_MAX_CPU_ISA=isa), np.errstate(over="ignore"):
        array = mx.nd.array(x, dtype=dtype)
        for op in ("sum", "max", "min"):
            expected = getattr(np, op)(x.astype(np.int64), axes, keepdims=True).astype(dtype)
            actual = getattr(mx.nd, op)(array, axes, keepdims=True).asnumpy()
            np.testing.assert_array_equal(actual, expected, strict=True)
        actual = mx.nd.argmax(array, axes[0], keepdims=True).asnumpy()
        np.testing.assert_array_equal(actual, np.argmax(x, axes[0], keepdims=True))


@pytest.mark.parametrize("dtype, ulps", [("float32", 1), ("float64", 4)])
@pytest.mark.parametrize("shape, axis", [((2_000_000,), 0), ((500_000, 3), 0), ((20_000, 130), 0)])
def test_long_sums_are_accurate(dtype, ulps, shape, axis):
    x = np.random.default_rng(0).uniform(1, 2, shape).astype(dtype)
    exact = np.apply_along_axis(math.fsum, axis, x.astype(np.float64)).astype(dtype)
    actual = mx.nd.sum(mx.nd.array(x, dtype=dtype), axis).asnumpy()
    np.testing.assert_array_max_ulp(actual, np.atleast_1d(exact), ulps)


@pytest.mark.parametrize("isa", ["baseline", "avx2", "avx512"])
@pytest.mark.parametrize("op", ["exp", "expm1", "log", "log1p", "tanh", "erf"])
def test_float32_math_is_within_three_ulps(op, isa):
    # Bit patterns at even steps reach every exponent, the subnormals and NaN.
    every_size = np.arange(0, 2**32, 32749).astype(np.uint32).view(np.float32)
    edges = [0, -0.0, -1, np.inf, -np.inf, 88.72, 88.73, -103.9, -104, 1e-45, 3.4028234e38]
    x = np.concatenate([every_size, np.linspace(-12, 12, 50001), edges], dtype=np.float32)
    oracle = np.vectorize(math.erf) if op == "erf" else getattr(np, op)
    with np.errstate(all="ignore"):
        expected = oracle(x.astype(np.float64)).astype(np.float32)
    with mx.config.override(MXNET_MAX_CPU_ISA=isa):
        actual = getattr(mx.nd, op)(mx.nd.array(x)).asnumpy()
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    np.testing.assert_array_equal(np.signbit(actual[finite]), np.signbit(expected[finite]))
    np.testing.assert_array_max_ulp(actual[finite], expected[finite], 3)


def test_erfinv_is_accurate_at_both_ends():
    y = np.concatenate([np.logspace(-300, -1, 50), 1 - np.logspace(-15, -0.1, 50)])
    x = mx.nd.erfinv(mx.nd.array(y, dtype="float64")).asnumpy()
    np.testing.assert_allclose([math.erf(value) for value in x], y, rtol=1e-15)
    np.testing.assert_allclose([math.erfc(value) for value in x], 1 - y, rtol=1e-13)
