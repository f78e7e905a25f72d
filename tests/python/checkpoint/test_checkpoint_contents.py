"""Checkpoints whose checksums are right, but whose contents no save would write."""

import base64
import io
import json
import zlib

import numpy as np
import pytest

from checkpoint_files import number_in, save_numbered, shard
from mxnet import checkpoint, nd
from mxnet.checkpoint import CheckpointError

SHARD = "weights-00000.params"


@pytest.fixture
def folder(tmp_path):
    checkpoint.save(tmp_path, {"w": nd.ones((2, 3))}, tag="", client_state=1)
    return tmp_path


def write_index(folder, contents):
    shard(folder, "index.json").write_bytes(contents)
    description = json.loads((path := folder / "checkpoint.json").read_text())
    description["shards"] |= {"index_bytes": len(contents), "index_crc32": zlib.crc32(contents)}
    path.write_text(json.dumps(description))


def change_index(folder, changes):
    """Each key is the way to a value, such as "weights w shape"."""
    index = json.loads(shard(folder, "index.json").read_text())
    for way, value in changes.items():
        *steps, last = (int(step) if step.isdigit() else step for step in way.split())
        place = index
        for step in steps:
            place = place[step]
        place[last] = value
    write_index(folder, json.dumps(index).encode())


@pytest.mark.parametrize(
    "contents", [b"{", b"\xff", b"[]", b"{}", b"[" * 10_000], ids=lambda contents: contents[:2]
)
def test_an_index_of_another_form_is_named(folder, contents):
    write_index(folder, contents)
    with pytest.raises(CheckpointError, match=r"index\.json is (damaged|not valid JSON)"):
        checkpoint.Checkpoint(folder)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"ranks": "two"}, "expected the keys"),
        ({"files ../other": [0, 0, 0, 0]}, "no save writes a file named '../other'"),
        ({f"files {SHARD} 2": 2**40}, "expected its size, its checksum and two offsets"),
        ({"weights w dtype": "object"}, "'w' lacks a valid shape, dtype or stype"),
        ({"weights w shape": [-2, -3]}, "'w' lacks a valid shape"),
        ({"weights w shape": [0, 2**62], "weights w records": []}, "too large for an array"),
        # These two would give whatever the memory held before.
        ({"weights w records": []}, "do not hold each of its 6 elements once"),
        ({"weights w shape": [4, 3]}, "do not hold each of its 12 elements once"),
        ({"weights w records 0 2": "state-00009.params"}, "none of the files can hold"),
        ({"weights w records 0 4": 2**40}, "none of the files can hold"),
        ({"weights w dtype": "int32"}, r"has float32 \(2, 3\), but the index says 'w' is int32"),
        ({"weights w stype": "csr"}, r"the index says 'w' is float32 \(2, 3\) csr"),
        ({"weights w shape": [4], "weights w records 0 1": 4}, r"says 'w' is float32 \(4,\)"),
        (
            {"weights w shape": [2**50], "weights w records": [[0, 2**50, SHARD, 0, 2**53, 0]]}
            | {f"files {SHARD}": [2**60, 0, 0, 2**60]},
            "is cut short",
        ),
    ],
)
def test_an_index_that_does_not_fit_the_shards_is_refused(folder, changes, message):
    change_index(folder, changes)
    with pytest.raises(CheckpointError, match=message):
        checkpoint.load(folder)


def huge_npy():
    header = {"descr": "<f8", "fortran_order": False, "shape": (2**50,)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return base64.b64encode(file.getvalue()).decode()


@pytest.mark.parametrize(
    "text, message",
    [
        ("[1,", "cannot be decoded"),
        ('{"$set": [[]]}', r"has a damaged \$set"),
        ('{"$NDArray": "AAAAAA=="}', r"has a damaged \$NDArray"),
        (json.dumps({"$npy": huge_npy()}), "its bytes are not those of float64"),
    ],
)
def test_an_object_that_cannot_be_decoded_is_named(folder, text, message):
    shard(folder, "client_state.json").write_text(text)
    change_index(folder, {"files client_state.json": [len(text), zlib.crc32(text.encode()), 0, 0]})
    with pytest.raises(CheckpointError, match=rf"client_state\.json.* {message}"):
        checkpoint.Checkpoint(folder).client_state()


def test_a_note_that_is_nested_too_deeply_does_not_stop_a_save(tmp_path):
    (note := tmp_path / f".unfinished-{'0' * 16}").write_text("[" * 10_000)
    save_numbered(tmp_path, 7)
    assert number_in(tmp_path) == 7 and not note.exists()
