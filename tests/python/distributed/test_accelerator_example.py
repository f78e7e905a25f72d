"""example/train_with_accelerator.py, with its own arguments, on ranks that are running already."""

import contextlib
import io
import runpy
import sys
from pathlib import Path
from unittest import mock

import pytest

import mxnet as mx
from accelerated import assert_close
from idx_files import stripes, write_part
from ranks import call_on_ranks

EXAMPLES = Path(__file__).parents[3] / "example"


def train(folder, *arguments):
    script = str(EXAMPLES / "train_with_accelerator.py")
    settings = ["--epochs=2", "--batch-size=6", "--accumulate=2", "--save-every=5", "--cpu"]
    words = [script, f"--data={folder}", f"--output={folder}/output", *settings, *arguments]
    with (
        mock.patch.object(sys, "argv", words),
        mock.patch.object(sys, "path", [str(EXAMPLES), *sys.path]),
        contextlib.redirect_stdout(io.StringIO()) as output,
    ):
        runpy.run_path(script, run_name="__main__")
    return output.getvalue().splitlines()


def weights(folder):
    arrays = mx.nd.load(str(folder / "output" / "convnet.params"))
    return {name: array.asnumpy() for name, array in arrays.items()}


def test_it_learns_and_resumes_within_an_epoch(tmp_path):
    write_part(tmp_path, "train", *stripes(60, seed=0))
    write_part(tmp_path, "t10k", *stripes(20, seed=1))
    lines, silent = call_on_ranks(2, train, tmp_path, "--zero-stage=3")
    first, second = (float(line.split()[-1]) for line in lines[:2])
    assert (second < first, lines[2][:13], silent) == (True, "test accuracy", [])
    unbroken = weights(tmp_path)

    checkpoints = tmp_path / "output" / "checkpoints"
    assert mx.checkpoint.tags(checkpoints) == ["checkpoint_2", "checkpoint_3"]
    mx.checkpoint.remove(checkpoints, "checkpoint_3")
    for arguments, reason in [([], "give --resume"), (["--resume", "--batch-size=4"], "size 6")]:
        with pytest.raises(SystemExit, match=reason):
            train(tmp_path, *arguments)
    resumed, _ = call_on_ranks(2, train, tmp_path, "--zero-stage=3", "--resume")
    assert (resumed[0], resumed[-1]) == ("resuming after 1 epochs and 5 batches", lines[-1])
    assert_close(weights(tmp_path), unbroken, 0)
