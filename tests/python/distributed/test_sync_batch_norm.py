"""SyncBatchNorm on the ranks' batches is BatchNorm on them joined."""

import json
import os

import numpy as np
import pytest

import mxnet as mx
from joined_batch import (
    BETA,
    GAMMA,
    batch_and_heads,
    check_against_joined,
    own_rows,
    run,
)
from mxnet import amp, autograd, gluon, nd
from mxnet import distributed as dist
from ranks import call_on_ranks, on_ranks


@on_ranks(2, 3)
@pytest.mark.parametrize(
    ("counts", "image", "dtype", "tolerance"),
    [
        ((4, 4, 4), (2, 3), "float32", 1e-5),
        ((1, 6, 2), (), "float32", 1e-5),
        ((5, 0, 2), (2,), "float32", 1e-5),
        ((3, 1, 2), (2, 2, 2), "float64", 1e-12),
        ((2, 5, 3), (4,), "float16", 2**-11),  # One rounding.
        ((2, 5, 3), (4,), "bfloat16", 2**-8),
    ],
)
def test_it_is_batch_norm_on_the_joined_batch(counts, image, dtype, tolerance):
    check_against_joined(counts, image, dtype, tolerance)


@on_ranks(2)
def test_a_fixed_gamma_gets_no_gradient():
    check_against_joined((2, 3), (2,), "float32", 1e-5, fix_gamma=True)


@on_ranks(2)
@pytest.mark.parametrize(("dtype", "center"), [("float32", 1e4), ("float16", 300)])
def test_a_large_mean_costs_the_variance_little(dtype, center):
    batch, heads = batch_and_heads((7, 9), (8,), dtype, center)
    rows = own_rows((7, 9))
    results = run(nd.contrib.SyncBatchNorm, batch[rows], heads[rows], dtype, key="k", momentum=0)
    np.testing.assert_allclose(results[5].asnumpy(), batch.var(axis=(0, 2)), rtol=1e-3)


def penalised(operator, batch, heads, share, **params):
    """The gradients of a loss that has the statistics, and the square of a gradient, in it."""
    inputs = [nd.array(x, dtype="float64") for x in (batch, GAMMA, BETA, np.zeros(3), np.ones(3))]
    for array in inputs[:2]:
        array.attach_grad()
    with autograd.record():
        output, mean, variance = operator(*inputs, fix_gamma=False, output_mean_var=True, **params)
        loss = (output**2 * nd.array(heads, dtype="float64")).sum()
        loss = loss + (mean * variance).sum() * share
        slope = autograd.grad(loss, [inputs[0]], create_graph=True)[0]
        loss = loss + (slope**2).sum()
    loss.backward()
    return inputs[0].grad, inputs[1].grad


@on_ranks(2)
def test_the_statistics_and_the_gradient_have_gradients():
    batch, heads = batch_and_heads((2, 3), (2,), "float64")
    rows = own_rows((2, 3))
    expected = penalised(nd.BatchNorm_v1, batch, heads, 1)
    data, gamma = penalised(nd.contrib.SyncBatchNorm, batch[rows], heads[rows], 0.5, key="k")
    dist.all_reduce(gamma)
    np.testing.assert_allclose(data.asnumpy(), expected[0].asnumpy()[rows], rtol=1e-9)
    np.testing.assert_allclose(gamma.asnumpy(), expected[1].asnumpy(), rtol=1e-9)


def network(norm, **options):
    net = gluon.nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(
            gluon.nn.Conv2D(3, 1), norm(prefix="first_", **options), gluon.nn.Activation("tanh")
        )
        net.add(gluon.nn.Dense(4), norm(prefix="second_", **options))
    mx.random.seed(3)
    net.initialize(mx.init.Uniform(1))
    return net


def gradients_in_gluon(net, batch, heads):
    with autograd.record():
        output = net(nd.array(batch))
    output.backward(nd.array(heads))
    parameters = net.collect_params()
    return (
        {name: p.grad() for name, p in parameters.items() if p.grad_req != "null"},
        {name: p.data() for name, p in parameters.items() if p.grad_req == "null"},
    )


def gradients_in_a_module(net, batch, heads):
    net(nd.array(batch))
    module = mx.mod.Module(net(mx.sym.var("data")), label_names=None)
    module.bind([("data", batch.shape)])
    values = {name: p.data() for name, p in net.collect_params().items()}
    arguments = {name: value for name, value in values.items() if "running" not in name}
    module.set_params(arguments, {name: values[name] for name in values.keys() - arguments.keys()})
    module.forward(mx.io.DataBatch([nd.array(batch)]), is_train=True)
    module.backward([nd.array(heads)])
    executor = module._exec_group.execs[0]
    return {name: executor.grad_dict[name] for name in arguments}, executor.aux_dict


