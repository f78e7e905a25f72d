"""The base classes of layers and networks."""

from collections.abc import Iterable
from typing import Any

from .. import initializer, ndarray, symbol  # noqa: F401 (as in MXNet)
from . import _nesting
from ._block import Block
from ._hybrid_block import HybridBlock
from ._symbol_block import SymbolBlock

__all__ = ["Block", "HybridBlock", "SymbolBlock"]


# Other projects call these two, whose flat lists have a None for each absent input.
def _flatten(args: Any, inout_str: str) -> tuple[list[Any], _nesting.Layout]:
    return _nesting.flatten(args, inout_str)


def _regroup(args: Iterable[Any], fmt: _nesting.Layout) -> Any:
    return _nesting.regroup((value for value in args if value is not None), fmt)
