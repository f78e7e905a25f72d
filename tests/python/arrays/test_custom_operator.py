"""Operators written in Python."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import MXNetError, autograd, nd, sym


def register_scale():
    """A weight whose shape is inferred, two outputs, a state, and a value kept for backward."""

    class Scale(mx.operator.CustomOp):
        def __init__(self, power):
            self.power = power

        def forward(self, is_train, req, in_data, out_data, aux):
            self.raised = in_data[0].asnumpy() ** self.power
            self.assign(out_data[0], req[0], mx.nd.array(self.raised) * in_data[1])
            self.assign(out_data[1], req[1], in_data[0].sum())
            aux[0][:] += int(is_train)

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            slope = self.power * in_data[0] ** (self.power - 1) * in_data[1]
            self.assign(in_grad[0], req[0], out_grad[0] * slope + out_grad[1])
            self.assign(in_grad[1], req[1], (out_grad[0] * mx.nd.array(self.raised)).sum(axis=0))

    @mx.operator.register("scale")
    class ScaleProp(mx.operator.CustomOpProp):
        def __init__(self, power):
            super().__init__()
            self.power = int(power)

        def list_arguments(self):
            return ["data", "weight"]

        def list_outputs(self):
            return ["scaled", "total"]

        def list_auxiliary_states(self):
            return ["calls"]

        def infer_shape(self, in_shape):
            return [in_shape[0], [in_shape[0][1]]], [in_shape[0], [1]], [[1]]

        def create_operator(self, ctx, in_shapes, in_dtypes):
            return Scale(self.power)


register_scale()


def test_a_bound_graph_behaves_as_in_mxnet(reference):
    source = """
        hidden = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=3, name="fc")
        custom = mx.sym.Custom(data=hidden, op_type="scale", power=3, name="op")
        graph = mx.sym.Group([mx.sym.tanh(custom[0], name="t"), custom[1]])
        graph = mx.sym.load_json(graph.tojson())
        executor = graph.simple_bind(mx.cpu(), "add", x=(2, 4))
        for index, array in enumerate(executor.arg_arrays):
            array[:] = np.sin(np.arange(array.size) + index).reshape(array.shape) / 2
        for is_train in (True, False, True):
            executor.forward(is_train)[0].wait_to_read()  # Or MXNet sees the next is_train.
            if is_train:
                executor.backward([output * 2 for output in executor.outputs])
        arrays = executor.outputs + executor.grad_arrays + executor.aux_arrays
        result = graph.tojson(), graph.list_outputs(), [array.asnumpy() for array in arrays]
    """
    scope = {"mx": mx, "np": np}
    exec(source := inspect.cleandoc(source), scope)
    expected = reference(inspect.getsource(register_scale) + "register_scale()\n" + source)
    assert scope["result"][:2] == expected[:2]
    for ours, theirs in zip(scope["result"][2], expected[2], strict=True):
        assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6)


def scale_graph():
    return nd.CachedOp(sym.Custom(sym.var("x") * 1, op_type="scale", power=2))


@pytest.mark.parametrize("hybridized", [False, True])
def test_calls_that_are_recorded_together_keep_their_own_state(hybridized):
    call = scale_graph() if hybridized else lambda *a: nd.Custom(*a, op_type="scale", power=2)
    weight, calls = nd.ones(1), nd.zeros(1)
    weight.attach_grad()
    with autograd.record():
        total = call(nd.array([[2]]), weight, calls)[0] + call(nd.array([[3]]), weight, calls)[0]
    total.backward()
    assert (weight.grad.asscalar(), calls.asscalar()) == (13, 2)


def test_threads_may_share_a_graph():
    graph = scale_graph()

    def differentiate(value):
        weight = nd.ones(50_000)
        weight.attach_grad()
        with autograd.record():
            scaled, _ = graph(nd.full((2, 50_000), value), weight, nd.zeros(1))
        scaled.backward()
        return weight.grad.max().asscalar()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(differentiate, range(40))) == [2 * n * n for n in range(40)]


def define(name, forward=None, **methods):
    op = type("Op", (mx.operator.CustomOp,), {"forward": forward} if forward else {})
    methods = {"create_operator": lambda *_: op(), **methods}
    mx.operator.register(name)(type("Prop", (mx.operator.CustomOpProp,), methods))


def test_each_executor_keeps_one_operator_from_call_to_call():
    def forward(self, out_data, **_):
        self.count = getattr(self, "count", 0) + 1
        out_data[0][:] = self.count

    define("counter", forward)
    graph = sym.Custom(op_type="counter", name="c")
    first, second = (graph.simple_bind(mx.cpu(), c_data=(1,)) for _ in range(2))
    order = [first, first, second, first]
    assert [executor.forward(True)[0].asscalar() for executor in order] == [1, 2, 1, 3]


def test_custom_operators_nest_and_wait():
    def forward(self, in_data, out_data, **_):
        depth = in_data[0][0].asscalar()
        out_data[0][:] = nd.Custom(in_data[0] - 1, op_type="countdown") + 2 if depth else 0

    define("countdown", forward)
    assert nd.Custom(nd.full(200_000, 40), op_type="countdown").min().asscalar() == 80


def test_faults_name_the_operator_and_leave_the_rest_working():
    define("divides", lambda self, **_: 1 / 0)
    define("miscounts", infer_shape=lambda self, shapes: (shapes, [], []))
    x, weight, calls = nd.ones((2, 3)), nd.ones(3), nd.zeros(1)
    for call, message in [
        (lambda: nd.Custom(x, op_type="absent"), "no operator is registered as 'absent'"),
        (lambda: nd.Custom(x, op_type="divides"), "forward of .* divides: ZeroDivisionError"),
        (lambda: nd.Custom(x, op_type="miscounts"), "infer_shape of .* miscounts"),
        (lambda: nd.Custom(x, op_type="scale", power=2), "got 1 inputs; expected 3"),
        (lambda: nd.Custom(x, x, calls, op_type="scale", power=2), r"weight has shape \(2, 3\)"),
        (lambda: nd.Custom(x, weight, calls, op_type="scale"), "__init__ of .* scale.*power"),
    ]:
        with pytest.raises(MXNetError, match=message):
            call()
    x.attach_grad()
    with autograd.record():
        scaled, _ = nd.Custom(x, weight, calls, op_type="scale", power=2)
        with pytest.raises(MXNetError, match="only a first order"):
            autograd.grad(scaled, x, create_graph=True)


@pytest.mark.parametrize("base", [mx.operator.NumpyOp, mx.operator.NDArrayOp])
def test_the_older_interfaces(base):
    class Square(base):
        def forward(self, in_data, out_data):
            out_data[0][:] = in_data[0] ** 2

        def backward(self, out_grad, in_data, out_data, in_grad):
            in_grad[0][:] = 2 * in_data[0] * out_grad[0]

    with pytest.warns(UserWarning, match="prefer CustomOp"):
        graph = Square()(data=sym.var("x"), name="square")
    executor = graph.simple_bind(mx.cpu(), x=(2,))
    assert_array_equal(executor.forward(True, x=nd.array([2, 3]))[0].asnumpy(), [4, 9])
    executor.backward(nd.array([1, 10]))
    assert_array_equal(executor.grad_arrays[0].asnumpy(), [4, 60])


def test_built_in_operators_can_be_listed():
    assert {"Convolution", "flatten"} <= set(mx.operator.get_all_registered_operators())
    assert mx.operator.get_operator_arguments("clip")[:2] == (3, ["data", "a_min", "a_max"])
