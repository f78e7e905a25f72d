"""Saving and reading checkpoints in one process."""

import fractions
import itertools
import json
import os
import pickle
import shutil
from collections import OrderedDict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from checkpoint_files import bits, number_in, save_numbered, shard, snapshot
from mxnet import autograd, checkpoint, gluon, nd
from mxnet.checkpoint import Checkpoint, CheckpointError, Piece
from peak_memory import peaks_of
from s3_server import needs_curl
from web_server import serve

DTYPES = ["float32", "float64", "float16", "bfloat16", "uint8", "int8", "int32", "int64", "bool"]


def every_kind():
    arrays = {dtype: nd.arange(30).reshape(5, 6).astype(dtype) for dtype in DTYPES}
    return arrays | {
        "odd values": nd.array([np.nan, -0.0, np.inf, 1e-42]),
        "large integer": nd.array([2**62 + 1], dtype="int64"),
        "scalar": nd.from_numpy(np.array(3.5)),
        "empty": nd.array(np.zeros((2, 0, 3))),
        "csr": nd.eye(6).tostype("csr"),
        "rows": nd.eye(6, 4).tostype("row_sparse"),
        "no rows": nd.sparse.zeros("row_sparse", (3, 2)),
        "module/größe\n\udcff": nd.ones(1),
    }


@pytest.fixture(params=[16, 1 << 24], ids=["cut into records", "whole"])
def _record_size(request, monkeypatch):
    monkeypatch.setattr(checkpoint._shards, "RECORD_BYTES", request.param)


@pytest.mark.usefixtures("_record_size")
def test_every_kind_of_array_comes_back_bit_for_bit(tmp_path):
    arrays = every_kind()
    checkpoint.save(tmp_path, arrays, arrays)
    assert bits(checkpoint.load(tmp_path)) == bits(Checkpoint(tmp_path).state) == bits(arrays)
    targets = {name: nd.empty(a.shape, dtype=a.dtype, stype=a.stype) for name, a in arrays.items()}
    checkpoint.restore(tmp_path, {}, targets)
    assert bits(targets) == bits(arrays)
    assert_array_equal(Checkpoint(tmp_path).state.read("csr", 6, 9).asnumpy(), [0, 1, 0])


@settings(max_examples=25)
@given(cuts=st.lists(st.integers(0, 24)), wanted=st.lists(st.integers(0, 24), min_size=2))
def test_any_range_can_be_read_from_any_pieces(tmp_path_factory, cuts, wanted):
    whole, edges = np.arange(24), [0, *sorted(cuts), 24]
    pieces = [
        Piece(nd.array(whole[start:stop]), start, (2, 3, 4))
        for start, stop in itertools.pairwise(edges)
    ]
    saved = Checkpoint(checkpoint.save(tmp_path_factory.mktemp("run"), {"w": pieces[::-1]}))
    assert_array_equal(saved.weights["w"].asnumpy(), whole.reshape(2, 3, 4))
    start, stop = sorted(wanted[:2])
    assert_array_equal(saved.weights.read("w", start, stop).asnumpy(), whole[start:stop])
    with pytest.raises(IndexError, match="'w' has 24"):
        saved.weights.read("w", start, 25)


def test_a_shard_is_a_file_that_mxnet_reads(tmp_path, reference):
    pieces = [Piece(nd.ones(1), 0, (3,)), Piece(nd.zeros((1, 2)), 1, (3,))]
    path = shard(checkpoint.save(tmp_path, {"a": nd.eye(2), "b": pieces}), "weights-00000.params")
    source = "result = {name: a.asnumpy().tolist() for name, a in mx.nd.load(path).items()}"
    expected = {"a": [[1, 0], [0, 1]], "piece:0:1:b": [1], "piece:1:3:b": [0, 0]}
    assert reference(source, path=str(path)) == expected


