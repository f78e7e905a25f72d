"""Safetensors files, with the `safetensors` package as the other side."""

import ctypes
import json
import struct

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from numpy.testing import assert_array_equal

import mxnet as mx
from mxnet import MXNetError, checkpoint, gluon, nd

DTYPES = ["bool", "float16", "uint8", "float32", "int8", "float64", "int32", "int64"]
VALUES = {f"arg:{dtype}": np.arange(3).reshape(1, 3).astype(dtype) for dtype in DTYPES} | {
    "scalar": np.array(2.5),
    "empty": np.zeros((0, 3), np.float32),
    'données "\\\n': np.ones(1, np.float32),
}
STYPES = ["default", "csr", "row_sparse"]
X = np.arange(24, dtype=np.float32).reshape(4, 6) / 10

pytestmark = pytest.mark.usefixtures("in_new_folder")


def assert_same(arrays, values):
    assert arrays.keys() == values.keys()
    for name, array in arrays.items():
        found = array.asnumpy() if isinstance(array, nd.NDArray) else array
        assert_array_equal(found, values[name], strict=True)


def file_of(header, values=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + values


def entry(begin=0, end=4, shape=(1,), dtype="F32"):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def test_their_files_load_under_any_name():
    safetensors.numpy.save_file(VALUES, "theirs.params", {"format": "np"})
    assert_same(nd.load("theirs.params"), VALUES)
    assert_same(nd.load_frombuffer(safetensors.numpy.save(VALUES)), VALUES)
    assert nd.load_metadata("theirs.params") == {"format": "np"}


def test_they_load_ours(tmp_path):
    arrays = {name: nd.array(value, dtype=value.dtype) for name, value in VALUES.items()}
    nd.save("ours.SafeTensors", arrays, metadata={"é": "1"})
    assert_same(safetensors.numpy.load_file("ours.SafeTensors"), VALUES)
    assert safetensors.safe_open("ours.SafeTensors", "np").metadata() == {"é": "1"}
    assert list(nd.load("ours.SafeTensors")) == list(VALUES)

    whole = (tmp_path / "ours.SafeTensors").read_bytes()
    start = 8 + struct.unpack_from("<Q", whole)[0]
    header = json.loads(whole[8:start])
    for name, value in VALUES.items():
        assert (start + header[name]["data_offsets"][0]) % value.itemsize == 0


def test_bfloat16(tmp_path):
    nd.save("b.safetensors", {"b": nd.array([1.5, -2]).astype("bfloat16")})
    ((_, stored),) = safetensors.deserialize((tmp_path / "b.safetensors").read_bytes())
    assert (stored["dtype"], bytes(stored["data"])) == ("BF16", b"\xc0\x3f\x00\xc0")
    assert_array_equal(nd.load("b.safetensors")["b"].astype("float32").asnumpy(), [1.5, -2])


@pytest.mark.parametrize(
    ("stored", "loaded"),
    [("int16", "int32"), ("uint16", "int32"), ("uint32", "int64"), ("uint64", "int64")],
)
def test_integers_that_we_lack_are_widened(stored, loaded):
    values = np.array([np.iinfo(stored).min, min(np.iinfo(stored).max, 2**63 - 1)], stored)
    contents = safetensors.numpy.save({"x": values})
    assert_same(nd.load_frombuffer(contents), {"x": values.astype(loaded)})


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("F8_E4M3", {0x01: 2**-9, 0x08: 2**-6, 0x38: 1, 0xBC: -1.5, 0x7E: 448, 0x7F: np.nan}),
        ("F8_E5M2", {0x01: 2**-16, 0x3C: 1, 0xBE: -1.5, 0x7B: 57344, 0x7C: np.inf}),
    ],
)
def test_8_bit_floats_are_widened(dtype, values):
    contents = file_of({"x": entry(0, len(values), [len(values)], dtype)}, bytes(values.keys()))
    assert_same(nd.load_frombuffer(contents), {"x": np.float16(list(values.values()))})


def test_a_header_as_long_as_mxnets_magic_number():
    text = json.dumps({"x": entry(0, 2, [2], "BOOL")}).encode().ljust(0x112)
    assert_same(nd.load_frombuffer(file_of(text, b"\0\7")), {"x": np.array([False, True])})


