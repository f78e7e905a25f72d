"""foreach, while_loop, cond and boolean_mask, on arrays and in graphs."""

import gc
import inspect
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from child import output_of
from mxnet import MXNetError, autograd, gluon, nd, sym

# Each takes x of shape (4, 3), s and w of shape (3,), and returns a list. They also run in MXNet.


def recurrence(F, x, s, w):
    scale = w * 2

    def step(rows, states):
        new = F.tanh(rows[0] * scale + states[0]) + rows[1] * w
        return [new, rows[1]], [new, states[1] * w]

    outputs, states = F.contrib.foreach(step, [x, x + 1], [s, s * 3])
    return [*outputs, *states]


def nested(F, x, s, w):
    def outer(row, state):
        def inner(other, total):
            return [], total * F.sin(other * row) + w

        return [], F.contrib.foreach(inner, x + 1, state)[1]

    return [F.contrib.foreach(outer, x, s)[1]]


def counted_loop(F, x, s, w):
    outputs, variables = F.contrib.while_loop(
        lambda i, a: i < 3,
        lambda i, a: (a * w, [i + 1, F.cos(a) + F.sum(x, axis=0)]),
        [F.BlockGrad(F.sum(s) * 0), s],
        max_iterations=5,
    )
    return [F.slice_axis(outputs, axis=0, begin=0, end=3), variables[1]]


def branches(F, x, s, w):
    total = F.sum(x, axis=0)
    return [
        F.contrib.cond(F.sum(F.square(x)) > limit, lambda: total * s, lambda: F.exp(w) * s)
        for limit in (0, 1000)
    ]


def masked(F, x, s, w):
    rows = F.contrib.boolean_mask(F.broadcast_mul(x, F.expand_dims(s, 0)), F.sum(x, axis=1) > 0)
    return [F.dot(rows, w)]


PROGRAMS = [recurrence, nested, counted_loop, branches, masked]
VALUES = dict(
    zip("xsw", map(np.random.default_rng(3).standard_normal, [(4, 3), 3, 3]), strict=True)
)

RUN = """
    arrays = {name: mx.nd.array(value) for name, value in values.items()}
    for array in arrays.values():
        array.attach_grad()
    with mx.autograd.record():
        if graph is None:
            outputs = program(mx.nd, **arrays)
        else:
            graph = mx.sym.load_json(graph)
            outputs = mx.nd.CachedOp(graph)(*[arrays[name] for name in graph.list_inputs()])
            outputs = outputs if isinstance(outputs, list) else [outputs]
        loss = sum((output * output).sum() for output in outputs)
        if second_order:
            loss = mx.autograd.grad(loss, arrays["s"], create_graph=True)[0].square().sum()
    loss.backward()
    result = [array.asnumpy() for array in [*outputs, *(a.grad for a in arrays.values())]]
"""


def run(program, graph=None, second_order=False):
    scope = {"mx": mx, "values": VALUES, **locals()}
    exec(inspect.cleandoc(RUN), scope)
    return scope["result"]


def to_json(program):
    return sym.Group(program(sym, *map(sym.var, "xsw"))).tojson()


