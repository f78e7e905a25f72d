"""Operators on batches of sequences of different lengths."""

from ..node import Node, translates
from ..values import INT64, Value


def _steps_and_lengths(node: Node, data: Value, lengths: Value) -> tuple[Value, Value]:
    """In shapes that broadcast against the data."""
    time = node.params.axis
    steps = node.builder.count(data.size(time))
    return steps.along(time, data.rank), lengths.cast(INT64).along(1 - time, data.rank)


@translates("SequenceMask")
def sequence_mask(node: Node, data: Value, lengths: Value | None = None) -> Value:
    if lengths is None:
        return data
    steps, ends = _steps_and_lengths(node, data, lengths)
    return node.builder.where(steps < ends, data, node.params.value)


@translates("SequenceReverse")
def sequence_reverse(node: Node, data: Value, lengths: Value | None = None) -> Value:
    time = node.params.axis
    if lengths is None:
        return data.flip(time)
    # Runtimes differ over a length of 0, which leaves a sequence as it is, just as 1 does.
    ends = lengths.cast(INT64).op("Max", 1)
    return data.op("ReverseSequence", ends, time_axis=time, batch_axis=1 - time)


@translates("SequenceLast")
def sequence_last(node: Node, data: Value, lengths: Value | None = None) -> Value:
    time = node.params.axis
    if lengths is None:
        return data.take(-1, time)
    ends = lengths.cast(INT64)
    last = data.move_axis(time, 1).op("GatherND", (ends - 1).unsqueeze(1), batch_dims=1)
    return node.builder.where((ends > 0).along(0, data.rank - 1), last, 0)