def test_lists_and_sparse_arrays_come_back_as_they_were():
    arrays = [nd.array(X * (i / 5 < X)).tostype(stype) for i in range(4) for stype in STYPES]
    arrays += [nd.sparse.zeros("csr", (2, 3)), nd.sparse.zeros("row_sparse", (2, 3))]
    nd.save("list.safetensors", arrays, metadata={"by": "me"})
    for loaded, saved in zip(nd.load("list.safetensors"), arrays, strict=True):
        assert loaded.stype == saved.stype
        assert_array_equal(loaded.asnumpy(), saved.asnumpy())
    assert nd.load_metadata("list.safetensors") == {"by": "me"}
    theirs = safetensors.numpy.load_file("list.safetensors")
    assert_array_equal(theirs["arr_1/indptr"], arrays[1].indptr.asnumpy())

    nd.save("dict.safetensors", {"arr_0": arrays[1]})
    assert nd.load("dict.safetensors")["arr_0"].stype == "csr"
    nd.save("none.safetensors", {})
    assert (nd.load("none.safetensors"), safetensors.numpy.load_file("none.safetensors")) == (
        [],
        {},
    )


@pytest.mark.parametrize("name", ["__metadata__", "caf\udce9", "w/data"])
def test_names_that_the_format_cannot_have_are_still_saved(name, capfd):
    arrays = {"w": nd.array(X).tostype("csr"), name: nd.ones(1)}
    nd.save("odd.safetensors", arrays)
    assert "odd.safetensors is saved in MXNet's format" in capfd.readouterr().err
    assert list(nd.load("odd.safetensors")) == list(arrays)
    with pytest.raises(MXNetError, match="safetensors cannot hold"):
        nd.save("odd.safetensors", arrays, metadata={"a": "b"})


@pytest.mark.parametrize(
    ("name", "metadata", "message"),
    [
        ("a.params", {"a": "b"}, "only a .safetensors file"),
        ("a.safetensors", {"a": 1}, "must be strings"),
        ("a.safetensors", {"mxweave.list": "true"}, "is reserved"),
    ],
)
def test_metadata_that_cannot_be_saved_leaves_the_old_file(name, metadata, message):
    nd.save(name, {"old": nd.ones(1)})
    with pytest.raises((MXNetError, TypeError), match=message):
        nd.save(name, {"new": nd.ones(1)}, metadata=metadata)
    assert (list(nd.load(name)), nd.load_metadata(name)) == (["old"], {})


ONE = json.dumps(entry()).encode()
SPARSE = {"mxweave.version": "1", "mxweave.stype.a": "csr"}
REFUSED = {
    "'a' and 'b' overlap": file_of({"a": entry(), "b": entry(2, 6)}, bytes(6)),
    "gap of 4 bytes before array 'b'": file_of({"a": entry(), "b": entry(8, 12)}, bytes(12)),
    "2 bytes follow the last array": file_of({"a": entry()}, bytes(6)),
    "cut short.*'a' ends at byte": file_of({"a": entry(0, 2**50, [2**48])}, bytes(4)),
    "has 'a' twice": file_of(b'{"a":%s,"a":%s}' % (ONE, ONE), bytes(4)),
    "nested too deeply": file_of(b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}"),
    "stops being JSON": file_of(b'{"\xff":1}'),
    f"claims {2**64 - 1} bytes": b"\xff" * 8 + b"{}",
    "header at byte 8 would run past": struct.pack("<Q", 9999) + b"{}",
    "array 'a': .*more than 2.63 elements": file_of({"a": entry(0, 0, [2**32, 2**32])}),
    "'shape' has -1": file_of({"a": entry(shape=[-1])}, bytes(4)),
    "'shape' has 1.0": file_of({"a": entry(shape=[1.0])}, bytes(4)),
    f"'data_offsets' has {2**63}": file_of({"a": entry(0, 2**63)}),
    "expected a start and an end": file_of({"a": entry(4, 0)}, bytes(4)),
    r"4 bytes for F32 of shape \(2,\)": file_of({"a": entry(shape=[2])}, bytes(4)),
    "array 'a': damaged: it has no 'dtype'": file_of({"a": [1]}),
    "array 'a': the dtype 'C64' is not": file_of({"a": entry(0, 8, dtype="C64")}, bytes(8)),
    "too large for int64": file_of({"a": entry(0, 8, dtype="U64")}, b"\xff" * 8),
    "not an object of strings": file_of({"__metadata__": {"a": 1}}),
    "version is 2, and this release": file_of({"__metadata__": {"mxweave.version": "2"}}),
    "a/shape is missing": file_of({"__metadata__": SPARSE}),
}


@pytest.mark.parametrize("error", REFUSED)
def test_what_cannot_be_loaded_is_named(error):
    with pytest.raises(MXNetError, match=f"^buffer: .*{error}"):
        nd.load_frombuffer(REFUSED[error])


