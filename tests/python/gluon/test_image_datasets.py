"""Data sets of records, of folders of images, and CIFAR's, on disk and in S3."""

import gzip
import hashlib
import io
import pickle
import tarfile
import unicodedata
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mxnet as mx
from builds import needs_opencv
from idx_files import stripes, write_part
from mxnet.gluon.data import DataLoader, RecordFileDataset, vision
from side_by_side import assert_agrees


def picture(number):
    return np.random.RandomState(number).randint(256, size=(6, 8, 3)).astype(np.uint8)


def png(number):
    file = io.BytesIO()
    Image.fromarray(picture(number)).save(file, "PNG")
    return file.getvalue()


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.fixture(autouse=True)
def _local_mirror(server, monkeypatch):
    """A file that is overlooked must not be fetched from the internet."""
    monkeypatch.setenv("MXNET_GLUON_REPO", server.url)


@pytest.fixture(params=["disk", "s3"])
def publish(request):
    """Gives a local folder's address: its Path, or that of a copy in S3."""
    if request.param == "disk":
        return lambda folder: folder
    s3 = request.getfixturevalue("s3")

    def upload(folder):
        for file in filter(Path.is_file, folder.rglob("*")):
            s3.put(f"my data/{file.relative_to(folder)}", file.read_bytes())
        return s3.url("my data")

    return upload


def write_records(folder, records):
    """The keys count down, so that they differ from the samples' numbers."""
    with mx.recordio.MXIndexedRecordIO(folder / "été.idx", folder / "été.rec", "w") as file:
        for number, record in enumerate(records):
            file.write_idx(100 - number, record)
    return folder / "été.rec"


def image_record(number, encoded=None):
    return mx.recordio.pack((0, number, number, 0), png(number) if encoded is None else encoded)


@pytest.mark.parametrize(
    "options", [{}, {"num_workers": 3}, {"num_workers": 3, "thread_pool": True}]
)
@needs_opencv
def test_workers_share_one_record_file(tmp_path, publish, options):
    write_records(tmp_path, map(image_record, range(40)))
    data = vision.ImageRecordDataset(f"{publish(tmp_path)}/été.rec")
    seen = []
    for images, labels in DataLoader(data, 4, shuffle=True, **options):
        assert data[7][1] == 7  # The parent reads too.
        numbers = labels.asnumpy().astype(int)
        np.testing.assert_array_equal(images.asnumpy(), [picture(n) for n in numbers], strict=True)
        seen += list(numbers)
    assert sorted(seen) == list(range(40))


def test_records_come_in_the_order_of_the_index_and_survive_pickling(tmp_path):
    data = RecordFileDataset(write_records(tmp_path, [b"first", b"", b"third"]))
    assert list(data) == list(pickle.loads(pickle.dumps(data))) == [b"first", b"", b"third"]
    (tmp_path / "été.idx").unlink()
    with pytest.raises(FileNotFoundError, match=r"été\.idx"):
        RecordFileDataset(tmp_path / "été.rec")


READ_ALL = """
    result = []
    for flag in 0, 1:
        data = getattr(gluon.data.vision, kind)(path, flag, lambda x, y: (x.asnumpy(), y))
        result += [getattr(data, "synsets", 0), getattr(data, "items", 0), data[-1], list(data)]
"""


@needs_opencv
def test_a_published_record_file_reads_as_in_mxnet(reference, real_files):
    path = str(real_files / "recordio-cnocr" / "sample-data_test.rec")
    assert_agrees(reference, READ_ALL, kind="ImageRecordDataset", path=path)


@needs_opencv
def test_records_and_folders_read_as_in_mxnet(reference, tmp_path):
    path = str(write_records(tmp_path, map(image_record, range(3))))
    assert_agrees(reference, READ_ALL, kind="ImageRecordDataset", path=path)
    files = {"b/10.png": png(0), "b/9.png": png(1), "B/x.PNG": png(2), "a b/y.jpeg": png(3)}
    (write_files(tmp_path / "all", files) / "a").mkdir()
    assert_agrees(reference, READ_ALL, kind="ImageFolderDataset", path=str(tmp_path / "all"))


@pytest.mark.parametrize(
    "record",
    [b"short", b"\xff" * 30, image_record(1, b""), image_record(1, png(1)[:60])],
    ids=["no header", "absurd header", "no image", "half an image"],
)
@needs_opencv
def test_a_damaged_image_record_is_named(tmp_path, record):
    data = vision.ImageRecordDataset(write_records(tmp_path, [image_record(0), record]))
    with pytest.raises(mx.MXNetError, match=r"été\.rec: sample 1 \(key 99\): \w"):
        list(DataLoader(data, 1, num_workers=1))


def test_a_record_that_is_cut_short_is_named(tmp_path):
    path = write_records(tmp_path, [b"whole", b"x" * 100])
    path.write_bytes(path.read_bytes()[:-20])
    data = RecordFileDataset(path)
    assert data[0] == b"whole"
    with pytest.raises(mx.MXNetError, match=r"été\.rec: sample 1 \(key 99\): \w"):
        data[-1]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@needs_opencv
