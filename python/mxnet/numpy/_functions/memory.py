"""Asking whether arrays lie in the same memory."""

from typing import Any

from .._array import ndarray
from .._calls import Tensor, call

__all__ = ["may_share_memory", "shares_memory"]


def shares_memory(a: Tensor, b: Tensor, max_work: int | None = None) -> Any:
    """Whether two arrays have an element in common. It takes one step, within any `max_work`."""
    if not (isinstance(a, ndarray) and isinstance(b, ndarray)):
        return call("_npi_share_memory", a, b)
    return a.ctx == b.ctx and call("_npi_share_memory", a, b).item()


def may_share_memory(a: Tensor, b: Tensor, max_work: int | None = None) -> Any:
    """As `shares_memory`: an array has no gaps, so the quick answer is the exact one."""
    return shares_memory(a, b, max_work)
