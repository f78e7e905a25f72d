"""Graphs to start from: rows of the operator table, subgraphs, and the forms of older releases."""

import functools
import json

import mxnet as mx
from operators.harness import Case
from operators.running import Sample
from operators.table import ROWS


@functools.cache
def _rows():
    """The JSON of one row for each operator and set of keys, with its inputs' shapes and dtypes."""
    cases = {(row.op, *sorted(row.params)): row for _, row in ROWS[::-1] if isinstance(row, Case)}
    texts = []
    for case in cases.values():
        sample = Sample(case, case.dtypes[0])
        inputs = [
            mx.sym.var(f"x{i}", shape=values.shape, dtype=dtype)
            for i, (values, dtype) in enumerate(zip(sample.values, sample.dtypes, strict=True))
        ]
        symbol = getattr(mx.sym._internal, case.op)(*inputs, **case.params, name="y")
        if symbol.list_outputs():  # Some operators only change their inputs.
            texts.append(symbol.tojson(remove_amp_cast=False))
    return texts


def calls():
    """Each operator's name, with the text of its parameters."""
    for text in _rows():
        node = json.loads(text)["nodes"][-1]
        yield node["op"], node.get("attrs", {})


def _with_subgraphs():
    x, state = mx.sym.var("x", shape=(3, 2)), mx.sym.var("s", shape=(2,))
    contrib = mx.sym.contrib
    yield contrib.foreach(lambda row, total: (row * total, row + total), x, state)[0]
    yield contrib.while_loop(lambda s: s.sum(), lambda s: (s * x, s), state, max_iterations=2)[0]
    yield contrib.cond(state.sum(), lambda: x + 1, lambda: x * x)
    image = mx.sym.var("data", shape=(1, 2, 4, 4))
    convolved = mx.sym.Convolution(image, kernel=(3, 3), num_filter=2, name="c")
    for layer in (mx.sym.BatchNorm(convolved), mx.sym.FullyConnected(image, num_hidden=2)):
        yield mx.sym.Activation(layer, "relu").get_backend_symbol("MKLDNN_QUANTIZE")


def _of_other_releases():
    data = {"op": "null", "name": "x", "attr": {"lr_mult": "2", "__shape__": "(2,0)"}, "inputs": []}
    old = [
        ("BatchNorm", {"data_lr_mult": "0", "ctx_group": "a"}),
        ("argmax", {"axis": "-1"}),
    ]
    numpy = [
        ("_linalg_slogdet", {}),
        ("Custom", {"op_type": "resize_fallback", "new_shape": "(2,)"}),
    ]
    is_numpy = {"attrs": {"is_np_shape": ["int", 1], "mxnet_version": ["int", 10901]}}
    for nodes, more in ((old, {}), (numpy, is_numpy)):
        for op, given in nodes:
            node = {"op": op, "name": "y", "param": given, "inputs": [[0, 0]]}
            yield {"nodes": [data, node], "heads": [[1, 0]], **more}


def graphs():
    texts = [*_rows(), *(symbol.tojson() for symbol in _with_subgraphs())]
    for graph in [*map(json.loads, texts), *_of_other_releases()]:
        yield json.dumps(graph, separators=(",", ":"))
