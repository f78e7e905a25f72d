"""Element-wise kernels, and graphs on a GPU: their passes, their replays and their stages."""

import random
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from gpu.against_cpu import compare
from gpu.devices import GPU, IS_SIMULATED, on_the_gpu_alone, simulator_count
from graph_runs import normal
from mxnet import autograd, gluon, nd, sym
from operators.harness import ALL, Case
from operators_run import operators_run

# Arrays of over 8192 elements get the packed kernels, which the table's rows are too small for.
FLOAT = {"dtypes": ["float32"], "grad": 0}
LARGE = [
    Case("elemwise_add", [(70001,), (70001,)], dtypes=ALL, grad=0, tolerance=0),
    Case("elemwise_add", [(0, 3), (0, 3)], label="empty", **FLOAT),
    Case("broadcast_add", [(21, 33, 13), (33, 1)], label="channels", **FLOAT),
    Case("broadcast_add", [(1, 3), (3001, 1)], label="outer", **FLOAT),
    Case("broadcast_add", [(3, 2, 5, 2, 3, 47), (3, 1, 5, 1, 3, 1)], label="many axes", **FLOAT),
    Case("broadcast_add", [(3, 2, 5, 2, 3, 2), (3, 1, 5, 1, 3, 1)], label="few elements", **FLOAT),
    Case(
        "_rdiv_scalar", [(8195,)], {"scalar": 7}, dtypes=["bfloat16", "int8"], grad=0, tolerance=0
    ),
    Case("Cast", [(8195,)], {"dtype": "float16"}, dtypes=["uint8"], grad=0, tolerance=0),
    Case("add_n", [(1027,)] * 35, dtypes=["float16"], grad=0, tolerance=0),
    Case("_arange", [], {"start": -3, "stop": 900, "step": 0.1, "repeat": 3}, tolerance=0, **FLOAT),
    Case("_linspace", [], {"start": 0.1, "stop": 0.7, "num": 9001}, tolerance=0, **FLOAT),
]


@pytest.mark.parametrize("case", LARGE, ids=lambda case: f"{case.op} {case.label}")
def test_large_elementwise_calls(case):
    assert not compare(case)


@pytest.mark.parametrize("dtype", ["float32", "int8", "int32"])
def test_unaligned_views_leave_their_neighbours_alone(dtype):
    expected = np.arange(16500).astype(dtype)
    with on_the_gpu_alone():
        array = nd.array(expected, dtype=dtype)
        nd.elemwise_add(array[1:8202], array[8202:16403], out=array[1:8202])
    expected[1:8202] += expected[8202:16403]
    assert_array_equal(array.asnumpy(), expected)


def run(graph, values, dtype="float32", is_train=False, optimizes=True):
    """The outputs and, in training, the gradients, in the current context."""
    inputs = [nd.array(values[name], dtype=dtype) for name in graph.list_inputs()]
    for array in inputs if is_train else []:
        array.attach_grad()
    with mx.config.override(MXNET_EXEC_OPTIMIZE=optimizes):
        with autograd.record() if is_train else autograd.pause():
            outputs = nd.CachedOp(graph)(*inputs)
        outputs = outputs if isinstance(outputs, list) else [outputs]
        if is_train:
            autograd.backward(outputs)
            outputs += [array.grad for array in inputs]
    return [array.asnumpy() for array in outputs]


SHAPE = (3, 5, 71)
LINKS = [
    lambda a, b: sym.tanh(a),
    lambda a, b: 1 - a * 0.3,
    lambda a, b: a * b + a,
    lambda a, b: sym.add_n(a, b, a),
    lambda a, b: sym.where((a > b).astype("int32"), a, b),
    lambda a, b: sym.broadcast_add(a, sym.var("row")),
    lambda a, b: sym.broadcast_mul(sym.var("column"), a).flatten().reshape(SHAPE),
    lambda a, b: (a**1 + sym.zeros_like(b)) * sym.ones_like(a),
]


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_chains_change_no_bit(dtype):
    values = normal(a=SHAPE, b=SHAPE, row=(71,), column=(5, 1))
    values["a"][1, 2, 3:6] = np.nan, np.inf, -np.inf
    choose = random.Random(0)
    results = [sym.var("a"), sym.var("b")]
    for link in choose.sample(LINKS, len(LINKS)):
        results.append(link(results[-1], choose.choice(results)))
    graph = sym.Group([results[-1], results[4]])
    with on_the_gpu_alone():
        with operators_run() as steps:
            fused = run(graph, values, dtype)
        plain = run(graph, values, dtype, optimizes=False)
    assert steps == {"fused:elementwise": 1}
    for actual, expected in zip(fused, plain, strict=True):
        assert_array_equal(actual, expected)


