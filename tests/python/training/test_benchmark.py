"""The benchmark, run as its users run it, with stand-ins for the peers."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import mxnet as mx

SCRIPT = Path(__file__).parents[3] / "benchmark" / "run.py"


def bench(output, *arguments, **variables):
    command = [sys.executable, SCRIPT, "--rounds", "2", "--steps", "1", "--output", output]
    environment = os.environ | {"MXWEAVE_REAL_FILES": str(output), **variables}
    process = subprocess.run(
        [*command, *arguments], env=environment, capture_output=True, text=True, check=False
    )
    return process, json.loads((output / "results.json").read_text())["workloads"]


def stand_in(folder, setup="", peer="mxnet"):
    """Returns the flag that has our own Python play `peer`, after the statement `setup`."""
    python = folder / peer
    python.write_text(
        f"#!{sys.executable}\n"
        "import os, runpy, sys\n"
        "del sys.argv[0]\n"
        f"sys.path[:0] = [os.path.dirname(sys.argv[0]), {str(Path(mx.__file__).parents[1])!r}]\n"
        f"{setup}\n"
        "runpy.run_path(sys.argv[0], run_name='__main__')\n"
    )
    python.chmod(0o755)
    return f"--python={peer}={python}"


def test_it_runs_without_its_peers(tmp_path):
    contenders = ["mxweave:hybridized", "mxweave:imperative"]
    process, rows = bench(tmp_path, "--workloads", "mlp", "--contenders", *contenders)
    assert process.returncode == 0, process.stderr
    assert [line.split()[0] for line in process.stdout.splitlines()[-2:]] == contenders
    assert rows["mlp"]["speed"] is None
    assert rows["mlp"]["entries"][contenders[0]]["operators"]


def test_every_report_gives_the_ratio_to_the_peer_and_names_who_did_not_run(tmp_path):
    contenders = ["--contenders", "openvino", "mxnet", "mxweave", stand_in(tmp_path)]
    process, rows = bench(tmp_path, "--workloads", "multiplies", "lffd", *contenders)
    assert process.returncode == 0, process.stderr
    entries = rows["multiplies"]["entries"]
    theirs, ours = (entries[f"{side}:imperative"]["rounds_ms"] for side in ("mxnet", "mxweave"))
    assert rows["multiplies"]["speed"] == pytest.approx(sum(theirs) / sum(ours))

    speed = f"{rows['multiplies']['speed']:.2f}x"
    markdown = (tmp_path / "results.md").read_text()
    assert f"**{speed}**" in markdown
    assert "| openvino | n/a: inference only |" in markdown
    assert "| mxweave:hybridized | n/a: MXWEAVE_REAL_FILES names no folder" in markdown
    labels = [element.text for element in ElementTree.parse(tmp_path / "results.svg").iter()]
    assert {speed, "not compared"} <= set(labels)


@pytest.mark.parametrize(
    ("setup", "loser", "reason"),
    [
        ("import workloads; workloads.CHAIN_LENGTH = 990", "mxweave", "output differs from mxnet"),
        ("import workloads; workloads.Workload.operand = lambda _: [float('nan')]", "mxnet", "inf"),
        ("sys.exit('out of order')", "mxnet", "ended with status 1: out of order"),
    ],
    ids=["disagrees", "not-a-number", "crashes"],
)
def test_a_contender_that_goes_wrong_is_reported_and_not_timed(tmp_path, setup, loser, reason):
    contenders = ["--contenders", "mxnet", "mxweave", stand_in(tmp_path, setup)]
    process, rows = bench(tmp_path, "--workloads", "adds", *contenders)
    entry = rows["adds"]["entries"][f"{loser}:imperative"]
    assert process.returncode == 1
    assert reason in entry["failure"]
    assert entry["failure"] in process.stdout
    assert entry["rounds_ms"] == []
    assert rows["adds"]["speed"] is None


def test_sparse_products_agree_with_scipy(tmp_path):
    pytest.importorskip("scipy")
    names = ["csr-transposed", "dense-csr"]
    contenders = ["--contenders", "scipy", "fbgemm", "mxweave", f"--python=scipy={sys.executable}"]
    process, rows = bench(tmp_path, "--workloads", *names, *contenders)
    assert process.returncode == 0, process.stdout + process.stderr
    for name in names:
        assert rows[name]["speed"] > 0
        assert "fbgemm" not in rows[name]["entries"]


@pytest.fixture
def small_tables(tmp_path, request):
    """Returns the variable that has every process of a run shrink the tables."""
    samples = getattr(request, "param", 8)
    (tmp_path / "sitecustomize.py").write_text(
        f"import functools, sys; sys.path.insert(0, {str(SCRIPT.parent)!r}); import sparse_inputs\n"
        "sparse_inputs.Tables = type('Tables', (sparse_inputs.Tables,), {'__init__': "
        f"functools.partialmethod(sparse_inputs.Tables.__init__, 3, 200, batch_size={samples})}})"
    )
    return {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(Path(mx.__file__).parents[1])])}


# Enough samples that a step needs memory which the setup did not, and not just a page by chance.
@pytest.mark.parametrize("small_tables", [2048], indirect=True)
def test_large_tables_are_timed_beside_small_ones_that_give_the_same(tmp_path, small_tables):
    process, rows = bench(tmp_path, "--workloads", "embeddings-large", **small_tables)
    assert process.returncode == 0, process.stdout + process.stderr
    entries = rows["embeddings-large"]["entries"]
    assert [name for name in entries if entries[name]["rounds_ms"]] == [
        "baseline",
        "mxweave:imperative",
    ]
    ours = entries["mxweave:imperative"]
    assert ours["difference"] == 0
    assert 0 < ours["extra_bytes"] < ours["peak_bytes"] / 2


@pytest.mark.parametrize(("peer", "must_agree"), [("fbgemm", True), ("pytorch", False)])
def test_updates_must_agree_where_the_optimizer_is_the_same(
    tmp_path, small_tables, peer, must_agree
):
    learns_faster = (
        f"exec(open({str(tmp_path / 'sitecustomize.py')!r}).read()); sys.argv[1] = 'gluon'\n"
        "import workloads; vars(workloads.WORKLOADS['embeddings'])['learning_rate'] *= 2"
    )
    name = "pytorch:eager" if peer == "pytorch" else peer
    contenders = ["--contenders", name, "mxweave", stand_in(tmp_path, learns_faster, peer)]
    process, rows = bench(tmp_path, "--workloads", "embeddings", *contenders, **small_tables)
    failure = rows["embeddings"]["entries"]["mxweave:imperative"]["failure"]
    if must_agree:
        assert re.fullmatch(r"its output differs from fbgemm's by \S+ in step 2", failure)
    else:
        assert failure is None
        assert re.search(r"target 3x PyTorch(, missed)?; 1x FBGEMM", process.stdout)
