"""What the recurrent cells of `mx.rnn` and Gluon share: their formulas, and handling sequences.

`F` is `mx.nd` or `mx.sym`. A sequence is either a list of steps, or one tensor with a time axis.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from . import ndarray as nd
from . import symbol as sym
from .ndarray import NDArray
from .symbol import Symbol

Step = tuple[Any, list[Any]]  # An output, and the states that follow it.
StateInfo = list[dict[str, Any]]

# What the names of each gate's weights hold, in the order in which the gates are stacked.
GATE_NAMES = {
    "rnn_relu": ("",),
    "rnn_tanh": ("",),
    "lstm": ("_i", "_f", "_c", "_o"),
    "gru": ("_r", "_z", "_o"),
}


def checked_mode(mode: str) -> str:
    if mode not in GATE_NAMES:
        raise ValueError(f"mode must be one of {', '.join(GATE_NAMES)}; got {mode!r}")
    return mode


def activate(F: Any, x: Any, activation: Any, **kwargs: Any) -> Any:
    """Applies a function, or the `Activation` of that name."""
    if isinstance(activation, str):
        return F.Activation(x, act_type=activation, **kwargs)
    return activation(x, **kwargs)


def lstm_step(
    F: Any,
    gates: Any,
    cell: Any,
    prefix: str,
    squash: Callable[..., Any],
    gate: Callable[..., Any],
    axis: int = 1,
    output_name: str = "out",
) -> Step:
    """`gates` is the sum of the linear terms; `squash` and `gate` are usually tanh and sigmoid."""
    parts = F.SliceChannel(gates, num_outputs=4, axis=axis, name=f"{prefix}slice")
    kept = gate(parts[1], name=f"{prefix}f") * cell
    added = gate(parts[0], name=f"{prefix}i") * squash(parts[2], name=f"{prefix}c")
    cell = F.elemwise_add(kept, added, name=f"{prefix}state")
    shown = gate(parts[3], name=f"{prefix}o")
    output = F.elemwise_mul(shown, squash(cell), name=prefix + output_name)
    return output, [output, cell]


def gru_step(
    F: Any, i2h: Any, h2h: Any, state: Any, prefix: str, squash: Callable[..., Any], axis: int = 1
) -> Step:
    """`i2h` and `h2h` are the linear terms of the input and of the state."""
    of_input = F.SliceChannel(i2h, num_outputs=3, axis=axis, name=f"{prefix}i2h_slice")
    of_state = F.SliceChannel(h2h, num_outputs=3, axis=axis, name=f"{prefix}h2h_slice")
    reset = activate(F, of_input[0] + of_state[0], "sigmoid", name=f"{prefix}r_act")
    update = activate(F, of_input[1] + of_state[1], "sigmoid", name=f"{prefix}z_act")
    candidate = squash(of_input[2] + reset * of_state[2], name=f"{prefix}h_act")
    output = F.elemwise_add((1 - update) * candidate, update * state, name=f"{prefix}out")
    return output, [output]


def zone_out(F: Any, rate: float, new: Any, old: Any) -> Any:
    """In training, each element of `new` goes back to `old` with probability `rate`."""
    return F.where(F.Dropout(F.ones_like(new), p=rate), new, old) if rate else new


def same_padding(kernel: Sequence[int], dilate: Sequence[int]) -> tuple[int, ...]:
    """The padding with which a convolution of the state keeps its size."""
    if any(size % 2 == 0 for size in kernel):
        raise AssertionError(f"h2h_kernel must have odd sizes, got {tuple(kernel)}")
    return tuple(gap * (size // 2) for size, gap in zip(kernel, dilate, strict=True))


def is_merged(sequence: Any) -> bool:
    return isinstance(sequence, NDArray | Symbol)


def namespace(sequence: Any) -> Any:
    """Returns the `F` for a sequence."""
    first = sequence[0] if isinstance(sequence, list | tuple) and sequence else sequence
    if not is_merged(first):
        raise TypeError(
            "a sequence must be an NDArray, a Symbol, or a list of at least one of them; got "
            f"{type(first).__name__}"
        )
    return sym if isinstance(first, Symbol) else nd


def time_axis(layout: str) -> int:
    if "T" not in layout:
        raise ValueError(f"layout must have a time axis, as 'NTC' and 'TNC' do; got {layout!r}")
    return layout.index("T")


def check_length(sequence: Any, length: int | None, axis: int) -> None:
    namespace(sequence)
    if isinstance(sequence, Symbol):
        if len(sequence) != 1:
            raise AssertionError("a sequence cannot be a group of symbols; pass list(group)")
        return
    steps = sequence.shape[axis] if is_merged(sequence) else len(sequence)
    if length not in (None, steps):
        raise AssertionError(f"length is {length}, but the sequence has {steps} steps")


def as_steps(sequence: Any, length: int | None, axis: int) -> list[Any]:
    """Returns a sequence as a list. `length` may be None, unless the sequence is one symbol."""
    check_length(sequence, length, axis)
    if not is_merged(sequence):
        return list(sequence)
    count = sequence.shape[axis] if isinstance(sequence, NDArray) else length
    steps = namespace(sequence).split(sequence, axis=axis, num_outputs=count, squeeze_axis=1)
    return [steps] if isinstance(steps, NDArray) else list(steps)


def share_states(states: Sequence[Any], counts: Iterable[int]) -> Iterator[list[Any]]:
    """Cuts the states of several cells into those of each."""
    counts = list(counts)
    if len(states) != sum(counts):
        raise ValueError(f"the cells have {sum(counts)} states, but got {len(states)}")
    start = 0
    for count in counts:
        yield list(states[start : start + count])
        start += count
