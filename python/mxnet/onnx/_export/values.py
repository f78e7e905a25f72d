"""The tensors of an ONNX graph under construction, with what translators do to them most.

Rearranging a constant gives a constant, so one translator serves for weights and for inputs.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

if TYPE_CHECKING:
    from .builder import Builder, Call

BOOL = np.dtype(bool)
INT32 = np.dtype(np.int32)
INT64 = np.dtype(np.int64)
FLOAT32 = np.dtype(np.float32)
END = 2**63 - 1  # As the end of a slice: the end of the axis.

# None stands for a size, or for a whole shape, that is not known before the model runs.
Shape: TypeAlias = "tuple[int | None, ...] | None"
# A size that is not known yet is an int64 vector of one element.
Size: TypeAlias = "int | Value"
Operand: TypeAlias = "Value | float | NDArray[Any] | Sequence[Size] | None"


class Unsupported(Exception):
    """A call that ONNX cannot express. The text goes after the operator's name."""


class Spec(NamedTuple):
    dtype: np.dtype[Any]
    shape: Shape = None
    traced: Shape = None  # The shape for the example inputs.

    @property
    def fixed_shape(self) -> tuple[int, ...] | None:
        sizes = tuple(size for size in self.shape or () if size is not None)
        return sizes if sizes == self.shape else None


