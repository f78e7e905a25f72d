"""What the table's rows do not show of element-wise operators, reductions and selections."""

import numpy as np
import pytest

import mxnet as mx
from child import output_of
from mxnet import autograd, nd
from operators_run import falling_back

SPARSE = pytest.mark.parametrize("stype", ["csr", "row_sparse"])
# Their patterns overlap, and each has places that the other lacks.
X = np.array([[0.5, 0, 0.25], [0, 0, 0], [0, -0.75, 0.125], [0.375, 0, 0]])
G = np.array([[2, 3, 0], [0, -1, 0], [0, 0, 0], [0.5, 0, 4]])
VAST = 10**15

FUNCTIONS = {
    "scaled": lambda f, x: -(x * 3) / 2,
    "shifted": lambda f, x: x + 1,
    "doubled": lambda f, x: f.elemwise_sub(f.add_n(x, x, x), x),
    "product": lambda f, x: f.elemwise_mul(x, f.sin(x)),
    "chain": lambda f, x: f.log1p(f.square(f.tanh(f.abs(x)))),
    "kinks": lambda f, x: f.clip(f.relu(x), -0.3, 0.3),
    "inverse": lambda f, x: f.arcsinh(f.arctan(f.arcsin(x))),
}


def array(values, stype="default"):
    return nd.array(values, dtype="float64").tostype(stype)


def vast_rows(rows, values):
    return nd.sparse.row_sparse_array((np.float32(values), rows), shape=(VAST, 2))


def first_gradient(function, x, head, is_planned):
    x.attach_grad()
    if is_planned:
        # A plan takes a dense head gradient, so its last operator makes that sparse.
        y = function(mx.sym, mx.sym.var("x"))
        y = mx.sym._internal._at_stored(mx.sym.var("places"), y, function="_mul_scalar")
        plan = nd.CachedOp(y)
    with autograd.record():
        y = plan(head, x) if is_planned else function(nd, x)
    return autograd.grad(y, [x], head)[0]


@SPARSE
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_sparse_gradient_stays_sparse(name, stype):
    expected = first_gradient(FUNCTIONS[name], array(X), array(G), False).asnumpy()
    for input_stype in (stype, "default"):
        for is_planned in (False, True):
            with falling_back(False):
                x, head = array(X, input_stype), array(G, stype)
                found = first_gradient(FUNCTIONS[name], x, head, is_planned)
            assert found.stype == stype
            found.check_format()
            np.testing.assert_allclose(found.asnumpy(), expected, rtol=1e-12)


@SPARSE
@pytest.mark.parametrize("shape", [(3,), (4, 1)])
def test_a_sparse_gradient_is_summed_for_a_broadcast_operand(stype, shape):
    results = []
    for head in (array(G), array(G, stype)):
        x, w = array(X), array(np.arange(2, 2 + np.prod(shape)).reshape(shape))
        autograd.mark_variables([x, w], [nd.zeros_like(x), nd.zeros_like(w)])
        with falling_back(False):
            with autograd.record():
                y = nd.broadcast_add(nd.broadcast_div(nd.broadcast_mul(x, w), w + 1), w)
            y.backward(head)
        results.append([x.grad.asnumpy(), w.grad.asnumpy()])
    for expected, found in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-12)


@SPARSE
@pytest.mark.parametrize("name", ["product", "chain", "inverse"])
def test_second_derivatives(name, stype):
    results = []
    for kind in ("default", stype):
        x = array(X, kind)
        x.attach_grad(stype="default")
        with autograd.record():
            (first,) = autograd.grad(FUNCTIONS[name](nd, x), [x], array(G, kind), create_graph=True)
        first.backward()
        results.append(x.grad.asnumpy())
    np.testing.assert_allclose(*results, rtol=1e-12)


def test_vast_arrays_cost_only_what_they_store():
    a = vast_rows([3, VAST - 1], [[1, 2], [3, 4]])
    b = vast_rows([3, 7], [[10, 20], [30, 40]])
    a.attach_grad()
    with autograd.record():
        total = nd.add_n(nd.elemwise_mul(a, b), -nd.square(a) * 2, nd.zeros_like(a), b)
        kept = nd.sparse.retain(total, nd.array([VAST - 1, 3, 5], dtype="int64"))
    assert kept.indices.asnumpy().tolist() == [3, 5, VAST - 1]
    assert kept.data.asnumpy().tolist() == [[18, 52], [0, 0], [-18, -32]]
    kept.backward(vast_rows([3, 7], [[1, 1], [1, 1]]))
    assert nd.sum(a.grad, axis=0).asnumpy().tolist() == [6, 12]
    assert nd.norm(a, ord=1).asscalar() == 10
    assert nd.size_array(a).asscalar() == 2 * VAST


def test_a_vast_matrix_is_sliced_and_joined():
    a = nd.sparse.csr_matrix(([1, 2, 3], [0, VAST - 1, 9], [0, 2, 3]), shape=(2, VAST))
    taken = nd.take(nd.concat(a, nd.elemwise_add(a, a), dim=0), nd.array([3, 0]))
    assert nd.sum(taken, axis=1).asnumpy().tolist() == [6, 3]
    assert nd.slice(a, (0, VAST - 2), (None, None)).asnumpy().tolist() == [[0, 2], [0, 0]]


