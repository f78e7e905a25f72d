import itertools

import numpy
import pytest

import mxnet as mx
from mxnet import np
from numpy_interface.evaluating import graph_of, observe, on_graph
from numpy_interface.rows import Row, tests_of
from operators_run import operators_run

INTEGERS = numpy.array([[3, 0, 2, 7], [4, 1, 9, 2]], "int32")
BEYOND = {"reference": False}  # NumPy has an answer, and MXNet has none or a wrong one.


def positions(*values):
    return numpy.array(values, "int64")


ROWS = [
    Row("np.reshape(a, (3, -1)), np.ravel(a), np.copy(a)", (2, 3)),
    Row("np.reshape(a, ()), np.squeeze(a), np.squeeze(a, 1), np.expand_dims(a, -1)", (1, 1)),
    Row("np.reshape(a, (3, 0)), np.transpose(a), np.flip(a)", (0, 2), grad=False),
    Row(
        "np.reshape(a, (3, 2), 'F'), np.ravel(a, 'F'), np.expand_dims(a, (3, 0))", (2, 3), **BEYOND
    ),
    Row("np.resize(a, (2, 4)), np.resize(a, 2)", (3,), reference="values"),
    Row("np.resize(a, (2, 1))", (0,), hybrid=False, grad=False, **BEYOND),
    Row("np.transpose(a), np.transpose(a, (1, 2, 0)), np.swapaxes(a, 0, -1)", (2, 3, 4)),
    Row("np.moveaxis(a, 0, -1), np.moveaxis(a, (0, 1), (2, 0))", (2, 3, 4)),
    Row("np.transpose(a), np.flip(a), np.roll(a, 1), np.tile(a, 2), np.repeat(a, 2)", (), **BEYOND),
    *(Row(f"np.atleast_{rank}d(a, b, c)", (), (2,), (2, 3), grad=False) for rank in (1, 2, 3)),
    Row("np.atleast_3d(a)", (2,), reference="values"),
    Row("np.broadcast_to(a, (2, 3, 4)), np.broadcast_to(a, (3, 1))", (3, 1)),
    Row("np.broadcast_to(a, (2, -2, 2))", (3, 1), numpy="np.broadcast_to(a, (2, 3, 2))"),
    Row("np.broadcast_to(a, (0, 3))", (3,), **BEYOND),
    Row("np.tile(a, 2), np.tile(a, (2, 1, 2)), np.repeat(a, 2), np.repeat(a, 3, -1)", (2, 3)),
    Row("np.repeat(a, [2, 0, 1], 1), np.repeat(a, 0, 0), np.tile(a, 0)", (2, 3), **BEYOND),
    Row("np.flip(a), np.flip(a, (0, 2)), np.flipud(a), np.fliplr(a)", (2, 3, 2)),
    Row("np.roll(a, 4), np.roll(a, -1, 1), np.roll(a, (1, 5), (0, 1))", (2, 3)),
    Row("np.roll(a, (1, 1), 1), np.roll(a, 1, (1, -1)), np.flip(a, ())", (2, 3), **BEYOND),
    Row(
        "np.rot90(a), np.rot90(a, 2), np.rot90(a, -1, (2, 1)), np.rot90(a, 4)",
        (2, 3, 2),
        reference="values graph",
    ),
    # Joining and splitting.
    Row(
        "np.concatenate([a, b], -1), np.concatenate((a, b), None), np.append(a, b)", (2, 1), (2, 3)
    ),
    Row("np.concatenate([a, b])", (0, 2), (1, 2), grad=[1]),
    Row("np.stack([a, b]), np.stack([a, b], -1)", (2, 3), (2, 3)),
    *(
        Row(f"np.{name}([a, b])", shape, shape, reference="values graph")
        for name in ("vstack", "hstack", "dstack", "column_stack")
        for shape in [(), (2,), (2, 3, 2)]
    ),
    Row("np.row_stack([a, b])", (3,), (2, 3), numpy="np.vstack([a, b])"),
    Row("np.stack([a, b]), np.append(a, [1, 2.5])", INTEGERS, (2, 4), dtype="float32", **BEYOND),
    Row("np.split(a, 2) + np.split(a, [1, 2], -1) + np.array_split(a, 2, 1)", (2, 3)),
    Row("np.vsplit(a, 1) + np.hsplit(a, [1]) + np.dsplit(a, 2)", (2, 3, 2)),
    Row("np.hsplit(a, 2)", (4,)),
    Row("np.split(a, [2, 1]) + np.split(a, [-1, 9]) + np.array_split(a, 5)", (3,), **BEYOND),
    # Picking and adding.
    Row("np.diag(a), np.diag(a, 1), np.diagflat(a, -1), np.tril(a), np.tril(a, -1)", (2, 3)),
    Row("np.diag(a, -1), np.tril(a)", (3,)),
    Row("np.diagonal(a), np.diagonal(a, 1, 0, 2), np.tril(a, 1)", (2, 3, 3)),
    Row("np.tril(a)", [[1, numpy.nan], [2, 3]], grad=False),
    Row("np.take(a, b), np.take(a, b, 1)", (2, 3), positions([2, 0], [2, 1])),
    Row("np.take(a, b, 1, mode='wrap'), np.take(a, b, mode='clip')", (2, 3), positions(-1, 7)),
    Row("np.take(a, b), np.take(a, -2, 1), np.take(a, [1, 0], 0)", (2, 3), positions(-6), **BEYOND),
    Row("np.unravel_index(a, (5, 2))", INTEGERS, hybrid=False, dtype="int32"),
    Row("np.unravel_index(a, (5, 2), 'F')", INTEGERS, hybrid=False, **BEYOND),
    Row(
        "np.delete(a, 1), np.delete(a, -1, 1), np.delete(a, slice(1, None, 2))",
        (2, 3),
        reference="values",
    ),
    Row(
        "np.delete(a, slice(None, None, -2), 1), np.delete(a, slice(0)), np.delete(a, slice(6))",
        (2, 3),
        **BEYOND,
    ),
    Row("np.delete(a, b, 1), np.delete(a, b)", (2, 4), positions(3, 0, 3), reference="values"),
    Row(
        "np.delete(a, [-1, 0]), np.delete(a, []), np.delete(a, [True, False], 0)", (2, 3), **BEYOND
    ),
    Row("np.insert(a, 1, 5), np.insert(a, -1, b, 1)", (2, 3), (2,), reference="values"),
    Row("np.insert(a, slice(0, 3, 2), b, 1)", (2, 3), (2,), reference="values"),
    Row("np.insert(a, c, b, 1)", (2, 3), (2, 4), positions(3, 0, -1, 0), reference="values"),
    Row("np.insert(a, c, b, 1)", (2, 3), (2,), positions(1), reference="values"),
    Row("np.insert(a, c, b, 1)", (2, 3), (2,), numpy.array(1), **BEYOND),
    Row(
        "np.insert(a, [1, 1], 2.5), np.insert(a, 2, [8, 7, 6, 5], 0)",
        INTEGERS,
        dtype="int32",
        **BEYOND,
    ),
    Row("np.pad(a, ((1, 2), (0, 1)))", (2, 3), reference="values graph"),
    Row("np.pad(a, ((1, 2), (0, 1)), constant_values=3)", (2, 3), **BEYOND),
    *(
        Row(f"np.pad(a, ((1, 1), (2, 1)), {mode!r})", (2, 3), reference="values graph")
        for mode in ("edge", "reflect", "symmetric", "maximum", "minimum")
    ),
    *(
        Row(f"np.pad(a, (2, 4), {options})", (2, 3), **BEYOND)
        for options in (
            "'wrap'",
            "'median'",
            "'mean'",
            "'linear_ramp'",
            "'reflect', reflect_type='odd'",
        )
    ),
]
test_against_numpy, test_against_reference = tests_of(ROWS)

