"""Small networks, and training them with and without ZeRO."""

import gc

import numpy as np

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet import distributed as dist
from mxnet.accelerate._zero import Options, TrainingState
from mxnet.gluon import nn

STAGES = (0, 1, 2, 3)
# So that even a tiny network has several buckets and units, and splits all but its biases.
SMALL = {"reduce_bucket_size": 60, "param_persistence_threshold": 8}
BATCH = 12


def perceptron(deferred=False):
    mx.random.seed(1)
    net = nn.HybridSequential()
    for inputs, units in [(5, 7), (7, 3), (3, 11), (11, 2)]:
        net.add(nn.Dense(units, in_units=0 if deferred else inputs), nn.Activation("tanh"))
    net.initialize(mx.init.Xavier())
    return net


def batch(step):
    return nd.array(np.random.RandomState(step).randn(BATCH, 5))


def own_rows(rows):
    return rows[dist.rank() :: dist.size()]


def loss_of(net, rows):
    return (net(rows).astype("float32") - 0.3).square().sum()


def prepared(net, stage, optimizer="adam", settings=None, **options):
    trainer = gluon.Trainer(list(net.collect_params().values()), optimizer, settings)
    return TrainingState(trainer, [net], Options(stage, **SMALL | options))


def backward(state, net, rows, sync=True, loss=loss_of):
    with autograd.record():
        total = loss(net, rows)
    with state.backward_pass(sync):
        total.backward()


def train(state, net, steps, parts=1, batches=batch, dtype="float32", **options):
    for step in steps:
        rows = own_rows(batches(step)).astype(dtype)
        for part in range(parts):
            backward(state, net, rows[part::parts], sync=part == parts - 1)
        state.update(1 / BATCH, **options)


def train_alone(net, steps, optimizer="adam", settings=None, batches=batch, **options):
    """One process's weights, from a Trainer and whole batches."""
    trainer = gluon.Trainer(list(net.collect_params().values()), optimizer, settings)
    for step in steps:
        with autograd.record():
            total = loss_of(net, batches(step))
        total.backward()
        trainer.step(BATCH, **options)
    return values_of(net)


def values_of(net):
    params = net._collect_params_with_prefix()
    return {name: param._reduce().astype("float32").asnumpy() for name, param in params.items()}


def weights_of(state, net):
    with state.gathered():
        return values_of(net)


def assert_alike(actual, expected, note="", tolerance=2e-6):
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(
            actual[name], values, rtol=0, atol=tolerance, equal_nan=False, err_msg=f"{name} {note}"
        )


def bytes_in_use():
    nd.waitall()
    return mx._core.pool_usage()[0]


def start_measuring():
    """Returns what is in use once earlier tests' arrays are gone."""
    gc.collect()
    used = bytes_in_use()
    mx._core.take_pool_peak()
    return used
