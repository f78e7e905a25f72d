"""Gluon's recurrent layers and cells, beside MXNet's and beside each other."""

import copy
import pickle

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd
from mxnet.gluon import rnn
from mxnet.gluon.contrib import rnn as contrib_rnn
from side_by_side import assert_agrees, assert_same, program, run_here

HELPERS = """
rnn, contrib = gluon.rnn, gluon.contrib.rnn

def stack(kind, *cells):
    stacked = kind()
    for cell in cells:
        stacked.add(cell)
    return stacked

def values(nested):
    return [values(x) for x in nested] if isinstance(nested, (list, tuple)) else nested.asnumpy()

def total(nested):
    if isinstance(nested, (list, tuple)):
        return sum(total(x) for x in nested)
    return (nested * uniform(*nested.shape)).sum()

def report(block, x, call):
    block.initialize()
    call()
    randomize(block)
    x.attach_grad()
    with autograd.record(train_mode=trains):
        outputs = call()
        loss = total(outputs)
    loss.backward(train_mode=trains)
    grads = {name: p.grad().asnumpy() for name, p in block.collect_params().items()}
    paths = list(block._collect_params_with_prefix())
    return [values(outputs), x.grad.asnumpy(), grads, paths, repr(block), block.state_info(2)]
"""

LAYERS = [
    "rnn.RNN(4)",
    "rnn.RNN(4, 2, 'tanh', 'NTC', bidirectional=True)",
    "rnn.LSTM(4, 2, bidirectional=True)",
    "rnn.LSTM(4, layout='NTC', input_size=5, prefix='own_')",
    "rnn.GRU(5, 3, 'NTC')",
    "rnn.GRU(4, 2, bidirectional=True)",
]


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("layer", LAYERS)
def test_layer(reference, layer, hybrid):
    source = f"""{HELPERS}
layer, x = {layer}, uniform(3, 3, 5)
layer.hybridize(hybrid)
states = layer.begin_state(3, func=lambda shape, **_: uniform(*shape))
result = report(layer, x, lambda: layer(x, states))
layer.hybridize(hybrid)
result.append(values(layer(x)))
"""
    assert_agrees(reference, source, 1e-4, hybrid=hybrid, trains=True)


@pytest.mark.parametrize("hybrid", [False, True])
def test_projection(reference, hybrid):
    source = f"""{HELPERS}
layer, x = rnn.LSTM(4, 2, bidirectional=True, projection_size=3), uniform(3, 2, 5)
layer.initialize()
layer.hybridize(hybrid)
states = layer.begin_state(2)
layer(x, states)
randomize(layer)
result = values(layer(x, states)), list(layer._collect_params_with_prefix())
"""
    assert_agrees(reference, source, hybrid=hybrid)


CELLS = [
    "rnn.RNNCell(4)",
    "rnn.RNNCell(4, 'softsign')",
    "rnn.LSTMCell(4, input_size=4)",
    "rnn.GRUCell(4)",
    "contrib.LSTMPCell(5, 3)",
    "rnn.ResidualCell(rnn.GRUCell(4))",
    "rnn.ZoneoutCell(rnn.LSTMCell(4), 0.5, 0.5)",
    "contrib.VariationalDropoutCell(rnn.LSTMCell(4), 0.5, 0, 0.5)",
    "stack(rnn.SequentialRNNCell, rnn.LSTMCell(3), rnn.DropoutCell(.5), rnn.RNNCell(2,'softrelu'))",
    "stack(rnn.HybridSequentialRNNCell, rnn.GRUCell(3), rnn.ResidualCell(rnn.LSTMCell(3)))",
    "rnn.BidirectionalCell(rnn.LSTMCell(3), rnn.GRUCell(2))",
    "rnn.ResidualCell(rnn.BidirectionalCell(rnn.RNNCell(2), rnn.RNNCell(2)))",
]


@pytest.mark.parametrize("cell", CELLS)
def test_unroll(reference, cell):
    source = f"""{HELPERS}
result = []
for layout, merge, lengths, hybrid in [
    ("NTC", None, None, False),
    ("TNC", True, None, True),
    ("NTC", True, nd.array([1, 3, 2]), False),
    ("TNC", False, nd.array([3, 2, 1]), True),
]:
    cell, x = {cell}, uniform(3, 3, 4)
    cell.hybridize(hybrid)
    result.append(report(cell, x, lambda: cell.unroll(3, x, None, layout, merge, lengths)))
"""
    assert_agrees(reference, source, 1e-4, trains=False)


