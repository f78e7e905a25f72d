"""From a folder of images to a trained model, with `mxweave im2rec` and the example trainer."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import mxnet as mx
from builds import needs_opencv
from mxnet.gluon.data.vision import transforms as T

TRAINER = Path(__file__).parents[3] / "example" / "train_image_classifier.py"
CLASSES = ("across", "down", "à carreaux")  # In the order of their labels.


def striped(label, rng):
    """A noisy picture of any size and colour, which only its pattern gives away."""
    height, width = rng.integers(36, 48, 2)
    rows, columns = (np.indices((height, width)) + rng.integers(10)) // 5 % 2
    pattern = (rows, columns, rows ^ columns)[label]
    pixels = pattern[..., None] * rng.integers(100, 200, 3) + rng.integers(
        50, size=(height, width, 3)
    )
    return pixels.astype(np.uint8)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("my photos"), np.random.default_rng(0)
    for label, name in enumerate(CLASSES):
        (root / name).mkdir()
        for number in range(160):
            Image.fromarray(striped(label, rng)).save(root / name / f"IMG {number}.JPG")
    return root


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def output_of(*arguments):
    result = python(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(("place", "mode"), [("disk", "hybrid"), ("s3", "symbolic")])
@needs_opencv
def test_a_folder_of_images_gives_a_trained_model(request, tmp_path, photos, place, mode):
    work = request.getfixturevalue("s3").url("work") if place == "s3" else tmp_path
    im2rec = "-m", "mxnet", "im2rec", f"{work}/stripes", photos
    output_of(*im2rec, "--list", "--recursive", "--train-ratio", "0.75")
    output_of(*im2rec)
    printed = output_of(
        TRAINER,
        *f"--model mobilenet0.25 --mode {mode} --size 64 --batch-size 16 --lr 0.005".split(),
        *("--epochs", "6", "--save-every", "3", "--output", f"{work}/model"),
        *("--train-records", f"{work}/stripes_train.rec"),
        *("--test-records", f"{work}/stripes_val.rec"),
    )
    assert "on 360 images" in printed
    assert float(re.search(r"test accuracy ([\d.]+)", printed)[1]) >= 0.9

    prefix = f"{work}/model/mobilenet0.25"
    network = mx.gluon.SymbolBlock.imports(f"{prefix}-symbol.json", "data", f"{prefix}-0000.params")
    rng, labels = np.random.default_rng(1), np.arange(30) % 3
    unseen = [mx.nd.array(striped(label, rng), dtype="uint8") for label in labels]
    prepare = T.Compose([T.Resize(64, keep_ratio=True), T.CenterCrop(64), T.ToTensor()])
    batch = mx.nd.stack(*map(prepare, unseen))
    assert np.mean(network(batch).argmax(axis=1).asnumpy() == labels) >= 0.9

    final, halfway, last = (mx.model.load_checkpoint(prefix, epoch)[1] for epoch in (0, 3, 6))
    name = next(name for name in final if name.endswith("dense0_weight"))
    np.testing.assert_array_equal(last[name].asnumpy(), final[name].asnumpy())
    assert not np.array_equal(halfway[name].asnumpy(), final[name].asnumpy())


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([], "holds no images"),
        ([0, 1.5], "record 1 has the label 1.5"),
        ([[1, 2]], "record 0 has 2 labels"),
    ],
)
def test_records_that_a_classifier_cannot_learn_get_one_line(tmp_path, labels, message):
    path = tmp_path / "odd.rec"
    with mx.recordio.MXRecordIO(path, "w") as file:
        for label in labels:
            file.write(mx.recordio.pack((0, label, 0, 0), b""))
    result = python(TRAINER, "--train-records", path, "--test-records", path)
    assert result.returncode == 1
    assert re.fullmatch(rf"error: .*odd\.rec.*{message}.*\n", result.stderr)
