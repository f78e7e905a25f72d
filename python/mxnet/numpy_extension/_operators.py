"""Turns the operators that have a name `_npx_*` into functions for arrays and symbols alike."""

from typing import Any

from ..ndarray import NDArray
from ..numpy._calls import Tensor, call
from ..numpy._generated import functions_of

_HOME = "mxnet.numpy_extension"
_PREFIX, _IMAGE_PREFIX = "_npx_", "_npx__image_"


def reshape(a: Tensor, newshape: Any, reverse: bool = False, order: str = "C", **kw: Any) -> Any:
    """A copy in another shape, whose sizes may be codes.

    -1 infers a size, -2 keeps one, -3 drops an axis of size 1, -4 keeps all that remain, -5 merges
    two axes, and -6 splits one into the next two sizes. `reverse` reads from right to left.
    """
    return call("_npx_reshape", a, newshape=newshape, reverse=reverse, order=order, **kw)


def nonzero(a: Tensor, **kw: Any) -> Any:
    """The coordinates of the nonzero elements, as a row of int64 for each."""
    return call("_npx_nonzero", a, **kw)


def constraint_check(x: Tensor, msg: str = "Constraint violated.", **kw: Any) -> Any:
    """True if every element is. Otherwise it raises ValueError, or in a graph MXNetError."""
    if isinstance(x, NDArray) and not x.asnumpy().all():
        raise ValueError(msg)
    return call("_npx_constraint_check", x, msg=msg, **kw)


OPERATORS = functions_of(_PREFIX, _HOME)
OPERATORS |= {f.__name__: f for f in (reshape, nonzero, constraint_check)}
IMAGE_OPERATORS = functions_of(_IMAGE_PREFIX, _HOME)
