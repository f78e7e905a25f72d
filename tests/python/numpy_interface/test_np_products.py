"""dot, matmul, tensordot and einsum in mx.np."""

import numpy
import pytest

import mxnet as mx
from mxnet import np
from numpy_interface.rows import Row, tests_of, uniform

LARGE = numpy.array([[2**31 + 1, -3], [7, 2**30 + 5]])

ROWS = [
    Row("np.dot(a, b)", (2, 3), (3, 4)),
    Row("[np.dot(a, a), np.dot(b, a), np.dot(a, c)]", (3,), (2, 2, 3), (2, 3, 4)),
    Row("np.dot(a, b)", (2, 1, 3), (2, 3, 4)),
    Row("[np.dot(a, b), np.dot(b, a)]", (2, 1, 3), (), reference="values graph"),
    Row("[np.dot(a, b), np.matmul(b, a[:, :0])]", (3, 0), (0, 3), reference=False),
    Row("[np.dot(a, 2), np.inner(0.5, a)]", (3,), reference=False),
    Row("[np.dot(a, [1, 2]), np.outer([1, 2], a)]", (2,), hybrid=False, reference=False),
    Row("[np.inner(a, b), np.vdot(a, b), np.outer(a, b)]", (2, 3), (2, 3)),
    Row("np.matmul(a, b)", (2, 1, 3, 4), (3, 4, 2), reference="values graph"),
    Row("[np.matmul(a, a), np.matmul(a, b), np.matmul(b, a), np.matmul(b, b)]", (3,), (2, 3, 3)),
    Row("[np.tensordot(a, b), np.tensordot(a, b, 0)]", (2, 3, 4), (3, 4)),
    Row("[np.tensordot(a, b, ([2, 0], [0, -1])), np.tensordot(a, b, (0, 1))]", (2, 3, 4), (4, 2)),
    Row("np.dot(a, b)", uniform((2, 3), dtype="float16"), (3,), dtype="float32", reference=False),
    Row("np.matmul(a, a)", uniform((3, 3), dtype="float16"), dtype="float16", reference=False),
    Row("[np.dot(a, a), np.matmul(a, a[0]), np.outer(a, a)]", LARGE, reference=False),
    Row("np.dot(a, a)", LARGE.astype("int32"), dtype="int32", reference=False,
        numpy="np.dot(a.astype('int64'), a).astype('int32')"),
    Row("np.dot(a, a)", LARGE > 0, dtype="bool", reference=False),
    Row("np.einsum('ij,jk', a, b)", (2, 3), (3, 4)),
    Row("np.einsum('bhqd, bhkd -> bqhk', a, b, optimize=True)", (2, 3, 2, 4), (2, 3, 5, 4)),
    Row("[np.einsum('ii', a), np.einsum('ii->i', a), np.einsum('ba', a)]", (3, 3),
        reference="values graph"),
    Row("np.einsum('...ij,...j->...i', a, b)", (2, 1, 2, 3), (4, 3), reference="values graph"),
    Row("np.einsum('i,ij,j,->', a, b, c, d)", (2,), (2, 3), (3,), ()),
    Row("np.einsum('ij,ij->i', a, a)", numpy.array([[1, 2], [3, 4]], "int8")),
    Row("[np.einsum(a, [0, ...], b, [0]), np.einsum(a, [30, 1], [1, 30])]", (2, 3), (2,),
        reference=False),
]  # fmt: skip
test_against_numpy, test_against_reference = tests_of(ROWS)


def random_einsum(random):
    """Has repeated subscripts, ellipses, empty axes and axes of size 1 that broadcast."""
    sizes = dict(zip("aBcdE", random.choice([0, 1, 2, 2, 3, 3, 4, 4], 5), strict=True))
    terms, operands = [], []
    for _ in range(random.integers(1, 5)):
        letters = list(random.choice(list(sizes), random.integers(0, 4)))
        own = {letter: 1 if random.random() < 0.15 else size for letter, size in sizes.items()}
        shape = [own[letter] for letter in letters]
        if random.random() < 0.3:
            place = random.integers(0, len(letters) + 1)
            letters.insert(place, "...")
            shape[place:place] = [[], [2], [1], [3, 1], [3, 2]][random.integers(5)]
        terms.append("".join(letters))
        operands.append(random.integers(-3, 4, shape))
    subscripts = ",".join(terms)
    if random.random() < 0.7:
        kept = [letter for letter in sizes if letter in subscripts and random.random() < 0.5]
        subscripts += "->" + "".join(random.permutation([*kept, "..."]))
    return subscripts, operands


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_random_einsums_equal_numpys(dtype):
    random = numpy.random.default_rng(0)
    for _ in range(400):
        subscripts, operands = random_einsum(random)
        found = np.einsum(subscripts, *(np.array(each, dtype) for each in operands)).asnumpy()
        expected = numpy.asarray(numpy.einsum(subscripts, *operands), dtype)
        numpy.testing.assert_array_equal(found, expected, subscripts, strict=True)


def test_einsum_contracts_in_a_cheap_order():
    """From left to right, the first product would take four terabytes."""
    a = np.ones((2**20,))
    assert np.einsum("i,j,i,j", a, a, a, a).item() == 2**40


def test_a_weight_gets_its_size_and_dtype_from_the_data():
    x, weight = (mx.sym.var(name).as_np_ndarray() for name in "xw")
    product = mx.sym.np.dot(x, weight)
    assert product.infer_shape(x=(2, 3), w=(0, 5))[:2] == ([(2, 3), (3, 5)], [(2, 5)])
    assert product.infer_type(x="float64")[0] == [numpy.float64] * 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("np.dot(a, a)", r"a has shape \(2, 3\) and b has shape \(2, 3\)"),
        ("np.matmul(a, a[:1])", "must have the same size"),
        ("np.matmul(a, a.sum())", "at least one axis"),
        ("np.matmul(np.ones((2, 1, 1)), np.ones((3, 1, 1)))", "axis 0 must have size 2"),
        ("np.tensordot(a, a, 3)", "axes is 3"),
        ("np.tensordot(a, a, ([0], [0, 1]))", "as many"),
        ("np.einsum('ij,jk', a)", "for 2 operands"),
        ("np.einsum('i', a)", "do not fit"),
        ("np.einsum('i.j', a)", "expected letters"),
        ("np.einsum('ii', a)", "sizes 2 and 3"),
        ("np.einsum('ij->k', a)", "'k' is in no operand"),
        ("np.einsum('ij->ii', a)", "'i' twice"),
        ("np.einsum('i...->i', a)", "the output needs it"),
        ("np.einsum('ij', a, order='F')", "order is not supported"),
    ],
)
def test_bad_input_is_explained(source, message):
    with pytest.raises((mx.MXNetError, ValueError, TypeError), match=message):
        eval(source, {"np": np, "a": np.ones((2, 3))})
