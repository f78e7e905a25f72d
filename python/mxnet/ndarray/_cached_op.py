"""A symbol as a function of arrays."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import _core
from ..base import MXNetError
from ..context import Context, current_context
from .ndarray import NDArray

# In MXNet these trade flexibility for speed, and change no result. Here every graph gets what they
# ask for: memory and kernels are planned once for each set of shapes, and run as one operation.
_PLANNING_FLAGS = frozenset(
    (
        "backward_bulk_size",
        "data_indices",
        "forward_bulk_size",
        "inline_limit",
        "is_dynamic",
        "param_indices",
        "static_alloc",
        "static_shape",
    )
)


class CachedOp:
    """Runs a symbol as one operator. Its inputs come in the order of `sym.list_inputs()`."""

    __slots__ = ("_graph", "_monitor", "_symbol")

    def __init__(self, sym: Any, flags: Iterable[tuple[str, Any]] = ()) -> None:
        for name, _ in flags:
            if name not in _PLANNING_FLAGS:
                raise MXNetError(f"there is no flag {name!r}; expected {sorted(_PLANNING_FLAGS)}")
        self._symbol = sym
        self._graph = _core.CachedGraph(sym._graph, {}, False)
        self._monitor: Callable[..., None] | None = None

    def _register_op_hook(
        self, callback: Callable[[bytes, bytes, NDArray], None], monitor_all: bool = False
    ) -> None:
        """Calls `callback(name, operator, array)` for each output, or for each input too."""
        roles = (_core.Role.OUTPUT, _core.Role.INPUT) if monitor_all else (_core.Role.OUTPUT,)

        def monitor(name: str, op: str, role: Any, array: NDArray) -> None:
            if role in roles:
                callback(name.encode(), op.encode(), array)

        self._graph = _core.CachedGraph(self._symbol._graph, {}, True)
        self._monitor = monitor

    def __call__(
        self,
        *args: NDArray,
        out: NDArray | Sequence[NDArray] | None = None,
        default_ctx: Context | None = None,
    ) -> Any:
        """Returns the output, or a list if there are several."""
        ctx = None if args else default_ctx or current_context()
        outputs = self._graph.call(args, ctx, None, self._monitor)
        if out is None:
            return outputs[0] if len(outputs) == 1 else outputs
        targets = [out] if isinstance(out, NDArray) else out
        if len(targets) != len(outputs):
            raise MXNetError(f"out has {len(targets)} arrays; expected {len(outputs)}")
        for output, target in zip(outputs, targets, strict=True):
            output.copyto(target)
        return out
