"""Holds a float32 convolution and its gradients to the float64 ones."""

import numpy as np

from mxnet import autograd, nd

# Of the largest value in a result. docs/performance.md states these.
DIRECT_ERROR = 3e-6
WINOGRAD_ERROR = 1e-5


def results(values, dtype, train=True, **params):
    """The output, and the gradients of the data, the weight and the bias."""
    arrays = [nd.array(value, dtype=dtype) for value in values]
    for array in arrays:
        array.attach_grad()
    with autograd.record(train):
        output = nd.Convolution(*arrays, num_filter=len(values[1]), **params)
    head = np.random.default_rng(1).standard_normal(output.shape, np.float32)
    output.backward(nd.array(head, dtype=dtype))
    return [array.asnumpy() for array in (output, *(array.grad for array in arrays))]


def operands(batch, channels, filters, image, kernel, channels_last=False):
    shapes = [(batch, channels, *image), (filters, channels, *kernel)]
    if channels_last:
        shapes = [(shape[0], *shape[2:], shape[1]) for shape in shapes]
    return [np.random.normal(size=shape).astype(np.float32) for shape in (*shapes, (filters,))]


def assert_accurate(values, bound, **params):
    exact = results(values, "float64", **params)
    for actual, expected in zip(results(values, "float32", **params)[:3], exact, strict=False):
        assert np.abs(actual - expected).max() <= bound * np.abs(expected).max(), params
