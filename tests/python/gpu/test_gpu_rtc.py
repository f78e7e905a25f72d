"""mx.rtc: kernels that users write."""

import numpy as np
import pytest

import mxnet as mx
from gpu.devices import GPU
from gpu.user_kernels import SOURCE

AXPY = "const float *x, float *y, float alpha, int count"
ONE = (1, 1, 1)


@pytest.fixture(scope="module")
def module():
    return mx.rtc.CudaModule(SOURCE, "-DFACTOR=2", ["reverse<double>", "reverse<int>"])


def test_a_launch_takes_its_turn_among_operators(module):
    axpy = module.get_kernel("axpy", AXPY)
    x, y = mx.nd.array(np.arange(100), GPU), mx.nd.ones(100, GPU) * 5
    for _ in range(3):
        axpy.launch([x, y, 0.5, 90], GPU, (4, 1, 1), (32, 1, 1))
        x[:] = np.arange(100) * 2  # An upload, which must wait for the kernel that reads x.
    expected = 5 + 2.5 * np.arange(100) * (np.arange(100) < 90)
    np.testing.assert_array_equal(y.asnumpy(), expected)


@pytest.mark.parametrize(("name", "dtype"), [("double", "float64"), ("int", "int32")])
def test_templates_options_and_shared_memory(module, name, dtype):
    values = mx.nd.array(np.arange(64), GPU, dtype)
    kernel = module.get_kernel(f"reverse<{name}>", f"{name}* __restrict__")
    kernel.launch([values], GPU, ONE, (64, 1, 1), shared_mem=512)
    np.testing.assert_array_equal(values.asnumpy(), 2 * np.arange(64)[::-1])


@pytest.mark.two_gpus
def test_a_module_serves_every_gpu(module):
    x = mx.nd.ones(4, mx.gpu(1)).reshape(2, 2)
    module.get_kernel("axpy", AXPY).launch([x[0], x[1], 3, 2], mx.gpu(1), ONE, (2, 1, 1))
    assert x.asnumpy().tolist() == [[1, 1], [4, 4]]


def test_an_error_in_the_source_quotes_the_compiler():
    with pytest.raises(mx.MXNetError, match=r'source.cu\(1\): error: identifier "oops"'):
        mx.rtc.CudaModule('extern "C" __global__ void f() { oops; }')


@pytest.mark.parametrize(
    ("signature", "error", "message"),
    [("float **x", ValueError, "cannot read"), ("short *x", TypeError, "the type short")],
)
def test_a_signature_that_cannot_be_read(module, signature, error, message):
    with pytest.raises(error, match=message):
        module.get_kernel("axpy", signature)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda call: call["args"].pop(), ValueError, "got 3 arguments; expected 4"),
        (lambda call: call["args"].reverse(), TypeError, "argument 0 is int; expected an NDArray"),
        (lambda call: call.update(ctx=mx.cpu()), mx.MXNetError, r"cannot run on cpu\(0\)"),
        (lambda call: call.update(grid_dims=(1, 1)), ValueError, "grid_dims"),
        (lambda call: call.update(block_dims=(0, 1, 1)), ValueError, "block_dims"),
        (lambda call: call["args"].__setitem__(0, mx.nd.ones(4)), mx.MXNetError, "is on cpu"),
        (
            lambda call: call["args"].__setitem__(0, mx.nd.ones(4, GPU, "float64")),
            TypeError,
            "is an NDArray of float64; expected an NDArray of float32",
        ),
    ],
)
def test_a_call_that_is_refused_at_once(module, change, error, message):
    x = mx.nd.ones(4, GPU)
    call = {"args": [x, x.copy(), 1.0, 4], "ctx": GPU, "grid_dims": ONE, "block_dims": ONE}
    change(call)
    with pytest.raises(error, match=message):
        module.get_kernel("axpy", AXPY).launch(**call)


@pytest.mark.parametrize(
    ("name", "signature", "threads", "message"),
    [
        ("axpy", "const float *, float *, float", 4, "has 3 parameters, but the kernel has 4"),
        ("axpy", "const float *, float *, double, int", 4, "8 bytes in the signature, but 4"),
        ("reverse<float>", AXPY, 4, "exports"),
        ("axpy", AXPY, 2048, "axpy: CUDA failed in launching"),
    ],
)
def test_a_launch_that_fails_leaves_its_arrays_whole(module, name, signature, threads, message):
    x, y = mx.nd.ones(4, GPU), mx.nd.ones(4, GPU)
    arguments = [x, y, 1, 4][: signature.count(",") + 1]
    module.get_kernel(name, signature).launch(arguments, GPU, ONE, (threads, 1, 1))
    with pytest.raises(mx.MXNetError, match=message):
        y.asnumpy()
    assert (x + y).asnumpy().tolist() == [2] * 4


def test_a_header_on_the_disk_is_read_every_time(tmp_path):
    header = tmp_path / "factor.h"
    header.write_text("#define FACTOR 2\n")
    source = f'#include "{header}"\n{SOURCE}'
    mx.rtc.CudaModule(source)
    header.write_text("#error edited since\n")
    with pytest.raises(mx.MXNetError, match="edited since"):
        mx.rtc.CudaModule(source)
