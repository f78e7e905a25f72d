"""Who runs which workload, and in what process. A contender's name is FRAMEWORK[:MODE]."""

from __future__ import annotations

import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import peers
import photographs
from peers import UnavailableError
from workloads import SUITES, WORKLOADS

# Outputs are compared with those of the first that runs.
CONTENDERS = (
    *("pytorch:eager", "pytorch:channels-last", "pytorch:compiled"),
    *("pytorch:joined", "pytorch:embedding-bag"),
    *("onnxruntime", "openvino", "scipy", "fbgemm"),
    *("mxnet:hybridized", "mxnet:fused", "mxnet:imperative"),
    *("baseline", "mxweave:hybridized", "mxweave:imperative"),
)
MODULES = {
    "pytorch": "pytorch",
    "onnxruntime": "onnx_runtime",
    "openvino": "open_vino",
    "scipy": "scipy_sparse",
    "fbgemm": "fbgemm",
    "mxnet": "gluon",
    "baseline": "gluon",
    "mxweave": "gluon",
}
_HERE = Path(__file__).parent
_READ_ONNX = ("onnxruntime", "openvino")
# The one kind of workload that each of these has.
_SPECIALISTS = {
    **dict.fromkeys(("scipy", "pytorch:embedding-bag"), "dot"),
    **dict.fromkeys(("fbgemm", "pytorch:joined"), "embeddings"),
}


def framework_of(contender: str) -> str:
    return contender.partition(":")[0]


def is_ours(contender: str) -> bool:
    return framework_of(contender) == "mxweave"


def is_listed(contender: str, name: str) -> bool:
    """Returns whether the row of the workload `name` has a line for `contender`."""
    workload = WORKLOADS[name]
    if workload.is_on_gpu and framework_of(contender) not in ("pytorch", "mxweave"):
        return False
    if workload.is_int8:  # MXNet 1.9.1 overflows in fused sums, and so would not agree.
        return contender in (*_READ_ONNX, "mxweave:hybridized")
    if contender == "baseline":
        return bool(workload.baseline)
    if workload.baseline:
        return is_ours(contender)
    return _SPECIALISTS.get(contender, workload.kind) == workload.kind


def update_rule(contender: str, name: str) -> str:
    """Names the optimizer, where contenders differ in it and so in their results after a step."""
    if WORKLOADS[name].kind != "embeddings":
        return ""
    return "AdaGrad" if framework_of(contender) == "pytorch" else "row-wise AdaGrad"


