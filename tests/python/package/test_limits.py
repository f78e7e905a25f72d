"""What lies past a limit is refused by name and in little memory; what lies within it works."""

import ast
import gzip
import io
import json
import pickle
import re
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper

import mxnet as mx
from builds import HAS_OPENCV
from child import output_of
from onnx_texts import model_of
from peak_memory import peaks_of

ROOT = Path(__file__).resolve().parents[3]
ROWS = re.findall(
    r"^\| .+ \| ([\d,^]+) \| (?:The setting )?`(\w+)`(?: in `(.+)`)? \|$",
    (ROOT / "docs" / "limits.md").read_text(),
    re.MULTILINE,
)


def number(text):
    """Of the forms 1,024 and 2^10 in the manual, and 1'024 and int64_t{1} << 10 in code."""
    text = re.sub(r"int64_t|[{}',]", "", text).replace("2^", "1 << ")
    value, _, shift = text.partition("<<")
    return ast.literal_eval(value.strip()) << int(shift or 0)


def test_the_manual_has_the_limits_of_the_code():
    defaults = {name: default for name, default, *_ in mx.config.settings()}
    assert len(ROWS) == (ROOT / "docs" / "limits.md").read_text().count("` |\n")
    for limit, name, path in ROWS:
        source = (ROOT / path).read_text() if path else f"{name} = {defaults[name]}"
        (value,) = re.findall(rf"\b{name} = ([^;#\n]+)", source)
        assert number(value) == number(limit), name
    general = re.findall(r"constexpr \w+ (\w+)", (ROOT / "src/base/limits.h").read_text())
    assert set(general) <= {name for _, name, _ in ROWS}


def node(op, *inputs, **attrs):
    links = [[source, 0] for source in inputs]
    attrs = {key: str(value) for key, value in attrs.items()}
    return {"op": op, "name": op, "inputs": links, "attrs": attrs}


def symbol_file(*nodes):
    return json.dumps({"nodes": nodes, "heads": [[len(nodes) - 1, 0]]}).encode()


def nested_subgraphs(depth):
    graph = {"nodes": [node("null")], "heads": [[0, 0]]}
    for _ in range(depth):
        graph = {"nodes": [{**node("_foreach"), "subgraphs": [graph]}], "heads": [[0, 0]]}
    return json.dumps(graph).encode()


def params_file(rank):
    start = struct.pack("<3QIii", 0x112, 0, 1, 0xF993FAC9, 0, rank)
    return start + struct.pack("<q", 1) * rank + struct.pack("<3ifQ", 1, 0, 0, 7, 0)


def safetensors_file(rank):
    header = json.dumps({"a": {"dtype": "U8", "shape": [1] * rank, "data_offsets": [0, 1]}})
    return struct.pack("<Q", len(header)) + header.encode() + b"\0"


def npy_file(rank):
    header = str({"descr": "|u1", "fortran_order": False, "shape": (1,) * rank}).encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + b"\0"


