"""The hand-written functions of `mx.nd` and `mx.sym` that the operator table does not reach."""

import gc
import time
import weakref

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd, sym
from side_by_side import assert_agrees


def test_functions_and_methods_agree_with_the_reference(reference):
    source = """
        x, edges = uniform(5, 4), nd.array([-1, 0, 0.25, 1])
        arrays = [x.diag(), x.diag(1, axis1=1, axis2=0)]
        for options in [{}, {"bins": 3, "range": (-0.5, 0.5)}, {"bins": edges}]:
            arrays += nd.histogram(x, **options)
        arrays.append(nd.onehot_encode(nd.array([2, 0]), nd.ones((2, 3))))
        arrays.append(nd._internal._set_value(3, out=nd.ones((2, 2), dtype="int32")))
        flag = nd.all_finite(x)
        for checked in (x, x / 0, x):
            nd.multi_all_finite(x, checked, num_arrays=2, init_output=False, out=flag)
            arrays.append(flag.copy())
        a, b = mx.sym.var("a"), mx.sym.var("b")
        graph = mx.sym.Group([a.diag(-1), mx.sym.histogram(a, 4, (0, 1)), mx.sym.histogram(a, b)])
        arrays += graph.get_backend_symbol("MKLDNN").eval(a=x, b=edges)
        result = [array.asnumpy() for array in arrays], graph.list_outputs()
        """
    assert_agrees(reference, source)


def test_a_histogram_needs_usable_bins():
    with pytest.raises(ValueError, match="bins is a list"):
        nd.histogram(nd.ones(3), [0, 1])
    with pytest.raises(ValueError, match="needs a range"):
        sym.histogram(sym.var("a"))


def test_functions_are_also_in_the_modules_of_mxnet():
    from mxnet.ndarray.ndarray import concatenate, maximum, zeros
    from mxnet.ndarray.utils import array
    from mxnet.symbol.symbol import pow

    assert [concatenate, maximum, zeros, array] == [nd.concatenate, nd.maximum, nd.zeros, nd.array]
    assert pow is sym.power


def test_optimize_for_checks_its_arguments():
    graph = sym.var("a") + sym.var("b")
    assert graph.optimize_for("MKLDNN", {"a": nd.ones(2)}).tojson() == graph.tojson()
    with pytest.raises(mx.MXNetError, match="expected"):
        graph.optimize_for("MKLDNN", {"a": nd.ones(2)}, shape_dict={"b": (3,)})
    with pytest.raises(mx.MXNetError, match="no backend 'TensorRT'"):
        graph.optimize_for("TensorRT")


@pytest.mark.parametrize("shape", [(2, 3), (), (0, 2)])
def test_from_numpy_shares_the_memory(shape):
    values = np.zeros(shape, np.int64)
    array = nd.from_numpy(values)
    array += 2
    array.wait_to_read()
    assert not values.flags.writeable
    np.testing.assert_array_equal(values, np.full(shape, 2), strict=True)
    np.testing.assert_array_equal(array.asnumpy(), values, strict=True)


def test_from_numpy_keeps_the_memory_for_as_long_as_it_is_used():
    values = np.ones(1_000_000)
    watcher = weakref.ref(values)
    view = nd.from_numpy(values)[10:]
    del values
    gc.collect()
    assert watcher() is not None
    total = view.sum()
    del view
    assert total.asscalar() == 999_990
    deadline = time.monotonic() + 10
    while watcher() is not None and time.monotonic() < deadline:
        time.sleep(0.001)
    assert watcher() is None


@pytest.mark.parametrize(
    "values, zero_copy",
    [
        (np.zeros((2, 3)).T, False),
        (np.frombuffer(bytes(16)), True),
        (np.zeros(2, ">f8"), True),
        (np.zeros(17, np.uint8)[1:].view(np.float64), True),
    ],
)
def test_from_numpy_copies_what_it_must_not_share(values, zero_copy):
    array = nd.from_numpy(values, zero_copy)
    array += 1
    np.testing.assert_array_equal(array.asnumpy(), np.ones(values.shape), strict=True)
    assert not values.any()


def test_from_numpy_refuses_to_share_strided_memory():
    with pytest.raises(ValueError, match="C-contiguous"):
        nd.from_numpy(np.zeros((2, 3)).T)


def test_from_numpy_can_make_a_subclass():
    class Tagged(nd.NDArray):
        __slots__ = ()

    assert type(nd.from_numpy(np.zeros(2), array_cls=Tagged)) is Tagged
