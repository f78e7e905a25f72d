"""Weighted means, differences, percentiles and counts."""

import numbers
from typing import Any

import numpy

from .._array import ndarray
from .._calls import Tensor, call, is_tensor
from .._methods import function
from ._arguments import as_tensor
from .reductions import Axes, max
from .sorting import argsort

__all__ = ["average", "bincount", "diff", "ediff1d", "histogram", "percentile", "quantile"]


def _beside(tensor: Tensor, values: Any, floats: str | None = None) -> Tensor:
    """`values` as a tensor that can meet `tensor`, with `floats` as the dtype of any reals."""
    if is_tensor(values):
        return values
    given = numpy.asarray(values)
    if given.dtype.kind == "f":
        is_double = isinstance(tensor, ndarray) and tensor.dtype == "float64"
        given = given.astype(floats or ("float64" if is_double else "float32"))
    return as_tensor(given, tensor)


def average(
    a: Tensor, axis: Axes = None, weights: Any = None, returned: bool = False, out: Tensor = None
) -> Any:
    """The mean over axes, and with `returned` also the sums of the weights.

    `weights` has the shape of `a`, or is a vector along the one `axis`.
    """
    inputs = [a] if weights is None else [a, _beside(a, weights)]
    weighted = weights is not None
    results = call(
        "_npi_average", *inputs, axis=axis, returned=returned, weighted=weighted, out=out
    )
    return list(results) if returned else results


def _border(a: Tensor, values: Any, axis: int) -> Tensor:
    """What `diff` joins to `a`: a scalar fills one slice."""
    if not isinstance(values, numbers.Number) and getattr(values, "ndim", None) != 0:
        return _beside(a, values)
    return max(function("zeros_like")(a), axis, keepdims=True, initial=0) + values


def diff(a: Tensor, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Tensor:
    """The differences of neighbours along an axis, taken `n` times. Bools are compared.

    `prepend` and `append` are first joined to `a` along that axis.
    """
    if n != 0 and (prepend is not None or append is not None):
        before = [] if prepend is None else [_border(a, prepend, axis)]
        after = [] if append is None else [_border(a, append, axis)]
        a = function("concatenate")([*before, a, *after], axis)
    return call("_npi_diff", a, n=n, axis=axis)


def ediff1d(ary: Tensor, to_end: Any = None, to_begin: Any = None) -> Tensor:
    """The differences of neighbours in the flattened array, between `to_begin` and `to_end`."""
    inputs = [ary]
    params: dict[str, Any] = {}
    for name, values in (("to_begin", to_begin), ("to_end", to_end)):
        if isinstance(values, numbers.Number):
            params[f"{name}_scalar"] = values
        elif values is not None:
            params[f"{name}_arr_given"] = True
            inputs.append(_beside(ary, values, "float64"))
    return call("_npi_ediff1d", *inputs, **params)


def _percentile(a: Tensor, q: Any, scale: int, **params: Any) -> Tensor:
    if isinstance(q, numbers.Real):
        return call("_npi_percentile", a, q_scalar=float(q) * scale, **params)
    q = _beside(a, q, "float64")
    return call("_npi_percentile", a, q if scale == 1 else q.astype("float64") * scale, **params)


def percentile(
    a: Tensor,
    q: Any,
    axis: Axes = None,
    out: Tensor = None,
    overwrite_input: bool | None = None,
    interpolation: str = "linear",
    keepdims: bool = False,
    *,
    method: str | None = None,
) -> Tensor:
    """The values below which `q` percent of `a` lie, over axes. The axes of `q` come first.

    `interpolation` is "linear", "lower", "higher", "midpoint" or "nearest"; `method` is its newer
    name. `overwrite_input` is a permission that is never needed.
    """
    return _percentile(
        a, q, 1, axis=axis, interpolation=method or interpolation, keepdims=keepdims, out=out
    )


def quantile(
    a: Tensor,
    q: Any,
    axis: Axes = None,
    out: Tensor = None,
    overwrite_input: bool | None = None,
    interpolation: str = "linear",
    keepdims: bool = False,
    *,
    method: str | None = None,
) -> Tensor:
    """As `percentile`, with `q` from 0 to 1."""
    return _percentile(
        a, q, 100, axis=axis, interpolation=method or interpolation, keepdims=keepdims, out=out
    )


def _range_of(a: Tensor) -> tuple[float, float]:
    if not isinstance(a, ndarray):
        raise ValueError("histogram: a symbol needs a range, or the edges of its bins")
    return (a.min().item(), a.max().item()) if a.size else (0, 1)


def _weights_in_bins(a: Tensor, weights: Tensor, counts: Tensor, edges: Tensor) -> Tensor:
    """In sorted order each bin is a run of values, as long as its count."""
    if isinstance(a, ndarray) and weights.shape != a.shape:
        raise ValueError(f"histogram: the weights have shape {weights.shape}; expected {a.shape}")
    join = function("concatenate")
    totals = weights.reshape(-1).take(argsort(a, None)).cumsum(dtype="float64")
    ends = join([(a < edges.min()).sum().reshape(1), counts]).cumsum()
    return diff(join([_beside(totals, [0.0]), totals]).take(ends))


def _vector_like(vector: Tensor, scalar: Tensor) -> Tensor:
    """In the dtype of `scalar`, which a symbol cannot tell. A scalar has no differences."""
    return ediff1d(scalar, to_end=vector)


def histogram(
    a: Tensor,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    normed: None = None,
    weights: Any = None,
    density: bool | None = None,
) -> list[Tensor]:
    """The int64 counts in each bin, and the edges. The last bin includes its upper edge.

    `bins` is the edges, or a number of equal bins over `range`, which is by default that of `a`.
    With `weights` they are added up in place of ones, and `density` makes the area 1.
    """
    if normed:
        raise NotImplementedError("histogram: normed is not supported; use density")
    if isinstance(bins, str):
        raise NotImplementedError(f"histogram: bins is {bins!r}; expected a number, or the edges")
    if isinstance(bins, numbers.Integral):
        low, high = _range_of(a) if range is None else map(float, range)
        values = a / 1  # Integers become floats, since the edges take their dtype.
        counts, edges = call("_npi_histogram", values, bin_cnt=bins, range=(low, high))
        exact = edges
    else:
        edges = _beside(a, bins)
        values = a.astype("float64")
        counts, exact = call("_npi_histogram", values, edges.astype("float64"))
    if weights is None and not density:
        return [counts, edges]
    totals = counts
    if weights is not None:
        weights = _beside(a, weights)
        totals = _weights_in_bins(values, weights, counts, exact)
    if density:
        totals = totals.astype("float64") / (totals.sum() * diff(exact.astype("float64")))
    like = (edges if weights is None else weights).sum()
    return [_vector_like(totals, like / 1 if density else like), edges]


def bincount(x: Tensor, weights: Any = None, minlength: int = 0) -> Tensor:
    """How often each whole number from 0 comes in a vector, or their weights. It waits for `x`."""
    if minlength < 0:
        raise ValueError(f"bincount: minlength is {minlength}; expected 0 or more")
    inputs = [x] if weights is None else [x, _beside(x, weights)]
    return call("_npi_bincount", *inputs, minlength=minlength, has_weights=weights is not None)
