"""Control flow, and the operators named `_contrib_*`, on arrays."""

import math
from typing import TYPE_CHECKING, Any

from .. import ndarray as nd
from .._fronts import operators as _operators
from .._fronts import zipfian as _zipfian
from ..context import Context
from ._contrib_updates import *  # noqa: F403
from ._control_flow import cond, foreach, while_loop
from .ndarray import NDArray

__all__ = ["cond", "foreach", "isfinite", "isinf", "isnan", "rand_zipfian", "while_loop"]


def isnan(data: NDArray) -> NDArray:
    """1 for each NaN and 0 for the rest, in the data's dtype."""
    return data != data


def isinf(data: NDArray) -> NDArray:
    """1 for each infinity of either sign and 0 for the rest, in the data's dtype."""
    return abs(data) == math.inf


def isfinite(data: NDArray) -> NDArray:
    """0 for each NaN or infinity and 1 for the rest, in the data's dtype."""
    return abs(data) < math.inf


def rand_zipfian(
    true_classes: NDArray, num_sampled: int, range_max: int, ctx: Context | None = None
) -> tuple[NDArray, NDArray, NDArray]:
    """Draws classes below `range_max`, class k with a probability of log(1 + 1 / (k + 1)), scaled.

    Returns them, and how often each true and each drawn class is expected among so many draws.
    """
    uniform = nd.random.uniform(shape=num_sampled, dtype="float64", ctx=ctx)
    true_classes = true_classes.as_in_context(uniform.context)
    return _zipfian.sample_with_counts(nd, uniform, true_classes, num_sampled, range_max)


_operators.offer(__name__, "_contrib_")

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
