"""Print what this build has, and what it finds on this machine.

It says in plain words what stands in the way of using a GPU or several processes. Include its
output in a bug report.
"""

import argparse
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .. import _core, config, runtime
from ..base import MXNetError
from ..context import gpu, gpu_memory_info, num_gpus
from ..ndarray import Convolution, dot, ones
from . import VERSION
from .console import Failure
from .launch.mpirun import find_library, find_mpirun

Facts = Iterator[tuple[str, object]]

# Those that the library's kernels, or oneDNN's, can use.
_CPU_FEATURES = (
    r"avx|avx2|fma|f16c|avx512(f|bw|vl|_vnni|_bf16|_fp16)|avx_vnni|amx_\w+|asimd\w*|sve2?"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--try-gpus",
        action="store_true",
        help="also compute on each GPU; exit with 1 if that fails",
    )


def _first_line(path: str, pattern: str) -> str | None:
    try:
        found = re.search(pattern, Path(path).read_text(errors="replace"), re.MULTILINE)
    except OSError:
        return None
    return found[1] if found else None


def _build() -> Facts:
    yield "mxweave", VERSION
    yield "Package", Path(runtime.__file__).parent
    yield "Features", " ".join(f.name for f in runtime.feature_list() if f.enabled)
    yield "Python", f"{platform.python_version()}, with NumPy {np.__version__}"
    yield "System", platform.platform()


def _processor() -> Facts:
    yield "Model", _first_line("/proc/cpuinfo", r"^model name\s*: (.*)") or platform.machine()
    flags = (_first_line("/proc/cpuinfo", r"^(?:flags|Features)\s*: (.*)") or "").split()
    yield "Features", " ".join(f for f in flags if re.fullmatch(_CPU_FEATURES, f)) or "none of note"
    allowed = len(os.sched_getaffinity(0))
    threads = f"{_core.cpu_budget()}, on {allowed} of {os.cpu_count()} processors"
    if _core.cpu_budget() < allowed:
        threads += " (OMP_NUM_THREADS or the cgroup's quota allows no more)"
    yield "Threads", threads


def _gpus() -> Facts:
    if module := _first_line("/proc/driver/nvidia/version", r"Kernel Module.*? (\d+\.[\d.]+)"):
        yield "Kernel module", module
    yield from _core.describe_gpus()
    if num_gpus() == 0:
        yield "Problem", f"no GPU can be used: {_core.why_no_gpu()}"


def _mpi() -> Facts:
    try:
        yield "Library", find_library() or "loaded, but it is not Open MPI's libmpi"
        mpirun = find_mpirun()
        yield "Launcher", f"{mpirun.path}, of Open MPI {mpirun.version}"
    except (Failure, MXNetError) as error:
        yield "Problem", error


def _settings() -> Facts:
    for setting in config.settings():
        if setting.name in os.environ:
            yield setting.name, os.environ[setting.name]


def _trouble_on(device: int) -> str | None:
    """Reaches a generated kernel, cuBLAS and cuDNN."""
    try:
        twos = ones((1, 1, 4, 4), gpu(device)) * 2
        sums = Convolution(twos, twos, kernel=(4, 4), num_filter=1, no_bias=True)
        results = [sums.asscalar(), dot(twos.reshape(16), twos.reshape(16)).asscalar()]
    except MXNetError as error:
        return str(error)
    return None if results == [64, 64] else f"it computed {results} in place of [64, 64]"


def _show(title: str, facts: Facts) -> None:
    rows = list(facts)
    if rows:
        print(title)
    for name, value in rows:
        print(f"  {name + ':':<15} {value}")


def run(arguments: argparse.Namespace) -> int:
    for title, facts in [
        ("Build", _build()),
        ("CPU", _processor()),
        ("GPU", _gpus()),
        ("MPI", _mpi()),
        ("Settings from the environment", _settings()),
    ]:
        _show(title, facts)
    if not arguments.try_gpus:
        return 0
    troubles = [_trouble_on(device) for device in range(num_gpus())]
    verdicts = (
        (str(gpu(device)), trouble or f"works, with {gpu_memory_info(device)[0] >> 20} MiB free")
        for device, trouble in enumerate(troubles)
    )
    _show("Trial", verdicts)
    return 1 if not troubles or any(troubles) else 0
