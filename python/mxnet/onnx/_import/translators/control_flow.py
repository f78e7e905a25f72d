"""If, Loop and Scan, as the control-flow operators with their subgraphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from .... import symbol as sym
from ....symbol import Symbol
from ....symbol.symbol import _node
from ..graph import Scope
from ..node import Node, Results, translates
from ..refusals import Refused
from ..sizes import call
from ..values import Value, copy_of, full, view

_Shape = list[int | None] | None


class _Wiring:
    """The inputs of one control-flow node, and its subgraphs, which read them by position."""

    def __init__(self, node: Node) -> None:
        self._store = node.store
        self._inputs: dict[str, Symbol] = {}
        self._graphs: list[Symbol] = []

    def add_input(self, scope: Scope, name: str) -> int:
        if name not in self._inputs:
            captured = scope.captures.get(name)
            self._inputs[name] = self._store.symbol_of(name) if captured is None else captured
        return list(self._inputs).index(name)

    def add_graph(
        self, scope: Scope, outputs: Sequence[Value | Symbol], variables: Sequence[Value] = ()
    ) -> list[str]:
        """Returns the names of the graph's inputs, among which are all the `variables`."""
        heads = [copy_of(outputs[0], variables), *map(copy_of, outputs[1:])]
        self._graphs.append(sym.Group(heads))
        names = self._graphs[-1].list_inputs()
        for name in names:
            self.add_input(scope, name)
        return names

    def locations(self, names: Sequence[str]) -> list[int]:
        return list(map(list(self._inputs).index, names))

    def others(self, names: Sequence[str]) -> list[str]:
        return [name for name in self._inputs if name not in names]

    def apply(self, op: str, **params: Any) -> list[Symbol]:
        inputs = list(self._inputs.values())
        params["num_args"] = len(inputs) + len(self._graphs)
        params["num_outputs"] = len(self._graphs[-1].list_outputs())
        texts = {key: str(value) for key, value in params.items()}
        return list(_node(op, texts, inputs, subgraphs=self._graphs))


def _name(variable: Value) -> str:
    return variable.symbol.list_inputs()[0]


def _common_shape(first: _Shape, second: _Shape) -> _Shape:
    if first is None or second is None or len(first) != len(second):
        return None
    return [size if size == other else None for size, other in zip(first, second, strict=True)]


def _require_count(outputs: Sequence[Value], count: int) -> None:
    if len(outputs) != count:
        raise ValueError(f"a subgraph has {len(outputs)} outputs; expected {count}")


@translates("If")
def if_else(node: Node) -> Results:
    condition = node.inputs[0]
    graphs = [node.attr("then_branch"), node.attr("else_branch")]
    if (holds := condition.number()) is not None:
        return node.scope.nested(is_cut_off=False).run(graphs[0 if holds else 1], [])
    wiring, scope = _Wiring(node), node.scope.nested(is_cut_off=True)
    flag = scope.stand_in(condition.symbol, condition.dtype, None)
    locations = [wiring.locations(wiring.add_graph(scope, [flag]))]
    branches = []
    for graph in graphs:
        scope = node.scope.nested(is_cut_off=True)
        try:
            branches.append(scope.run(graph, []))
        except Refused:
            continue  # The other branch may have more to add to the list.
        _require_count(branches[-1], len(node.output_names))
        locations.append(wiring.locations(wiring.add_graph(scope, branches[-1])))
    if len(branches) < len(graphs):
        raise Refused
    keys = ("cond_input_locs", "then_input_locs", "else_input_locs")
    symbols = wiring.apply("_cond", **dict(zip(keys, locations, strict=True)))
    return [
        Value(symbol, first.dtype, _common_shape(first.fixed_shape, second.fixed_shape))
        for symbol, first, second in zip(symbols, *branches, strict=True)
    ]


def _stacked(symbol: Symbol, step: Value) -> Value:
    shape = step.fixed_shape
    return Value(symbol, step.dtype, None if shape is None else [None, *shape])


def _loop_body(
    node: Node, body: onnx.GraphProto, starts: Sequence[Value]
) -> tuple[Scope, list[Value], list[Value]]:
    """The body's scope, variables and outputs, with shapes that hold at every step."""
    shapes = [value.fixed_shape for value in starts]
    while True:
        scope = node.scope.nested(is_cut_off=True)
        variables = [
            scope.stand_in(start.symbol, start.dtype, shape)
            for start, shape in zip(starts, shapes, strict=True)
        ]
        outputs = scope.run(body, variables)
        _require_count(outputs, 1 + len(node.output_names))
        carried = zip(shapes[2:], outputs[1:], strict=False)
        wider = shapes[:2] + [_common_shape(shape, value.fixed_shape) for shape, value in carried]
        if wider == shapes:
            return scope, variables, outputs
        shapes = wider


