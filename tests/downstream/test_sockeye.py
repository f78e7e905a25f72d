"""Sockeye 2 trains a Transformer to copy digits, and translates with beam search."""

import random
import shutil

import numpy as np
import pytest
from both import both


@pytest.fixture(scope="module")
def sockeye():
    with both("sockeye") as sides:
        yield sides


@pytest.fixture(scope="module")
def data(sockeye, tmp_path_factory):
    """The folder with the texts, and with the model that each side trained."""
    folder, draw = tmp_path_factory.mktemp("sockeye"), random.Random(0)
    for name, count in ("train", 3000), ("test", 40):
        lines = (" ".join(draw.choices("0123456789", k=draw.randint(2, 6))) for _ in range(count))
        (folder / name).write_text("\n".join(lines) + "\n")
    sockeye.run(
        """
        import sockeye_commands
        sockeye_commands.train(data, data + ("/ours" if hasattr(mx, "_core") else "/theirs"))
        """,
        data=str(folder),
    )
    return folder


def translations(sockeye, data, model, options=""):
    return sockeye.run(
        """
        import os, sockeye_commands
        result = sockeye_commands.translate(data, model, f"{data}/{os.getpid()}.out", options)
        """,
        data=str(data),
        model=str(data / model),
        options=options,
    )


def share_copied(lines, data):
    return np.mean(np.array(lines) == (data / "test").read_text().splitlines())


@pytest.mark.parametrize("model", ["ours", "theirs"])
def test_either_sides_model_translates_alike_on_both(sockeye, data, model):
    (lines, scores), (their_lines, their_scores) = translations(sockeye, data, model)
    assert lines == their_lines
    np.testing.assert_allclose(scores, their_scores, atol=1e-3)
    assert share_copied(lines, data) >= 0.9


def test_a_model_quantized_on_loading_or_on_disk_still_copies(sockeye, data):
    shutil.copytree(data / "theirs", data / "int8", symlinks=True)
    sockeye.ours(
        "import sockeye_commands; sockeye_commands.run('quantize', f'--model {model}')",
        model=str(data / "int8"),
    )
    for model, options in ("theirs", "--dtype int8"), ("int8", ""):
        lines, _ = sockeye.ours(
            "import sockeye_commands; result = sockeye_commands.translate(*arguments)",
            arguments=(str(data), str(data / model), str(data / "int8.out"), options),
        )
        assert share_copied(lines, data) >= 0.9
