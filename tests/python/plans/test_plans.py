"""A plan gives what the same operators give one at a time, whatever memory it shares."""

import itertools
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import MXNetError, autograd, nd, sym

SHAPE = (2, 3, 3, 3)

# Each maps arrays of SHAPE to another. Among them are views, operators that work in place, and
# ones that prefer or follow each layout.
STEPS = [
    lambda F, a, b: F.tanh(a),
    lambda F, a, b: F.sigmoid(a) * 2,
    lambda F, a, b: -a,
    lambda F, a, b: a + b,
    lambda F, a, b: a * b,
    lambda F, a, b: F.add_n(a, b, a),
    lambda F, a, b: F.identity(a),
    lambda F, a, b: F.BlockGrad(a) + b,
    lambda F, a, b: F.reshape(F.sin(F.flatten(a)), SHAPE),
    lambda F, a, b: F.transpose(a, (0, 2, 3, 1)),
    lambda F, a, b: F.broadcast_mul(a, F.mean(b, axis=(2, 3), keepdims=True)),
    lambda F, a, b: F.softmax(a, axis=1),
    lambda F, a, b: F.concat(*reversed(list(F.split(a, 3, axis=1))), dim=1),
    lambda F, a, b: F.concat(F.split(a, 2, axis=0)[1], F.split(b, 2, axis=0)[0], dim=0),
    lambda F, a, b: F.Pooling(a, kernel=(3, 3), pad=(1, 1), pool_type="avg"),
    lambda F, a, b: F.Convolution(
        a,
        F.slice_axis(F.concat(b, a, dim=0), 0, 0, 3) / 9,
        kernel=(3, 3),
        pad=(1, 1),
        num_filter=3,
        no_bias=True,
    ),
]


def random_program(seed, F, inputs):
    choose = random.Random(seed)
    values = list(inputs)
    for _ in range(choose.randint(1, 14)):
        operands = choose.choice(values[-3:]), choose.choice(values)
        values.append(choose.choice(STEPS)(F, *operands))
    # Outputs may repeat, or be inputs. The first input is always reached.
    return [values[-1] + inputs[0], *choose.choices(values, k=choose.randint(0, 3))]


def as_function(graph):
    cached = nd.CachedOp(graph)

    def call(inputs):
        outputs = cached(*[inputs[int(name)] for name in graph.list_inputs()])
        return outputs if isinstance(outputs, list) else [outputs]

    return call


def outputs_and_gradients(function, seed, order):
    generator = np.random.default_rng(seed)
    inputs = [nd.array(generator.normal(size=SHAPE), dtype="float64") for _ in range(3)]
    for array, grad_req in zip(inputs, ["write", "add", None], strict=True):
        if grad_req:
            array.attach_grad(grad_req)
    with autograd.record():
        outputs = function(inputs)
        loss = sum((output * output).sum() for output in outputs[:3])
        if order == 2:
            loss = nd.square(autograd.grad(loss, inputs[0], create_graph=True)[0]).sum()
    loss.backward(retain_graph=True)
    loss.backward()  # What the first pass needed must still be there.
    return [array.asnumpy() for array in (*outputs, *inputs, inputs[0].grad, inputs[1].grad)]


@pytest.mark.parametrize("optimizes", [True, False])
@pytest.mark.parametrize("order", [1, 2])
def test_random_graphs_match_the_tape(order, optimizes):
    for seed in range(150):
        graph = sym.Group(random_program(seed, sym, [sym.var(str(i)) for i in range(3)]))
        with mx.config.override(MXNET_EXEC_OPTIMIZE=optimizes):
            actual = outputs_and_gradients(as_function(graph), seed, order)
        expected = outputs_and_gradients(
            lambda inputs, seed=seed: random_program(seed, nd, inputs), seed, order
        )
        for planned, direct in zip(actual, expected, strict=True):
            assert_allclose(planned, direct, rtol=1e-9, atol=1e-9, err_msg=f"seed {seed}")


