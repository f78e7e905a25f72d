"""The class mx.np.ndarray: making, showing, converting and storing one, and its methods."""

import copy
import inspect
import io
import operator
import pickle

import numpy
import pytest

import mxnet as mx
from mxnet import np
from numpy_interface.rows import Row, tests_of

ROWS = [
    Row("a.sum(1), a.mean(axis=0, keepdims=True), a.prod(0), a.max(), a.min(1)", (2, 3)),
    Row("a.std(0, None, None, 1), a.var(), a.cumsum(1)", (3, 2), reference="values graph"),
    Row("a.argmax(1), a.argmin(), a.argsort(), a.round(1)", (2, 3), grad=False),
    Row("(a > 0).all(0), (a > 0).any()", (2, 3), grad=False, reference="values"),
    Row("a.T, a.transpose(), a.transpose(1, 0, 2), a.transpose((0, 2, 1))", (2, 3, 2)),
    Row("a.reshape(3, 2), a.reshape((-1,)), a.reshape(6), a.flatten()", (2, 3)),
    Row("a.squeeze(), a.swapaxes(0, 1), a.repeat(2, 0), a.clip(-1, 1), a.dot(a.T)", (1, 3)),
    Row("a.take(b, 1)", (2, 3), numpy.array([2, 0])),
    Row("a.astype('int32'), a.astype('float64')", (3,), grad=False),
    Row("a.nonzero()", [[0, 1], [2, 0]], grad=False, hybrid=False),
]
test_against_numpy, test_against_reference = tests_of(ROWS)


def observations(mx, numpy):
    """What a program sees of many arrays. It also runs in the reference."""
    np = mx.np
    sources = [2.5, True, [1, 2], [], [[]], range(3), numpy.float64(1), numpy.arange(2)]
    sources += [numpy.zeros((0, 2), "int8"), numpy.arange(2000.0), [np.array(1), np.array(2)]]
    arrays = [np.array(source) for source in sources]
    arrays += [np.array(source, ctx=mx.cpu_pinned()) for source in (1, [1])]
    for dtype in ("float16", "float32", "float64", "uint8", "int32", "int64", "bool"):
        for shape in [(), (0,), (2, 2), (15,), (17,), (40,)]:
            values = numpy.arange(numpy.prod(shape)).reshape(shape) * 1.5
            arrays.append(np.array(np.array(values, dtype=dtype)))
    return [(repr(a), str(a), f"{a}", str(a.dtype), a.shape, a.tolist()) for a in arrays]


def test_arrays_look_as_in_the_reference(reference):
    source = f"{inspect.getsource(observations)}\nwith mx.util.np_shape():\n"
    theirs = reference(source + "    result = observations(mx, np)")
    for found, expected in zip(observations(mx, numpy), theirs, strict=True):
        assert found == expected


def test_print_options_apply():
    with numpy.printoptions():
        np.set_printoptions(precision=2, threshold=6)
        assert repr(np.array(numpy.arange(7) / 7, "float32")) == (
            "array([0.  , 0.14, 0.29, ..., 0.57, 0.71, 0.86])"
        )
    assert repr(np.array([1.5], "bfloat16")) == "array([1.5], dtype=bfloat16)"


def test_array_copies_and_refuses():
    host = numpy.array([1, 2], ">i4")
    a = np.array(host)
    np.array(a)[0] = host[0] = 5
    assert (a.dtype, a.tolist()) == (np.int32, [1, 2])
    with pytest.raises(ValueError, match="as_np_ndarray"):
        np.array(mx.nd.ones(2))
    for source in ("a", [[1], [2, 3]], numpy.ones(2, "complex64")):
        with pytest.raises(TypeError):
            np.array(source)


def test_scalars():
    a, big = np.array([[1, 2], [3, 4.5]]), np.array(2**53 + 1, dtype="int64")
    assert (a.item(3), a.item(-4), a.item(1, 0), a.item((0, 1))) == (4.5, 1, 3, 2)
    assert (float(a[1, 1:]), int(a[1, 1]), f"{a[1, 1]:.2f}") == (4.5, 4, "4.50")
    assert int(big) == operator.index(big) == big.item() == 2**53 + 1
    assert [bool(a[0, 0]), bool(np.array([0])), bool(np.array([]))] == [True, False, False]
    assert [row.tolist() for row in a] == a.tolist()
    assert (3 in a, 5 in a) == (True, False)
    for misuse, value, error in [
        (float, a, TypeError),
        (operator.index, a[0, 0], TypeError),
        (len, big, TypeError),
        (iter, big, TypeError),
        ("{:.2f}".format, a, TypeError),
        (bool, a, ValueError),
        (np.ndarray.item, a, ValueError),
        (hash, a, NotImplementedError),
    ]:
        with pytest.raises(error):
            misuse(value)


