"""Seeding, and the distributions that NumPy lacks."""

import numbers
from typing import Any

from ..context import Context
from ..numpy._calls import Tensor
from ..numpy._sampling import Size, draw, require_sign
from ..random import seed as _seed

__all__ = ["bernoulli", "normal_n", "seed", "uniform_n"]


def seed(seed: int, ctx: Context | str = "all") -> None:
    """Makes the draws of all later operators repeatable. It is `mx.random.seed`."""
    _seed(seed, ctx)


def bernoulli(
    prob: Any = None,
    logit: Any = None,
    size: Size = None,
    dtype: Any = None,
    ctx: Context | None = None,
    out: Tensor = None,
) -> Tensor:
    """Draws 1 with the probability `prob`, or `sigmoid(logit)`, and otherwise 0."""
    if (prob is None) == (logit is None):
        raise ValueError(
            f"got {'neither' if prob is None else 'both'} of prob and logit; expected one"
        )
    if isinstance(prob, numbers.Real) and not 0 <= float(prob) <= 1:
        raise ValueError(f"prob is {prob}; expected a number from 0 to 1")
    given, absent = ({"logit": logit}, "prob") if prob is None else ({"prob": prob}, "logit")
    options = {absent: None, "is_logit": prob is None, "dtype": dtype, "ctx": ctx, "out": out}
    return draw("_npi_bernoulli", given, size, **options)


def uniform_n(
    low: Any = 0.0,
    high: Any = 1.0,
    batch_shape: Size = None,
    dtype: Any = None,
    ctx: Context | None = None,
) -> Tensor:
    """As `np.random.uniform`, but the result's shape is `batch_shape` and then the parameters'."""
    return draw("_npi_uniform_n", {"low": low, "high": high}, batch_shape, dtype=dtype, ctx=ctx)


def normal_n(
    loc: Any = 0.0,
    scale: Any = 1.0,
    batch_shape: Size = None,
    dtype: Any = None,
    ctx: Context | None = None,
) -> Tensor:
    """As `np.random.normal`, but the result's shape is `batch_shape` and then the parameters'."""
    require_sign("scale", scale)
    return draw("_npi_normal_n", {"loc": loc, "scale": scale}, batch_shape, dtype=dtype, ctx=ctx)
