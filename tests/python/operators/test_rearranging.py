"""Properties of the operators that move elements, beyond single rows of the operator table."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mxnet as mx
from mxnet import nd, sym
from reference import here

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


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (lambda x: sym.zeros((0, 3)) + x, (2, 3)),
        (lambda x: sym.stack(x, sym.arange(1, infer_range=True)), (3,)),
        (sym.transpose, (3, 2)),
        (lambda x: sym.reshape(sym.expand_dims(x + sym.zeros((0, 2)), 0), (-1, 3)), (3, 2)),
        (lambda x: sym.concat(x, sym.ones((2, 1))), (2, 2)),
        (lambda x: sym.split(x, 2, axis=0)[1], (4, 3)),
        (lambda x: sym.Embedding(x, sym.ones((5, 3)), 5, 3), (2,)),
        (sym.Dropout, (2, 3)),
    ],
)
def test_shapes_are_inferred_backwards(build, shape):
    total = build(sym.var("x")) + sym.var("known", shape=(2, 3))
    assert total.infer_shape() == ([shape, (2, 3)], [(2, 3)], [])


def after_a_convolution(function, is_planned):
    """The output and a gradient. In a plan, `function` is given channels-last values."""

    def network(F, x, weight):
        options = {"kernel": (1, 1), "num_filter": 8, "no_bias": True}
        return function(F, F.Convolution(x, weight, **options))

    rng = np.random.default_rng(0)
    x, weight = (nd.array(rng.integers(1, 4, shape)) for shape in [(2, 4, 5, 6), (8, 4, 1, 1)])
    weight.attach_grad()
    with mx.autograd.record():
        if is_planned:
            y = nd.CachedOp(network(sym, sym.var("x"), sym.var("weight")))(x, weight)
        else:
            y = network(nd, x, weight)
    y.backward(nd.array(rng.integers(1, 4, y.shape)))
    return y.asnumpy(), weight.grad.asnumpy()


@pytest.mark.parametrize(
    "function",
    [
        *(lambda F, y, dim=dim: F.concat(y, y * 2, dim=dim) for dim in (0, 1, 2, -1)),
        lambda F, y: F.concat(F.ones((2, 3, 5, 6)), y),
        lambda F, y: F.pad(y, "reflect", (0, 0, 0, 1, 1, 2, 3, 0)),
    ],
)
def test_channels_last_gives_the_same(function):
    np.testing.assert_equal(
        after_a_convolution(function, True), after_a_convolution(function, False)
    )


@pytest.mark.parametrize("axes", [(), (2, 3)])
def test_dropout_of_channels_last_values(axes):
    dropped, grad = after_a_convolution(lambda F, y: F.Dropout(y, axes=axes), True)
    is_kept = dropped != 0
    assert 0 < is_kept.mean() < 1
    np.testing.assert_array_equal(is_kept.all(axes), is_kept.any(axes))
    expected = after_a_convolution(lambda F, y: y * nd.array(2 * is_kept), False)
    np.testing.assert_equal((dropped, grad), expected)


def test_output_names_are_those_of_the_reference(reference):
    source = """
sym, x = mx.sym, mx.sym.var("x")
symbols = [sym.topk(x, ret_typ=kind, name="y") for kind in ("value", "indices", "mask", "both")]
symbols += [function(x, name="y") for function in (sym.sort, sym.argsort, sym.Dropout, sym.pick)]
symbols += [sym.split(x, count, name="y") for count in (1, 2)]
result = [(y.list_arguments(), y.list_outputs()) for y in symbols]
"""
    assert here(source) == reference(source)
