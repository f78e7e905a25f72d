"""np.random and npx.random: distributions, shapes, dtypes, gradients and graphs."""

import inspect
import math

import numpy
import pytest

import mxnet as mx
from mxnet import np, npx
from numpy_interface import evaluating
from numpy_interface.evaluating import graph_of, observe, on_arrays, on_graph
from numpy_interface.rows import Row

COUNT = 4000
# Two samples of this size from one distribution are further apart once in 100,000 times.
LARGEST_DISTANCE = math.sqrt(math.log(2e5) / COUNT)

LAWS = {
    "uniform": (-1, 3),
    "normal": (2, 3),
    "lognormal": (1, 0.5),
    "logistic": (2, 3),
    "gumbel": (2, 3),
    "exponential": (3,),
    "rayleigh": (3,),
    "weibull": (1.5,),
    "pareto": (3,),
    "power": (3,),
    "gamma": (0.75, 3),
    "chisquare": (3,),
    "beta": (0.5, 3),
}
REPARAMETERISED = ["normal", "lognormal", "logistic", "gumbel", "exponential", "rayleigh"]
REPARAMETERISED += ["weibull", "pareto"]


def distance(first, second):
    """Kolmogorov and Smirnov's: the largest gap between two samples' distribution functions."""
    points = numpy.concatenate([first, second])
    below = [numpy.searchsorted(numpy.sort(each), points, "right") for each in (first, second)]
    return abs(below[0] - below[1]).max() / COUNT


@pytest.mark.parametrize("name", LAWS)
def test_numbers_and_arrays_give_numpys_distribution(name):
    ours, theirs = getattr(np.random, name), getattr(numpy.random, name)
    *others, last = LAWS[name]
    drawn = ours(*others, last, size=COUNT)
    assert drawn.dtype == numpy.float32
    assert distance(drawn.asnumpy(), theirs(*others, last, COUNT)) < LARGEST_DISTANCE
    columns = ours(*map(np.array, others), np.array([last, 2 * last]), size=(COUNT, 2)).asnumpy().T
    assert distance(columns[0], theirs(*others, last, COUNT)) < LARGEST_DISTANCE
    assert distance(columns[1], theirs(*others, 2 * last, COUNT)) < LARGEST_DISTANCE
    assert distance(columns[0], columns[1]) > LARGEST_DISTANCE


@pytest.mark.parametrize("name", REPARAMETERISED)
def test_a_draw_has_the_gradient_of_its_transformation(name):
    arguments = ", ".join("ab"[: len(LAWS[name])])
    source = f"npx.random.seed(3) or np.random.{name}({arguments}, size=(4, 2))"
    row = Row(source, *([value, 2 * value] for value in LAWS[name]))
    _, gradients = observe(on_arrays(source), row.inputs, row.wrt)
    # The draws are float32, so a step must be large, and its difference is good to few digits.
    for index, gradient in enumerate(gradients):
        ends = []
        for step in 0.01, -0.01:
            moved = [each + numpy.float32(step * (i == index)) for i, each in enumerate(row.inputs)]
            (drawn,), _ = observe(on_arrays(source), moved)
            ends.append((drawn * evaluating.head_of(drawn)).sum(0))
        numpy.testing.assert_allclose(gradient, (ends[0] - ends[1]) / 0.02, 2e-3, 2e-3)


# With a of shape (3,) and b of shape (2, 1), both between 0 and 1. Each has its result's form.
FORMS = {
    "np.random.uniform(a, 2) + np.random.rand()": ((3,), "float32"),
    "np.random.uniform(a, b + 1, (4, 2, 3), 'float16')": ((4, 2, 3), "float16"),
    "np.random.normal(a, b, dtype='float64')": ((2, 3), "float64"),
    "np.random.normal(size=(0, 3)) + a": ((0, 3), "float32"),
    "np.random.lognormal(a, size=())": ((3,), "float32"),
    "np.random.logistic(1, b)": ((2, 1), "float32"),
    "np.random.gumbel(a, b)": ((2, 3), "float32"),
    "np.random.exponential(a, (2, 3))": ((2, 3), "float32"),
    "np.random.rayleigh(a)": ((3,), "float32"),
    "np.random.weibull(a)": ((3,), "float32"),
    "np.random.pareto(a)": ((3,), "float32"),
    "np.random.power(a)": ((3,), "float32"),
    "np.random.gamma(a, b)": ((2, 3), "float32"),
    "np.random.chisquare(a, dtype='float64')": ((3,), "float64"),
    "np.random.beta(a, 2)": ((3,), "float32"),
    "np.random.randint(5, size=3) * a.astype('int64')": ((3,), "int64"),
    "np.random.randint(2, 5, dtype='int32') * a.sum().astype('int32')": ((), "int32"),
    "np.random.choice(3, (2, 2), p=a / a.sum())": ((2, 2), "int64"),
    "np.random.choice(a, 2, False)": ((2,), "float32"),
    "npx.random.bernoulli(a, dtype='int32')": ((3,), "int32"),
    "npx.random.bernoulli(logit=b, size=(2, 4))": ((2, 4), "float32"),
    "npx.random.uniform_n(a, 2, 4)": ((4, 3), "float32"),
    "npx.random.normal_n(a, b, (4, 5))": ((4, 5, 2, 3), "float32"),
}
INPUTS = [numpy.float32([0.2, 0.3, 0.5]), numpy.float32([[0.4], [0.6]])]


