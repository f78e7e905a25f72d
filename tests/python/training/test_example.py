"""The command-line trainer, run as its users run it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from idx_files import stripes, write_part
from side_by_side import assert_same

ROOT = Path(__file__).parents[3]
SETTINGS = ("--epochs", "3", "--batch-size", "8", "--lr", "0.002", "--seed", "5")


def train(data, output, *arguments):
    words = ["mxweave", "train", "--data", data, "--output", output, *arguments]
    return subprocess.run(words, capture_output=True, text=True, check=False)


def weights(output):
    arrays = mx.nd.load(str(output / "convnet-0000.params"))
    return {name: array.asnumpy() for name, array in arrays.items()}


def losses(run):
    assert run.returncode == 0, run.stderr
    return [float(loss) for loss in re.findall(r"loss (\S+),", run.stdout)]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_part(folder, "train", *stripes(100, seed=0))
    write_part(folder, "t10k", *stripes(20, seed=1))
    return folder


@pytest.fixture(scope="module")
def finished(data, tmp_path_factory):
    output = tmp_path_factory.mktemp("output")
    return train(data, output, *SETTINGS), output


def test_it_learns_and_ends_with_the_accuracy(finished):
    run, _ = finished
    assert len(losses(run)) == 3
    assert "samples/s" in run.stdout
    assert run.stdout.splitlines()[-1] == "test accuracy 1.0000"


@pytest.mark.parametrize("mode", ["imperative", "symbolic"])
def test_every_mode_takes_the_same_path(data, finished, tmp_path, mode):
    run = train(data, tmp_path, *SETTINGS, "--mode", mode)
    np.testing.assert_allclose(losses(run), losses(finished[0]), atol=0.01)
    assert run.stdout.splitlines()[-1] == "test accuracy 1.0000"


@pytest.fixture(scope="module")
def in_float16(data, tmp_path_factory):
    output = tmp_path_factory.mktemp("float16")
    return train(data, output, *SETTINGS, "--dtype", "float16"), output


def test_it_learns_in_mixed_precision(data, finished, in_float16, tmp_path):
    symbolic = train(data, tmp_path, *SETTINGS, "--dtype", "bfloat16", "--mode", "symbolic")
    for run, output in (in_float16, (symbolic, tmp_path)):
        assert losses(run) != losses(finished[0])
        assert run.stdout.splitlines()[-1] == "test accuracy 1.0000"
        assert {array.dtype.name for array in weights(output).values()} == {"float32"}


# Presses Ctrl-C, in effect, when the first checkpoint has been written.
INTERRUPTED = """
import runpy, sys
sys.argv.pop(0)
from mxnet._command.train import checkpoint
def write_and_stop(*arguments, write=checkpoint.write):
    write(*arguments)
    raise KeyboardInterrupt
checkpoint.write = write_and_stop
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def train_one_epoch(data, output, *arguments):
    script = ROOT / "example" / "train_fashion_mnist.py"
    words = [sys.executable, "-c", INTERRUPTED, script, "--data", data, "--output", output]
    first = subprocess.run([*words, *arguments], capture_output=True, check=False)
    assert b"--resume goes on" in first.stderr
    assert first.returncode == 130, first.stderr


@pytest.mark.parametrize("mode", ["hybrid", "symbolic"])
def test_a_resumed_run_ends_where_an_unbroken_one_does(data, finished, tmp_path, mode):
    train_one_epoch(data, tmp_path, *SETTINGS)
    run = train(data, tmp_path, "--resume", "--mode", mode)
    assert "resuming after epoch 1" in run.stdout
    np.testing.assert_allclose(losses(run), losses(finished[0])[1:], atol=0.001)
    if mode == "hybrid":
        assert_same(weights(tmp_path), weights(finished[1]), tolerance=0)


def test_a_resumed_run_keeps_its_dtype_and_its_loss_scale(data, in_float16, tmp_path):
    train_one_epoch(data, tmp_path, *SETTINGS, "--dtype", "float16")
    assert losses(train(data, tmp_path, "--resume")) == losses(in_float16[0])[1:]
    assert_same(weights(tmp_path), weights(in_float16[1]), tolerance=0)


def assert_refused(run, message):
    assert run.returncode in (1, 2)
    assert "Traceback" not in run.stderr
    assert re.search(f"error: .*{message}", run.stderr), run.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--epochs", "0"], "--epochs: got '0'; expected a whole number above 0"),
        (["--lr", "nan"], "--lr: got 'nan'; expected a number above 0"),
        (["--speed", "2"], "unrecognized arguments: --speed 2"),
        (["--resume"], "nothing to resume"),
        (["--lr", "1e30", "--batch-size", "8"], "smaller --lr"),
    ],
)
def test_bad_arguments_get_one_line(data, tmp_path, arguments, message):
    assert_refused(train(data, tmp_path, *arguments), message)


def test_a_checkpoint_that_does_not_fit_is_refused(data, finished, tmp_path):
    archive = Path(shutil.copy(finished[1] / "checkpoint.zip", tmp_path))
    assert_refused(train(data, tmp_path, "--resume", "--batch-size", "9"), "--batch-size 8")
    archive.write_bytes(archive.read_bytes()[:1000])
    assert_refused(train(data, tmp_path, "--resume"), "checkpoint.zip is damaged")


def test_bad_data_gets_one_line(tmp_path):
    images, labels = stripes(3, seed=0)
    write_part(tmp_path, "train", images, labels)
    assert_refused(train(tmp_path, tmp_path), "lacks t10k-images")
    write_part(tmp_path, "t10k", images[:, :20], labels)
    assert_refused(train(tmp_path, tmp_path), "20x28 images")
    write_part(tmp_path, "t10k", images, labels + 8)
    assert_refused(train(tmp_path, tmp_path), "image 2 the label 10")
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(b"<html>")
    assert_refused(
        train(tmp_path, tmp_path), "train-labels-idx1-ubyte.gz: it is not the expected IDX"
    )