@on_ranks(2)
@pytest.mark.parametrize("style", ["imperative", "hybridized", "module"])
def test_a_network_gets_the_gradients_of_the_joined_batch(style):
    batch, heads = np.random.normal(size=(7, 2, 2, 2)), np.random.normal(size=(7, 4))
    rows = own_rows((5, 2))
    expected = gradients_in_gluon(network(gluon.nn.BatchNorm), batch, heads)
    net = network(gluon.contrib.nn.SyncBatchNorm, num_devices=2)
    net.hybridize(style == "hybridized")
    differentiate = gradients_in_a_module if style == "module" else gradients_in_gluon
    gradients, statistics = differentiate(net, batch[rows], heads[rows])
    dist.all_reduce(list(gradients.values()))
    for name, value in (expected[0] | expected[1]).items():
        result = (gradients | statistics)[name]
        np.testing.assert_allclose(result.asnumpy(), value.asnumpy(), atol=2e-5, err_msg=name)


@on_ranks(2)
@pytest.mark.parametrize("hybridized", [False, True])
def test_mixed_precision_leaves_the_statistics_in_float32(hybridized):
    batch, heads = np.random.normal(size=(7, 2, 2, 2)), np.random.normal(size=(7, 4))
    rows = own_rows((5, 2))
    with amp.autocast("float16"):
        expected = gradients_in_gluon(network(gluon.nn.BatchNorm), batch, heads)[1]
        net = network(gluon.contrib.nn.SyncBatchNorm)
        net.hybridize(hybridized)
        statistics = gradients_in_gluon(net, batch[rows], heads[rows])[1]
        assert net(nd.array(batch)).dtype == np.float16
    for name, value in expected.items():
        assert statistics[name].dtype == np.float32
        np.testing.assert_allclose(statistics[name].asnumpy(), value.asnumpy(), atol=1e-4)


@on_ranks(2)
@pytest.mark.parametrize("hybridized", [False, True])
def test_one_rank_can_evaluate_export_and_train_with_fixed_statistics(hybridized):
    if dist.rank() == 0:
        batch = nd.random.normal(shape=(3, 2, 2, 2))
        for options, mode in [
            ({}, autograd.predict_mode),
            ({"use_global_stats": True}, autograd.record),
        ]:
            expected = network(gluon.nn.BatchNorm)(batch)
            net = network(gluon.contrib.nn.SyncBatchNorm, **options)
            net.hybridize(hybridized)
            with mode():
                output = net(batch)
            np.testing.assert_allclose(output.asnumpy(), expected.asnumpy(), atol=1e-5)
        output.backward()
        nodes = json.loads(net(mx.sym.var("data")).tojson())["nodes"]
        assert sum(node["op"] == "_contrib_SyncBatchNorm" for node in nodes) == 2
    dist.barrier()


def train_before_the_other_rank_starts(signal):
    """If rank 0 waited for rank 1 in here, neither would go on."""
    net = network(gluon.contrib.nn.SyncBatchNorm)
    net.hybridize()
    batch, heads = np.random.normal(size=(3, 2, 2, 2)), np.ones((3, 4))
    net(nd.array(batch)).wait_to_read()
    if dist.rank() == 1:
        signal.read_text()
    gradients_in_gluon(net, batch, heads)
    if dist.rank() == 0:
        signal.write_text("go")


def test_the_caller_does_not_wait(tmp_path):
    os.mkfifo(tmp_path / "signal")
    call_on_ranks(2, train_before_the_other_rank_starts, tmp_path / "signal")


@on_ranks(2)
def test_mistakes_are_named_and_leave_the_moving_statistics():
    def train(channels, **params):
        moving = [nd.ones(channels), nd.ones(channels)]
        with autograd.train_mode():
            inputs = [nd.zeros((2, channels)), nd.ones(channels), nd.ones(channels), *moving]
            return nd.contrib.SyncBatchNorm(*inputs, **params), moving

    with pytest.raises(
        mx.MXNetError, match="ndev is 8; expected 1 or the number of ranks, which is 2"
    ):
        train(3, ndev=8, key="k")
    for channels, key in [(3 + dist.rank(), "k"), (3, f"k{dist.rank()}")]:
        output, moving = train(channels, key=key)
        with pytest.raises(mx.MXNetError, match="the ranks disagree"):
            output.wait_to_read()
        assert [x.asnumpy().tolist() for x in moving] == [[1] * channels] * 2
