"""Ranks that share each batch get the weights of one Module that has it all."""

import os
import warnings
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import distributed as dist
from mxnet import nd, sym
from ranks import on_ranks

BATCH = 6
X = np.random.default_rng(1).normal(size=(2 * BATCH, 4))
Y = np.arange(2 * BATCH) % 2
SGD = {"learning_rate": 0.5, "momentum": 0.9}
both_ways = pytest.mark.parametrize("on_store", ["1", "0"])


def classifier(hidden=3):
    layer = sym.FullyConnected(sym.var("data"), num_hidden=hidden, name="first").tanh()
    return sym.SoftmaxOutput(sym.FullyConnected(layer, num_hidden=2, name="last"), name="softmax")


def batches(rank, size, data=X):
    return mx.io.NDArrayIter(data[rank::size], Y[rank::size], BATCH // size)


def assert_alike(train, on_store="1"):
    """`train(kvstore, rank, size)` returns arrays by name. Each rank has a seed of its own."""
    results = []
    for kvstore, rank, size in (("dist_sync", dist.rank(), dist.size()), ("local", 0, 1)):
        mx.random.seed(rank)
        with mock.patch.dict(os.environ, MXNET_UPDATE_ON_KVSTORE=on_store):
            arrays = train(kvstore, rank, size)
        results.append(np.concatenate([arrays[name].asnumpy().ravel() for name in sorted(arrays)]))
    assert_allclose(*results, atol=1e-5)
    assert_array_equal(results[0], dist.broadcast_object(results[0]))


@on_ranks(2)
def test_the_ranks_batches_may_differ_in_size():
    def train(kvstore, rank, size):
        rows = np.split(np.arange(BATCH), [4][: size - 1])[rank]
        module = mx.mod.Module(classifier())
        data = mx.io.NDArrayIter(X[rows], Y[rows], len(rows))
        module.fit(data, kvstore=kvstore, optimizer_params=SGD, num_epoch=2)
        return module.get_params()[0]

    assert_alike(train)


@on_ranks(2, 3)
@both_ways
@pytest.mark.parametrize("devices", [1, 2])
def test_fit(on_store, devices):
    def train(kvstore, rank, size):
        contexts = [mx.cpu(i) for i in range(devices)]
        module = mx.mod.Module(classifier(), context=contexts, fixed_param_names=["first_weight"])
        module.fit(
            batches(rank, size),
            kvstore=kvstore,
            optimizer_params=SGD,
            initializer=mx.init.Normal(0.5),
            num_epoch=2,
        )
        assert kvstore == "local" or module._update_on_kvstore == (on_store == "1")
        return module.get_params()[0]

    assert_alike(train, on_store)


@on_ranks(2)
def test_feed_forward_with_a_fixed_epoch_size():
    def train(kvstore, rank, size):
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            model = mx.model.FeedForward(classifier(), num_epoch=2, epoch_size=3, **SGD)
        model.fit(batches(rank, size), kvstore=mx.kv.create(kvstore))
        return model.arg_params

    assert_alike(train)


@on_ranks(2)
@both_ways
def test_ranks_may_be_in_different_buckets(on_store):
    def symbol_for(width):
        # The two buckets list their parameters in opposite orders.
        mean = sym.var("data").mean(axis=1, keepdims=True)
        terms = [sym.FullyConnected(mean + i, num_hidden=2, name=f"fc{i}") for i in (0, 1)]
        scores = sym.add_n(*(terms if width == 4 else terms[::-1]))
        return sym.SoftmaxOutput(scores, name="softmax"), ["data"], ["softmax_label"]

    def train(kvstore, rank, size):
        rows = nd.array(X[rank:BATCH:size, :1])
        labels = [("softmax_label", (len(rows),))]
        module = mx.mod.BucketingModule(symbol_for, 4)
        module.bind([("data", (len(rows), 4))], labels)
        module.init_params(mx.init.Normal(0.5))
        module.init_optimizer(kvstore, "sgd", SGD)
        for step in range(3):
            data = rows.repeat(width := 4 >> (step + rank) % 2, axis=1)
            label = nd.array(Y[rank:BATCH:size])
            described = {"provide_data": [("data", data.shape)], "provide_label": labels}
            module.forward_backward(mx.io.DataBatch([data], [label], bucket_key=width, **described))
            module.update()
        return module.get_params()[0]

    assert_alike(train, on_store)


@on_ranks(2)
@both_ways
def test_a_row_sparse_weight(on_store):
    def train(kvstore, rank, size):
        table = sym.var("table_weight", stype="row_sparse")
        scores = sym.sparse.Embedding(sym.var("data"), table, 7, 2, sparse_grad=True)
        module = mx.mod.Module(sym.SoftmaxOutput(scores, name="softmax"))
        data = batches(rank, size, np.arange(len(Y)) % 5)
        module.fit(data, kvstore=kvstore, optimizer_params=SGD, num_epoch=2)
        return module.get_params()[0]

    assert_alike(train, on_store)


@on_ranks(2)
def test_modules_that_disagree_are_told_the_parameter():
    module = mx.mod.Module(classifier(3 + dist.rank()))
    with pytest.raises(mx.MXNetError, match=r"'first_weight' as .*\(3, 4\).*\(4, 4\)"):
        module.fit(batches(dist.rank(), 2), kvstore="dist_sync", num_epoch=1)
