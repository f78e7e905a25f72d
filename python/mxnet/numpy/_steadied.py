"""Functions whose dtypes or parameters NumPy 2 changed, as NumPy 1.23 has them."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as onp

from ._host import map_leaves

_Function = Callable[..., Any]
_UNSET = inspect.signature(onp.nanquantile).parameters["keepdims"].default
# The methods for quantiles that pick an element, and so keep its dtype.
_PICKING = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")


def _in_double(results: Any) -> Any:
    return map_leaves(lambda result: result.astype(onp.float64), results)


def _density(normed: bool | None, density: bool | None) -> bool:
    if normed is not None and density is not None:
        raise TypeError("got both normed and density, which are two names for one option")
    return bool(normed or density)


def _histogram2d(
    x: Any,
    y: Any,
    bins: Any = 10,
    range: Any = None,
    normed: bool | None = None,
    weights: Any = None,
    density: bool | None = None,
) -> Any:
    density = _density(normed, density)
    return _in_double(onp.histogram2d(x, y, bins, range, weights=weights, density=density))


def _histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    normed: bool | None = None,
    weights: Any = None,
    density: bool | None = None,
) -> Any:
    density = _density(normed, density)
    return _in_double(onp.histogramdd(sample, bins, range, weights=weights, density=density))


def _quantiles(function: _Function) -> _Function:
    def quantiles(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: bool = False,  # A permission, which is not needed.
        method: str = "linear",
        keepdims: Any = _UNSET,
        *,
        interpolation: str | None = None,
    ) -> Any:
        if interpolation is not None and method != "linear":
            raise TypeError("got both method and interpolation, which are two names for one option")
        method = interpolation or method
        results = function(a, q, axis, out, method=method, keepdims=keepdims)
        return results if out is not None or method in _PICKING else _in_double(results)

    return quantiles


def _corrcoef(
    x: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: Any = _UNSET,
    ddof: Any = _UNSET,
    *,
    dtype: Any = None,
) -> Any:
    """`bias` and `ddof` scale a covariance and the variances alike, so they cancel."""
    return onp.corrcoef(x, y, rowvar, dtype=dtype)


def _loosened(operands: Sequence[Any]) -> list[Any]:
    """An array without axes counts as a number, which has no dtype, unless all are such arrays."""
    are_single = [
        isinstance(each, onp.ndarray | onp.generic) and not each.ndim for each in operands
    ]
    pairs = zip(operands, are_single, strict=True)
    return [each.item() if is_single and not all(are_single) else each for each, is_single in pairs]


def _binary(ufunc: _Function) -> _Function:
    return lambda x1, x2, *args, **kwargs: ufunc(*_loosened((x1, x2)), *args, **kwargs)


def _choose(a: Any, choices: Any, out: Any = None, mode: Any = "raise") -> Any:
    return onp.choose(a, _loosened(choices) if isinstance(choices, list) else choices, out, mode)


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    *choices, default = _loosened([*choicelist, default])
    return onp.select(condlist, choices, default)


def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    count = onp.count_nonzero(a, axis, keepdims=keepdims)
    return int(count) if axis is None and not keepdims else count


FUNCTIONS: dict[str, _Function] = {
    "choose": _choose,
    "corrcoef": _corrcoef,
    "count_nonzero": _count_nonzero,
    "divmod": _binary(onp.divmod),
    "heaviside": _binary(onp.heaviside),
    "histogram2d": _histogram2d,
    "histogramdd": _histogramdd,
    "nanpercentile": _quantiles(onp.nanpercentile),
    "nanquantile": _quantiles(onp.nanquantile),
    "select": _select,
}
