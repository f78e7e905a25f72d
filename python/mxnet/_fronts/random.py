"""What `mx.nd.random` and `mx.sym.random` share: choosing the operator for a draw."""

import math
from types import ModuleType
from typing import Any

from ..base import numeric_types

Shape = int | tuple[int, ...] | list[int] | None


def given(**options: Any) -> dict[str, Any]:
    """Those that are not None. The operator has the defaults."""
    return {name: value for name, value in options.items() if value is not None}


def rate_of(scale: Any) -> Any:
    """The rate of an exponential distribution, from its mean."""
    if isinstance(scale, numeric_types) and scale == 0:
        return math.inf
    return 1.0 / scale


def draw(
    operators: ModuleType,
    array_type: type,
    distribution: str,
    parameters: dict[str, Any],
    **options: Any,
) -> Any:
    """Draws from one distribution if the parameters are numbers, and from many if arrays."""
    options = given(**options)
    values = parameters.values()
    if all(isinstance(value, numeric_types) for value in values):
        return getattr(operators, f"_random_{distribution}")(**parameters, **options)
    if not all(isinstance(value, array_type) for value in values):
        got = " and ".join(type(value).__name__ for value in values)
        raise ValueError(
            f"{distribution}: {' and '.join(parameters)} must be all numbers "
            f"or all {array_type.__name__}s; got {got}"
        )
    # The draws are made where the parameters are, so those go to `ctx` first.
    ctx = options.pop("ctx", None)
    arrays = values if ctx is None else [value.as_in_context(ctx) for value in values]
    return getattr(operators, f"_sample_{distribution}")(*arrays, **options)
