"""Recurrent layers, which run whole sequences, and cells, which run one step at a time."""

from . import rnn_cell, rnn_layer
from .rnn_cell import *  # noqa: F403
from .rnn_layer import *  # noqa: F403
