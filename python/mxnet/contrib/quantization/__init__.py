"""Converts trained float32 models to 8-bit integers, in the graphs that MXNet stores."""

from ._collectors import _LayerHistogramCollector, _LayerOutputMinMaxCollector, combine_histogram
from ._models import calib_graph, quantize_graph, quantize_model, quantize_model_mkldnn
from ._networks import quantize_net, quantize_net_v2

__all__ = [
    "_LayerHistogramCollector",
    "_LayerOutputMinMaxCollector",
    "calib_graph",
    "combine_histogram",
    "quantize_graph",
    "quantize_model",
    "quantize_model_mkldnn",
    "quantize_net",
    "quantize_net_v2",
]
