"""`mxweave diagnose`, and what a build without the GPU back end says of GPUs."""

import os
import re
import shutil
from pathlib import Path

import pytest

import mxnet as mx
from builds import HAS_MPI
from child import output_of, run_script

MISSING = "this build has no CUDA plug-in; `./run --cuda build` makes one"
NO_MPI = "training in several processes needs a build with -DMXWEAVE_MPI=ON"
DIAGNOSE = """
    import runpy, sys
    sys.argv = ["mxweave", "diagnose", *{}]
    runpy.run_module("mxnet", run_name="__main__")
"""


def sections(output):
    found = re.findall(r"^(\S.*)\n((?:  .*\n?)+)", output, re.MULTILINE)
    return {title: dict(re.findall(r"  (.+?): +(.*)", rows)) for title, rows in found}


@pytest.fixture
def without_plugin(tmp_path):
    """The environment of a copy of the library that has no plug-in beside it."""
    maps = Path("/proc/self/maps").read_text()
    library = re.search(r"/.*/libmxnet\.so[.\d]*$", maps, re.MULTILINE)[0]
    preloaded = [*os.environ.get("LD_PRELOAD", "").split(), shutil.copy(library, tmp_path)]
    return {"LD_PRELOAD": " ".join(preloaded), "MXWEAVE_PLUGIN_PATH": ""}


def test_it_prints_the_build_the_processor_and_the_settings():
    facts = sections(output_of(DIAGNOSE.format([]), OMP_NUM_THREADS="1", MXNET_MAX_CPU_ISA="avx2"))
    assert facts["Build"]["mxweave"].endswith("with the API of MXNet 1.9.1")
    enabled = {feature.name for feature in mx.runtime.feature_list() if feature.enabled}
    assert set(facts["Build"]["Features"].split()) == enabled
    flags = set(Path("/proc/cpuinfo").read_text().split())
    for feature in ("avx2", "avx512f", "asimd"):
        assert (feature in facts["CPU"]["Features"].split()) == (feature in flags)
    allowed = len(os.sched_getaffinity(0))
    assert facts["CPU"]["Threads"].startswith(f"1, on {allowed} of {os.cpu_count()} processors")
    assert facts["Settings from the environment"]["MXNET_MAX_CPU_ISA"] == "avx2"
    if HAS_MPI:
        launcher = re.fullmatch(r"(.*/mpirun.*), of Open MPI [\d.]+", facts["MPI"]["Launcher"])[1]
        assert Path(launcher).parents[1] in Path(facts["MPI"]["Library"]).parents


@pytest.mark.parametrize(("arguments", "status"), [([], 0), (["--try-gpus"], 1)])
def test_it_says_that_the_plugin_is_missing(arguments, status, without_plugin):
    result = run_script(DIAGNOSE.format(arguments), **without_plugin)
    assert (result.returncode, result.stderr) == (status, "")
    facts = sections(result.stdout)
    assert facts["GPU"]["Problem"] == f"no GPU can be used: {MISSING}"
    assert facts["MPI"]["Problem"] == NO_MPI
    assert "CUDA" not in facts["Build"]["Features"].split()


def test_an_array_on_a_gpu_says_that_the_plugin_is_missing(without_plugin):
    result = run_script("print(mx.context.num_gpus()); mx.nd.ones(2, mx.gpu(0))", **without_plugin)
    assert result.stdout == "0\n"
    assert f"gpu(0) is not available: {MISSING}" in result.stderr


def test_launching_and_joining_say_that_mpi_is_missing(without_plugin):
    script = """
        from mxnet._command import main
        print(main(["launch", "-n", "2", "true"]))
        mx.distributed.rank()
    """
    result = run_script(script, **without_plugin, OMPI_COMM_WORLD_SIZE="2")
    assert result.stdout == "1\n"
    assert result.stderr.startswith(f"mxweave launch: error: {NO_MPI}\n")
    assert result.stderr.endswith(f"MXNetError: {NO_MPI}\n")