def assert_all_close(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert ours.shape == theirs.shape
        assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("second_order", [False, True])
@pytest.mark.parametrize("program", PROGRAMS)
def test_a_graph_gives_what_arrays_do(program, second_order):
    expected = run(program, None, second_order)
    assert_all_close(run(None, to_json(program), second_order), expected)


@pytest.mark.parametrize("program", PROGRAMS)
def test_mxnet_runs_our_graph_and_we_run_its(reference, program):
    source = inspect.getsource(program) + f"program = {program.__name__}\n"
    options = {"values": VALUES, "second_order": False}
    expected = reference(source + inspect.cleandoc(RUN), graph=None, **options)
    theirs = reference(
        source + "result = mx.sym.Group(program(mx.sym, *map(mx.sym.var, 'xsw'))).tojson()"
    )
    assert_all_close(run(None, theirs), expected)
    assert json.loads(sym.load_json(theirs).tojson()) == json.loads(theirs)
    # Forward only: its own gradients through subgraphs fail for some of these.
    source = """
        graph = mx.sym.load_json(graph)
        outputs = mx.nd.CachedOp(graph)(*[mx.nd.array(values[n]) for n in graph.list_inputs()])
        result = [o.asnumpy() for o in (outputs if isinstance(outputs, list) else [outputs])]
    """
    outputs = reference(source, graph=to_json(program), values=VALUES)
    assert_all_close(outputs, expected[: len(outputs)])


class Scan(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.dense = gluon.nn.Dense(5, activation="tanh")
        self.norm = gluon.nn.BatchNorm()

    def hybrid_forward(self, F, data, state):
        def step(row, state):
            state = self.norm(self.dense(F.concat(row, state)))
            return state, state

        return F.contrib.foreach(step, data, state)[0]


def test_layers_in_a_body_find_their_shapes_and_update_their_statistics():
    data, state = nd.random.normal(shape=(6, 4, 3)), nd.zeros((4, 5))
    results = []
    for hybridized in (False, True):
        mx.random.seed(0)
        net = Scan()
        net.initialize()
        net.hybridize(hybridized)
        with autograd.record():
            loss = net(data, state).exp()
        loss.backward()
        arrays = loss, net.dense.weight.grad(), net.norm.running_mean.data()
        results.append([array.asnumpy() for array in arrays])
    assert_all_close(*results)


def test_a_state_of_open_shape_follows_from_the_body():
    outputs, _ = sym.contrib.foreach(
        lambda row, total: (row + total, row + total), sym.var("x"), sym.zeros((0, 2))
    )
    assert outputs.infer_shape(x=(5, 3, 2))[1] == [(5, 3, 2)]
    for rows in (3, 4):
        assert_array_equal(
            outputs.eval(x=nd.ones((5, rows, 2)))[0][:, -1, 0].asnumpy(), range(1, 6)
        )


def test_a_branch_that_did_not_run_gives_zero_gradients():
    flag, a, b = map(sym.var, ["flag", "a", "b"])
    executor = sym.contrib.cond(flag, lambda: a * 2, lambda: b * 3).simple_bind(
        mx.cpu(), flag=(1,), a=(1,), b=(1,)
    )
    for value, expected in ((1, [0, 2, 0]), (0, [0, 0, 3])):
        executor.forward(True, flag=nd.array([value]))
        executor.backward()
        assert [grad.asscalar() for grad in executor.grad_arrays] == expected


def test_loops_without_steps_and_their_padding():
    def count(F, start):
        return F.contrib.while_loop(lambda i: i < 3, lambda i: (i, i + 1), start, max_iterations=4)

    graph = sym.Group(count(sym, sym.var("start")))
    for start, steps, last in ((1, [1, 2, 0, 0], 3), (7, [0, 0, 0, 0], 7)):
        outputs = graph.eval(start=nd.array([start]))
        assert [output.asnumpy().ravel().tolist() for output in outputs] == [steps, [last]]
    assert_array_equal(count(nd, nd.array([1]))[0].asnumpy(), [[1], [2], [0], [0]])
    assert count(nd, nd.array([7]))[0] == []
    graph = sym.Group(sym.contrib.foreach(lambda x, s: (x, s + x), sym.var("x"), sym.var("s")))
    assert [a.shape for a in graph.eval(x=nd.ones((0, 2)), s=nd.ones(2))] == [(0, 2), (2,)]


def test_an_output_whose_shape_depends_on_the_data():
    graph = sym.contrib.boolean_mask(sym.var("x"), sym.var("mask")) * 2
    executor = graph.simple_bind(mx.cpu(), x=(3, 2))
    for mask in ([1, 0, 2], [0, 0, 0], [0, 1, 0]):
        (output,) = executor.forward(True, mask=nd.array(mask))
        executor.backward()
        assert output.shape == (np.count_nonzero(mask), 2)
        assert_array_equal(executor.grad_dict["x"][:, 0].asnumpy(), 2 * np.sign(mask))
    with pytest.raises(MXNetError, match=r"boolean_mask.*\(2,\); expected \(3,\)"):
        nd.contrib.boolean_mask(nd.ones((3, 2)), nd.ones(2))


def test_ctrl_c_ends_a_long_loop():
    source = """
        import signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        x = mx.sym.var("x")
        _, last = mx.sym.contrib.while_loop(lambda x: x > 0, lambda x: ([], x * 1), x, 10**15)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            last.eval(x=mx.nd.ones(1))
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert output_of(source) == "interrupted"


X, S = sym.var("x"), sym.var("s")


@pytest.mark.parametrize(
    "build, message",
    [
        (lambda: sym.contrib.foreach(lambda x, s: (s, s), X, S), "does not use data 0"),
        (lambda: sym.contrib.foreach(lambda x, s: (x, [s, s]), X, [S]), "2 states; expected 1"),
        (lambda: sym.contrib.foreach(lambda x, s: x + s, X, S), "outputs and its new states"),
        (lambda: sym.contrib.foreach(lambda x, s: (x, s), X, 0), "must be a Symbol"),
        (lambda: sym.contrib.while_loop(lambda x: x, lambda x: (x, x), X), "max_iterations"),
        (lambda: sym.contrib.cond(X, lambda: [X, X], lambda: S), "2 and 1 symbols"),
        (lambda: nd.contrib.foreach(None, [nd.ones(2), nd.ones(3)], []), r"lengths \[2, 3\]"),
        (lambda: sym.contrib.cond(X, lambda: X, lambda: X).eval(x=nd.ones(2)), "one element"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises((ValueError, TypeError, MXNetError), match=message):
        build()


@pytest.mark.parametrize("program", [recurrence, counted_loop, branches])
def test_wiring_that_does_not_fit_is_refused_on_load(program):
    text = to_json(program)
    index = next(i for i, node in enumerate(json.loads(text)["nodes"]) if "subgraphs" in node)
    for key, value in json.loads(text)["nodes"][index]["attrs"].items():
        for wrong in ("[99]", "[-1]", "[]") if "[" in value else ("-1", str(2**40)):
            graph = json.loads(text)
            graph["nodes"][index]["attrs"][key] = wrong
            if (key, wrong) != ("max_iterations", str(2**40)):
                with pytest.raises(MXNetError, match=f"node {index}"):
                    sym.load_json(json.dumps(graph))


def test_tests_for_special_values():
    values = np.array([1, np.nan, np.inf, -np.inf], np.float32)
    for name in ("isnan", "isinf", "isfinite"):
        for dtype in ("float32", "float16"):
            result = getattr(nd.contrib, name)(nd.array(values, dtype=dtype)).asnumpy()
            assert_array_equal(result, getattr(np, name)(values).astype(dtype), strict=True)
        result = getattr(nd.contrib, name)(nd.array([1, -5], dtype="int32")).asnumpy()
        assert_array_equal(result, getattr(np, name)([1, -5]))


def test_zipfian_classes_come_as_often_as_expected():
    classes = nd.arange(5)
    from_graph = sym.Group(sym.contrib.rand_zipfian(X, 50_000, 5)).eval(x=classes)
    for sampled, expected, of_sampled in (nd.contrib.rand_zipfian(classes, 50_000, 5), from_graph):
        assert_allclose(np.bincount(sampled.asnumpy()), expected.asnumpy(), rtol=0.04)
        assert_allclose(of_sampled.asnumpy(), expected.asnumpy()[sampled.asnumpy()])


def test_a_loop_on_arrays_frees_its_steps_without_the_garbage_collector():
    def bytes_in_use():
        nd.waitall()
        return mx._core.pool_usage()[0]

    data, state = nd.ones((8, 1 << 16)), nd.zeros(1 << 16)
    gc.collect()
    gc.disable()
    try:
        before = bytes_in_use()
        nd.contrib.foreach(lambda row, total: (row * 2, total + row), data, state)
        nd.contrib.while_loop(lambda x: True, lambda x: (x * 2, x + 1), state, max_iterations=8)
        assert bytes_in_use() - before < state.size * 4
    finally:
        gc.enable()
