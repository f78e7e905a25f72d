"""Control flow on symbols. Each body is traced once, and becomes a subgraph of one node."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from .._fronts.control_flow import (
    as_arguments,
    check_loop,
    flatten,
    regroup,
    require_count,
    split_step,
)
from .._kinds import call_back, either_kind
from ..attribute import AttrScope
from ._calls import call
from .symbol import Group, Symbol, _node, var

_SCOPE_KEY = "__subgraph_name__"
_scope_numbers: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)


class _Body:
    """Marks the nodes made in a `with` block, to tell them from those that they only use."""

    def __init__(self, name: str) -> None:
        self._mark = f"{name}{next(_scope_numbers[name])}"
        self._scope = AttrScope(**{_SCOPE_KEY: self._mark})

    def __enter__(self) -> "_Body":
        self._scope.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._scope.__exit__(*exception)

    @staticmethod
    def stand_ins(symbols: Sequence[Symbol]) -> list[Symbol]:
        """A variable for each symbol, to take its changing value in the body."""
        counts: defaultdict[str | None, Iterator[int]] = defaultdict(itertools.count)
        return [var(f"{symbol.name}-{next(counts[symbol.name])}") for symbol in symbols]

    def finish(self, outputs: Sequence[Symbol]) -> None:
        """Sets `graph`, and `sources`, which has the symbol behind each of its inputs."""
        heads: dict[Any, Symbol] = {}
        for output in outputs:
            if len(output.list_outputs()) != 1:
                raise ValueError(f"a body returns the group {output}; return its parts in a list")
            # MXNet needs each output to come from an operator of its own in the subgraph.
            is_own = output.attr(_SCOPE_KEY) == self._mark and output.attr("op_name") != "null"
            if not is_own or _identity(output) in heads:
                output = call("identity", output)
            heads[_identity(output)] = output
        if not heads:
            raise ValueError("a body must return at least one symbol")
        graph, sources = Group(list(heads.values()))._graph.cut_out(_SCOPE_KEY, self._mark)
        self.graph = Symbol(graph)
        self.sources = [Symbol(source) for source in sources]

    def locate(self, stand_ins: Sequence[Symbol], role: str) -> list[int]:
        places = {_identity(source): place for place, source in enumerate(self.sources)}
        for index, stand_in in enumerate(stand_ins):
            if _identity(stand_in) not in places:
                raise ValueError(f"the body does not use {role} {index}")
        return [places[_identity(stand_in)] for stand_in in stand_ins]


def _identity(symbol: Symbol) -> tuple[int, int]:
    return symbol._graph.identity()


class _Inputs:
    """The inputs of a node whose subgraphs may read the same ones."""

    def __init__(self) -> None:
        self.symbols: list[Symbol] = []
        self._places: dict[tuple[int, int], int] = {}

    def add(self, body: _Body, replaced: Iterable[tuple[Symbol, int, Symbol]] = ()) -> list[int]:
        """Where the body's inputs are. `replaced` has stand-ins, their numbers and their values."""
        variables = {_identity(old): ((0, number), new) for old, number, new in replaced}
        places = []
        for source in body.sources:
            key, symbol = variables.get(_identity(source), (_identity(source), source))
            if key not in self._places:
                self._places[key] = len(self.symbols)
                self.symbols.append(symbol)
            places.append(self._places[key])
        return places


def _apply(op: str, inputs: list[Symbol], bodies: list[_Body], **params: Any) -> list[Symbol]:
    params |= {"num_args": len(inputs) + len(bodies), "num_outputs": len(bodies[-1].graph)}
    text = {key: str(value) for key, value in params.items()}
    return list(_node(op, text, inputs, subgraphs=[body.graph for body in bodies]))