PAD_OPTIONS = [
    *({"mode": mode} for mode in ("edge", "reflect", "symmetric", "mean", "median")),
    {"constant_values": ((1, 2), (3, 4))},
    {"mode": "wrap"},
    {"mode": "linear_ramp", "end_values": (5, -3)},
    {"mode": "maximum", "stat_length": 2},
    {"mode": "median", "stat_length": ((1, 2), (3, 9))},
    {"mode": "symmetric", "reflect_type": "odd"},
]


@pytest.mark.parametrize("options", PAD_OPTIONS, ids=str)
def test_borders_of_integers_and_bools(options):
    samples = [INTEGERS, INTEGERS[:1], INTEGERS > 3]
    for values, width in itertools.product(samples, [0, 4, ((1,), (2,)), (0, 8)]):
        result = np.pad(np.array(values), width, **options)
        assert result.dtype == values.dtype
        numpy.testing.assert_array_equal(result.asnumpy(), numpy.pad(values, width, **options))


@pytest.mark.parametrize(
    "source",
    [
        "np.reshape(x, (2, 2))",
        "np.squeeze(x)",
        "np.atleast_1d(x)",
        "np.transpose(x, (0, 1))",
        "np.broadcast_to(x, (2, 2))",
        "np.concatenate([x])",
        "np.split(x, [2, 0])[0]",
        "np.roll(x, 0)",
        "np.pad(x, 0, 'edge')",
        "np.delete(x, slice(0))",
    ],
)
def test_a_result_is_a_copy_even_if_nothing_moved(source):
    x = np.zeros((2, 2))
    eval(source)[:] = 1
    assert not x.asnumpy().any()


def test_out_is_filled_and_returned():
    x, out = np.arange(4), np.zeros((2, 2))
    assert np.stack(np.split(x, 2), axis=1, out=out) is out
    assert out.tolist() == [[0, 2], [1, 3]]
    assert np.flip(out, out=out) is out
    assert out.tolist() == [[3, 1], [2, 0]]
    assert np.reshape(x, (2, 2), out=out) is out
    assert out.tolist() == [[0, 1], [2, 3]]


