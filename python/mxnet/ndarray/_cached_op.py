"""A symbol as a function of arrays."""

import ctypes
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import _core
from .._kinds import as_numpy, is_numpy
from ..base import MXNetError, _handle_to, _HandleProperty
from ..context import Context, current_context
from .ndarray import NDArray


class CachedOp:
    """Runs a symbol as one operator. Its inputs come in the order of `sym.list_inputs()`.

    The flags are MXNet's, such as `static_alloc`. Every graph gets the planning that they ask for.
    """

    __slots__ = ("_gives_numpy", "_graph", "_monitored", "_symbol")

    def __init__(self, sym: Any, flags: Iterable[tuple[str, Any]] = ()) -> None:
        for name, _ in flags:
            _core.require_planning_flag(str(name))
        self._symbol = sym
        self._gives_numpy = is_numpy(sym)
        self._graph = _core.CachedGraph(sym._graph, is_monitored=False)
        self._monitored: tuple[Any, Callable[..., None]] | None = None

    @property
    def is_np_sym(self) -> bool:
        """Whether the symbol is of `mx.sym.np`. The outputs are then arrays of `mx.np`."""
        return self._gives_numpy

    @_HandleProperty
    def handle(self) -> ctypes.c_void_p:
        """A CachedOpHandle for the C API. It lasts as long as this object, which frees it."""
        return _handle_to(self, self._graph.address)

    def _register_op_hook(
        self, callback: Callable[[bytes, bytes, NDArray], None], monitor_all: bool = False
    ) -> None:
        """Calls `callback(name, operator, array)` for each output, or for each input too."""
        roles = (_core.Role.OUTPUT, _core.Role.INPUT) if monitor_all else (_core.Role.OUTPUT,)

        def monitor(name: str, op: str, role: Any, array: NDArray) -> None:
            if role in roles:
                callback(name.encode(), op.encode(), array)

        self._monitored = _core.CachedGraph(self._symbol._graph, is_monitored=True), monitor

    def __call__(
        self,
        *args: NDArray,
        out: NDArray | Sequence[NDArray] | None = None,
        default_ctx: Context | None = None,
    ) -> Any:
        """Returns the output, or a list if there are several."""
        ctx = None if args else default_ctx or current_context()
        graph, monitor = self._monitored or (self._graph, None)
        outputs = graph.call(args, ctx, monitor)
        if out is None:
            if self._gives_numpy:
                outputs = as_numpy(outputs)
            return outputs[0] if len(outputs) == 1 else outputs
        targets = [out] if isinstance(out, NDArray) else out
        if len(targets) != len(outputs):
            raise MXNetError(f"out has {len(targets)} arrays; expected {len(outputs)}")
        for output, target in zip(outputs, targets, strict=True):
            output.copyto(target)
        return out
