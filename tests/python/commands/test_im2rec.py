"""The `mxweave` command, and its im2rec."""

import io
import os
import pty
import signal
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mxnet as mx
from builds import needs_opencv
from command_line import status_of

pytestmark = needs_opencv

NAMES = [
    "cats/1.jpg",
    "cats/2, 3.PNG",
    "chiens d'été/médor 1.jpeg",
    "chiens d'été/petits/x.png",
]


def picture(path, size=(40, 24), mode="RGB", **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    coarse = Image.fromarray(np.random.randint(0, 255, (3, 3, 3), np.uint8))
    coarse.resize(size, Image.BILINEAR).convert(mode).save(path, **options)


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        picture(f"photos/{name}")
    for clutter in ("cats/._1.jpg", "cats/notes.txt", ".cache/1.jpg"):
        Path("photos", clutter).parent.mkdir(exist_ok=True)
        Path("photos", clutter).write_text("not an image")


@pytest.fixture
def im2rec(capsys):
    """Runs the command here, checks its exit status, and returns stdout and stderr."""

    def run(*words, status=0):
        actual = status_of("im2rec", *words)
        output = capsys.readouterr()
        assert actual == status, output.err
        return output

    return run


def rows(path):
    return [line.split("\t") for line in Path(path).read_text().splitlines()]


def contents(stem):
    """The header and the stored file of each record, by key."""
    reader = mx.recordio.MXIndexedRecordIO(f"{stem}.idx", f"{stem}.rec", "r")
    return {key: mx.recordio.unpack(reader.read_idx(key)) for key in reader.keys}


def pack_one(im2rec, name, *flags):
    Path("one.lst").write_text(f"0\t0\t{name}\n")
    im2rec("one", ".", *flags)
    return Image.open(io.BytesIO(contents("one")[0][1]))


def test_folders_become_labels(im2rec):
    os.symlink("..", "photos/cats/loop")
    output = im2rec("out/pets", "photos", "--list", "--recursive", "--no-shuffle")
    labels = ["0.000000", "0.000000", "1.000000", "2.000000"]
    assert rows("out/pets.lst") == [[str(i), labels[i], name] for i, name in enumerate(NAMES)]
    assert output.out.splitlines() == [
        "cats 0",
        "chiens d'été 1",
        "chiens d'été/petits 2",
        "out/pets.lst: listed 4 images",
    ]
    im2rec("jpegs", "photos/cats", "--list", "--exts", "jpg", ".gif")
    assert rows("jpegs.lst") == [["0", "0.000000", "1.jpg"]]


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        ("", {"a": 100}),
        ("--train-ratio 0.29", {"a_train": 29, "a_val": 71}),
        ("--test-ratio 0.255", {"a_test": 25, "a_train": 75}),
        ("--train-ratio 0.7 --test-ratio 0.30000000000000004", {"a_test": 30, "a_train": 70}),
        ("--train-ratio 0.7 --test-ratio 0.2", {"a_test": 20, "a_train": 70, "a_val": 10}),
        ("--chunks 3", {"a_0": 33, "a_1": 33, "a_2": 34}),
        (
            "--chunks 2 --train-ratio 0.8",
            {"a_0_train": 40, "a_0_val": 10, "a_1_train": 40, "a_1_val": 10},
        ),
    ],
)
def test_lists_share_out_every_image_the_same_way_each_time(im2rec, flags, sizes):
    os.mkdir("many")
    for number in range(100):
        Path(f"many/{number:02}.jpg").touch()
    runs = []
    for _ in range(2):
        im2rec("a", "many", "--list", *flags.split())
        runs.append({path.stem: rows(path) for path in sorted(Path().glob("*.lst"))})
    assert runs[0] == runs[1]
    assert {stem: len(lines) for stem, lines in runs[0].items()} == sizes
    ids = [int(row[0]) for lines in runs[0].values() for row in lines]
    assert ids != sorted(ids) == list(range(100))