@pytest.mark.parametrize("source", FORMS)
def test_a_graph_draws_as_arrays_do(source):
    graph, drawn = on_graph(graph_of(source, 2)), []
    for function in on_arrays(source), graph:
        npx.random.seed(1)
        drawn += observe(function, INPUTS)[0]
    assert [(each.shape, each.dtype) for each in drawn] == [FORMS[source]] * 2


def test_forms_and_graphs_are_those_of_the_reference(reference):
    program = f"""{inspect.getsource(evaluating)}
result = {{}}
for source, graph in graphs.items():
    drawn = observe(on_arrays(source), inputs)[0] + observe(on_graph(graph), inputs)[0]
    result[source] = drawn, graph_of(source, 2)
"""
    graphs = {source: graph_of(source, 2) for source in FORMS}
    for source, (drawn, graph) in reference(program, graphs=graphs, inputs=INPUTS).items():
        drawn += observe(on_graph(graph), INPUTS)[0]
        assert [(each.shape, each.dtype) for each in drawn] == [FORMS[source]] * 3, source


def test_a_graph_draws_anew_in_each_call():
    graph = on_graph(graph_of("np.random.uniform(size=9) - np.random.uniform(size=9)", 0))
    first, second = (observe(graph, [])[0][0] for _ in range(2))
    assert first.any() and (first != second).any()


def test_a_seed_repeats_the_draws():
    def draws(seed):
        npx.random.seed(seed)
        return [*np.random.randn(2).tolist(), *np.random.multinomial(1000, [0.5, 0.5]).tolist()]

    assert draws(1) == draws(1) != draws(2)


@pytest.mark.parametrize("name", ["uniform", "normal", "lognormal", "randint"])
def test_out_gives_the_shape_and_the_dtype(name):
    out = np.zeros((2, 3), "int32" if name == "randint" else "float64")
    assert getattr(np.random, name)(1, 9, out=out) is out
    assert len(numpy.unique(out.asnumpy())) > 1


def test_the_result_is_in_the_context_that_is_asked_for():
    there = mx.cpu(1)
    with there:
        drawn = [np.random.rand(), np.random.power(2), np.random.multinomial(2, [1, 0])]
    drawn += [np.random.normal(np.ones(2), ctx=there), np.random.choice(np.ones(2), ctx=there)]
    drawn += [np.random.randint(2, ctx=there), np.random.beta(1, 1, ctx=there)]
    assert [each.ctx for each in drawn] == [there] * 7


def assert_frequencies(drawn, chances):
    found = numpy.bincount(numpy.asarray(drawn, int).ravel(), minlength=len(chances)) / COUNT
    numpy.testing.assert_allclose(found, chances, atol=4.5 * 0.5 / math.sqrt(COUNT))
    assert not found[numpy.equal(chances, 0)].any()


def test_choice_and_randint_and_bernoulli_have_their_frequencies():
    chances = [0.1, 0, 0.6, 0.3]
    assert_frequencies(np.random.choice(4, COUNT).asnumpy(), [0.25] * 4)
    assert_frequencies(np.random.choice(np.arange(4), COUNT, p=chances).asnumpy(), chances)
    assert_frequencies(np.random.randint(1, 3, COUNT).asnumpy(), [0, 0.5, 0.5, 0])
    assert_frequencies(npx.random.bernoulli(0.2, size=COUNT).asnumpy(), [0.8, 0.2])
    assert_frequencies(npx.random.bernoulli(logit=math.log(3), size=COUNT).asnumpy(), [0.25, 0.75])


