"""Frozen statistics, accumulated gradients, and layers of other types."""

import copy
import pickle

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn
from mxnet.gluon.model_zoo import vision
from side_by_side import assert_agrees, assert_same, run_here

FORMS = ["layers", "hybridized", "imported", "imported inside", "loaded", "pickled"]


def resnet():
    return vision.ResNetV1(vision.BasicBlockV1, [1, 1], [4, 4, 8], classes=3, thumbnail=True)


def images():
    return nd.array(np.random.RandomState(0).rand(4, 3, 6, 6))


def values(net, select=None):
    return [param.data().asnumpy() for param in net.collect_params(select).values()]


def train_once(net):
    with autograd.record():
        output = net(images())
    output.backward()
    return output.asnumpy()


def trained(form, folder):
    """A network that has run, so that any graph exists before the test changes it."""
    net = resnet()
    net.initialize(mx.init.Xavier())
    net.hybridize(form != "layers")
    train_once(net)
    if form.startswith("imported"):
        net.export(folder / "net")
        files = folder / "net-symbol.json", "data", folder / "net-0000.params"
        net = inner = gluon.SymbolBlock.imports(*files)
    if form == "imported inside":
        net = nn.HybridSequential()
        net.add(inner, nn.Activation("tanh"))
        net.hybridize()
    if form == "loaded":
        net.save(folder / "net")
        net = resnet()
        net.load(folder / "net")
    if form == "pickled":
        net = pickle.loads(pickle.dumps(net))
    train_once(net)
    return net


@pytest.mark.parametrize("form", FORMS)
def test_frozen_batch_norm_trains_with_the_statistics_of_inference(form, tmp_path):
    net = trained(form, tmp_path)
    statistics, predicted = values(net, ".*running"), net(images()).asnumpy()
    net.freeze_batch_norm()
    for frozen in (net, copy.deepcopy(net)):
        assert_same(train_once(frozen), predicted)
        assert_same(values(frozen, ".*running"), statistics, tolerance=0)
        for gamma in frozen.collect_params(".*gamma").values():
            assert gamma.grad().asnumpy().any()

    net.freeze_batch_norm(False)
    assert not np.allclose(train_once(net), predicted)
    for before, after in zip(statistics, values(net, ".*running"), strict=True):
        assert not np.array_equal(before, after)


@pytest.mark.parametrize("form", ["layers", "hybridized", "loaded"])
def test_freezing_a_part_reaches_the_graph_of_the_whole(form, tmp_path):
    net = trained(form, tmp_path)
    before = values(net, ".*running_mean")
    net.features[1].freeze_batch_norm()
    train_once(net)
    is_kept = list(map(np.array_equal, before, values(net, ".*running_mean")))
    assert is_kept == [True] * 2 + [False] * 3


@pytest.mark.parametrize("form", ["hybridized", "imported"])
def test_a_frozen_network_is_exported_frozen(form, tmp_path):
    net = trained(form, tmp_path)
    net.freeze_batch_norm()
    net.export(tmp_path / "frozen")
    attributes = mx.sym.load(tmp_path / "frozen-symbol.json").attr_dict().values()
    assert {one["use_global_stats"] for one in attributes if "use_global_stats" in one} == {"True"}


@pytest.mark.parametrize("form", ["hybridized", "imported"])
def test_a_graph_adds_up_gradients_until_they_are_zeroed(form, tmp_path):
    net = trained(form, tmp_path)
    params = net.collect_params(".*(weight|bias|gamma|beta)")

    def gradients():
        return [param.grad().asnumpy() for param in params.values()]

    once = gradients()
    params.setattr("grad_req", "add")
    for passes in (3, 1):
        params.zero_grad()
        for _ in range(passes):
            train_once(net)
        assert_same(gradients(), [passes * gradient for gradient in once])


def test_a_graph_adds_every_use_of_a_shared_parameter():
    layer = nn.Dense(1, use_bias=False, in_units=1, weight_initializer=mx.init.Constant(3))
    net = nn.HybridSequential()
    net.add(layer, layer)
    layer.weight.grad_req = "add"
    net.initialize()
    net.hybridize(static_alloc=True)
    for _ in range(2):
        with autograd.record():
            total = net(nd.array([[1]])) + net(nd.array([[10]]))
        total.backward()
    assert layer.weight.grad().asscalar() == 2 * (2 * 3 * 11)


def typed_network(dtype, hybridize):
    return f"""
        net = nn.HybridSequential()
        net.add(nn.Embedding(5, 3, dtype="{dtype}"), nn.Dense(2, "tanh", dtype="{dtype}"))
        net.initialize()
        net.hybridize({hybridize})
        x = nd.array([[0, 4], [2, 2]])
        net(x)
        for param in net.collect_params().values():
            param.set_data(uniform(*param.shape).astype("{dtype}"))
        with autograd.record():
            y = net(x)
        y.backward()
        result = [y.asnumpy(), *(p.grad().asnumpy() for p in net.collect_params().values())]
    """


@pytest.mark.parametrize("hybridize", [False, True])
def test_dense_and_embedding_compute_in_float64(reference, hybridize):
    assert_agrees(reference, typed_network("float64", hybridize), tolerance=1e-12)


@pytest.mark.parametrize("hybridize", [False, True])
def test_dense_and_embedding_compute_in_float16(hybridize):
    exact = run_here(typed_network("float64", hybridize))
    rounded = [array.astype(np.float16) for array in exact]
    assert_same(run_here(typed_network("float16", hybridize)), rounded, tolerance=4e-3)
