"""Kernels that users write, through the C API."""

import ctypes
from ctypes import byref, c_float, c_int, c_void_p

import numpy as np
import pytest

import mxnet as mx
from gpu.devices import GPU
from gpu.user_kernels import SOURCE
from mxnet.base import _LIB, c_array, c_str_array, check_call

FLOAT32, INT32 = 0, 4


def kernel_of(name, *columns):
    """The columns say which parameters are arrays, which are constant, and their dtypes."""
    module, kernel = c_void_p(), c_void_p()
    options, exports = c_str_array(["-DFACTOR=2"]), c_str_array(["reverse<int>"])
    check_call(_LIB.MXRtcCudaModuleCreate(SOURCE.encode(), 1, options, 1, exports, byref(module)))
    lists = [column and c_array(c_int, column) for column in columns]
    status = _LIB.MXRtcCudaKernelCreate(module, name, len(columns[0]), *lists, byref(kernel))
    check_call(_LIB.MXRtcCudaModuleFree(module))
    check_call(status)
    return kernel


def launch(kernel, args, blocks=1, threads=1, shared=0):
    def address(value):
        return (
            value.handle if isinstance(value, mx.nd.NDArray) else value and ctypes.addressof(value)
        )

    addresses = c_array(c_void_p, [address(value) for value in args])
    check_call(_LIB.MXRtcCudaKernelCall(kernel, 0, addresses, blocks, 1, 1, threads, 1, 1, shared))


@pytest.fixture
def axpy():
    kernel = kernel_of(b"axpy", [1, 1, 0, 0], [1, 0, 0, 0], [FLOAT32] * 3 + [INT32])
    yield kernel
    check_call(_LIB.MXRtcCudaKernelFree(kernel))


def test_a_launch_with_arrays_and_numbers(axpy):
    x, y = mx.nd.array(np.arange(100), GPU), mx.nd.ones(100, GPU) * 5
    launch(axpy, [x, y, c_float(0.5), c_int(90)], blocks=4, threads=32)
    np.testing.assert_array_equal(y.asnumpy(), 5 + 0.5 * np.arange(100) * (np.arange(100) < 90))


def test_a_template_with_shared_memory_outlasts_its_handles():
    kernel = kernel_of(b"reverse<int>", [1], [0], [INT32])
    values = mx.nd.array(np.arange(64), GPU, "int32")
    launch(kernel, [values], threads=64, shared=256)
    check_call(_LIB.MXRtcCudaKernelFree(kernel))
    np.testing.assert_array_equal(values.asnumpy(), 2 * np.arange(64)[::-1])


def test_parameters_that_are_refused():
    with pytest.raises(mx.MXNetError, match="no dtype with the code 99"):
        kernel_of(b"axpy", [1], [0], [99])
    with pytest.raises(mx.MXNetError, match="is_const is null"):
        kernel_of(b"axpy", [1], None, [FLOAT32])


def test_launches_that_are_refused(axpy):
    y = mx.nd.ones(4, GPU)
    for x, sizes, message in [
        (None, {}, r"args\[0\] is null"),
        (y.astype("float64"), {}, r"args\[0\] is an array of float64; expected float32"),
        (mx.nd.ones(4), {}, "argument 0 is on cpu"),
        (y.copy(), {"blocks": 0}, r"the grid is \(0, 1, 1\)"),
        (y.copy(), {"threads": 0}, r"a block is \(0, 1, 1\)"),
    ]:
        with pytest.raises(mx.MXNetError, match=message):
            launch(axpy, [x, y, c_float(1), c_int(4)], **sizes)
    assert y.asnumpy().tolist() == [1] * 4
