"""Inference in ONNX Runtime, of the network that was exported from PyTorch."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import onnxruntime

from frameworks import Job, fastest
from workloads import Workload

VERSION = f"ONNX Runtime {onnxruntime.__version__}"


def _job(path: Path, workload: Workload) -> Job:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: workload.inputs()}
    return Job(lambda: session.run(None, feed))


def _int8_jobs(path: Path, workload: Workload) -> Iterator[Job]:
    """One for each of its formats, with the types that it advises for x86."""
    import onnx
    from onnxruntime import quantization

    name = onnx.load(path).graph.input[0].name
    for form in quantization.QuantFormat:
        batches = iter([{name: workload.inputs()}])
        with tempfile.TemporaryDirectory() as folder:
            quantized = Path(folder, "int8.onnx")
            quantization.quantize_static(
                path,
                quantized,
                SimpleNamespace(get_next=lambda batches=batches: next(batches, None)),
                quant_format=form,
                per_channel=True,
                reduce_range="vnni" not in Path("/proc/cpuinfo").read_text(),  # Or sums saturate.
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
            )
            yield _job(quantized, workload)


def prepare(workload: Workload, mode: str) -> Job:
    path = Path(os.environ["BENCHMARK_ONNX_MODEL"])
    return fastest(_int8_jobs(path, workload), 8) if workload.is_int8 else _job(path, workload)
