"""Bad calls fail at the call, and a kernel's failure follows its data."""

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from mxnet import MXNetError, nd


@pytest.fixture(params=[3, 300_000], ids=["inline", "queued"])
def size(request):
    return request.param


def failed(size):
    """An array whose kernel fails: the indices are only known when it runs."""
    return nd.take(nd.ones(3), nd.full(size, 7), mode="raise")


def test_whatever_depends_on_a_failure_raises_it(size):
    result = (failed(size) + 1).sum()
    for _ in range(2):
        with pytest.raises(MXNetError, match=r"take.*7"):
            result.asnumpy()


def test_unrelated_work_goes_on_and_waitall_raises_once(size):
    nd.Dropout(failed(size), mode="always")
    assert nd.random.uniform(1, 2, size).min().asscalar() >= 1
    with pytest.raises(MXNetError, match="take"):
        nd.waitall()
    nd.waitall()


def test_a_weight_keeps_its_value_when_its_update_fails(size):
    weight = nd.ones(size)
    nd.sgd_update(weight, failed(size), lr=1, out=weight)
    with pytest.raises(MXNetError, match="take"):
        weight.wait_to_read()
    np.testing.assert_array_equal(weight.asnumpy(), 1)


def test_overwriting_heals_an_array(size):
    array = failed(size)
    array[:] = 2
    np.testing.assert_array_equal(array.asnumpy(), 2)
    with pytest.raises(MXNetError, match="take"):
        nd.waitall()


def test_a_failure_in_a_graph_reaches_outputs_and_gradients(size):
    graph = nd.CachedOp(mx.sym.take(mx.sym.var("a"), mx.sym.var("i"), mode="raise") * 2)
    data = nd.ones(3)
    data.attach_grad()
    for index in (7, 1):
        with mx.autograd.record():
            output = graph(data, nd.full(size, index))
        output.backward()
        if index == 7:
            for array in (output, data.grad):
                with pytest.raises(MXNetError, match="take"):
                    array.asnumpy()
    np.testing.assert_array_equal(data.grad.asnumpy(), [0, 2 * size, 0])


def test_running_out_of_memory_is_an_error():
    source = """
        import resource
        mx.nd.ones(10**6).wait_to_read()
        resource.setrlimit(resource.RLIMIT_AS, (2**38, 2**38))
        try:
            mx.nd.zeros(2**37).wait_to_read()
        except mx.MXNetError as error:
            print(error, mx.nd.ones(10**6).max().asscalar())
    """
    assert output_of(source).endswith("out of memory: cannot allocate 549755813888 bytes 1.0")
    with pytest.raises(MXNetError, match=r"more than 2\^63 elements"):
        nd.zeros((2**40, 2**40))


X = nd.ones((2, 3))


@pytest.mark.parametrize(
    "call, kind, message",
    [
        (lambda: nd.elemwise_add(X, X.T), MXNetError, r"elemwise_add.*\(3, 2\).*\(2, 3\)"),
        (lambda: X + X.astype("int32"), MXNetError, "broadcast_add.*int32.*float32"),
        (lambda: nd.sum(X, axes=1), MXNetError, "sum: there is no parameter 'axes'.*axis"),
        (lambda: nd.sum(X, axis="up"), MXNetError, "sum: .*axis.*'up'"),
        (lambda: nd.sum(X, 0, axis=0), TypeError, "sum: axis is given twice"),
        (lambda: nd.clip(X, a_min=0), MXNetError, "clip: a_max is required"),
        (lambda: nd.dot(rhs=X), MXNetError, "dot: the input lhs is missing"),
        (lambda: nd.relu(np.ones(2)), TypeError, "relu: .*must be an NDArray; got .*ndarray"),
        (lambda: nd.relu(X, out=X.T), MXNetError, r"relu: .*\(3, 2\).*\(2, 3\)"),
        (lambda: nd.relu(X, out=[X, X]), MXNetError, "relu: out has 2 arrays; expected 1"),
        (lambda: nd.relu(X, out=3), TypeError, "out must be an NDArray; got int"),
        (lambda: X + "1", TypeError, "add: got NDArray and str"),
        (lambda: X.reshape(7), MXNetError, r"Reshape.*\(2, 3\)"),
        (lambda: X.astype("complex64"), TypeError, "complex64 is not supported"),
        (lambda: nd.zeros((2, -1)), MXNetError, r"\(2, -1\) has a negative size"),
        (lambda: nd.zeros(2, mx.gpu(99)), MXNetError, r"gpu\(99\)"),
        (lambda: nd.zeros(2, "cpu"), TypeError, "expected a Context"),
        (lambda: nd.array([[1], [2, 3]]), TypeError, "cannot make an array"),
        (lambda: nd.relu(nd.NDArray(None)), MXNetError, "has no values"),
        (lambda: nd.NDArray(None).shape, MXNetError, "has no values"),
        (lambda: mx.config.set("MXNET_NOTHING", 1), MXNetError, "no setting named"),
        (lambda: mx.config.set("OMP_NUM_THREADS", 1), MXNetError, "once at start-up"),
        (lambda: mx.config.set("MXNET_CPU_POOL_MB", "2,048"), MXNetError, "expected a count"),
    ],
)
def test_a_bad_call_is_refused_at_once(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_a_stray_keyword_of_an_operator_without_parameters_warns_once(capfd):
    for _ in range(2):
        ones = nd.ones_like(nd.zeros(2, dtype="int32"), dtype="int64")
    assert (ones.dtype, ones.asnumpy().tolist()) == (np.int32, [1, 1])
    graph = mx.sym.load_json(mx.sym.ones_like(mx.sym.var("x"), dtype="int64").tojson())
    assert graph.eval(x=nd.zeros(1))[0].dtype == np.float32
    warning = "mxnet warning: ones_like has no parameter dtype, so it has no effect\n"
    assert capfd.readouterr().err == warning