def test_a_chain_is_one_step_in_each_direction_at_any_size():
    graph, values = sym.tanh(sym.var("x") * 2 + 1), normal(x=(1,))
    with on_the_gpu_alone(), operators_run() as steps:
        y, grad = run(graph, values, is_train=True)
    assert (steps["fused:elementwise"], steps["_mul_scalar"], steps["tanh"]) == (2, 0, 0)
    assert_allclose(y, np.tanh(values["x"] * 2 + 1), rtol=1e-6)
    assert_allclose(grad, 2 * (1 - y * y), rtol=1e-6)


def test_constants_and_common_steps_are_computed_once():
    x, table = sym.var("x"), sym.sin(sym.arange(6)).reshape((2, 3))
    graph = nd.CachedOp(sym.Group([sym.exp(x), sym.exp(x), table]))
    with on_the_gpu_alone():
        data = nd.zeros(2)
        graph(data)[2][:] = 0
        with operators_run() as steps:
            first, second, constant = graph(data)
    assert (steps["exp"], steps["sin"], steps["fused:constant"]) == (1, 0, 1)
    assert_array_equal([first.asnumpy(), second.asnumpy()], np.ones((2, 2)))
    assert_allclose(constant.asnumpy().ravel(), np.sin(np.arange(6)), rtol=1e-6)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float16", 2e-2)])
def test_a_dense_layer_takes_its_sum_and_activation(dtype, tolerance):
    layer = sym.FullyConnected(sym.var("x"), sym.var("w"), sym.var("b"), num_hidden=8)
    graph = sym.relu(layer + sym.var("r"))
    values = normal(x=(5, 16), w=(8, 16), b=(8,), r=(5, 8))
    with on_the_gpu_alone(), operators_run() as steps:
        actual = run(graph, values, dtype)
    assert steps == {"fused:dense": 1}
    assert_allclose(actual, run(graph, values), atol=tolerance)


class Image(gluon.HybridBlock):
    """A residual block with a depthwise convolution, between a stem and a classifier."""

    def __init__(self):
        super().__init__()
        nn = gluon.nn
        self.stem, self.body, self.head = (nn.HybridSequential() for _ in range(3))
        self.stem.add(nn.Conv2D(8, 3, padding=1), nn.BatchNorm(), nn.Activation("relu"))
        self.body.add(nn.Conv2D(8, 3, padding=1, groups=8, use_bias=False), nn.BatchNorm())
        self.head.add(nn.MaxPool2D(2), nn.GlobalAvgPool2D(), nn.Dense(4))

    def hybrid_forward(self, F, x):
        x = self.stem(x)
        return self.head(F.clip(self.body(x) + x, 0, 6))


