"""Finding a GPU, saying what is missing, and the cache of compiled kernels."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mxnet as mx
from child import output_of
from gpu.devices import GPU

ASK_FOR_A_GPU = """
    try:
        mx.nd.ones(2, mx.gpu(0)).asnumpy()
    except mx.MXNetError as error:
        print(error)
"""
SQUARE = "print((mx.nd.array([3], mx.gpu(0)) ** 2).asscalar())"


def diagnose(*arguments, **environment):
    process = subprocess.run(
        [sys.executable, "-m", "mxnet", "diagnose", *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    return process.returncode, dict(re.findall(r"^  (.+?): +(.*)", process.stdout, re.MULTILINE))


@pytest.mark.real_plugin
def test_the_plugin_loads_nvidias_libraries_on_first_use():
    script = """
        def loaded():
            maps = open("/proc/self/maps").read()
            names = "cudart nvrtc cublasLt cudnn cusparse cusolver".split()
            return [name in maps for name in names]
        mx.nd.ones(2).asnumpy()
        before = loaded()
        mx.context.num_gpus()
        print(any(before), all(loaded()))
    """
    assert output_of(script) == "False True"
    assert mx.runtime.Features().is_enabled("CUDA")


@pytest.mark.real_plugin
@pytest.mark.skipif(not mx.runtime.Features().is_enabled("NCCL"), reason="there is no NCCL")
def test_only_its_own_plugin_loads_nccl():
    script = """
        import ctypes, pathlib
        def loaded():
            return [line.split()[-1] for line in open("/proc/self/maps") if ".so" in line]
        mx.context.num_gpus()
        before = any("libnccl" in path for path in loaded())
        cuda = next(path for path in loaded() if path.endswith("libmxnet_cuda.so"))
        ctypes.CDLL(str(pathlib.Path(cuda).with_name("libmxnet_nccl.so"))).MxweavePlugin()
        print(before, any("libnccl" in path for path in loaded()))
    """
    assert output_of(script) == "False True"


@pytest.mark.real_plugin
def test_diagnose_gives_the_libraries_versions():
    status, facts = diagnose()
    assert status == 0
    assert facts["CUDA runtime"].startswith("13.")
    assert facts["cuDNN"].startswith("9.")
    assert {"Driver", "NVRTC", "cuBLAS", "cuSPARSE", "cuSOLVER"} <= set(facts)


@pytest.mark.real_plugin
def test_a_machine_without_a_driver_is_told_so():
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        assert "gpu(0) is not available: no NVIDIA driver is installed" in output_of(ASK_FOR_A_GPU)
    else:
        hidden = output_of(ASK_FOR_A_GPU, CUDA_VISIBLE_DEVICES="")
        assert "finds no GPU (CUDA_VISIBLE_DEVICES is '')" in hidden


@pytest.mark.real_plugin
def test_a_plugin_that_cannot_load_is_named(tmp_path):
    (tmp_path / "libmxnet_cuda.so").write_text("not a library")
    message = output_of(ASK_FOR_A_GPU, MXWEAVE_PLUGIN_PATH=str(tmp_path))
    assert "gpu(0) is not available: cannot load the library for computing on a GPU" in message


@pytest.mark.simulated_gpu
@pytest.mark.parametrize(
    ("machine", "message"),
    [
        ({"SIMULATED_DRIVER": "0"}, "no NVIDIA driver is installed"),
        ({"SIMULATED_DRIVER": "12040"}, "runs CUDA up to 12.4, and this build needs 13.0. Install"),
        ({"SIMULATED_GPUS": "0"}, "the NVIDIA driver finds no GPU"),
    ],
)
def test_what_is_missing_is_said(machine, message):
    assert message in output_of(ASK_FOR_A_GPU, **machine)
    status, facts = diagnose("--try-gpus", **machine)
    assert status == 1
    assert message in facts["Problem"]


@pytest.mark.simulated_gpu
def test_a_gpu_that_is_too_old():
    assert "capability 7.0; CUDA 13 needs 7.5" in output_of(ASK_FOR_A_GPU, SIMULATED_ARCH="70")
    assert "too old for CUDA 13" in diagnose(SIMULATED_ARCH="70")[1]["gpu(0)"]


@pytest.mark.simulated_gpu
@pytest.mark.parametrize("capability", ["75", "120", "130"])
def test_the_oldest_and_the_newest_gpus_and_later_ones(capability):
    script = "print((mx.nd.array([3], mx.gpu(0), 'float16') ** 2).astype('float32').asscalar())"
    assert output_of(script, SIMULATED_ARCH=capability) == "9.0"


def test_a_gpu_beyond_the_last():
    count = mx.context.num_gpus()
    with pytest.raises(mx.MXNetError, match=rf"gpu\({count}\) is not available: there .* only"):
        mx.nd.ones(2, mx.gpu(count))


def test_diagnose_tries_the_gpus():
    status, facts = diagnose("--try-gpus")
    assert status == 0
    assert facts["gpu(0)"].startswith("works")
    assert mx.util.get_cuda_compute_capability(GPU) >= 75


def test_compiled_kernels_are_kept_on_disk(tmp_path):
    def files_after_a_run(**environment):
        assert output_of(SQUARE, MXNET_CUDA_KERNEL_CACHE=str(tmp_path), **environment) == "9.0"
        return {path: path.stat().st_ino for path in tmp_path.iterdir()}

    assert not files_after_a_run(MXNET_CUDA_KERNEL_CACHE_MB="0")
    first = files_after_a_run()
    (kernel,) = first
    assert files_after_a_run() == first  # Writing it again would make a new file.

    whole = kernel.read_bytes()
    for damaged in (b"", whole[:-9], whole[:-9] + b"\xff" + whole[-8:]):
        kernel.write_bytes(damaged)
        files_after_a_run()
        assert kernel.read_bytes() == whole


def test_the_cache_drops_its_oldest_files_and_no_others(tmp_path):
    for name in ("old.kernel", "notes.txt"):
        (tmp_path / name).write_bytes(bytes(1 << 20))
        os.utime(tmp_path / name, (0, 0))
    output_of(SQUARE, MXNET_CUDA_KERNEL_CACHE=str(tmp_path), MXNET_CUDA_KERNEL_CACHE_MB="1")
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".kernel", ".txt"]
    assert not (tmp_path / "old.kernel").exists()


def test_a_cache_that_cannot_be_written_is_no_obstacle(tmp_path):
    (tmp_path / "file").touch()
    assert output_of(SQUARE, MXNET_CUDA_KERNEL_CACHE=str(tmp_path / "file" / "cache")) == "9.0"


def test_nvrtc_finds_its_builtins_without_a_search_path(tmp_path):
    """Some builds of NVRTC do not look in their own folder. This makes one such."""
    mx.context.num_gpus()
    maps = Path("/proc/self/maps").read_text()
    nvrtc = Path(re.search(r"/.*/libnvrtc\.so.*", maps)[0])
    copy = tmp_path / nvrtc.name
    copy.write_bytes(nvrtc.read_bytes().replace(b"$ORIGIN\0", b"/absent\0"))
    for builtins in nvrtc.parent.glob("libnvrtc-builtins.so*"):
        (tmp_path / builtins.name).symlink_to(builtins)
    script = f"import ctypes; ctypes.CDLL({str(copy)!r}); {SQUARE}"
    assert output_of(script, MXNET_CUDA_KERNEL_CACHE=str(tmp_path)) == "9.0"
    copy.unlink()


@pytest.mark.simulated_gpu
@pytest.mark.parametrize(
    ("before", "pinned_id"), [("mx.nd.array([1], mx.gpu(1))", 0), ("", 1)], ids=["in use", "named"]
)
def test_pinning_starts_no_gpu_that_the_program_leaves_alone(before, pinned_id):
    script = f"""
        import ctypes, os, threading
        {before}
        thread = threading.Thread(target=mx.nd.ones, args=(5000, mx.cpu_pinned({pinned_id})))
        thread.start()
        thread.join()
        mx.nd.waitall()
        count = ctypes.CDLL(os.environ["MXWEAVE_PLUGIN_PATH"] + "/libmxnet_cuda.so").SimulatorCount
        print(count(b"pinnings_by_gpu0"), count(b"pinnings_by_gpu1") > 0)
    """
    assert output_of(script) == "0 True"


def test_a_forked_child_can_fill_a_pinned_array_that_had_no_memory_yet():
    script = """
        import os
        array = mx.nd.empty(3, mx.cpu_pinned())
        if os.fork() == 0:
            array[:] = 2
            print(array.asnumpy().sum(), flush=True)
            os._exit(0)
        os.wait()
    """
    assert output_of(script) == "6.0"
