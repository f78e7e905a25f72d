"""The constructors and classes of `mx.nd.sparse`."""

import copy
import inspect
import sys

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import mxnet as mx
from child import run_script
from mxnet import MXNetError, autograd, nd
from mxnet._fronts.methods import _NAMES as OPERATOR_METHODS
from mxnet.base import NotSupportedForSparseNDArray
from mxnet.ndarray import sparse
from side_by_side import assert_agrees, program, run_here

MATRIX = np.array([[0, 1, 0], [0, 0, 0], [2, 0, 3]], np.float32)
STYPES = ["csr", "row_sparse"]

# Each line runs on fresh arrays. Its last statement gives the value.
EVALUATE = """
    import copy, pickle
    def describe(x):
        if isinstance(x, tuple):
            return [describe(item) for item in x]
        if not isinstance(x, nd.NDArray):
            return x
        stored = x.indices.asnumpy() if x.stype == "row_sparse" else None
        return type(x).__name__, x.stype, str(x.context), x.asnumpy(), stored
    result = {}
    for line in lines:
        d = nd.array(A)
        scope = dict(globals(), S=nd.sparse, d=d, c=d.tostype("csr"), r=d.tostype("row_sparse"))
        nd.waitall()
        *statements, last = line.split("; ")
        try:
            exec("\\n".join(statements), scope)
            result[line] = describe(eval(last, scope))
        except Exception as error:
            result[line] = type(error).__name__
"""

AS_IN_MXNET = """
    S.csr_matrix(A), S.csr_matrix(A.astype('i4')), S.csr_matrix(A.tolist()), S.csr_matrix((2, 3))
    S.csr_matrix(d.astype('f2')), S.csr_matrix(A, ctx=mx.cpu(1)), S.csr_matrix(c, dtype='i4')
    S.csr_matrix(([1, 2], [0, 4], [0, 1, 2])), S.csr_matrix(([], [], [0, 0]), shape=(1, 2))
    S.csr_matrix((np.array([1, 2]), nd.array([0, 4]), [0, 1, 2]), (2, 7), mx.cpu(1))
    S.csr_matrix((c.data, c.indices, c.indptr), dtype='f8'), S.csr_matrix(c.copyto(mx.cpu(1)))
    S.row_sparse_array(A), S.row_sparse_array([1, 0, 2]), S.row_sparse_array((2, 3, 1))
    S.row_sparse_array(([[1, 2]], [2])), S.row_sparse_array((np.ones((1, 2), 'i1'), [2]), (5, 2))
    S.row_sparse_array(([0, 2], [0, 2]), shape=(4,)), S.row_sparse_array(r, dtype='f2')
    S.array(r, dtype='i4'), S.array(c), nd.array(r), nd.array(c, mx.cpu(1), 'i4')
    S.zeros('default', (2,)), S.zeros('csr', (2, 2), dtype='i4'), S.empty('row_sparse', 2)
    nd.zeros((2, 2), stype='row_sparse'), nd.empty((2, 2), stype='csr')
    repr(c), str(r), len(c), c.ndim, c.T, c.data, c.indices, c.indptr, r.data
    c._num_aux, r._num_aux, c._aux_data(0), c._aux_data(1), r._data(), c._aux_type(0) is np.int64
    c.astype('i4'), r.astype('f2'), c.astype('f4', copy=False) is c, c.detach()
    c.copy(), copy.copy(r), copy.deepcopy(c), pickle.loads(pickle.dumps(r))
    c.as_in_context(mx.cpu(1)), r.as_in_context(mx.cpu()) is r, (d * 2).copyto(c), r.copyto(d)
    c[0], c[-1], c[1:], c[-2:10], c[:] is c, r[:] is r
    r[:] = 1; r
    r[:] = 0; r
    c[:] = A * 2; r[:] = d * 2; c, r
    c[:] = c; r[:] = r * 2; c, r
    c.data[:] = 7; c.note = 1; c, c.note
    c + c, r - r * 2, r * r, c + d, c - d, c * d, r + d, r * d, r / (d + 1), c + r
    d + c, d - r, d * c, d * r, nd.add(r, r), S.multiply(d, r), S.divide(c, d + 1), S.add(1, 2)
    c * nd.ones((1, 3)), c / nd.ones((3,)), c + nd.ones((3, 1)), r * nd.ones((1, 3))
    c + 1, c * 2, r / 2, 2 * r, 1 - c, -c, abs(r), c ** 2, c % 2, c > 1, r == r
    x = r; r += r; r *= 2; r -= d; r /= 2; x is r, x
    x = c; c += 1; c *= d; c %= 4; x is c, x
    x = d; d += r; x is d, x
    c.attach_grad(); r.attach_grad(); c.grad, r.grad
    d.attach_grad(stype='row_sparse'); r.attach_grad(stype='default'); d.grad, r.grad
    nd.random.uniform(2, 2, out=r), nd.ones((3, 3), out=r)
    S.csr_matrix(A, shape=(3, 4))
    S.csr_matrix((2, 3), shape=(2, 4))
    S.csr_matrix((1, 2, 3, 4))
    S.csr_matrix([1, 2])
    S.csr_matrix(([], [], [0, 0]))
    S.csr_matrix(([[1]], [0], [0, 1]), shape=(1, 2))
    S.csr_matrix(([1, 2], [0], [0, 1]), shape=(1, 2)) is None
    S.row_sparse_array((2,))
    S.row_sparse_array(([1, 2], [0, 2]), shape=(4, 1))
    S.row_sparse_array(([[1, 2]], [0]), shape=(4, 3)) is None
    S.array(A)
    S.zeros('coo', (2, 2))
    c.reshape(9)
    c.copyto(1)
    c[::2]
    c[0, 1]
    c[[0]]
    r[0, 1]
    r[0] = 1; r
    c[0:1] = d[0:1]; c
    c + 'text'
"""


