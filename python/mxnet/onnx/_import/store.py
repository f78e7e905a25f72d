"""The arrays of an imported model: its parameters and its constants."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from ... import autograd
from ... import ndarray as nd
from ... import symbol as sym
from ...context import cpu
from ...ndarray import NDArray
from ...symbol import Symbol
from .dtypes import require_supported
from .sizes import are_known, as_size, call
from .values import Array, Value, full, view


class Store:
    def __init__(self, taken_names: Iterable[str]) -> None:
        self._names = set(taken_names)
        self._arrays: dict[str, Array] = {}
        self._symbols: dict[str, Symbol] = {}
        self._labels: dict[Value, str] = {}
        self._transposes: dict[Value, Symbol] = {}
        self._repeats: Counter[str] = Counter()

    def unique(self, name: str) -> str:
        """`name`, with a number after it if it is taken."""
        candidate = name
        while candidate in self._names:
            self._repeats[name] += 1
            candidate = f"{name}_{self._repeats[name]}"
        self._names.add(candidate)
        return candidate

    def _variable(self, label: str, array: Array, *, is_fixed: bool = False) -> Symbol:
        require_supported(array.dtype)
        name = self.unique(label)
        variable = sym.var(name, shape=array.shape, dtype=array.dtype)
        self._arrays[name] = array
        self._symbols[name] = call("_fixed", variable) if is_fixed else variable
        return self._symbols[name]

    def symbol_of(self, name: str) -> Symbol:
        """What to pass to a subgraph that reads this variable."""
        return self._symbols[name]

    def constant(self, elements: Any, dtype: Any = None, name: str = "constant") -> Value:
        """A tensor that training leaves alone. It is only stored if its symbol is used."""
        array = np.asarray(elements, dtype)

        def make_symbol() -> Symbol:
            require_supported(array.dtype)
            first = array.flat[0] if array.size else array.dtype.type(0)
            if array.tobytes() == first.tobytes() * array.size:
                return full(array.shape, first, array.dtype)
            return self._variable(name, array, is_fixed=True)

        value = Value(make_symbol, array.dtype, array.shape)
        value.constant = array
        self._labels[value] = name
        return value

    def parameter(self, array: Array, name: str) -> Value:
        """A tensor that training changes. It is only stored if its symbol is used."""

        def make_symbol() -> Symbol:
            if array.ndim == 0:  # To Gluon and Module, () is an unknown shape.
                return view(self._variable(name, array.reshape(1)), ())
            return self._variable(name, array)

        value = Value(make_symbol, array.dtype, array.shape)
        value.constant, value.is_parameter = array, True
        self._labels[value] = name
        return value

    def initializer(
        self, array: Array, name: str, *, feeds_a_layer: bool, is_learnt: bool
    ) -> Value:
        """Exporters also keep plain numbers, such as attention's scale, among the initializers."""
        is_layers = array.size == 1 and array.ndim > 0 and feeds_a_layer
        is_weight = array.size > 1 or is_layers or (array.size == 1 and is_learnt)
        if array.dtype.kind == "f" and is_weight:
            return self.parameter(array, name)
        return self.constant(array, name=name)

    def rearranged(self, source: Value, array: Array, suffix: str) -> Value:
        """`array`, which was made from `source.constant`, as a parameter if `source` is one.

        It is a new tensor, so training no longer ties it to other uses of `source`.
        """
        name = f"{self._labels[source]}_{suffix}"
        return (
            self.parameter(array, name) if source.is_parameter else self.constant(array, name=name)
        )

    def transposed(self, matrix: Value) -> Symbol:
        """A matrix's transpose. An initializer that is first used so is stored that way round."""
        if matrix not in self._transposes:
            if matrix.constant is None or matrix.has_symbol:
                symbol = call("transpose", matrix)
            else:
                label, is_fixed = self._labels[matrix], matrix.is_fixed
                symbol = self._variable(label, matrix.constant.T, is_fixed=is_fixed)
                matrix.symbol = call("transpose", symbol)
            self._transposes[matrix] = symbol
        return self._transposes[matrix]

    def state(self, value: Value) -> Symbol | None:
        """A variable of its own for an auxiliary input, or None if the model computes `value`."""
        if value.constant is None:
            return None
        return self._variable(self._labels[value], value.constant)

    def from_sizes(self, sizes: Any, dtype: Any = np.int64) -> Value:
        """An integer or bool tensor of a size, or of a list or an array of them."""
        array = np.array(sizes, object)
        if are_known(array.flat):
            return self.constant(array.astype(np.int64).astype(dtype))

        def make_symbol() -> Symbol:
            parts = [full((1,), as_size(size), dtype) for size in array.flat]
            return view(call("Concat", *parts, dim=0), array.shape)

        value = Value(make_symbol, dtype, array.shape)
        value.tracked = array
        return value

    def arrays(self, names: Iterable[str]) -> dict[str, NDArray]:
        """Those among `names` that are stored."""
        found = {name: self._arrays[name] for name in names if name in self._arrays}
        return {name: nd.array(array, cpu(), array.dtype) for name, array in found.items()}

    def evaluate(self, symbols: list[Symbol]) -> list[Array]:
        """The elements of symbols that depend only on what is stored."""
        group = sym.Group(symbols)
        arguments = self.arrays(group.list_arguments())
        states = self.arrays(group.list_auxiliary_states())
        with autograd.pause():
            outputs = group.bind(cpu(), arguments, grad_req="null", aux_states=states).forward()
        return [output.asnumpy() for output in outputs]
