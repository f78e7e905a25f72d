"""The language model's trainer, run as its users run it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mxnet as mx

SCRIPT = Path(__file__).parents[3] / "example" / "train_language_model.py"
TEXT = "un café noir\nle thé est chaud\nun café noir\nle thé est froid\n"
SMALL = ("--hidden", "4", "--layers", "1", "--epochs", "1", "--batch-size", "2")


def train(folder, *arguments):
    command = [sys.executable, SCRIPT, "--output", folder, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def perplexities(run):
    assert run.returncode == 0, run.stderr
    return [float(value) for value in re.findall(r"(\S+) in validation", run.stdout)]


def test_it_learns_and_its_checkpoint_loads(tmp_path):
    first, last = perplexities(train(tmp_path, "--hidden", "32", "--epochs", "2", "--lr", "0.01"))
    # The words' frequencies alone give about 17.
    assert last < first
    assert last < 6
    cell = mx.rnn.FusedRNNCell(32, 2)
    _, weights, _ = mx.rnn.load_rnn_checkpoint(cell, tmp_path / "language-model", 2)
    words = json.loads((tmp_path / "language-model-words.json").read_text())
    assert weights["embedding_weight"].shape == (len(words), 32)


def test_a_text_gives_the_same_however_it_was_saved(tmp_path):
    messy = TEXT.replace("é", "e\u0301").replace("\n", " \r\n\r\n").replace("un ", "un\u00a0\t")
    results = []
    for content, options in [
        (TEXT.encode(), ()),
        (messy.encode("utf-16"), ()),
        (TEXT.encode("cp1252"), ("--encoding", "cp1252")),
    ]:
        (tmp_path / "text").write_bytes(content)
        run = train(tmp_path, "--text", tmp_path / "text", *SMALL, *options)
        results.append((perplexities(run), (tmp_path / "language-model-words.json").read_text()))
    assert {"café", "thé"} & set(json.loads(results[0][1]))
    assert results == results[:1] * 3


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, (), "No such file"),
        (b"one\ntw\xe9\n", (), "line 2: this is not utf-8 text"),
        (b"a\0b", (), "not text"),
        (b"one line\n", (), "has 1 sentences, but --batch-size 2 needs 4"),
        (TEXT.encode(), ("--encoding", "klingon"), "klingon is not a text encoding"),
        (TEXT.encode(), ("--dropout", "1"), "expected a number from 0 to 0.99"),
    ],
)
def test_mistakes_are_named(tmp_path, content, options, message):
    if content is not None:
        (tmp_path / "text").write_bytes(content)
    run = train(tmp_path, "--text", tmp_path / "text", *SMALL, *options)
    assert run.returncode != 0
    assert message in run.stderr
    assert "Traceback" not in run.stderr
