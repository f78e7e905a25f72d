"""Quantizes a Gluon network."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ... import ndarray as nd
from ... import symbol as sym
from ..._modes import is_np_array
from ...context import Context, cpu
from ...ndarray import NDArray
from ._batches import Batches
from ._conversion import UNCALIBRATED, Conversion, Names, Options, Params

if TYPE_CHECKING:
    from ...gluon import HybridBlock, SymbolBlock
    from ...gluon._trace import Trace

_CPU = cpu(0)


def _trace_of(network: HybridBlock, most_inputs: int) -> Trace:
    """The network's graph. If it has none yet, one for as many inputs as it will take."""
    from ...gluon._trace import Trace  # Gluon is loaded on first use.

    if (trace := network._updated_trace()) is not None:
        return trace
    data = sym.var("data")
    if is_np_array() or any(param._is_numpy for param in network.collect_params().values()):
        data = data.as_np_ndarray()
    for count in range(most_inputs, 1, -1):
        try:
            trace = Trace.of(network._forward_symbols, [data] * count)
        except TypeError:
            continue  # The last is a label.
        if trace.inputs[-1].name in trace.output.list_inputs():
            return trace
    return Trace.of(network._forward_symbols, [data])


def _parameters(network: HybridBlock, trace: Trace, sample: Sequence[NDArray]) -> Params:
    """Copies of the parameters. Those that await a first call get their shapes from `sample`."""
    from ...gluon._nesting import regroup
    from ...gluon._trace import finish_initialization

    params = network.collect_params()
    used = [params[name] for name in trace.output.list_inputs() if name in params]
    if sample:
        finish_initialization(trace, params, used, regroup(sample, trace.in_layout))
    elif any(param._deferred_init for param in used):
        raise ValueError(f"{network.name} has not run yet; pass calib_data or data_shapes")
    return {param.name: param._as_saved() for param in used}


def quantize_net_v2(
    network: HybridBlock,
    quantized_dtype: str = "auto",
    quantize_mode: str = "full",
    quantize_granularity: str = "tensor-wise",
    exclude_layers: Names = None,
    exclude_layers_match: Names = None,
    exclude_operators: Names = None,
    calib_data: Any = None,
    data_shapes: Sequence[Any] | None = None,
    calib_mode: str = "none",
    num_calib_examples: int | None = None,
    ctx: Context = _CPU,
    LayerOutputCollector: Any = None,
    logger: Any = None,
) -> SymbolBlock:
    """Returns an 8-bit copy of a network, which is called and exported as the original is.

    The choices are those of `quantize_model`. `exclude_layers_match` has parts of names.
    `data_shapes` has a DataDesc for each input, for a network that has not run and gets no
    `calib_data`. With `calib_mode='customize'`, the ranges are the `min_max_dict` of
    `LayerOutputCollector`, whose `collect(name, array)` is given each value of each batch.
    """
    from ...gluon import HybridBlock, SymbolBlock

    if not isinstance(network, HybridBlock):
        raise ValueError(f"expected a HybridBlock to quantize; got {type(network).__name__}")
    options = Options(
        quantized_dtype,
        calib_mode,
        quantize_mode,
        quantize_granularity,
        exclude_layers,
        exclude_layers_match,
        exclude_operators,
        ctx,
        logger,
    )
    batches = None
    if calib_data is not None or options.calib_mode != "none":
        batches = Batches(calib_data, num_calib_examples)
    described = [nd.zeros(one[1], dtype=getattr(one, "dtype", None)) for one in data_shapes or ()]
    trace = _trace_of(network, len(described) or (batches.most_inputs if batches else 1))
    names = [str(variable.name) for variable in trace.inputs]
    if described and len(described) != len(names):
        raise ValueError(f"data_shapes has {len(described)} inputs; the network takes {len(names)}")
    sample = batches.first(names) if batches else dict(zip(names, described, strict=False))

    params = _parameters(network, trace, [sample[name] for name in names if name in sample])
    shapes = {name: array.shape for name, array in sample.items()}
    conversion = Conversion(trace.output, params, options, shapes)
    conversion.calibrate(batches.named(names) if batches else (), LayerOutputCollector)
    symbol, arguments, states = conversion.model()
    if options.calib_mode == "none" and conversion.layer_count:  # The default, as in MXNet.
        warnings.warn(UNCALIBRATED, stacklevel=2)

    result = SymbolBlock(symbol, [sym.var(name) for name in names])
    result._in_format, result._out_format = trace.in_layout, trace.out_layout
    arrays = arguments | states
    for name, param in result.collect_params().items():
        param.grad_req = "null"
        param._load_init(arrays[name], ctx, cast_dtype=True, dtype_source="saved")
    return result


def quantize_net(
    network: HybridBlock,
    quantized_dtype: str = "auto",
    quantize_mode: str = "full",
    exclude_layers: Names = None,
    exclude_layers_match: Names = None,
    exclude_operators: Names = None,
    calib_data: Any = None,
    data_shapes: Sequence[Any] | None = None,
    calib_mode: str = "none",
    num_calib_examples: int | None = None,
    ctx: Context = _CPU,
    logger: Any = None,
) -> SymbolBlock:
    """As `quantize_net_v2`, with one scale for each dense layer and no collector of your own."""
    return quantize_net_v2(
        network,
        quantized_dtype,
        quantize_mode,
        exclude_layers=exclude_layers,
        exclude_layers_match=exclude_layers_match,
        exclude_operators=exclude_operators,
        calib_data=calib_data,
        data_shapes=data_shapes,
        calib_mode=calib_mode,
        num_calib_examples=num_calib_examples,
        ctx=ctx,
        logger=logger,
    )
