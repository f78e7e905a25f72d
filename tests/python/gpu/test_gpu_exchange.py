"""DLPack and `__array__`, for arrays on a GPU."""

import ctypes

import numpy as np
import pytest

from gpu.devices import GPU
from mxnet import nd


class Foreign:
    """Stands for another library, which has a flat view of an array's memory."""

    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream, max_version):
        self.streams.append(stream)
        capsule = self.array.__dlpack__(stream=stream)
        function = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = function(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        # Dropping the last axis, of size 1, makes it a tensor that we did not describe.
        ctypes.c_int32.from_address(tensor + 16).value -= 1
        return capsule


def test_another_librarys_tensor_shares_the_gpus_memory():
    array = nd.arange(4, ctx=GPU).reshape(4, 1) * 2
    producer = Foreign(array)
    shared, copy = nd.from_dlpack(producer), nd.from_dlpack(producer, copy=True)
    assert array.__dlpack_device__() == (2, GPU.device_id) and min(producer.streams) > 2
    assert (shared.context, shared.shape) == (GPU, (4,))
    shared += 1
    array *= 10
    assert shared.asnumpy().tolist() == [10, 30, 50, 70]
    assert copy.asnumpy().tolist() == [0, 2, 4, 6]


def test_the_host_gets_a_copy():
    array = nd.arange(3, ctx=GPU)
    assert np.asarray(array).tolist() == np.from_dlpack(array, device="cpu").tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="needs a copy"):
        np.asarray(array, copy=False)
    with pytest.raises(BufferError, match="copy=False"):
        np.from_dlpack(array, device="cpu", copy=False)
    with pytest.raises(ValueError, match="stream is 0"):
        array.__dlpack__(stream=0)
