"""mx.rnn: symbolic cells, batches of sentences, and checkpoints."""

import numpy as np
import pytest

import mxnet as mx
from side_by_side import assert_agrees, assert_same, program, run_here

HELPERS = """
import warnings
warnings.filterwarnings("ignore", "NTC layout")
rnn = mx.rnn

def stack(*cells):
    stacked = rnn.SequentialRNNCell()
    for cell in cells:
        stacked.add(cell)
    return stacked

def flat(x):
    return [leaf for item in x for leaf in flat(item)] if isinstance(x, (list, tuple)) else [x]

def values(arrays):
    return {name: arrays[name].asnumpy() for name in sorted(arrays)}

def report(cell, shape, layout, merge):
    outputs, states = cell.unroll(3, mx.sym.var("x"), layout=layout, merge_outputs=merge)
    graph = mx.sym.Group(flat([outputs, states]))
    names = graph.list_arguments()
    args = {name: uniform(*size) for name, size in zip(names, graph.infer_shape(x=shape)[0])}
    results = [y.asnumpy() for y in graph.bind(mx.cpu(), args).forward()]
    unpacked = cell.unpack_weights(args)
    inits = {name: graph.attr_dict().get(name, {}).get("__init__") for name in names}
    described = [cell.state_info, sorted(cell.params._params), inits, graph.list_outputs()]
    nesting = [isinstance(x, list) for x in (outputs, *states)]
    return described, nesting, results, values(unpacked), values(cell.pack_weights(unpacked))
"""

CELLS = [
    "rnn.RNNCell(4, 'relu')",
    "rnn.LSTMCell(4, forget_bias=2.0)",
    "rnn.GRUCell(4)",
    "rnn.ResidualCell(rnn.GRUCell(4))",
    "rnn.ZoneoutCell(rnn.LSTMCell(4), 0.5, 0.5)",
    "stack(rnn.LSTMCell(3), rnn.DropoutCell(0.5), rnn.GRUCell(2))",
    "rnn.BidirectionalCell(rnn.LSTMCell(3), rnn.GRUCell(2))",
    "rnn.BidirectionalCell(rnn.FusedRNNCell(3), rnn.FusedRNNCell(2, mode='gru'))",
    "rnn.FusedRNNCell(3, 2, bidirectional=True, get_next_state=True)",
    "rnn.FusedRNNCell(3, 2, 'gru', dropout=0.5, get_next_state=True)",
    "rnn.FusedRNNCell(3, mode='rnn_tanh')",
    "rnn.FusedRNNCell(3, 2, 'gru', True, 0.5).unfuse()",
]


@pytest.mark.parametrize("cell", CELLS)
def test_unroll(reference, cell):
    source = f"""{HELPERS}
options = [("NTC", None), ("TNC", True), ("NTC", False)]
result = [report({cell}, (3, 3, 4), layout, merge) for layout, merge in options]
"""
    assert_agrees(reference, source)


@pytest.mark.parametrize("kind", ["RNN", "LSTM", "GRU"])
def test_convolutional_cell(reference, kind):
    source = f"""{HELPERS}
cell = rnn.Conv{kind}Cell((2, 2, 5, 6), 3, h2h_dilate=(2, 1), i2h_stride=(2, 1))
result = report(cell, (2, 3, 2, 5, 6), "NTC", True)
"""
    assert_agrees(reference, source, 1e-4)


@pytest.mark.parametrize("mode", ["rnn_relu", "rnn_tanh", "lstm", "gru"])
def test_a_checkpoint_of_a_fused_cell_serves_the_unfused_one(mode, tmp_path):
    fused = mx.rnn.FusedRNNCell(3, 2, mode, bidirectional=True)
    cells = [fused, fused.unfuse()]
    graphs = [cell.unroll(4, mx.sym.var("x"), merge_outputs=True)[0] for cell in cells]
    x = mx.nd.random.normal(shape=(2, 4, 5))
    args = {
        f"{mode}_parameters": mx.nd.random.uniform(-1, 1, graphs[0].infer_shape(x=x.shape)[0][1])
    }
    save = mx.rnn.do_rnn_checkpoint(fused, str(tmp_path / "net"), period=2)
    for epoch in range(2):
        save(epoch, graphs[0], args, {})
    assert [path.name for path in tmp_path.glob("*.params")] == ["net-0002.params"]
    wanted = graphs[0].eval(x=x, **args)[0].asnumpy()
    for cell, graph in zip(cells, graphs, strict=True):
        _, loaded, _ = mx.rnn.load_rnn_checkpoint([cell], tmp_path / "net", 2)
        assert_same(graph.eval(x=x, **loaded)[0].asnumpy(), wanted)