def test_directory_path_and_dict_agree_also_after_a_move(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weights = {"w": nd.arange(4)}
    folder = checkpoint.save("run", weights, {"m": nd.ones(2)}, step=7)
    assert (folder, (tmp_path / "run/latest").read_text()) == ("run/global_step7", "global_step7")
    description = json.loads((tmp_path / folder / "checkpoint.json").read_text())
    for source in ("run", b"run/", tmp_path / folder, f"{folder}/checkpoint.json", description):
        assert bits(checkpoint.load(source)) == bits(weights)
    os.rename(folder, "moved")
    for source in ("moved", "moved/checkpoint.json", description | {"base_dir": "moved"}):
        assert bits(checkpoint.load(source)) == bits(weights)
    changed = description | {"base_dir": "moved", "dtype": "fp16", "axes": {"w": 0}}
    half = {"w": nd.array([2, 3], dtype="float16")}
    assert bits(checkpoint.load(changed, mp_rank=1, mp_size=2)) == bits(half)
    with pytest.raises(CheckpointError, match="must list the files that were saved"):
        checkpoint.load(changed | {"checkpoints": []})


@pytest.mark.parametrize("names", ["by path", "their own", "exported"])
def test_a_block_loads_the_weights(tmp_path, names):
    def network():
        net = gluon.nn.HybridSequential(prefix="net_")
        with net.name_scope():
            net.add(gluon.nn.Dense(3), gluon.nn.BatchNorm())
        return net

    net, other, x = network(), network(), nd.ones((2, 4))
    net.initialize()
    expected = net(x).asnumpy()
    params = net._collect_params_with_prefix() if names == "by path" else net.collect_params()
    prefix = "arg:" if names == "exported" else ""
    checkpoint.save(tmp_path, {prefix + name: param.data() for name, param in params.items()})
    other.load_dict(checkpoint.load(tmp_path))
    assert_array_equal(other(x).asnumpy(), expected)
    with pytest.raises(AssertionError, match="the dict lacks"):
        other.load_dict(dict(list(checkpoint.load(tmp_path).items())[1:]))


def test_tags_and_latest(tmp_path):
    with pytest.warns(UserWarning, match="does not exist"):
        assert checkpoint.restore(tmp_path / "absent", {}) == (None, None)
    save_numbered(tmp_path, 10, step=10, save_latest=False)
    with pytest.warns(UserWarning, match="no file 'latest'.*global_step10"):
        assert checkpoint.restore(tmp_path, {}) == (None, None)
    with pytest.raises(CheckpointError, match="no file 'latest'"):
        checkpoint.load(tmp_path)
    save_numbered(tmp_path, 9, step=9)
    save_numbered(tmp_path, 5, tag=5, save_latest=False)
    assert checkpoint.tags(tmp_path) == ["5", "global_step9", "global_step10"]
    assert checkpoint.restore(tmp_path, {}) == (f"{tmp_path}/global_step9", 9)
    assert checkpoint.restore(tmp_path, {}, tag=5) == (f"{tmp_path}/5", 5)
    assert checkpoint.restore(tmp_path / "5", {}) == (f"{tmp_path}/5", 5)
    assert checkpoint.load(tmp_path, tag="global_step10")["w"][0, 0] == 10
    with pytest.raises(CheckpointError, match="other does not exist; the last tags there are 5, "):
        checkpoint.restore(tmp_path, {}, tag="other")
    shutil.rmtree(tmp_path / "global_step9")
    with pytest.raises(CheckpointError, match=r"global_step9, which \S+latest names, does not"):
        checkpoint.restore(tmp_path, {})


def test_a_tag_may_be_a_link(tmp_path):
    save_numbered(tmp_path / "elsewhere", 1, tag="")
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "best").symlink_to("../elsewhere")
    save_numbered(tmp_path / "run", 2, tag="best")
    assert checkpoint.restore(tmp_path / "run", {})[1] == number_in(tmp_path / "elsewhere") == 2


def test_latest_as_people_write_it(tmp_path):
    save_numbered(tmp_path, 1, tag="größe 1", save_latest=False)
    for coding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "latest").write_bytes(" größe 1/ \r\n\r\n".encode(coding))
        assert number_in(tmp_path) == 1
    for contents in (b"", b"a\nb", b"../a", b"\xe9"):
        (tmp_path / "latest").write_bytes(contents)
        with pytest.raises(CheckpointError, match=r"latest holds .*; expected one line"):
            checkpoint.load(tmp_path)


