"""A symbol bound to the arrays that it reads and writes."""

from __future__ import annotations

import ctypes
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from . import (
    _core,
    ndarray,  # noqa: F401 (as in MXNet)
)
from .base import MXNetError, _handle_to, _HandleProperty
from .context import Context
from .ndarray import NDArray

if TYPE_CHECKING:
    from .symbol import Symbol

__all__ = ["Executor"]

_Value = TypeVar("_Value")


def _repeated(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _by_name(names: Sequence[str], values: Sequence[_Value]) -> dict[str, _Value]:
    if repeated := _repeated(names):
        raise ValueError(f"the name {repeated[0]!r} is used more than once")
    return dict(zip(names, values, strict=True))


def _devices(
    ctx: Context, group2ctx: Mapping[str, Context] | None
) -> tuple[Context, dict[str, Context]]:
    if not isinstance(ctx, Context):
        raise TypeError(f"ctx is {ctx!r}; expected a Context")
    return ctx, dict(group2ctx or {})


class Executor:
    """Runs a symbol on fixed arrays. `Symbol.bind` and `Symbol.simple_bind` make one.

    `arg_arrays`, `grad_arrays`, `aux_arrays` and `outputs` list the arrays in the symbol's order.
    They stay the same objects: write into the arguments, and each run overwrites the results.
    Only an output whose shape depends on the data is a new array after each run.
    """

    def __init__(
        self,
        symbol: Symbol,
        ctx: Context,
        args: Sequence[NDArray],
        grads: Sequence[NDArray | None] | None,
        grad_reqs: Sequence[str],
        aux_states: Sequence[NDArray],
        group2ctx: Mapping[str, Context] | None = None,
    ) -> None:
        self.arg_arrays = list(args)
        self.grad_arrays = None if grads is None else list(grads)
        self.aux_arrays = list(aux_states)
        bound = _core.BoundGraph(
            symbol._graph,
            *_devices(ctx, group2ctx),
            self.arg_arrays,
            self._grads(),
            list(grad_reqs),
            self.aux_arrays,
        )
        self._hold(bound, type(symbol))

    @classmethod
    def _around(
        cls, bound: _core.BoundGraph, symbol_type: type[Symbol], known: Iterable[NDArray | None]
    ) -> Executor:
        """The executor of a graph that the core has bound. Arrays in `known` stay those objects."""
        by_view = {_core.view_key(array): array for array in known if array is not None}

        def recognized(arrays: list[Any]) -> list[Any]:
            return [None if x is None else by_view.get(_core.view_key(x), x) for x in arrays]

        executor = cls.__new__(cls)
        executor.arg_arrays = recognized(bound.args())
        executor.grad_arrays = recognized(bound.grads())
        executor.aux_arrays = recognized(bound.aux_states())
        executor._hold(bound, symbol_type)
        return executor

    def _hold(self, bound: _core.BoundGraph, symbol_type: type[Symbol]) -> None:
        self._bound = bound
        self._symbol = symbol_type(bound.symbol())
        self._arg_names = self._symbol.list_arguments()
        self._aux_names = self._symbol.list_auxiliary_states()
        self.outputs: list[NDArray] = bound.outputs()
        self._varying = [index for index in range(len(self.outputs)) if bound.varies(index)]
        self._monitor: Callable[[bytes, NDArray], None] | None = None

    def _grads(self) -> Sequence[NDArray | None]:
        return self.grad_arrays or [None] * len(self.arg_arrays)

    def _arrays(self) -> list[NDArray | None]:
        return [*self.arg_arrays, *self._grads(), *self.aux_arrays]

    @_HandleProperty
    def handle(self) -> ctypes.c_void_p:
        """An ExecutorHandle for the C API. It lasts as long as this object, which frees it."""
        return _handle_to(self, self._bound.address)

    @property
    def arg_dict(self) -> dict[str, NDArray]:
        """The arguments, by name."""
        return _by_name(self._arg_names, self.arg_arrays)

    @property
    def grad_dict(self) -> dict[str, NDArray | None]:
        """The gradient of each argument, by name, or None where it has no array."""
        return _by_name(self._arg_names, self._grads())

    @property
    def aux_dict(self) -> dict[str, NDArray]:
        """The auxiliary states, by name."""
        return _by_name(self._aux_names, self.aux_arrays)

    @property
    def output_dict(self) -> dict[str, NDArray]:
        """The outputs, by name."""
        return _by_name(self._symbol.list_outputs(), self.outputs)

    def forward(self, is_train: bool = False, **kwargs: Any) -> list[NDArray]:
        """Copies the named arrays into the arguments, runs the graph, and returns `outputs`."""
        arguments = self.arg_dict if kwargs else {}
        for name, value in kwargs.items():
            if not isinstance(value, NDArray | np.ndarray):
                raise ValueError(f"{name} is a {type(value).__name__}; expected an array")
            if name not in arguments:
                raise TypeError(f"there is no argument {name!r}")
            if value.shape != arguments[name].shape:
                raise ValueError(
                    f"{name} has shape {value.shape}; it was bound with {arguments[name].shape}"
                )
        for name, value in kwargs.items():
            arguments[name][:] = value
        self._bound.forward(bool(is_train))
        if self._varying:
            outputs = self._bound.outputs()
            for index in self._varying:
                self.outputs[index] = outputs[index]
        return self.outputs

    def backward(
        self,
        out_grads: NDArray | Sequence[NDArray] | Mapping[str, NDArray] | None = None,
        is_train: bool = True,
    ) -> None:
        """Computes the gradients of the last forward pass, in the mode in which that pass ran.

        `out_grads` has the gradient of each output, in order or by name. Those left out are ones.
        A forward pass with `is_train=False` may be run again, so leave its arguments as they were.
        """
        self._bound.backward(self._head_gradients(out_grads), bool(is_train))

    def set_monitor_callback(
        self, callback: Callable[[bytes, NDArray], None], monitor_all: bool = False
    ) -> None:
        """Has `forward` call `callback(name, array)` for each output, or for each input too.

        The operators then run one at a time, exactly as the symbol has them.
        """

        def monitor(name: bytes, array: NDArray) -> None:
            callback(name, array)

        self._monitor = monitor  # Unlike the callback, it is sure to allow a weak reference.
        self._bound.watch_weakly(monitor, bool(monitor_all))

    def get_optimized_symbol(self) -> Symbol:
        """The bound symbol. Optimisations exist only inside plans, and never change it."""
        return self._symbol

    def _head_gradients(
        self, out_grads: NDArray | Sequence[NDArray] | Mapping[str, NDArray] | None
    ) -> Sequence[NDArray]:
        if out_grads is None:
            return ()
        if isinstance(out_grads, NDArray):
            return (out_grads,)
        if isinstance(out_grads, Mapping):
            return [out_grads[name] for name in self._symbol.list_outputs()]
        return out_grads

    def copy_params_from(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copies arrays into the arguments and auxiliary states of the same names."""
        copies = []
        for kind, sources, targets in (
            ("argument", arg_params, self.arg_dict),
            ("auxiliary state", aux_params or {}, self.aux_dict),
        ):
            for name, source in sources.items():
                if name not in targets:
                    if allow_extra_params:
                        continue
                    raise ValueError(f"the symbol has no {kind} {name!r}")
                if source.shape != targets[name].shape:
                    raise MXNetError(
                        f"{name} has shape {source.shape}; it was bound with {targets[name].shape}"
                    )
                copies.append((source, targets[name]))
        for source, target in copies:
            if source is not target:
                source.copyto(target)

    def reshape(
        self, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Any
    ) -> Executor:
        """An executor for the named input shapes, whose arrays share memory with this one's.

        Without `partial_shaping`, it is an error if an array that was not named changes shape.
        An array that grows cannot be shared; `allow_up_sizing` permits a new one in its place.
        A sparse array that changes shape is always a new one, and stores nothing.
        """
        from .symbol._inference import to_sizes  # The symbol package imports this module.

        shapes = {name: to_sizes(name, shape) for name, shape in kwargs.items()}
        bound = self._bound.reshape(shapes, bool(partial_shaping), bool(allow_up_sizing))
        executor = Executor._around(bound, type(self._symbol), self._arrays())
        if self.grad_arrays is None:
            executor.grad_arrays = None
        return executor

    def debug_str(self) -> str:
        """A listing of the bound graph."""
        return self._symbol.debug_str()
