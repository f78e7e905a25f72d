"""Custom operators from C and from Python, in one process."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_int, c_void_p

import pytest

import mxnet as mx
from mxnet import autograd, nd
from mxnet.base import _LIB, c_array, c_handle_array, c_str_array, check_call

Ints, Pointers = POINTER(c_int), POINTER(c_void_p)


class CallbackList(ctypes.Structure):
    _fields_ = (("count", c_int), ("callbacks", Pointers), ("contexts", Pointers))


def callback(*types):
    def wrap(function):
        def succeed(*args):
            function(*args)
            return 1

        return ctypes.CFUNCTYPE(c_int, *types)(succeed)

    return wrap


def callback_list(*functions):
    addresses = [ctypes.cast(function, c_void_p) for function in functions]
    return CallbackList(len(functions), c_array(c_void_p, addresses), (c_void_p * len(functions))())


def lister(*names):
    strings = c_array(c_char_p, [*names, None])
    return callback(Pointers, c_void_p)(
        lambda out, _: out.__setitem__(0, ctypes.addressof(strings))
    )


@callback(c_int, Pointers, Ints, Ints, c_int, c_void_p)
def triple(size, handles, tags, _reqs, _is_train, _):
    arrays = {tags[i]: nd.NDArray(c_void_p(handles[i])) for i in range(size) if tags[i] in (2, 3)}
    rest = [c_void_p(handles[i]) for i in range(size) if tags[i] < 2]
    if arrays:
        arrays[2][:] = 3 * arrays[3]
        for handle in rest:
            check_call(_LIB.MXNDArrayFree(handle))
    else:
        nd.NDArray(rest[1])[:] = 3 * nd.NDArray(rest[0])


@callback(c_int, Ints, Pointers, c_void_p)
def same_shape(_count, ranks, shapes, _):
    ranks[1], shapes[1] = ranks[0], shapes[0]


@callback(c_void_p, c_void_p, c_void_p, Ints, Pointers, c_void_p)
def needs_only_the_gradient(out_grad, _in_data, _out_data, count, ids, _):
    count[0], ids[0] = 1, out_grad


@callback(c_char_p, c_int, c_void_p, c_void_p, c_void_p, POINTER(CallbackList), c_void_p)
def create_operator(*args):
    args[5][0] = OPERATOR


@callback(c_char_p, c_int, c_void_p, c_void_p, POINTER(CallbackList))
def create_property(*args):
    args[4][0] = PROPERTY


LISTERS = lister(b"data"), lister(b"output"), lister()
OPERATOR = callback_list(None, triple, triple)
PROPERTY = callback_list(None, *LISTERS, same_shape, needs_only_the_gradient, create_operator)


class Square(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        out_data[0][:] = in_data[0] ** 2

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        in_grad[0][:] = 2 * in_data[0] * out_grad[0]


@mx.operator.register("square_in_python")
class SquareProp(mx.operator.CustomOpProp):
    def create_operator(self, ctx, in_shapes, in_dtypes):
        return Square()


@pytest.mark.parametrize("is_a_graph", [False, True])
def test_both_kinds_work_in_one_computation(is_a_graph):
    def net(front, x):
        return front.Custom(front.Custom(x, op_type="triple_in_c"), op_type="square_in_python")

    check_call(_LIB.MXCustomOpRegister(b"triple_in_c", create_property))
    x = nd.array([1, 2], dtype="float64")
    x.attach_grad()
    with autograd.record():
        y = nd.CachedOp(net(mx.sym, mx.sym.var("x")))(x) if is_a_graph else net(nd, x)
    y.backward()
    assert (y.dtype, y.asnumpy().tolist()) == (x.dtype, [9, 36])
    assert x.grad.asnumpy().tolist() == [18, 36]


def test_the_latest_registration_counts():
    for _ in range(2):
        mx.operator.register("contested")(SquareProp)
        assert nd.Custom(nd.array([5]), op_type="contested").asscalar() == 25
        check_call(_LIB.MXCustomOpRegister(b"contested", create_property))
        assert nd.Custom(nd.array([5]), op_type="contested").asscalar() == 15


def test_a_caller_without_the_interpreters_lock_reaches_pythons_operators():
    library = ctypes.CDLL(mx.libinfo.find_lib_path()[0])  # Unlike _LIB, it lets go of the lock.
    x = nd.array([3])
    x.attach_grad()
    op, outputs = c_void_p(), Pointers()
    check_call(library.NNGetOpHandle(b"Custom", byref(op)))
    params = 1, c_str_array(["op_type"]), c_str_array(["square_in_python"])
    with autograd.record():
        results = byref(c_int()), byref(outputs)
        check_call(library.MXImperativeInvoke(op, 1, c_handle_array([x]), *results, *params))
    check_call(library.MXAutogradBackward(1, outputs, None, 1))
    check_call(library.MXNDArrayFree(c_void_p(outputs[0])))
    assert x.grad.asscalar() == 6
