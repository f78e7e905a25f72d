"""What the tests of TableBatchedEmbedding share."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, nd
from mxnet.gluon.contrib.nn import TableBatchedEmbedding

ADAGRAD = "exact_rowwise_adagrad"
ENSEMBLE = "ensemble_rowwise_adagrad"
GATE = "MXNET_FEATURE_TBE_ENSEMBLE_ROWWISE_ADAGRAD"

both_ways = pytest.mark.parametrize("hybridize", [False, True], ids=["imperative", "hybridized"])


@pytest.fixture
def ensemble_enabled():
    with mx.config.override(**{GATE: True}):
        yield


def block_with(weights, hybridize=False, **options):
    block = TableBatchedEmbedding([np.shape(table) for table in weights], **options)
    block.initialize()
    block.hybridize(hybridize)
    for table, values in zip(block.table_weights(), weights, strict=True):
        table[:] = np.asarray(values)
    return block


def random_tables(rng, shapes):
    return [rng.normal(size=shape).astype(np.float32) for shape in shapes]


def random_batch(rng, oracle, samples, weighted=False):
    """Has empty bags, repeated rows and pruned ones."""
    lengths = rng.integers(0, 6, (len(oracle.features), samples))
    counts = zip(oracle.features, lengths.sum(axis=1), strict=True)
    indices = np.concatenate([rng.integers(-1, len(oracle.weights[t]), n) for t, n in counts])
    batch = indices, np.append(0, lengths.cumsum())
    return (*batch, rng.normal(size=len(indices))) if weighted else batch


def train_step(block, grad, indices, offsets, sample_weights=None, dtype="int64"):
    """Returns the output, and the gradient of any per-sample weights."""
    inputs = [nd.array(np.array(values), dtype=dtype) for values in (indices, offsets)]
    if sample_weights is not None:
        inputs.append(nd.array(sample_weights))
        inputs[2].attach_grad()
    with autograd.record():
        output = block(*inputs)
    output.backward(nd.array(grad))
    return output.asnumpy(), None if sample_weights is None else inputs[2].grad.asnumpy()


def assert_tables(block, expected, tolerance=1e-5):
    for table, values in zip(block.table_weights(), expected, strict=True):
        np.testing.assert_allclose(np.float64(table.asnumpy()), values, rtol=0, atol=tolerance)
