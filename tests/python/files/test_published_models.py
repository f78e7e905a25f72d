"""The graphs and models that MXNet's users published, beside MXNet itself.

Graphs run on small images, and the largest are only loaded. With MXWEAVE_FULL_MODELS=1 they all
run, at the sizes that they were made for. `-rP` shows each one's error.
"""

import json
import re

import numpy as np
import pytest

import mxnet as mx
from published import (
    FULL,
    GRAPHS,
    MODELS,
    REFUSED,
    TOLERANCE,
    cut_before_suppression,
    on_the_cutoff,
    with_raw_scores,
)
from reference import here

SHAPES = {name: full for name, (full, _) in GRAPHS.items()} | MODELS

DESCRIBE = """
net = mx.sym.load(path)
names = net.list_arguments(), net.list_auxiliary_states(), net.list_outputs()
result = net.tojson(), names, net.infer_shape(**shapes)
"""

RUN = """
import os, unittest.mock

net = mx.sym.load_json(graph)
# With its oneDNN fusion on, MXNet disagrees with its own unfused graph on the LFFD model.
with unittest.mock.patch.dict(os.environ, MXNET_SUBGRAPH_BACKEND="NONE"):
    executor = net.simple_bind(mx.cpu(), grad_req="null", **shapes)

rng = np.random.RandomState(0)
arrays = {**executor.arg_dict, **executor.aux_dict}
saved = {} if params is None else {k.split(":")[-1]: v for k, v in mx.nd.load(params).items()}
for name, array in sorted(arrays.items()):
    if name in given:
        array[:] = given[name]
    elif name in ("data0", "data1"):  # Words and segments.
        array[:] = rng.randint(0, 1000 if name == "data0" else 2, array.shape)
    elif name == "data2":  # Lengths.
        array[:] = 300
    elif name == "data":
        array[:] = rng.uniform(0, 1, array.shape)
    elif name.endswith("label"):
        array[:] = 0
    elif params is not None:
        array[:] = saved[name]
    elif name.endswith(("gamma", "var")):
        array[:] = rng.uniform(0.5, 1, array.shape)
    elif "anchor" in name or name.endswith(("std", "scale")):
        array[:] = rng.uniform(1, 50, array.shape)
    else:
        bound = 2 / np.sqrt(array.size / array.shape[0]) if array.ndim > 1 else 0.1
        array[:] = rng.uniform(-bound, bound, array.shape)
result = dict(zip(net.list_outputs(), (output.asnumpy() for output in executor.forward())))
"""


def without_counts(text):
    """Less the counts in which MXNet records its own build, or a graph's history."""
    text = re.sub(r'"node_row_ptr": \[[^]]*\]', "", text)
    return re.sub(r"\[(\d+, \d+), \d+\]", r"[\1]", text).splitlines()


def assert_runs_alike(reference, path, shapes, params=None):
    graph = with_raw_scores(path)
    theirs = reference(RUN, graph=json.dumps(graph), shapes=shapes, params=params, given={})
    graph, given = cut_before_suppression(graph, list(theirs.values()))
    shapes = shapes | {name: value.shape for name, value in given.items()}
    ours = here(RUN, graph=json.dumps(graph), shapes=shapes, params=params, given=given)
    assert list(ours) == list(theirs)
    errors = {}
    for name, expected in theirs.items():
        assert ours[name].shape == expected.shape
        difference = np.abs(ours[name] - expected)
        if name.startswith("ssd0_concat"):
            difference[on_the_cutoff(ours[name], expected), :2] = 0
        errors[name] = difference.max() / (np.abs(expected).max() or 1)
    print(f"{path.name}: worst error {max(errors.values()):.1e}")
    assert any(np.ptp(expected) > 0 for expected in theirs.values())
    assert {name: error for name, error in errors.items() if not error <= TOLERANCE} == {}


def test_every_graph_is_listed(real_files):
    paths = [
        path for path in real_files.glob("*/*.json") if "nodes" in json.loads(path.read_text())
    ]
    assert {str(path.relative_to(real_files)) for path in paths} == {*SHAPES, REFUSED}


def test_an_operator_from_a_fork_of_mxnet_is_refused_by_name(real_files):
    with pytest.raises(mx.MXNetError, match=r"does not have: MoonOutput$"):
        mx.sym.load(real_files / REFUSED)


@pytest.mark.parametrize("name", SHAPES)
def test_a_graph_loads_infers_and_saves_as_in_mxnet(reference, real_files, name):
    values = {"path": str(real_files / name), "shapes": SHAPES[name]}
    ours, theirs = here(DESCRIBE, **values), reference(DESCRIBE, **values)
    assert ours[1:] == theirs[1:]
    assert ours[2][0] is not None
    assert without_counts(ours[0]) == without_counts(theirs[0])


@pytest.mark.parametrize("name", [name for name, (_, small) in GRAPHS.items() if FULL or small])
def test_a_graph_gives_mxnets_outputs_with_seeded_weights(reference, real_files, name):
    assert_runs_alike(reference, real_files / name, GRAPHS[name][0 if FULL else 1])


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_mxnets_outputs(reference, real_files, name):
    path = real_files / name
    assert_runs_alike(reference, path, MODELS[name], str(next(path.parent.glob("*.params"))))