@dataclass(eq=False, repr=False)
class Value:
    builder: Builder
    dtype: np.dtype[Any]
    name: str  # Made unique when the graph is written.
    shape: Shape = None
    traced: Shape = None
    array: NDArray[Any] | None = None  # Of a constant.
    source: Call | None = None
    rounded_from: tuple[Value, Value] | None = None  # Of quantized sums: the reals and the step.

    @property
    def spec(self) -> Spec:
        return Spec(self.dtype, self.shape, self.traced)

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    def __bool__(self) -> bool:
        raise Unsupported("a parameter is only known when the model runs")

    def op(self, op_type: str, *others: Operand, **attributes: Any) -> Value:
        return self.builder.call(op_type, self, *others, **attributes)

    def with_shape(self, shape: Shape) -> Value:
        """Records what the caller knows."""
        if self.shape is None:
            self.shape = shape
        return self

    # Sizes.

    @property
    def dims(self) -> tuple[int | None, ...]:
        if self.shape is None:
            raise Unsupported("the number of an input's axes is not known")
        return self.shape

    @property
    def rank(self) -> int:
        return len(self.dims)

    def size(self, axis: int) -> Size:
        if self.shape is not None:
            if (known := self.shape[axis]) is not None:
                return known
            axis %= self.rank
        return self.shape_vector().slice(0, axis, axis + 1 or END)

    def sizes(self) -> list[Size]:
        return [self.size(axis) for axis in range(self.rank)]

    def shape_vector(self) -> Value:
        if self.shape is not None and None not in self.shape:
            return self.builder.constant(self.shape, INT64)
        return self.op("Shape", gives=INT64)

    # Types.

    def cast(self, dtype: DTypeLike) -> Value:
        dtype = np.dtype(dtype)
        if dtype == self.dtype:
            return self
        if self.array is not None:
            return self.builder.constant(self.array, dtype)
        if self.source is not None and self.source.op_type == "Cast":
            original = self.source.inputs[0]
            # Masks and indices are floats to MXNet, and would go there and back.
            if original is not None and np.can_cast(original.dtype, self.dtype):
                return original.cast(dtype).with_shape(self.shape)
        return self.op("Cast", to=dtype, gives=dtype).with_shape(self.shape)

    def widened(self) -> Value:
        """In a dtype that every opset has arithmetic for."""
        return self.cast(INT32) if self.dtype.itemsize == 1 else self

    def real(self) -> Value:
        if self.is_float:
            return self
        return self.cast(np.float32 if self.dtype.itemsize == 1 else np.float64)

    def precise(self) -> Value:
        """In a floating-point dtype whose squares and sums do not overflow."""
        return self.cast(FLOAT32) if self.dtype == np.float16 else self.real()

    def truth(self) -> Value:
        return self.cast(BOOL)

    # Arithmetic, which broadcasts.

    def __add__(self, other: Operand) -> Value:
        return self if _is_number(other, 0) else self.op("Add", other)

    def __sub__(self, other: Operand) -> Value:
        return self if _is_number(other, 0) else self.op("Sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self if _is_number(other, 1) else self.op("Mul", other)

    def __truediv__(self, other: Operand) -> Value:
        return self if _is_number(other, 1) else self.op("Div", other)

    __radd__ = __add__
    __rmul__ = __mul__
    __floordiv__ = __truediv__  # For sizes, which are not negative.

    def __mod__(self, other: Operand) -> Value:
        return self.op("Mod", other)

    def __rsub__(self, other: Operand) -> Value:
        return self.builder.call("Sub", other, self)

    def __rtruediv__(self, other: Operand) -> Value:
        return self.builder.call("Div", other, self)

    __rfloordiv__ = __rtruediv__

    def __neg__(self) -> Value:
        return self.op("Neg")

    def __matmul__(self, other: Value) -> Value:
        return self.op("MatMul", other)

    def __lt__(self, other: Operand) -> Value:
        return self.op("Less", other)

    def __le__(self, other: Operand) -> Value:
        return self.op("LessOrEqual", other)

    def __gt__(self, other: Operand) -> Value:
        return self.op("Greater", other)

    def __ge__(self, other: Operand) -> Value:
        return self.op("GreaterOrEqual", other)

    def __and__(self, other: Value) -> Value:
        return self.op("And", other)

    def __invert__(self) -> Value:
        return self.op("Not")

    def equal(self, other: Operand) -> Value:
        return self.op("Equal", other)

    def reduce(self, kind: str, axes: Sequence[int], keepdims: bool = True) -> Value:
        """`kind` is the rest of the operator's name, such as "Sum"."""
        if not axes:
            return self
        if kind == "Sum" or self.builder.opset >= 18:
            return self.op(f"Reduce{kind}", list(axes), keepdims=keepdims)
        return self.op(f"Reduce{kind}", axes=list(axes), keepdims=keepdims)

    def top(self, count: Size, axis: int = -1, largest: bool = True) -> list[Value]:
        """The best values in order, and their positions. Of equal values the earlier is first."""
        return self.builder.call_many(
            "TopK", [self, [count]], [self.dtype, INT64], axis=axis, largest=largest
        )

    # Rearranging.

    def reshape(self, *sizes: Size) -> Value:
        """One size may be -1, and 0 is a size like any other."""
        known = [size for size in sizes if isinstance(size, int)]
        if self.array is not None and len(known) == len(sizes):
            return self.builder.constant(self.array.reshape(known))
        shape = tuple(size if isinstance(size, int) and size >= 0 else None for size in sizes)
        if shape == self.shape and None not in shape:
            return self
        if 0 in known:
            return self.builder.filled(sizes, 0, self.dtype).with_shape(shape)
        # A constant target lets a runtime infer shapes through the call.
        codes = [0 if self._is_own_size(size, axis) else size for axis, size in enumerate(sizes)]
        if -1 not in known and sum(isinstance(code, Value) for code in codes) == 1:
            codes = [-1 if isinstance(code, Value) else code for code in codes]
        return self.op("Reshape", codes).with_shape(shape)

    def _is_own_size(self, size: Size, axis: int) -> bool:
        is_open = isinstance(size, Value) and axis < len(self.shape or ())
        return is_open and size is self.size(axis)

    def reshape_like(self, other: Value) -> Value:
        return self.op("Reshape", other.shape_vector()).with_shape(other.shape)

    def along(self, axis: int, rank: int) -> Value:
        """A vector, so that it broadcasts along one axis of `rank`."""
        return self.unsqueeze(*range(1, rank - axis % rank))

    def transpose(self, *order: int) -> Value:
        if list(order) == sorted(order):
            return self
        if self.array is not None:
            return self.builder.constant(self.array.transpose(order))
        shape = tuple(self.shape[axis] if self.shape else None for axis in order)
        return self.op("Transpose", perm=order).with_shape(shape)

    def move_axis(self, source: int, target: int, rank: int | None = None) -> Value:
        order = list(range(rank or self.rank))
        place = target % len(order)
        order.insert(place, order.pop(source))
        return self.transpose(*order)

    def unsqueeze(self, *axes: int) -> Value:
        if self.array is not None:
            return self.builder.constant(np.expand_dims(self.array, axes))
        return self.op("Unsqueeze", axes) if axes else self

    def squeeze(self, *axes: int) -> Value:
        if self.array is not None:
            return self.builder.constant(self.array.squeeze(axes))
        return self.op("Squeeze", axes) if axes else self

    def expand(self, sizes: Sequence[Size]) -> Value:
        return self.op("Expand", sizes)

    def slice(self, axis: int, begin: Size, end: Size = END) -> Value:
        if self.array is not None and isinstance(begin, int) and isinstance(end, int):
            key = (slice(None),) * (axis % self.rank) + (slice(begin, end),)
            return self.builder.constant(self.array[key])
        return self.op("Slice", [begin], [end], [axis])

    def flip(self, *axes: int) -> Value:
        count = len(axes)
        return self.op("Slice", [-1] * count, [-END] * count, axes, [-1] * count) if axes else self

    def take(self, positions: Value | int | Sequence[int], axis: int) -> Value:
        if not isinstance(positions, Value):
            positions = self.builder.constant(positions, INT64)
        if self.array is not None and positions.array is not None:
            return self.builder.constant(self.array.take(positions.array, axis))
        return self.op("Gather", positions, axis=axis)

    def pad(
        self,
        before: Sequence[Size],
        after: Sequence[Size],
        number: float | None = None,
        mode: str = "constant",
    ) -> Value:
        widths = [*before, *after]
        if all(_is_number(width, 0) for width in widths):
            return self
        return self.op("Pad", widths, number if mode == "constant" else None, mode=mode)


def product(sizes: Sequence[Size]) -> Size:
    return functools.reduce(operator.mul, sizes, 1)


def _is_number(operand: Operand, number: int) -> bool:
    return isinstance(operand, int | float) and operand == number
