"""Random arrays. `mx.random.seed` makes them repeatable.

`shape` and `dtype` default to those of `out`, or else to one element of 32 bits. Where a
distribution's parameters are arrays, `shape` is drawn for each of their elements, on their context.
"""

import sys
from typing import Any

from .._fronts.random import Shape, draw, given, rate_of
from ..context import Context
from .ndarray import NDArray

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


def _shape(shape: Shape, parameter: object, out: NDArray | None) -> Shape:
    """One element, if nothing else gives a shape."""
    return 1 if shape is None and out is None and not isinstance(parameter, NDArray) else shape


def uniform(
    low: float | NDArray = 0,
    high: float | NDArray = 1,
    shape: Shape = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draws evenly from the interval that includes `low` and leaves out `high`."""
    options = {"shape": _shape(shape, low, out), "dtype": dtype, "ctx": ctx, "out": out, **kwargs}
    return draw(_operators, NDArray, "uniform", {"low": low, "high": high}, **options)


def normal(
    loc: float | NDArray = 0,
    scale: float | NDArray = 1,
    shape: Shape = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draws from the normal distribution with mean `loc` and standard deviation `scale`."""
    options = {"shape": _shape(shape, loc, out), "dtype": dtype, "ctx": ctx, "out": out, **kwargs}
    return draw(_operators, NDArray, "normal", {"loc": loc, "scale": scale}, **options)


def randn(*shape: int, **kwargs: Any) -> NDArray:
    """`normal`, with the sizes as separate arguments."""
    return normal(shape=shape, **kwargs)


def exponential(
    scale: float | NDArray = 1,
    shape: Shape = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draws from the exponential distribution whose mean is `scale`."""
    options = {"shape": _shape(shape, scale, out), "dtype": dtype, "ctx": ctx, "out": out}
    return draw(_operators, NDArray, "exponential", {"lam": rate_of(scale)}, **options, **kwargs)


def gamma(
    alpha: float | NDArray = 1,
    beta: float | NDArray = 1,
    shape: Shape = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draws from the gamma distribution with shape `alpha` and scale `beta`."""
    options = {"shape": _shape(shape, alpha, out), "dtype": dtype, "ctx": ctx, "out": out}
    return draw(_operators, NDArray, "gamma", {"alpha": alpha, "beta": beta}, **options, **kwargs)


def poisson(
    lam: float | NDArray = 1,
    shape: Shape = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draws counts from the Poisson distribution with mean `lam`, as floats."""
    options = {"shape": _shape(shape, lam, out), "dtype": dtype, "ctx": ctx, "out": out}
    return draw(_operators, NDArray, "poisson", {"lam": lam}, **options, **kwargs)


def negative_binomial(
    k: float | NDArray = 1,
    p: float | NDArray = 1,
    shape: Shape = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draws the number of failures before `k` successes, each of which has probability `p`."""
    options = {"shape": _shape(shape, k, out), "dtype": dtype, "ctx": ctx, "out": out}
    return draw(_operators, NDArray, "negative_binomial", {"k": k, "p": p}, **options, **kwargs)


def generalized_negative_binomial(
    mu: float | NDArray = 1,
    alpha: float | NDArray = 1,
    shape: Shape = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draws negative binomial counts with mean `mu` and variance `mu + alpha * mu**2`."""
    options = {"shape": _shape(shape, mu, out), "dtype": dtype, "ctx": ctx, "out": out}
    return draw(
        _operators,
        NDArray,
        "generalized_negative_binomial",
        {"mu": mu, "alpha": alpha},
        **options,
        **kwargs,
    )


def multinomial(
    data: NDArray,
    shape: Shape = None,
    get_prob: bool = False,
    out: Any = None,
    dtype: Any = "int32",
    **kwargs: Any,
) -> Any:
    """Draws `shape` classes from each set of probabilities along the last axis of `data`.

    With `get_prob`, a second result has the logarithm of each draw's probability, with a gradient.
    """
    options = given(shape=shape, get_prob=get_prob, out=out, dtype=dtype)
    return _operators._sample_multinomial(data, **options, **kwargs)


def randint(
    low: int,
    high: int,
    shape: Shape = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: NDArray | None = None,
    **kwargs: Any,
) -> NDArray:
    """Draws integers from `low` to `high - 1`, as int32 or int64."""
    options = given(shape=_shape(shape, low, out), dtype=dtype, ctx=ctx, out=out)
    return _operators._random_randint(low=low, high=high, **options, **kwargs)


def shuffle(data: NDArray, **kwargs: Any) -> NDArray:
    """A copy of `data` with the positions along its first axis in a random order."""
    return _operators._shuffle(data, **kwargs)
