"""Symbol files: old and new forms, and damaged ones."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mxnet as mx
from mxnet import sym

TEXT = sym.BatchNorm(
    sym.FullyConnected(sym.var("données"), num_hidden=3, name="fc"), name="bn"
).tojson()


def variable(name, **fields):
    return {"op": "null", "name": name, "inputs": [], **fields}


def graph(*nodes, heads=None, version=None):
    contents = {"nodes": nodes, "arg_nodes": [], "heads": heads or [[len(nodes) - 1, 0]]}
    if version:
        contents["attrs"] = {"mxnet_version": ["int", version]}
    return json.dumps(contents)


def essentials(text):
    """Without the counts in which MXNet records its own build, or a graph's history."""
    contents = json.loads(text)
    del contents["node_row_ptr"]
    for entries in (contents["heads"], *(node["inputs"] for node in contents["nodes"])):
        entries[:] = [entry[:2] for entry in entries]
    return contents


OLD_GRAPH = graph(
    variable("x", param={}, attr={"lr_mult": "0.5"}, backward_source_id=-1),
    variable("fc_weight"),
    {
        "op": "FullyConnected",
        "name": "fc",
        "param": {"num_hidden": "2", "no_bias": "True"},
        "attr": {"num_hidden": "3", "weight_wd_mult": "0", "ctx_group": "first"},
        "inputs": [[0, 0], [1, 0]],
    },
    variable("bn_gamma"),
    variable("bn_beta"),
    {"op": "BatchNorm", "name": "bn", "param": {"eps": "0.1"}, "inputs": [[2, 0], [3, 0], [4, 0]]},
    {"op": "argmax", "name": "best", "param": {"axis": "-1"}, "inputs": [[5, 0]]},
    {"op": "_MulScalar", "name": "twice", "param": {"scalar": "2"}, "inputs": [[6, 0]]},
)


def test_the_oldest_form_is_upgraded():
    net = sym.load_json(OLD_GRAPH)
    attrs = net.attr_dict()
    assert net.list_auxiliary_states() == ["bn_moving_mean", "bn_moving_var"]
    assert attrs["bn_moving_var"]["__init__"] == '["one", {}]'
    assert (attrs["x"]["__lr_mult__"], attrs["fc_weight"]["__wd_mult__"]) == ("0.5", "0")
    assert (attrs["fc"]["num_hidden"], attrs["fc"]["__ctx_group__"]) == ("3", "first")
    assert "best" not in attrs


def test_the_upgrade_is_mxnets(reference):
    expected = reference("result = mx.sym.load_json(text).tojson()", text=OLD_GRAPH)
    assert essentials(sym.load_json(OLD_GRAPH).tojson()) == essentials(expected)


def test_a_newer_argmax_keeps_its_axis():
    node = {"op": "argmax", "name": "best", "attr": {"axis": "-1"}, "inputs": [[0, 0, 0]]}
    assert sym.load_json(graph(variable("x"), node, version=905)).attr("axis") == "-1"


def test_nodes_load_in_any_order_and_unused_ones_are_dropped():
    relu = {"op": "relu", "name": "r", "inputs": [[2, 0]]}
    net = sym.load_json(graph(relu, variable("unused"), variable("x"), heads=[[0, 0]]))
    assert net.get_internals().list_outputs() == ["x", "r_output"]


@given(st.text(), st.dictionaries(st.text().filter(lambda key: key != "name"), st.text()))
def test_any_text_survives_a_round_trip(name, attrs):
    loaded = sym.load_json(text := sym.var(name, attr=attrs).tojson())
    assert loaded.name == json.loads(text)["nodes"][0]["name"] == name
    assert {key: loaded.attr(key) for key in attrs} == attrs


@pytest.mark.parametrize(
    "contents",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode(),
        (TEXT + "\n\n").encode(),
        json.dumps(json.loads(TEXT), sort_keys=True, separators=(",", ":")).encode(),
    ],
    ids=["bom", "crlf", "blank lines", "minified"],
)
def test_files_as_other_tools_save_them(tmp_path, contents):
    path = tmp_path / "modèle symbol.json"
    path.write_bytes(contents)
    assert sym.load(path).tojson() == TEXT


