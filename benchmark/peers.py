"""The frameworks that we compare with, each installed on first use in an environment of its own."""

from __future__ import annotations

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

# conda-forge packages, by the name of the peer's module in frameworks/.
PACKAGES = {"pytorch": ("python=3.12", "numpy", "pytorch-cpu>=2.5")}


def python_of(peer: str) -> Path:
    """Returns the interpreter that has `peer`."""
    cache = Path(os.environ.get("MXWEAVE_CACHE") or Path.home() / ".cache" / "mxweave")
    environment = cache / "peers" / peer
    environment.parent.mkdir(parents=True, exist_ok=True)
    # Written last, so an interrupted installation is made again.
    receipt = environment / "packages.txt"
    wanted = "\n".join(PACKAGES[peer])
    with environment.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not receipt.exists() or receipt.read_text() != wanted:
            _install(peer, environment)
            receipt.write_text(wanted)
    return environment / "bin" / "python"


def _install(peer: str, environment: Path) -> None:
    found = (shutil.which(name) for name in ("micromamba", "mamba", "conda"))
    conda = os.environ.get("MXWEAVE_CONDA") or next(filter(None, found), None)
    advice = f"--python {peer}=PATH names an interpreter that already has it"
    if conda is None:
        sys.exit(f"error: installing {peer} needs micromamba, mamba or conda; {advice}")
    print(f"Installing {peer} in {environment}", file=sys.stderr)
    shutil.rmtree(environment, ignore_errors=True)
    command = [conda, "create", "--yes", "--quiet", "--prefix", str(environment)]
    command += ["--override-channels", "--channel", "conda-forge", *PACKAGES[peer]]
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
        sys.exit(f"error: {peer} could not be installed; {advice}")
