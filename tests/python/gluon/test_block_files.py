"""`Block.save` and `Block.load`, and other ways to a block's graph."""

import json

import numpy as np
import pytest

import mxnet as mx
from mxnet import gluon, nd
from mxnet.gluon import nn
from side_by_side import assert_same, program, run_here

BUILD = """
        def build():
            body = nn.HybridSequential()
            with body.name_scope():
                body.add(nn.Dense(3, "tanh"), nn.BatchNorm(), nn.Dense(3, in_units=3))
                body.add(nn.Dense(3, params=body[2].params, prefix="tied_"))
            net = nn.Sequential()
            net.add(body, nn.Lambda("relu"), nn.Dense(2))
            return net

        x = uniform(2, 4)
"""
SAVE = """
        net = build()
        net.initialize()
        net.hybridize(hybridize)
        net(x)
        randomize(net)
        net.save(prefix)
        result = net(x).asnumpy(), list(net.collect_params())
"""
LOAD = """
        build()  # So that the automatic names differ.
        net = build()
        net.load(prefix)
        result = net(x).asnumpy(), list(net.collect_params())
"""


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("we_save", [False, True])
def test_saved_blocks_cross_between_us_and_mxnet(reference, tmp_path, hybridize, we_save):
    values = {"prefix": str(tmp_path / "net"), "hybridize": hybridize}
    if we_save:
        saved = run_here(BUILD + SAVE, **values)
        # MXNet misnames a shared parameter as it loads, but runs.
        assert_same(reference(program(BUILD + LOAD), **values)[0], saved[0])
    else:
        saved = reference(program(BUILD + SAVE), **values)
    assert_same(run_here(BUILD + LOAD, **values), saved)


def dense_network(activation="relu", units=2):
    net = nn.HybridSequential()
    with net.name_scope():
        net.add(nn.Dense(units, activation, in_units=2))
    net.initialize(mx.init.One())
    return net


@pytest.fixture
def saved(tmp_path):
    net = dense_network()
    net.hybridize()
    net(nd.ones((1, 2)))
    net.save(tmp_path / "net")
    return tmp_path / "net"


def test_a_loaded_block_runs_the_saved_graph_until_it_is_traced_again(saved):
    net, x = dense_network("tanh"), nd.ones((1, 2))
    net.load(saved)
    assert net(x).asnumpy().tolist() == [[2, 2]]
    net.hybridize()
    np.testing.assert_allclose(net(x).asnumpy(), np.tanh([[2, 2]]), 1e-6)


def test_an_imported_model_can_be_saved_and_loaded(tmp_path):
    def imported():
        data = mx.sym.var("data")
        block = gluon.SymbolBlock(mx.sym.FullyConnected(data, num_hidden=2, name="fc"), data)
        block.initialize()
        return block

    first, second, x = imported(), imported(), nd.ones((1, 3))
    expected = first(x).asnumpy()
    first.save(tmp_path / "net")
    second.load(tmp_path / "net")
    assert_same(second(x).asnumpy(), expected)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:50], "line 1"),
        (lambda text: "null", "NoneType"),
        (lambda text: text.replace('"dense1"', '"conv1"'), "no Dense in the place"),
        (lambda text: text.replace("in_format", "other"), "lacks the field 'in_format'"),
        (lambda text: text.replace("dense0_bias", "shift"), "no parameter for .*shift"),
        (lambda text: text.replace("FullyConnected", "Unheard"), "Unheard"),
    ],
)
def test_a_description_that_does_not_fit_changes_nothing(saved, damage, message):
    path, net = saved.with_name("net-model.json"), dense_network()
    net[0].weight.set_data(nd.zeros((2, 2)))
    names = list(net.collect_params())
    path.write_text(damage(path.read_text()))
    with pytest.raises(ValueError, match=f"net-model.json: .*{message}"):
        net.load(saved)
    assert list(net.collect_params()) == names
    assert not net[0].weight.data().asnumpy().any()


def test_a_failed_save_leaves_the_old_files(saved):
    with pytest.raises(RuntimeError, match="not been initialized"):
        nn.Dense(1).save(saved)
    assert "hybridsequential0" in json.loads(saved.with_name("net-model.json").read_text())


def test_optimize_for_makes_a_graph_to_export(tmp_path):
    net, x = dense_network(), nd.ones((1, 2))
    with pytest.raises(ValueError, match="needs a backend"):
        net.optimize_for(x)
    with pytest.raises(NotImplementedError, match="TensorRT"):
        net.optimize_for(x, backend="TensorRT")
    net.optimize_for(x, backend="MKLDNN")
    net.export(tmp_path / "net")
    assert mx.sym.load(tmp_path / "net-symbol.json").list_inputs()[0] == "data"


def test_an_imported_model_takes_the_nesting_of_the_exported_one(tmp_path):
    net = nn.HybridLambda(lambda F, x, absent, pair: (x + pair[0], [x * pair[1]]))
    inputs = nd.array([2]), None, [nd.array([3]), nd.array([4])]
    net.hybridize()
    net(*inputs)
    net.export(tmp_path / "net")
    imported = gluon.SymbolBlock.imports(tmp_path / "net-symbol.json", ["data0", "data1", "data2"])
    imported._in_format, imported._out_format = net._in_format, net._out_format
    total, [product] = imported(*inputs)
    assert (total.asscalar(), product.asscalar()) == (5, 8)
    assert gluon.block._regroup(*gluon.block._flatten(inputs, "input"))[1] is None
