"""Holds SyncBatchNorm on the ranks' batches to BatchNorm on them joined."""

import numpy as np

import mxnet as mx
from mxnet import autograd, nd
from mxnet import distributed as dist

EPS, MOMENTUM = 1e-5, 0.75
GAMMA, BETA = np.array([0.5, 2, -1]), np.array([0.25, 0, 1])


def own_rows(counts):
    begin = sum(counts[: dist.rank()])
    return slice(begin, begin + counts[dist.rank()])


def batch_and_heads(counts, image, dtype, center=0):
    """In float64, but with values that the dtype holds. Each row has a mean of its own."""
    rows = sum(counts[: dist.size()])
    batch, heads = np.random.normal(size=(2, rows, 3, *image))
    batch += center + np.linspace(-1, 1, rows).reshape(-1, *[1] * (batch.ndim - 1))
    return [nd.array(x).astype(dtype).astype("float64").asnumpy() for x in (batch, heads)]


def run(operator, batch, heads, dtype, **params):
    """Returns the output, the three gradients and the moving statistics, in float64."""
    wide = "float64" if dtype == "float64" else "float32"
    inputs = [nd.array(batch, dtype="float64").astype(dtype)]
    inputs += [nd.array(x, dtype=wide) for x in (GAMMA, BETA, np.zeros(3), np.ones(3))]
    for array in inputs[:3]:
        array.attach_grad()
    with autograd.record():
        output = operator(
            *inputs, **{"eps": EPS, "momentum": MOMENTUM, "fix_gamma": False} | params
        )
    output.backward(nd.array(heads, dtype="float64").astype(dtype))
    assert output.dtype == inputs[0].dtype
    return [x.astype("float64") for x in (output, *(x.grad for x in inputs[:3]), *inputs[3:])]


def check_against_joined(counts, image, dtype, tolerance, center=0, **params):
    batch, heads = batch_and_heads(counts, image, dtype, center)
    rows = own_rows(counts)
    with mx.cpu():
        expected = [x.asnumpy() for x in run(nd.BatchNorm, batch, heads, "float64", **params)]
    results = run(nd.contrib.SyncBatchNorm, batch[rows], heads[rows], dtype, key="k", **params)
    dist.all_reduce(results[2:4])
    expected[:2] = [x[rows] for x in expected[:2]]
    for result, value in zip(results, expected, strict=True):
        np.testing.assert_allclose(result.asnumpy(), value, rtol=tolerance, atol=tolerance)
    for moving in results[4:]:
        assert len(set(dist.all_gather_object(moving.asnumpy().tobytes()))) == 1
