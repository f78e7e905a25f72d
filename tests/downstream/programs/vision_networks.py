"""What the programs for gluoncv2 and GluonCV share. It runs on both sides."""

import random
import zlib
from contextlib import contextmanager
from unittest import mock

import numpy as np

import mxnet as mx

# Drawing billions of weights would take longer than running the networks, so they are cut from
# one pool. Its size is prime, which keeps the filters of a layer apart.
_POOL = np.random.RandomState(0).uniform(-1, 1, 1_000_003).astype("float32")
_SAMPLE = 4096


def noise(name, shape):
    """Numbers in [-1, 1) that depend only on `name`."""
    start, size = zlib.crc32(name.encode()) % _POOL.size, int(np.prod(shape))
    if start + size <= _POOL.size:
        return _POOL[start : start + size].reshape(shape)
    return np.resize(np.roll(_POOL, -start), shape)


class ByName(mx.init.Initializer):
    """Gives a parameter the same values on both sides, if it has the same name there.

    Shifts are positive, so most units are active, and rounding errors do not grow with depth as
    they do in a network that was initialized in the usual way.
    """

    def __call__(self, name, array):
        if name.endswith(("_mean", "_var")):
            array[:] = float(name.endswith("_var"))
            return None
        if not name.endswith(("weight", "gamma", "beta", "bias")):
            return super().__call__(name, array)
        values = noise(name, array.shape)
        if name.endswith("weight"):
            array[:] = values * np.float32(np.sqrt(4 * array.shape[0] / array.size))
        else:
            middle = {"gamma": 0.7, "beta": 0.6, "bias": 0}[name.rsplit("_", 1)[-1]]
            array[:] = middle + 0.2 * values


@contextmanager
def repeatable():
    """Names start from zero, and what a library draws comes from NumPy, alike on both sides."""

    def uniform_like(data, low=0.0, high=1.0):
        return mx.nd.array(np.random.uniform(low, high, data.shape))

    def shuffle(data):
        return mx.nd.array(np.random.permutation(data.asnumpy()), dtype=data.dtype)

    random.seed(0)
    np.random.seed(0)
    draws = mock.patch.multiple(mx.nd.random, uniform_like=uniform_like, shuffle=shuffle)
    with mx.name.NameManager(), draws:
        yield


def prepare(net):
    """Fills the weights, and turns dropout off, since its masks differ between the sides.

    Without momentum, one training pass sets the running statistics. With the initial ones, a deep
    network's outputs would overflow or forget the input.
    """

    def adjust(block):
        if isinstance(block, mx.gluon.nn.Dropout):
            block._rate = 0
        elif isinstance(block, mx.gluon.nn.BatchNorm):
            block._kwargs["momentum"] = 0

    net.apply(adjust)
    net.initialize(ByName(), force_reinit=True)
    return net


def leaves(nested):
    if isinstance(nested, list | tuple):
        return [leaf for part in nested for leaf in leaves(part)]
    return [nested]


def sample(array):
    """The shape, and a few thousand elements from all over the array."""
    values = array.asnumpy()
    if values.size > _SAMPLE:
        return values.shape, values.ravel()[np.arange(_SAMPLE) * 1_000_003 % values.size]
    return values.shape, values.ravel()


def gradients(net):
    parameters = net.collect_params().items()
    return {name: sample(p.grad()) for name, p in parameters if p.grad_req != "null" and p._data}
