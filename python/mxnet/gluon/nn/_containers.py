"""Blocks made of other blocks, or of a function."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from typing import Any

from ... import ndarray as nd
from ... import symbol as sym
from ..._kinds import either_kind, holds_numpy
from ..._modes import is_np_array
from ..block import Block, HybridBlock


class _Chain(Block):
    """What the two sequential blocks share: the interface of a list."""

    def add(self, *blocks: Block) -> None:
        """Appends blocks."""
        for block in blocks:
            self.register_child(block)

    def register_child(self, block: Block, name: str | None = None) -> None:
        count = len(self)
        super().register_child(block, name)
        if self._child_runs is not None:
            self._child_runs = [*self._child_runs, block] if len(self) > count else None

    def __len__(self) -> int:
        return len(self._children)

    def __iter__(self) -> Iterator[Block]:
        return iter(self._children.values())

    def __getitem__(self, key: int | slice) -> Any:
        if not isinstance(key, slice):
            return list(self)[key]
        part = self._empty_like()
        part.add(*list(self)[key])
        return part

    def _empty_like(self) -> _Chain:
        return type(self)(prefix=self._prefix)


class Sequential(_Chain):
    """Feeds each block's output to the next. It can be indexed and sliced like a list."""

    def forward(self, x: Any) -> Any:
        for block in self._child_runs or self._children.values():
            x = block(x)
        return x

    def _join_children(self, blocks: list[Block]) -> Block | None:
        if type(self).forward is not Sequential.forward:
            return None
        run = _Run(prefix="")
        run.add(*blocks)
        return run

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        if active and len(self) > 0 and all(isinstance(block, HybridBlock) for block in self):
            warnings.warn(
                f"each layer of {self.name} becomes a graph of its own; a HybridSequential would "
                "run them as one, which is faster",
                stacklevel=2,
            )
        super().hybridize(active, **kwargs)


class _Run(Sequential):
    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        Block.hybridize(self, active, **kwargs)  # Without the advice, which the user cannot take.


class HybridSequential(_Chain, HybridBlock, converts=False):
    """A `Sequential` of hybrid blocks, which can run as one graph."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        for block in self._child_runs or self._children.values():
            x = block(x)
        return x

    def _join_children(self, blocks: list[Block]) -> Block | None:
        if type(self).hybrid_forward is not HybridSequential.hybrid_forward:
            return None
        run = HybridSequential(prefix="")
        run.add(*blocks)
        run._active, run._flags = self._active, self._flags
        run._callback, run._monitor_all = self._callback, self._monitor_all
        return run


def _named(F: Any, name: str, args: tuple[Any, ...]) -> Callable[..., Any]:
    """The function of that name for the arguments' kind."""
    if holds_numpy(args) or not hasattr(F, name):
        for module in (F.np, F.npx):
            if hasattr(module, name):
                return getattr(module, name)
    return either_kind(getattr(F, name))


def _is_numpy_function(F: Any, name: str) -> bool:
    return is_np_array() and (hasattr(F.np, name) or hasattr(F.npx, name))


def _function_name(function: str | Callable[..., Any], *modules: Any) -> str:
    if callable(function):
        return getattr(function, "__name__", type(function).__name__)
    if not isinstance(function, str):
        raise ValueError(f"expected a function or an operator's name, got {function!r}")
    for module in modules:
        if not (hasattr(module, function) or _is_numpy_function(module, function)):
            raise AssertionError(f"{module.__name__} has no operator {function!r}")
    return function


class Lambda(Block):
    """Applies a function of arrays, or the operator of `mx.nd` with that name."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._func_name = _function_name(function, nd)
        self._func = function

    def forward(self, *args: Any) -> Any:
        if isinstance(self._func, str):
            return _named(nd, self._func, args)(*args)
        return self._func(*args)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"


class HybridLambda(HybridBlock, converts=False):
    """Applies ``function(F, x, *args)``, or the operator with that name."""

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._func_name = _function_name(function, nd, sym)
        self._func = function

    def hybrid_forward(self, F: Any, x: Any, *args: Any) -> Any:
        if isinstance(self._func, str):
            return _named(F, self._func, (x,))(x, *args)
        return self._func(F, x, *args)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._func_name})"