@pytest.mark.parametrize("kind", ["RNN", "LSTM", "GRU"])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_convolutional_cell(reference, kind, rank):
    source = f"""{HELPERS}
shape = (2, 5, 4, 3)[: {rank} + 1]
cell = contrib.Conv{rank}D{kind}Cell(shape, 3, 2, 3, i2h_pad=1, i2h_dilate=2, h2h_dilate=2)
x = uniform(2, 2, *shape)
result = report(cell, x, lambda: cell.unroll(2, x, merge_outputs=True))
"""
    assert_agrees(reference, source, 2e-4, trains=True)


def test_cells_inside_a_hybrid_block_have_the_names_and_values_of_mxnet(reference):
    source = f"""{HELPERS}
class Tagger(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        with self.name_scope():
            self.cell = rnn.BidirectionalCell(rnn.LSTMCell(3), rnn.GRUCell(2))
            self.layer = rnn.LSTM(4, layout="NTC", bidirectional=True)

    def hybrid_forward(self, F, x, lengths):
        outputs, states = self.cell.unroll(3, x, merge_outputs=True, valid_length=lengths)
        return self.layer(outputs), states

net, inputs = Tagger(), (uniform(2, 3, 4), nd.array([2, 3]))
net.initialize()
net.hybridize()
net(*inputs)
randomize(net)
outputs, states = net(mx.sym.var("x"), mx.sym.var("n"))
graph = mx.sym.Group([outputs, *states])
result = values(net(*inputs)), graph.list_arguments(), graph.list_outputs()
"""
    assert_agrees(reference, source)


