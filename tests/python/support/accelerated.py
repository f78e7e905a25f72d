"""A tiny training run, with an Accelerator and without one."""

import numpy as np
from numpy.testing import assert_allclose

import mxnet as mx
from mxnet import autograd, gluon
from mxnet.accelerate import Accelerator
from mxnet.gluon import nn

LOSS = gluon.loss.L2Loss()


def network(seed=0, deferred=False, hybrid=True, dropout=0):
    mx.random.seed(seed)
    net = nn.HybridSequential()
    net.add(nn.Dense(7, "tanh", in_units=0 if deferred else 5), nn.Dropout(dropout))
    net.add(nn.Dense(2, in_units=0 if deferred else 7))
    net.initialize(mx.init.Normal(0.5))
    net.hybridize(hybrid)
    return net


def loader(batch_size, samples=24, **options):
    draws = np.random.default_rng(0)
    arrays = (draws.normal(size=(samples, width)).astype("float32") for width in (5, 2))
    return gluon.data.DataLoader(gluon.data.ArrayDataset(*arrays), batch_size, **options)


def trainer_of(net, optimizer="sgd", **options):
    """Unlike Adam, SGD shows a gradient that is off by a factor."""
    defaults = {"learning_rate": 0.1} | ({"momentum": 0.9} if optimizer == "sgd" else {})
    return gluon.Trainer(net.collect_params(), optimizer, defaults | options)


def accelerator_at(stage, config=None, **options):
    """At stage 3, it splits even the smallest parameters."""
    zero = {"stage": stage, "stage3_param_persistence_threshold": 0}
    defaults = {"train_batch_size": "auto", "gradient_clipping": 0, "zero_optimization": zero}
    return Accelerator(cpu=True, deepspeed_config=defaults | (config or {}), **options)


def losses_of(net, x, y):
    with autograd.record():
        return LOSS(net(x), y)


def train_plainly(net, trainer, batches, max_norm=None):
    """Returns the norms of the mean gradients."""
    norms = []
    for x, y in batches:
        losses_of(net, x, y).backward()
        grads = [param.grad() for param in net.collect_params().values()]
        norms.append(np.linalg.norm(np.concatenate([g.asnumpy().ravel() for g in grads])) / len(x))
        for grad in grads if max_norm else ():
            grad *= min(max_norm / norms[-1], 1)
        trainer.step(len(x))
    return norms


def train_step(accelerator, net, trainer, x, y):
    with accelerator.accumulate(net):
        accelerator.backward(losses_of(net, x, y))
        trainer.step(len(x))


def train(accelerator, net, trainer, batches):
    for x, y in batches:
        train_step(accelerator, net, trainer, x, y)


def weights(net, accelerator=None):
    if accelerator is None:
        arrays = {path: p.data() for path, p in net._collect_params_with_prefix().items()}
    else:
        arrays = accelerator.get_state_dict(net)
    return {path: array.asnumpy() for path, array in arrays.items()}


def assert_close(got, expected, tolerance=2e-6):
    assert got.keys() == expected.keys()
    for path, values in expected.items():
        assert_allclose(got[path], values, rtol=0, atol=tolerance, err_msg=path)
