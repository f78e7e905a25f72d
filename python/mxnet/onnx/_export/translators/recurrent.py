"""RNN, as one of ONNX's recurrent operators for each layer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..node import Node, translates
from ..values import INT32, INT64, Size, Spec, Value, product

# For each mode: ONNX's operator, and where MXNet keeps each of that operator's gates.
_CELLS = {
    "rnn_relu": ("RNN", [0]),
    "rnn_tanh": ("RNN", [0]),
    "lstm": ("LSTM", [0, 3, 1, 2]),
    "gru": ("GRU", [1, 0, 2]),
}


class Weights(NamedTuple):
    """Of one direction of one layer. The first axis of all but the projection counts gates."""

    of_input: Value
    of_state: Value
    projection: Value | None
    input_bias: Value
    state_bias: Value


def _weights(node: Node, features: Size, part: Callable[..., Value]) -> list[Weights]:
    """`part(*sizes)` gives the next array: every matrix first, and then every bias."""
    params, directions = node.params, 1 + node.params.bidirectional
    gates, units = len(_CELLS[params.mode][1]), params.state_size
    width = params.projection_size or units
    matrices = [
        (
            part(gates, units, features if index < directions else directions * width),
            part(gates, units, width),
            part(width, units) if params.projection_size else None,
        )
        for index in range(params.num_layers * directions)
    ]
    return [Weights(*own, part(gates, units), part(gates, units)) for own in matrices]


def _fused_layer(
    node: Node, data: Value, weights: list[Weights], states: list[Value], lengths: Value | None
) -> list[Value]:
    """The output, as (time, batch, directions * units), and then the last states."""
    params, builder, directions = node.params, node.builder, len(weights)
    op_type, order = _CELLS[params.mode]
    rows = len(order) * params.state_size

    def stacked(parts: list[Value], *columns: int) -> Value:
        return builder.concat([x.take(order, 0).reshape(1, rows, *columns) for x in parts], 0)

    biases = [stacked([w.input_bias for w in weights]), stacked([w.state_bias for w in weights])]
    activation = {"rnn_relu": "Relu", "rnn_tanh": "Tanh"}.get(params.mode)
    output, *last = builder.call_many(
        op_type,
        [
            data,
            stacked([w.of_input for w in weights], -1),
            stacked([w.of_state for w in weights], -1),
            builder.concat(biases, 1),
            None if lengths is None else lengths.cast(INT32),
            *states,
        ],
        [data.dtype] * (1 + len(states)),
        hidden_size=params.state_size,
        direction="bidirectional" if directions == 2 else None,
        activations=activation and [activation] * directions,
        linear_before_reset=1 if op_type == "GRU" else None,
    )
    if lengths is not None:
        is_empty = lengths.cast(INT64).equal(0).along(1, 3)
        last = [builder.where(is_empty, *pair) for pair in zip(states, last, strict=True)]
    return [output.squeeze(1) if directions == 1 else _side_by_side(output), *last]


def _side_by_side(directions: Value) -> Value:
    return directions.transpose(0, 2, 1, 3).op("Reshape", [0, 0, -1])


def _scanned_pass(
    node: Node,
    data: Value,
    weights: Weights,
    states: list[Value],
    lengths: Value | None,
    reverse: bool,
) -> list[Value]:
    """An LSTM that projects or clips its state, as ONNX's cannot. The output comes last."""
    params, builder = node.params, node.builder
    rows = 4 * params.state_size
    low, high = params.lstm_state_clip_min, params.lstm_state_clip_max
    bias = (weights.input_bias + weights.state_bias).reshape(rows)
    from_inputs = data @ weights.of_input.reshape(rows, -1).transpose(1, 0) + bias
    recurrent = weights.of_state.reshape(rows, -1)

    def step(hidden: Value, cell: Value, from_input: Value, time: Value) -> list[Value]:
        total = hidden.op("Gemm", recurrent, from_input, transB=1)
        sizes = [params.state_size] * 4
        admit, keep, news, show = builder.call_many(
            "Split", [total, sizes], [data.dtype] * 4, axis=1
        )
        new_cell = keep.op("Sigmoid") * cell + admit.op("Sigmoid") * news.op("Tanh")
        if params.lstm_state_clip_nan and low is not None:
            new_cell = builder.where(new_cell.op("IsNaN"), low, new_cell)
        if low is not None or high is not None:
            new_cell = new_cell.op("Clip", low, high)
        output = show.op("Sigmoid") * new_cell.op("Tanh")
        if weights.projection is not None:
            output = output.op("Gemm", weights.projection, transB=1)
        if lengths is None:
            return [output, new_cell, output]
        runs = (time < lengths.cast(INT64)).unsqueeze(1)
        choices: list[tuple[Value, Value | int]] = [(output, hidden), (new_cell, cell), (output, 0)]
        return [builder.where(runs, new, old) for new, old in choices]

    return builder.call_many(
        "Scan",
        [*states, from_inputs, builder.count(data.size(0))],
        [data.dtype] * 3,
        body=builder.graph([*[Spec(data.dtype)] * 3, Spec(INT64)], step),
        num_scan_inputs=2,
        scan_input_directions=[int(reverse)] * 2,
        scan_output_directions=[int(reverse)],
    )


def _scanned_layer(
    node: Node, data: Value, weights: list[Weights], states: list[Value], lengths: Value | None
) -> list[Value]:
    passes = [
        _scanned_pass(node, data, own, [s.take(index, 0) for s in states], lengths, index == 1)
        for index, own in enumerate(weights)
    ]
    *last, outputs = zip(*passes, strict=True)
    concat = node.builder.concat
    return [concat(outputs, 2), *(concat([x.unsqueeze(0) for x in parts], 0) for parts in last)]


def _layers(
    node: Node, data: Value, weights: list[Weights], others: Sequence[Value]
) -> list[Value]:
    """`others` are the first states, and then any lengths."""
    params, directions = node.params, 1 + node.params.bidirectional
    states = others[: 2 if params.mode == "lstm" else 1]
    lengths = others[-1] if params.use_sequence_length else None
    extras = (params.projection_size, params.lstm_state_clip_min, params.lstm_state_clip_max)
    layer = _fused_layer if extras == (None, None, None) else _scanned_layer
    last = []
    for begin in range(0, len(weights), directions):
        end = begin + directions
        first = [state.slice(0, begin, end) if params.num_layers > 1 else state for state in states]
        data, *own = layer(node, data, weights[begin:end], first, lengths)
        last.append(own)
    return [data, *(node.builder.concat(parts, 0) for parts in zip(*last, strict=True))]


@translates("RNN")
def rnn(node: Node, data: Value, vector: Value, *others: Value) -> list[Value]:
    offset: Size = 0

    def part(*sizes: Size) -> Value:
        nonlocal offset
        begin, offset = offset, offset + product(sizes)
        return vector.slice(0, begin, offset).reshape(*sizes)

    return _layers(node, data, _weights(node, data.size(2), part), others)


@translates("_RNN_unpacked")
def rnn_of_parts(node: Node, data: Value, *others: Value) -> list[Value]:
    count = 1 + (node.params.mode == "lstm") + node.params.use_sequence_length
    parts = iter(others[count:])
    weights = _weights(node, data.size(2), lambda *sizes: next(parts).reshape(*sizes))
    return _layers(node, data, weights, others[:count])
