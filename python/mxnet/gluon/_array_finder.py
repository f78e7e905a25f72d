"""The arrays of a graph's parameters, which every call of a hybridized block needs."""

from collections.abc import Sequence
from typing import Any

from ..context import Context
from ..ndarray import NDArray
from . import _parameter
from ._parameter import Parameter


class ArrayFinder:
    """Does `data(ctx)` for many parameters, in a fraction of the time that the calls would take."""

    def __init__(self, params: Sequence[Parameter]) -> None:
        self._params = params
        self._are_plain = all(type(param).data is Parameter.data for param in params)
        # The last change and context, and the parameters' lists of copies, if each began there.
        # The lists are kept and not the arrays, because other projects assign to their items.
        self._known: tuple[object, Context | None, list[Any]] = (None, None, [])

    def __call__(self, ctx: Context) -> list[NDArray]:
        change = _parameter.latest_change
        known_change, known_ctx, lists = self._known
        if change is known_change and ctx == known_ctx:
            return [copies[0] for copies in lists]
        arrays = [param.data(ctx) for param in self._params]
        if self._are_plain and all(p._ctx_list[0] == ctx and not p._is_split for p in self._params):
            self._known = change, ctx, [param._data for param in self._params]
        return arrays