class Attention(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.project, self.widen = (gluon.nn.Dense(8, flatten=False) for _ in range(2))
        self.norm = gluon.nn.LayerNorm()

    def hybrid_forward(self, F, x):
        keys = self.project(x).reshape((0, 0, 2, 4)).swapaxes(1, 2).reshape((-3, 0, 0))
        weights = F.softmax(F.batch_dot(keys, keys, transpose_b=True) / 2)
        mixed = F.batch_dot(weights, keys).reshape((-4, -1, 2, 0, 0)).swapaxes(1, 2)
        return F.LeakyReLU(self.widen(self.norm(x + mixed.reshape((0, 0, -1)))), act_type="gelu")


NETWORKS = {Image: (4, 3, 6, 6), Attention: (2, 5, 8)}


def train(kind, steps, dtype="float32"):
    """In the current context, on new data each time. Gives every output, then the parameters."""
    generator = np.random.default_rng(0)
    network = kind()
    network.initialize(mx.init.Constant(0.5), ctx=mx.current_context())
    network.cast(dtype)
    network.hybridize()
    network(nd.zeros(NETWORKS[kind], dtype=dtype))
    parameters = network.collect_params().values()
    for parameter in parameters:
        if parameter.name.endswith("weight"):
            values = generator.normal(scale=0.3, size=parameter.shape)
            parameter.set_data(nd.array(values, dtype=parameter.dtype))
    options = {"learning_rate": 0.01, "multi_precision": True}
    trainer = gluon.Trainer(network.collect_params(), "sgd", options)
    results = []
    for _ in range(steps):
        x = nd.array(generator.normal(size=NETWORKS[kind]), dtype=dtype)
        with autograd.record():
            y = network(x)
        y.backward()
        trainer.step(len(x))
        results += [y.asnumpy(), network(x).asnumpy()]
    return results + [parameter.data().asnumpy() for parameter in parameters]


@pytest.mark.parametrize("kind", NETWORKS)
def test_networks_train_and_infer_on_the_gpu_alone(kind):
    with on_the_gpu_alone():
        results = train(kind, 2)
    for actual, expected in zip(results, train(kind, 2), strict=True):
        assert_allclose(actual, expected, atol=1e-2 if not IS_SIMULATED else 1e-4)  # For TF32.


@pytest.mark.parametrize(("dtype", "transposes"), [("float32", 0), ("float16", 2)])
def test_only_16_bit_images_go_channels_last(dtype, transposes):
    weight = sym.var("w")
    graph = sym.var("x")
    for _ in range(2):
        graph = sym.relu(sym.Convolution(graph, weight, kernel=(3, 3), num_filter=8, no_bias=True))
    values = normal(x=(2, 8, 7, 7), w=(8, 8, 3, 3))
    values["w"] /= 8
    with on_the_gpu_alone(), operators_run() as steps:
        actual = run(graph, values, dtype)
    assert steps["transpose"] == transposes
    assert_allclose(actual, run(graph, values), atol=2e-2)


def with_graphs():
    return mx.config.override(MXNET_ENABLE_CUDA_GRAPHS=True)


def replays_in(function):
    nd.waitall()
    before = simulator_count("graph_launches")
    function()
    nd.waitall()
    return simulator_count("graph_launches") - before


def two_steps(x):
    """2 * exp(x), three times over, in more than one launch."""
    return sym.broadcast_to(sym.exp(x), shape=(3, 0)) * 2


@pytest.mark.parametrize(("kind", "dtype"), [(Image, "float32"), (Attention, "float16")])
def test_training_with_graphs_gives_the_same_bits(kind, dtype):
    steps, results = 12, []
    with on_the_gpu_alone(), mx.config.override(MXNET_ENFORCE_DETERMINISM=True):
        plain = train(kind, steps, dtype)
        with with_graphs():
            if IS_SIMULATED:  # Of three phases a step.
                assert replays_in(lambda: results.extend(train(kind, steps, dtype))) >= 3 * (
                    steps - 6
                )
            else:
                results = train(kind, steps, dtype)
    for actual, expected in zip(results, plain, strict=True):
        assert_array_equal(actual, expected)


@pytest.mark.simulated_gpu
def test_a_replay_is_one_launch_and_sees_new_values():
    graph = nd.CachedOp(two_steps(sym.var("x")))
    with on_the_gpu_alone(), with_graphs():
        x, y = nd.zeros((1, 5)), nd.zeros((3, 5))
        assert [replays_in(lambda: graph(x, out=y)) for _ in range(3)] == [0, 1, 1]
        x[:] = 1
        nd.waitall()
        launches = simulator_count("launches")
        assert replays_in(lambda: graph(x, out=y)) == 1
        assert simulator_count("launches") == launches
        assert_allclose(y.asnumpy(), np.full((3, 5), 2 * np.e), rtol=1e-6)
        with operators_run() as steps:
            assert replays_in(lambda: graph(x, out=y)) == 0
        assert steps["exp"] == 1


@pytest.mark.simulated_gpu
def test_what_is_never_replayed():
    x = sym.var("x")
    with GPU:
        data, out = nd.zeros((1, 5)), nd.zeros((3, 5))

        def repeat(graph):
            return replays_in(lambda: [graph(data, out=out) for _ in range(4)])

        assert repeat(nd.CachedOp(two_steps(x))) == 0
        with with_graphs():
            assert repeat(nd.CachedOp(two_steps(x) + sym.random.uniform(shape=(3, 5)))) == 0
            checked = sym.take(two_steps(x), x.slice_axis(1, 0, 3).reshape(3), mode="raise")
            assert repeat(nd.CachedOp(checked)) == 0
            assert repeat(nd.CachedOp(sym.Dropout(two_steps(x)))) == 3
            wandering = nd.CachedOp(two_steps(x))
            rows = nd.zeros((100, 5))
            assert (
                replays_in(lambda: [wandering(rows[i : i + 1], out=out) for i in range(100)]) == 0
            )
            assert repeat(wandering) == 0


def test_threads_share_a_plan_and_its_graphs():
    graph, results = nd.CachedOp(two_steps(sym.var("x"))), {}

    def work(number):
        x, y = nd.zeros((1, 5), GPU), nd.zeros((3, 5), GPU)
        for i in range(10):
            x[:] = number + i / 10
            results[number + i / 10] = graph(x, out=y).asnumpy()

    with with_graphs():
        threads = [threading.Thread(target=work, args=[number]) for number in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert len(results) == 40
    for value, y in results.items():
        assert_allclose(y, np.full((3, 5), 2 * np.exp(value)), rtol=1e-5)


def test_queued_replays_outlive_their_plan_and_arrays():
    with on_the_gpu_alone(), with_graphs():
        graph = nd.CachedOp(two_steps(sym.var("x")) + sym.sin(sym.arange(15)).reshape((3, 5)))
        total = nd.zeros((3, 5))
        for i in range(20):
            total += graph(nd.array(np.full((1, 5), i / 10)))
        del graph
        GPU.empty_cache()
    expected = 2 * np.exp(np.arange(20) / 10).sum() + 20 * np.sin(np.arange(15)).reshape(3, 5)
    assert_allclose(total.asnumpy(), expected, rtol=1e-5)


@mx.operator.register("doubled_on_any_device")
class Doubled(mx.operator.CustomOpProp):
    def create_operator(self, ctx, shapes, dtypes):
        class Operator(mx.operator.CustomOp):
            def forward(self, is_train, req, in_data, out_data, aux):
                assert in_data[0].context == out_data[0].context == ctx
                self.assign(out_data[0], req[0], in_data[0].asnumpy() * 2)

            def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
                self.assign(in_grad[0], req[0], out_grad[0] * 2)

        return Operator()


def while_loop(x):
    def body(count, value):
        return [value * 2], [count + 1, value + value]

    outputs, states = sym.contrib.while_loop(
        lambda count, value: count < 3, body, [sym.zeros(1), x], max_iterations=3
    )
    return sym.Group([outputs[0], states[1]])


STAGED = {
    "foreach": lambda x: sym.contrib.foreach(
        lambda row, total: (row * total, row + total), x, sym.ones(3)
    )[0],
    "while_loop": while_loop,
    "cond": lambda x: sym.contrib.cond(x.sum() > 0, lambda: x * 2, lambda: x * x),
    "Custom": lambda x: sym.Custom(x * 2, op_type="doubled_on_any_device") * x,
    "boolean_mask": lambda x: sym.contrib.boolean_mask(x, x.sum(axis=1) > 0) * 2,
}


@pytest.mark.parametrize("name", STAGED)
def test_driven_operators(name):
    graph, values = STAGED[name](sym.var("x")), normal(x=(4, 3))
    with on_the_gpu_alone(), with_graphs():
        results = run(graph, values, is_train=True)
    for actual, expected in zip(results, run(graph, values, is_train=True), strict=True):
        assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "last", [GPU, pytest.param(mx.gpu(1), marks=pytest.mark.two_gpus)], ids=str
)
def test_context_groups_span_devices(last):
    places = {"first": GPU, "middle": mx.cpu(), "last": last, "again": GPU}
    graph = sym.var("x", attr={"__ctx_group__": "first"})
    for group in places:
        with mx.AttrScope(ctx_group=group):
            graph = graph * sym.var(group)
    with on_the_gpu_alone(), with_graphs():
        executor = graph.simple_bind(mx.cpu(), group2ctx=places, x=(5,))
        for value in (1, 2, 3):
            for array in executor.arg_arrays:
                array[:] = value
            output = executor.forward(is_train=True)[0]
            executor.backward(nd.ones(5, GPU))
            assert_array_equal(output.asnumpy(), np.full(5, value**5))
            for group, context in places.items():
                assert executor.grad_dict[group].context == context
                assert_array_equal(executor.grad_dict[group].asnumpy(), np.full(5, value**4))
