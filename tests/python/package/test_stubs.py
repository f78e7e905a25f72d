"""The type stubs, in a package that is laid out as a wheel installs it."""

import ast
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mxnet as mx

HERE = Path(__file__).parent
TOOLS = HERE.parents[2] / "tools"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, package = tmp_path_factory.mktemp("site"), Path(mx.__file__).parent
    subprocess.run([sys.executable, "-m", "stubs", package.parent, folder], cwd=TOOLS, check=True)
    unwanted = shutil.ignore_patterns("__pycache__", "*.so", "include")
    shutil.copytree(package, folder / "mxnet", ignore=unwanted, dirs_exist_ok=True)
    return folder


def test_mypy_accepts_right_calls_and_reports_wrong_ones(site, tmp_path):
    program = shutil.copy(HERE / "typed_program.py", tmp_path)
    # --strict also reports a marked line that gives no error.
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--cache-dir", os.devnull, program],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.stdout == "Success: no issues found in 1 source file\n"


def test_the_calls_that_mypy_accepts_run():
    runpy.run_path(str(HERE / "typed_program.py"))


def test_every_operator_has_its_documentation_and_defaults(site):
    stub = ast.parse((site / "mxnet/ndarray/_internal.pyi").read_text())
    functions = {node.name: node for node in stub.body if isinstance(node, ast.FunctionDef)}
    for op in mx._core.list_operators():
        assert ast.get_docstring(functions[op.name]).startswith(op.doc)
    assert "axis: SupportsIndex=-1" in ast.unparse(functions["softmax"].args)
