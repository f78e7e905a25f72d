"""`nd.save`, `nd.load` and pickles, in MXNet's bytes."""

import os
import pickle
import stat
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from child import run_script
from mxnet import MXNetError, nd
from mxnet._files import atomic_write

DTYPES = ["float32", "float64", "float16", "uint8", "int8", "int32", "int64", "bool"]
VALUES = {f"arg:{dtype}": np.arange(6).reshape(2, 3).astype(dtype) for dtype in DTYPES}


def as_arrays(values):
    return {name: nd.array(value, dtype=value.dtype) for name, value in values.items()}


@pytest.mark.parametrize("named", [True, False])
def test_the_bytes_are_mxnets(reference, tmp_path, named):
    source = """
        arrays = {name: mx.nd.array(v, dtype=v.dtype) for name, v in values.items()}
        mx.nd.save(path, arrays if named else list(arrays.values()))
    """
    reference(source, values=VALUES, path=str(tmp_path / "theirs"), named=named)
    arrays = as_arrays(VALUES)
    nd.save(tmp_path / "ours", arrays if named else list(arrays.values()))
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()

    loaded = nd.load(tmp_path / "theirs")
    loaded = loaded if named else dict(zip(VALUES, loaded, strict=True))
    assert list(loaded) == list(VALUES)
    for name, value in VALUES.items():
        assert_array_equal(loaded[name].asnumpy(), value, strict=True)


def test_pickles_cross_in_both_directions(reference):
    source = """
        import pickle
        result = pickle.dumps(pickle.loads(pickled) * 2, protocol=2)
    """
    doubled = pickle.loads(reference(source, pickled=pickle.dumps(nd.array([[1, 2]]))))
    assert_array_equal(doubled.asnumpy(), [[2, 4]])


def test_views_and_unusual_arrays_round_trip(tmp_path):
    arrays = [nd.arange(6)[2:4], nd.zeros((0, 3)), nd.array(5), nd.ones(2, dtype="bfloat16")]
    nd.save(tmp_path / "é", arrays)
    for loaded in (nd.load(tmp_path / "é"), nd.load_frombuffer((tmp_path / "é").read_bytes())):
        for array, original in zip(loaded, arrays, strict=True):
            assert_array_equal(array.asnumpy(), original.asnumpy(), strict=True)


def test_names_and_paths_need_not_be_utf8(tmp_path):
    path = os.fsencode(tmp_path) + b"/caf\xe9"
    with pytest.raises(MXNetError, match=r"caf\\xe9"):
        nd.load(path)
    nd.save(path, {"caf\udce9": nd.ones(1)})
    assert list(nd.load(path)) == ["caf\udce9"]


def test_a_null_character_does_not_cut_a_message_short(tmp_path):
    with pytest.raises(MXNetError, match=r"a\\x00b: .*cannot hold a null character"):
        nd.save(f"{tmp_path}/a\0b", [nd.ones(1)])
    assert not os.listdir(tmp_path)


def test_published_files_hold_what_mxnet_reads(reference, real_files):
    source = """
        arrays = mx.nd.load(path)
        arrays = arrays if isinstance(arrays, dict) else dict(enumerate(arrays))
        result = {name: array.asnumpy() for name, array in arrays.items()}
    """
    compared = 0
    patterns = ("*.params", "*.nd", "params.best", "*.v0")
    for path in sorted(path for pattern in patterns for path in real_files.rglob(pattern)):
        if zipfile.is_zipfile(path):  # From MXNet 2.0.
            expected = dict(np.load(path))
        else:
            expected = reference(source, path=str(path))
        arrays = nd.load(path)
        arrays = arrays if isinstance(arrays, dict) else dict(enumerate(arrays))
        assert list(arrays) == list(expected)
        for name, array in arrays.items():
            assert_array_equal(array.asnumpy(), expected[name], strict=True)
        compared += 1
    assert compared >= 11


def test_a_file_cut_anywhere_is_named(tmp_path):
    path = tmp_path / "cut.params"
    nd.save(path, {"weight": nd.ones((2, 2)), "bias": nd.ones(2)})
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(MXNetError, match=r"cut\.params"):
            nd.load(path)


def test_a_damaged_byte_gives_arrays_or_an_error(tmp_path):
    path = tmp_path / "damaged.params"
    nd.save(path, {"weight": nd.ones((2, 2))})
    whole = path.read_bytes()
    errors = []
    for position in range(len(whole)):
        for byte in (0x00, 0x7F, 0xFF):
            path.write_bytes(whole[:position] + bytes([byte]) + whole[position + 1 :])
            try:
                nd.load(path)
            except MXNetError as error:
                errors.append(str(error))
    assert errors
    assert all("damaged.params" in error for error in errors)


@pytest.mark.parametrize("name", ["missing", "folder", "text"])
def test_what_is_no_array_file_is_named(tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "text").write_text('{"nodes": [], "heads": [], "arg_nodes": []}')
    with pytest.raises(MXNetError, match=name):
        nd.load(tmp_path / name)


@pytest.mark.parametrize("action", ["SIG_IGN", "SIG_DFL"], ids=["disk full", "killed"])
def test_an_interrupted_save_leaves_the_old_file(tmp_path, action):
    path = tmp_path / "model.params"
    nd.save(path, [nd.ones(3)])
    result = run_script(f"""
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.{action})
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))
        mx.nd.save({str(path)!r}, [mx.nd.zeros(100000)])
    """)
    assert result.returncode != 0
    assert_array_equal(nd.load(path)[0].asnumpy(), [1, 1, 1])
    if action == "SIG_IGN":
        assert "model.params" in result.stderr
        assert os.listdir(tmp_path) == ["model.params"]


def test_saving_a_failed_array_leaves_the_old_file(tmp_path):
    nd.save(tmp_path / "model", [nd.ones(3)])
    with pytest.raises(MXNetError, match="take"):
        nd.save(tmp_path / "model", [nd.take(nd.ones(3), nd.array([7]), mode="raise")])
    assert_array_equal(nd.load(tmp_path / "model")[0].asnumpy(), [1, 1, 1])


def write_in_python(path):
    with atomic_write(path) as file:
        file.write(b"new")


@pytest.mark.parametrize("save", [write_in_python, lambda path: nd.save(path, [])])
def test_a_save_keeps_a_link_and_the_permissions(tmp_path, save):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_bytes(b"old")
    target.chmod(0o640)
    link.symlink_to(target)
    save(link)
    assert link.is_symlink()
    assert target.read_bytes() != b"old"
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_an_interrupted_write_from_python_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "file") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
