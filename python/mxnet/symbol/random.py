"""Symbols that draw anew each time they run. `mx.nd.random` describes the distributions.

Without `shape`, a draw from one distribution takes its shape from the graph around it.
"""

import sys
from typing import Any

from .._random import Shape, draw, given
from .symbol import Symbol

__all__ = ["normal", "normal_like", "randint", "randn", "shuffle", "uniform", "uniform_like"]

_operators = sys.modules[f"{__package__}._internal"]

uniform_like = _operators._random_uniform_like
normal_like = _operators._random_normal_like


def uniform(
    low: float | Symbol = 0,
    high: float | Symbol = 1,
    shape: Shape = None,
    dtype: Any = None,
    **kwargs: Any,
) -> Symbol:
    """Draws evenly from the interval that includes `low` and leaves out `high`."""
    parameters = {"low": low, "high": high}
    return draw(_operators, Symbol, "uniform", parameters, shape=shape, dtype=dtype, **kwargs)


def normal(
    loc: float | Symbol = 0,
    scale: float | Symbol = 1,
    shape: Shape = None,
    dtype: Any = None,
    **kwargs: Any,
) -> Symbol:
    """Draws from the normal distribution with mean `loc` and standard deviation `scale`."""
    parameters = {"loc": loc, "scale": scale}
    return draw(_operators, Symbol, "normal", parameters, shape=shape, dtype=dtype, **kwargs)


def randn(*shape: int, **kwargs: Any) -> Symbol:
    """`normal`, with the sizes as separate arguments."""
    return normal(shape=shape, **kwargs)


def randint(low: int, high: int, shape: Shape = None, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Draws integers from `low` to `high - 1`, as int32 or int64."""
    options = given(shape=shape, dtype=dtype, **kwargs)
    return _operators._random_randint(low=low, high=high, **options)


def shuffle(data: Symbol, **kwargs: Any) -> Symbol:
    """`data` with the positions along its first axis in a random order."""
    return _operators._shuffle(data, **kwargs)
