"""Properties of the operators that move elements, beyond single rows of the operator table."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mxnet as mx
from mxnet import nd

# Sizes on both sides of the edges of a transpose's blocks and tiles.
shapes = st.lists(st.sampled_from([1, 2, 3, 4, 5, 31, 33, 70]), min_size=1, max_size=4).filter(
    lambda sizes: np.prod(sizes) < 200_000
)
dtypes = st.sampled_from(["uint8", "float16", "int32", "int64"])


def numbered(shape, dtype):
    values = np.random.default_rng(0).integers(0, 250, shape).astype(dtype)
    return values, nd.array(values, dtype=dtype)


@given(shapes, dtypes, st.data())
def test_any_transpose(shape, dtype, data):
    values, array = numbered(shape, dtype)
    axes = data.draw(st.permutations(range(len(shape))))
    np.testing.assert_array_equal(nd.transpose(array, axes).asnumpy(), values.transpose(axes))


@given(shapes, dtypes, st.data())
def test_any_slice(shape, dtype, data):
    values, array = numbered(shape, dtype)
    key = tuple(data.draw(st.slices(size)) for size in shape)
    begin, end, step = zip(*((s.start, s.stop, s.step) for s in key), strict=True)
    part = nd.slice(array, begin, end, step)
    np.testing.assert_array_equal(part.asnumpy(), values[key])
    nd._internal._slice_assign(array, part + 1, begin, end, step, out=array)
    values[key] += 1
    np.testing.assert_array_equal(array.asnumpy(), values)


def test_assigning_an_array_to_its_own_reverse():
    x = nd.arange(100)
    nd._internal._slice_assign(x, x, (None,), (None,), (-1,), out=x)
    np.testing.assert_array_equal(x.asnumpy(), np.arange(100)[::-1])


def test_a_bad_coordinate_leaves_the_array_as_it_was():
    x = nd.zeros(3)
    with pytest.raises(mx.MXNetError, match="index 3 is out of range"):
        nd._internal._scatter_set_nd(x, nd.ones(2), nd.array([[0, 3]]), shape=3, out=x).asnumpy()
    assert x.asnumpy().tolist() == [0, 0, 0]


def test_a_sparse_gradient_is_refused():
    table = nd.ones((3, 2))
    table.attach_grad()
    with mx.autograd.record():
        vectors = nd.Embedding(nd.zeros(1), table, 3, 2, sparse_grad=True)
    with pytest.raises(mx.MXNetError, match="sparse_grad"):
        vectors.backward()


@pytest.mark.parametrize(
    "expression",
    [
        "sym.zeros((0, 3)) + known",
        "sym.arange(1, infer_range=True) + sym.sum(known, axis=0)",
        "sym.transpose(x) + known",
        "sym.expand_dims(x, 0) + sym.reshape(known, (1, 6))",
        "sym.reshape(sym.var('x', shape=(0, 2)), (-1, 3)) + known",
        "sym.concat(x, sym.ones((2, 1))) + known",
        "sym.stack(x, x) + known",
        "sym.split(x, 2, axis=0)[1] + known",
        "sym.Dropout(x) + known",
    ],
)
def test_shapes_are_inferred_backwards(expression, reference):
    source = f"""
sym = mx.sym
x, known = sym.var("x"), sym.var("known", shape=(2, 3))
result = ({expression}).infer_shape()
"""
    ours = {"mx": mx}
    exec(source, ours)
    assert ours["result"][0] is not None
    assert ours["result"] == reference(source)


def test_output_names_are_those_of_the_reference(reference):
    source = """
sym, x = mx.sym, mx.sym.var("x")
symbols = [sym.topk(x, ret_typ=kind, name="y") for kind in ("value", "indices", "mask", "both")]
symbols += [function(x, name="y") for function in (sym.sort, sym.argsort, sym.Dropout, sym.pick)]
symbols += [sym.split(x, count, name="y") for count in (1, 2)]
result = [(y.list_arguments(), y.list_outputs()) for y in symbols]
"""
    ours = {"mx": mx}
    exec(source, ours)
    assert ours["result"] == reference(source)
