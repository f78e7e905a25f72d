"""Checkpoints, and `FeedForward`, the trainer that came before modules."""

# Programs take the first four from here too, as in MXNet.
from .. import io, metric
from .. import ndarray as nd
from .. import symbol as sym
from .._saved_models import load_checkpoint, load_params, save_checkpoint
from ..callback import BatchEndParam, _multiple_callbacks
from ..kvstore._updating import (
    _create_kvstore,
    _initialize_kvstore,
    _update_params,
    _update_params_on_kvstore,
)
from ._feed_forward import FeedForward

__all__ = [
    "BatchEndParam",
    "FeedForward",
    "_create_kvstore",
    "_initialize_kvstore",
    "_multiple_callbacks",
    "_update_params",
    "_update_params_on_kvstore",
    "load_checkpoint",
    "load_params",
    "save_checkpoint",
]
