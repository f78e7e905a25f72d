"""Arrays: making them, dtypes, contexts, views and arithmetic."""

import copy
import inspect
import operator
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxnet as mx
from mxnet import nd
from reference import here

DTYPES = ["float32", "float64", "float16", "uint8", "int8", "int32", "int64", "bool"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_values_survive_the_round_trip(dtype):
    values = np.arange(12).reshape(3, 4).astype(dtype)
    for source in (values, np.asfortranarray(values), values.astype(values.dtype.newbyteorder())):
        array = nd.array(source, dtype=dtype)
        assert array.dtype is np.dtype(dtype).type
        assert_array_equal(array.asnumpy(), values, strict=True)


def test_bfloat16_rounds_to_nearest_and_leaves_as_bits():
    array = nd.array([1, 1.005, -3], dtype="bfloat16")
    assert_array_equal(array.asnumpy()["bfloat16"], [0x3F80, 0x3F81, 0xC040])
    again = nd.array(array.asnumpy(), dtype=array.dtype)
    assert_array_equal((again * 2).astype("float32").asnumpy(), [2, 2.015625, -6])


def test_large_integers_stay_exact():
    big = 2**60 + 1
    array = nd.full(2, big, dtype="int64") + np.int64(2)
    array[1] = big
    assert array.asnumpy().tolist() == [big + 2, big]


EXPRESSIONS = """
    nd.array(np.arange(3)); nd.array(x.astype('int32')); nd.array(3); nd.array([[True]])
    nd.zeros(3); nd.ones([2, 1], dtype='uint8'); nd.full((2,), 3.5); nd.eye(2, 3, 1)
    nd.arange(5); nd.arange(1, 4, 0.5, 2); nd.linspace(0, 1, 4, endpoint=False)
    x.reshape(3, 2); x.reshape((-1,)); x.reshape(shape=(0, -4, 1, -1)); x.T; x[0].T
    x.flatten(); x.expand_dims(-1); x[:1].squeeze(); x.broadcast_to((2, 2, 3)); x.sum(); x.max(1)
    x[1, 2]; x[1][2]; x[-1]; x[..., None]; x[1, 2, None]; x[::-1, 1::2]; x[()]
    2 - x; 2 / (x + 1); 2 ** x; x ** 2; x % 4; 7 % (x + 1); -x; abs(x - 2); np.float32(2) * x
    x == 2; 2 < x; x >= x[0]; x != x; nd.maximum(2, x); nd.minimum(x, x[1]); nd.logical_xor(1, x)
    x.astype('int32') / 2; x.astype(bool); nd.moveaxis(x[None], [0, 1], [-1, 0])
    nd.concatenate([x, x], 1); nd.split_v2(x, (1,), 1)[1]; nd.split_v2(x, 3, 1, True)[2]
    nd.clip(x, 1, 2); nd.sum(x, 1, True); nd.add_n(x, x, x); nd.relu(data=x, name='unused')
"""


def test_expressions_print_as_in_mxnet(reference):
    source = """
        nd = mx.nd
        x = nd.arange(6).reshape(2, 3)
        values = [eval(text) for text in texts]
        result = {text: (repr(v), np.dtype(v.dtype).name) for text, v in zip(texts, values)}
    """
    texts = [text.strip() for text in EXPRESSIONS.replace("\n", ";").split(";") if text.strip()]
    assert here(source, texts=texts) == reference(source, texts=texts)


def test_views_share_memory_and_copies_do_not():
    base = nd.zeros((2, 3))
    views = [base.reshape(-1), base[0], base[:1], base.detach(), base.flatten(inplace=True)]
    copies = [base.copy(), nd.reshape(base, (6,)), base[:, 0], base.flatten(), copy.deepcopy(base)]
    values = base.asnumpy()
    base += 1
    assert [view.min().asscalar() for view in views] == [1] * len(views)
    assert [other.max().asscalar() for other in copies] == [0] * len(copies)
    assert not values.any()


@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv", "imod"])
@pytest.mark.parametrize("size", [4, 100_000])
def test_arithmetic_in_place_with_an_overlapping_operand(name, size):
    values = np.random.randint(1, 9, (3, size)).astype(np.float32)
    array = nd.array(values)
    for side in (values, array):
        getattr(operator, name)(side[1:], side[:2])
        getattr(operator, name)(side, 3)
    assert_array_equal(array.asnumpy(), values)


def test_out_may_be_the_input_of_any_operator():
    values = np.arange(9, dtype=np.float32).reshape(3, 3)
    array = nd.array(values)
    assert nd.dot(array, array, out=array) is array
    nd.transpose(array, out=array)
    assert_array_equal(array.asnumpy(), (values @ values).T)


def test_empty_and_zero_dimensional_arrays_are_ordinary():
    empty, scalar = nd.zeros((0, 3)), nd.array(2)
    assert (empty + 1).asnumpy().shape == (0, 3)
    assert (scalar * 3).asnumpy().shape == ()
    assert (scalar * 3).asscalar() == 6
    assert not empty


def test_truth_length_and_iteration():
    array = nd.array([[0], [2]])
    assert len(array) == 2
    assert [bool(row) for row in array] == [False, True]
    with pytest.raises(ValueError, match="neither true nor false"):
        bool(array)
    with pytest.raises(ValueError, match="not a scalar"):
        array.asscalar()


def test_cpu_contexts_are_distinct():
    array = nd.ones(2, mx.cpu(1))
    assert mx.cpu(0) != mx.cpu(1)
    assert (array * 2).context == mx.cpu(1)
    assert array.as_in_context(mx.cpu(1)) is array
    assert array.as_in_context(mx.cpu(0)).context == mx.cpu(0)
    with pytest.raises(mx.MXNetError, match="is not available"):
        nd.ones(2, mx.gpu(mx.context.num_gpus()))


def test_the_default_context_belongs_to_a_scope_and_a_thread():
    seen = []
    with mx.cpu(2):
        thread = threading.Thread(target=lambda: seen.append(nd.ones(1).context))
        thread.start()
        thread.join()
        seen += [nd.ones(1).context, nd.arange(2).context, nd._internal._ones(shape=1).context]
    assert seen == [mx.cpu(0), mx.cpu(2), mx.cpu(2), mx.cpu(2)]
    assert mx.current_context() == mx.cpu(0)


def test_generated_functions_describe_themselves():
    assert str(inspect.signature(nd.clip)) == (
        "(data=None, a_min=None, a_max=None, out=None, name=None)"
    )
    assert "a_min (a number; required)" in nd.clip.__doc__
