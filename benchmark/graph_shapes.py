"""Graphs of about `size` nodes, variables included, in the shapes that strain different passes.

Each takes `mx.sym` or `mx.nd`, an input of the shape DATA, and a function that gives a further
input by name and shape. So one definition serves as a symbol and as a tape.
"""

from collections.abc import Callable
from typing import Any

DATA = (2, 4)
Weights = Callable[[str, tuple[int, ...]], Any]
Shape = Callable[[Any, Any, Weights, int], list[Any]]


def chain(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    for _ in range(size // 4):
        x = F.negative(F.relu(x + 1) * -1) - 1
    return [x]


def wide_chain(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    """Of values large enough for element-wise steps to be fused."""
    return chain(F, F.tile(x, reps=(1, 1024)), weight, size)


def dense(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    for i in range(size // 4):
        x = F.FullyConnected(x, weight(f"w{i}", (4, 4)), weight(f"b{i}", (4,)), num_hidden=4)
        x = F.tanh(x)
    return [x]


def convolutions(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    x = F.tile(F.reshape(x, shape=(2, 4, 1, 1)), reps=(1, 1, 2, 2))
    for i in range(size // 9):
        filters = weight(f"w{i}", (4, 4, 1, 1))
        x = F.Convolution(x, filters, kernel=(1, 1), num_filter=4, no_bias=True)
        x = F.BatchNorm(x, *(weight(f"{kind}{i}", (4,)) for kind in ("g", "b", "mean", "var")))
        x = F.Pooling(F.relu(x), kernel=(3, 3), pad=(1, 1), pool_type="max")
    return [x]


def diamonds(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    """A residual ladder, in which the number of paths triples at each rung."""
    for _ in range(size // 5):
        x = (x + (F.relu(x) + F.abs(x))) / 3
    return [x]


def fan(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    return [F.add_n(*(x + i for i in range(size)))]


def outputs(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    return [x + i for i in range(size)]


def arguments(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    return [F.concat(x, *(weight(f"w{i}", DATA) for i in range(size)), dim=0)]


def casts(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    """No argument's dtype follows from another's."""
    for i in range(size // 3):
        x = x + F.cast(weight(f"w{i}", DATA), dtype="float32")
    return [x]


def parts(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    pieces = F.split(F.tile(x, reps=(size, 1)), num_outputs=size, axis=0)
    return [F.stack(*map(F.relu, pieces))]


def gaps(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    """Long-lived values with dead ones between them, which leaves the arena full of holes."""
    pieces = list(F.split(F.tile(x, reps=(size, 1)), num_outputs=size, axis=0))
    larger = [F.tile(piece, reps=(4, 1)) for piece in pieces[::2]]
    return [F.concat(*larger, dim=0)]


def unrolled(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    """An LSTM that is written out step by step."""
    steps = size // 15
    on_input, on_state = weight("on_input", (16, 4)), weight("on_state", (16, 4))
    state = cell = F.zeros_like(x)
    states = []
    for step in F.split(F.tile(x, reps=(steps, 1)), num_outputs=steps, axis=0):
        gates = F.FullyConnected(step, on_input, num_hidden=16, no_bias=True)
        gates = gates + F.FullyConnected(state, on_state, num_hidden=16, no_bias=True)
        keep, admit, show, new = F.split(gates, num_outputs=4)
        cell = F.sigmoid(keep) * cell + F.sigmoid(admit) * F.tanh(new)
        state = F.sigmoid(show) * F.tanh(cell)
        states.append(F.expand_dims(state, axis=0))
    return [F.concat(*states, dim=0)]


def recurrent(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    """A row of RNN operators, each a composition that splits its parameters."""
    x = state = F.expand_dims(x, axis=0)
    for i in range(size // 10):
        x = F.RNN(x, weight(f"w{i}", (40,)), state, state_size=4, num_layers=1, mode="rnn_tanh")
    return [x]


def stages(F: Any, x: Any, weight: Weights, size: int) -> list[Any]:
    """Control flow, which cuts a graph into many plans."""
    for _ in range(size // 20):
        x = F.contrib.foreach(lambda row, _: (row * 1, []), F.relu(x), [])[0]
    return [x]


SHAPES: dict[str, Shape] = {
    shape.__name__: shape
    for shape in (
        *(chain, wide_chain, dense, convolutions, diamonds, fan, outputs),
        *(arguments, casts, parts, gaps, unrolled, recurrent, stages),
    )
}
