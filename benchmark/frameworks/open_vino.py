"""Inference in OpenVINO, of the network that was exported from PyTorch."""

from __future__ import annotations

import os

import openvino

from frameworks import Job
from workloads import Workload

VERSION = f"OpenVINO {openvino.__version__.split('-')[0]}"


def prepare(workload: Workload, mode: str) -> Job:
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # Left alone, it takes bfloat16 where the CPU has it.
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": int(os.environ["OMP_NUM_THREADS"]),
        "ENABLE_HYPER_THREADING": True,  # Or it may start fewer threads than the others have.
    }
    core = openvino.Core()
    model = core.read_model(os.environ["BENCHMARK_ONNX_MODEL"])
    if workload.is_int8:
        import nncf

        model = nncf.quantize(model, nncf.Dataset([workload.inputs()]), subset_size=1)
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    request.get_input_tensor().data[:] = workload.inputs()
    return Job(lambda: request.infer(share_outputs=True).to_tuple())
