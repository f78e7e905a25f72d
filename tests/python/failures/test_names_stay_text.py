"""A name from a model is never obeyed: not by Graphviz, a terminal, a trace's reader or a path."""

import ast
import json
import logging
import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import mxnet as mx
from image_records import encoded, noise
from mxnet import _command, nd, sym

# Each name, and how it is shown if that differs.
NAMES = {
    'a" color="red': None,
    'a\\"]; b [label="c': None,
    "ends in \\": None,
    "\\N \\G \\l": None,
    "<<b>bold</b>>": None,
    "<unclosed": None,
    "&lt; &#65; &": None,
    "node:port:n": None,
    "{a|<port> b}": None,
    "digraph": None,
    "%s %(x)d {0} $HOME": None,
    "../../outside": None,
    "*/ #include <x> //": None,
    "'); raise SystemExit #": None,
    "größe 权重": None,
    "two\nlines\r\t.": r"two\nlines\r\t.",
    "\x1b[2J\x1b]0;title\x07": r"\x1b[2J\x1b]0;title\x07",
    "\x7f\x9b1m\u202eright\u2028.": r"\x7f\x9b1m\u202eright\u2028.",
    "nul\0.": r"nul\x00.",
}
SHOWN = [shown or name for name, shown in NAMES.items()]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "a/b")


@pytest.fixture
def model():
    """A layer of each name, whose weight has that name too. It is saved as `model`."""
    graph, params = sym.flatten(sym.var("data"), name="flat"), {}
    for name in NAMES:
        graph = sym.broadcast_add(graph, sym.var(f"{name}_weight"), name=name)
        params[f"{name}_weight"] = nd.ones((1, 3 * len(NAMES)))
    graph = sym.slice_axis(graph, axis=1, begin=0, end=len(NAMES), name="scores")
    mx.model.save_checkpoint("model", 0, graph, params, {})
    return graph, params


INPUT = (1, 3, 1, len(NAMES))
INPUT_OPTION = f"--input=data=N,3,1,{len(NAMES)}"


def assert_shows_all(text):
    assert text.replace("\n", "").isprintable()
    assert [shown for shown in SHOWN if shown not in text] == []


def drawn(source):
    """The text of each node as Graphviz draws it, and the number of edges."""
    if not shutil.which("dot"):
        pytest.skip("Graphviz's dot is not installed")
    result = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True)
    assert result.returncode == 0 and b"port" not in result.stderr, result.stderr
    picture = ElementTree.fromstring(result.stdout)
    nodes, edges = (picture.findall(f".//{{*}}g[@class='{kind}']") for kind in ("node", "edge"))
    return sorted("".join(t.text for t in n.findall("{*}text")) for n in nodes), len(edges)


@pytest.mark.parametrize("shape", ["box", "record"])
def test_graphviz(model, shape):
    picture = mx.viz.plot_network(model[0], node_attrs={"shape": shape})
    assert drawn(picture.source) == (sorted([*SHOWN, "data", "flat", "scores"]), len(NAMES) + 2)


def test_names_that_differ_only_in_awkward_letters_stay_apart():
    names = ["a:b", "a_b", "a b", "a_b (2)"]
    graph = sym.add_n(*map(sym.var, names), name="sum")
    assert drawn(mx.viz.plot_network(graph).source) == (sorted([*names, "sum"]), 4)


def test_print_summary(model, capsys):
    mx.viz.print_summary(model[0])
    assert_shows_all(capsys.readouterr().out)


@pytest.mark.parametrize("words", [("model", INPUT_OPTION), ("weights.params",)])
def test_inspect(model, capsys, words):
    nd.save("weights.params", model[1])
    assert _command.main(["inspect", *words]) == 0
    assert_shows_all(capsys.readouterr().out)
    assert _command.main(["inspect", *words, "--json"]) == 0
    found = json.loads(text := capsys.readouterr().out)
    names = {row["name"].removesuffix("_weight") for row in found.get("layers") or found["arrays"]}
    assert text.isascii() and names >= set(NAMES)


def test_a_commands_error(capsys):
    sym.var("x").exp(name="\x1b[2J").save("model-symbol.json")
    Path("model-symbol.json").write_text(
        Path("model-symbol.json").read_text().replace('"exp"', r'"\u001b[2J"')
    )
    assert _command.main(["inspect", "model-symbol.json"]) == 1
    assert "\x1b" not in (text := capsys.readouterr().err) and r"\x1b[2J" in text


def test_predicts_labels(model, capsys):
    Path("labels.json").write_text(json.dumps(list(NAMES)))
    Path("image.png").write_bytes(encoded(noise(4, 4, 3)))
    options = [INPUT_OPTION, "--labels=labels.json", f"--top={len(NAMES)}"]
    assert _command.main(["predict", "model", "image.png", *options]) == 0
    assert_shows_all(text := capsys.readouterr().out)
    assert text.count("\n") == 1 + len(NAMES)


def test_a_monitors_log(model, caplog):
    executor = model[0].bind(mx.cpu(), {"data": nd.ones(INPUT), **model[1]})
    (monitor := mx.monitor.Monitor(1)).install(executor)
    monitor.tic()
    executor.forward()
    with caplog.at_level(logging.INFO):
        monitor.toc_print()
    assert_shows_all("\n".join(caplog.messages).replace("\t", " "))


def test_the_profilers_trace_and_reports():
    class Copy(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            self.assign(out_data[0], req[0], in_data[0])

    class Properties(mx.operator.CustomOpProp):
        def create_operator(self, ctx, shapes, dtypes):
            return Copy()

    mx.profiler.set_config(filename="trace.json", profile_all=True, aggregate_stats=True)
    mx.profiler.set_state("run")
    try:
        for name in NAMES:
            mx.operator.register(name)(Properties)
            assert nd.Custom(nd.ones(1), op_type=name).asscalar() == 1
        for name in [*NAMES, "half \udcff"]:
            task = mx.profiler.Task(mx.profiler.Domain(name), name)
            task.start()
            task.stop()
    finally:
        mx.profiler.set_state("stop")
        report, table = mx.profiler.dumps(format="json"), mx.profiler.dumps(reset=True)
        mx.profiler.dump()
        mx.profiler.set_config()
    events = json.loads(Path("trace.json").read_text("ascii"))["traceEvents"]
    assert {*NAMES, r"half \udcff"} <= {e["name"] for e in events if e["name"] == e.get("cat")}
    assert all(name in json.loads(report)["Time"][name] for name in NAMES)
    assert_shows_all(table)


def test_no_file_is_named_after_a_layer(model, tmp_path):
    graph, params = model
    mx.checkpoint.save("sharded", params, tag="")
    nd.save("model.safetensors", params)
    mx.onnx.export_model(graph, params, [INPUT], [np.float32], "model.onnx", external_data=True)
    for loaded in (mx.checkpoint.load("sharded"), nd.load("model.safetensors")):
        assert loaded.keys() == params.keys()
    assert mx.onnx.import_model("model.onnx")[1].keys() == params.keys()
    assert sym.load("model-symbol.json").list_arguments() == graph.list_arguments()
    assert sorted(name for _, _, names in os.walk(tmp_path) for name in names) == [
        *("checkpoint.json", "index.json", "model-0000.params", "model-symbol.json"),
        *("model.onnx", "model.safetensors", "weights-00000.params"),
    ]


def test_the_package_makes_no_code_from_text():
    calls = [
        f"{path}:{node.lineno}"
        for path in Path(mx.__file__).parent.rglob("*.py")
        if "exec(" in (text := path.read_text()) or "eval(" in text
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("exec", "eval")
    ]
    assert calls == []