class RandomNetwork:
    """A graph of layers at odd sizes, and values for its inputs."""

    def __init__(self, seed, poolings=("max", "avg")):
        self.choose = choose = random.Random(seed)
        self.generator = np.random.default_rng(seed)
        self.values = {}
        sizes = [1, 3, 17], [3, 17, 35], [5, 9, 14], [7, 13]
        x = self.data = self.variable([choose.choice(options) for options in sizes])
        for _ in range(choose.randint(1, 3)):
            x = self.block(x, self.convolution)
            if choose.random() < 0.4:
                kind, stride = choose.choice(poolings), choose.choice([1, 2])
                x = sym.Pooling(x, kernel=(3, 3), pad=(1, 1), stride=(stride,) * 2, pool_type=kind)
        features = x
        x = sym.flatten(x) if choose.random() < 0.5 else x.reshape((-3, -1))
        for _ in range(choose.randint(1, 2)):
            x = self.block(x, self.dense)
        self.graph = sym.Group([x, features] if choose.random() < 0.3 else [x])

    def variable(self, shape, scale=1.0, is_positive=False):
        name = str(len(self.values))
        value = self.generator.normal(size=shape) * scale
        self.values[name] = np.float32(0.5 + abs(value) if is_positive else value)
        return sym.var(name, shape=shape)

    def convolution(self, x, channels, keeps_shape):
        size = self.choose.choice([1, 3, 3])
        stride = 1 if keeps_shape else self.choose.choice([1, 1, 2])
        groups = self.choose.choice([1, 1, 1, channels])
        filters = channels if keeps_shape or groups > 1 else self.choose.choice([5, 19, 33, 70])
        shape = (filters, channels // groups, size, size)
        inputs = [x, self.variable(shape, np.prod(shape[1:]) ** -0.5)]
        if self.choose.random() < 0.5:
            inputs.append(self.variable((filters,)))
        window = {"kernel": (size,) * 2, "pad": (size // 2,) * 2, "stride": (stride,) * 2}
        return sym.Convolution(
            *inputs, num_filter=filters, num_group=groups, no_bias=len(inputs) == 2, **window
        )

    def dense(self, x, units, keeps_shape):
        hidden = units if keeps_shape else self.choose.choice([3, 19, 67])
        weight = self.variable((hidden, units), units**-0.5)
        return sym.FullyConnected(x, weight, self.variable((hidden,)), num_hidden=hidden)

    def block(self, x, layer):
        channels = x.infer_shape()[1][0][1]
        has_sum = self.choose.random() < 0.5 and channels < 200
        y = layer(x, channels, has_sum)
        shape = y.infer_shape()[1][0]
        if self.choose.random() < 0.6 and np.prod(shape) > 8 * shape[1]:
            vectors = [self.variable(shape[1:2], is_positive=i % 3 == 0) for i in range(4)]
            y = sym.BatchNorm(y, *vectors, fix_gamma=False)
        if has_sum:
            y = y + x
        return self.choose.choice(ACTIVATIONS)(y)

    def run(self, dtype, is_train, optimizes=True):
        """The outputs and, in training, the gradients and the updated statistics."""
        inputs = [nd.array(value, dtype=dtype) for value in self.values.values()]
        learned = [inputs[int(name)] for name in self.graph.list_arguments()] if is_train else []
        for array in learned:
            array.attach_grad()
        with mx.config.override(MXNET_EXEC_OPTIMIZE=optimizes):
            with autograd.record() if is_train else autograd.pause():
                outputs = as_function(self.graph)(inputs)
            if is_train:
                heads = [np.random.default_rng(0).normal(size=y.shape) for y in outputs]
                autograd.backward(outputs, [nd.array(head, dtype=dtype) for head in heads])
        states = [inputs[int(name)] for name in self.graph.list_auxiliary_states()]
        groups = outputs + states, [array.grad for array in learned]
        return [[array.asnumpy() for array in group] for group in groups]


ACTIVATIONS = [
    sym.relu,
    sym.relu,
    sym.identity,
    sym.tanh,
    lambda x: sym.clip(x, 0, 6),
    lambda x: sym.LeakyReLU(x, act_type="gelu"),
    lambda x: x * sym.sigmoid(x),
]
# Relative to the largest value in the float64 result. For a gradient, that is the largest in any
# gradient, because some are zero but for rounding.
FLOAT32_ERROR = 2e-5


@pytest.mark.parametrize("is_train", [False, True])
def test_random_networks_in_float32_match_float64(is_train):
    for seed in range(40):
        network = RandomNetwork(seed)
        values, grads = network.run("float64", is_train, optimizes=False)
        largest = [abs(value).max() for value in values]
        largest += [max(abs(grad).max() for grad in grads) for _ in grads]
        for optimizes in (True, False):
            results = itertools.chain(*network.run("float32", is_train, optimizes))
            for actual, exact, scale in zip(results, values + grads, largest, strict=True):
                message = f"seed {seed}, {optimizes=}"
                assert_allclose(actual, exact, rtol=0, atol=FLOAT32_ERROR * scale, err_msg=message)


@pytest.mark.parametrize("is_train", [False, True])
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_random_networks_keep_nan_and_infinity(special, is_train):
    reached = 0
    for seed in range(15):
        # Max pooling passes over a NaN, and may leave a lowest value that then overflows.
        network = RandomNetwork(seed, poolings=["avg"])
        network.values["0"][0, 1, 2, 4] = special
        exact, actual = network.run("float64", is_train, False), network.run("float32", is_train)
        for result, expected in zip(actual[0], exact[0], strict=True):
            assert_array_equal(np.isfinite(result), np.isfinite(expected), f"seed {seed}")
        reached += not np.isfinite(exact[0][0]).all()
    assert reached >= 5


def test_outputs_share_memory_with_nothing():
    x = sym.var("x")
    doubled = x * 2
    data = nd.ones(3)
    outputs = nd.CachedOp(sym.Group([x, doubled, doubled, doubled.reshape((3, 1))]))(data)
    for output in outputs:
        output += 1
    assert [array.max().asscalar() for array in (data, *outputs)] == [1, 2, 3, 3, 3]


def test_calls_that_are_recorded_together_keep_their_own_values():
    square = nd.CachedOp(sym.square(sym.var("x") + 0))
    x = nd.array([2])
    x.attach_grad()
    with autograd.record():
        y = square(square(x)) + square(x)
    y.backward()
    assert x.grad.asscalar() == 4 * 2**3 + 2 * 2


def test_one_array_may_feed_two_inputs():
    product = nd.CachedOp(sym.var("a") * sym.var("b"))
    x = nd.array([3])
    x.attach_grad()
    with autograd.record():
        (slope,) = autograd.grad(product(x, x * x), x, create_graph=True)
    slope.backward()
    assert (slope.asscalar(), x.grad.asscalar()) == (27, 18)


def test_a_gradient_buffer_may_be_the_head_gradient():
    graph = nd.CachedOp(sym.transpose(sym.var("x")))
    x = nd.zeros((2, 2))
    x.attach_grad()
    x.grad[:] = [[1, 2], [3, 4]]
    with autograd.record():
        y = graph(x)
    y.backward(x.grad)
    assert_array_equal(x.grad.asnumpy(), [[1, 3], [2, 4]])


def test_a_higher_order_sees_the_same_dropout_and_updates_statistics_once():
    graph = sym.BatchNorm(sym.Dropout(sym.var("x")), momentum=0.5, name="norm")
    graph = nd.CachedOp(sym.Group([graph, graph.get_children()[0] ** 3]))
    x, moving_mean = nd.ones((100, 1)), nd.zeros(1)
    x.attach_grad()
    with autograd.record():
        _, cubed = graph(x, nd.ones(1), nd.zeros(1), moving_mean, nd.ones(1))
        (slope,) = autograd.grad(cubed, x, create_graph=True)
    slope.backward()
    assert_allclose(x.grad.asnumpy(), 6 * cubed.asnumpy())
    assert_allclose(moving_mean.asscalar(), cubed.mean().asscalar() / 8, rtol=1e-6)


def test_each_random_step_and_each_call_draws_afresh():
    graph = nd.CachedOp(sym.Group([sym.random.uniform(shape=4) for _ in range(2)]))
    draws = [tuple(output.asnumpy()) for _ in range(2) for output in graph()]
    assert len(set(draws)) == 4


def test_an_operator_without_a_gradient_matters_only_if_one_is_asked_of_it():
    x, step = sym.var("x"), sym.var("step")
    graph = nd.CachedOp(sym.Group([x * 2, sym.sgd_update(x, step, lr=1)]))
    data = nd.ones(1)
    data.attach_grad()
    with autograd.record():
        doubled, updated = graph(data, nd.ones(1))
    doubled.backward(retain_graph=True)
    assert data.grad.asscalar() == 2
    with pytest.raises(MXNetError, match="sgd_update: the operator has no gradient"):
        updated.backward()


def test_plans_are_reused_and_bounded():
    graph = nd.CachedOp(sym.var("x") * 2)
    with mx.config.override(MXNET_EXEC_PLAN_CACHE=4):
        for size in (1, 2, 1, 2):
            graph(nd.ones(size))
        assert graph._graph.num_plans == 2
        for size in range(1, 20):
            assert graph(nd.ones(size)).sum().asscalar() == 2 * size
        assert graph._graph.num_plans == 4


def test_a_long_graph_compiles_and_differentiates():
    y = x = sym.var("x")
    for _ in range(30_000):
        y = y + x
    data = nd.ones(1)
    data.attach_grad()
    with autograd.record():
        total = nd.CachedOp(y)(data)
    total.backward()
    assert total.asscalar() == data.grad.asscalar() == 30_001


def test_bad_inputs_are_refused_at_the_call():
    graph = nd.CachedOp(sym.dot(sym.var("a"), sym.var("b"), name="product"))
    with pytest.raises(MXNetError, match="got 1 inputs; expected 2"):
        graph(nd.ones(2))
    with pytest.raises(MXNetError, match=r"product.*\(2, 3\)"):
        graph(nd.ones((2, 3)), nd.ones((2, 3)))
    with pytest.raises(MXNetError, match="no flag 'fast'"):
        nd.CachedOp(sym.var("a"), [("fast", True)])
