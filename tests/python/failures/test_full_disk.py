"""A full disk gives an error that names the file and the cause, and loses nothing."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import mxnet as mx
from child import output_of
from failures.writers import WRITERS

ON_A_SMALL_DISK = [
    "unshare",
    "-Urm",
    "sh",
    "-c",
    'mount -t tmpfs -o size=4m none disk && "$@"',
    "-",
]


@pytest.fixture(scope="module", params=["size_limit", "late_failure", "full"])
def problems(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    (folder / "disk").mkdir()
    start = ON_A_SMALL_DISK if request.param == "full" else []
    if start and subprocess.run(["env", *start, "true"], cwd=folder).returncode:
        pytest.skip("this process may not mount a file system of its own")
    script = Path(__file__).with_name("full_disks.py")
    output = subprocess.check_output(
        [*start, sys.executable, script, request.param, folder / "disk"],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    return json.loads(output)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_failed_save_changes_nothing(problems, writer):
    assert problems[writer] is None, problems[writer]


@pytest.mark.parametrize(("key", "record"), [("k" * 60, "r"), ("k", "r" * 60)])
def test_records_and_their_index_stay_in_step(tmp_path, key, record):
    paths = str(tmp_path / "a.idx"), str(tmp_path / "a.rec")
    message = output_of(f"""
        import resource
        file = mx.recordio.MXIndexedRecordIO(*{paths}, "w", str)
        file.write_idx("first", b"1")
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, usual[1]))
        try:
            file.write_idx("{key}", b"{record}")
        except mx.MXNetError as error:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
            print(error)
        file.write_idx("{key}", b"{record}")
        """)
    assert message == f"{paths[len(key) == 1]}: cannot write: File too large"
    file = mx.recordio.MXIndexedRecordIO(*paths, "r", str)
    assert list(iter(file.read, None)) == [b"1", record.encode()]
    assert [file.read_idx(key) for key in file.keys] == [b"1", record.encode()]


def test_files_that_are_saved_together_appear_at_the_end(tmp_path):
    with mx.util.save_together():
        mx.nd.save(tmp_path / "a", mx.nd.ones(1))
        with mx.util.save_together():
            mx.sym.var("x").save(tmp_path / "b")
        with pytest.raises(KeyError), mx.util.save_together():
            mx.sym.var("x").save(tmp_path / "c")
            raise KeyError
        with pytest.raises(mx.MXNetError, match="inside save_together"):
            mx.checkpoint.save(tmp_path / "d", {})
        assert not list(tmp_path.glob("[!.]*"))
    mx.nd.save(tmp_path / "e", mx.nd.ones(1))
    assert sorted(os.listdir(tmp_path)) == ["a", "b", "e"]
