"""Every way to run a network gets the fused plans, with no flags."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd, sym
from mxnet.gluon import nn
from operators_run import operators_run
from side_by_side import assert_same

SHAPE = (2, 16, 12, 12)
UNFUSED = {"BatchNorm", "_batch_norm_gradient", "Activation", "_backward_relu", "_pooling_scatter"}


@pytest.fixture
def stored(tmp_path):
    """A hybridized network, and the prefix of its files."""
    net = nn.HybridSequential()
    net.add(nn.Conv2D(16, 3), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D())
    net.add(nn.Dropout(0.5), nn.Dense(3))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    net(nd.ones(SHAPE))
    net.export(str(tmp_path / "net"))
    return net, str(tmp_path / "net")


def module_of(prefix):
    module = mx.mod.Module.load(prefix, 0, label_names=None)
    module.bind([("data", SHAPE)])
    return module


@pytest.mark.parametrize("front", ["hybridize", "SymbolBlock", "Module"])
def test_inference_and_training_are_fused(stored, front):
    net, prefix = stored
    x = nd.random.normal(shape=SHAPE)
    with mx.config.override(MXNET_EXEC_OPTIMIZE=False):
        expected = net(x).asnumpy()
    if front == "SymbolBlock":
        net = gluon.SymbolBlock.imports(f"{prefix}-symbol.json", "data", f"{prefix}-0000.params")
    module = module_of(prefix)
    with operators_run() as inference:
        y = module.predict(mx.io.NDArrayIter(x, batch_size=2)) if front == "Module" else net(x)
    with operators_run() as training:
        if front == "Module":
            module.forward_backward(mx.io.DataBatch([x]))
        else:
            with autograd.record():
                loss = net(x)
            loss.backward()
    assert_same(y.asnumpy(), expected)
    assert inference["fused:convolution"] == 1
    assert training["fused:batch_norm_pool"] == training["fused:batch_norm_pool_gradient"] == 1
    assert not UNFUSED & {*inference, *training}


def test_a_module_plans_each_batch_shape_once(stored):
    module = module_of(stored[1])
    for size in [2, 1, 3] * 2:
        module.forward(mx.io.DataBatch([nd.ones((size, *SHAPE[1:]))]), is_train=False)
    assert module._exec_group.execs[0]._bound.num_plans == 3


def test_inference_runs_again_only_for_a_backward_pass_that_was_not_expected():
    x = nd.array([0, 1])
    run = sym.var("x").exp().bind(mx.cpu(), [x], [nd.zeros(2)])
    counts = []
    for backward_passes in [0, 2, 1, 0, 1]:
        x += 1
        with operators_run() as ran:
            run.forward()
            for _ in range(backward_passes):
                run.backward(nd.array([1, 2]))
                assert_same(run.grad_arrays[0].asnumpy(), np.exp(x.asnumpy()) * np.float32([1, 2]))
        counts.append(ran["exp"])
    assert counts == [1, 2, 1, 1, 2]


def test_inference_that_draws_numbers_is_differentiated_as_it_ran():
    run = sym.Dropout(sym.var("x"), mode="always").bind(mx.cpu(), [nd.ones(99)], [nd.zeros(99)])
    output = run.forward()[0].asnumpy()
    run.backward()
    assert_same(run.grad_arrays[0].asnumpy(), output)


def test_inference_that_changes_an_input_or_calls_python_runs_once():
    calls = []

    @mx.operator.register("counted")
    class Counted(mx.operator.CustomOpProp):
        def create_operator(self, *_):
            operator = mx.operator.CustomOp()
            operator.forward = lambda *_, **__: calls.append("forward")
            operator.backward = lambda *_, **__: calls.append("backward")
            return operator

    x, state = sym.var("x"), sym.var("state")
    run = sym.Custom(x, op_type="counted").simple_bind(mx.cpu(), x=(2,))
    run.backward(run.forward())
    assert calls == ["forward", "backward"]

    update = sym.sgd_mom_update(x, x.ones_like(), state, lr=1, momentum=1)
    run = sym.Group([x.exp(), sym.BlockGrad(update)]).simple_bind(mx.cpu(), x=(2,))
    run.backward(run.forward())
    assert (run.arg_dict | run.aux_dict)["state"].asnumpy().tolist() == [-1, -1]
