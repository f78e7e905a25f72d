"""Every tutorial does what it says, and prints what it shows."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from builds import HAS_MPI
from manual import ROOT, TUTORIALS, blocks


def follow(page, folder):
    folders = [str(ROOT / "tests/python/support"), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(folders),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    return subprocess.run(
        [sys.executable, Path(__file__).with_name("follow_tutorial.py"), page],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_reader_can_follow(page, tmp_path):
    code = "".join(block.code for block in blocks(page))
    if "mxweave launch" in code and not HAS_MPI:
        pytest.skip("this build has no MPI")
    if blocks(page, "cpp") and not shutil.which("c++"):
        pytest.skip("there is no C++ compiler")
    if "import onnxruntime" in code:
        pytest.importorskip("onnxruntime")
    assert "assert " in code and blocks(page, "text")
    result = follow(page, tmp_path)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ([("python", "print(1)"), ("text", "2")], "page.md:1: shown (-) and printed (+) differ"),
        ([("python", "import warnings; warnings.warn('unshown')")], "UserWarning: unshown"),
        ([("python", "x = 1"), ("python", "assert x == 2")], 'page.md", line 6'),
        ([("sh", "echo cause; false; true")], "It had printed:\ncause"),
        ([("python", "print(1)"), ("text", "1"), ("text", "1")], "nothing checks this 'text'"),
    ],
)
def test_an_untrue_tutorial_fails(steps, complaint, tmp_path):
    page = tmp_path / "page.md"
    page.write_text("\n".join(f"```{language}\n{code}\n```\n" for language, code in steps))
    result = follow(page, tmp_path)
    assert result.returncode == 1 and complaint in result.stdout
