"""Symbols that draw anew each time they run. `mx.nd.random` describes the distributions.

Without `shape`, a draw from one distribution takes its shape from the graph around it.
"""

import sys
from typing import Any

from .._fronts.random import Shape, draw, given, rate_of
from .symbol import Symbol

__all__ = [
    "exponential",
    "exponential_like",
    "gamma",
    "gamma_like",
    "generalized_negative_binomial",
    "generalized_negative_binomial_like",
    "multinomial",
    "negative_binomial",
    "negative_binomial_like",
    "normal",
    "normal_like",
    "poisson",
    "poisson_like",
    "randint",
    "randn",
    "shuffle",
    "uniform",
    "uniform_like",
]

_operators = sys.modules[f"{__package__}._internal"]

uniform_like = _operators._random_uniform_like
normal_like = _operators._random_normal_like
exponential_like = _operators._random_exponential_like
gamma_like = _operators._random_gamma_like
poisson_like = _operators._random_poisson_like
negative_binomial_like = _operators._random_negative_binomial_like
generalized_negative_binomial_like = _operators._random_generalized_negative_binomial_like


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


def exponential(
    scale: float | Symbol = 1, shape: Shape = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """Draws from the exponential distribution whose mean is `scale`."""
    options = {"shape": shape, "dtype": dtype, **kwargs}
    return draw(_operators, Symbol, "exponential", {"lam": rate_of(scale)}, **options)


def gamma(
    alpha: float | Symbol = 1,
    beta: float | Symbol = 1,
    shape: Shape = None,
    dtype: Any = None,
    **kwargs: Any,
) -> Symbol:
    """Draws from the gamma distribution with shape `alpha` and scale `beta`."""
    options = {"shape": shape, "dtype": dtype, **kwargs}
    return draw(_operators, Symbol, "gamma", {"alpha": alpha, "beta": beta}, **options)


def poisson(
    lam: float | Symbol = 1, shape: Shape = None, dtype: Any = None, **kwargs: Any
) -> Symbol:
    """Draws counts from the Poisson distribution with mean `lam`, as floats."""
    options = {"shape": shape, "dtype": dtype, **kwargs}
    return draw(_operators, Symbol, "poisson", {"lam": lam}, **options)


def negative_binomial(
    k: float | Symbol = 1,
    p: float | Symbol = 1,
    shape: Shape = None,
    dtype: Any = None,
    **kwargs: Any,
) -> Symbol:
    """Draws the number of failures before `k` successes, each of which has probability `p`."""
    options = {"shape": shape, "dtype": dtype, **kwargs}
    return draw(_operators, Symbol, "negative_binomial", {"k": k, "p": p}, **options)


def generalized_negative_binomial(
    mu: float | Symbol = 1,
    alpha: float | Symbol = 1,
    shape: Shape = None,
    dtype: Any = None,
    **kwargs: Any,
) -> Symbol:
    """Draws negative binomial counts with mean `mu` and variance `mu + alpha * mu**2`."""
    options = {"shape": shape, "dtype": dtype, **kwargs}
    return draw(
        _operators, Symbol, "generalized_negative_binomial", {"mu": mu, "alpha": alpha}, **options
    )


def multinomial(
    data: Symbol, shape: Shape = None, get_prob: bool = True, dtype: Any = "int32", **kwargs: Any
) -> Symbol:
    """Draws `shape` classes from each set of probabilities along the last axis of `data`.

    With `get_prob`, a second result has the logarithm of each draw's probability, with a gradient.
    """
    options = given(shape=shape, get_prob=get_prob, dtype=dtype)
    return _operators._sample_multinomial(data, **options, **kwargs)


def randint(low: int, high: int, shape: Shape = None, dtype: Any = None, **kwargs: Any) -> Symbol:
    """Draws integers from `low` to `high - 1`, as int32 or int64."""
    options = given(shape=shape, dtype=dtype, **kwargs)
    return _operators._random_randint(low=low, high=high, **options)


def shuffle(data: Symbol, **kwargs: Any) -> Symbol:
    """`data` with the positions along its first axis in a random order."""
    return _operators._shuffle(data, **kwargs)
