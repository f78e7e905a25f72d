"""The hardware, in the words that go with a result."""

import platform
import re
import subprocess
import sys
from pathlib import Path

from workloads import WORKLOADS


def processor() -> str:
    details = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", details, re.MULTILINE)
    vectors = {"avx512f": " with AVX-512", "avx2": " with AVX2"}
    widest = next((name for flag, name in vectors.items() if flag in details.split()), "")
    return (model[1] if model else platform.machine()) + widest


def hardware(names: list[str], threads: int) -> str:
    on_gpu = [WORKLOADS[name].is_on_gpu for name in names]
    if not any(on_gpu):
        return f"Float32 unless a row says int8, {threads} threads of {processor()}"
    if not all(on_gpu):
        sys.exit("error: workloads for a GPU and for the CPU need a run each")
    # In a process of its own, so that this one holds nothing of the GPU.
    report = subprocess.check_output([sys.executable, "-m", "mxnet", "diagnose"], text=True)
    facts = dict(re.findall(r"^  (.+?): +(.*)", report, re.MULTILINE))
    if "Problem" in facts:
        sys.exit(f"error: {facts['Problem']}")
    return f"{facts['gpu(0)']}, without TF32"