def test_fused_initializer(reference):
    source = """
    result = []
    for own in (None, mx.init.Constant(5)):
        init = mx.init.FusedRNN(own, 2, 2, "lstm", True, 3.0)
        vector = nd.ones(240) * 7
        init._init_weight(mx.init.InitDesc("parameters", None, mx.init.Constant(2)), vector)
        result.append([init.dumps(), vector.asnumpy()])
    """
    assert_agrees(reference, source)


def test_a_fused_initializer_keeps_its_own_initializer_in_a_symbol():
    init = mx.init.FusedRNN(mx.init.Constant(5), 1, 1, "gru")
    vector = mx.nd.ones(12)
    mx.init.One()(mx.init.InitDesc("parameters", {"__init__": init.dumps()}), vector)
    assert vector.asnumpy().tolist() == [5] * 6 + [0] * 6


def test_cells_that_are_given_the_same_params_share_weights():
    params = mx.rnn.RNNParams("shared_")
    stack = mx.rnn.SequentialRNNCell()
    for prefix in ("a_", "b_"):
        stack.add(mx.rnn.GRUCell(4, prefix, params))
    graph, _ = stack.unroll(2, mx.sym.var("x"), merge_outputs=True)
    assert graph.list_arguments() == ["x", *params._params]


BATCHES = """
import random as python_random
python_random.seed(1)
np.random.seed(1)
words = [["w%d" % n for n in random.randint(0, 9, random.randint(1, 8))] for _ in range(60)]
sentences, vocab = mx.rnn.encode_sentences(words, invalid_label=1)
result = [sentences, vocab, mx.rnn.encode_sentences(words[:2], vocab)]
for options in ({}, {"buckets": [6, 3, 4], "layout": "TN", "dtype": "int32", "invalid_label": 1}):
    batches = mx.rnn.BucketSentenceIter(sentences, 8, **options)
    result.append([batches.buckets, batches.default_bucket_key, repr(batches.provide_label)])
    for _ in range(2):
        for batch in batches:
            arrays = [x.asnumpy() for x in batch.data + batch.label]
            result.append([batch.bucket_key, batch.pad, repr(batch.provide_data), arrays])
        batches.reset()
"""


def test_batches_of_sentences(reference):
    assert_same(run_here(BATCHES), reference(program(BATCHES)))


def test_unknown_words_share_one_code_that_no_other_word_has():
    encode = mx.rnn.encode_sentences
    assert encode(["abc"], {"a": 0}, unknown_token="?") == ([[0, 1, 1]], {"a": 0, "?": 1})
    assert encode(["abc"], {"a": 0, "?": 9}, unknown_token="?")[0] == [[0, 9, 9]]


def test_rnn_unroll_makes_its_own_inputs():
    with pytest.warns(UserWarning, match="deprecated"):
        outputs, _ = mx.rnn.rnn_unroll(mx.rnn.RNNCell(2), 2, input_prefix="in_")
    assert {"in_t0_data", "in_t1_data"} < set(outputs[1].list_arguments())


def test_mistakes_are_named():
    fused, x = mx.rnn.FusedRNNCell(2), mx.sym.var("x")
    for call, kind, message in [
        (lambda: mx.rnn.FusedRNNCell(2, mode="lsmt"), ValueError, "lsmt"),
        (lambda: fused(x, []), NotImplementedError, "use unroll"),
        (lambda: mx.rnn.ZoneoutCell(fused), AssertionError, "step by step"),
        (lambda: fused.unpack_weights({"lstm_parameters": mx.nd.ones(41)}), AssertionError, "41"),
        (lambda: mx.rnn.GRUCell(2).unroll(3, [x, x]), AssertionError, "has 2 steps"),
        (lambda: mx.rnn.encode_sentences(["ab"], {"a": 0}), AssertionError, "'b' is not in vocab"),
        (lambda: mx.rnn.BucketSentenceIter([[1, 2]], 2), ValueError, "none of the 1 sentences"),
        (lambda: mx.rnn.BucketSentenceIter([[1]], 1, layout="NC"), ValueError, "NC"),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_a_sentence_is_labelled_with_its_next_words():
    (batch,) = mx.rnn.BucketSentenceIter([[5, 6, 7]], 1, buckets=[4])
    np.testing.assert_array_equal(batch.data[0].asnumpy(), [[5, 6, 7, -1]])
    np.testing.assert_array_equal(batch.label[0].asnumpy(), [[6, 7, -1, -1]])
