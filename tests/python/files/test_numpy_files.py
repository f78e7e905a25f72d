"""Loading the npz and npy files in which MXNet 2.0 saves parameters."""

import io
import struct
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mxnet import MXNetError, gluon, nd

DTYPES = ["float32", "float64", "float16", "uint8", "int8", "int32", "int64", "bool"]
VALUES = {f"layer.{dtype}": np.arange(6).reshape(2, 3).astype(dtype) for dtype in DTYPES} | {
    "scalar": np.array(2.5),
    "empty": np.zeros((0, 3)),
    "données": np.asfortranarray(np.arange(6.0).reshape(2, 3)),
}


def saved(save, *args, **kwargs):
    file = io.BytesIO()
    save(file, *args, **kwargs)
    return file.getvalue()


def archive_of(name, contents, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr(name, contents)
    return file.getvalue()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_named_arrays(save, tmp_path):
    contents = saved(save, **VALUES)
    (tmp_path / "net.params").write_bytes(contents)
    for loaded in (nd.load(tmp_path / "net.params"), nd.load_frombuffer(contents)):
        assert list(loaded) == list(VALUES)
        for name, value in VALUES.items():
            assert_array_equal(loaded[name].asnumpy(), value, strict=True)


@pytest.mark.parametrize(("save", "count"), [(np.savez, 12), (np.savez, 0), (np.save, 1)])
def test_arrays_without_names_are_a_list(save, count):
    loaded = nd.load_frombuffer(saved(save, *(np.array([i], ">f4") for i in range(count))))
    assert [array.asscalar() for array in loaded] == list(range(count))


@pytest.mark.parametrize("dtype", [">f8", ">i2", "<u4"])
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_order_of_bytes_and_axes(dtype, version):
    values = np.asfortranarray(np.arange(24).reshape(2, 3, 4).astype(dtype))
    (loaded,) = nd.load_frombuffer(saved(np.lib.format.write_array, values, version))
    assert_array_equal(loaded.asnumpy(), values)


def test_zip64(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    contents = saved(np.savez_compressed, a=np.ones(3), b=np.arange(2))
    assert b"PK\x06\x06" in contents
    assert_array_equal(nd.load_frombuffer(contents)["b"].asnumpy(), [0, 1])


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_other_compressors(method, tmp_path):
    (tmp_path / "a.npz").write_bytes(archive_of("a.npy", ONES, method))
    assert_array_equal(nd.load(tmp_path / "a.npz")["a"].asnumpy(), np.ones(3))
    mixed = io.BytesIO(archive_of("a.npy", ONES))
    with zipfile.ZipFile(mixed, "a", method) as archive:
        archive.writestr("b.npy", ONES)
    assert list(nd.load_frombuffer(mixed.getvalue())) == ["a", "b"]


def with_last_entry(archive, offset, value):
    """Changes a u32 in the last entry of the directory."""
    changed = bytearray(archive)
    struct.pack_into("<I", changed, archive.rindex(b"PK\x01\x02") + offset, value)
    return bytes(changed)


def test_bfloat16():
    contents = saved(np.save, np.array([0x3FC0, 0xC000], "<u2")).replace(b"<u2", b"<b2")
    assert_array_equal(nd.load_frombuffer(contents)[0].astype("float32").asnumpy(), [1.5, -2])


def test_a_block_loads_them(tmp_path):
    weight = np.array([[1, 2]], np.float32)
    (tmp_path / "net.params").write_bytes(saved(np.savez, **{"0.weight": weight}))
    net = gluon.nn.Sequential()
    net.add(gluon.nn.Dense(1, use_bias=False))
    net.load_parameters(str(tmp_path / "net.params"))
    assert net(nd.array([[3, 4]])).asscalar() == 11


ONES = saved(np.save, np.ones(3))
REFUSED = {
    r"a.npy: the dtype '\|O'": saved(np.savez, a=np.array([None])),
    "the dtype '<c16'": saved(np.save, np.array([1j])),
    "weight/shape.npy is missing": archive_of("weight/format.npy", b"csr"),
    "notes.txt: not an array": archive_of("notes.txt", b"some words"),
    "a structured dtype": saved(np.save, np.zeros(1, [("a", "f4")])),
    "a PyTorch pickle": archive_of("archive/data.pkl", b"\x80\x02"),
    "cannot hold the 4000000000": with_last_entry(saved(np.savez_compressed, 1), 24, 4 * 10**9),
    "overlaps another member": with_last_entry(saved(np.savez, 1, 2), 42, 0),
    "version 9.0": ONES[:6] + b"\x09" + ONES[7:],
    "cut short": ONES.replace(b"(3,), }" + b" " * 14, b"(300000000000000,), }"),
}


@pytest.mark.parametrize("error", REFUSED)
def test_what_cannot_be_loaded_is_named(error):
    with pytest.raises(MXNetError, match=f"^buffer: .*{error}"):
        nd.load_frombuffer(REFUSED[error])


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_damage_gives_arrays_or_a_named_error(save):
    whole = saved(save, np.ones(3))
    for place in range(len(whole)):
        with pytest.raises(MXNetError, match=r"^buffer"):
            nd.load_frombuffer(whole[:place])
        for byte in (b"\x00", b"\x7f", b"\xff"):
            try:
                loaded = nd.load_frombuffer(whole[:place] + byte + whole[place + 1 :])
            except MXNetError as error:
                loaded = str(error)
            if isinstance(loaded, str):
                assert loaded.startswith("buffer")
            elif loaded and save is not np.save:  # An archive has checksums.
                assert_array_equal(loaded[0].asnumpy(), np.ones(3))


def test_a_file_that_mxnet_2_wrote(real_files):
    path = real_files / "params-npz-sockeye-2.4" / "params.best"
    loaded = nd.load(path)
    with np.load(path) as expected:
        assert list(loaded) == list(expected) != []
        for name, array in loaded.items():
            assert_array_equal(array.asnumpy(), expected[name], strict=True)
