"""The C API through `mx.base._LIB`, on Python's arrays, symbols and stores."""

import copy
import ctypes
import gc
import pickle
import weakref
from ctypes import byref, c_char_p, c_int, c_void_p
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from mxnet import nd
from mxnet.base import _LIB, c_array, c_handle_array, c_str_array, check_call


def made_by(function, *args):
    handle = c_void_p()
    check_call(function(*args, byref(handle)))
    return handle


def invoke(name, *inputs, out=None, **params):
    count = c_int(0 if out is None else 1)
    given = None if out is None else c_handle_array([out])
    outputs = ctypes.cast(given, ctypes.POINTER(c_void_p))
    op = made_by(_LIB.NNGetOpHandle, name.encode())
    keys, values = c_str_array(list(params)), c_str_array([str(x) for x in params.values()])
    results = byref(count), byref(outputs)
    arrays = c_handle_array(inputs)
    check_call(_LIB.MXImperativeInvoke(op, len(inputs), arrays, *results, len(keys), keys, values))
    return c_void_p(outputs[0])


def test_the_library_is_opened_on_first_use_and_only_once():
    source = """
        import mxnet as mx
        assert "_LIB" not in vars(mx.base)
        assert mx.base._LIB.MXNDArrayWaitAll() == 0
        lines = [line.split() for line in open("/proc/self/maps") if "/libmxnet.so" in line]
        print(sum(int(line[2], 16) == 0 for line in lines))
    """
    assert output_of(source).strip() == "1"
    assert isinstance(_LIB, ctypes.CDLL)
    assert not hasattr(mx.base, "_BIL")


def test_the_headers_come_with_the_package():
    folder = Path(mx.libinfo.find_include_path())
    assert "MXKVStoreCreate" in (folder / "mxnet" / "c_api" / "kvstore.h").read_text()


def test_a_failure_has_the_librarys_message():
    with pytest.raises(mx.MXNetError, match=r"^MXGetVersion: out is null$"):
        check_call(_LIB.MXGetVersion(None))


def test_c_reads_and_writes_pythons_arrays():
    array, values = nd.zeros(3), np.array([1, 2, 3], np.float32)
    pointer, size = values.ctypes.data_as(c_void_p), ctypes.c_size_t(3)
    check_call(_LIB.MXNDArraySyncCopyFromCPU(array.handle, pointer, size))
    invoke("square", array, out=array)
    assert array.asnumpy().tolist() == [1, 4, 9]
    check_call(_LIB.MXNDArraySyncCopyToCPU((array + 1).handle, pointer, size))
    assert values.tolist() == [2, 5, 10]


@pytest.mark.parametrize("hold", [lambda x: x.handle, lambda x: c_handle_array([x])])
def test_a_handle_keeps_its_array_alive(hold):
    array = nd.ones(1)
    alive, held = weakref.ref(array), hold(array)
    del array
    assert alive() is not None
    del held
    assert alive() is None


def test_an_array_is_the_handle_that_it_took_over():
    handle = made_by(_LIB.MXNDArrayCreateNone)
    array = nd.NDArray(handle)
    assert array.handle.value == handle.value
    invoke("negative", nd.ones(2), out=array)
    assert array.asnumpy().tolist() == [-1, -1]
    assert pickle.loads(pickle.dumps(array)).shape == (2,)


class Wrapper(nd.NDArray):
    def __init__(self, make_handle):
        super().__init__(make_handle())


@pytest.mark.parametrize("wrap", [lambda make: nd.NDArray(make()), Wrapper])
def test_an_array_frees_the_handle_that_it_took_over(wrap):
    def in_use():
        gc.collect()
        nd.waitall()
        return mx._core.pool_usage()[0]

    before = in_use()
    array = wrap(lambda: invoke("_ones", shape=(1000, 1000)))
    assert array[999, 999].asscalar() == 1
    assert in_use() >= before + 4_000_000
    del array
    assert in_use() <= before


@pytest.mark.parametrize("wrap", [lambda make: nd.NDArray(make()), Wrapper])
def test_the_handle_of_a_python_array_is_shared_and_not_freed_twice(wrap):
    for first in [nd.ones(2), nd.NDArray(invoke("_ones", shape=(2,)))]:
        second = wrap(lambda first=first: c_void_p(first.handle.value))
        second += 1
        del second
        assert first.asnumpy().tolist() == [2, 2]


@pytest.mark.parametrize(
    ("stype", "cls", "other"),
    [
        ("csr", nd.sparse.CSRNDArray, nd.sparse.RowSparseNDArray),
        ("row_sparse", nd.sparse.RowSparseNDArray, nd.sparse.CSRNDArray),
        ("default", nd.NDArray, nd.sparse.CSRNDArray),
    ],
)
def test_an_array_has_the_class_of_its_storage_type(stype, cls, other):
    for given in (cls, nd.NDArray):
        handle = invoke("cast_storage", nd.eye(2), stype=stype)
        with pytest.raises(TypeError, match=stype):
            other(handle)
        array = given(handle)
        assert type(array) is cls
        assert array.asnumpy().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("cls", [nd.NDArray, mx.sym.Symbol, mx.kv.KVStore])
