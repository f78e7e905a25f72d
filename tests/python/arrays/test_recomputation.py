"""Blocks that run again in the backward pass."""

import copy
import gc
import random

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.contrib import amp
from mxnet.gluon import nn


class Residual(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.body = nn.HybridSequential()
        self.body.add(nn.Dense(6), nn.BatchNorm(), nn.Activation("relu"), nn.Dropout(0.4))

    def hybrid_forward(self, F, x):
        return x + self.body(x)


def network():
    net = nn.HybridSequential()
    net.add(nn.Dense(6), nn.Dropout(0.2), Residual(), Residual(), nn.Dense(2))
    return net


def results_of(net, passes=2, dtype=None, **options):
    """The outputs, gradients and statistics, and the next random number."""
    mx.random.seed(1)
    random.seed(1)
    np.random.seed(1)
    net.initialize(mx.init.Xavier())
    results = []
    for _ in range(passes):
        x = nd.random.normal(shape=(5, 6))
        x.attach_grad()
        with autograd.record(), amp.autocast(dtype):
            loss = net(x).square().sum()
        loss.backward(**options)
        if options:
            loss.backward()
        results += [loss.asnumpy(), x.grad.asnumpy()]
    for param in net.collect_params().values():
        results.append((param.data() if param.grad_req == "null" else param.grad()).asnumpy())
    return [*results, nd.random.uniform().asnumpy(), random.random(), np.random.rand()]


def assert_same(actual, expected, tolerance=0.0):
    for one, other in zip(actual, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=tolerance, atol=tolerance, equal_nan=False)


MARKS = {
    "whole": lambda net: net.recompute(),
    "units": lambda net: [net[2].recompute(), net[3].body.recompute()],
    "nested": lambda net: net.apply(lambda block: block.recompute()),
    "automatic": lambda net: net.recompute_automatically(),
}


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("grad_req", ["write", "add"])
def test_nothing_changes(mark, hybridize, grad_req):
    plain, marked = network(), network()
    MARKS[mark](marked)
    for net in (plain, marked):
        net.hybridize(hybridize)
        net.collect_params().setattr("grad_req", grad_req)
    if hybridize:  # Several graphs would initialize their layers between the dropouts.
        for net in (plain, marked):
            net.infer_shape(nd.ones((5, 6)))
    # Smaller graphs fuse other operators.
    assert_same(results_of(marked), results_of(plain), 1e-4 if hybridize else 0)


def test_a_retained_tape_is_recomputed_again():
    marked = network()
    marked.recompute()
    assert_same(results_of(marked, retain_graph=True), results_of(network(), retain_graph=True))


class Wayward(gluon.Block):
    """Keeps state in attributes, draws on the host, and has a second result on the side."""

    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(6, in_units=6)
        self.calls = 0

    def forward(self, pair, scale):
        self.calls += 1
        hidden = self.dense(pair[0] * self.captured) * self.calls * scale
        self.side = hidden.tanh().sum()
        return hidden * random.random() * np.random.rand() * pair[1]


class Around(gluon.Block):
    def __init__(self):
        super().__init__()
        self.inner = Wayward()

    def forward(self, x):
        self.inner.captured = x.sigmoid()
        return self.inner([x, x.exp()], 0.5) + self.inner.side


def test_state_side_results_and_the_hosts_generators():
    marked = Around()
    marked.inner.recompute()
    assert_same(results_of(marked), results_of(Around()))
    assert marked.inner.calls == 2


@pytest.mark.parametrize("hybridize", [False, True])
def test_both_runs_autocast_alike(hybridize):
    def results(recomputes, dtype):
        net = network()
        net.hybridize(hybridize)
        net.recompute(recomputes)
        return results_of(net, dtype=dtype)

    assert_same(results(True, "float16"), results(False, "float16"))
    assert results(True, "float16")[0] != results(True, None)[0]


def test_second_derivatives():
    def second(recomputes):
        mx.random.seed(1)
        layer, x = nn.Dense(3, activation="tanh"), nd.ones((2, 3))
        layer.initialize(mx.init.Xavier())
        layer.recompute(recomputes)
        x.attach_grad()
        with autograd.record():
            total = autograd.grad(layer(x), [x], create_graph=True)[0].square()
        total.backward()
        return [x.grad.asnumpy(), layer.weight.grad().asnumpy()]

    assert_same(second(True), second(False))


def test_a_gradient_penalty_through_several_graphs_in_one_block():
    def second(recomputes):
        mx.random.seed(1)
        net, x = nn.Sequential(), nd.ones((2, 3))
        net.add(nn.Dense(3, "tanh", in_units=3), nn.Dense(3, "tanh", in_units=3))
        net.initialize(mx.init.Xavier())
        for layer in net:
            layer.hybridize()
        net.recompute(recomputes)
        x.attach_grad()
        with autograd.record():
            total = autograd.grad(net(x), [x], create_graph=True)[0].square()
        total.backward()
        return [x.grad.asnumpy(), *(layer.weight.grad().asnumpy() for layer in net)]

    assert_same(second(True), second(False))


def test_a_block_that_does_something_else_the_second_time_is_named():
    operators = [nd.tanh, nd.exp]
    block = nn.Lambda(lambda x: operators.pop()(x), prefix="fickle_")
    block.recompute()
    x = nd.ones(3)
    x.attach_grad()
    with autograd.record():
        y = block(x)
    with pytest.raises(mx.MXNetError, match="fickle cannot be recomputed"):
        y.backward()


def test_marks_reach_a_compiled_graph_and_can_be_copied_and_removed(tmp_path):
    net, x = network(), nd.ones((5, 6))
    net.initialize()
    net.hybridize()
    expected = net(x).asnumpy()
    net[2].body.recompute()
    calls = []
    net[2].body.register_forward_hook(lambda *_: calls.append(1))

    def count_calls(net, scope):
        calls.clear()
        with scope(train_mode=False):
            np.testing.assert_allclose(net(x).asnumpy(), expected, atol=1e-7)
        return len(calls)

    assert count_calls(net, autograd.pause) == 0  # Inference is still one graph.
    assert count_calls(net, autograd.record) > 0
    assert count_calls(copy.deepcopy(net), autograd.record) > 0
    net.export(str(tmp_path / "net"))
    net.recompute(False)
    assert count_calls(net, autograd.record) == 0


def peak_of(hybridize, recomputes):
    """In activations of one layer."""
    net = nn.HybridSequential()
    net.add(*(nn.Dense(16, in_units=16, activation="tanh") for _ in range(64)))
    net.initialize()
    net.hybridize(hybridize)
    if recomputes:
        net.recompute_automatically()
    x = nd.ones((2048, 16))
    gc.collect()
    nd.waitall()
    start = mx._core.pool_usage()[0]
    mx._core.take_pool_peak()
    with autograd.record():
        loss = net(x).sum()
    loss.backward()
    nd.waitall()
    return (mx._core.take_pool_peak() - start) / (4 * x.size)


@pytest.mark.parametrize("hybridize", [False, True])
def test_the_peak_falls(hybridize):
    plain, recomputed = peak_of(hybridize, False), peak_of(hybridize, True)
    print(f"{plain:.0f} activations at the peak, and {recomputed:.0f} with recomputation")
    assert plain >= 64
    assert recomputed < 0.45 * plain
