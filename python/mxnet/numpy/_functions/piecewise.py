"""Element-wise functions that choose among values, and polynomials."""

import math
from typing import Any

import numpy as onp

from ...ndarray._arithmetic import as_scalar
from .._array import ndarray
from .._calls import call, is_tensor
from .._conversion import array
from .._methods import function
from .._operands import as_floats, deliver, operands
from .binary import maximum, minimum

__all__ = ["clip", "polyval", "where"]


def clip(a: Any, a_min: Any, a_max: Any, out: Any = None) -> Any:
    """Limits the values to a range. A bound may be a number, an array, or None for no limit."""
    if a_min is None and a_max is None:
        raise ValueError("clip: a_min and a_max are both None; expected at least one bound")
    a, low, high = operands(
        "clip", a, -math.inf if a_min is None else a_min, math.inf if a_max is None else a_max
    )
    if is_tensor(a) and not is_tensor(low) and not is_tensor(high) and low <= high:
        result = call("_npi_clip", a, a_min=as_scalar(low), a_max=as_scalar(high))
    else:
        raised = a if a_min is None else maximum(a, low)
        result = raised if a_max is None else minimum(raised, high)
    return deliver("clip", result, out)


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    """x where the condition is nonzero, and y elsewhere. Without them, `nonzero(condition)`."""
    if x is None and y is None:
        return function("nonzero")(*operands("where", condition))
    if x is None or y is None:
        raise ValueError("where: got only one of x and y; expected both or neither")
    condition, x, y = operands("where", condition, x, y)
    if not is_tensor(condition):
        return x if condition else y
    if is_tensor(x) and is_tensor(y):
        return call("_npi_where", condition, x, y)
    if is_tensor(x):
        return call("_npi_where_rscalar", condition, x, scalar=as_scalar(y))
    if is_tensor(y):
        return call("_npi_where_lscalar", condition, y, scalar=as_scalar(x))
    return call("_npi_where_scalar2", condition, x=as_scalar(x), y=as_scalar(y))


def polyval(p: Any, x: Any) -> Any:
    """The values at x of the polynomial whose coefficients are p, from the highest power down."""
    if not is_tensor(p) and not is_tensor(x):
        return onp.polyval(p, x)
    p, x = operands("polyval", p, x)
    if isinstance(p, ndarray) and not is_tensor(x):
        x = array(x, as_floats(p).dtype if isinstance(x, float) else p.dtype, p.ctx)
    return call("_npi_polyval", p, x)
