"""The steps from a float symbol to a quantized one, which every entry point shares."""

from __future__ import annotations

import contextlib
import ctypes
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ... import autograd
from ... import ndarray as nd
from ...base import MXNetError
from ...context import Context, cpu
from ...ndarray import NDArray
from ...symbol import Symbol
from ...symbol._inference import listing
from . import _ranges
from ._collectors import _LayerHistogramCollector, _LayerOutputMinMaxCollector, range_finder
from ._fusion import FUSED, fuse
from ._graph import Graph, Node, Value
from ._lowering import Lowering
from ._selection import Exclusions, Selection

Params = dict[str, NDArray]
Shapes = Mapping[str, Sequence[int]]
Names = Sequence[str] | None

UNCALIBRATED = (
    "calib_mode 'none' takes no ranges from calib_data; each call finds them again, which can be "
    "slower than float32. Pass calib_data with calib_mode='naive' or 'entropy'"
)

_CHOICES = {
    "quantized_dtype": ("int8", "uint8", "auto"),
    "calib_mode": ("none", "naive", "entropy", "customize"),
    "quantize_mode": ("full", "smart"),
    "quantize_granularity": ("tensor-wise", "channel-wise"),
}


@dataclass
class Options:
    """What the user chose, checked."""

    quantized_dtype: str
    calib_mode: str
    quantize_mode: str = "smart"
    quantize_granularity: str = "tensor-wise"
    excluded_layers: Names = None
    excluded_patterns: Names = None
    excluded_operators: Names = None
    ctx: Context | None = None
    logger: Any = None

    def __post_init__(self) -> None:
        self.calib_mode = self.calib_mode or "none"
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"{name} is {value!r}; expected one of {', '.join(choices)}")
        for kind in ("layers", "patterns", "operators"):
            names = getattr(self, f"excluded_{kind}") or []
            if not isinstance(names, list | tuple | set) or not all(
                isinstance(n, str) for n in names
            ):
                raise ValueError(f"the {kind} to exclude must be a list of strings; got {names!r}")
        if self.ctx is not None and not (
            isinstance(self.ctx, Context) and self.ctx.device_type.startswith("cpu")
        ):
            raise ValueError(f"ctx is {self.ctx!r}; quantized models run on one CPU context")

    def exclusions(self, graph: Graph) -> Exclusions:
        found = Exclusions(graph)
        found.add_layers(self.excluded_layers or ())
        found.add_patterns(self.excluded_patterns or ())
        found.add_operators(self.excluded_operators or ())
        return found

    def collector(self, names: list[str], custom: Any) -> Any:
        """The collector for the mode. Only 'customize' takes the user's."""
        if self.calib_mode == "customize":
            if not callable(getattr(custom, "collect", None)):
                raise ValueError(
                    "calib_mode 'customize' needs a LayerOutputCollector with a method collect, "
                    f"as quantize_net_v2 and quantize_graph take; got {custom!r}"
                )
            return custom
        if custom is not None:
            warnings.warn(
                "LayerOutputCollector is unused unless calib_mode is 'customize'", stacklevel=3
            )
        if self.calib_mode == "entropy":
            return _LayerHistogramCollector(include_layer=names, logger=self.logger)
        if self.calib_mode == "naive":
            return _LayerOutputMinMaxCollector(self.quantized_dtype, names, self.logger)
        return None


def is_quantized(graph: Graph) -> bool:
    return any(
        node.op.startswith(("_contrib_quantized_", "_contrib_intgemm_")) or node.flag("quantized")
        for node in graph.operators
    )


def _plain_sums(graph: Graph, params: Mapping[str, NDArray], inputs: Shapes) -> set[Node]:
    """The broadcast sums of two images of one shape, as which ONNX models have their shortcuts."""
    sums = [node for node in graph.operators if node.op == "broadcast_add"]
    sums = [node for node in sums if not any(value.node.is_variable for value in node.inputs)]
    if not sums:
        return set()
    operands = Graph(value for node in sums for value in node.inputs).to_symbol()

    def alike(input_shapes: Shapes) -> set[Node]:
        shapes = {name: array.shape for name, array in params.items()} | dict(input_shapes)
        known = {name: shapes[name] for name in operands.list_arguments() if name in shapes}
        found = operands.infer_shape_partial(**known)[1] or [()] * (2 * len(sums))
        # Where a size is 1, another input might have it broadcast.
        return {
            node
            for node, left, right in zip(sums, found[::2], found[1::2], strict=True)
            if left == right and len(left) >= 4 and min(left[1:]) > 1
        }

    plain = alike(inputs)
    # One sample does not show what broadcasts over a batch, such as an embedding of positions.
    pairs = {name: (2, *shape[1:]) for name, shape in inputs.items() if tuple(shape[:1]) == (1,)}
    if pairs:
        with contextlib.suppress(MXNetError):  # The model takes only one sample.
            plain &= alike({**inputs, **pairs})
    return plain


def _for_inference(graph: Graph, params: Mapping[str, NDArray], inputs: Shapes) -> Graph:
    """The graph without what would only keep layers apart."""
    sums = _plain_sums(graph, params, inputs)
    read_beyond_first = {
        value.node
        for values in (graph.outputs, *(node.inputs for node in graph.operators))
        for value in values
        if value.output > 0
    }

    def rule(node: Node, inputs: list[Value]) -> Node | Value | None:
        if node in sums:
            return node.changed(op="elemwise_add", inputs=inputs)
        is_idle = node.op == "Dropout" and node.attrs.get("mode") != "always"
        if (is_idle and node not in read_beyond_first) or node.op in ("_copy", "BlockGrad"):
            return inputs[0]
        return None

    return graph.rewritten(rule)


