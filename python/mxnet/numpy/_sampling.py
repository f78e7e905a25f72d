"""What `np.random` and `npx.random` share: calling a distribution with numbers or arrays."""

import numbers
from typing import Any

import numpy

from ..context import Context, current_context
from ..ndarray import NDArray
from ..symbol import Symbol
from ._calls import Tensor, call, is_tensor
from ._conversion import array

Size = int | tuple[int, ...] | list[int] | None


def as_tensor(value: Any, ctx: Context | None = None) -> Tensor:
    """Lists and NumPy's arrays become arrays. Those of `mx.nd` are left for `call` to refuse."""
    return value if isinstance(value, NDArray | Symbol) else array(value, ctx=ctx)


def sizes(size: Any) -> tuple[int, ...] | None:
    """The size as a tuple of integers, or None."""
    if size is None:
        return None
    shape = tuple(size) if isinstance(size, tuple | list) else (size,)
    if not all(hasattr(each, "__index__") for each in shape):
        raise TypeError(f"the size is {size!r}; expected an integer or a tuple of them")
    return tuple(each.__index__() for each in shape)


def require_sign(name: str, value: Any, *, may_be_zero: bool = True) -> None:
    """Refuses a number as NumPy does. An array's values are checked when they are ready."""
    if isinstance(value, numbers.Real) and (value < 0 or (value == 0 and not may_be_zero)):
        expected = "0 or more" if may_be_zero else "a positive number"
        raise ValueError(f"{name} is {value}; expected {expected}")


def draw(op_name: str, parameters: dict[str, Any], size: Size, **options: Any) -> Tensor:
    """Each parameter goes to the operator as a number, or else as its next input."""
    ctx, out = options.get("ctx"), options.get("out")
    arrays = [value for value in parameters.values() if is_tensor(value)]
    home = arrays[0].ctx if arrays and isinstance(arrays[0], NDArray) else ctx
    inputs = []
    for name, value in parameters.items():
        if isinstance(value, numbers.Real | numpy.bool_):
            options[name] = float(value)
        else:
            options[name] = None
            inputs.append(as_tensor(value, home))
    if not inputs:
        ctx = ctx or current_context()
    if out is not None and size is None:
        size = out.shape
    if "dtype" in options and options["dtype"] is None:
        options["dtype"] = "float32" if out is None else out.dtype
    return moved(
        call(op_name, *inputs, size=sizes(size) or None, **options), ctx if out is None else None
    )


def moved(result: Tensor, ctx: Context | None) -> Tensor:
    """An operator runs where its inputs are, which need not be where the result is wanted."""
    is_elsewhere = ctx is not None and isinstance(result, NDArray) and result.context != ctx
    return result.as_in_ctx(ctx) if is_elsewhere else result
