"""Reductions over axes, and running sums and products along one."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ....symbol import Symbol
from ..formulas import limits, narrowed, padded, scan, subtract, where, widened
from ..node import Node, Results, translates
from ..sizes import Size, call, equal, minimum
from ..values import Value, view


class _Reduction:
    """A node's axes. They may be tensors that are only known when the model runs."""

    def __init__(self, node: Node) -> None:
        self.data = node.inputs[0]
        given = node.optional(1)
        axes = given.sizes() if given else node.attr("axes", ())
        if not axes and not node.attr("noop_with_empty_axes"):
            axes = range(self.data.rank)
        # An axis that is only known later stays as it is, for the operator to check its range.
        self.axes = tuple(
            dict.fromkeys(self.data.axis(axis) if isinstance(axis, int) else axis for axis in axes)
        )
        self.keeps_axes = bool(node.attr("keepdims"))

    def _reduces(self, axis: int) -> Size:
        return sum(equal(self.data.any_axis(given), axis) for given in self.axes)

    def apply(self, op: str, data: Symbol, *, keeps_axes: bool | None = None) -> Symbol:
        if not self.axes:
            return data
        keeps_axes = self.keeps_axes if keeps_axes is None else keeps_axes
        result = call(op, data, axis=self.axes, keepdims=keeps_axes)
        return result if keeps_axes or len(self.axes) < self.data.rank else view(result, ())

    def extreme(self, op: str, data: Symbol, *, keeps_axes: bool | None = None) -> Symbol:
        """`max` or `min`, for which an empty axis is first given the neutral element."""
        widths: list[tuple[Size, Size]] = []
        for axis, size in enumerate(self.data.shape):
            is_empty, reduces = equal(size, 0), self._reduces(axis)
            widths.append((0, 0 if 0 in (is_empty, reduces) else is_empty * reduces))
        neutral = limits(self.data.dtype)[op == "min"]
        return self.apply(op, padded(data, widths, neutral), keeps_axes=keeps_axes)

    def result(self, symbol: Symbol) -> Value:
        shape: list[Size | None]
        if all(isinstance(axis, int) for axis in self.axes):
            shape = [
                1 if axis in self.axes else size
                for axis, size in enumerate(self.data.shape)
                if self.keeps_axes or axis not in self.axes
            ]
        else:
            shape = [None] * (self.data.rank - (0 if self.keeps_axes else len(self.axes)))
        return Value(symbol, self.data.dtype, shape)


def _mean(over: _Reduction, data: Symbol) -> Symbol:
    if over.data.rank != 4 or set(over.axes) != {2, 3} or over.data.dtype.kind != "f":
        return over.apply("mean", data)
    # Pooling reads a convolution's output in the layout that it has.
    pooled = call("Pooling", data, kernel=(1, 1), pool_type="avg", global_pool=True)
    return pooled if over.keeps_axes else call("Flatten", pooled)


def _log_sum_exp(over: _Reduction, data: Symbol) -> Symbol:
    largest = call("BlockGrad", over.extreme("max", data, keeps_axes=True))
    shift = where(call("abs", largest) < np.inf, largest, 0)
    logarithm = call("log", over.apply("sum", call("exp", subtract(data, shift))))
    return logarithm + call("reshape_like", shift, logarithm)


_Formula = Callable[[_Reduction, Symbol], Symbol]

# Those that are computed in the data's own dtype.
_EXACT: dict[str, _Formula] = {
    "ReduceL1": lambda over, x: over.apply("sum", call("abs", x)),
    "ReduceMax": lambda over, x: over.extreme("max", x),
    "ReduceMean": _mean,
    "ReduceMin": lambda over, x: over.extreme("min", x),
    "ReduceProd": lambda over, x: over.apply("prod", x),
    "ReduceSum": lambda over, x: over.apply("sum", x),
    "ReduceSumSquare": lambda over, x: over.apply("sum", call("square", x)),
}
_WIDENED: dict[str, _Formula] = {
    "ReduceL2": lambda over, x: call("sqrt", over.apply("sum", call("square", x))),
    "ReduceLogSum": lambda over, x: call("log", over.apply("sum", x)),
    "ReduceLogSumExp": _log_sum_exp,
}


@translates(*_EXACT, *_WIDENED)
def reduce(node: Node) -> Results:
    over, data = _Reduction(node), node.inputs[0]
    if node.op_type in _EXACT:
        return over.result(_EXACT[node.op_type](over, data.symbol))
    return over.result(narrowed(_WIDENED[node.op_type](over, widened(data)), data.dtype))


@translates("CumSum", "CumProd")
def accumulate(node: Node) -> Results:
    data = node.inputs[0]
    (axis,) = node.inputs[1].sizes()
    is_axis = [equal(data.any_axis(axis), i) for i in range(data.rank)]
    neutral = int(node.op_type == "CumProd")

    def delayed(values: Symbol, distance: int) -> Symbol:
        pairs = zip(is_axis, data.shape, strict=True)
        steps = [0 if flag == 0 else flag * minimum(size, distance) for flag, size in pairs]
        return padded(values, [(step, -step) for step in steps], neutral)

    result = call("reverse", data, axis=axis) if node.attr("reverse") else data.symbol
    if node.attr("exclusive"):
        result = delayed(result, 1)
    if node.op_type == "CumSum":
        result = call("_np_cumsum", result, axis=axis)
    else:
        longest = data.shape[axis] if isinstance(axis, int) else sum(data.shape)
        result = scan(result, longest, lambda values, distance: values * delayed(values, distance))
    result = call("reverse", result, axis=axis) if node.attr("reverse") else result
    return Value(result, data.dtype, data.shape)
