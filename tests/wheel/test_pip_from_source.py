"""pip building the package itself, in the project's conda environment."""

import os
import subprocess
import sys
import tarfile

import pytest
from venvs import ENVIRONMENT, ROOT, Venv

from workloads import MXNET


def files_of_git(*folders):
    names = subprocess.check_output(["git", "ls-files", *folders], cwd=ROOT, text=True)
    return set(names.splitlines())


@pytest.mark.slice
def test_the_source_archive_has_all_that_a_build_reads_and_no_output(tmp_path):
    script = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT, check=True)
    with tarfile.open(next(tmp_path.iterdir())) as archive:
        names = {member.name.split("/", 1)[1] for member in archive if not member.isdir()}
    assert files_of_git() <= names
    assert not [name for name in names if name.startswith(("build", "dist/", ".git/"))]


def test_pip_installs_the_last_commit(tmp_path):
    venv = Venv(tmp_path / "venv", "--system-site-packages", python=sys.executable)
    # With the ordinary build's flags, the compiler cache has most of it.
    cache = os.path.join(os.environ["MXWEAVE_BUILD"], "CMakeCache.txt")
    is_strict = subprocess.call(["grep", "-qs", "^MXWEAVE_WERROR:BOOL=ON", cache]) == 0
    strictness = f"--config-settings=cmake.define.MXWEAVE_WERROR={'ON' if is_strict else 'OFF'}"
    venv.install("--no-cache-dir", strictness, f"git+file://{ROOT}")
    maps = venv.script(MXNET, 'print(open("/proc/self/maps").read())')
    assert f"{venv.folder}/lib" in next(
        line for line in maps.splitlines() if "/libmxnet.so" in line
    )
    assert f"{ENVIRONMENT}/lib/libdnnl" in maps
    assert "of Open MPI" in venv.output_of("mxweave", "diagnose")
