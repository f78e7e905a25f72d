"""Writes targets' seeds and dictionaries: `seeds.py FOLDER TARGET...`.

Seeds come from the project's own writers, and from other programs' for what it only reads.
"""

import gzip
import io
import re
import shutil
import struct
import sys
import tempfile
import zipfile
from pathlib import Path

sys.path += [str(Path(__file__).parents[1] / part) for part in ("python", "python/support")]

import numpy as np
import safetensors.numpy

import mxnet as mx
import python_targets
import symbol_seeds
from builds import HAS_OPENCV
from idx_files import idx_bytes
from image_records import encoded, noise
from image_records import write as write_records
from operators.harness import ALL

NEXT_FILE = b"\n--next--\n"  # As in target.h.


def choices(*numbers):
    """What the class Choices of target.h reads."""
    return bytes(numbers).ljust(8, b"\0")


def saved(path, arrays, **options):
    mx.nd.save(path, arrays, **options)
    return path.read_bytes()


def array_files(path):
    values = mx.nd.array([[0, 1, 2], [0, 0, 0], [3, 0, 4]])
    for dtype in ALL:
        yield saved(path, {"arg:w": values[0].astype(dtype)})
    for stype in ("csr", "row_sparse"):
        yield saved(path, {"a": values.tostype(stype), "b": values})
        yield saved(path, [values.tostype(stype)])
        yield saved(path, [mx.nd.sparse.zeros(stype, (2, 2))])
    with mx.np_shape():
        yield saved(path, [mx.nd.zeros(()), mx.nd.zeros((0, 2))])


def params(folder):
    yield from array_files(folder / "a.params")
    start, rest = struct.pack("<3Q", 0x112, 0, 1), struct.pack("<3i2fQ", 1, 0, 0, 1, 2, 0)
    yield start + struct.pack("<2I", 1, 2) + rest  # MXNet 0.10 and earlier.
    yield start + struct.pack("<2Iq", 0xF993FAC8, 1, 2) + rest  # 0.11.


