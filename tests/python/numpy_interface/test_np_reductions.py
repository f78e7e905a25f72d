"""Reductions, statistics, sorting and searching in mx.np."""

import numpy
import pytest

import mxnet as mx
from mxnet import np
from numpy_interface.rows import Row, tests_of, uniform

pytestmark = pytest.mark.filterwarnings("ignore:Mean of empty slice")  # From NumPy.

CUBE = (2, 3, 4)
NAN, INF = numpy.nan, numpy.inf
INTS = numpy.array([[4, 0, 3], [1, 5, 5]], "int32")
FLAGS = INTS > 2
EDGES = [-1.5, 0, 0.5, 1.5]


def ours(source, *inputs, **options):
    """A row for what MXNet 1.9.1 refuses, or gets wrong."""
    return Row(source, *inputs, reference=False, **options)


def no_grad(source, *inputs, **options):
    return Row(source, *inputs, grad=False, **options)


def over_axes(name):
    axes = ("", ", axis=-1", ", axis=(2, 0), keepdims=True", ", axis=()")
    return f"[{', '.join(f'np.{name}(a{axis})' for axis in axes)}]"


def each_of(names, arguments):
    return f"[{', '.join(f'np.{name}({arguments})' for name in names.split())}]"


METHODS = ("linear", "lower", "higher", "midpoint", "nearest")


def by_each_method(q, key="method"):
    return f"[{', '.join(f'np.percentile(a, {q}, 1, {key}={name!r})' for name in METHODS)}]"


ROWS = [
    *(Row(over_axes(name), CUBE) for name in ("sum", "prod", "mean", "max", "min")),
    *(Row(over_axes(name), CUBE, reference="values graph") for name in ("var", "std")),
    *(no_grad(over_axes(name), uniform(CUBE) > -1) for name in ("all", "any")),
    Row(each_of("sum prod mean amax amin var std", "a"), (), reference="values graph"),
    no_grad(each_of("sum prod mean max min all any cumsum", "a, axis=0"), INTS),
    no_grad(each_of("sum prod mean max min all any cumsum", "a, axis=0"), FLAGS),
    no_grad(each_of("sum mean max var std", "a, axis=0"), uniform((5, 2), dtype="float16")),
    no_grad(each_of("sum prod mean var std cumsum", "a, dtype='float64'"), (5,), dtype="float64"),
    Row("[np.var(a, 1, ddof=1), np.std(a, ddof=2)]", CUBE, reference="values graph"),
    ours(each_of("sum prod mean all any", "a, axis=0"), (0, 2), grad=False),
    ours(each_of("sum prod max min var", "a, axis=1"), (0, 2)),
    ours(each_of("sum prod max min", "a, axis=0, initial=0.5"), (2, 5)),
    ours(each_of("max min", "a, axis=0, initial=-7"), (0, 2)),
    ours("np.min(a, initial=2**63 - 1)", numpy.array([2**62 + 1]), dtype="int64"),
    ours(each_of("max min", "a, axis=1, initial=0"), [[1, NAN], [1, 2]], grad=False),
    ours("np.sum(a, dtype='int32')", [0.5, 1.5, 2.75], grad=False, dtype="int32"),
    ours(each_of("var std average", "a, axis=0"), INTS, dtype="float32"),
    ours("np.var(a)", numpy.array([2**40, 2**40 + 1]), dtype="float32"),
    no_grad("[np.all(a), np.any(a)]", [0.25, NAN, 1e-30]),
    no_grad("[np.argmax(a), np.argmin(a, 1), np.argmax(a, -1)]", CUBE, dtype="int64"),
    no_grad("[np.argmax(a), np.argmin(a, 0), np.sum(a, 0)]", ()),
    ours("[np.argmax(a, 1), np.argmin(a, 0, keepdims=True)]", FLAGS, dtype="int64"),
    Row("[np.cumsum(a), np.cumsum(a, 1)]", CUBE),
    Row("[np.trace(a), np.trace(a, -1, 2, 1)]", CUBE),
    ours("[np.trace(a, 9), np.trace(b)]", (2, 3), FLAGS),
    # Averages.
    Row("[np.average(a, 1), np.average(a, 1, b)]", (2, 3), uniform((3,), 1, 2)),
    Row("np.average(a, 0, b, True)", (2, 3), uniform((2, 3), 1, 2), reference="values graph"),
    ours("np.average(a, 1, [1, 2, 0.5], True) + np.average(a, 0, None, True)", (2, 3)),
    # Differences.
    Row("[np.diff(a), np.diff(a, 2, 1), np.diff(a, 0)]", CUBE),
    ours("[np.diff(a, 5), np.diff(b)]", (2, 3), FLAGS),
    ours("[np.diff(a, prepend=1, append=b), np.diff(a, 1, 0, [[1, 2, 3]])]", (2, 3), (2, 1)),
    no_grad("[np.ediff1d(a), np.ediff1d(a, b, 7), np.ediff1d(a, 7, b)]", (2, 3), (2,)),
    ours("[np.ediff1d(a, b, [1, 2]), np.ediff1d(a[:0])]", (1,), (2, 2)),
    # Percentiles.
    no_grad(by_each_method(30, "interpolation"), CUBE, numpy=by_each_method(30)),
    ours(by_each_method([0, 12.5, 37.5, 100]), (2, 5)),
    no_grad("[np.percentile(a, b, (0, 2), keepdims=True), np.percentile(a, b)]", CUBE, [10, 85]),
    no_grad("[np.quantile(a, 0.4), np.quantile(a, b, 0)]", INTS, [0.1, 0.7], dtype="float32"),
    ours("np.quantile(a, b, 1)", (2, 4), [[0.1], [0.7]]),
    ours("np.percentile(a, 25, 1)", [[1, NAN, 2], [3, 1, 2]], grad=False),
    ours("np.percentile(a, [0, 100])", [-INF, 1, INF], grad=False, numpy="a[::2]"),
    ours("np.percentile(a, [5], 0)", (0, 2), grad=False, numpy="np.full((1, 2), np.nan)"),
    # Counts.
    no_grad("np.histogram(a, 4, (-1, 2)) + np.histogram(a, b)", CUBE, EDGES, reference="values"),
    ours("np.histogram(a) + np.histogram(a[:0], 2)", CUBE, grad=False, hybrid=False),
    ours(f"np.histogram(a, 2, (0, 5)) + np.histogram(a, {EDGES})", INTS),
    ours(f"np.histogram(a, {EDGES}, weights=b)", CUBE, CUBE, grad=[1], dtype="float32"),
    ours("np.histogram(a, 3, (-1, 1), density=True)", CUBE, grad=False, dtype="float32"),
    no_grad("[np.bincount(a), np.bincount(a, b, 8)]", INTS.ravel(), (6,), reference="values"),
    ours("np.bincount(a, b)", INTS.ravel(), (6,)),
    ours("[np.bincount(a), np.bincount(a[:0], None, 2)]", numpy.ones(300, "uint8"), dtype="int64"),
    # Sorting and searching.
    Row("[np.sort(a), np.sort(a, 0), np.sort(a, None)]", CUBE, reference="values graph"),
    no_grad("[np.argsort(a), np.argsort(a, 0), np.argsort(a, None)]", CUBE, dtype="int64"),
    ours("[np.sort(a), np.argsort(a, kind='stable'), np.sort(b)]", FLAGS, (2, 0)),
    no_grad("np.unique(a, True, True, True)", INTS.ravel()),
    no_grad("np.unique(a, True, False, True, 1)", [[[1, 2], [0, 5], [1, 2], [0, -4]]] * 2),
    ours("np.unique(a, return_counts=True)", [NAN, -0.0, 0, -INF, NAN, -2, -1], grad=False),
    ours("np.unique(a, axis=0)", [[NAN, 1], [NAN, 1], [0, 1]], grad=False),
    ours("[np.unique(a), np.unique(b), np.unique(c), np.unique(d)]", (), (0, 2), FLAGS, (4,)),
    ours("np.unique(a)", numpy.array([2**62 + 1, 2**62, -1])),
    no_grad("np.nonzero(a) + np.nonzero(b)", INTS, [0, NAN, 1e-30], hybrid=False),
    ours("np.nonzero(a)", (2, 0), grad=False, hybrid=False),
    no_grad("npx.nonzero(a)", FLAGS, numpy="np.argwhere(a)", dtype="int64"),
    no_grad("npx.constraint_check(a, 'no')", INTS >= 0, numpy="np.all(a)", dtype="bool"),
]  # fmt: skip
test_against_numpy, test_against_reference = tests_of(ROWS)


