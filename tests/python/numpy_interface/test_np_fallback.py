"""The functions that are left to NumPy, and NumPy's functions on arrays of mx.np."""

import inspect

import numpy
import pytest

import mxnet as mx
from mxnet import np

INPUTS = {
    "v": numpy.array([0.5, -1.5, 3, 2], "float32"),
    "w": numpy.array([1, 2, 4, 8], "float32"),
    "m": numpy.array([[1, 5, 2], [7, 3, 9], [4, 8, 0]], "float32"),
    "n": numpy.array([[1, numpy.nan, 2], [7, 3, 9]], "float32"),
    "i": numpy.array([1, 0, 1, 1], "int32"),
    "u": numpy.array([5], "uint8"),
    "s": numpy.array(2.5, "float32"),
}
CALLS = """
    allclose(v,w) alltrue(i) alltrue(m,axis=0) apply_along_axis(sorted,0,m) argpartition(w,0)[:1]
    apply_over_axes(np.nanmax,m,[0]) argwhere(i) array_equal(v,v) array_equiv(v,w)
    choose(i,[v,w]) compress(i,v) corrcoef(m) correlate(v,w) count_nonzero(i) count_nonzero(m,0)
    cov(m) cov([1,2,4.]) digitize(v,w) divmod(v,w) divmod(s,2) divmod(v,i) extract(i,v)
    flatnonzero(i) float_power(w,v) frexp(v) heaviside(v,0.5) heaviside(s,0.5) histogram2d(v,w,2)
    histogram_bin_edges(v,2) histogramdd(m,1) i0(v) in1d(m,w) interp(v,w,w) intersect1d(v,w)
    isclose(v,w) isclose(s,s) isin(m,w) ix_(i,i) lexsort((v,w)) modf(v) msort(m) nanargmax(n)
    nanargmin(n,0) nancumprod(n) nancumsum(n,1) nanmax(n) nanmedian(n) nanmedian(n,1) nanmin(n,0)
    nanpercentile(n,30) nanpercentile(n,[30,60],1) nanprod(n) nanquantile(n,0.3,0) ndim(m)
    packbits(i) partition(w,0)[:1] piecewise(v,[i],[1,2]) poly(v) polyadd(v,w) polydiv(w,v)
    polyfit(v,w,1) polyint(v) polymul(v,w) polysub(v,w) positive(v) ptp(v) ptp(m,0) real(v)
    rollaxis(m,1) roots(v[:2]) searchsorted(w,v) searchsorted(w,3) select([v>1],[w]) setdiff1d(v,w)
    setxor1d(v,w) signbit(v) size(m) size(n,1) spacing(v) take_along_axis(v,i,0) trapz(v)
    tril_indices_from(m) trim_zeros(i[1:]) triu_indices_from(m,1) union1d(v,w) unpackbits(u)
    unwrap(w) vander(v) trapz(m,w[:3])
    divmod(s,s) choose(i,[s,2]) select([v>1],[w],s.astype(float))
    histogram2d(v,w,2,normed=True) nanquantile(v,[0.3],None,None,True,interpolation='lower')
"""


def outcomes(np, calls, inputs):
    """The kind, the dtype and the values of each result. It also runs in the reference."""

    def described(value):
        if isinstance(value, (list, tuple)):
            return [leaf for item in value for leaf in described(item)]
        if isinstance(value, np.ndarray):
            return [(value.dtype.name, value.asnumpy())]
        return [(f"host {getattr(value, 'dtype', type(value))}", value)]

    arrays = {name: np.array(values) for name, values in inputs.items()}
    return [described(eval("np." + call, {"np": np, **arrays})) for call in calls]


def test_results_are_those_of_the_reference(reference):
    source = f"{inspect.getsource(outcomes)}\nmx.npx.set_np()\n"
    source += "result = outcomes(mx.np, calls, inputs)\nmx.npx.reset_np()"
    calls = CALLS.split()
    theirs = reference(source, calls=calls, inputs=INPUTS)
    wrong = {}
    for call, found, expected in zip(calls, outcomes(np, calls, INPUTS), theirs, strict=True):
        kinds = [kind for kind, _ in found], [kind for kind, _ in expected]
        if kinds[0] != kinds[1]:
            wrong[call] = kinds
        for (_, ours), (_, other) in zip(found, expected, strict=True):
            assert numpy.shape(ours) == numpy.shape(other), call
            numpy.testing.assert_allclose(ours, other, rtol=1e-5, err_msg=call)
    assert not wrong


