"""Inference in ONNX Runtime, of the network that was exported from PyTorch."""

from __future__ import annotations

import os

import onnxruntime

from frameworks import Job
from workloads import Workload

VERSION = f"ONNX Runtime {onnxruntime.__version__}"


def prepare(workload: Workload, mode: str) -> Job:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(
        os.environ["BENCHMARK_ONNX_MODEL"], options, providers=["CPUExecutionProvider"]
    )
    feed = {session.get_inputs()[0].name: workload.inputs()}
    return Job(lambda: session.run(None, feed))
