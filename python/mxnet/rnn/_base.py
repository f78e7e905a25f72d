"""The base of symbolic cells, and the variables that they share."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from .. import ndarray as nd
from .. import symbol as sym
from .._recurrent import StateInfo, Step, activate, as_steps, check_length, time_axis
from ..ndarray import NDArray
from ..symbol import Symbol

Weights = dict[str, NDArray]


def arranged(sequence: Any, merge: bool | None, length: int, axis: int) -> Any:
    """Returns a sequence as one symbol, as a list, or, if `merge` is None, as it is."""
    check_length(sequence, length, axis)
    if merge is None or merge == isinstance(sequence, Symbol):
        return sequence
    if merge:
        return sym.concat(*[sym.expand_dims(step, axis=axis) for step in sequence], dim=axis)
    return as_steps(sequence, length, axis)


class RNNParams:
    """Variables by name. Cells that are given the same one share their weights."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._params: dict[str, Symbol] = {}

    def get(self, name: str, **kwargs: Any) -> Symbol:
        """Returns the variable `prefix + name`, which `kwargs` describe if it is new."""
        name = self._prefix + name
        if name not in self._params:
            self._params[name] = sym.var(name, **kwargs)
        return self._params[name]


class BaseRNNCell:
    """The base of cells. A subclass defines `state_info` and `__call__`.

    `prefix` starts the names of its nodes and, unless `params` is given, of its weights.
    """

    def __init__(self, prefix: str = "", params: RNNParams | None = None) -> None:
        self._prefix = prefix
        self._own_params = params is None
        self._params = RNNParams(prefix) if params is None else params
        self._modified = False
        self.reset()

    def reset(self) -> None:
        """Starts the numbering of steps and states again, before a new graph."""
        self._init_counter = self._counter = -1
        for cell in getattr(self, "_cells", ()):
            cell.reset()

    def __call__(self, inputs: Any, states: Any) -> Step:
        """Adds one step, and returns its output and the next states."""
        raise NotImplementedError(f"{type(self).__name__} must define __call__")

    @property
    def params(self) -> RNNParams:
        """The cell's variables."""
        self._own_params = False
        return self._params

    @property
    def state_info(self) -> StateInfo:
        """The `shape` and the `__layout__` of each state. The batch's size is 0, for unknown."""
        raise NotImplementedError(f"{type(self).__name__} must define state_info")

    @property
    def state_shape(self) -> list[tuple[int, ...]]:
        """The shape of each state."""
        return [info["shape"] for info in self.state_info]

    @property
    def _gate_names(self) -> Sequence[str]:
        return ()

    def _next_step(self) -> str:
        """Counts a step, and returns the prefix of its nodes."""
        self._counter += 1
        return f"{self._prefix}t{self._counter}_"

    def _require_unmodified(self) -> None:
        if self._modified:
            raise AssertionError(
                f"the cell {self._prefix!r} is inside a modifier cell; use that cell instead"
            )

    def begin_state(self, func: Callable[..., Any] = sym.zeros, **kwargs: Any) -> list[Any]:
        """Makes the first states, by calling `func` with a name, `state_info` and `kwargs`.

        With ``func=mx.sym.Variable`` they become inputs of the graph.
        """
        self._require_unmodified()
        states = []
        for info in self.state_info:
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append(func(name=name, **{**kwargs, **(info or {})}))
        return states

    def _stacked_names(self) -> Iterator[tuple[str, list[str]]]:
        """Gives the name of each weight, with those of its gates."""
        for source, kind in itertools.product(("i2h", "h2h"), ("weight", "bias")):
            start = self._prefix + source
            if self._gate_names:
                yield f"{start}_{kind}", [f"{start}{gate}_{kind}" for gate in self._gate_names]

    def unpack_weights(self, args: Mapping[str, NDArray]) -> Weights:
        """Returns `args` with the cell's weights cut into one array for each gate.

        Fused and unfused cells agree on that form, so it is the one to save.
        """
        args = dict(args)
        for whole, gates in self._stacked_names():
            stacked = args.pop(whole)
            rows = stacked.shape[0] // len(gates)
            args |= {
                gate: stacked[i * rows : (i + 1) * rows].copy() for i, gate in enumerate(gates)
            }
        return args

    def pack_weights(self, args: Mapping[str, NDArray]) -> Weights:
        """Undoes `unpack_weights`."""
        args = dict(args)
        for whole, gates in self._stacked_names():
            args[whole] = nd.concat(*[args.pop(gate) for gate in gates], dim=0)
        return args

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> Step:
        """Adds `length` steps, and returns their outputs and the last states.

        `inputs` is a list of steps, or one symbol with the axes of `layout`. `merge_outputs` says
        whether the outputs are one such symbol or a list; None takes whichever is cheaper.
        """
        self.reset()
        axis = time_axis(layout)
        steps = as_steps(inputs, length, axis)
        states = self.begin_state() if begin_state is None else begin_state
        outputs = []
        for step in steps:
            output, states = self(step, states)
            outputs.append(output)
        return arranged(outputs, merge_outputs, length, axis), states

    def _get_activation(self, inputs: Symbol, activation: Any, **kwargs: Any) -> Symbol:
        return activate(sym, inputs, activation, **kwargs)