def test_tagged_and_untagged_checkpoints_do_not_share_a_directory(tmp_path):
    for first, second, message in (("", "a", "itself a checkpoint"), ("a", "", "needs a tag")):
        save_numbered(tmp_path / f"_{first}", 1, tag=first)
        with pytest.raises(CheckpointError, match=message):
            save_numbered(tmp_path / f"_{first}", 2, tag=second)


ONES = nd.ones(2)


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        ({"w": Piece(ONES, 0, (3,))}, {}, "no rank has the elements 2 to 3 of 'w'"),
        ({"w": Piece(ONES, 1, (3,))}, {}, "no rank has the elements 0 to 1 of 'w'"),
        ({"w": Piece(ONES, 2, (3,))}, {}, r"2 to 4, outside the shape \(3,\)"),
        ({"w": Piece(ONES, -1, (3,))}, {}, "-1 to 1, outside"),
        ({"w": [Piece(ONES, 0, (3,)), Piece(ONES, 1, (3,))]}, {}, "'w' overlap: 0 to 2"),
        ({"w": Piece(nd.eye(2).tostype("csr"), 0, (2, 2))}, {}, "must hold a dense NDArray"),
        ({"w": np.ones(2)}, {}, "'w' is a ndarray; expected an NDArray"),
        ({1: ONES}, {}, "must be strings; got 1"),
        ([ONES], {}, "weights is a list"),
        ({}, {"client_state": lambda: 0}, "client_state can be saved neither"),
        *[({}, {"tag": tag}, "the tag") for tag in ("../x", "..", "latest", "a\n", 1.5)],
    ],
)
def test_a_bad_save_writes_nothing(tmp_path, weights, options, message):
    with pytest.raises(CheckpointError, match=message):
        checkpoint.save(tmp_path / "run", weights, **options)
    assert not os.listdir(tmp_path)


def test_a_place_that_cannot_be_written(tmp_path, web):
    (tmp_path / "file").touch()
    with pytest.raises(CheckpointError, match="file: File exists"):
        checkpoint.save(tmp_path / "file" / "run", {})
    with pytest.raises(CheckpointError, match="can only be read"):
        checkpoint.save(f"{web.url}/run", {})


@needs_curl
def test_a_web_server_can_hold_a_checkpoint(tmp_path, web):
    def static_files(handler):
        path = tmp_path / handler.path.lstrip("/")
        if not path.exists():
            return handler.reply(404)
        web.content = path.read_bytes() if path.is_file() else b"<html>A listing</html>"
        return serve()(handler)

    weights = {f"w{number}": nd.full(2, number) for number in range(50)}
    checkpoint.save(tmp_path / "run", weights, tag="a")
    web.usual = static_files
    for source in ("run", "run/a/", "run/a/checkpoint.json"):
        web.seen.clear()
        assert bits(checkpoint.load(f"{web.url}/{source}")) == bits(weights)
        assert len(web.seen) < 25
    with pytest.raises(CheckpointError, match=r"run/b has no checkpoint\.json"):
        checkpoint.load(f"{web.url}/run", tag="b")


def test_a_failed_computation_fails_the_save(tmp_path):
    save_numbered(tmp_path, 1)
    before = snapshot(tmp_path)
    failed = nd.take(nd.ones(2), nd.array([5]), mode="raise")
    with pytest.raises(CheckpointError, match="take"):
        checkpoint.save(tmp_path, {"w": failed})
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ({"x": ONES}, "has no 'x' in its state"),
        ({"m": nd.ones((2, 1))}, r"'m' is float32 \(1, 2\) in \S+, but float32 \(2, 1\) here"),
        ({"m": Piece(ONES.astype("float16"), 0, (1, 2))}, "but float16"),
    ],
)
def test_a_restore_that_does_not_fit_changes_nothing(tmp_path, last, message):
    save_numbered(tmp_path, 5)
    first = nd.zeros((1, 2))
    with pytest.raises(CheckpointError, match=message):
        checkpoint.restore(tmp_path, {"w": first}, last)
    assert not first.asnumpy().any()


def test_a_restore_fills_views_and_is_not_recorded(tmp_path):
    checkpoint.save(tmp_path, {"w": nd.arange(6)})
    flat = nd.zeros(5)
    flat.attach_grad()
    pieces = [Piece(flat[1:3], 4, (6,)), Piece(flat[3:4], 1, (6,))]
    with autograd.record():
        checkpoint.restore(tmp_path, {"w": pieces})
    assert_array_equal(flat.asnumpy(), [0, 4, 5, 1, 0])


