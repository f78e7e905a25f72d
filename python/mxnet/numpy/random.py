"""Random numbers, as in `numpy.random`. `npx.random.seed` makes them repeatable.

A parameter is a number or an array. `size` is the shape of the result, to which the parameters must
broadcast; by default it is theirs. Results are float32 unless `dtype` says otherwise.
"""

import math
import numbers
import sys
import warnings
from typing import Any

from ..context import Context, current_context
from ..symbol import Symbol
from ._array import ndarray
from ._calls import Tensor, call, is_tensor
from ._sampling import Size, as_tensor, draw, moved, require_sign, sizes

__all__ = [
    "beta",
    "chisquare",
    "choice",
    "exponential",
    "gamma",
    "gumbel",
    "logistic",
    "lognormal",
    "multinomial",
    "multivariate_normal",
    "normal",
    "pareto",
    "power",
    "rand",
    "randint",
    "randn",
    "rayleigh",
    "shuffle",
    "uniform",
    "weibull",
]

Place = Context | None


def uniform(
    low: Any = 0.0,
    high: Any = 1.0,
    size: Size = None,
    dtype: Any = None,
    ctx: Place = None,
    out: Tensor = None,
) -> Tensor:
    """Draws evenly from `low` up to `high`."""
    return draw("_npi_uniform", {"low": low, "high": high}, size, dtype=dtype, ctx=ctx, out=out)


def normal(
    loc: Any = 0.0,
    scale: Any = 1.0,
    size: Size = None,
    dtype: Any = None,
    ctx: Place = None,
    out: Tensor = None,
) -> Tensor:
    """Draws with mean `loc` and standard deviation `scale`, both of which get gradients."""
    require_sign("scale", scale)
    return draw("_npi_normal", {"loc": loc, "scale": scale}, size, dtype=dtype, ctx=ctx, out=out)


def rand(*size: int, **kwargs: Any) -> Tensor:
    """Draws evenly from [0, 1), in the shape that the arguments spell. Keywords go to `uniform`."""
    return uniform(0, 1, size or None, **kwargs)


def randn(*size: int, **kwargs: Any) -> Tensor:
    """Standard normal draws, in the shape that the arguments spell. Keywords go to `normal`."""
    return normal(0, 1, size or None, **kwargs)


def lognormal(
    mean: Any = 0.0,
    sigma: Any = 1.0,
    size: Size = None,
    dtype: Any = None,
    ctx: Place = None,
    out: Tensor = None,
) -> Tensor:
    """Draws whose logarithms are normal, with this mean and standard deviation."""
    if out is not None:
        size, dtype = out.shape if size is None else size, dtype or out.dtype
    return call("_npi_exp", normal(mean, sigma, size, dtype, ctx), out=out)


def logistic(
    loc: Any = 0.0, scale: Any = 1.0, size: Size = None, ctx: Place = None, out: Tensor = None
) -> Tensor:
    """Draws that are below x with probability sigmoid((x - loc) / scale). Has gradients."""
    require_sign("scale", scale)
    return draw("_npi_logistic", {"loc": loc, "scale": scale}, size, ctx=ctx, out=out)


def gumbel(
    loc: Any = 0.0, scale: Any = 1.0, size: Size = None, ctx: Place = None, out: Tensor = None
) -> Tensor:
    """Draws that are below x with probability exp(-exp((loc - x) / scale)). Has gradients."""
    require_sign("scale", scale)
    return draw("_npi_gumbel", {"loc": loc, "scale": scale}, size, ctx=ctx, out=out)


def exponential(
    scale: Any = 1.0, size: Size = None, ctx: Place = None, out: Tensor = None
) -> Tensor:
    """Waiting times whose mean is `scale`, which gets a gradient."""
    require_sign("scale", scale)
    return draw("_npi_exponential", {"scale": scale}, size, ctx=ctx, out=out)


def rayleigh(scale: Any = 1.0, size: Size = None, ctx: Place = None, out: Tensor = None) -> Tensor:
    """Lengths of plane vectors whose coordinates are normal with this scale. Has a gradient."""
    require_sign("scale", scale)
    return draw("_npi_rayleigh", {"scale": scale}, size, ctx=ctx, out=out)


def weibull(a: Any, size: Size = None, ctx: Place = None, out: Tensor = None) -> Tensor:
    """Draws that are above x with probability exp(-x ** a). Has a gradient."""
    require_sign("a", a, may_be_zero=False)
    return draw("_npi_weibull", {"a": a}, size, ctx=ctx, out=out)


def pareto(a: Any, size: Size = None, ctx: Place = None, out: Tensor = None) -> Tensor:
    """Draws that are above x with probability (1 + x) ** -a. Has a gradient."""
    require_sign("a", a, may_be_zero=False)
    return draw("_npi_pareto", {"a": a}, size, ctx=ctx, out=out)


def power(a: Any, size: Size = None) -> Tensor:
    """Draws from [0, 1] that are below x with probability x ** a."""
    require_sign("a", a, may_be_zero=False)
    return draw("_npi_powerd", {"a": a}, size)


def gamma(
    shape: Any,
    scale: Any = 1.0,
    size: Size = None,
    dtype: Any = None,
    ctx: Place = None,
    out: Tensor = None,
) -> Tensor:
    """Draws from a gamma distribution, whose mean is `shape * scale`."""
    require_sign("shape", shape)
    require_sign("scale", scale)
    return draw("_npi_gamma", {"shape": shape, "scale": scale}, size, dtype=dtype, ctx=ctx, out=out)


