"""Graphs that span contexts, and graphs that are watched."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx
from mxnet import MXNetError, nd, sym

SPLIT = """
    with mx.AttrScope(ctx_group="first"):
        hidden = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=4, name="fc1")
        hidden = mx.sym.BatchNorm(hidden, fix_gamma=False, name="norm")
    with mx.AttrScope(ctx_group="second"):
        scores = mx.sym.FullyConnected(mx.sym.tanh(hidden), num_hidden=4, name="fc2") + hidden
    graph = mx.sym.Group([scores, hidden])
    groups = {"first": mx.cpu(0), "second": mx.cpu(1)}
    executor = graph.simple_bind(mx.cpu(0), group2ctx=groups, x=(5, 3))
    for index, array in enumerate(executor.arg_arrays):
        array[:] = np.sin(np.arange(array.size) + index).reshape(array.shape)
    executor.forward(True)
    executor.backward([output * output for output in executor.outputs])
    arrays = executor.outputs + executor.grad_arrays + executor.aux_arrays
    result = [(str(array.context), array.asnumpy()) for array in arrays]
"""


def run(source, **scope):
    scope |= {"mx": mx, "np": np}
    exec(inspect.cleandoc(source), scope)
    return scope


def test_a_model_split_over_two_contexts_matches_mxnet(reference):
    ours, theirs = run(SPLIT)["result"], reference(SPLIT)
    assert [context for context, _ in ours] == [context for context, _ in theirs]
    assert {context for context, _ in ours} == {"cpu(0)", "cpu(1)"}
    for (_, actual), (_, expected) in zip(ours, theirs, strict=True):
        assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)


def test_bound_arrays_must_be_where_their_group_is():
    scope = run(SPLIT)
    executor, groups = scope["executor"], scope["groups"]
    assert executor.reshape(x=(2, 3)).forward()[0].context == mx.cpu(1)
    args = {name: array.as_in_context(mx.cpu(0)) for name, array in executor.arg_dict.items()}
    with pytest.raises(MXNetError, match=r"fc2_weight is on cpu\(0\)"):
        scope["graph"].bind(mx.cpu(0), args, aux_states=executor.aux_arrays, group2ctx=groups)


WATCHED = """
    graph = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=2, name="fc")
    graph = mx.sym.BatchNorm(graph, name="norm")
    executor = graph.simple_bind(mx.cpu(), x=(2, 3))
    result = [], []
    executor.set_monitor_callback(lambda name, array: result[0].append(name), monitor_all)
    executor.forward(True)[0].wait_to_read()
    cached = mx.nd.CachedOp(graph)
    cached._register_op_hook(lambda name, op, array: result[1].append((name, op)), monitor_all)
    cached(*executor.arg_arrays, *executor.aux_arrays).wait_to_read()
"""


@pytest.mark.parametrize("monitor_all", [False, True])
def test_a_monitor_sees_the_names_that_it_does_in_mxnet(reference, monitor_all):
    ours = run(WATCHED, monitor_all=monitor_all)["result"]
    theirs = reference(WATCHED, monitor_all=monitor_all)
    assert [set(names) for names in ours] == [set(names) for names in theirs]


def test_a_monitor_sees_plain_values_and_changes_no_result():
    convolved = sym.Convolution(sym.var("x"), kernel=(3, 3), num_filter=4, name="conv")
    graph = sym.relu(convolved + sym.zeros((0, 4, 3, 3)))
    executor = graph.simple_bind(mx.cpu(), x=(2, 3, 5, 5))
    for array in executor.arg_arrays:
        array[:] = nd.random.normal(shape=array.shape)

    def results():
        executor.forward(True)
        executor.backward()
        return [array.asnumpy() for array in executor.outputs + executor.grad_arrays]

    expected, seen = results(), {}
    executor.set_monitor_callback(seen.__setitem__)
    for actual, plain in zip(results(), expected, strict=True):
        assert_allclose(actual, plain, rtol=1e-4, atol=1e-5)
    direct = convolved.eval(**executor.arg_dict)[0]
    assert_allclose(seen[b"conv_output"].asnumpy(), direct.asnumpy(), rtol=1e-4, atol=1e-5)
