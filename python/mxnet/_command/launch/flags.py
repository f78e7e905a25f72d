"""The options of `mxweave launch`, among them Accelerate's and those of MXNet's launcher."""

import argparse
import os
import re
from typing import Any

from ... import _core
from ...context import num_gpus
from ..console import Failure, Misuse
from ..options import integer


def _gpu_ids(text: str) -> str:
    ids = re.sub(r"[][\s]", "", text)
    if not re.fullmatch(r"all|(\d+|(GPU|MIG)-[\w-]+)(,(\d+|(GPU|MIG)-[\w-]+))*", ids):
        raise argparse.ArgumentTypeError(f"got {text!r}; expected all, or a list such as 0,2")
    return ids


def _variable(text: str) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not name.isidentifier():
        raise argparse.ArgumentTypeError(f"got {text!r}; expected NAME or NAME=VALUE")
    if not has_value and name not in os.environ:
        raise argparse.ArgumentTypeError(f"{name} is not set; give its value as {name}=VALUE")
    return name, value if has_value else os.environ[name]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False  # Or the script's own options could be ambiguous.
    parser.usage = "%(prog)s [-n N] [--hostfile FILE] [OPTION ...] PROGRAM [ARGUMENT ...]"

    def add(*names: str, **details: Any) -> None:
        action = parser.add_argument(*names, **details)
        others = [name.replace("_", "-") for name in names if "_" in name]
        if others:
            parser.add_argument(
                *others, **{**details, "dest": action.dest, "help": argparse.SUPPRESS}
            )

    def switch(*names: str, help: str) -> None:
        add(*names, action="store_const", const=True, help=help)

    def count(*names: str, help: str, least: int = 1) -> None:
        add(*names, type=integer(least), metavar="N", help=help)

    add(
        "program",
        nargs=argparse.REMAINDER,
        metavar="PROGRAM",
        help="a Python script, or any other program; what follows it is its own",
    )
    count(
        "-n",
        "--num_processes",
        "--num_workers",
        help="ranks in all (default: one for each slot of the hostfile, or for each GPU, or 1)",
    )
    add("-H", "--hostfile", metavar="FILE", help="the machines, one a line: NAME [slots=N]")
    switch("-m", "--module", help="PROGRAM is a module, to run as `python -m` does")
    switch("--no_python", help="run PROGRAM itself, even if its name ends in .py")
    add(
        "--env",
        type=_variable,
        action="append",
        metavar="NAME[=VALUE]",
        help="give every rank this variable; may be repeated",
    )
    add("--config_file", metavar="FILE", help="Accelerate's YAML or JSON file; options override it")
    count("--num_machines", help="use only the hostfile's first N machines")
    count("--machine_rank", least=0, help="only 0: one command starts every machine's ranks")
    add("--main_process_ip", metavar="ADDRESS", help="sets MASTER_ADDR")
    add("--main_process_port", type=integer(0, 65535), metavar="PORT", help="sets MASTER_PORT")
    switch("--cpu", help="have the Accelerator use the CPU, even where there are GPUs")
    switch("--multi_gpu", help="have the Accelerator use GPUs")
    add("--gpu_ids", type=_gpu_ids, metavar="LIST", help="the GPUs that ranks see, such as 0,2")
    add("--mixed_precision", choices=["no", "fp16", "bf16"], help="for the Accelerator")
    count("--gradient_accumulation_steps", help="for the Accelerator")
    switch("--use_deepspeed", help="ZeRO, at stage 2 unless one of the next two says otherwise")
    add("--zero_stage", type=integer(0, 3), metavar="STAGE", help="for the Accelerator: 0 to 3")
    add("--deepspeed_config_file", metavar="FILE", help="for the Accelerator: DeepSpeed's JSON")
    count("-s", "--num_servers", least=0, help="only 0: the ranks need no servers")
    add("--launcher", choices=["local", "ssh", "mpi"], help="MXNet's; must agree with --hostfile")
    add("--sync_dst_dir", help=argparse.SUPPRESS)


def check(options: argparse.Namespace) -> None:
    refusals = [
        (options.module and options.no_python, "--module and --no_python exclude each other"),
        (options.cpu and options.multi_gpu, "--cpu and --multi_gpu exclude each other"),
        (
            options.machine_rank,
            f"--machine_rank is {options.machine_rank}, but one command starts the ranks of every "
            "machine; run it on the first alone, with a --hostfile that lists them",
        ),
        (options.num_servers, "the ranks hold the store themselves; leave out -s (--num_servers)"),
        (
            options.launcher == "local" and options.hostfile is not None,
            "--launcher local keeps to this machine; leave out either it or --hostfile",
        ),
        (
            options.launcher == "ssh" and options.hostfile is None,
            "--launcher ssh needs a --hostfile",
        ),
        (
            options.sync_dst_dir is not None,
            "--sync_dst_dir is not supported; copy this folder to the same path on every machine, "
            "or put it on a shared file system",
        ),
    ]
    for applies, reason in refusals:
        if applies:
            raise Misuse(reason)
    if options.deepspeed_config_file is not None:
        open(options.deepspeed_config_file, "rb").close()  # One error, in place of each rank's.


def count_gpus(options: argparse.Namespace) -> int:
    """How many of this machine's GPUs the options ask for, which may be none."""
    listed = 0 if options.gpu_ids in (None, "all") else len(options.gpu_ids.split(","))
    if not options.multi_gpu:
        return 0 if options.cpu else listed
    if listed:
        os.environ["CUDA_VISIBLE_DEVICES"] = options.gpu_ids
    if num_gpus() == 0:
        raise Failure(f"--multi_gpu needs a GPU: {_core.why_no_gpu()}; leave it out to use the CPU")
    return num_gpus()


def variables(options: argparse.Namespace) -> dict[str, str]:
    """How the options reach the ranks."""
    stage, config = options.zero_stage, options.deepspeed_config_file
    if options.use_deepspeed and stage is None and config is None:
        stage = 2
    values = {
        "MASTER_ADDR": options.main_process_ip,
        "MASTER_PORT": options.main_process_port,
        "CUDA_VISIBLE_DEVICES": None if options.gpu_ids == "all" else options.gpu_ids,
        "ACCELERATE_USE_CPU": "true" if options.cpu else "false" if options.multi_gpu else None,
        "ACCELERATE_MIXED_PRECISION": options.mixed_precision,
        "ACCELERATE_GRADIENT_ACCUMULATION_STEPS": options.gradient_accumulation_steps,
        "ACCELERATE_DEEPSPEED_ZERO_STAGE": stage,
        "ACCELERATE_DEEPSPEED_CONFIG_FILE": config and os.path.abspath(config),
    }
    given = {name: str(value) for name, value in values.items() if value is not None}
    return dict(options.env or ()) | given
