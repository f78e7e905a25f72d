"""Inferring shapes and dtypes across a graph."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import sym

a, b, c = sym.var("a"), sym.var("b"), sym.var("c")
dense = sym.FullyConnected(a, num_hidden=3, name="fc")


def test_shapes_reach_weights_outputs_and_states():
    net = sym.BatchNorm(dense)
    expected = ([(2, 4), (3, 4), (3,), (3,), (3,)], [(2, 3)], [(3,), (3,)])
    assert net.infer_shape(a=(2, 4)) == expected
    assert net.infer_shape((2, 4), None, (3,)) == expected


def test_positions_skip_auxiliary_states():
    net = sym.Group([sym.BatchNorm(a), b])
    assert net.infer_shape((2, 4), None, None, (7,))[1] == [(2, 4), (7,)]


def test_shapes_flow_backwards_and_merge():
    net = sym.Group([sym.relu(a) + b, b + sym.relu(c)])
    assert net.infer_shape(a=(2, 0), c=(0, 5))[0] == [(2, 5)] * 3
    assert (sym.zeros((0, 2)) + a).infer_shape(a=(3, 2))[1] == [(3, 2)]


def test_shapes_cross_a_graph_that_turns_back_at_every_node():
    links = [sym.var(f"v{i}") for i in range(2000)]
    net = sym.Group([sym.relu(links[i]) + links[i + 1] for i in range(len(links) - 1)])
    assert net.infer_shape(v1999=(4,))[0] == [(4,)] * len(links)


def test_partial_shapes():
    assert dense.infer_shape_partial(a=(0, 4)) == ([(0, 4), (3, 4), (3,)], [(0, 3)], [])
    assert (a + b).infer_shape_partial() == ([(), ()], [()], [])
    with pytest.warns(UserWarning, match="cannot infer the shape of a;"):
        assert dense.infer_shape(a=(0, 4)) == (None, None, None)


def test_hints_fill_in_what_the_caller_leaves_open():
    hinted = sym.var("v", shape=(0, 2), dtype="int32")
    assert hinted.infer_shape(v=(5, 0))[1] == [(5, 2)]
    assert hinted.infer_shape(v=(3, 4))[1] == [(3, 4)]
    assert hinted.infer_type()[1] == [np.int32]
    assert hinted.infer_type(v="float16")[1] == [np.float16]


def test_types_flow_both_ways_and_stop_at_a_cast():
    net = sym.cast(a, "float16") + b
    assert net.infer_type(np.float64) == ([np.float64, np.float16], [np.float16], [])
    assert net.infer_type_partial() == ([None, np.float16], [np.float16], [])
    with pytest.warns(UserWarning, match="cannot infer the dtype of a;"):
        assert net.infer_type() == (None, None, None)


@pytest.mark.parametrize(
    "source",
    [
        "infer_shape(data=(2, 3, 9, 9))",
        "infer_shape_partial(data=(0, 3, 9, 9), softmax_label=(0,))",
        "infer_type(data='float16')",
        "infer_type(data='float64')",
    ],
)
def test_agrees_with_mxnet_on_every_node_of_a_convnet(reference, source):
    net = sym.Convolution(sym.var("data"), kernel=(3, 3), num_filter=4, pad=(1, 1))
    net = sym.Pooling(sym.relu(sym.BatchNorm(net)), kernel=(2, 2), stride=(2, 2))
    net = sym.SoftmaxOutput(
        sym.FullyConnected(sym.concat(net, net * 2), num_hidden=5), name="softmax"
    )
    expected = reference(
        f"result = mx.sym.load_json(text).get_internals().{source}", text=net.tojson()
    )
    assert eval(f"net.get_internals().{source}") == expected


@pytest.mark.parametrize(
    ("infer", "error", "message"),
    [
        (
            lambda: dense.infer_shape(a=(2, 4), fc_weight=(1, 1)),
            mx.MXNetError,
            r"operator fc: FullyConnected: .*weight.*\(1, 1\); expected \(3, ",
        ),
        (
            lambda: sym.elemwise_add(a, b, name="sum").infer_type(a="int32", b="float32"),
            mx.MXNetError,
            "operator sum: .*float32.*int32",
        ),
        (
            lambda: sym.FullyConnected(a, b, b, num_hidden=3).infer_shape(a=(2, 4)),
            mx.MXNetError,
            r"\(3,\).*\(3, 4\)",
        ),
        (lambda: dense.infer_shape(z=(1,)), mx.MXNetError, "no input 'z'"),
        (lambda: dense.infer_shape(a=(2, -3)), mx.MXNetError, "shape of a .* out of range"),
        (lambda: dense.infer_shape(a=3), TypeError, "shape of a is 3"),
        (lambda: dense.infer_shape((1, 2), a=(1, 2)), ValueError, "not both"),
        (lambda: a.infer_shape((1,), (1,)), mx.MXNetError, "got 2 values"),
        (lambda: sym.var("v", shape="big").infer_shape(), mx.MXNetError, "v: its __shape__"),
        (lambda: sym.var("v", __dtype__=99).infer_type(), mx.MXNetError, "v: its __dtype__"),
    ],
)
def test_conflicts_are_named(infer, error, message):
    with pytest.raises(error, match=message):
        infer()


def test_a_triangle_of_too_many_rows_is_refused():
    with pytest.raises(mx.MXNetError, match=r"the size 9223372036854775807 \+ 1 is too large"):
        sym._internal._npi_tril(a, k=1).infer_shape(a=(2**63 - 1, 1))


def test_resizing_the_largest_size_does_not_overflow():
    shape = (1, 1, 1, 2**63 - 1)
    assert sym.contrib.BilinearResize2D(a, mode="to_odd_down").infer_shape(a=shape)[1] == [shape]
    with pytest.raises(mx.MXNetError, match="too large"):
        sym.contrib.BilinearResize2D(a, mode="to_even_up").infer_shape(a=shape)
