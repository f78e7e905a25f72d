"""Functions of NumPy's arrays that NumPy has removed, and that `mx.np` still offers."""

import math
from typing import Any

import numpy as onp

__all__ = ["alltrue", "in1d", "mirr", "msort", "npv", "ppmt", "pv", "rate", "trapz"]

_IN_ADVANCE = {"end": 0, "finish": 0, "e": 0, 0: 0, "begin": 1, "beginning": 1, "start": 1}
_IN_ADVANCE |= {"b": 1, 1: 1}


def alltrue(*args: Any, **kwargs: Any) -> Any:
    return onp.all(*args, **kwargs)


def msort(a: Any) -> Any:
    return onp.sort(a, axis=0)


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    return onp.isin(ar1, ar2, assume_unique, invert).ravel()


def trapz(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    name = "trapezoid" if hasattr(onp, "trapezoid") else "trapz"
    return getattr(onp, name)(y, x, dx, axis)


# Money. A balance `pv` that earns `rate` and gets `pmt` in each of `nper` periods ends as `-fv`:
#
#     pv * growth + pmt * annuity + fv = 0


def _timing(when: Any) -> Any:
    """1 for payments at the start of a period, and 0 for those at its end."""
    given = onp.asarray(when, dtype=object)
    if unknown := [each for each in given.flat if each not in _IN_ADVANCE]:
        raise ValueError(f"when is {unknown[0]!r}; expected 'begin' or 1, or 'end' or 0")
    return onp.reshape([_IN_ADVANCE[each] for each in given.flat], given.shape)


def _doubles(*values: Any) -> list[Any]:
    return [onp.asarray(value, onp.float64) for value in values]


def _factors(rate: Any, periods: Any, timing: Any) -> tuple[Any, Any]:
    """What 1 grows to in so many periods, and what a payment of 1 in each of them does."""
    gain = onp.expm1(periods * onp.log1p(rate))  # Exact for small rates too.
    in_arrears = onp.where(rate == 0, periods, gain / onp.where(rate == 0, 1, rate))
    return gain + 1, in_arrears * (1 + rate * timing)


def pv(rate: Any, nper: Any, pmt: Any, fv: Any = 0, when: Any = "end") -> Any:
    rate, nper, pmt, fv = _doubles(rate, nper, pmt, fv)
    growth, annuity = _factors(rate, nper, _timing(when))
    return -(fv + pmt * annuity) / growth


def ppmt(rate: Any, per: Any, nper: Any, pv: Any, fv: Any = 0, when: Any = "end") -> Any:
    rate, per, nper, pv, fv = _doubles(rate, per, nper, pv, fv)
    timing = _timing(when)
    growth, annuity = _factors(rate, nper, timing)
    payment = -(fv + pv * growth) / annuity
    growth, annuity = _factors(rate, per - 1, timing)
    interest = -(pv * growth + payment * annuity) * rate / (1 + rate * timing)
    # A first payment in advance comes before any interest is due.
    return payment - onp.where((timing == 1) & (per == 1), 0, interest)


def rate(
    nper: Any,
    pmt: Any,
    pv: Any,
    fv: Any,
    when: Any = "end",
    guess: Any = None,
    tol: float | None = None,
    maxiter: int = 100,
) -> Any:
    nper, pmt, pv, fv, estimate = _doubles(nper, pmt, pv, fv, 0.1 if guess is None else guess)
    timing = _timing(when)

    def imbalance(at: Any) -> Any:
        growth, annuity = _factors(at, nper, timing)
        return pv * growth + pmt * annuity + fv

    nudge, is_found = 1e-7, onp.False_
    with onp.errstate(all="ignore"):  # Newton's method. Where it fails, the result is NaN.
        for _ in range(maxiter):
            slope = (imbalance(estimate + nudge) - imbalance(estimate - nudge)) / (2 * nudge)
            step = imbalance(estimate) / slope
            estimate = estimate - step
            is_found = abs(step) < (1e-6 if tol is None else tol)
            if is_found.all():
                break
    return onp.where(is_found, estimate, math.nan)


def npv(rate: Any, values: Any) -> Any:
    rate, values = _doubles(rate, values)
    return (values * (1 + rate) ** -onp.arange(len(values))).sum(axis=0)


def mirr(values: Any, finance_rate: Any, reinvest_rate: Any) -> Any:
    values, reinvest_rate = _doubles(values, reinvest_rate)
    if not ((values > 0).any() and (values < 0).any()):
        return onp.float64(math.nan)
    earned = npv(reinvest_rate, onp.maximum(values, 0))
    spent = -npv(finance_rate, onp.minimum(values, 0))
    return (earned / spent) ** (1 / (len(values) - 1)) * (1 + reinvest_rate) - 1