def test_every_cut_of_a_file_is_reported(tmp_path):
    path = tmp_path / "cut.json"
    whole = TEXT.encode()
    for length in range(1, len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(mx.MXNetError, match=r"cut\.json: it is cut short"):
            sym.load(path)


def relu(inputs, **fields):
    return {"op": "relu", "name": "r", "inputs": inputs, **fields}


DAMAGED = [
    ("", "it is empty"),
    ("<html>\n", "invalid at line 1, column 1"),
    ('{\n  "nodes": oops}', "invalid at line 2, column 12"),
    (b"\x89PNG\r\n\x1a\n\xff", "not a symbol's JSON"),
    (b"\x12\x01\0\0\0\0\0\0", "holds arrays"),
    ("[" * 100_000 + "]" * 100_000, "nested too deeply"),
    ('{"nodes": 1e999}', "out of range"),
    ('{"nodes": {}}', '"nodes" is a JSON object; expected a JSON array'),
    ('{"nodes": [], "heads": []}', '"heads" is empty'),
    (graph({"name": "x", "inputs": []}), 'node 0: there is no "op"'),
    (graph(variable("x", attrs={"k": 1})), "attribute k is a JSON number"),
    (graph(variable("x"), heads=[[1, 0]]), "refers to node 1; there are only 1"),
    (graph(variable("x"), relu([[-1, 0]])), 'node 1: entry 0 of "inputs"'),
    (graph(variable("x"), relu([[0, 1]])), "no output 1 of x"),
    (graph(variable("x"), relu([[0, 0], [0, 0]])), "node 1 (r): relu: got 2 inputs; expected 1"),
    (graph(relu([]), version=10901), "got 0 inputs; expected 1"),
    (graph(relu([[0, 0]])), "node 0 (r) depends on itself"),
    (graph(variable("x"), variable("y", inputs=[[0, 0]])), "a variable cannot have inputs"),
    (graph(variable("x"), relu([[0, 0]], control_deps=[0])), '"control_deps" is not supported'),
    (graph(relu([], op="Warp"), relu([[0, 0]], op="Blur")), "does not have: Blur, Warp"),
    (graph(relu([], op="clip", attrs={"a_min": "low"})), "node 0 (r): clip: a_min is 'low'"),
]


@pytest.mark.parametrize(("contents", "message"), DAMAGED, ids=[case[1] for case in DAMAGED])
def test_a_foreign_or_damaged_file_is_named(tmp_path, contents, message):
    path = tmp_path / "bad.json"
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    with pytest.raises(mx.MXNetError, match=rf"bad\.json: .*{re.escape(message)}"):
        sym.load(path)


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(mx.MXNetError, match=r"absent\.json"):
        sym.load(tmp_path / "absent.json")
    with pytest.raises(mx.MXNetError, match="nowhere"):
        sym.var("x").save(tmp_path / "nowhere" / "x.json")


def test_a_save_replaces_the_file_whole(tmp_path):
    path = tmp_path / "net.json"
    sym.load_json(TEXT).save(path)
    with path.open(encoding="utf-8") as reader:
        sym.var("x").save(path)
        assert reader.read() == TEXT
    assert sym.load(path).name == "x"
    assert list(tmp_path.iterdir()) == [path]


def test_a_checkpoint_round_trip(tmp_path):
    prefix = tmp_path / "net"
    args, auxs = {"a:b": mx.nd.array([1, 2])}, {"mean": mx.nd.array([3], ctx=mx.cpu(1))}
    mx.model.save_checkpoint(prefix, 7, sym.load_json(TEXT), args, auxs)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "net-0007.params",
        "net-symbol.json",
    ]
    net, args, auxs = mx.model.load_checkpoint(prefix, 7)
    assert net.tojson() == TEXT
    assert (args["a:b"].asnumpy().tolist(), auxs["mean"].asscalar()) == ([1, 2], 3)

    mx.model.save_checkpoint(prefix, 8, None, {}, {})
    assert mx.model.load_params(prefix, 8) == ({}, {})


def test_other_array_files_are_not_checkpoints(tmp_path):
    mx.nd.save(str(tmp_path / "net-0000.params"), {"0.weight": mx.nd.ones(1)})
    mx.nd.save(str(tmp_path / "net-0001.params"), [mx.nd.ones(1)])
    with pytest.raises(ValueError, match=r"net-0000\.params: the name '0\.weight' lacks"):
        mx.model.load_params(tmp_path / "net", 0)
    with pytest.raises(mx.MXNetError, match=r"net-0001\.params: its arrays have no names"):
        mx.model.load_params(tmp_path / "net", 1)
