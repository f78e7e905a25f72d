"""The methods that `ndarray` and `_Symbol` have in common: `x.sum()` is `sum(x)`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as onp

from .._fronts.methods import OperatorMethods

_NEEDED = inspect.Parameter.empty
_ALONG = {"axis": None, "out": None}
_EXTREME = _ALONG | {"keepdims": False}
_RUNNING = {"axis": None, "dtype": None, "out": None}
_TOTAL = _RUNNING | {"keepdims": False}
_SPREAD = _RUNNING | {"ddof": 0, "keepdims": False}

# The methods that only call the function of their name, with their parameters and defaults.
_FORWARDED: dict[str, dict[str, Any]] = {
    "all": _EXTREME,
    "any": _EXTREME,
    "argmax": _ALONG,
    "argmin": _ALONG,
    "argsort": {"axis": -1, "kind": None, "order": None},
    "cumsum": _RUNNING,
    "dot": {"b": _NEEDED, "out": None},
    "max": _EXTREME,
    "mean": _TOTAL,
    "min": _EXTREME,
    "nonzero": {},
    "prod": _TOTAL,
    "repeat": {"repeats": _NEEDED, "axis": None},
    "squeeze": {"axis": None},
    "std": _SPREAD,
    "sum": _TOTAL,
    "swapaxes": {"axis1": _NEEDED, "axis2": _NEEDED},
    "take": {"indices": _NEEDED, "axis": None, "mode": "raise"},
    "var": _SPREAD,
}


@functools.cache
def function(name: str) -> Callable[..., Any]:
    """A function of `mx.np`. It is found on first use, since the functions need the classes."""
    from ._functions import SHARED

    return SHARED[name]


def _forwarding(name: str, defaults: dict[str, Any]) -> Callable[..., Any]:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) > len(defaults):
            raise TypeError(f"{name} takes at most {len(defaults)} arguments; got {len(args)}")
        return function(name)(self, **dict(zip(defaults, args, strict=False)), **kwargs)

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    parameters = {"self": _NEEDED} | defaults
    method.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [inspect.Parameter(key, kind, default=value) for key, value in parameters.items()]
    )
    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"The function `{name}`, with this as its first argument."
    return method


def refused(name: str) -> Callable[..., NoReturn]:
    """What stands for a method of `mx.nd` or `mx.sym` that NumPy's arrays lack."""

    def method(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise AttributeError(
            f"{type(self).__name__} of mx.np has no method {name}; use a function of mx.np or "
            f"mx.npx, or as_nd_ndarray().{name}"
        )

    method.__name__ = method.__qualname__ = name
    method.__doc__ = "Not part of NumPy's interface, so it raises AttributeError."
    return method


def check_conversion(order: str, casting: str, subok: bool) -> None:
    """Refuses the options of `astype` that ask for more than a row-major copy."""
    if order not in (None, "K", "C"):
        raise ValueError(f"order is {order!r}; arrays are row-major, so expected 'K' or 'C'")
    if casting != "unsafe":
        raise ValueError(f"casting is {casting!r}; only 'unsafe' is supported")
    if not subok:
        raise ValueError("subok is False; only True is supported")


def _sequence(values: tuple[Any, ...]) -> Any:
    """Sizes or axes, which come one by one or as one argument."""
    is_whole = len(values) == 1 and not isinstance(values[0], int | onp.integer)
    return values[0] if is_whole else values


class _Adapted:
    """The methods whose arguments are not those of a function."""

    @property
    def T(self) -> Any:
        """A copy with the axes in reverse order."""
        return function("transpose")(self)

    def transpose(self, *axes: Any) -> Any:
        """A copy with the axes in the given order, or else in reverse."""
        return function("transpose")(self, _sequence(axes) if axes else None)

    def reshape(self, *args: Any, order: str = "C") -> Any:
        """A copy in another shape, in which one size may be -1."""
        if not args:
            raise TypeError("reshape needs a shape")
        return function("reshape")(self, _sequence(args), order)

    def flatten(self, order: str = "C") -> Any:
        """A copy with one axis."""
        return function("reshape")(self, (-1,), order)

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        """The values, limited to a range. One of its ends may be None."""
        return function("clip")(self, min, max, out=out)

    def round(self, decimals: int = 0, out: Any = None, **kwargs: Any) -> Any:
        """The function `around`, with this as its first argument."""
        return function("around")(self, decimals, out=out, **kwargs)


def add_methods(cls: type) -> None:
    """Gives `cls` each that it does not define. They are copied, as a native class has one base."""
    legacy = ("diag", *vars(OperatorMethods))
    methods: dict[str, Any] = {name: refused(name) for name in legacy}
    methods |= {name: _forwarding(name, defaults) for name, defaults in _FORWARDED.items()}
    for name, method in (methods | vars(_Adapted)).items():
        if not name.startswith("_") and name not in vars(cls):
            setattr(cls, name, method)
