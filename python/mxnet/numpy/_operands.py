"""The operands and results of element-wise functions: their kinds, their dtypes, and `out`."""

from typing import Any

import numpy as onp

from ..ndarray._arithmetic import as_scalar
from ..ndarray._dtypes import canonical
from ._array import ndarray
from ._calls import Tensor, call, is_tensor
from ._conversion import array

_NUMBERS = (int, float, onp.integer, onp.floating, onp.bool_)
_SEQUENCES = (onp.ndarray, list, tuple)


def kind_of(dtype: Any) -> int:
    """0 for bool, 1 for an integer dtype and 2 for a floating-point one."""
    return {"b": 0, "i": 1, "u": 1}.get(onp.dtype(canonical(dtype)).kind, 2)


def is_number(value: object) -> bool:
    """Whether it is a real scalar of Python or NumPy."""
    return isinstance(value, _NUMBERS)


def is_operand(value: object) -> bool:
    """Whether `operands` has a meaning for it."""
    return is_tensor(value) or isinstance(value, _NUMBERS + _SEQUENCES)


def operands(name: str, *values: Any) -> list[Any]:
    """Each value as a tensor or a Python number. Lists and NumPy's arrays become arrays."""
    return [value if is_tensor(value) else _operand(name, value, values) for value in values]


def _operand(name: str, value: Any, beside: tuple[Any, ...]) -> Any:
    if isinstance(value, onp.ndarray) and not value.ndim:
        value = value[()]
    if is_number(value):
        return bool(value) if isinstance(value, bool | onp.bool_) else as_scalar(value)
    tensor = next(filter(is_tensor, beside), None)
    if not isinstance(value, _SEQUENCES) or not isinstance(tensor, ndarray | None):
        advice = "; as_np_ndarray() converts it" if hasattr(value, "as_np_ndarray") else ""
        expected = "an array" if isinstance(tensor, ndarray | None) else "a symbol"
        raise TypeError(
            f"{name}: got {type(value).__name__}; expected a number or {expected} of mx.np{advice}"
        )
    values = onp.asarray(value)
    is_list_of_floats = values is not value and values.dtype.kind == "f"
    return array(values, "float32" if is_list_of_floats else None, getattr(tensor, "ctx", None))


def number_params(number: float) -> dict[str, Any]:
    """The parameters by which an operator takes a Python number. Beyond int64 it is a float."""
    is_int = isinstance(number, int) and -(2**63) <= number < 2**63
    return {"scalar": int(number) if is_int else float(number), "is_int": is_int}


def as_floats(value: Tensor) -> Tensor:
    """An array of integers or bools as float32, and anything else as it is."""
    is_whole = isinstance(value, ndarray) and kind_of(value.dtype) < 2
    return value.astype("float32") if is_whole else value


def deliver(name: str, result: Any, out: Any) -> Any:
    """`result`, or `out` once that holds it. It may be narrowed, but not to a lower kind."""
    if isinstance(out, tuple) and len(out) == 1:
        (out,) = out
    if out is None:
        return result
    if is_number(result):
        result = array(result, ctx=getattr(out, "ctx", None))
    if not isinstance(result, ndarray) or not isinstance(out, ndarray):
        raise TypeError(
            f"{name}: cannot write a result of type {type(result).__name__} into one of type "
            f"{type(out).__name__}; out is for arrays of mx.np"
        )
    if kind_of(result.dtype) > kind_of(out.dtype):
        raise TypeError(f"{name}: the result is {result.dtype}, which {out.dtype} cannot hold")
    return call("_copyto", result, out=out)
