"""What `F.np` takes beyond NumPy's arguments, and the other places where MXNet has these names."""

import importlib

import pytest

import mxnet as mx
from mxnet import np


def test_a_function_takes_its_operators_arguments():
    x = np.array([[1, 2], [3, 4]])
    assert mx.nd.np.diag(data=x).tolist() == mx.nd.np.diag(x).tolist() == [1, 4]
    assert mx.nd.np.prod(x, 0, None, True).tolist() == [[3, 8]]  # NumPy has `out` there.
    out = np.zeros((2, 2))
    assert mx.nd.np.transpose(x, out=out) is out and out.tolist() == [[1, 3], [2, 4]]
    assert mx.nd.npx.reshape(x, (-5,)).shape == (4,)
    assert mx.sym.np.sum(mx.sym.var("x").as_np_ndarray(), name="total").name == "total"


def test_the_operators_beneath_give_the_kind_of_their_module():
    assert type(mx.nd.np._internal.ones(shape=2)) is np.ndarray
    assert type(mx.sym.np._internal.ones(shape=2)) is mx.sym.np._Symbol


def test_a_cached_graph_gives_the_kind_of_its_symbol():
    x = mx.sym.var("x")
    assert type(mx.nd.CachedOp(x.as_np_ndarray() + 1)(np.ones(2))) is np.ndarray
    assert type(mx.nd.CachedOp(x + 1)(mx.nd.ones(2))) is mx.nd.NDArray


@pytest.mark.parametrize(("module", "name"), [("multiarray", "ndarray"), ("io", "genfromtxt")])
def test_names_can_be_imported_from_where_mxnet_defines_them(module, name):
    assert getattr(importlib.import_module(f"mxnet.numpy.{module}"), name) is getattr(np, name)