@translates("Loop")
def loop(node: Node) -> Results:
    limit, condition = node.optional(0), node.optional(1)
    carried = [value for value in node.operands[2:] if value is not None]
    if limit is None and condition is None:
        raise ValueError("with neither a trip count nor a condition, it would never end")
    first = Value(full((), 0, np.int64), np.int64, ())
    going = Value(view(condition, ()) if condition else full((), True, bool), bool, ())
    scope, variables, outputs = _loop_body(node, node.attr("body"), [first, going, *carried])
    count, flag = variables[:2]
    finals, steps = outputs[1 : 1 + len(carried)], outputs[1 + len(carried) :]

    verdict = flag.symbol
    if limit is not None:
        is_early = call("_lesser", count, scope.stand_in(view(limit, ()), np.int64, ()))
        verdict = call("where", flag, is_early, full((), 0, np.int64))
    # A loop that is given no condition pays no heed to the body's.
    next_flag = view(outputs[0], ()) if condition else flag
    updated = [call("_plus_scalar", count, scalar=1), next_flag, *finals]

    wiring = _Wiring(node)
    tested = wiring.add_graph(scope, [verdict])
    read = wiring.add_graph(scope, [*steps, *updated], variables)
    symbols = wiring.apply(
        "_while_loop",
        max_iterations=None,
        num_out_data=len(steps),
        cond_input_locs=wiring.locations(tested),
        func_input_locs=wiring.locations(read),
        func_var_locs=[read.index(_name(variable)) for variable in variables],
    )
    lasts = zip(symbols[len(steps) + 2 :], variables[2:], strict=True)
    return [
        *(Value(symbol, variable.dtype, variable.fixed_shape) for symbol, variable in lasts),
        *map(_stacked, symbols, steps),
    ]


def _moved(value: Value, source: int, target: int) -> Value:
    """With one axis in another place."""
    if source == target:
        return value
    axes = [axis for axis in range(value.rank) if axis != value.axis(source)]
    axes.insert(value.axis(target), value.axis(source))
    shape = [value.shape[axis] for axis in axes]
    return Value(call("transpose", value, axes=tuple(axes)), value.dtype, shape)


def _directed(value: Value, is_backwards: int) -> Value:
    if not is_backwards:
        return value
    return Value(call("reverse", value, axis=0), value.dtype, value.shape)


@translates("Scan")
def scan(node: Node) -> Results:
    def settings(kind: str, count: int) -> list[tuple[int, int]]:
        axes, directions = (node.attr(f"{kind}_{x}", [0] * count) for x in ("axes", "directions"))
        return list(zip(axes, directions, strict=True))

    num_data = node.attr("num_scan_inputs")
    if not 0 < num_data <= len(node.inputs):
        raise ValueError(f"num_scan_inputs is {num_data}, and it has {len(node.inputs)} inputs")
    starts, scanned = node.inputs[:-num_data], node.inputs[-num_data:]
    scope = node.scope.nested(is_cut_off=True)
    states = [scope.stand_in(value.symbol, value.dtype, value.fixed_shape) for value in starts]
    data, slices = [], []
    for value, (axis, direction) in zip(scanned, settings("scan_input", num_data), strict=True):
        whole = _directed(_moved(value, axis, 0), direction)
        shape = whole.fixed_shape
        data.append(scope.stand_in(whole.symbol, whole.dtype, shape and shape[1:]))
        # `_foreach` leaves an axis on the slices of a vector.
        is_vector = shape is not None and len(shape) == 1
        slices.append(Value(view(data[-1], ()), whole.dtype, ()) if is_vector else data[-1])
    outputs = scope.run(node.attr("body"), [*states, *slices])
    _require_count(outputs, len(node.output_names))
    finals, steps = outputs[: len(states)], outputs[len(states) :]

    wiring = _Wiring(node)
    varying = [_name(variable) for variable in (*data, *states)]
    for name in varying:
        wiring.add_input(scope, name)
    read = wiring.add_graph(scope, [*steps, *finals], [*data, *states])
    symbols = wiring.apply(
        "_foreach",
        num_out_data=len(steps),
        in_data_locs=list(map(read.index, varying[:num_data])),
        in_state_locs=list(map(read.index, varying[num_data:])),
        remain_locs=list(map(read.index, wiring.others(varying))),
    )
    stacks = zip(map(_stacked, symbols, steps), settings("scan_output", len(steps)), strict=True)
    return [
        *(
            Value(symbol, state.dtype, state.fixed_shape)
            for symbol, state in zip(symbols[len(steps) :], states, strict=True)
        ),
        *(_moved(_directed(stack, direction), 0, axis) for stack, (axis, direction) in stacks),
    ]
