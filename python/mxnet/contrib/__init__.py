"""Extras beside the main interfaces."""

from . import amp, autograd, io, ndarray, symbol, tensorboard, text

nd = ndarray
sym = symbol