def test_a_folder_as_people_keep_it_gives_the_clean_ones_samples(tmp_path, publish, form):
    eclair = unicodedata.normalize(form, "éclair")
    images = {
        "tarte tatin/IMG 1.JPG": png(0),
        "tarte tatin/b+%20.Png": png(1),
        f"{eclair}/ü.png": png(2),
    }
    clutter = [".DS_Store", ".ipynb_checkpoints/a.png", "__MACOSX/a.png", "tarte tatin/._IMG 1.JPG"]
    clutter += ["tarte tatin/Thumbs.db", f"{eclair}/desktop.ini"]
    root = publish(write_files(tmp_path, images | dict.fromkeys(clutter, b"clutter")))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        data = vision.ImageFolderDataset(root)
    assert data.synsets == ["tarte tatin", eclair]
    ((batch, labels),) = DataLoader(data, 3, num_workers=1)
    np.testing.assert_array_equal(batch.asnumpy(), [picture(n) for n in range(3)], strict=True)
    assert labels.asnumpy().tolist() == [0, 0, 1]


def test_what_a_folder_lacks_or_has_too_much_is_named(tmp_path):
    files = {
        "a/1.png": png(0),
        "a/2.png": b"<html>",
        "a/3.gif": b"",
        "a/4.png/5.png": b"",
        "b": b"",
    }
    with pytest.warns(UserWarning, match=r"ignoring .*3\.gif and 2 more"):
        data = vision.ImageFolderDataset(write_files(tmp_path, files))
    assert len(data) == 2
    with pytest.raises(mx.MXNetError, match=r"sample 1: .*a/2\.png: \w"):
        data[1]
    with pytest.raises(FileNotFoundError, match="absent"):
        vision.ImageFolderDataset(tmp_path / "absent")


def cifar_file(seed, labels=1):
    rows = np.random.RandomState(seed).randint(256, size=(2, labels + 3072)).astype(np.uint8)
    rows[:, :labels] %= 10
    return rows.tobytes()


def tar(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


CIFAR10 = {f"data_batch_{n}.bin": cifar_file(n) for n in range(1, 6)}
CIFAR10["test_batch.bin"] = cifar_file(0)
UNPACKED = {f"cifar-10-batches-bin/{name}": content for name, content in CIFAR10.items()}
ARCHIVE = "cifar-10-binary.tar.gz"


@pytest.mark.parametrize(
    "call",
    ["CIFAR10(root)", "CIFAR10(root, False)", "CIFAR100(root)", "CIFAR100(root, True, False)"],
)
def test_cifar_reads_as_in_mxnet(reference, tmp_path, call):
    write_files(tmp_path, CIFAR10 | {"train.bin": cifar_file(6, 2), "test.bin": cifar_file(7, 2)})
    source = f"""
        from unittest import mock
        datasets = gluon.data.vision.datasets
        # MXNet would replace these made-up files by the real ones.
        with mock.patch.object(datasets, "check_sha1", create=True):
            with mock.patch.object(datasets, "download", side_effect=AssertionError):
                data = datasets.{call}
        result = [[field.asnumpy() for field in batch] for batch in gluon.data.DataLoader(data, 3)]
    """
    assert_agrees(reference, source, root=str(tmp_path))


@pytest.mark.parametrize(
    "files",
    [UNPACKED, {ARCHIVE: gzip.compress(tar(UNPACKED))}, {"cifar-10-binary.tar": tar(CIFAR10)}],
    ids=["folder", "archive", "half unpacked"],
)
def test_cifar_is_read_however_it_was_unpacked(tmp_path, publish, files):
    clean = vision.CIFAR10(write_files(tmp_path / "clean", CIFAR10))
    data = vision.CIFAR10(publish(write_files(tmp_path / "kept", files)))
    assert [label for _, label in data] == [label for _, label in clean]
    np.testing.assert_array_equal(data[:][0].asnumpy(), clean[:][0].asnumpy())


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"test_batch.bin": cifar_file(0)[:-1]}, r"test_batch\.bin is cut short"),
        ({"test_batch.bin": cifar_file(0) + b"\x0a" * 3073}, "image 2 has the label 10"),
        ({ARCHIVE: b"<html>"}, r"tar\.gz is damaged"),
        ({ARCHIVE: gzip.compress(tar(CIFAR10))[:-900]}, r"tar\.gz is damaged"),
        ({ARCHIVE: gzip.compress(tar(CIFAR10))[:-8] + bytes(8)}, r"tar\.gz is damaged"),
        ({ARCHIVE: tar({"test_batch": b""})}, "must be the binary version"),
    ],
)
def test_a_bad_cifar_file_is_named(tmp_path, files, message):
    with pytest.raises(mx.MXNetError, match=message):
        vision.CIFAR10(write_files(tmp_path, files), train=False)


def test_cifar_is_downloaded_once(tmp_path, server, monkeypatch):
    content = gzip.compress(tar(CIFAR10))
    server.replies = [(200, len(content), content)]
    monkeypatch.setattr(
        vision.CIFAR10, "_archive_file", (ARCHIVE, hashlib.sha1(content).hexdigest())
    )
    assert [len(vision.CIFAR10(tmp_path / "new", train)) for train in (True, False)] == [10, 2]
    assert server.paths == [f"/gluon/dataset/cifar10/{ARCHIVE}"]


def test_mnist_is_read_from_s3(tmp_path, s3):
    images, labels = stripes(3, seed=0)
    write_part(tmp_path, "t10k", images, labels)
    for file in tmp_path.iterdir():
        s3.put(f"digits/{file.name}", file.read_bytes())
    data = vision.MNIST(Path(s3.url("digits")), train=False)
    np.testing.assert_array_equal(data[:][0].asnumpy()[..., 0], images)
