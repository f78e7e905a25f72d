"""Extras beside the main interfaces."""

from . import amp, autograd, io, ndarray, onnx, quantization, symbol, tensorboard, text

nd = ndarray
quant = quantization
sym = symbol
