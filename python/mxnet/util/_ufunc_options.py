"""The keywords that NumPy's element-wise functions all take. `mx.util` offers these functions."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

_DEFAULTS = {"where": True, "casting": "same_kind", "order": "K", "dtype": None, "subok": True}
_CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")
_DTYPE_NAMES = ("int8", "uint8", "int32", "int64", "float16", "float32", "float64")
_DTYPES = (*_DTYPE_NAMES, *(getattr(np, name) for name in _DTYPE_NAMES))


def np_ufunc_legal_option(key: str, value: Any) -> bool:
    """Whether NumPy would understand this option of an element-wise function."""
    if key == "casting":
        return value in _CASTINGS
    if key == "dtype":
        return value in _DTYPES
    if key == "order":
        return isinstance(value, str)
    if key == "subok":
        return isinstance(value, bool)
    return key == "where"


def check_options(name: str, options: Mapping[str, Any]) -> None:
    """Refuses each option that does not have its default value."""
    for key, value in options.items():
        if key not in _DEFAULTS:
            raise TypeError(f"{name} has no keyword {key!r}")
        default = _DEFAULTS[key]
        if isinstance(value, type(default)) and value == default:
            continue
        if not np_ufunc_legal_option(key, value):
            raise TypeError(f"{name}: {value!r} is not a value for {key}")
        raise NotImplementedError(f"{name}: {key} is {value!r}; only {default!r} is supported")


def wrap_np_unary_func(func: Callable[..., Any]) -> Callable[..., Any]:
    """Has a function of `x` and `out` take NumPy's other options, at their default values."""

    @functools.wraps(func)
    def with_options(x: Any, out: Any = None, **kwargs: Any) -> Any:
        check_options(func.__name__, kwargs)
        return func(x, out=out)

    return with_options


def wrap_np_binary_func(func: Callable[..., Any]) -> Callable[..., Any]:
    """As `wrap_np_unary_func`, for a function of `x1`, `x2` and `out`."""

    @functools.wraps(func)
    def with_options(x1: Any, x2: Any, out: Any = None, **kwargs: Any) -> Any:
        check_options(func.__name__, kwargs)
        return func(x1, x2, out=out)

    return with_options
