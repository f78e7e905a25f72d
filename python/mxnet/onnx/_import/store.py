"""The arrays of an imported model: its parameters and its constants."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ... import ndarray as nd
from ... import symbol as sym
from ...ndarray import NDArray
from ...symbol import Symbol
from .dtypes import require_supported
from .sizes import are_known, as_size, call
from .values import Array, Value, full, view


class Store:
    def __init__(self, taken_names: Iterable[str]) -> None:
        self._arrays: dict[str, Array] = {}
        self._names = set(taken_names)
        self._variables: dict[Value, str] = {}
        self._only_read_once: set[Value] = set()
        self._transposes: dict[Value, Symbol] = {}
        self._states: dict[Value, Symbol] = {}

    def unique(self, name: str) -> str:
        """`name`, with a number after it if it is taken."""
        candidate, count = name, 0
        while candidate in self._names:
            count += 1
            candidate = f"{name}_{count}"
        self._names.add(candidate)
        return candidate

    def _variable(self, name: str, array: Array) -> Symbol:
        require_supported(array.dtype)
        self._arrays[name] = array
        return sym.var(name, shape=array.shape, dtype=array.dtype)

    def constant(self, elements: Any, dtype: Any = None, name: str = "constant") -> Value:
        """A tensor that training leaves alone. It is only stored if its symbol is used."""
        array = np.asarray(elements, dtype)

        def make_symbol() -> Symbol:
            require_supported(array.dtype)
            first = array.flat[0] if array.size else array.dtype.type(0)
            if array.tobytes() == first.tobytes() * array.size:
                return full(array.shape, first, array.dtype)
            return call("_fixed", self._variable(self.unique(name), array))

        value = Value(make_symbol, array.dtype, array.shape)
        value.constant = array
        return value

    def parameter(self, array: Array, name: str, *, is_read_once: bool = False) -> Value:
        """A tensor that training changes. It is only stored if its symbol is used."""
        name = self.unique(name)
        value = Value(lambda: self._variable(name, array), array.dtype, array.shape)
        value.constant, value.is_parameter = array, True
        self._variables[value] = name
        if is_read_once:
            self._only_read_once.add(value)
        return value

    def initializer(self, array: Array, name: str, *, is_read_once: bool) -> Value:
        """Exporters also keep plain numbers, such as an epsilon, among the initializers."""
        if array.dtype.kind == "f" and array.ndim > 0 and array.size > 0:
            return self.parameter(array, name, is_read_once=is_read_once)
        return self.constant(array, name=name)

    def rearranged(self, source: Value, array: Array, suffix: str) -> Value:
        """`array`, which was made from `source.constant`, as a parameter if `source` is one.

        It is a new tensor, so training no longer ties it to other uses of `source`.
        """
        if source.is_parameter:
            return self.parameter(array, f"{self._variables[source]}_{suffix}")
        return self.constant(array)

    def transposed(self, matrix: Value) -> Symbol:
        """A matrix's transpose. A parameter that nothing else reads is stored that way round."""
        if matrix not in self._transposes:
            if matrix.constant is not None and matrix in self._only_read_once:
                symbol = self._variable(self._variables[matrix], matrix.constant.T)
                matrix.symbol = call("transpose", symbol)
            elif matrix.constant is not None and matrix.is_fixed:
                symbol = self.constant(matrix.constant.T).symbol
            else:
                symbol = call("transpose", matrix)
            self._transposes[matrix] = symbol
        return self._transposes[matrix]

    def state(self, value: Value) -> Symbol | None:
        """A variable of its own for an auxiliary input, or None if the model computes `value`."""
        if value.constant is None:
            return None
        if value not in self._states:
            if value in self._only_read_once:
                name = self._variables[value]
            else:
                name = self.unique(f"{self._variables.get(value, 'constant')}_state")
            self._states[value] = self._variable(name, value.constant)
        return self._states[value]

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
        return {name: nd.array(array, dtype=array.dtype) for name, array in found.items()}