def test_choice_without_replacement_follows_the_weights():
    weights = numpy.repeat([1.0, 3, 0], 10 * COUNT)
    drawn = np.random.choice(len(weights), COUNT, False, weights / weights.sum()).asnumpy()
    assert len(set(drawn)) == COUNT
    assert_frequencies(drawn // (10 * COUNT), [0.255, 0.745, 0])  # The heavy ones thin out first.
    assert sorted(np.random.choice(9, 9, replace=False).tolist()) == list(range(9))


@pytest.mark.parametrize("form", [list, np.array])
@pytest.mark.parametrize("trials", [10, 10**12, 2**63 - 1])
def test_multinomial_counts_have_their_moments(form, trials):
    chances = numpy.array([0.25, 0, 0.125, 0.625])
    counts = np.random.multinomial(trials, form([*chances[:3], 0]), COUNT).asnumpy()
    assert counts.dtype == numpy.int64 and (counts.sum(1) == trials).all()
    scores = (counts - trials * chances) / math.sqrt(trials)
    numpy.testing.assert_allclose(scores.mean(0), 0, atol=0.035)
    covariance = numpy.diag(chances) - numpy.outer(chances, chances)
    numpy.testing.assert_allclose(numpy.cov(scores.T), covariance, atol=0.025)


def test_multinomial_counts_a_rare_class_among_countless_trials():
    counts = np.random.multinomial(2**62, [2.0**-60, 1], COUNT).asnumpy()[:, 0]
    numpy.testing.assert_allclose([counts.mean(), counts.var()], 4, rtol=0.05)


def test_multivariate_normal_has_its_moments():
    means, covariances = [[1, 2], [3, 4]], [[[1, -0.5], [-0.5, 0.5]], [[1, 1], [1, 1]]]
    drawn = np.random.multivariate_normal(np.array(means), np.array(covariances), COUNT).asnumpy()
    numpy.testing.assert_allclose(drawn.mean(0), means, atol=0.07)
    numpy.testing.assert_allclose([numpy.cov(drawn[:, i].T) for i in (0, 1)], covariances, atol=0.1)
    assert abs(numpy.corrcoef(drawn[:, 0, 0], drawn[:, 1, 0])[0, 1]) < 0.07
    with pytest.warns(RuntimeWarning, match="negative eigenvalue"):
        assert np.random.multivariate_normal([0], [[-1]], check_valid="warn").tolist() == [0]


def test_beta_with_tiny_parameters_is_at_either_end():
    drawn = np.random.beta(1e-4, 3e-4, COUNT).asnumpy()
    assert_frequencies(drawn.round(), [0.75, 0.25])


def test_shuffle_moves_rows_in_place():
    x = np.arange(40).reshape(20, 2)
    before = x.tolist()
    assert np.random.shuffle(x) is None
    assert sorted(x.tolist()) == before != x.tolist()


@pytest.mark.parametrize(
    ("source", "kind", "message"),
    [
        ("normal(0, -1)", ValueError, "scale is -1"),
        ("normal(0, [1, -2])", mx.MXNetError, "scale is -2"),
        ("pareto(0)", ValueError, "a is 0"),
        ("weibull([0])", mx.MXNetError, "a is 0"),
        ("gamma([-1])", mx.MXNetError, "is -1"),
        ("beta([-0.5], 1)", mx.MXNetError, "a is -0.5"),
        ("uniform(size=2.5)", TypeError, "size is 2.5"),
        ("uniform(size=-1)", mx.MXNetError, "negative"),
        ("uniform(dtype='int32')", mx.MXNetError, "floating-point"),
        ("randint(3, 3)", mx.MXNetError, "low < high"),
        ("choice(0)", mx.MXNetError, "from 0 items"),
        ("choice(2, 3, False)", mx.MXNetError, "3 different ones"),
        ("choice(2, 2, False, [1, 0])", mx.MXNetError, "items with a chance is 1"),
        ("choice(3, p=[0.5, 0.5])", mx.MXNetError, "p has shape"),
        ("multinomial(1, [0.9, 0.9, 0])", mx.MXNetError, "add up to 1.8"),
        ("multivariate_normal([0, 0], [[1, 2], [2, 1]])", mx.MXNetError, "eigenvalue of cov"),
        ("bernoulli()", ValueError, "neither"),
        ("bernoulli([2])", mx.MXNetError, "prob is 2"),
    ],
)
def test_bad_input(source, kind, message):
    with pytest.raises(kind, match=message):
        eval(source, {**vars(np.random), **vars(npx.random)}).asnumpy()
