"""The operators that arrays and symbols both offer as methods: `x.sum()` is `sum(x)`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

_NAMES = (
    "abs arccos arccosh arcsin arcsinh arctan arctanh argmax argmax_channel argmin argsort "
    "broadcast_axes broadcast_like broadcast_to cbrt ceil clip cos cosh degrees depth_to_space "
    "exp expand_dims expm1 fix flatten flip floor log log10 log1p log2 log_softmax max mean min "
    "nanprod nansum norm one_hot ones_like pad pick prod radians rcbrt reciprocal relu repeat "
    "reshape reshape_like rint round rsqrt shape_array sigmoid sign sin sinh size_array slice "
    "slice_axis slice_like softmax softmin sort space_to_depth split split_v2 sqrt square squeeze "
    "sum swapaxes take tan tanh tile topk transpose trunc zeros_like"
)


def _method(name: str) -> Callable[..., Any]:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(sys.modules[self._package], name)(self, *args, **kwargs)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"The operator `{name}`, with this as its first input."
    return method


def add_operator_methods(cls: type) -> None:
    """Gives `cls` each method that it lacks. Its `_package` names the module of the functions."""
    for name in _NAMES.split():
        if name not in vars(cls):
            setattr(cls, name, _method(name))


class OperatorMethods:
    """The same methods as a base class, for symbols. A native class can have only one base."""

    __slots__ = ()
    _package = "mxnet.symbol"

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


add_operator_methods(OperatorMethods)