def test_copies_keep_the_class():
    a = np.array([3, 1, 2])
    copies = [a.copy(), copy.copy(a), copy.deepcopy(a), a.copyto(mx.cpu(1)), a.astype("float32")]
    copies += [a.as_in_ctx(mx.cpu(1)), a.as_in_context(mx.cpu(1)), a.copyto(np.array([0, 0, 0]))]
    views = [a.detach(), a.reshape_view(-1), a.as_in_ctx(a.ctx), a.astype("float32", copy=False)]
    views.append(mx.nd.from_dlpack(a).as_np_ndarray())
    assert a.sort() is None
    assert {type(each) for each in copies + views} == {np.ndarray}
    assert [each.tolist() for each in copies] == [[3, 1, 2]] * len(copies)
    assert [each.tolist() for each in views] == [[1, 2, 3]] * len(views)
    for options in ({"order": "F"}, {"casting": "safe"}, {"subok": False}):
        with pytest.raises(ValueError, match=next(iter(options))):
            a.astype("int32", **options)


def test_memory_is_exchanged():
    host = numpy.array(2.0)
    a = mx.nd.from_numpy(host, array_cls=np.ndarray)
    assert (type(a), a.shape, type(mx.nd.from_dlpack(a))) == (np.ndarray, (), mx.nd.NDArray)
    a[()] = 3
    assert numpy.from_dlpack(a) == numpy.asarray(a) == host == 3


def test_views_of_a_read_only_array_are_like_it():
    a = np.array([[1, 2]])
    row = np.ndarray(a.handle, writable=False)[0]
    assert repr(row) == "array([1., 2.])"
    with pytest.raises(ValueError, match="writable=False"):
        row[0] = 3


def test_pickles_go_both_ways(reference):
    hosts = [numpy.array(2.5, "float32"), numpy.zeros((0, 2), "int32"), numpy.eye(2) > 0]
    source = """
        import pickle
        with mx.util.np_shape():
            arrays = pickle.loads(ours)
            result = [repr(a) for a in arrays], pickle.dumps([a.copy() for a in arrays])
    """
    arrays = [np.array(host) for host in hosts]
    with mx.util.np_shape():
        shown, theirs = reference(source, ours=pickle.dumps(arrays))
    assert shown == list(map(repr, arrays)) == list(map(repr, pickle.loads(theirs)))


def test_symbols_are_copied_and_pickled():
    x = mx.sym.var("x").as_np_ndarray()
    for other in (copy.deepcopy(x), pickle.loads(pickle.dumps(x))):
        assert (type(other), other.name) == (type(x), "x")


def test_methods_of_the_older_interface_are_refused():
    for value in (np.array([1]), mx.sym.var("x").as_np_ndarray()):
        for name in ("relu", "expand_dims", "diag", "slice_axis"):
            with pytest.raises(AttributeError, match=rf"as_nd_ndarray\(\).{name}"):
                getattr(value, name)()


@pytest.mark.parametrize("data", [b"1,2\n3,\n", b"\xef\xbb\xbf1,2\r\n3,\r\n", b"1,2\n3,"])
def test_genfromtxt(tmp_path, data):
    (path := tmp_path / "table.csv").write_bytes(data)
    for source in (path, io.BytesIO(data), io.StringIO(data.decode())):
        table = np.genfromtxt(source, delimiter=",", ctx=mx.cpu(1))
        assert (type(table), table.ctx, table.dtype) == (np.ndarray, mx.cpu(1), np.float64)
        numpy.testing.assert_array_equal(table.asnumpy(), [[1, 2], [3, numpy.nan]])


class Doubling(mx.autograd.Function):
    def forward(self, x):
        return x * 2

    def backward(self, grad):
        assert type(grad) is np.ndarray
        return grad * 2


@mx.operator.register("sum_of_np_array")
class SumProp(mx.operator.CustomOpProp):
    def infer_shape(self, in_shape):
        return in_shape, [()], []

    def create_operator(self, ctx, shapes, dtypes):
        return Sum()


class Sum(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], np.sum(in_data[0]))

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], np.ones_like(in_data[0]) * out_grad[0])


@pytest.mark.parametrize("values", [3, [], [1, 2]])
@mx.util.use_np
def test_autograd_keeps_the_class(values):
    x = np.array(values)
    x.attach_grad()
    with mx.autograd.record():
        doubled = Doubling()(x)
        total = mx.nd.Custom(doubled.as_nd_ndarray(), op_type="sum_of_np_array").as_np_ndarray()
    (gradient,) = mx.autograd.grad(total, [x], retain_graph=True)
    total.backward()
    assert {type(each) for each in (doubled, gradient, x.grad)} == {np.ndarray}
    assert total.tolist() == 2 * numpy.sum(values)
    assert gradient.tolist() == x.grad.tolist() == numpy.full(x.shape, 2).tolist()
    graph = mx.sym.Custom(mx.sym.var("x"), op_type="sum_of_np_array")
    assert graph.infer_shape(x=x.shape)[1] == [()]