OBJECT = {
    "plain": [None, True, 2**70, -0.5, "é"],
    "others": (float("inf"), b"\0\xff", {1, 2}, {(1, 2): 3}, OrderedDict(b=1, a=2)),
    "lookalike": {"$pickle": "x"},
    "numpy": [np.float64(1.5), np.arange(3, dtype=np.uint32)],
    "array": nd.eye(2),
}


def test_objects_come_back_without_a_pickle(tmp_path):
    saved = Checkpoint(checkpoint.save(tmp_path, {}, client_state=OBJECT, rank_state=[1]))
    assert repr(saved.client_state()) == repr(OBJECT)
    assert (saved.rank_state(), saved.rank_state(1)) == ([1], None)


def test_a_pickle_is_opened_only_when_asked_for(tmp_path, monkeypatch):
    state = {"ratio": fractions.Fraction(1, 3)}
    checkpoint.save(tmp_path, {"w": ONES}, client_state=state)
    assert checkpoint.restore(tmp_path, {}, allow_pickle=True)[1] == state
    with pytest.raises(CheckpointError, match=r"client_state\.json holds a pickled.*allow_pickle"):
        checkpoint.restore(tmp_path, {})
    monkeypatch.delattr(pickle, "loads")
    assert bits(checkpoint.load(tmp_path)) == bits({"w": ONES})


def test_a_change_to_any_byte_of_any_file_is_named(tmp_path):
    folder = save_numbered(tmp_path, 1)
    for path in shard(folder, "index.json").parent.iterdir():
        good = path.read_bytes()
        for position in range(0, len(good), 40 if path.name == "index.json" else 1):
            path.write_bytes(good[:position] + bytes([good[position] ^ 1]) + good[position + 1 :])
            with pytest.raises(CheckpointError, match=f"{path} is damaged"):
                Checkpoint(folder).verify()
        path.write_bytes(good)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path, other: path.unlink(), "is missing"),
        (lambda path, other: os.truncate(path, 60), "is cut short: it has 60 bytes"),
        (lambda path, other: os.truncate(path, 600), "is not the file that was saved"),
        (lambda path, other: shutil.copy(other, path), "is damaged, or is not the file"),
    ],
)
def test_a_bad_shard_is_named_by_whatever_needs_it(tmp_path, harm, message):
    other, folder = (save_numbered(tmp_path, number, step=number) for number in (1, 2))
    harm(path := shard(folder, "state-00000.params"), shard(other, "state-00000.params"))
    weight = nd.zeros((1, 2))
    with pytest.raises(CheckpointError, match=f"{path} {message}"):
        checkpoint.restore(tmp_path, {"w": weight}, {"m": nd.zeros((1, 2))})
    assert not weight.asnumpy().any()
    assert checkpoint.load(tmp_path)["w"][0, 0] == 2
    shard(folder, "weights-00000.params").unlink()
    with pytest.raises(CheckpointError, match=r"weights-00000\.params is missing"):
        checkpoint.load(tmp_path)
    with pytest.raises(CheckpointError, match=f"(?s)weights-00000.*{path} {message}"):
        Checkpoint(tmp_path).verify()


def test_a_later_format_is_refused_by_its_number(tmp_path):
    (tmp_path / "checkpoint.json").write_text('{"new": 1, "shards": {"format": 2}}')
    with pytest.raises(CheckpointError, match="its format is 2, and this release reads format 1"):
        checkpoint.load(tmp_path)


def test_a_large_array_is_saved_and_read_in_little_memory(tmp_path):
    source = f"""
    mx.checkpoint._shards.RECORD_BYTES = 1 << 20
    array = mx.nd.ones(8 << 20)
    array.wait_to_read()
    note_peak()
    mx.checkpoint.save("{tmp_path}", {{"w": array}})
    stored = mx.checkpoint.Checkpoint("{tmp_path}").weights
    assert stored.read("w", 5_000_000, 5_000_009).sum() == 9
    note_peak()
    """
    before, after = peaks_of(source)
    assert after - before < 16  # The array has 32 MiB.
