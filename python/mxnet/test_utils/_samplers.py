"""Statistical checks of a `generator`: a function that returns as many samples as it is asked."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._comparing import to_numpy

__all__ = [
    "chi_square_check", "gen_buckets_probs_with_ppf", "mean_check", "var_check", "verify_generator",
]  # fmt: skip

Generator = Callable[[int], Any]


def gen_buckets_probs_with_ppf(
    ppf: Callable[[float], float], nbuckets: int
) -> tuple[list[tuple[float, float]], list[float]]:
    """Equally likely intervals of a distribution with this quantile function, and their chances."""
    if nbuckets < 1:
        raise AssertionError(f"nbuckets is {nbuckets}; expected at least 1")
    edges = [ppf(i / nbuckets) for i in range(nbuckets + 1)]
    return list(itertools.pairwise(edges)), [1 / nbuckets] * nbuckets


def mean_check(generator: Generator, mu: float, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the samples' mean is within three standard errors of `mu`."""
    mean = to_numpy(generator(nsamples)).mean(dtype=float)
    return bool(abs(mean - mu) < 3 * sigma / math.sqrt(nsamples))


def var_check(generator: Generator, sigma: float, nsamples: int = 1000000) -> bool:
    """Whether the samples' variance is within three standard errors of `sigma` squared.

    The standard error is that of normal samples.
    """
    variance = to_numpy(generator(nsamples)).var(dtype=float)
    return bool(abs(variance - sigma**2) < 3 * sigma**2 * math.sqrt(2 / (nsamples - 1)))


def _chi_square_tail(statistic: float, freedom: int) -> float:
    """The upper incomplete gamma function at a whole or half number, which is a finite sum."""
    x = statistic / 2
    if x == 0 or math.isinf(x):
        return float(x == 0)
    powers = np.arange(freedom % 2 / 2, freedom / 2)
    terms = (math.exp(power * math.log(x) - x - math.lgamma(power + 1)) for power in powers)
    return sum(terms) + (math.erfc(math.sqrt(x)) if freedom % 2 else 0)


def chi_square_check(
    generator: Generator, buckets: Sequence[Any], probs: Sequence[float], nsamples: int = 1000000
) -> tuple[float, np.ndarray, np.ndarray]:
    """Pearson's test. Returns the p-value, and each bucket's observed and expected count.

    A bucket is a value, or an interval (low, high) that excludes its upper end.
    """
    if len(buckets) != len(probs):
        raise AssertionError(f"got {len(buckets)} buckets and {len(probs)} probabilities")
    samples = to_numpy(generator(nsamples)).ravel()

    def holds(bucket: Any) -> Any:
        return (
            (bucket[0] <= samples) & (samples < bucket[1]) if np.ndim(bucket) else samples == bucket
        )

    observed = np.array([np.count_nonzero(holds(bucket)) for bucket in buckets])
    expected = nsamples * np.asarray(probs, float)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.nansum((observed - expected) ** 2 / expected)
    return _chi_square_tail(statistic, len(buckets) - 1), observed, expected


def verify_generator(
    generator: Generator,
    buckets: Sequence[Any],
    probs: Sequence[float],
    nsamples: int = 1000000,
    nrepeat: int = 5,
    success_rate: float = 0.2,
    alpha: float = 0.05,
) -> list[float]:
    """Asserts that `chi_square_check` gives over `alpha` often enough, and returns its p-values."""
    checks = [chi_square_check(generator, buckets, probs, nsamples) for _ in range(nrepeat)]
    p_values = [check[0] for check in checks]
    if sum(p > alpha for p in p_values) < success_rate * nrepeat:
        _, observed, expected = checks[-1]
        raise AssertionError(
            f"the samples do not fit: the p-values are {p_values}, "
            f"and the last counts were {observed} where {expected} were expected"
        )
    return p_values
