"""The bases of recurrent cells, and the steps that their `unroll` methods share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ... import ndarray as nd
from ..._kinds import as_current, as_legacy, either_kind
from ..._modes import is_np_shape
from ..._recurrent import (
    StateInfo,
    Step,
    activate,
    as_steps,
    check_length,
    is_merged,
    namespace,
    time_axis,
)
from ...ndarray import NDArray
from ..block import Block, HybridBlock
from ..parameter import ParameterDict


def merged(sequence: Any, axis: int) -> Any:
    """Returns a sequence as one tensor."""
    return sequence if is_merged(sequence) else namespace(sequence).stack(*sequence, axis=axis)


def arranged(sequence: Any, merge: bool | None, length: int, axis: int) -> Any:
    """Returns a sequence as one tensor, as a list, or, if `merge` is None, as it is."""
    check_length(sequence, length, axis)
    if merge is None:
        return sequence
    return merged(sequence, axis) if merge else as_steps(sequence, length, axis)


def masked(sequence: Any, valid_length: Any, axis: int) -> Any:
    """Returns a sequence as one tensor with zeros past each end, unless there are no lengths."""
    if valid_length is None:
        return sequence
    return namespace(sequence).SequenceMask(
        merged(sequence, axis), valid_length, use_sequence_length=True, axis=axis
    )


def unknown_batch_size() -> int:
    return -1 if is_np_shape() else 0


def new_state(func: Callable[..., Any], name: str, options: dict[str, Any]) -> Any:
    """Calls a function such as `nd.zeros` or `np.zeros`. The latter kind takes no attributes."""
    if str(getattr(func, "__module__", "")).startswith("mxnet.numpy"):
        return func(**{key: value for key, value in options.items() if key != "__layout__"})
    return as_current(func(name=name, **options))


def first_states(cell: RecurrentCell, given: Any, sequence: Any, layout: str) -> Any:
    """Returns `given`, or else zeros that suit the sequence."""
    if given is not None:
        return given
    F = namespace(sequence)
    sample, layout = (
        (sequence, layout) if is_merged(sequence) else (sequence[0], layout.replace("T", ""))
    )
    if not isinstance(sample, NDArray):
        return as_legacy(cell.begin_state(func=F.zeros, batch_size=unknown_batch_size()))
    # A user's own begin_state need not know of dtype.
    typed = {} if sample.dtype == np.float32 else {"dtype": sample.dtype}
    with sample.context:
        batch_size = sample.shape[layout.index("N")]
        return as_legacy(cell.begin_state(func=F.zeros, batch_size=batch_size, **typed))


class RecurrentCell(Block):
    """The base of cells. ``cell(inputs, states)`` returns an output and the next list of states."""

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._modified = False
        self.reset()

    def reset(self) -> None:
        """Forgets the steps so far, before a new sequence."""
        self._init_counter = self._counter = -1
        for child in self._children.values():
            if isinstance(child, RecurrentCell):
                child.reset()

    def state_info(self, batch_size: int = 0) -> StateInfo:
        """Returns the `shape` and the `__layout__` of each state."""
        raise NotImplementedError(f"{type(self).__name__} must define state_info")

    def _require_unmodified(self) -> None:
        if self._modified:
            raise AssertionError(f"{self.name} is inside a modifier cell; use that cell instead")

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = nd.zeros, **kwargs: Any
    ) -> list[Any]:
        """Makes the first states, by calling `func` with a name, `state_info` and `kwargs`."""
        self._require_unmodified()
        states = []
        for info in self.state_info(batch_size):
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append(new_state(func, name, {**(info or {}), **kwargs}))
        return states

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> Step:
        """Runs `length` steps, and returns their outputs and the last states.

        `inputs` is a list of steps, or one tensor with the axes of `layout`. `merge_outputs` says
        whether the outputs are one such tensor or a list; None takes whichever is cheaper.
        `valid_length` has the length of each sequence in the batch: its outputs after that are
        zero, and its states are those of its own last step.
        """
        self.reset()
        axis = time_axis(layout)
        steps = as_steps(inputs, length, axis)
        states = first_states(self, begin_state, steps, layout)
        outputs, history = [], []
        for step in steps:
            output, states = self(step, states)
            outputs.append(output)
            if valid_length is not None:
                history.append(states)
        if valid_length is not None:
            F = namespace(steps)
            states = [
                F.SequenceLast(merged(one, 0), valid_length, use_sequence_length=True, axis=0)
                for one in zip(*history, strict=True)
            ]
        return arranged(masked(outputs, valid_length, axis), merge_outputs, length, axis), states

    @either_kind
    def _get_activation(self, F: Any, inputs: Any, activation: Any, **kwargs: Any) -> Any:
        if isinstance(activation, Block):
            return activation(inputs)
        if activation in ("tanh", "relu", "sigmoid", "softsign"):
            return getattr(F, activation)(inputs, **kwargs)
        return activate(F, inputs, activation, **kwargs)

    def forward(self, inputs: Any, states: Any) -> Any:
        """Runs one step, and returns its output and the next states."""
        self._counter += 1
        return super().forward(inputs, states)


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """A cell that can be traced. A subclass defines ``hybrid_forward(F, inputs, states, ...)``."""

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
