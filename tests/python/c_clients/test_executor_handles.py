"""Python's executors and cached operators as the C API sees them, and who keeps whom alive."""

import ctypes
import gc
import weakref

import pytest

import mxnet as mx
from mxnet import nd, sym
from mxnet.base import _LIB, c_handle_array, check_call

product = sym.elemwise_mul(sym.var("a"), sym.var("b"), name="product")


def bound_product():
    return product.bind(mx.cpu(), [nd.array([1, 2]), nd.array([3, 4])], {"a": nd.zeros(2)})


def values(array):
    return array.asnumpy().tolist()


def test_a_pass_may_begin_in_c_and_end_in_python():
    executor = bound_product()
    check_call(_LIB.MXExecutorForward(executor.handle, 1))
    assert values(executor.outputs[0]) == [3, 8]
    executor.backward(nd.array([1, 10]))
    assert values(executor.grad_dict["a"]) == [3, 40]


@pytest.mark.parametrize("library", [_LIB, ctypes.CDLL(_LIB._name)], ids=["locked", "unlocked"])
def test_the_monitor_is_one_for_both_languages(library):
    executor, seen = bound_product(), []
    executor.set_monitor_callback(lambda name, array: seen.append((name, values(array))))
    check_call(library.MXExecutorForward(executor.handle, 0))
    check_call(library.MXExecutorSetMonitorCallback(executor.handle, None, None))
    executor.forward()
    assert seen == [(b"product_output", [3, 8])]


def test_an_executor_that_its_own_monitor_holds_is_collected():
    executor = bound_product()
    executor.set_monitor_callback(lambda name, array, owner=executor: None)
    executor.forward(is_train=True)
    alive = weakref.ref(executor)
    del executor
    gc.collect()
    assert alive() is None


def test_a_monitor_s_exception_keeps_its_type_and_leaves_the_mode():
    executor = bound_product()
    executor.set_monitor_callback(lambda name, array: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        executor.forward(is_train=True)
    assert not mx.autograd.is_recording()
    with pytest.raises(mx.MXNetError, match="needs a forward pass"):
        executor.backward()


def test_a_cached_op_s_handle_outlives_the_object_and_its_hooks():
    cached = nd.CachedOp(product)
    handle = cached.handle
    cached._register_op_hook(lambda *seen: None)
    del cached
    x, out = nd.array([2, 3]), nd.zeros(2)
    outputs = ctypes.cast(c_handle_array([out]), ctypes.POINTER(ctypes.c_void_p))
    count = ctypes.byref(ctypes.c_int(1))
    check_call(
        _LIB.MXInvokeCachedOp(handle, 2, c_handle_array([x, x]), count, ctypes.byref(outputs))
    )
    assert values(out) == [4, 9]


def test_arrays_that_are_kept_or_pooled_are_the_same_objects():
    pool = {}
    net = sym.FullyConnected(sym.var("x"), num_hidden=2, name="fc")
    first = net.simple_bind(mx.cpu(), shared_buffer=pool, x=(4, 3))
    assert pool["x"] is first.arg_dict["x"]
    assert pool["grad of x"] is first.grad_dict["x"]
    smaller = first.reshape(x=(1, 3))
    assert smaller.arg_dict["fc_weight"] is first.arg_dict["fc_weight"]
    assert smaller.grad_dict["fc_bias"] is first.grad_dict["fc_bias"]
    assert net.bind(mx.cpu(), first.arg_arrays).reshape(x=(1, 3)).grad_arrays is None


def test_a_binding_that_fails_leaves_the_pool_as_it_was():
    pool = {"b": nd.zeros(2, mx.cpu(1))}
    with pytest.raises(mx.MXNetError, match=r"b is on cpu\(1\)"):
        product.simple_bind(mx.cpu(), shared_buffer=pool, a=(2,))
    assert list(pool) == ["b"]
