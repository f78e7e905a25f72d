"""Python's operators on `ndarray` and `_Symbol`. Importing this module attaches them."""

from collections.abc import Callable
from typing import Any

from .._core import Form, arithmetic_method
from ..ndarray._calls import operator
from ._array import ndarray
from ._methods import function
from ._operands import deliver, is_number, is_operand, kind_of
from ._symbol import _Symbol

Method = Callable[[Any, Any], Any]

# Each method's function, by the stem of the method's name.
_ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "truediv": "true_divide",
    "div": "true_divide",
    "floordiv": "floor_divide",
    "mod": "mod",
    "pow": "power",
    "matmul": "matmul",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
}
_COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "lt": "less",
    "le": "less_equal",
}
_UNARY = {"abs": "abs", "invert": "invert", "ceil": "ceil", "floor": "floor", "trunc": "trunc"}

# Floats of one dtype need no promotion, and go straight to these operators of `mx.nd`: for two
# arrays, and for a number on the right and on the left. That is quicker, and `+=` copies nothing.
_DIRECT = {
    "add": ("broadcast_add", "_plus_scalar", "_plus_scalar"),
    "subtract": ("broadcast_sub", "_minus_scalar", "_rminus_scalar"),
    "multiply": ("broadcast_mul", "_mul_scalar", "_mul_scalar"),
    "true_divide": ("broadcast_div", "_div_scalar", "_rdiv_scalar"),
    "mod": ("broadcast_mod", "_mod_scalar", "_rmod_scalar"),
    "power": ("broadcast_power", "_power_scalar", "_rpower_scalar"),
}


def _is_ours(other: object) -> bool:
    """An operand of `mx.nd` or `mx.sym` counts, to be refused: its own method would take ours."""
    return is_operand(other) or hasattr(other, "as_np_ndarray")


def _plain(name: str) -> Method:
    return lambda self, other: function(name)(self, other) if _is_ours(other) else NotImplemented


def _reflected(name: str) -> Method:
    return lambda self, other: function(name)(other, self) if _is_ours(other) else NotImplemented


def _in_place(name: str) -> Method:
    def method(self: ndarray, other: Any) -> ndarray:
        # As in MXNet, `counts += 1.0` works. Only a number that would be truncated is refused.
        if is_number(other) and kind_of(self.dtype) == 1 and float(other).is_integer():
            other = int(other)
        return deliver(name, function(name)(self, other), self)

    return method


def _for_arrays(name: str, form: Form, method: Method) -> Any:
    if name not in _DIRECT:
        return method
    pair, right, left = map(operator, _DIRECT[name])
    return arithmetic_method(pair, left if form == Form.REFLECTED else right, form, method, ndarray)


def _unary(name: str) -> Callable[[Any], Any]:
    return lambda self: function(name)(self)


def _shared_methods() -> dict[str, Any]:
    return {
        **{stem: _plain(name) for stem, name in _COMPARISONS.items()},
        **{stem: _unary(name) for stem, name in _UNARY.items()},
        "neg": lambda self: self * -1,  # Unlike `negative`, this takes bools.
        "pos": _unary("copy"),
        "round": lambda self, n=0: function("around")(self, n),
        "divmod": lambda self, other: (self // other, self % other),
        "rdivmod": lambda self, other: (other // self, other % self),
    }


def _attach() -> None:
    on_arrays, on_symbols = _shared_methods(), _shared_methods()
    for stem, name in _ARITHMETIC.items():
        on_arrays[stem] = _for_arrays(name, Form.PLAIN, _plain(name))
        on_arrays[f"r{stem}"] = _for_arrays(name, Form.REFLECTED, _reflected(name))
        on_arrays[f"i{stem}"] = _for_arrays(name, Form.IN_PLACE, _in_place(name))
        # A symbol has no memory, so `x += y` only gives the name a new meaning.
        on_symbols[stem] = on_symbols[f"i{stem}"] = _plain(name)
        on_symbols[f"r{stem}"] = _reflected(name)
    for cls, methods in (ndarray, on_arrays), (_Symbol, on_symbols):
        for stem, method in methods.items():
            setattr(cls, f"__{stem}__", method)


_attach()
