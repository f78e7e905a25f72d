"""Finding Open MPI's mpirun, and seeing a job through with it."""

import contextlib
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ... import _core
from ..console import Failure, tell
from . import keeper
from .hosts import Host
from .keeper import JOB_VARIABLE, PR_SET_CHILD_SUBREAPER, PR_SET_PDEATHSIG, prctl

# On one machine, looking for networks would take longer than all the rest of the start.
_SHARED_MEMORY_ONLY = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm,vader"}
# Open MPI's accounts of a failure, which would hide its cause, and what is shown of them.
_ABRIDGEMENTS = {
    # The rank's stand-in has said the same, and more exactly.
    rb"-{70,}\n\w+ detected that one or more processes exited with non-z(.*\n){1,6}?-{70,}\n": b"",
    rb"\[[\w.:-]+\] Delaying for \d+ seconds before aborting\n": b"",
    rb"\[([\w.-]+):\d+\] \*\*\* An error occurred in Socket closed\n(\[\1:\d+\] \*\*\* .*\n)*\0?": (
        rb"mxweave launch: a rank on \1 lost its connection to another\n"
    ),
    rb"\A\0": b"",  # The end of that one, if it comes apart.
}
# mpirun writes the first of those a line at a time, so what may be its start is held for a moment.
_UNFINISHED_ACCOUNT = re.compile(rb"-{70,}\n(\w+ detected that (.*\n){1,6})?\Z")
_HOLD_SECONDS = 1
_PATIENCE_SECONDS = 10


class Mpirun(NamedTuple):
    path: str
    version: str


@dataclass(frozen=True)
class Job:
    command: list[str]
    hosts: list[Host]
    is_local: bool
    variables: dict[str, str]
    threads: int | None  # For all of a machine's ranks together.


def find_library() -> Path | None:
    """The MPI that the plugin uses. Raises an MXNetError if the build has none."""
    _core.collectives.load_mpi()
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    found = re.search(r"/.*/libmpi\.so[.\d]*$", maps, re.MULTILINE)
    return Path(found[0]) if found else None


def find_mpirun() -> Mpirun:
    """That library's own if possible, since another's may not be able to start its ranks."""
    library = find_library()
    folders = [str(prefix / "bin") for prefix in library.parents[1:3]] if library else []
    folders += [os.path.dirname(sys.executable), *os.get_exec_path()]
    for folder in folders:
        for name in ("mpirun.openmpi", "mpirun"):  # Debian gives the short name to any MPI.
            if path := shutil.which(name, path=folder):
                answer = subprocess.run([path, "--version"], capture_output=True).stdout
                if version := re.search(rb"\((?:Open MPI|OpenRTE)\) (\S+)", answer):
                    return Mpirun(path, version[1].decode())
    raise Failure(
        f"found no mpirun of Open MPI beside {library or 'its library'}, beside Python or on the "
        "PATH; install Open MPI's programs"
    )


@contextlib.contextmanager
def _hostfile(hosts: list[Host]) -> Iterator[str]:
    """A file without a name, which nothing can leave behind."""
    with tempfile.TemporaryFile("w") as file:
        file.writelines(f"{host}\n" for host in hosts)
        file.flush()
        yield f"/proc/{os.getpid()}/fd/{file.fileno()}"


def _start(mpirun: Mpirun, job: Job, hostfile: str) -> subprocess.Popen[bytes]:
    words = [
        *(mpirun.path, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
        *("--map-by", "slot", "--hostfile", hostfile, "--wdir", os.getcwd()),
        *("-n", str(sum(host.slots for host in job.hosts)), "-x", JOB_VARIABLE),
        *(sys.executable, "-I", "-S", keeper.__file__),
    ]
    # Not on mpirun's command line, where a `:` would begin another program.
    orders = {"command": job.command, "variables": job.variables, "threads": job.threads}
    environment = {**os.environ, JOB_VARIABLE: json.dumps(orders)}
    if job.is_local and not any(name in os.environ for name in _SHARED_MEMORY_ONLY):
        environment |= _SHARED_MEMORY_ONLY

    def prepare() -> None:
        prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
        # A terminal sends these to both of us, and a second signal makes mpirun skip its clean-up.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP])

    return subprocess.Popen(words, env=environment, stderr=subprocess.PIPE, preexec_fn=prepare)


def _abridged(text: bytes) -> bytes:
    for account, summary in _ABRIDGEMENTS.items():
        text = re.sub(account, summary, text)
    return text


def _show(text: bytes) -> None:
    with contextlib.suppress(OSError), open(2, "wb", closefd=False) as stream:
        stream.write(text)


def _relay(errors: int, timeout: float) -> bool:
    """Passes on what comes of mpirun's standard error in that time. False once it has closed."""
    held = b""
    deadline = time.monotonic() + timeout + _HOLD_SECONDS
    while select.select([errors], [], [], timeout)[0]:
        piece = os.read(errors, 1 << 16)  # All that a pipe holds, so no write is cut in two.
        text = _abridged(held + piece)
        timeout = deadline - time.monotonic()
        start = _UNFINISHED_ACCOUNT.search(text) if piece and timeout > 0 else None
        if start is None:
            _show(text)
            return bool(piece)
        _show(text[: start.start()])
        held = start[0]
    _show(held)
    return True


def _follow(process: subprocess.Popen[bytes], interruptions: list[int]) -> None:
    assert process.stderr is not None
    errors = process.stderr.fileno()
    steps: list[tuple[float, signal.Signals]] | None = None
    while process.poll() is None:
        if not _relay(errors, 0.1):
            time.sleep(0.005)
        if interruptions and steps is None:
            # SIGTERM may have gone to the whole process group, and mpirun be ending already.
            start = time.monotonic() + (interruptions[0] == signal.SIGTERM)
            steps = [(start, signal.SIGTERM), (start + _PATIENCE_SECONDS, signal.SIGKILL)]
        if steps and time.monotonic() >= steps[0][0]:
            process.send_signal(steps.pop(0)[1])
    _relay(errors, 0)


def _await_keepers() -> None:
    """Those of ranks that mpirun has killed are this process's children now."""
    deadline = time.monotonic() + _PATIENCE_SECONDS / 2
    with contextlib.suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                time.sleep(0.01)


def run_job(mpirun: Mpirun, job: Job) -> int:
    """Returns the status of the rank that failed first, once nothing of the job is left here."""
    interruptions: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda number, _: interruptions.append(number))
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    with _hostfile(job.hosts) as hostfile, _start(mpirun, job, hostfile) as process:
        for number in (signal.SIGUSR1, signal.SIGUSR2):  # mpirun passes them on to the ranks.
            signal.signal(number, lambda number, _: process.send_signal(number))
        _follow(process, interruptions)
    if process.returncode != 0 or interruptions:
        _await_keepers()
    if interruptions:
        tell(f"mxweave launch: {signal.Signals(interruptions[0]).name} ended the job")
        return 128 + interruptions[0]
    if process.returncode < 0:
        tell(f"mxweave launch: signal {-process.returncode} ended mpirun, and so the job")
        return 128 - process.returncode
    return process.returncode
