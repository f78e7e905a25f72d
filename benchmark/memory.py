"""Measures peak memory, and prints it beside what `mxweave estimate-memory` says.

The peak is the process's resident high-water mark, above its level before the network was made.
Each case runs three steps in a new process. The exit status is 1 if an estimate is 15% off.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path

import mxnet as mx
from mxnet import autograd, gluon
from mxnet.accelerate import Accelerator
from mxnet.gluon.model_zoo import vision

TOLERANCE = 0.15
STEPS = 3
MXWEAVE = [sys.executable, "-m", "mxnet"]


@dataclass(frozen=True)
class Case:
    model: str
    batch_size: int
    is_training: bool = True
    dtype: str = "float32"
    ranks: int = 1
    stage: int | None = None  # Of ZeRO, with an Accelerator. None is for a plain Trainer.

    def __str__(self) -> str:
        purpose = "training" if self.is_training else "inference"
        stage = "" if self.stage is None else f", ZeRO {self.stage} on {self.ranks} ranks"
        return f"{self.model} {purpose}, {self.dtype}, batch {self.batch_size}{stage}"


MAIN_CASE = Case("resnet50_v1", 16)
OTHER_CASES = [
    Case("resnet50_v1", 2),
    Case("mobilenetv2_1.0", 8),
    Case("vgg11", 4),
    Case("resnet50_v1", 16, is_training=False),
    Case("resnet50_v1", 1, is_training=False),
    Case("resnet50_v1", 4, dtype="float16"),
    *(Case("resnet50_v1", 16, ranks=2, stage=stage) for stage in range(4)),
    Case("resnet50_v1", 2, ranks=2, stage=3),
    Case("resnet50_v1", 4, dtype="bfloat16", ranks=2, stage=3),
]


def status_bytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) << 10


def peak_in_this_process(case: Case) -> int:
    mx.distributed.barrier()  # MPI's own memory is no part of the model's.
    before = status_bytes("VmRSS")
    network = vision.get_model(case.model)
    dtype = case.dtype if case.stage is None else "float32"  # An Accelerator does its own casting.
    network.cast(dtype)
    if not case.is_training:
        network.collect_params().setattr("grad_req", "null")
    network.initialize()
    network.hybridize()
    images = mx.nd.random.uniform(shape=(case.batch_size, 3, 224, 224), dtype=dtype)
    labels = mx.nd.zeros(case.batch_size, dtype=dtype)
    criterion = gluon.loss.SoftmaxCrossEntropyLoss()
    trainer = gluon.Trainer(network.collect_params(), "adam", {"multi_precision": True})
    backward: Callable[[mx.nd.NDArray], None] = autograd.backward
    if case.stage is not None:
        precision = {"float32": "no", "bfloat16": "bf16"}[case.dtype]
        accelerator = Accelerator(mixed_precision=precision, zero_stage=case.stage, cpu=True)
        network, trainer = accelerator.prepare(network, trainer)
        backward = accelerator.backward
    for _ in range(STEPS):
        if case.is_training:
            with autograd.record():
                loss = criterion(network(images), labels)
            backward(loss)
            trainer.step(case.batch_size)
        else:
            network(images)
        mx.nd.waitall()
    return max(mx.distributed.all_gather_object(status_bytes("VmHWM") - before))


def measured(case: Case) -> int:
    launcher = [*MXWEAVE, "launch", "-n", str(case.ranks)] if case.ranks > 1 else [sys.executable]
    command = [*launcher, __file__, "--case", json.dumps(astuple(case))]
    return int(subprocess.check_output(command, text=True).split()[-1])


def estimated(case: Case) -> int:
    options = {"batch-size": case.batch_size, "dtypes": case.dtype, "ranks": case.ranks}
    words = [f"--{name}={value}" for name, value in options.items()]
    output = subprocess.check_output([*MXWEAVE, "estimate-memory", case.model, "--json", *words])
    found = json.loads(output)["dtypes"][case.dtype]
    parts = found["training"][str(case.stage or 0)] if case.is_training else found["inference"]
    return parts["peak"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="other networks, sizes and ZeRO too")
    parser.add_argument("--case", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.case:
        peak = peak_in_this_process(Case(*json.loads(arguments.case)))
        if mx.distributed.rank() == 0:
            print(peak)
        return 0
    print(f"{'Peak memory of a rank, in MiB':60}{'measured':>10}{'estimated':>11}{'error':>8}")
    errors = []
    for case in [MAIN_CASE, *(OTHER_CASES if arguments.all else ())]:
        actual, estimate = measured(case) / 2**20, estimated(case) / 2**20
        errors.append(estimate / actual - 1)
        print(f"{case!s:60}{actual:10.0f}{estimate:11.0f}{errors[-1]:+8.1%}", flush=True)
    return int(max(map(abs, errors)) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