def test_odd_names_are_packed_or_named(im2rec):
    names = [" space.png", '"quoted".png', '5" disk.png', "#1;2.png"]
    for name in [*names, "tab\t.png"]:
        picture(f"odd/{name}")
    assert "'tab\\t.png'" in im2rec("a", "odd", "--list", "--no-shuffle", status=1).err
    im2rec("a", "odd", "--pass-through")
    stored = [file for _, file in contents("a").values()]
    assert stored == [Path("odd", name).read_bytes() for name in sorted(names)]


def test_the_reference_iterates_over_what_was_packed(im2rec, reference, tmp_path):
    im2rec("pets", "photos", "--list", "--recursive")
    output = im2rec("pets", "photos", "--encoding", ".png", "--num-thread", "3")
    assert output.out.startswith("pets.rec: packed 4 images in ")
    source = """
        batch = mx.io.ImageRecordIter(
            path_imgrec=stem + ".rec", path_imgidx=stem + ".idx", data_shape=(3, 24, 40),
            batch_size=4, verbose=False,
        ).next()
        result = batch.data[0].asnumpy(), batch.label[0].asnumpy()
    """
    images, labels = reference(source, stem=str(tmp_path / "pets"))
    for image, label, row in zip(images, labels, rows("pets.lst"), strict=True):
        assert label == float(row[1])
        np.testing.assert_array_equal(image.transpose(1, 2, 0), Image.open(f"photos/{row[2]}"))
    assert [header.id for header, _ in contents("pets").values()] == list(contents("pets"))


def test_a_published_list_gives_the_published_headers(im2rec, real_files):
    stem = real_files / "recordio-cnocr" / "sample-data_test"
    published = contents(stem)
    for row in rows(f"{stem}.lst"):
        Path(row[-1]).write_bytes(published[int(row[0])][1])
    os.symlink(f"{stem}.lst", "again.lst")
    im2rec("again", ".", "--pack-label", "--pass-through")
    for ending in (".rec", ".idx"):
        assert Path(f"again{ending}").read_bytes() == Path(f"{stem}{ending}").read_bytes()


def test_only_the_first_label_is_kept_unless_asked(im2rec):
    Path("a.lst").write_text("7\t1\t2.5\tcats/1.jpg\n")
    assert "without --pack-label" in im2rec("a", "photos").err
    assert contents("a")[7][0] == (0, 1, 7, 0)
    im2rec("a", "photos", "--pack-label")
    assert contents("a")[7][0].label.tolist() == [1, 2.5]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", ("JPEG", "RGB", (40, 24))),
        ("--resize 12", ("JPEG", "RGB", (20, 12))),
        ("--resize 48 --center-crop --color 0", ("JPEG", "L", (48, 48))),
        ("--color -1 --encoding .png", ("PNG", "RGBA", (40, 24))),
        ("--color -1", ("JPEG", "RGB", (40, 24))),
    ],
)
def test_conversions(im2rec, flags, expected):
    picture("clear.png", mode="RGBA")
    image = pack_one(im2rec, "clear.png", *flags.split())
    assert (image.format, image.mode, image.size) == expected


def test_cropping_resizing_quality_and_orientation(im2rec):
    name = "photos/cats/2, 3.PNG"
    original = Image.open(name)
    cropped = pack_one(im2rec, name, "--center-crop", "--encoding", ".png")
    np.testing.assert_array_equal(cropped, original.crop((8, 0, 32, 24)))
    halved = pack_one(im2rec, name, "--resize", "12", "--encoding", ".png")
    np.testing.assert_allclose(np.float32(halved), np.float32(original.reduce(2)), atol=1)
    assert set(pack_one(im2rec, name, "--quality", "100").quantization[0]) == {1}
    exif = Image.Exif()
    exif[0x0112] = 6
    picture("phone.jpg", exif=exif)
    assert pack_one(im2rec, "phone.jpg").size == (24, 40)


