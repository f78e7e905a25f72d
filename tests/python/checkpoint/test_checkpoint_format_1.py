"""A checkpoint of format 1, which every later release must open. Never save it again."""

import numpy as np
from numpy.testing import assert_array_equal

from mxnet import checkpoint

SHARDS = "shards-f4fbce539d2d912d"
DESCRIPTION = """{
  "type": "ds_model",
  "version": 1.0,
  "checkpoints": [
    "shards-f4fbce539d2d912d/weights-00000.params",
    "shards-f4fbce539d2d912d/weights-00001.params"
  ],
  "shards": {
    "format": 1,
    "folder": "shards-f4fbce539d2d912d",
    "index_bytes": 741,
    "index_crc32": 3569799278,
    "saved_in": "/run/global_step4"
  }
}"""
FILES = {
    "client_state.json": ('{"at": {"$tuple": [1, {"$bytes": "eA=="}]}}'),
    "index.json": (
        '{"ranks": 2, "step": 4, "weights": {"w": {"shape": [2, 3], "dtype": "float32", "stype": '
        '"default", "records": [[0, 3, "weights-00000.params", 24, 44, 143402558], [3, 6, "weight'
        's-00001.params", 24, 44, 2636245358]]}, "b": {"shape": [1], "dtype": "bfloat16", "stype"'
        ': "default", "records": [[0, 1, "weights-00000.params", 68, 34, 997049174]]}}, "state": '
        '{"rows": {"shape": [2, 1], "dtype": "float32", "stype": "row_sparse", "records": [[0, 2,'
        ' "state-00000.params", 24, 88, 3240375963]]}}, "files": {"weights-00000.params": [138, 3'
        '157897288, 24, 102], "state-00000.params": [132, 325892697, 24, 112], "client_state.json'
        '": [43, 3664011334, 0, 0], "weights-00001.params": [95, 2821200766, 24, 68], "rank_state'
        '-00001.json": [3, 1278161592, 0, 0]}}'
    ),
    "rank_state-00001.json": ("[1]"),
    "state-00000.params": (
        "120100000000000000000000000000000100000000000000c9fa93f901000000020000000100000000000000"
        "0100000000000000020000000200000000000000010000000000000001000000000000000000000006000000"
        "0100000001000000000000000000803f000000000000000001000000000000000400000000000000726f7773"
    ),
    "weights-00000.params": (
        "120100000000000000000000000000000200000000000000c9fa93f900000000010000000300000000000000"
        "010000000000000000000000000000000000803f00000040c9fa93f900000000010000000100000000000000"
        "01000000000000000c000000c03f02000000000000000b0000000000000070696563653a303a333a77010000"
        "000000000062"
    ),
    "weights-00001.params": (
        "120100000000000000000000000000000100000000000000c9fa93f900000000010000000300000000000000"
        "01000000000000000000000000004040000080400000a04001000000000000000b0000000000000070696563"
        "653a333a363a77"
    ),
}


def test_format_1_opens(tmp_path):
    (folder := tmp_path / "global_step4" / SHARDS).mkdir(parents=True)
    (tmp_path / "latest").write_text("global_step4")
    (folder.parent / "checkpoint.json").write_text(DESCRIPTION)
    for name, text in FILES.items():
        (folder / name).write_bytes(text.encode() if name.endswith("json") else bytes.fromhex(text))
    weights, saved = checkpoint.load(tmp_path), checkpoint.Checkpoint(tmp_path)
    saved.verify()
    assert_array_equal(weights["w"].asnumpy(), np.arange(6).reshape(2, 3))
    assert (saved.weights.info("b").dtype, weights["b"].astype("float32")[0]) == ("bfloat16", 1.5)
    assert saved.state["rows"].indices.asnumpy().tolist() == [0]
    assert (saved.step, saved.num_ranks, saved.client_state()) == (4, 2, {"at": (1, b"x")})
    assert [saved.rank_state(rank) for rank in range(2)] == [None, [1]]
