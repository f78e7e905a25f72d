"""Jobs under `mxweave launch` or a plain mpirun, and what they leave behind."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from builds import HAS_MPI
from ranks import ENVIRONMENT, MPIRUN, TIMEOUT

LAUNCH = [sys.executable, "-m", "mxnet", "launch"]
LAUNCHERS = {"launch": LAUNCH, "mpirun": MPIRUN}


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Launched:
    """A job that runs in `folder`, and whose processes all carry a mark in their environment."""

    def __init__(self, folder, words, **environment):
        if not HAS_MPI:
            pytest.skip("this build has no MPI")
        self.folder, self.temporary = folder, folder / "temporary"
        self.temporary.mkdir()
        environment = {
            **os.environ,
            **(ENVIRONMENT if words[0] == "mpirun" else {}),
            "OMP_NUM_THREADS": None,
            "PYTHONUNBUFFERED": None,  # Or the ranks' lines would mingle.
            "TMPDIR": str(self.temporary),
            **environment,
        }
        self.process = subprocess.Popen(
            # A shell has its background jobs ignore Ctrl-C, and the tests may be one.
            ["env", "--default-signal=INT", *words],
            cwd=folder,
            env={name: value for name, value in environment.items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def processes(self):
        mark = f"TMPDIR={self.temporary}\0".encode()
        found = []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if mark in path.read_bytes():
                    found.append(int(path.parent.name))
        return found

    def finish(self):
        """Returns the status, the output and the errors."""
        output, errors = self.process.communicate(timeout=TIMEOUT)
        return self.process.returncode, output, errors

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if failure is None:
                wait_until(lambda: not self.processes())
                assert not list(self.temporary.iterdir())
        finally:
            for left in self.processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(left, signal.SIGKILL)
            self.process.wait()
