"""Extras beside the main interfaces."""

from . import autograd, io, ndarray, symbol, tensorboard, text

nd = ndarray
sym = symbol
