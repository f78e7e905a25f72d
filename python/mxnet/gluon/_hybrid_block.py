"""Blocks that run either operator by operator or as one graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .. import ndarray as nd
from .. import symbol as sym
from .._files import save_together
from .._kinds import as_legacy, as_numpy, is_numpy
from .._saved_models import params_to_write, symbol_path
from ..context import Context, current_context
from ..ndarray import NDArray
from ..symbol import Symbol
from ..symbol.symbol import BACKENDS
from . import _frozen_statistics, _wrappers
from ._block import Block
from ._nesting import Layout, first_tensor, flatten
from ._parameter import DeferredInitializationError
from ._parameter_dict import ParameterDict
from ._parameter_files import FileName
from ._setup_lock import setup_lock
from ._trace import CompiledTrace, Trace, finish_initialization, with_declared_dtypes


class HybridBlock(Block):
    """A block whose computation can be traced. A subclass defines `hybrid_forward`.

    After `hybridize`, the first call records a graph, which later calls run without going through
    `hybrid_forward` again. Any number of threads may call the block at once, from the first call.
    """

    # As of `_known_wrappers`: the wrappers that a graph of this block would bypass.
    _known_wrappers: object = None
    _inner_wrappers: tuple[_wrappers.Wrapper, ...] = ()
    _may_divide = False  # Whether there are any, here or in a block around this one.

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._active = False
        self._flags: list[tuple[str, Any]] = []
        self._trace: Trace | None = None
        self._compiled: CompiledTrace | None = None
        self._known_choice: object = None
        self._callback: Callable[..., Any] | None = None
        self._monitor_all = False

    def __getstate__(self) -> dict[str, Any]:
        # A copy compiles again, around its own parameters.
        return vars(self) | {"_compiled": None, "_known_wrappers": None, "_inner_wrappers": ()}

    def _clear_cached_op(self) -> None:
        self._trace = self._compiled = self._known_wrappers = None

    def _set_trace(self, trace: Trace) -> None:
        self._trace, self._compiled = trace, None

    def _updated_trace(self) -> Trace | None:
        """Returns the graph, if there is one, with what `freeze_batch_norm` has changed since."""
        with setup_lock():
            choice = _frozen_statistics.latest_choice
            if self._trace is not None:
                output = _frozen_statistics.as_chosen(self._trace.output, self.collect_params())
                if output is not self._trace.output:
                    self._set_trace(self._trace._replace(output=output))
            self._known_choice = choice
            return self._trace

    def _running_trace(self) -> Trace | None:
        return self._updated_trace() if self._active else None

    def _restore(self, name: str, trace: Trace | None) -> None:
        super()._restore(name, trace)
        self._clear_cached_op()
        if trace is not None:
            self._active = True
            self._set_trace(trace)

    # Other projects read these three, and set the two formats on imported models.
    @property
    def _cached_graph(self) -> tuple[Any, ...]:
        trace = self._updated_trace()
        return () if trace is None else (trace.inputs, trace.output)

    @property
    def _in_format(self) -> Layout | None:
        return None if self._trace is None else self._trace.in_layout

    @_in_format.setter
    def _in_format(self, layout: Layout) -> None:
        self._set_trace(self._required_trace()._replace(in_layout=layout))

    @property
    def _out_format(self) -> Layout | None:
        return None if self._trace is None else self._trace.out_layout

    @_out_format.setter
    def _out_format(self, layout: Layout) -> None:
        self._set_trace(self._required_trace()._replace(out_layout=layout))

    def _required_trace(self) -> Trace:
        trace = self._updated_trace()
        if trace is None:
            raise RuntimeError(f"{self.name} has no graph yet; call hybridize(), then run it once")
        return trace

    def register_op_hook(self, callback: Callable[..., Any], monitor_all: bool = False) -> None:
        """Calls ``callback(name, operator, array)`` for each output, once the block is hybridized.

        With `monitor_all`, it is called for the operators' inputs too.
        """
        self._callback, self._monitor_all = callback, monitor_all
        self._compiled = None
        super().register_op_hook(callback, monitor_all)

    def freeze_batch_norm(self, frozen: bool = True) -> None:
        """Sets `use_global_stats` in the block's layers and its graph. See `Block`'s method."""
        if self._trace is not None:
            means = _frozen_statistics.running_means(self._trace.output, self.collect_params())
            _frozen_statistics.choose(means, bool(frozen))
        super().freeze_batch_norm(frozen)

    def register_child(self, block: Block, name: str | None = None) -> None:
        """Adds a child, which must be a `HybridBlock`, without making it an attribute."""
        if isinstance(block, Block) and not isinstance(block, HybridBlock):
            raise ValueError(
                f"{self.name} is a HybridBlock, so its children must be too, but "
                f"{type(block).__name__} is not; for Sequential, use HybridSequential"
            )
        super().register_child(block, name)
        self._clear_cached_op()

    def hybridize(
        self,
        active: bool = True,
        backend: str | None = None,
        clear: bool = True,
        static_alloc: bool = False,
        static_shape: bool = False,
        inline_limit: int = 2,
        forward_bulk_size: int | None = None,
        backward_bulk_size: int | None = None,
        **kwargs: Any,
    ) -> None:
        """Makes calls run as one graph, or, with `active=False`, operator by operator again.

        With `clear`, the next call traces afresh. The arguments after it are hints about speed
        for `nd.CachedOp`, and never change a result. `backend` may be 'MKLDNN' or
        'MKLDNN_QUANTIZE', whose fusions every graph gets anyway.
        """
        if backend not in (None, *BACKENDS) or kwargs:
            raise NotImplementedError(
                f"the back ends are {' and '.join(BACKENDS)}, which take no options, but got "
                f"backend={backend!r} and the options {kwargs}"
            )
        hints = {
            "static_alloc": static_alloc,
            "static_shape": static_shape,
            "inline_limit": inline_limit,
            "forward_bulk_size": forward_bulk_size,
            "backward_bulk_size": backward_bulk_size,
        }
        given = {name: value for name, value in hints.items() if value is not None}
        self._active = active
        self._flags = list(given.items())
        if clear:
            self._clear_cached_op()
        super().hybridize(active, **given)

    def optimize_for(
        self,
        x: Any,
        *args: Any,
        backend: str | None = None,
        clear: bool = False,
        static_alloc: bool = False,
        static_shape: bool = False,
        inline_limit: int = 2,
        forward_bulk_size: int | None = None,
        backward_bulk_size: int | None = None,
        **kwargs: Any,
    ) -> None:
        """Hybridizes for `backend` and traces the sample inputs, so that `export` may follow."""
        if backend is None:
            raise ValueError(f"optimize_for needs a backend, such as {BACKENDS[0]!r}")
        self.hybridize(
            True,
            backend=backend,
            clear=clear,
            static_alloc=static_alloc,
            static_shape=static_shape,
            inline_limit=inline_limit,
            forward_bulk_size=forward_bulk_size,
            backward_bulk_size=backward_bulk_size,
            **kwargs,
        )
        self._compile((x, *args))

    def cast(self, dtype: Any) -> None:
        """Converts the parameters of the block and its descendants to `dtype`."""
        self._clear_cached_op()
        super().cast(dtype)

    def infer_shape(self, *args: Any) -> None:
        """Completes the parameters' shapes from sample inputs."""
        with setup_lock():
            self._trace_for(args).settle_shapes(self.collect_params(), args)

    def infer_type(self, *args: Any) -> None:
        """Sets the parameters' types from sample inputs."""
        with setup_lock():
            self._trace_for(args).settle_types(self.collect_params(), args)

    def export(
        self,
        path: FileName,
        epoch: int = 0,
        remove_amp_cast: bool = True,
        *,
        params_format: str = "params",
    ) -> None:
        """Writes `path-symbol.json` and `path-0000.params`, which `SymbolBlock.imports` reads.

        The inputs are named `data`, or `data0`, `data1` and so on if there are several. With
        `params_format='safetensors'`, the second file has that format and extension.
        """
        params_path = params_to_write(path, epoch, params_format)
        graph = self._required_trace().output
        tags = dict.fromkeys(graph.list_arguments(), "arg")
        tags |= dict.fromkeys(graph.list_auxiliary_states(), "aux")
        params = {name: param for name, param in self.collect_params().items() if name in tags}
        arrays = {f"{tags[name]}:{name}": param._as_saved() for name, param in params.items()}
        graph = with_declared_dtypes(graph, params)
        with save_together():
            nd.save(params_path, arrays)
            graph.save(symbol_path(path), remove_amp_cast=remove_amp_cast)

    def hybrid_forward(self, F: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
        """Computes the output with the operators of `F`, which is `mx.nd` or `mx.sym`.

        The parameters that are attributes of the block arrive as keyword arguments.
        """
        raise NotImplementedError(f"{type(self).__name__} must define hybrid_forward")

    def forward(self, x: Any, *args: Any) -> Any:
        """Computes arrays from arrays, or symbols from symbols."""
        inputs = (x, *args)
        first = x if isinstance(x, NDArray) else first_tensor(inputs)
        if first is None:
            raise ValueError(
                f"{self.name} needs an NDArray or a Symbol among its inputs, got "
                f"{', '.join(type(one).__name__ for one in inputs)}"
            )
        if isinstance(first, Symbol):
            return self._forward_symbols(*inputs)
        ctx = first.context
        # Operators without inputs, such as F.zeros, should create their arrays beside the others.
        current = current_context()
        if ctx is current or ctx == current:
            return self._forward_arrays(ctx, inputs)
        with Context(ctx):
            return self._forward_arrays(ctx, inputs)

    def _forward_symbols(self, *inputs: Any) -> Any:
        variables = {name: param.var() for name, param in self._reg_params.items()}
        convert = as_numpy if is_numpy(first_tensor(inputs)) else as_legacy
        with self.name_scope():
            return self.hybrid_forward(sym, *inputs, **convert(variables))

    def _forward_arrays(self, ctx: Context, inputs: tuple[Any, ...]) -> Any:
        if self._active:
            if self._known_wrappers is not _wrappers.latest_change:
                self._find_wrappers()
            if not (self._may_divide and self._must_divide(inputs)):
                return self._run_graph(ctx, inputs)
        try:
            arrays = {name: param.data(ctx) for name, param in self._reg_params.items()}
        except DeferredInitializationError:
            with setup_lock():
                own = list(self._reg_params.values())
                finish_initialization(self._trace_for(inputs), self.collect_params(), own, inputs)
            arrays = {name: param.data(ctx) for name, param in self._reg_params.items()}
        if type(inputs[0]) is not NDArray and is_numpy(first_tensor(inputs)):
            arrays = as_numpy(arrays)
        return self.hybrid_forward(nd, *inputs, **arrays)

    def _find_wrappers(self) -> None:
        change = _wrappers.latest_change
        _, *inner = _wrappers.walk(self)
        found = (
            wrapper for block in inner for wrapper in block._forward_wrappers if wrapper.divides
        )
        self._inner_wrappers = tuple(dict.fromkeys(found))
        if self._inner_wrappers:
            for block in (self, *inner):
                vars(block)["_may_divide"] = True
        self._known_wrappers = change

    def _must_divide(self, inputs: Sequence[Any]) -> bool:
        """Whether to run operator by operator after all, and let each child run its own graph."""
        is_divided = any(wrapper.is_due() for wrapper in self._inner_wrappers)
        is_new = self._trace is None
        try:
            with setup_lock():
                trace = self._trace or self._trace_for(inputs)  # Also for `export`.
            has_graph = trace.accepts(flatten(inputs, "input")[1])
        except ValueError:
            # Inside its parent's graph a block may take and return anything, such as numbers.
            return True
        if is_divided and is_new:
            params = self.collect_params()
            used = [params[name] for name in trace.output.list_inputs() if name in params]
            finish_initialization(trace, params, used, inputs)
        return is_divided or not has_graph

    def _run_graph(self, ctx: Context, inputs: tuple[Any, ...]) -> Any:
        if self._known_choice is not _frozen_statistics.latest_choice:
            self._updated_trace()
        return (self._compiled or self._compile(inputs))(ctx, inputs)

    def _trace_for(self, inputs: Sequence[Any]) -> Trace:
        if self._trace is None or not self._trace.accepts(flatten(inputs, "input")[1]):
            self._trace = Trace.of(self._forward_symbols, inputs)
        return self._trace

    def _compile(self, inputs: Sequence[Any]) -> CompiledTrace:
        with setup_lock():
            if self._compiled is None:
                self._trace_for(inputs)
                trace, params = self._required_trace(), self.collect_params()
                compiled = CompiledTrace(trace, params, self._flags)
                if self._callback is not None:
                    compiled.op._register_op_hook(self._callback, self._monitor_all)
                finish_initialization(trace, params, compiled.params, inputs)
                for param in compiled.params:
                    param.list_data()  # Raises if it is not initialized, before anything is kept.
                self._compiled = compiled
            return self._compiled
