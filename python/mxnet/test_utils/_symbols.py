"""Checks of a symbol's values and gradients.

A `location` gives the arguments' values: a dict by name, or a list in the symbol's order. So do
`aux_states` and expected results.
"""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from ..context import Context
from ..executor import Executor
from ..ndarray import NDArray
from ..symbol import Symbol
from ._comparing import (
    Tolerance,
    assert_almost_equal,
    default_numeric_eps,
    get_tols,
    to_numpy,
)
from ._surroundings import default_context

__all__ = [
    "check_consistency", "check_numeric_gradient", "check_speed", "check_symbolic_backward",
    "check_symbolic_forward", "numeric_grad", "same_symbol_structure", "simple_forward",
]  # fmt: skip

Values = Mapping[str, Any] | Sequence[Any]


def _by_name(values: Values, names: Sequence[str]) -> dict[str, Any]:
    return dict(values) if isinstance(values, Mapping) else dict(zip(names, values, strict=False))


def _array(value: Any, ctx: Context, dtype: Any) -> NDArray:
    """NumPy's arrays take `dtype`, unless that is 'asnumpy'. Ours keep their own."""
    if isinstance(value, NDArray):
        return value.as_in_context(ctx)
    return nd.array(value, ctx, np.asarray(value).dtype if dtype == "asnumpy" else dtype)


def _arrays(values: Values | None, names: list[str], ctx: Context, dtype: Any) -> dict[str, Any]:
    named = _by_name(values or {}, names)
    if set(named) != set(names):
        raise ValueError(f"the symbol takes {names}, but the values are for {list(named)}")
    return {name: _array(named[name], ctx, dtype) for name in names}


def _grad_reqs(grad_req: str | Values, names: list[str]) -> dict[str, str]:
    if isinstance(grad_req, str):
        return dict.fromkeys(names, grad_req)
    return dict.fromkeys(names, "null") | _by_name(grad_req, names)


def _bind(
    sym: Symbol,
    ctx: Context | None,
    location: Values,
    aux_states: Values | None,
    grad_req: str | Values,
    dtype: Any,
    grad_stypes: Mapping[str, str] | None = None,
) -> Executor:
    """The gradient buffers start random, to show a gradient that is added or left out wrongly."""
    ctx = ctx or default_context()
    names = sym.list_arguments()
    args = _arrays(location, names, ctx, dtype)
    auxs = _arrays(aux_states, sym.list_auxiliary_states(), ctx, dtype)
    grads = {
        name: nd.array(np.random.normal(size=x.shape), ctx, x.dtype).tostype(
            (grad_stypes or {}).get(name, "default")
        )
        for name, x in args.items()
    }
    return sym.bind(ctx, args, grads, _grad_reqs(grad_req, names), auxs)


def _run_backward(executor: Executor, heads: Any, reqs: dict[str, str]) -> dict[str, np.ndarray]:
    """Returns what the pass adds to the buffers that accumulate, and what it writes to others."""
    buffers = {name: grad for name, grad in executor.grad_dict.items() if grad is not None}
    before = {name: grad.asnumpy() for name, grad in buffers.items()}
    executor.backward(heads)
    return {
        name: grad.asnumpy() - before[name] if reqs[name] == "add" else grad.asnumpy()
        for name, grad in buffers.items()
        if reqs[name] != "null"
    }


def simple_forward(
    sym: Symbol, ctx: Context | None = None, is_train: bool = False, **inputs: Any
) -> Any:
    """The symbol's output for these inputs as a NumPy array, or a list if it has several."""
    executor = _bind(sym, ctx, inputs, None, "null", np.float32)
    outputs = [output.asnumpy() for output in executor.forward(is_train)]
    return outputs[0] if len(outputs) == 1 else outputs


