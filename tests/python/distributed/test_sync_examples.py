"""The trainers' --kv-store, in the ranks of a job."""

import contextlib
import io
import re
import runpy
import sys
from pathlib import Path
from unittest import mock

import pytest
from numpy.testing import assert_allclose

from idx_files import stripes, write_part
from ranks import call_on_ranks

EXAMPLES = Path(__file__).parents[3] / "example"


def output_of(script, arguments):
    command = [script, "--kv-store", "dist_sync", *arguments.split()]
    with (
        mock.patch.multiple(sys, argv=command, path=[str(EXAMPLES), *sys.path]),
        contextlib.redirect_stdout(io.StringIO()) as output,
    ):
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    return output.getvalue()


def losses_by_mode(script, arguments, folder):
    write_part(folder, "train", *stripes(25, seed=0))  # One rank would have an image more.
    write_part(folder, "t10k", *stripes(4, seed=1))
    losses = []
    for mode in ("hybrid", "symbolic"):
        common = f"--data {folder} --output {folder} --batch-size 8 --mode {mode}"
        first, second = call_on_ranks(2, output_of, script, f"{arguments} {common}")
        assert "test accuracy" in first
        assert second == ""
        losses.append([float(loss) for loss in re.findall(r"loss (\S+),", first)])
    return losses


@pytest.mark.parametrize(
    ("script", "arguments"),
    [
        ("train_fashion_mnist.py", "--epochs 3"),
        ("train_image_classifier.py", "--epochs 1 --model mobilenet0.25 --lr 1e-5"),
    ],
)
def test_a_trainer_takes_the_same_path_in_each_mode(script, arguments, tmp_path):
    hybrid, symbolic = losses_by_mode(script, arguments, tmp_path)
    assert len(hybrid) == int(arguments.split()[1])
    assert_allclose(hybrid, symbolic, atol=0.02)
