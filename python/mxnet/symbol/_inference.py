"""Shape and type inference as Python spells it: by name or position.

An unknown size is 0 and an unknown rank `()`, or with NumPy's shapes -1 and None.
"""

from __future__ import annotations

import operator
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from .. import _core
from .._modes import is_np_shape
from ..base import MXNetError
from ..ndarray._dtypes import BY_CODE

_Value = TypeVar("_Value")

# Lists for the arguments, the outputs and the auxiliary states; or three Nones.
Inferred = tuple[Any, Any, Any]
# As the core has a shape: None for an unknown rank, and -1 for an unknown size.
Sizes = Sequence[int] | None

UNKNOWN_CODE = -1


def to_sizes(name: str, shape: Any) -> Sizes:
    if shape is None:
        return None
    if not isinstance(shape, tuple | list):
        raise TypeError(f"the shape of {name} is {shape!r}; expected a tuple")
    sizes = [operator.index(size) for size in shape]
    if not all(-1 <= size < 2**63 for size in sizes):
        raise MXNetError(f"the shape of {name} is {shape}; a size is out of range")
    if is_np_shape():
        return sizes
    return [size or -1 for size in sizes] or None


def to_shape(sizes: Sizes) -> tuple[int, ...] | None:
    if is_np_shape():
        return None if sizes is None else tuple(sizes)
    return tuple(max(size, 0) for size in sizes or ())


def is_known(sizes: Sizes) -> bool:
    return sizes is not None and -1 not in sizes


def to_code(dtype: Any) -> int:
    return UNKNOWN_CODE if dtype is None else _core.dtype_code(dtype)


def split_inputs(graph: Any, values: Sequence[_Value]) -> tuple[list[_Value], list[_Value]]:
    """Parts a value for each input into those of the arguments and of the auxiliary states."""
    pairs = list(zip(values, graph.auxiliary_mask(), strict=True))
    return [value for value, aux in pairs if not aux], [value for value, aux in pairs if aux]


def join_inputs(graph: Any, args: Sequence[_Value], auxs: Sequence[_Value]) -> list[_Value]:
    """The reverse of `split_inputs`."""
    remaining = {False: iter(args), True: iter(auxs)}
    return [next(remaining[is_aux]) for is_aux in graph.auxiliary_mask()]


def _given(graph: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
    """What the caller said of each input, or None."""
    if args and kwargs:
        raise ValueError("give the arguments either by position or by name, not both")
    names = graph.list_inputs()
    if not args:
        if unknown := sorted(kwargs.keys() - names):
            raise MXNetError(f"there is no input {unknown[0]!r}; the symbol has {', '.join(names)}")
        return [kwargs.get(name) for name in names]
    count = len(graph.list_arguments())
    if len(args) > count:
        raise MXNetError(f"got {len(args)} values; the symbol has {count} arguments")
    return join_inputs(graph, [*args, *[None] * (count - len(args))], [None] * (len(names) - count))


def listing(items: Sequence[str], limit: int = 10) -> str:
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more


def _give_up(noun: str, undecided: Sequence[str]) -> Inferred:
    subject = listing(undecided) or "the outputs"
    warnings.warn(f"cannot infer the {noun} of {subject}; give more {noun}s", stacklevel=4)
    return None, None, None


def infer_shapes(
    graph: _core.Graph, args: Sequence[Any], kwargs: Mapping[str, Any], *, partial: bool
) -> Inferred:
    names = graph.list_inputs()
    inputs, outputs = graph.infer_shapes(list(map(to_sizes, names, _given(graph, args, kwargs))))
    if not partial and not all(map(is_known, inputs + outputs)):
        pairs = zip(names, inputs, strict=True)
        return _give_up("shape", [name for name, sizes in pairs if not is_known(sizes)])
    arguments, states = split_inputs(graph, list(map(to_shape, inputs)))
    return arguments, list(map(to_shape, outputs)), states


def infer_types(
    graph: _core.Graph, args: Sequence[Any], kwargs: Mapping[str, Any], *, partial: bool
) -> Inferred:
    inputs, outputs = graph.infer_types(list(map(to_code, _given(graph, args, kwargs))))
    if not partial and UNKNOWN_CODE in inputs + outputs:
        pairs = zip(graph.list_inputs(), inputs, strict=True)
        return _give_up("dtype", [name for name, code in pairs if code == UNKNOWN_CODE])

    def to_dtypes(codes: Sequence[int]) -> list[Any]:
        return [None if code == UNKNOWN_CODE else BY_CODE[code] for code in codes]

    arguments, states = split_inputs(graph, to_dtypes(inputs))
    return arguments, to_dtypes(outputs), states