@pytest.mark.parametrize("lengths", [None, [1, 3, 2]])
@pytest.mark.parametrize("hybrid", [False, True])
def test_dynamic_unroll_equals_unroll(lengths, hybrid):
    class Loop(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.cell = rnn.LSTMCell(4)

        def hybrid_forward(self, F, x, states, lengths=None):
            return contrib_rnn.rnn_cell.dynamic_unroll(self.cell, x, states, 0, 0, "NTC", lengths)

    net, x = Loop(), nd.random.normal(shape=(3, 3, 5))
    lengths = lengths and nd.array(lengths)
    net.initialize(mx.init.Uniform(1))
    wanted, last = net.cell.unroll(3, x, merge_outputs=True, valid_length=lengths)
    net.hybridize(hybrid)
    outputs, states = net(x, net.cell.begin_state(3), lengths)
    assert_same([y.asnumpy() for y in (outputs, *states)], [y.asnumpy() for y in (wanted, *last)])


MODEL = """
net = nn.HybridSequential()
with net.name_scope():
    net.add(gluon.rnn.GRU(3, bidirectional=True), gluon.rnn.LSTM(4, 2, "NTC"), nn.Dense(2))
x = uniform(3, 2, 5)
"""
SAVE = f"""{MODEL}
net.initialize(mx.init.Uniform(1))
net.hybridize()
result = net(x).asnumpy()
net.save_parameters(folder + "/own.params")
net.export(folder + "/net")
"""
LOAD = f"""{MODEL}
net.load_parameters(folder + "/own.params")
graph = gluon.SymbolBlock.imports(folder + "/net-symbol.json", "data", folder + "/net-0000.params")
result = [net(x).asnumpy(), graph(x).asnumpy()]
"""


def test_files_go_both_ways(reference, tmp_path):
    folder = str(tmp_path)
    theirs = reference(program(SAVE), folder=folder)
    assert_same(run_here(LOAD, folder=folder), [theirs] * 2)
    ours = run_here(SAVE, folder=folder)
    assert_same(reference(program(LOAD), folder=folder), [ours] * 2)


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("kind", [rnn.GRU, rnn.LSTM])
def test_lengths_give_what_each_sequence_gives_alone(kind, hybrid):
    layer = kind(4, 2, bidirectional=True, input_size=5, use_sequence_length=True)
    alone = kind(4, 2, bidirectional=True, params=layer.collect_params())
    layer.initialize(mx.init.Uniform(1))
    layer.hybridize(hybrid)
    x = nd.random.normal(shape=(3, 2, 5))
    x[2, 0] = np.nan
    outputs, states = layer(x, layer.begin_state(2), nd.array([2, 3]))
    wanted, last = alone(x[:2, :1], alone.begin_state(1))
    assert_same(outputs[:2, :1].asnumpy(), wanted.asnumpy())
    assert_same([y[:, :1].asnumpy() for y in states], [y.asnumpy() for y in last])
    assert not outputs[2, 0].asnumpy().any()


def test_a_hybridized_layer_takes_calls_with_and_without_states_and_can_be_copied():
    layer, x = rnn.LSTM(4), nd.random.normal(shape=(3, 2, 5))
    layer.initialize()
    layer.hybridize()
    wanted = layer(x).asnumpy()
    for twin in (layer, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert_same(twin(x, twin.begin_state(2))[0].asnumpy(), wanted)


@pytest.mark.parametrize("hybrid", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_cast(dtype, hybrid):
    layer, x = rnn.GRU(4, 2), nd.random.normal(shape=(3, 2, 5))
    layer.initialize(mx.init.Uniform(1))
    layer.hybridize(hybrid)
    wanted = layer(x).asnumpy()
    layer.cast(dtype)
    assert_same(layer(x.astype(dtype)).asnumpy(), wanted.astype(dtype), 5e-3)


@pytest.mark.parametrize("hybrid", [False, True])
def test_variational_dropout_keeps_its_masks_for_one_sequence(hybrid):
    for rates in ({"drop_outputs": 0.5}, {"drop_outputs": 0.5, "drop_states": 0.5}):
        cell = contrib_rnn.VariationalDropoutCell(rnn.RNNCell(50), **rates)
        cell.initialize()
        cell.hybridize(hybrid)
        with autograd.train_mode():
            first, second = (
                cell.unroll(3, nd.ones((2, 3, 4)), merge_outputs=True)[0].asnumpy() == 0
                for _ in range(2)
            )
        assert 0.3 < first.mean() < 0.7
        assert (first == first[:, :1]).all()
        assert (first != second).any()


@pytest.mark.parametrize("hybrid", [False, True])
def test_zoneout_repeats_the_output_before(hybrid):
    cell = rnn.ZoneoutCell(rnn.RNNCell(500), zoneout_outputs=0.25)
    cell.initialize()
    cell.hybridize(hybrid)
    with autograd.train_mode():
        outputs, _ = cell.unroll(2, nd.random.normal(shape=(4, 2, 3)))
    assert (outputs[0] == outputs[1]).mean().asscalar() == pytest.approx(0.25, abs=0.04)


def test_the_activations_of_a_cell_can_be_blocks():
    named = rnn.LSTMCell(3, activation="relu", recurrent_activation="softsign")
    blocks = {
        "activation": gluon.nn.LeakyReLU(0),
        "recurrent_activation": gluon.nn.Activation("softsign"),
    }
    twin, x = rnn.LSTMCell(3, params=named.params, **blocks), nd.random.normal(shape=(2, 3, 4))
    named.initialize(mx.init.Uniform(1))
    assert_same(*[cell.unroll(3, x, merge_outputs=True)[0].asnumpy() for cell in (twin, named)])


def test_mistakes_are_named():
    layer, x = rnn.LSTM(4, input_size=5, prefix="lstm_"), nd.ones((3, 2, 5))
    layer.initialize()
    base = rnn.RNNCell(2)
    rnn.ResidualCell(base)
    for call, kind, message in [
        (lambda: layer(x[0]), ValueError, r"takes TNC input, got shape \(2, 5\)"),
        (lambda: layer(x[:, :, :4]), mx.MXNetError, "takes 5 features"),
        (lambda: layer(x, layer.begin_state(3)), ValueError, r"\(1, 2, 4\).*got.*\(1, 3, 4\)"),
        (lambda: layer(x, None, nd.ones(2)), ValueError, "takes no sequence_length"),
        (lambda: rnn.GRU(4, layout="CTN"), AssertionError, "CTN"),
        (lambda: rnn.RNN(4, activation="elu"), ValueError, "elu"),
        (lambda: rnn.GRUCell(2).unroll(3, x), AssertionError, "length is 3, but.* 2 steps"),
        (lambda: rnn.GRUCell(2).unroll(2, x.asnumpy()), TypeError, "got ndarray"),
        (base.begin_state, AssertionError, "inside a modifier"),
        (lambda: rnn.BidirectionalCell(base, base)(x, []), NotImplementedError, "use unroll"),
        (lambda: contrib_rnn.Conv1DRNNCell((2, 5), 3, 3, 2), AssertionError, "odd"),
    ]:
        with pytest.raises(kind, match=message):
            call()


@pytest.mark.parametrize("hybrid", [False, True])
def test_ctc_loss(reference, hybrid):
    source = """
    label, steps, lengths = nd.array([[0, 0, 2], [1, 2, -1]]), nd.array([6, 4]), nd.array([2, 1])
    result = []
    for layouts, others in [
        (("NTC", "NT"), ()),
        (("TNC", "TN"), (steps,)),
        (("NTC", "TN"), (None, lengths)),
        (("TNC", "NT"), (steps, lengths, uniform(2))),
    ]:
        loss = gluon.loss.CTCLoss(*layouts, weight=2)
        loss.hybridize(hybrid)
        x = uniform(2, 6, 4) if layouts[0] == "NTC" else uniform(6, 2, 4)
        x.attach_grad()
        with autograd.record():
            y = loss(x, label if layouts[1] == "NT" else label.T, *others)
        y.backward()
        result.append([y.asnumpy(), x.grad.asnumpy(), repr(loss)])
    """
    assert_agrees(reference, source, hybrid=hybrid)
