"""Control flow, and the operators named `_contrib_*`, on symbols."""

from typing import TYPE_CHECKING, Any

from .. import symbol as sym
from .._fronts import operators as _operators
from .._fronts import zipfian as _zipfian
from ._control_flow import cond, foreach, while_loop
from .symbol import Symbol

__all__ = ["cond", "foreach", "rand_zipfian", "while_loop"]


def rand_zipfian(
    true_classes: Symbol, num_sampled: int, range_max: int
) -> tuple[Symbol, Symbol, Symbol]:
    """As `mx.nd.contrib.rand_zipfian`."""
    uniform = sym.random.uniform(shape=num_sampled, dtype="float64")
    return _zipfian.sample_with_counts(sym, uniform, true_classes, num_sampled, range_max)


_operators.offer(__name__, "_contrib_")

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