@either_kind
def foreach(
    body: Callable[[Any, Any], Any], data: Any, init_states: Any, name: str = "foreach"
) -> tuple[Any, Any]:
    """Runs `outputs, states = body(data[i], states)` for each i along the first axis.

    Returns the outputs, stacked, and the last states. Each may be a symbol or lists of symbols.
    `name` labels the nodes of the subgraph.
    """
    data, data_layout = flatten(data, Symbol, "the data of foreach")
    states, state_layout = flatten(init_states, Symbol, "the states of foreach")
    with _Body(name) as step:
        stand_ins = step.stand_ins([*data, *states])
        slices, old_states = stand_ins[: len(data)], stand_ins[len(data) :]
        result = call_back(body, regroup(slices, data_layout), regroup(old_states, state_layout))
        outputs, layout, new_states = split_step(result, Symbol, "foreach")
        new_states, state_layout = flatten(new_states, Symbol, "the states of foreach")
        require_count(new_states, len(states), "foreach")
        step.finish([*outputs, *new_states])
    data_places, state_places = step.locate(slices, "data"), step.locate(old_states, "state")
    rest = sorted(set(range(len(step.sources))).difference(data_places, state_places))
    results = _apply(
        "_foreach",
        [*data, *states, *(step.sources[i] for i in rest)],
        [step],
        num_out_data=len(outputs),
        in_data_locs=data_places,
        in_state_locs=state_places,
        remain_locs=rest,
    )
    return regroup(results, layout), regroup(results[len(outputs) :], state_layout)


@either_kind
def while_loop(
    cond: Callable[..., Symbol],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: int | None = None,
    name: str = "while_loop",
) -> tuple[Any, Any]:
    """Runs `outputs, loop_vars = func(*loop_vars)` while `cond(*loop_vars)` holds.

    Returns the outputs, stacked and padded with zeros to `max_iterations`, and the last variables.
    `name` labels the nodes of the subgraphs.
    """
    variables, variable_layout = flatten(loop_vars, Symbol, "the variables of while_loop")
    limit = check_loop(len(variables), max_iterations)
    with _Body(f"{name}_cond") as test:
        tested = test.stand_ins(variables)
        verdict = call_back(cond, *as_arguments(regroup(tested, variable_layout)))
        test.finish(flatten(verdict, Symbol, "the condition of while_loop")[0])
    with _Body(f"{name}_func") as step:
        stepped = step.stand_ins(variables)
        result = call_back(func, *as_arguments(regroup(stepped, variable_layout)))
        outputs, layout, updated = split_step(result, Symbol, "while_loop")
        updated, variable_layout = flatten(updated, Symbol, "the variables of while_loop")
        require_count(updated, len(variables), "while_loop")
        step.finish([*outputs, *updated])
    inputs = _Inputs()
    results = _apply(
        "_while_loop",
        inputs.symbols,
        [test, step],
        max_iterations=limit,
        num_out_data=len(outputs),
        cond_input_locs=inputs.add(test, zip(tested, itertools.count(), variables)),
        func_input_locs=inputs.add(step, zip(stepped, itertools.count(), variables)),
        func_var_locs=step.locate(stepped, "loop variable"),
    )
    return regroup(results, layout), regroup(results[len(outputs) :], variable_layout)


@either_kind
def cond(
    pred: Symbol, then_func: Callable[[], Any], else_func: Callable[[], Any], name: str = "cond"
) -> Any:
    """Runs only `then_func()` if the one element of `pred` is nonzero, and else `else_func()`.

    Both must return equally many symbols. `name` labels the nodes of the subgraphs.
    """
    bodies, counts = [], []
    for role, function in (("pred", lambda: pred), ("then", then_func), ("else", else_func)):
        with _Body(f"{name}_{role}") as body:
            outputs, layout = flatten(call_back(function), Symbol, f"the {role} part of cond")
            body.finish(outputs)
        bodies.append(body)
        counts.append(len(outputs))
    if counts[1] != counts[2]:
        raise ValueError(f"the branches of cond return {counts[1]} and {counts[2]} symbols")
    inputs = _Inputs()
    results = _apply(
        "_cond",
        inputs.symbols,
        bodies,
        cond_input_locs=inputs.add(bodies[0]),
        then_input_locs=inputs.add(bodies[1]),
        else_input_locs=inputs.add(bodies[2]),
    )
    return regroup(results, layout)
