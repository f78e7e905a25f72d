"""Tables of calls to `mx.np`. A test file is a list of rows and one line:

    from numpy_interface.rows import Row, tests_of, uniform

    ROWS = [
        Row("np.sum(a, axis=1)", (2, 3)),
        Row("np.log(a) + b", uniform((3,), 0.5, 2), ()),
        Row("np.argmax(a)", (4,), grad=False),
        Row("npx.relu(a)", (4,), numpy="np.maximum(a, 0)"),
    ]
    test_against_numpy, test_against_reference = tests_of(ROWS)

A row's inputs are named a, b, c and so on. Each is a shape, for float32 values from [-2, 2); a
list, for those values as float32; or a NumPy array, which keeps its dtype.

The first test holds values and shapes to NumPy's, the graph's results and gradients to those on
arrays, and the gradients to finite differences. The second holds values, dtypes and gradients to
MXNet 1.9.1's, and has each side run the graph that the other saved.
"""

import inspect
import zlib

import numpy
import pytest

from numpy_interface import evaluating
from numpy_interface.evaluating import evaluate, graph_of, head_of, observe, on_arrays, on_graph

TOLERANCES = {"float16": 4e-3, "float32": 2e-5, "float64": 1e-9}


def uniform(shape, low=-2.0, high=2.0, dtype="float32"):
    """Values from [low, high), which are the same in every run."""
    random = numpy.random.default_rng(zlib.crc32(repr((shape, low, high)).encode()))
    return numpy.asarray(random.uniform(low, high, shape)).astype(dtype)


class Row:
    """An expression of `np`, `npx` and the inputs, which gives an array or a sequence of them.

    numpy: False if NumPy has no answer, or another expression or a function that gives it.
    dtype: the name of the results' dtype, to check it without the reference.
    grad: False for none, or the positions of the inputs. By default, all that are floats.
    hybrid: False for what only arrays can do.
    reference: False where MXNet 1.9.1 refuses or is wrong, or some of "values grad graph".
    tolerance: multiplies the dtype's, for a result that is ill-conditioned.
    """

    def __init__(
        self,
        source,
        *inputs,
        numpy=True,
        dtype=None,
        grad=True,
        hybrid=True,
        reference="values grad graph",
        tolerance=1,
    ):
        self.source, self.dtype, self.hybrid, self.tolerance = source, dtype, hybrid, tolerance
        self.oracle = source if numpy is True else numpy
        self.reference = set((reference or "").split())
        self.inputs = [_drawn(given, index) for index, given in enumerate(inputs)]
        floats = [index for index, each in enumerate(self.inputs) if each.dtype.kind == "f"]
        self.wrt = floats if grad is True else list(grad or ())

    def __repr__(self):
        return " ".join([self.source, *(f"{each.dtype}{list(each.shape)}" for each in self.inputs)])


def _drawn(given, index):
    if isinstance(given, tuple):
        return numpy.asarray(numpy.random.default_rng(index).uniform(-2, 2, given), "float32")
    return numpy.asarray(given, "float32" if isinstance(given, list) else None)


def _widened(inputs):
    return [each.astype("float64") if each.dtype.kind == "f" else each for each in inputs]


def _assert_close(row, ours, theirs, what, dtypes=True):
    assert len(ours) == len(theirs), what
    narrowest = max((TOLERANCES.get(each.dtype.name, 0) for each in row.inputs), default=0)
    for found, expected in zip(ours, map(numpy.asarray, theirs), strict=True):
        assert found.shape == expected.shape, what
        assert not dtypes or found.dtype == expected.dtype, what
        if found.dtype.kind == "f":
            limit = max(TOLERANCES[found.dtype.name], narrowest) * row.tolerance
            numpy.testing.assert_allclose(found, expected, limit, limit, err_msg=what)
        else:
            numpy.testing.assert_array_equal(found, expected, err_msg=what)


def _check_derivatives(row, gradients):
    """Along a random direction for each input, in float64."""
    function, inputs, step = on_arrays(row.source), _widened(row.inputs), 1e-6

    def loss(index, change):
        moved = [*inputs[:index], numpy.asarray(inputs[index] + change), *inputs[index + 1 :]]
        outputs, _ = observe(function, moved)
        return sum((each * head_of(each)).sum() for each in outputs if each.dtype.kind == "f")

    _, exact = observe(function, inputs, row.wrt)
    for index, gradient in zip(row.wrt, exact, strict=True):
        direction = numpy.random.default_rng(index).uniform(-1, 1, gradient.shape)
        slope = (loss(index, step * direction) - loss(index, -step * direction)) / (2 * step)
        assert (gradient * direction).sum() == pytest.approx(slope, rel=1e-5, abs=1e-6), index
    _assert_close(row, gradients, exact, "gradients, beside those in float64", dtypes=False)


def check(row):
    """Checks a row against NumPy, its own graph and finite differences."""
    assert row.oracle or row.reference, "nothing would check the values"
    values, gradients = observe(on_arrays(row.source), row.inputs, row.wrt)
    if row.oracle:
        wide = _widened(row.inputs)
        with numpy.errstate(all="ignore"):
            if callable(row.oracle):
                expected = evaluating.listed(row.oracle(*wide))
            else:
                expected = evaluate(row.oracle, numpy, None, wide)
        _assert_close(row, values, expected, "values, beside NumPy's", dtypes=False)
    if row.dtype:
        assert {each.dtype.name for each in values} == {row.dtype}
    if row.hybrid:
        graph = on_graph(graph_of(row.source, len(row.inputs)))
        planned, planned_gradients = observe(graph, row.inputs, row.wrt)
        _assert_close(row, planned, values, "the graph's values")
        _assert_close(row, planned_gradients, gradients, "the graph's gradients")
    if row.wrt:
        _check_derivatives(row, gradients)


# A failure is caught there, since the reference takes seconds to start again.
_IN_REFERENCE = f"""{inspect.getsource(evaluating)}
try:
    result = [observe(on_arrays(source), inputs, wrt)]
    if graph:
        result += [graph_of(source, len(inputs)), observe(on_graph(graph), inputs)[0]]
except Exception as error:
    result = repr(error)
"""


def check_with(reference, row):
    """Checks a row against MXNet 1.9.1, which is the fixture `reference`."""
    wrt = row.wrt if "grad" in row.reference else []
    # MXNet cannot be told where to run a graph that has no inputs.
    shares_graph = row.hybrid and row.inputs and "graph" in row.reference
    graph = graph_of(row.source, len(row.inputs)) if shares_graph else None
    answer = reference(_IN_REFERENCE, source=row.source, inputs=row.inputs, wrt=wrt, graph=graph)
    assert not isinstance(answer, str), f"MXNet 1.9.1 raised {answer}"
    values, gradients = observe(on_arrays(row.source), row.inputs, wrt)
    _assert_close(row, values, answer[0][0], "values, beside MXNet's")
    _assert_close(row, gradients, answer[0][1], "gradients, beside MXNet's")
    if graph:
        _assert_close(row, observe(on_graph(answer[1]), row.inputs)[0], values, "its graph, here")
        _assert_close(row, values, answer[2], "our graph, there")


def tests_of(rows):
    """The two tests of a table."""

    @pytest.mark.parametrize("row", rows, ids=repr)
    def test_against_numpy(row):
        check(row)

    @pytest.mark.parametrize("row", [row for row in rows if row.reference], ids=repr)
    def test_against_reference(row, reference):
        check_with(reference, row)

    return test_against_numpy, test_against_reference


tests_of.__test__ = False  # pytest would take it for a test, by its name.