def npz_file(contents, claim, members=1, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for index in range(members):
            archive.writestr(f"{index}.npy", contents)
            archive.filelist[-1].file_size = claim
    return file.getvalue()


def bzip2_bomb():
    """A member that claims 1 byte and holds 256 MiB, in 200 bytes."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_BZIP2) as archive:
        with archive.open("a.npy", "w") as member:
            for _ in range(256):
                member.write(bytes(1 << 20))
        archive.filelist[0].file_size = 1
    return file.getvalue()


def onnx_calls(depth, width):
    functions = [
        f'<domain: "own", opset_import: ["own": 1]> F{i} (v0) => (v{width}) {{'
        + " ".join(f"v{j + 1} = own.F{i + 1}(v{j})" for j in range(width))
        + "}"
        for i in range(depth)
    ]
    last = f'<domain: "own", opset_import: ["": 18]> F{depth} (a) => (b) {{ b = Relu(a) }}'
    main = "g (float[2] x) => (float[2] y) { y = own.F0(x) }"
    return model_of("\n".join([main, *functions, last])).SerializeToString()


def onnx_formula(steps, operand):
    sums = " ".join(f"s{i + 1} = Add(s{i}, {operand.format(i)})" for i in range(steps))
    text = f"g (float[n] x) => (float[m] y) {{ s0 = Shape(x) {sums} y = Expand(x, s{steps}) }}"
    return model_of(text).SerializeToString()


def onnx_sparse(size):
    model = model_of("g (float[1] x) => (float[n] y) { y = Add(x, w) }")
    values = helper.make_tensor("w", TensorProto.FLOAT, [1], [1])
    indices = helper.make_tensor("i", TensorProto.INT64, [1], [0])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [size]))
    return model.SerializeToString()


SYMBOL = "mx.sym.load(path)"
INFER = "mx.sym.load(path).infer_shape_partial()"
ARRAYS = "mx.nd.load(path)"
ONNX = "mx.onnx.import_model(path)"
STATES = "mx.optimizer.get_updater(mx.optimizer.SGD()).set_states(open(path, 'rb').read())"
DATA = node("null", __shape__=(1, 1))
RNN = {"mode": "rnn_tanh", "state_size": 1}

# How it is read, the file, and what the error says.
CLAIMS = {
    "JSON nesting": (SYMBOL, lambda: b"[" * 5_000_000, "nested too deeply; the limit is 1024"),
    "subgraphs": (SYMBOL, lambda: nested_subgraphs(129), "nested too deeply; the limit is 128"),
    "outputs of a node": (
        SYMBOL,
        lambda: symbol_file(DATA, node("split", 0, num_outputs=2**30)),
        "outputs; the limit is 1048576",
    ),
    "outputs of many nodes": (
        INFER,
        lambda: symbol_file(DATA, *(node("split", i, num_outputs=10**6) for i in range(1000))),
        "nothing reads; the limit is 4194304",
    ),
    "listed inputs": (
        SYMBOL,
        lambda: symbol_file(DATA, node("Concat", 0, num_args=10**6)),
        "got 1 inputs; expected 1000000",
    ),
    "unlisted inputs": (
        SYMBOL,
        lambda: symbol_file(DATA, node("multi_all_finite", 0, num_arrays=10**6)),
        "got 1 inputs; expected 1000000",
    ),
    "layers of a node": (
        SYMBOL,
        lambda: symbol_file(DATA, node("RNN", 0, 0, 0, num_layers=4097, **RNN)),
        "from 1 to 4096",
    ),
    "layers of many nodes": (
        SYMBOL,
        lambda: symbol_file(
            DATA, *(node("RNN", i, 0, 0, num_layers=4096, **RNN) for i in range(99))
        ),
        "beyond their first; the limit is 262144",
    ),
    "order of differences": (
        SYMBOL,
        lambda: symbol_file(DATA, node("_npi_diff", 0, n=10**9)),
        "the limit is 65536",
    ),
    "rank of a hint": (
        INFER,
        lambda: symbol_file(node("null", __shape__=(1,) * 257)),
        "257 axes; the limit is 256",
    ),
    "rank that doubles": (
        INFER,
        lambda: symbol_file(DATA, *(node("take", i, i) for i in range(40))),
        "257 axes; the limit is 256",
    ),
    "rank in params": (ARRAYS, lambda: params_file(257), "257 axes; the limit is 256"),
    "rank in safetensors": (ARRAYS, lambda: safetensors_file(257), "257 axes; the limit is 256"),
    "rank in npy": (ARRAYS, lambda: npy_file(257), "257 axes; the limit is 256"),
    "deflated members": (
        ARRAYS,
        lambda: npz_file(bytes(1000), claim=2**30, members=5),
        "5120 MiB; the limit is 100 times .* 4096 MiB that MXNET_NPZ_MAX_INFLATED_MB",
    ),
    "bzip2 member": (
        ARRAYS,
        lambda: npz_file(b"", claim=2**40, method=zipfile.ZIP_BZIP2),
        "MXNET_NPZ_MAX_INFLATED_MB",
    ),
    "ONNX nesting": (ONNX, lambda: onnx_calls(70, 1), "nested too deeply; the limit is 64"),
    "ONNX calls": (ONNX, lambda: onnx_calls(40, 2), "too many nodes; the limit is 2097152"),
    "formula nesting": (ONNX, lambda: onnx_formula(501, "s0"), "deeply; the limit is 500"),
    "formula terms": (ONNX, lambda: onnx_formula(60, "s{}"), "terms; the limit is 65536"),
    "sparse tensor": (ONNX, lambda: onnx_sparse(2**31), "the limit is 4294967296 bytes"),
    "pickled bytes": (
        STATES,
        lambda: pickle.BYTEARRAY8 + struct.pack("<Q", 2**30),
        "claims 1073741824 bytes",
    ),
    "tuple nesting": (
        STATES,
        lambda: b"})" + pickle.TUPLE1 * 10**6 + b"Ns.",
        "nested too deeply; the limit is 100",
    ),
    "tuple items": (
        STATES,
        lambda: b"})" + (pickle.DUP + pickle.TUPLE2) * 60 + b"Ns.",
        "too many items; the limit is 16777216",
    ),
}
if HAS_OPENCV:
    CLAIMS["pixels"] = (
        "mx.image.imread(path)",
        lambda: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 30000, 30000) + bytes(20),
        "256 million that MXNET_IMAGE_MAX_MEGAPIXELS",
    )


def rises_of_peak(folder, claims):
    """Has a child refuse each in turn. Returns how many MiB its peak rose with each."""
    lines = ["import pytest, mxnet.image, mxnet.optimizer, mxnet.onnx._import.model", "note_peak()"]
    for name, (reading, contents, message) in claims.items():
        (folder / name).write_bytes(contents())
        lines += [
            f"path = {str(folder / name)!r}",
            f"with pytest.raises(mx.MXNetError, match={message!r}): {reading}",
            "note_peak()",
        ]
    return dict(zip(claims, np.diff(peaks_of("\n".join(lines))), strict=True))


def test_claims_past_a_limit_are_refused_in_little_memory(tmp_path):
    rises = rises_of_peak(tmp_path, CLAIMS)
    assert sum(rises.values()) < 64, rises


def test_compressed_data_that_hides_its_size_is_not_unpacked_to_the_end(tmp_path):
    claims = {
        "bzip2": (ARRAYS, bzip2_bomb, "Bad CRC"),
        "gzip": (
            "mx.io.MNISTIter(image=path, label=path, batch_size=1)",
            lambda: gzip.compress(bytes(1 << 24)) * 64,
            "the limit is 100 times its size",
        ),
    }
    rises = rises_of_peak(tmp_path, claims)
    assert sum(rises.values()) < 256, rises


def test_the_allowance_of_an_npz_archive_is_a_setting(tmp_path):
    blank, noise = np.zeros(2 << 20, np.uint8), np.random.default_rng(0).random(1 << 18)
    np.savez_compressed(tmp_path / "blank.npz", a=blank)
    np.savez_compressed(tmp_path / "noise.npz", a=noise)
    with mx.config.override(MXNET_NPZ_MAX_INFLATED_MB=1):
        np.testing.assert_array_equal(mx.nd.load(tmp_path / "noise.npz")["a"].asnumpy(), noise)
        with pytest.raises(mx.MXNetError, match="the 1 MiB that MXNET_NPZ_MAX_INFLATED_MB"):
            mx.nd.load(tmp_path / "blank.npz")
    np.testing.assert_array_equal(mx.nd.load(tmp_path / "blank.npz")["a"].asnumpy(), blank)


def test_every_rank_of_numpy_works_and_so_does_the_last_below_the_limit():
    rank = 64 if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else 32
    values = np.arange(2, dtype=np.float32).reshape((2,) + (1,) * (rank - 1))
    reps = (1,) * (rank - 1) + (3,)
    np.testing.assert_array_equal(
        mx.nd.tile(mx.nd.array(values), reps).asnumpy(), np.tile(values, reps)
    )
    (most,) = mx.nd.load_frombuffer(params_file(256))
    assert (most.ndim, (most + 1).sum().asscalar()) == (256, 8)
    with pytest.raises(mx.MXNetError, match="257 axes; the limit is 256"):
        most.expand_dims(0)


def test_brackets_in_names_are_not_nesting():
    name = '\\"' + "[{" * 2000
    assert mx.sym.load_json(mx.sym.var(name).tojson()).name == name


def branches(x, depth):
    """min(x, depth) for a natural x, as a chain of `elif`."""
    if depth == 0:
        return x * 0
    return mx.sym.contrib.cond(x <= 0, lambda: x * 0, lambda: branches(x - 1, depth - 1) + 1)


def test_subgraphs_nest_up_to_the_limit():
    """Inference that took exponential time in the depth would never end."""
    x = mx.sym.var("x")
    symbol = mx.sym.load_json(branches(x, 128).tojson())
    assert symbol.infer_shape(x=(1,))[1] == [(1,)]
    for value in (3, 200):
        assert symbol.eval(x=mx.nd.array([value]))[0].asscalar() == min(value, 128)
    with pytest.raises(mx.MXNetError, match="nested too deeply; the limit is 128"):
        branches(x, 129)


def test_a_stack_too_small_for_the_subgraphs_gives_an_error(tmp_path):
    branches(mx.sym.var("x"), 128).save(path := tmp_path / "deep.json")
    output_of(f"""
        import threading
        from concurrent.futures import ThreadPoolExecutor

        path, x = {str(path)!r}, mx.nd.array([200])
        symbol = mx.sym.load(path)
        executor = symbol.bind(mx.cpu(), [x])
        threading.stack_size(96 << 10)
        for use in (
            lambda: mx.sym.load(path),
            symbol.tojson,
            lambda: symbol.infer_shape(x=(1, 1)),
            lambda: symbol.infer_type(x="float64"),
            executor.forward,
        ):
            error = ThreadPoolExecutor(1).submit(use).exception()
            assert str(error).endswith("nested too deeply for this thread's stack"), error
    """)
