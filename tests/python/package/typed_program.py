"""What test_stubs.py has mypy check. Each mistake is marked with the error that it must give."""

from typing import assert_type

import numpy

import mxnet as mx
from mxnet import autograd, gluon, np, npx
from mxnet.ndarray import NDArray
from mxnet.symbol import Symbol

x = mx.nd.ones((2, 3, 8, 8), ctx=mx.cpu())
assert_type(x, NDArray)
assert_type(x.shape, tuple[int, ...])
assert_type(mx.nd.relu(x), NDArray)
assert_type(mx.nd.Pooling(x, kernel=(2, 2), pool_type="max", stride=[2, 2]), NDArray)
assert_type(mx.nd.concat(x, x, dim=numpy.int64(1)), NDArray)
assert_type(mx.nd.cast(x, dtype=numpy.float16), NDArray)
assert_type(mx.nd.moments(x, axes=1), list[NDArray])
assert_type(x.sum(axis=(0, 1), keepdims=True).sqrt().detach(), NDArray)
assert_type(2 * x + x, NDArray)
assert_type(mx.nd.contrib.BilinearResize2D(x, height=4, width=4), NDArray)
assert_type(mx.nd.contrib.isnan(x), NDArray)
assert_type(mx.nd.random.uniform_like(x, high=2), NDArray)
assert_type(mx.nd.linalg.gemm2(x, x, alpha=0.5), NDArray)
assert_type(mx.nd.sparse.abs(x), NDArray)
assert_type(mx.nd.image.flip_left_right(x), NDArray)
assert_type(mx.nd.op.exp(x), NDArray)

data = mx.sym.var("data")
assert_type(mx.sym.FullyConnected(data, num_hidden=4, name="fc", lr_mult=0.1), Symbol)
assert_type(mx.sym.contrib.quadratic(data, a=1), Symbol)
assert_type(data.softmax(axis=1) + 1, Symbol)

net = gluon.nn.Dense(3)
net.initialize(mx.init.Xavier())
assert_type(mx.gluon.nn.Dense(3), gluon.nn.Dense)
assert_type(mx.gluon.data.ArrayDataset(x), gluon.data.ArrayDataset)
x.attach_grad()
with autograd.record():
    net(x).backward()
x.grad.asnumpy()
assert_type(mx.io.NDArrayIter(x), mx.io.NDArrayIter)

y = np.array([1.0, 2.0], dtype=np.float32)
npx.softmax(np.add(y, np.pi).reshape(1, 2).sum(axis=0), axis=0)
assert_type(y, np.ndarray)


def mistakes() -> None:
    mx.nd.rellu(x)  # type: ignore[attr-defined]
    mx.sym.contrib.quadratick(data)  # type: ignore[attr-defined]
    mx.gluon.nn.Dence(3)  # type: ignore[attr-defined]
    np.arrange(3)  # type: ignore[attr-defined]
    x.summ()  # type: ignore[attr-defined]
    data.summ()  # type: ignore[attr-defined]
    mx.nd.softmax(x, axis="last")  # type: ignore[arg-type]
    mx.nd.softmax(x, axes=1)  # type: ignore[call-arg]
    x.sum(axis=0.5)  # type: ignore[arg-type]
    mx.nd.relu(data)  # type: ignore[arg-type]
    mx.sym.Convolution(data, kernel=(3, 3), num_filter=1.5)  # type: ignore[arg-type]
    npx.softmax(y, axis="last")  # type: ignore[arg-type]
    mx.nd.zeros((2, 3), ctx=3.5)  # type: ignore[arg-type]
