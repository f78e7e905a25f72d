"""Seeding, and the statistics of random operators. Every test is seeded, so none is flaky."""

import itertools
import math
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd
from reference import here

COUNT = 200_003
# In standard deviations. A correct generator exceeds it once in two million tries.
LIMIT = 5

DRAWS = {
    "uniform": lambda: nd.random.uniform(shape=COUNT),
    "normal": lambda: nd.random.normal(shape=COUNT),
    "wide normal": lambda: nd.random.normal(shape=COUNT, dtype="float64"),
    "gamma": lambda: nd.random.gamma(0.5, shape=COUNT // 10),
    "multinomial": lambda: nd.random.multinomial(nd.ones((500, 4)) / 4, 40),
    "randint": lambda: nd.random.randint(0, 1000, shape=COUNT),
    "shuffle": lambda: nd.random.shuffle(nd.arange(COUNT)),
    "dropout": lambda: nd.Dropout(nd.ones(COUNT), mode="always"),
}
each_draw = pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)


def assert_equally_likely(counts):
    counts = np.ravel(counts)
    freedom = counts.size - 1
    chi_square = ((counts - counts.mean()) ** 2 / counts.mean()).sum()
    assert abs(chi_square - freedom) < LIMIT * math.sqrt(2 * freedom)


def assert_independent_and_uniform(values):
    assert_equally_likely(np.histogram(values, 200, (0, 1))[0])
    for lag in (1, 2, 4, 16, 32, 1024):  # The sizes of the generator's blocks, groups and batches.
        pairs = values[: len(values) // (2 * lag) * 2 * lag].reshape(-1, 2, lag).swapaxes(0, 1)
        assert_equally_likely(np.histogram2d(*pairs.reshape(2, -1), 16, [(0, 1)] * 2)[0])


def normal_cdf(values):
    return (1 + np.vectorize(math.erf)(values / math.sqrt(2))) / 2


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_uniform(dtype):
    values = nd.random.uniform(-3, 5, COUNT, dtype).asnumpy()
    assert_independent_and_uniform((values + 3) / 8)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normal(dtype):
    values = (nd.random.normal(3, 2, COUNT, dtype).asnumpy() - 3) / 2
    assert_independent_and_uniform(normal_cdf(values))
    assert 3.8 < np.abs(values).max() < 6.5


def test_float64_draws_use_their_precision():
    values = nd.random.uniform(shape=1000, dtype="float64").asnumpy()
    assert (values * 2**40 % 1 != 0).mean() > 0.99


def test_arrays_of_parameters():
    means, deviations = np.array([[-5.0], [7.0]]), np.array([[0.5], [3.0]])
    values = nd.random.normal(nd.array(means[:, 0]), nd.array(deviations[:, 0]), COUNT // 2)
    assert_independent_and_uniform(normal_cdf((values.asnumpy() - means) / deviations).ravel())


@pytest.mark.parametrize("span", [200, 3 * 2**61])
def test_randint_has_no_bias(span):
    values = nd.random.randint(-7, span - 7, COUNT, "int64").asnumpy()
    assert_equally_likely(np.bincount((values + 7) // (span // 200), minlength=200))


def test_every_order_is_equally_likely():
    items = nd.arange(4)
    seen = Counter(tuple(nd.random.shuffle(items).asnumpy()) for _ in range(2400))
    assert_equally_likely([seen[order] for order in itertools.permutations(range(4))])


@pytest.mark.parametrize("rate", [0.001, 0.3, 0.9])
def test_dropout_rate_and_gradient(rate):
    x = nd.ones(COUNT)
    x.attach_grad()
    with mx.autograd.record():
        y = nd.Dropout(x, p=rate)
    y.backward()
    dropped = (y.asnumpy() == 0).sum()
    assert abs(dropped - rate * COUNT) < LIMIT * math.sqrt(COUNT * rate * (1 - rate))
    np.testing.assert_array_equal(x.grad.asnumpy(), y.asnumpy())


def test_dropout_outside_training_gives_an_array_of_its_own():
    x = nd.ones(3)
    nd.Dropout(x)[:] = 0
    assert x.asnumpy().tolist() == [1, 1, 1]


@each_draw
def test_a_seed_repeats_the_sequence(draw):
    def sequence(seed):
        mx.random.seed(seed)
        return [draw().asnumpy().tobytes() for _ in range(2)]

    first = sequence(5)
    assert sequence(5) == first
    assert len({*first, *sequence(6), *sequence(5 + 2**32), *sequence(-5)}) == 8


@each_draw
@pytest.mark.parametrize("isa", ["baseline", "avx2"])
def test_draws_do_not_depend_on_the_instruction_set(draw, isa):
    mx.random.seed(1)
    expected = draw().asnumpy()
    mx.random.seed(1)
    with mx.config.override(MXNET_MAX_CPU_ISA=isa):
        actual = draw().asnumpy()
    # A fused multiply-add changes the last bits of a logarithm or a sine.
    last_bits = 0 if expected.dtype.kind == "i" else 16 * np.finfo(expected.dtype).eps
    np.testing.assert_allclose(actual, expected, rtol=0, atol=last_bits)


def test_draws_do_not_depend_on_the_threads():
    program = f"""
import hashlib, mxnet as mx
mx.random.seed(1)
x = mx.nd.Dropout(mx.nd.random.normal(shape={COUNT}), mode="always")
x += mx.nd.random.uniform(shape={COUNT}) + mx.nd.random.randint(0, 9, {COUNT}).astype("float32")
print(hashlib.sha256(x.asnumpy().tobytes()).hexdigest())
"""
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", program], env={**os.environ, "OMP_NUM_THREADS": threads}
        )
        for threads in ("1", "3")
    }
    assert len(digests) == 1


def test_contexts_draw_alike_only_if_seeded_one_by_one():
    contexts = [mx.cpu(0), mx.cpu(1)]

    def distinct_draws():
        return len({nd.random.uniform(shape=9, ctx=ctx).asnumpy().tobytes() for ctx in contexts})

    mx.random.seed(3)
    assert distinct_draws() == 2
    for ctx in contexts:
        mx.random.seed(3, ctx)
    assert distinct_draws() == 1


def test_shapes_and_dtypes_are_those_of_the_reference(reference):
    source = """
random, two = mx.nd.random, mx.nd.ones(2)
arrays = [
    random.uniform(),
    random.normal(),
    random.randint(0, 5),
    mx.random.randn(2, 3, loc=1, dtype="float16"),
    random.uniform(out=mx.nd.zeros((2, 2), dtype="float64")),
    random.randint(0, 5, out=mx.nd.zeros(3, dtype="int64")),
    random.normal(two, two),
    random.uniform(two, two + 1, shape=(3, 1), dtype=np.float64),
    random.normal_like(two),
]
result = [(x.shape, np.dtype(x.dtype).name) for x in arrays]
with mx.name.NameManager():
    a = mx.sym.var("a", shape=(2, 3))
    for x in (mx.sym.random.uniform(), mx.sym.random.randn(2, 3), mx.sym.random.normal(a, a)):
        result.append((x.name, x.list_attr(), (x + a).infer_shape()[1]))
"""
    assert here(source) == reference(source)


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"must be an integer; got 1\.5"):
        mx.random.seed(1.5)
    with pytest.raises(ValueError, match="got NDArray and int"):
        nd.random.uniform(nd.ones(2), 3)


def test_a_sampler_with_array_parameters_draws_in_the_context_asked_for():
    low = mx.nd.zeros(2, mx.cpu(1))
    assert mx.nd.random.uniform(low, low + 1).context == mx.cpu(1)
    assert mx.nd.random.uniform(low, low + 1, ctx=mx.cpu(2)).context == mx.cpu(2)