def check_symbolic_forward(
    sym: Symbol,
    location: Values,
    expected: Values,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Values | None = None,
    ctx: Context | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> list[NDArray]:
    """Asserts that the outputs in inference are `expected`, and returns them."""
    executor = _bind(sym, ctx, location, aux_states, "null", dtype)
    outputs = executor.forward(is_train=False)
    names = sym.list_outputs()
    wanted = [expected[name] for name in names] if isinstance(expected, Mapping) else expected
    for name, value, output in zip(names, wanted, outputs, strict=False):
        assert_almost_equal(value, output, rtol, atol, ("expected", name), equal_nan)
    return outputs


def check_symbolic_backward(
    sym: Symbol,
    location: Values,
    out_grads: Values | None,
    expected: Values,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    aux_states: Values | None = None,
    grad_req: str | Values = "write",
    ctx: Context | None = None,
    grad_stypes: Mapping[str, str] | None = None,
    equal_nan: bool = False,
    dtype: Any = np.float32,
) -> dict[str, NDArray | None]:
    """Asserts that the gradients for `out_grads` are `expected`, and returns their buffers."""
    ctx = ctx or default_context()
    wanted = _by_name(expected, sym.list_arguments())
    reqs = _grad_reqs(grad_req, sym.list_arguments())
    reqs = {name: req if name in wanted else "null" for name, req in reqs.items()}
    executor = _bind(sym, ctx, location, aux_states, reqs, dtype, grad_stypes)
    outputs = executor.forward(is_train=True)
    if isinstance(out_grads, Mapping):
        out_grads = [out_grads[name] for name in sym.list_outputs()]
    heads = None
    if out_grads is not None:
        heads = [_array(head, ctx, y.dtype) for head, y in zip(out_grads, outputs, strict=False)]
    for name, grad in _run_backward(executor, heads, reqs).items():
        names = "expected", f"the gradient of {name}"
        assert_almost_equal(wanted[name], grad, rtol, atol, names, equal_nan)
    return {name: executor.grad_dict[name] for name in wanted}


def _differences(
    executor: Executor, name: str, weights: Any, eps: float, is_train: bool
) -> np.ndarray:
    """The slopes of the weighted sum of the first output, by each element of one argument."""
    argument = executor.arg_dict[name]
    point = argument.asnumpy()
    states = [state.copy() for state in executor.aux_arrays]

    def restore(values: np.ndarray) -> None:
        argument[:] = values
        for state, saved in zip(executor.aux_arrays, states, strict=True):
            state[:] = saved

    slopes = np.zeros(point.shape)
    for index in np.ndindex(point.shape) if point.dtype.kind == "f" else ():
        ends, sums = [], []
        for step in eps / 2, -eps / 2:
            moved = point.copy()
            moved[index] += step
            restore(moved)
            ends.append(float(moved[index]))  # As rounded, which is not quite the step asked for.
            sums.append(executor.forward(is_train)[0].asnumpy().astype(float) * weights)
        slopes[index] = (sums[0] - sums[1]).sum() / ((ends[0] - ends[1]) or eps)
    restore(point)
    return slopes


def numeric_grad(
    executor: Executor,
    location: Mapping[str, Any],
    aux_states: Mapping[str, Any] | None = None,
    eps: float = 1e-4,
    use_forward_train: bool = True,
    dtype: Any = np.float32,
) -> dict[str, np.ndarray]:
    """The gradients of the sum of the first output, by central differences that are `eps` wide."""
    for name, value in location.items():
        executor.arg_dict[name][:] = to_numpy(value)
    for name, value in (aux_states or {}).items():
        executor.aux_dict[name][:] = to_numpy(value)
    return {
        name: _differences(executor, name, 1, eps, use_forward_train).astype(dtype)
        for name in location
    }


def check_numeric_gradient(
    sym: Symbol,
    location: Values,
    aux_states: Values | None = None,
    numeric_eps: float | None = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    grad_nodes: Values | None = None,
    use_forward_train: bool = True,
    ctx: Context | None = None,
    grad_stype_dict: Mapping[str, str] | None = None,
    dtype: Any = np.float32,
) -> None:
    """Asserts that the gradients of a symbol with one output agree with finite differences.

    `grad_nodes` lists the arguments to check, by default all, or maps each to its grad_req.
    """
    if len(sym.list_outputs()) != 1:
        raise ValueError(f"the symbol has the outputs {sym.list_outputs()}; expected one")
    reqs = _grad_reqs("write", sym.list_arguments())
    if grad_nodes is not None:
        chosen = (
            grad_nodes if isinstance(grad_nodes, Mapping) else dict.fromkeys(grad_nodes, "write")
        )
        reqs = _grad_reqs(chosen, sym.list_arguments())
    executor = _bind(sym, ctx, location, aux_states, reqs, dtype, grad_stype_dict)
    (output,) = executor.forward(is_train=True)
    # Unequal weights, so that errors cannot cancel in the sum.
    head = nd.array(np.random.uniform(0.1, 1.1, output.shape), output.context, output.dtype)
    eps = numeric_eps or default_numeric_eps()[np.dtype(output.dtype)]
    for name, grad in _run_backward(executor, [head], reqs).items():
        slopes = _differences(executor, name, head.asnumpy(), eps, use_forward_train)
        names = "the finite differences", f"the gradient of {name}"
        assert_almost_equal(slopes, grad, *get_tols(output, grad, rtol, atol), names)


def check_consistency(
    sym: Symbol | Sequence[Symbol],
    ctx_list: Sequence[Mapping[str, Any]],
    scale: float = 1.0,
    grad_req: str | Values = "write",
    arg_params: Mapping[str, Any] | None = None,
    aux_params: Mapping[str, Any] | None = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    raise_on_err: bool = True,
    ground_truth: Mapping[str, Any] | None = None,
    equal_nan: bool = False,
    use_uniform: bool = False,
    rand_type: Any = np.float64,
) -> Mapping[str, Any]:
    """Asserts that a symbol, or each of several, gives the same results however it is bound.

    Each entry of `ctx_list` holds arguments for `simple_bind`: a context, shapes and a `type_dict`.
    Values that `arg_params` lacks are drawn as `rand_type`, at this `scale`. Returns the outputs
    and gradients that the rest were held to: `ground_truth`, or those of the widest dtype.
    """
    symbols = [sym] * len(ctx_list) if isinstance(sym, Symbol) else sym
    if len(ctx_list) < 2 or len(symbols) != len(ctx_list):
        raise AssertionError(f"got {len(symbols)} symbols for {len(ctx_list)} bindings to compare")
    pairs = zip(symbols, ctx_list, strict=True)
    executors = [symbol.simple_bind(grad_req=grad_req, **options) for symbol, options in pairs]

    def draw(like: NDArray) -> np.ndarray:
        size = like.shape
        values = np.random.uniform(-1, 1, size) if use_uniform else np.random.normal(size=size)
        return np.asarray(scale * values, rand_type)

    args = {name: draw(x) for name, x in executors[0].arg_dict.items()} | dict(arg_params or {})
    output_names = symbols[0].list_outputs()

    def run(executor: Executor, heads: list[np.ndarray] | None) -> dict[str, Any]:
        for name, array in executor.arg_dict.items():
            array[:] = to_numpy(args[name])
        for name, array in executor.aux_dict.items():
            array[:] = to_numpy((aux_params or {}).get(name, 0))
        outputs = executor.forward(is_train=heads is not None)
        results: dict[str, Any] = dict(zip(output_names, outputs, strict=True))
        if heads is not None:
            pairs = zip(heads, outputs, strict=True)
            executor.backward([_array(head, y.context, y.dtype) for head, y in pairs])
            results |= {name: g for name, g in executor.grad_dict.items() if g is not None}
        return results

    def compare(heads: list[np.ndarray] | None) -> Mapping[str, Any]:
        results = [run(executor, heads) for executor in executors]
        widest = max(results, key=lambda found: np.dtype(found[output_names[0]].dtype).itemsize)
        truth = ground_truth or widest
        for number, found in enumerate(results):
            for name in truth.keys() & found.keys():
                names = f"{name} of binding {number}", "the truth"
                try:
                    assert_almost_equal(found[name], truth[name], rtol, atol, names, equal_nan)
                except AssertionError as error:
                    if raise_on_err:
                        raise
                    print(error)
        return truth

    truth = compare(None)
    if grad_req == "null":
        return truth
    # Exact in every floating-point type, so that all the bindings get the same.
    shapes = [y.shape for y in executors[0].outputs]
    return compare([np.asarray(np.random.normal(size=shape), np.float16) for shape in shapes])


def check_speed(
    sym: Symbol,
    location: Mapping[str, Any] | None = None,
    ctx: Context | None = None,
    N: int = 20,
    grad_req: str | None = None,
    typ: str = "whole",
    **kwargs: Any,
) -> float:
    """The mean seconds of `N` passes: 'forward', or the 'whole' with backward.

    Without a `location`, the keywords give shapes, and the values are random.
    """
    if typ not in ("whole", "forward"):
        raise ValueError(f"typ is {typ!r}; expected 'whole' or 'forward'")
    shapes = kwargs | {name: value.shape for name, value in (location or {}).items()}
    executor = sym.simple_bind(ctx or default_context(), grad_req or "write", **shapes)
    for name, array in executor.arg_dict.items():
        array[:] = to_numpy((location or {}).get(name, np.random.normal(size=array.shape)))

    def time_passes(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            outputs = executor.forward(is_train=typ == "whole")
            if typ == "whole":
                executor.backward(outputs)
        nd.waitall()
        return (time.perf_counter() - start) / count

    time_passes(1)  # The first makes the plan.
    return time_passes(N)


def same_symbol_structure(sym1: Symbol, sym2: Symbol) -> bool:
    """Whether the two have the same operators in the same order, whatever their parameters."""
    first, second = ([n["op"] for n in json.loads(s.tojson())["nodes"]] for s in (sym1, sym2))
    return first == second
