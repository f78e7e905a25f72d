"""Quantizes a symbol with its parameters."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Mapping
from typing import Any

from ...context import Context, cpu
from ...ndarray import NDArray
from ...symbol import Symbol
from . import _ranges
from ._batches import Batches
from ._collectors import range_finder
from ._conversion import UNCALIBRATED, Conversion, Names, Options, Params
from ._graph import Graph

_CPU = cpu(0)


def _listed(names: Names | str) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def quantize_model(
    sym: Symbol,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    data_names: Names = ("data",),
    label_names: Names = ("softmax_label",),
    ctx: Context = _CPU,
    excluded_sym_names: Names = None,
    excluded_op_names: Names = None,
    calib_mode: str = "entropy",
    calib_data: Any = None,
    num_calib_examples: int | None = None,
    quantized_dtype: str = "int8",
    quantize_mode: str = "smart",
    quantize_granularity: str = "tensor-wise",
    logger: Any = None,
) -> tuple[Symbol, Params, Params]:
    """Returns a fused 8-bit symbol, its arguments and its auxiliary states.

    `calib_mode` says where the ranges of the values come from: with 'naive' they are the extremes
    on `calib_data`; 'entropy' clips outliers; with 'none' each call finds them again.
    `quantized_dtype` is what float values become: 'int8', 'uint8', or 'auto' for uint8 where none
    was negative. With `quantize_mode='smart'`, operators such as pooling and sums are 8-bit only
    between 8-bit layers; with 'full', beside any. `quantize_granularity='channel-wise'` gives each
    unit of a dense layer its own scale, as each filter of a convolution always has.

    Parameters that stay float32 are the same arrays as those given.
    """
    options = Options(
        quantized_dtype,
        calib_mode,
        quantize_mode,
        quantize_granularity,
        excluded_layers=excluded_sym_names,
        excluded_operators=excluded_op_names,
        ctx=ctx,
        logger=logger,
    )
    params = {**arg_params, **(aux_params or {})}
    if options.calib_mode == "none":
        if calib_data is not None:
            warnings.warn(UNCALIBRATED, stacklevel=2)
        return Conversion(sym, params, options, {}).model()
    batches, inputs = Batches(calib_data, num_calib_examples), _listed(data_names)
    if not inputs:
        raise ValueError("data_names is empty; it names the inputs that calib_data is for")
    conversion = Conversion(sym, params, options, batches.shapes(inputs))
    conversion.calibrate(batches.named(inputs, _listed(label_names)))
    return conversion.model()


# In MXNet, only the function of this name fuses.
quantize_model_mkldnn = quantize_model


def quantize_graph(
    sym: Symbol,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    ctx: Context = _CPU,
    excluded_sym_names: Names = None,
    excluded_op_names: Names = None,
    calib_mode: str = "entropy",
    quantized_dtype: str = "int8",
    quantize_mode: str = "full",
    quantize_granularity: str = "tensor-wise",
    LayerOutputCollector: Any = None,
    logger: Any = None,
) -> tuple[Symbol, Params, Params, Any]:
    """As `quantize_model`, but leaves running the float model to the caller.

    Returns the uncalibrated model and a collector, which is `LayerOutputCollector` for
    `calib_mode='customize'`, and None for 'none'. Make its `collect` the monitor of an executor of
    `sym`, with `monitor_all=True`; run that; then call `calib_graph`.
    """
    options = Options(
        quantized_dtype,
        calib_mode,
        quantize_mode,
        quantize_granularity,
        excluded_layers=excluded_sym_names,
        excluded_operators=excluded_op_names,
        ctx=ctx,
        logger=logger,
    )
    conversion = Conversion(sym, {**arg_params, **(aux_params or {})}, options, {})
    collector = options.collector(conversion.mark_for_monitor(), LayerOutputCollector)
    return *conversion.model(), collector


def calib_graph(
    qsym: Symbol,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray],
    collector: Any,
    calib_mode: str = "entropy",
    quantized_dtype: str = "int8",
    logger: Any = logging,
) -> tuple[Symbol, Params, Params]:
    """Gives the model of `quantize_graph` the ranges that its collector has found."""
    options = Options(quantized_dtype, calib_mode)
    if options.calib_mode == "none":
        raise ValueError("calib_mode is 'none'; expected one of naive, entropy, customize")
    graph = Graph.of(qsym)
    if not _ranges.is_marked(graph):
        raise ValueError("the symbol waits for no ranges; pass the one that quantize_graph gave")
    symbol = _ranges.calibrated(
        graph, range_finder(collector, calib_mode, quantized_dtype)
    ).to_symbol()
    if logger is not None:
        logger.info("Calibrated the model in the mode %r", calib_mode)
    return symbol, dict(arg_params), dict(aux_params or {})
