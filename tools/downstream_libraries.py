"""The libraries that people built on MXNet, each installed on first use in a folder of its own.

A folder holds a library and what it needs, NumPy included, but no `mxnet`. So the same files serve
our interpreter and the reference's, and `mxnet` is all that differs between the two.
"""

from __future__ import annotations

import fcntl
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("MXWEAVE_CACHE") or Path.home() / ".cache" / "mxweave")
REQUIREMENTS = Path(__file__).parents[1] / "tests" / "downstream" / "requirements"

# The reference needs NumPy 1.23, which has builds for nothing later.
_PYTHON = (3, 11)


def folder_of(library: str) -> Path:
    """Installs what `requirements/LIBRARY.txt` asks for, unless that is done.

    Its first requirement is the library, whose own list of needs is passed over, since that may
    name the old wheel. The others are installed with theirs.
    """
    if sys.version_info[:2] != _PYTHON:
        raise RuntimeError(
            f"{library} is compared with MXNet 1.9.1 on Python 3.11, which both can use; "
            f"this build is for Python {sys.version_info.major}.{sys.version_info.minor}"
        )
    lines = (REQUIREMENTS / f"{library}.txt").read_text().splitlines()
    wanted = [text for line in lines if (text := line.partition("#")[0].strip())]
    folder = CACHE / "downstream" / library
    receipt = folder / "requirements.txt"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not receipt.exists() or receipt.read_text().splitlines() != wanted:
            print(f"Installing {library} in {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            _install(folder, *wanted[1:])
            _install(folder, "--no-deps", wanted[0])
            if (folder / "mxnet").exists():
                raise RuntimeError(f"a requirement of {library} brought MXNet's own wheel")
            # Written last, so an interrupted installation is made again.
            receipt.write_text("\n".join(wanted))
    return folder


def _install(folder: Path, *arguments: str) -> None:
    options = ["--quiet", "--no-compile", "--no-warn-conflicts", "--root-user-action=ignore"]
    options += ["--target", str(folder)]
    pip = [sys.executable, "-I", "-m", "pip", "install", *options, *arguments]
    subprocess.run(pip, stdout=sys.stderr, check=True)


def launch(library: str, *, ours: bool) -> tuple[list[str], dict[str, str]]:
    """The interpreter's flags, and the variables, with which a program sees `library`."""
    path = [folder_of(library)]
    # Installing compiles nothing, so that only the modules in use are compiled, and those once.
    variables = {"PYTHONDONTWRITEBYTECODE": ""}
    if not ours:
        return ["-P", "-s"], variables | {"PYTHONPATH": str(path[0])}
    package = importlib.util.find_spec("mxnet")
    assert package and package.origin, "mxweave is not on the path; use ./run"
    path.append(Path(package.origin).parents[1])
    # -S hides our environment's packages, which were built for another NumPy.
    return ["-P", "-S"], variables | {"PYTHONPATH": os.pathsep.join(map(str, path))}
