"""Both predict APIs, on a model that lives on a GPU."""

from ctypes import POINTER, byref, c_uint, c_void_p

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx
from gpu.devices import GPU
from mxnet.base import _LIB, c_array, c_handle_array, c_str_array, check_call

DEVICE = GPU.device_typeid, GPU.device_id
WEIGHT = np.arange(6, dtype="float32").reshape(2, 3)
DATA = np.arange(12, dtype="float32").reshape(4, 3)


@pytest.fixture
def contents(tmp_path):
    dense = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, no_bias=True, name="fc")
    mx.nd.save(tmp_path / "params", {"arg:fc_weight": mx.nd.array(WEIGHT)})
    params = (tmp_path / "params").read_bytes()
    return mx.sym.LinearRegressionOutput(dense).tojson().encode(), params, len(params)


def test_a_predictor_takes_and_gives_the_hosts_memory(contents):
    handle, output = c_void_p(), np.empty((4, 2), "float32")
    shapes = 1, c_str_array(["data"]), c_array(c_uint, [0, 2]), c_array(c_uint, DATA.shape)
    check_call(_LIB.MXPredCreate(*contents, *DEVICE, *shapes, byref(handle)))
    check_call(_LIB.MXPredSetInput(handle, b"data", DATA.ctypes, DATA.size))
    check_call(_LIB.MXPredForward(handle))
    check_call(_LIB.MXPredGetOutput(handle, 0, output.ctypes, output.size))
    check_call(_LIB.MXPredFree(handle))
    assert_allclose(output, DATA @ WEIGHT.T)


def test_a_model_fetches_an_input_from_the_host(contents):
    model, count, outputs = c_void_p(), c_uint(), POINTER(c_void_p)()
    check_call(_LIB.MxweaveModelCreate(*contents, *DEVICE, 0, None, byref(model)))
    inputs = [mx.nd.array(DATA)]
    handles = c_handle_array(inputs)
    check_call(_LIB.MxweaveModelPredict(model, 1, None, handles, byref(count), byref(outputs)))
    output = mx.nd.NDArray(c_void_p(outputs[0]))
    check_call(_LIB.MxweaveModelFree(model))
    assert (count.value, output.context) == (1, GPU)
    assert_allclose(output.asnumpy(), DATA @ WEIGHT.T)
