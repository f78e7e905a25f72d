"""Virtual environments that know nothing of the checkout or of conda."""

import functools
import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ["MXWEAVE_CACHE"])
ENVIRONMENT = (CACHE / "env").resolve()
WHEEL = Path(os.environ["MXWEAVE_WHEEL"]).resolve()
PYTHON_VERSION = "3." + WHEEL.name.split("-")[2].removeprefix("cp3")


@functools.cache
def plain_python():
    """An interpreter of the wheel's version that is not conda's, and can make environments."""
    check = (
        "import ensurepip, os, sys; assert not os.path.isdir(sys.base_prefix + '/conda-meta');"
        f"assert sys.version.startswith('{PYTHON_VERSION}.')"
    )
    for folder in ["/usr/bin", *os.get_exec_path()]:
        path = shutil.which(f"python{PYTHON_VERSION}", path=folder)
        if path and subprocess.run([path, "-I", "-c", check], capture_output=True).returncode == 0:
            return path
    pytest.fail(f"the PATH has no python{PYTHON_VERSION} with ensurepip, apart from conda's")


class Venv:
    def __init__(self, folder, *options, python=None):
        self.folder = folder
        self.python = folder / "bin" / "python"
        self.site = folder / "lib" / f"python{PYTHON_VERSION}" / "site-packages"
        command = [python or plain_python(), "-I", "-m", "venv", "--without-pip", *options, folder]
        subprocess.run(command, check=True)

    def pip(self, *arguments):
        """pip alone sees the caller's variables, which may say how to reach the index."""
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        command = [ENVIRONMENT / "bin/python", "-m", "pip", "--python", self.python, "--quiet"]
        subprocess.run([*command, *arguments], env=variables, cwd=self.folder, check=True)

    def install(self, *requirements):
        self.pip("install", "--no-compile", *requirements)
        return self

    def run(self, *command, **variables):
        bare = {"PATH": f"{self.folder}/bin:/usr/bin:/bin", "HOME": str(self.folder)}
        bare |= {"OMP_WAIT_POLICY": "passive"}  # Threads may outnumber the cores.
        return subprocess.run(
            command,
            env=bare | variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=900,
        )

    def output_of(self, *command, **variables):
        result = self.run(*command, **variables)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def script(self, *parts, **variables):
        """What the Python source prints. It must succeed."""
        return self.output_of("python", "-c", "\n".join(map(textwrap.dedent, parts)), **variables)
