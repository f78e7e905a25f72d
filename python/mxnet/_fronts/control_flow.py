"""What control flow on arrays and on symbols have in common."""

from collections.abc import Iterable, Iterator
from typing import Any

# Lists where the values were in lists or tuples, and None for each value.
Layout = list["Layout"] | None


# The helpers are not nested functions: one that calls itself is a cycle, which would keep a loop's
# arrays alive until the garbage collector ran.


def flatten(nested: Any, kind: type, role: str) -> tuple[list[Any], Layout]:
    """The values of type `kind` in `nested`, and how they were nested."""
    leaves: list[Any] = []
    return leaves, _collect(nested, leaves, kind, role)


def _collect(item: Any, leaves: list[Any], kind: type, role: str) -> Layout:
    if isinstance(item, list | tuple):
        return [_collect(part, leaves, kind, role) for part in item]
    if not isinstance(item, kind):
        raise TypeError(
            f"{role} must be a {kind.__name__} or lists of them; got {type(item).__name__}"
        )
    leaves.append(item)
    return None


def regroup(values: Iterable[Any], layout: Layout) -> Any:
    return _build(layout, iter(values))


def _build(part: Layout, remaining: Iterator[Any]) -> Any:
    return next(remaining) if part is None else [_build(inner, remaining) for inner in part]


def split_step(result: Any, kind: type, name: str) -> tuple[list[Any], Layout, Any]:
    """The flat outputs of one step of a loop, their layout, and the new states as they came."""
    if not isinstance(result, list | tuple) or len(result) != 2:
        raise TypeError(f"the body of {name} must return its outputs and its new states")
    outputs, states = ([] if part is None else part for part in result)
    return *flatten(outputs, kind, f"the outputs of {name}"), states


def as_arguments(loop_vars: Any) -> list[Any]:
    return list(loop_vars) if isinstance(loop_vars, list | tuple) else [loop_vars]


def check_loop(num_variables: int, max_iterations: Any) -> int:
    if max_iterations is None:
        raise ValueError("while_loop needs max_iterations")
    if num_variables == 0:
        raise ValueError("while_loop needs at least one loop variable")
    return int(max_iterations.asscalar() if hasattr(max_iterations, "context") else max_iterations)


def require_count(states: list[Any], expected: int, name: str) -> None:
    if len(states) != expected:
        raise ValueError(f"the body of {name} returns {len(states)} states; expected {expected}")
