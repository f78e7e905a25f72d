"""LSTM, GRU and RNN: the fused operator where its cell is the same, and otherwise a loop."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from .... import symbol as sym
from ....symbol import Symbol
from ..formulas import along, count, multiply, option, part, where
from ..node import Node, Results, translates
from ..sizes import Unsupported, call
from ..values import Value, cast, full, view

_Function = Callable[[Symbol], Symbol]

_DEFAULT_ACTIVATIONS = {
    "LSTM": ("sigmoid", "tanh", "tanh"),
    "GRU": ("sigmoid", "tanh"),
    "RNN": ("tanh",),
}
# For each gate of the fused operator, its place among ONNX's.
_GATE_ORDER = {"LSTM": (0, 2, 3, 1), "GRU": (1, 0, 2), "RNN": (0,)}
_FUSED_MODES = {
    ("sigmoid", "tanh", "tanh"): "lstm",
    ("sigmoid", "tanh"): "gru",
    ("tanh",): "rnn_tanh",
    ("relu",): "rnn_relu",
}
# Each with the defaults of the alpha and the beta that it takes.
_ACTIVATIONS: dict[str, tuple[Callable[..., Symbol], tuple[float, ...]]] = {
    "relu": (lambda x: call("relu", x), ()),
    "tanh": (lambda x: call("tanh", x), ()),
    "sigmoid": (lambda x: call("sigmoid", x), ()),
    "softsign": (lambda x: call("softsign", x), ()),
    "softplus": (lambda x: call("Activation", x, act_type="softrelu"), ()),
    "leakyrelu": (lambda x, a: call("LeakyReLU", x, act_type="leaky", slope=a), (0.01,)),
    "elu": (lambda x, a: call("LeakyReLU", x, act_type="elu", slope=a), (1,)),
    "thresholdedrelu": (lambda x, a: where(x > a, x, 0), (1,)),
    "affine": (lambda x, a, b: x * a + b, (1, 0)),
    "scaledtanh": (lambda x, a, b: call("tanh", x * b) * a, (1, 1)),
    "hardsigmoid": (lambda x, a, b: call("hard_sigmoid", x, alpha=a, beta=b), (0.2, 0.5)),
}


def _activation(name: str, supplies: list[Iterator[float]], bound: float | None) -> _Function:
    if name not in _ACTIVATIONS:
        raise Unsupported(f"with the activation {name!r}")
    function, defaults = _ACTIVATIONS[name]
    numbers = [next(supply, default) for supply, default in zip(supplies, defaults, strict=False)]
    if bound is None:
        return lambda x: function(x, *numbers)
    return lambda x: function(call("clip", x, a_min=-bound, a_max=bound), *numbers)


def _dense(data: Symbol, weight: Symbol, bias: Symbol, units: int) -> Symbol:
    return call("FullyConnected", data, weight, bias, num_hidden=units, flatten=False)


def _split(data: Symbol, parts: int, axis: int = -1) -> list[Symbol]:
    return list(call("SliceChannel", data, num_outputs=parts, axis=axis))


@dataclass
class _Pass:
    """One direction's parameters, with the gates in the fused operator's order."""

    weight: Symbol
    state_weight: Symbol
    bias: Symbol
    state_bias: Symbol


class _Layer:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.dtype = node.inputs[0].dtype
        directions = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
        self.reversals: list[bool] = option(node, "direction", directions)
        units = node.attr("hidden_size", node.inputs[2].shape[-1])
        if not isinstance(units, int):
            raise Unsupported("without hidden_size")
        self.units = units
        self.rows = units * len(_GATE_ORDER[node.op_type])
        self.is_batch_first = bool(node.attr("layout"))
        self.data = self.swapped(node.inputs[0].symbol)
        self.steps, self.batch = node.inputs[0].shape[:2][:: -1 if self.is_batch_first else 1]
        self.lengths = node.optional(4)
        defaults = _DEFAULT_ACTIVATIONS[node.op_type]
        names = [name.lower() for name in node.attr("activations") or defaults * 2]
        if len(names) < len(defaults) * len(self.reversals):
            raise ValueError(f"activations is {names}; expected {len(defaults)} for each direction")
        self.activations = [
            tuple(names[i * len(defaults) : (i + 1) * len(defaults)])
            for i in range(len(self.reversals))
        ]
        self.passes = [self._pass(index) for index in range(len(self.reversals))]
        self.states = [self._first_state(i) for i in ((5, 6) if node.op_type == "LSTM" else (5,))]

    def swapped(self, tensor: Symbol) -> Symbol:
        return call("SwapAxis", tensor, dim1=0, dim2=1) if self.is_batch_first else tensor

    def _first_state(self, index: int) -> Symbol:
        if given := self.node.optional(index):
            return self.swapped(given.symbol)
        return full((len(self.reversals), self.batch, self.units), 0, self.dtype)

    def _gates(self, source: Value, direction: int, first: int, role: str) -> Symbol:
        starts = [first + gate * self.units for gate in _GATE_ORDER[self.node.op_type]]
        if source.constant is None:
            rows = view(part(source, 0, direction, direction + 1), source.shape[1:])
            return call("Concat", *(part(rows, 0, i, i + self.units) for i in starts), dim=0)
        array = np.concatenate([source.constant[direction, i : i + self.units] for i in starts])
        return self.node.store.rearranged(source, array, f"{'lr'[direction]}0_{role}").symbol

    def _pass(self, direction: int) -> _Pass:
        weight, state_weight, bias = *self.node.inputs[1:3], self.node.optional(3)
        for value, rows in ((weight, self.rows), (state_weight, self.rows), (bias, 2 * self.rows)):
            expected = (len(self.reversals), rows)
            if value and value.constant is not None and value.shape[:2] != expected:
                raise ValueError(f"a parameter has shape {value.shape}; expected {expected} first")
        zeros = full((self.rows,), 0, self.dtype)
        return _Pass(
            self._gates(weight, direction, 0, "i2h"),
            self._gates(state_weight, direction, 0, "h2h"),
            self._gates(bias, direction, 0, "i2h") if bias else zeros,
            self._gates(bias, direction, self.rows, "h2h") if bias else zeros,
        )

    def fused_mode(self) -> str | None:
        node = self.node
        is_plain = (
            node.attr("clip") is None
            and not node.attr("input_forget")
            and node.optional(7) is None
            and (node.op_type != "GRU" or node.attr("linear_before_reset"))
            and len(set(self.activations)) == 1
        )
        return _FUSED_MODES.get(self.activations[0]) if is_plain else None

    def reversed(self, sequences: Symbol) -> Symbol:
        if self.lengths is None:
            return call("reverse", sequences, axis=0)
        return call("SequenceReverse", sequences, self.lengths, use_sequence_length=True)

    def run_fused(self, mode: str) -> list[Symbol]:
        """The outputs, with the directions side by side, and the last states."""
        runs_backwards = self.reversals == [True]
        outputs, *states = call(
            "_RNN_unpacked",
            self.reversed(self.data) if runs_backwards else self.data,
            *self.states,
            *([self.lengths] if self.lengths else []),
            *(matrix for each in self.passes for matrix in (each.weight, each.state_weight)),
            *(vector for each in self.passes for vector in (each.bias, each.state_bias)),
            mode=mode,
            state_size=self.units,
            num_layers=1,
            bidirectional=len(self.passes) == 2,
            state_outputs=True,
            use_sequence_length=self.lengths is not None,
        )
        return [self.reversed(outputs) if runs_backwards else outputs, *states]

    def run_loops(self) -> list[Symbol]:
        """The same, for any cell."""
        supplies = [iter(self.node.attr(f"activation_{key}", ())) for key in ("alpha", "beta")]
        results = []
        for direction, names in enumerate(self.activations):
            # The bound is for the gates, and not for the function of an LSTM's cell.
            bounds = [self.node.attr("clip")] * 2 + [None]
            functions = [_activation(name, supplies, bounds[i]) for i, name in enumerate(names)]
            results.append(self._loop(direction, functions))
        outputs, *states = zip(*results, strict=True)
        return [call("Concat", *outputs, dim=2), *(call("stack", *kind) for kind in states)]

    def _loop(self, direction: int, functions: list[_Function]) -> list[Symbol]:
        weights, backwards = self.passes[direction], self.reversals[direction]
        data = self.reversed(self.data) if backwards else self.data
        sequences = [_dense(data, weights.weight, weights.bias, self.rows)]
        if self.lengths:
            steps = count(self.steps, axis=0, rank=2)
            lengths = along(cast(self.lengths, np.int64), 1, 2)
            sequences.append(call("broadcast_lesser", steps, lengths))
        cell = {"LSTM": self._lstm, "GRU": self._gru, "RNN": self._rnn}[self.node.op_type]

        def step(inputs: list[Symbol], old: list[Symbol]) -> tuple[Symbol, list[Symbol]]:
            new = cell(direction, functions, inputs[0], old)
            if self.lengths is None:
                return new[0], new
            kept = [where(inputs[1], *pair) for pair in zip(new, old, strict=True)]
            return where(inputs[1], new[0], 0), kept

        first = [
            call("squeeze", part(states, 0, direction, direction + 1), axis=0)
            for states in self.states
        ]
        outputs, last = sym.contrib.foreach(step, sequences, first)
        return [self.reversed(outputs) if backwards else outputs, *last]

    def _from_state(self, direction: int, state: Symbol) -> Symbol:
        weights = self.passes[direction]
        return _dense(state, weights.state_weight, weights.state_bias, self.rows)

    def _rnn(
        self, direction: int, functions: list[_Function], given: Symbol, states: list[Symbol]
    ) -> list[Symbol]:
        return [functions[0](given + self._from_state(direction, states[0]))]

    def _gru(
        self, direction: int, functions: list[_Function], given: Symbol, states: list[Symbol]
    ) -> list[Symbol]:
        (gate, squash), (state,) = functions, states
        inputs, recurrent = _split(given, 3), _split(self._from_state(direction, state), 3)
        reset, update = gate(inputs[0] + recurrent[0]), gate(inputs[1] + recurrent[1])
        if self.node.attr("linear_before_reset"):
            remembered = reset * recurrent[2]
        else:
            weights = self.passes[direction]
            weight, bias = (_split(x, 3, 0)[2] for x in (weights.state_weight, weights.state_bias))
            remembered = _dense(reset * state, weight, bias, self.units)
        return [(1 - update) * squash(inputs[2] + remembered) + update * state]

    def _lstm(
        self, direction: int, functions: list[_Function], given: Symbol, states: list[Symbol]
    ) -> list[Symbol]:
        (gate, squash_input, squash_cell), (state, cell) = functions, states
        admit, keep, candidate, emit = _split(given + self._from_state(direction, state), 4)
        peepholes = self.node.optional(7)

        def peeping(total: Symbol, index: int, seen: Symbol) -> Symbol:
            if peepholes is None:
                return gate(total)
            weights = _split(part(peepholes, 0, direction, direction + 1), 3)[index]
            return gate(total + multiply(seen, weights))

        admit = peeping(admit, 0, cell)
        keep = 1 - admit if self.node.attr("input_forget") else peeping(keep, 2, cell)
        cell = keep * cell + admit * squash_input(candidate)
        return [peeping(emit, 1, cell) * squash_cell(cell), cell]


@translates("LSTM", "GRU", "RNN")
def recurrent(node: Node) -> Results:
    layer = _Layer(node)
    mode = layer.fused_mode()
    outputs, *states = layer.run_fused(mode) if mode else layer.run_loops()
    outputs = call("Reshape", outputs, shape=(0, 0, len(layer.passes), layer.units))
    axes = (1, 0, 2, 3) if layer.is_batch_first else (0, 2, 1, 3)
    return [call("transpose", outputs, axes=axes), *map(layer.swapped, states)]
