"""Control flow on arrays: plain Python loops, with the interface that symbols also have."""

from collections.abc import Callable
from typing import Any

from .._fronts.control_flow import (
    Layout,
    as_arguments,
    check_loop,
    flatten,
    regroup,
    require_count,
    split_step,
)
from .._kinds import call_back, either_kind
from ._calls import call
from ._creation import zeros
from .ndarray import NDArray


def _holds(verdict: Any) -> bool:
    return bool(verdict.asscalar() if isinstance(verdict, NDArray) else verdict)


def _stacked(steps: list[list[NDArray]], length: int, layout: Layout) -> Any:
    """Each output of the steps along a new first axis, padded with zeros to `length`."""
    outputs = []
    for values in zip(*steps, strict=True):
        output = call("stack", *values)
        if len(values) < length:
            padding = zeros((length - len(values), *values[0].shape), output.context, output.dtype)
            output = call("Concat", output, padding, dim=0)
        outputs.append(output)
    return regroup(outputs, layout)


@either_kind
def foreach(body: Callable[[Any, Any], Any], data: Any, init_states: Any) -> tuple[Any, Any]:
    """Runs `outputs, states = body(data[i], states)` for each i along the first axis.

    Returns the outputs, stacked, and the last states. Each may be an array or lists of arrays.
    """
    arrays, data_layout = flatten(data, NDArray, "the data of foreach")
    flatten(init_states, NDArray, "the states of foreach")
    if len(lengths := {len(array) for array in arrays}) != 1:
        raise ValueError(f"the data of foreach have the lengths {sorted(lengths)}; expected one")
    states, steps = init_states, []
    layout: Layout = []
    for slices in zip(*arrays, strict=True):
        result = call_back(body, regroup(slices, data_layout), states)
        outputs, layout, states = split_step(result, NDArray, "foreach")
        steps.append(outputs)
    return _stacked(steps, len(steps), layout), states


@either_kind
def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: int | None = None,
) -> tuple[Any, Any]:
    """Runs `outputs, loop_vars = func(*loop_vars)` while `cond(*loop_vars)` holds.

    Returns the outputs, stacked and padded with zeros to `max_iterations`, and the last variables.
    If there was no step, the outputs are an empty list.
    """
    variables, variable_layout = flatten(loop_vars, NDArray, "the variables of while_loop")
    count, limit = len(variables), check_loop(len(variables), max_iterations)
    steps: list[list[NDArray]] = []
    layout: Layout = []
    while len(steps) < limit and _holds(call_back(cond, *as_arguments(loop_vars))):
        outputs, layout, updated = split_step(
            call_back(func, *as_arguments(loop_vars)), NDArray, "while_loop"
        )
        variables, variable_layout = flatten(updated, NDArray, "the variables of while_loop")
        require_count(variables, count, "while_loop")
        loop_vars = updated
        steps.append(outputs)
    return _stacked(steps, limit, layout), regroup(variables, variable_layout)


def cond(pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any]) -> Any:
    """Returns `then_func()` if the one element of `pred` is nonzero, and else `else_func()`."""
    return then_func() if _holds(pred) else else_func()
