import numpy
import pytest

import mxnet as mx
from mxnet import np
from numpy_interface.rows import Row, tests_of

INTEGERS = numpy.arange(6, dtype="int32").reshape(2, 3)


def made(source, dtype="float32", **options):
    return Row(source, dtype=dtype, **options)


ROWS = [
    made("np.zeros((2, 0)), np.zeros(()), np.ones(3), np.ones((), None)"),
    made("np.zeros(2, int), np.ones((1, 2), 'int64')", "int64"),
    made("np.full((2, 3), 7), np.full((), 1.5), np.full((0, 2), 1)"),
    made("np.full(2, True)", "bool"),
    made("np.full(2, 2**62 + 1, 'int64')", "int64", reference=False),
    made("np.full((2, 3), [1, 2, 3])", reference=False),
    Row("np.concatenate([a, np.full((0,), 1)]) * np.full((), 3)", (2,)),
    Row("np.full((2, 3), a)", (3,)),
    Row("np.zeros_like(a), np.ones_like(a), np.full_like(a, 2.5)", INTEGERS, dtype="int32"),
    Row("np.ones_like(a, 'bool')", (), dtype="bool", grad=False),
    Row("np.full_like(a, b)", INTEGERS, (3,), grad=False, hybrid=False, reference=False),
    made("np.arange(4), np.arange(1, 2, 0.25), np.arange(5, 0, -2), np.arange(3, 1)"),
    made("np.arange(2**60, 2**60 + 3, dtype='int64')", "int64", reference=False),
    made("np.linspace(0, 1, 5), np.linspace(2, -1, 3, False), np.linspace(0, 1, 1)"),
    made("np.linspace(0, 1, 0)", reference=False),
    Row(
        "np.linspace(a, b, 4, dtype=float), np.linspace(a, 1, 3, dtype=float, axis=1)",
        (2,),
        (3, 1),
        reference=False,
    ),
    made("np.logspace(0, 2, 4), np.logspace(1, 3, 2, False, 2.0)"),
    made("np.logspace(0, 3, 4, dtype='int32')", "int32"),
    Row("np.logspace(a, 1, 3, dtype=float)", (2,), reference=False),
    made("np.eye(3), np.eye(2, 4, 1), np.eye(3, k=-5), np.eye(2, 0), np.identity(2)"),
    made("np.indices((2, 3)), np.indices((2,)), np.indices(()), np.indices((0, 2))", "int32"),
    *(
        made(f"[np.{window}(points) for points in (-1, 0, 1, 2, 7)]")
        for window in ("hanning", "hamming", "blackman")
    ),
    Row("np.diag_indices_from(a)", (2, 2, 2), dtype="int64", grad=False, hybrid=False),
    Row("np.meshgrid(a, b)", (2,), (3,), hybrid=False),
    Row(
        "np.meshgrid(a, b, a, indexing='ij', sparse=True)",
        (2,),
        (3,),
        hybrid=False,
        reference=False,
    ),
    Row("np.meshgrid(a)", (2, 2), hybrid=False),
    Row("np.broadcast_arrays(a, b)", (2, 1), (3,), hybrid=False),
]
test_against_numpy, test_against_reference = tests_of(ROWS)


def test_arrays_without_values_have_their_shape_and_dtype():
    integers = np.array(INTEGERS)
    for result, shape, dtype in [
        (np.empty((2, 0)), (2, 0), "float32"),
        (np.empty((), "int8"), (), "int8"),
        (np.empty_like(integers), (2, 3), "int32"),
        (np.empty_like(integers, "float64", shape=(7,)), (7,), "float64"),
    ]:
        assert (type(result), result.shape, result.dtype) == (np.ndarray, shape, dtype)


def test_the_step_of_linspace():
    assert np.linspace(0, 1, 5, retstep=True)[1] == 0.25
    assert np.linspace(0, 1, 5, endpoint=False, retstep=True)[1] == 0.2
    assert numpy.isnan(np.linspace(0, 1, 1, retstep=True)[1])


def test_results_go_to_the_context_or_array_that_is_named():
    other, one = mx.cpu(1), np.ones(2)
    results = [np.zeros(2, ctx=other), np.eye(2, ctx=other), np.hanning(3, ctx=other)]
    results += [np.zeros_like(one, ctx=other), np.full(2, one, ctx=other)]
    with other:
        results.append(np.arange(2))
    assert {result.ctx for result in [*results, np.ones_like(results[0])]} == {other}
    out = np.zeros(2, "int32")
    assert np.full(2, 5, out=out) is out
    assert out.tolist() == [5, 5]
    assert np.ones_like(one, out=out) is out
    assert out.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("np.zeros((2, -1))", ValueError, "negative size"),
        ("np.zeros(2.5)", TypeError, "integer"),
        ("np.ones(2, order='F')", NotImplementedError, "order is 'F'"),
        ("np.arange(0, 1, 0)", ZeroDivisionError, "step"),
        ("np.linspace(0, 1, -1)", ValueError, "num is -1"),
        ("np.logspace(0, 1, axis=1)", ValueError, "axis is 1"),
        ("np.eye(-1)", mx.MXNetError, "N is -1"),
        ("np.eye(2, colour=1)", TypeError, "colour"),
        ("np.meshgrid(np.ones(2), indexing='yx')", ValueError, "'yx'"),
    ],
)
def test_refusals(source, error, message):
    with pytest.raises(error, match=message):
        eval(source)
