"""The tensors of an ONNX graph, with what is known of each before the model runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...symbol import Symbol
from .sizes import AxisSize, Element, Size, Unsupported, as_size, call, product

if TYPE_CHECKING:
    from .node import Node

Array = NDArray[Any]

# Integer tensors up to this many elements are followed one element at a time.
MAX_TRACKED = 64


class Value:
    """A tensor. Its symbol has exactly ONNX's dtype and shape, even for bools and scalars."""

    # The elements, if the file fixes them. A parameter has them too.
    constant: Array | None = None
    # Whether it is an initializer that training may change, so that `constant` is only its start.
    is_parameter = False
    # The elements as an array of sizes, if they follow from shapes.
    tracked: Array | None = None
    # The node that computed it, for translators that recognize several nodes as one operator.
    producer: Node | None = None

    def __init__(
        self,
        symbol: Symbol | Callable[[], Symbol],
        dtype: Any,
        shape: Sequence[Size | None] | None,
    ) -> None:
        """`symbol` may be a function, which is called on first use. None marks what is unknown."""
        self._source = symbol
        self._known_shape = shape
        self.dtype: np.dtype[Any] = np.dtype(dtype)

    @cached_property
    def symbol(self) -> Symbol:
        return self._source if isinstance(self._source, Symbol) else self._source()

    @property
    def has_symbol(self) -> bool:
        """Whether anything has asked for it yet."""
        return "symbol" in vars(self)

    @property
    def has_rank(self) -> bool:
        return self._known_shape is not None

    @cached_property
    def shape(self) -> tuple[Size, ...]:
        if self._known_shape is None:
            raise Unsupported("on a tensor whose number of axes is only known when the model runs")
        return tuple(
            AxisSize(self.symbol, axis) if size is None else as_size(size)
            for axis, size in enumerate(self._known_shape)
        )

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_fixed(self) -> bool:
        """Whether `constant` holds for good."""
        return self.constant is not None and not self.is_parameter

    @property
    def fixed_shape(self) -> list[int | None] | None:
        """The shape with None for each size that can vary, and so with no tie to other symbols."""
        if self._known_shape is None:
            return None
        return [size if isinstance(size, int) else None for size in self.shape]

    def axis(self, axis: int) -> int:
        """Counts an axis from the front."""
        if not -self.rank <= axis < self.rank:
            raise ValueError(f"axis {axis} is out of range for a tensor of {self.rank} axes")
        return axis % self.rank

    def any_axis(self, axis: Size) -> Size:
        """The same, for an axis that may only be known when the model runs."""
        return self.axis(axis) if isinstance(axis, int) else axis % self.rank

    def number(self) -> Any:
        """The Python number in a fixed tensor of one element, or else None."""
        if self.constant is None or self.is_parameter or self.constant.size != 1:
            return None
        return self.constant.item()

    def sizes(self) -> list[Size]:
        """The elements of an integer tensor, as parameters for `call`, whatever they depend on."""
        known = self.constant if self.constant is not None else self.tracked
        if known is not None:
            return list(map(as_size, known.flat))
        count = product(self.shape)
        if not isinstance(count, int):
            raise Unsupported("with a list of sizes whose length is only known when the model runs")
        return [Element(self.symbol, index) for index in range(count)]


def full(shape: Sequence[Size], value: Any, dtype: Any) -> Symbol:
    """One value throughout. The shape is exact: it may be empty, or hold 0."""
    number = int(value) if isinstance(value, bool | np.bool_) else value
    return call("_constant", shape=tuple(shape), value=number, dtype=np.dtype(dtype).name)


def view(data: Value | Symbol, shape: Sequence[Size]) -> Symbol:
    """A reshape without special codes: the shape may be empty, or hold 0."""
    return call("_view", data, shape=tuple(shape))


def expand(data: Value | Symbol, shape: Sequence[Size]) -> Symbol:
    """Broadcasts against `shape` by NumPy's rules. It costs nothing where nothing is to do."""
    return call("_expand", data, shape=tuple(shape))


def cast(data: Value | Symbol, dtype: Any) -> Symbol:
    if isinstance(data, Value) and data.dtype == dtype:
        return data.symbol
    return call("Cast", data, dtype=np.dtype(dtype).name)


def copy_of(data: Value | Symbol, unread: Sequence[Value | Symbol] = (), **params: Any) -> Symbol:
    """The same elements, from a node that has `unread` among its inputs too."""
    if not unread:
        return call("_copy", data, **params)
    return call("_sized", data, *unread, operator="_copy", num_operands=1, **params)
