"""Run a program as the ranks of one job, on this machine or on several.

  mxweave launch -n 4 train.py --epochs 10
  mxweave launch -n 4 -m package.train
  mxweave launch --hostfile hosts perl train.pl

Each rank gets its own share of its machine's cores. If one fails, all end, and its status is this
command's. Options may be spelled with hyphens or with underscores.
"""

import argparse
import os
import shutil
import sys

from ... import _core
from ..console import Failure, Misuse
from . import config, flags
from .hosts import Host, place, read_hosts
from .mpirun import Job, find_mpirun, run_job

add_arguments = flags.add_arguments

# What ranks on other machines get of this environment. Credentials go only when asked for.
_FORWARDED_NAMES = ("PATH", "LD_LIBRARY_PATH", "PERL5LIB", "CLASSPATH", "LANG")
_FORWARDED_PREFIXES = (
    *("PYTHON", "MXNET_", "MXWEAVE_", "DMLC_", "ACCELERATE_", "LC_"),
    *("OMP_", "KMP_", "OPENBLAS_", "ONEDNN_", "DNNL_", "CUDA_", "NCCL_", "UCX_"),
)


def _command(options: argparse.Namespace) -> list[str]:
    words = options.program[1:] if options.program[:1] == ["--"] else options.program
    if not words:
        raise Misuse("name the script or the program to run")
    name = words[0]
    if options.module:
        return [sys.executable, "-m", *words]
    is_file = os.path.isfile(name)
    if is_file and name.endswith(".py") and not options.no_python:
        return [sys.executable, *words]
    if shutil.which(name):
        return words
    if is_file and os.access(name, os.X_OK):
        return [os.path.join(".", name), *words[1:]]
    if is_file:
        raise Failure(f"{name} is not executable; put its interpreter before it, such as perl")
    if len(words) == 1 and name.split()[1:] and shutil.which(name.split()[0]):
        return ["sh", "-c", name]  # MXNet's launcher took a whole command in quotes.
    raise Failure(f"there is no script or program named {name!r}")


def _hosts(options: argparse.Namespace) -> list[Host]:
    machines = options.num_machines
    if options.hostfile is None:
        if machines not in (None, 1):
            raise Misuse(
                f"--num_machines is {machines}, but no --hostfile names them; list them in one, "
                "and run this command once, which starts the ranks on all of them"
            )
        return [Host("localhost", flags.count_gpus(options) or 1)]
    hosts = read_hosts(options.hostfile)
    if machines is not None and machines > len(hosts):
        raise Misuse(f"--num_machines is {machines}, but {options.hostfile} names {len(hosts)}")
    return hosts[:machines]


def run(options: argparse.Namespace) -> int:
    if options.config_file is not None:
        config.fill_in(options, options.config_file)
    flags.check(options)
    command = _command(options)
    hosts = place(options.num_processes, _hosts(options))
    size = str(sum(host.slots for host in hosts))
    is_local = options.hostfile is None
    defaults = {
        "MASTER_ADDR": "127.0.0.1" if is_local else hosts[0].address,
        "MASTER_PORT": "29500",
        "PYTHONFAULTHANDLER": "1",  # A crash then shows the line of the script.
    }
    variables = {name: os.environ.get(name, value) for name, value in defaults.items()}
    variables |= {
        name: value
        for name, value in os.environ.items()
        if name in _FORWARDED_NAMES or name.startswith(_FORWARDED_PREFIXES)
    }
    variables |= {"WORLD_SIZE": size, "DMLC_NUM_WORKER": size, "DMLC_ROLE": "worker"}
    variables |= flags.variables(options)
    # A quota is known only of this machine. On the others, the library itself keeps to theirs.
    is_budgeted = is_local and not os.environ.get("OMP_NUM_THREADS")
    threads = _core.cpu_budget() if is_budgeted else None
    return run_job(find_mpirun(), Job(command, hosts, is_local, variables, threads))
