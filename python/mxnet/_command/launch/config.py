"""Accelerate's configuration files, read as options of `mxweave launch`."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..console import Failure
from .flags import add_arguments

_SECTIONS = ("deepspeed_config", "mpirun_config")
_OPTIONS = {
    **{name: name for name in ("num_processes", "num_machines", "machine_rank", "gpu_ids")},
    **{name: name for name in ("main_process_ip", "main_process_port", "mixed_precision")},
    **{name: name for name in ("gradient_accumulation_steps", "zero_stage")},
    "deepspeed_config_file": "deepspeed_config_file",
    "deepspeed_hostfile": "hostfile",
    "mpirun_hostfile": "hostfile",
}
# The values that these keys may have, and the switch that each stands for. Those without one
# describe what the launcher does in any case.
_CHOICES: dict[str, dict[str, str | None]] = {
    "distributed_type": {
        "no": None,
        "multi_cpu": "cpu",
        "multi_gpu": "multi_gpu",
        "deepspeed": "use_deepspeed",
    },
    "use_cpu": {"true": "cpu", "yes": "cpu", "false": None, "no": None},
    "compute_environment": {"local_machine": None},
    "main_training_function": {"main": None},
    "rdzv_backend": {"static": None},
    "same_network": {"true": None, "false": None},
    "enable_cpu_affinity": {"true": None, "false": None},
    "deepspeed_multinode_launcher": {"standard": None, "pdsh": None, "openmpi": None},
}
_UNSET = ("", "null", "none", "~", "{}")
# Accelerate writes keys for all that it can do. One that is off asks for nothing.
_OFF = ("false", "no", "0")
_ADVICE = {"gradient_clipping": "give it in the file that deepspeed_config_file names"}


def _parse(path: str) -> Any:
    data = Path(path).read_bytes()  # Both parsers tell the encoding from the bytes.
    try:
        return json.loads(data)
    except ValueError as error:
        if path.lower().endswith(".json"):
            raise Failure(f"{path} is not valid JSON: {error}") from None
    try:
        import yaml
    except ImportError:
        raise Failure(f"{path}: reading YAML needs PyYAML; install it, or use JSON") from None
    try:
        return yaml.load(data, yaml.BaseLoader)  # Every scalar stays text, so `no` is not False.
    except yaml.YAMLError as error:
        raise Failure(f"{path} is not valid YAML: {error}") from None


def _entries(section: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if key in _SECTIONS and isinstance(value, dict):
            yield from _entries(value)
            continue
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        if text.lower() not in _UNSET:
            yield key, text


def _words(path: str) -> Iterator[str]:
    content = _parse(path)
    if not isinstance(content, dict):
        raise Failure(f"{path} holds no keys; expected lines such as `num_processes: 2`")
    for key, text in _entries(content):
        if key in _OPTIONS:
            yield f"--{_OPTIONS[key]}={text}"
        elif key in _CHOICES:
            if text.lower() not in _CHOICES[key]:
                raise Failure(f"{path}: {key} is {text}; expected {' or '.join(_CHOICES[key])}")
            if switch := _CHOICES[key][text.lower()]:
                yield f"--{switch}"
        elif text.lower() not in _OFF:
            raise Failure(f"{path}: {key} is not supported; {_ADVICE.get(key, 'remove it')}")


def fill_in(options: argparse.Namespace, path: str) -> None:
    """Gives the options that the command line left out the values in the file."""
    parser = argparse.ArgumentParser(exit_on_error=False)
    add_arguments(parser)
    try:
        stored = parser.parse_args(list(_words(path)))
    except argparse.ArgumentError as error:
        raise Failure(f"{path}: {error}") from None
    if options.cpu or options.multi_gpu:
        stored.cpu = stored.multi_gpu = None
    for name, value in vars(stored).items():
        if getattr(options, name) is None:
            setattr(options, name, value)