def chisquare(df: Any, size: Size = None, dtype: Any = None, ctx: Place = None) -> Tensor:
    """Draws that are distributed as sums of the squares of `df` standard normal ones."""
    require_sign("df", df, may_be_zero=False)
    df = df if isinstance(df, numbers.Real) else as_tensor(df, ctx)
    return gamma(df / 2, 2, size, dtype, ctx)


def _shape_of_beta(name: str, value: Any, ctx: Place) -> Any:
    require_sign(name, value, may_be_zero=False)
    if isinstance(value, numbers.Real):
        return value
    values = as_tensor(value, ctx).astype("float64")
    if isinstance(values, Symbol):  # MXNet could not load the check. `gamma` makes a vaguer one.
        return values
    bounds = {"low": sys.float_info.min, "high": math.inf, "expected": "a positive number"}
    return call("_within", values, what=name, **bounds)


def beta(a: Any, b: Any, size: Size = None, dtype: Any = None, ctx: Place = None) -> Tensor:
    """Draws from a beta distribution on [0, 1], whose mean is `a / (a + b)`."""
    a, b = _shape_of_beta("a", a, ctx), _shape_of_beta("b", b, ctx)
    zeros = 0 * a * b  # Each element of the result needs draws of its own.

    def log_of_gamma(shape: Any) -> Tensor:
        # A draw with a small shape is often too small for any float, and its logarithm is not.
        boosted = call("_npi_log", gamma(shape + zeros + 1, 1, size, "float64", ctx))
        return boosted - gamma(zeros + 1, 1 / shape, size, "float64", ctx)

    share = call("_npx_sigmoid", log_of_gamma(a) - log_of_gamma(b))
    return call("BlockGrad", share).astype(dtype or "float32")


def randint(
    low: int,
    high: int | None = None,
    size: Size = None,
    dtype: Any = None,
    ctx: Place = None,
    out: Tensor = None,
) -> Tensor:
    """Draws int64 or int32 from `low` up to but without `high`, or else from 0 up to `low`."""
    low, high = (0, low) if high is None else (low, high)
    if out is not None:
        size, dtype = out.shape if size is None else size, dtype or out.dtype
    shape, options = sizes(size) or (), {"dtype": dtype or "int64", "ctx": ctx}
    if math.prod(shape) == 0:
        return call("_npi_zeros", shape=shape, out=out, **options)
    options.update(low=int(low), high=int(high))
    if shape:
        return call("_npi_random_randint", shape=shape, out=out, **options)
    one = call("_npi_random_randint", shape=1, **options)
    return call("_np_reshape", one, newshape=(), out=out)


def choice(
    a: Any,
    size: Size = None,
    replace: bool = True,
    p: Any = None,
    ctx: Place = None,
    out: Tensor = None,
) -> Tensor:
    """Draws from the first axis of `a`, or from `range(a)`, in proportion to the weights `p`."""
    count = int(a) if isinstance(a, numbers.Integral) else None
    inputs = [
        as_tensor(each, ctx) for each in ([a] if count is None else []) + [p] * (p is not None)
    ]
    options = {"a": count, "size": sizes(size), "replace": bool(replace), "weighted": p is not None}
    if count is None:
        result = call("_npi_take", inputs[0], call("_npi_choice", *inputs, **options), out=out)
    else:
        result = call("_npi_choice", *inputs, ctx=ctx, out=out, **options)
    return moved(result, ctx if out is None else None)


def multinomial(n: int, pvals: Any, size: Size = None, **kwargs: Any) -> Tensor:
    """Counts how often each class comes in `n` trials. The last gets the chance that is left.

    The keywords may be `ctx` and `out`.
    """
    ctx = kwargs.pop("ctx", None)
    if is_tensor(pvals):
        counts = call("_npi_multinomial", pvals, n=n, size=sizes(size), **kwargs)
    else:
        chances, ctx = tuple(map(float, pvals)), ctx or current_context()
        counts = call("_npi_multinomial", n=n, pvals=chances, size=sizes(size), **kwargs)
    return moved(counts, ctx if kwargs.get("out") is None else None)


def multivariate_normal(
    mean: Any, cov: Any, size: Size = None, check_valid: str | None = None, tol: float | None = None
) -> Tensor:
    """Draws `size` vectors from each normal distribution in a stack of means and covariances.

    An eigenvalue of `cov` below `-tol` times the largest is an error, unless `check_valid` is
    "ignore" or, for arrays, "warn". `tol` is 1e-5 by default.
    """
    mean, cov, tol = as_tensor(mean), as_tensor(cov), 1e-5 if tol is None else tol
    checks = ("raise", "ignore", "warn") if isinstance(cov, ndarray) else ("raise", "ignore")
    if check_valid is not None and check_valid not in checks:
        raise ValueError(f"check_valid is {check_valid!r}; expected one of {checks}")
    if check_valid == "warn":
        values = call("_npi_eigvalsh", cov).asnumpy()
        if (values < -tol * abs(values).max(-1, keepdims=True, initial=0)).any():
            warnings.warn("cov has a negative eigenvalue", RuntimeWarning, stacklevel=2)
    limit = tol if check_valid in (None, "raise") else None
    return call("_multivariate_normal", mean, cov, size=sizes(size), tol=limit)


def shuffle(x: Tensor) -> None:
    """Puts the first axis of an array in a random order, in place."""
    if isinstance(x, Symbol):
        raise TypeError("a symbol cannot be changed in place; choice(x, n, replace=False) shuffles")
    call("_npi_shuffle", x, out=x)
