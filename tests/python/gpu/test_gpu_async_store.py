"""The store 'dist_async' with arrays on GPUs, in real MPI processes."""

import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet import distributed as dist
from ranks import on_ranks

pytestmark = pytest.mark.two_gpus


@on_ranks(2)
def test_a_trainer_with_dense_and_sparse_weights_and_compression():
    ctx = mx.gpu(dist.rank())
    net = gluon.nn.Sequential()
    net.add(gluon.contrib.nn.SparseEmbedding(3, 1), gluon.nn.Dense(1, in_units=1))
    net.initialize(mx.init.Constant(1 + dist.rank()), ctx)
    net[1].weight.grad_req = "null"
    compression = {"type": "2bit", "threshold": 0.5}
    trainer = gluon.Trainer(
        net.collect_params(), "sgd", {"learning_rate": 1}, "dist_async", compression
    )
    for _ in range(1 + dist.rank()):
        with autograd.record():
            loss = net(nd.array([dist.rank()], ctx))
        loss.backward()
        trainer.step(1)
    dist.barrier()
    assert net[0].weight._reduce().asnumpy().ravel().tolist() == [0, -1, 1]
    bias = nd.empty(1, ctx)
    trainer._kvstore.pull(trainer._params.index(net[1].bias), bias)
    assert bias.asscalar() == -1.5
