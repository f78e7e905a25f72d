"""The statistics of the samplers, against formulas. Every test is seeded, so none is flaky."""

import math

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd
from side_by_side import assert_agrees

COUNT = 40_000
LIMIT = 5  # In standard deviations.

log_gamma = np.vectorize(math.lgamma)


def assert_frequencies(counts, probabilities):
    """A chi-square test. The rare classes are pooled, along with all that are not listed."""
    is_common = probabilities * COUNT >= 10
    counts, expected = counts[is_common], probabilities[is_common] * COUNT
    rest = max(COUNT - expected.sum(), 1)
    chi_square = ((counts - expected) ** 2 / expected).sum()
    chi_square += (COUNT - counts.sum() - rest) ** 2 / rest
    assert chi_square < len(counts) + LIMIT * math.sqrt(2 * len(counts)) + LIMIT


def assert_counts_follow(draws, log_mass):
    values = draws.asnumpy()
    assert np.all(values == values.astype(int))
    counts = np.bincount(values.astype(int))
    assert_frequencies(counts, np.exp(log_mass(np.arange(len(counts)))))
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < LIMIT / math.sqrt(COUNT)


def log_poisson(mean):
    return lambda n: n * math.log(mean) - mean - log_gamma(n + 1)


def log_negative_binomial(k, p):
    def log_mass(n):
        ways = log_gamma(n + k) - log_gamma(n + 1) - math.lgamma(k)
        return ways + k * math.log(p) + n * math.log1p(-p)

    return log_mass


def assert_gamma(draws, shape, scale):
    values = draws.asnumpy() / scale
    terms = shape + np.arange(400)[:, None]  # Of the series for the incomplete gamma function.
    edges = np.exp(np.linspace(*np.log(np.quantile(values, [0.01, 0.99])), 40))
    below = np.exp(terms * np.log(edges) - edges - log_gamma(terms + 1)).sum(0)
    assert_frequencies(np.histogram(values, edges)[0], np.diff(below))


def test_the_check_catches_a_mean_that_is_slightly_off():
    with pytest.raises(AssertionError):
        assert_counts_follow(nd.random.poisson(20.4, COUNT), log_poisson(20))
    with pytest.raises(AssertionError):
        assert_gamma(nd.random.gamma(3, 1.05, COUNT), 3, 1)


def test_exponential():
    assert_gamma(nd.random.exponential(3, COUNT), 1, 3)
    assert_gamma(nd.random_exponential(4, COUNT), 1, 0.25)


@pytest.mark.parametrize("shape", [0.05, 0.9, 1, 2.5, 100])
def test_gamma(shape):
    assert_gamma(nd.random.gamma(shape, 2, COUNT, "float64"), shape, 2)


@pytest.mark.parametrize("mean", [0.05, 3, 11.9, 12, 40.5, 3000])
def test_poisson(mean):
    assert_counts_follow(nd.random.poisson(mean, COUNT), log_poisson(mean))


@pytest.mark.parametrize("mean", [1e9, 1e12, 1e25])
def test_poisson_with_a_huge_mean(mean):
    values = (nd.random.poisson(mean, COUNT, "float64").asnumpy() - mean) / math.sqrt(mean)
    assert abs(values.mean()) < LIMIT / math.sqrt(COUNT)
    assert abs(values.var() - 1) < LIMIT * math.sqrt(2 / COUNT)


@pytest.mark.parametrize(("k", "p"), [(1, 0.5), (3, 0.25), (40, 0.9)])
def test_negative_binomial(k, p):
    log_mass = log_negative_binomial(k, p)
    assert_counts_follow(nd.random.negative_binomial(k, p, COUNT), log_mass)
    draws = nd.random.generalized_negative_binomial(k * (1 - p) / p, 1 / k, COUNT)
    assert_counts_follow(draws, log_mass)


def test_no_dispersion_is_poisson():
    assert_counts_follow(nd.random.generalized_negative_binomial(3, 0, COUNT), log_poisson(3))


def test_each_row_has_its_own_parameters():
    first, second = nd.array([2, 7]), nd.array([0.5, 0.25])
    for row, (a, b) in enumerate([(2, 0.5), (7, 0.25)]):
        assert_gamma(nd.random.gamma(first, second, COUNT)[row], a, b)
        assert_gamma(nd.random.exponential(first, COUNT)[row], 1, a)
        assert_counts_follow(nd.random.poisson(first, COUNT)[row], log_poisson(a))
        draws = nd.random.negative_binomial(first, second, COUNT)
        assert_counts_follow(draws[row], log_negative_binomial(a, b))


def test_multinomial_with_its_probabilities_and_their_gradient():
    table = np.array([[0.125, 0, 0.5, 0.375, 0], [0, 0.25, 0.25, 0.25, 0.25]])
    data = nd.array(table)
    data.attach_grad()
    with mx.autograd.record():
        classes, logs = nd.random.multinomial(data, COUNT, get_prob=True)
    logs.backward()
    for row, drawn in enumerate(classes.asnumpy()):
        counts = np.bincount(drawn, minlength=5)
        assert_frequencies(counts, table[row])
        np.testing.assert_allclose(np.exp(logs[row].asnumpy()), table[row, drawn], rtol=1e-6)
        np.testing.assert_allclose(data.grad[row].asnumpy() * table[row], counts, rtol=1e-3)
        assert np.all(data.grad[row].asnumpy()[table[row] == 0] == 0)


def test_a_graph_differentiates_the_very_draws_that_it_gave():
    data = nd.ones((50, 4)) / 4
    draws = mx.sym.random.multinomial(mx.sym.var("data"))
    executor = draws.bind(mx.cpu(), [data], [nd.zeros_like(data)])
    classes, _ = executor.forward(is_train=True)
    executor.backward([nd.zeros_like(classes), nd.ones(50)])
    expected = 4 * np.eye(4)[classes.asnumpy()]
    np.testing.assert_array_equal(executor.grad_arrays[0].asnumpy(), expected)


def test_zipfian():
    classes, tries = nd._internal._sample_unique_zipfian(30, shape=(COUNT, 2))
    probabilities = np.diff(np.log(np.clip(np.arange(31) + 0.5, 1, 30))) / math.log(30)
    assert_frequencies(np.bincount(classes.asnumpy()[:, 0], minlength=30), probabilities)
    assert_frequencies(np.array([(tries.asnumpy() == 2).sum()]), 1 - (probabilities**2).sum()[None])


@pytest.mark.parametrize(
    "name",
    ["exponential", "gamma", "poisson", "negative_binomial", "generalized_negative_binomial"],
)
def test_symbols_are_those_of_the_reference(name, reference):
    source = f"""
        with mx.name.NameManager():
            x = mx.sym.var("x")
            arrays = [x] * (1 if "{name}" in ("exponential", "poisson") else 2)
            symbols = [
                mx.sym.random.{name}(2, shape=(2, 3)),
                mx.sym.random.{name}(*arrays, shape=4, dtype="float64"),
                mx.sym.random.{name}_like(x),
            ]
        result = [(symbol.list_outputs(), sorted(symbol.list_attr().items())) for symbol in symbols]
        """
    assert_agrees(reference, source)