def test_programs_give_what_they_give_in_mxnet(reference):
    lines = [line.strip() for line in AS_IN_MXNET.strip().splitlines()]
    assert_agrees(reference, EVALUATE, lines=lines, A=MATRIX.astype(float))


MALFORMED = {
    "must be sorted": "S.csr_matrix(([1, 2], [1, 0], [0, 2]), shape=(1, 2))",
    "less than 2": "S.csr_matrix(([1], [2], [0, 1]), shape=(1, 2))",
    "one entry more than the 1 rows": "S.csr_matrix(([1, 2], [0, 1], [0, 1, 2]), shape=(1, 2))",
    "without repeats": "S.row_sparse_array(([[1], [2]], [1, 1]), shape=(3, 1))",
    "is -1": "S.row_sparse_array(([[1]], [-1]), shape=(3, 1))",
}


def test_malformed_indices_pass_the_constructor_and_fail_check_format_as_in_mxnet(reference):
    source = """
        S, result = nd.sparse, []
        for text in texts:
            array = eval(text)
            try:
                array.check_format()
            except mx.MXNetError:
                result.append(text)
    """
    texts = list(MALFORMED.values())
    assert run_here(source, texts=texts) == reference(program(source), texts=texts) == texts


@pytest.mark.parametrize("error", MALFORMED)
@pytest.mark.parametrize(
    "read", [lambda x: (x * 2).asnumpy(), lambda x: x.data, lambda _: nd.waitall()]
)
def test_malformed_indices_fail_a_program_that_never_checks(error, read):
    array = eval(MALFORMED[error], {"S": sparse})
    with pytest.raises(MXNetError, match=error):
        read(array)


@pytest.mark.parametrize(
    "indices",
    [[0.5], [np.nan], [np.inf], [1e30], [True], ["0"], np.array([2**63], "u8"), nd.array([0.5])],
    ids=repr,
)
def test_indices_must_be_whole_numbers(indices):
    for make in (
        lambda: sparse.row_sparse_array(([[1]], indices), shape=(2, 1)),
        lambda: sparse.csr_matrix(([1], indices, [0, 1]), shape=(1, 2)),
        lambda: sparse.csr_matrix(([1], ([0], indices)), shape=(1, 2)),
    ):
        with pytest.raises(ValueError, match="expected whole numbers"):
            make()


def test_an_array_does_not_follow_the_parts_that_it_was_made_from():
    data, indices = nd.array([[1, 2]]), nd.array([1], dtype="int64")
    array = sparse.row_sparse_array((data, indices))
    data[:], indices[:] = 0, 99
    assert array.asnumpy().tolist() == [[0, 0], [1, 2]]


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(0, 3), st.integers(0, 4)), max_size=12))
def test_coordinates_come_in_any_order_and_repeats_are_summed(entries):
    data, rows, columns = np.array(entries, np.int64).reshape(-1, 3).T
    expected = np.zeros((4, 5), np.int64)
    np.add.at(expected, (rows, columns), data)
    array = sparse.csr_matrix((data, (rows, columns)), shape=(4, 5))
    array.check_format()
    assert_array_equal(array.asnumpy(), expected, strict=True)


