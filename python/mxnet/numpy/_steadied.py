"""Functions whose dtypes NumPy 2 changed. These give those of NumPy 1.23 with either release."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as onp

from ._host import map_leaves

_Function = Callable[..., Any]


def _in_double(function: _Function) -> _Function:
    @functools.wraps(function)
    def widening(*args: Any, **kwargs: Any) -> Any:
        results = function(*args, **kwargs)
        if kwargs.get("out") is not None:
            return results
        return map_leaves(lambda result: result.astype(onp.float64), results)

    return widening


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
    "count_nonzero": _count_nonzero,
    "divmod": _binary(onp.divmod),
    "heaviside": _binary(onp.heaviside),
    "histogram2d": _in_double(onp.histogram2d),
    "histogramdd": _in_double(onp.histogramdd),
    "nanpercentile": _in_double(onp.nanpercentile),
    "nanquantile": _in_double(onp.nanquantile),
    "select": _select,
}
