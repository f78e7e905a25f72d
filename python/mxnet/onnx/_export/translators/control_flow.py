"""Loops and branches, whose subgraphs become ONNX's."""

from collections.abc import Sequence

from ..node import Node, translates
from ..structure import Structure
from ..values import BOOL, INT64, Shape, Spec, Value


def _inlined(
    node: Node, subgraph: int, values: Sequence[Value], places: Sequence[int]
) -> list[Value]:
    return node.translation.inline(node.subgraphs[subgraph], [values[place] for place in places])


def _holds(node: Node, values: Sequence[Value]) -> Value:
    return _inlined(node, 0, values, node.params.cond_input_locs)[0].truth().reshape()


def _common(first: Shape, second: Shape) -> Shape:
    if first is None or second is None or len(first) != len(second):
        return None
    return tuple(a if a == b else None for a, b in zip(first, second, strict=True))


def _either(first: Spec, second: Spec) -> Spec:
    shapes = _common(first.shape, second.shape), _common(first.traced, second.traced)
    return Spec(first.dtype, *shapes)


@translates("_cond", folds=False)
def cond(node: Node, *inputs: Value) -> list[Value]:
    params, builder = node.params, node.builder
    holds = _holds(node, inputs)
    first = builder.graph([], lambda: _inlined(node, 1, inputs, params.then_input_locs))
    second = builder.graph([], lambda: _inlined(node, 2, inputs, params.else_input_locs))
    dtypes = [spec.dtype for spec in node.outputs]
    results = builder.call_many("If", [holds], dtypes, then_branch=first, else_branch=second)
    for result, a, b in zip(results, first.outputs, second.outputs, strict=True):
        result.shape = _common(a.shape, b.shape)
    return results


@translates("_foreach", folds=False)
def foreach(node: Node, *inputs: Value) -> list[Value]:
    params, builder = node.params, node.builder
    data_count, state_count = len(params.in_data_locs), len(params.in_state_locs)
    # A slice of a vector has one axis.
    data = [x.reshape(x.size(0), 1) if x.rank == 1 else x for x in inputs[:data_count]]
    states = inputs[data_count : data_count + state_count]
    places = (*params.in_state_locs, *params.in_data_locs, *params.remain_locs)

    def body(*own: Value) -> list[Value]:
        values = [*own, *inputs[data_count + state_count :]]
        results = _inlined(node, 0, values, [places.index(i) for i in range(len(places))])
        return results[params.num_out_data :] + results[: params.num_out_data]

    slices = [Spec(x.dtype, x.dims[1:], (x.traced and x.traced[1:]) or x.dims[1:]) for x in data]
    graph = builder.graph([*(state.spec for state in states), *slices], body)
    dtypes = [output.dtype for output in graph.outputs]
    results = builder.call_many(
        "Scan", [*states, *data], dtypes, body=graph, num_scan_inputs=data_count
    )
    return results[state_count:] + results[:state_count]


def _settled(body: Structure, specs: list[Spec], variables: Sequence[int]) -> list[Spec]:
    """Specs of the loop variables that hold at every step, since a step may change a shape."""
    while True:
        inferred = body.infer(dict(zip(body.variables, specs, strict=True)))
        before = list(specs)
        for place, head in zip(variables, body.heads[-len(variables) :], strict=False):
            specs[place] = _either(specs[place], inferred[head[0]][head[1]])
        if specs == before:
            return [specs[place] for place in variables]


@translates("_while_loop", folds=False)
def while_loop(node: Node, *inputs: Value) -> list[Value]:
    params, builder = node.params, node.builder
    places = [params.func_input_locs[place] for place in params.func_var_locs]
    read = [inputs[place].spec for place in params.func_input_locs]
    specs = _settled(node.subgraphs[1], read, params.func_var_locs)

    def replaced(variables: Sequence[Value]) -> list[Value]:
        new = dict(zip(places, variables, strict=True))
        return [new.get(place, value) for place, value in enumerate(inputs)]

    def body(step: Value, runs: Value, *variables: Value) -> list[Value]:
        results = _inlined(node, 1, replaced(variables), params.func_input_locs)
        stacked, updated = results[: params.num_out_data], results[params.num_out_data :]
        return [_holds(node, replaced(updated)), *updated, *stacked]

    graph = builder.graph([Spec(INT64, ()), Spec(BOOL, ()), *specs], body)
    limit = params.max_iterations
    first = [None if limit is None else builder.scalar(limit), _holds(node, inputs)]
    dtypes = [output.dtype for output in graph.outputs[1:]]
    results = builder.call_many("Loop", [*first, *(inputs[i] for i in places)], dtypes, body=graph)
    variables, stacks = results[: len(places)], results[len(places) :]
    for variable, spec in zip(variables, specs, strict=True):
        variable.shape = spec.shape
    padded = []
    for stack, item in zip(stacks, graph.outputs[1 + len(places) :], strict=True):
        stack.shape = None if item.shape is None else (None, *item.shape)
        if limit is None:
            padded.append(stack)
        else:
            padded.append(stack.pad([0] * stack.rank, [limit - stack.size(0), *[0] * item.rank]))
    return padded + variables
