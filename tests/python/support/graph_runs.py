"""Runs a graph with the passes and without them."""

import numpy as np
from numpy.testing import assert_allclose

import mxnet as mx
from mxnet import autograd, nd
from operators_run import operators_run


def steps_of(function):
    """How often each operator runs in `function`."""
    with operators_run() as counts:
        function()
    return counts


def run(graph, values, dtype="float32", is_train=False):
    """The outputs and, in training, the gradients."""
    inputs = [nd.array(values[name], dtype=dtype) for name in graph.list_inputs()]
    for array in inputs if is_train else []:
        array.attach_grad()
    with autograd.record() if is_train else autograd.pause():
        outputs = nd.CachedOp(graph)(*inputs)
    outputs = outputs if isinstance(outputs, list) else [outputs]
    if is_train:
        heads = [np.random.default_rng(0).normal(size=y.shape) for y in outputs]
        autograd.backward(outputs, [nd.array(head, dtype=dtype) for head in heads])
        outputs += [array.grad for array in inputs]
    return [array.asnumpy() for array in outputs]


def run_plainly(*args, **options):
    with mx.config.override(MXNET_EXEC_OPTIMIZE=False):
        return run(*args, **options)


def normal(**shapes):
    generator = np.random.default_rng(0)
    return {name: np.float32(generator.normal(size=shape)) for name, shape in shapes.items()}


def check_against_float64(graph, values, is_train=False):
    exact = run_plainly(graph, values, "float64", is_train)
    for actual, expected in zip(run(graph, values, is_train=is_train), exact, strict=True):
        assert_allclose(actual, expected, rtol=0, atol=1e-5 * abs(expected).max())
