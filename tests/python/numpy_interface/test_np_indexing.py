"""Reading and writing parts of arrays of mx.np, and reading those of symbols."""

import contextlib
import warnings

import numpy
import pytest

import mxnet as mx
from mxnet import np
from numpy_interface.evaluating import graph_of, on_graph
from numpy_interface.rows import Row, tests_of

AT = numpy.array([2, 0, -1], "int32")
ROWS = [
    Row("a[1]", (3, 2)),
    Row("a[1:3]", (4, 2)),
    Row("a[1, 1:, ::-2]", (2, 3, 4)),
    Row("a[:, -1]", (2, 3)),
    Row("a[1, 2]", (2, 3)),
    Row("a[-1]", (3,), reference="values grad"),
    Row("a[..., None, 1]", (2, 3), reference="values grad"),
    Row("a[:, b]", (2, 3), AT, reference="values"),
    Row("a[b, ..., b]", (3, 2, 3), AT, reference=False),
    Row("a[a > 0]", (3, 4), reference=False),
    Row("a[a > 5]", (3, 4), reference=False),
    Row("a[:, b > 0, 1:]", (2, 3, 2), AT, reference=False),
]
test_against_numpy, test_against_reference = tests_of(ROWS)


def draw_key(random, shape):
    """An index that NumPy mostly accepts."""
    items, axis = [], 0
    while axis < len(shape) and random.random() < 0.85:
        size, kind = shape[axis], random.integers(10)
        axis += 1
        if kind < 3:
            ends = [None if random.random() < 0.5 else int(random.integers(-5, 6)) for _ in "ab"]
            items.append(slice(*ends, [None, 1, 2, -1, -3][random.integers(5)]))
        elif kind < 5:
            items.append(int(random.integers(-size, size + 1)))
        elif kind < 8 and size:
            at = random.integers(-size, size, [(2,), (2, 1), (1,), (), (0,)][random.integers(5)])
            items.append(at.tolist() if at.ndim and random.random() < 0.3 else numpy.asarray(at))
        else:
            covered = shape[axis - 1 : axis + random.integers(2)]
            items.append(random.random(covered) < 0.6)
            axis += len(covered) - 1
    for extra in (None, None, ..., bool(random.integers(3))):
        if random.random() < 0.2:
            items.insert(random.integers(len(items) + 1), extra)
    return items[0] if len(items) == 1 else tuple(items)


def draws(count):
    random = numpy.random.default_rng(0)
    for _ in range(count):
        shape = tuple(random.choice([0, 1, 2, 3, 4], random.integers(5), p=[0.04, *[0.24] * 4]))
        host = numpy.asarray(random.standard_normal(shape), "float32")
        key = draw_key(random, shape)
        try:
            with warnings.catch_warnings(action="error"):  # NumPy 1.23 only warns of a few.
                places = numpy.arange(host.size).reshape(shape)[key]
        except (IndexError, DeprecationWarning):
            places = None
        yield host, key, places


def on_device(key):
    if isinstance(key, tuple):
        return tuple(map(on_device, key))
    return np.array(key) if isinstance(key, numpy.ndarray) else key


def check_reading(read, host, key, places):
    a = np.array(host)
    a.attach_grad()
    with mx.autograd.record():
        part = read(a)
    assert (part.shape, part.tolist()) == (places.shape, host[key].tolist()), key
    head = numpy.arange(1, places.size + 1, dtype="float32")
    part.backward(np.array(head.reshape(places.shape)))
    expected = numpy.bincount(places.ravel(), head, host.size).reshape(host.shape)
    numpy.testing.assert_array_equal(a.grad.asnumpy(), expected, repr(key))


def test_reading_is_as_in_numpy():
    for host, key, places in draws(600):
        if places is None:
            with pytest.raises(IndexError):
                np.array(host)[key]
            continue
        part = np.array(host)[key]
        assert type(part) is np.ndarray
        assert (part.shape, part.tolist()) == (places.shape, host[key].tolist()), key
        check_reading(lambda a, key=key: a[on_device(key)], host, key, places)


def test_symbols_read_as_arrays_do():
    for host, key, places in draws(400):
        graph = mx.sym.var("a").as_np_ndarray()[key].tojson()

        def read(a, graph=graph):
            with mx.util.np_shape():
                return on_graph(graph)(a)[0].as_np_ndarray()

        if places is None:
            # A graph checks positions as it gathers, so an empty result may come without an error.
            with contextlib.suppress(mx.MXNetError):
                assert read(np.array(host)).asnumpy().size == 0, key
        else:
            check_reading(read, host, key, places)


def test_writing_is_as_in_numpy():
    for number, (host, key, places) in enumerate(draws(600)):
        if places is None:
            continue
        shape = [places.shape, places.shape[-1:], ()][number % 3]
        value = numpy.arange(numpy.prod(shape), dtype="float32").reshape(shape) + 10
        expected = host.copy()
        expected[key] = value
        plain, a, b = np.array(host), np.array(host), np.array(value)
        plain[key] = value.tolist() if value.size else value
        numpy.testing.assert_array_equal(plain.asnumpy(), expected, repr(key))

        b.attach_grad()
        with mx.autograd.record():
            a[on_device(key)] = b
        numpy.testing.assert_array_equal(a.asnumpy(), expected, repr(key))
        if places.size:
            a.backward()
        uses = [(expected == each).sum() for each in value.flat]
        assert b.grad.asnumpy().ravel().tolist() == uses, key


def test_views_are_those_of_the_reference(reference):
    keys = "0 1:2 0,1 0,1,2 0,1:3 :,0 ... None 0,None () ::-1 [0] 0,...,1:2 :1,:1,::2 :"
    checks = ", ".join(f"mx.np.shares_memory(a, a[{key}])" for key in keys.split())
    theirs = reference(f"a = mx.np.zeros((2, 3, 4)); result = {checks}")
    assert eval(checks, {"mx": mx, "a": np.zeros((2, 3, 4))}) == theirs


def test_only_basic_indices_give_views():
    a = np.array([[1, 2], [3, 4]])
    a[1][0][...] = 9
    a[np.array(0, dtype="int32")][...] = 7
    assert a.tolist() == [[1, 2], [9, 4]]
    assert not np.may_share_memory(a[0], a[1])
    assert not np.shares_memory(a, a[:0])
    assert not np.shares_memory(a, a.as_in_ctx(mx.cpu(1)))


def test_a_mask_of_unknown_dtype_is_explained():
    a, mask = np.array([1, 2]), np.array([False, True], dtype="bool")
    with pytest.raises(mx.MXNetError, match=r"astype\('bool'\)"):
        on_graph(graph_of("a[b]", 2))(a, mask)
    assert on_graph(graph_of("a[b.astype('bool')]", 2))(a, mask)[0].asnumpy().tolist() == [2]


def test_several_outputs_are_a_list_and_one_is_not():
    x, y = (mx.sym.var(name).as_np_ndarray() for name in "xy")
    group = mx.sym.Group([x, y], type(x))
    assert repr(group) == "<_Symbol group [<_Symbol x>, <_Symbol y>]>"
    assert (len(group), group[-1].name, [part.name for part in group]) == (2, "y", ["x", "y"])
    for misuse in (len, list):
        with pytest.raises(TypeError, match="known only when it runs"):
            misuse(x)
    for key in ("x", 1.0, (..., ...)):
        with pytest.raises(IndexError):
            x[key]
    with pytest.raises(NotImplementedError, match="where"):
        x[0] = 1
