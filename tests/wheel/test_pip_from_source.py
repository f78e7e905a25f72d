"""pip building the package itself, in the project's conda environment."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from nanobind import cmake_dir
from venvs import ENVIRONMENT, ROOT, Venv

from workloads import MXNET


@pytest.mark.slice
def test_the_source_archive_has_all_that_a_build_reads_and_no_output(tmp_path):
    script = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT, check=True)
    with tarfile.open(next(tmp_path.iterdir())) as archive:
        names = {member.name.split("/", 1)[1] for member in archive if not member.isdir()}
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True)
    assert set(tracked.splitlines()) <= names
    assert not [name for name in names if name.startswith(("build", "dist/", ".git/"))]


def test_pip_installs_the_last_commit(tmp_path):
    venv = Venv(tmp_path / "venv", "--system-site-packages", python=sys.executable)
    # With the ordinary build's flags and headers, the compiler cache has all of it.
    cache = Path(os.environ["MXWEAVE_BUILD"], "CMakeCache.txt")
    is_strict = cache.exists() and "MXWEAVE_WERROR:BOOL=ON" in cache.read_text()
    defined = {"MXWEAVE_WERROR": "ON" if is_strict else "OFF", "nanobind_ROOT": cmake_dir()}
    options = [f"--config-settings=cmake.define.{name}={value}" for name, value in defined.items()]
    venv.install(*options, f"git+file://{ROOT}")
    maps = venv.script(MXNET, 'print(open("/proc/self/maps").read())')
    assert f"{venv.folder}/lib" in next(
        line for line in maps.splitlines() if "/libmxnet.so" in line
    )
    assert f"{ENVIRONMENT}/lib/libdnnl" in maps
    assert "of Open MPI" in venv.output_of("mxweave", "diagnose")