def test_a_list_from_another_system(im2rec):
    name = unicodedata.normalize("NFD", NAMES[2]).replace("/", "\\")
    Path("a.lst").write_bytes(f"\ufeffid\tlabel\tpath\r\n\r\n3\t1\t{name}\r\n".encode())
    im2rec("a.lst", "photos", "--pass-through")
    assert contents("a") == {3: ((0, 1, 3, 0), Path("photos", NAMES[2]).read_bytes())}


@pytest.mark.parametrize("flags", [[], ["--pass-through"]])
def test_unreadable_images_are_named_and_the_rest_packed(im2rec, flags):
    im2rec("a", "photos", "--list", "--recursive")
    os.remove(f"photos/{NAMES[1]}")
    os.truncate(f"photos/{NAMES[2]}", 300)
    output = im2rec("a", "photos", *flags, status=1)
    assert f"left out photos/{NAMES[1]}: cannot read: No such file" in output.err
    assert f"left out photos/{NAMES[2]}: " in output.err
    assert "packed 2 images" in output.out
    assert "left out 2 that could not be read" in output.out
    assert sorted(contents("a")) == [0, 3]


def test_a_failure_leaves_the_old_files(im2rec):
    im2rec("a", "photos", "--list", "--recursive")
    im2rec("a", "photos")
    before = contents("a"), sorted(os.listdir())
    assert "a.rec was not written" in im2rec("a", "photos/cats", status=1).err
    Path("a.lst").write_text("0\t0\tcats/1.jpg\n1\tcat\tcats/1.jpg\n")
    assert "line 2" in im2rec("a", "photos", status=1).err
    assert (contents("a"), sorted(os.listdir())) == before


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("a photos", 1, "make one first, with --list"),
        ("a gone", 1, "gone: there is no such folder"),
        ("a gone --list", 1, "gone: cannot list: No such file"),
        ("a photos --list", 1, "--recursive looks in subfolders"),
        ("a photos --list --recursive --chunks 5", 1, "cannot make 5 chunks of 4 images"),
        ("a photos --list --train-ratio 0.9 --test-ratio 0.2", 2, "come to 1.1"),
        ("a photos --list --train-ratio 80", 2, "from 0 to 1"),
        ("a photos --pass-through --resize 8", 2, "cannot go with --resize"),
        ("a photos --num-thread 0", 2, "from 1 to"),
        ("a photos/cats --list --resize 8", 0, "with --list, there is no use for --resize"),
    ],
)
def test_mistakes_are_explained(im2rec, words, status, message):
    assert message in im2rec(*words.split(), status=status).err


def test_from_s3_to_s3(im2rec, s3):
    for name in NAMES:
        s3.put(f"photos/{name}", Path("photos", name).read_bytes())
    for at in ("", s3.url()):
        im2rec(f"{at}pets", f"{at}photos", "--list", "--recursive")
        im2rec(f"{at}pets", f"{at}photos", "--num-thread", "2")
    for name in ("pets.lst", "pets.rec", "pets.idx"):
        assert s3.get(name) == Path(name).read_bytes()


def test_the_command_runs_with_no_terminal_in_any_locale():
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for command, flags in [
        (["mxweave"], ["--list", "--recursive"]),
        ([sys.executable, "-m", "mxnet"], []),
    ]:
        result = subprocess.run(
            [*command, "im2rec", "a", "photos", *flags],
            env=os.environ | plain,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        assert result.returncode == 0, result.stderr
    assert result.stderr == b"packing a.lst: 4 images\n"
    assert len(contents("a")) == 4


def test_a_terminal_shows_progress_and_a_signal_leaves_no_part_files():
    Path("a.lst").write_text("".join(f"{i}\t0\tcats/1.jpg\n" for i in range(50_000)))
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "mxnet", "im2rec", "a", "photos", "--resize", "500"]
    with subprocess.Popen(command, stderr=terminal) as process, open(screen, "rb", 0) as output:
        os.close(terminal)
        shown = b""
        while b" of 50,000, " not in shown:
            shown += output.read(100)
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert sorted(os.listdir()) == ["a.lst", "photos"]
