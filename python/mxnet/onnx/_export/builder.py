"""An ONNX graph under construction: its calls, and the scopes of its subgraphs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .values import BOOL, INT64, Operand, Size, Spec, Value

_PREDICATES = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "IsNaN", "IsInf"}
_MOST_SHARED_BYTES = 256  # Equal constants up to this size are stored once.
# A call on constants is computed ahead unless that makes the file larger by this many elements.
MOST_GROWTH = 4096
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    "Abs": np.abs,
    "Add": np.add,
    "Div": np.divide,
    "Max": np.maximum,
    "Min": np.minimum,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Sqrt": np.sqrt,
    "Sub": np.subtract,
}


@dataclass(eq=False)
class Call:
    op_type: str
    inputs: Sequence[Value | None]
    attributes: dict[str, Any]
    outputs: list[Value] = field(default_factory=list)

    @property
    def subgraphs(self) -> list[Graph]:
        return [value for value in self.attributes.values() if isinstance(value, Graph)]


@dataclass(eq=False)
class Graph:
    inputs: list[Value]
    calls: list[Call] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    made: dict[Hashable, Call] = field(default_factory=dict)

    def prune(self, needed: set[Value]) -> None:
        """Drops the calls that no output depends on, and adds what the rest read to `needed`."""
        needed.update(self.outputs)
        kept = []
        for call in reversed(self.calls):
            if not needed.isdisjoint(call.outputs):
                kept.append(call)
                needed.update(value for value in call.inputs if value is not None)
                for subgraph in call.subgraphs:
                    subgraph.prune(needed)
        self.calls = kept[::-1]

    def all_calls(self) -> Iterator[Call]:
        for call in self.calls:
            yield call
            for subgraph in call.subgraphs:
                yield from subgraph.all_calls()


class Builder:
    """Adds calls to the innermost open graph. A call that was already made is not made again."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.prefix = ""  # Of the names of new values.
        self._scopes: list[Graph] = []
        self._constants: dict[Hashable, Value] = {}

    def constant(self, values: Any, dtype: DTypeLike | None = None, name: str = "") -> Value:
        with np.errstate(all="ignore"):
            array = np.asarray(values) if dtype is None else np.asarray(values).astype(dtype)
        label = name or f"{self.prefix}/constant"
        value = Value(self, array.dtype, label, array.shape, array.shape, array)
        if name or array.nbytes > _MOST_SHARED_BYTES:
            return value
        return self._constants.setdefault((array.dtype, array.shape, array.tobytes()), value)

    def vector(self, sizes: Sequence[Size]) -> Value:
        parts = [
            size if isinstance(size, Value) else self.constant([size], INT64) for size in sizes
        ]
        return self.concat(parts, 0) if parts else self.constant([], INT64)

    def scalar(self, size: Size, dtype: DTypeLike = INT64) -> Value:
        if isinstance(size, Value):
            return size.squeeze(0).cast(dtype)
        return self.constant(size, dtype)

    def count(self, size: Size, dtype: DTypeLike = INT64) -> Value:
        """0, 1, ... up to `size`."""
        if isinstance(size, Value):
            return self.call("Range", 0, self.scalar(size), 1).cast(dtype)
        return self.constant(np.arange(size), dtype)

    def filled(self, sizes: Sequence[Size] | Value, number: float, dtype: DTypeLike) -> Value:
        shape = sizes if isinstance(sizes, Value) else self.vector(sizes)
        value = np.asarray([number]).astype(dtype)
        return self.call("ConstantOfShape", shape, value=value, gives=dtype)

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        if len(parts) == 1:
            return parts[0]
        arrays = [part.array for part in parts if part.array is not None]
        if len(arrays) == len(parts):
            return self.constant(np.concatenate(arrays, axis))
        return self.call("Concat", *parts, axis=axis)

    def where(self, condition: Value, chosen: Operand, other: Operand) -> Value:
        dtype = next(value.dtype for value in (chosen, other) if isinstance(value, Value))
        # Runtimes select among few types of integers.
        pair = [self._operand(value, dtype).widened() for value in (chosen, other)]
        return self.call("Where", condition, *pair, gives=pair[0].dtype).cast(dtype)

    def call(
        self, op_type: str, *inputs: Operand, gives: DTypeLike | None = None, **attributes: Any
    ) -> Value:
        """A call with one output, whose dtype is by default that of its first `Value`."""
        if gives is None:
            first = next(value for value in inputs if isinstance(value, Value))
            gives = BOOL if op_type in _PREDICATES else first.dtype
        return self.call_many(op_type, inputs, [gives], **attributes)[0]

    def call_many(
        self,
        op_type: str,
        inputs: Sequence[Operand],
        gives: Sequence[DTypeLike],
        **attributes: Any,
    ) -> list[Value]:
        """Among the inputs, a number takes the first `Value`'s dtype, and a list holds sizes."""
        dtype = next((value.dtype for value in inputs if isinstance(value, Value)), INT64)
        values = [None if value is None else self._operand(value, dtype) for value in inputs]
        while values and values[-1] is None:
            values.pop()
        if (folded := self._folded(op_type, values)) is not None:
            return [folded]
        given = {name: value for name, value in attributes.items() if value is not None}
        call = Call(op_type, values, given)
        key: Hashable = call
        if not call.subgraphs and not op_type.startswith(("Random", "Multinomial")):
            key = (op_type, *values, len(gives), *map(_identity, given.items()))
        for scope in self._scopes:
            if key in scope.made:
                return scope.made[key].outputs
        self._scopes[-1].made[key] = call
        return self._add(call, gives)

    def graph(
        self, specs: Sequence[Spec], body: Callable[..., Sequence[Value]], name: str = "input"
    ) -> Graph:
        """A graph of what `body` makes of its inputs. It may read the values around it."""
        label = f"{self.prefix}/{name}"
        graph = Graph([Value(self, dtype, label, shape, traced) for dtype, shape, traced in specs])
        self._scopes.append(graph)
        try:
            results = body(*graph.inputs)
            # Each output must be a value of its own, and be made inside the graph.
            unclaimed = {value for call in graph.calls for value in call.outputs}
            for result in results:
                output = result
                if result not in unclaimed:
                    (output,) = self._add(Call("Identity", [result], {}), [result.dtype])
                    output.shape, output.traced = result.shape, result.traced
                unclaimed.discard(result)
                graph.outputs.append(output)
        finally:
            self._scopes.pop()
        return graph

    def _folded(self, op_type: str, inputs: Sequence[Value | None]) -> Value | None:
        arrays = [x.array for x in inputs if x is not None and x.array is not None and x.is_float]
        if op_type not in _ON_FLOATS or len(arrays) < len(inputs):
            return None
        if np.broadcast(*arrays).size > sum(array.size for array in arrays) + MOST_GROWTH:
            return None
        with np.errstate(all="ignore"):
            return self.constant(_ON_FLOATS[op_type](*arrays))

    def _add(self, call: Call, dtypes: Sequence[DTypeLike]) -> list[Value]:
        name = f"{self.prefix}/{call.op_type}"
        call.outputs = [Value(self, np.dtype(dtype), name, source=call) for dtype in dtypes]
        self._scopes[-1].calls.append(call)
        return call.outputs

    def _operand(self, value: Operand, dtype: np.dtype[Any]) -> Value:
        if isinstance(value, Value):
            return value
        if isinstance(value, Sequence):
            return self.vector(value)
        return self.constant(value, dtype)


def _identity(attribute: tuple[str, Any]) -> Hashable:
    name, value = attribute
    return name, (value.dtype, value.tobytes()) if isinstance(value, np.ndarray) else repr(value)
