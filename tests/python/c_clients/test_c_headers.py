"""What holds for every function that the C headers declare. tests/c has each one's own tests."""

import csv
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import mxnet as mx
from child import output_of
from reference import find_python

INCLUDE = Path(__file__).resolve().parents[3] / "include"
HEADERS = [INCLUDE / "mxnet/c_predict_api.h", *sorted(INCLUDE.glob("mxnet/c_api/*.h"))]
TEXT = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in HEADERS), flags=re.DOTALL)
PARAMETERS = {
    name: re.sub(r"MXNET_DEFAULT\(\w+\)", "", parameters)
    for name, parameters in re.findall(r"^int (\w+)\((.*?)\);", TEXT, re.MULTILINE | re.DOTALL)
}
# Zeros and nulls mean something to these.
ACCEPTS_NOTHING = (
    r".*Free.*|MXRandomSeed|MXNotifyShutdown|MXNDArrayWaitAll|MXInitPSEnv|MXDumpProfile"
    r"|MXSetProfiler(Config|State)|MXAutogradMarkVariables|MXNDArrayCallDLPackDeleter"
)


def test_the_library_has_every_function():
    assert len(PARAMETERS) > 200
    assert [name for name in PARAMETERS if not hasattr(mx.base._LIB, name)] == []


def test_every_function_that_a_binding_of_mxnet_called_is_declared():
    if "MXWEAVE_C_FUNCTIONS" not in os.environ:
        pytest.skip("MXWEAVE_C_FUNCTIONS names no table of MXNet's C functions")
    with open(os.environ["MXWEAVE_C_FUNCTIONS"]) as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    wanted = {row["name"] for row in rows if {"y", "c_predict_api.h"} & set(row.values())}
    assert wanted - PARAMETERS.keys() == {"MXGetLastError"}  # The one that returns no status.


def test_null_arguments_are_errors_that_say_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts = {name: text.count(",") + (text != "void") for name, text in PARAMETERS.items()}
    lines = output_of(
        f"""
        import ctypes
        for name, count in {counts}.items():
            status = getattr(mx.base._LIB, name)(*[ctypes.c_void_p()] * count)
            print(name, status, mx.base._LIB.MXGetLastError().decode() if status else "")
        """
    ).splitlines()
    assert len(lines) == len(counts)
    for name, status, *words in map(str.split, lines):
        assert re.fullmatch(ACCEPTS_NOTHING, name) or (status == "-1" and words), name


def compile_c(source, *flags):
    compiler = os.environ.get("CC") or shutil.which("cc")
    if compiler is None:
        pytest.skip("there is no C compiler")
    command = [compiler, "-fsyntax-only", "-fno-diagnostics-show-caret", *flags, "-xc", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True).stderr


@pytest.mark.parametrize("header", HEADERS, ids=lambda path: path.name)
def test_each_header_stands_alone_in_c99(header):
    flags = "-std=c99", "-Wall", "-Wextra", "-Wstrict-prototypes", "-pedantic", f"-I{INCLUDE}"
    assert compile_c(f'#include "{header}"', *flags) == ""


def test_the_signatures_are_mxnets():
    """The compiler refuses a second declaration that differs from the first."""
    python = find_python()
    if python is None:
        pytest.skip("MXNet 1.9.1 is not installed; `./run reference` does that")
    script = "import importlib.util as u; print(*u.find_spec('mxnet').submodule_search_locations)"
    folder = subprocess.check_output([python, "-I", "-c", script], text=True).strip()
    theirs = "".join(
        f"#include <{name}>\n"
        for name in ("mxnet/c_api.h", "mxnet/c_predict_api.h", "nnvm/c_api.h")
    )
    ours = "".join(
        f"void* has_{name} = {name}; int {name}({text});\n"
        for name, text in PARAMETERS.items()
        if not name.startswith("Mxweave")
    )
    assert compile_c(theirs + ours, f"-I{folder}/include") == ""
    assert "conflicting" in compile_c(theirs + "int MXGetVersion(long*);", f"-I{folder}/include")