def test_money_balances_period_by_period():
    for when, timing in [("end", 0), ("begin", 1)]:
        rates = np.array([0, 0.01, 0.2], dtype="float64")
        principal = np.ppmt(rates[:, None], np.array([1, 2, 3, 4]), 4, 1000, when=when)
        balance, rate = numpy.full(3, 1000.0), rates.asnumpy()
        payment = 1000 / np.pv(rates, 4, -1, when=when).asnumpy()
        owed = []  # Just after each payment.
        for _ in range(4):
            balance = balance * (1 + rate) ** (1 - timing) - payment
            owed.append(balance)
            balance = balance * (1 + rate) ** timing
        numpy.testing.assert_allclose(balance, 0, atol=1e-9)
        numpy.testing.assert_allclose(principal.asnumpy().T, numpy.diff(owed, axis=0, prepend=1000))
        found = np.rate(4, np.array(-payment), 1000, 0, when=when)
        numpy.testing.assert_allclose(found.asnumpy(), rate, atol=1e-8)
    flows = np.array([-100, 60, 72])
    assert float(np.npv(0.2, flows)) == pytest.approx(0, abs=1e-12)
    assert float(np.mirr(flows, 0.1, 0.5)) == pytest.approx((162 / 100) ** 0.5 - 1)
    assert numpy.isnan(float(np.mirr(flows[1:], 0.1, 0.5)))
    assert numpy.isnan(float(np.rate(4, 1, 1, 1)))
    with pytest.raises(ValueError, match="when is 'soon'"):
        np.pv(0.1, 1, 1, when="soon")


def test_what_numpy_cannot_do_is_refused():
    a = np.array([1, 0, 1])
    with mx.autograd.record():
        assert (np.ndim(a), np.size(a), np.result_type(a)) == (1, 3, np.float32)
        for function in (np.ptp, numpy.median, numpy.add.reduce):
            with pytest.raises(ValueError, match="cannot be recorded"):
                function(a)
    with pytest.raises(ValueError, match="complex"):
        np.roots(a)
    with pytest.raises(TypeError, match="cannot take a symbol"):
        np.ptp(mx.sym.var("x").as_np_ndarray())
    with pytest.raises(TypeError, match="as_np_ndarray"):
        np.ptp(a.as_nd_ndarray())
    with pytest.raises(ValueError, match="read-only"):
        numpy.put(a, 0, 5)
    with pytest.raises(ValueError, match="expected one"):
        np.allclose(a, a.as_in_ctx(mx.cpu(1)))


def test_results_go_beside_the_inputs_or_into_out():
    a = np.array([[1, 4], [3, 9]], ctx=mx.cpu(1))
    out = np.array([0, 0], ctx=mx.cpu(1))
    assert np.ptp(a, 0).ctx == mx.cpu(1)
    assert np.nanmax(a, axis=0, out=out) is out
    assert out.tolist() == [3, 9]
    assert numpy.add.reduce(a, dtype="uint16").dtype == np.int32
    numpy.add.at(out, [0, 0], 1)
    assert out.tolist() == [5, 9]


@pytest.mark.parametrize(
    "source",
    [
        "numpy.sum(a, axis=0)",
        "numpy.sum(a, 0, None, None, True)",
        "numpy.max(a, 1, None, True)",
        "numpy.concatenate([host, a])",
        "numpy.linalg.norm(a)",
        "numpy.linalg.matrix_power(a, 2)",
        "numpy.median(a, axis=1)",
        "numpy.sin(a)",
        "numpy.logaddexp(a, host)",
        "numpy.multiply.outer(a, a)",
        "host - a",
        "host < a",
        "numpy.float32(3) / a",
        "numpy.float32(3) < a",
    ],
)
def test_numpy_dispatches(source):
    host = numpy.array([[1, 2], [4, 3]], "float32")
    found = eval(source, {"numpy": numpy, "host": host, "a": np.array(host.T)})
    expected = eval(source, {"numpy": numpy, "host": host, "a": host.T})
    assert type(found) is np.ndarray
    assert found.dtype == expected.dtype
    numpy.testing.assert_allclose(found.asnumpy(), expected, rtol=1e-6)


def test_dispatch_keeps_gradients_and_targets():
    a = np.array([1, 2])
    a.attach_grad()
    with mx.autograd.record():
        total = numpy.sum(numpy.float64(3) * numpy.square(a))
    total.backward()
    assert total.dtype == np.float32
    assert a.grad.tolist() == [6, 12]
    host = before = numpy.ones(2)
    host += a
    assert host is before
    assert host.tolist() == [2, 3]
    assert numpy.add(a, 1, out=a) is a
    assert a.tolist() == [2, 3]


def test_dispatch_defers_to_other_types():
    class Other:
        def __array_ufunc__(self, *args, **kwargs):
            return "other"

        __array_function__ = __array_ufunc__

    assert numpy.add(np.array(1), Other()) == "other"
    assert numpy.concatenate([np.array([1]), Other()]) == "other"


def test_options_of_ufuncs():
    unary = mx.util.wrap_np_unary_func(lambda x, out=None: (x, out))
    binary = mx.util.wrap_np_binary_func(lambda x1, x2, out=None: (x1, x2, out))
    assert unary(1, order="K", where=True) == (1, None)
    assert binary(1, 2, 3, dtype=None) == (1, 2, 3)
    for options, error in [
        ({"where": numpy.ones(2, bool)}, NotImplementedError),
        ({"dtype": "float16"}, NotImplementedError),
        ({"casting": "rough"}, TypeError),
        ({"colour": 1}, TypeError),
    ]:
        with pytest.raises(error, match=next(iter(options))):
            unary(1, **options)