def test_damage_gives_what_they_load_or_an_error():
    whole = safetensors.numpy.save({"a": X[0], "b": np.arange(2)}, {"k": "v"})
    for place in range(len(whole)):
        with pytest.raises(MXNetError, match=r"^buffer"):
            nd.load_frombuffer(whole[:place])
        for byte in b'\x00\xff19"[{':
            damaged = whole[:place] + bytes([byte]) + whole[place + 1 :]
            try:
                theirs = safetensors.numpy.load(damaged)
            except safetensors.SafetensorError:
                with pytest.raises(MXNetError, match=r"^buffer"):
                    nd.load_frombuffer(damaged)
            else:
                assert_same(nd.load_frombuffer(damaged), theirs)


def network():
    net = gluon.nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(gluon.nn.Dense(3), gluon.nn.BatchNorm())
    net.initialize()
    net.hybridize()
    return net, net(nd.array(X)).asnumpy()


def test_gluon():
    (net, expected), (other, _) = network(), network()
    net.save_parameters("net.safetensors")
    assert "1.running_var" in safetensors.numpy.load_file("net.safetensors")
    other.load_parameters("net.safetensors")
    assert_array_equal(other(nd.array(X)).asnumpy(), expected)

    net.export("net", 3, params_format="safetensors")
    assert "aux:net_batchnorm0_running_var" in safetensors.numpy.load_file("net-0003.safetensors")
    imported = gluon.SymbolBlock.imports("net-symbol.json", "data", "net-0003.safetensors")
    assert_array_equal(imported(nd.array(X)).asnumpy(), expected)
    with pytest.raises(ValueError, match="params_format is 'npz'"):
        net.export("net", params_format="npz")


def test_checkpoints_by_prefix():
    net, expected = network()
    net.export("net", params_format="safetensors")
    np.savez("net-0001.npz", **safetensors.numpy.load_file("net-0000.safetensors"))
    for epoch in (0, 1):
        module = mx.mod.Module.load("net", epoch, label_names=None)
        module.bind([("data", X.shape)], for_training=False)
        assert_array_equal(module.predict(X).asnumpy(), expected)
    module.save_checkpoint("again", 2)
    with pytest.warns(UserWarning, match="again-0002.params is there too"):
        module.save_checkpoint("again", 2, params_format="safetensors")
    assert_same(nd.load("again-0002.params"), safetensors.numpy.load_file("again-0002.safetensors"))
    with pytest.raises(MXNetError, match=r"net-0007\.params"):
        mx.model.load_checkpoint("net", 7)


def test_other_languages_find_any_format_under_a_prefix():
    def names_in(path):
        count, names = ctypes.c_uint(), ctypes.POINTER(ctypes.c_char_p)()
        outputs = ctypes.c_uint(), ctypes.c_void_p(), count, names
        mx.base.check_call(mx.base._LIB.MXNDArrayLoad(path, *map(ctypes.byref, outputs)))
        return names[: count.value]

    np.savez("m-0001.npz", npz=1)
    assert names_in(b"m-0001.params") == [b"npz"]
    for ending in ("safetensors", "params"):
        nd.save(f"m-0001.{ending}", {ending: nd.ones(1)})
        assert names_in(b"m-0001.params") == [ending.encode()]
    nd.save("m-1.safetensors", nd.ones(1))
    for missing in ("m-1.params", "m-0002.params"):
        with pytest.raises(MXNetError, match=missing):
            names_in(missing.encode())


def test_shards_and_their_index(tmp_path):
    first, second = {"model.a": X, "model.b": X + 1}, {"head": X + 2}
    safetensors.numpy.save_file(first, "1.safetensors")
    safetensors.numpy.save_file(second, "2.safetensors")
    places = dict.fromkeys(first, "1.safetensors") | {"head": "2.safetensors"}
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"metadata": {}, "weight_map": places}), "utf-8-sig")
    assert_same(checkpoint.load(index), first | second)
    assert_same(checkpoint.load(tmp_path), first | second)
    assert_same(checkpoint.load("1.safetensors"), first)
    described = {"type": "ds_model", "version": 1.0, "checkpoints": ["2.safetensors"]}
    assert_same(checkpoint.load(described), second)
    with pytest.raises(ValueError, match="list it in a description"):
        checkpoint.load(index, mp_size=2)

    for wrong, message in [
        (places | {"lost": "2.safetensors"}, "disagree on whether it has 'lost'"),
        (places | {"head": "../2.safetensors"}, "expected a file beside it"),
        (places | {"head": "2\0.safetensors"}, "expected a file beside it"),
        (places | {"head": "\ud800"}, "expected a file beside it"),
        (places | {"head": "3.safetensors"}, r"3\.safetensors"),
        ([], "no 'weight_map'"),
    ]:
        index.write_text(json.dumps({"weight_map": wrong}))
        with pytest.raises(checkpoint.CheckpointError, match=message):
            checkpoint.load(index)