def test_coordinates_give_the_shape_or_must_fit_it():
    parts = nd.array([1, 2], dtype="bfloat16"), (nd.array([1, 1]), [2, 2])
    array = sparse.csr_matrix(parts)
    assert array.dtype == parts[0].dtype
    assert array.astype("float32").asnumpy().tolist() == [[0, 0, 0], [0, 0, 3]]
    with pytest.raises(ValueError, match="columns holds 2; expected at least 0 and less than 2"):
        sparse.csr_matrix(parts, shape=(2, 2))


@pytest.mark.parametrize("kind", ["matrix", "array"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_every_scipy_format_comes_in_and_csr_goes_out(layout, kind):
    matrix = getattr(scipy.sparse, f"{layout}_{kind}")(MATRIX.astype(np.float64))
    for make in (nd.array, sparse.array, sparse.csr_matrix):
        back = make(matrix).asscipy()
        assert type(back) is scipy.sparse.csr_matrix
        assert_array_equal(back.toarray(), matrix.toarray(), strict=True)
    array = sparse.row_sparse_array(matrix, ctx=mx.cpu(1), dtype="int32")
    assert (array.stype, array.context, array.dtype) == ("row_sparse", mx.cpu(1), np.int32)
    assert_array_equal(array.asnumpy(), MATRIX)


def test_scipy_input_is_made_canonical_on_a_copy():
    matrix = scipy.sparse.csr_matrix(([1.0, 2, 4], [0, 1, 2], [0, 3]))
    assert matrix.has_canonical_format  # Which SciPy now remembers.
    matrix.indices[:] = [2, 0, 2]
    array = nd.array(matrix)
    assert (array.data.asnumpy().tolist(), array.indices.asnumpy().tolist()) == ([2, 5], [0, 2])
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([1, 2, 4], [2, 0, 2])
    matrix.indices[0] = 3
    with pytest.raises(ValueError, match="< 3"):
        nd.array(matrix)


def test_scipy_is_needed_only_for_asscipy(monkeypatch):
    result = run_script("""
        import sys
        mx.nd.sparse.csr_matrix(([1], ([0], [1]))).asnumpy()
        assert "scipy" not in sys.modules
    """)
    assert result.returncode == 0, result.stderr
    monkeypatch.setitem(sys.modules, "scipy.sparse", None)
    with pytest.raises(ImportError, match="pip install scipy"):
        sparse.csr_matrix(MATRIX).asscipy()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_scipy_gets_16_bit_floats_as_float32(dtype):
    matrix = sparse.csr_matrix(MATRIX, dtype=dtype).asscipy()
    assert_array_equal(matrix.toarray(), MATRIX, strict=True)


def test_retain_is_a_method_too():
    kept = sparse.row_sparse_array(MATRIX).retain(indices=nd.array([1, 2]))
    assert kept.stype == "row_sparse"
    assert_array_equal(kept.asnumpy(), MATRIX * [[0], [1], [1]])


def test_a_csr_array_gives_its_rows():
    array = sparse.csr_matrix(MATRIX)
    assert [row.asnumpy().tolist() for row in array] == MATRIX[:, None].tolist()
    assert array[np.int64(2)].stype == array[2:1].stype == "csr"
    assert array[2:1].shape == (0, 3)
    with pytest.raises(IndexError, match="index -4 is out of bounds"):
        array[-4]


@pytest.mark.parametrize("stype", STYPES)
@pytest.mark.parametrize(
    "value",
    [2, [1, 0, 2], nd.ones((3, 1)), sparse.csr_matrix(MATRIX[2:]), scipy.sparse.coo_array(MATRIX)],
    ids=lambda value: type(value).__name__,
)
def test_whatever_a_dense_array_can_be_set_to_a_sparse_one_can(stype, value):
    array, dense = sparse.zeros(stype, (3, 3), dtype="int32"), nd.zeros((3, 3), dtype="int32")
    array[:] = dense[:] = value
    assert array.stype == stype
    assert dense.asnumpy().any()
    assert_array_equal(array.asnumpy(), dense.asnumpy(), strict=True)


@pytest.mark.parametrize("stype", STYPES)
@pytest.mark.parametrize("key", [slice(1, 4), slice(None, None, -2), [4, 0, 2], (None, slice(3))])
def test_a_sparse_array_goes_into_part_of_a_dense_one(stype, key):
    target, expected = nd.ones((5, 3)), np.ones((5, 3))
    before = mx._core.fallback_count()
    target[key], expected[key] = nd.array(MATRIX).tostype(stype), MATRIX
    assert_array_equal(target.asnumpy(), expected)
    assert mx._core.fallback_count() == before


def test_a_sparse_index_counts_as_its_dense_values():
    assert nd.array([5, 6, 7])[sparse.row_sparse_array([2, 0])].asnumpy().tolist() == [7, 5]


@pytest.mark.parametrize("stype", STYPES)
def test_copies_pass_gradients_on(stype):
    array = nd.array(MATRIX).tostype(stype)
    array.attach_grad()
    with autograd.record():
        moved = array.astype("float64").as_in_context(mx.cpu(1)).copy()
        loss = (moved * moved).sum()
    loss.backward()
    assert array.grad.stype == stype
    assert_array_equal(array.grad.asnumpy(), 2 * MATRIX, strict=True)


@pytest.mark.parametrize("stype", STYPES)
def test_what_stores_little_costs_little_whatever_its_shape(stype):
    shape = (2, 10**15) if stype == "csr" else (10**15, 2)
    parts = ([1], [7], [0, 0, 1]) if stype == "csr" else ([[1, 0]], [7])
    array = (sparse.csr_matrix if stype == "csr" else sparse.row_sparse_array)(parts, shape)
    array[:] = copy.deepcopy(array).astype("float64").as_in_context(mx.cpu(1))
    array += array
    array.attach_grad()
    assert array.data.sum().asscalar() == 2
    assert array.size == 2 * 10**15
    assert "1000000000000000" in repr(array)


ROWS = nd.array([2, 0, 1])
ARGUMENTS = {
    "as_in_context": (mx.cpu(1),), "astype": ("int32",), "broadcast_axes": (0, 3),
    "broadcast_like": (nd.ones((2, 3, 3)),), "broadcast_to": ((2, 3, 3),), "clip": (1, 2),
    "copyto": (mx.cpu(1),), "expand_dims": (0,), "flip": (0,), "one_hot": (4,), "pick": (ROWS,),
    "repeat": (2,), "reshape_like": (nd.ones(9),), "slice": ((1, 0), (3, 2)),
    "slice_assign": (nd.ones((1, 3)), (1,), (2,), (1,)),
    "slice_assign_scalar": (5, (1,), (2,), (1,)),
    "slice_axis": (1, 0, 2), "slice_like": (nd.ones((2, 2)),), "split": (3,), "split_v2": (3,),
    "swapaxes": (0, 1), "take": (ROWS,), "tile": ((2, 1),), "tostype": ("default",),
}  # fmt: skip
NOT_FOR_THIS_MATRIX = {"asscalar", "backward", "depth_to_space", "pad", "space_to_depth"}
ONLY_DENSE = {"as_np_ndarray", "reshape", "to_dlpack_for_read", "to_dlpack_for_write"}
METHODS = {name for name, _ in inspect.getmembers(nd.NDArray, callable) if name[0] != "_"}


@pytest.mark.parametrize("stype", STYPES)
def test_every_method_gives_what_it_gives_for_a_dense_array(stype):
    def result_of(name, storage):
        result = getattr(nd.array(MATRIX).tostype(storage), name)(*ARGUMENTS.get(name, ()))
        results = result if isinstance(result, list) else [result]
        return [x.asnumpy() if isinstance(x, nd.NDArray) else x for x in results]

    assert set(OPERATOR_METHODS.split()) < METHODS
    for name in sorted(METHODS - NOT_FOR_THIS_MATRIX - ONLY_DENSE):
        np.testing.assert_equal(result_of(name, stype), result_of(name, "default"), name)
    assert nd.array([[4]]).tostype(stype).asscalar() == 4


@pytest.mark.parametrize("stype", STYPES)
def test_views_are_refused(stype):
    array = nd.array(MATRIX).tostype(stype)
    for make_view in (
        lambda: array.reshape(shape=(9,)),
        lambda: array.flatten(inplace=True),
        lambda: array.expand_dims(0, inplace=True),
        lambda: array.squeeze(inplace=True),
    ):
        with pytest.raises(NotSupportedForSparseNDArray, match="needs a dense array"):
            make_view()


def test_symbols_have_the_same_operators():
    x = mx.sym.var("x", stype="csr")
    (result,) = mx.sym.sparse.square(x).eval(x=sparse.csr_matrix(MATRIX))
    assert result.stype == "csr"
    assert_array_equal(result.asnumpy(), MATRIX**2)