class _Observed(NDArray):
    """An array that also passes for its handle, which MXNet's collectors are given and cast."""

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        return self.handle


class Conversion:
    """A model whose `graph` is quantized. Until it is calibrated, each call finds the ranges."""

    def __init__(
        self, symbol: Symbol, params: Mapping[str, NDArray], options: Options, shapes: Shapes
    ) -> None:
        if not isinstance(symbol, Symbol):
            raise ValueError(f"expected a Symbol to quantize; got {type(symbol).__name__}")
        graph = Graph.of(symbol, remove_amp_cast=True)
        if is_quantized(graph):
            raise ValueError("the model is already quantized; start from its float32 original")
        self._options, self._float_params = options, params
        excluded = options.exclusions(graph)
        for complaint in excluded.complaints:
            warnings.warn(f"nothing to exclude: {complaint}", stacklevel=3)

        unfused = set(excluded.nodes)
        if options.calib_mode == "none":  # MXNet's fused clip is wrong until it is calibrated.
            unfused.update(node for node in graph.operators if node.op == "clip")
        fused = fuse(_for_inference(graph, params, shapes), unfused)
        selection = Selection(fused, params, excluded.nodes, options.quantize_mode == "full")
        self.layer_count = len(selection.layers)
        self._report(fused, selection, excluded)
        is_channel_wise = options.quantize_granularity == "channel-wise"
        lowering = Lowering(fused, selection, params, options.quantized_dtype, is_channel_wise)
        self.graph, self.new_params = lowering.result, lowering.new_params
        self._observations = lowering.observations
        self._watched = list(dict.fromkeys(one.value for one in self._observations.values()))

    def _report(self, fused: Graph, selection: Selection, excluded: Exclusions) -> None:
        kinds = ("Convolution", "FullyConnected", *FUSED)
        left = [
            part.name
            for node in fused.operators
            if node not in selection.layers and node.original not in excluded.nodes
            for part in (node.inner_nodes() or [node])
            if part.op in kinds
        ]
        if left:
            warnings.warn(
                f"these layers stay in float32: {listing(left)}; a quantized layer needs dense "
                "weights among the parameters, a place outside control flow and, if it is a "
                "convolution, the layout NCHW or NCDHW",
                stacklevel=4,
            )
        elif not selection.layers:
            warnings.warn("the model has no layer left to quantize", stacklevel=4)
        if self._options.logger is not None:
            self._options.logger.info("Quantizing %d layers", self.layer_count)

    def _float_symbol(self) -> Symbol:
        """The user's graph, with the values to be observed as its outputs."""
        return Graph(Value(one.node.original, one.output) for one in self._watched).to_symbol()

    def mark_for_monitor(self) -> list[str]:
        """Has the graph wait for ranges under the names that a monitor of the user's graph sees."""
        return self._mark(self._float_symbol().list_outputs() if self._watched else [])

    def _mark(self, names: list[str]) -> list[str]:
        by_value = dict(zip(self._watched, names, strict=True))
        self.graph = _ranges.marked(self.graph, self._observations, by_value)
        return list(dict.fromkeys(names))

    def calibrate(self, batches: Iterable[Params], custom_collector: Any = None) -> None:
        """Runs the float model on the batches, and fixes the ranges as `calib_mode` says."""
        options = self._options
        names = _distinct(Graph(self._watched).to_symbol().list_outputs() if self._watched else [])
        collector = options.collector(names, custom_collector)
        if collector is None or not names:
            return
        self._mark(names)
        symbol = self._float_symbol()
        needed, run = symbol.list_inputs(), nd.CachedOp(symbol)
        params = {name: array.as_in_context(cpu()) for name, array in self._float_params.items()}
        count = 0
        for batch in batches:
            arrays = params | batch
            if missing := [name for name in needed if name not in arrays]:
                raise ValueError(
                    f"the model needs {listing(missing)}, which is neither a parameter nor among "
                    f"the calibration data, {listing(list(batch))}"
                )
            with autograd.pause(train_mode=False):
                outputs = run(*(arrays[name] for name in needed))
            for name, output in zip(names, outputs if len(names) > 1 else [outputs], strict=True):
                collector.collect(name.encode(), _Observed(output.handle, writable=False))
            count += 1
        if options.logger is not None:
            options.logger.info("Collected %d values from %d batches", len(names), count)
        range_of = range_finder(collector, options.calib_mode, options.quantized_dtype)
        self.graph = _ranges.calibrated(self.graph, range_of)

    def model(self) -> tuple[Symbol, Params, Params]:
        """The symbol, its arguments and its auxiliary states."""
        symbol = self.graph.to_symbol()
        params = {**self._float_params, **self.new_params}
        arguments, states = (
            {name: params[name] for name in names if name in params}
            for names in (symbol.list_arguments(), symbol.list_auxiliary_states())
        )
        return symbol, arguments, states


def _distinct(names: list[str]) -> list[str]:
    """A block that is called twice gives two nodes of one name, whose ranges may be far apart."""
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        result.append(f"{name}_{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return result