def written_by(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def foreign_arrays(folder):
    values = np.arange(6).reshape(2, 3)
    files = [*array_files(folder / "a.safetensors")]
    files.append(saved(folder / "a.safetensors", [mx.nd.ones(1)], metadata={"format": "pt"}))
    files += [safetensors.numpy.save({"w": values.astype(code)}) for code in ("i2", "u4", "u8")]
    yield files[0]
    for file in files:
        end = 8 + int.from_bytes(file[:8], "little")
        yield file[8:end] + b"\n" + file[end:]
    for array in (values.astype(">u2"), values.T.astype("<f4"), values > 2, np.float64(1)):
        yield written_by(np.save, array)
    parts = {"data": [1.0, 2.0], "indices": [2, 0], "indptr": [0, 2, 2], "shape": [2, 3]}
    archives = [
        written_by(np.savez, values, values),
        written_by(np.savez_compressed, w=values),
        written_by(np.savez, format=b"csr", **parts),
        written_by(np.savez, **{"w/format": b"row_sparse", "w/data": values, "w/indices": [0, 2],
                                "w/shape": [4, 3]}),
    ]  # fmt: skip
    for archive in archives:
        yield archive
        with zipfile.ZipFile(io.BytesIO(archive)) as members:
            names = members.namelist()
            yield b"".join(NEXT_FILE + name.encode() + b"\n" + members.read(name) for name in names)


def attributes(folder):
    for op, given in symbol_seeds.calls():
        yield "\n".join([op, *(f"{key}={value}" for key, value in given.items())])
    calls = [
        "CSVIter data_csv=table.csv data_shape=(2,) label_csv=table.csv label_shape=(1,2)",
        "LibSVMIter data_libsvm=table.libsvm data_shape=(3,)",
        "LibSVMIter data_libsvm=table.libsvm data_shape=3 label_libsvm=table.libsvm label_shape=3",
        "MNISTIter image=images.ubyte label=labels.ubyte",
    ]
    images = "path_imgrec=images.rec data_shape=(3,4,4) label_width=7"
    image_calls = [
        f"ImageRecordIter {images} path_imgidx=images.idx rand_crop=1 max_rotate_angle=9",
        f"ImageRecordIter {images} mean_img=mean.params random_resized_crop=1 max_aspect_ratio=0.2",
        f"ImageRecordUInt8Iter {images} path_imglist=images.lst resize=5",
        f"ImageRecordInt8Iter {images} mean_r=3",
        f"ImageDetRecordIter {images} rand_crop_prob=1 rand_pad_prob=1 max_pad_scale=2",
    ]
    for call in calls + (image_calls if HAS_OPENCV else []):
        yield f"{call} batch_size=2".replace(" ", "\n")


def records(folder):
    magic = struct.pack("<I", 0xCED7230A)
    boxes = [2, 5, 0, 0.1, 0.2, 0.8, 0.9, 1, 0.5, 0.5, 1, 1]
    write_records(folder / "a.rec", [b"abc", magic + b"abcd" + magic, b""], [1, 2, boxes])
    file, index = ((folder / name).read_bytes() for name in ("a.rec", "a.idx"))
    yield choices() + file
    yield choices(1, 2, 0, 1) + file
    yield choices(0, 1, 0, 1) + file + NEXT_FILE + index
    yield choices() + file + NEXT_FILE + b"key;offset\r\n" + index.replace(b"\t", b";")
    yield choices(1, 2) + NEXT_FILE.join([file, b"", file])
    yield choices(1, 1) + NEXT_FILE.join([file, index + b"3\t%d\n" % len(file), file])


def csv(folder):
    table = written_by(np.savetxt, [[1.5, -2, 3e-9], [4, 5, 6]], delimiter=",", header="a,b,c")
    yield choices(3) + table
    yield choices(3, 1, 0, 0, 0, 0, 6, 230) + table
    yield choices(2, 4) + b"x y\n1 2\n 3  9007199254740993\n"
    yield choices(2, 1, 1) + b'sep=;\nSales 2024\n;"a\nb";c\n;1.234,5;NA\n;;\n;"2 000";7,25\n'
    yield choices(1, 7, 0, 0, 0, 4) + b"0\ntrue\nFALSE\n"
    for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32"):
        yield choices(2) + "ab\t😀\r\n1\t\u22122\r\n".encode(encoding)
    yield choices() + b"0\t1.0\ta/b c.jpg\n1\t2\t5\t0.25\t\xe9.png\n"
    yield choices() + b'id,label,path\n7,1,"a,b.jpg"\n'
    yield choices() + b"7 1 my cat.jpg\n"


def libsvm(folder):
    text = "+1 qid:7 3:0.5 12:1e-3 # A note.\n\n-1.5 9:2 0:123456789.123456789\n0\n"
    yield choices() + text.encode()
    yield choices(1, 3, 20, 6, 240) + text.encode()
    yield choices(1, 0, 70) + (text + "nan 1:inf").replace("\n", "\r\n").encode("utf-16")


def images(folder):
    for array in (noise(2, 3, 2), noise(5)):
        yield idx_bytes(array)
        yield gzip.compress(idx_bytes(array), mtime=0) + bytes(2)
    if HAS_OPENCV:
        for kind in ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM"):
            yield encoded(noise(3, 4, 3), kind)
            yield encoded(noise(3, 4), kind, progressive=True, lossless=True)


def addresses(folder):
    yield from ("s3://key:se/cret@bucket/a b", "https://me:word@host.invalid/a?b=c: d", "file:/a")
    yield "<Contents><Key>a%20&amp;&#x41;+b</Key><Size>12</Size></Contents>"
    yield from (str(mx.cpu(1)), str(mx.cpu_pinned()), str(mx.gpu(2)))


def in_python(target, folder):
    for name, contents in python_targets.make_target(target, folder).seeds():
        yield name.encode() + b"\n" + contents


SEEDS = {
    **{f.__name__: f for f in (params, foreign_arrays, attributes, records, csv, libsvm)},
    **{f.__name__: f for f in (images, addresses)},
    "symbols": lambda folder: symbol_seeds.graphs(),
    "checkpoints": lambda folder: in_python("checkpoints", folder),
    "user_files": lambda folder: in_python("user_files", folder),
}
# The sources whose quoted words are worth trying, beside those of the seeds.
SOURCES = {
    "foreign_arrays": ["src/ndarray/files/*.cc"],
    "symbols": ["src/executor/graph/symbol*.cc"],
    "attributes": ["src/imperative/driven/size_formula.cc", "src/operator/params.cc"],
    "csv": ["src/io/text/*.cc"],
    "libsvm": ["src/io/text/number.cc"],
    "addresses": ["src/base/curl/wire_text.cc", "src/base/context.cc"],
    "checkpoints": ["python/mxnet/checkpoint/*.py", "python/mxnet/accelerate/_config.py"],
    "user_files": ["python/mxnet/_command/launch/config.py"],
}
EDGES = [b"%d" % number for number in (2**31 - 1, 2**32, 2**63 - 1, -(2**63), 2**64)]
EDGES += [b"1e308", b"1e-400", NEXT_FILE]


def dictionary(target, seeds):
    words = {word for seed in seeds[-200:] for word in re.findall(rb"[A-Za-z_$][\w.]{2,30}", seed)}
    for pattern in SOURCES.get(target, []):
        paths = list(Path(__file__).parents[2].glob(pattern))
        assert paths, f"{pattern} has moved"
        for path in paths:
            words.update(re.findall(rb'"([^"\\\s]{1,40})"', path.read_bytes()))
    for word in sorted(words.union(EDGES)):
        yield '"' + re.sub(rb"[^ -~]", lambda byte: b"\\x%02x" % byte[0][0], word).decode() + '"\n'


def write(target, folder):
    """Returns the paths of the seeds."""
    with tempfile.TemporaryDirectory() as scratch:
        made = SEEDS[target](Path(scratch))
        seeds = [*dict.fromkeys(seed.encode() if isinstance(seed, str) else seed for seed in made)]
    shutil.rmtree(folder / "seeds", ignore_errors=True)
    (folder / "seeds").mkdir(parents=True)
    (folder / "dictionary").write_text("".join(dictionary(target, seeds)))
    paths = [folder / "seeds" / str(number) for number in range(len(seeds))]
    for path, seed in zip(paths, seeds, strict=True):
        path.write_bytes(seed)
    return paths


if __name__ == "__main__":
    for name in sys.argv[2:]:
        write(name, Path(sys.argv[1]) / name)