def test_a_null_handle_is_refused(cls):
    with pytest.raises(ValueError, match="null"):
        cls(c_void_p())


@pytest.mark.parametrize("view", ["x", "x[0]", "x[0:1]", "x.reshape(4)"])
@pytest.mark.parametrize("write", ["y[:] = 0", "y += 1", "y -= 1", "y *= 2", "y /= 2", "y %= 1"])
def test_an_array_that_is_not_writable_refuses_assignments(view, write):
    x = nd.NDArray(invoke("_ones", shape=(2, 2)), writable=False)
    y = eval(view)
    with pytest.raises(ValueError, match="writable=False"):
        exec(write, {"y": y})
    assert (y.writable, y.copy().writable, x.sum().asscalar()) == (False, True, 4)


def test_one_tape_serves_both_sides():
    class Triple(mx.autograd.Function):
        def forward(self, x):
            return 3 * x

        def backward(self, grad):
            return 3 * grad

    x = nd.array([1, 2])
    x.attach_grad()
    with mx.autograd.record():
        y = nd.NDArray(invoke("square", Triple()(x))) + 1
    # This runs Python code, and frees Python objects, inside the call.
    check_call(_LIB.MXAutogradBackward(1, c_handle_array([y]), None, 0))
    assert x.grad.asnumpy().tolist() == [18, 36]


def test_c_reads_and_changes_pythons_symbols():
    symbol = mx.sym.relu(mx.sym.var("x"), name="r")
    check_call(_LIB.MXSymbolSetAttr(symbol.handle, b"mood", b"calm"))
    text = c_char_p()
    check_call(_LIB.MXSymbolSaveToJSON(symbol.handle, byref(text)))
    assert mx.sym.load_json(text.value.decode()).attr("mood") == symbol.attr("mood") == "calm"


def test_a_symbol_is_the_handle_that_it_took_over():
    op = made_by(_LIB.NNGetOpHandle, b"negative")
    handle = made_by(_LIB.MXSymbolCreateAtomicSymbol, op, 0, None, None)
    symbol = mx.sym.Symbol(handle)
    check_call(_LIB.MXSymbolCompose(handle, b"n", 1, None, c_handle_array([mx.sym.var("x") + 1])))
    assert symbol.handle.value == handle.value
    assert (2 * symbol).eval(x=nd.ones(1))[0].asscalar() == -4


def test_the_handle_of_a_python_symbol_gives_the_same_graph():
    first = mx.sym.var("x")
    second = mx.sym.Symbol(c_void_p(first.handle.value))
    first._set_attr(mood="calm")
    del first
    assert second.attr("mood") == "calm"
    assert mx.sym.Symbol(mx.sym.var("y").handle).name == "y"


KEY = c_array(c_int, [3])


def test_a_push_from_c_runs_pythons_optimizer():
    store, out = mx.kv.KVStore(made_by(_LIB.MXKVStoreCreate, b"device")), nd.zeros(1)
    store.init(3, out)
    mx.kv.KVStore(store.handle).set_optimizer(mx.optimizer.SGD(learning_rate=0.5))
    check_call(_LIB.MXKVStorePush(store.handle, 1, KEY, c_handle_array([nd.ones(1)]), 0))
    store.pull(3, out)
    assert (store.type, out.asscalar()) == ("device", -0.5)


def test_a_push_from_python_runs_an_updater_from_c():
    @ctypes.CFUNCTYPE(None, c_int, c_void_p, c_void_p, c_void_p)
    def update(key, total, stored, state):
        nd.NDArray(c_void_p(stored))[:] = key * nd.NDArray(c_void_p(total))

    store, out = mx.kv.create(), nd.zeros(1)
    check_call(_LIB.MXKVStoreInit(store.handle, 1, KEY, c_handle_array([out])))
    check_call(_LIB.MXKVStoreSetUpdater(store.handle, update, None))
    store.pushpull(3, [nd.ones(1)] * 2, out)
    assert out.asscalar() == 6
    with pytest.raises(TypeError, match="updater came through the C API"):
        copy.deepcopy(store)


@pytest.mark.parametrize(
    ("raised", "seen", "message"),
    [
        (KeyError("lost"), mx.MXNetError, "KeyError.*lost"),
        (KeyboardInterrupt, KeyboardInterrupt, None),
    ],
)
def test_what_python_raises_inside_a_call_fails_it(raised, seen, message):
    def update(key, total, stored):
        raise raised

    store = mx.kv.create()
    store.init(3, nd.zeros(1))
    store._set_updater(update)
    with pytest.raises(seen, match=message):
        check_call(_LIB.MXKVStorePush(store.handle, 1, KEY, c_handle_array([nd.ones(1)]), 0))


@pytest.mark.parametrize(
    "base", [mx.nd.NDArray, mx.nd.CachedOp, mx.executor.Executor, mx.kv.KVStore]
)
def test_a_subclass_may_have_a_handle_of_its_own(base):
    class Connected(base):
        def __init__(self):
            self.handle = "socket"

    assert Connected().handle == "socket"
