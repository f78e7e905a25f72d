"""What `mxweave launch` has mpirun start for each rank. It imports only the standard library.

    mpirun -> stand-in -> keeper -> the program -> whatever that starts

The program is in the stand-in's process group, so mpirun's signals reach it, SIGKILL included. The
keeper is outside that group, and so is still there to end what the program leaves behind.
"""

import contextlib
import ctypes
import json
import os
import signal
import sys
import time
from collections.abc import Iterator

JOB_VARIABLE = "MXWEAVE_LAUNCH"
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
_GRACE_SECONDS = 1


def prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _cores() -> list[list[int]]:
    """The processors that this process may use, by physical core, in the order of their sockets."""
    cores: dict[tuple[int, int], list[int]] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        folder = f"/sys/devices/system/cpu/cpu{cpu}/topology"
        siblings = _read(f"{folder}/thread_siblings_list").replace(b"-", b",").split(b",")
        key = int(_read(f"{folder}/physical_package_id") or 0), int(siblings[0] or cpu)
        cores.setdefault(key, []).append(cpu)
    return [cores[key] for key in sorted(cores)]


def share_of(cores: list[list[int]], rank: int, ranks: int) -> tuple[list[int], int]:
    """A rank's processors, and its threads. All get as many, since all wait for the slowest."""
    everything = [cpu for core in cores for cpu in core]
    if ranks > len(everything):
        return everything, 1  # Pinned, some would have a processor to themselves, and wait.
    units = cores if ranks <= len(cores) else [[cpu] for cpu in everything]
    bounds = [each * len(units) // ranks for each in range(ranks + 1)]
    shares = [
        [cpu for unit in units[bounds[each] : bounds[each + 1]] for cpu in unit]
        for each in range(ranks)
    ]
    return shares[rank], min(map(len, shares))


def _take_place(machine_threads: int | None) -> None:
    rank, local_rank, local_size = (
        os.environ[f"OMPI_COMM_WORLD_{name}"] for name in ("RANK", "LOCAL_RANK", "LOCAL_SIZE")
    )
    cpus, threads = share_of(_cores(), int(local_rank), int(local_size))
    os.sched_setaffinity(0, cpus)
    if machine_threads is not None:
        threads = max(1, min(threads, machine_threads // int(local_size)))
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        threads = min(threads, int(asked))
    os.environ.update(RANK=rank, LOCAL_RANK=local_rank, LOCAL_WORLD_SIZE=local_size)
    os.environ.update(DMLC_WORKER_ID=rank, OMP_NUM_THREADS=str(threads))
    os.environ.pop("MXWEAVE_RANK_PID", None)


def _ended_children() -> Iterator[tuple[int, int]]:
    """Reaps them, and gives each one's id and exit code, which is negative for a signal."""
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0] != 0:
            # LLVM's OpenMP removes this only on a clean exit.
            with contextlib.suppress(OSError):
                os.unlink(f"/dev/shm/__KMP_REGISTERED_LIB_{ended[0]}_{os.getuid()}")
            yield ended[0], os.waitstatus_to_exitcode(ended[1])


def _wait_for(child: int, parent: int) -> int | None:
    """The child's exit code, or None if this process's parent ends first."""
    # PR_SET_PDEATHSIG would fire as soon as the thread of mpirun that forked us ends.
    while os.getppid() == parent:
        if (code := dict(_ended_children()).get(child)) is not None:
            return code
        signal.sigtimedwait([signal.SIGCHLD], 0.2)
    return None


def _children() -> Iterator[int]:
    for name in filter(str.isdecimal, os.listdir("/proc")):
        fields = _read(f"/proc/{name}/stat").rpartition(b")")[2].split()
        if fields and int(fields[1]) == os.getpid():
            yield int(name)


def _end_descendants() -> None:
    """Each child that ends leaves its own children to this process, whose turn is then next."""
    deadline = time.monotonic() + _GRACE_SECONDS
    told: set[int] = set()
    while children := set(_children()):
        is_late = time.monotonic() > deadline
        for child in children if is_late else children - told:
            try:
                os.kill(child, signal.SIGKILL if is_late else signal.SIGTERM)
            except PermissionError:  # It has become another user's.
                if is_late and children == {child}:
                    return
        told |= children
        signal.sigtimedwait([signal.SIGCHLD], 0.05)
        told -= dict(_ended_children()).keys()


def _keep(command: list[str], stand_in: int) -> int | None:
    group = os.getpgrp()
    os.setpgid(0, 0)
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    try:
        program = os.posix_spawnp(
            command[0],
            command,
            os.environ,
            setpgroup=group,
            setsigmask=(),
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these.
        )
    except OSError as error:
        _tell(f"cannot run {command[0]}: {error.strerror}")
        return 127
    code = _wait_for(program, stand_in)
    _end_descendants()
    return code


def _tell(news: str) -> None:
    line = f"mxweave launch: rank {os.environ['RANK']} on {os.uname().nodename} {news}\n"
    with contextlib.suppress(OSError):
        os.write(2, os.fsencode(line))


def _describe(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    hint = "; the kernel does that when memory runs out" if -code == signal.SIGKILL else ""
    return f"was ended by signal {-code} ({signal.strsignal(-code)}){hint}"


def main() -> int:
    job = json.loads(os.environ.pop(JOB_VARIABLE))
    os.environ.update(job["variables"])
    _take_place(job["threads"])
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # They are for the program.
    mpirun, stand_in = os.getppid(), os.getpid()
    listening, telling = os.pipe()
    if (keeper := os.fork()) == 0:
        if (code := _keep(job["command"], stand_in)) is not None:
            os.write(telling, str(code).encode())
        os._exit(0)
    os.close(telling)
    if _wait_for(keeper, mpirun) is None:
        return 1
    code = int(os.read(listening, 16) or -signal.SIGKILL)
    # A rank that mpirun is ending is not the one that failed.
    if code != 0 and signal.SIGTERM not in signal.sigpending():
        _tell(_describe(code))
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