@SPARSE
@pytest.mark.parametrize("other", ["default", "csr", "row_sparse"])
def test_the_right_operand_may_be_the_output(stype, other):
    for function, expected in ((nd.elemwise_sub, X - G), (nd.elemwise_mul, X * G)):
        right = array(G, other)
        function(array(X, stype), right, out=right)
        np.testing.assert_array_equal(right.asnumpy(), expected)


@pytest.mark.parametrize("target", [0, 1])
def test_where_may_write_over_either_choice(target):
    choices = [array(G), array(-G)]
    nd.where(array(X, "csr"), *choices, out=choices[target])
    np.testing.assert_array_equal(choices[target].asnumpy(), np.where(X, G, -G))


def test_a_stored_zero_is_false_to_where_and_counts_for_getnnz():
    condition = nd.relu(array(X, "csr"))
    chosen = nd.where(condition, array(G), array(G + 1))
    np.testing.assert_array_equal(chosen.asnumpy(), np.where(X > 0, G, G + 1))
    assert nd.contrib.getnnz(condition).asscalar() == np.count_nonzero(X)


def test_a_product_of_csr_arrays_stores_the_places_that_both_do():
    product = nd.elemwise_mul(array(X, "csr"), array(G, "csr"))
    assert product.data.asnumpy().tolist() == (X * G)[X * G != 0].tolist()


@SPARSE
def test_a_result_shares_no_values_with_its_input(stype):
    x = array(X, stype)
    results = [nd.add_n(x), nd.elemwise_mul(x, nd.ones_like(x)), x * 1, nd.make_loss(x)]
    results.append(nd.sparse.retain(x, nd.arange(4)))
    nd.negative(x, out=x)
    for result in results:
        np.testing.assert_array_equal(result.asnumpy(), X)


def test_a_comparison_stays_sparse_only_if_the_rounded_number_keeps_zeros():
    integers = nd.array([[0, 2]], dtype="int32").tostype("csr")
    assert nd._internal._equal_scalar(integers, scalar=0.5).asnumpy().tolist() == [[1, 0]]


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("axis", [0, 1])
def test_norms_of_extreme_values(scale, axis):
    found = nd.norm(array(X * scale, "csr"), axis=axis).asnumpy()
    np.testing.assert_allclose(found, np.linalg.norm(X, axis=axis) * scale, rtol=1e-14)


@pytest.mark.parametrize("index", [-1, 4, 1e30, np.nan])
def test_retain_refuses_a_row_that_is_out_of_range(index):
    with pytest.raises(mx.MXNetError, match=r"_sparse_retain: index .* out of range .* size 4"):
        nd.sparse.retain(array(X, "row_sparse"), nd.array([0, index])).wait_to_read()


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x, rows: nd.contrib.getnnz(x), "storage type default; expected csr"),
        (lambda x, rows: nd.contrib.getnnz(x.tostype("csr"), axis=2), "axis 2"),
        (lambda x, rows: nd.sparse.retain(rows, rows), "the indices are row_sparse"),
        (lambda x, rows: nd.take(x.tostype("csr"), nd.array([4]), mode="raise"), "out of range"),
        (lambda x, rows: nd._internal._at_stored(x, x, function="sin"), "input 0 is dense"),
        (lambda x, rows: nd._internal._at_stored(rows, x, function="sum"), "element-wise"),
        (lambda x, rows: nd._internal._at_stored(rows, function="sin"), "got 0 operands"),
        (lambda x, rows: nd._internal._at_stored(rows, x.T, function="sin"), "broadcast"),
    ],
)
def test_bad_calls(call, error):
    with pytest.raises(mx.MXNetError, match=error):
        call(array(X), array(X, "row_sparse")).wait_to_read()


@SPARSE
@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_empty_arrays(stype, shape):
    dense = nd.ones((3, 3))[: shape[0], : shape[1]]
    x = dense.tostype(stype)
    for result in (nd.abs(x), nd.elemwise_add(x, x), nd.elemwise_mul(x, dense), x + 1):
        assert result.asnumpy().shape == shape
    for axis in (0, 1):
        assert nd.norm(x, axis=axis).asnumpy().tolist() == [0] * shape[1 - axis]


def test_draws_like_a_row_sparse_array_fill_every_row():
    results = []
    for stype in ("default", "row_sparse"):
        mx.random.seed(3)
        draws = nd.random.uniform_like(array(X, stype), low=1, high=2)
        assert draws.stype == stype
        results.append(draws.asnumpy())
    np.testing.assert_array_equal(*results)


def test_results_do_not_depend_on_the_number_of_threads():
    source = """
        import zlib, numpy as np
        from mxnet import nd
        rng = np.random.default_rng(0)
        values = rng.normal(size=(3, 400, 500)) * (rng.random((3, 400, 500)) < 0.4)
        values *= rng.random((3, 400, 1)) < 0.7
        for stype in ("csr", "row_sparse"):
            a, b, c = (nd.array(x, dtype="float64").tostype(stype) for x in values)
            for y in (nd.add_n(a, b, c), nd.sum(a, 0), nd.mean(a, 1), nd.norm(a), nd.norm(b, 2, 0)):
                print(zlib.crc32(y.asnumpy().tobytes()))
    """
    assert output_of(source, OMP_NUM_THREADS="1") == output_of(source, OMP_NUM_THREADS="3")
