"""The frameworks that we compare with, each installed on first use in an environment of its own."""

from __future__ import annotations

import fcntl
import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

CACHE = Path(os.environ.get("MXWEAVE_CACHE") or Path.home() / ".cache" / "mxweave")

_NNCF_NEEDS = "networkx psutil pydot rich safetensors scikit-learn scipy tabulate"
_OUR_PYTHON = f"python={sys.version_info.major}.{sys.version_info.minor}"

# The packages from conda-forge, and then the arguments of `pip install`.
_RECIPES = {
    "pytorch": (
        ("python=3.12", "numpy", "pytorch-cpu>=2.5", "torchvision"),
        ("onnx", "onnxscript"),
    ),
    "timm": (("python=3.12", "numpy", "pytorch-cpu>=2.5", "torchvision", "timm"), ()),
    # For this version of Python, so that one process can hold both PyTorch and mxweave.
    "pytorch-beside": ((_OUR_PYTHON, "numpy>=2.1", "pytorch-cpu>=2.5", "pytest"), ()),
    "pytorch-gpu": (("python=3.12", "numpy", "pip"), ("torch>=2.9",)),
    "onnxruntime": (("python=3.12", "numpy", "pip"), ("onnxruntime", "onnx", "sympy")),
    # The one dependency that this leaves out reports usage over the network.
    "openvino": (
        ("python=3.12", "numpy", "packaging", "pip", *_NNCF_NEEDS.split()),
        ("--no-deps", "openvino", "nncf"),
    ),
    "scipy": (("python=3.12", "numpy", "scipy"), ()),
    # Each of its releases is built for one of PyTorch's, and does not say so to pip.
    "fbgemm": (("python=3.13", "numpy", "pip", "pytorch-cpu=2.14"), ("fbgemm-gpu-cpu==1.9.*",)),
}
NAMES = (*_RECIPES, "mxnet")


class UnavailableError(Exception):
    """A peer, or a file that it needs, could not be had."""


def python_of(peer: str) -> Path:
    """Returns the interpreter that has `peer`."""
    if peer == "mxnet":
        return _reference_python()
    # A machine with a GPU often has PyTorch for it already, and may have no way to get another.
    if peer == "pytorch-gpu" and importlib.util.find_spec("torch"):
        return Path(sys.executable)
    environment = CACHE / "peers" / peer
    environment.parent.mkdir(parents=True, exist_ok=True)
    python = environment / "bin" / "python"
    packages, wheels = _RECIPES[peer]
    pip = [python, "-I", "-m", "pip", "install", "--quiet", *wheels]
    with environment.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _once(environment / "packages.txt", packages, lambda: _create(peer, environment))
        if wheels:
            _once(environment / "wheels.txt", wheels, lambda: _install(peer, pip))
    return python


def _reference_python() -> Path:
    if chosen := os.environ.get("MXWEAVE_REFERENCE_PYTHON"):
        return Path(chosen)
    _install("mxnet", [Path(__file__).parents[1] / "run", "reference"])
    return CACHE / "ref" / "bin" / "python"


def _once(receipt: Path, wanted: Sequence[str], install: Callable[[], None]) -> None:
    text = "\n".join(wanted)
    if not receipt.exists() or receipt.read_text() != text:
        install()
        receipt.write_text(text)  # Written last, so an interrupted installation is made again.


def _create(peer: str, environment: Path) -> None:
    found = (shutil.which(name) for name in ("micromamba", "mamba", "conda"))
    conda = os.environ.get("MXWEAVE_CONDA") or next(filter(None, found), None)
    if conda is None:
        raise UnavailableError(f"installing it needs micromamba, mamba or conda; {_advice(peer)}")
    print(f"Installing {peer} in {environment}", file=sys.stderr)
    shutil.rmtree(environment, ignore_errors=True)
    command = [conda, "create", "--yes", "--quiet", "--prefix", str(environment)]
    _install(
        peer, [*command, "--override-channels", "--channel", "conda-forge", *_RECIPES[peer][0]]
    )


def _install(peer: str, command: Sequence[object]) -> None:
    if subprocess.call([str(word) for word in command], stdout=sys.stderr) != 0:
        raise UnavailableError(f"it could not be installed; {_advice(peer)}")


def _advice(peer: str) -> str:
    return f"--python {peer}=PATH names an interpreter that already has it"
