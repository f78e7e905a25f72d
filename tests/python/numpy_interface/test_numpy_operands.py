"""Dtypes, kinds of operands, `out` and assignment in the element-wise functions of mx.np."""

import itertools
import operator

import numpy
import pytest
from numpy.testing import assert_array_equal

import mxnet as mx
from mxnet import np
from operators_run import operators_run
from reference import here

DTYPES = ["bool", "int8", "uint8", "int32", "int64", "float16", "float32", "float64"]

# The dtype of each call that works, by the function's name and its operands.
SURVEY = """
result = {}
for name, left, right in calls:
    operands = [mx.np.array([1, 1], dtype=x) if isinstance(x, str) else x for x in (left, right)]
    try:
        result[name, left, right] = getattr(mx.np, name)(*operands).asnumpy().dtype.name
    except mx.MXNetError:
        pass
"""


def test_dtypes_are_the_reference_s_wherever_it_has_one(reference):
    pairs = [*itertools.product(DTYPES, [*DTYPES, 2]), *((2, dtype) for dtype in DTYPES)]
    pairs += [(dtype, 2.5) for dtype in DTYPES if "float" in dtype]
    names = ["add", "subtract", "true_divide", "power", "maximum", "copysign", "lcm", "less"]
    calls = [(name, *pair) for name in names for pair in pairs]
    theirs = reference(SURVEY, calls=calls)
    assert len(theirs) > len(calls) / 2
    assert here(SURVEY, calls=list(theirs)) == theirs


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("int8", "uint8", "int32"),
        ("int64", "float16", "float16"),
        ("bool", "uint8", "uint8"),
        ("float16", "bfloat16", "float32"),
        ("float32", "float64", "float64"),
    ],
)
def test_mixed_operands_are_promoted(left, right, expected):
    a, b = np.array([1, 0]).astype(left), np.array([1, 2]).astype(right)
    assert (b + a).dtype == expected
    for result, values in (a - b, [0, -2]), (np.maximum(a, b), [1, 2]), (np.where(a, a, b), [1, 2]):
        assert result.dtype == expected
        assert_array_equal(result.asnumpy(), numpy.array(values).astype(expected))


@pytest.mark.parametrize("number", [2, 2.0, numpy.float64(2), numpy.int64(2), numpy.array(2.0)])
def test_a_number_never_widens_a_float(number):
    a = np.array([1, 4], dtype="float16")
    for result, values in (a * number, [2, 8]), (number - a, [1, -2]), (number**a, [2, 16]):
        assert (type(result), result.dtype, result.tolist()) == (np.ndarray, "float16", values)


def test_numpy_s_arrays_and_lists_are_operands():
    a = np.array([1, 2])
    for other in numpy.array([3, 5], "float32"), [3.0, 5.0], (3, 5):
        for result, values in (a + other, [4, 7]), (other - a, [2, 3]):
            assert (type(result), result.dtype, result.tolist()) == (np.ndarray, "float32", values)
    assert (a.astype("int32") & [3, 1]).tolist() == [1, 0]


def test_numbers_alone_give_a_number():
    assert (np.add(1, 2), np.sqrt(4), np.clip(3, 1, 2), np.where(False, 1, 2)) == (3, 2, 2, 2)


def test_a_fraction_makes_floats_of_integers():
    a = np.array([0, 3], dtype="int32")
    for result, values in [
        (np.maximum(a, 1.5), [1.5, 3]),
        (np.clip(a, 0.5, 2.5), [0.5, 2.5]),
        (np.hypot(a, 4), [4, 5]),
        (np.polyval(a + 1, 0.5), 4.5),
    ]:
        assert (result.dtype, result.tolist()) == ("float32", values)


def test_an_integer_beyond_int64_counts_as_a_float():
    a = np.array([1], dtype="int64")
    assert (a * 2**70).tolist() == [2.0**70]
    with pytest.raises(mx.MXNetError, match="expected a 64-bit integer"):
        a & 2**70


def test_other_operands_are_refused():
    a, symbol = np.array([1, 2]), mx.sym.var("x").as_np_ndarray()
    for other in a.as_nd_ndarray(), symbol, "1", None, 1j:
        with pytest.raises(TypeError):
            a + other
        with pytest.raises(TypeError):
            np.add(other, a)
    with pytest.raises(TypeError, match="expected a number or a symbol"):
        symbol * numpy.ones(2)
    assert operator.eq(a, None) is False


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "imod", "ipow", "ifloordiv"])
def test_assignment_writes_through_a_view(name, dtype):
    expected = numpy.array([[5, 7], [3, 4]], dtype)
    whole = np.array(expected)
    for operand in 2, numpy.array([3, 2], "int8"), numpy.array([2], dtype):
        row = whole[0]
        given = np.array(operand) if isinstance(operand, numpy.ndarray) else operand
        assert getattr(operator, name)(row, given) is row
        getattr(operator, name)(expected[0], operand)
        assert_array_equal(whole.asnumpy(), expected)


def test_assignment_never_truncates():
    counts = np.array([1, 2], dtype="int32")
    counts += 1.0
    for change, operand in (operator.iadd, 0.5), (operator.itruediv, 2), (operator.imul, [0.5]):
        with pytest.raises(TypeError, match="float32, which int32 cannot hold"):
            change(counts, operand)
    assert (counts.dtype, counts.tolist()) == ("int32", [2, 3])


def test_out():
    a, out = np.array([1, 4]), np.array([0, 0], dtype="float64")
    assert np.sqrt(a, out) is out and out.tolist() == [1, 2]
    assert np.greater(a, 2, out=(out,)) is out and out.tolist() == [0, 1]
    assert np.clip(a, 2, 3, out=a) is a and a.tolist() == [2, 3]
    with pytest.raises(mx.MXNetError, match=r"\(1,\)"):
        np.add(a, a, out=np.array([0]))
    spoilt = np.array([numpy.nan, 1])
    assert np.nan_to_num(spoilt, copy=False) is spoilt and spoilt.tolist() == [0, 1]


def test_the_keywords_of_ufuncs_take_only_their_defaults():
    a = np.array([4])
    assert np.sqrt(a, where=True, casting="same_kind", order="K", dtype=None, subok=True) == 2
    with pytest.raises(NotImplementedError, match="dtype is 'float64'"):
        np.add(a, a, dtype="float64")
    with pytest.raises(TypeError, match="no keyword 'axis'"):
        np.sqrt(a, axis=0)


def test_floats_go_straight_to_one_kernel():
    a, b = np.array([1, 2]), np.array([3, 4])
    with operators_run() as counts:
        a += b * 2
    assert counts == {"_mul_scalar": 1, "broadcast_add": 1}


def test_a_chain_is_one_step_of_a_plan():
    x, y = (mx.sym.var(name).as_np_ndarray() for name in "xy")
    chain = mx.sym.np.arctan2(mx.sym.np.tanh(x * 2 + y) / 3, 1 - abs(x))
    plan = mx.nd.CachedOp(chain.as_nd_ndarray())
    values = mx.nd.ones((128, 128))
    with operators_run() as counts:
        plan(values, values)
    assert counts == {"fused:elementwise": 1}


def test_nodes_are_named_as_in_mxnet():
    with mx.name.NameManager():
        x = mx.sym.var("x").as_np_ndarray()
        nodes = x + x, 2 - x, -x, mx.sym.np.fabs(x), mx.sym.np.copy(x)
    names = ["add0", "rsubtract_scalar0", "multiply_scalar0", "abs0", "copy0"]
    assert [node.name for node in nodes] == names