def test_graphs_that_mxnet_saves_but_cannot_hybridize_or_leaves_to_numpy(reference):
    source = (
        "np.delete(a, 1), np.delete(a, slice(1, None), 1), np.delete(a, b), np.insert(a, 1, 5),"
        "np.insert(a, slice(2), b, 1), np.insert(a, b, b, 1), np.resize(a, (3, 3)),"
        "np.unravel_index(b, (2, 2)), np.empty_like(a) * 0"
    )
    theirs = reference(
        """
        with mx.util.np_shape(), mx.util.np_array():
            names = {name: mx.sym.var(name).as_np_ndarray() for name in "ab"}
            outputs = eval(source, {"np": mx.sym.np, **names})
            result = mx.sym.Group([each.as_nd_ndarray() for each in outputs]).tojson()
        """,
        source=source,
    )
    a, b = INTEGERS, positions(3, 0)
    expected = eval(source, {"np": numpy, "a": a, "b": b})
    for graph in (theirs, graph_of(source, 2)):
        for found, wanted in zip(observe(on_graph(graph), [a, b])[0], expected, strict=True):
            numpy.testing.assert_array_equal(found, wanted)


def test_a_graph_checks_the_positions_that_it_unravels():
    with pytest.raises(mx.MXNetError, match="out of range"):
        observe(on_graph(graph_of("np.unravel_index(a, (2, 2))", 1)), [positions(4)])


def steps_of(source, shape):
    """How often each operator runs in the expression's plan."""
    graph, x = mx.nd.CachedOp(mx.sym.load_json(graph_of(source, 1))), mx.nd.ones(shape)
    with operators_run() as counts:
        graph(x)
    return counts


def test_reshaping_costs_a_plan_nothing():
    moves = "np.squeeze(np.transpose(np.atleast_2d(np.ravel(np.expand_dims(np.exp(a), 0)))))"
    assert steps_of(f"np.reshape(np.concatenate([{moves}, np.ravel(a)]), (3, -1))", (2, 3)) == {
        "exp": 1,
        "Concat": 1,
    }


@pytest.mark.skipif(not mx.runtime.Features().is_enabled("MKLDNN"), reason="no tiled kernels")
def test_a_product_reads_through_reshapes_and_transposes():
    heads = "np.reshape(np.transpose(np.reshape(a, (19, 3, 17)), (1, 0, 2)), (3, 19, 17))"
    source = f"npx.batch_dot({heads}, np.moveaxis({heads}, 1, 2))"
    assert steps_of(source, (19, 51)) == {"fused:product": 1}


def test_joins_infer_sizes_that_are_known_in_part():
    a, b = (mx.sym.var(name).as_np_ndarray() for name in "ab")
    with mx.util.np_shape():
        joined = mx.sym.np.stack([mx.sym.np.concatenate([a, b], 1)] * 2).T
        assert joined.infer_shape_partial(a=(-1, 2), b=(-1, 3))[1] == [(5, -1, 2)]


def test_the_shape_of_arrays_and_lists():
    assert [np.shape(each) for each in (np.ones((2, 0)), [[1], [2]], 3)] == [(2, 0), (2, 1), ()]


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("np.reshape(x, (4, -1))", mx.MXNetError, "cannot reshape"),
        ("np.reshape(x, (-1, -1))", mx.MXNetError, "more than one size"),
        ("np.reshape(np.ones(0), (0, -1))", mx.MXNetError, "cannot infer"),
        ("np.reshape(mx.nd.ones(2), 2)", TypeError, "as_np_ndarray"),
        ("np.squeeze(x, 0)", mx.MXNetError, "must be 1"),
        ("np.moveaxis(x, (0, 0), (0, 1))", mx.MXNetError, "twice"),
        ("np.broadcast_to(x, (3, 3))", mx.MXNetError, "cannot broadcast"),
        ("np.concatenate([])", ValueError, "no arrays"),
        ("np.concatenate([x, x[0]])", mx.MXNetError, r"input 1 has shape \(3,\)"),
        ("np.split(x, 2, 1)", ValueError, "2 equal parts"),
        ("np.dsplit(x, 1)", ValueError, "3 or more axes"),
        ("np.repeat(x, [1, 2], 1)", mx.MXNetError, "2 counts"),
        ("np.take(x, [-7])", mx.MXNetError, "-7"),
        ("np.unravel_index(np.array([6], 'int32'), (2, 3))", ValueError, "6 is out of range"),
        ("np.delete(x, [6])", mx.MXNetError, "index 6"),
        ("np.delete(x, [True], 0)", mx.MXNetError, "the mask"),
        ("np.insert(x, 7, 0)", mx.MXNetError, "index 7"),
        ("np.insert(x, [0, 7], 0)", mx.MXNetError, "7"),
        ("np.pad(x, -1)", mx.MXNetError, "pad_width has -1"),
        ("np.pad(x, ((1, 1),) * 3)", mx.MXNetError, "each of 2 axes"),
        ("np.pad(x, 1, 'edge', stat_length=1)", ValueError, "no keyword 'stat_length'"),
        ("np.pad(np.ones(0), 1, 'edge')", mx.MXNetError, "is empty"),
    ],
)
def test_refusals(source, error, message):
    with pytest.raises(error, match=message):
        eval(source, {"mx": mx, "np": np, "x": np.ones((2, 3))}).asnumpy()
