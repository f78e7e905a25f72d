"""The trainers of SSD and of the model zoo's classifiers, run as their users run them."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from idx_files import stripes, write_part

EXAMPLES = Path(__file__).parents[3] / "example"
SSD = "train_ssd.py"
CLASSIFIER = "train_image_classifier.py"
SMALL_NETWORK = "--model mobilenet0.25 --batch-size 16"


def run(script, arguments, *paths):
    command = [sys.executable, EXAMPLES / script, *arguments.split(), *paths]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def figures(name, result):
    assert result.returncode == 0, result.stderr
    return [float(figure) for figure in re.findall(rf"{name} ([\d.]+)", result.stdout)]


def test_ssd_learns_and_exports_a_detector(tmp_path):
    arguments = "--size 32 --train-images 800 --test-images 50 --epochs 4 --batch-size 16"
    result = run(SSD, f"{arguments} --output", tmp_path)
    assert figures("test mAP", result)[0] > 0.7

    files = tmp_path / "ssd-symbol.json", ["data"], tmp_path / "ssd-0000.params"
    image = mx.nd.random.uniform(0, 0.3, (1, 3, 32, 32))
    image[:, :, 4:16, 16:28] = 0.8
    kind, _, *box = mx.gluon.SymbolBlock.imports(*files)(image)[0, 0].asnumpy()
    assert kind == 0
    np.testing.assert_allclose(np.multiply(box, 32), [16, 4, 28, 16], atol=2)


def test_ssd_takes_the_same_path_in_each_mode():
    # With one image in a batch, some batches have no shapes.
    arguments = "--size 32 --train-images 10 --test-images 2 --epochs 1 --batch-size 1 --lr 1e-5"
    hybrid, imperative = (
        figures("loss", run(SSD, f"{arguments} --mode {mode}")) for mode in ("hybrid", "imperative")
    )
    assert len(hybrid) == 2
    np.testing.assert_allclose(imperative, hybrid, rtol=0.01)


def test_average_precision_counts_repeats_and_wrong_classes_against_a_detector():
    metric = runpy.run_path(str(EXAMPLES / "ssd" / "metric.py"))["AveragePrecision"](3)
    here, there = [0, 0, 1, 1], [2, 2, 3, 3]
    labels = [[0, *here], [0, *there], [1, 5, 5, 6, 6], [-1] * 5]
    found = [[0, 0.9, *here], [-1, 0.8, *here], [0, 0.7, *here], [1, 0.6, *there], [0, 0.5, *there]]
    metric.update(mx.nd.array([labels]), mx.nd.array([found]))
    assert metric.by_class() == pytest.approx({0: (1 + 2 / 3) / 2, 1: 0})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Three classes, which a deep network learns quickly."""
    folder = tmp_path_factory.mktemp("data")
    for part, count in ("train", 830), ("t10k", 100):
        images, labels = stripes(count, seed=count)
        chosen = np.isin(labels, (0, 4, 9))
        write_part(folder, part, images[chosen], labels[chosen])
    return folder


@pytest.mark.parametrize("mode", ["imperative", "hybrid", "symbolic"])
def test_the_classifier_learns_in_each_mode(data, tmp_path, mode):
    # BatchNorm's running statistics need about 80 steps before they are fit for testing.
    arguments = f"{SMALL_NETWORK} --mode {mode} --epochs 8 --lr 0.005 --data"
    result = run(CLASSIFIER, arguments, data, "--output", tmp_path)
    assert len(figures("loss", result)) == 8
    assert figures("test accuracy", result)[0] >= 0.9

    files = tmp_path / "mobilenet0.25-symbol.json", ["data"], tmp_path / "mobilenet0.25-0000.params"
    assert mx.gluon.SymbolBlock.imports(*files)(mx.nd.ones((2, 3, 32, 32))).shape == (2, 10)


def test_the_classifier_resizes_generated_images_for_its_network():
    arguments = "--model squeezenet1.1 --dataset shapes --train-images 2 --test-images 1 --epochs 1"
    assert len(figures("test accuracy", run(CLASSIFIER, arguments))) == 1


@pytest.mark.parametrize(
    ("script", "arguments", "message"),
    [
        (SSD, "--size 8", "--size: got '8'; expected a whole number from 32"),
        (SSD, "--lr 1e30 --size 32 --train-images 64", "smaller --lr"),
        (CLASSIFIER, "--model resnet19", "--model: .*resnet19"),
        (CLASSIFIER, "--model squeezenet1.1 --size 32", "cannot take images of --size 32"),
        (CLASSIFIER, "--dataset shapes --data .", "--data is for"),
        (CLASSIFIER, "--train-records a.rec", "go together"),
        (CLASSIFIER, "--train-records a.rec --test-records b.rec --dataset shapes", "only one"),
        (CLASSIFIER, "--dataset shapes --save-every 1", "needs --output"),
    ],
)
def test_bad_arguments_get_one_line(script, arguments, message):
    result = run(script, arguments)
    assert result.returncode in (1, 2)
    assert "Traceback" not in result.stderr
    assert re.search(f"error: .*{message}", result.stderr), result.stderr
