"""Seeding, and the functions of `mx.nd.random`."""

from . import _core
from .base import integer_types
from .context import Context
from .ndarray.random import (
    exponential,
    gamma,
    generalized_negative_binomial,
    multinomial,
    negative_binomial,
    normal,
    poisson,
    randint,
    randn,
    shuffle,
    uniform,
)

__all__ = [
    "exponential",
    "gamma",
    "generalized_negative_binomial",
    "multinomial",
    "negative_binomial",
    "normal",
    "poisson",
    "randint",
    "randn",
    "seed",
    "shuffle",
    "uniform",
]


def seed(seed_state: int, ctx: Context | str = "all") -> None:
    """Makes the draws of all later operators repeatable, whatever the number of threads.

    Seeded together, contexts draw different numbers from each other. Seeded one by one with the
    same seed, they draw the same. Python's and NumPy's generators are not affected.
    """
    if not isinstance(seed_state, integer_types):
        raise ValueError(f"the seed must be an integer; got {seed_state!r}")
    _core.seed_random(int(seed_state), None if ctx == "all" else Context(ctx))