@pytest.mark.parametrize("name", ["sum", "prod", "max", "mean", "std", "average", "cumsum"])
def test_out_gets_the_result(name):
    a = np.array(uniform((2, 3)))
    expected = getattr(numpy, name)(a.asnumpy(), axis=0)
    out = np.zeros(expected.shape)
    assert getattr(np, name)(a, axis=0, out=out) is out
    numpy.testing.assert_allclose(out.asnumpy(), expected, rtol=1e-5)


def test_reducing_over_no_axes_gives_a_copy():
    a = np.ones((2,))
    np.sum(a, axis=())[:] = 5
    assert a.tolist() == [1, 1]


def test_equal_values_give_std_no_gradient():
    a = np.array([[3, 3], [1, 3]])
    a.attach_grad()
    with mx.autograd.record():
        spread = np.std(a, 1)
    spread.backward()
    assert a.grad.tolist() == [[0, 0], [-0.5, 0.5]]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("np.sum(a, 2)", "axis 2"),
        ("np.sum(a, (1, -1))", "twice"),
        ("np.max(a[:0], 0)", "no extreme"),
        ("np.argmax(a[:0])", "nothing to search"),
        ("np.average(a, None, a[0])", r"weights have shape \(3,\)"),
        ("np.trace(a[0])", "at least two axes"),
        ("np.diff(a, -1)", "n is -1"),
        ("np.percentile(a, 101)", "0 to 100"),
        ("np.quantile(a, a * 2).asnumpy()", "quantiles 0 to 1"),
        ("np.histogram(a, weights=a[0])", "weights have shape"),
        ("np.histogram(a, 'auto')", "bins is 'auto'"),
        ("np.bincount(a[0])", "expected integers"),
        ("np.bincount(-a[0].astype('int32'))", "value -1"),
        ("np.sort(a, kind='bubble')", "kind is 'bubble'"),
        ("np.unique(a, axis=2)", "axis 2"),
        ("mx.npx.constraint_check(a < 0, 'must be negative').asnumpy()", "must be negative"),
    ],
)
def test_bad_input_is_explained(source, message):
    with pytest.raises((mx.MXNetError, ValueError, NotImplementedError), match=message):
        eval(source, {"np": np, "mx": mx, "a": np.ones((2, 3))})