def why_not(contender: str, name: str) -> str | None:
    """Returns the reason that `contender` has no part in the workload `name`, if there is one."""
    framework, _, mode = contender.partition(":")
    workload = WORKLOADS[name]
    reasons = {
        "only MXNet's API has this network": (
            name in SUITES["wider"] and MODULES[framework] != "gluon"
        ),
        "inference only": (
            workload.kind != "inference" and (framework in _READ_ONNX or mode == "fused")
        ),
        "no table-batched embeddings": framework == "mxnet" and workload.kind == "embeddings",
        "a bag is a row of the left operand": (
            mode == "embedding-bag" and getattr(workload.sparse, "form", "") != "csr x dense"
        ),
        "no network to compile": not workload.network and mode in ("compiled", "hybridized"),
        "no images": mode == "channels-last" and len(workload.input_shape) != 4,
        "no network": mode == "channels-last" and not workload.network,
        "torch.compile leaves an LSTM eager": mode == "compiled" and workload.network == "lstm",
        "a stored model is a graph": mode == "imperative" and workload.is_stored,
        "it runs networks hybridized": contender == "mxnet:imperative" and bool(workload.network),
        "MXWEAVE_REAL_FILES names no folder with this model": (
            workload.is_stored
            and not Path(os.environ.get("MXWEAVE_REAL_FILES", ""), workload.network).is_file()
        ),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _peer_for(framework: str, name: str) -> str:
    return "pytorch-gpu" if framework == "pytorch" and WORKLOADS[name].is_on_gpu else framework


class WorkerError(Exception):
    """A contender's process ended."""


class Worker:
    """A contender's process. It is stopped between turns, since idle threads spin on the cores."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        # In a group of its own, it gets SIGHUP if we die while it is stopped.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
            text=True,
            process_group=0,
        )

    def ask(self, method: str, *arguments: object) -> Any:
        """Calls a method of the worker's `Session`."""
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            print(json.dumps([method, *arguments]), file=self._process.stdin, flush=True)
        if answer := self._process.stdout.readline():
            return json.loads(answer)
        status = self._process.wait()
        self._log.seek(0)
        log = self._log.read()
        print(log, end="", file=sys.stderr)
        last_line = log.strip().rpartition("\n")[2]
        raise WorkerError(f"ended with status {status}: {last_line[:200]}")

    def __enter__(self) -> Worker:
        self._signal(signal.SIGCONT)
        return self

    def __exit__(self, *error: object) -> None:
        self._signal(signal.SIGSTOP)

    def close(self) -> None:
        self._signal(signal.SIGKILL)
        with suppress(BrokenPipeError):
            self._process.communicate()
        self._log.close()

    def _signal(self, number: int) -> None:
        if self._process.returncode is None:  # Until it is waited for, the id is still its own.
            os.killpg(self._process.pid, number)


class Launcher:
    """Starts workers, after installing and exporting what they need."""

    def __init__(self, pythons: dict[str, Path], threads: int) -> None:
        self._pythons = {"mxweave": Path(sys.executable), **pythons}
        self._unavailable: dict[str, UnavailableError] = {}
        self._threads = threads

    def start(self, contender: str, workload: str) -> Worker:
        framework, _, mode = contender.partition(":")
        if framework == "baseline":
            framework, workload = "mxweave", WORKLOADS[workload].baseline
        command = [
            self.python(_peer_for(framework, workload)),
            _HERE / "worker.py",
            MODULES[framework],
            mode,
            workload,
        ]
        environment = self.environment(framework)
        if framework in _READ_ONNX:
            environment["BENCHMARK_ONNX_MODEL"] = str(self._onnx_model(workload))
        if WORKLOADS[workload].kind == "images":
            environment["BENCHMARK_PHOTOGRAPHS"] = str(photographs.folder())
        return Worker([str(word) for word in command], environment)

    def python(self, framework: str) -> Path:
        if framework in self._unavailable:
            raise self._unavailable[framework]
        if framework not in self._pythons:
            try:
                self._pythons[framework] = peers.python_of(framework)
            except UnavailableError as error:
                self._unavailable[framework] = error
                raise
        return self._pythons[framework]

    def environment(self, framework: str) -> dict[str, str]:
        environment = os.environ | {
            "OMP_NUM_THREADS": str(self._threads),
            "MKL_NUM_THREADS": str(self._threads),
            "TORCHINDUCTOR_CACHE_DIR": str(peers.CACHE / "benchmark" / "inductor"),
            "TORCHINDUCTOR_COMPILE_THREADS": "1",  # A pool would start up during its turns.
            "ORT_DISABLE_TELEMETRY": "1",
        }
        if framework != "mxweave":
            environment.pop("PYTHONPATH", None)
        return environment

    def _onnx_model(self, name: str) -> Path:
        """Returns the exported network. A stale one would fail the comparison of outputs."""
        workload = WORKLOADS[name]
        sources = (_HERE / "export_onnx.py", _HERE / "frameworks" / "pytorch_networks.py")
        recipe = repr([workload.input_shape, *(source.read_text() for source in sources)])
        digest = hashlib.sha256(recipe.encode()).hexdigest()[:12]
        path = peers.CACHE / "benchmark" / "onnx" / f"{name}-{digest}.onnx"
        if not path.exists():
            print(f"Exporting {name} to {path}", file=sys.stderr)
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                partial = Path(folder, path.name)
                export = subprocess.run(
                    [self.python("pytorch"), sources[0], name, partial],
                    env=self.environment("pytorch"),
                    capture_output=True,
                    text=True,
                    check=False,
                )
                if export.returncode != 0:
                    print(export.stderr, file=sys.stderr)
                    raise UnavailableError("PyTorch could not export the network to ONNX")
                partial.replace(path)
        return path
